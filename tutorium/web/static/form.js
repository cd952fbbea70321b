// The reviewer's verdict on one message. Every control has a key.
import { codebook, issueName, stageColour } from "./codebook.js";
import { fill, h, key, percent, words } from "./dom.js";

const STAGE_KEYS = "123456789";
const ISSUE_KEYS = "qwertyuiop";
const NOTABLE = 0.1; // a less likely stage shows no figure, which keeps the stages on one line

const meaning = (entry) => entry && h("span", entry.meaning);

/** `judgment` is absent in blind labelling. `onchange` is told of each edit. */
export function verdictForm(judgment, onchange) {
  const { stage = null, issue = null, intervene = false, trigger = null, probabilities } = judgment ?? {};
  const state = { stage, issue, intervene, trigger };
  const choices = h("div");
  const feedback = h("textarea", {
    rows: 3,
    "aria-label": "Feedback",
    placeholder: "What should the tutor say?",
    oninput: onchange,
  });
  feedback.value = judgment?.feedback ?? "";
  const writing = h("section", h("h3", "Feedback", key("f")), feedback);
  const issues = () => codebook.stage.get(state.stage)?.issues ?? [];

  function set(change) {
    Object.assign(state, change);
    if (!issues().some(({ id }) => id === state.issue)) state.issue = null;
    draw();
    onchange();
  }

  function option(chosen, change, shortcut, name, share, hint, colour) {
    const odds = share != null && h("span.muted", percent(share));
    const attributes = { "aria-pressed": String(chosen), onclick: () => set(change), "--stage": colour };
    return h(
      "button.choice",
      attributes,
      shortcut && key(shortcut),
      h("b", name),
      hint && h("span.hint", hint),
      odds,
    );
  }

  function draw() {
    const odds = state.stage === stage ? probabilities?.issue : undefined;
    const colour = stageColour(state.stage);
    const entry = codebook.issue.get(state.issue);
    const stages = codebook.stages.map(({ id, name }, place) =>
      option(
        id === state.stage,
        { stage: id },
        STAGE_KEYS[place],
        name,
        probabilities?.stage?.[id] >= NOTABLE ? probabilities.stage[id] : null,
        null,
        stageColour(id),
      ),
    );
    const issueOptions = issues().map(({ id, shows }, place) =>
      option(id === state.issue, { issue: id }, ISSUE_KEYS[place], issueName(id), odds?.[id], shows, colour),
    );
    const none = option(!state.issue, { issue: null }, "0", "No issue", odds?.none, null, colour);
    const actions = [
      option(!state.intervene, { intervene: false }, null, "Wait"),
      option(state.intervene, { intervene: true }, null, "Speak", probabilities?.intervene),
    ];
    const triggers = codebook.triggers.map(({ id }) =>
      option(id === state.trigger, { trigger: id }, null, words(id)),
    );
    fill(
      choices,
      h(
        "section",
        h("h3", "Stage", meaning(codebook.stage.get(state.stage))),
        h("div.across.stages", stages),
      ),
      state.stage != null && h("section", h("h3", "Issue"), none, issueOptions),
      entry &&
        h(
          "section",
          h("h3", "Tutor", key("s")),
          h("div.across", actions, h("span.muted", `Move: ${entry.move}`)),
        ),
      speaks() &&
        h(
          "section",
          h("h3", "Trigger", key("d"), meaning(codebook.trigger.get(state.trigger))),
          h("div.across", triggers),
        ),
    );
    writing.hidden = !speaks();
  }

  const speaks = () => state.intervene && state.issue !== null;

  /** The label as it will be saved. Feedback that the judgment holds in spite of waiting is not under review. */
  function label() {
    const spoken = speaks() ? { trigger: state.trigger, feedback: feedback.value.trim() || null } : {};
    return { stage: state.stage, issue: state.issue, intervene: speaks(), ...spoken };
  }

  function missing() {
    if (state.stage == null) return "Choose a stage";
    return speaks() && !state.trigger && !intervene ? "Choose a trigger" : null;
  }

  function nextTrigger() {
    const { triggers } = codebook;
    const place = triggers.findIndex(({ id }) => id === state.trigger);
    if (speaks()) set({ trigger: triggers[(place + 1) % triggers.length].id });
  }

  const keys = {
    0: () => set({ issue: null }),
    s: () => state.issue && set({ intervene: !state.intervene }),
    d: nextTrigger,
    f: () => feedback.focus(),
  };
  [...STAGE_KEYS].forEach(
    (name, at) => (keys[name] = () => codebook.stages[at] && set({ stage: codebook.stages[at].id })),
  );
  [...ISSUE_KEYS].forEach((name, at) => (keys[name] = () => issues()[at] && set({ issue: issues()[at].id })));

  draw();
  const given = JSON.stringify(label());
  const edited = () => JSON.stringify(label()) !== given;
  return { element: h("div.form", choices, writing), feedback, keys, label, missing, edited };
}

import { address, ask, onKeys } from "./api.js";
import { bubble, meter } from "./chat.js";
import { fill, h, key } from "./dom.js";
import { verdictForm } from "./form.js";

const MODES = {
  random: [
    "Random sample",
    "Measures how good the labels are. All reviewers get the same order, so their work overlaps.",
  ],
  uncertain: [
    "Least certain first",
    "Mends the most labels in the least time. Those without probabilities come last.",
  ],
  blind: ["Blind", "You label from scratch and never see the judgment. This is the fair test of agreement."],
};

// The name is kept for this tab, not in the address, so that a shared link can't file work under another name.
export function reviewPage(page) {
  const reviewer = sessionStorage.getItem("reviewer");
  return reviewer && Object.hasOwn(MODES, page.query.mode)
    ? session(page, reviewer)
    : welcome(page, reviewer);
}

function welcome({ main, files, query }, reviewer) {
  const name = h("input", {
    name: "reviewer",
    required: true,
    maxlength: 80,
    pattern: ".*\\S.*",
    value: reviewer,
  });
  const mode = ([value, [title, purpose]]) => {
    const radio = h("input", {
      type: "radio",
      name: "mode",
      value,
      checked: value === (query.mode ?? "random"),
    });
    return h("label.mode", radio, h("div", h("b", title), h("p.muted", purpose)));
  };
  const menu = h(
    "select",
    { name: "file" },
    files.map((file, value) => h("option", { value }, file)),
  );
  menu.value = query.file ?? 0;
  function onsubmit(event) {
    event.preventDefault();
    sessionStorage.setItem("reviewer", name.value.trim());
    history.pushState(
      null,
      "",
      address("review", { file: menu.value, mode: new FormData(form).get("mode") }),
    );
    dispatchEvent(new Event("hashchange")); // even if the address was already this one
  }
  const form = h(
    "form.card.welcome",
    { onsubmit },
    h("h1", "Review the judgments"),
    h(
      "p.muted",
      "Each decision is saved at once. Use the same name next time to carry on where you stopped.",
    ),
    h("label", h("h3", "Your name"), name),
    files.length > 1 && h("label", h("h3", "Corpus"), menu),
    Object.entries(MODES).map(mode),
    h("button.primary", "Start"),
  );
  fill(main, form);
  name.focus();
}

async function session({ main, query, signal }, reviewer) {
  const { file = 0, mode } = query;
  const saved = []; // for undoing
  let skipped = 0;
  let keys = new AbortController();
  let busy = false;

  /** One action at a time, so that a second key press can't decide a message that nobody has seen. */
  const action = (work) => async (event) => {
    if (busy || event?.repeat) return;
    busy = true;
    try {
      await work();
      draw(await ask("review", { file, reviewer, mode, skipped }));
    } finally {
      busy = false;
    }
  };
  const send = ({ room, at, seen }, label) =>
    ask("review", { file }, { reviewer, mode, room, at, seen, label });
  const skip = action(() => skipped++);
  const undo = action(async () => {
    if (!saved.length) return;
    await send(saved.at(-1).item, null);
    skipped = saved.pop().skipped;
  });

  function draw({ item, done, total, path }) {
    if (signal.aborted) return;
    keys.abort();
    keys = new AbortController();
    const progress = h(
      "div.spread.progress",
      h(
        "p.facts",
        h("b", reviewer),
        h("span", MODES[mode][0]),
        h("a", { href: address("review") }, "change"),
      ),
      h(
        "p.status",
        `${done.toLocaleString("en")} of ${total.toLocaleString("en")} saved in `,
        h("code", path),
      ),
      meter(total && Math.min(done / total, 1)),
    );
    const back = h("button", { onclick: undo, disabled: !saved.length }, "Undo", key("z"));
    if (!item) {
      fill(main, progress, finished(total, skipped, back));
      return onKeys(AbortSignal.any([signal, keys.signal]), { z: undo });
    }

    const form = verdictForm(item.judgment, relabel);
    const store = action(async () => {
      await send(item, form.label());
      saved.push({ item, skipped });
    });
    const save = (event) => form.missing() || store(event);
    const confirm = h("button.primary", { onclick: save });
    function relabel() {
      confirm.disabled = Boolean(form.missing());
      const offer = !item.judgment ? "Save" : form.edited() ? "Save correction" : "Accept";
      fill(confirm, form.missing() ?? [offer, key("enter")]);
    }
    relabel();
    form.feedback.onkeydown = (event) => {
      if (event.key === "Escape") form.feedback.blur();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      save(event);
    };
    onKeys(AbortSignal.any([signal, keys.signal]), { ...form.keys, Enter: save, x: skip, z: undo });

    const said = item.messages.map((message, at) =>
      h(at === item.at ? "li.current" : "li", bubble(item, message)),
    );
    const transcript = h("ol.transcript", said);
    const where = h(
      "p.facts",
      h("code", item.room),
      h("span", `Judge the room as it stands after message ${item.at + 1}`),
    );
    const why = item.judgment?.why && h("p.why", h("span.muted", "Reason given: "), item.judgment.why);
    const buttons = h("div.buttons", confirm, h("button", { onclick: skip }, "Skip", key("x")), back);
    fill(
      main,
      progress,
      h("div.card.context", h("header", h("h1", { dir: "auto" }, item.topic), where), transcript),
      h("div.card.decision", h("div.fields", why, form.element), buttons),
    );
    transcript.scrollTop = transcript.scrollHeight;
  }

  await action(() => {})();
}

function finished(total, skipped, back) {
  const text = !total
    ? "These rooms have no judgments. Label them blind, or run `tutorium annotate` first."
    : skipped
      ? "Only the messages that you skipped are left. Reload to see them."
      : "Nothing is left. `tutorium agreement` gives the figures and writes the corrected corpus.";
  return h("div.card.welcome", h("h1", "Done"), h("p", text), back);
}

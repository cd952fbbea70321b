// The panel that says all that is recorded about one message.
import { meter } from "./chat.js";
import { codebook, issueName, stageColour, stageName } from "./codebook.js";
import { h, percent, words } from "./dom.js";

const LIKELIEST = 3;
const KINDS = { judge: "Another judge", replaced: "Replaced", candidate: "Candidate", rollout: "Rolled out" };

export function inspect(room, at) {
  const {
    speaker,
    role,
    judgment,
    codes = [],
    rejected = [],
    replies = [],
    columns = {},
    time,
  } = room.messages[at];
  const maker = judgment?.by ?? room.origin.labels ?? room.origin.models?.tutor;
  return [
    h("h2", `Message ${at + 1}`, h("span.muted", [speaker, time].filter(Boolean).join(" · "))),
    judgment ? judged(judgment) : h("p.muted", role === "tutor" ? "The group heard this." : "No verdict."),
    part(
      "Regulation",
      codes.map((code) => h("p", h("abbr", code), codebook.code.get(code)?.meaning)),
    ),
    part("Alternatives", (judgment?.alternatives ?? []).map(alternative)),
    part(
      "Rated replies",
      replies.map(({ by, text, ratings }) => h("div.option", h("b", by), h("p", text), pairs(ratings))),
    ),
    part(
      "Drafts thrown away",
      rejected.map((fault) => h("p", words(fault))),
    ),
    part("Other columns", pairs(columns)),
    judgment && maker && h("p.muted.maker", `Verdict: ${maker}`),
    judgment?.confirmed_by && h("p.muted", `Confirmed: ${[judgment.confirmed_by].flat().join(", ")}`),
  ];
}

function judged({ stage, issue, intervene, trigger, why, probabilities = {}, reasons = {} }) {
  const entry = codebook.issue.get(issue);
  const need = probabilities.intervene;
  const action = intervene ? "speak" : "wait";
  const name = (id) => (id === "none" ? "No issue" : issueName(id));
  return [
    part(
      "Stage",
      bars(
        probabilities.stage,
        String(stage),
        (id) => stageName(Number(id)),
        (id) => stageColour(Number(id)),
      ),
    ),
    part("Issue", [
      bars(probabilities.issue, issue ?? "none", name, () => stageColour(stage)),
      entry && h("p.muted", `Shows when ${entry.shows}. Move: ${entry.move}.`),
    ]),
    part("Tutor", [
      bars(need == null ? {} : { speak: need, wait: 1 - need }, action, String, () => "var(--tutor)"),
      trigger && h("p.muted", `Trigger: ${codebook.trigger.get(trigger)?.meaning ?? trigger}.`),
    ]),
    part("Reason", [why && h("p", why), ...pairs(reasons)]),
  ];
}

/** The likeliest options as bars or, where no probabilities were recorded, the chosen one alone. */
function bars(shares = {}, chosen, name, colour) {
  const ranked = Object.entries(shares).sort((a, b) => b[1] - a[1]);
  const shown = ranked.filter(([id], place) => place < LIKELIEST || id === chosen);
  if (!shown.length) return [h("p.chosen", name(chosen))];
  return shown.map(([id, share]) =>
    h(
      id === chosen ? "p.bar.chosen" : "p.bar",
      { "--stage": colour(id) },
      h("span", name(id)),
      meter(share),
      percent(share),
    ),
  );
}

function alternative({ kind, by, score, stage, issue, intervene, why, feedback }) {
  const said = [
    stage != null && stageName(stage),
    issue && issueName(issue),
    intervene != null && (intervene ? "speak" : "wait"),
  ];
  return h(
    "div.option",
    h("b", [KINDS[kind], by, score != null && `score ${score.toFixed(2)}`].filter(Boolean).join(" · ")),
    [said.filter(Boolean).join(" · "), why, feedback && `“${feedback}”`].map((text) => text && h("p", text)),
  );
}

const pairs = (record = {}) =>
  Object.entries(record).map(([name, value]) => h("p", h("span.muted", `${words(name)}: `), value));
const part = (title, content) => content.some(Boolean) && h("section", h("h3", title), content);

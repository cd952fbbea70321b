// A room's messages and verdicts, as the viewer, the review and the report all draw them.
import { codebook, issueName, stageColour, stageName } from "./codebook.js";
import { h, percent, words } from "./dom.js";

export function avatar(room, name, role = "student") {
  const seat = room.students.findIndex((student) => student.name === name);
  const hue = (210 + seat * 137) % 360; // the golden angle keeps any number of seats apart
  return h(`span.avatar.${role}`, { "--hue": hue, "aria-hidden": "true" }, [...name][0]?.toUpperCase());
}

export function bubble(room, message, link) {
  const { speaker, role, text, codes = [], labels = {}, cue } = message;
  return h(
    `div.said.${role}`,
    avatar(room, speaker, role),
    h(
      "div",
      h(
        "div.byline",
        h("b", speaker),
        link,
        codes.map((code) => h("abbr", { title: codebook.code.get(code)?.meaning }, code)),
        Object.entries(labels).map(([name, value]) => h("abbr", { title: name }, value)),
        cue &&
          h(
            "span.cue",
            { title: "The director privately asked for this issue" },
            `planted: ${issueName(cue)}`,
          ),
      ),
      h("p.text", { dir: "auto" }, text),
    ),
  );
}

/** `changed` names the parts in which another tutor's verdict differs. */
export function verdict({ judgment, unjudged }, changed = []) {
  if (!judgment) return h("div.verdict", unjudged && h("span.muted", `No verdict: ${unjudged}`));
  const { stage, issue, intervene, trigger, probabilities } = judgment;
  const mark = (part) => (changed.includes(part) ? ".changed" : "");
  const need = probabilities?.intervene;
  return h(
    "div.verdict",
    { "--stage": stageColour(stage) },
    h(`span.stage${mark("stage")}`, stageName(stage)),
    need != null &&
      h("span.need", { title: "Probability that the tutor is needed" }, meter(need), percent(need)),
    issue
      ? h(`span.chip${mark("issue")}`, { title: codebook.issue.get(issue)?.shows }, issueName(issue))
      : mark("issue") && h("span.chip.changed", "no issue"),
    intervene
      ? h(`span.chip.speak${mark("intervene")}`, trigger ? `speak: ${words(trigger)}` : "speak")
      : mark("intervene") && h("span.chip.changed", "wait"),
  );
}

export const meter = (share) => h("span.meter", { "--share": share });

/** Feedback that the tutor wrote after a message, unless the group heard just that. */
export function unheard(room, at) {
  const { feedback, withheld, intervene, why } = room.messages[at].judgment ?? {};
  const next = room.messages[at + 1];
  const answered = next?.role === "tutor";
  if (answered ? !feedback || feedback === next.text : !feedback && !(intervene && (withheld || why)))
    return null;
  return h(
    "div.unheard",
    h("div.byline", h("b", "Not delivered"), withheld && words(withheld)),
    feedback && h("p.text", { dir: "auto" }, feedback),
  );
}

/** One row for each message: what was said, and beside it what the tutor made of it. */
export function messageRow(room, at, link) {
  const message = room.messages[at];
  const why = message.judgment?.why;
  return h(
    `li.message.${message.role}`,
    h("div", bubble(room, message, link), unheard(room, at)),
    h(
      "div.margin",
      { "--stage": stageColour(message.judgment?.stage) },
      verdict(message),
      why && h("p.why", why),
    ),
  );
}

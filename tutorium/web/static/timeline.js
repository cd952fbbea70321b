import { issueName, stageColour, stageName } from "./codebook.js";
import { h } from "./dom.js";

/** A cell for each message, under the name of its stage. `link(at)` is where a cell leads. */
export function timeline(room, link) {
  const runs = [];
  room.messages.forEach(({ role, judgment, speaker }, at) => {
    const stage = role === "tutor" ? runs.at(-1)?.stage : judgment?.stage;
    if (!runs.length || runs.at(-1).stage !== stage) runs.push({ stage, cells: [] });
    const kind =
      role === "tutor" ? ".tutor" : judgment?.intervene ? ".speak" : judgment?.issue ? ".issue" : "";
    const title = [`${at + 1} ${speaker}`, judgment?.issue && issueName(judgment.issue)]
      .filter(Boolean)
      .join(" · ");
    runs.at(-1).cells.push(h(`a.cell${kind}`, { href: link(at), title, tabindex: -1 }));
  });
  const run = ({ stage, cells }) =>
    h(
      "div.run",
      { "--stage": stageColour(stage), "--turns": cells.length },
      h("div.cells", cells),
      h("span", stage == null ? "" : stageName(stage)),
    );
  return h(room.messages.length > 120 ? "div.timeline.dense" : "div.timeline", runs.map(run));
}

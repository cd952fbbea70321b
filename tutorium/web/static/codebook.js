import { fill, h, words } from "./dom.js";

const STAGE_COLOURS = 8;

/** The scheme in use, with its entries by id. Filled once, before any page is drawn. */
export const codebook = {};

export function useCodebook(given) {
  const byId = (entries) => new Map(entries.map((entry) => [entry.id, entry]));
  Object.assign(codebook, given, {
    stage: byId(given.stages),
    issue: byId(given.stages.flatMap((stage) => stage.issues)),
    trigger: byId(given.triggers),
    code: byId([...given.self_regulation, ...given.co_regulation]),
  });
}

export const stageName = (id) => codebook.stage.get(id)?.name ?? `Stage ${id}`;
export const issueName = (id) => `${id} ${codebook.issue.get(id)?.name ?? ""}`.trim();

export function stageColour(id) {
  const place = codebook.stages.findIndex((stage) => stage.id === id);
  return place < 0 ? "var(--line)" : `var(--stage-${place % STAGE_COLOURS})`;
}

export function stageLegend() {
  return h(
    "div.legend",
    codebook.stages.map((stage) => h("span.stage", { "--stage": stageColour(stage.id) }, stage.name)),
    h("span.speak-key", "needs the tutor"),
  );
}

export function drawCodebook(dialog) {
  const table = (heads, rows) =>
    h(
      "table",
      h(
        "tr",
        heads.map((text) => h("th", text)),
      ),
      rows.map((row) =>
        h(
          "tr",
          row.map((text) => h("td", text)),
        ),
      ),
    );
  const codes = (title, entries) =>
    table(
      [title, "Meaning"],
      entries.map((code) => [words(code.id), code.meaning]),
    );
  fill(
    dialog,
    h("header", h("h1", "Codebook"), h("button", { onclick: () => dialog.close() }, "Close")),
    h("h2", "When to speak"),
    h("p", codebook.silence),
    codes("Trigger", codebook.triggers),
    h("h2", "Feedback"),
    h("p", codebook.feedback),
    codebook.stages.map((stage) => [
      h("h2.stage", { "--stage": stageColour(stage.id) }, stage.name),
      h("p", stage.meaning),
      table(
        ["Issue", "What shows", "The tutor's move"],
        stage.issues.map((issue) => [issueName(issue.id), issue.shows, issue.move]),
      ),
    ]),
    h("h2", "Shared metacognition"),
    codes("Self-regulation", codebook.self_regulation),
    codes("Co-regulation", codebook.co_regulation),
  );
}

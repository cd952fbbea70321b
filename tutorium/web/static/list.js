import { address, ask, onKeys, pause, roomAddress, warn } from "./api.js";
import { issueName, stageColour, stageLegend, stageName } from "./codebook.js";
import { count, fill, h, words } from "./dom.js";

const POLL = 1500; // milliseconds between looks for new rooms
const FACETS = {
  topic: (text) => (text.length > 90 ? `${text.slice(0, 90)}…` : text),
  stage: (id) => stageName(Number(id)),
  issue: issueName,
  trigger: words,
  ending: words,
  source: String,
  file: String,
};

export async function listPage({ main, query, files, signal }) {
  const search = h("input", {
    type: "search",
    placeholder: "Search topics, messages, names and ids",
    "aria-label": "Search",
    value: query.q,
    oninput: () => choose({ q: search.value }),
  });
  const facets = Object.keys(FACETS).filter((facet) => facet !== "file" || files.length > 1);
  const menus = facets.map((name) =>
    h("select", { name, "aria-label": name, onchange: ({ target }) => choose({ [name]: target.value }) }),
  );
  const [status, faults, rows, pager] = [h("p.status"), h("div"), h("ol.rooms.card"), h("div.pager")];
  fill(main, h("div.filters", search, menus), faults, h("div.spread", status, stageLegend()), rows, pager);

  let latest = 0;
  let version = null;
  let drawn = null;

  function choose(change) {
    query = { ...query, page: "", ...change };
    history.replaceState(null, "", address("", query));
    version = null;
    refresh();
  }

  function clear() {
    search.value = "";
    query = {};
    choose({});
  }

  function turnTo(page) {
    choose({ page });
    scrollTo(0, 0);
  }

  async function refresh() {
    const ticket = ++latest;
    const listing = await ask("rooms", {
      ...query,
      page: query.page || 0,
      ...(version && { since: version }),
    });
    if (ticket !== latest) return listing;
    version = listing.reading ? null : listing.version;
    if (listing.rows) draw(listing);
    return listing;
  }

  function draw({ total, found, reading, page, pages, ...listing }) {
    const counted =
      found === total ? count(total, "room") : `${found.toLocaleString("en")} of ${count(total, "room")}`;
    const narrowed = ["q", ...facets].some((name) => query[name]);
    fill(
      status,
      h("b", counted),
      reading && " so far…",
      narrowed && h("button.quiet", { onclick: clear }, "Clear"),
    );
    for (const menu of menus) drawMenu(menu, listing.facets[menu.name], query[menu.name]);
    const { count: broken, first } = listing.faults;
    fill(
      faults,
      broken &&
        h(
          "div.warning",
          `${count(broken, "line")} could not be read.`,
          first.map((text) => h("p", text)),
        ),
    );
    // New rooms land on later pages, and redrawing the same rows would take the focus from the reader.
    const content = JSON.stringify([listing.rows, narrowed]);
    if (content !== drawn) {
      const nothing = narrowed ? "No room matches." : "No rooms yet. They will appear as they finish.";
      fill(rows, found ? listing.rows.map((row) => roomRow(row, files)) : h("li.empty", nothing));
      drawn = content;
    }
    const turn = (text, to) =>
      h("button", { disabled: to < 0 || to >= pages, onclick: () => turnTo(to) }, text);
    fill(
      pager,
      pages > 1 && [turn("Previous", page - 1), `Page ${page + 1} of ${pages}`, turn("Next", page + 1)],
    );
  }

  function move(step) {
    const links = [...rows.querySelectorAll("a")];
    links[Math.max(0, links.indexOf(document.activeElement) + step)]?.focus();
  }

  onKeys(signal, { "/": () => search.focus(), j: () => move(1), k: () => move(-1) });
  while (!signal.aborted) {
    const listing = await refresh().catch(warn);
    if (!listing?.reading) await pause(POLL);
  }
}

function drawMenu(menu, offered, chosen = "") {
  const { name } = menu;
  if (chosen && !offered.some(([value]) => value === chosen)) offered.push([chosen, 0]);
  if (name === "stage" || name === "issue")
    offered.sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  menu.hidden = !offered.length;
  menu.classList.toggle("chosen", Boolean(chosen));
  if (menu === document.activeElement && menu.value === chosen) return; // it may be open
  const options = offered.map(([value, rooms]) =>
    h("option", { value }, `${FACETS[name](value)} (${rooms})`),
  );
  fill(menu, h("option", { value: "" }, `Any ${name}`), options).value = chosen;
}

function roomRow(row, files) {
  const facts = [
    count(row.students, "student"),
    count(row.turns, "turn"),
    count(row.spoken, "tutor message"),
    row.ended && `ended: ${words(row.ended)}`,
    row.parent && `fork of ${row.parent}`,
    files.length > 1 ? files[row.file] : row.source,
  ];
  const strip = h(
    "div.strip",
    row.stages.map(([stage, turns]) =>
      h("span", {
        "--stage": stageColour(stage),
        "--turns": turns,
        title: stage == null ? "No verdict" : stageName(stage),
      }),
    ),
    row.speaks.map((turn) => h("i", { "--at": (turn + 0.5) / row.turns })),
  );
  const about = h(
    "p.facts",
    h("code", row.key),
    facts.map((fact) => fact && h("span", fact)),
  );
  return h(
    "li",
    h("a", { href: roomAddress(row) }, h("div", h("p.topic", { dir: "auto" }, row.topic), about), strip),
  );
}

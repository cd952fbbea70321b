// Two rooms side by side: forks, or two tutors' judgments of one discussion.
import { ask, onKeys, roomAddress } from "./api.js";
import { bubble, unheard, verdict } from "./chat.js";
import { count, fill, h, key } from "./dom.js";
import { timeline } from "./timeline.js";

const PARTS = ["stage", "issue", "intervene"];

export async function comparePage({ main, query, files, signal }) {
  const first = { file: query.file ?? 0, key: query.key };
  const places = [first, query.judge ? first : { file: query.file2 ?? 0, key: query.key2 }];
  const rooms = await Promise.all(places.map((place) => ask("room", place)));
  if (signal.aborted) return;
  if (query.judge) rooms[1] = asJudgedBy(rooms[1], query.judge);

  const sides = rooms.map(turnsOf);
  const rows = [];
  const tally = { compared: 0, stage: 0, issue: 0, intervene: 0 };
  let together = true;
  for (let turn = 0; turn < Math.max(...sides.map((turns) => turns.length)); turn++) {
    const [a, b] = rooms.map((room, side) => (sides[side][turn] ?? []).map((at) => room.messages[at]));
    if (together && (a[0]?.text !== b[0]?.text || a[0]?.speaker !== b[0]?.speaker)) {
      together = false;
      rows.push(h("li.parting.differs", "The discussions part here"));
    }
    // Verdicts on different messages are not disagreements, so only the shared ones are compared.
    const both = together && a[0]?.judgment && b[0]?.judgment;
    const changed = both ? PARTS.filter((part) => a[0].judgment[part] !== b[0].judgment[part]) : [];
    if (both) for (const name of ["compared", ...changed]) tally[name]++;
    const heard = (messages) =>
      JSON.stringify([messages[0]?.judgment?.feedback, messages.slice(1).map((each) => each.text)]);
    const differs = changed.length || (together && (both || !query.judge) && heard(a) !== heard(b));
    const cells = rooms.map((room, side) => turnCell(room, places[side], sides[side][turn] ?? [], changed));
    if (a.length || b.length) rows.push(h(differs ? "li.differs" : "li", cells));
  }

  const differences = rows.filter((row) => row.matches(".differs"));
  let cursor = -1;
  function move(step) {
    differences[cursor]?.classList.remove("current");
    cursor = Math.max(0, Math.min(cursor + step, differences.length - 1));
    differences[cursor]?.classList.add("current");
    differences[cursor]?.scrollIntoView({ block: "center" });
  }
  onKeys(signal, { n: () => move(1), p: () => move(-1) });

  const title = (room, side) => {
    const { labels, models } = room.origin;
    const facts = [files.length > 1 && files[places[side].file], models?.tutor ?? labels];
    const name = h("a", { href: roomAddress(places[side]) }, h("code", places[side].key));
    const strip = timeline(room, (at) => roomAddress(places[side], at + 1));
    return h(
      "div",
      h(
        "p.facts",
        name,
        facts.map((fact) => fact && h("span", fact)),
      ),
      strip,
    );
  };
  const summary =
    `${count(tally.compared, "message")} judged on both sides. The stage differs on ${tally.stage}, ` +
    `the issue on ${tally.issue}, and whether to speak on ${tally.intervene}.`;
  fill(
    main,
    h("h1", { dir: "auto" }, rooms[0].topic.text),
    h("div.spread", h("p.status", summary), h("p.keys", key("n"), key("p"), "next and previous difference")),
    h("div.player.sides", rooms.map(title)),
    h("ol.pairs.card", rows),
  );
}

/** Message indexes by turn: a student's message with the tutor's after it. Turn 0 is what the tutor said first. */
function turnsOf(room) {
  const turns = [[]];
  room.messages.forEach((message, at) =>
    message.role === "student" ? turns.push([at]) : turns.at(-1).push(at),
  );
  return turns;
}

function turnCell(room, place, indexes, changed) {
  const draw = (at) => {
    const message = room.messages[at];
    const why = message.judgment?.why;
    const link = h("a.number", { href: roomAddress(place, at + 1) }, `#${at + 1}`);
    return [
      bubble(room, message, link),
      verdict(message, changed),
      why && h("p.why", why),
      unheard(room, at),
    ];
  };
  return h("div", indexes.map(draw));
}

function asJudgedBy(room, judge) {
  const theirs = (each) => each.kind === "judge" && each.by === judge;
  const messages = room.messages.map((message) => {
    const found = message.judgment?.alternatives?.find(theirs);
    return { ...message, judgment: found && { issue: null, ...found } };
  });
  return { ...room, messages, origin: { ...room.origin, models: { tutor: judge } } };
}

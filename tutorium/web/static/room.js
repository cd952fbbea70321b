import { address, ask, onKeys, roomAddress } from "./api.js";
import { avatar, messageRow } from "./chat.js";
import { count, fill, h, key, words } from "./dom.js";
import { inspect } from "./inspector.js";
import { timeline } from "./timeline.js";

const SPEEDS = [1, 2, 4];
const readingTime = ({ text }) => Math.min(700 + 25 * text.length, 5000); // milliseconds

export async function roomPage({ main, files, query, signal }) {
  const place = { file: query.file ?? 0, key: query.key };
  const room = await ask("room", place);
  if (signal.aborted) return;
  const { messages } = room;
  const link = (at) => roomAddress(place, at + 1);
  const rows = messages.map((_, at) => messageRow(room, at, h("a.number", { href: link(at) }, `#${at + 1}`)));
  const strip = timeline(room, link);
  const cells = [...strip.querySelectorAll(".cell")];
  const [inspector, position, others] = [h("div.inspector.card"), h("span.position"), h("div.others")];

  let cursor = 0;
  let replaying = false; // later messages are hidden
  let timer = null;
  let speed = SPEEDS[0];

  function go(at, block = "nearest") {
    if (!messages.length) return;
    cursor = Math.max(0, Math.min(at, messages.length - 1));
    for (const elements of [rows, cells]) {
      elements.forEach((element, index) => {
        element.classList.toggle("current", index === cursor);
        element.classList.toggle("later", replaying && index > cursor);
      });
    }
    fill(inspector, inspect(room, cursor));
    position.textContent = `${cursor + 1} / ${messages.length}`;
    play.textContent = timer ? "Pause" : "Play";
    showAll.hidden = !replaying;
    if (block) {
      rows[cursor].scrollIntoView({ block });
      history.replaceState(null, "", link(cursor));
    }
  }

  function stop() {
    clearTimeout(timer);
    timer = null;
  }

  function playFrom(at) {
    replaying = true;
    timer =
      at < messages.length - 1 ? setTimeout(() => playFrom(at + 1), readingTime(messages[at]) / speed) : null;
    go(at);
  }

  function step(at) {
    stop();
    go(at);
  }

  function reveal() {
    replaying = false;
    step(cursor);
  }

  function faster() {
    speed = SPEEDS[(SPEEDS.indexOf(speed) + 1) % SPEEDS.length];
    pace.textContent = `${speed}×`;
  }

  const next = () => step(cursor + 1);
  const previous = () => step(cursor - 1);
  const toggle = () => (timer ? step(cursor) : playFrom(cursor < messages.length - 1 ? cursor : 0));
  const needed = messages.flatMap((message, at) => (message.judgment?.intervene ? [at] : []));

  const play = h("button.primary.play", { onclick: toggle }, "Play");
  const pace = h("button", { onclick: faster, title: "Speed" }, "1×");
  const showAll = h("button", { onclick: reveal, hidden: true }, "Show all");
  const back = h("button", { onclick: previous, "aria-label": "Previous message" }, "‹");
  const forward = h("button", { onclick: next, "aria-label": "Next message" }, "›");
  for (const elements of [rows, cells]) {
    elements.forEach((element, at) => {
      element.onclick = (event) => {
        if (event.ctrlKey || event.metaKey) return; // the link opens in a new tab
        event.preventDefault();
        step(at);
      };
    });
  }
  onKeys(signal, {
    " ": toggle,
    j: next,
    ArrowRight: next,
    k: previous,
    ArrowLeft: previous,
    n: () => step(needed.find((at) => at > cursor) ?? cursor),
    p: () => step(needed.findLast((at) => at < cursor) ?? cursor),
    Home: () => step(0),
    End: () => step(messages.length),
    Escape: reveal,
  });
  signal.addEventListener("abort", stop);

  const keys = h(
    "p.keys",
    key("space"),
    "play",
    key("j"),
    key("k"),
    "step",
    key("n"),
    key("p"),
    "intervention",
  );
  const legend = h("p.keys", "On the timeline, a full colour is an issue and ▾ a need to speak.");
  fill(
    main,
    h("header", heading(room), others),
    h("div.player", h("div.controls", back, play, forward, pace, showAll, position), strip),
    h("ol.chat.card", rows),
    h("aside", messages.length > 0 && inspector, personas(room), keys, legend),
  );
  document.title = `${room.id} · Tutorium`;
  go(Number.parseInt(query.message) - 1 || 0, query.message ? "center" : null);
  await offerComparisons(others, room, place, files, signal);
}

function heading({ id, topic, origin, students, messages }) {
  const facts = [
    count(students.length, "student"),
    count(messages.filter((message) => message.role === "student").length, "turn"),
    origin.source,
    origin.labels,
    origin.ended && `ended: ${words(origin.ended)}`,
    origin.parent && `fork of ${origin.parent.id} after message ${origin.parent.at}`,
    ...Object.entries(origin.models ?? {}).map(([role, name]) => `${role}: ${name}`),
    topic.answer && `answer key: ${topic.answer}`,
    origin.credit,
    origin.licence,
  ];
  return [
    h("h1", { dir: "auto" }, topic.text),
    h(
      "p.facts",
      h("code", id),
      facts.map((fact) => fact && h("span", fact)),
    ),
  ];
}

function personas(room) {
  const persona = ({ name, profile, knowledge = [] }) => {
    const said = room.messages.filter((message) => message.role === "student" && message.speaker === name);
    return h(
      "li",
      avatar(room, name),
      h(
        "div",
        h("div.byline", h("b", name), count(said.length, "message")),
        profile && h("p", profile),
        knowledge.map((fact) => h("p.muted", `Knows: ${fact}`)),
      ),
    );
  };
  return h("div.card.personas", h("h2", "Students"), h("ul", room.students.map(persona)));
}

async function offerComparisons(element, room, place, files, signal) {
  const alternatives = room.messages.flatMap((message) => message.judgment?.alternatives ?? []);
  const judges = new Set(
    alternatives.filter((each) => each.kind === "judge" && each.by).map((each) => each.by),
  );
  const offer = (text, query) => h("a.chip", { href: address("compare", { ...place, ...query }) }, text);
  for (let reading = true; reading && !signal.aborted;) {
    const related = await ask("related", place);
    const offers = [
      ...related.rooms.map(({ relation, file, key }) =>
        offer(`${relation} ${file === Number(place.file) ? key : `in ${files[file]}`}`, {
          file2: file,
          key2: key,
        }),
      ),
      ...[...judges].map((judge) => offer(`judge ${judge}`, { judge })),
    ];
    fill(element, offers.length && [h("span.muted", "Compare with"), offers]);
    reading = related.reading;
  }
}

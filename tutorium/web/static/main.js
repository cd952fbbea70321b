import { ask, onKeys, Refusal, warn } from "./api.js";
import { drawCodebook, useCodebook } from "./codebook.js";
import { comparePage } from "./compare.js";
import { listPage } from "./list.js";
import { reviewPage } from "./review.js";
import { roomPage } from "./room.js";

const PAGES = { "": listPage, room: roomPage, compare: comparePage, review: reviewPage };

addEventListener("unhandledrejection", (event) => {
  warn(event.reason);
  if (event.reason instanceof Refusal) event.preventDefault();
});

let shown = new AbortController();

/** Each page gets an element of its own, and a signal that ends its timers and keys when the user leaves. */
function route(files) {
  shown.abort();
  shown = new AbortController();
  const [path, query] = location.hash.slice(2).split(/\?(.*)/);
  const name = Object.hasOwn(PAGES, path) ? path : "";
  const main = document.createElement("main");
  main.className = `${name || "list"}-page`;
  document.querySelector("main").replaceWith(main);
  document.querySelector("#to-rooms").classList.toggle("current", name !== "review");
  document.querySelector("#to-review").classList.toggle("current", name === "review");
  document.title = "Tutorium";
  scrollTo(0, 0);
  PAGES[name]({ main, files, query: Object.fromEntries(new URLSearchParams(query)), signal: shown.signal });
}

ask("setup").then(({ files, codebook }) => {
  const dialog = document.querySelector("#codebook");
  useCodebook(codebook);
  drawCodebook(dialog);
  document.querySelector("#open-codebook").onclick = () => dialog.showModal();
  onKeys(undefined, { c: () => dialog.showModal() });
  addEventListener("hashchange", () => route(files));
  route(files);
});

/** An error that the user can act on, unlike a fault in these scripts. */
export class Refusal extends Error {}

/** Ask the server. With a body it is a POST. A refusal throws, in the server's own words. */
export async function ask(path, query = {}, body) {
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, body && post).catch(() => {
    throw new Refusal("The viewer's server does not answer. Start `tutorium view` again, then retry.");
  });
  const answer = await response.json().catch(() => ({ error: "The server failed. See its terminal." }));
  if (!response.ok) throw new Refusal(answer.error);
  document.querySelector("#alert").hidden = true;
  return answer;
}

export function warn(error) {
  Object.assign(document.querySelector("#alert"), { textContent: error.message, hidden: false });
}

/** The address of a page. It is all in the fragment, so reloading and sharing keep the place. */
export function address(page, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `#/${page}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

export const roomAddress = ({ file, key }, message) => address("room", { file, key, message });
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Run `actions[key]` on a key press outside text fields and dialogs, for as long as the page is shown. */
export function onKeys(signal, actions) {
  const listener = (event) => {
    const typing = event.target.matches("input:not([type=radio]), textarea, select");
    // A dialog's button keeps the focus for a moment after the dialog has closed.
    const control = event.target.matches(":is(a, button, summary):focus-visible:not(dialog *)");
    const activating = control && ["Enter", " "].includes(event.key);
    if (typing || activating || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!Object.hasOwn(actions, event.key) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    actions[event.key](event);
  };
  document.addEventListener("keydown", listener, { signal });
}

// A button clicked with the mouse must not keep the focus, or the next Enter or space would press it again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button, a")?.blur());

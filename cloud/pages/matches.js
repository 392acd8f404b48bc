// The board's matches, the newest first.

import { complain, element, part } from "./common.js";
import { call } from "./feed.js";

/** @typedef {{match: import("./feed.js").Match, handledBy: string, view?: HTMLLIElement}} Entry */

const PAGE = 120;
/** Handled matches beyond so many are dropped. Open ones never are. */
const MOST_HANDLED = 1000;
/** When a match leaves, the next slides under the pointer. A click that soon was not meant for it. */
const SETTLING_MILLISECONDS = 700;
const DOUBTS = ["", "perhaps", "memo unread", "no position"];

/** @type {Map<string, Entry>} */
export const entries = new Map();
const list = part("matches", HTMLElement);
const handled = part("handled", HTMLButtonElement);
let most = PAGE;
let isDue = false;
let settledAt = 0;

/** @param {Entry} entry */
function view({ match, handledBy }) {
  const { id, photo, position, tags, transcript, preview } = match.sighting;
  const chip = (/** @type {string} */ text, tone = "") => element("span", { className: `chip ${tone}` }, text);
  const doubt = (/** @type {number} */ kind) =>
    kind === 1 ? `perhaps ${match.words.join(", ")}` : (DOUBTS[kind] ?? "");
  const received = new Date(match.received);
  const isToday = received.toDateString() === new Date().toDateString();
  const where = position ? ` · ${position.latitude.toFixed(5)}, ${position.longitude.toFixed(5)}` : "";
  const button = element("button", {}, handledBy ? `Handled by ${handledBy}. Reopen` : "Mark handled");
  button.addEventListener("click", (event) => {
    if (event.detail > 0 && performance.now() < settledAt) return;
    call("MarkHandled", { id, reopened: Boolean(handledBy) }).catch(complain);
  });
  const isMatch = (/** @type {string} */ tag) => match.words.some((word) => tag.toLowerCase().includes(word));
  const untagged = match.words.filter((word) => !tags.some((tag) => tag.toLowerCase().includes(word)));
  return element(
    "li",
    { className: handledBy ? "panel handled" : "panel" },
    preview
      ? element("img", { src: `data:image/jpeg;base64,${preview}`, alt: photo })
      : element("p", { className: "well faint" }, "No picture"),
    element(
      "div",
      { className: "stack" },
      element(
        "div",
        { className: "row" },
        element("h3", { className: "grow" }, match.rules.join(", ") || photo),
        element("span", { className: "faint" }, isToday ? received.toLocaleTimeString() : received.toLocaleString()),
      ),
      element(
        "p",
        { className: "row" },
        ...match.doubts.map((kind) => chip(doubt(kind), "doubt")),
        ...(match.doubts.some((kind) => kind <= 2) ? [] : untagged).map((word) => chip(word, "bad")),
        ...tags.map((tag) => chip(tag, isMatch(tag) ? "bad" : "")),
      ),
      transcript !== "" && element("p", { className: "faint" }, `“${transcript}”`),
      element("p", { className: "faint" }, `${match.user}/${match.device} · ${photo}${where}`),
    ),
    button,
  );
}

function draw() {
  isDue = false;
  const all = [...entries.values()].reverse();
  const open = all.filter((entry) => !entry.handledBy);
  for (const old of all.filter((entry) => entry.handledBy).slice(MOST_HANDLED)) entries.delete(old.match.sighting.id);
  const wanted = handled.ariaPressed === "true" ? all : open;
  /** @type {Element[]} */
  const views = wanted.slice(0, most).map((entry) => (entry.view ??= view(entry)));
  // What stays is not touched, so that it keeps the keyboard's focus.
  const focused = [...list.children].findIndex((child) => child.contains(document.activeElement));
  for (const child of [...list.children].filter((child) => !views.includes(child))) {
    child.remove();
    settledAt = performance.now() + SETTLING_MILLISECONDS;
  }
  for (const [at, each] of views.entries())
    if (list.children[at] !== each) list.insertBefore(each, list.children[at] ?? null);
  if (focused >= 0 && !list.contains(document.activeElement))
    (views[focused] ?? views.at(-1))?.querySelector("button")?.focus();
  part("open", HTMLElement).textContent = `${open.length} open`;
  document.title = `${open.length ? `(${open.length}) ` : ""}saytag board`;
  part("empty", HTMLElement).hidden = views.length > 0;
  part("more", HTMLElement).hidden = wanted.length <= most;
}

/** A backlog comes in many items at once. */
export function redraw() {
  if (!isDue) setTimeout(draw, 20);
  isDue = true;
}

/** @param {import("./feed.js").Item} item */
export function take({ Match: match, Handled: mark }) {
  if (match) entries.set(match.sighting.id, { match, handledBy: entries.get(match.sighting.id)?.handledBy ?? "" });
  const entry = mark && entries.get(mark.id);
  if (entry) entries.set(mark.id, { match: entry.match, handledBy: mark.reopened ? "" : mark.user });
  redraw();
}

handled.addEventListener("click", () => {
  handled.ariaPressed = String(handled.ariaPressed !== "true");
  draw();
});
part("more", HTMLElement).addEventListener("click", () => {
  most += PAGE;
  draw();
});

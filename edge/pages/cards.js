// One photo of the review page's grid.

import { element, request } from "./common.js";

/**
 * @typedef {{tag: string, state: "confirmed" | "written" | "doubtful" | "unwritten" | "removed", others: string[]}} Chip
 * @typedef {{id: string, name: string, path: string, taken: string, transcript: string, has_memo: boolean,
 *   warnings: string[], chips: Chip[], runners_up: string[]}} Shot
 */

/** A camera's own thumbnail is smaller than this. */
const SHARP_PIXELS = 300;
/** A browser has six connections to a host, and an edit must not wait for one. */
const LOADS_AT_ONCE = 3;

/** @type {Map<Element, Card>} */
const visible = new Map();
/** @type {WeakMap<Element, Card>} */
const owners = new WeakMap();
let loads = 0;

const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      const card = owners.get(target);
      if (card && isIntersecting) visible.set(target, card);
      else visible.delete(target);
    }
    loadPictures();
  },
  { rootMargin: "200px" },
);

/** First a glimpse of all that is on the screen, then the sharp pictures. */
function loadPictures() {
  for (const size of ["glimpse", "small"]) {
    for (const card of visible.values()) {
      if (loads >= LOADS_AT_ONCE) return;
      if (card.wanted !== size) continue;
      loads++;
      card.wanted = "";
      card.load(size).finally(() => {
        loads--;
        loadPictures();
      });
    }
  }
}

/** @param {Chip} chip */
export function isInDoubt(chip) {
  return chip.state === "doubtful" || chip.state === "unwritten";
}

export class Card {
  wanted = "glimpse";
  isCurrent = false;
  picture = element("img", { alt: "" });
  body = element("div", { className: "stack" });
  view = element("article", { className: "panel", tabIndex: -1 }, this.picture, this.body);

  /** @param {Shot} shot */
  constructor(shot) {
    this.shot = shot;
    this.picked = Math.max(0, shot.chips.findIndex(isInDoubt));
    owners.set(this.view, this);
    watcher.observe(this.view);
    this.draw();
  }

  /** @param {string} what */
  url(what) {
    return `photos/${this.shot.id}/${what}`;
  }

  /** @param {string} size */
  async load(size) {
    this.picture.src = this.url(`picture/${size}`);
    await this.picture.decode().catch(() => {});
    const side = Math.max(this.picture.naturalWidth, this.picture.naturalHeight);
    if (size === "glimpse" && side < SHARP_PIXELS) this.wanted = "small";
  }

  remove() {
    watcher.unobserve(this.view);
    visible.delete(this.view);
    this.view.remove();
  }

  /**
   * @param {string} what
   * @param {Blob | object} content
   */
  async post(what, content) {
    const body = content instanceof Blob ? content : new Blob([JSON.stringify(content)], { type: "application/json" });
    return (await request(this.url(what), { method: "POST", body })).json();
  }

  /** @param {Shot} shot */
  update(shot) {
    this.shot = shot;
    this.picked = Math.max(0, Math.min(this.picked, shot.chips.length - 1));
    this.draw();
  }

  draw() {
    const { name, path, taken, transcript, warnings, chips, runners_up } = this.shot;
    const others = (this.isCurrent && chips[this.picked]?.others.slice(0, 3)) || [];
    const nearMiss = runners_up.length > 0 && `Runner-up: ${runners_up.join(", ")}`;
    const hint = others.length > 0 && `Swap for ${others.join(", then ")}`;
    this.view.classList.toggle("current", this.isCurrent);
    this.view.tabIndex = this.isCurrent ? 0 : -1;
    this.view.ariaLabel = name;
    this.body.replaceChildren(
      element(
        "div",
        { className: "row" },
        element("h2", { className: "grow", title: path }, name),
        element("span", { className: "faint" }, taken),
      ),
      element("div", { className: "row" }, ...chips.map((chip, at) => this.chip(chip, at)), !chips.length && "No tags"),
      element(
        "p",
        { className: "faint" },
        ...warnings.map((warning) => element("b", {}, `${warning} `)),
        nearMiss && element("b", {}, `${nearMiss}. `),
        transcript && `“${transcript}”`,
      ),
      element("p", { className: "faint hint" }, hint),
    );
  }

  /**
   * @param {Chip} chip
   * @param {number} at
   */
  chip({ tag, state }, at) {
    const ariaPressed = String(this.isCurrent && at === this.picked);
    const made = element("button", { className: `chip ${state}`, tabIndex: -1, ariaPressed, title: state }, tag);
    if (this.isCurrent && at < 9) made.prepend(element("kbd", { ariaHidden: "true" }, String(at + 1)));
    made.addEventListener("click", () => {
      this.picked = at;
    });
    return made;
  }
}

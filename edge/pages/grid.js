// The review page's photos: which are shown, and which is the current one.

import { Card } from "./cards.js";
import { complain, counted, element, part, request } from "./common.js";

/**
 * @typedef {{cards: import("./cards.js").Shot[], cursor: string | null, total: number, doubtful: number,
 *   away: number, away_doubtful: number, has_phone: boolean}} Page
 */

const POLL_MILLISECONDS = 3000;

export class Grid {
  view = part("grid", HTMLElement);
  /** @type {Map<string, Card>} */
  cards = new Map();
  /** @type {Card | undefined} */
  current;
  query = new URLSearchParams();
  /** @type {string | null} */
  cursor = null;
  /** @type {Promise<void> | undefined} */
  loading;
  total = 0;
  /** The catalog counts photos whose files have turned out to be gone. */
  away = { all: 0, doubtful: 0 };

  constructor() {
    const more = () => this.more().catch(complain);
    const end = new IntersectionObserver(([end]) => end?.isIntersecting && more(), { rootMargin: "800px" });
    end.observe(part("end", HTMLElement));
    setInterval(() => document.hidden || this.recount().catch(() => {}), POLL_MILLISECONDS);
  }

  /**
   * @param {URLSearchParams} query
   * @param {string} more
   * @returns {Promise<Page>}
   */
  async fetch(query, more = "") {
    return (await request(`photos?${query}${more}`)).json();
  }

  /** @param {URLSearchParams} query */
  async show(query) {
    this.query = query;
    const page = await this.fetch(query);
    if (query !== this.query) return;
    for (const card of this.cards.values()) card.remove();
    this.cards.clear();
    Object.assign(this, { current: undefined, total: page.total, away: { all: 0, doubtful: 0 } });
    const isSearch = [...query.values()].some(Boolean);
    const advice = ["No photos yet. Tag a card with ", element("code", {}, "saytag tag"), ", and it appears here."];
    part("empty", HTMLElement).replaceChildren(...(isSearch ? ["No photo matches."] : advice));
    part("empty", HTMLElement).hidden = page.cards.length > 0;
    part("actions", HTMLElement).hidden = page.cards.length === 0;
    part("phone", HTMLElement).hidden = !page.has_phone;
    part("export", HTMLAnchorElement).href = `photos.csv?${query}`;
    this.append(page);
    scrollTo(0, 0);
    this.select(this.cards.values().next().value, false);
  }

  async more() {
    const load = async () => {
      const { query, cursor } = this;
      const page = await this.fetch(query, `&cursor=${cursor}`);
      if (query === this.query && cursor === this.cursor) this.append(page);
    };
    if (!this.cursor) return;
    this.loading ??= load().finally(() => {
      this.loading = undefined;
    });
    await this.loading;
  }

  /** A photo that was put right moves down the order, and so may come twice. @param {Page} page */
  append(page) {
    for (const shot of page.cards.filter((shot) => !this.cards.has(shot.id))) {
      const card = new Card(shot);
      card.view.addEventListener("click", () => this.select(card));
      this.cards.set(shot.id, card);
      this.view.append(card.view);
    }
    this.cursor = page.cursor;
    this.away = { all: this.away.all + page.away, doubtful: this.away.doubtful + page.away_doubtful };
    this.count(page);
  }

  /** @param {Page} page */
  count({ total, doubtful }) {
    const open = Math.max(0, doubtful - this.away.doubtful);
    const parts = [counted(total - this.away.all, "photo"), `${open ? open.toLocaleString("en") : "none"} in doubt`];
    if (this.away.all) parts.push(`${this.away.all.toLocaleString("en")} moved or unplugged`);
    const counts = part("counts", HTMLElement);
    if (counts.textContent !== parts.join(" · ")) counts.textContent = parts.join(" · ");
    part("news", HTMLElement).hidden = total <= this.total;
  }

  async recount() {
    const query = this.query;
    const page = await this.fetch(query, "&counts=true");
    if (query !== this.query) return;
    if (this.cards.size === 0 && page.total > this.total) await this.show(query);
    else this.count(page);
  }

  /**
   * @param {Card | undefined} card
   * @param {boolean} focus
   */
  select(card, focus = true) {
    if (!card) return;
    const before = this.current;
    this.current = card;
    for (const each of before ? [before, card] : [card]) {
      each.isCurrent = each === card;
      each.draw();
    }
    if (focus) {
      card.view.focus({ preventScroll: true });
      card.view.scrollIntoView({ block: "nearest" });
    }
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  move(right, down) {
    const [all, columns] = [
      [...this.cards.values()],
      getComputedStyle(this.view).gridTemplateColumns.split(" ").length,
    ];
    const to = (this.current ? all.indexOf(this.current) : 0) + right + down * columns;
    if (to >= 0) this.select(all[to] ?? all.at(-1));
    if (to + 2 * columns >= all.length) this.more().catch(complain);
  }
}

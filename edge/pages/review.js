// The review page: what its keys and buttons do.

import { isInDoubt } from "./cards.js";
import { complain, counted, onSubmit, part, request, say } from "./common.js";
import { Grid } from "./grid.js";
import { record } from "./recorder.js";

/**
 * @typedef {import("./cards.js").Card} Card
 * @typedef {import("./cards.js").Chip} Chip
 * @typedef {{add?: string[], confirm?: string[], dismiss?: string[], remove?: string[], replace?: string}} Edit
 */

const grid = new Grid();
const text = part("text", HTMLInputElement);
const day = part("day", HTMLInputElement);
const tags = part("tags", HTMLInputElement);
const typing = part("typing", HTMLDialogElement);
const zoom = part("zoom", HTMLDialogElement);
const speak = part("speak", HTMLButtonElement);
const list = part("list", HTMLInputElement);
const player = new Audio();

/** Edits go out in the order of their keys, each on what the one before has left. */
let edits = Promise.resolve();
let unsaved = 0;
/** @type {Promise<{stop: () => void}> | undefined} */
let speaking;
/** The tag that what is typed replaces. @type {string[]} */
let replaced = [];

/** @param {() => Promise<void>} work */
function inTurn(work) {
  unsaved++;
  edits = edits
    .then(work)
    .catch(complain)
    .finally(() => unsaved--);
}

/** @param {(chip: Chip | undefined, chips: Chip[]) => Edit | undefined} decide */
function edit(decide) {
  const [card, at] = [grid.current, grid.current?.picked ?? 0];
  if (!card) return;
  inTurn(async () => {
    const change = decide(card.shot.chips[at], card.shot.chips);
    if (!change) return;
    card.update(await card.post("edit", change));
    grid.recount().catch(() => {});
  });
}

/** After this tag is settled, the next doubt of the photo is one key away. */
function pickNextDoubt() {
  const card = grid.current;
  const next = card?.shot.chips.findIndex((chip, at) => at !== card.picked && isInDoubt(chip)) ?? -1;
  if (next >= 0) pick(next);
}

/** @param {number} at */
function pick(at) {
  const card = grid.current;
  if (!card?.shot.chips[at]) return;
  card.picked = at;
  grid.select(card);
}

/** @param {string[]} old */
function type(old) {
  replaced = old;
  tags.value = old.join("");
  typing.showModal();
  tags.select();
}

/** @param {Card} card */
async function play(card) {
  if (!player.paused && player.title === card.shot.id) return player.pause();
  if (!card.shot.has_memo) return say("This photo has no memo.", "doubt");
  const sound = await (await request(card.url("memo"))).blob();
  URL.revokeObjectURL(player.src);
  Object.assign(player, { src: URL.createObjectURL(sound), title: card.shot.id });
  await player.play();
  say(`Playing “${card.shot.transcript}”`);
}

/** @param {Card} card */
async function giveToBurst(card) {
  /** @type {import("./cards.js").Shot[]} */
  const frames = await card.post("burst", {});
  for (const shot of frames) grid.cards.get(shot.id)?.update(shot);
  if (frames.length) say(`All ${frames.length} frames of the burst have these tags now.`);
  else say("This photo is in no burst.", "doubt");
}

function startSpeaking() {
  const card = grid.current;
  if (!card || speaking) return;
  player.pause();
  const recording = record();
  speaking = recording;
  const hear = async () => {
    const { sound } = await recording;
    speak.ariaPressed = "true";
    say("Listening…");
    const memo = await sound;
    if (!memo.size) return say("Hold V while you speak.", "doubt");
    inTurn(async () => {
      const before = card.shot.chips.map((chip) => chip.tag);
      card.update(await card.post("memo", memo));
      const heard = card.shot.chips.map((chip) => chip.tag).filter((tag) => !before.includes(tag));
      say(heard.length ? `Heard ${heard.join(", ")}.` : "Heard no new tag.", heard.length ? "good" : "doubt");
    });
  };
  hear()
    .catch(complain)
    .finally(() => {
      speaking = undefined;
      speak.ariaPressed = "false";
    });
}

function stopSpeaking() {
  speaking?.then(({ stop }) => stop()).catch(() => {});
}

/** @param {Iterable<File>} files */
async function learn(files) {
  const lines = [];
  let isClean = true;
  for (const file of [...files]) {
    const answer = await request(`lists?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file })
      .then((response) => response.json())
      .catch((/** @type {Error} */ error) => ({ errors: [error.message] }));
    /** @type {{list?: {name: string, entries: number, first: string, shared: boolean}, errors: string[]}} */
    const { list, errors } = answer;
    if (list) lines.push(`Learned ${counted(list.entries, "name")} from ${list.name}, such as ${list.first}.`);
    if (list?.shared) lines.push("Your team, if you have one, gets it too.");
    lines.push(...errors);
    isClean &&= errors.length === 0;
  }
  if (lines.length) say(lines.join("\n"), isClean ? "good" : "bad");
}

async function search() {
  await edits;
  await grid.show(new URLSearchParams({ text: text.value, day: day.value }));
  grid.select(grid.current);
}

/** @type {Record<string, (card: Card | undefined) => unknown>} */
const KEYS = {
  ArrowLeft: () => grid.move(-1, 0),
  ArrowRight: () => grid.move(1, 0),
  ArrowUp: () => grid.move(0, -1),
  ArrowDown: () => grid.move(0, 1),
  ",": (card) => card && pick(card.picked - 1),
  ".": (card) => card && pick(card.picked + 1),
  Enter() {
    edit((_, chips) => {
      const those = (/** @type {string[]} */ ...states) =>
        chips.filter((chip) => states.includes(chip.state)).map((chip) => chip.tag);
      return { confirm: those("written", "doubtful"), dismiss: those("unwritten") };
    });
    grid.move(1, 0);
  },
  a() {
    edit((chip) => chip && { add: [chip.tag] });
    pickNextDoubt();
  },
  x() {
    edit((chip) => chip && { remove: [chip.tag] });
    pickNextDoubt();
  },
  s: () =>
    edit((chip) => {
      if (chip?.others[0]) return { add: [chip.others[0]], remove: [chip.tag] };
      say("This tag has no runner-up. E edits it.", "doubt");
    }),
  e: (card) => card && type(card.shot.chips.slice(card.picked, card.picked + 1).map((chip) => chip.tag)),
  t: (card) => card && type([]),
  p: (card) => card && play(card).catch(complain),
  b: (card) => card && inTurn(() => giveToBurst(card)),
  v: startSpeaking,
  z(card) {
    if (!card) return;
    part("large", HTMLImageElement).src = card.url("picture/large");
    zoom.showModal();
  },
  r: () => search().catch(complain),
  l: () => list.click(),
  "/": () => text.select(),
  "?": () => part("help", HTMLDialogElement).showModal(),
};
for (const digit of "123456789") KEYS[digit] = () => pick(Number(digit) - 1);

addEventListener("keydown", (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const target = event.target instanceof Element ? event.target : document.body;
  if (key === "z" && zoom.open) return zoom.close();
  if (key === "Escape" && target.closest("#search")) return grid.select(grid.current);
  const isTaken = target.closest("input, dialog[open]") || (key === "Enter" && target.closest("button, a"));
  if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !KEYS[key]) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("Arrow")) KEYS[key](grid.current);
});
addEventListener("keyup", (event) => event.key.toLowerCase() === "v" && stopSpeaking());
addEventListener("blur", stopSpeaking);
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  learn(event.dataTransfer?.files ?? []);
});

for (const button of document.querySelectorAll("button[data-key]")) {
  button.addEventListener("click", () => {
    grid.current?.view.focus({ preventScroll: true });
    KEYS[button.getAttribute("data-key") ?? ""]?.(grid.current);
  });
}
speak.addEventListener("click", () => (speaking ? stopSpeaking() : startSpeaking()));
zoom.addEventListener("close", () => part("large", HTMLImageElement).removeAttribute("src"));
list.addEventListener("change", () => learn(list.files ?? []).then(() => Object.assign(list, { value: "" })));
day.addEventListener("change", () =>
  grid.show(new URLSearchParams({ text: text.value, day: day.value })).catch(complain),
);
text.addEventListener("input", () => text.value || day.dispatchEvent(new Event("change")));
onSubmit(part("search", HTMLFormElement), search);
onSubmit(part("typed", HTMLFormElement), async () => {
  const add = tags.value.split(",").filter((tag) => tag.trim());
  const [replace] = replaced;
  typing.close();
  if (add.length) edit(() => ({ add, replace }));
});
part("phone", HTMLElement).addEventListener("click", async () => {
  try {
    const { link, code } = await (await request("phone")).json();
    part("code", HTMLImageElement).src = `data:image/svg+xml,${encodeURIComponent(code)}`;
    part("link", HTMLElement).textContent = link;
    part("pairing", HTMLDialogElement).showModal();
  } catch (error) {
    complain(error);
  }
});

search().catch(complain);

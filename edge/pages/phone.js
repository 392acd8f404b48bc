// The phone page. A file is kept on the phone first, and let go once the daemon has it on its disk.

import { complain, counted, element, part, Refused, request } from "./common.js";
import { record } from "./recorder.js";
import { change, shots } from "./shelf.js";

/** @typedef {import("./shelf.js").Shot} Shot */

const RETRY_MILLISECONDS = 2000;
/** A link that has gone dead says nothing. An upload gets this long, and a second for every 20 kB. */
const PATIENCE_MILLISECONDS = 10_000;
/** Drawing takes longer the more shots wait, so sending them does not draw after each. */
const REDRAW_MILLISECONDS = 500;
const MOST_DELIVERED = 30;
const PREVIEW_PIXELS = 800;
const UNACCEPTABLE = 422;
/** @type {Record<string, string>} */
const ENDINGS = { "image/jpeg": "jpg", "audio/mp4": "m4a", "audio/mpeg": "mp3" };

const camera = part("camera", HTMLInputElement);
const take = part("take", HTMLButtonElement);
const speak = part("speak", HTMLButtonElement);
/** @type {Map<string, HTMLImageElement>} */
const pictures = new Map();
/** @type {Shot | undefined} */
let latest;
/** @type {(() => void) | undefined} */
let stopRecording;
let trouble = "";
let drawn = "";
let drawnAt = 0;
let wake = () => {};

/**
 * @param {string} name
 * @param {Blob} content
 * @param {Partial<Shot>} more
 */
async function keep(name, content, more) {
  const kind = content.type.split(";")[0] ?? "";
  const ending = ENDINGS[kind] ?? kind.split("/")[1] ?? "jpg";
  const file = { name: `${name}.${ending}`, content };
  await change(name, (shot) => ({ ...shot, ...more, waiting: [...shot.waiting, file] }));
  await draw();
  wake();
}

/** @param {File} file */
async function takePhoto(file) {
  const local = new Date(Date.now() - 60_000 * new Date().getTimezoneOffset());
  const time = local.toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "_");
  const name = `PHONE_${time}_${crypto.randomUUID().slice(0, 8)}`;
  // A copy, since the camera's own file may not last.
  await keep(name, new Blob([await file.arrayBuffer()], { type: file.type }), {});
  speak.focus();
  navigator.storage?.persist?.();
  const small = await createImageBitmap(file, { resizeWidth: PREVIEW_PIXELS }).catch(() => undefined);
  if (!small) return;
  const canvas = new OffscreenCanvas(small.width, small.height);
  canvas.getContext("2d")?.drawImage(small, 0, 0);
  const preview = await canvas.convertToBlob({ type: "image/jpeg" });
  await change(name, (shot) => ({ ...shot, preview }));
  await draw();
}

/** @param {Shot} shot */
async function sayTags(shot) {
  speak.disabled = true;
  try {
    const { stop, sound } = await record();
    stopRecording = stop;
    await draw();
    speak.focus();
    const memo = await sound;
    if (memo.size) await keep(shot.name, memo, { hasMemo: true });
  } finally {
    stopRecording = undefined;
    await draw();
    take.focus();
  }
}

/** @param {Shot} shot */
async function send(shot) {
  for (const { name, content } of shot.waiting) {
    const signal = AbortSignal.timeout(Math.ceil(PATIENCE_MILLISECONDS + content.size / 20));
    try {
      await request(`files/${name}`, { method: "PUT", body: content, signal });
    } catch (error) {
      if (!(error instanceof Refused && error.code === UNACCEPTABLE)) throw error;
      return change(shot.name, (now) => ({ ...now, refusal: error.message }));
    }
    await change(shot.name, (now) => ({ ...now, waiting: now.waiting.filter((file) => file.name !== name) }));
    if (Date.now() - drawnAt > REDRAW_MILLISECONDS) await draw();
  }
}

/** @param {string} name */
async function ask(name) {
  return (await request(`shots/${name}`, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) })).json();
}

async function exchange() {
  await ask("none");
  trouble = "";
  for (const shot of await shots()) if (!shot.refusal) await send(shot);
  const delivered = (await shots()).filter((shot) => shot.waiting.length === 0);
  for (const shot of delivered.splice(0, delivered.length - MOST_DELIVERED)) {
    await change(shot.name, () => undefined);
    URL.revokeObjectURL(pictures.get(shot.name)?.src ?? "");
    pictures.delete(shot.name);
  }
  for (const shot of delivered.filter((shot) => shot.hasMemo && !shot.tags && !shot.error)) {
    const result = await ask(shot.name);
    if (result.tags || result.error) await change(shot.name, (now) => ({ ...now, ...result }));
  }
}

/** @param {Shot} shot */
function item({ name, taken, waiting, preview, hasMemo, tags, unwritten, error, refusal }) {
  const picture = pictures.get(name) ?? element("img", { alt: "" });
  pictures.set(name, picture);
  if (preview && !picture.src) picture.src = URL.createObjectURL(preview);
  const delivered = tags?.length === 0 ? "No tag was understood" : hasMemo ? "Delivered" : "Delivered, without tags";
  const state = refusal ?? error ?? (waiting.length ? `Waits here${hasMemo ? "" : ", without tags"}` : delivered);
  const time = new Date(taken).toLocaleTimeString([], { timeStyle: "short" });
  const chips = (tags ?? []).map((tag) => element("span", { className: "chip" }, tag));
  chips.push(...(unwritten ?? []).map((word) => element("span", { className: "chip doubt" }, `${word}?`)));
  const words = [
    element("p", { className: refusal || error ? "bad" : "faint" }, `${time} · ${state}`),
    element("p", { className: "row" }, ...chips),
  ];
  return element("li", { className: "panel" }, picture, element("div", { className: "stack" }, ...words));
}

async function draw() {
  const all = (await shots()).reverse();
  const waiting = all.filter((shot) => shot.waiting.length > 0 && !shot.refusal).length;
  latest = all[0];
  const canSpeak = Boolean(latest && !latest.hasMemo && !latest.refusal);
  Object.assign(take, { disabled: Boolean(stopRecording), className: canSpeak ? "" : "primary" });
  Object.assign(speak, {
    disabled: !canSpeak,
    className: stopRecording ? "bad" : canSpeak ? "primary" : "",
    textContent: stopRecording ? "Listening… Done" : "Say its tags",
  });
  const state = JSON.stringify([all, trouble]);
  if (state === drawn) return;
  drawn = state;
  drawnAt = Date.now();
  const link = [trouble || "Connected", waiting > 0 && `${counted(waiting, "shot")} waiting`].filter(Boolean);
  Object.assign(part("link", HTMLElement), {
    textContent: link.join(" · "),
    className: `chip ${trouble ? "doubt" : "good"}`,
  });
  part("shots", HTMLElement).replaceChildren(...all.map(item));
  part("empty", HTMLElement).hidden = all.length > 0;
}

take.addEventListener("click", () => camera.click());
camera.addEventListener("change", () => {
  for (const file of camera.files ?? []) takePhoto(file).catch(complain);
  camera.value = "";
});
speak.addEventListener("click", () => (stopRecording ? stopRecording() : latest && sayTags(latest).catch(complain)));
document.addEventListener("visibilitychange", () => (document.hidden ? stopRecording?.() : wake()));
addEventListener("online", () => wake());

await draw().catch(complain);
for (;;) {
  const rest = new Promise((resolve) => {
    wake = () => resolve(undefined);
    setTimeout(wake, RETRY_MILLISECONDS);
  });
  await exchange().catch((error) => {
    trouble = error instanceof Refused ? error.message : "Out of reach";
  });
  await draw().catch(complain);
  await rest;
}

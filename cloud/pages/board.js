// The triage board: signing in, the link, the devices and the alarm.

import { complain, element, onSubmit, part, say } from "./common.js";
import { call, follow, isSignedOut } from "./feed.js";
import { entries, redraw, take } from "./matches.js";
import { editRules, showRules } from "./rules.js";

/** @typedef {{user: string, name: string, silent_seconds: number, backlog: number}} Device */

const POLL_MILLISECONDS = 3000;
/** A daemon calls every five seconds. */
const SILENT_SECONDS = 20;

const alarm = part("alarm", HTMLButtonElement);
let following = new AbortController();
let followed = "";
/** By the server's clock. What came earlier sounds no alarm. */
let opened = Number.NaN;
/** @type {Set<string>} */
const announced = new Set();
/** @type {Set<string>} */
let lively = new Set();
/** @type {AudioContext | undefined} */
let speaker;
let quietUntil = 0;

/** @param {number[]} pitches in hertz */
function sound(pitches) {
  if (alarm.ariaPressed !== "true" || !speaker || speaker.currentTime < quietUntil) return;
  for (const [at, frequency] of pitches.entries()) {
    const tone = new OscillatorNode(speaker, { frequency, type: "triangle" });
    quietUntil = speaker.currentTime + 0.25 * at + 0.2;
    tone.connect(speaker.destination);
    tone.start(quietUntil - 0.2);
    tone.stop(quietUntil);
  }
}

/** @param {import("./feed.js").Rule[]} rules */
function useRules(rules) {
  if (JSON.stringify(rules) === followed) return;
  followed = JSON.stringify(rules);
  showRules(rules);
  following.abort();
  following = new AbortController();
  entries.clear();
  redraw();
  /** @type {import("./feed.js").Listener} */
  const listener = {
    item(item) {
      const id = item.Match && item.Match.received >= opened && item.Match.sighting.id;
      if (id && !announced.has(id) && announced.add(id)) sound([880, 1175, 880, 1175]);
      take(item);
    },
    link(isUp, serverTime) {
      opened ||= serverTime;
      const link = part("link", HTMLElement);
      if (!isUp && link.textContent === "Live") sound([440, 330]);
      const textContent = isUp ? "Live" : "Connection lost. Trying again…";
      Object.assign(link, { hidden: false, textContent, className: `chip ${isUp ? "good" : "bad"}` });
    },
    gap: (why) =>
      Object.assign(part("gap", HTMLElement), { hidden: false, textContent: `Shots may be missing: ${why}.` }),
    signedOut: leave,
  };
  follow(rules, listener, following.signal);
}

/** @param {number} seconds */
function span(seconds) {
  if (seconds < 90) return `${seconds} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {Device[]} devices */
function showDevices(devices) {
  const name = (/** @type {Device} */ device) => `${device.user}/${device.name}`;
  const isSilent = (/** @type {Device} */ device) => device.silent_seconds >= SILENT_SECONDS;
  if (devices.some((device) => isSilent(device) && lively.has(name(device)))) sound([440, 330]);
  lively = new Set(devices.filter((device) => !isSilent(device)).map(name));
  const item = (/** @type {Device} */ device) =>
    element(
      "li",
      { className: "row" },
      element("span", { className: "grow" }, name(device)),
      device.backlog > 0 && element("span", { className: "chip doubt" }, `${device.backlog} waiting`),
      isSilent(device)
        ? element("span", { className: "chip bad" }, `silent for ${span(device.silent_seconds)}`)
        : element("span", { className: "chip good" }, "in touch"),
    );
  const sorted = devices.toSorted((a, b) => Number(isSilent(b)) - Number(isSilent(a)));
  const none = element("li", { className: "faint" }, "None has called in the last week.");
  part("devices", HTMLElement).replaceChildren(...(devices.length ? sorted.map(item) : [none]));
}

/** @param {boolean} isIn */
function show(isIn) {
  part("entry", HTMLElement).hidden = isIn;
  for (const id of ["board", "tools"]) part(id, HTMLElement).hidden = !isIn;
  if (!isIn) part("token", HTMLElement).focus();
}

/** @param {unknown} [why] */
function leave(why) {
  sessionStorage.removeItem("token");
  following.abort();
  followed = "";
  entries.clear();
  redraw();
  part("link", HTMLElement).hidden = true;
  show(false);
  if (why) complain(why);
}

async function refresh() {
  const token = sessionStorage.getItem("token");
  if (!token) return show(false);
  const [{ rules }, { devices }] = await Promise.all([call("ListRules"), call("ListDevices")]);
  if (token !== sessionStorage.getItem("token")) return;
  useRules(rules);
  showDevices(devices);
  show(true);
}

onSubmit(part("entry", HTMLFormElement), async () => {
  const token = part("token", HTMLInputElement);
  sessionStorage.setItem("token", token.value.replace(/[^!-~]/g, ""));
  token.value = "";
  say("");
  await refresh().catch(leave);
});
part("leave", HTMLElement).addEventListener("click", () => leave());
// A browser plays sound only after a click, so the alarm is off after each load.
alarm.addEventListener("click", () => {
  alarm.ariaPressed = String(alarm.ariaPressed !== "true");
  alarm.textContent = alarm.ariaPressed === "true" ? "Alarm on" : "Alarm off";
  speaker ??= new AudioContext();
  sound([880]);
});
editRules(useRules);

/** @param {unknown} error */
function onFailure(error) {
  if (isSignedOut(error)) return leave(error);
  part("devices", HTMLElement).replaceChildren(element("li", { className: "faint" }, "The server does not answer."));
}

const poll = () => refresh().catch(onFailure);
setInterval(() => sessionStorage.getItem("token") && poll(), POLL_MILLISECONDS);
poll();

// The board's calls to the server, and a feed that goes on where it was after a lost connection.

import { Refused, request, sleep } from "./common.js";

/**
 * @typedef {{latitude: number, longitude: number}} Position
 * @typedef {{name: string, any: string[], all: string[], none: string[], near: Position | null, metres: number}} Rule
 * @typedef {{id: string, photo: string, position: Position | null, tags: string[], transcript: string,
 *   preview: string}} Sighting
 * @typedef {{sighting: Sighting, user: string, device: string, received: number, rules: string[], words: string[],
 *   doubts: number[]}} Match
 * @typedef {{id: string, reopened: boolean, user: string}} Handled
 * @typedef {{Match?: Match, Handled?: Handled}} Item
 * @typedef {{item: (item: Item) => void, link: (isUp: boolean, serverTime: number) => void,
 *   gap: (why: string) => void, signedOut: (error: Error) => void}} Listener
 */

const OUT_OF_RANGE = 11;
const UNAUTHENTICATED = 16;
/** The server sends a cursor every five seconds. */
const SILENCE_MILLISECONDS = 12_000;
const RETRY_MILLISECONDS = 1000;

/** @param {unknown} error */
export function isSignedOut(error) {
  return error instanceof Refused && error.code === UNAUTHENTICATED;
}

/**
 * @param {string} method
 * @param {object} message
 * @param {AbortSignal} signal
 */
async function send(method, message, signal) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("token")}`, "content-type": "application/json" };
  const response = await request(method, { method: "POST", headers, body: JSON.stringify(message), signal });
  const code = Number(response.headers.get("grpc-status"));
  if (code) throw new Refused(code, decodeURIComponent(response.headers.get("grpc-message") ?? ""));
  return response;
}

/**
 * @param {string} method
 * @param {object} message
 */
export async function call(method, message = {}) {
  return (await send(method, message, AbortSignal.timeout(SILENCE_MILLISECONDS))).json();
}

/** @param {Response} response */
async function* lines(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader?.read(); part && !part.done; part = await reader?.read()) {
    const whole = (rest + part.value).split("\n");
    rest = whole.pop() ?? "";
    yield* whole;
  }
}

/**
 * @param {Rule[]} rules
 * @param {Listener} listener
 * @param {AbortSignal} end
 */
export async function follow(rules, listener, end) {
  let cursor = "recent";
  while (!end.aborted) {
    const silent = new AbortController();
    let watchdog = setTimeout(() => silent.abort(), SILENCE_MILLISECONDS);
    try {
      const response = await send(
        "Subscribe",
        { rules, cursor, previews: true },
        AbortSignal.any([end, silent.signal]),
      );
      listener.link(true, Date.parse(response.headers.get("date") ?? ""));
      for await (const line of lines(response)) {
        if (end.aborted) return;
        clearTimeout(watchdog);
        watchdog = setTimeout(() => silent.abort(), SILENCE_MILLISECONDS);
        const item = JSON.parse(line);
        if (item.error) throw new Refused(item.code, item.error);
        if (item.kind) listener.item(item.kind);
        cursor = item.cursor;
      }
    } catch (error) {
      if (error instanceof Refused && isSignedOut(error)) return listener.signedOut(error);
      if (error instanceof Refused && error.code === OUT_OF_RANGE) {
        listener.gap(error.message.split(";")[0] ?? "");
        cursor = "recent";
      }
    } finally {
      clearTimeout(watchdog);
    }
    if (!end.aborted) listener.link(false, Number.NaN);
    await sleep(RETRY_MILLISECONDS);
  }
}

// The release binaries, a card in a temporary folder, and Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const PROJECT = path.resolve(import.meta.dirname, "../..");
const RELEASE = path.resolve(PROJECT, process.env.CARGO_TARGET_DIR ?? "target", "release");
export const [BEACH, GARDEN, SNOW] = [1, 2, 3].map((number) => path.join(PROJECT, `example/IMG_000${number}.WAV`));
export const MARKUP = "<img src=x onerror=alert(1)>";

export async function eventually(what, check) {
  for (const start = Date.now(); Date.now() - start < 60_000; await sleep(50)) {
    const outcome = await check();
    if (outcome) return outcome;
  }
  assert.fail(`it never happened that ${what}`);
}

/** An address on loopback that no other test has, so that it is still free after a restart. */
let hosts = 1;
export function ownAddress() {
  return `127.${(process.pid >> 8) & 255}.${process.pid & 255}.${++hosts}:7443`;
}

export class Desk {
  constructor(test) {
    this.folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "saytag-")));
    this.card = path.join(this.folder, "card");
    this.env = { ...process.env, SAYTAG_HOME: `${this.folder}/home`, SAYTAG_CLOUD_HOME: `${this.folder}/cloud` };
    this.processes = [];
    fs.mkdirSync(this.card);
    test.after(async () => {
      for (const each of this.processes) await each.stop("SIGKILL");
      fs.rmSync(this.folder, { recursive: true });
    });
  }

  path(name) {
    return path.join(this.card, name);
  }

  /** `taken` is a time of the example's day, as in 10:00:00. */
  shot(stem, taken, memo) {
    const photo = fs.readFileSync(path.join(PROJECT, "example/IMG_0001.JPG"), "latin1");
    fs.writeFileSync(this.path(`${stem}.JPG`), photo.replace("2026:06:01 10:00:00", `2026:06:01 ${taken}`), "latin1");
    if (memo) fs.copyFileSync(memo, this.path(`${stem}.WAV`));
  }

  run(program, ...words) {
    const options = { cwd: this.card, env: this.env, encoding: "utf8", stdio: "pipe" };
    return execFileSync(path.join(RELEASE, program), words, options).trim();
  }

  json(...words) {
    return this.run("saytag", ...words, "--json")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  /** Runs until it is stopped. `said` is the first match of `ready` in all that it has printed. */
  async start(program, words, ready) {
    const child = spawn(path.join(RELEASE, program), words, { cwd: this.card, env: this.env });
    const [ended, started] = [once(child, "exit"), { output: "", text: "" }];
    started.stop = (signal = "SIGTERM") => (child.kill(signal) ? ended : undefined);
    this.processes.push(started);
    child.stdout.on("data", (bytes) => Object.assign(started, { output: started.output + bytes }));
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (bytes) => Object.assign(started, { text: started.text + bytes }));
    }
    await eventually(`${program} was ready`, () => ready.test(started.text) || child.exitCode !== null);
    assert.match(started.text, ready);
    return Object.assign(started, { said: started.text.match(ready)[1] });
  }

  /** As ExifTool reads them, sorted. */
  keywords(sidecar) {
    if (!fs.existsSync(this.path(sidecar))) return [];
    const [found] = JSON.parse(execFileSync("exiftool", ["-j", "-XMP-dc:Subject", this.path(sidecar)]));
    return [found.Subject ?? []].flat().sort();
  }

  async hasKeywords(sidecar, wanted) {
    const isSo = () => this.keywords(sidecar).join() === wanted.toSorted().join();
    await eventually(`${sidecar} had ${wanted}`, isSo).catch(() => assert.deepEqual(this.keywords(sidecar), wanted));
  }
}

/** Its microphone plays `memo` once each time that it is opened. */
export async function browse(test, memo = GARDEN, options = {}) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const microphone = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"];
  const args = [...microphone, `--use-file-for-fake-audio-capture=${memo}%noloop`, "--ignore-certificate-errors"];
  const browser = await chromium.launch({ executablePath, args });
  test.after(() => browser.close());
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(60_000);
  const tabs = { context, faults: [] };
  /** While `isCut`, the browser's own lines about failed connections are no fault. */
  tabs.open = async (link) => {
    const page = await context.newPage();
    const isOwn = (url) => /^(data|blob):/.test(url) || new URL(url).host === new URL(link).host;
    page.on("console", (line) => {
      const isExpected = tabs.isCut && line.text().includes("net::ERR_");
      if (line.type() === "error" && !isExpected) tabs.faults.push(line.text());
    });
    page.on("pageerror", (error) => tabs.faults.push(error.message));
    page.on("dialog", (dialog) => tabs.faults.push(`a script ran: ${dialog.message()}`));
    page.on("request", (request) => isOwn(request.url()) || tabs.faults.push(`it loaded ${request.url()}`));
    await page.goto(link);
    return page;
  };
  return tabs;
}

/** In light and dark, on a wide screen and on a phone's: axe finds nothing serious, and nothing sticks out. */
export async function audit(page) {
  const before = page.viewportSize();
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 360],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const { violations } = await page.evaluate(() => axe.run());
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      [],
    );
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  }
  await page.setViewportSize(before);
}

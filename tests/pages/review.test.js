import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { audit, BEACH, browse, Desk, eventually, MARKUP, PROJECT, SNOW } from "./harness.js";

const LINK = /(https?:\S+)\n/;

/** IMG_1 is the oldest, and its memo has an unknown name. IMG_2 starts a burst of three. */
async function reviewed(t) {
  const desk = new Desk(t);
  desk.shot("IMG_1", "09:00:00");
  fs.copyFileSync(`${PROJECT}/tests/fixtures/doubtful-name.opus`, desk.path("IMG_1.opus"));
  desk.shot("IMG_2", "10:00:00", SNOW);
  desk.shot("IMG_3", "10:00:01");
  desk.shot("IMG_4", "10:00:02");
  desk.shot("IMG_5", "11:00:00", BEACH);
  const answers = desk.json("tag", ".");
  const { said: link } = await desk.start("saytag", ["review"], LINK);
  const tabs = await browse(t);
  const page = await tabs.open(link);
  await page.locator("article.current").waitFor();
  return { desk, link, tabs, page, answers };
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

test("a day is checked by keyboard alone, and each edit reaches the sidecar and the profile", async (t) => {
  const { desk, tabs, page, answers } = await reviewed(t);
  assert.deepEqual(await page.locator("article h2").allTextContents(), ["IMG_1.JPG", "IMG_5.JPG", "IMG_2.JPG"]);
  await page.getByText("3 photos · 1 in doubt").waitFor();
  await audit(page);

  const { slots, tags } = answers.find(({ photo }) => photo.endsWith("IMG_1.JPG"));
  const at = slots.findIndex((slot) => slot.confidence < 0.9);
  const wrong = slots[at].tag ?? slots[at].candidates[0].tag;
  const runnerUp = slots[at].candidates.find(({ tag }) => tag !== wrong).tag;
  await press(page, `${at + 1}`, "s");
  await desk.hasKeywords("IMG_1.xmp", [...tags.filter((tag) => tag !== wrong), runnerUp]);
  await press(page, "Enter");
  await page.getByText("none in doubt").waitFor();

  await press(page, "2", "x", "1", "e");
  await page.keyboard.type("Places|Venice Beach\n");
  await desk.hasKeywords("IMG_5.xmp", ["Venice Beach", "ocean"]);
  await press(page, "2", "a", "p");
  await page.getByText("Playing “").waitFor();
  await page.keyboard.down("v");
  await page.getByText("Listening…").waitFor();
  await sleep(4500);
  await page.keyboard.up("v");
  await desk.hasKeywords("IMG_5.xmp", ["Venice Beach", "ocean", "sunset", "garden", "flower", "butterfly"]);

  await press(page, "ArrowRight", "b");
  await page.getByText("All 3 frames").waitFor();
  await desk.hasKeywords("IMG_4.xmp", ["mountain", "snow", "winter"]);
  const counts = Object.fromEntries(desk.json("profile").map(({ tag, count }) => [tag, count]));
  assert.deepEqual([counts[runnerUp], counts["Venice Beach"], counts.snow], [1, 1, 3]);

  await press(page, "/");
  await page.keyboard.type("Places|Venice Beach\n");
  await page.getByText("1 photo ·").waitFor();
  await press(page, "z");
  await eventually("the large picture came", () => page.evaluate(() => document.getElementById("large").naturalWidth));
  await press(page, "Escape", "?");
  await audit(page);
  assert.deepEqual(tabs.faults, []);
});

test("two tabs on one photo lose no edit", async (t) => {
  const { desk, link, tabs, page } = await reviewed(t);
  const other = await tabs.open(link);
  await other.locator("article.current").waitFor();
  for (const each of [page, other]) await press(each, "ArrowRight", "t");
  await Promise.all([page.keyboard.type("left\n"), other.keyboard.type("right\n")]);
  await desk.hasKeywords("IMG_5.xmp", ["beach", "sunset", "ocean", "left", "right"]);
  await press(page, "1", "x");
  await desk.hasKeywords("IMG_5.xmp", ["sunset", "ocean", "left", "right"]);
  await press(other, "Enter");
  await other.locator(".chip.removed", { hasText: "beach" }).waitFor();
  await desk.hasKeywords("IMG_5.xmp", ["sunset", "ocean", "left", "right"]);
  assert.deepEqual(tabs.faults, []);
});

test("markup stays text, a dropped roster is learned, and the daemon's new shots show up", async (t) => {
  const desk = new Desk(t);
  const daemon = await desk.start("saytag", ["watch", ".", "--web", "0", "--phone", "0"], /Watching/);
  const tabs = await browse(t);
  const page = await tabs.open(daemon.output.match(LINK)[1]);
  await page.getByText("No photos yet").waitFor();
  desk.shot(MARKUP, "10:00:00", BEACH);
  await page.getByRole("heading", { name: MARKUP }).waitFor();
  await press(page, "t");
  await page.keyboard.type(`${MARKUP}, =1+1\n`);
  await page.locator(".chip", { hasText: MARKUP }).waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("CSV").click()]);
  assert.match(fs.readFileSync(await download.path(), "utf8"), /ocean, <img src=x onerror=alert\(1\)>, '=1\+1"/);

  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["name;number\nJane Smith;7\nOla Nordmann;9"], "final.csv"));
    return transfer;
  });
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await page.getByText("Learned 2 names from final").waitFor();
  assert.ok(desk.json("profile").some(({ tag }) => tag === "Ola Nordmann"));

  desk.shot("IMG_2", "11:00:00", SNOW);
  await page.getByText("Show new photos").click();
  await page.getByRole("heading", { name: "IMG_2.JPG" }).waitFor();
  await page.getByRole("button", { name: "Phone" }).click();
  const link = daemon.text.match(/Phone: (\S+)/)[1];
  await page.getByText(link).waitFor();
  await page.locator("#code").screenshot({ path: desk.path(".code.png") });
  assert.equal(
    execFileSync("zbarimg", ["-q", "--raw", "--nodbus", desk.path(".code.png")], { encoding: "utf8" }).trim(),
    link,
  );
  await audit(page);
  assert.deepEqual(tabs.faults, []);
});

test("without the key nothing is served, and with it only the catalog's photos", async (t) => {
  const { desk, link } = await reviewed(t);
  const [{ id }] = (await (await fetch(`${link}photos`)).json()).cards;
  const status = async (url, options) => (await fetch(url, options)).status;
  const edit = { method: "POST", headers: { "content-type": "application/json" }, body: '{"add":["intruder"]}' };
  for (const start of [new URL("/", link), link.replace(/.\/$/, "x/")]) {
    for (const rest of ["", "photos", `photos/${id}/picture/small`]) assert.equal(await status(start + rest), 403);
    assert.equal(await status(`${start}photos/${id}/edit`, edit), 403);
  }
  assert.equal(await status(`${link}photos/${id}/picture/small`), 200);
  assert.equal(await status(`${link}photos/${encodeURIComponent(desk.path("IMG_3.JPG"))}/picture/small`), 404);
  desk.shot("IMG_1", "23:00:00");
  assert.equal(await status(`${link}photos/${id}/picture/small`), 404);
  assert.equal(await status(`${link}photos/${id}/edit`, edit), 404);
  assert.ok(!desk.keywords("IMG_1.xmp").includes("intruder"));
  const { headers } = await fetch(link);
  assert.match(headers.get("content-security-policy"), /frame-ancestors 'none'/);
  assert.deepEqual([headers.get("access-control-allow-origin"), headers.get("set-cookie")], [null, null]);
});

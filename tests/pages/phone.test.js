import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { audit, browse, Desk, GARDEN, ownAddress, PROJECT } from "./harness.js";

async function shoot(page, number) {
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    page.getByText("Take a photo", { exact: true }).press("Enter"),
  ]);
  await chooser.setFiles(`${PROJECT}/example/IMG_000${number}.JPG`);
  await page.getByText("Say its tags", { exact: true }).click();
  await page.getByText("Listening").waitFor();
  await sleep(4500);
  await page.getByText("Listening").press("Enter");
}

test("a shot is tagged, and one that is taken out of reach waits through a closed tab and a restart", async (t) => {
  const desk = new Desk(t);
  const words = ["watch", ".", "--phone", ownAddress()];
  const daemon = await desk.start("saytag", words, /Phone: (https:\S+)\n/);
  const tabs = await browse(t, GARDEN, {
    viewport: { width: 390, height: 800 },
    hasTouch: true,
    ignoreHTTPSErrors: true,
  });
  let page = await tabs.open(daemon.said);
  await shoot(page, 1);
  await page.getByText("butterfly").waitFor();
  await audit(page);

  tabs.isCut = true;
  await daemon.stop("SIGKILL");
  await shoot(page, 2);
  await page.getByText("Out of reach · 1 shot waiting").waitFor();
  await audit(page);
  await page.close();
  assert.equal((await desk.start("saytag", words, /Phone: (https:\S+)\n/)).said, daemon.said);
  page = await tabs.open(daemon.said);
  await page.getByText("butterfly").nth(1).waitFor();

  const files = fs.readdirSync(desk.path("phone")).sort();
  assert.deepEqual(
    files.map((name) => name.split(".")[1]),
    ["jpg", "webm", "xmp", "jpg", "webm", "xmp"],
  );
  assert.deepEqual(fs.readFileSync(desk.path(`phone/${files[3]}`)), fs.readFileSync(`${PROJECT}/example/IMG_0002.JPG`));
  await desk.hasKeywords(`phone/${files[5]}`, ["garden", "flower", "butterfly"]);
  assert.deepEqual(tabs.faults, []);

  const put = async (url) => (await tabs.context.request.put(url, { data: "other" })).status();
  assert.equal(await put(new URL("/files/PHONE_1.jpg", daemon.said).href), 403);
  for (const name of ["..%2FPHONE_1.jpg", "PHONE_1.xmp", "IMG_1.JPG"])
    assert.equal(await put(`${daemon.said}files/${name}`), 422);
  assert.equal(await put(`${daemon.said}files/${files[3]}`), 200);
  assert.notEqual(fs.readFileSync(desk.path(`phone/${files[3]}`), "latin1"), "other");
  assert.equal((await tabs.context.request.get(`${daemon.said}photos`)).status(), 404);
});

test("a shot that waits in a shelf of format 1 is sent", async (t) => {
  const desk = new Desk(t);
  const daemon = await desk.start("saytag", ["watch", ".", "--phone", ownAddress()], /Phone: (https:\S+)\n/);
  const tabs = await browse(t, GARDEN, { ignoreHTTPSErrors: true });
  const files = { jpg: [...fs.readFileSync(`${PROJECT}/example/IMG_0002.JPG`)], wav: [...fs.readFileSync(GARDEN)] };
  await (await tabs.open(`${daemon.said}phone.css`)).evaluate(async (files) => {
    const waiting = Object.entries(files).map(([ending, bytes]) => ({
      name: `PHONE_1.${ending}`,
      content: new Blob([new Uint8Array(bytes)]),
    }));
    const opening = indexedDB.open("saytag", 1);
    opening.onupgradeneeded = () =>
      opening.result
        .createObjectStore("shots", { keyPath: "name" })
        .put({ name: "PHONE_1", taken: 0, hasMemo: true, waiting });
    await new Promise((resolve) => opening.addEventListener("success", resolve));
    opening.result.close();
  }, files);
  await (await tabs.open(daemon.said)).getByText("butterfly").waitFor();
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, BEACH, browse, Desk, eventually, GARDEN, MARKUP, ownAddress } from "./harness.js";

test("a desk edits rules, sees matches, marks them, and misses none over a restart of the server", async (t) => {
  const desk = new Desk(t);
  const address = ownAddress();
  const serve = () => desk.start("saytag-cloud", ["serve", "--listen", address], /^(http:\S+)\n/m);
  const server = await serve();
  const user = (...words) => desk.run("saytag-cloud", "user", "add", ...words);
  const [field, own, stranger] = [user("ann", "--team", "fire"), user("bo", "--team", "fire"), user("cy")];
  desk.env.SAYTAG_TOKEN = field;
  desk.run("saytag", "login", server.said);

  const tabs = await browse(t);
  await tabs.context.addInitScript(() => {
    const start = OscillatorNode.prototype.start;
    window.tones = [];
    OscillatorNode.prototype.start = function (when) {
      window.tones.push(this.frequency.value);
      start.call(this, when);
    };
  });
  const enter = async (token) => {
    const page = await tabs.open(server.said);
    await page.getByLabel("Your token").fill(token);
    await page.keyboard.press("Enter");
    return page;
  };
  const refused = await enter("wrong");
  await refused.getByText("unknown or revoked").waitFor();
  await audit(refused);
  const [outside, colleague, page] = [await enter(stranger), await enter(field), await enter(own)];

  await page.getByText("With no rule").waitFor();
  await page.getByText("New rule").press("Enter");
  for (const field of ["Meadow", "butterflies", "", "", "91, 0, 5"]) {
    await page.keyboard.type(field);
    await page.keyboard.press(field.includes(",") ? "Enter" : "Tab");
  }
  await page.getByText("a latitude is from").waitFor();
  await audit(page);
  await page.getByLabel("Near").fill("");
  await page.keyboard.press("Enter");
  await colleague.getByText("any of butterflies").waitFor();
  await page.getByRole("button", { name: "Alarm" }).press("Enter");

  const daemon = await desk.start("saytag", ["watch", ".", "--triage"], /Watching/);
  desk.shot("IMG_1", "09:00:00", BEACH);
  desk.shot(MARKUP, "10:00:00", GARDEN);
  await page.getByText(MARKUP).waitFor();
  await eventually("the alarm sounded", () => page.evaluate(() => tones.includes(1175)));
  await page.getByText("in touch").waitFor();
  assert.ok(await page.locator("#matches img").evaluate((picture) => picture.naturalWidth));
  await audit(page);
  await page.getByText("Mark handled").press("Enter");
  await colleague.getByText("Show handled").click();
  await colleague.getByText("Handled by bo").waitFor();

  tabs.isCut = true;
  await server.stop("SIGKILL");
  await page.getByText("Connection lost").waitFor();
  await tabs.context.setOffline(true);
  desk.shot("IMG_3", "11:00:00", GARDEN);
  await serve();
  desk.json("feed", "--since=start", "--count=3");
  await daemon.stop();
  await tabs.context.setOffline(false);
  await page.getByText("IMG_3.JPG").waitFor();
  await page.getByText("Live", { exact: true }).waitFor();
  assert.equal(await page.locator("#matches li").count(), 1);

  await page.getByRole("button", { name: "Edit meadow" }).click();
  await page.getByRole("button", { name: "Delete" }).click();
  await page.getByRole("button", { name: "Delete for all?" }).press("Enter");
  await page.getByText("2 open").waitFor();
  await page.getByText("silent for").waitFor();
  await page.getByText("Mark handled").first().click();
  await page.getByText("1 open").waitFor();
  assert.equal(await outside.locator("#matches li").count(), 0);
  assert.deepEqual(tabs.faults, []);
});

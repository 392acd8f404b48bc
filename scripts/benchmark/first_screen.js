// Opens a review page, and prints the seconds until its first screen has photos, pictures, and sharp pictures.

import { argv } from "node:process";
import { chromium } from "playwright-core";

const [executablePath, link = ""] = argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
// The browser's own start is not the page's time.
await page.goto(new URL("/", link).href);
await page.waitForTimeout(1500);
await page.addInitScript(() => {
  /** @type {Record<string, number>} */
  const times = {};
  const look = () => {
    const shown = [...document.querySelectorAll("article")].filter((card) => card.offsetTop < innerHeight);
    const widths = shown.map((card) => card.querySelector("img")?.naturalWidth ?? 0);
    for (const [name, least] of Object.entries({ photos: 0, pictures: 1, sharp: 300 })) {
      if (shown.length && widths.every((width) => width >= least)) times[name] ??= performance.now() / 1000;
    }
    Object.assign(window, { times: { ...times, shown: shown.length } });
  };
  setInterval(look, 10);
});
await page.goto(link);
await page.waitForTimeout(5000);
console.log(JSON.stringify(await page.evaluate(() => Reflect.get(window, "times"))));
await browser.close();

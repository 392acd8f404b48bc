// Signs in to a board, and prints the seconds until it has counted so many matches.

import { argv } from "node:process";
import { chromium } from "playwright-core";

const [executablePath, link = "", token = "", count = ""] = argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
await page.goto(link);
await page.fill("#token", token);
const start = performance.now();
await page.keyboard.press("Enter");
await page.waitForFunction((all) => document.querySelector("#open")?.textContent?.includes(all), count);
console.log((performance.now() - start) / 1000);
await browser.close();

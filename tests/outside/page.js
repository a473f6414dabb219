// Usage: node page.js CHROMIUM PAGE
//
// Opens a page that forge wrote, and prints what it shows as a JSON line.
// Fails if the page reports an error or asks for anything but itself.

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, path] = process.argv.slice(2);
const address = pathToFileURL(path).href;
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
/** @type {string[]} */
const faults = [];
try {
  const page = await browser.newPage({ offline: true });
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.url() === address || faults.push(`requested ${request.url()}`));
  await page.goto(address);
  const view = {
    title: await page.title(),
    sections: await page.locator("h2").allInnerTexts(),
    images: await page.locator("img").count(),
    plots: await page.locator("svg:visible").evaluateAll((plots) => plots.map((plot) => plot.ariaLabel)),
    text: await page.locator("body").innerText(),
  };
  console.log(JSON.stringify({ ...view, clipped: await clipped(page) }));
} finally {
  await browser.close();
}
if (faults.length > 0) {
  throw new Error(faults.join("\n"));
}

/**
 * The start of the text of each table that does not show whole: on a desktop, on a phone, and on A4 paper.
 * @param {import("playwright-core").Page} page
 */
async function clipped(page) {
  /** @type {Record<string, string[]>} */
  const found = {};
  for (const [name, width] of Object.entries({ phone: 360, print: 700, screen: 1280 })) {
    await page.emulateMedia({ media: name === "print" ? "print" : "screen" });
    await page.setViewportSize({ width, height: 720 });
    found[name] = await page
      .locator("div:has(> table)")
      .evaluateAll((boxes) =>
        boxes
          .filter((box) => box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1)
          .map((box) => String(box.textContent).slice(0, 40)),
      );
  }
  return found;
}

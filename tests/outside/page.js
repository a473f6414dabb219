// Usage: node page.js CHROMIUM PAGE SEARCH...
//
// Opens a page of `forge-query --format html`, types each search, and prints what is then shown as a JSON line.
// Fails if the page reports an error or asks for anything but itself.

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, path, ...searches] = process.argv.slice(2);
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
  for (const search of searches) {
    await page.getByRole("searchbox").fill(search);
    const view = {
      title: await page.title(),
      sections: await page.locator("h2").allInnerTexts(),
      images: await page.locator("img").count(),
      text: await page.locator("body").innerText(),
    };
    console.log(JSON.stringify(view));
  }
} finally {
  await browser.close();
}
if (faults.length > 0) {
  throw new Error(faults.join("\n"));
}

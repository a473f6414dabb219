// Opens pages in Chromium or Firefox, and reads them as a person would.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const scratch = mkdtempSync(join(tmpdir(), "forge-page-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** Writes a repository, and gives its directory. @param {Record<string, string>} files */
export function repository(files) {
  const root = join(mkdtempSync(join(scratch, "case-")), "repo");
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

/** @param {string} root @param {string[]} words */
export function query(root, ...words) {
  return execFileSync("forge-query", ["--root", root, ...words], { encoding: "utf8", maxBuffer: 1 << 28 });
}

/** The address of a page that answers a query. @param {string} root @param {string[]} words */
export function pageOf(root, ...words) {
  const path = join(mkdtempSync(join(scratch, "page-")), "map.html");
  writeFileSync(path, query(root, ...words, "--format", "html"));
  return pathToFileURL(path).href;
}

/** Neither browser can look up a host. @param {string} executablePath */
export function launch(executablePath) {
  const common = { executablePath, env: { ...process.env, HOME: scratch }, timeout: 120_000 };
  return executablePath.includes("firefox")
    ? puppeteer.launch({ ...common, browser: "firefox", extraPrefsFirefox: { "network.dns.disabled": true } })
    : puppeteer.launch({ ...common, args: ["--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"] });
}

export class Reader {
  /** Errors, messages, and requests for anything but a page itself. @type {string[]} */
  faults = [];

  /** @param {import("puppeteer-core").Page} page */
  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => this.faults.push(String(error)));
    page.on("console", (message) => this.faults.push(message.text()));
    page.on("request", (it) => /^(data:|about:|file:.*\/map\.html)/.test(it.url()) || this.faults.push(it.url()));
  }

  /** @param {string} address */
  async open(address) {
    await this.page.goto("about:blank");
    await this.page.goto(address);
    await this.page.waitForSelector("h1");
    await this.settle();
  }

  /** Waits for the frame after the next, by which a new view has been drawn. */
  async settle() {
    await this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  }

  /** Does something that leads to another address, and waits for its view. @param {() => Promise<unknown>} act */
  async move(act) {
    const head = await this.page.$("h1");
    await act();
    await this.page.waitForFunction((old) => !old?.isConnected, {}, head);
    await this.settle();
  }

  back() {
    return this.move(() => this.page.evaluate(() => history.back()));
  }

  /** @param {string} text */
  async search(text) {
    await this.page.focus("#search");
    await this.page.$eval("input", (box) => box.select());
    await this.page.keyboard.type(text);
    await this.settle();
  }

  /** Puts a text into the search box by way of the clipboard. @param {string} text */
  async paste(text) {
    const { keyboard } = this.page;
    await this.page.$eval("input", (box, value) => Object.assign(box, { value }).select(), text);
    await this.page.focus("#search");
    await keyboard.down("Control");
    await keyboard.press("c");
    await keyboard.press("v");
    await keyboard.up("Control");
  }

  /** Presses Tab until the focus is on something with this text or label, then Enter. @param {string} text */
  async tabAndEnter(text) {
    for (let presses = 0; (await this.focused()) !== text; presses++) {
      if (presses === 200) {
        throw new Error(`Tab does not lead to ${text}`);
      }
      await this.page.keyboard.press("Tab");
    }
    await this.page.keyboard.press("Enter");
  }

  focused() {
    return this.page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);
  }

  /** Clicks the first link whose text starts so. @param {string} text */
  async follow(text) {
    const link = await this.page.evaluateHandle(
      (start) => [...document.links].find((it) => it.textContent.startsWith(start)) ?? document.body,
      text,
    );
    await this.move(() => link.click());
  }

  /** @param {string} selector */
  texts(selector) {
    return this.page.$$eval(selector, (found) => found.map((it) => it.textContent));
  }

  async text(selector = "main") {
    return (await this.texts(selector)).join("\n");
  }

  /** The first link of each entry under a heading. @param {string} title */
  listed(title) {
    return this.page.$$eval(
      ".panel",
      (panels, wanted) => {
        const panel = panels.find((it) => it.querySelector("h2")?.firstChild?.textContent === wanted);
        return [...(panel?.querySelectorAll(".entry") ?? [])].map((it) => it.querySelector("a")?.textContent);
      },
      title,
    );
  }

  /** The text of whatever runs over the window's edge, or is cut off by its own box. */
  clipped() {
    return this.page.$$eval("body *:not(.unseen, svg, svg *)", (all) => {
      const isOutside = (/** @type {Element} */ it) => it.getBoundingClientRect().right > innerWidth;
      const isCut = (/** @type {Element} */ it) => it.clientWidth > 0 && it.scrollWidth > it.clientWidth + 4;
      return all.filter((it) => isOutside(it) || isCut(it)).map((it) => it.textContent.slice(0, 60));
    });
  }

  /** The boxes of the diagram that an arrow passes behind. */
  crossedBoxes() {
    return this.page.$$eval(".box", (boxes) => {
      const points = [...document.querySelectorAll("path")].flatMap((path) => {
        const [length, toWindow] = [path.getTotalLength(), path.getScreenCTM() ?? undefined];
        return Array.from({ length: 100 }, (_, n) =>
          path.getPointAtLength((length * n) / 100).matrixTransform(toWindow),
        );
      });
      const isCrossed = (/** @type {DOMRect} */ { left, right, top, bottom }) =>
        points.some(({ x, y }) => x > left + 2 && x < right - 2 && y > top + 2 && y < bottom - 2);
      return boxes.filter((box) => isCrossed(box.getBoundingClientRect())).map((box) => box.textContent);
    });
  }

  /** The text whose contrast is below the 4.5 of WCAG's level AA. @param {"light" | "dark"} scheme */
  faint(scheme) {
    return this.page.evaluate((colorScheme) => {
      document.documentElement.style.colorScheme = colorScheme;
      const luminance = (/** @type {string} */ colour) => {
        const channels = (colour.match(/[\d.]+/g) ?? []).map((it) => Number(it) / (colour.startsWith("rgb") ? 255 : 1));
        const [red, green, blue] = channels.map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
      };
      /** @type {(it: Element) => string} */
      const ground = (it) => {
        const own = getComputedStyle(it).backgroundColor;
        return own === "rgba(0, 0, 0, 0)" && it.parentElement ? ground(it.parentElement) : own;
      };
      const texts = [...document.querySelectorAll("main *, header *")].filter((it) => it.firstChild instanceof Text);
      const isFaint = (/** @type {Element} */ it) => {
        const ratio = luminance(getComputedStyle(it).color) / luminance(ground(it));
        return Math.max(ratio, 1 / ratio) < 4.5;
      };
      return texts.filter(isFaint).map((it) => it.textContent);
    }, scheme);
  }
}

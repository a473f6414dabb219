// Usage: node explore.js BROWSER
//
// Uses the page of `forge-query --format html` as a person would, in Chromium or Firefox. Run it in a copy of the sample
// application, with forge on the PATH.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, pageOf, query, Reader, repository } from "./browser.js";
import { HOSTILE_TITLE, hostile, layers, manyModules, requests } from "./repositories.js";

const browser = await launch(process.argv[2]);
after(() => browser.close());
const sample = pageOf(".");
const modules = pageOf(repository(manyModules()));
const shop = pageOf(repository(requests()));

/** @param {string} title @param {(reader: Reader) => Promise<void>} steps */
function scenario(title, steps) {
  test(title, async () => {
    const reader = new Reader(await browser.newPage());
    try {
      await reader.page.setViewport({ width: 1280, height: 720 });
      await steps(reader);
      assert.deepEqual(reader.faults, []);
    } finally {
      await reader.page.close();
    }
  });
}

/** @param {string[]} words @returns {Record<string, any>[]} */
function nodesOf(...words) {
  const lines = query(".", ...words)
    .trim()
    .split("\n");
  return lines.map((line) => JSON.parse(line)).filter((record) => record.type === "node");
}

scenario("the keyboard leads from plain words to a handler, its calls and their tests", async (reader) => {
  const { keyboard } = reader.page;
  await reader.open(sample);
  await keyboard.press("/");
  await keyboard.type("borrowing a loan");
  await keyboard.press("ArrowDown");
  assert.equal(await reader.focused(), "LoanController.borrow");
  await reader.move(() => keyboard.press("Enter"));
  assert.deepEqual(await reader.listed("Handles"), ["POST /members/{memberId}/loans"]);
  assert.deepEqual(await reader.listed("Reached from pages"), ["/"]);
  const calls = await reader.listed("Calls");
  const callee = String(calls.find((name) => name?.startsWith("LoanService.borrow")));
  await reader.tabAndEnter(`What follows ${callee}`);
  assert.ok((await reader.listed("Calls")).length > calls.length);
  await reader.move(() => reader.tabAndEnter(callee));
  assert.ok((await reader.listed("Called by")).includes("LoanController.borrow"));
  assert.ok((await reader.listed("Tests")).length > 0);

  await reader.back();
  assert.equal(await reader.focused(), callee);
  assert.ok((await reader.listed("Calls")).length > calls.length);
});

scenario("a view survives reloading, going back and being sent", async (reader) => {
  const box = () => reader.page.$eval("input", (it) => it.value);
  await reader.open(sample);
  await reader.search("post captcha");
  await reader.follow("Endpoints");
  const results = await reader.text();
  await reader.page.reload();
  await reader.page.waitForSelector(".results");
  assert.deepEqual([await box(), await reader.text()], ["post captcha", results]);
  await reader.follow("MemberController.challenge");
  const [address, view] = await Promise.all([reader.page.evaluate(() => location.href), reader.text()]);
  assert.equal(await box(), "");
  await reader.back();
  assert.deepEqual([await box(), await reader.text()], ["post captcha", results]);
  await reader.back();
  await reader.back();
  assert.deepEqual([await box(), await reader.text("h1")], ["", "Overview"]);
  await reader.open(address);
  assert.equal(await reader.text(), view);
  await reader.open(sample);
  await reader.move(() => reader.paste(address.replace(sample, "file:///C:/Users/someone/map.html")));
  assert.equal(await reader.text(), view);
  for (const [fragment, title] of Object.entries({ "node/gone%": "Not in this map", constructor: "Overview" })) {
    await reader.open(`${sample}#${fragment}`);
    assert.equal(await reader.text("h1"), title);
  }
});

scenario("the page finds the tests and pages that the verbs find", async (reader) => {
  await reader.open(sample);
  const targets = ["loan", "captcha", "tool days"].flatMap((words) => nodesOf("locate", words, "--limit", "12"));
  let compared = 0;
  for (const { id } of new Map(targets.map((it) => [it.id, it])).values()) {
    await reader.move(() => reader.page.evaluate((hash) => location.assign(hash), `#node/${encodeURIComponent(id)}`));
    await reader.page.$$eval(".more button", (buttons) => buttons.map((it) => it.click()));
    const tests = nodesOf("tests", id).map((it) => it.name);
    assert.deepEqual((await reader.listed("Tests")).sort(), tests.sort(), id);
    const pages = nodesOf("impact", id, "--kind", "page").filter((it) => it.distance > 1);
    const shown = (await reader.listed("Reached from pages")).filter((name) => name?.startsWith("/"));
    assert.deepEqual(shown.sort(), pages.map((it) => it.name).sort(), id);
    compared += tests.length + pages.length;
  }
  assert.ok(compared > 30, String(compared));
});

scenario("a search finds abbreviations, routes and files, at the top of the window", async (reader) => {
  await reader.open(`${shop}#routes/endpoints`);
  assert.match(await reader.text(), /4,964 left/);
  await reader.page.evaluate(() => scrollTo(0, 1000));
  await reader.search("reset the password");
  assert.deepEqual([(await reader.texts(".results a"))[0], await reader.page.evaluate(() => scrollY)], ["resetPwd", 0]);
  await reader.search("/items/n4321x");
  assert.equal((await reader.texts(".results a"))[0], "GET /items/n4321x");
  await reader.search("index.js");
  assert.deepEqual(await reader.texts(".results .path"), ["web/a/index.js", "web/b/index.js"]);
  await reader.search("delete https://shop.example/api/orders/42?tab=1");
  assert.deepEqual(await reader.texts(".results .line > a"), ["DELETE /orders/{id}", "GET /orders/{id}"]);
  await reader.search("how to sign in");
  assert.deepEqual(await reader.texts(".results .line > a"), ["POST /sign-in", "post /sign-in"]);
  await reader.search("zzz (");
  assert.equal(await reader.text("h1"), "No name, route or path fits");
});

scenario("a request that nothing serves stands apart from one that was not followed", async (reader) => {
  await reader.open(shop);
  await reader.page.waitForSelector(".tab .unserved");
  await reader.follow("Unanswered 1");
  assert.match(await reader.text(), /1 of 4 requests/);
  assert.deepEqual(
    [await reader.texts(".hop .line > a"), await reader.texts(".hop .badge")],
    [["GET /gone"], ["Nothing serves it"]],
  );
  await reader.follow("Not followed");
  assert.deepEqual(await reader.texts(".hop .badge"), ["Not followed"]);
  assert.match(await reader.text(), /Too little of the URL is known/);
});

scenario("130 modules have a shape, in which their parent is no dependency", async (reader) => {
  await reader.open(modules);
  assert.deepEqual(await reader.texts(".diagram > .tier b"), ["starters/", "plugins/", "core"]);
  assert.deepEqual(await reader.texts(".apart b"), ["repository", "e2e/"]);
  assert.equal((await reader.texts(".diagram path")).length, 2);
  assert.deepEqual(await reader.crossedBoxes(), []);
  await reader.page.focus('a.box[href="#overview/starters/"]');
  assert.deepEqual(
    [await reader.texts('.box[data-state="uses"] b'), await reader.texts('.box[data-state="used"] b')],
    [["plugins/"], ["e2e/"]],
  );
  assert.deepEqual(await reader.crossedBoxes(), []);
  await reader.follow("plugins/");
  assert.deepEqual((await reader.texts(".box b")).sort(), ["plugin-auth-*", "plugin-log-*"]);
  await reader.follow("plugin-log-*");
  await reader.follow("n7");
  assert.deepEqual([await reader.listed("Used by"), await reader.listed("Uses")], [["starter-n7"], ["core"]]);
  assert.deepEqual(await reader.texts(".crumbs a"), ["repo", "plugins/", "plugin-log-*"]);
  await reader.open(modules);
  await reader.follow("repository");
  assert.deepEqual(await reader.listed("Used by"), []);
});

scenario("a client stands above its server, and no arrow passes behind a box", async (reader) => {
  await reader.open(pageOf(repository(layers())));
  assert.deepEqual((await reader.texts(".diagram > .tier b")).slice(0, 2), ["web", "server"]);
  assert.equal((await reader.texts(".diagram .requests")).length, 1);
  for (const name of await reader.texts(".box b")) {
    await reader.page.focus(`a.box[href$=":${name}"]`);
    assert.deepEqual(await reader.crossedBoxes(), [], name);
  }
});

scenario("the services of tests and CI are folded away", async (reader) => {
  await reader.open(`${modules}#services`);
  assert.deepEqual(await reader.texts("h3"), ["gateway"]);
  await reader.tabAndEnter("For tests, examples and CI 21 services");
  await reader.page.waitForSelector("details h3");
  assert.equal((await reader.texts("h3")).length, 22);
});

scenario("every verb's answer is made of links, and fits a phone", async (reader) => {
  await reader.page.setViewport({ width: 360, height: 720 });
  const answers = {
    "references daysLeft --source": "describeDue",
    "symbol CaptchaService": "CaptchaService.verify",
    "locate CaptchaService --limit 3": "CaptchaService",
    "calls LoanController.borrow": "LoanService.borrow",
    "dependencies api/tools.ts": "client.ts",
    "impact daysLeft": "/loans",
    "trace /loans LoanService": "LoanController",
    "routes captchas": "MemberController.challenge",
    infrastructure: "server",
  };
  for (const [words, name] of Object.entries(answers)) {
    await reader.open(pageOf(".", ...words.split(" ")));
    assert.ok((await reader.text(".panel a")).includes(name), words);
    assert.doesNotMatch(await reader.text(), /undefined|\[object/);
    assert.deepEqual(await reader.clipped(), [], words);
  }
});

scenario("every view fits a phone, and can be read in light and dark", async (reader) => {
  await reader.page.setViewport({ width: 360, height: 720 });
  const views = ["overview", "routes", "services", "coverage", "search/loan", "node/component:server"];
  const handler = `node/${encodeURIComponent(nodesOf("symbol", "LoanController.borrow")[0].id)}`;
  const others = [modules, `${shop}#unanswered`, `${shop}#unanswered/unfollowed`];
  for (const address of [...[...views, handler].map((view) => `${sample}#${view}`), ...others]) {
    await reader.open(address);
    assert.deepEqual(
      [await reader.clipped(), await reader.faint("light"), await reader.faint("dark")],
      [[], [], []],
      address,
    );
  }
});

scenario("text from the repository stays text", async (reader) => {
  const address = pageOf(repository(hostile()), "tests", "f", "--source");
  const check = async (/** @type {string} */ text) => {
    assert.ok((await reader.text()).includes(text), text);
    assert.deepEqual(await reader.texts("img, i"), []);
    assert.match(await reader.page.title(), /repo · forge map$/);
  };
  await reader.open(address);
  await check(`it("${HOSTILE_TITLE}"`);
  await reader.follow("</script>");
  await reader.open(await reader.page.evaluate(() => location.href));
  assert.equal(await reader.text("h1 code"), HOSTILE_TITLE);
  await check("a#b?%41 <i>/名é\\u{1b}\\u{202e}.test.ts:3");
  const views = {
    "routes/endpoints": "/<img src=x",
    services: "<i>:80",
    "search/proto": "__proto__",
    "search/<img src=x>": "onerror",
    "node/<img src=x>": "<img src=x>",
  };
  for (const [view, text] of Object.entries(views)) {
    await reader.open(`${address}#${view}`);
    await check(text);
  }
});

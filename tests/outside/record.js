// Usage: node record.js CHROMIUM HAR
//
// Saves the HTTP Archive of a short visit to a server on this machine, with a marker in all that must be discarded.

import { once } from "node:events";
import { createServer } from "node:http";
import { chromium } from "playwright-core";

const [executablePath, path] = process.argv.slice(2);
const server = createServer((_, response) => {
  response.writeHead(200, { "content-type": "text/html", "set-cookie": "session=LEAK" }).end("LEAK");
});
await once(server.listen(0, "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
try {
  const context = await browser.newContext({ recordHar: { path } });
  const page = await context.newPage();
  await page.goto(`http://127.0.0.1:${port}/?token=LEAK`);
  await page.evaluate(async () => {
    const options = { method: "POST", headers: { authorization: "LEAK" }, body: "LEAK" };
    await (await fetch("/api/members/LEAK/loans?note=LEAK", options)).text();
  });
  await context.close();
} finally {
  await browser.close();
  server.close();
}

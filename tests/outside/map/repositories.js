// The files of the repositories that the page is tried on, besides the sample application.

/** @param {number} length @param {(place: number) => string} make */
const numbered = (length, make) => Array.from({ length }, (_, place) => make(place));

/** 130 modules under one parent: plug-ins use the core, starters use a plug-in, and tests use a starter. */
export function manyModules() {
  const id = (/** @type {string} */ name) => `<groupId>g</groupId><artifactId>${name}</artifactId><version>1</version>`;
  const modules = [
    ["core"],
    ...numbered(60, (n) => `plugins/plugin-${n % 2 ? "log" : "auth"}-n${n} core`).map((it) => it.split(" ")),
    ...numbered(60, (n) => `starters/starter-n${n} plugin-${n % 2 ? "log" : "auth"}-n${n}`).map((it) => it.split(" ")),
    ...numbered(9, (n) => `e2e/case-n${n} starter-n${n}`).map((it) => it.split(" ")),
  ];
  const list = modules.map(([path]) => `<module>${path}</module>`).join("");
  const poms = modules.map(([path, need]) => {
    const parent = `<parent>${id("all")}<relativePath>${path.replace(/[^/]+/g, "..")}/pom.xml</relativePath></parent>`;
    const needs = need ? `<dependencies><dependency>${id(need)}</dependency></dependencies>` : "";
    return [`${path}/pom.xml`, `<project>${parent}${id(path.replace(/.*\//, ""))}${needs}</project>`];
  });
  const services = (/** @type {string[]} */ names) =>
    `services:\n${names.map((it) => `  ${it}: {image: x}\n`).join("")}`;
  return {
    "pom.xml": `<project>${id("all")}<packaging>pom</packaging><modules>${list}</modules></project>`,
    ...Object.fromEntries(poms),
    ".github/compose.yaml": services(["runner"]),
    "e2e/compose.yaml": services(numbered(20, (n) => `probe${n}`)),
    "release/compose.yaml": services(["gateway"]),
  };
}

/** A server that packs its own client, above three layers in which each package uses all that lie lower. */
export function layers() {
  const libraries = numbered(9, (n) => `lib${n}`);
  const manifest = (/** @type {string} */ name, /** @type {string[]} */ needs) => [
    `${name}/package.json`,
    JSON.stringify({ name, dependencies: Object.fromEntries(needs.map((it) => [it, "*"])) }),
  ];
  return {
    "package.json": JSON.stringify({ workspaces: ["*"] }),
    ...Object.fromEntries([
      ...libraries.map((name, n) => manifest(name, libraries.slice(0, n - (n % 3)))),
      manifest("server", ["express", "web", ...libraries]),
      manifest("web", []),
    ]),
    "server/app.js": "import express from 'express'\nconst app = express()\napp.get('/ping', () => {})",
    "web/index.js": "export const ping = () => fetch('/ping')",
  };
}

/** One request of each fate, and more endpoints than a list shows at first. */
export function requests() {
  const routes = numbered(5000, (n) => `app.get('/items/n${n}x', () => {})\n`).join("");
  const others = ["get('/orders/:id'", "delete('/orders/:id'", "post('/sign-in'"]
    .map((it) => `app.${it}, () => {})\n`)
    .join("");
  return {
    "package.json": JSON.stringify({ dependencies: { express: "5" } }),
    "app.js": `import express from 'express'\nconst app = express()\nfunction resetPwd() {}\napp.put('/pwd', resetPwd)\n${others}${routes}`,
    "web/a/index.js": "export const served = () => fetch('/items/n1x')\nexport const gone = () => fetch('/gone')",
    "web/b/index.js":
      "export const any = (link) => fetch(link)\nexport const far = () => fetch('https://example.org/x')",
  };
}

export const HOSTILE_TITLE = "</script><img src=x onerror=document.title='run'> <!-- #?%41 é名😀";
export const HOSTILE_PATH = "a#b?%41 <i>/名é\x1b\u202e.test.ts";

/** Names that mean something to a browser, an address or a script. */
export function hostile() {
  return {
    "f.ts": "export function f() { return fetch('/x') }\nexport function __proto__() { f() }",
    [HOSTILE_PATH]: `import { it } from 'vitest'\nimport { f } from '../f'\nit("${HOSTILE_TITLE}", () => f())`,
    "openapi.json": JSON.stringify({ openapi: "3.0.0", paths: { "/<img src=x onerror=alert>": { get: {} } } }),
    "compose.yaml": 'services:\n  constructor: {image: x, ports: ["<i>:80"]}',
  };
}

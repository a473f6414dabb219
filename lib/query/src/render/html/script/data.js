// What forge wrote into the page, apart from the graph. The rows are the records of `schemas/query.schema.json`.

/**
 * @typedef {object} Summary
 * @property {string} title
 * @property {string} provenance
 * @property {Question | null} question
 * @property {{summary: string, rows: Row[]}} overview
 * @property {{summary: string, rows: Row[]}} coverage
 * @property {string[]} certainReasons Those for which a request is known to have no handler.
 * @property {string} stopWords
 * @property {string} kindredWords
 */

/** @typedef {{query: {verb: string, arguments: string[]}, summary: string, targets: string[], omitted: ?string}} Question */
/** @typedef {{type: string, heading: string} & Record<string, any>} Row */

/**
 * @typedef {object} Component
 * @property {string} id
 * @property {string} name
 * @property {string} root Empty for the top directory.
 * @property {string[]} stacks
 * @property {Record<string, number>} counts By the noun for each.
 * @property {Component[]} uses
 * @property {Component[]} requests
 * @property {Component[]} users Those that use it or send it requests.
 */

/** @type {Summary} */
export const summary = JSON.parse(dataIn("summary"));

/** Largest first. */
export const components = readComponents();

/** @param {string} id */
export function dataIn(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/** @returns {Component[]} */
function readComponents() {
  const rows = summary.overview.rows.filter((row) => row.type === "component");
  /** @type {Map<string, Component>} */
  const known = new Map();
  for (const { id, name, root, stacks, files, pages, endpoints, tests } of rows) {
    const counts = { file: files, page: pages, endpoint: endpoints, test: tests };
    const links = { uses: [], requests: [], users: [] };
    known.set(id, { id, name, root: root === "." ? "" : root, stacks, counts, ...links });
  }
  const named = (/** @type {string[]} */ ids) => ids.flatMap((id) => known.get(id) ?? []);
  for (const row of rows) {
    const [own] = named([row.id]);
    own.uses = named(row.dependsOn);
    own.requests = named(row.requests);
    for (const other of new Set([...own.uses, ...own.requests])) {
      other.users.push(own);
    }
  }
  return [...known.values()];
}

// The answer to the query that made the page: its records under their headings, with every node as a link.

/** @import {Question, Row} from "../data.js" */
/** @import {Child} from "../dom.js" */
/** @import {View} from "../parts.js" */
import { dataIn } from "../data.js";
import { element, withAttributes } from "../dom.js";
import { graph, once } from "../graph.js";
import { doubtMark, factLine, listPanel, nodeEntry, nodeLink, pathText, viewHead, wayLine } from "../parts.js";
import { count, relationTitle, spoken } from "../words.js";

/** @typedef {{assurance: string, resolution: string}} Evidence */
/** @typedef {{from: string, relation: string, to: string, evidence: Evidence}} Hop */

/** @type {() => Row[]} */
const answerRows = once(() => JSON.parse(dataIn("answer")));

/** @param {Question} question @returns {View} */
export function answerView({ query, summary, targets, omitted }) {
  const title = [query.verb, ...query.arguments].join(" ");
  const content = [
    viewHead(element("code", title), element("p", summary), factLine("about", targets.map(idLink))),
    ...[...Map.groupBy(answerRows(), panelTitle)].map(([heading, rows]) => listPanel(heading, rows, rowEntry, 40)),
    omitted && element("p.note", omitted),
  ];
  return { title, content };
}

/** Text lists uses under their files, but here each entry has its path. @param {Row} row */
function panelTitle(row) {
  return row.type === "edge" ? "Uses" : row.type === "path" ? "Paths" : row.heading || "Found";
}

/** @param {Row} row */
export function rowEntry(row) {
  return element("div.entry", ...rowContent(row), row.source && sourceLines(row.source));
}

/** @param {Row} row @returns {Child[]} */
function rowContent(row) {
  switch (row.type) {
    case "node":
      return [idEntry(row.id), ...roleContent(row)];
    case "edge": {
      const relation = element("small", spoken(row.kind));
      const line = element("div.line", idLink(row.from), relation, idLink(row.to), evidenceMark(row.evidence));
      return [line, row.file && pathText(row.file, row.location?.line)];
    }
    case "unresolved": {
      const reason = element("span.badge.doubt", spoken(row.reason));
      return [element("div.line", element("code", row.name), reason, element("small", "in")), idEntry(row.from)];
    }
    case "dependency":
      return [idEntry(row.direction === "outgoing" ? row.to : row.from, row.kinds.map(spoken).join(", "))];
    case "path": {
      const steps = row.nodes.map((/** @type {string} */ id, /** @type {number} */ place) => {
        const hop = row.hops[place];
        return element(
          "li",
          idEntry(id),
          hop && element("small", `↓ ${spoken(hop.relation)} `, evidenceMark(hop.evidence)),
        );
      });
      return [element("ol.steps", ...steps)];
    }
    default:
      return plainContent(row);
  }
}

/** Why a node is in the answer. @param {Row} row @returns {Child[]} */
function roleContent(row) {
  /** @type {Hop[]} */
  const hops = row.links ?? [];
  const byTitle = Map.groupBy(hops, ({ relation, from }) =>
    relation === "contains" ? "made by" : relationTitle(relation, from !== row.id).toLowerCase(),
  );
  const farEnd = (/** @type {Hop} */ hop) => idLink(hop.from === row.id ? hop.to : hop.from);
  const way = (row.path ?? []).slice(1).flatMap((/** @type {string} */ id) => graph().withId(id) ?? []);
  const hasFacts = row.role === "declaration" || (row.role === "linked" && !row.metadata?.path);
  return [
    ["declaration", "member"].includes(row.role) && row.signature && element("code.signature", row.signature),
    ...(hasFacts ? plainFacts(row.metadata ?? {}) : []),
    factLine("fits by", row.reasons ?? []),
    wayLine(way),
    ...[...byTitle].map(([title, some]) => factLine(title, some.map(farEnd))),
    factLine("unresolved", (row.unresolved ?? []).map(spoken)),
  ];
}

/** Any other record: its message and its place, and all else by name. @param {Row} row @returns {Child[]} */
function plainContent({ type, heading, message, file, path, line, location, hash, ...rest }) {
  const place = file ?? path;
  return [message && element("span", message), place && pathText(place, line ?? location?.line), ...plainFacts(rest)];
}

/** @param {Record<string, unknown>} fields */
function plainFacts(fields) {
  const text = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.entries(fields).map(([name, value]) => factLine(spoken(name), [value ?? []].flat().map(text)));
}

/** @param {{startLine: number, text: string, omittedLines: number}} excerpt */
function sourceLines({ startLine, text, omittedLines }) {
  const lines = text.split("\n").map((line, place) => {
    return withAttributes(element("span", line, "\n"), { "data-line": startLine + place });
  });
  return element("pre.source", ...lines, omittedLines > 0 && element("small", count(omittedLines, "more line")));
}

/** @param {Evidence} evidence */
function evidenceMark({ assurance, resolution }) {
  return doubtMark(assurance !== "inferred" && resolution === "complete");
}

/** @param {string} id */
function idLink(id) {
  const node = graph().withId(id);
  return node ? nodeLink(node) : element("code", id);
}

/** @param {string} id */
function idEntry(id, note = "") {
  const node = graph().withId(id);
  return node ? nodeEntry(node, { notes: [note && element("small", note)] }) : element("code", id);
}

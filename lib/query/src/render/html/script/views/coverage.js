// What the map leaves out.

/** @import {Row} from "../data.js" */
/** @import {View} from "../parts.js" */
import { summary } from "../data.js";
import { element } from "../dom.js";
import { graph } from "../graph.js";
import { folded, growingList, nodeEntry, viewHead } from "../parts.js";
import { count, figure } from "../words.js";
import { rowEntry } from "./answer.js";

/** @returns {View} */
export function coverageView() {
  const { rows } = summary.coverage;
  const counts = /** @type {Row} */ (rows.find((row) => row.type === "coverage"));
  const bar = element("div.bar");
  for (const status of ["analyzed", "unsupported", "errors"].filter((it) => counts[it] > 0)) {
    bar.appendChild(element(`span.${status}`)).style.flexGrow = counts[status];
  }
  const read = `${figure(counts.unsupported)} searched by their words only, ${figure(counts.errors)} with errors`;
  const totals = `${count(counts.found, "file")}: ${figure(counts.analyzed)} analysed, ${read}.`;
  const files = (/** @type {string} */ status) =>
    graph()
      .ofKind("file")
      .filter((file) => file.status === status);
  const groups = Map.groupBy(
    rows.filter((row) => row !== counts),
    (row) => row.heading,
  );
  const content = [
    viewHead("Coverage", element("p", totals), bar),
    ...[...groups].map(([title, some]) => gapList(title, some, rowEntry)),
    gapList("Read only in part", files("error"), nodeEntry),
    gapList("Searched by their words only", files("unsupported"), nodeEntry),
  ];
  return { title: "Coverage", content };
}

/** @template T @param {string} title @param {T[]} entries @param {(entry: T) => HTMLElement} draw */
function gapList(title, entries, draw) {
  const list = () => growingList(title, entries, draw, 50);
  return entries.length > 0 && element("div.card.panel", folded(title, figure(entries.length), list));
}

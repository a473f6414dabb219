// What a search found, best first, with a choice of kinds.

/** @import {MapNode} from "../graph.js" */
/** @import {View} from "../parts.js" */
import { addressOf } from "../address.js";
import { announce, element } from "../dom.js";
import { isInTests } from "../graph.js";
import { chips, growingList, nodeEntry, nodeLink, viewHead } from "../parts.js";
import { search } from "../search.js";
import { sourcesOf, targetsOf } from "../walks.js";
import { capitalised, count, kindNoun, plural } from "../words.js";

/** @param {string} text @param {string} only @returns {View} */
export function resultsView(text, only) {
  const { nodes, isPartial } = search(text);
  const title = `Search: ${text}`;
  if (nodes.length === 0) {
    announce("No name, route or path fits.");
    const advice = ["The page holds no source. ", element("code", "forge query locate"), " searches that too."];
    return { title, content: [viewHead("No name, route or path fits", element("p", ...advice))] };
  }
  const groups = Map.groupBy(nodes, categoryOf);
  const choices = [["", nodes], ...groups].map(([kind, found]) => ({
    title: capitalised(kind === "symbol" ? "code" : kind ? plural(kindNoun(String(kind))) : "all"),
    total: found.length,
    href: addressOf("search", text, String(kind)),
    isCurrent: kind === (groups.has(only) ? only : ""),
  }));
  const found = count(nodes.length, "result") + (isPartial ? " with some of the words" : "");
  announce(found);
  const list = growingList("results", groups.get(only) ?? nodes, resultEntry, 30, "ul.rows.results");
  return { title, content: [viewHead(found), chips("Kinds of result", choices), element("div.card.panel", list)] };
}

/** @param {MapNode} node */
function categoryOf(node) {
  return isInTests(node) ? "test" : node.kind;
}

/** An endpoint comes with its handler, and a handler with its endpoint. @param {MapNode} node */
function resultEntry(node) {
  const [handler] = targetsOf(node, "handled-by").filter((it) => it.kind !== "file");
  const [handled] = node.kind === "file" ? [] : sourcesOf(node, "handled-by");
  const notes = [
    handler && element("small", "handled by ", nodeLink(handler)),
    handled && element("small", "handles ", nodeLink(handled)),
  ];
  return nodeEntry(node, { notes });
}

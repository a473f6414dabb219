// One node: what leads to it, what it leads to, the tests that reach it, and what it holds.

/** @import {MapNode} from "../graph.js" */
/** @import {View} from "../parts.js" */
/** @import {Walk} from "../walks.js" */
import { components } from "../data.js";
import { announce, button, element, present } from "../dom.js";
import { graph, isInTests, labelOf } from "../graph.js";
import {
  crumbs,
  factLine,
  listPanel,
  missingView,
  nodeEntry,
  nodeLink,
  panel,
  placeOf,
  viewHead,
  wayLine,
} from "../parts.js";
import { fateEntry, fateOf, reasonOf, reasonText, requestRow } from "../requests.js";
import { isPage, isTest, reaching, requestsFrom, targetsOf, wayFrom, withMembers } from "../walks.js";
import { kindNoun, spoken } from "../words.js";
import { componentView } from "./component.js";
import { linkPanels } from "./links.js";

/** Tests are sought for these kinds, and for all that a test is known to reach. */
const TESTED_KINDS = new Set(["symbol", "store", "ui-component", "endpoint", "file"]);

/** @param {string} id @returns {View} */
export function nodeView(id) {
  const node = graph().withId(id);
  if (!node) {
    return missingView(id);
  }
  const component = components.find((it) => it.id === id);
  if (component) {
    return componentView(node, component);
  }
  const [walk, inside] = [reaching(node), withMembers(node)];
  const before = present([...linkPanels(node, true), ...originPanels(node, walk), testsPanel(node, walk)]);
  const after = present([fatePanel(node), ...linkPanels(node, false), unresolvedPanel(inside)]);
  const side = (/** @type {string} */ title, /** @type {(Node | string)[]} */ panels, /** @type {string} */ none) =>
    element("div.stack", element("p.side", title), ...(panels.length > 0 ? panels : [element("p.card.note", none)]));
  const members = graph()
    .members(node)
    .filter((member) => member.kind !== "http-call");
  const content = [
    crumbs(holdersOf(node).map((holder) => nodeLink(holder, holder.name))),
    nodeHead(node),
    element(
      "div.columns",
      side("What leads here", before, "Nothing is known to lead here."),
      side("Where it leads", after, "It is not known to lead anywhere in this repository."),
    ),
    node.kind !== "http-call" && listPanel("Requests that it can make", requestsFrom(inside), requestRow),
    listPanel(
      "Members",
      members.toSorted((a, b) => a.line - b.line),
      nodeEntry,
      20,
    ),
  ];
  return { title: labelOf(node), content };
}

/** Outermost first. @param {MapNode} node */
function holdersOf(node) {
  const holders = [];
  for (let holder = node.parent; holder; holder = holder.parent) {
    holders.unshift(holder);
  }
  return [...new Set([node.component, node.file, ...holders].flatMap((it) => (it && it !== node ? [it] : [])))];
}

/** @param {MapNode} node */
function nodeHead(node) {
  const facts = graph().facts(node);
  const signature = facts.get("signature");
  facts.delete("signature");
  const place = placeOf(node);
  const warning = { unsupported: "Files of this kind are not analysed.", error: "Its file was read only in part." };
  const status = /** @type {keyof typeof warning} */ (node.file?.status);
  return viewHead(
    element("span", element("code", labelOf(node)), " ", element("span.badge", kindNoun(node.word))),
    element("div.line", place, place && copyButton("path", place.textContent), copyButton("link", location.href)),
    signature && element("code.signature", signature),
    ...[...facts].map(([name, value]) => factLine(spoken(name), [value])),
    warning[status] && element("p.note", warning[status]),
  );
}

/** @param {string} noun @param {string} text */
function copyButton(noun, text) {
  const result = button("button.copy", `Copy ${noun}`, async () => {
    try {
      await navigator.clipboard.writeText(text);
      result.textContent = `Copied the ${noun}`;
    } catch {
      result.textContent = "The browser does not allow copying";
    }
    announce(result.textContent);
  });
  return result;
}

/** The pages and endpoints that reach a node from afar. @param {MapNode} node @param {Walk} walk */
function originPanels(node, walk) {
  const far = [...walk].filter(([it, link]) => link && walk.get(link.to) && !isInTests(it)).map(([it]) => it);
  const endpoints = node.kind === "endpoint" ? [] : far.filter((it) => it.kind === "endpoint");
  return [
    listPanel("Reached from pages", far.filter(isPage), (it) => wayEntry(walk, it), 4),
    listPanel("Reached from endpoints", endpoints, (it) => wayEntry(walk, it), 4),
  ];
}

/** @param {MapNode} node @param {Walk} walk */
function testsPanel(node, walk) {
  const tests = [...walk].filter(([it, link]) => link && isTest(it)).map(([it]) => it);
  const isExpected = TESTED_KINDS.has(node.kind) && node.file?.role === "product";
  const none = isExpected && panel("Tests", undefined, element("p.note", "No test is known to reach it."));
  return listPanel("Tests", tests, (it) => wayEntry(walk, it), 6) || none;
}

/** A node, and the first steps of its way to the walk's target. @param {Walk} walk @param {MapNode} node */
function wayEntry(walk, node) {
  const entry = nodeEntry(node);
  entry.append(wayLine(wayFrom(walk, node)) || "");
  return entry;
}

/** @param {MapNode} node */
function fatePanel(node) {
  if (node.kind !== "http-call") {
    return false;
  }
  if (fateOf(node) !== "linked") {
    return panel("Served by", undefined, fateEntry(node), element("p.note", reasonText(reasonOf(node))));
  }
  const handlers = targetsOf(node, "requests").flatMap((endpoint) => targetsOf(endpoint, "handled-by"));
  return listPanel("Handler", handlers, nodeEntry);
}

/** The requests among these are shown with the others. @param {MapNode[]} nodes */
function unresolvedPanel(nodes) {
  const uses = nodes.filter((it) => it.kind !== "http-call").flatMap((it) => graph().unresolved(it));
  return listPanel(
    "Uses that forge could not follow",
    uses,
    ({ name, reason, candidates }) => {
      const line = element("div.line", element("code", name), element("span.badge.doubt", spoken(reason)));
      return element(
        "div.entry",
        line,
        factLine(
          "might be",
          candidates.slice(0, 3).map((it) => nodeLink(it)),
        ),
      );
    },
    4,
  );
}

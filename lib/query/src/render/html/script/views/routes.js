// All pages with their requests, all endpoints or events with their handlers, or all requests.

/** @import {MapNode} from "../graph.js" */
/** @import {View} from "../parts.js" */
import { addressOf } from "../address.js";
import { element } from "../dom.js";
import { graph, isInTests, once } from "../graph.js";
import { chips, growingList, nodeEntry, nodeLink, placeOf, viewHead } from "../parts.js";
import { handlerEntries, hopRow, requestRow } from "../requests.js";
import { isPage, requestsFrom, sourcesOf, targetsOf } from "../walks.js";
import { count } from "../words.js";

/** Those that make requests come first. A component with no route counts only if it makes one. */
const pageFlows = once(() => {
  const pages = [...graph().ofKind("page"), ...graph().ofKind("ui-component")].filter((it) => !isInTests(it));
  const flows = pages.filter(isPage).map((page) => ({ page, requests: requestsFrom([page]) }));
  const rank = (/** @type {(typeof flows)[0]} */ it) => (it.requests.length > 0 ? Number(it.page.kind !== "page") : 2);
  const shown = flows.filter(({ page, requests }) => page.kind === "page" || requests.length > 0);
  return shown.sort((a, b) => rank(a) - rank(b) || compareTexts(a.page.name, b.page.name));
});

/** @param {string} wanted @returns {View} */
export function routesView(wanted) {
  const [flows, endpoints, requests] = [pageFlows(), byRoute("endpoint"), byRoute("http-call")];
  const events = graph().ofKind("event");
  const uncalled = endpoints.filter((endpoint) => !isInTests(endpoint) && sourcesOf(endpoint, "requests").length === 0);
  /** @type {(nodes: MapNode[], draw: (node: MapNode) => HTMLElement) => () => HTMLElement} */
  const rows = (nodes, draw) => () => element("div.card.panel", growingList("routes", nodes, draw, 40));
  const lists = [
    { key: "pages", title: "Pages", all: flows, draw: () => growingList("flows", flows, flowCard, 15, "ul.stack") },
    { key: "endpoints", title: "Endpoints", all: endpoints, draw: rows(endpoints, endpointRow) },
    { key: "requests", title: "Requests", all: requests, draw: rows(requests, requestRow) },
    { key: "events", title: "Events", all: events, draw: rows(events, eventRow) },
    { key: "uncalled", title: "Endpoints with no known caller", all: uncalled, draw: rows(uncalled, endpointRow) },
  ].filter((list) => list.all.length > 0);
  const chosen = lists.find((list) => list.key === wanted) ?? lists[0];
  const choices = lists.map(({ key, title, all }) => {
    return { title, total: all.length, href: addressOf("routes", key), isCurrent: key === chosen.key };
  });
  const lead = chosen ? "From page to request to handler." : "No routes are known.";
  return {
    title: "Routes",
    content: [viewHead("Routes", element("p", lead)), chips("Lists", choices), chosen?.draw()],
  };
}

/** By path before method, so that the routes of one resource stand together. Those of tests come last.
 * @param {string} kind */
function byRoute(kind) {
  const key = (/** @type {MapNode} */ node) => `${Number(isInTests(node))}${node.name.replace(/^\S+ /, "")}`;
  const keyed = graph()
    .ofKind(kind)
    .map((node) => ({ node, key: key(node) }));
  return keyed.sort((a, b) => compareTexts(a.key, b.key)).map((it) => it.node);
}

/** @param {string} a @param {string} b */
function compareTexts(a, b) {
  return Number(a > b) - Number(a < b);
}

/** @param {{page: MapNode, requests: MapNode[]}} flow */
function flowCard({ page, requests }) {
  const [shown] = targetsOf(page, "routes-to");
  const note = element("small", page.kind === "page" ? shown && nodeLink(shown) : "no known route");
  const start = element("div.entry", element("h2.line", nodeLink(page), note), placeOf(shown ?? page));
  const none = element("p.note", "No known requests");
  const rest = requests.length > 0 ? growingList(`flow ${page.index}`, requests, requestRow, 3) : none;
  return element("article.card.panel.flow", start, rest);
}

/** @param {MapNode} event */
function eventRow(event) {
  const publishers = sourcesOf(event, "publishes").length;
  const note = element("small", publishers > 0 ? count(publishers, "known publisher") : "no known publisher");
  const listeners = targetsOf(event, "handled-by").map((listener) => nodeEntry(listener));
  const start = element("div.entry", element("div.line", nodeLink(event)), note);
  return hopRow(start, listeners.length > 0 ? listeners : [element("small", "no known listener")]);
}

/** @param {MapNode} endpoint */
export function endpointRow(endpoint) {
  const callers = sourcesOf(endpoint, "requests").length;
  const note = element("small", callers > 0 ? count(callers, "known request") : "no known caller");
  const start = element("div.entry", element("div.line", nodeLink(endpoint)), note);
  return hopRow(start, handlerEntries(endpoint));
}

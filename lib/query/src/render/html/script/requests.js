// What became of each request, and the row that shows it with its handler.

/** @import {MapNode} from "./graph.js" */
import { summary } from "./data.js";
import { element } from "./dom.js";
import { graph, isInTests, once } from "./graph.js";
import { doubtMark, factLine, nodeLink, placeOf } from "./parts.js";
import { targetsOf } from "./walks.js";
import { spoken } from "./words.js";

/** @typedef {"linked" | "unserved" | "unfollowed" | "foreign"} Fate */

/** A reason that is not here is shown by its name alone. */
const REASON_TEXTS = new Map(
  Object.entries({
    "no-route": "No back end in the map has this path.",
    "wrong-method": "The path is served, but for another method.",
    "wrong-slash": "The path is served, but for a final slash.",
    "foreign-host": "The host is another site.",
    "static-file": "No route has this path, and it ends like a file that is served from a directory.",
    ambiguous: "Several endpoints fit equally well.",
    "unknown-method": "The method is computed.",
    "unknown-url": "Too little of the URL is known.",
    "unknown-base": "The path fits, but is also the end of a longer route.",
    "unknown-pattern": "The best route has a pattern that is not followed.",
    "unknown-prefix":
      "The back end has routes that are computed or that a library adds, or a wrapper was not understood.",
    "unknown-rewrite": "A hook, proxy or filter changes the path in a way that is not followed.",
    "unknown-host": "No back end is known by that name, or at that configured address.",
    "unknown-port": "No back end is known on that port.",
    "no-back-end": "The map has no endpoints, so the back end is probably elsewhere.",
  }),
);

/** Tests often ask for what is not there, so their requests are kept apart. */
export const requestsByFate = once(() => {
  const all = graph().ofKind("http-call");
  const [product, tests] = [all.filter((it) => !isInTests(it)), all.filter(isInTests)];
  return { total: product.length, product: Map.groupBy(product, fateOf), tests: Map.groupBy(tests, fateOf) };
});

/** @param {MapNode} request @returns {Fate} */
export function fateOf(request) {
  if (targetsOf(request, "requests").length > 0) {
    return "linked";
  }
  const reason = reasonOf(request);
  if (summary.certainReasons.includes(reason)) {
    return "unserved";
  }
  return reason === "foreign-host" ? "foreign" : "unfollowed";
}

/** @param {MapNode} request */
export function reasonOf(request) {
  const reason = graph().unresolved(request)[0]?.reason ?? "unknown";
  return reason === "no-route" && graph().ofKind("endpoint").length === 0 ? "no-back-end" : reason;
}

/** @param {string} reason */
export function reasonText(reason) {
  return REASON_TEXTS.get(reason) ?? "";
}

/** A request and its maker, then its handler or why it has none. @param {MapNode} request */
export function requestRow(request) {
  const maker = request.parent?.kind !== "file" && request.parent;
  const name = element("div.line", nodeLink(request), maker && element("small", "in ", nodeLink(maker)));
  const links = graph().links(request, false);
  const served = links.filter((link) => link.relation.name === "requests").flatMap((link) => handlerEntries(link.to));
  return hopRow(element("div.entry", name, placeOf(request)), served.length > 0 ? served : [fateEntry(request)]);
}

/** @param {HTMLElement} start @param {HTMLElement[]} ends */
export function hopRow(start, ends) {
  return element("div.hop", start, element("div.ends", ...ends));
}

/** An endpoint stands for itself if its handler is not known. @param {MapNode} endpoint */
export function handlerEntries(endpoint) {
  const links = graph().links(endpoint, false);
  const handled = links.filter((link) => link.relation.name === "handled-by");
  const entry = (/** @type {MapNode} */ node, isSure = true) =>
    element("div.entry", element("div.line", nodeLink(node), doubtMark(isSure)), placeOf(node));
  // A handler that is written in place has its file for a node, and the endpoint's own line says more.
  const shown = handled.filter((link) => link.to.kind !== "file");
  return shown.length > 0 ? shown.map((link) => entry(link.to, link.relation.isSure)) : [entry(endpoint)];
}

/** @param {MapNode} request */
export function fateEntry(request) {
  const [fate, reason] = [fateOf(request), reasonOf(request)];
  const title = { linked: "", unserved: "Nothing serves it", unfollowed: "Not followed", foreign: "Another site" }[
    fate
  ];
  const candidates = graph().unresolved(request)[0]?.candidates ?? [];
  const links = candidates.slice(0, 3).map((candidate) => nodeLink(candidate));
  const line = element("div.line", element(`span.badge.${fate}`, title), element("small", spoken(reason)));
  return element("div.entry", line, factLine(fate === "unserved" ? "nearest" : "might be", links));
}

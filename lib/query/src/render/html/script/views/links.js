// The links of a node as panels, one for each relation. An entry unfolds to show what it calls, or what calls it.

/** @import {Link, MapNode} from "../graph.js" */
import { recalled, remember } from "../address.js";
import { button, element, withAttributes } from "../dom.js";
import { isInTests, labelOf } from "../graph.js";
import { doubtMark, growingList, listPanel, nodeEntry } from "../parts.js";
import { outerLinks } from "../walks.js";
import { relationRank, relationTitle } from "../words.js";

/** These name another node without running it, and a tree of them would lead everywhere. */
const NAMING_RELATIONS = new Set(["references", "test-references", "imports", "test-file-depends-on", "copies-from"]);

/** The first is `dispatches-to` the other way round, and the others are shown as what holds a node. */
const SILENT_RELATIONS = new Set(["overrides", "contains", "declared-in"]);

/** @param {MapNode} node @param {boolean} isIncoming */
export function linkPanels(node, isIncoming) {
  const links = shownLinks(node, isIncoming);
  const title = (/** @type {Link} */ { relation }) =>
    relation.name === "requests" && !isIncoming && node.kind !== "http-call"
      ? "Requests"
      : relationTitle(relation.name, isIncoming);
  // To call something says more than to name it.
  const far = (/** @type {Link} */ link) => (isIncoming ? link.from : link.to);
  const running = new Set(links.filter(isRunning).map(far));
  const shown = links.filter((link) => isRunning(link) || !running.has(far(link)));
  shown.sort((a, b) => relationRank(a.relation.name) - relationRank(b.relation.name));
  return [...Map.groupBy(shown, title)].map(([heading, some]) => {
    const draw = (/** @type {Link} */ link) => branch(link, isIncoming, [node]);
    return listPanel(heading, some, draw, isRunning(some[0]) ? 12 : 4);
  });
}

/** Tests have a panel of their own. @param {MapNode} node @param {boolean} isIncoming */
function shownLinks(node, isIncoming) {
  const isTheirs = (/** @type {Link} */ link) => link.relation.name.startsWith("test-") && !isInTests(node);
  const links = outerLinks(node, isIncoming).filter((it) => !SILENT_RELATIONS.has(it.relation.name) && !isTheirs(it));
  return links.sort((a, b) => Number(isInTests(a.from)) - Number(isInTests(b.from)));
}

/** @param {Link} link */
function isRunning(link) {
  return !NAMING_RELATIONS.has(link.relation.name);
}

/** @param {Link} link @param {boolean} isIncoming @param {MapNode[]} above The nodes that were unfolded to get here.
 * @returns {HTMLElement} */
function branch(link, isIncoming, above) {
  const node = isIncoming ? link.from : link.to;
  const isPlain = above.length === 1 || link.relation.name === "calls";
  const relation = !isPlain && element("small", relationTitle(link.relation.name, isIncoming).toLowerCase());
  const notes = [doubtMark(link.relation.isSure)];
  const entry = nodeEntry(node, { line: isIncoming ? link.line : undefined, notes });
  entry.firstElementChild?.prepend(relation || "");
  // A request's callers are those of the function that makes it.
  const next = isIncoming && node.kind === "http-call" ? node.parent : node;
  const unfolds = next && next.kind !== "file" && isRunning(link) && !above.includes(next);
  const further = unfolds ? shownLinks(next, isIncoming).filter(isRunning) : [];
  if (!next || further.length === 0) {
    return element("div.branch", entry);
  }
  const key = [isIncoming, link.relation.name, ...[...above, node].map((it) => it.index)].join(" ");
  const holder = element("div.twigs");
  const show = (/** @type {boolean} */ isOpen) => {
    toggle.setAttribute("aria-expanded", String(isOpen));
    const draw = (/** @type {Link} */ it) => branch(it, isIncoming, [...above, next]);
    holder.replaceChildren(isOpen ? growingList(`${key} list`, further, draw) : "");
  };
  const toggle = button("button.toggle", "", () => {
    const isOpen = toggle.getAttribute("aria-expanded") !== "true";
    remember(key, Number(isOpen));
    show(isOpen);
  });
  withAttributes(toggle, { "aria-label": `What ${isIncoming ? "leads to" : "follows"} ${labelOf(node)}` });
  show(Boolean(recalled(key)));
  return element("div.branch", toggle, entry, holder);
}

// Follows the graph's links. Which of them carry a walk was decided by forge, so these agree with `impact` and `tests`.

/** @import {Link, MapNode} from "./graph.js" */
import { graph } from "./graph.js";

/** Each node that was found, nearest first, with the link that led to it. @typedef {Map<MapNode, ?Link>} Walk */

/** A node, then all that it contains. @param {MapNode} node @returns {MapNode[]} */
export function withMembers(node) {
  const all = [node];
  for (const holder of all) {
    for (const member of graph().members(holder)) {
      all.push(member);
    }
  }
  return all;
}

/** All that reaches a node or its members. @param {MapNode} target @returns {Walk} */
export function reaching(target) {
  /** @type {Walk} */
  const found = new Map(withMembers(target).map((node) => [node, null]));
  for (const [node, way] of found) {
    for (const link of graph().links(node, true)) {
      if ((link.relation.carries || !way) && !found.has(link.from)) {
        found.set(link.from, link);
      }
    }
  }
  return found;
}

/** The requests that some nodes can come to make, nearest first. @param {MapNode[]} starts */
export function requestsFrom(starts) {
  const found = new Set(starts);
  for (const node of found) {
    for (const link of node.kind === "http-call" ? [] : graph().links(node, false)) {
      if (link.relation.carries) {
        found.add(link.to);
      }
    }
  }
  return [...found].filter((node) => node.kind === "http-call");
}

/** The nodes between one that a walk found and the walk's target. @param {Walk} walk @param {MapNode} node */
export function wayFrom(walk, node) {
  const way = [];
  for (let link = walk.get(node); link && walk.get(link.to); link = walk.get(link.to)) {
    way.push(link.to);
  }
  return way;
}

/** A suite or a file stands for set-up that all its cases run. @param {MapNode} node */
export function isTest(node) {
  if (node.kind === "file") {
    return withMembers(node).some((member) => member.kind === "test");
  }
  return node.kind === "test" || node.kind === "test-suite";
}

/** Many applications get their routes from a server, so a component that nothing shows is probably a page too.
 * @param {MapNode} node */
export function isPage(node) {
  const shows = (/** @type {Link} */ link) => ["renders", "routes-to"].includes(link.relation.name);
  return node.kind === "page" || (node.kind === "ui-component" && !graph().links(node, true).some(shows));
}

/** @param {MapNode} node @param {string} relation */
export function targetsOf(node, relation) {
  const links = graph().links(node, false);
  return links.filter((link) => link.relation.name === relation).map((link) => link.to);
}

/** @param {MapNode} node @param {string} relation */
export function sourcesOf(node, relation) {
  const links = graph().links(node, true);
  return links.filter((link) => link.relation.name === relation).map((link) => link.from);
}

/** The links between a node or its members and all else: one for each relation and far end.
 * @param {MapNode} node @param {boolean} isIncoming */
export function outerLinks(node, isIncoming) {
  const inside = new Set(withMembers(node));
  const far = (/** @type {Link} */ link) => (isIncoming ? link.from : link.to);
  const links = [...inside].flatMap((member) => graph().links(member, isIncoming));
  const outer = links.filter((link) => !inside.has(far(link)));
  if (!isIncoming) {
    outer.sort((a, b) => a.line - b.line);
  }
  return [...Map.groupBy(outer, (link) => `${link.relation.name} ${far(link).index}`).values()].map(([first]) => first);
}

// Gathers components into few enough boxes for a diagram: by their directories, and then by how their names begin.

/** @import {Component} from "./data.js" */
import { components } from "./data.js";
import { isAuxiliary } from "./words.js";

/**
 * One component, or all those whose directories start with `prefix`.
 *
 * @typedef {{name: string, prefix: string, members: Component[], isAuxiliary: boolean}} Box
 */
/** `weight` counts the pairs of components. @typedef {{from: Box, to: Box, weight: number, isRequest: boolean}} Arrow */

const MOST_UNGROUPED = 16;
const MOST_DIRECTORIES = 30;

/** @param {string} prefix The start of a path: whole directories, and perhaps the first words of a name. */
export function componentsUnder(prefix) {
  return components.filter((it) => `${it.root}/`.startsWith(prefix) || `${it.root}-` === prefix);
}

/** @param {string} prefix @returns {Box[]} */
export function boxesUnder(prefix) {
  const members = componentsUnder(prefix);
  if (members.length <= MOST_UNGROUPED) {
    return members.map((member) => boxOf([member], "", prefix));
  }
  let groups = split(members, "/");
  if (groups.size > MOST_DIRECTORIES) {
    groups = split(members, "-");
  }
  return [...groups].flatMap(([start, group]) =>
    // Components that share a directory cannot be parted by it.
    group.length === members.length ? group.map((it) => boxOf([it], "", prefix)) : [boxOf(group, start, prefix)],
  );
}

/** By their paths up to the first separator at which they differ. @param {Component[]} members @param {string} mark */
function split(members, mark) {
  const paths = members.map((member) => member.root + mark);
  const first = paths.reduce((a, b) => (b.length > a.length ? b : a));
  let shared = 0;
  while (shared < first.length && paths.every((path) => path[shared] === first[shared] || path.length <= shared)) {
    shared++;
  }
  return Map.groupBy(members, (_, place) => {
    const path = paths[place];
    const ends = [path.indexOf(mark, shared), path.indexOf("/", shared)].filter((end) => end >= 0);
    return ends.length > 0 ? path.slice(0, Math.min(...ends) + 1) : path;
  });
}

/** @param {Component[]} members @param {string} prefix @param {string} outer @returns {Box} */
export function boxOf(members, prefix = "", outer = "") {
  const name = members.length === 1 ? members[0].name : groupName(prefix);
  const path = members.length === 1 ? members[0].root : prefix;
  return { name, prefix, members, isAuxiliary: !isAuxiliary(outer) && isAuxiliary(path.slice(outer.length)) };
}

/** @param {string} prefix */
export function groupName(prefix) {
  return (/[^/]*\/?$/.exec(prefix)?.[0] ?? "").replace(/-$/, "-*");
}

/** The prefixes of the groups that hold a directory, outermost first. @param {string} path */
export function groupsAround(path) {
  const found = [""];
  for (const prefix of found) {
    const holds = (/** @type {Box} */ box) => path.startsWith(box.prefix) || path.replace(/\/$/, "-") === box.prefix;
    const inner = boxesUnder(prefix).find((box) => box.members.length > 1 && !found.includes(box.prefix) && holds(box));
    if (inner) {
      found.push(inner.prefix);
    }
  }
  return found;
}

/** @param {Box[]} boxes @returns {Arrow[]} */
export function arrowsBetween(boxes) {
  const holders = new Map(boxes.flatMap((box) => box.members.map((member) => [member, box])));
  return boxes.flatMap((from) =>
    [false, true].flatMap((isRequest) => {
      const others = from.members.flatMap((member) => (isRequest ? member.requests : member.uses));
      const byBox = [...Map.groupBy(others, (other) => holders.get(other))];
      return byBox.flatMap(([to, pairs]) => (to && to !== from ? [{ from, to, weight: pairs.length, isRequest }] : []));
    }),
  );
}

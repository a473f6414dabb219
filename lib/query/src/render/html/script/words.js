// How the page speaks of numbers, relations and directories. A kind that no table here knows is shown by its own name.

/** The heading for the links that leave a node, and for those that arrive at it, in the order of a view. */
const RELATION_TITLES = new Map([
  ["routes-to", ["Shows", "Page"]],
  ["handled-by", ["Handled by", "Handles"]],
  ["requests", ["Served by", "Requested by"]],
  ["publishes", ["Publishes", "Published by"]],
  ["dispatches-to", ["Implemented by", "Runs in place of"]],
  ["calls", ["Calls", "Called by"]],
  ["test-exercises", ["Exercises", "Exercised by"]],
  ["renders", ["Renders", "Rendered by"]],
  ["extends", ["Extends", "Extended by"]],
  ["implements", ["Implements", "Implemented by"]],
  ["depends-on", ["Depends on", "Needed by"]],
  ["builds", ["Builds", "Built by"]],
  ["builds-from", ["Built from", "Base of"]],
  ["copies-from", ["Copies from", "Copied by"]],
  ["connects-to", ["Connects to", "Joined by"]],
  ["mounts", ["Mounts", "Mounted by"]],
  ["imports", ["Imports", "Imported by"]],
  ["test-file-depends-on", ["Imports for its tests", "Imported by tests"]],
  ["references", ["Refers to", "Referred to by"]],
  ["test-references", ["Refers to in tests", "Referred to by tests"]],
]);

const KIND_NOUNS = new Map([
  ["http-call", "request"],
  ["ui-component", "UI component"],
  ["container-service", "service"],
]);

/** @param {string} relation @param {boolean} isIncoming */
export function relationTitle(relation, isIncoming) {
  const fallback = isIncoming ? `What ${spoken(relation)} it` : capitalised(spoken(relation));
  return RELATION_TITLES.get(relation)?.[Number(isIncoming)] ?? fallback;
}

/** Unknown relations come first. @param {string} relation */
export function relationRank(relation) {
  return [...RELATION_TITLES.keys()].indexOf(relation);
}

/** @param {string} kind */
export function kindNoun(kind) {
  return KIND_NOUNS.get(kind) ?? spoken(kind);
}

/** @param {string} name In kebab case or camel case. */
export function spoken(name) {
  return name.replace(/-|(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {string} noun */
export function plural(noun) {
  return noun
    .replace(/(?<=[^aeiou])y$/, "ie")
    .replace(/ss$/, "sse")
    .concat("s");
}

/** @param {number} number */
export function figure(number) {
  return String(number).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} number @param {string} noun */
export function count(number, noun) {
  return `${figure(number)} ${number === 1 ? noun : plural(noun)}`;
}

/** Such as `3 files · 1 page`, without what there is none of. @param {Record<string, number>} counts */
export function tally(counts) {
  const some = Object.entries(counts).filter(([, number]) => number > 0);
  return some.map(([noun, number]) => count(number, noun)).join(" · ");
}

/** Whether a path says that it holds tests, examples or the settings of CI. @param {string} path */
export function isAuxiliary(path) {
  const words = /(^|[/._-])(tests?|e2e|ci|examples?|samples?|fixtures?|benchmarks?|playgrounds?)($|[/._-])/i;
  return words.test(path) || /(^|\/)\.(github|gitlab|circleci|buildkite|devcontainer)\//.test(path);
}

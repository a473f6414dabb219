// Ranks the nodes whose names, holders or paths have some words. Start at `search`.

/** @import {MapNode} from "./graph.js" */
import { summary } from "./data.js";
import { graph, labelOf, once } from "./graph.js";
import { sourcesOf } from "./walks.js";

/** A word of a search, as patterns for all its forms. @typedef {{anywhere: RegExp, everywhere: RegExp}} Term */

/** What a newcomer most likely looks for, by a node's kind or its word. */
const KIND_BONUSES = new Map(
  Object.entries({
    endpoint: 2.6,
    event: 2,
    page: 2.5,
    component: 2.5,
    "ui-component": 1.5,
    class: 1.5,
    interface: 1.2,
  }),
);
const MINOR_WORDS = new Set(["field", "variable", "enum-member", "constructor", "dependency"]);

const stopWords = once(() => new Set(summary.stopWords.split(/\s+/)));
const kindredWords = once(() => summary.kindredWords.split(",").map((group) => group.trim().split(" ")));

/** Verbs that are written as one word or as two. */
const PHRASAL_VERBS = /\b(log|sign) ?(in|out|up)\b/g;

/**
 * The routes that a URL fits, then the nodes that have all the words. If there are neither, those that have the most.
 *
 * @param {string} text
 * @returns {{nodes: MapNode[], isPartial: boolean}}
 */
export function search(text) {
  const routes = routesFitting(text.trim());
  const { nodes, isPartial } = withMostWords(text.trim().replace(/(:\d+)+$/, ""));
  if (routes.length === 0) {
    return { nodes, isPartial };
  }
  return { nodes: [...new Set([...routes, ...(isPartial ? [] : nodes)])], isPartial: false };
}

/** The endpoints and pages that a URL ends in, since a proxy may have put more before them. The closest come first.
 * @param {string} text Such as `GET https://shop.example/api/users/42?tab=1`. */
function routesFitting(text) {
  const [, method, path] = /^(?:([a-z]+) +)?(?:https?:\/\/[^/]+)?(\/[^\s?#]*)\S*$/i.exec(text) ?? [];
  if (!path) {
    return [];
  }
  const segments = path.split("/").filter(Boolean);
  const found = [...graph().ofKind("endpoint"), ...graph().ofKind("page")].flatMap((node) => {
    const [start, ...rest] = node.name.split("/");
    const own = rest.filter(Boolean);
    const tail = segments.slice(-own.length);
    const exact = own.filter((segment, place) => segment === tail[place]).length;
    const variables = own.filter((segment, place) => segment !== tail[place] && /^\{.*\}$/.test(segment)).length;
    const hasMethod = start.trim() === method?.toUpperCase();
    const fits = exact > 0 && exact + variables === own.length && tail.length === own.length;
    return fits ? [{ node, score: 4 * exact + 2 * variables + Number(hasMethod) }] : [];
  });
  return found.sort((a, b) => b.score - a.score).map((it) => it.node);
}

/** Best first. @param {string} text */
function withMostWords(text) {
  const [whole, terms] = [text.toLowerCase(), termsOf(text)];
  const inPaths = graph()
    .ofKind("file")
    .map((file) => terms.map((term) => lengthOfMatch(term, file.key) > 0));
  const found = [];
  let most = 1;
  for (const node of graph().nodes) {
    const own = node.kind === "file" ? node.name : labelOf(node);
    // A path alone finds its file, and not all that the file declares.
    if (node.kind !== "file" && !terms.some((term) => term.anywhere.test(own))) {
      continue;
    }
    let [matched, score, covered] = [0, 0, 0];
    for (const [place, term] of terms.entries()) {
      const inName = lengthOfMatch(term, node.name);
      const worth = inName ? 3 : lengthOfMatch(term, own) ? 2 : node.file && inPaths[node.file.index][place] ? 1 : 0;
      matched += Math.sign(worth);
      score += worth;
      covered += inName;
    }
    if (matched >= most && (node.kind === "file" || score > matched)) {
      most = matched;
      found.push({ node, matched, score: score + 3 * Math.min(covered / node.name.length, 1) + bonus(node, whole) });
    }
  }
  const best = found.filter((it) => it.matched === most).sort((a, b) => b.score - a.score);
  return { nodes: best.map((it) => it.node), isPartial: most < terms.length };
}

/** @param {MapNode} node @param {string} whole The search in lower case. */
function bonus(node, whole) {
  const [name, label] = [node.name.toLowerCase(), labelOf(node).toLowerCase()];
  const isPath = node.kind === "file" && `/${node.key.toLowerCase()}`.endsWith(`/${whole}`);
  const isExact = isPath || name === whole || label === whole || name.endsWith(` ${whole}`);
  const isHandler = node.kind === "symbol" && sourcesOf(node, "handled-by").length > 0;
  const ofKind = isHandler ? 2.5 : MINOR_WORDS.has(node.word) ? -2 : (KIND_BONUSES.get(node.word) ?? 0);
  const ofFile = node.file?.role === "test" ? -4 : node.file?.role === "other" ? -1 : 0;
  return (isExact ? 3 : 0) + ofKind + ofFile;
}

/** @param {string} text @returns {Term[]} */
function termsOf(text) {
  const apart = text.replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/gu, " ");
  const joined = apart.toLowerCase().replace(PHRASAL_VERBS, "$1$2");
  const words = [...new Set(joined.match(/[\p{L}\p{M}\p{N}]+/gu))];
  const telling = words.filter((word) => !stopWords().has(word));
  // In a single name or path, as in `findById`, every word counts.
  return (telling.length > 0 && /\s/.test(text) ? telling : words).map((word) => {
    const stem = word.replace(/(?<=.{4})(ing|ed|ies|es|e|y)$|(?<=.{2}[^s])s$/, "").replace(/(?<=.{3}(.))\1$/, "");
    const kin = kindredWords().filter((group) => group.includes(word) || group.includes(word.replace(/s$/, "")));
    // Only letters and digits are left, so none of this is read as a pattern.
    const forms = [`(${word}|${stem})`, ...kin.flat().map((other) => `${other}s?`)];
    const source = forms.join("|").replace(PHRASAL_VERBS, "$1[-_]?$2");
    return { anywhere: new RegExp(source, "i"), everywhere: new RegExp(source, "gi") };
  });
}

/** 0 unless the term starts a word of the text. Another word for it must be a whole word there.
 * @param {Term} term @param {string} text */
function lengthOfMatch({ everywhere }, text) {
  everywhere.lastIndex = 0;
  for (let match = everywhere.exec(text); match; match = everywhere.exec(text)) {
    if (isWordBreak(text, match.index) && (match[1] || isWordBreak(text, everywhere.lastIndex))) {
      return match[0].length;
    }
  }
  return 0;
}

/** @param {string} text @param {number} place */
function isWordBreak(text, place) {
  return place === 0 || !/^([a-zA-Z][a-z]|[A-Z]{2}(?![a-z])|\d\d)/.test(text.slice(place - 1, place + 2));
}

// The pieces that views are made of: headings, lists that grow, and a node with its place.

/** @import {Child} from "./dom.js" */
/** @import {MapNode} from "./graph.js" */
import { addressOf, recalled, remember } from "./address.js";
import { anchor, button, element, withAttributes } from "./dom.js";
import { idOf, labelOf } from "./graph.js";
import { figure, kindNoun } from "./words.js";

/** `section` is the view whose tab is marked. @typedef {{title: string, section?: string, content: Child[]}} View */

/** @param {Child} title @param {Child[]} rest */
export function viewHead(title, ...rest) {
  return element("div.head", withAttributes(element("h1", title), { tabindex: -1 }), ...rest);
}

/** @param {string} title @param {number | undefined} total @param {Child[]} content */
export function panel(title, total, ...content) {
  const number = total !== undefined && element("span.badge.total", figure(total));
  return element("section.card.panel", element("h2", title, " ", number), ...content);
}

/** A panel with a list, or nothing if there are no entries.
 * @template T @param {string} title @param {T[]} entries @param {(entry: T) => HTMLElement} draw */
export function listPanel(title, entries, draw, first = 8) {
  return entries.length > 0 && panel(title, entries.length, growingList(title, entries, draw, first));
}

/**
 * The first entries, and a button that adds five times as many. A page that drew a large map whole would be slow.
 *
 * @template T
 * @param {string} key Tells the list from the others in its view.
 * @param {T[]} entries
 * @param {(entry: T) => HTMLElement} draw
 */
export function growingList(key, entries, draw, first = 8, selector = "ul.rows") {
  const list = element(selector);
  const show = (/** @type {number} */ start, /** @type {number} */ wanted) => {
    // A button for one or two entries would take their room.
    const end = wanted + 2 >= entries.length ? entries.length : wanted;
    const items = entries.slice(start, end).map((entry) => list.appendChild(element("li", draw(entry))));
    if (end < entries.length) {
      const more = button("button", `Show more (${figure(entries.length - end)} left)`, () => {
        more.parentElement?.remove();
        remember(key, end * 6);
        show(end, end * 6)[0]
          .querySelector("a")
          ?.focus({ preventScroll: true });
      });
      list.append(element("li.more", more));
    }
    return items;
  };
  show(0, recalled(key) ?? first);
  return list;
}

/** Content that is drawn once it is opened. @param {string} title @param {string} note @param {() => Child} draw */
export function folded(title, note, draw) {
  const details = element("details", element("summary", title, " ", element("small", note)));
  const fill = () => details.children.length === 1 && details.append(element("div", draw()));
  if (recalled(`open ${title}`)) {
    details.toggleAttribute("open");
    fill();
  }
  details.addEventListener("toggle", () => {
    fill();
    remember(`open ${title}`, Number(details.hasAttribute("open")));
  });
  return details;
}

/** Links of which one is the current view. @param {string} label
 * @param {{title: string, total: number, href: string, isCurrent: boolean}[]} choices */
export function chips(label, choices) {
  const links = choices.map(({ title, total, href, isCurrent }) => {
    const link = anchor("a", href, title, " ", element("small", figure(total)));
    return withAttributes(link, { "aria-current": String(isCurrent) });
  });
  return withAttributes(element("nav.chips", ...links), { "aria-label": label });
}

/** @param {MapNode} node */
export function nodeLink(node, text = labelOf(node)) {
  const [, method, path] = (["endpoint", "http-call"].includes(node.kind) && /^(\S+) (.*)/.exec(text)) || [];
  const badge = method && withAttributes(element("b.method", method), { "data-method": method });
  return anchor("a.name", addressOf("node", idOf(node)), ...(badge ? [badge, " ", path] : [text]));
}

/** A whole path, which can be selected and copied. @param {string} path @param {number} [line] */
export function pathText(path, line) {
  const cut = path.lastIndexOf("/") + 1;
  const directories = path.slice(0, cut).split(/(?<=\/)/);
  const breakable = directories.flatMap((directory) => [directory, element("wbr")]);
  return element("div.path", ...breakable, element("b", path.slice(cut), line ? `:${line}` : ""));
}

/** @param {MapNode} node */
export function placeOf(node, line = node.kind === "file" ? 0 : node.line) {
  return node.file && pathText(node.file.key, line);
}

/** A node's name and kind above its place. @param {MapNode} node @param {{line?: number, notes?: Child[]}} [more] */
export function nodeEntry(node, { line, notes = [] } = {}) {
  const kind = element("small", kindNoun(node.word));
  return element("div.entry", element("div.line", nodeLink(node), kind, ...notes), placeOf(node, line));
}

/** Says that a link is less than certain. @param {boolean} isSure */
export function doubtMark(isSure) {
  return !isSure && element("span.badge.doubt", "inferred");
}

/** Names in a line after a label, or nothing if there are none. @param {string} label @param {Child[]} values */
export function factLine(label, values) {
  return values.length > 0 && element("div.fact", element("small", label), ...values.map((it) => element("span", it)));
}

/** @param {HTMLElement[]} links */
export function crumbs(links) {
  return links.length > 0 && withAttributes(element("nav.crumbs", ...links), { "aria-label": "Inside" });
}

/** @param {string} subject @returns {View} */
export function missingView(subject) {
  const name = subject.split(/[#/]/).findLast(Boolean) ?? "";
  const advice = element(
    "p",
    "The link may be for another snapshot. ",
    anchor("a", addressOf("search", name), "Search"),
  );
  return { title: "Not in this map", content: [viewHead("Not in this map", element("code", subject), advice)] };
}

/** The nodes on the way to a target. The middle of a long way is only counted. @param {MapNode[]} way */
export function wayLine(way) {
  // A request would only repeat the endpoint that follows it.
  const shown = way.filter((node, place) => node.kind !== "http-call" || place === way.length - 1);
  const links = shown.map((node) => nodeLink(node));
  if (links.length > 6) {
    links.splice(3, links.length - 5, element("span", `${links.length - 5} more`));
  }
  return links.length > 0 && element("div.way", element("small", "by way of"), ...links);
}

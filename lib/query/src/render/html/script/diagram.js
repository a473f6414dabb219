// Draws boxes as links in rows that wrap, and arrows behind them wherever the browser has put the boxes.

/** @import {Arrow, Box} from "./grouping.js" */
import { addressOf } from "./address.js";
import { curves } from "./curves.js";
import { anchor, element, svgElement, withAttributes } from "./dom.js";
import { arrowsBetween } from "./grouping.js";
import { layOut } from "./layout.js";
import { count, tally } from "./words.js";

/** More arrows than this hide the boxes, so they show only for the box that is pointed at. */
const MOST_ARROWS = 90;
const MOST_WHOLE_NAMES = 20;

/** Rows by what needs what, and below them the boxes that would blur that. @param {Box[]} boxes */
export function shapeDiagram(boxes) {
  const arrows = arrowsBetween(boxes);
  const main = arrows.filter((arrow) => !arrow.from.isAuxiliary && !arrow.to.isAuxiliary);
  const { rows, essential } = layOut(boxes, main);
  const inRows = new Set(rows.flat());
  const rest = boxes.filter((box) => !inRows.has(box));
  const asides = new Map([
    [rows.length > 0 ? "No known link to those above" : "", rest.filter((box) => !box.isAuxiliary)],
    ["Tests and examples", rest.filter((box) => box.isAuxiliary)],
  ]);
  const isCrowded = essential.length > MOST_ARROWS;
  const start = boxes.length > MOST_WHOLE_NAMES ? sharedStart(boxes.map((box) => box.name)) : "";
  const hints = [
    isCrowded ? "Each row stands above those that it mainly uses." : "Only the main arrows are drawn.",
    "Point at a box or focus it to see all its links.",
  ];
  const caption = element(
    "figcaption",
    ...(arrows.length > 0 ? [...legend(arrows), element("span", hints.join(" "))] : []),
    start && element("span", `Every name starts with ${start}`),
  );
  const links = new Map(boxes.map((box) => [box, boxLink(box, box.name.slice(start.length) || box.name)]));
  const picture = diagram(links, rows, asides, arrows, isCrowded ? [] : essential);
  return element(isCrowded ? "figure.crowded" : "figure", caption, picture);
}

/** @param {Arrow[]} arrows */
function legend(arrows) {
  const requests = arrows.some((arrow) => arrow.isRequest) && element("span.sample.requests", "sends requests to");
  return [element("span.sample.uses", "uses"), element("span.sample.used", "used by"), requests];
}

/** The whole words that all names start with, or are. @param {string[]} names */
function sharedStart(names) {
  const starts = [...names[0].matchAll(/[-_.]/g)].map((mark) => names[0].slice(0, mark.index + 1));
  return starts.findLast((start) => names.every((name) => `${name}-`.startsWith(start))) ?? "";
}

/**
 * @param {Map<Box, HTMLElement>} links
 * @param {Box[][]} rows
 * @param {Map<string, Box[]>} asides By their titles.
 * @param {Arrow[]} arrows
 * @param {Arrow[]} atRest Those that show while no box is chosen.
 */
function diagram(links, rows, asides, arrows, atRest) {
  const row = (/** @type {Box[]} */ boxes) => element("div.tier", ...boxes.map((box) => links.get(box)));
  const canvas = withAttributes(svgElement("svg"), { "aria-hidden": "true" });
  const others = [...asides].filter(([, boxes]) => boxes.length > 0);
  const whole = element(
    "div.diagram",
    canvas,
    ...rows.map(row),
    ...others.map(([title, boxes]) => element("div.apart", element("small", title), row(boxes))),
  );
  const draw = (/** @type {Box | undefined} */ chosen) => {
    const own = arrows.filter((arrow) => arrow.from === chosen || arrow.to === chosen);
    for (const [box, link] of links) {
      const [isUsed, isUser] = [own.some((arrow) => arrow.to === box), own.some((arrow) => arrow.from === box)];
      link.dataset.state = !chosen ? "" : box === chosen ? "chosen" : isUsed ? "uses" : isUser ? "used" : "other";
    }
    canvas.replaceChildren(...curves(chosen ? own : atRest, links, chosen));
  };
  for (const [box, link] of links) {
    link.addEventListener("pointerenter", () => draw(box));
    link.addEventListener("focus", () => draw(box));
    link.addEventListener("pointerleave", () => draw(undefined));
    link.addEventListener("blur", () => draw(undefined));
  }
  new ResizeObserver(() => draw(undefined)).observe(whole);
  return whole;
}

/** @param {Box} box @param {string} name */
function boxLink({ prefix, members }, name) {
  const sum = (/** @type {string} */ noun) => members.reduce((total, member) => total + member.counts[noun], 0);
  const isGroup = members.length > 1;
  const size = isGroup ? count(members.length, "component") : count(sum("file"), "file");
  const routes = tally({ page: sum("page"), endpoint: sum("endpoint") });
  const href = isGroup ? addressOf("overview", prefix) : addressOf("node", members[0].id);
  const note = element("small", size, routes && ` · ${routes}`);
  return anchor(isGroup ? "a.box.group" : "a.box", href, element("b", name), note);
}

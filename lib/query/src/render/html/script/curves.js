// The arrows of a diagram. They go through the gaps between boxes, since one that passed behind a box would seem to
// start there.

/** @import {Arrow, Box} from "./grouping.js" */
import { svgElement, withAttributes } from "./dom.js";

/** @typedef {{left: number, right: number, middle: number, top: number, foot: number}} Frame */
/** @typedef {[x: number, y: number]} Point */

const ARROW_HEAD = 6;

/** @param {Arrow[]} arrows @param {Map<Box, HTMLElement>} links @param {Box | undefined} chosen */
export function curves(arrows, links, chosen) {
  const frames = new Map([...links].map(([box, link]) => [box, frameOf(link)]));
  const inReadingOrder = [...frames.values()].sort((a, b) => a.top - b.top || a.left - b.left);
  const lines = [...Map.groupBy(inReadingOrder, (frame) => frame.top).values()];
  const order = [...frames.keys()];
  return arrows.map((arrow) => {
    const [from, to] = /** @type {Frame[]} */ ([frames.get(arrow.from), frames.get(arrow.to)]);
    // The arrows to one box share a lane, and those to others mostly do not.
    const lane = (((order.indexOf(arrow.to) + Number(arrow.isRequest) * 2) % 5) - 2) / 3;
    const points = route(from, to, lines, lane);
    const [[x, tip], arrives] = [points[points.length - 1], to.top > from.top ? 1 : -1];
    const end = tip - arrives * ARROW_HEAD;
    points[points.length - 1][1] = end;
    const steps = points.slice(1).map(([x2, y2], place) => {
      const [x1, y1] = points[place];
      const turn = from.top === to.top ? y2 + 12 : (y1 + y2) / 2;
      return `C${x1} ${turn} ${x2} ${turn} ${x2} ${y2}`;
    });
    const state = !chosen ? "" : arrow.from === chosen ? "uses" : "used";
    const group = withAttributes(svgElement("g"), { class: arrow.isRequest ? "requests" : "", "data-state": state });
    group.append(
      withAttributes(svgElement("path"), { d: `M${points[0].join(" ")}${steps.join("")}` }),
      withAttributes(svgElement("polygon"), { points: `${x - 3.5},${end} ${x + 3.5},${end} ${x},${tip}` }),
    );
    return group;
  });
}

/** @param {HTMLElement} link @returns {Frame} */
function frameOf({ offsetLeft: left, offsetTop: top, offsetWidth: width, offsetHeight: height }) {
  return { left, right: left + width, middle: left + width / 2, top, foot: top + height };
}

/** @param {Frame} from @param {Frame} to @param {Frame[][]} lines @param {number} lane From -1 to 1.
 * @returns {Point[]} */
function route(from, to, lines, lane) {
  const isDown = to.top > from.top;
  const between = lines.filter(([{ top }]) => top > Math.min(from.top, to.top) && top < Math.max(from.top, to.top));
  /** @type {Point[]} */
  const points = [];
  let x = from.middle;
  for (const line of isDown ? between : between.reverse()) {
    x = gapNear(x + (to.middle - x) / 3, line, lane);
    const sides = [line[0].top, line[0].foot];
    points.push(...(isDown ? sides : sides.reverse()).map((y) => /** @type {Point} */ ([x, y])));
  }
  // Each end leans towards where the arrow goes, so that the arrows of one box fan out.
  const leaning = (/** @type {Frame} */ own, /** @type {number} */ other) =>
    own.middle + Math.tanh((other - own.middle) / 300) * 0.4 * (own.right - own.left);
  return [
    [leaning(from, points[0]?.[0] ?? to.middle), to.top < from.top ? from.top : from.foot],
    ...points,
    [leaning(to, x), isDown ? to.top : to.foot],
  ];
}

/** @param {number} x @param {Frame[]} line From left to right. @param {number} lane */
function gapNear(x, line, lane) {
  const inner = line.slice(1).map(({ left }, place) => {
    const { right } = line[place];
    return (left + right + lane * (left - right) * 0.8) / 2;
  });
  const [first, last] = [line[0].left - 12 + lane * 9, line[line.length - 1].right + 12 + lane * 9];
  const gaps = [Math.min(x, first), ...inner, Math.max(x, last)];
  return gaps.reduce((a, b) => (Math.abs(b - x) < Math.abs(a - x) ? b : a));
}

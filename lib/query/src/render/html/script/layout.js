// Puts boxes in rows so that arrows point down, and picks the arrows that show the shape. Start at `layOut`.

/** @import {Arrow, Box} from "./grouping.js" */

/** A client stands above its server, even if the server's build packs the client. */
const REQUEST_WEIGHT = 1000;

/**
 * Boxes without arrows are in no row. Requests are essential, and so is a use that points down, unless a longer way
 * leads to the same box.
 *
 * @param {Box[]} boxes
 * @param {Arrow[]} arrows
 * @returns {{rows: Box[][], essential: Arrow[]}}
 */
export function layOut(boxes, arrows) {
  const linked = new Set(arrows.flatMap((arrow) => [arrow.from, arrow.to]));
  const order = bottomUp(
    boxes.filter((box) => linked.has(box)),
    arrows,
  );
  const leaving = Map.groupBy(arrows, (arrow) => arrow.from);
  /** @type {Map<Box, {height: number, below: Set<Box>}>} */
  const placed = new Map();
  const essential = arrows.filter((arrow) => arrow.isRequest);
  for (const box of order) {
    const down = (leaving.get(box) ?? []).filter((arrow) => placed.has(arrow.to));
    const further = new Set(down.flatMap((arrow) => [...(placed.get(arrow.to)?.below ?? [])]));
    essential.push(...down.filter((arrow) => !arrow.isRequest && !further.has(arrow.to)));
    const height = Math.max(-1, ...down.map((arrow) => placed.get(arrow.to)?.height ?? 0)) + 1;
    placed.set(box, { height, below: new Set([...further, ...down.map((arrow) => arrow.to)]) });
  }
  const rows = [...Map.groupBy(order, (box) => placed.get(box)?.height ?? 0)].sort(([a], [b]) => b - a);
  return {
    rows: untangled(
      rows.map(([, row]) => row),
      essential,
    ),
    essential,
  };
}

/** Each box after those that it needs. A cycle is cut where that turns the least weight upward.
 * @param {Box[]} boxes @param {Arrow[]} arrows */
function bottomUp(boxes, arrows) {
  const left = new Map(boxes.map((box) => [box, { needs: 0, needed: 0 }]));
  const weigh = (/** @type {Arrow[]} */ some, /** @type {number} */ sign) => {
    for (const { from, to, weight, isRequest } of some) {
      const change = sign * weight * (isRequest ? REQUEST_WEIGHT : 1);
      const [user, used] = [left.get(from), left.get(to)];
      if (user && used) {
        user.needs += change;
        used.needed += change;
      }
    }
  };
  weigh(arrows, 1);
  const order = [];
  while (left.size > 0) {
    const shares = [...left].map(([box, it]) => ({ box, share: it.needs / (it.needs + it.needed || 1) }));
    const { box } = shares.reduce((a, b) => (b.share < a.share ? b : a));
    const own = arrows.filter((arrow) => arrow.from === box || arrow.to === box);
    weigh(own, -1);
    left.delete(box);
    order.push(box);
  }
  return order;
}

/** Moves each box towards the middle of its neighbours, a few times over. @param {Box[][]} rows @param {Arrow[]} arrows */
function untangled(rows, arrows) {
  const ends = arrows.flatMap(({ from, to }) => [
    [from, to],
    [to, from],
  ]);
  const neighbours = Map.groupBy(ends, ([own]) => own);
  const offsets = (/** @type {Box[]} */ row) => row.map((box, at) => /** @type {const} */ ([box, at - row.length / 2]));
  const places = new Map(rows.flatMap(offsets));
  const pull = (/** @type {Box} */ box) => {
    const others = neighbours.get(box) ?? [];
    return others.reduce((sum, [, other]) => sum + (places.get(other) ?? 0), 0) / (others.length || 1);
  };
  for (const row of [rows, rows.toReversed(), rows, rows.toReversed()].flat()) {
    for (const [box, offset] of offsets(row.sort((a, b) => pull(a) - pull(b)))) {
      places.set(box, offset);
    }
  }
  return rows;
}

// Reads the graph that `graph.rs` wrote, when a view first needs it.

import { dataIn } from "./data.js";

/**
 * @typedef {object} MapNode
 * @property {number} index
 * @property {string} kind
 * @property {string} word What it is in its own language.
 * @property {string} key Its id without its file. That of a file is its path.
 * @property {string} name
 * @property {number} line 0 if it has none.
 * @property {MapNode | undefined} file
 * @property {MapNode | undefined} component
 * @property {MapNode | undefined} parent
 * @property {?string} role Of a file: `product`, `test` or `other`.
 * @property {?string} status Of a file.
 */

/** @typedef {{name: string, carries: boolean, isSure: boolean}} Relation */
/** `line` is in the file of `from`. @typedef {{from: MapNode, to: MapNode, relation: Relation, line: number}} Link */
/** @typedef {{name: string, reason: string, count: number, candidates: MapNode[]}} Unresolved */

/**
 * @typedef {object} Part
 * @property {number} nodes
 * @property {number} links
 * @property {Pick<MapNode, "kind" | "word" | "role" | "status">[]} sorts
 * @property {Relation[]} relations
 * @property {string} numbers
 * @property {string} texts
 * @property {[number, string, string][]} facts
 * @property {[number, string, string, number, number[]][]} unresolved
 */

const DIGIT_VALUES = new Uint8Array(128);
for (const [value, digit] of [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"].entries()) {
  DIGIT_VALUES[digit.charCodeAt(0)] = value;
}

/** @template T @param {() => T} make @returns {() => T} */
export function once(make) {
  /** @type {T | undefined} */
  let value;
  return () => {
    value ??= make();
    return value;
  };
}

export const graph = once(
  () =>
    new Graph(
      dataIn("graph")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    ),
);

class Graph {
  /** @type {MapNode[]} */
  nodes = [];
  /** @type {Relation[]} */
  #relations = [];
  #ofKind = once(() => Map.groupBy(this.nodes, (node) => node.kind));
  #members = once(() => Map.groupBy(this.nodes, (node) => node.parent));
  #inFile = once(() => Map.groupBy(this.nodes, (node) => (node.kind === "file" ? undefined : node.file)));
  /** @type {Map<MapNode | undefined, Map<string, MapNode>>} */
  #keys = new Map();
  #links;
  #facts;
  #unresolved;

  /** @param {Part[]} parts */
  constructor(parts) {
    const column = (/** @type {"nodes" | "links"} */ of) => new Int32Array(parts.reduce((n, it) => n + it[of], 0));
    // The links of a node form two chains, which hold each link's place from 1.
    const [from, to, relation, line, nextIn, nextOut] = Array.from({ length: 6 }, () => column("links"));
    const [firstIn, firstOut, files, owners, parents] = Array.from({ length: 5 }, () => column("nodes"));
    this.#links = { from, to, relation, line, nextIn, nextOut, firstIn, firstOut, size: 0 };
    for (const part of parts) {
      this.#read(part, files, owners, parents);
    }
    const componentNodes = this.ofKind("component");
    for (const node of this.nodes) {
      node.file = this.nodes[files[node.index] - 1];
      node.component = componentNodes[owners[node.index] - 1];
      node.parent = parents[node.index] === node.index ? undefined : this.nodes[parents[node.index]];
    }
    const [facts, unresolved] = [parts.flatMap((part) => part.facts), parts.flatMap((part) => part.unresolved)];
    this.#facts = Map.groupBy(facts, (fact) => fact[0]);
    this.#unresolved = Map.groupBy(unresolved, (use) => use[0]);
  }

  /** @param {Part} part @param {Int32Array} files @param {Int32Array} owners @param {Int32Array} parents */
  #read({ nodes, sorts, relations, numbers, texts }, files, owners, parents) {
    const [lines, links, firstRelation] = [texts.split("\n"), this.#links, this.#relations.length];
    this.#relations.push(...relations);
    let [digitsRead, linesRead, key, file, owner, line] = [0, 0, "", 0, 0, 0];
    const number = () => {
      let value = 0;
      for (let shift = 0, digit = 32; digit >= 32; shift += 5) {
        digit = DIGIT_VALUES[numbers.charCodeAt(digitsRead++)];
        value |= (digit & 31) << shift;
      }
      return value;
    };
    const difference = () => {
      const value = number();
      return value & 1 ? -(value >> 1) : value >> 1;
    };
    for (let index = this.nodes.length, end = index + nodes; index < end; index++) {
      const { kind, word, role, status } = sorts[number()];
      key = key.slice(0, number()) + lines[linesRead++];
      const length = number();
      const name = length > 0 ? key.slice(-length) : lines[linesRead++];
      files[index] = file += difference();
      owners[index] = owner += difference();
      line += difference();
      parents[index] = index + difference();
      const holders = { file: undefined, component: undefined, parent: undefined };
      this.nodes.push({ index, kind, word, role, status, key, name, line, ...holders });
      for (let left = number(), from = index; left > 0; left--) {
        const link = links.size++;
        links.from[link] = from += difference();
        links.to[link] = index;
        links.relation[link] = firstRelation + number();
        links.line[link] = number();
        links.nextIn[link] = links.firstIn[index];
        links.nextOut[link] = links.firstOut[from];
        links.firstIn[index] = links.firstOut[from] = link + 1;
      }
    }
  }

  /** The links that arrive at a node, or those that leave it. @param {MapNode} node @param {boolean} isIncoming */
  links(node, isIncoming) {
    const links = this.#links;
    const [first, next] = isIncoming ? [links.firstIn, links.nextIn] : [links.firstOut, links.nextOut];
    /** @type {Link[]} */
    const found = [];
    for (let link = first[node.index] - 1; link >= 0; link = next[link] - 1) {
      const [from, to] = [this.nodes[links.from[link]], this.nodes[links.to[link]]];
      const line = from.line + Math.max(links.line[link] - 1, 0);
      found.push({ from, to, relation: this.#relations[links.relation[link]], line });
    }
    return found.reverse();
  }

  /** @param {string} kind */
  ofKind(kind) {
    return this.#ofKind().get(kind) ?? [];
  }

  /** @param {MapNode} node */
  members(node) {
    return this.#members().get(node) ?? [];
  }

  /** Names and values. @param {MapNode} node */
  facts(node) {
    return new Map(this.#facts.get(node.index)?.map(([, name, value]) => [name, value]));
  }

  /** @param {MapNode} node @returns {Unresolved[]} */
  unresolved(node) {
    return (this.#unresolved.get(node.index) ?? []).map(([, name, reason, count, indexes]) => {
      return { name, reason, count, candidates: indexes.map((index) => this.nodes[index]) };
    });
  }

  /** @param {string} text An id. Both its path and its key may hold a `#`. */
  withId(text) {
    const id = text.replaceAll("\n", "\\n").replaceAll("\t", "\\t");
    let found = this.#withKey(undefined, id);
    for (let mark = id.indexOf("#"); !found && mark >= 0; mark = id.indexOf("#", mark + 1)) {
      const file = this.#withKey(undefined, id.slice(0, mark));
      found = file && this.#withKey(file, id.slice(mark + 1));
    }
    return found;
  }

  /** @param {MapNode | undefined} file @param {string} key */
  #withKey(file, key) {
    const nodes = this.#inFile().get(file) ?? [];
    const keys = this.#keys.get(file) ?? new Map(nodes.map((node) => [node.key, node]));
    this.#keys.set(file, keys);
    return keys.get(key);
  }
}

/** @param {MapNode} node */
export function idOf(node) {
  return node.file && node.kind !== "file" ? `${node.file.key}#${node.key}` : node.key;
}

/** The shortest name that tells a reader which node is meant, beside its place. @param {MapNode} node */
export function labelOf(node) {
  // A key numbers the nodes that share a name, but their lines say more.
  return node.kind === "symbol" && !node.key.startsWith("<") ? node.key.replace(/~\d+(?=\.|$)/g, "") : node.name;
}

/** @param {MapNode} node */
export function isInTests(node) {
  return node.file?.role === "test" || node.kind === "test";
}

// Makes elements. Text from the repository only ever becomes a text node, or the encoded fragment of a link.

/** What is false or missing is left out. @typedef {Node | string | false | null | undefined} Child */

/** @param {string} selector A tag and its classes, such as `div.card`. @param {Child[]} children */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const result = document.createElement(tag);
  result.classList.add(...classes);
  result.append(...present(children));
  return result;
}

/** @param {string} tag */
export function svgElement(tag) {
  return document.createElementNS("http://www.w3.org/2000/svg", tag);
}

/** @param {Child[]} children */
export function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/** @template {Element} T @param {T} target @param {Record<string, string | number>} attributes */
export function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    target.setAttribute(name, String(value));
  }
  return target;
}

/** @param {string} selector @param {string} href @param {Child[]} children */
export function anchor(selector, href, ...children) {
  return withAttributes(element(selector, ...children), { href });
}

/** @param {string} selector @param {string} text @param {() => void} act */
export function button(selector, text, act) {
  const result = withAttributes(element(selector, text), { type: "button" });
  result.addEventListener("click", act);
  return result;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** Has a screen reader say something. @param {string} text */
export function announce(text) {
  byId("status").textContent = text;
}

// The keyboard: `/` for the search box, and the arrow keys through its results.

/** @param {HTMLInputElement} box */
export function listenToKeys(box) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) {
      return;
    }
    const results = [...document.querySelectorAll(".results > li")].map((item) => item.querySelector("a, button"));
    const stops = /** @type {HTMLElement[]} */ ([box, ...results]);
    const place = stops.indexOf(/** @type {HTMLElement} */ (event.target));
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "/" && place !== 0) {
      box.focus();
      box.select();
    } else if (event.key === "Enter" && place === 0) {
      stops[1]?.click();
    } else if (step && place >= 0 && stops[place + step]) {
      stops[place + step].focus();
    } else {
      return;
    }
    event.preventDefault();
  });
}

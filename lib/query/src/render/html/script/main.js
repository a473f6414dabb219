// Shows the view that the address names, and keeps the address, the search box and the tabs in step.

/** @import {Address} from "./address.js" */
/** @import {View} from "./parts.js" */
import { addressOf, currentAddress, recalled, remember } from "./address.js";
import { summary } from "./data.js";
import { anchor, byId, element, present, withAttributes } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { requestsByFate } from "./requests.js";
import { answerView } from "./views/answer.js";
import { coverageView } from "./views/coverage.js";
import { nodeView } from "./views/node.js";
import { overviewView } from "./views/overview.js";
import { resultsView } from "./views/results.js";
import { routesView } from "./views/routes.js";
import { servicesView } from "./views/services.js";
import { unansweredView } from "./views/unanswered.js";
import { figure } from "./words.js";

const { question } = summary;
const HOME = question ? "answer" : "overview";

/** @type {Record<string, (address: Address) => View>} */
const VIEWS = {
  ...(question && { answer: () => answerView(question) }),
  overview: ({ subject }) => overviewView(subject),
  routes: ({ subject }) => routesView(subject),
  unanswered: ({ subject }) => unansweredView(subject),
  services: servicesView,
  coverage: coverageView,
  search: ({ subject, only }) => resultsView(subject, only),
  node: ({ subject }) => nodeView(subject),
};

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const TAB_TITLES = {
  overview: "Overview",
  routes: "Routes",
  unanswered: "Unanswered",
  services: "Services",
  coverage: "Coverage",
};
const tabs = new Map(
  Object.entries({ ...(question && { answer: "Answer" }), ...TAB_TITLES }).map(([view, title]) => [
    view,
    anchor("a.tab", addressOf(view), title),
  ]),
);

/** This script runs before the graph, which is most of the page, has been loaded. */
const loaded = new Promise((resolve) => {
  if (document.readyState === "loading") {
    document.addEventListener("DOMContentLoaded", resolve);
  } else {
    resolve(undefined);
  }
});

byId("title").textContent = summary.title;
byId("sections").append(...tabs.values());
byId("provenance").textContent = `Mapped by forge from the source alone. Snapshot ${summary.provenance}`;
history.scrollRestoration = "manual";
listenToKeys(searchBox);
searchBox.addEventListener("input", followSearchBox);
searchBox.addEventListener("paste", openPastedLink);
addEventListener("popstate", () => showView(true));
addEventListener("scrollend", () => remember("scroll", scrollY));
byId("main").addEventListener("click", rememberLink);
showView(false);
loaded.then(() => requestAnimationFrame(() => setTimeout(markUnserved)));

/** @param {boolean} movesFocus */
async function showView(movesFocus) {
  if (knownAddress().view !== "overview") {
    await loaded;
  }
  const address = knownAddress();
  const [name, view] = [address.view, VIEWS[address.view](address)];
  document.title = [location.hash && view.title, summary.title, "forge map"].filter(Boolean).join(" · ");
  byId("main").replaceChildren(...present(view.content));
  for (const [own, tab] of tabs) {
    withAttributes(tab, { "aria-current": own === (view.section ?? name) ? "page" : "false" });
  }
  const text = name === "search" ? address.subject : "";
  if (searchBox.value.trim() !== text) {
    searchBox.value = text;
  }
  if (movesFocus) {
    const left = byId("main").querySelectorAll("a")[recalled("link") ?? -1];
    (left ?? byId("main").querySelector("h1"))?.focus({ preventScroll: true });
  }
  scrollTo(0, recalled("scroll") ?? 0);
}

/** @returns {Address} */
function knownAddress() {
  const address = currentAddress();
  return Object.hasOwn(VIEWS, address.view) ? address : { view: HOME, subject: "", only: "" };
}

/** A search is one entry in the history, however many keys it takes. */
function followSearchBox() {
  const [text, { view, only }] = [searchBox.value.trim(), currentAddress()];
  if (view === "search") {
    history.replaceState(null, "", text ? addressOf("search", text, only) : addressOf(HOME));
  } else if (text) {
    history.pushState(null, "", addressOf("search", text));
  } else {
    return;
  }
  showView(false);
}

/** A link that someone sent names their copy of the file, so only its view counts. @param {ClipboardEvent} event */
function openPastedLink(event) {
  const text = event.clipboardData?.getData("text").trim() ?? "";
  const [, fragment, view] = /^(?:[^#]*\.html?)?(#([a-z]+)(?:[/?]\S*)?)$/.exec(text) ?? [];
  if (fragment && Object.hasOwn(VIEWS, view)) {
    event.preventDefault();
    location.assign(fragment);
  }
}

/** Going back returns to the link that was taken. @param {MouseEvent} event */
function rememberLink({ target }) {
  const link = target instanceof Element && target.closest("a");
  if (link) {
    remember("link", [...byId("main").querySelectorAll("a")].indexOf(link));
    remember("scroll", scrollY);
  }
}

/** This reads the graph, and so waits until the first view has been painted. */
function markUnserved() {
  const unserved = requestsByFate().product.get("unserved");
  if (unserved) {
    const note = element("span.unseen", " that nothing serves");
    tabs.get("unanswered")?.append(" ", element("span.badge.unserved", figure(unserved.length), note));
  }
}

// The requests that reach no handler, with those that nothing serves apart from those that forge could not follow.

/** @import {MapNode} from "../graph.js" */
/** @import {View} from "../parts.js" */
/** @import {Fate} from "../requests.js" */
import { addressOf } from "../address.js";
import { anchor, element } from "../dom.js";
import { chips, growingList, panel, viewHead } from "../parts.js";
import { reasonOf, reasonText, requestRow, requestsByFate } from "../requests.js";
import { capitalised, count, figure, spoken } from "../words.js";

/** @type {{fate: Fate, title: string, lead: string}[]} */
const UNANSWERED_LISTS = [
  {
    fate: "unserved",
    title: "Nothing serves them",
    lead: "forge followed these, and no endpoint in the map fits. They fail unless something outside the map serves them.",
  },
  { fate: "unfollowed", title: "Not followed", lead: "forge could not follow these, so they may well be served." },
  { fate: "foreign", title: "To other sites", lead: "These leave the repository." },
];

/** @param {string} wanted @returns {View} */
export function unansweredView(wanted) {
  const { total, product, tests } = requestsByFate();
  const linked = product.get("linked")?.length ?? 0;
  const lists = [
    ...UNANSWERED_LISTS.map((list) => ({ ...list, key: String(list.fate), requests: product.get(list.fate) ?? [] })),
    {
      key: "tests",
      title: "Made by tests",
      lead: "A test may ask for what is not there on purpose, or have a mock answer it.",
      requests: UNANSWERED_LISTS.flatMap((list) => tests.get(list.fate) ?? []),
    },
  ];
  const chosen = lists.find((it) => it.key === wanted) ?? lists.find((it) => it.requests.length > 0) ?? lists[0];
  const choices = lists.map(({ key, title, requests }) => {
    return { title, total: requests.length, href: addressOf("unanswered", key), isCurrent: key === chosen.key };
  });
  const share = `${figure(linked)} of ${count(total, "request")} outside tests ${linked === 1 ? "reaches" : "reach"} an endpoint.`;
  const shares = /** @type {Fate[]} */ (["linked", "unserved", "unfollowed", "foreign"]).flatMap((fate) => {
    const piece = element(`span.${fate}`);
    piece.style.flexGrow = String(product.get(fate)?.length);
    return product.has(fate) ? [piece] : [];
  });
  const gaps = anchor("a", addressOf("coverage"), "See what the map leaves out.");
  const content = [
    viewHead("Unanswered requests", element("p", share), total > 0 && element("div.bar", ...shares)),
    chips("Lists", choices),
    element("p.note", ...(chosen.requests.length > 0 ? [chosen.lead, " "] : ["No such request is known. "]), gaps),
    ...reasonPanels(chosen.requests),
  ];
  return { title: "Unanswered requests", content };
}

/** The commonest reason first. @param {MapNode[]} requests */
function reasonPanels(requests) {
  const groups = [...Map.groupBy(requests, reasonOf)].sort(([, a], [, b]) => b.length - a.length);
  return groups.map(([reason, some]) => {
    const list = growingList(reason, some, requestRow, groups.length > 1 ? 10 : 40);
    return panel(capitalised(spoken(reason)), some.length, element("p.note", reasonText(reason)), list);
  });
}

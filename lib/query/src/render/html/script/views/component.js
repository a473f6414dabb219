// One component: what uses it, what it uses, and what it holds.

/** @import {Component} from "../data.js" */
/** @import {MapNode} from "../graph.js" */
/** @import {View} from "../parts.js" */
import { addressOf } from "../address.js";
import { summary } from "../data.js";
import { anchor, element } from "../dom.js";
import { graph, isInTests } from "../graph.js";
import { groupName, groupsAround } from "../grouping.js";
import { crumbs, folded, growingList, listPanel, nodeEntry, panel, pathText, viewHead } from "../parts.js";
import { count, tally } from "../words.js";
import { endpointRow } from "./routes.js";

/** @param {MapNode} node @param {Component} component @returns {View} */
export function componentView(node, component) {
  const own = (/** @type {string} */ kind) =>
    graph()
      .ofKind(kind)
      .filter((it) => it.component === node);
  const head = viewHead(
    component.name,
    pathText(`${component.root || "."}/`),
    element("div.line", stackTags(component), element("span", tally(component.counts))),
  );
  const side = (/** @type {string} */ title, /** @type {Component[]} */ others, /** @type {string} */ none) =>
    listPanel(title, others, componentEntry) || panel(title, undefined, element("p.note", none));
  const sides = element(
    "div.columns",
    element("div.stack", side("Used by", component.users, "No other component is known to use it.")),
    element(
      "div.stack",
      listPanel("Sends requests to", component.requests, componentEntry),
      side("Uses", component.uses, "It is not known to use the code of another component."),
    ),
  );
  const content = [
    groupCrumbs(groupsAround(`${component.root}/`)),
    head,
    sides,
    listPanel("Pages", own("page"), nodeEntry),
    listPanel(
      "Endpoints",
      own("endpoint").filter((it) => !isInTests(it)),
      endpointRow,
    ),
    listPanel("Packages", own("package"), nodeEntry),
    filesPanel(own("file")),
  ];
  return { title: component.name, section: "overview", content };
}

/** @param {MapNode[]} files */
function filesPanel(files) {
  const directories = [...Map.groupBy(files, (file) => file.key.slice(0, -file.name.length) || "./")];
  const draw = (/** @type {[string, MapNode[]]} */ [directory, inside]) =>
    folded(directory, count(inside.length, "file"), () => growingList(directory, inside, nodeEntry, 50));
  return files.length > 0 && panel("Files", files.length, growingList("directories", directories, draw, 20));
}

/** @param {string[]} prefixes */
export function groupCrumbs(prefixes) {
  return crumbs(prefixes.map((it) => anchor("a", addressOf("overview", it), groupName(it) || summary.title)));
}

/** @param {Component} component */
export function componentLink(component) {
  return anchor("a.name", addressOf("node", component.id), component.name);
}

/** @param {Component} component */
export function componentEntry(component) {
  const line = element("div.line", componentLink(component), element("small", tally(component.counts)));
  return element("div.entry", line, pathText(`${component.root || "."}/`));
}

/** @param {Component} component */
export function stackTags(component) {
  return element("span.tags", ...component.stacks.map((stack) => element("span", stack)));
}

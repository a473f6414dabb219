// The shape of the repository, or of one group of its components. It is drawn before the graph is read.

/** @import {Component} from "../data.js" */
/** @import {View} from "../parts.js" */
import { addressOf } from "../address.js";
import { components, summary } from "../data.js";
import { shapeDiagram } from "../diagram.js";
import { anchor, element } from "../dom.js";
import { boxesUnder, componentsUnder, groupName, groupsAround } from "../grouping.js";
import { listPanel, missingView, pathText, viewHead } from "../parts.js";
import { count, tally } from "../words.js";
import { componentEntry, componentLink, groupCrumbs, stackTags } from "./component.js";

/** @param {string} prefix @returns {View} */
export function overviewView(prefix) {
  const members = componentsUnder(prefix);
  if (prefix && members.length === 0) {
    return missingView(prefix);
  }
  const title = groupName(prefix) || "Overview";
  const lead = prefix ? `${count(members.length, "component")} under ${prefix}` : summary.overview.summary;
  const content = [
    prefix && groupCrumbs(groupsAround(prefix).filter((outer) => outer !== prefix)),
    viewHead(title, element("p", lead)),
    members.length > 1 && element("div.card", shapeDiagram(boxesUnder(prefix))),
    prefix && outsiders(members),
    listPanel("Components", members, componentRow, 12),
    !prefix && element("div.columns", startingPoints("entry-point"), startingPoints("central")),
  ];
  return { title, content };
}

/** What the diagram of a group cannot show. @param {Component[]} members */
function outsiders(members) {
  const inside = new Set(members);
  const outside = (/** @type {Component[]} */ others) => {
    const all = new Set(others);
    return components.filter((other) => all.has(other) && !inside.has(other));
  };
  const [users, used] = [members.flatMap((it) => it.users), members.flatMap((it) => [...it.uses, ...it.requests])];
  return element(
    "div.columns",
    listPanel("Used from outside by", outside(users), componentEntry, 4),
    listPanel("Uses outside", outside(used), componentEntry, 4),
  );
}

/** @param {Component} component */
function componentRow(component) {
  const name = element("div.line", componentLink(component), stackTags(component));
  const uses = new Set([...component.uses, ...component.requests]).size;
  return element(
    "div.component",
    element("div.entry", name, pathText(`${component.root || "."}/`)),
    element("span", tally(component.counts)),
    element(
      "small",
      [uses && `uses ${uses}`, component.users.length && `used by ${component.users.length}`]
        .filter(Boolean)
        .join(" · "),
    ),
  );
}

/** @param {string} role */
function startingPoints(role) {
  const rows = summary.overview.rows.filter((row) => row.role === role);
  return listPanel(rows[0]?.heading, rows, (row) => {
    const name = anchor("a.name", addressOf("node", row.id), row.name);
    const line = element("div.line", name, row.importers && element("small", count(row.importers, "importer")));
    return element("div.entry", line, pathText(row.file ?? "", row.kind === "file" ? 0 : row.location?.line));
  });
}

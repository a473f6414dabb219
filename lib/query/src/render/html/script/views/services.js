// The services that each file declares. Those of tests, examples and CI are folded away.

/** @import {MapNode} from "../graph.js" */
/** @import {View} from "../parts.js" */
import { element } from "../dom.js";
import { graph, isInTests } from "../graph.js";
import { factLine, folded, growingList, nodeLink, pathText, viewHead } from "../parts.js";
import { count, isAuxiliary, relationTitle } from "../words.js";

/** @typedef {[string, MapNode[]]} ServiceFile */

/** @param {MapNode} service */
export function isMainService(service) {
  return !isInTests(service) && !isAuxiliary(service.file?.key ?? "");
}

/** @returns {View} */
export function servicesView() {
  const all = graph().ofKind("container-service");
  const [main, others] = [all.filter(isMainService), all.filter((service) => !isMainService(service))];
  const lead = all.length > 0 ? "These are declared, which proves neither traffic nor health." : "No service is known.";
  const rest = () => fileList("other services", others);
  const content = [
    viewHead("Services", element("p", lead)),
    fileList("services", main),
    others.length > 0 &&
      element("div.card", folded("For tests, examples and CI", count(others.length, "service"), rest)),
  ];
  return { title: "Services", content };
}

/** The files nearest the top come first. @param {string} key @param {MapNode[]} services */
function fileList(key, services) {
  const files = [...Map.groupBy(services, (service) => service.file?.key ?? "")];
  files.sort(([a], [b]) => a.split("/").length - b.split("/").length);
  const draw = (/** @type {ServiceFile} */ [path, inside]) =>
    element("section", element("h2", pathText(path)), element("div.grid", ...inside.map(serviceCard)));
  return growingList(key, files, draw, 10, "ul.stack.services");
}

/** @param {MapNode} service */
function serviceCard(service) {
  const facts = [...graph().facts(service)].filter(([name]) => ["image", "ports", "profiles"].includes(name));
  // Of what a service builds, its component says the most.
  const links = graph()
    .links(service, false)
    .filter((link) => !["file", "build-stage", "image"].includes(link.to.kind));
  return element(
    "article.card",
    element("h3", nodeLink(service)),
    ...facts.map(([name, value]) => factLine(name, [element("code", value)])),
    ...[...Map.groupBy(links, (link) => link.relation.name)].map(([relation, some]) => {
      const names = some.map((link) => nodeLink(link.to));
      return factLine(relationTitle(relation, false).toLowerCase(), names);
    }),
  );
}

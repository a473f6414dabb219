// Draws the map that the page holds as JSON. Text from the repository only ever becomes a text node or a title.

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {string} summary
 * @property {string} provenance
 * @property {string | null} answer
 * @property {Component[]} components
 * @property {Service[]} services
 * @property {{pages: Stop[], requests: Stop[], endpoints: Stop[]}} flows
 * @property {[Counts, ...Gap[]]} coverage
 */

/**
 * @typedef {object} Component
 * @property {string} id
 * @property {string} name
 * @property {string} root
 * @property {string[]} stacks
 * @property {number} files
 * @property {number} pages
 * @property {number} endpoints
 * @property {number} tests
 * @property {string[]} dependsOn
 * @property {string[]} requests
 */

/** @typedef {{name: string, place: string, facts: [string, string][], links: Link[]}} Service */
/** @typedef {{relation: string, name: string}} Link */
/** @typedef {{name: string, code: string, place: string, next: number[], unresolved: string | null}} Stop */
/** @typedef {{found: number, analyzed: number, unsupported: number, errors: number, ignored: number}} Counts */
/** @typedef {{type: string} & Partial<Record<"adapter" | "message" | "file" | "path" | "reason", string>>} Gap */

/** A request, its endpoint, or both. @typedef {{request?: Stop, endpoint?: Stop, text: string}} Hop */
/** A page, or a heading for hops that no page has. @typedef {{page?: Stop, title: string, hops: Hop[]}} Flow */
/** @typedef {(text: string) => boolean} Filter */
/** @typedef {{title: string, total?: number, isSmall?: boolean, body: HTMLElement}} Section */

/** How many entries a list shows at first. A page that drew a large map whole would be slow to search. */
const FIRST = { cards: 12, flows: 20, hops: 6, gaps: 100 };

/** @type {Data} */
const data = JSON.parse(byId("data").textContent);
const search = /** @type {HTMLInputElement} */ (byId("search"));
const componentNames = new Map(data.components.map((component) => [component.id, component.name]));
const flows = gatherFlows();

document.title = `${data.title} · forge map`;
byId("title").textContent = data.title;
byId("provenance").textContent = `Mapped by forge from the source alone. Snapshot ${data.provenance}`;
search.addEventListener("input", draw);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.select();
  }
});
draw();

function draw() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {Filter} */
  const fits = (text) => words.every((word) => text.includes(word));
  const all = [answerSection(fits), componentSection(fits), serviceSection(fits), flowSection(fits), gapSection(fits)];
  const sections = all.filter((section) => section.total !== 0);
  byId("summary").textContent = sections.length > 0 ? data.summary : "Nothing in the map fits this search.";
  byId("sections").replaceChildren(
    ...sections.map(({ title, total }) =>
      Object.assign(element("a", title, " ", element("small", String(total ?? ""))), {
        href: `#${title.toLowerCase()}`,
      }),
    ),
  );
  byId("main").replaceChildren(
    ...sections.map(({ title, isSmall, body }) =>
      Object.assign(element(isSmall ? "section.small" : "section", element("h2", title), body), {
        id: title.toLowerCase(),
      }),
    ),
  );
}

/** @param {Filter} fits @returns {Section} */
function answerSection(fits) {
  const lines = (data.answer?.split("\n") ?? []).filter((line) => fits(line.toLowerCase()));
  return { title: "Answer", total: lines.length > 0 ? undefined : 0, body: element("pre.card", lines.join("\n")) };
}

/** @param {Filter} fits @returns {Section} */
function componentSection(fits) {
  const found = data.components.filter((it) => fits(searchable(it.name, it.root, ...it.stacks)));
  return cardSection("Components", found, (it) => {
    const numbers = Object.entries({ file: it.files, page: it.pages, endpoint: it.endpoints, test: it.tests });
    const counts = numbers.filter(([, number]) => number > 0).map(([noun, number]) => count(number, noun));
    const names = (/** @type {string[]} */ ids) => ids.map((id) => componentNames.get(id) ?? id);
    return [
      element("h3", it.name, " ", element("small", `${it.root}/`)),
      element("div.tags", ...it.stacks.map((adapter) => element("span", adapter))),
      element("div", counts.join(" · ")),
      ...fact("depends on", names(it.dependsOn)),
      ...fact("requests", names(it.requests)),
    ];
  });
}

/** @param {Filter} fits @returns {Section} */
function serviceSection(fits) {
  const found = data.services.filter((it) => fits(searchable(it.name, it.place, ...it.links.map((link) => link.name))));
  return cardSection("Services", found, (it) => [
    element("h3", it.name, " ", element("small", it.place)),
    ...it.facts.flatMap(([name, value]) => fact(name, [value])),
    ...[...Map.groupBy(it.links, (link) => link.relation)].flatMap(([relation, links]) =>
      fact(
        relation.replace("-", " "),
        links.map((link) => link.name),
      ),
    ),
  ]);
}

/**
 * @template T
 * @param {string} title
 * @param {T[]} entries
 * @param {(entry: T) => HTMLElement[]} content
 * @returns {Section}
 */
function cardSection(title, entries, content) {
  const body = list("div.grid", entries, FIRST.cards, (entry) => element("article.card", ...content(entry)));
  return { title, total: entries.length, isSmall: entries.length <= 3, body };
}

/** A labelled list, or nothing if it is empty. @param {string} label @param {string[]} values */
function fact(label, values) {
  const facts = list("div.fact", values, FIRST.hops, (value) => element("code", value));
  facts.prepend(element("small", label));
  return values.length > 0 ? [facts] : [];
}

/** Each page with its requests, then the requests and endpoints that are left over. @returns {Flow[]} */
function gatherFlows() {
  const { pages, requests, endpoints } = data.flows;
  /** @type {(request?: Stop, endpoint?: Stop) => Hop} */
  const hop = (request, endpoint) => ({ request, endpoint, text: `${describe(request)} ${describe(endpoint)}` });
  const hops = requests.map((request) => hop(request, endpoints[request.next[0] ?? -1]));
  const [made, served] = [pages, requests].map((stops) => new Set(stops.flatMap((stop) => stop.next)));
  const ofPages = pages
    .toSorted((a, b) => Number(b.next.length > 0) - Number(a.next.length > 0) || a.name.localeCompare(b.name))
    .map((page) => ({ page, title: page.name, hops: page.next.map((index) => hops[index]) }));
  const uncalled = endpoints.filter((_, index) => !served.has(index)).map((endpoint) => hop(undefined, endpoint));
  const leftOver = [
    { title: "Requests from no known page", hops: hops.filter((_, index) => !made.has(index)) },
    { title: "Endpoints with no known caller", hops: uncalled },
  ];
  return [...ofPages, ...leftOver.filter((flow) => flow.hops.length > 0)];
}

/** @param {Filter} fits @returns {Section} */
function flowSection(fits) {
  const found = flows.flatMap((flow) => {
    const own = describe(flow.page);
    const hops = flow.hops.filter((hop) => fits(`${own} ${hop.text}`));
    return hops.length > 0 || (flow.page && fits(own)) ? [{ ...flow, hops }] : [];
  });
  const [ofPages, leftOver] = [found.filter((flow) => flow.page), found.filter((flow) => !flow.page)];
  const [page, ...rest] = ["Page", "Request", "", "Handler"].map((name) => element("small", name));
  const legend = element("div.legend", page, element("div.hop", ...rest));
  const body = element("div.stack", legend, ...leftOver.map(flowCard));
  legend.after(...(ofPages.length > 0 ? [list("div.stack", ofPages, FIRST.flows, flowCard)] : []));
  return { title: "Flows", total: found.length, body };
}

/** @param {Flow} flow */
function flowCard({ page, title, hops }) {
  const start = page
    ? stop(element("h3", title), title.startsWith("/") ? page.code : "no known route", page.place)
    : element("h3", title);
  const rest = hops.length > 0 ? list("div", hops, FIRST.hops, hopRow) : element("small", "No known requests");
  return element("article.card.flow", start, rest);
}

/** @param {Hop} hop */
function hopRow({ request, endpoint }) {
  const [method, ...path] = (request ?? endpoint)?.name.split(" ") ?? [];
  const badge = element("b.method", method);
  badge.dataset.method = method;
  const route = element("code", badge, " ", path.join(" "));
  const handler = endpoint
    ? stop(element("code", endpoint.code || endpoint.name), request ? endpoint.name : "", endpoint.place)
    : element("span.missing", `unresolved: ${request?.unresolved ?? "unknown"}`);
  return element("div.hop", stop(route, request?.code, request?.place), element("span.arrow", "→"), handler);
}

/** A name above its detail and its file, whose whole path shows on hovering. @param {HTMLElement} name */
function stop(name, detail = "", place = "") {
  const caption = [detail, place.slice(place.lastIndexOf("/") + 1)].filter(Boolean).join(" · ");
  return Object.assign(element("div.stop", name, element("small", caption)), { title: place });
}

/** @param {Filter} fits @returns {Section} */
function gapSection(fits) {
  const [counts, ...gaps] = data.coverage;
  const parts = (/** @type {Gap} */ gap) => [
    gap.adapter ?? gap.reason ?? gap.file ?? "",
    gap.message ?? gap.path ?? "",
  ];
  const found = gaps.filter((gap) => fits(searchable(...parts(gap))));
  const bar = element("div.bar");
  for (const status of /** @type {const} */ (["analyzed", "unsupported", "errors"])) {
    bar.appendChild(element(`span.${status}`)).style.flexGrow = String(counts[status]);
  }
  const read = `${counts.analyzed} analysed, ${counts.unsupported} searched by their words only`;
  const totals = `${count(counts.found, "file")}: ${read}, ${counts.errors} with errors.`;
  /** @type {Record<string, string>} */
  const titles = {
    limitation: "Limitations",
    diagnostic: "Diagnostics",
    skipped: "Skipped",
    file: "Not fully analysed",
  };
  const groups = [...Map.groupBy(found, (gap) => gap.type)].map(([type, entries]) => {
    const rows = list("div", entries, FIRST.gaps, (gap) => {
      const [label, text] = parts(gap);
      return element("div.fact", ...(label ? [element("small", label)] : []), element("span", text));
    });
    const summary = element("summary", titles[type], " ", element("small", String(entries.length)));
    return Object.assign(element("details.card", summary, rows), { open: !fits("") });
  });
  const body = element("div.stack", element("div.card", bar, totals), ...groups);
  return { title: "Coverage", total: fits("") ? undefined : found.length, body };
}

/**
 * The first entries, and a button that adds five times as many.
 *
 * @template T
 * @param {string} selector
 * @param {T[]} entries
 * @param {number} first
 * @param {(entry: T) => HTMLElement} drawEntry
 */
function list(selector, entries, first, drawEntry) {
  const container = element(selector);
  const show = (/** @type {number} */ start, /** @type {number} */ end) => {
    for (const entry of entries.slice(start, end)) {
      container.append(drawEntry(entry));
    }
    if (end < entries.length) {
      const button = container.appendChild(element("button", `Show more (${entries.length - end} left)`));
      button.addEventListener("click", () => {
        button.remove();
        show(end, end * 6);
      });
    }
  };
  show(0, first);
  return container;
}

/** @param {string} selector A tag and its classes, such as `div.card`. @param {(Node | string)[]} children */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const result = document.createElement(tag);
  result.classList.add(...classes);
  result.append(...children);
  return result;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Stop} [stop] */
function describe(stop) {
  return stop
    ? searchable(stop.name, stop.code, stop.place, stop.unresolved ? `unresolved ${stop.unresolved}` : "")
    : "";
}

/** @param {string[]} texts */
function searchable(...texts) {
  return texts.join(" ").toLowerCase();
}

/** @param {number} number @param {string} noun */
function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

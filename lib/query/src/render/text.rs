//! An answer as text for people: a summary, the items under headings, and the snapshot.

use std::{borrow::Cow, fmt};

use anstyle::{AnsiColor, Style};
use forge_lookup::{
    binding::short_snapshot_id,
    reach::Hop,
    wording::{self, label, place},
};
use forge_records::{
    graph::{Assurance, Coverage, Edge, EdgeKind, FileStatus, Node, NodeKind, Resolution, Unresolved},
    text::{printable, printable_line},
};
use forge_store::{Freshness, Map};
use forge_wording::count;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::{
    Printer, Report,
    record::{Excerpt, More},
};
use crate::{Answer, ComponentSummary, Dependency, Direction, Item, Relevance, Verb};

const PLAIN: Style = Style::new();
const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const HEADING: Style = AnsiColor::Magenta.on_default().bold();
const KIND: Style = AnsiColor::Cyan.on_default();
const DOUBT: Style = AnsiColor::Yellow.on_default();

/// Wide enough for the kinds that are common.
const KIND_WIDTH: usize = 12;

/// More names than this in one list are only counted.
const MOST_NAMES: usize = 8;

pub struct Text<'a> {
    pub report: Report<'a>,
    pub has_colors: bool,
    pub printed: PrintedPaths,
}

/// By the name of a file, the directory that was last printed with it.
pub type PrintedPaths = FxHashMap<String, String>;

impl<'a> Printer<'a> for Text<'a> {
    fn open(&self) -> String {
        self.lines().line(0).part(STRONG, &self.report.answer.summary).finish()
    }

    fn item(&mut self, item: &'a Item<'a>, previous: Option<&Item>, excerpt: Option<&Excerpt>) -> String {
        // The first item may be tried at several lengths.
        if previous.is_none() {
            self.printed.clear();
        }
        let (mut lines, own) = (Lines { printed: std::mem::take(&mut self.printed), ..self.lines() }, heading(item));
        if previous.is_none_or(|previous| heading(previous) != own) || matches!(item, Item::Path(_)) {
            lines.text.push('\n');
            if !own.is_empty() {
                lines.line(0).part(HEADING, &own);
            }
        }
        lines.item(self.report, item);
        if let Some(excerpt) = excerpt {
            lines.excerpt(excerpt);
        }
        self.printed = std::mem::take(&mut lines.printed);
        lines.finish()
    }

    fn close(&self, more: Option<&More>) -> String {
        let mut lines = self.lines();
        lines.text.push('\n');
        if let Some(more) = more {
            lines.line(0).part(DOUBT, &more.to_string());
        }
        let style = if self.report.map.freshness == Freshness::Current { FAINT } else { DOUBT };
        lines.line(0).part(style, &provenance(self.report.map)).finish()
    }
}

impl Text<'_> {
    fn lines(&self) -> Lines {
        let (text, printed) = Default::default();
        Lines { text, printed, has_colors: self.has_colors, is_open: false, is_blank: true }
    }
}

impl fmt::Display for More {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} more; continue with the cursor {}", self.omitted, self.cursor)
    }
}

/// The snapshot that an answer is of, and whether it was compared with the tree.
pub fn provenance(map: &Map) -> String {
    let freshness = if map.freshness == Freshness::Current { "current" } else { "unverified" };
    format!("{} ({freshness})", short_snapshot_id(&map.graph.header().snapshot_id))
}

pub fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}

/// A value of metadata, without the marks of JSON.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(plain).collect::<Vec<_>>().join(", "),
        _ => value.to_string(),
    }
}

pub fn heading<'a>(item: &Item<'a>) -> Cow<'a, str> {
    let fixed = match item {
        Item::Node(_, Relevance::Declaration | Relevance::Match(_)) | Item::Path(_) => "",
        Item::Node(_, Relevance::Member(_)) => "Outline",
        Item::Node(_, Relevance::Reached(distance)) => return format!("Distance {distance}").into(),
        Item::Node(_, Relevance::EntryPoint) => "Entry points",
        Item::Node(_, Relevance::Central(_)) => "Central files",
        Item::Node(node, Relevance::Linked(_)) => match node.kind() {
            NodeKind::Page => "Pages",
            NodeKind::Endpoint => "Endpoints",
            NodeKind::HttpCall => "HTTP calls",
            NodeKind::ContainerService => "Services",
            NodeKind::BuildStage => "Build stages",
            NodeKind::Image => "Images",
            NodeKind::Network => "Networks",
            _ => "Volumes",
        },
        Item::Use(edge, _) => edge.from().file().map_or("", |file| file.path()),
        Item::Unresolved(_) => "Unresolved",
        Item::Lead(_) => "Where to look",
        Item::Dependency(Dependency { direction: Direction::Outgoing, .. }) => "Depends on",
        Item::Dependency(Dependency { direction: Direction::Incoming, .. }) => "Needed by",
        Item::Component(_) => "Components",
        Item::Coverage(_) => "Coverage",
        Item::Limitation(_) => "Limitations",
        Item::Diagnostic(_) => "Diagnostics",
        Item::File(file) if file.status() == FileStatus::Error => "Read only in part",
        Item::File(_) => "Searched by their words only",
        Item::Skipped(..) => "Skipped",
    };
    fixed.into()
}

/// Lines of styled parts, which two spaces keep apart.
struct Lines {
    text: String,
    printed: PrintedPaths,
    has_colors: bool,
    is_open: bool,
    is_blank: bool,
}

impl Lines {
    fn line(&mut self, indent: usize) -> &mut Self {
        if self.is_open {
            self.text.push('\n');
        }
        self.text.extend(std::iter::repeat_n(' ', indent));
        (self.is_open, self.is_blank) = (true, true);
        self
    }

    /// All text from a repository but its source comes through here.
    fn part(&mut self, style: Style, text: &str) -> &mut Self {
        if !text.is_empty() {
            let style = if self.has_colors { style } else { PLAIN };
            let gap = if std::mem::take(&mut self.is_blank) { "" } else { "  " };
            self.text += &format!("{gap}{style}{}{style:#}", printable_line(text));
        }
        self
    }

    /// `path:line`, without the directory if that was printed above with the same name.
    fn place(&mut self, place: &str) -> &mut Self {
        let (directory, rest) = place.rsplit_once('/').unwrap_or(("", place));
        let name = rest.rsplit_once(':').map_or(rest, |(name, _)| name);
        let is_known = self.printed.insert(name.to_owned(), directory.to_owned()).is_some_and(|last| last == directory);
        self.part(FAINT, if is_known { rest } else { place })
    }

    fn finish(&mut self) -> String {
        std::mem::take(&mut self.text) + "\n"
    }

    fn kind(&mut self, kind: &str) -> &mut Self {
        self.part(KIND, &format!("{kind:KIND_WIDTH$}"))
    }

    fn node(&mut self, node: Node) -> &mut Self {
        self.kind(wording::kind(node)).part(STRONG, label(node))
    }

    /// Marks an edge that is less than certain.
    fn doubt(&mut self, edge: Edge) -> &mut Self {
        let evidence = edge.evidence();
        match (evidence.assurance, evidence.resolution) {
            (Assurance::Inferred, _) => self.part(DOUBT, "(inferred)"),
            (_, Resolution::Complete) => self,
            (_, resolution) => self.part(DOUBT, &format!("({resolution})")),
        }
    }

    fn item(&mut self, report: Report, item: &Item) {
        match item {
            Item::Node(node, role) => self.node_in_role(report, *node, role),
            Item::Path(hops) => self.path(hops),
            Item::Component(component) => self.component(component),
            Item::Use(edge, direction) => self.use_of(report.answer.targets[0], *edge, *direction),
            Item::Unresolved(unresolved) => self.unresolved(*unresolved),
            Item::Lead(lead) => {
                self.line(2).kind(lead.reason.into()).part(PLAIN, &lead.place());
            }
            Item::Dependency(dependency) => self.dependency(dependency),
            Item::Coverage(Coverage { found, analyzed, unsupported, errors, ignored, .. }) => {
                let read =
                    format!("{analyzed} analysed, {unsupported} searched by their words only, {errors} with errors");
                self.line(2).part(PLAIN, &format!("{found} found: {read}; {ignored} skipped"));
            }
            Item::Limitation(it) => {
                self.line(2).kind(it.adapter.into()).part(PLAIN, &it.message);
            }
            Item::Diagnostic(it) => {
                self.line(2).part(DOUBT, it.severity.into()).part(PLAIN, &it.to_string()).part(FAINT, &it.code);
            }
            Item::File(file) => {
                self.line(2).part(PLAIN, file.path());
            }
            Item::Skipped(path, reason) => {
                self.line(2).kind(reason.into()).part(PLAIN, path);
            }
        }
    }

    fn dependency(&mut self, it: &Dependency) {
        let other = if it.direction == Direction::Outgoing { it.to } else { it.from };
        let is_file = other.kind() == NodeKind::File;
        self.line(2).kind(wording::kind(other)).part(STRONG, if is_file { "" } else { label(other) });
        self.part(if is_file { STRONG } else { FAINT }, &place(other));
        self.part(PLAIN, &list(it.kinds.iter().map(Into::into)));
    }

    fn node_in_role(&mut self, report: Report, node: Node, role: &Relevance) {
        match role {
            Relevance::Declaration => {
                self.line(2).node(node).place(&place(node));
                if !node.signature().is_empty() {
                    self.line(4).part(PLAIN, node.signature());
                }
                self.line(4).part(FAINT, &format!("id: {}", node.id()));
                self.metadata(node);
            }
            Relevance::Member(_) if node.kind() == NodeKind::File => {
                self.line(2).part(PLAIN, &place(node));
            }
            Relevance::Member(depth) => {
                let head = if node.signature().contains(node.name()) { node.signature() } else { node.name() };
                self.line_number(node.location().map(|it| it.line)).kind(wording::kind(node));
                self.part(PLAIN, &("  ".repeat(*depth as usize - 1) + head));
            }
            Relevance::Match(reasons) => {
                self.line(2).node(node).place(&place(node)).part(PLAIN, &reasons.join("; "));
            }
            Relevance::Reached(distance) => {
                // Where every node is listed, each one's first hop is enough to follow the path.
                let is_listed = report.query.verb == Verb::Impact && report.query.kinds.is_empty();
                let hops: Vec<Hop> =
                    report.answer.path(node).take(if is_listed { 1 } else { Answer::LONGEST_PATH }).collect();
                self.line(2).node(node);
                if let [hop] = hops[..] {
                    self.part(PLAIN, &format!("{} {}", hop.relation(), label(hop.to))).doubt(hop.edge);
                    self.place(&place_of(hop));
                } else {
                    let mut names: String = hops.iter().map(|hop| format!(" → {}", label(hop.to))).collect();
                    if hops.len() < *distance as usize {
                        names += " → …";
                    }
                    self.place(&place(node)).line(4).part(PLAIN, names.trim_start());
                }
            }
            Relevance::Linked(hops) => self.linked(node, hops),
            Relevance::EntryPoint => {
                self.line(2).node(node).place(&place(node));
            }
            Relevance::Central(importers) => {
                self.line(2).part(KIND, &format!("{importers:4} importers")).part(PLAIN, &place(node));
            }
        }
    }

    fn line_number(&mut self, line: Option<u32>) -> &mut Self {
        self.line(0).part(FAINT, &format!("{:>6}", line.map(|line| line.to_string()).unwrap_or_default()))
    }

    fn use_of(&mut self, target: Node, edge: Edge, direction: Direction) {
        let (near, far) = match direction {
            Direction::Incoming => (edge.to(), edge.from()),
            Direction::Outgoing => (edge.from(), edge.to()),
        };
        let line = edge.position().map(|at| at.line).or(edge.from().location().map(|it| it.line));
        let other = if near.index == target.index { "" } else { label(near) };
        self.line_number(line);
        match direction {
            Direction::Incoming => self.part(STRONG, label(far)).part(KIND, edge.kind().into()).part(PLAIN, other),
            Direction::Outgoing => {
                self.part(PLAIN, other).part(KIND, edge.kind().into()).part(STRONG, label(far)).place(&place(far))
            }
        };
        self.doubt(edge);
    }

    fn unresolved(&mut self, it: Unresolved) {
        let times = if it.count() > 1 { format!(" ×{}", it.count()) } else { String::new() };
        self.line(2).part(STRONG, &format!("{}{times}", it.name())).part(PLAIN, &format!("in {}", label(it.from())));
        self.part(DOUBT, it.reason()).part(FAINT, &place(it.from()));
    }

    fn linked(&mut self, node: Node, hops: &[Hop]) {
        self.line(2).part(STRONG, label(node)).place(&place(node));
        if !matches!(node.kind(), NodeKind::Endpoint | NodeKind::HttpCall | NodeKind::Page) {
            self.metadata(node);
        }
        for hop in hops {
            let (relation, other) = match hop.edge.kind() {
                _ if hop.from.index == node.index => (hop.relation(), hop.to),
                EdgeKind::Contains => ("made by", hop.from),
                EdgeKind::Requests => ("called by", hop.from.parent().unwrap_or(hop.from)),
                _ => ("used by", hop.from),
            };
            let is_elsewhere = other.file().map(|file| file.id) != node.file().map(|file| file.id);
            let name = match other.kind() {
                NodeKind::File => other.id(),
                NodeKind::Component | NodeKind::BuildStage => format!("{} {}", other.kind(), label(other)),
                _ => label(other).to_owned(),
            };
            self.line(4).kind(relation).part(PLAIN, &name).doubt(hop.edge);
            if is_elsewhere && other.kind() != NodeKind::File {
                self.place(&place(other));
            }
        }
        for unresolved in node.unresolved() {
            self.line(4).kind("unresolved").part(DOUBT, unresolved.reason());
            self.part(PLAIN, &list(unresolved.candidates().map(label)));
        }
    }

    fn path(&mut self, hops: &[Hop]) {
        for hop in hops {
            self.line(2).node(hop.from).part(PLAIN, hop.relation()).doubt(hop.edge).place(&place_of(*hop));
        }
        if let Some(last) = hops.last() {
            self.line(2).node(last.to).place(&place(last.to));
        }
    }

    fn component(&mut self, it: &ComponentSummary) {
        let numbers = [(it.files, "file"), (it.pages, "page"), (it.endpoints, "endpoint"), (it.tests, "test")];
        let counts: Vec<String> =
            numbers.iter().filter(|(number, _)| *number > 0).map(|&(number, noun)| count(number, noun)).collect();
        self.line(2).part(STRONG, it.node.name());
        if let Some(component) = it.node.component() {
            self.part(KIND, &list(it.stacks.iter().map(Into::into)));
            self.part(PLAIN, &counts.join(", ")).part(FAINT, &format!("{}/", &*component.root));
        }
        for (relation, others) in [("depends on", &it.depends_on), ("requests", &it.requests)] {
            let mut names = list(others.iter().take(MOST_NAMES).map(|other| other.name()));
            if others.len() > MOST_NAMES {
                names += &format!(" and {} more", others.len() - MOST_NAMES);
            }
            if !others.is_empty() {
                self.line(4).part(PLAIN, &format!("{relation} {names}"));
            }
        }
    }

    fn metadata(&mut self, node: Node) {
        for (name, value) in &node.metadata() {
            if let Some(value) = Some(plain(value)).filter(|value| !value.is_empty()) {
                self.line(4).kind(name).part(PLAIN, &value);
            }
        }
    }

    fn excerpt(&mut self, excerpt: &Excerpt) {
        for (number, line) in (excerpt.start_line..).zip(excerpt.text.lines()) {
            self.line(0).part(FAINT, &format!("{number:6} │"));
            self.text.extend([if line.is_empty() { "" } else { " " }, &printable(line)]);
        }
        if excerpt.omitted_lines > 0 {
            self.line(7).part(DOUBT, &format!("{} of source did not fit", count(excerpt.omitted_lines, "more line")));
        }
    }
}

/// Where the hop's first node names the next, or else where that first node is.
fn place_of(hop: Hop) -> String {
    match hop.edge.position().filter(|_| hop.edge.from().index == hop.from.index) {
        Some(at) => wording::place_in(hop.from, Some(at.line)),
        None => place(hop.from),
    }
}

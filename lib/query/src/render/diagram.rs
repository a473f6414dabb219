//! An answer as a DOT or Mermaid diagram of its nodes and edges. Items that are neither are left out.

use std::fmt::Write;

use forge_lookup::{reach::Hop, wording};
use forge_records::{
    graph::{Assurance, Edge, Node, NodeId, NodeKind},
    paths,
    text::printable_line,
};
use rustc_hash::FxHashSet;

use super::{
    Printer, Report,
    record::{Excerpt, More},
    text,
};
use crate::{Item, Relevance};

#[derive(Clone, Copy)]
pub enum Notation {
    Dot,
    Mermaid,
}

pub struct Diagram<'a> {
    report: Report<'a>,
    notation: Notation,
    boxes: FxHashSet<NodeId>,
    arrows: FxHashSet<(NodeId, NodeId, String)>,
    /// What the current item has added.
    lines: String,
}

impl<'a> Diagram<'a> {
    pub fn new(report: Report<'a>, notation: Notation) -> Self {
        Self { report, notation, boxes: FxHashSet::default(), arrows: FxHashSet::default(), lines: String::new() }
    }

    fn add_box(&mut self, node: Node) {
        if !self.boxes.insert(node.index) {
            return;
        }
        let is_target = self.report.answer.targets.iter().any(|target| target.index == node.index);
        let place = match node.file().map(|file| file.path()) {
            Some(path) if node.kind() == NodeKind::File => paths::parent(path),
            path => path.map_or("", paths::file_name),
        };
        let caption = self.notation.escape(format!("{} {place}", wording::kind(node)).trim_end());
        let (number, name) = (node.index.0, self.notation.escape(wording::label(node)));
        _ = match (self.notation, is_target) {
            (Notation::Dot, true) => writeln!(self.lines, "  n{number} [label=\"{name}\\n{caption}\", penwidth=2.5];"),
            (Notation::Dot, false) => writeln!(self.lines, "  n{number} [label=\"{name}\\n{caption}\"];"),
            (Notation::Mermaid, true) => writeln!(self.lines, "  n{number}[[\"{name}<br>{caption}\"]]"),
            (Notation::Mermaid, false) => writeln!(self.lines, "  n{number}(\"{name}<br>{caption}\")"),
        };
    }

    /// An arrow that rests on a convention is dashed.
    fn add_arrow(&mut self, from: Node, to: Node, relation: &str, is_inferred: bool) {
        self.add_box(from);
        self.add_box(to);
        if !self.arrows.insert((from.index, to.index, relation.to_owned())) {
            return;
        }
        let (from, to) = (from.index.0, to.index.0);
        _ = match (self.notation, is_inferred) {
            (Notation::Dot, true) => writeln!(self.lines, "  n{from} -> n{to} [label=\"{relation}\", style=dashed];"),
            (Notation::Dot, false) => writeln!(self.lines, "  n{from} -> n{to} [label=\"{relation}\"];"),
            (Notation::Mermaid, true) => writeln!(self.lines, "  n{from} -.->|\"{relation}\"| n{to}"),
            (Notation::Mermaid, false) => writeln!(self.lines, "  n{from} -->|\"{relation}\"| n{to}"),
        };
    }

    fn add_hops(&mut self, hops: impl IntoIterator<Item = Hop<'a>>) {
        let is_inferred = |edge: Edge| edge.evidence().assurance == Assurance::Inferred;
        for hop in hops {
            self.add_arrow(hop.from, hop.to, hop.relation(), is_inferred(hop.edge));
        }
    }

    /// Paths that meet go on together, so the rest of one is drawn already once one of its hops is.
    fn add_path(&mut self, node: Node<'a>) {
        for hop in self.report.answer.path(node) {
            if self.arrows.contains(&(hop.from.index, hop.to.index, hop.relation().to_owned())) {
                break;
            }
            self.add_hops([hop]);
        }
    }

    fn comment(&self, text: &str) -> String {
        match self.notation {
            Notation::Dot => format!("  // {text}\n"),
            Notation::Mermaid => format!("  %% {text}\n"),
        }
    }
}

impl<'a> Printer<'a> for Diagram<'a> {
    fn open(&self) -> String {
        let start = match self.notation {
            Notation::Dot => {
                "digraph forge {\n  rankdir=LR;\n  node [shape=box, style=rounded, fontname=Helvetica, fontsize=11];\n  \
                 edge [fontname=Helvetica, fontsize=9];\n"
            }
            Notation::Mermaid => "flowchart LR\n",
        };
        start.to_owned() + &self.comment(&text::provenance(self.report.map))
    }

    fn item(&mut self, item: &'a Item<'a>, _: Option<&Item>, _: Option<&Excerpt>) -> String {
        match item {
            Item::Node(node, role) => {
                self.add_box(*node);
                match role {
                    Relevance::Member(_) => {
                        node.parent().into_iter().for_each(|it| self.add_arrow(it, *node, "contains", false))
                    }
                    Relevance::Reached(_) => self.add_path(*node),
                    Relevance::Linked(hops) => self.add_hops(hops.iter().copied()),
                    Relevance::Declaration | Relevance::Match(_) | Relevance::EntryPoint | Relevance::Central(_) => {}
                }
            }
            Item::Use(edge, _) => self.add_hops([Hop::along(*edge)]),
            Item::Path(hops) => self.add_hops(hops.iter().copied()),
            Item::Dependency(it) => self.add_arrow(it.from, it.to, &text::list(it.kinds.iter().map(Into::into)), false),
            Item::Component(it) => {
                self.add_box(it.node);
                for other in it.depends_on.iter() {
                    self.add_arrow(it.node, *other, "depends-on", false);
                }
                for other in it.requests.iter() {
                    self.add_arrow(it.node, *other, "requests", true);
                }
            }
            Item::Unresolved(_)
            | Item::Lead(_)
            | Item::Coverage(_)
            | Item::Limitation(_)
            | Item::Diagnostic(_)
            | Item::File(_)
            | Item::Skipped(..) => {}
        }
        std::mem::take(&mut self.lines)
    }

    fn close(&self, more: Option<&More>) -> String {
        let more = more.map(|more| self.comment(&more.to_string())).unwrap_or_default();
        more + if matches!(self.notation, Notation::Dot) { "}\n" } else { "" }
    }
}

impl Notation {
    /// The text for the inside of a quoted label.
    fn escape(self, text: &str) -> String {
        let text = printable_line(text);
        match self {
            Self::Dot => text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"),
            // Mermaid reads HTML, Markdown and directives in a label, so only plain marks stay as they are. It looks
            // for formulas after it has decoded the others, so a space of no width keeps dollar signs apart.
            Self::Mermaid => (text.replace('$', "$\u{200b}").chars())
                .map(|mark| match mark.is_alphanumeric() || " .,/-(){}".contains(mark) {
                    true => mark.into(),
                    false => format!("#{};", u32::from(mark)),
                })
                .collect(),
        }
    }
}

//! What an answer is made of. Each item is one record, one row or one entry of text.

use std::ops::RangeInclusive;

use forge_lookup::reach::Hop;
use forge_records::{
    Adapter,
    graph::{Coverage, Diagnostic, Edge, EdgeKind, File, Limitation, Node, NodeKind, Unresolved},
    scan::SkipReason,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Lead;

pub enum Item<'a> {
    Node(Node<'a>, Relevance<'a>),
    /// A use of the target, or by it.
    Use(Edge<'a>, Direction),
    /// A use whose target is not known.
    Unresolved(Unresolved<'a>),
    /// A place that may hold a use which the map does not follow.
    Lead(Lead<'a>),
    Dependency(Dependency<'a>),
    /// Never empty.
    Path(Vec<Hop<'a>>),
    Component(ComponentSummary<'a>),
    /// Without its limitations, which are items of their own.
    Coverage(Coverage),
    Limitation(Limitation),
    Diagnostic(&'a Diagnostic),
    /// A file that was not analysed, or only in part.
    File(File<'a>),
    Skipped(&'a str, SkipReason),
}

/// Why a node is in an answer.
pub enum Relevance<'a> {
    Declaration,
    /// Its depth in the outline, from 1.
    Member(u32),
    /// With the reasons.
    Match(Vec<String>),
    /// At this distance from the target.
    Reached(u32),
    /// With the hops to and from its other sides.
    Linked(Vec<Hop<'a>>),
    EntryPoint,
    /// A file that this many others import.
    Central(usize),
}

/// Seen from the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Outgoing,
    Incoming,
}

/// All the edges from one file, package, service or component to another.
pub struct Dependency<'a> {
    pub direction: Direction,
    pub from: Node<'a>,
    pub to: Node<'a>,
    /// Sorted.
    pub kinds: Vec<EdgeKind>,
    pub edges: usize,
}

pub struct ComponentSummary<'a> {
    pub node: Node<'a>,
    /// Its adapters, without those that it shows no sign of using.
    pub stacks: Vec<Adapter>,
    pub files: usize,
    pub endpoints: usize,
    pub pages: usize,
    pub tests: usize,
    /// The components that it imports, or is built with.
    pub depends_on: Vec<Node<'a>>,
    /// The components that serve its requests.
    pub requests: Vec<Node<'a>>,
}

impl<'a> Item<'a> {
    /// The lines that show the item: the whole of a declaration, and the one line of a use.
    pub fn excerpt(&self) -> Option<(File<'a>, RangeInclusive<u32>)> {
        match self {
            Self::Node(node, Relevance::Match(_)) if node.kind() == NodeKind::File => None,
            Self::Node(node, Relevance::Declaration | Relevance::Match(_) | Relevance::Linked(_)) => extent(*node),
            Self::Node(node, Relevance::Reached(_)) if node.kind() == NodeKind::Test => extent(*node),
            Self::Use(edge, _) => edge.from().file().zip(edge.position().map(|at| at.line..=at.line)),
            _ => None,
        }
    }
}

fn extent(node: Node<'_>) -> Option<(File<'_>, RangeInclusive<u32>)> {
    node.file().zip(node.location().map(|location| location.start_line..=location.end_line))
}

//! An answer as JSON lines: `answer`, one record for each item, and `more` if it was cut.

use forge_lookup::reach::Hop;
use forge_records::{
    Adapter,
    graph::{
        Coverage, Diagnostic, EdgeKind, Evidence, Limitation, Node,
        wire::{EdgeRecord, MappedFile, NodeRecord, UnresolvedRecord},
    },
    scan::Skipped,
};
use forge_store::Freshness;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Printer, Report};
use crate::{Answer, Direction, Item, Lead, Relevance, Verb};

/// One line that `forge-query` prints.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum QueryRecord<'a> {
    /// Comes first.
    Answer {
        verb: Verb,
        /// The ids of the nodes that the arguments name.
        targets: Vec<String>,
        summary: &'a str,
        /// How many items the whole answer has.
        total: usize,
        /// How many unresolved uses and leads might belong in the answer. With 0, an empty answer means that there is
        /// none.
        #[serde(skip_serializing_if = "Option::is_none")]
        unresolved: Option<u32>,
        snapshot_id: &'a str,
        freshness: Freshness,
    },
    Node {
        #[serde(flatten)]
        node: NodeRecord<'a>,
        #[serde(flatten)]
        role: RoleRecord<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        source: Option<&'a Excerpt>,
    },
    /// A use.
    Edge {
        #[serde(flatten)]
        edge: EdgeRecord,
        /// The file of `from`.
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        source: Option<&'a Excerpt>,
    },
    Unresolved(UnresolvedRecord<'a>),
    /// A place that may hold a use which the map does not follow.
    Lead(Lead<'a>),
    Dependency {
        direction: Direction,
        from: String,
        to: String,
        kinds: &'a [EdgeKind],
        /// How many edges it stands for.
        edges: usize,
    },
    Path {
        length: usize,
        nodes: Vec<String>,
        hops: Vec<HopRecord>,
    },
    Component {
        id: String,
        name: &'a str,
        root: &'a str,
        adapters: &'a [Adapter],
        /// The adapters, without those that the component shows no sign of using.
        stacks: Vec<Adapter>,
        files: usize,
        endpoints: usize,
        pages: usize,
        tests: usize,
        depends_on: Vec<String>,
        /// The components that serve its requests.
        requests: Vec<String>,
    },
    Coverage {
        found: usize,
        analyzed: usize,
        unsupported: usize,
        errors: usize,
        ignored: usize,
    },
    Limitation(&'a Limitation),
    Diagnostic(&'a Diagnostic),
    File(MappedFile),
    Skipped(Skipped),
    /// Comes last, if the answer was cut.
    More(&'a More),
}

/// Why a node is in the answer.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "role", rename_all = "kebab-case")]
pub enum RoleRecord<'a> {
    Declaration,
    Member {
        depth: u32,
    },
    Match {
        reasons: &'a [String],
    },
    Reached {
        distance: u32,
        /// The ids from this node to the target, or to one of its members. It ends after 32 hops.
        path: Vec<String>,
        /// How each node of the path leads to the next.
        relations: Vec<&'static str>,
    },
    Linked {
        links: Vec<HopRecord>,
        /// Why a link that it should have is missing.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        unresolved: Vec<&'a str>,
    },
    EntryPoint,
    Central {
        importers: usize,
    },
}

#[derive(Serialize, JsonSchema)]
pub struct HopRecord {
    from: String,
    /// The kind of an edge, or `dispatches-to` or `declared-in` for one that is followed backwards.
    relation: &'static str,
    to: String,
    evidence: Evidence,
}

/// Lines of a file that still has the hash in the map. The values of a configuration file are blank.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    pub start_line: u32,
    pub text: String,
    /// How many lines at its end did not fit in `--max-chars`.
    pub omitted_lines: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct More {
    /// How many items follow.
    pub omitted: usize,
    /// Give this to `--cursor`, with the same query on the same snapshot.
    pub cursor: String,
}

pub(super) struct JsonLines<'a>(pub Report<'a>);

impl<'a> Printer<'a> for JsonLines<'a> {
    fn open(&self) -> String {
        let Report { map, query, answer } = self.0;
        line(&QueryRecord::Answer {
            verb: query.verb,
            targets: ids(&answer.targets),
            summary: &answer.summary,
            total: answer.items.len(),
            unresolved: answer.unresolved,
            snapshot_id: &map.graph.header().snapshot_id,
            freshness: map.freshness,
        })
    }

    fn item(&mut self, item: &'a Item<'a>, _: Option<&Item>, excerpt: Option<&Excerpt>) -> String {
        line(&QueryRecord::of(self.0, item, excerpt))
    }

    fn close(&self, more: Option<&More>) -> String {
        more.map(|more| line(&QueryRecord::More(more))).unwrap_or_default()
    }
}

impl<'a> QueryRecord<'a> {
    pub(super) fn of(report: Report<'a>, item: &'a Item<'a>, source: Option<&'a Excerpt>) -> Self {
        match item {
            Item::Node(node, role) => {
                Self::Node { node: node.record(), role: RoleRecord::of(report, *node, role), source }
            }
            Item::Use(edge, _) => {
                Self::Edge { edge: edge.record(), file: edge.from().file().map(|file| file.path()), source }
            }
            Item::Unresolved(unresolved) => Self::Unresolved(unresolved.record()),
            Item::Lead(lead) => Self::Lead(*lead),
            Item::Dependency(it) => Self::Dependency {
                direction: it.direction,
                from: it.from.id(),
                to: it.to.id(),
                kinds: &it.kinds,
                edges: it.edges,
            },
            Item::Path(hops) => Self::Path { length: hops.len(), nodes: ids_along(hops), hops: HopRecord::all(hops) },
            Item::Component(it) => Self::Component {
                id: it.node.id(),
                name: it.node.name(),
                root: it.node.component().map_or("", |component| &component.root),
                adapters: it.node.component().map_or(&[], |component| &component.adapters),
                stacks: it.stacks.clone(),
                files: it.files,
                endpoints: it.endpoints,
                pages: it.pages,
                tests: it.tests,
                depends_on: ids(&it.depends_on),
                requests: ids(&it.requests),
            },
            &Item::Coverage(Coverage { found, analyzed, unsupported, errors, ignored, .. }) => {
                Self::Coverage { found, analyzed, unsupported, errors, ignored }
            }
            Item::Limitation(limitation) => Self::Limitation(limitation),
            Item::Diagnostic(diagnostic) => Self::Diagnostic(diagnostic),
            Item::File(file) => Self::File(file.record()),
            Item::Skipped(path, reason) => Self::Skipped(Skipped { path: (*path).to_owned(), reason: *reason }),
        }
    }
}

impl<'a> RoleRecord<'a> {
    fn of(report: Report<'a>, node: Node<'a>, role: &'a Relevance) -> Self {
        match role {
            Relevance::Declaration => Self::Declaration,
            Relevance::Member(depth) => Self::Member { depth: *depth },
            Relevance::Match(reasons) => Self::Match { reasons },
            Relevance::Reached(distance) => {
                let hops: Vec<Hop> = report.answer.path(node).take(Answer::LONGEST_PATH).collect();
                let relations = hops.iter().map(|hop| hop.relation()).collect();
                Self::Reached { distance: *distance, path: ids_along(&hops), relations }
            }
            Relevance::Linked(hops) => Self::Linked {
                links: HopRecord::all(hops),
                unresolved: node.unresolved().map(|it| it.reason()).collect(),
            },
            Relevance::EntryPoint => Self::EntryPoint,
            Relevance::Central(importers) => Self::Central { importers: *importers },
        }
    }
}

impl HopRecord {
    fn all(hops: &[Hop]) -> Vec<Self> {
        let record = |hop: &Hop| Self {
            from: hop.from.id(),
            relation: hop.relation(),
            to: hop.to.id(),
            evidence: hop.edge.evidence(),
        };
        hops.iter().map(record).collect()
    }
}

fn ids(nodes: &[Node]) -> Vec<String> {
    nodes.iter().map(|node| node.id()).collect()
}

fn ids_along(hops: &[Hop]) -> Vec<String> {
    hops.first().map(|hop| hop.from).into_iter().chain(hops.iter().map(|hop| hop.to)).map(Node::id).collect()
}

fn line(record: &QueryRecord) -> String {
    serde_json::to_string(record).expect("records have string keys") + "\n"
}

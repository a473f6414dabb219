//! Selection for work that is still to be done.

use std::collections::{BTreeMap, BTreeSet};

use forge_lookup::{scope::Scope, target};
use forge_records::{
    Result, glob,
    graph::{Assurance, Diagnostic, Edge, EdgeKind, File, Graph, Node, Resolution},
    paths,
    typed::{Check, Problems},
    values::{Id, RelativePath, Word, entries},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Selection,
    components::Components,
    doubts,
    suggestion::{Grounds, suggest},
};
use crate::change::{Base, Change};

/// What a task is about. An empty one selects nothing.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct Task {
    /// The files, directories and globs that may be edited. They need not exist.
    #[schemars(with = "Vec<RelativePath>")]
    pub scope: Vec<String>,
    /// Each an id, a path or a name. A name that several nodes have stands for all of them.
    #[schemars(with = "Vec<Word>")]
    pub nodes: Vec<String>,
    #[schemars(with = "Vec<Word>")]
    pub components: Vec<String>,
    /// What the machine that will run the checks offers. Without this, requirements are `unknown`.
    pub capabilities: Option<Vec<Id>>,
}

impl Check for Task {
    fn check(&self, problems: &mut Problems) {
        problems.each("scope", &self.scope, |entry, problems| RelativePath::from(&**entry).check(problems));
        problems.each("nodes", &self.nodes, |id, problems| Word::from(&**id).check(problems));
        problems.each("components", &self.components, |id, problems| Word::from(&**id).check(problems));
        problems.each("capabilities", self.capabilities.as_deref().unwrap_or_default(), Id::check);
    }
}

/// How a task bears on one component. The reasons are printed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    Named,
    Node,
    RelatedNode,
    Scope,
}

/// The checks of the components that the task names, touches or borders on. Fails only on an unsafe scope.
pub fn for_task(graph: &Graph, task: &Task) -> Result<Selection> {
    let components = Components::new(graph);
    let patterns = scope_patterns(graph, &Scope::new(&task.scope)?);
    let mut ties: BTreeMap<usize, BTreeSet<Tie>> = BTreeMap::new();
    let mut files: BTreeSet<&str> = BTreeSet::new();
    let Subjects { named, nodes, mut diagnostics } = task.subjects(graph);
    diagnostics.extend(doubts::of_map(&components));
    named.into_iter().for_each(|component| _ = ties.entry(component).or_default().insert(Tie::Named));
    for node in nodes {
        for (node, tie) in [(node, Tie::Node)].into_iter().chain(neighbours(node).map(|it| (it, Tie::RelatedNode))) {
            if let Some(component) = node.component_index() {
                ties.entry(component).or_default().insert(tie);
            }
            files.extend(node.file().map(|file| file.path()));
        }
    }
    for component in 0..components.roots.len() {
        if patterns.iter().any(|pattern| components.overlaps(component, pattern)) {
            ties.entry(component).or_default().insert(Tie::Scope);
        }
    }

    let items = suggest(graph, task.capabilities.as_deref(), |check, component| {
        let Some(ties) = ties.get(&component) else { return Grounds::default() };
        let matches = |pattern: &str| components.files_overlap(check, component, pattern);
        let by_files = [
            files.iter().any(|file| matches(file)).then_some("check-files-match-task"),
            patterns.iter().any(|pattern| matches(pattern)).then_some("check-files-overlap-scope"),
        ];
        if by_files == [None, None] && !entries(&check.files).is_empty() && !ties.contains(&Tie::Named) {
            return Grounds::default();
        }
        let reasons = ties.iter().map(|tie| tie.reason(components.id(component)));
        Grounds { reasons: reasons.chain(by_files.into_iter().flatten().map(str::to_owned)).collect(), via: Vec::new() }
    });
    Ok(Selection::new(items, diagnostics))
}

/// An edit to every existing file of the task.
pub fn as_change(graph: &Graph, task: &Task) -> Result<Change> {
    let (scope, Subjects { named, nodes, diagnostics }) = (Scope::new(&task.scope)?, task.subjects(graph));
    let is_named = |file: &File| file.node().component_index().is_some_and(|component| named.contains(&component));
    let files = graph.files().filter(|file| scope.contains(file.path()) || is_named(file));
    let files = files.chain(nodes.into_iter().filter_map(Node::file));
    let change = Change::new(files.map(|file| file.path().to_owned()));
    Ok(Change { base: Base::Map, diagnostics, ..change })
}

/// The components and nodes of a task that the map has.
struct Subjects<'a> {
    named: Vec<usize>,
    nodes: Vec<Node<'a>>,
    diagnostics: Vec<Diagnostic>,
}

impl Task {
    /// Whether it names nothing to select for.
    pub fn is_empty(&self) -> bool {
        self.scope.is_empty() && self.nodes.is_empty() && self.components.is_empty()
    }

    fn subjects<'a>(&self, graph: &'a Graph) -> Subjects<'a> {
        let mut subjects = Subjects { named: Vec::new(), nodes: Vec::new(), diagnostics: Vec::new() };
        for id in &self.components {
            match graph.manifest().components.iter().position(|component| *component.id == **id) {
                Some(component) => subjects.named.push(component),
                None => subjects.diagnostics.push(Diagnostic::error(
                    "unknown-component",
                    format!("no component has the id {id:?}; `forge-query overview` lists them"),
                )),
            }
        }
        for id in &self.nodes {
            match target::find(graph, id) {
                Ok(node) => subjects.nodes.push(node),
                Err(error) => {
                    // Any of several may be the one that was meant.
                    let candidates = target::matches(graph, id);
                    subjects.diagnostics.push(if candidates.is_empty() {
                        Diagnostic::error("unknown-node", error.message)
                    } else {
                        Diagnostic::warning("ambiguous-node", error.message)
                    });
                    subjects.nodes.extend(candidates);
                }
            }
        }
        subjects
    }
}

impl Tie {
    fn reason(self, component: &str) -> String {
        match self {
            Self::Named => format!("task-component:{component}"),
            Self::Node => format!("task-node-component:{component}"),
            Self::RelatedNode => format!("related-node-component:{component}"),
            Self::Scope => "task-scope-overlaps-component".to_owned(),
        }
    }
}

/// The nodes at the other end of an edge that is certain. The component that merely holds a file is none of them.
fn neighbours(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_certain = |edge: &Edge| {
        edge.kind() != EdgeKind::Contains
            && edge.evidence().resolution == Resolution::Complete
            && matches!(edge.evidence().assurance, Assurance::Declared | Assurance::Resolved)
    };
    node.outgoing().filter(is_certain).map(Edge::to).chain(node.incoming().filter(is_certain).map(Edge::from))
}

/// Patterns that match all that the scope holds, or could come to hold.
fn scope_patterns(graph: &Graph, scope: &Scope) -> Vec<String> {
    let mut patterns = Vec::new();
    for entry in scope.entries() {
        let holds_files = || graph.files_below(entry).len() > 0;
        let is_file = graph.file_at(entry).is_some() || (!paths::extension(entry).is_empty() && !holds_files());
        if entry == "." {
            patterns.push("**".to_owned());
        } else if is_file || glob::has_wildcard(entry) {
            patterns.push(entry.clone());
        } else {
            patterns.extend([entry.clone(), paths::child(entry, "**")]);
        }
    }
    patterns
}

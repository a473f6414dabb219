//! Turns the ordinary edges of a test file into test edges, the same way for every language.

use std::collections::VecDeque;

use forge_records::graph::{EdgeKind, FileId, Metadata, NodeId, NodeKind, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Fragment, LinkedEdge, Repository};

const DEEPEST_HELPER: usize = 3;
const MOST_HELPERS: usize = 128;

/// A case's own calls become `test-exercises` and its other uses `test-references`. What the helpers in its file
/// use is added to it, with the way there. The file's imports become `test-file-depends-on`.
pub fn convert(repository: &Repository, file: FileId, fragment: &mut Fragment) {
    let facts = repository.facts(file);
    if !facts.declarations.iter().any(|declaration| declaration.kind == NodeKind::Test) {
        return;
    }
    let declaration = |node| repository.declaration_in(file, node);
    let mut uses: FxHashMap<NodeId, Vec<usize>> = FxHashMap::default();
    let mut cases = Vec::new();
    for (index, edge) in fragment.edges.iter_mut().enumerate() {
        if edge.kind == EdgeKind::Imports {
            edge.kind = EdgeKind::TestFileDependsOn;
        } else if let Some(kind) = as_test_edge(edge.kind) {
            let own = uses.entry(edge.from).or_default();
            if declaration(edge.from).is_some_and(|declaration| declaration.kind == NodeKind::Test) {
                edge.kind = kind;
                cases.extend(own.is_empty().then_some(edge.from));
            }
            own.push(index);
        }
    }

    let is_helper = |node| {
        declaration(node).is_some_and(|declaration| {
            matches!(declaration.symbol_kind, Some(SymbolKind::Function | SymbolKind::Method | SymbolKind::Constructor))
                && declaration.kind != NodeKind::Test
        })
    };
    let (mut seen, mut queue) = (FxHashSet::default(), VecDeque::new());
    for case in cases {
        seen.clear();
        queue.clear();
        queue.push_back((case, Vec::new(), None));
        for _ in 0..=MOST_HELPERS {
            let Some((node, via, entry)) = queue.pop_front() else { break };
            for &index in uses.get(&node).into_iter().flatten() {
                let LinkedEdge { kind, to, position, evidence, .. } = fragment.edges[index];
                let kind = as_test_edge(kind).unwrap_or(kind);
                if !seen.insert((kind, to)) {
                    continue;
                }
                // An edge through helpers stands where the case itself calls the first of them.
                let position = entry.unwrap_or(position);
                if !via.is_empty() && declaration(to).is_none() {
                    let metadata = Metadata::from_iter([("via".to_owned(), via.iter().copied().collect())]);
                    fragment.edge(kind, case, to, position, evidence).metadata = Some(metadata.into());
                }
                if kind == EdgeKind::TestExercises && via.len() < DEEPEST_HELPER && is_helper(to) {
                    let name = declaration(to).map(|helper| &facts[helper.key]);
                    queue.push_back((to, via.iter().copied().chain(name).collect::<Vec<&str>>(), Some(position)));
                }
            }
        }
    }
}

fn as_test_edge(kind: EdgeKind) -> Option<EdgeKind> {
    match kind {
        EdgeKind::Calls | EdgeKind::Renders => Some(EdgeKind::TestExercises),
        EdgeKind::References => Some(EdgeKind::TestReferences),
        _ => None,
    }
}

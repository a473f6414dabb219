//! What the changed declarations lead to, and which of them lead to no test.

use forge_lookup::reach::{self, Reach};
use forge_records::graph::{Node, NodeId, NodeKind};
use forge_select::{
    change::edits::is_code,
    checks::{Touched, is_test_path},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Entry;
use crate::reading_order;

#[derive(Default)]
pub struct Reached {
    pub endpoints: Vec<Entry>,
    pub pages: Vec<Entry>,
    /// The nearest case of each file.
    pub tests: Vec<Entry>,
    pub untested: Vec<Entry>,
}

pub fn reached(touched: &[Touched]) -> Reached {
    let reach = Reach::new(touched.iter().flat_map(seeds));
    let is_listed = |kind| matches!(kind, NodeKind::Endpoint | NodeKind::Page | NodeKind::Test | NodeKind::TestSuite);
    let mut steps: Vec<_> = reach.steps().iter().filter(|step| is_listed(step.node.kind())).collect();
    steps.sort_by_cached_key(|step| (step.distance, reading_order(step.node)));
    let (mut reached, mut test_files) = (Reached::default(), FxHashSet::default());
    for step in steps {
        let list = match step.node.kind() {
            NodeKind::Endpoint => &mut reached.endpoints,
            NodeKind::Page => &mut reached.pages,
            _ if test_files.insert(step.node.file().map(|file| file.id)) => &mut reached.tests,
            _ => continue,
        };
        list.push(Entry { distance: Some(step.distance), ..Entry::of(step.node) });
    }
    let edits = touched.iter().filter(|it| !is_test_path(it.path)).filter_map(|it| it.edit.as_ref());
    let runs = |node: &Node| is_code(node.kind(), node.symbol_kind()) || node.kind() == NodeKind::UiComponent;
    let code: Vec<Node> = edits.flat_map(|edit| edit.nodes()).filter(runs).collect();
    let tested = if reached.tests.is_empty() { FxHashSet::default() } else { tested(&reach) };
    let untested: FxHashSet<NodeId> = code.iter().map(|node| node.index).filter(|it| !tested.contains(it)).collect();
    let is_outermost = |node: &Node| reach::runner(*node).is_none_or(|runner| !untested.contains(&runner.index));
    reached.untested =
        code.into_iter().filter(|it| untested.contains(&it.index)).filter(is_outermost).map(Entry::of).collect();
    reached
}

/// An import that is added for a changed function says nothing of the rest of its file.
fn seeds<'a>(path: &Touched<'a>) -> Vec<Node<'a>> {
    let declarations: Vec<Node> = path.edit.iter().flat_map(|edit| edit.nodes()).collect();
    if declarations.is_empty() { path.nodes() } else { declarations }
}

/// The nodes that some test leads to.
fn tested(reach: &Reach) -> FxHashSet<NodeId> {
    let (mut used, mut pending) = (FxHashMap::<NodeId, Vec<NodeId>>::default(), Vec::new());
    for step in reach.steps() {
        if matches!(step.node.kind(), NodeKind::Test | NodeKind::TestSuite) {
            pending.push(step.node.index);
            continue;
        }
        for hop in step.arrivals() {
            used.entry(hop.from.index).or_default().push(hop.to.index);
        }
    }
    let mut tested = FxHashSet::default();
    while let Some(node) = pending.pop() {
        tested.insert(node);
        pending.extend(used.remove(&node).unwrap_or_default());
    }
    tested
}

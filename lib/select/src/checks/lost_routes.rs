//! Whether a change may have taken a route away. The map shows only the routes that are left. Start at
//! [`first_suspect`].

use forge_records::graph::{EdgeKind, Graph, Node, NodeKind};
use forge_stacks::selection::{Family, Role, Scene, role};

use super::touched::Touched;
use crate::change::Before;

/// The requests that reach no endpoint in code. One of them may be meant for a route that the change took away.
pub fn unanswered_requests(graph: &Graph) -> impl Iterator<Item = Node<'_>> {
    // A document goes on describing a route that the code has lost.
    let is_in_code = |endpoint: Node| endpoint.file().is_some_and(|file| Family::of_code(file.path()).is_some());
    let is_answered =
        move |call: &Node| call.outgoing().any(|edge| edge.kind() == EdgeKind::Requests && is_in_code(edge.to()));
    let is_build_logic = |call: &Node| {
        let path = call.file().map_or("", |file| file.path());
        Family::rules_of_code(path).is_some_and(|rules| rules.is_build_logic(path))
    };
    graph.nodes().filter(move |node| node.kind() == NodeKind::HttpCall && !is_answered(node) && !is_build_logic(node))
}

/// The index of the first changed path that counts, and that may have declared a route before the change.
pub fn first_suspect<'a>(
    scene: &'a Scene<'a>,
    touched: &[Touched],
    counts: impl Fn(&Touched) -> bool,
) -> Option<usize> {
    let judges: Vec<_> = Family::linked().map(|(family, rules)| (family, rules.former_routes(scene))).collect();
    touched.iter().position(|changed| {
        let judge = judges.iter().find(|(family, _)| Family::of_code(changed.path) == Some(family));
        changed.role == Role::Source
            && counts(changed)
            && !role::is_test_name(changed.path)
            && !matches!(changed.before, Before::Absent | Before::AsMapped)
            && judge.is_none_or(|(_, may_have_served)| may_have_served(&changed.affected(), changed.before.text()))
    })
}

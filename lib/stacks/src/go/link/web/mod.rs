//! Endpoints and requests. A [`Machine`] runs the functions that may have some, with what is known of routers and URLs in
//! the place of their values. Start at [`link_routes`] and [`link_file`].
//!
//! Names only choose where to start. What counts as a route or a request is decided by types and values.

mod frameworks;
mod invoke;
mod machine;
mod requests;
mod routers;
mod text;
mod values;

use forge_link::Fragment;
use forge_parse::Facts;
use forge_records::{graph::NodeKind, paths};

use self::machine::{Goal, Machine};
use super::{
    check::Checker,
    model::{Source, without_version},
    offers,
};
use crate::go::{
    is_test_file,
    parse::{Global, Node, Unit},
};

/// The routes of all code but tests. A router may pass through many files, so they belong to none.
pub fn link_routes<'f>(checker: &mut Checker) -> Fragment<'f> {
    let (model, mut starts) = (checker.model, Vec::new());
    for offer in model.repository.offers(offers::routing()) {
        let path = model.repository.path(offer.file);
        if !is_test_file(path) && !paths::is_test_data(paths::parent(path)) {
            let source = model.source(offer.file, checker.arena);
            starts.extend(source.unit.globals.get(offer.place as usize).map(|global| (source, global)));
        }
    }
    // What `main` leads to need not be started on its own.
    starts.sort_by_key(|(source, global)| source.text(global.name) != "main");
    let mut fragment = Fragment::default();
    Machine::new(checker, Goal::Routes).run(&starts, &mut fragment);
    fragment
}

/// The requests of a file and, if it has tests, the routes that those make for their own use.
pub fn link_file<'a>(checker: &mut Checker<'_, 'a>, source: &'a Source<'a>, fragment: &mut Fragment) {
    let (facts, unit) = (source.facts, source.unit);
    let has_tests = source.is_test() && facts.declarations.iter().any(|it| it.kind == NodeKind::Test);
    let is_start = |global: &&Global| {
        let nodes = unit.nodes_in(global.extent);
        requests::may_request(facts, nodes) || has_tests && may_route(facts, unit, nodes)
    };
    let starts: Vec<_> = unit.globals.iter().filter(is_start).map(|global| (source, global)).collect();
    if !starts.is_empty() {
        Machine::new(checker, Goal::File { source, has_tests }).run(&starts, fragment);
    }
}

/// The places of the globals of a file at which the search for routes starts.
pub fn routing_globals(facts: &Facts, unit: &Unit) -> impl Iterator<Item = u32> {
    let is_start =
        |global: &Global| &facts[global.name] == "main" || may_route(facts, unit, unit.nodes_in(global.extent));
    unit.globals.iter().zip(0..).filter(move |(global, _)| is_start(global)).map(|(_, place)| place)
}

pub fn may_route(facts: &Facts, unit: &Unit, nodes: &[Node]) -> bool {
    let imports = |framework: &frameworks::Framework| {
        unit.imports.iter().any(|import| without_version(&facts[import.path]) == framework.import_path)
    };
    nodes.iter().any(|node| {
        let &Node::Call { callee, arguments, .. } = node else { return false };
        let Some(name) = unit.word(callee).map(|word| &facts[word.name]) else { return false };
        let has_path = || matches!(unit[arguments].first().map(|&id| unit[id]), Some(Node::Text(_) | Node::Add(..)));
        let hands_on_a_path = || match unit[arguments] {
            [first, .., last] if let Node::Text(path) = unit[first] => {
                facts[path].starts_with('/')
                    && matches!(unit[last], Node::Name(_) | Node::Select(..) | Node::Function { .. })
            }
            _ => false,
        };
        hands_on_a_path()
            || name.contains("oute") && (name.ends_with("Router") || name.ends_with("outes"))
            || frameworks::ALL.iter().any(|framework| {
                framework.words.contains(&name)
                    && (has_path() && (name != "Get" || arguments.1 > 1) || imports(framework))
            })
    })
}

//! Gives a page for each record of a router that has a component.

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, FileId, NodeId, Resolution};

use super::{UNKNOWN, globs, page, paths::Router};
use crate::script::{
    link::{Evaluator, Meaning, Scope, Value, react, vue::tags},
    parse::Route,
};

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, route: &Route, fragment: &mut Fragment<'a>) {
    let program = evaluator.program;
    let Some(router) = Router::of(program, file) else { return };
    let Some(path) = program.frameworks.pages.get(&(file, route.record)) else { return };
    let Some(views) = views(evaluator, file, route, router) else { return };
    let Some(path) = path else {
        if views.iter().all(|(node, _)| node.is_none()) {
            globs::link(evaluator, file, route, fragment);
        }
        return;
    };
    let resolution = if path.contains(UNKNOWN) { Resolution::Partial } else { Resolution::Complete };
    let page = page(fragment, file, route.location, path, Evidence::SYNTACTIC.with(resolution));
    for (node, meaning) in views {
        match node {
            Some(to) => _ = fragment.edge(EdgeKind::RoutesTo, page, to, route.component_at, meaning.evidence()),
            None if meaning.value == Value::Unknown => {
                fragment.unresolved(page, "component", "computed-component", &[])
            }
            None => {}
        }
    }
}

/// Each component of a record, with its node if it has one. `None` if the record names none.
pub fn views<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    file: FileId,
    route: &Route,
    router: Router,
) -> Option<Vec<(Option<NodeId>, Meaning<'a>)>> {
    let (scope, record) = (Scope::of(file), Value::Object(Scope::of(file), route.record));
    let options: &[&str] = match router {
        Router::Vue => &["component"],
        Router::React => &["component", "Component", "lazy", "element"],
        Router::Angular => &["component", "loadComponent"],
    };
    let mut written: Vec<_> = options.iter().flat_map(|&name| evaluator.literal_members(record, Some(name))).collect();
    if router == Router::Vue {
        let named_views = evaluator.property(record, "components");
        written.extend(evaluator.literal_members(named_views, None));
    }
    let tags = &evaluator.script(scope)[route.tags];
    if written.is_empty() && tags.is_empty() {
        return None;
    }

    let mut meanings: Vec<Meaning> = tags.iter().map(|&tag| react::component(evaluator, scope, tag)).collect();
    for (scope, view) in written.into_iter().filter(|_| tags.is_empty()) {
        let loader = evaluator.constant(scope, view.value);
        match (globs::picked(evaluator, scope, view.value), evaluator.name(scope, view.name)) {
            (Some(picked), _) => meanings.push(picked),
            _ if router == Router::Vue => meanings.extend(tags::components_in(evaluator, scope, view.value)),
            (_, "lazy" | "loadComponent") => {
                let mut exports = ["Component", "default"].into_iter();
                meanings.push(exports.find_map(|it| react::loaded(evaluator, loader, it)).unwrap_or(Meaning::UNKNOWN));
            }
            _ => meanings.push(react::component(evaluator, scope, view.value)),
        }
    }
    let node = |meaning: Meaning<'a>| match router {
        Router::Vue => tags::component_node(evaluator, meaning),
        Router::React | Router::Angular => meaning.declaration,
    };
    Some(meanings.into_iter().map(|meaning| (node(meaning), meaning)).collect())
}

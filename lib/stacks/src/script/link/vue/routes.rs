//! Gives a page for each record of Vue Router that has a component.

use forge_link::{Fragment, LinkedNode};
use forge_records::graph::{EdgeKind, Evidence, FileId, Location, NodeId, NodeKind, Resolution};
use rustc_hash::FxHashMap;

use super::{Place, facts, tags};
use crate::script::{
    link::{Evaluator, Piece, Program, Scope, Value},
    parse::vue::Route,
};

/// Records that hold each other would otherwise have no end.
const DEEPEST: usize = 32;
/// Stands in a page's name for what is not known of its path.
const UNKNOWN: &str = "…";

/// A record's path after those of its parents, with variables as `{name}`.
pub type FullPath = String;

/// A record's children may be written in any file, so all records are read before any is linked.
pub fn full_paths(program: &Program) -> FxHashMap<Place, FullPath> {
    let (mut own_paths, mut parents) = (FxHashMap::default(), FxHashMap::default());
    let mut texts = Vec::new();
    let routes_in = |file| facts(program, file).map_or(&[][..], |facts| &facts.routes);
    let has_routes = |file| program.frameworks.vue.registry(program, file).is_some() && !routes_in(file).is_empty();
    for file in program.files_where("route records", has_routes) {
        let mut evaluator = Evaluator::new(program);
        for route in routes_in(file) {
            let record = Value::Object(Scope::of(file), route.record);
            let (path, children) = (evaluator.property(record, "path"), evaluator.property(record, "children"));
            let text = |piece| if let Piece::Text(text) = piece { text } else { UNKNOWN };
            let path: String = evaluator.pieces(path).into_iter().map(text).collect();
            own_paths.insert((file, route.record), (with_braces(&path), children != Value::Nothing));
            if children == Value::Nothing && is_only_text(evaluator.property(record, "component"), &path) {
                texts.push((file, route.record));
            }
            for child in evaluator.items(children) {
                if let Value::Object(scope, child) = child {
                    parents.entry((scope.file, child)).or_insert((file, route.record));
                }
            }
        }
    }
    for record in texts.iter().filter(|record| !parents.contains_key(record)) {
        own_paths.remove(record);
    }
    let full_path = |&record: &Place| {
        let mut segments = Vec::new();
        let mut is_rooted = false;
        for place in std::iter::successors(Some(record), |child| parents.get(child).copied()).take(DEEPEST) {
            let (path, has_children) = own_paths.get(&place)?;
            segments.push(path.as_str());
            // A relative path with no parent in sight is added to one at run time. An empty layout is the root.
            is_rooted = path.starts_with(['/', '*']) || (path.is_empty() && *has_children);
            if path.starts_with('/') {
                break;
            }
        }
        let segments: Vec<&str> =
            segments.iter().rev().flat_map(|it| it.split('/')).filter(|it| !it.is_empty()).collect();
        let path = [if is_rooted { "" } else { UNKNOWN }, "/", &segments.join("/")].concat();
        // A record of whose path nothing is known is a way to make records, and no page.
        (segments.is_empty() || segments.iter().any(|&it| it != UNKNOWN)).then_some((record, path))
    };
    own_paths.keys().filter_map(full_path).collect()
}

/// Whether a record reads as a translation or as labels. A menu that is turned into routes at run time has texts too,
/// but as in `{ path: '/users', component: 'system/users/index' }`.
fn is_only_text(component: Value, path: &str) -> bool {
    let is_name = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "/._-@~#".contains(it));
    match component {
        Value::String(text) => !(path.starts_with('/') && is_name(text)),
        Value::Primitive | Value::Joined(..) => !path.starts_with('/'),
        _ => false,
    }
}

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, route: &Route, fragment: &mut Fragment<'a>) {
    let Some(path) = evaluator.program.frameworks.vue.paths.get(&(file, route.record)) else { return };
    let record = Value::Object(Scope::of(file), route.record);
    let named_views = evaluator.property(record, "components");
    let mut views = evaluator.literal_members(record, Some("component"));
    views.extend(evaluator.literal_members(named_views, None));
    if views.is_empty() {
        return;
    }
    let resolution = if path.contains(UNKNOWN) { Resolution::Partial } else { Resolution::Complete };
    let page = page(fragment, file, route.location, path, Evidence::SYNTACTIC.with(resolution));
    for (scope, view) in views {
        for meaning in tags::components_in(evaluator, scope, view.value) {
            match tags::component_node(evaluator, meaning) {
                Some(to) => _ = fragment.edge(EdgeKind::RoutesTo, page, to, route.component_at, meaning.evidence()),
                None if meaning.value == Value::Unknown => {
                    fragment.unresolved(page, "component", "computed-component", &[])
                }
                None => {}
            }
        }
    }
}

pub fn page(fragment: &mut Fragment, file: FileId, location: Location, path: &str, evidence: Evidence) -> NodeId {
    let page = LinkedNode::new(NodeKind::Page, format!("page:{path}"), path, evidence);
    fragment.node(page.in_file(file, Some(location)).with("path", path))
}

/// Writes the router's `:id`, `:id?` and `:id(\d+)*` as `{id}`.
pub fn with_braces(path: &str) -> String {
    let (mut result, mut rest) = (String::new(), path);
    while let Some((before, after)) = rest.split_once(':') {
        let (name, after) =
            after.split_at(after.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(after.len()));
        result.extend([before, "{", name, "}"]);
        let mut depth = 0;
        let pattern_length = after.find(|it| {
            let is_outside = depth == 0 && it != '(';
            depth += i32::from(it == '(') - i32::from(it == ')');
            is_outside
        });
        rest = after[pattern_length.unwrap_or(after.len())..].trim_start_matches(['?', '*', '+']);
    }
    result + rest
}

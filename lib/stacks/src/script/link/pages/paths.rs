//! The full path of each record of Vue Router, React Router and Angular's router. Start at [`full_paths`].

use forge_records::graph::FileId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{UNKNOWN, records::views, with_braces};
use crate::{
    script::{
        link::{Evaluator, Library, Piece, Program, Scope, Value, angular, react, vue::Place},
        parse::Route,
    },
    selection::role::is_test_path,
};

/// Records that hold each other would otherwise have no end.
const DEEPEST: usize = 32;

/// Each record's path after those of its parents, with variables as `{name}`. It is `None` if nothing of it is known:
/// such a record is a way to make records. A layout without a path has no entry.
pub type FullPaths = FxHashMap<Place, Option<String>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Router {
    Vue,
    React,
    Angular,
}

impl Router {
    pub fn of(program: &Program, file: FileId) -> Option<Self> {
        let uses = |package| program.resolver.packages.is_declared(program.repository.path(file), package);
        let is_vue = program.frameworks.vue.is_used_in(program, file);
        if is_test_path(program.repository.path(file)) {
            is_vue.then_some(Self::Vue)
        } else if program.imports(file, "@angular/") || !is_vue && uses("@angular/router") {
            Some(Self::Angular)
        } else if program.imports(file, "react-router") || !is_vue && (uses("react-router") || uses("react-router-dom"))
        {
            Some(Self::React)
        } else {
            is_vue.then_some(Self::Vue)
        }
    }
}

struct Record {
    router: Router,
    path: String,
    is_layout: bool,
    has_children: bool,
}

#[derive(Default)]
struct Records {
    all: FxHashMap<Place, Record>,
    parents: FxHashMap<Place, Place>,
    /// Those of React Router that a component renders, by the record that shows this component. They are read last, and
    /// hold for records that have no other parent.
    mounted: Vec<(Place, Place)>,
    /// Those whose children are not known.
    open: Vec<Place>,
}

/// A record's children may be written in any file, so all records are read before any is linked.
pub fn full_paths(program: &Program) -> FullPaths {
    let (mut records, mut texts) = (Records::default(), Vec::new());
    let has_routes = |file| !program.script(file).routes.is_empty() && Router::of(program, file).is_some();
    for file in program.files_where("route records", has_routes) {
        let (mut evaluator, Some(router)) = (Evaluator::new(program), Router::of(program, file)) else { continue };
        for route in &program.script(file).routes {
            let is_text = records.add(&mut evaluator, file, route, router);
            texts.extend(is_text.then_some((file, route.record)));
        }
    }
    for (child, parent) in std::mem::take(&mut records.mounted) {
        if !records.parents.contains_key(&child) && !records.way(parent).any(|outer| outer == child) {
            records.parents.insert(child, parent);
            // There, a path that starts with a slash is relative too.
            records.all.entry(child).and_modify(|it| it.path = it.path.trim_start_matches('/').to_owned());
        }
    }
    for record in texts.iter().filter(|record| !records.parents.contains_key(record)) {
        records.all.remove(record);
    }

    // Where a record has children that are not known, a table in another file of its package may be those.
    let package = |file| program.resolver.package_directory(file);
    let open_packages: FxHashSet<&str> = records.open.iter().map(|&(file, _)| package(file)).collect();
    let outer_files: FxHashSet<FileId> = records.open.iter().flat_map(|&it| records.way(it)).map(|it| it.0).collect();
    let is_outermost = |file| outer_files.contains(&file) || !open_packages.contains(package(file));
    let pages = records.all.iter().filter(|(_, record)| !record.is_layout);
    pages.map(|(&place, _)| (place, records.full_path(place, &is_outermost))).collect()
}

impl Records {
    /// Says whether the record is only text, unless it turns out to have a parent.
    fn add(&mut self, evaluator: &mut Evaluator, file: FileId, route: &Route, router: Router) -> bool {
        let (place, record) = ((file, route.record), Value::Object(Scope::of(file), route.record));
        let [path, children, index, loader] =
            ["path", "children", "index", "loadChildren"].map(|it| evaluator.property(record, it));
        if router != Router::React && path == Value::Nothing {
            return false;
        }
        let is_layout = path == Value::Nothing && index == Value::Nothing;
        let text = |piece| if let Piece::Text(text) = piece { text } else { UNKNOWN };
        let path: String =
            if path == Value::Nothing { String::new() } else { evaluator.pieces(path).into_iter().map(text).collect() };

        let mut inner = evaluator.items(children);
        inner.extend(loaded_children(evaluator, loader));
        let is_splat = router == Router::React && path.ends_with('*');
        let rendered = if is_splat { rendered_records(evaluator, file, route) } else { Vec::new() };
        let is_mount = loader != Value::Nothing || is_splat && path.len() > 2;
        self.open.extend((is_mount && inner.is_empty() && rendered.is_empty()).then_some(place));
        self.mounted.extend(rendered.into_iter().map(|child| (child, place)));
        for child in inner {
            if let Value::Object(scope, child) = child {
                self.parents.entry((scope.file, child)).or_insert(place);
            }
        }
        let has_children = children != Value::Nothing;
        let is_text = !has_children && is_only_text(evaluator.property(record, "component"), &path);
        self.all.insert(place, Record { router, path: with_braces(&path), is_layout, has_children });
        is_text
    }

    /// The record, and then those around it.
    fn way(&self, record: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(record), |child| self.parents.get(child).copied()).take(DEEPEST)
    }

    fn full_path(&self, record: Place, is_outermost: &dyn Fn(FileId) -> bool) -> Option<String> {
        let (mut paths, mut is_rooted) = (Vec::new(), false);
        for place in self.way(record) {
            let Record { router, path, has_children, .. } = self.all.get(&place)?;
            // The wildcard of a parent only leaves room for its children.
            paths.push(if place == record { path } else { path.trim_end_matches('*') });
            is_rooted = match router {
                // A relative path with no parent in sight is added to one at run time. An empty layout is the root.
                Router::Vue => path.starts_with(['/', '*']) || (path.is_empty() && *has_children),
                Router::React | Router::Angular => path.starts_with('/') || is_outermost(place.0),
            };
            if path.starts_with('/') {
                break;
            }
        }
        let segments: Vec<&str> = paths.iter().rev().flat_map(|it| it.split('/')).filter(|it| !it.is_empty()).collect();
        let path = [if is_rooted { "" } else { UNKNOWN }, "/", &segments.join("/")].concat();
        (segments.is_empty() || segments.iter().any(|&it| it != UNKNOWN)).then_some(path)
    }
}

/// The records that are written inside the components of a route, unless it is among them itself.
fn rendered_records(evaluator: &mut Evaluator, file: FileId, route: &Route) -> Vec<Place> {
    let (program, mut records) = (evaluator.program, Vec::new());
    for (component, _) in views(evaluator, file, route, Router::React).unwrap_or_default() {
        let Some((home, declaration)) = component.and_then(|it| program.repository.declaration_of(it)) else {
            continue;
        };
        let extent = program.repository.facts(home)[declaration].location;
        let is_inside = |it: &&Route| (extent.start_line..=extent.end_line).contains(&it.location.line);
        if home != file || !is_inside(&route) {
            records.extend(program.script(home).routes.iter().filter(is_inside).map(|it| (home, it.record)));
        }
    }
    records
}

/// The records that Angular's `loadChildren` gives: a list, or those that a module passes to `RouterModule.forChild`.
fn loaded_children<'a>(evaluator: &mut Evaluator<'_, 'a>, loader: Value<'a>) -> Vec<Value<'a>> {
    let Value::Function(..) = loader else { return Vec::new() };
    let Some(loaded) = react::loaded(evaluator, loader, "default") else { return Vec::new() };
    // The module may leave its routes to one that it imports.
    let (mut records, mut pending) = (Vec::new(), vec![(loaded.value, 0)]);
    while let Some((value, depth)) = pending.pop() {
        match value {
            Value::Array(..) => records.extend(evaluator.items(value)),
            Value::All(parts) => pending.extend(evaluator.parts(parts).into_iter().map(|part| (part, depth))),
            Value::Class(scope, class) if depth < 2 => {
                pending
                    .extend(angular::imports_of(evaluator, (scope.file, class)).into_iter().map(|it| (it, depth + 1)));
            }
            Value::Library(id)
                if let Library::Result(callee, scope, call) = evaluator.origin(id)
                    && let Library::Member(_, "forChild") = evaluator.origin(callee) =>
            {
                let routes = evaluator.argument(scope, call, 0);
                records.extend(evaluator.items(routes));
            }
            _ => {}
        }
    }
    records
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

//! `changes`: what a diff does. Start at [`review`], and give its result to [`Review::print`].

mod print;
mod reached;
mod routes;

use forge_lookup::wording;
use forge_records::{
    Result,
    graph::{Node, NodeKind},
};
use forge_select::{
    change::{Change, edits::Removed},
    checks::{self, Touched},
};
use forge_store::Map;
use forge_wording::count;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::print::ChangesRecord;

pub struct Review<'a> {
    map: &'a Map,
    /// How many paths differ.
    files: usize,
    broken: Vec<Entry>,
    routes: Vec<Entry>,
    declarations: Vec<Entry>,
    /// Each of these three has the nearest first.
    endpoints: Vec<Entry>,
    pages: Vec<Entry>,
    tests: Vec<Entry>,
    untested: Vec<Entry>,
}

/// A declaration, route or request that a review names. One that is gone has its former place.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Difference>,
    /// What it is in its own language, or else in the map.
    kind: String,
    name: String,
    id: String,
    file: String,
    line: Option<u32>,
    /// For a route whose method changed, its former name. For a broken request, the route that answered it.
    #[serde(skip_serializing_if = "Option::is_none")]
    was: Option<Box<Entry>>,
    /// How many hops lie between it and the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    distance: Option<u32>,
    /// For a broken request, the ids of the declarations that call the one which sends it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    callers: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Difference {
    Removed,
    MethodChanged,
    Changed,
    Added,
}

/// Reviews all that differs between the merge base with `revision` and the working tree.
pub fn review<'a>(map: &'a Map, revision: &str) -> Result<Review<'a>> {
    let change = Change::since(map, revision)?;
    let (touched, may_have_served) = checks::edits_of(&map.graph, &change)?;
    let (routes, broken) = routes::differences(map, &change, &touched, may_have_served)?;
    let reached::Reached { endpoints, pages, tests, untested } = reached::reached(&touched);
    let (files, declarations) = (change.paths.len(), declarations(&touched));
    Ok(Review { map, files, broken, routes, declarations, endpoints, pages, tests, untested })
}

/// What was removed comes first, and tests last. The members of what is added or removed are left out.
fn declarations(touched: &[Touched]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (path, edit) in touched.iter().filter_map(|it| Some((it.path, it.edit.as_ref()?))) {
        let added: FxHashSet<_> = edit.added.iter().map(|node| node.index).collect();
        let is_outermost = |node: &&Node| node.parent().is_none_or(|parent| !added.contains(&parent.index));
        entries.extend(edit.added.iter().filter(is_outermost).map(|&node| Entry::of(node).with(Difference::Added)));
        entries.extend(edit.changed.iter().map(|&node| Entry::of(node).with(Difference::Changed)));
        entries.extend(edit.removed.iter().filter(|it| !it.is_member_of_removed).map(|it| Entry::of_removed(path, it)));
    }
    entries.sort_by_cached_key(|entry| (checks::is_test_path(&entry.file), entry.change));
    entries
}

impl Review<'_> {
    pub fn has_broken_requests(&self) -> bool {
        !self.broken.is_empty()
    }

    fn summary(&self) -> String {
        if self.files == 0 {
            return "Nothing has changed.".to_owned();
        }
        let changes = [(self.declarations.len(), "declaration"), (self.routes.len(), "route")];
        let [declarations, routes] = changes.map(|(number, noun)| count(number, noun));
        let verdict = match self.broken.len() {
            0 => "No request is known to break".to_owned(),
            1 => "1 request has lost its handler".to_owned(),
            number => format!("{number} requests have lost their handlers"),
        };
        format!("The change touches {}, {declarations} and {routes}. {verdict}.", count(self.files, "file"))
    }
}

impl Entry {
    fn new(kind: &str, name: &str, id: String, file: &str, line: Option<u32>) -> Self {
        let (kind, name, file) = (kind.to_owned(), name.to_owned(), file.to_owned());
        Self { change: None, kind, name, id, file, line, was: None, distance: None, callers: Vec::new() }
    }

    fn of(node: Node) -> Self {
        let line = node.location().filter(|_| node.kind() != NodeKind::File).map(|location| location.line);
        Self::new(wording::kind(node), wording::label(node), node.id(), node.file().map_or("", |it| it.path()), line)
    }

    fn of_removed(path: &str, Removed { key, kind, symbol_kind, location, .. }: &Removed) -> Self {
        let kind = symbol_kind.filter(|_| *kind == NodeKind::Symbol).map_or((*kind).into(), Into::into);
        let name = if key.is_empty() { forge_records::paths::stem(path) } else { key };
        Self::new(kind, name, format!("{path}#{name}"), path, Some(location.line)).with(Difference::Removed)
    }

    fn with(self, change: Difference) -> Self {
        Self { change: Some(change), ..self }
    }
}

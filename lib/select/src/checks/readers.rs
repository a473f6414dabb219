//! The files that may read or run an affected path without an edge, because they name it or a directory above it.
//! Start at [`readers`].

use std::cell::LazyCell;

use forge_parse::words::{Mark, Marks};
use forge_records::{
    graph::{EdgeKind, File},
    paths,
};
use forge_stacks::selection::{
    Affected, Family, Guess, Reason, Role, Scene, par_files, role,
    tokens::{self, Word},
    words::Names,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// How a word may stand for a path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Naming {
    FileName,
    /// Its name without the extension.
    Stem,
    Parent,
    /// A directory further up.
    Ancestor,
}

/// The paths that one word stands for in one way.
struct Group<'a> {
    name: &'a str,
    naming: Naming,
    /// Whether they are code, which only some files read or run by its path.
    is_code: bool,
    /// Whether a component that cannot load them may read one all the same.
    is_public: bool,
    /// What a string that holds the name gives, if that has a dot.
    mark: Option<Mark>,
    /// If they are compiled and differ only in comments, the [top of their sources](top_of_sources).
    top: Option<(&'a str, Names)>,
    /// Their indices among the affected.
    items: Vec<usize>,
}

struct Search<'s, 'a> {
    scene: &'s Scene<'a>,
    affected: &'s [Affected<'a>],
    groups: Vec<Group<'a>>,
    by_name: FxHashMap<&'a str, Vec<usize>>,
    /// For each component, whether it can load something affected.
    is_near: Vec<bool>,
}

/// In the `inert` paths only comments and layout differ.
pub fn readers<'a>(scene: &Scene<'a>, affected: &[Affected<'a>], inert: &FxHashSet<&'a str>) -> Vec<Guess<'a>> {
    let mut groups: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    let mut components = Vec::new();
    for (index, item) in affected.iter().enumerate() {
        for (name, naming) in namings(scene, item) {
            let is_directory = matches!(naming, Naming::Parent | Naming::Ancestor);
            let top = top_of_sources(scene, item).filter(|_| is_directory && inert.contains(item.path));
            groups.entry((name, naming, item.role == Role::Source, top)).or_default().push(index);
            components.extend(item.component);
        }
    }
    if groups.is_empty() {
        return Vec::new();
    }
    let is_public = |&index: &usize| affected[index].is_changed() && Family::of(affected[index].path).is_none();
    let groups = groups.into_iter().map(|((name, naming, is_code, top), items)| Group {
        name,
        naming,
        is_code,
        is_public: items.iter().any(is_public),
        mark: name.rsplit_once('.').and_then(|(stem, extension)| Mark::of_pair(stem, extension)),
        top: top.map(|top| (top, Names::new([top]))),
        items,
    });
    let mut groups: Vec<Group> = groups.collect();
    groups.sort_by_key(|group| (group.items[0], group.naming as u8, group.name));
    let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, group) in groups.iter().enumerate() {
        by_name.entry(group.name).or_default().push(index);
    }
    // A path that no component owns is near them all.
    let mut is_near = vec![affected.iter().any(|item| item.component.is_none()); scene.roots.len()];
    scene.loaders(components).into_iter().for_each(|component| is_near[component] = true);

    let names = Names::new(groups.iter().map(|group| group.name));
    let marks: Option<FxHashSet<Mark>> = groups.iter().map(|group| group.mark).collect();
    let has_only_code = groups.iter().all(|group| group.is_code);
    let has_public = groups.iter().any(|group| group.is_public);
    let is_data = |item: &&Affected| item.role == Role::Data && item.is_changed();
    let mut data: Vec<_> =
        affected.iter().filter(is_data).map(|it| (it.component, paths::extension(it.path))).collect();
    data.sort_unstable();
    let search = Search { scene, affected, groups, by_name, is_near };
    let guesses_in = |file: File<'a>| {
        if !has_public && file.node().component_index().is_some_and(|component| !search.is_near[component]) {
            return Vec::new();
        }
        if marks.as_ref().is_some_and(|marks| !Marks::of(file.terms()).may_quote(|mark| marks.contains(&mark))) {
            return Vec::new();
        }
        let rules = Family::rules_of_code(file.path());
        let (role, kind) = (scene.role(file), (file.node().component_index(), paths::extension(file.path())));
        let lines = match role {
            Role::Prose => return Vec::new(),
            Role::Source if has_only_code && !rules.is_some_and(|rules| rules.may_name_paths(file)) => {
                return Vec::new();
            }
            // The map keeps no values of data, and a schema may include another.
            Role::Data if data.binary_search(&kind).is_ok() => Vec::from_iter(scene.text(file)),
            _ => {
                let groups = names.found_in(file).map(|group| &search.groups[group]);
                let held: Vec<&str> = groups.filter(|it| search.may_read(file, it)).map(|it| it.name).collect();
                let Some(text) = held.first().and_then(|_| scene.text(file)) else { return Vec::new() };
                let lines = lines_with(text, &held);
                if role == Role::Source || lines.is_empty() { lines } else { vec![text] }
            }
        };
        if lines.is_empty() { Vec::new() } else { search.read(file, &lines) }
    };
    par_files(scene.graph).flat_map_iter(guesses_in).collect()
}

/// The words that may stand for a path. A directory gives access to its files' text, and to the programs of a fixture.
fn namings<'a>(scene: &Scene, item: &Affected<'a>) -> Vec<(&'a str, Naming)> {
    let path = item.path;
    let is_fixture = || role::is_test_path(path) && item.file.is_some_and(|it| !scene.is_test(it) && !has_users(it));
    let is_run_by_path = || Family::of_code(path).is_some_and(|it| it.rules.is_none_or(|rules| rules.runs_by_path()));
    let has_directories = match item.role {
        Role::Build => return Vec::new(),
        Role::Source if !item.is_changed() && (!is_run_by_path() || role::is_test_name(path)) => return Vec::new(),
        Role::Source => item.is_changed() || is_fixture(),
        Role::Asset | Role::Data | Role::Prose => item.is_changed(),
    };
    let mut namings = vec![(paths::file_name(path), Naming::FileName)];
    if item.role == Role::Asset
        || (item.role == Role::Data && item.is_changed())
        || (item.role == Role::Source && is_run_by_path())
    {
        namings.push((paths::stem(path).trim_start_matches('_'), Naming::Stem));
    }
    let root = item.component.map_or("", |component| &scene.roots[component]);
    let directories = paths::ancestors(path).take_while(|directory| has_directories && directory.len() > root.len());
    for (height, directory) in directories.map(paths::file_name).enumerate() {
        let is_telling = height == 0 && (item.role != Role::Source || is_fixture());
        let is_common = directory == "src" || role::is_test_directory_name(directory);
        namings.push((directory, if is_telling && !is_common { Naming::Parent } else { Naming::Ancestor }));
    }
    namings.retain(|(name, _)| !name.is_empty());
    namings
}

fn has_users(file: File) -> bool {
    file.node().incoming().any(|edge| edge.kind() != EdgeKind::Contains)
}

impl<'a> Search<'_, 'a> {
    /// Whether a file is of a kind, and in a place, to use the paths of a group by that name.
    fn may_read(&self, file: File, group: &Group) -> bool {
        let is_near = file.node().component_index().is_none_or(|component| self.is_near[component]);
        let rules = Family::rules_of_code(file.path());
        match group.naming {
            _ if group.mark.is_some_and(|mark| !Marks::of(file.terms()).may_quote(|it| it == mark)) => false,
            _ if group.top.as_ref().is_some_and(|(_, top)| !top.occur_in(file)) => false,
            // Its stack knows which of the paths in settings are loaded.
            _ if group.is_code && self.scene.role(file) == Role::Build => false,
            Naming::Ancestor => is_near && rules.is_some_and(|rules| rules.lists_directories(file)),
            _ if group.is_code => is_near && rules.is_some_and(|rules| rules.may_name_paths(file)),
            Naming::FileName => is_near || (group.is_public && self.scene.role(file) != Role::Build),
            Naming::Stem | Naming::Parent => is_near && self.scene.role(file) != Role::Build,
        }
    }

    fn read(&self, file: File<'a>, lines: &[&str]) -> Vec<Guess<'a>> {
        let is_code = self.scene.role(file) == Role::Source;
        let mut guesses: Vec<Guess> = Vec::new();
        let text = self.scene.text(file).unwrap_or_default();
        let lists = LazyCell::new(|| Family::rules_of_code(file.path()).is_some_and(|it| it.spells_listing(text)));
        let words = lines.iter().flat_map(|line| tokens::words(line, is_code));
        let mut seen = FxHashSet::default();
        for word in words.filter(|word| !is_code || word.is_quoted || word.text.contains(['/', '.'])) {
            let Some((parent, name)) = last_segments(word.text).filter(|(_, name)| self.by_name.contains_key(name))
            else {
                continue;
            };
            if !seen.insert((word.text, word.is_quoted, is_import(file, word.line))) {
                continue;
            }
            let groups = self.by_name.get(name).into_iter().flatten().map(|&group| &self.groups[group]);
            for group in groups.filter(|it| self.may_read(file, it) && (it.naming != Naming::Ancestor || *lists)) {
                let fits = |index: &&usize| self.fits(file, &word, parent, group, &self.affected[**index]);
                let mut meant = group.items.iter().filter(fits).map(|&index| Guess::by_name(file, index));
                match group.naming {
                    Naming::FileName | Naming::Stem => guesses.extend(meant),
                    _ => guesses.extend(meant.next().map(|it| Guess::new(file, it.used, Reason::MayUse))),
                }
            }
        }
        guesses
    }

    /// `parent` is the segment before the name in the word.
    fn fits(&self, file: File, word: &Word, parent: Option<&str>, group: &Group, item: &Affected) -> bool {
        let is_relative = word.text.starts_with("./") || word.text.starts_with("../");
        let is_path = word.is_quoted || word.text.contains('/');
        let is_import = self.scene.role(file) == Role::Source && is_import(file, word.line);
        // The map knows how much of what a file imports it uses.
        let is_imported =
            || file.node().outgoing().any(|edge| edge.to().file().is_some_and(|it| it.path() == item.path));
        let means_another = || {
            let target = paths::join(paths::parent(file.path()), word.text).filter(|_| is_relative);
            target.is_some_and(|target| target != item.path && self.scene.graph.file_at(&target).is_some())
        };
        let follows_parent = |path: &str| parent.is_none_or(|parent| paths::file_name(paths::parent(path)) == parent);
        match group.naming {
            _ if item.path == file.path() => false,
            Naming::FileName if group.is_code => {
                is_path && follows_parent(item.path) && !means_another() && !is_imported()
            }
            Naming::FileName if item.role == Role::Prose => {
                file.node().component_index() == item.component && !means_another()
            }
            Naming::FileName => !(means_another() || (is_import && is_imported())),
            Naming::Stem if group.is_code => !is_import && leads_to(file, word.text, item.path) && !is_imported(),
            Naming::Stem => is_path && follows_parent(item.path) && !is_import,
            Naming::Parent | Naming::Ancestor => {
                let mut directories = paths::ancestors(item.path).filter(|it| paths::file_name(it) == group.name);
                let is_in_reach = || group.top.as_ref().is_none_or(|(top, _)| self.finds_sources(file, item, top));
                is_path && !is_import && directories.any(follows_parent) && is_in_reach()
            }
        }
    }

    /// Whether the lister gives the way to the sources that hold an item. A relative path starts in its own component.
    fn finds_sources(&self, lister: File, item: &Affected, top: &str) -> bool {
        let Some(text) = self.scene.text(lister) else { return true };
        let root = item.component.map_or("", |component| &self.scene.roots[component]);
        let ways = ["\"..", "getParent", &paths::child(paths::file_name(root), top)];
        has_segment(text, top)
            && (lister.node().component_index() == item.component || ways.iter().any(|way| text.contains(way)))
    }
}

/// For code that is compiled, the directory of its component that holds it. The directories of its package lie on the
/// class path too, but its comments are only here.
fn top_of_sources<'a>(scene: &Scene, item: &Affected<'a>) -> Option<&'a str> {
    Family::rules_of_code(item.path).filter(|rules| !rules.runs_by_path())?;
    let root = item.component.map_or("", |component| &scene.roots[component]);
    Some(paths::within(root, item.path)?.split_once('/')?.0)
}

/// Whether a relative word is the path, with or without its extension.
fn leads_to(file: File, word: &str, path: &str) -> bool {
    let target = paths::join(paths::parent(file.path()), word).filter(|_| word.starts_with('.'));
    target.is_some_and(|target| path.strip_prefix(&target).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

fn has_segment(text: &str, name: &str) -> bool {
    segments(text, name).next().is_some()
}

/// The offsets at which the name stands in the text as a segment of a path would.
fn segments(text: &str, name: &str) -> impl Iterator<Item = usize> {
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '.' || letter == '_';
    let places = text.match_indices(name).map(|(at, _)| at);
    places.filter(move |&at| !text[..at].ends_with(is_part) && !text[at + name.len()..].starts_with(is_part))
}

/// The lines in which one of the names stands so, in order.
fn lines_with<'t>(text: &'t str, names: &[&str]) -> Vec<&'t str> {
    let mut places: Vec<usize> = names.iter().flat_map(|name| segments(text, name)).collect();
    places.sort_unstable();
    let (mut lines, mut end) = (Vec::new(), 0);
    for at in places {
        if at >= end {
            end = text[at..].find('\n').map_or(text.len(), |length| at + length);
            lines.push(&text[text[..at].rfind('\n').map_or(0, |before| before + 1)..end]);
        }
    }
    lines
}

fn is_import(file: File, line: &str) -> bool {
    Family::of_code(file.path()).is_some_and(|family| (family.is_import)(line))
}

/// The last fixed segment of a path, and the one before it. `img/${name}.png` ends at `img`, and `${top}/a.png` at `a.png`.
fn last_segments(word: &str) -> Option<(Option<&str>, &str)> {
    let is_fixed = |segment: &&str| !segment.contains(['$', '{', '}', '*', '%']);
    let segments =
        word.split(['?', '#']).next()?.split(['/', '\\']).filter(|it| !matches!(*it, "" | "." | ".." | "~" | "@"));
    let fixed = segments.skip_while(|it| !is_fixed(it)).take_while(is_fixed);
    fixed.fold(None, |last, name| Some((last.map(|(_, parent)| parent), name)))
}

//! The files that may read or run an affected path without an edge, because they name it or a directory above it.
//! Start at [`readers`].

use forge_records::{
    graph::{EdgeKind, File},
    paths,
};
use forge_stacks::selection::{
    Affected, Family, Guess, Reason, Role, Scene, role,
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

pub fn readers<'a>(scene: &Scene<'a>, affected: &[Affected<'a>]) -> Vec<Guess<'a>> {
    let mut groups: FxHashMap<(&str, Naming, bool), Vec<usize>> = FxHashMap::default();
    let mut components = Vec::new();
    for (index, item) in affected.iter().enumerate() {
        for (name, naming) in namings(scene, item) {
            groups.entry((name, naming, item.role == Role::Source)).or_default().push(index);
            components.extend(item.component);
        }
    }
    if groups.is_empty() {
        return Vec::new();
    }
    let is_public = |&index: &usize| affected[index].is_changed() && Family::of(affected[index].path).is_none();
    let groups = groups.into_iter().map(|((name, naming, is_code), items)| Group {
        name,
        naming,
        is_code,
        is_public: items.iter().any(is_public),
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
    let has_only_code = groups.iter().all(|group| group.is_code);
    let has_public = groups.iter().any(|group| group.is_public);
    let is_data = |item: &&Affected| item.role == Role::Data && item.is_changed();
    let mut data: Vec<_> =
        affected.iter().filter(is_data).map(|it| (it.component, paths::extension(it.path))).collect();
    data.sort_unstable();
    let search = Search { scene, affected, groups, by_name, is_near };
    let guesses_in = |file: File<'a>| {
        let rules = Family::rules_of_code(file.path());
        if !has_public && file.node().component_index().is_some_and(|component| !search.is_near[component]) {
            return Vec::new();
        }
        let is_candidate = match scene.role(file) {
            Role::Prose => false,
            Role::Source if has_only_code && !rules.is_some_and(|rules| rules.may_name_paths(file)) => false,
            // The map keeps no values of data, and a schema may include another.
            Role::Data
                if data.binary_search(&(file.node().component_index(), paths::extension(file.path()))).is_ok() =>
            {
                true
            }
            _ => names.found_in(file).map(|group| &search.groups[group]).any(|group| {
                search.may_read(file, group) && scene.text(file).is_some_and(|text| has_segment(text, group.name))
            }),
        };
        if is_candidate { search.read(file) } else { Vec::new() }
    };
    let files: Vec<File> = scene.graph.files().collect();
    files.into_par_iter().with_min_len(256).flat_map_iter(guesses_in).collect()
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
            // Its stack knows which of the paths in settings are loaded.
            _ if group.is_code && self.scene.role(file) == Role::Build => false,
            Naming::Ancestor => is_near && rules.is_some_and(|rules| rules.lists_directories(file)),
            _ if group.is_code => is_near && rules.is_some_and(|rules| rules.may_name_paths(file)),
            Naming::FileName => is_near || (group.is_public && self.scene.role(file) != Role::Build),
            Naming::Stem | Naming::Parent => is_near && self.scene.role(file) != Role::Build,
        }
    }

    fn read(&self, file: File<'a>) -> Vec<Guess<'a>> {
        let is_code = self.scene.role(file) == Role::Source;
        let mut guesses: Vec<Guess> = Vec::new();
        let words = tokens::words(self.scene.text(file).unwrap_or_default(), is_code);
        let mut seen = FxHashSet::default();
        for word in words.filter(|word| !is_code || word.is_quoted || word.text.contains(['/', '.'])) {
            let Some((parent, name)) = last_segments(word.text).filter(|(_, name)| self.by_name.contains_key(name))
            else {
                continue;
            };
            if !seen.insert((word.text, word.is_quoted, is_import(word.line))) {
                continue;
            }
            let groups = self.by_name.get(name).into_iter().flatten().map(|&group| &self.groups[group]);
            for group in groups.filter(|group| self.may_read(file, group)) {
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
        let is_import = self.scene.role(file) == Role::Source && is_import(word.line);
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
                is_path && !is_import && directories.any(follows_parent)
            }
        }
    }
}

/// Whether a relative word is the path, with or without its extension.
fn leads_to(file: File, word: &str, path: &str) -> bool {
    let target = paths::join(paths::parent(file.path()), word).filter(|_| word.starts_with('.'));
    target.is_some_and(|target| path.strip_prefix(&target).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
}

/// Whether the name stands in the text as a segment of a path would.
fn has_segment(text: &str, name: &str) -> bool {
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '.' || letter == '_';
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + name.len()..].starts_with(is_part))
}

fn is_import(line: &str) -> bool {
    ["import ", "export ", "} from "].iter().any(|start| line.trim_start().starts_with(start))
        && line.contains(" from ")
}

/// The last fixed segment of a path, and the one before it. `img/${name}.png` ends at `img`, and `${top}/a.png` at `a.png`.
fn last_segments(word: &str) -> Option<(Option<&str>, &str)> {
    let is_fixed = |segment: &&str| !segment.contains(['$', '{', '}', '*', '%']);
    let segments =
        word.split(['?', '#']).next()?.split(['/', '\\']).filter(|it| !matches!(*it, "" | "." | ".." | "~" | "@"));
    let fixed = segments.skip_while(|it| !is_fixed(it)).take_while(is_fixed);
    fixed.fold(None, |last, name| Some((last.map(|(_, parent)| parent), name)))
}

//! The exports that Nuxt imports unasked, and what plugins provide.

use forge_link::Repository;
use forge_records::{glob::Globs, graph::FileId, paths};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Layer, Providers, components, is_scanned};
use crate::script::{
    link::{Evaluator, Program, Scope, Value, resolve::expand_braces, vue::Place},
    parse::{Expr, vue::camel_case},
};

/// `patterns` gives the directories and globs of a layer that are scanned.
pub fn scan(program: &Program, layers: &[Layer], patterns: fn(&Layer) -> &Vec<String>) -> Providers<Place> {
    let (mut providers, mut seen) = (Providers::default(), FxHashSet::default());
    for (rank, layer) in layers.iter().enumerate() {
        let (excluded, included): (Vec<_>, Vec<_>) = patterns(layer).iter().partition(|it| it.starts_with('!'));
        let excluded: FxHashSet<FileId> =
            excluded.iter().flat_map(|it| matching(program.repository, &it[1..])).collect();
        let files = included.iter().flat_map(|pattern| matching(program.repository, pattern));
        for file in files.filter(|file| !excluded.contains(file)) {
            for name in program.export_names(file) {
                let Some(place) = program.export(file, name) else { continue };
                let original = program.original_export(file, name);
                let name =
                    if name == "default" { default_name(program.repository.path(file)) } else { name.to_owned() };
                // A file and the index that passes it on are one provider.
                if seen.insert((name.clone(), original)) {
                    providers.add(name, rank, place);
                }
            }
        }
    }
    providers
}

/// The scripts that a pattern names, and those directly in a directory that it names.
fn matching(repository: &Repository, pattern: &str) -> Vec<FileId> {
    let patterns = expand_braces(pattern).into_iter().flat_map(|it| [paths::child(&it, "*"), it]);
    let Ok(globs) = Globs::new(patterns) else { return Vec::new() };
    let files = repository.files_starting_with(&pattern[..pattern.find(['*', '{', '?']).unwrap_or(pattern.len())]);
    let is_script = |path: &str| is_scanned(path) && !path.ends_with(".vue");
    files.filter(|&file| is_script(repository.path(file)) && globs.matches(repository.path(file))).collect()
}

/// A default export is named after its file or, for an `index` file, its directory.
fn default_name(path: &str) -> String {
    let name = if paths::stem(path) == "index" { paths::file_name(paths::parent(path)) } else { paths::stem(path) };
    if !name.contains(['-', '_', '.']) {
        return name.to_owned();
    }
    let mut name = camel_case(&components::words(name).join("-"));
    name.get_mut(..1).map(str::make_ascii_lowercase);
    name
}

/// Reads `provide: { name }` and `nuxtApp.provide('name', value)` in the files of the plugin directories.
pub fn provided(program: &Program, layers: &[Layer]) -> FxHashMap<String, Vec<Place>> {
    let mut provided: FxHashMap<String, Vec<Place>> = FxHashMap::default();
    let files =
        layers.iter().flat_map(|layer| program.repository.files_starting_with(&paths::child(&layer.plugins, "")));
    for file in files.filter(|&file| is_scanned(program.repository.path(file))) {
        let (mut evaluator, scope, script) = (Evaluator::new(program), Scope::of(file), program.script(file));
        let mut add = |name: &str, place| provided.entry(format!("${name}")).or_default().push(place);
        for member in script.members.iter().filter(|member| program.text(file, member.name) == "provide") {
            let object = evaluator.constant(scope, member.value);
            for (home, member) in evaluator.literal_members(object, None) {
                add(evaluator.name(home, member.name), (home.file, member.value));
            }
        }
        for call in &script.calls {
            // The `provide` of `nuxtApp.vueApp` is Vue's own.
            if let (Expr::Member(receiver, method), &[name, value]) = (script[call.callee], &script[call.arguments])
                && program.text(file, method) == "provide"
                && !matches!(script[receiver], Expr::Member(..))
                && let Value::String(name) = evaluator.constant(scope, name)
            {
                add(name, (file, value));
            }
        }
    }
    provided
}

//! The names that Nuxt gives to the files in a directory of components.

use forge_link::Repository;
use forge_records::{graph::FileId, paths};
use rustc_hash::FxHashSet;

use super::{Application, Layer, Providers, is_scanned};
use crate::script::{link::Program, parse::vue::pascal_case};

pub fn scan(repository: &Repository, layers: &[Layer]) -> Providers<FileId> {
    let (mut providers, mut taken) = (Providers::default(), FxHashSet::default());
    for (rank, layer) in layers.iter().enumerate() {
        for directory in &layer.components {
            let prefix = paths::child(&directory.path, "");
            for file in repository.files_starting_with(&prefix) {
                let path = &repository.path(file)[prefix.len()..];
                let is_mixin = ["Mixin", ".mixin", "-mixin"].iter().any(|it| paths::stem(path).ends_with(it));
                let is_other = paths::stem(path).ends_with(".d") || (is_mixin && !path.ends_with(".vue"));
                // A file belongs to the first directory that has it, which is the deepest.
                if is_scanned(path) && !is_other && taken.insert(file) && directory.admits(path) {
                    providers.add(
                        name(&directory.prefix, directory.has_path_prefix, repository.path(file), path),
                        rank,
                        file,
                    );
                }
            }
        }
    }
    providers
}

/// The files that have a name, with or without the `Lazy` that asks to load one late.
pub fn named<'p>(application: &'p Application, name: &str) -> &'p [FileId] {
    match (application.components.get(name), name.strip_prefix("Lazy")) {
        ([], Some(name)) => application.components.get(name),
        (files, _) => files,
    }
}

/// The file of a name, or its two halves for the browser and the server. It is empty if several compete.
pub fn sole<'p>(program: &Program, application: &'p Application, name: &str) -> &'p [FileId] {
    let is_for = |file, side| program.repository.path(file).rsplit('.').skip(1).any(|it| it == side);
    match named(application, name) {
        files @ [_] => files,
        files @ &[first, second] if is_for(first, "client") && is_for(second, "server") => files,
        _ => &[],
    }
}

/// `relative` is the end of `path`, from the directory of components on.
fn name(prefix: &str, has_path_prefix: bool, path: &str, relative: &str) -> String {
    let mut stem = paths::stem(path);
    while let Some((rest, "client" | "server" | "global" | "island")) = stem.rsplit_once('.') {
        stem = rest;
    }
    if stem.eq_ignore_ascii_case("index") {
        stem = if has_path_prefix { "" } else { paths::file_name(paths::parent(path)) };
    }
    // A directory in parentheses only groups its files.
    let directories = paths::parent(relative).split('/').filter(|it| has_path_prefix && !it.starts_with('('));
    let mut parts: Vec<&str> = [prefix].into_iter().chain(directories).flat_map(words).collect();
    let own = words(stem);
    // The words that the file's name starts with are not repeated from its directories.
    let is_repeated = |start: usize| {
        let is_start =
            |tail: &[&str]| tail.len() <= own.len() && tail.iter().zip(&own).all(|(a, b)| a.eq_ignore_ascii_case(b));
        is_start(&parts[start..])
            || (own.len() == 1 && is_start(&parts[start..=start]) && parts.get(start + 1) == Some(&parts[start]))
    };
    parts.truncate((0..parts.len()).find(|&start| is_repeated(start)).unwrap_or(parts.len()));
    parts.iter().chain(&own).map(|word| pascal_case(word)).collect()
}

/// Splits at separators and where the case changes. A digit belongs to the word before it, and so does what follows.
pub fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for part in name.split(['-', '_', '/', '.']).filter(|part| !part.is_empty()) {
        let (mut start, mut previous) = (0, None::<(usize, bool)>);
        for (at, letter) in part.char_indices() {
            let is_upper = (!letter.is_ascii_digit()).then(|| letter.is_uppercase());
            let split = match (previous, is_upper) {
                (Some((_, false)), Some(true)) => at,
                (Some((before, true)), Some(false)) => before,
                _ => start,
            };
            words.extend((split > start).then(|| &part[start..split]));
            (start, previous) = (split, is_upper.map(|is_upper| (at, is_upper)));
        }
        words.push(&part[start..]);
    }
    words
}

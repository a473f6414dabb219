//! The scanned tree, as the finders of projects see it.

use std::{
    collections::BTreeSet,
    fs,
    path::Path,
    sync::{Mutex, PoisonError},
};

use forge_records::{
    graph::Diagnostic,
    paths,
    scan::{FileRecord, SkipReason, Skipped},
    text,
};
use rustc_hash::FxHashSet;

/// Both lists are sorted by path.
pub(crate) struct Listing<'a> {
    root: &'a Path,
    pub files: &'a [FileRecord],
    skipped: &'a [Skipped],
    faults: Mutex<BTreeSet<Diagnostic>>,
    files_read: Mutex<FxHashSet<String>>,
}

impl<'a> Listing<'a> {
    pub fn new(root: &'a Path, files: &'a [FileRecord], skipped: &'a [Skipped]) -> Self {
        Self { root, files, skipped, faults: Mutex::default(), files_read: Mutex::default() }
    }

    /// The mapped build files with a wanted path. One that the scan could not read is a fault.
    pub fn build_files(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        for skipped in self.skipped {
            let cause = match skipped.reason {
                SkipReason::Binary => "it is not text",
                SkipReason::SizeLimit => "it is larger than 2 MiB",
                SkipReason::Unreadable => "it cannot be opened",
                SkipReason::Data => "it is empty",
                _ => continue,
            };
            if is_wanted(&skipped.path) {
                self.fault(&skipped.path, cause);
            }
        }
        self.files.iter().map(|file| &*file.path).filter(|path| is_wanted(path)).collect()
    }

    /// The directories that hold a wanted build file, in order.
    pub fn directories_with(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let directories: BTreeSet<&str> = self.build_files(is_wanted).into_iter().map(paths::parent).collect();
        directories.into_iter().collect()
    }

    /// Whether the directory holds a file called `name`, mapped or not.
    pub fn has(&self, directory: &str, name: &str) -> bool {
        let path = paths::child(directory, name);
        self.is_mapped(&path) || self.skipped.binary_search_by(|skipped| skipped.path.cmp(&path)).is_ok()
    }

    /// The mapped paths in and below the directory.
    pub fn below(&self, directory: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.starting_with(paths::child(directory, ""))
    }

    /// Those of them that lie in no deeper one of the sorted `projects`.
    pub fn owned_by(&self, directory: &str, projects: &[&str]) -> impl Iterator<Item = &'a str> {
        let owner = |path: &'a str| paths::ancestors(path).find(|above| projects.binary_search(above).is_ok());
        self.below(directory).filter(move |path| owner(path) == Some(directory))
    }

    pub fn starting_with(&self, prefix: String) -> impl Iterator<Item = &'a str> + use<'a> {
        let start = self.files.partition_point(|file| file.path < prefix);
        self.files[start..].iter().map(|file| &*file.path).take_while(move |path| path.starts_with(&prefix))
    }

    /// Empty for a file that is not mapped, since no scan would notice that it had changed.
    pub fn read(&self, path: &str) -> String {
        if !self.is_mapped(path) {
            return String::new();
        }
        self.files_read.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
        let bytes = fs::read(self.root.join(path)).unwrap_or_default();
        text::decode(&bytes).trim_start_matches('\u{feff}').to_owned()
    }

    /// The value that `parse` finds in a build file. Its error, which must quote nothing of the file, is a fault.
    pub fn parse<T: Default>(&self, path: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> T {
        parse(&self.read(path)).unwrap_or_else(|cause| {
            self.fault(path, &cause);
            T::default()
        })
    }

    pub fn toml(&self, path: &str) -> toml::Table {
        self.parse(path, |text| {
            text.parse().map_err(|cause: toml::de::Error| {
                let before = text.get(..cause.span().map_or(0, |span| span.start)).unwrap_or_default();
                format!("line {} is not valid TOML", before.matches('\n').count() + 1)
            })
        })
    }

    pub fn xml<T: Default>(&self, path: &str, read: impl FnOnce(roxmltree::Node) -> T) -> T {
        self.parse(path, |text| {
            let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
            match roxmltree::Document::parse_with_options(text, options) {
                Ok(document) => Ok(read(document.root_element())),
                Err(cause) => Err(format!("it is not valid XML, from line {}", cause.pos().row)),
            }
        })
    }

    /// The project's own wrapper script if the directory has one, and else the installed program.
    pub fn program(&self, directory: &str, wrapper: &str, installed: &str) -> String {
        if self.has(directory, wrapper) { format!("./{wrapper}") } else { installed.to_owned() }
    }

    /// The faults, and the files that were read.
    pub fn finish(self) -> (Vec<Diagnostic>, FxHashSet<String>) {
        let faults = self.faults.into_inner().unwrap_or_default().into_iter().collect();
        (faults, self.files_read.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn fault(&self, path: &str, cause: &str) {
        if !is_specimen(paths::parent(path))
            && let Ok(mut faults) = self.faults.lock()
        {
            let message = format!(
                "{cause}, so its checks are not known; correct the file, or list it under `unchecked` in a manifest"
            );
            faults.insert(Diagnostic {
                file: Some(path.to_owned()),
                ..Diagnostic::error("unreadable-build-file", message)
            });
        }
    }

    fn is_mapped(&self, path: &str) -> bool {
        self.files.binary_search_by(|file| (*file.path).cmp(path)).is_ok()
    }
}

/// Whether a build file in the directory may be malformed on purpose, as the input of a test or as a template.
fn is_specimen(directory: &str) -> bool {
    let says_so = |name| matches!(name, "test" | "tests" | "__tests__" | "template" | "templates");
    paths::is_test_data(directory) || directory.contains("{{") || directory.split('/').any(says_so)
}

/// The directory, then those above it.
pub(crate) fn upward(directory: &str) -> impl Iterator<Item = &str> {
    (!directory.is_empty()).then_some(directory).into_iter().chain(paths::ancestors(directory))
}

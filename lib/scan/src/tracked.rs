//! What Git tracks, read from its index without running it.

use std::{path::Path, sync::OnceLock};

use forge_records::paths;

use crate::survey::{Clock, Witness};

/// The index of the work tree that holds a directory. Most scans never ask, so it is read on first use.
pub struct Tracked<'a> {
    root: &'a Path,
    /// From the root.
    directory: &'a str,
    clock: Clock,
    loaded: OnceLock<Loaded>,
}

#[derive(Default)]
struct Loaded {
    index: Option<gix::index::File>,
    /// The directory, from the top of the work tree.
    prefix: String,
    witness: Option<Witness<'static>>,
}

impl<'a> Tracked<'a> {
    pub fn new(root: &'a Path, directory: &'a str, clock: Clock) -> Self {
        Self { root, directory, clock, loaded: OnceLock::new() }
    }

    /// Whether Git tracks the file or submodule at `path`, or anything below it.
    pub fn has(&self, path: &str) -> bool {
        let loaded = self.loaded.get_or_init(|| self.load().unwrap_or_default());
        let (Some(index), Some(path)) = (&loaded.index, paths::within(self.directory, path)) else { return false };
        let path = paths::child(&loaded.prefix, path);
        let first_from = |start: &str| {
            let entries = index.entries();
            entries
                .get(entries.partition_point(|entry| **entry.path(index) < *start.as_bytes()))
                .map(|it| it.path(index))
        };
        let below = format!("{path}/");
        first_from(&path).is_some_and(|first| *first == path)
            || first_from(&below).is_some_and(|first| first.starts_with(below.as_bytes()))
    }

    /// The index file, if it was asked anything.
    pub fn into_witness(self) -> Option<Witness<'static>> {
        self.loaded.into_inner()?.witness
    }

    fn load(&self) -> Option<Loaded> {
        let directory = self.root.join(self.directory);
        let top = directory.ancestors().find(|directory| directory.join(".git").exists())?;
        let repository = gix::open_opts(top, gix::open::Options::isolated()).ok()?;
        let path = repository.index_path();
        let witness = Some(self.clock.witness(self.root, path.to_string_lossy().into_owned()));
        let index = gix::index::File::at(path, repository.object_hash(), true, Default::default()).ok();
        let prefix = directory.strip_prefix(top).ok()?.to_string_lossy().trim_end_matches('/').to_owned();
        Some(Loaded { index, prefix, witness })
    }
}

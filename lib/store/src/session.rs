//! One use of one root's part of the cache: the files that it reads and writes, and what it says when it cannot.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Once},
};

use bytes::Bytes;
use forge_records::graph::Graph;
use forge_scan::Tree;

use crate::{
    Cache, FINGERPRINT, Freshness, Map, Store, notices,
    sealed::{self, Fault},
};

pub(crate) struct Session<'a> {
    pub store: &'a Store<'a>,
    pub tree: &'a Tree,
    pub directory: Option<PathBuf>,
    damage_warning: Arc<Once>,
    write_warning: Arc<Once>,
}

impl<'a> Session<'a> {
    pub fn new(store: &'a Store, tree: &'a Tree) -> Self {
        let directory = store.cache.as_ref().map(|cache| cache.directory_of(tree));
        Self { store, tree, directory, damage_warning: Once::new().into(), write_warning: Once::new().into() }
    }

    /// A session for another tree, which repeats no warning of this one.
    pub fn beside(&self, tree: &'a Tree) -> Self {
        let (damage_warning, write_warning) = (self.damage_warning.clone(), self.write_warning.clone());
        Self { damage_warning, write_warning, ..Self::new(self.store, tree) }
    }

    pub fn map(&self, mut graph: Graph, freshness: Freshness) -> Map {
        graph.set_root(&self.tree.root.to_string_lossy());
        notices::of(&graph).iter().for_each(|notice| self.store.observer.warn(notice));
        let cache_directory = self.directory.clone().filter(|directory| directory.is_dir());
        Map {
            graph,
            root: self.tree.root.clone(),
            freshness,
            cache_directory,
            is_cache_read_only: self.store.is_read_only,
            stamps: Default::default(),
        }
    }

    pub fn clean_if_due(&self) {
        if let Some(cache) = self.writable_cache()
            && let Err(cause) = cache.collect_if_due()
        {
            self.write_warning.call_once(|| self.store.observer.warn(&format!("cannot clean {cache}: {cause}")));
        }
    }

    /// The sections of one of the root's files, or none.
    pub fn read(&self, name: &str) -> Vec<Bytes> {
        let Some(directory) = &self.directory else { return Vec::new() };
        sealed::read(&directory.join(name), FINGERPRINT).inspect_err(|&fault| self.warn_of(fault)).unwrap_or_default()
    }

    pub fn write(&self, write: impl FnOnce(&Path) -> io::Result<()>) {
        let (Some(cache), Some(directory)) = (self.writable_cache(), &self.directory) else { return };
        if let Err(cause) = cache.prepare(self.tree).and_then(|()| write(directory)) {
            self.write_warning.call_once(|| {
                self.store.observer.warn(&format!(
                    "cannot write the cache in {}: {cause}; the answer is right, but the next one will be slow too",
                    directory.display()
                ));
            });
        }
    }

    /// What is saved for a root is always the map of its whole tree.
    pub fn writable_cache(&self) -> Option<&Cache> {
        self.store.cache.as_ref().filter(|_| !self.store.is_read_only && self.tree.withheld.is_empty())
    }

    pub fn warn_of(&self, fault: Fault) {
        let message = match fault {
            Fault::Missing => return,
            Fault::Foreign => "this tree's cache was not made by this build of forge, so it is rebuilt",
            Fault::Damaged => "this tree's cache is damaged, so it is rebuilt",
        };
        self.damage_warning.call_once(|| self.store.observer.warn(message));
    }
}

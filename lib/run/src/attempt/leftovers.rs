//! The files of a checkout that no snapshot holds: ignored and secret ones, and those of nested repositories.
//! Start at [`Leftovers`].

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use forge_records::Result;
use forge_system::unix;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::directory::{self, RunDirectory};

/// Directories that only tools fill, and can fill again. Others say so with a marker.
const CACHES: [&str; 8] = [".git", ".gradle", ".next", ".nuxt", ".turbo", "__pycache__", "node_modules", "target"];
const CACHE_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The files as they stand.
pub struct Leftovers {
    root: PathBuf,
    files: Vec<Leftover>,
}

pub struct Leftover {
    /// From the root.
    pub path: PathBuf,
    /// The topmost directory above it that holds nothing but leftovers, or else the file itself.
    pub entry: String,
    stamp: Stamp,
}

/// The size, and the time of the last write.
type Stamp = (u64, i64, i64);

/// How the files stood at one moment.
#[derive(Default, Serialize, Deserialize)]
pub struct Stamps(BTreeMap<String, Stamp>);

impl Leftovers {
    /// The files in or under the `entries`.
    pub(super) fn under<'a>(root: &Path, entries: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut files = Vec::new();
        for entry in entries {
            let walk = WalkDir::new(root.join(entry)).follow_root_links(false).sort_by_file_name().into_iter();
            for file in walk.filter_entry(|it| !is_cache(it)).flatten().filter(|it| !it.file_type().is_dir()) {
                let (Ok(path), Ok(metadata)) = (file.path().strip_prefix(root), file.metadata()) else { continue };
                let modified = unix::modified(&metadata);
                let stamp = (metadata.len(), modified.seconds, modified.nanoseconds);
                files.push(Leftover { path: path.to_owned(), entry: entry.to_string_lossy().into_owned(), stamp });
            }
        }
        Self { root: root.to_owned(), files }
    }

    pub fn stamps(&self) -> Stamps {
        Stamps(self.files.iter().map(|file| (file.path.to_string_lossy().into_owned(), file.stamp)).collect())
    }

    /// Only those that were made or written since.
    pub fn since(mut self, earlier: &Stamps) -> Self {
        self.files.retain(|file| earlier.0.get(&*file.path.to_string_lossy()) != Some(&file.stamp));
        self
    }

    pub fn files(&self) -> &[Leftover] {
        &self.files
    }

    /// What to call them in a message. A directory stands for its files if it has several.
    pub fn names(&self) -> BTreeSet<String> {
        let name = |files: &[Leftover]| match files {
            [only] => only.path.to_string_lossy().into_owned(),
            _ => files[0].entry.clone(),
        };
        self.files.chunk_by(|one, other| one.entry == other.entry).map(name).collect()
    }

    pub fn keep_in(&self, destination: &Path) -> Result<()> {
        self.files.iter().try_for_each(|file| duplicate(&self.root.join(&file.path), &destination.join(&file.path)))
    }
}

impl Stamps {
    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }
}

/// Gives a file a second name, or else a copy unless it is large.
pub(super) fn duplicate(file: &Path, second: &Path) -> Result<()> {
    const LARGEST_COPY: u64 = 1 << 20;
    directory::remove(second)?;
    let made = fs::create_dir_all(second.parent().unwrap_or(second)).and_then(|()| match file.read_link() {
        Ok(target) => unix::symlink(target, second),
        Err(_) => match fs::hard_link(file, second) {
            Err(_) if file.metadata()?.len() <= LARGEST_COPY => fs::copy(file, second).map(drop),
            linked => linked,
        },
    });
    made.map_err(|cause| directory::unwritable(second, &cause))
}

/// Sockets and pipes hold nothing either.
fn is_cache(entry: &DirEntry) -> bool {
    let (kind, path) = (entry.file_type(), entry.path());
    CACHES.iter().any(|name| entry.file_name() == *name)
        || !(kind.is_dir() || kind.is_file() || kind.is_symlink())
        || (kind.is_dir() && (RunDirectory::is_at(path) || CACHE_MARKERS.iter().any(|it| path.join(it).exists())))
}

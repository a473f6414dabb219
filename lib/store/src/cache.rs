//! Where things lie in the cache: `roots/<hash>/` holds all that belongs to one root.

use std::{
    cmp::Reverse,
    fs, io,
    os::unix::{ffi::OsStrExt, fs::DirBuilderExt},
    path::{Path, PathBuf},
};

use forge_records::digest::Hasher;
use forge_scan::Tree;

/// The directory of the cache.
#[derive(Clone, Debug)]
pub struct Cache(PathBuf);

impl Cache {
    /// The `chosen` directory, or else `forge/` in the user's cache directory. Nothing is created yet.
    pub fn locate(chosen: Option<&Path>) -> Option<Self> {
        chosen.map(Path::to_owned).or_else(|| Some(dirs::cache_dir()?.join("forge"))).map(Self)
    }

    pub(crate) fn directory_of(&self, tree: &Tree) -> PathBuf {
        let mut hasher = Hasher::default();
        for path in [Some(&tree.root), tree.manifest.as_ref()].into_iter().flatten() {
            hasher.update(path.as_os_str().as_bytes());
            hasher.update([0]);
        }
        self.roots().join(&hasher.finish().to_string()[..32])
    }

    /// Creates the directory of a root, private to the user, and says in it which root that is.
    pub(crate) fn prepare(&self, tree: &Tree) -> io::Result<()> {
        let directory = self.directory_of(tree);
        let label = directory.join("root");
        if !label.exists() {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
            // Backup tools pass over a directory with this tag, and so does a scan: https://bford.info/cachedir/
            fs::write(self.roots().join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
            fs::write(label, tree.root.as_os_str().as_bytes())?;
        }
        Ok(())
    }

    /// The directories of all roots, the one that was written last first.
    pub(crate) fn directories(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.roots()).into_iter().flatten().flatten();
        let mut directories: Vec<_> = (entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))))
            .filter(|(metadata, _)| metadata.is_dir())
            .collect();
        directories.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
        directories.into_iter().map(|(_, path)| path).collect()
    }

    fn roots(&self) -> PathBuf {
        self.0.join("roots")
    }
}

//! Where things lie in the cache: `roots/<hash>/` holds all that belongs to one root.

use std::{
    cmp::Reverse,
    fmt, fs, io,
    path::{Path, PathBuf},
};

use forge_records::digest::Hasher;
use forge_scan::Tree;
use forge_system::{homes, private};

use crate::sealed;

/// The file in a root's directory that holds the root's path.
pub const LABEL: &str = "root";
pub const TAG: &str = "CACHEDIR.TAG";

const HASH_DIGITS: usize = 32;

/// The directory of the cache.
#[derive(Clone, Debug)]
pub struct Cache(PathBuf);

impl Cache {
    /// The `chosen` directory, else the user's. Nothing is created yet.
    pub fn locate(chosen: Option<&Path>) -> Option<Self> {
        chosen.map(Path::to_owned).or_else(homes::cache).map(Self)
    }

    pub(crate) fn directory_of(&self, tree: &Tree) -> PathBuf {
        self.roots().join(directory_name(tree))
    }

    /// Creates the directory of a root, private to the user, and says in it which root that is.
    pub(crate) fn prepare(&self, tree: &Tree) -> io::Result<()> {
        let directory = self.directory_of(tree);
        let (label, root) = (directory.join(LABEL), tree.root.as_os_str().as_encoded_bytes());
        // With a label that a full disk or a kill has torn, cleaning would take the root for gone.
        if !(label.is_file() && fs::read(&label).is_ok_and(|found| found == root)) {
            private::create_directory(&directory)?;
            // Backup tools pass over a directory with this tag, and so does a scan: https://bford.info/cachedir/
            sealed::write_plain(&self.roots().join(TAG), b"Signature: 8a477f597d28d172789f06886806bc55\n")?;
            sealed::write_plain(&label, root)?;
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

    pub(crate) fn is_root_directory(name: &str) -> bool {
        name.len() == HASH_DIGITS && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn roots(&self) -> PathBuf {
        self.0.join("roots")
    }
}

pub fn directory_name(tree: &Tree) -> String {
    let mut hasher = Hasher::default();
    for path in [Some(&tree.root), tree.manifest.as_ref()].into_iter().flatten() {
        hasher.update(path.as_os_str().as_encoded_bytes());
        hasher.update([0]);
    }
    if tree.is_member {
        hasher.update("member");
    }
    hasher.finish().to_string()[..HASH_DIGITS].to_owned()
}

impl fmt::Display for Cache {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the cache in {}", self.0.display())
    }
}

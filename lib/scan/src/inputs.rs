//! Everything that a build of the tree may need, mapped or not. Start at [`Inputs::of`].

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use forge_records::{
    Error, Result,
    digest::{Hash, Hasher},
    paths,
    scan::SkipReason,
    secrets,
};
use rayon::prelude::*;

use crate::{survey::Clock, walk};

/// The regular files of a tree, less secrets and what is ignored or generated.
pub struct Inputs {
    root: PathBuf,
    /// Sorted by path.
    pub files: Vec<(String, Hash)>,
}

impl Inputs {
    pub fn of(root: &Path) -> Result<Self> {
        crate::require_one_repository(root, "a copy of the tree")?;
        let mut found = walk::walk(root, walk::Purpose::Copy, Clock::now())?;
        if let Some(skipped) = found.skipped.iter().find(|skipped| skipped.reason == SkipReason::Unreadable) {
            return Err(Error::failed(format!("cannot read {}; make it readable, or ignore it", skipped.path)));
        }
        found.candidates.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let files = found.candidates.into_par_iter().filter(|file| !is_key(root, file));
        let files = files.map(|file| hash_file(root, &file.path).map(|hash| (file.path, hash)));
        Ok(Self { root: root.to_owned(), files: files.collect::<Result<_>>()? })
    }

    /// The hash of what `sha256sum --zero` prints for the files in order. Equal trees agree wherever they lie.
    pub fn digest(&self) -> String {
        let mut hasher = Hasher::default();
        self.files.iter().for_each(|(path, hash)| hasher.update(format!("{hash}  {path}\0")));
        hasher.finish().digest()
    }

    pub fn hash_of(&self, path: &str) -> Option<Hash> {
        self.files.binary_search_by(|(other, _)| other.as_str().cmp(path)).ok().map(|index| self.files[index].1)
    }

    /// Copies the files with their permission bits. It is stale if one is no longer what was hashed.
    pub fn copy_to(&self, destination: &Path) -> Result<()> {
        self.files.par_iter().try_for_each(|(path, hash)| {
            fs::create_dir_all(destination.join(paths::parent(path)))
                .and_then(|()| fs::copy(self.root.join(path), destination.join(path)))
                .map_err(|cause| Error::failed(format!("cannot copy {path} to {}: {cause}", destination.display())))?;
            if hash_file(destination, path)? == *hash {
                return Ok(());
            }
            Err(Error::stale(format!("{path} changed while the tree was copied; try again")))
        })
    }
}

fn is_key(root: &Path, file: &walk::Candidate) -> bool {
    const LARGEST_KEY_FILE: u64 = 256 << 10;
    file.size <= LARGEST_KEY_FILE
        && fs::read(root.join(&file.path)).is_ok_and(|bytes| secrets::is_secret_content(&file.path, &bytes))
}

fn hash_file(root: &Path, path: &str) -> Result<Hash> {
    let mut hasher = Hasher::default();
    let copied = File::open(root.join(path)).and_then(|file| io::copy(&mut BufReader::new(file), &mut hasher));
    copied.map(|_| hasher.finish()).map_err(|cause| Error::failed(format!("cannot read {path}: {cause}")))
}

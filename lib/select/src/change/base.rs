//! What the changed files held before the change.

use std::path::Path;

use forge_git::Git;
use forge_records::paths;
use gix::ObjectId;

/// What a change is measured from.
#[derive(Default)]
pub enum Base {
    /// Only the paths were given.
    #[default]
    Unknown,
    /// The change is still to be made, to the files as they are.
    Map,
    Commit(Box<Git>, ObjectId),
    /// That of each repository of a system, by its directory.
    Several(Vec<(String, Base)>),
}

#[derive(Clone)]
pub enum Before {
    Unknown,
    Absent,
    AsMapped,
    Text(Vec<u8>),
}

impl Before {
    pub fn text(&self) -> Option<&[u8]> {
        if let Self::Text(bytes) = self { Some(bytes) } else { None }
    }
}

impl Base {
    /// That commit of the repository around `root`, if it is there.
    pub fn at(root: &Path, commit: &str) -> Self {
        let found = Git::open(root).zip(ObjectId::from_hex(commit.as_bytes()).ok());
        found.map_or(Self::Unknown, |(git, commit)| Self::Commit(Box::new(git), commit))
    }

    /// `path` starts at the root.
    pub fn before(&self, path: &str) -> Before {
        match self {
            Self::Unknown => Before::Unknown,
            Self::Map => Before::AsMapped,
            Self::Commit(git, commit) => in_commit(git, *commit, path).unwrap_or(Before::Unknown),
            Self::Several(bases) => {
                let own = bases.iter().find_map(|(name, base)| Some(base.before(paths::within(name, path)?)));
                own.unwrap_or(Before::Unknown)
            }
        }
    }

    /// A text that tells its commits from all others, if it has any.
    pub fn commits(&self) -> Option<String> {
        match self {
            Self::Unknown | Self::Map => None,
            Self::Commit(_, commit) => Some(commit.to_string()),
            Self::Several(bases) => {
                bases.iter().map(|(name, base)| Some(format!("{name}={},", base.commits()?))).collect()
            }
        }
    }
}

/// `None` for a file in a submodule, and for one that a partial clone lacks.
fn in_commit(git: &Git, commit: ObjectId, path: &str) -> Option<Before> {
    let tree = git.repository.find_commit(commit).ok()?.tree().ok()?;
    let entry = |path: &str| tree.lookup_entry_by_path(git.prefix.join(path)).ok();
    let is_submodule = |above| entry(above).flatten().is_some_and(|entry| entry.mode().is_commit());
    match entry(path)? {
        Some(entry) => Some(Before::Text(entry.object().ok()?.try_into_blob().ok()?.take_data())),
        None => (!paths::ancestors(path).any(is_submodule)).then_some(Before::Absent),
    }
}

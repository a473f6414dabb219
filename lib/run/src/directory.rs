//! The directory that holds a run's state. Start at [`RunDirectory::open`].
//!
//! Every file is replaced by a rename, so a reader or a repeat sees a whole state, however the writer ended.

use std::{
    cmp::Reverse,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use forge_records::{Error, Result, digest::Hash};
use forge_system::private;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

/// The version of every state file.
const VERSION: u32 = 1;

/// Locked by the one command that may change the run.
const OWNER: &str = "owner.lock";

/// Locked by that command and by the watchdogs of its children, which outlive it if it is killed.
const CHILDREN: &str = "children.lock";

const SETTINGS: &str = "settings.json";

/// A run directory that this process has to itself.
pub struct RunDirectory {
    path: PathBuf,
    _owner: File,
    children: File,
}

impl RunDirectory {
    /// Makes the directory if it is absent, and locks it. Waits for the children of a killed command to die.
    pub fn open(path: &Path) -> Result<Self> {
        let path = Self::claim(path)?;
        let open = |name| File::options().append(true).create(true).open(path.join(name));
        let owner = open(OWNER).map_err(|cause| unwritable(&path, &cause))?;
        lock(&owner, &path, "is in use by another forge-run; wait for it, or see `forge run status`")?;
        let children = open(CHILDREN).and_then(|file| file.lock().map(|()| file));
        let children = children.map_err(|cause| unwritable(&path, &cause))?;
        Ok(Self { path, _owner: owner, children })
    }

    /// Makes the directory a run's, without locking it, and gives its canonical path.
    pub fn claim(path: &Path) -> Result<PathBuf> {
        let is_foreign = fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some());
        if is_foreign && !Self::is_at(path) {
            return Err(Error::input(format!(
                "{} holds files that are no run's; name a new directory",
                path.display()
            )));
        }
        create(path)?;
        let path = path.canonicalize().map_err(|cause| unwritable(path, &cause))?;
        File::options().append(true).create(true).open(path.join(OWNER)).map_err(|cause| unwritable(&path, &cause))?;
        // A run directory inside a repository is then no part of anybody's changes.
        let ignore = path.join(".gitignore");
        if !ignore.exists() {
            write(&ignore, b"*\n")?;
        }
        Ok(path)
    }

    /// Like [`Self::claim`] and [`Self::settle`], for a directory whose parts several commands work on at once.
    pub fn share(path: &Path, settings: &impl Serialize) -> Result<PathBuf> {
        let path = Self::claim(path)?;
        let turn = File::open(&path).and_then(|directory| directory.lock().map(|()| directory));
        let _turn = turn.map_err(|cause| unwritable(&path, &cause))?;
        Self::settle_in(&path, settings).map(|()| path)
    }

    pub fn is_at(path: &Path) -> bool {
        path.join(OWNER).exists()
    }

    /// Whether a command is working in the directory now.
    pub fn is_in_use(path: &Path) -> bool {
        File::open(path.join(OWNER)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn children_lock(&self) -> &File {
        &self.children
    }

    /// Saves the `settings`, an object, in a new run. Refuses them if the run began with others.
    pub fn settle(&self, settings: &impl Serialize) -> Result<()> {
        Self::settle_in(&self.path, settings)
    }

    /// For a directory that holds no run yet.
    pub fn replace_settings(&self, settings: &impl Serialize) -> Result<()> {
        save(&self.path.join(SETTINGS), settings)
    }

    fn settle_in(directory: &Path, settings: &impl Serialize) -> Result<()> {
        let given = serde_json::to_value(settings).map_err(|cause| Error::input(cause.to_string()))?;
        let path = directory.join(SETTINGS);
        let Some(saved) = load::<Value>(&path)? else { return save(&path, &given) };
        let differs = |name: &&String| Hash::of_json(&saved[name]) != Hash::of_json(&given[name]);
        let mut changed: Vec<&str> = ([&saved, &given].into_iter().filter_map(Value::as_object))
            .flat_map(|fields| fields.keys().filter(differs).map(String::as_str))
            .collect();
        changed.sort_unstable();
        changed.dedup();
        if changed.is_empty() {
            return Ok(());
        }
        Err(Error::input(format!(
            "the run in {} began with other settings: {}\n\
             repeat the first command to resume it, or name a new --run-dir to start again",
            directory.display(),
            changed.join(", ")
        )))
    }

    /// The settings with which the run in `path` began.
    pub fn settings<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
        load(&path.join(SETTINGS))
    }
}

/// Takes the lock, or fails with what `path` is. Another process may hold it for an instant without owning the run:
/// `status` does, and so does a child between its fork and its exec.
pub fn lock(file: &File, path: &Path, problem: &str) -> Result<()> {
    for _ in 0..50 {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(cause)) => return Err(unwritable(path, &cause)),
        }
    }
    Err(Error::input(format!("{} {problem}", path.display())))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    state: T,
}

/// Writes a state file, which outlasts a crash of the machine once this returns.
pub fn save(path: &Path, state: &impl Serialize) -> Result<()> {
    let text = serde_json::to_vec_pretty(&Versioned { version: VERSION, state });
    write(path, &text.map_err(|cause| unwritable(path, &cause.into()))?)
}

/// Reads a state file, if there is one.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let text = match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|cause| Error::unreadable(path.display(), &cause))?,
    };
    let damaged = |cause| Error::input(format!("{} is damaged ({cause}); name a new --run-dir", path.display()));
    let Versioned { version, state } = serde_json::from_slice::<Versioned<Value>>(&text).map_err(damaged)?;
    if version > VERSION {
        return Err(Error::input(format!("{} was written by a newer forge; upgrade to open it", path.display())));
    }
    serde_json::from_value(state).map(Some).map_err(damaged)
}

/// Replaces a file as a whole, and makes its directory if that is absent.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    private::replace(path, bytes).map_err(|cause| unwritable(path, &cause))
}

/// Reads a log, prompt or diff as text.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|cause| Error::unreadable(path.display(), &cause))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Makes a directory that only the user can enter, since prompts, diffs and logs may hold secrets.
pub fn create(path: &Path) -> Result<()> {
    private::create_directory(path).map_err(|cause| unwritable(path, &cause))
}

/// Removes a file or a directory, if it is there. Links are not followed.
pub fn remove(path: &Path) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    let removed = if metadata.is_dir() { remove_tree(path) } else { fs::remove_file(path) };
    removed.map_err(|cause| Error::failed(format!("cannot remove {}: {cause}", path.display())))
}

/// Many directories at a time, the deepest first. On a disk that discards each freed block, removing a checkout is
/// nearly all waiting.
fn remove_tree(path: &Path) -> io::Result<()> {
    const THREADS: usize = 32;
    let walk = WalkDir::new(path).min_depth(1).into_iter().flatten();
    let mut directories: Vec<DirEntry> = walk.filter(|entry| entry.file_type().is_dir()).collect();
    directories.sort_by_key(|entry| Reverse(entry.depth()));
    for level in directories.chunk_by(|one, other| one.depth() == other.depth()) {
        thread::scope(|scope| {
            for share in level.chunks(level.len().div_ceil(THREADS)) {
                let remove = || share.iter().try_for_each(|entry| fs::remove_dir_all(entry.path()));
                // Whatever is left, for whatever reason, goes below or gives the error there.
                thread::Builder::new().spawn_scoped(scope, remove).ok();
            }
        });
    }
    fs::remove_dir_all(path)
}

pub fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::failed(format!("cannot write {}: {cause}", path.display()))
}

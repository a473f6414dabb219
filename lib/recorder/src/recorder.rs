//! The runner's only way to the dataset. Start at [`Recorder::open`].

use std::{
    borrow::Cow,
    fs,
    path::{Component, Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use forge_git::Git;
use forge_records::{Result, digest::Hash, secrets::Credentials};
use forge_roles::Mode;
use forge_system::unix;
use jiff::{SignedDuration, Timestamp};

use crate::{
    Blob, BlobKind,
    events::Event,
    journal::Journal,
    record::{Envelope, FORMAT, Line, Provenance, Record},
    store::{self, Store},
};

/// The run that a command works on.
pub struct Run<'a> {
    /// The run directory, which gets a `journal/`.
    pub directory: &'a Path,
    /// What people call the run. It need not be unique.
    pub name: &'a str,
    pub mode: Mode,
    /// The root of the user's repository.
    pub repository: &'a Path,
    /// The directories in which the run's checkouts lie, or will. Nothing is captured into a store inside one of
    /// them or inside the repository, since a model could read it there.
    pub checkouts: &'a [&'a Path],
    /// What tells this build from others: fingerprints of its code, and the text of its prompts.
    pub build: &'a [&'a str],
    /// The hash of the model configuration that is in force.
    pub model_config: Hash,
    /// The file that it was read from, to notice a change.
    pub model_file: Option<&'a Path>,
}

/// Writes events to a run's journal and, unless `FORGE_DATASET=off`, to the store. The values of credentials are blanked.
///
/// Nothing here fails or prints: failures go to the store's `errors.log`. Clones are cheap, and any number of threads
/// and processes may record for one run. Recording a thing again changes nothing, so record it *before* saving that
/// it is done, and a kill in between loses no event.
#[derive(Clone)]
pub struct Recorder {
    shared: Arc<Shared>,
    envelope: Envelope,
    credentials: Arc<Credentials>,
}

struct Shared {
    journal: Journal,
    repository: PathBuf,
    /// The directory of the store. `None` if nothing is captured.
    capture: Option<PathBuf>,
    program: Option<Watched<FileStamp>>,
    model_file: Option<Watched<Hash>>,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    /// Opened on first use, and tried again after a failure.
    store: Option<Store>,
    latest: Timestamp,
}

impl Recorder {
    /// A recorder of events about the run as a whole. Open it when the command starts, since it notes the provenance.
    pub fn open(run: &Run) -> Self {
        let repository = resolved(run.repository);
        let is_on = std::env::var_os("FORGE_DATASET").is_none_or(|value| !value.eq_ignore_ascii_case("off"));
        let is_exposed = |store: &Path| {
            let store = resolved(store);
            store.starts_with(&repository) || run.checkouts.iter().any(|checkout| store.starts_with(resolved(checkout)))
        };
        let shared = Shared {
            journal: Journal::of(&resolved(run.directory)),
            capture: store::locate().filter(|store| is_on && !is_exposed(store)),
            program: std::env::current_exe().ok().and_then(|path| Watched::new(&path, file_stamp)),
            model_file: run.model_file.and_then(|path| Watched::new(path, content_hash)),
            writer: Mutex::default(),
            repository,
        };
        let run_id = shared.journal.run_id().unwrap_or_else(|cause| {
            shared.log(run.name, &format!("cannot start the journal: {cause}"));
            Hash::of(resolved(run.directory).as_os_str().as_encoded_bytes()).to_string()
        });
        let envelope = Envelope {
            format: FORMAT,
            rid: Hash::default(),
            time: Timestamp::default(),
            run: run.name.to_owned(),
            run_id,
            mode: run.mode,
            repository: shared.repository.to_string_lossy().into_owned(),
            temporary: is_temporary(&shared.repository),
            task: None,
            execution: None,
            provenance: Provenance::new(run.build, Some(run.model_config)),
            code_changed: false,
        };
        Self { shared: Arc::new(shared), envelope, credentials: Credentials::of_environment().into() }
    }

    /// For a run that knows of more credentials than the environment shows.
    pub fn blanking(self, credentials: Credentials) -> Self {
        Self { credentials: credentials.into(), ..self }
    }

    /// A recorder of what is done with a task: its merge, conflict, accept or change of model.
    pub fn for_task(&self, task: &str) -> Self {
        let envelope = Envelope { task: Some(task.to_owned()), execution: None, ..self.envelope.clone() };
        Self { envelope, ..self.clone() }
    }

    /// A recorder of one execution: its start, its calls, and its attempt or observation. In a benchmark, `task` is
    /// the id of the case.
    ///
    /// `number` counts the task's executions from 1. It must go up after each recorded attempt, whatever its status,
    /// because an execution ends only once. An execution that is resumed after a kill keeps its number.
    pub fn for_execution(&self, task: &str, number: u32) -> Self {
        let mut recorder = self.for_task(task);
        recorder.envelope.execution = Some(number);
        recorder
    }

    /// Caps and keeps `bytes`, and gives the reference to put in an event.
    pub fn blob(&self, kind: BlobKind, bytes: impl AsRef<[u8]>) -> Blob {
        let bytes = self.credentials.blank_bytes(bytes.as_ref());
        let (blob, kept) = Blob::capped(kind, &bytes);
        if let Err(cause) = self.shared.journal.blobs.add(blob.sha, &kept) {
            self.log(&format!("cannot journal the blob {}: {cause}", blob.sha));
        }
        blob
    }

    /// The paths in a commit of the user's repository, for [`Start::tree`](crate::events::Start::tree).
    pub fn tree(&self, commit: &str) -> Option<Blob> {
        let git = Git::open(&self.shared.repository)?;
        let tree = git.repository.find_commit(git.commit_named(commit)?).ok()?.tree().ok()?;
        let files = tree.traverse().breadthfirst.files().ok()?.into_iter().filter(|entry| entry.mode.is_blob());
        let paths: Vec<u8> = files.flat_map(|entry| Vec::from(entry.filepath).into_iter().chain([0])).collect();
        Some(self.blob(BlobKind::Tree, paths))
    }

    /// Records an event of any kind in [`events`](crate::events).
    pub fn record(&self, event: impl Into<Event>) {
        let Shared { journal, capture, program, model_file, writer, .. } = &*self.shared;
        let mut writer = writer.lock().unwrap_or_else(PoisonError::into_inner);
        // Events are read in the order of their times, so those of one command never tie or run backwards.
        writer.latest = Timestamp::now().max(writer.latest + SignedDuration::from_micros(1));
        let mut record = Record::new(&self.envelope, writer.latest, event.into());
        record.envelope.code_changed =
            program.as_ref().is_some_and(Watched::has_changed) || model_file.as_ref().is_some_and(Watched::has_changed);
        let line = record.line();
        // A value could also be one of the format's own words. Such a line is kept as it is, rather than lost.
        let line = match self.credentials.blank(&line.text) {
            Cow::Owned(blanked) => Line::parse(&blanked).unwrap_or(line),
            Cow::Borrowed(_) => line,
        };
        if let Err(cause) = journal.append(&line.text) {
            self.log(&format!("cannot journal the event {}: {cause}", record.envelope.rid));
        }
        if let Some(Err(cause)) = capture.as_ref().map(|directory| self.capture(&mut writer.store, directory, line)) {
            self.log(&format!("cannot capture the event {}: {cause}", record.envelope.rid));
        }
    }

    fn capture(&self, store: &mut Option<Store>, directory: &Path, line: Line) -> Result<()> {
        let store = match store {
            Some(store) => store,
            empty => empty.insert(Store::create(directory)?),
        };
        for (sha, cause) in store.add(&[line], &self.shared.journal.blobs)?.lost_blobs {
            self.log(&format!("cannot capture the blob {sha}: {cause}"));
        }
        Ok(())
    }

    fn log(&self, message: &str) {
        self.shared.log(&self.envelope.run, message);
    }
}

impl Shared {
    fn log(&self, run: &str, message: &str) {
        if let Some(directory) = &self.capture {
            store::log_failure(directory, &format!("{run}: {message}"));
        }
    }
}

/// A file, with what `read` gave for it at the start.
struct Watched<T> {
    path: PathBuf,
    read: fn(&Path) -> Option<T>,
    first: T,
}

impl<T: PartialEq> Watched<T> {
    fn new(path: &Path, read: fn(&Path) -> Option<T>) -> Option<Self> {
        Some(Self { path: std::path::absolute(path).ok()?, read, first: read(path)? })
    }

    fn has_changed(&self) -> bool {
        (self.read)(&self.path).as_ref() != Some(&self.first)
    }
}

/// Which file a path leads to, its length, and when it was written.
type FileStamp = (unix::Identity, u64, unix::FileTime);

/// A program is too large to hash for every event.
fn file_stamp(path: &Path) -> Option<FileStamp> {
    let metadata = path.metadata().ok()?;
    Some((unix::identity(&metadata), metadata.len(), unix::modified(&metadata)))
}

/// A pipe cannot be read twice, so it is not watched.
fn content_hash(path: &Path) -> Option<Hash> {
    path.is_file().then(|| fs::read(path).ok())?.map(|bytes| Hash::of(&bytes))
}

/// The absolute path without links or `..`, even if its end does not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match component {
            Component::ParentDir => _ = result.pop(),
            _ => result.push(component),
        }
        result = result.canonicalize().unwrap_or(result);
    }
    result
}

fn is_temporary(repository: &Path) -> bool {
    let places = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
    places.iter().any(|place| repository.starts_with(resolved(place)))
}

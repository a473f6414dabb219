//! The store: events in SQLite, and their blobs beside it. Start at [`Store::create`].

use std::{
    collections::HashSet,
    error::Error as StdError,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use forge_records::{Error, Result, digest::Hash, text::printable_line};
use forge_system::{homes, private};
use jiff::Timestamp;
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior, params};

use crate::{blobs::Blobs, record::Line};

const DATABASE: &str = "dataset.sqlite";
/// Holds a file for each run that is never to be taken again, with the run's name and id.
const FORGOTTEN: &str = "forgotten";
pub const ERRORS: &str = "errors.log";

/// How long a writer waits for the others.
const PATIENCE: Duration = Duration::from_secs(20);
/// The same after a failure, so that a store which someone keeps locked does not hold up a run at every event.
const LAST_PATIENCE: Duration = Duration::from_millis(250);

/// The steps from an empty database to the current schema. A store's version is the number that it has had. A release
/// may append a step that adds something, and never changes an earlier one.
///
/// `time` is in microseconds. `blobs` names one event that refers to each blob, the same one in any order of writing.
const UPGRADES: [&str; 1] = ["
    CREATE TABLE events (
        rid TEXT PRIMARY KEY, kind TEXT NOT NULL, time INTEGER NOT NULL, run TEXT NOT NULL, run_id TEXT NOT NULL,
        task TEXT, line TEXT NOT NULL
    );
    CREATE INDEX events_by_time ON events (time, rid);
    CREATE TABLE blobs (sha TEXT PRIMARY KEY, rid TEXT NOT NULL) WITHOUT ROWID;
"];

const REFER_TO_BLOB: &str =
    "INSERT INTO blobs (sha, rid) VALUES (?,?) ON CONFLICT DO UPDATE SET rid = min(rid, excluded.rid)";

pub type Fallible<T> = Result<T, Box<dyn StdError>>;

pub struct Store {
    pub directory: PathBuf,
    pub blobs: Blobs,
    connection: Connection,
}

/// What was new to the store.
#[derive(Default)]
pub struct Added {
    pub events: usize,
    pub blobs: Vec<Hash>,
    /// The blobs that the source could not give either, and why.
    pub lost_blobs: Vec<(Hash, io::Error)>,
}

/// What went with a run.
#[derive(Default)]
pub struct Erased {
    pub events: usize,
    pub blobs: usize,
    /// The blobs that stay, each under the name of another run that refers to it.
    pub shared: Vec<String>,
}

/// Where the store lies, by the environment. `None` for a user without a home.
pub fn locate() -> Option<PathBuf> {
    Some(homes::data()?.join("dataset"))
}

/// Notes a failure of capture. If even that fails, there is nobody left to tell.
pub fn log_failure(directory: &Path, message: &str) {
    let line = format!("{} {}\n", Timestamp::now(), printable_line(message));
    _ = private::create_directory(directory)
        .and_then(|()| private::file().append(true).create(true).open(directory.join(ERRORS)))
        .and_then(|mut log| log.write_all(line.as_bytes()));
}

impl Store {
    /// Opens the store, and first makes or upgrades it if need be.
    pub fn create(directory: &Path) -> Result<Self> {
        let connect = || -> Fallible<Connection> {
            private::create_directory(directory)?;
            // SQLite does not wait for a rival while it changes its journal mode, so openers take turns.
            let turn = File::open(directory)?;
            turn.lock()?;
            let connection = connect(&directory.join(DATABASE));
            turn.unlock()?;
            connection
        };
        Ok(Self::new(directory, connect().map_err(|cause| failure(directory, cause))?))
    }

    /// Opens the store without making it. One that does not exist is empty.
    pub fn open(directory: &Path) -> Result<Self> {
        if directory.join(DATABASE).try_exists().map_err(|cause| failure(directory, cause.into()))? {
            return Self::create(directory);
        }
        let mut connection = Connection::open_in_memory().map_err(|cause| failure(directory, cause.into()))?;
        upgrade(&mut connection, &UPGRADES).map_err(|cause| failure(directory, cause))?;
        Ok(Self::new(directory, connection))
    }

    fn new(directory: &Path, connection: Connection) -> Self {
        Self { directory: directory.to_owned(), connection, blobs: Blobs(directory.join("blobs")) }
    }

    /// Whether it is on disk.
    pub fn exists(&self) -> bool {
        self.connection.path() != Some("")
    }

    /// Appends, all or none, the lines whose ids are new. Their blobs are first copied from `source`, as are those that
    /// the store has lost.
    pub fn add(&mut self, lines: &[Line], source: &Blobs) -> Result<Added> {
        let add = || -> Fallible<Added> {
            let added = self.survey(lines, source, |sha, packed| self.blobs.add_packed(sha, packed))?;
            Ok(Added { events: self.insert(lines)?, ..added })
        };
        add().map_err(|cause| {
            _ = self.connection.busy_timeout(LAST_PATIENCE);
            failure(&self.directory, cause)
        })
    }

    /// What [`Self::add`] would do.
    pub fn preview(&self, lines: &[Line], source: &Blobs) -> Result<Added> {
        self.survey(lines, source, |_, _| Ok(())).map_err(|cause| failure(&self.directory, cause))
    }

    /// Counts the new lines, and gives `take` each blob that the store needs, verified.
    fn survey(&self, lines: &[Line], source: &Blobs, take: impl Fn(Hash, &[u8]) -> io::Result<()>) -> Fallible<Added> {
        let mut known_event = self.connection.prepare("SELECT 1 FROM events WHERE rid = ?")?;
        let mut known_blob = self.connection.prepare("SELECT 1 FROM blobs WHERE sha = ?")?;
        let (mut added, mut seen) = (Added::default(), HashSet::new());
        for line in lines.iter().filter(|line| !self.has_forgotten(&line.run_id)) {
            let is_new = !known_event.exists([line.rid.to_string()])?;
            added.events += usize::from(is_new);
            for &sha in &line.blobs {
                if (is_new || known_blob.exists([sha.to_string()])?) && seen.insert(sha) && !self.blobs.has(sha) {
                    match source.read_packed(sha) {
                        Ok(packed) => take(sha, &packed).map(|()| added.blobs.push(sha))?,
                        Err(cause) => added.lost_blobs.push((sha, cause)),
                    }
                }
            }
        }
        Ok(added)
    }

    fn insert(&self, lines: &[Line]) -> Fallible<usize> {
        const EVENT: &str =
            "INSERT OR IGNORE INTO events (rid, kind, time, run, run_id, task, line) VALUES (?,?,?,?,?,?,?)";
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let (mut event, mut blob, mut added) = (transaction.prepare(EVENT)?, transaction.prepare(REFER_TO_BLOB)?, 0);
        for it in lines.iter().filter(|line| !self.has_forgotten(&line.run_id)) {
            let rid = it.rid.to_string();
            if event.execute(params![rid, it.kind, it.time.as_microsecond(), it.run, it.run_id, it.task, it.text])? > 0
            {
                added += 1;
                it.blobs.iter().try_for_each(|sha| blob.execute(params![sha.to_string(), rid]).map(drop))?;
            }
        }
        drop((event, blob));
        transaction.commit()?;
        Ok(added)
    }

    pub fn has_forgotten(&self, run_id: &str) -> bool {
        self.tombstone(run_id).exists()
    }

    /// The id and name of each run that was forgotten.
    pub fn forgotten(&self) -> Vec<(String, String)> {
        let files = fs::read_dir(self.directory.join(FORGOTTEN)).into_iter().flatten().flatten();
        files.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok()).collect()
    }

    /// Removes a run for good. After a failure, a repeat does what is left.
    pub fn erase(&self, run_id: &str, name: &str) -> Result<Erased> {
        let erase = || -> Fallible<Erased> {
            private::replace(&self.tombstone(run_id), &serde_json::to_vec(&(run_id, name))?)?;
            let erased = self.delete(run_id)?;
            // Deleted rows linger in free pages, and earlier versions of pages in the write-ahead log.
            self.connection.execute_batch("VACUUM")?;
            if self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
                return Err("another command is reading it, so its log still holds the run; repeat this one".into());
            }
            Ok(erased)
        };
        erase().map_err(|cause| failure(&self.directory, cause))
    }

    fn delete(&self, run_id: &str) -> Fallible<Erased> {
        let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let blobs_of = |text: &str| Line::parse(text).map(|line| line.blobs).unwrap_or_default();
        let (mut own, mut erased) = (HashSet::new(), Erased::default());
        self.each("SELECT line FROM events WHERE run_id = ?", [run_id], |row| {
            own.extend(blobs_of(row.get_ref(0)?.as_str()?));
            Ok(())
        })?;
        transaction.execute("DELETE FROM blobs WHERE rid IN (SELECT rid FROM events WHERE run_id = ?)", [run_id])?;
        erased.events = transaction.execute("DELETE FROM events WHERE run_id = ?", [run_id])?;
        let mut shared = HashSet::new();
        self.each("SELECT line, rid, run FROM events ORDER BY time, rid", [], |row| {
            for sha in blobs_of(row.get_ref(0)?.as_str()?).into_iter().filter(|sha| own.contains(sha)) {
                transaction.execute(REFER_TO_BLOB, params![sha.to_string(), row.get_ref(1)?.as_str()?])?;
                if shared.insert(sha) {
                    erased.shared.push(row.get(2)?);
                }
            }
            Ok(())
        })?;
        // The files go first, since only the rows say which they are.
        for &sha in own.difference(&shared) {
            match fs::remove_file(self.blobs.path(sha)) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                removed => removed.map(|()| erased.blobs += 1)?,
            }
        }
        transaction.commit()?;
        Ok(erased)
    }

    fn tombstone(&self, run_id: &str) -> PathBuf {
        self.directory.join(FORGOTTEN).join(Hash::of(run_id.as_bytes()).to_string())
    }

    /// Gives `take` each row of a query.
    pub fn each(&self, query: &str, values: impl Params, mut take: impl FnMut(&Row) -> Fallible<()>) -> Result<()> {
        let each = || -> Fallible<()> {
            let mut statement = self.connection.prepare(query)?;
            let mut rows = statement.query(values)?;
            while let Some(row) = rows.next()? {
                take(row)?;
            }
            Ok(())
        };
        // An error of forge's own, such as a closed output, is not the store's.
        each().map_err(|cause| cause.downcast().map_or_else(|cause| failure(&self.directory, cause), |error| *error))
    }
}

fn connect(path: &Path) -> Fallible<Connection> {
    // SQLite would make the file readable by all. Its other files take their mode from this one.
    if !path.exists() {
        private::file().write(true).create_new(true).open(path)?;
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    if version(&connection)? < UPGRADES.len() {
        connection.pragma_update(None, "journal_mode", "WAL")?;
        upgrade(&mut connection, &UPGRADES)?;
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

fn version(connection: &Connection) -> Fallible<usize> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if version > UPGRADES.len() {
        let known = UPGRADES.len();
        let message =
            format!("it has schema version {version}, and this forge knows only up to {known}; upgrade forge");
        return Err(Error::input(message).into());
    }
    Ok(version)
}

/// Takes the missing steps in one transaction, so that a failure leaves the store as it was.
fn upgrade(connection: &mut Connection, steps: &[&str]) -> Fallible<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    steps[version(&transaction)?..].iter().try_for_each(|step| transaction.execute_batch(step))?;
    transaction.pragma_update(None, "user_version", steps.len() as u32)?;
    Ok(transaction.commit()?)
}

fn failure(directory: &Path, cause: Box<dyn StdError>) -> Error {
    let error = cause.downcast::<Error>().map_or_else(|cause| Error::failed(cause.to_string()), |error| *error);
    Error { message: format!("cannot use the store in {}: {error}", directory.display()), ..error }
}

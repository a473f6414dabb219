//! The store: events in SQLite, and their blobs beside it. Start at [`Store::create`].

use std::{
    error::Error as StdError,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use forge_records::{Error, Result, digest::Hash, text::printable_line};
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior, params};

use crate::{blobs::Blobs, private, record::Line};

const DATABASE: &str = "dataset.sqlite";

/// How long a writer waits for the others.
const PATIENCE: Duration = Duration::from_secs(60);

/// The steps from an empty database to the current schema. A store's version is the number that it has had. A release
/// may append a step that adds something, and never changes an earlier one.
const UPGRADES: [&str; 1] = ["
    CREATE TABLE events (
        rid TEXT PRIMARY KEY, kind TEXT NOT NULL, time INTEGER NOT NULL, run TEXT NOT NULL, run_id TEXT NOT NULL,
        task TEXT, line TEXT NOT NULL
    );
    CREATE INDEX events_by_time ON events (time, rid);
    CREATE TABLE blobs (sha TEXT PRIMARY KEY, rid TEXT NOT NULL) WITHOUT ROWID;
"];

type Fallible<T> = Result<T, Box<dyn StdError>>;

pub struct Store {
    directory: PathBuf,
    connection: Connection,
    blobs: Blobs,
}

/// Where the store lies, by the environment. `None` for a user without a home.
pub fn locate() -> Option<PathBuf> {
    Some(data_home()?.join("dataset"))
}

/// The directory that holds the store, and runs by default.
pub fn data_home() -> Option<PathBuf> {
    let named = |variable| std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let shared = || named("XDG_DATA_HOME").filter(|path| path.is_absolute());
    let shared = || Some(shared().or_else(|| Some(dirs::home_dir()?.join(".local/share")))?.join("forge"));
    std::path::absolute(named("FORGE_DATA_HOME").or_else(shared)?).ok()
}

/// Notes a failure of capture. If even that fails, there is nobody left to tell.
pub fn log_failure(directory: &Path, message: &str) {
    let line = format!("{} {}\n", Timestamp::now(), printable_line(message));
    _ = private::create_directory(directory)
        .and_then(|()| private::file().append(true).create(true).open(directory.join("errors.log")))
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
        let connection = connect().map_err(|cause| failure(directory, cause))?;
        Ok(Self { directory: directory.to_owned(), connection, blobs: Blobs(directory.join("blobs")) })
    }

    /// Copies a blob unless the store has it. The inner error is the source's: the blob is missing or damaged there.
    pub fn add_blob(&self, sha: Hash, source: &Blobs) -> Result<io::Result<()>> {
        if self.blobs.has(sha) {
            return Ok(Ok(()));
        }
        match source.read_packed(sha) {
            Ok(packed) => {
                self.blobs.add_packed(sha, &packed).map(Ok).map_err(|cause| failure(&self.directory, cause.into()))
            }
            Err(cause) => Ok(Err(cause)),
        }
    }

    /// Appends, all or none, the lines whose ids are new. Gives their number.
    pub fn add(&mut self, lines: &[Line]) -> Result<usize> {
        let mut add = || -> Fallible<usize> {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut added = 0;
            {
                let mut event = transaction.prepare(
                    "INSERT OR IGNORE INTO events (rid, kind, time, run, run_id, task, line) VALUES (?,?,?,?,?,?,?)",
                )?;
                let mut blob = transaction.prepare(
                    "INSERT INTO blobs (sha, rid) VALUES (?,?) ON CONFLICT DO UPDATE SET rid = min(rid, excluded.rid)",
                )?;
                for Line { envelope: it, kind, text, blobs } in lines {
                    let (rid, time) = (it.rid.to_string(), it.time.as_microsecond());
                    if event.execute(params![rid, kind, time, it.run, it.run_id, it.task, text])? > 0 {
                        added += 1;
                        blobs.iter().try_for_each(|sha| blob.execute(params![sha.to_string(), rid]).map(drop))?;
                    }
                }
            }
            transaction.commit()?;
            Ok(added)
        };
        add().map_err(|cause| failure(&self.directory, cause))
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

//! What `forge-dataset` does with a store. Start at [`Dataset::open`].
//!
//! Nothing that builds a prompt may depend on this crate. Labels and statistics are derived here on every reading, and never
//! stored, so old runs can answer new questions.

pub mod agreement;
mod assignments;
pub mod export;
pub mod forget;
pub mod import;
mod labels;
pub mod outcomes;
pub mod routing;
mod runs;
mod seeded;
pub mod status;
pub mod text;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use forge_recorder::{
    blobs::parse_hash,
    events::Event,
    store::{self, Store},
};
use forge_records::{Error, Result};
use jiff::Timestamp;
use rusqlite::params;
use schemars::JsonSchema;
use strum::VariantNames;

/// The store in one directory.
pub struct Dataset {
    store: Store,
}

/// Which events to dump. Each field that is set narrows the choice.
#[derive(Default)]
pub struct Filter {
    pub kind: Option<String>,
    /// A run's name or id.
    pub run: Option<String>,
    pub task: Option<String>,
    pub since: Option<Timestamp>,
}

/// A line that `forge-dataset` prints, other than an event.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Printed {
    Status(status::Status),
    Gap(status::Gap),
    Import(import::Imported),
    Forgotten(forget::Forgotten),
    Manifest(export::Manifest),
    Outcome(outcomes::TaskOutcome),
    Observational(routing::Observational),
    Randomized(Box<routing::Randomized>),
}

impl Dataset {
    /// Where the store lies, by the environment.
    pub fn locate() -> Result<PathBuf> {
        store::locate().ok_or_else(|| Error::input("there is no home directory; set FORGE_DATA_HOME"))
    }

    /// A store that does not exist is empty, and is made only by a command that writes.
    pub fn open(directory: &Path) -> Result<Self> {
        Store::open(directory).map(|store| Self { store })
    }

    /// Gives `take` the line of each chosen event as it was recorded, in the order of time.
    pub fn dump(&self, filter: &Filter, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
        const QUERY: &str = "SELECT line FROM events WHERE time >= ?1 AND (?2 IS NULL OR kind = ?2) \
            AND (?3 IS NULL OR ?3 IN (run, run_id)) AND (?4 IS NULL OR task = ?4) ORDER BY time, rid";
        filter.kind.iter().try_for_each(|kind| self.require_kind(kind))?;
        let since = filter.since.unwrap_or(Timestamp::MIN).as_microsecond();
        let values = params![since, filter.kind, filter.run, filter.task];
        self.store.each(QUERY, values, |row| Ok(take(row.get_ref(0)?.as_str()?)?))
    }

    /// Refuses a kind that this release does not know, unless a later one has put it in the store.
    fn require_kind(&self, kind: &str) -> Result<()> {
        if Event::VARIANTS.contains(&kind) {
            return Ok(());
        }
        let mut kinds: BTreeSet<String> = Event::VARIANTS.iter().map(ToString::to_string).collect();
        self.store.each("SELECT DISTINCT kind FROM events", [], |row| {
            kinds.insert(row.get(0)?);
            Ok(())
        })?;
        if kinds.contains(kind) {
            return Ok(());
        }
        Err(Error::input(format!("{kind:?} is no kind of event; use one of {}", Vec::from_iter(kinds).join(", "))))
    }

    /// The stored bytes with this hash.
    pub fn blob(&self, sha: &str) -> Result<Vec<u8>> {
        let unknown = || Error::failed(format!("the store has no blob {sha}; give the whole `sha` of a reference"));
        let hash = parse_hash(sha).filter(|&it| self.store.blobs.has(it)).ok_or_else(unknown)?;
        self.store.blobs.read(hash).map_err(|cause| {
            let path = self.store.blobs.path(hash);
            Error::failed(format!("cannot read {}: {cause}; delete it and import its run again", path.display()))
        })
    }

    /// The store itself, made first if it does not exist.
    fn writable(&mut self) -> Result<&mut Store> {
        if !self.store.exists() {
            self.store = Store::create(&self.store.directory)?;
        }
        Ok(&mut self.store)
    }
}

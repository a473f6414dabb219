//! Adds the journals of run directories to the store, as capture would have. Start at [`Dataset::import`].

mod archive;

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use forge_recorder::{
    journal::Journal,
    record::{FORMAT, Line, Unreadable},
};
use forge_records::{Error, Result, digest::Hash};
use schemars::JsonSchema;
use serde::Serialize;
use walkdir::WalkDir;

use super::Dataset;

/// A journal is held in memory. This is room for about 200,000 events.
const LARGEST_JOURNAL: u64 = 256 << 20;
/// A line is decoded as a tree, which can take many times its size.
const LONGEST_LINE: usize = 16 << 20;
/// Captures wait for each transaction, so an import makes short ones.
const BATCH: usize = 2000;

#[derive(Clone, Copy)]
pub struct ImportOptions {
    pub dry_run: bool,
    /// Whether to take runs whose repository lay in a temporary directory.
    pub include_temp: bool,
}

/// What an import did, or would do.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Imported {
    pub dry_run: bool,
    /// The run directories that were found.
    pub runs: usize,
    /// The events that were new.
    pub added: usize,
    pub skipped: Skipped,
    pub blobs_added: usize,
    /// The blobs that the store needs, and that a run directory lacks or holds with other content.
    pub blobs_missing: usize,
}

/// The lines that were not added, by reason.
#[derive(Default, Serialize, JsonSchema)]
pub struct Skipped {
    /// The store or an earlier line has the event.
    pub duplicate: usize,
    /// Its execution has not ended.
    pub unfinished: usize,
    /// Its repository lay in a temporary directory.
    pub temporary: usize,
    /// The line is no event, as when a kill cut it short.
    pub damaged: usize,
    /// Its run was forgotten.
    pub forgotten: usize,
}

struct Importer<'a> {
    dataset: &'a mut Dataset,
    options: ImportOptions,
    counts: Imported,
    seen_events: HashSet<Hash>,
    added_blobs: HashSet<Hash>,
    missing_blobs: HashSet<Hash>,
}

impl Dataset {
    /// Each path is a run directory, a directory that holds some, or a tar archive of either. `-` is standard input.
    pub fn import(&mut self, paths: &[PathBuf], options: ImportOptions) -> Result<Imported> {
        let (seen_events, added_blobs, missing_blobs) = Default::default();
        let counts = Imported { dry_run: options.dry_run, ..Imported::default() };
        let mut importer = Importer { dataset: self, options, counts, seen_events, added_blobs, missing_blobs };
        paths.iter().try_for_each(|path| importer.path(path))?;
        let Importer { counts, added_blobs, missing_blobs, .. } = importer;
        let blobs_missing = missing_blobs.difference(&added_blobs).count();
        Ok(Imported { blobs_added: added_blobs.len(), blobs_missing, ..counts })
    }
}

impl Importer<'_> {
    fn path(&mut self, path: &Path) -> Result<()> {
        let unreadable = |cause: io::Error| Error::unreadable(path.display(), &cause);
        let unpacked;
        let directories = if path == Path::new("-") {
            unpacked = archive::unpack(io::stdin().lock(), "standard input")?;
            unpacked.run_directories()
        } else if path.is_dir() {
            run_directories(path).map_err(unreadable)?
        } else {
            unpacked = archive::unpack(File::open(path).map_err(unreadable)?, &path.display().to_string())?;
            unpacked.run_directories()
        };
        if directories.is_empty() {
            let path = path.display();
            return Err(Error::input(format!("{path} holds no run directory, which would have journal/events.jsonl")));
        }
        directories.iter().try_for_each(|(name, directory)| self.journal(name, &Journal::of(directory)))
    }

    fn journal(&mut self, name: &str, journal: &Journal) -> Result<()> {
        let mut lines = self.read(name, journal)?;
        let execution = |line: &Line| Some((line.run_id.clone(), line.task.clone()?, line.execution?));
        let ends = lines.iter().filter(|line| matches!(&*line.kind, "attempt" | "observation"));
        let finished: HashSet<_> = ends.filter_map(execution).collect();
        let skipped = &mut self.counts.skipped;
        lines.retain(|line| {
            let reason = if self.dataset.store.has_forgotten(&line.run_id) {
                &mut skipped.forgotten
            } else if line.temporary && !self.options.include_temp {
                &mut skipped.temporary
            } else if execution(line).is_some_and(|execution| !finished.contains(&execution)) {
                &mut skipped.unfinished
            } else if !self.seen_events.insert(line.rid) {
                &mut skipped.duplicate
            } else {
                return true;
            };
            *reason += 1;
            false
        });
        for batch in lines.chunks(BATCH) {
            let added = if self.options.dry_run {
                self.dataset.store.preview(batch, &journal.blobs)?
            } else {
                self.dataset.writable()?.add(batch, &journal.blobs)?
            };
            self.counts.added += added.events;
            self.counts.skipped.duplicate += batch.len() - added.events;
            self.added_blobs.extend(added.blobs);
            self.missing_blobs.extend(added.lost_blobs.into_iter().map(|(sha, _)| sha));
        }
        self.counts.runs += 1;
        Ok(())
    }

    fn read(&mut self, name: &str, journal: &Journal) -> Result<Vec<Line>> {
        let unreadable = |cause| Error::unreadable(format_args!("the journal of {name}"), &cause);
        if journal.events().metadata().map_err(unreadable)?.len() > LARGEST_JOURNAL {
            return Err(too_large(name));
        }
        let (bytes, mut lines) = (fs::read(journal.events()).map_err(unreadable)?, Vec::new());
        for (index, text) in bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).enumerate() {
            let whole = str::from_utf8(text).ok().filter(|text| text.len() <= LONGEST_LINE);
            match whole.map_or(Err(Unreadable::Damaged), Line::parse) {
                Ok(line) => lines.push(line),
                Err(Unreadable::Damaged) => self.counts.skipped.damaged += usize::from(!text.is_empty()),
                Err(Unreadable::Newer(format)) => {
                    return Err(Error::input(format!(
                        "line {} of the journal of {name} has format {format}, and this forge knows only up to {FORMAT}; \
                         upgrade forge",
                        index + 1
                    )));
                }
            }
        }
        Ok(lines)
    }
}

fn too_large(name: &str) -> Error {
    Error::limit(format!("the journal of {name} is larger than the limit of {} MiB", LARGEST_JOURNAL >> 20))
}

/// The run directories at or below `root`, each with a name for messages. Nothing inside one is looked at, since a
/// worker could have put a journal in its checkout.
fn run_directories(root: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let (mut walk, mut found) = (WalkDir::new(root).sort_by_file_name().into_iter(), Vec::new());
    while let Some(entry) = walk.next().transpose()? {
        if (entry.file_type().is_dir() || entry.depth() == 0) && Journal::of(entry.path()).events().is_file() {
            found.push((entry.path().display().to_string(), entry.into_path()));
            walk.skip_current_dir();
        }
    }
    Ok(found)
}

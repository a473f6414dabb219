//! Writes decisions with known answers, for training and testing predictors. Start at [`Dataset::export`].
//!
//! The bytes depend on the events and the options alone: not on the clock, the order in which the store was filled, or
//! where it lies.

mod attempts;
mod case;
mod citation;
mod drift;
mod lessons;
mod reviews;

use std::{
    collections::BTreeMap,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use forge_recorder::Blob;
use forge_records::{
    Error, Result,
    digest::{Hash, Hasher},
};
use forge_system::private;
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;
use tempfile::NamedTempFile;

use self::case::{Draft, Drafts, Dropped};
use super::{Dataset, labels::Censoring, runs::Runs, seeded::Seeded};

pub use self::case::{Case, Meta, Slice};
pub use super::assignments::Assignment;

/// The version of the files of an export.
const FORMAT: u32 = 1;

#[derive(Default)]
pub struct ExportOptions {
    /// Empty for all.
    pub slices: Vec<Slice>,
    /// The most cases of each slice.
    pub limit: Option<usize>,
    pub seed: u32,
}

/// The content of `manifest.json`.
#[derive(Serialize, JsonSchema)]
pub struct Manifest {
    pub format: u32,
    pub seed: u32,
    pub limit: Option<usize>,
    pub cases: usize,
    /// The endings that say nothing of the worker, over all exported slices.
    pub censored: usize,
    pub assignments: usize,
    pub slices: BTreeMap<Slice, SliceCounts>,
    /// The SHA-256 of each other file of the export.
    pub files: BTreeMap<&'static str, Hash>,
}

#[derive(Serialize, JsonSchema)]
pub struct SliceCounts {
    pub cases: usize,
    /// How many there are without a limit.
    pub available: usize,
    pub censored: BTreeMap<Censoring, usize>,
    /// The cases and single questions that were left out.
    pub dropped: BTreeMap<Dropped, usize>,
}

impl Dataset {
    /// Where an export goes unless the user says otherwise.
    pub fn export_directory(&self) -> PathBuf {
        self.store.directory.with_file_name("exports").join("forge-decisions")
    }

    pub fn export(&self, directory: &Path, options: &ExportOptions) -> Result<Manifest> {
        let failure = |cause| Error::failed(format!("cannot export to {}: {cause}", directory.display()));
        self.write_export(&self.runs()?, directory, options).map_err(failure)
    }

    fn write_export(&self, runs: &Runs, directory: &Path, options: &ExportOptions) -> io::Result<Manifest> {
        let (mut cases, mut meta) = (Lines::new(directory, "cases.jsonl")?, Lines::new(directory, "meta.jsonl")?);
        let mut slices = BTreeMap::new();
        for &slice in Slice::VARIANTS.iter().filter(|slice| options.slices.is_empty() || options.slices.contains(slice))
        {
            let drafts = match slice {
                Slice::Routing => attempts::first_attempts(runs),
                Slice::Retry => attempts::retries(runs),
                Slice::Review => reviews::judged_diffs(runs),
                Slice::Drift => drift::undeclared_files(runs, &self.store.blobs, options.seed),
                Slice::Citation => citation::pairings(runs, options.seed),
                Slice::Lesson => lessons::judged(runs),
            };
            // A store without lessons exports the same bytes in every release.
            if slice == Slice::Lesson
                && options.slices.is_empty()
                && drafts.cases.is_empty()
                && drafts.dropped.is_empty()
            {
                continue;
            }
            slices.insert(slice, self.write_slice(drafts, options, &mut cases, &mut meta)?);
        }
        let mut assignments = Lines::new(directory, "assignments.jsonl")?;
        runs.tasks().flat_map(|(run, _, task)| Assignment::all(run, task)).try_for_each(|it| assignments.add(&it))?;
        let manifest = Manifest {
            format: FORMAT,
            seed: options.seed,
            limit: options.limit,
            cases: cases.count,
            censored: slices.values().flat_map(|counts| counts.censored.values()).sum(),
            assignments: assignments.count,
            slices,
            files: [cases, meta, assignments].into_iter().map(Lines::publish).collect::<io::Result<_>>()?,
        };
        let path = directory.join("manifest.json");
        private::draft(&path, (serde_json::to_string_pretty(&manifest)? + "\n").as_bytes())?.persist(path)?;
        Ok(manifest)
    }

    /// Each case has its own place in the seed's order, so a larger limit only adds cases.
    fn write_slice(
        &self,
        mut drafts: Drafts,
        options: &ExportOptions,
        cases: &mut Lines,
        meta: &mut Lines,
    ) -> io::Result<SliceCounts> {
        let mut all = std::mem::take(&mut drafts.cases);
        all.sort_by_cached_key(|draft| (Seeded::new(&(options.seed, draft.case.id)).number(), draft.case.id));
        let (mut written, mut available) = (0, 0);
        for mut draft in all {
            let is_wanted = options.limit.is_none_or(|limit| written < limit);
            let has_blobs = || draft.task.iter().chain(&draft.diff).all(|blob| self.store.blobs.has(blob.sha));
            if !(if is_wanted { self.fill(&mut draft).is_ok() } else { has_blobs() }) {
                drafts.leave_out(Dropped::MissingBlob);
                continue;
            }
            available += 1;
            if is_wanted {
                cases.add(&draft.case)?;
                meta.add(&draft.meta)?;
                written += 1;
            }
        }
        Ok(SliceCounts { cases: written, available, censored: drafts.censored, dropped: drafts.dropped })
    }

    fn fill(&self, draft: &mut Draft) -> io::Result<()> {
        let text = |blob: Blob| {
            let kept = self.store.blobs.read(blob.sha)?;
            let (start, end) = blob.ends(&kept);
            let gap = if blob.cut == 0 { String::new() } else { format!("\n[{} bytes left out]\n", blob.cut) };
            io::Result::Ok(format!("{}{gap}{}", String::from_utf8_lossy(start), String::from_utf8_lossy(end)))
        };
        draft.case.state.task = draft.task.map(text).transpose()?;
        draft.case.state.diff = draft.diff.map(text).transpose()?;
        Ok(())
    }
}

/// A private file of JSON lines that replaces the last export's only once it is whole.
struct Lines {
    name: &'static str,
    path: PathBuf,
    file: BufWriter<NamedTempFile>,
    hasher: Hasher,
    count: usize,
}

impl Lines {
    fn new(directory: &Path, name: &'static str) -> io::Result<Self> {
        let path = directory.join(name);
        Ok(Self { name, file: BufWriter::new(private::draft(&path, &[])?), path, hasher: Hasher::default(), count: 0 })
    }

    fn add(&mut self, record: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(record)? + "\n";
        self.hasher.update(&line);
        self.count += 1;
        self.file.write_all(line.as_bytes())
    }

    fn publish(self) -> io::Result<(&'static str, Hash)> {
        self.file.into_inner()?.persist(self.path)?;
        Ok((self.name, self.hasher.finish()))
    }
}

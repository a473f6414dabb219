//! Walks the directories on every core and decides, without opening a source file, what is left out and why.

use std::{
    fs::{self, DirEntry},
    path::Path,
    sync::atomic::{AtomicU64, Ordering},
};

use forge_records::{
    Error, Result,
    glob::Globs,
    manifest::{Manifest, Ownership},
    paths,
    scan::{LARGEST_FILE, MOST_ENTRIES, SkipReason, Skipped},
    secrets,
    values::entries,
};
use forge_stacks::format_of;
use rayon::prelude::*;

use crate::{
    classify,
    ignore_rules::Rules,
    survey::{self, Clock, Content, Stamp, Witness},
    tracked::Tracked,
};

const MOST_BYTES: u64 = 4 << 30;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// Source that the manifest, if there is one, asks for.
    Map { manifest: Option<&'a Manifest>, manifest_path: &'a str },
    /// All that a build may need, assets and lockfiles too.
    Copy,
}

/// A file that is source unless its content says otherwise.
pub struct Candidate {
    pub path: String,
    pub size: u64,
    pub stamp: Stamp,
}

#[derive(Default)]
pub struct Found {
    pub candidates: Vec<Candidate>,
    pub skipped: Vec<Skipped>,
    pub witnesses: Vec<Witness<'static>>,
}

pub fn walk(root: &Path, purpose: Purpose, clock: Clock) -> Result<Found> {
    let manifest = if let Purpose::Map { manifest, .. } = purpose { manifest } else { None };
    let walker = Walker {
        root,
        purpose,
        clock,
        exclude: Globs::new(manifest.map_or(&[][..], |manifest| entries(&manifest.exclude)))?,
        ownership: manifest.map(Ownership::new).transpose()?,
        entries: AtomicU64::new(0),
        bytes: AtomicU64::new(0),
    };
    fs::read_dir(root).map_err(|cause| Error::unreadable(root.display(), &cause))?;
    let tracked = Tracked::new(root, "", clock);
    let mut found = walker.directory("", Context { rules: None, tracked: &tracked, is_ignored: false })?;
    found.witnesses.extend(tracked.into_witness());
    Ok(found)
}

struct Walker<'a> {
    root: &'a Path,
    purpose: Purpose<'a>,
    clock: Clock,
    exclude: Globs,
    /// Absent while the manifest is still to be discovered, and will then own everything.
    ownership: Option<Ownership>,
    entries: AtomicU64,
    bytes: AtomicU64,
}

/// What a directory inherits.
#[derive(Clone, Copy)]
struct Context<'a> {
    rules: Option<&'a Rules<'a>>,
    tracked: &'a Tracked<'a>,
    /// The directory is ignored, and is entered only for what Git tracks in it.
    is_ignored: bool,
}

enum Verdict {
    Skip(SkipReason),
    Enter {
        is_ignored: bool,
    },
    /// A `build` directory, in which many projects keep the configuration of their bundler.
    EnterIfSource,
    Read,
}

impl Walker<'_> {
    fn directory(&self, path: &str, context: Context) -> Result<Found> {
        let mut found = Found { witnesses: vec![self.clock.witness(self.root, path.to_owned())], ..Found::default() };
        let Ok(listing) = survey::list(&self.root.join(path)) else {
            return Ok(found.only(path, SkipReason::Unreadable));
        };
        found.witnesses[0].content = Some(Content::of_directory(&listing));
        let (most, limit) = match self.purpose {
            Purpose::Map { .. } => (MOST_ENTRIES, "1,000,000 entries"),
            Purpose::Copy => (500_000, "500,000 entries"),
        };
        self.spend(&self.entries, listing.len() as u64, most, limit)?;
        let listing: Vec<(String, DirEntry)> =
            listing.into_iter().map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry)).collect();
        let has = |wanted: &str| listing.iter().any(|(name, _)| name == wanted);

        let is_nested_repository = !path.is_empty() && has(".git");
        if is_nested_repository && !context.tracked.has(path) {
            return Ok(found.only(path, SkipReason::Ignored));
        }
        // The tag marks caches, forge's own among them: https://bford.info/cachedir/
        if !path.is_empty() && has("CACHEDIR.TAG") && !context.tracked.has(path) {
            return Ok(found.only(path, SkipReason::Generated));
        }
        // A submodule has its own index, and the ignore files above it do not reach in.
        let own_index = is_nested_repository.then(|| Tracked::new(self.root, path, self.clock));
        let context = own_index.as_ref().map_or(context, |tracked| Context { rules: None, tracked, is_ignored: false });
        let rules = Rules::read(self.root, path, has, context.rules, self.clock, &mut found.witnesses);
        let context = Context { rules: rules.as_ref().or(context.rules), ..context };

        let has_descriptor = classify::build_descriptors().any(has);
        // A copy of the tree needs its libraries to be built.
        let libraries = classify::library_directories(|name| matches!(self.purpose, Purpose::Map { .. }) && has(name));
        let mut directories = Vec::new();
        for (name, entry) in listing {
            let child = paths::child(path, &name);
            match self.judge(&child, &entry, has_descriptor, context) {
                Verdict::Skip(reason) => found.skipped.push(Skipped { path: child, reason }),
                Verdict::Enter { .. } if libraries.contains(&&*name) => {
                    found.skipped.push(Skipped { path: child, reason: SkipReason::Generated });
                }
                Verdict::Enter { is_ignored } => directories.push((child, Context { is_ignored, ..context })),
                Verdict::EnterIfSource => {
                    found.witnesses.push(self.clock.witness(self.root, child.clone()));
                    let mut inside = fs::read_dir(entry.path()).into_iter().flatten().flatten();
                    if inside.any(|it| classify::is_written_by_hand(&it.file_name().to_string_lossy())) {
                        directories.push((child, context));
                    } else {
                        found.skipped.push(Skipped { path: child, reason: SkipReason::Generated });
                    }
                }
                Verdict::Read => self.file(child, &entry, &mut found)?,
            }
        }
        let below = directories.par_iter().map(|(path, context)| self.directory(path, *context));
        for other in below.collect::<Result<Vec<_>>>()? {
            found.candidates.extend(other.candidates);
            found.skipped.extend(other.skipped);
            found.witnesses.extend(other.witnesses);
        }
        drop(directories);
        found.witnesses.extend(own_index.and_then(Tracked::into_witness));

        let is_outside = || self.ownership.as_ref().is_some_and(|ownership| !ownership.touches(path));
        Ok(if found.candidates.is_empty() && is_outside() {
            found.only(path, SkipReason::OutsideComponents)
        } else {
            found
        })
    }

    fn judge(&self, path: &str, entry: &DirEntry, has_descriptor: bool, context: Context) -> Verdict {
        let name = paths::file_name(path);
        let is_directory = match entry.file_type() {
            _ if name.contains(char::REPLACEMENT_CHARACTER) && entry.file_name().to_str().is_none() => {
                return Verdict::Skip(SkipReason::Unreadable);
            }
            Ok(kind) if kind.is_symlink() => return Verdict::Skip(SkipReason::Symlink),
            Ok(kind) if kind.is_dir() || kind.is_file() => kind.is_dir(),
            Ok(_) => return Verdict::Skip(SkipReason::Special),
            Err(_) => return Verdict::Skip(SkipReason::Unreadable),
        };
        if if is_directory { secrets::is_secret_directory(path) } else { secrets::is_secret_entry(path) } {
            return Verdict::Skip(SkipReason::Sensitive);
        }
        if self.exclude.matches(path) {
            return Verdict::Skip(SkipReason::ManifestExclusion);
        }
        let is_output = is_directory && has_descriptor && classify::may_be_build_output(name);
        let is_output = is_output && !context.tracked.has(path);
        let is_ignored = context.is_ignored || context.rules.is_some_and(|rules| rules.ignore(path, is_directory));
        if is_output && name == "build" && !is_ignored {
            return Verdict::EnterIfSource;
        }
        if classify::is_generated(name) || is_output {
            return Verdict::Skip(SkipReason::Generated);
        }
        if is_ignored && !context.tracked.has(path) {
            return Verdict::Skip(SkipReason::Ignored);
        }
        if is_directory {
            return Verdict::Enter { is_ignored };
        }
        let Purpose::Map { manifest_path, .. } = self.purpose else { return Verdict::Read };
        // The header carries the manifest's meaning, so its formatting must not count as a change.
        if path == manifest_path {
            return Verdict::Skip(SkipReason::Data);
        }
        let is_unowned = self.ownership.as_ref().is_some_and(|ownership| ownership.owner(path).is_none());
        if is_unowned && !format_of(path).is_build_file() {
            return Verdict::Skip(SkipReason::OutsideComponents);
        }
        classify::by_name(path).map_or(Verdict::Read, Verdict::Skip)
    }

    fn file(&self, path: String, entry: &DirEntry, found: &mut Found) -> Result<()> {
        let Ok(metadata) = entry.metadata() else {
            found.skipped.push(Skipped { path, reason: SkipReason::Unreadable });
            return Ok(());
        };
        let size = match self.purpose {
            Purpose::Map { .. } => metadata.len().min(LARGEST_FILE + 1),
            Purpose::Copy => metadata.len(),
        };
        found.candidates.push(Candidate { path, size, stamp: self.clock.stamp(&metadata) });
        self.spend(&self.bytes, size, MOST_BYTES, "4 GiB of files")
    }

    fn spend(&self, used: &AtomicU64, amount: u64, most: u64, limit: &str) -> Result<()> {
        if used.fetch_add(amount, Ordering::Relaxed) + amount <= most {
            return Ok(());
        }
        Err(Error::limit(format!(
            "{} holds more than {limit}; name a smaller root, or list directories in an .ignore file",
            self.root.display()
        )))
    }
}

impl Found {
    /// Reports the directory once, in place of all that it holds.
    fn only(self, path: &str, reason: SkipReason) -> Self {
        Self { skipped: vec![Skipped { path: path.to_owned(), reason }], ..self }
    }
}

//! Finds the files of a repository and its components. Start at [`scan`].
//!
//! A scan starts no process and understands no source code. It opens a file only to hash it and to see whether it
//! is text, and it never opens a link or a file with the name of a secret.

mod classify;
mod ignore_rules;
mod inputs;
mod root;
mod survey;
mod system;
mod tracked;
mod walk;

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use forge_records::{
    Result,
    digest::Hash,
    manifest::{self, Manifest, Ownership, System, Written},
    paths,
    scan::{FileRecord, LARGEST_FILE, Origin, Scan, ScanHeader, SkipReason, Skipped, snapshot_id},
};
use forge_stacks::format_of;
use rayon::prelude::*;

pub use crate::{
    inputs::Inputs,
    root::find_root,
    survey::{Comparison, Edits, Stamps, Survey},
    system::require_one_repository,
};
use crate::{
    survey::{Clock, Content, Witness},
    walk::Candidate,
};

/// What to scan.
#[derive(Clone, Debug)]
pub struct Tree {
    /// Canonical, as [`find_root`] gives it.
    pub root: PathBuf,
    /// The absolute path of a manifest to use in place of the root's own.
    pub manifest: Option<PathBuf>,
    /// Files, from the root, that are treated as if they did not exist. They are not even reported as skipped.
    pub withheld: Vec<String>,
    /// Whether it is mapped as one repository of a system, and so has another map than it has alone.
    pub is_member: bool,
}

impl Tree {
    /// The whole tree, under its own manifest.
    pub fn at(root: PathBuf) -> Self {
        Self { root, manifest: None, withheld: Vec::new(), is_member: false }
    }

    /// The repository of this system that lies in a directory.
    pub fn member(&self, name: &str) -> Self {
        let withheld = self.withheld.iter().filter_map(|path| paths::within(name, path)).map(str::to_owned).collect();
        Self { root: self.root.join(name), manifest: None, withheld, is_member: true }
    }

    fn manifest_file(&self) -> String {
        self.manifest_path().unwrap_or_else(|| manifest::FILE_NAME.to_owned())
    }

    /// The path of the named manifest as a header gives it: from the root if it lies inside.
    fn manifest_path(&self) -> Option<String> {
        let path = self.manifest.as_deref()?;
        Some(path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned())
    }
}

/// Lists and hashes the files of a tree. A file that `previous` vouches for is not read again.
pub fn scan(tree: &Tree, previous: &Survey) -> Result<(Scan, Survey<'static>)> {
    let clock = Clock::now();
    let manifest_witness = clock.witness(&tree.root, tree.manifest_file());
    let (scan, mut survey) = match Written::load(&tree.root, tree.manifest.as_deref())? {
        Some(Written::Repository(manifest)) => scan_repository(tree, Some(manifest), clock, previous)?,
        Some(Written::System(system, document)) => system::scan(tree, &system, Some(&document), clock, previous)?,
        None => scan_without_manifest(tree, clock, previous)?,
    };
    survey.witnesses.push(manifest_witness);
    Ok((scan, survey))
}

/// Proposes a manifest from the tree alone, whatever manifest it has.
pub fn discover(root: &Path) -> Result<Origin> {
    let (scan, _) = scan_without_manifest(&Tree::at(root.to_owned()), Clock::now(), &Survey::default())?;
    Ok(scan.header.origin)
}

fn scan_without_manifest(tree: &Tree, clock: Clock, previous: &Survey) -> Result<(Scan, Survey<'static>)> {
    let roots = system::roots_in(&tree.root);
    if roots.is_empty() {
        return scan_repository(tree, None, clock, previous);
    }
    system::scan(tree, &System::of(roots.iter().map(String::as_str)), None, clock, previous)
}

fn scan_repository(
    tree: &Tree,
    manifest: Option<Manifest>,
    clock: Clock,
    previous: &Survey,
) -> Result<(Scan, Survey<'static>)> {
    let (root, manifest_path) = (&*tree.root, &*tree.manifest_file());
    let (found, known) = rayon::join(
        || walk::walk(root, walk::Purpose::Map { manifest: manifest.as_ref(), manifest_path }, clock),
        || previous.contents(),
    );
    let walk::Found { mut candidates, mut skipped, mut witnesses } = found?;
    candidates.retain(|candidate| !tree.withheld.contains(&candidate.path));
    skipped.retain(|skipped| !tree.withheld.contains(&skipped.path));
    candidates.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
    let contents: Vec<Content> = (candidates.par_iter())
        .map(|candidate| {
            known.of(&candidate.path, candidate.stamp).unwrap_or_else(|| read(root, &candidate.path, candidate.size))
        })
        .collect();

    let mut files = Vec::with_capacity(candidates.len());
    for (Candidate { path, stamp, .. }, content) in candidates.into_iter().zip(contents) {
        witnesses.push(Witness { path: path.clone().into(), stamp, content: Some(content), decides_manifest: false });
        match content {
            Content::Source { hash, size } => {
                files.push(FileRecord {
                    adapter: format_of(&path).adapter,
                    path,
                    hash: Hash(hash),
                    size,
                    component: None,
                });
            }
            Content::Skipped(reason) => skipped.push(Skipped { path, reason }),
            Content::Directory(_) => {}
        }
    }
    skipped.sort_unstable_by(|a, b| a.path.cmp(&b.path));

    let manifest_discovered = manifest.is_none();
    let (manifest, discovery_faults) = match manifest {
        Some(manifest) => (manifest, Vec::new()),
        None => {
            let proposal = forge_stacks::discovery::propose(root, &files, &skipped)?;
            for witness in &mut witnesses {
                witness.decides_manifest = proposal.files_read.contains(&*witness.path);
            }
            (proposal.manifest, proposal.faults)
        }
    };
    let ownership = Ownership::new(&manifest)?;
    files.par_iter_mut().for_each(|file| {
        file.component = ownership.owner(&file.path).map(|index| manifest.components[index].id.0.clone());
    });
    let origin = Origin {
        root: root.to_string_lossy().into_owned(),
        manifest,
        manifest_discovered,
        discovery_faults,
        manifest_path: tree.manifest_path(),
        filtered: false,
        repositories: Vec::new(),
        is_member: false,
    };
    let scan_id = snapshot_id(&origin, files.iter().map(|file| (&*file.path, file.hash)));
    let header = ScanHeader { scan_id, origin, shard: None, files: files.len() };
    Ok((Scan { header, files, skipped }, Survey { witnesses }))
}

fn read(root: &Path, path: &str, size: u64) -> Content {
    match read_source(root, path, size) {
        Ok(bytes) => Content::Source { hash: Hash::of(&bytes).0, size: bytes.len() as u32 },
        Err(reason) => Content::Skipped(reason),
    }
}

/// What a file holds now, unless that is a reason to skip it. `size` is what it is expected to have.
pub fn read_source(root: &Path, path: &str, size: u64) -> Result<Vec<u8>, SkipReason> {
    let mut bytes = Vec::with_capacity(size as usize + 1);
    let file = File::open(root.join(path));
    file.and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)).map_err(|_| SkipReason::Unreadable)?;
    classify::by_content(path, &bytes).map_or(Ok(bytes), Err)
}

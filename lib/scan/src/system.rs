//! A directory of several repositories. Start at [`roots_in`] and [`scan`].
//!
//! Each repository is scanned as if it were the root, so its own manifest and ignore files apply, and no others.

use std::{fs::DirEntry, path::Path};

use forge_records::{
    Error, Result,
    manifest::{self, MOST_COMPONENTS, System, Written},
    paths,
    scan::{MOST_ENTRIES, Member, Origin, Scan, ScanHeader, SkipReason, Skipped},
    secrets,
    typed::Document,
    values::RelativePath,
};
use forge_stacks::selection::{Family, is_glue};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{
    Survey, Tree, classify,
    survey::{self, Clock, Content, Witness},
    tracked::Tracked,
};

/// The repositories in a directory that has no manifest: its clones, and the other projects beside them. There are none if it
/// is a work tree, a tracked part of one, or a project that has a single clone in it.
pub(crate) fn roots_in(root: &Path) -> Vec<String> {
    let has = |directory: &str, name: &str| root.join(directory).join(name).symlink_metadata().is_ok();
    if has("", ".git") {
        return Vec::new();
    }
    let listing = survey::list(root).unwrap_or_default();
    let mut roots: Vec<String> = listing.iter().filter_map(possible_root).collect();
    let is_project = |directory: &str| classify::build_descriptors().any(|name| has(directory, name));
    let clones = roots.iter().filter(|name| has(name, ".git")).count();
    let has_code = || is_project("") || has("", "src") || listing.iter().any(is_source);
    if clones == 0 || (clones == 1 && has_code()) {
        return Vec::new();
    }
    let tracked = Tracked::new(root, "", Clock::now());
    if listing.iter().any(|entry| tracked.has(&entry.file_name().to_string_lossy())) {
        return Vec::new();
    }
    roots.retain(|name| has(name, ".git") || is_project(name));
    roots
}

fn is_source(entry: &DirEntry) -> bool {
    Family::of_code(&entry.file_name().to_string_lossy()).is_some_and(|family| !is_glue(family))
}

fn possible_root(entry: &DirEntry) -> Option<String> {
    let name = entry.file_name().into_string().ok()?;
    let is_left_out = name.starts_with('.') || classify::is_generated(&name) || secrets::is_secret_directory(&name);
    (entry.file_type().ok()?.is_dir() && !is_left_out && RelativePath::is_valid(&name)).then_some(name)
}

/// Fails if the root is a system. `work` is what cannot be done there.
pub fn require_one_repository(root: &Path, work: &str) -> Result<()> {
    let roots = match Written::load(root, None) {
        Ok(Some(Written::System(system, _))) => system.roots.iter().map(RelativePath::normalized).collect(),
        Ok(None) => roots_in(root),
        _ => Vec::new(),
    };
    let Some(first) = roots.iter().min() else { return Ok(()) };
    Err(Error::input(format!(
        "{} holds several repositories, and {work} needs a single work tree; go into one of them, such as {first}, or name it with --root",
        root.display()
    )))
}

/// `document` is the one that `system` was read from, if it was not discovered.
pub(crate) fn scan(
    tree: &Tree,
    system: &System,
    document: Option<&Document>,
    clock: Clock,
    previous: &Survey,
) -> Result<(Scan, Survey<'static>)> {
    let root = &*tree.root;
    if let Some(document) = document {
        system.require_directories(document, root)?;
    }
    let mut names: Vec<String> = system.roots.iter().map(RelativePath::normalized).collect();
    // In this order, the files of one repository after another are sorted by path.
    names.sort_by_key(|name| paths::child(name, ""));
    let (mut skipped, mut witnesses) = beside(tree, &names, clock)?;
    let scans: Vec<_> = names.par_iter().map(|name| scan_member(tree, name, clock, previous)).collect();
    let scans = scans.into_iter().collect::<Result<Vec<_>>>()?;

    let member = |(name, (scan, _)): (&String, &(Scan, Survey))| {
        let Origin { manifest, manifest_discovered, .. } = &scan.header.origin;
        Member { name: name.clone(), manifest: manifest.clone(), manifest_discovered: *manifest_discovered }
    };
    let repositories: Vec<Member> = names.iter().zip(&scans).map(member).collect();
    let manifest = system.merge(&repositories);
    if let Some(document) = document {
        system.require_components(document, &manifest)?;
    }

    let (mut files, mut discovery_faults, mut merged) = (Vec::new(), Vec::new(), manifest.components.iter());
    for (name, (scan, survey)) in names.iter().zip(scans) {
        let own = scan.header.origin;
        let pairs = own.manifest.components.iter().zip(&mut merged);
        let ids: FxHashMap<&str, &str> = pairs.map(|(own, merged)| (&*own.id, &*merged.id)).collect();
        for mut file in scan.files {
            file.path = paths::child(name, &file.path);
            file.component = file.component.map(|id| ids[&*id].to_owned());
            // The repository's own name may be what files it as a secret.
            if secrets::is_secret_entry(&file.path) {
                skipped.push(Skipped { path: file.path, reason: SkipReason::Sensitive });
            } else {
                files.push(file);
            }
        }
        skipped.extend(scan.skipped.into_iter().map(|it| Skipped { path: paths::below(name, &it.path), ..it }));
        discovery_faults.extend(own.discovery_faults.iter().map(|fault| fault.below(name)));
        witnesses.extend(survey.witnesses.into_iter().map(|witness| witness.below(name)));
    }
    skipped.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    if manifest.components.len() > MOST_COMPONENTS || (files.len() + skipped.len()) as u64 > MOST_ENTRIES {
        return Err(Error::limit(format!(
            "the repositories in {} hold more than 65,000 projects or 1,000,000 entries; list fewer as `roots` in a manifest",
            root.display()
        )));
    }

    let origin = Origin {
        root: root.to_string_lossy().into_owned(),
        manifest,
        manifest_discovered: document.is_none() && repositories.iter().all(|member| member.manifest_discovered),
        discovery_faults,
        manifest_path: tree.manifest_path(),
        filtered: false,
        repositories,
        is_member: false,
    };
    let header = ScanHeader { origin, scan_id: String::new(), shard: None, files: files.len() };
    let mut scan = Scan { header, files, skipped };
    scan.renew_id();
    Ok((scan, Survey { witnesses }))
}

fn scan_member(system: &Tree, name: &str, clock: Clock, previous: &Survey) -> Result<(Scan, Survey<'static>)> {
    let tree = system.member(name);
    let manifest_witness = clock.witness(&tree.root, manifest::FILE_NAME.to_owned());
    let manifest = match Written::load(&tree.root, None)? {
        Some(Written::System(_, document)) => {
            return Err(Error::input(format!(
                "{} lists roots, and a system cannot hold another; list them all in the outer manifest",
                document.name()
            )));
        }
        Some(Written::Repository(manifest)) => Some(manifest),
        None => None,
    };
    let (scan, mut survey) = crate::scan_repository(&tree, manifest, clock, &previous.within(name))?;
    survey.witnesses.push(manifest_witness);
    Ok((scan, survey))
}

/// What lies in no repository, and what shows when it becomes one.
fn beside(tree: &Tree, names: &[String], clock: Clock) -> Result<(Vec<Skipped>, Vec<Witness<'static>>)> {
    let mut ways: Vec<&str> = names.iter().flat_map(|name| paths::ancestors(name)).collect();
    ways.sort_unstable();
    ways.dedup();
    let (mut skipped, mut witnesses) = (Vec::new(), Vec::new());
    for &way in &ways {
        let (directory, witness) = (tree.root.join(way), clock.witness(&tree.root, way.to_owned()));
        let listing = survey::list(&directory).map_err(|cause| Error::unreadable(directory.display(), &cause))?;
        witnesses.push(Witness { content: Some(Content::of_directory(&listing)), ..witness });
        for entry in listing {
            let path = paths::child(way, &entry.file_name().to_string_lossy());
            if names.contains(&path) || ways.contains(&&*path) || tree.withheld.contains(&path) {
                continue;
            }
            if possible_root(&entry).is_some() {
                witnesses.push(clock.witness(&tree.root, path.clone()));
            }
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            let reason = if is_link { SkipReason::Symlink } else { SkipReason::OutsideComponents };
            skipped.push(Skipped { path, reason });
        }
    }
    Ok((skipped, witnesses))
}

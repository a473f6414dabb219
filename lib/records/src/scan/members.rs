//! The repositories of a system. Start at [`Scan::parts`].

use std::{ops::Range, path::Path};

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FileRecord, Origin, Scan, ScanHeader};
use crate::{
    manifest::{Component, Manifest},
    paths,
};

/// One repository of a system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    /// Its directory, with which its paths start in the system.
    pub name: String,
    /// Its own, whose paths start at that directory.
    pub manifest: Manifest,
    pub manifest_discovered: bool,
}

impl Origin {
    pub fn is_system(&self) -> bool {
        !self.repositories.is_empty()
    }

    /// The repository of a system in which a path lies.
    pub fn member_at(&self, path: &str) -> Option<&Member> {
        self.repositories.iter().find(|member| paths::within(&member.name, path).is_some())
    }

    /// The directory of the repository in which a path lies, which is the root unless this is a system.
    pub fn repository_at(&self, path: &str) -> &str {
        self.member_at(path).map_or("", |member| &member.name)
    }

    /// The directory of each repository.
    pub fn repository_directories(&self) -> Vec<&str> {
        if self.is_system() { self.repositories.iter().map(|member| &*member.name).collect() } else { vec![""] }
    }

    /// Whether forge proposed the components and checks of the repository in which a path lies.
    pub fn is_discovered_at(&self, path: &str) -> bool {
        self.member_at(path).map_or(self.manifest_discovered, |member| member.manifest_discovered)
    }
}

impl Scan {
    /// The scan of each repository of a system, as that is linked: with its own paths and its own manifest.
    pub fn parts(&self) -> Vec<Scan> {
        let origin = &self.header.origin;
        let (mut rest, mut parts) = (&origin.manifest.components[..], Vec::new());
        for member in &origin.repositories {
            let components;
            (components, rest) = rest.split_at(member.manifest.components.len());
            parts.push(self.part(member, components));
        }
        parts
    }

    /// Whether the repositories, if there are any, share out the files and components in order. Only those of a stream that
    /// was edited do not.
    pub fn has_sound_members(&self) -> bool {
        let origin = &self.header.origin;
        let (mut files, mut components) = (0, 0);
        for member in &origin.repositories {
            let own = self.files_of(member);
            if !own.is_empty() && own.start != files {
                return false;
            }
            files += own.len();
            components += member.manifest.components.len();
        }
        !origin.is_system() || (files, components) == (self.files.len(), origin.manifest.components.len())
    }

    /// `components` are those of the member as the system has them.
    fn part(&self, member: &Member, components: &[Component]) -> Scan {
        let system = &self.header.origin;
        let pairs = components.iter().zip(member.manifest.components.iter());
        let own_ids: FxHashMap<&str, &str> = pairs.map(|(merged, own)| (&*merged.id, &*own.id)).collect();
        let own = |file: &FileRecord| FileRecord {
            path: file.path[member.name.len() + 1..].to_owned(),
            component: file.component.as_deref().and_then(|id| own_ids.get(id)).map(|&id| id.to_owned()),
            ..*file
        };
        let files: Vec<FileRecord> = self.files[self.files_of(member)].iter().map(own).collect();
        let origin = Origin {
            root: Path::new(&system.root).join(&member.name).to_string_lossy().into_owned(),
            manifest: member.manifest_with_hints(&system.manifest, components),
            manifest_discovered: member.manifest_discovered,
            discovery_faults: Vec::new(),
            manifest_path: None,
            filtered: system.filtered,
            repositories: Vec::new(),
            is_member: true,
        };
        let header = ScanHeader { origin, scan_id: String::new(), shard: None, files: files.len() };
        let mut part = Scan { header, files, skipped: Vec::new() };
        part.renew_id();
        part
    }

    fn files_of(&self, member: &Member) -> Range<usize> {
        let prefix = format!("{}/", member.name);
        let start = self.files.partition_point(|file| file.path < prefix);
        start..start + self.files[start..].partition_point(|file| file.path.starts_with(&prefix))
    }
}

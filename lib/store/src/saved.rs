//! A root's saved map. It lies in three files, each of which ends with the input that its base was linked from. Writers
//! take no lock, so that is what shows whether they belong together.

use std::{io, path::Path};

use bytes::Bytes;
use forge_link::{Base, Memory};
use forge_records::{
    digest::{Hash, Hasher},
    graph::{Graph, Tables},
    scan::Scan,
};

use crate::{FINGERPRINT, sealed, session::Session};

/// The base layer of the graph.
pub const BASE: &str = "map";
/// The top layer, which is all that an edit writes.
pub const TOP: &str = "recent-map";
/// What only an update needs of the base.
pub const MEMORY: &str = "links";

/// The base layer, and the input that it was linked from.
pub struct SavedBase {
    pub tables: Tables,
    pub input: Bytes,
}

pub struct SavedMap {
    pub graph: Graph,
    pub input: Bytes,
}

impl SavedBase {
    fn from_sections(sections: Vec<Bytes>) -> Option<Self> {
        let mut sections = sections.into_iter();
        Some(Self { tables: Tables::from_sections(&mut sections)?, input: sections.next()? })
    }

    /// The base with what an update needs of it, given the sections of [`MEMORY`].
    pub fn with_memory(&self, sections: Vec<Bytes>) -> Option<Base> {
        let mut sections = sections.into_iter();
        let memory = Memory::from_sections(&mut sections)?;
        (sections.next()? == self.input).then(|| Base { tables: self.tables.clone(), memory })
    }
}

/// The base that is saved in a root's directory, if all of it can be used.
pub fn read_for_update(directory: &Path) -> Option<Base> {
    let read = |name| sealed::read(&directory.join(name), FINGERPRINT).ok();
    SavedBase::from_sections(read(BASE)?)?.with_memory(read(MEMORY)?)
}

impl Session<'_> {
    pub fn saved(&self) -> (Option<SavedBase>, Option<SavedMap>) {
        let base = SavedBase::from_sections(self.read(BASE));
        let map = base.as_ref().and_then(|base| self.saved_top(base));
        (base, map)
    }

    fn saved_top(&self, base: &SavedBase) -> Option<SavedMap> {
        let mut sections = self.read(TOP).into_iter();
        let map =
            SavedMap { graph: Graph::from_sections(base.tables.clone(), &mut sections)?, input: sections.next()? };
        (sections.next()? == base.input).then_some(map)
    }
}

/// Saves a graph that was linked whole from `scan`.
pub fn write_whole(directory: &Path, scan: &Scan, graph: &Graph, memory: &Memory) -> io::Result<()> {
    let input = Bytes::copy_from_slice(&input_of(scan).0);
    let write = |name, sections: Vec<Bytes>| {
        sealed::write(&directory.join(name), FINGERPRINT, &[sections, vec![input.clone()]].concat())
    };
    let (base, rest) = rayon::join(
        || write(BASE, graph.base().to_sections()),
        || write(MEMORY, memory.to_sections()).and_then(|()| write_top(directory, scan, graph, &input)),
    );
    base.and(rest)
}

/// Saves a graph of `scan` that lies over the base which was linked from `base_input`.
pub fn write_top(directory: &Path, scan: &Scan, graph: &Graph, base_input: &Bytes) -> io::Result<()> {
    let mut sections = graph.top_sections();
    sections.extend([Bytes::copy_from_slice(&input_of(scan).0), base_input.clone()]);
    sealed::write(&directory.join(TOP), FINGERPRINT, &sections)
}

/// Names all that a map is made from. Beyond the snapshot, a map also reports what was skipped.
pub fn input_of(scan: &Scan) -> Hash {
    let (origin, mut hasher) = (&scan.header.origin, Hasher::default());
    hasher.text(&scan.header.scan_id);
    hasher.text(origin.manifest_path.as_deref().unwrap_or_default());
    hasher.update([origin.manifest_discovered.into(), origin.filtered.into()]);
    for skipped in &scan.skipped {
        hasher.text(&skipped.path);
        hasher.update([skipped.reason as u8]);
    }
    hasher.finish()
}

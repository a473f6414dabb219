//! The one file format of the cache: blocks of bytes, used in place, under a version and checksums.
//! Start at [`write`] and [`read`].
//!
//! A file is published by renaming it, so readers and writers need no lock: a reader keeps the file that it opened.
//! It is not synced to disk either, since the checksum notices a write that a crash tore.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

/// What the name of a file starts with until it is published.
pub const UNFINISHED_PREFIX: &str = "unfinished-";

const MAGIC: [u8; 8] = *b"\0forge\0\0";
const ALIGNMENT: usize = 8;

/// After it comes an [`Entry`] for each section, and then the sections, each padded to [`ALIGNMENT`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u64,
    /// That of the entries.
    checksum: u64,
    sections: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    /// From the start of the first section.
    offset: u64,
    length: u64,
    checksum: u64,
}

/// Why a file cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Missing,
    /// Another build of forge wrote it, or another program.
    Foreign,
    Damaged,
}

/// Replaces the file at `path` atomically. Only [`read`] with an equal `version` accepts it.
pub fn write(path: &Path, version: &str, sections: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let (mut entries, mut offset) = (Vec::with_capacity(sections.len()), 0);
    for section in sections.iter().map(AsRef::as_ref) {
        entries.push(Entry { offset, length: section.len() as u64, checksum: xxh3_64(section) });
        offset += section.len().next_multiple_of(ALIGNMENT) as u64;
    }
    let header = Header {
        magic: MAGIC,
        version: stamp(path, version),
        checksum: xxh3_64(bytemuck::cast_slice(&entries)),
        sections: sections.len() as u64,
    };
    let file = unfinished_beside(path)?;
    let mut writer = BufWriter::with_capacity(1 << 18, file.as_file());
    let head = [bytemuck::bytes_of(&header), bytemuck::cast_slice(&entries)];
    for bytes in head.into_iter().chain(sections.iter().map(AsRef::as_ref)) {
        writer.write_all(bytes)?;
        writer.write_all(&[0; ALIGNMENT][..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()])?;
    }
    writer.into_inner()?;
    file.persist(path)?;
    Ok(())
}

/// Replaces the file at `path` atomically, with bytes that other programs may read.
pub fn write_plain(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = unfinished_beside(path)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// The name counts too, so that no file of the cache passes for another.
fn stamp(path: &Path, version: &str) -> u64 {
    xxh3_64(&[version.as_bytes(), path.file_name().unwrap_or_default().as_encoded_bytes()].concat())
}

/// A private file that can be renamed to `path`. If its writer is killed, cleaning the cache removes it.
fn unfinished_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(UNFINISHED_PREFIX).tempfile_in(path.parent().unwrap_or(path))
}

/// The sections of an undamaged file, mapped into memory.
pub fn read(path: &Path, version: &str) -> Result<Vec<Bytes>, Fault> {
    Sealed::open(path, version)?.sections()
}

/// Whether the file is undamaged, whichever build wrote it.
pub(crate) fn inspect(path: &Path) -> Result<(), Fault> {
    Sealed::open_any(path, None)?.sections().map(drop)
}

/// A file whose sections are checked one by one, as they are asked for.
pub(crate) struct Sealed {
    entries: Bytes,
    content: Bytes,
}

impl Sealed {
    pub fn open(path: &Path, version: &str) -> Result<Self, Fault> {
        Self::open_any(path, Some(version))
    }

    pub fn section(&self, index: usize) -> Result<Bytes, Fault> {
        let entry = self.entries().get(index).ok_or(Fault::Damaged)?;
        let span = entry.offset as usize..entry.offset.saturating_add(entry.length) as usize;
        match self.content.get(span.clone()) {
            Some(section) if xxh3_64(section) == entry.checksum => Ok(self.content.slice(span)),
            _ => Err(Fault::Damaged),
        }
    }

    fn sections(&self) -> Result<Vec<Bytes>, Fault> {
        (0..self.entries().len()).map(|index| self.section(index)).collect()
    }

    fn entries(&self) -> &[Entry] {
        bytemuck::try_cast_slice(&self.entries).unwrap_or_default()
    }

    fn open_any(path: &Path, version: Option<&str>) -> Result<Self, Fault> {
        // Opening a pipe that something left in the file's place would wait for ever.
        if !path.metadata().map_err(|_| Fault::Missing)?.is_file() {
            return Err(Fault::Damaged);
        }
        let file = File::open(path).map_err(|_| Fault::Missing)?;
        #[allow(unsafe_code, reason = "a published file is private to the user, and is replaced but never written to")]
        let mut rest = Bytes::from_owner(unsafe { memmap2::Mmap::map(&file) }.map_err(|_| Fault::Damaged)?);
        if !rest.starts_with(&MAGIC) {
            return Err(Fault::Foreign);
        }
        let mut take =
            |length: usize| if length <= rest.len() { Ok(rest.split_to(length)) } else { Err(Fault::Damaged) };
        let header: Header = bytemuck::pod_read_unaligned(&take(size_of::<Header>())?);
        if version.is_some_and(|version| header.version != stamp(path, version)) {
            return Err(Fault::Foreign);
        }
        let entries = take((header.sections as usize).saturating_mul(size_of::<Entry>()))?;
        if xxh3_64(&entries) != header.checksum {
            return Err(Fault::Damaged);
        }
        Ok(Self { entries, content: rest })
    }
}

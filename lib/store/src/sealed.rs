//! The one file format of the cache: blocks of bytes, used in place, under a version and a checksum.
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
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// What the name of a file starts with until it is published.
pub const UNFINISHED_PREFIX: &str = "unfinished-";

const MAGIC: [u8; 8] = *b"\0forge\0\0";
const ALIGNMENT: usize = 8;

/// After it come the length of each section, then the sections, each padded to [`ALIGNMENT`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u64,
    checksum: u64,
    sections: u64,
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
    let header = Header {
        magic: MAGIC,
        version: xxh3_64(version.as_bytes()),
        checksum: checksum(sections),
        sections: sections.len() as u64,
    };
    let lengths: Vec<u64> = sections.iter().map(|section| section.as_ref().len() as u64).collect();
    let file = unfinished_beside(path)?;
    let mut writer = BufWriter::with_capacity(1 << 18, file.as_file());
    let head = [bytemuck::bytes_of(&header), bytemuck::cast_slice(&lengths)];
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

/// A private file that can be renamed to `path`. If its writer is killed, cleaning the cache removes it.
fn unfinished_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(UNFINISHED_PREFIX).tempfile_in(path.parent().unwrap_or(path))
}

/// The sections of an undamaged file, mapped into memory.
pub fn read(path: &Path, version: &str) -> Result<Vec<Bytes>, Fault> {
    Unverified::open(path, version)?.verify()
}

/// Whether the file is undamaged, whichever build wrote it.
pub(crate) fn inspect(path: &Path) -> Result<(), Fault> {
    Unverified::open_any(path)?.verify().map(drop)
}

/// A file whose sections may hold anything.
pub(crate) struct Unverified {
    pub sections: Vec<Bytes>,
    header: Header,
}

impl Unverified {
    pub fn open(path: &Path, version: &str) -> Result<Self, Fault> {
        let file = Self::open_any(path)?;
        if file.header.version == xxh3_64(version.as_bytes()) { Ok(file) } else { Err(Fault::Foreign) }
    }

    fn open_any(path: &Path) -> Result<Self, Fault> {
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
        let mut take = |length: u64| {
            let length = usize::try_from(length).ok().filter(|&length| length <= rest.len()).ok_or(Fault::Damaged)?;
            Ok(rest.split_to(length.next_multiple_of(ALIGNMENT).min(rest.len())).slice(..length))
        };
        let header: Header = bytemuck::pod_read_unaligned(&take(size_of::<Header>() as u64)?);
        let lengths = take(header.sections.saturating_mul(8))?;
        let sections = lengths.chunks_exact(8).map(|length| take(bytemuck::pod_read_unaligned(length)));
        Ok(Self { sections: sections.collect::<Result<_, _>>()?, header })
    }

    pub fn verify(self) -> Result<Vec<Bytes>, Fault> {
        if checksum(&self.sections) == self.header.checksum { Ok(self.sections) } else { Err(Fault::Damaged) }
    }
}

fn checksum(sections: &[impl AsRef<[u8]>]) -> u64 {
    sections.iter().fold(sections.len() as u64, |seed, section| xxh3_64_with_seed(section.as_ref(), seed))
}

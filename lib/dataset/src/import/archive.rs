//! Takes the journals out of a tar archive, gzipped or not. Start at [`unpack`].
//!
//! An archive may come from anywhere. Only regular files with the names of a journal are kept, in a private temporary
//! directory and under names made here, so no path or link in it decides where a byte goes.

use std::{
    cell::Cell,
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
};

use flate2::bufread::MultiGzDecoder;
use forge_recorder::{
    blobs::{LARGEST_BLOB, parse_hash},
    journal::{self, Journal},
};
use forge_records::{Error, Result, digest::Hash};
use forge_system::{private, unix};
use tempfile::TempDir;

use super::{LARGEST_JOURNAL, too_large};

/// The most bytes of an archive after decompression. Checkouts may be in it, and are read past.
const LARGEST_ARCHIVE: u64 = 64 << 30;
/// The most bytes and files that are put on disk.
const MOST_KEPT_BYTES: u64 = 4 << 30;
const MOST_KEPT_FILES: u64 = 1_000_000;
/// The most bytes between one entry's content and the next one's. The tar reader holds long names in memory.
const LARGEST_HEADER: u64 = 1 << 20;
const LONGEST_PATH: usize = 4096;

/// The journals of an archive, for as long as this lives.
pub struct Unpacked {
    name: String,
    temporary: TempDir,
    /// The number of the directory that stands for each of the archive's.
    places: BTreeMap<PathBuf, usize>,
}

/// `name` is for messages.
pub fn unpack(source: impl Read, name: &str) -> Result<Unpacked> {
    let temporary = tempfile::Builder::new().permissions(unix::permissions(0o700)).tempdir();
    let temporary = temporary.map_err(|cause| Error::failed(format!("cannot make a temporary directory: {cause}")))?;
    let mut unpacked = Unpacked { name: name.to_owned(), temporary, places: BTreeMap::new() };
    match unpacked.fill(BufReader::new(source)).map_err(io::Error::downcast::<Error>) {
        Ok(()) => Ok(unpacked),
        Err(Ok(error)) => Err(error),
        Err(Err(cause)) => Err(Error::input(format!("cannot unpack {name} as a .tar or .tar.gz archive: {cause}"))),
    }
}

impl Unpacked {
    /// The run directories that lie in no other, each with a name for messages.
    pub fn run_directories(&self) -> Vec<(String, PathBuf)> {
        let (mut found, mut outer) = (Vec::new(), None);
        for (path, &number) in &self.places {
            let directory = self.place(number);
            if outer.is_none_or(|outer| !path.starts_with(outer)) && Journal::of(&directory).events().is_file() {
                found.push((format!("{} in {}", Path::new(".").join(path).display(), self.name), directory));
                outer = Some(path);
            }
        }
        found
    }

    fn place(&self, number: usize) -> PathBuf {
        self.temporary.path().join(number.to_string())
    }

    fn fill(&mut self, mut source: impl BufRead) -> io::Result<()> {
        let is_gzipped = source.fill_buf()?.first() == Some(&0x1f);
        let source: Box<dyn Read> = if is_gzipped { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
        let allowance = Cell::new(LARGEST_HEADER);
        let mut archive = tar::Archive::new(Rationed { source, allowance: &allowance, total: 0 });
        let (mut kept_bytes, mut kept_files) = (0, 0);
        for entry in archive.entries()? {
            let mut entry = entry?;
            let (kind, size) = (entry.header().entry_type(), entry.size());
            let stored = if kind.is_gnu_sparse() { entry.header().entry_size()? } else { size };
            allowance.set(stored.saturating_add(LARGEST_HEADER));
            let Some((run, sha)) = journal_file(&entry.path()?).filter(|_| kind.is_file()) else { continue };
            match sha {
                None if size > LARGEST_JOURNAL => return Err(io::Error::other(too_large(&self.name))),
                Some(_) if size > LARGEST_BLOB => continue,
                _ => (kept_bytes, kept_files) = (kept_bytes + size, kept_files + 1),
            }
            if kept_bytes > MOST_KEPT_BYTES || kept_files > MOST_KEPT_FILES {
                return Err(past_limit(&format!(
                    "{} GiB or {MOST_KEPT_FILES} files of journals",
                    MOST_KEPT_BYTES >> 30
                )));
            }
            let next = self.places.len();
            let number = *self.places.entry(run).or_insert(next);
            let journal = Journal::of(&self.place(number));
            let target = sha.map_or_else(|| journal.events(), |sha| journal.blobs.path(sha));
            target.parent().into_iter().try_for_each(private::create_directory)?;
            if io::copy(&mut entry, &mut File::create(target)?)? < size {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        // The checksum of gzip comes after the end of the archive.
        io::copy(&mut archive.into_inner().source.take(LARGEST_HEADER), &mut io::sink()).map(drop)
    }
}

/// The run directory of a journal's file, with the hash if the file is a blob.
fn journal_file(path: &Path) -> Option<(PathBuf, Option<Hash>)> {
    let names = path.components().filter(|name| *name != Component::CurDir).map(|name| name.as_os_str().to_str());
    let names: Vec<&str> = names.collect::<Option<_>>().filter(|_| path.as_os_str().len() <= LONGEST_PATH)?;
    match names.as_slice() {
        [run @ .., journal::DIRECTORY, journal::EVENTS] => Some((run.iter().collect(), None)),
        [run @ .., journal::DIRECTORY, journal::BLOBS, _, name] => {
            Some((run.iter().collect(), Some(parse_hash(name.strip_suffix(".gz")?)?)))
        }
        _ => None,
    }
}

fn past_limit(limit: &str) -> io::Error {
    io::Error::other(Error::limit(format!(
        "the archive goes past the limit of {limit}; unpack it and import the directory"
    )))
}

/// Fails once more is read than is allowed for now, or in all.
struct Rationed<'a, R> {
    source: R,
    allowance: &'a Cell<u64>,
    total: u64,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.total += length as u64;
        if self.total > LARGEST_ARCHIVE {
            return Err(past_limit(&format!("{} GiB", LARGEST_ARCHIVE >> 30)));
        }
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance.set(left.ok_or_else(|| past_limit(&format!("{} MiB for a header", LARGEST_HEADER >> 20)))?);
        Ok(length)
    }
}

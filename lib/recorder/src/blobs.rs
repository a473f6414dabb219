//! Long texts, capped, gzipped and kept once under their hash. Events hold a [`Blob`] in their place.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read, Write},
    path::PathBuf,
};

use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use forge_records::digest::Hash;
use forge_system::private;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// No blob is larger, packed or not. This leaves room above the caps for data that gzip cannot shrink.
pub const LARGEST_BLOB: u64 = 4 << 20;

/// What a blob holds, which decides its cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlobKind {
    Prompt,
    Diff,
    /// A model's answer.
    Message,
    Log,
    /// The paths of a commit.
    Tree,
}

impl BlobKind {
    fn cap(self) -> usize {
        match self {
            Self::Prompt => 1 << 20,
            Self::Diff | Self::Tree => 2 << 20,
            Self::Message => 256 << 10,
            Self::Log => 272 << 10,
        }
    }
}

/// A reference to stored bytes. An oversized original lost its middle: half of `kept` is its start, and half its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Blob {
    /// The hash of what is kept.
    pub sha: Hash,
    pub original_sha: Hash,
    /// The size of the original, in bytes.
    pub n: u64,
    /// How many bytes are kept.
    pub kept: u64,
    /// How many bytes were left out.
    pub cut: u64,
}

impl Blob {
    /// The reference to `original`, and the bytes to keep.
    pub fn capped(kind: BlobKind, original: &[u8]) -> (Self, Cow<'_, [u8]>) {
        let (original_sha, half) = (Hash::of(original), kind.cap() / 2);
        let (sha, bytes) = if original.len() <= kind.cap() {
            (original_sha, Cow::Borrowed(original))
        } else {
            let ends = [&original[..half], &original[original.len() - half..]].concat();
            (Hash::of(&ends), Cow::Owned(ends))
        };
        let (n, kept) = (original.len() as u64, bytes.len() as u64);
        (Self { sha, original_sha, n, kept, cut: n - kept }, bytes)
    }

    /// The start and the end of the original, given the kept bytes. The end is empty if nothing was cut.
    pub fn ends<'a>(&self, kept: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        kept.split_at(if self.cut == 0 { kept.len() } else { kept.len() / 2 })
    }
}

/// A directory of blobs. A store and a journal each have one.
pub struct Blobs(pub PathBuf);

impl Blobs {
    pub fn path(&self, sha: Hash) -> PathBuf {
        let name = format!("{sha}.gz");
        self.0.join(&name[..2]).join(&name)
    }

    /// The size on disk. A power cut can leave a file empty, and such a one counts as missing.
    pub fn size(&self, sha: Hash) -> Option<u64> {
        self.path(sha).metadata().ok().filter(|it| it.is_file() && it.len() > 0).map(|it| it.len())
    }

    pub fn has(&self, sha: Hash) -> bool {
        self.size(sha).is_some()
    }

    pub fn add(&self, sha: Hash, bytes: &[u8]) -> io::Result<()> {
        if self.has(sha) {
            return Ok(());
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(bytes)?;
        self.add_packed(sha, &encoder.finish()?)
    }

    /// Adds what [`Self::read_packed`] gave.
    pub fn add_packed(&self, sha: Hash, packed: &[u8]) -> io::Result<()> {
        let path = self.path(sha);
        private::draft(&path, packed)?.persist(path).map(drop).map_err(|cause| cause.error)
    }

    /// The bytes, once they are seen to have the hash.
    pub fn read(&self, sha: Hash) -> io::Result<Vec<u8>> {
        self.read_both(sha).map(|(_, bytes)| bytes)
    }

    /// The gzipped bytes, once they are seen to have the hash.
    pub fn read_packed(&self, sha: Hash) -> io::Result<Vec<u8>> {
        self.read_both(sha).map(|(packed, _)| packed)
    }

    fn read_both(&self, sha: Hash) -> io::Result<(Vec<u8>, Vec<u8>)> {
        if !self.has(sha) {
            return Err(io::Error::new(io::ErrorKind::NotFound, "it is missing"));
        }
        let (mut packed, mut bytes) = (Vec::new(), Vec::new());
        File::open(self.path(sha))?.take(LARGEST_BLOB).read_to_end(&mut packed)?;
        let is_whole = GzDecoder::new(&packed[..]).take(LARGEST_BLOB).read_to_end(&mut bytes).is_ok();
        if !is_whole || Hash::of(&bytes) != sha {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "its content does not have that hash"));
        }
        Ok((packed, bytes))
    }
}

/// The hash that 64 hex digits stand for.
pub fn parse_hash(digits: &str) -> Option<Hash> {
    serde_json::from_value(digits.into()).ok()
}

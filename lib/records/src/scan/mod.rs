//! What a scan finds, and the scan stream that carries it.

mod members;

use std::{
    fmt,
    io::{BufRead, Write},
    str::FromStr,
};

use forge_wording::words;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::members::Member;
use crate::{
    Adapter, Result,
    digest::{Hash, Hasher},
    graph::{Diagnostic, Severity},
    manifest::Manifest,
    stream::{self, End, Header, Line, Reader, Records, Stream, Writer},
};

/// The most bytes of a file that is mapped.
pub const LARGEST_FILE: u64 = 2 << 20;

/// The most files and directories of a tree that is mapped.
pub const MOST_ENTRIES: u64 = 1_000_000;

/// Every file of a repository, or of one shard of it. Both lists are sorted by path.
#[derive(Clone, Debug)]
pub struct Scan {
    pub header: ScanHeader,
    pub files: Vec<FileRecord>,
    pub skipped: Vec<Skipped>,
}

/// The tree that a stream or map describes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The absolute path of the repository.
    pub root: String,
    pub manifest: Manifest,
    /// Whether the repository has no manifest, so that forge proposed this one.
    pub manifest_discovered: bool,
    /// The build files that could not be read, so that the proposed manifest lacks their checks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discovery_faults: Vec<Diagnostic>,
    /// The manifest that `--manifest` named: from the root if it lies inside, else absolute.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest_path: Option<String>,
    /// Whether some `file` lines were dropped from the scan stream.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub filtered: bool,
    /// The repositories, if the root is a system of several. `manifest` then holds the components and checks of them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repositories: Vec<Member>,
    /// Whether this is one of those, whose requests are left for the system to join.
    #[serde(skip)]
    pub is_member: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScanHeader {
    #[serde(flatten)]
    pub origin: Origin,
    /// The snapshot of the whole tree, by which shards know that they belong together.
    pub scan_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// How many `file` lines were written. Fewer arriving means that they were filtered.
    pub files: usize,
}

/// A file that is mapped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileRecord {
    pub path: String,
    pub hash: Hash,
    pub size: u32,
    /// Null for a build file that no component owns.
    pub component: Option<String>,
    pub adapter: Adapter,
}

/// A file or directory that is left out of the map.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub path: String,
    pub reason: SkipReason,
}

words! {
    SkipReason in "kebab-case" {
        Symlink,
        Special,
        Unreadable,
        Sensitive,
        ManifestExclusion,
        OutsideComponents,
        Ignored,
        Generated,
        Minified,
        Binary,
        Data,
        SizeLimit,
        UnknownType,
    }
}

impl Skipped {
    /// Most skipped entries are expected. Some may hide source, so users are told of those.
    pub fn warning(&self) -> Option<Diagnostic> {
        let message = match self.reason {
            SkipReason::Unreadable => "cannot be read, so it is not mapped",
            SkipReason::SizeLimit => "is larger than 2 MiB, so it is not mapped",
            _ => return None,
        };
        let (code, file) = (<&str>::from(self.reason).to_owned(), Some(self.path.clone()));
        Some(Diagnostic { code, severity: Severity::Warning, message: message.to_owned(), file })
    }
}

/// One of `count` stable slices of a scan. `index` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    /// Decided by the path alone, so a file stays in its shard while others come and go.
    pub fn holds(self, path: &str) -> bool {
        let [a, b, c, d, ..] = Hash::of(path.as_bytes()).0;
        u32::from_be_bytes([a, b, c, d]) % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("expected I/N with I from 1 to N, such as 2/4"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

/// Names a tree by its manifest and files. What was skipped and where the root lies play no part.
pub fn snapshot_id<'a>(origin: &Origin, files: impl IntoIterator<Item = (&'a str, Hash)>) -> String {
    let mut hasher = Hasher::default();
    hasher.update(origin.manifest.hash().0);
    if origin.is_system() {
        hasher.update(Hash::of_json(&origin.repositories).0);
    }
    for (path, hash) in files {
        hasher.text(path);
        hasher.update(hash.0);
    }
    format!("repo:{}", hasher.finish())
}

/// One line of a scan stream.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ScanRecord {
    Header(Box<Header<ScanHeader>>),
    File(FileRecord),
    Skipped(Skipped),
    End(End),
}

impl Scan {
    /// Makes the id that of the files again, after they have changed.
    pub fn renew_id(&mut self) {
        let files = self.files.iter().map(|file| (&*file.path, file.hash));
        self.header.scan_id = snapshot_id(&self.header.origin, files);
    }

    /// Keeps one slice of a whole scan.
    pub fn shard(mut self, shard: Shard) -> Self {
        self.files.retain(|file| shard.holds(&file.path));
        self.skipped.retain(|skipped| shard.holds(&skipped.path));
        self.header.shard = Some(shard);
        self.header.files = self.files.len();
        self
    }

    pub fn write(&self, output: &mut dyn Write) -> Result<()> {
        let mut writer = Writer::open(output, Stream::Scan, &self.header)?;
        writer.each(self.files.len(), |index, lines| stream::encode(lines, "file", &self.files[index]))?;
        writer.each(self.skipped.len(), |index, lines| stream::encode(lines, "skipped", &self.skipped[index]))?;
        writer.close()
    }

    /// Reads a scan stream, from which users may have dropped lines.
    pub fn read(input: &mut dyn BufRead, source: &str) -> Result<Self> {
        let mut reader = Reader::open(input, source, Stream::Scan);
        let mut scan = Self { header: reader.header()?, files: Vec::new(), skipped: Vec::new() };
        let decode = |line: &Line| match line.kind {
            "file" => Ok(ScanRecord::File(line.decode()?)),
            "skipped" => Ok(ScanRecord::Skipped(line.decode()?)),
            _ => Err(line.unexpected()),
        };
        let mut entries = Entries::default();
        let _: Records = reader.records(decode, |record| {
            match record {
                ScanRecord::File(file) => {
                    entries.admit_file(&scan.header.origin, &file)?;
                    scan.files.push(file);
                }
                ScanRecord::Skipped(skipped) => {
                    entries.admit()?;
                    scan.skipped.push(skipped);
                }
                ScanRecord::Header(_) | ScanRecord::End(_) => {}
            }
            Ok(())
        })?;
        reader.require_exhausted()?;
        scan.files.sort_by(|a, b| a.path.cmp(&b.path));
        scan.skipped.sort_by(|a, b| a.path.cmp(&b.path));
        scan.header.origin.filtered |= scan.files.len() != scan.header.files;
        scan.header.files = scan.files.len();
        Ok(scan)
    }
}

/// The `file` and `skipped` lines of a stream so far. It refuses one that no scan could have written.
#[derive(Default)]
pub struct Entries {
    paths: FxHashSet<String>,
    count: u64,
}

impl Entries {
    pub fn admit_file(&mut self, origin: &Origin, file: &FileRecord) -> Result<(), String> {
        if file.path.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
            return Err(format!("{:?} is not a path inside the repository", file.path));
        }
        if crate::secrets::is_secret_path(&file.path) {
            return Err(format!("{:?} has the name of a secret, and those are never opened", file.path));
        }
        if u64::from(file.size) > LARGEST_FILE {
            return Err(format!("{:?} is larger than the limit of 2 MiB", file.path));
        }
        if !self.paths.insert(file.path.clone()) {
            return Err(format!("the file {:?} is listed twice", file.path));
        }
        match &file.component {
            Some(id) if origin.manifest.component(id).is_none() => Err(format!("the manifest has no component {id:?}")),
            _ => self.admit(),
        }
    }

    /// Counts an entry of any kind.
    pub fn admit(&mut self) -> Result<(), String> {
        self.count += 1;
        if self.count > MOST_ENTRIES {
            Err("there are more than the limit of 1,000,000 entries".into())
        } else {
            Ok(())
        }
    }
}

//! Which stack a file belongs to, and how it is read. Start at [`format_of`].

use std::path::Path;

use forge_parse::{Facts, FactsBuilder, Format, NOT_UTF_8, Purpose};
use forge_records::{
    DataFormat, Result,
    graph::{Diagnostic, Severity},
    paths,
    scan::FileRecord,
};

use crate::{STACKS, docker, jvm};

type Reader = fn(&mut FactsBuilder);

/// The names of a stack's files.
pub struct Files {
    /// The format of a path, if its name shows that it is the stack's.
    pub(crate) format_of: fn(&str) -> Option<&'static Format>,
    /// Each is given every file of a general format, and passes over those whose content is not the stack's.
    pub(crate) data_readers: &'static [(DataFormat, Reader)],
    /// Beside one of these, an untracked directory such as `build` or `dist` is a build's output.
    pub build_descriptors: &'static [&'static str],
    /// Other files that show the root of a project.
    pub other_roots: &'static [&'static str],
    /// Whether no build writes a file of this name, so that a `build` directory which holds it is source.
    pub is_written_by_hand: fn(&str) -> bool,
    /// Directories that only tools write, wherever they lie.
    pub generated_directories: &'static [&'static str],
    /// Each holds copies of libraries if it lies beside the file that is named with it.
    pub library_directories: &'static [(&'static str, &'static str)],
    /// The lockfiles whose names do not end in `.lock`.
    pub lockfiles: &'static [&'static str],
}

impl Files {
    pub(crate) const NONE: Self = Self {
        format_of: |_| None,
        data_readers: &[],
        build_descriptors: &[],
        other_roots: &[],
        is_written_by_hand: |_| false,
        generated_directories: &[],
        library_directories: &[],
        lockfiles: &[],
    };
}

pub fn format_of(path: &str) -> &'static Format {
    if let Some(format) = STACKS.iter().find_map(|stack| (stack.files.format_of)(path)) {
        return format;
    }
    match DataFormat::of(path) {
        None => &Format::TEXT,
        Some(DataFormat::Json) => &ANY_JSON,
        Some(DataFormat::Yaml) => &ANY_YAML,
        Some(DataFormat::Xml) => &ANY_XML,
        Some(DataFormat::Ini) => &ANY_INI,
        Some(data) => Format::of_data(data),
    }
}

static ANY_JSON: Format = Format { read: |it| offer(DataFormat::Json, it), ..*Format::of_data(DataFormat::Json) };
static ANY_INI: Format = Format { read: |it| offer(DataFormat::Ini, it), ..*Format::of_data(DataFormat::Ini) };
static ANY_YAML: Format = Format {
    read: |it| offer(DataFormat::Yaml, it),
    shown: docker::formats::SHOWN_OF_YAML,
    ..*Format::of_data(DataFormat::Yaml)
};
static ANY_XML: Format = Format {
    read: |it| offer(DataFormat::Xml, it),
    shown: jvm::formats::SHOWN_OF_XML,
    ..*Format::of_data(DataFormat::Xml)
};

/// Lets each stack see whether a file of a general format is its own.
fn offer(format: DataFormat, builder: &mut FactsBuilder) {
    let readers = STACKS.iter().flat_map(|stack| stack.files.data_readers);
    readers.filter(|(read, _)| *read == format).for_each(|(_, read)| read(builder));
}

/// Reads and parses a file of a scan. It is stale if the content is no longer what the scan saw.
pub fn parse_file(root: &Path, record: &FileRecord) -> Result<Facts> {
    Ok(format_of(&record.path).parse(&forge_parse::read_source(root, record)?))
}

/// Whether a diagnostic says that a build or configuration file was not read whole. That costs more than the file
/// itself: modules, aliases and routes are then missing or misplaced elsewhere.
pub fn misleads_the_map(diagnostic: &Diagnostic) -> bool {
    let Some(path) = &diagnostic.file else { return false };
    (diagnostic.severity == Severity::Error || diagnostic.code == NOT_UTF_8)
        && matches!(format_of(path).purpose, Purpose::Build | Purpose::Settings)
        && !paths::is_test_data(paths::parent(path))
}

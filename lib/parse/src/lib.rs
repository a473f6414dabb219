//! Turns one file into [`Facts`]. Start at [`parse`] for a text, and at [`parse_file`] for a file of a scan.
//!
//! A parser sees the content and the language of one file. It knows neither the file's path nor any other file, so
//! equal content gives equal facts in every checkout.

pub mod config;
pub mod docker;
mod facts;
pub mod gradle;
pub mod java;
pub mod keys;
mod lines;
pub mod maven;
pub mod mybatis;
pub mod script;
pub mod spring;
pub mod stream;
mod strings;
pub mod words;

use std::{
    fs,
    io::Read,
    panic::{self, AssertUnwindSafe},
    path::Path,
};

use forge_records::{Error, Language, Result, digest::Hash, scan::FileRecord};

pub use crate::{
    facts::{Body, Declaration, DeclarationId, Facts, FactsBuilder, NewDeclaration, Problem},
    lines::Lines,
    strings::{Str, Strings},
};

/// Changes whenever this crate's code does.
const FINGERPRINT: &str = env!("FORGE_FINGERPRINT");

/// Names the code that makes facts. Facts of another version are never trusted.
pub fn version() -> String {
    [forge_records::FINGERPRINT, FINGERPRINT].concat()
}

/// A file with what it says.
pub struct ParsedFile {
    pub record: FileRecord,
    pub facts: Facts,
}

/// Reads and parses a file of a scan. It is stale if the content is no longer what the scan saw.
pub fn parse_file(root: &Path, record: &FileRecord) -> Result<Facts> {
    Ok(parse(Language::of(&record.path), &read_source(root, record)?))
}

/// The content of a scanned file, checked against its hash.
pub fn read_source(root: &Path, record: &FileRecord) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(record.size as usize + 1);
    let file = fs::File::open(root.join(&record.path));
    let problem = match file.and_then(|file| file.take(u64::from(record.size) + 1).read_to_end(&mut bytes)) {
        Ok(_) if Hash::of(&bytes) == record.hash => return Ok(bytes),
        Ok(_) => "has changed".to_owned(),
        Err(cause) => format!("cannot be read ({cause})"),
    };
    Err(Error::stale(format!("{} {problem} since it was scanned; run forge-scan again", record.path)))
}

/// Never fails: a broken file gives what could be read of it, and a problem.
pub fn parse(language: Language, bytes: &[u8]) -> Facts {
    let text = String::from_utf8_lossy(bytes);
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let attempt = panic::catch_unwind(AssertUnwindSafe(|| {
        let mut builder = FactsBuilder::new(text);
        let body = read_body(language, &mut builder);
        builder.finish(language, body)
    }));
    attempt.unwrap_or_else(|_| {
        let mut builder = FactsBuilder::new(text);
        builder.error("parser-fault", None, "the parser failed on this file");
        builder.finish(language, Body::Unsupported)
    })
}

fn read_body(language: Language, builder: &mut FactsBuilder) -> Body {
    match language {
        Language::TypeScript
        | Language::TypeScriptDeclarations
        | Language::Tsx
        | Language::JavaScript
        | Language::Vue
        | Language::PackageJson
        | Language::PnpmWorkspace
        | Language::TsConfig
        | Language::Json => script::parse(language, builder),

        Language::Java => java::parse(builder),
        Language::MavenPom => maven::parse(builder),
        Language::GradleBuild | Language::GradleSettings | Language::GradleCatalog | Language::GradleProperties => {
            gradle::parse(language, builder)
        }
        Language::Xml => mybatis::parse(builder),

        Language::SpringYaml | Language::SpringProperties => spring::parse(language, builder),
        Language::Dockerfile | Language::Compose | Language::Yaml => docker::parse(language, builder),

        Language::Properties | Language::Toml | Language::Ini | Language::Text => Body::Unsupported,
    }
}

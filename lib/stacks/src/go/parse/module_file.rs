//! Reads a `go.mod`. Start at [`ModuleFile::read`].

use forge_parse::{Body, FactsBuilder};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct ModuleFile {
    /// What the import path of each of its packages starts with.
    pub path: String,
    pub line: u32,
    pub requirements: Vec<Requirement>,
    /// The modules that are taken from a directory, each with the way there.
    pub replacements: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Requirement {
    pub path: String,
    pub version: String,
    /// Whether only other modules import it.
    pub is_indirect: bool,
    pub line: u32,
}

impl Body for ModuleFile {
    const KIND: &'static str = "go-module";
}

pub fn parse(builder: &mut FactsBuilder) {
    let file = ModuleFile::read(builder.text);
    builder.set_body(file);
}

impl ModuleFile {
    pub fn read(text: &str) -> Self {
        let (mut file, mut block) = (Self::default(), None);
        for (whole, line) in text.lines().zip(1..) {
            let (code, comment) = whole.split_once("//").unwrap_or((whole, ""));
            let words = code.split([' ', '\t', '"', '`', '(', ')']).filter(|word| !word.is_empty());
            let words: Vec<&str> = block.into_iter().chain(words).collect();
            match words[..] {
                ["module", path] => (file.path, file.line) = (path.to_owned(), line),
                ["require", path, version] => {
                    let is_indirect = comment.trim_start().starts_with("indirect");
                    file.requirements.push(Requirement {
                        path: path.into(),
                        version: version.into(),
                        is_indirect,
                        line,
                    });
                }
                ["replace", path, .., "=>", target] if target.starts_with('.') => {
                    file.replacements.push((path.to_owned(), target.to_owned()));
                }
                _ => {}
            }
            if code.contains(')') {
                block = None;
            } else if code.contains('(') {
                block = words.first().copied();
            }
        }
        file
    }
}

//! What is known of the standard library: its generic parts, through which the repository's own types pass, and the
//! types that are often embedded. `library.txt` has them as Go source, a package after each `---` line.

use std::sync::{LazyLock, OnceLock};

use forge_parse::Facts;

use crate::go::SOURCE;

struct Stub {
    path: &'static str,
    text: &'static str,
    facts: OnceLock<Facts>,
}

static STUBS: LazyLock<Vec<Stub>> = LazyLock::new(|| {
    let sections = include_str!("library.txt").split("--- ").filter_map(|section| section.split_once('\n'));
    sections.map(|(path, text)| Stub { path, text, facts: OnceLock::new() }).collect()
});

/// The package of the names that need no import. It is the first.
pub const UNIVERSE: usize = 0;

pub fn count() -> usize {
    STUBS.len()
}

pub fn find(import_path: &str) -> Option<usize> {
    // The experimental packages became the standard ones of the same names, but their `maps` gives slices.
    let path = if import_path == "golang.org/x/exp/slices" { "slices" } else { import_path };
    STUBS.iter().position(|stub| stub.path == path)
}

/// Its import path and its facts.
pub fn stub(index: usize) -> (&'static str, &'static Facts) {
    let stub = &STUBS[index];
    (stub.path, stub.facts.get_or_init(|| SOURCE.parse(stub.text.as_bytes())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_stub_parses() {
        for index in 0..super::count() {
            let (path, facts) = super::stub(index);
            assert!(facts.problems.is_empty(), "{path}: {:?}", facts.problems);
        }
    }
}

//! Families of languages, parsed or not. The tools of one family do not run the tests of another.

use std::sync::LazyLock;

use forge_records::paths;
use rustc_hash::FxHashMap;

use super::{Rules, others, tokens, words::Words};

pub struct Family {
    /// The extensions of its code. The first tells the family from the others.
    pub sources: &'static [&'static str],
    /// The programs that run its tests and no others.
    pub programs: &'static [&'static str],
    /// Whether the path is that of a build file or resource which only this family reads.
    pub reads: fn(&str) -> bool,
    /// For the name of a test, the name of what it tests: `cart` for `cart.spec.ts` and `Cart` for `CartTests.java`.
    pub subject: fn(&str) -> Option<&str>,
    /// Whether the path is that of a test, though its name has no subject.
    pub is_test: fn(&str) -> bool,
    /// What a file holds if it has tests beside its code.
    pub inline_tests: Option<&'static Words>,
    /// Whether a line of its code imports a module, so that what it quotes is no path to read.
    pub is_import: fn(&str) -> bool,
    /// Whether the components below its files may use them too, as they do with data.
    pub is_shared: bool,
    /// The tokens of its code without comments and layout, each with its line.
    pub tokens: fn(&str) -> Vec<(u32, &str)>,
    /// Present if the map follows its imports.
    pub rules: Option<&'static dyn Rules>,
}

static BY_EXTENSION: LazyLock<FxHashMap<&str, &Family>> = LazyLock::new(|| {
    Family::all().flat_map(|family| family.sources.iter().map(move |&extension| (extension, family))).collect()
});

impl Family {
    /// For a family that is not linked, and whose tests are named in the usual ways.
    pub const PLAIN: Self = Self {
        sources: &[],
        programs: &[],
        reads: |_| false,
        subject: usual_subject,
        is_test: has_test_name,
        inline_tests: None,
        is_import: |line| {
            ["import ", "export ", "} from "].iter().any(|start| line.trim_start().starts_with(start))
                && line.contains(" from ")
        },
        is_shared: false,
        tokens: |text| tokens::of_code(text).collect(),
        rules: None,
    };

    pub fn all() -> impl Iterator<Item = &'static Self> {
        crate::STACKS.iter().filter_map(|stack| stack.selection).chain(others::FAMILIES)
    }

    /// The families whose imports the map follows, each with its rules.
    pub fn linked() -> impl Iterator<Item = (&'static Self, &'static dyn Rules)> {
        crate::STACKS.iter().filter_map(|stack| Some((stack.selection?, stack.selection?.rules?)))
    }

    /// That of source code.
    pub fn of_code(path: &str) -> Option<&'static Self> {
        BY_EXTENSION.get(paths::extension(path)).copied()
    }

    /// That of source code, or of a build file or resource that only one family reads.
    pub fn of(path: &str) -> Option<&'static Self> {
        Self::of_code(path).or_else(|| Self::all().find(|family| (family.reads)(path)))
    }

    /// Like [`Self::of`], for the linked families alone. `None` is a file that any tool may read.
    pub fn linked_of(path: &str) -> Option<&'static Self> {
        Self::of(path).filter(|family| family.rules.is_some())
    }

    /// `None` for a program that could run anything, such as `make`.
    pub fn of_program(program: &str) -> Option<&'static Self> {
        Self::all().find(|family| family.programs.contains(&paths::file_name(program)))
    }

    pub fn rules_of_code(path: &str) -> Option<&'static dyn Rules> {
        Self::of_code(path)?.rules
    }

    pub fn key(&self) -> &'static str {
        self.sources[0]
    }
}

impl PartialEq for Family {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

fn usual_subject(path: &str) -> Option<&str> {
    let stem = paths::stem(path);
    ["_test", "_spec", "Test", "Tests"].iter().find_map(|end| stem.strip_suffix(end)).or(stem.strip_prefix("test_"))
}

pub(super) fn has_test_name(path: &str) -> bool {
    let stem = paths::stem(path);
    ["test_", "test-"].iter().any(|start| stem.starts_with(start))
        || ["_test", "_tests", "_spec", "_unittest", "Test", "Tests", "Spec"].iter().any(|end| stem.ends_with(end))
}

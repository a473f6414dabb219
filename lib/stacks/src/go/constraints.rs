//! Which builds a file is part of, by its name and its `//go:build` line. Start at [`Constraint`].

use std::env::consts;

use forge_records::paths;

/// The commonest come first, since a file is read for the first that builds it.
const SYSTEMS: [&str; 18] = [
    "linux",
    "darwin",
    "windows",
    "freebsd",
    "openbsd",
    "netbsd",
    "dragonfly",
    "solaris",
    "illumos",
    "aix",
    "android",
    "ios",
    "hurd",
    "js",
    "wasip1",
    "plan9",
    "zos",
    "nacl",
];
const ARCHITECTURES: [&str; 15] = [
    "amd64", "arm64", "386", "arm", "wasm", "riscv64", "ppc64", "ppc64le", "s390x", "loong64", "mips", "mipsle",
    "mips64", "mips64le", "sparc64",
];
const NOT_UNIX: [&str; 6] = ["windows", "js", "wasip1", "plan9", "zos", "nacl"];
/// Every choice among a file's tags is tried, so only this many count.
const MOST_TAGS: usize = 4;
const LONGEST: usize = 500;

#[derive(Clone, Copy)]
pub struct Constraint<'a> {
    pub path: &'a str,
    /// As [`written`] gives it.
    pub expression: &'a str,
}

/// One way to build.
pub struct Build<'a> {
    pub system: &'a str,
    pub architecture: &'a str,
    pub tags: Vec<&'a str>,
}

/// What a text asks of a build. It is empty if it asks nothing.
pub fn written(text: &str, uses_c: bool) -> String {
    let header = || text.lines().map(str::trim).take_while(|line| !line.starts_with("package "));
    let mut terms: Vec<String> =
        header().filter_map(|line| line.strip_prefix("//go:build ")).map(String::from).collect();
    if terms.is_empty() {
        // In the older syntax, a space means "or" and a comma "and".
        let older = header().filter_map(|line| line.strip_prefix("// +build "));
        terms.extend(older.map(|line| line.split_whitespace().collect::<Vec<_>>().join("||").replace(',', "&&")));
    }
    terms.extend(uses_c.then(|| "cgo".to_owned()));
    let expression = terms.iter().map(|term| format!("({term})")).collect::<Vec<_>>().join("&&");
    if expression.len() <= LONGEST { expression } else { String::new() }
}

impl<'a> Constraint<'a> {
    pub fn admits(self, build: &Build) -> bool {
        // In `poll_linux_arm64_test.go`, the first word is never a constraint.
        let stem = paths::stem(self.path);
        let mut ends = stem.strip_suffix("_test").unwrap_or(stem).split('_').skip(1).collect::<Vec<_>>();
        let architecture = ends.pop_if(|last| ARCHITECTURES.contains(last));
        let system = ends.pop_if(|last| SYSTEMS.contains(last));
        architecture.into_iter().chain(system).all(|tag| build.has(tag))
            && (self.expression.is_empty() || build.any(&mut { self.expression }))
    }

    /// The plainest build that has the file: for Linux on amd64 without tags, if that does.
    pub fn first_build(self) -> Build<'a> {
        let words = self.expression.split(|letter| !is_in_tag(letter)).filter(|word| !word.is_empty());
        let is_free = |word: &&str| !SYSTEMS.contains(word) && !ARCHITECTURES.contains(word) && *word != "unix";
        let tags: Vec<&str> = words.filter(is_free).take(MOST_TAGS).collect();
        let mut build = Build::plainest();
        for architecture in ARCHITECTURES {
            for system in SYSTEMS {
                for choice in 0..1 << tags.len() {
                    (build.system, build.architecture) = (system, architecture);
                    build.tags =
                        (0..tags.len()).filter(|place| choice >> place & 1 == 1).map(|place| tags[place]).collect();
                    if self.admits(&build) {
                        return build;
                    }
                }
            }
        }
        Build::plainest()
    }
}

impl<'a> Build<'a> {
    pub fn of_this_machine(tags: Vec<&'a str>) -> Self {
        const RENAMED: [(&str, &str); 4] =
            [("macos", "darwin"), ("x86_64", "amd64"), ("aarch64", "arm64"), ("x86", "386")];
        let renamed = |name| RENAMED.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1);
        Self { system: renamed(consts::OS), architecture: renamed(consts::ARCH), tags }
    }

    pub fn plainest() -> Self {
        Self { system: SYSTEMS[0], architecture: ARCHITECTURES[0], tags: Vec::new() }
    }

    fn has(&self, tag: &str) -> bool {
        let inherited = match self.system {
            "android" => "linux",
            "ios" => "darwin",
            "illumos" => "solaris",
            other => other,
        };
        [self.system, inherited, self.architecture, "gc"].contains(&tag)
            || tag == "unix" && !NOT_UNIX.contains(&self.system)
            || tag.starts_with("go1.")
            || self.tags.contains(&tag)
    }

    /// Reads `a || b` off the start of a text.
    fn any(&self, text: &mut &str) -> bool {
        let mut holds = self.all(text);
        while eat(text, "||") {
            holds |= self.all(text);
        }
        holds
    }

    fn all(&self, text: &mut &str) -> bool {
        let mut holds = self.one(text);
        while eat(text, "&&") {
            holds &= self.one(text);
        }
        holds
    }

    fn one(&self, text: &mut &str) -> bool {
        if eat(text, "!") {
            return !self.one(text);
        }
        if eat(text, "(") {
            let holds = self.any(text);
            eat(text, ")");
            return holds;
        }
        let tag;
        (tag, *text) = text.split_at(text.find(|letter| !is_in_tag(letter)).unwrap_or(text.len()));
        self.has(tag)
    }
}

fn eat(text: &mut &str, sign: &str) -> bool {
    *text = text.trim_start();
    text.strip_prefix(sign).map(|rest| *text = rest).is_some()
}

fn is_in_tag(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '.'
}

#[cfg(test)]
mod tests {
    use super::{Constraint, written};

    #[test]
    fn a_file_is_read_for_the_plainest_build_that_has_it() {
        let rows = [
            ("a.go", "", "linux amd64"),
            ("windows.go", "", "linux amd64"),
            ("a_windows_test.go", "", "windows amd64"),
            ("a_darwin_arm64.go", "", "darwin arm64"),
            ("a.go", "//go:build !unix", "windows amd64"),
            ("a.go", "//go:build (e2e || !go1.21) && !linux", "darwin amd64 e2e"),
            ("a.go", "// +build !linux,slow windows", "darwin amd64 slow"),
            ("a.go", "package a\n//go:build windows", "linux amd64"),
        ];
        for (path, text, expected) in rows {
            let expression = &written(text, false);
            let build = Constraint { path, expression }.first_build();
            assert_eq!(
                [&[build.system, build.architecture], &build.tags[..]].concat().join(" "),
                expected,
                "{path} {text}"
            );
        }
    }
}

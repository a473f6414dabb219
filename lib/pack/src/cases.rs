//! Measures packets against the files and tests that they should hold. Start at [`Case::read_all`] and [`evaluate`].

mod oracle;

use std::{fmt::Write, path::Path};

use forge_records::{
    Error, Result,
    text::printable_line,
    typed::{Check, Document, Problems},
    values::{List, RelativePath, Word, entries},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::oracle::{Oracle, TestNames};
use super::{LARGEST_INPUT, Options, Packer, Packet, Paths, Task, check_task};

pub const MOST_CASES: usize = 100;

type Names = List<Word, 0, 200>;

forge_records::object! {
    /// A task, with what its packet must and must not hold.
    Case {
        id: Word,
        #[schemars(length(min = 1))]
        query: String,
        expected_files: Paths;
        scope: Paths,
        forbidden_files: Paths,
        /// The names of test cases.
        expected_tests: Names,
        forbidden_tests: Names,
        /// For a benchmark: the commit that the work starts from, in place of the tree as it is.
        base: Word,
        /// For a benchmark: a commit that solves the case. It must not be in the base.
        fix: Word,
        /// For a benchmark: the tests that decide success.
        oracle: Oracle,
        /// Mined cases have one, as every record that forge prints does.
        r#type: CaseType,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CaseType {
    Case,
}

impl Case {
    /// Reads a JSON array of cases, or one a line. `-` is standard input.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        Self::all_in(&Document::read(path, LARGEST_INPUT)?)
    }

    pub fn all_in(document: &Document) -> Result<Vec<Self>> {
        let cases: Vec<Self> = document.distinct_list("id", |case: &Self| case.id.to_string())?;
        Self::require_count(document.name(), cases.len()).map(|()| cases)
    }

    /// Refuses the file of this `name` if it has too few cases or too many.
    pub fn require_count(name: &str, count: usize) -> Result<()> {
        if !(1..=MOST_CASES).contains(&count) {
            return Err(Error::input(format!("{name} must hold 1 to {MOST_CASES} cases, not {count}")));
        }
        Ok(())
    }

    /// What a packet is asked for. It holds none of the answers.
    pub fn task(&self) -> Task {
        Task::from_record(&self.id, &self.query, &self.scope)
    }
}

impl Check for Case {
    fn check(&self, problems: &mut Problems) {
        check_task(&self.id, &self.query, problems);
        problems.field("base", &self.base);
        problems.field("fix", &self.fix);
        problems.field("oracle", &self.oracle);
        problems.field("expectedFiles", &self.expected_files);
        problems.distinct("expectedFiles", &self.expected_files, "path", RelativePath::normalized);
        for (name, paths) in [("scope", &self.scope), ("forbiddenFiles", &self.forbidden_files)] {
            problems.field(name, paths);
            problems.distinct(name, entries(paths), "path", RelativePath::normalized);
        }
        for (name, tests) in [("expectedTests", &self.expected_tests), ("forbiddenTests", &self.forbidden_tests)] {
            problems.field(name, tests);
            problems.distinct(name, entries(tests), "name", |test| test);
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CaseResult {
    pub id: String,
    /// Those of the packet, best first.
    pub files: Vec<String>,
    pub tests: Vec<String>,
    pub missing_files: Vec<String>,
    pub missing_tests: Vec<String>,
    /// The forbidden files that the packet holds.
    pub forbidden_files: Vec<String>,
    pub forbidden_tests: Vec<String>,
    /// 1 when no file is expected.
    pub expected_file_recall: f64,
    /// The share of the packet's files that were expected.
    pub expected_file_precision: f64,
    /// 1 over the place of the first expected file, or 0.
    pub reciprocal_rank: f64,
    /// The length of the packet as a JSON line.
    pub context_chars: usize,
    pub truncated: bool,
    pub passed: bool,
}

/// The figures are means over the cases.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub cases: usize,
    pub passed: usize,
    pub failed: usize,
    pub expected_file_recall: f64,
    pub expected_file_precision: f64,
    pub reciprocal_rank: f64,
}

/// The result of each case, in order.
pub fn evaluate(packer: &Packer, cases: &[Case], options: Options) -> Result<Vec<CaseResult>> {
    let tasks: Vec<Task> = cases.iter().map(Case::task).collect();
    let packets = packer.pack_all(&tasks, options)?;
    Ok(cases.iter().zip(&packets).map(|(case, packet)| CaseResult::new(case, packet)).collect())
}

impl CaseResult {
    fn new(case: &Case, packet: &Packet) -> Self {
        let files: Vec<String> = packet.files.iter().map(|file| file.path.clone()).collect();
        let tests: Vec<String> = packet.tests.iter().map(|test| test.name.clone()).collect();
        let split_files = |paths: &[RelativePath]| -> (Vec<String>, Vec<String>) {
            paths.iter().map(RelativePath::normalized).partition(|path| files.contains(path))
        };
        let split_tests = |names| -> (Vec<String>, Vec<String>) {
            entries::<Word, 0, 200>(names).iter().map(Word::to_string).partition(|name| tests.contains(name))
        };
        let ((found, missing_files), (forbidden_files, _)) =
            (split_files(&case.expected_files), split_files(entries(&case.forbidden_files)));
        let ((_, missing_tests), (forbidden_tests, _)) =
            (split_tests(&case.expected_tests), split_tests(&case.forbidden_tests));
        let share = |whole: usize| match whole {
            0 => f64::from(missing_files.is_empty()),
            _ => found.len() as f64 / whole as f64,
        };
        Self {
            id: case.id.to_string(),
            expected_file_recall: share(case.expected_files.len()),
            expected_file_precision: share(files.len()),
            reciprocal_rank: files.iter().position(|path| found.contains(path)).map_or(0.0, |at| 1.0 / (at + 1) as f64),
            context_chars: packet.json_size(),
            truncated: packet.truncated,
            passed: [&missing_files, &missing_tests, &forbidden_files, &forbidden_tests].iter().all(|it| it.is_empty()),
            files,
            tests,
            missing_files,
            missing_tests,
            forbidden_files,
            forbidden_tests,
        }
    }

    pub fn to_text(&self) -> String {
        let mut text = format!("{}  {}\n", if self.passed { "pass" } else { "FAIL" }, printable_line(&self.id));
        let faults = [
            ("missing file", &self.missing_files),
            ("missing test", &self.missing_tests),
            ("forbidden file", &self.forbidden_files),
            ("forbidden test", &self.forbidden_tests),
        ];
        for (fault, names) in faults {
            for name in names.iter() {
                _ = writeln!(text, "      {fault} {}", printable_line(name));
            }
        }
        text
    }
}

impl Summary {
    pub fn of(results: &[CaseResult]) -> Self {
        let mean =
            |figure: fn(&CaseResult) -> f64| results.iter().map(figure).sum::<f64>() / results.len().max(1) as f64;
        let passed = results.iter().filter(|result| result.passed).count();
        Self {
            cases: results.len(),
            passed,
            failed: results.len() - passed,
            expected_file_recall: mean(|result| result.expected_file_recall),
            expected_file_precision: mean(|result| result.expected_file_precision),
            reciprocal_rank: mean(|result| result.reciprocal_rank),
        }
    }

    pub fn to_text(&self) -> String {
        format!(
            "\n{} of {} passed; recall {:.2}, precision {:.2}, reciprocal rank {:.2}\n",
            self.passed, self.cases, self.expected_file_recall, self.expected_file_precision, self.reciprocal_rank
        )
    }
}

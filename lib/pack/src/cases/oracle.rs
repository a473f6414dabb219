//! The hidden tests that decide whether a benchmark's case was solved.

use std::collections::BTreeMap;

use forge_lookup::scope::Scope;
use forge_records::{
    typed::{Check, Problems},
    values::{List, RelativePath, Word, entries},
};

/// Each is `CLASSNAME::NAME` as JUnit XML has them, or only the name.
pub type TestNames = List<Word, 0, 100_000>;

forge_records::object! {
    /// Tests that are put in place after the work, and that no worker may see.
    Oracle {
        /// The program and its arguments. No shell reads them.
        command: List<Word, 1, 1000>;
        /// Where the command runs, from the root.
        cwd: RelativePath,
        /// A shell command that installs the dependencies of the base. It runs in the root of each checkout.
        setup: Word,
        /// The text of files to write.
        files: BTreeMap<RelativePath, String>,
        /// A diff of the base. The files that it touches replace those of the work.
        patch: String,
        /// Globs, from the root, of the JUnit XML files that the command writes. Without them its exit status decides.
        reports: List<RelativePath, 1, 200>,
        fail_to_pass: TestNames,
        pass_to_pass: TestNames,
        /// Files that look like tests or their settings, but that the work may have to change.
        editable: List<RelativePath>,
    }
}

impl Check for Oracle {
    fn check(&self, problems: &mut Problems) {
        problems.field("command", &self.command);
        problems.field("cwd", &self.cwd);
        problems.field("setup", &self.setup);
        problems.inside("files", |problems| {
            for path in self.files.iter().flat_map(BTreeMap::keys) {
                problems.field(path, path);
            }
        });
        problems.field("reports", &self.reports);
        if let Err(error) = Scope::new(entries(&self.reports)) {
            problems.require("reports", false, &error.message);
        }
        problems.field("failToPass", &self.fail_to_pass);
        problems.field("passToPass", &self.pass_to_pass);
        let shows_a_fix = entries(&self.pass_to_pass).is_empty() || !entries(&self.fail_to_pass).is_empty();
        problems.require("failToPass", shows_a_fix, "must name a test, since passToPass alone passes with no work");
        problems.field("editable", &self.editable);
    }
}

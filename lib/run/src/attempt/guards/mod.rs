//! What fails a diff before any check or reviewer is paid for. Start at [`Inspection::findings`].

mod discarded;
mod markers;
mod yardsticks;

use std::path::Path;

use forge_lookup::scope::Scope;
use forge_records::Result;
use forge_select::checks::Suggestion;

pub use self::yardsticks::is_runner_settings;
use super::{Checkout, Conflict, Owner, listed};
use crate::{
    git::Edit,
    launch::{Launcher, quoted},
};

/// The work so far, and what it is held against.
pub struct Inspection<'a> {
    pub launcher: Launcher<'a>,
    pub checkout: &'a Checkout,
    /// From the start to the work.
    pub edits: &'a [Edit],
    /// What the task may edit. With none, it may edit anything.
    pub files: &'a [String],
    /// All those of the start.
    pub checks: &'a [Suggestion],
    pub conflict: Option<&'a Conflict>,
    pub run_directory: &'a Path,
}

#[derive(Default)]
pub struct Findings {
    /// Each fails the attempt.
    pub faults: Vec<String>,
    /// The reviewer and the user are told of each.
    pub cautions: Vec<String>,
}

impl Inspection<'_> {
    pub fn findings(&self) -> Result<Findings> {
        let (mut found, git) = (Findings::default(), self.checkout.git(self.launcher));
        if self.checkout.owner == Owner::User {
            let lost = discarded::users_edits(self.checkout, self.launcher, self.edits)?;
            found.fault("the worker discarded your uncommitted edits in", lost);
            if let Some(fault) = found.faults.last_mut() {
                *fault += &format!("; `forge run undo --run-dir {}` restores them", quoted(self.run_directory));
            }
        }
        let unresolved = markers::unresolved(&git, &self.checkout.tree, self.edits, self.conflict)?;
        found.fault("a merge conflict is left unresolved in", unresolved);

        let scope = Scope::new(self.files)?;
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        for (path, what) in yardsticks::altered(&git, &self.checkout.start, self.edits, self.checks)? {
            let list = if scope.is_empty() || scope.contains(path) { &mut inside } else { &mut outside };
            list.push(format!("{path} ({what})"));
        }
        found.fault("the work alters tests or checks outside the task's files", outside);
        found.caution("the work alters the tests or checks that judge it", inside);
        let secrets = self.edits.iter().filter(|edit| edit.is_secret()).map(|edit| edit.path.clone());
        found.caution("the work changes secret files that Git tracks, which no diff shows", secrets.collect());
        Ok(found)
    }
}

impl Findings {
    pub fn fault(&mut self, words: &str, names: Vec<String>) {
        self.faults.extend(sentence(words, names));
    }

    pub fn caution(&mut self, words: &str, names: Vec<String>) {
        self.cautions.extend(sentence(words, names));
    }
}

fn sentence(words: &str, names: Vec<String>) -> Option<String> {
    let colon = if words.ends_with(" in") { "" } else { ":" };
    (!names.is_empty()).then(|| format!("{words}{colon} {}", listed(names)))
}

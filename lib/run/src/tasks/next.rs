//! The command that usually follows, for each state of a run. Start at [`Run::next`].

use forge_roles::{TaskStatus, VerifyResult};

use super::{integrate::IntegrationStatus, run::Run};
use crate::launch::quoted;

impl Run {
    pub(super) fn next(&self, is_active: bool, verification: Option<VerifyResult>) -> Option<String> {
        let statuses = self.statuses();
        let has_failed = |&index: &usize| {
            !self.needs_work(index) && ![TaskStatus::Pass, TaskStatus::Merged].contains(&statuses[index])
        };
        let words = if is_active {
            "report --watch".to_owned()
        } else if let Some(index) = self.indexes().find(has_failed) {
            return Some(self.command_on("show", index));
        } else if statuses.iter().any(|status| *status != self.final_status()) {
            "retry --execute".to_owned()
        } else if self.is_solo() {
            return None;
        } else if self.integration_status().is_some() || verification != Some(VerifyResult::Fail) {
            return Some(self.next_after(self.integration_status()));
        } else {
            "report".to_owned()
        };
        Some(self.command(&words))
    }

    pub(super) fn next_for(&self, index: usize, status: TaskStatus) -> Option<String> {
        match status {
            TaskStatus::Pending | TaskStatus::Blocked | TaskStatus::Pass | TaskStatus::Merged => None,
            _ => Some(self.command_on("retry --execute", index)),
        }
    }

    /// For a run whose latest `integrate` came to this, if it had one.
    pub(super) fn next_after(&self, status: Option<IntegrationStatus>) -> String {
        let has_means = self.state.verify.is_some() || self.settings.options.allow_checks;
        let checks = if has_means { "" } else { " --allow-checks" };
        self.command(&match status {
            Some(IntegrationStatus::Applied) => "clean --execute".to_owned(),
            Some(IntegrationStatus::Conflict) => format!("integrate --execute --resolve{checks}"),
            Some(IntegrationStatus::Fail) => "report".to_owned(),
            Some(IntegrationStatus::Ready) | None => format!("integrate --execute --apply{checks}"),
        })
    }

    fn command_on(&self, words: &str, index: usize) -> String {
        let id = self.id(index);
        if id.starts_with('-') {
            return format!("{} -- {}", self.command(words), quoted(id.as_ref()));
        }
        self.command(&format!("{words} {}", quoted(id.as_ref())))
    }

    fn command(&self, words: &str) -> String {
        format!("forge run {words} --run-dir {}", quoted(&self.directory))
    }
}

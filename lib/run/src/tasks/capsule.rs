//! What a task's worker and reviewer are told of the run around it. Start at [`Runner::capsule`].

use forge_pack::render::block;
use forge_records::{Result, text::printable_line};
use forge_wording::count;

use super::{Runner, run::Landing};
use crate::attempt::listed;

/// How many other tasks are described.
const MOST_TASKS: usize = 24;

impl Runner<'_> {
    /// For a task whose checkout starts at `base`. It tells nothing of how any review went.
    pub(super) fn capsule(&self, index: usize, base: Option<&str>) -> Result<String> {
        let (run, mut text) = (&self.run, String::new());
        let task = &run.settings.tasks[index];
        if let Some(approach) = &task.approach {
            text += &format!("\n# The approach that the change is meant to take\n\n{}\n", block(approach.trim()));
        }
        if let Some(goal) = run.goal_of(index) {
            text += &format!("\n# The goal of which this task is a part\n\n{}\n", block(goal.trim()));
        }
        let mut others: Vec<usize> = run.indexes().filter(|&other| other != index).collect();
        if others.is_empty() {
            return Ok(text);
        }
        let is_related =
            |other: &usize| run.dependencies[index].contains(other) || run.dependencies[*other].contains(&index);
        others.sort_by_key(|other| !is_related(other));
        let later = match (base, &run.state.tip) {
            (Some(base), Some(tip)) if base != tip => {
                self.repository.git.command(&["rev-list", tip, &format!("^{base}")]).text()?
            }
            _ => String::new(),
        };
        let mut lines = Vec::new();
        for &other in others.iter().take(MOST_TASKS) {
            let is_in_base =
                matches!(run.landing(other), Some(Landing::Merged { merge, .. }) if !later.contains(merge));
            let place = if is_in_base { "already in the repository" } else { "not in the repository yet" };
            let task = &run.settings.tasks[other];
            let files = if task.files().is_empty() { "any files".to_owned() } else { listed(task.files()) };
            lines.push(printable_line(&format!("- {} ({place}; {files}): {}", task.id, task.subject())).into_owned());
        }
        if others.len() > MOST_TASKS {
            lines.push(format!("- and {}", count(others.len() - MOST_TASKS, "more task")));
        }
        let lines = block(&lines.join("\n"));
        Ok(format!("{text}\n# The other tasks\n\nOthers do these, so they are no part of this change.\n\n{lines}\n"))
    }
}

//! Has a worker resolve a conflict between a run and the user's tip. Start at [`Runner::resolve`].
//!
//! It is one more attempt, with the usual guards, checks and review. It starts at the user's tip, with the merge's
//! markers in the files.

use forge_records::Result;
use forge_roles::{TaskStatus, Trigger};

use super::{Runner, run::Assignment};
use crate::{
    attempt::{Attempt, Brief, Conflict, Owner, Work},
    launch,
};

const LABEL: &str = "(merge)";

impl Runner<'_> {
    /// The resolved tree, or the attempt that failed. A repeat follows that with another.
    pub(super) fn resolve(
        &self,
        users_tip: &str,
        tip: &str,
        conflict: Conflict,
        models: &Assignment,
    ) -> Result<Result<String, Box<Attempt>>> {
        let name = format!("merge-{}-{}", &users_tip[..10], &tip[..10]);
        let place = self.run.directory.join("resolve").join(&name);
        let prompt = format!(
            "Merge finished work into a branch that has moved on.\n\n\
             The work of the tasks below is in the files, and conflicts with the branch in {}. Resolve the conflicts, \
             which are marked, and keep what both sides meant. Change nothing else.\n\n{}",
            serde_json::Value::from(conflict.files.clone()),
            self.merged_tasks()
        );
        let mut work = Work::load(&place)?.unwrap_or_else(|| {
            let Assignment { worker, reviewer } = models.clone();
            Work { conflict: Some(conflict), ..Work::new(&place, Some(users_tip.to_owned()), worker, Some(reviewer)) }
        });
        if work.awaits_judgement() && work.is_finished() {
            work.reopen();
        } else if work.is_finished() && work.attempt.ending.as_ref().is_some_and(|it| it.status != TaskStatus::Pass) {
            work.follow(Trigger::Human, None);
        }
        let worktree = self.run.directory.join("worktrees").join(&name);
        let brief = Brief {
            id: &name,
            label: LABEL,
            prompt: &prompt,
            background: "",
            files: &[],
            deps: &[],
            tier: None,
            owner: Owner::Forge,
            create: &|| self.repository.git.clone_to(&worktree, None, users_tip).map(|()| worktree.clone()),
            lender: Some(&self.repository.common_directory),
            checks_place: &self.run.directory.join("checks").join(&name),
            origin: None,
            trial: None,
        };
        let ending = work.advance(self.session, &brief);
        self.session.progress().finish(LABEL);
        let ending = ending?;
        if let Some(stop) = ending.stop {
            return Err(stop.into());
        }
        match (ending.status, &work.attempt.diff) {
            (TaskStatus::Interrupted, _) => Err(launch::interrupted()),
            (TaskStatus::Pass, Some(diff)) => Ok(Ok(diff.tree.clone())),
            _ => Ok(Err(Box::new(work.attempt))),
        }
    }
}

//! Merges reviewed commits into the run's integration branch. Start at [`Runner::merge_passes`].

use forge_recorder::events::Action;
use forge_records::{Error, Result};
use forge_roles::TaskStatus;
use forge_store::Observer;

use super::{
    Runner,
    run::{Landing, Run, State},
};
use crate::attempt::listed;

impl Runner<'_> {
    /// Merges each task that has passed, and finishes any merge that a kill cut short.
    pub(super) fn merge_passes(&mut self) -> Result<()> {
        for (index, status) in self.run.statuses().into_iter().enumerate() {
            if status == TaskStatus::Pass && !self.run.needs_work(index) && !self.run.is_solo() {
                self.merge(index)?;
            }
            if let Some(landing @ Landing::Merged { is_tidy: false, .. }) = self.run.landing(index) {
                self.tidy(index, landing.clone())?;
            }
        }
        Ok(())
    }

    /// Moves the integration branch to the saved tip.
    pub(super) fn publish_tip(&self) -> Result<()> {
        let Some(tip) = self.run.integration_tip() else { return Ok(()) };
        let (git, branch) = (&self.repository.git, self.run.integration_branch());
        match git.resolve(&format!("refs/heads/{branch}"))? {
            Some(found) if found == tip => return Ok(()),
            Some(found) if !git.is_ancestor(&found, &tip)? => self.session.progress().warn(&format!(
                "{branch} was moved to {found}, which no review covers; it goes back to the reviewed work"
            )),
            _ => {}
        }
        self.repository.set_branch(&branch, &tip)
    }

    fn merge(&mut self, index: usize) -> Result<()> {
        let id = self.run.id(index).to_owned();
        let (Some(tip), Some(commit)) = (self.run.integration_tip(), self.run.commit(index)) else {
            return Err(Error::failed(format!("the task {id:?} has passed, but has no commit")));
        };
        let merged = self.repository.merge(&tip, &commit)?;
        let landing = match merged.conflicts {
            Some(files) => {
                self.session.recorder.for_task(&id).record(Action::Conflict { commit, files: files.clone() });
                Landing::Conflict { attempt: self.run.attempt(index), files }
            }
            None => {
                let message = format!("Merge task {id}\n\nForge-Run: {}\n", self.run.state.name);
                let merge = self.repository.git.commit(&merged.tree, &[&tip, &commit], &message)?;
                self.run.state.tip = Some(merge.clone());
                Landing::Merged { commit, merge, is_tidy: false }
            }
        };
        self.run.state.landings.insert(id, landing);
        self.run.save()
    }

    /// The worktree is the only other copy of the work, so it goes once the merge can be read back from the disk.
    fn tidy(&mut self, index: usize, landing: Landing) -> Result<()> {
        let id = self.run.id(index).to_owned();
        let saved = State::load(&self.run.directory)?.and_then(|mut state| state.landings.remove(&id));
        let Some(Landing::Merged { commit, merge, .. }) = saved.filter(|saved| *saved == landing) else {
            return Err(Error::failed(format!("the merge of {id:?} cannot be read back, so its worktree stays")));
        };
        self.session.recorder.for_task(&id).record(Action::Merge { commit: commit.clone(), merge: merge.clone() });
        self.publish_tip()?;
        // A worktree that cannot be removed, as when a container made files in it, is no reason to stop.
        let worktree = self.run.worktree(index);
        if let Err(error) = self.keep_left_out(index).and_then(|()| self.repository.remove_worktree(&worktree)) {
            if self.session.launcher.interrupt.is_requested() {
                return Err(error);
            }
            self.session.progress().warn(&format!("{} stays: {error}", worktree.display()));
        }
        self.run.state.landings.insert(id, Landing::Merged { commit, merge, is_tidy: true });
        self.run.save()
    }

    /// What the worker wrote and the commit lacks has no other copy than the one in the worktree.
    fn keep_left_out(&mut self, index: usize) -> Result<()> {
        let Some(work) = &mut self.run.works[index] else { return Ok(()) };
        let Some(checkout) = work.checkout.as_ref().filter(|checkout| checkout.exists()) else { return Ok(()) };
        let place = work.directory.join("left-out");
        let names = checkout.keep_left_out(self.session.launcher, &place)?;
        let note = format!("what the commit lacks is kept in {}: {}", place.display(), listed(&names));
        if names.is_empty() || work.attempt.notes.contains(&note) {
            return Ok(());
        }
        work.attempt.notes.push(note);
        work.save()
    }
}

impl Run {
    /// The commit of the task's latest diff.
    pub(super) fn commit(&self, index: usize) -> Option<String> {
        self.works[index].as_ref()?.attempt.diff.as_ref()?.commit.clone()
    }

    /// A solo run has no integration branch.
    pub(super) fn integration_tip(&self) -> Option<String> {
        self.state.tip.clone().filter(|_| !self.is_solo())
    }

    pub(super) fn has_merged(&self) -> bool {
        self.state.tip != self.state.base
    }
}

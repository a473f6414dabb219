//! Works through a run's tasks, several at once, until none can go on. Start at [`Runner::proceed`].
//!
//! A thread carries one task through its attempts. This thread alone decides what starts, and merges.

use std::{
    panic::{self, AssertUnwindSafe},
    path::PathBuf,
    sync::mpsc,
    thread,
};

use forge_recorder::events::{Action, RunEnd, TaskResult};
use forge_records::{Error, Exit, Result};
use forge_roles::{Mode, ModelName, Role, TaskStatus, Trigger, VerifyResult};
use forge_wording::count;

use super::{
    Runner, Settings, begin,
    report::{self, Report},
    run::Assignment,
};
use crate::{
    attempt::{Brief, Owner, Work},
    git::Repository,
    launch,
    session::Session,
};

/// A task's thread maps its checkout, which walks syntax trees by recursion.
const STACK: usize = 64 << 20;

/// One task, as its thread sees it.
struct Job<'a> {
    settings: &'a Settings,
    session: &'a Session<'a>,
    repository: &'a Repository<'a>,
    index: usize,
    worktree: PathBuf,
    checks_place: PathBuf,
    branch: String,
    /// The commit at which the run began.
    origin: Option<String>,
    capsule: String,
}

impl Runner<'_> {
    /// Does all that is left, verifies the result and reports it. Only if `verifies_again` is a failed verification
    /// repeated.
    pub(super) fn proceed(&mut self, jobs: usize, verifies_again: bool, report: &mut Report) -> Result<Exit> {
        let mut unreported: Vec<usize> = self.run.indexes().collect();
        let worked = self.advise_on_tiers().and_then(|()| self.work_through(jobs, &mut unreported, report));
        let statuses = report::statuses(&self.run, false);
        unreported.into_iter().try_for_each(|index| report.result(&self.run, index, statuses[index]))?;
        let verified = worked.and_then(|()| self.verify_tip(verifies_again));
        if let Ok(verification) = &verified {
            self.record_end();
            verification.iter().try_for_each(|verification| report.verification(verification))?;
        }
        report.run(&self.run, false)?;
        let has_failed = verified?.is_some_and(|verification| verification.status == VerifyResult::Fail);
        Ok(if has_failed || statuses.iter().any(|it| *it != self.run.final_status()) {
            Exit::Failed
        } else {
            Exit::Done
        })
    }

    pub(super) fn record_plan(&self) {
        if let Some(plan) = begin::event(&self.run) {
            self.session.recorder.record(plan);
        }
    }

    pub(super) fn record_end(&self) {
        let result = |(index, status)| TaskResult {
            id: self.run.id(index).to_owned(),
            status,
            attempt: self.run.attempt(index),
            commit: self.run.commit(index),
        };
        let results = self.run.statuses().into_iter().enumerate().map(result).collect();
        self.session.recorder.record(RunEnd { results, commit: self.run.integration_tip() });
    }

    /// After a stop or a failure of forge itself no task starts, and those that are running may finish.
    fn work_through(&mut self, jobs: usize, unreported: &mut Vec<usize>, report: &mut Report) -> Result<()> {
        let (settings, (sender, receiver)) = (self.run.settings.clone(), mpsc::channel());
        let (mut running, mut outcome) = (Vec::new(), self.publish_tip());
        thread::scope(|scope| {
            loop {
                let merged = self.merge_passes().and_then(|()| self.report_settled(&running, unreported, report));
                outcome = outcome.and(merged);
                while let Some(index) = self.next(&running).filter(|_| outcome.is_ok() && running.len() < jobs) {
                    let (session, repository, sender) = (self.session, self.repository, sender.clone());
                    let (worktree, branch) = (self.run.worktree(index), self.run.task_branch(index));
                    let (checks_place, origin) = (self.run.checks_place(index), self.run.state.base.clone());
                    let mut work = self.run.works[index].clone().unwrap_or_else(|| self.first_attempt(index));
                    let capsule = match self.capsule(index, work.base.as_deref()) {
                        Ok(capsule) => capsule,
                        Err(error) => {
                            outcome = Err(error);
                            break;
                        }
                    };
                    let job = Job {
                        settings: &settings,
                        session,
                        repository,
                        index,
                        worktree,
                        checks_place,
                        branch,
                        origin,
                        capsule,
                    };
                    let carry = move || {
                        let result = panic::catch_unwind(AssertUnwindSafe(|| job.carry(&mut work)));
                        _ = sender.send((
                            index,
                            work,
                            result.unwrap_or_else(|_| Err(Error::failed("a task panicked"))),
                        ));
                    };
                    match thread::Builder::new().stack_size(STACK).spawn_scoped(scope, carry) {
                        Ok(_) => running.push(index),
                        Err(cause) => outcome = Err(Error::failed(format!("cannot start a thread: {cause}"))),
                    }
                }
                if running.is_empty() {
                    return if self.session.launcher.interrupt.is_requested() {
                        Err(launch::interrupted())
                    } else {
                        outcome
                    };
                }
                let (index, work, result) = receiver.recv().expect("this thread holds a sender");
                running.retain(|&other| other != index);
                self.session.progress().finish(self.run.id(index));
                self.run.works[index] = Some(work);
                outcome = outcome.and(result);
            }
        })
    }

    pub(super) fn first_attempt(&self, index: usize) -> Work {
        let Assignment { worker, reviewer } = self.run.models(index);
        Work::new(&self.run.task_directory(index), self.run.state.tip.clone(), worker, Some(reviewer))
    }

    /// The first task that may start. One that was begun earlier still has the turn at its files.
    fn next(&self, running: &[usize]) -> Option<usize> {
        let (run, statuses) = (&self.run, self.run.statuses());
        let tasks = &run.settings.tasks;
        let is_ready = |&index: &usize| {
            run.needs_work(index)
                && run.dependencies[index].iter().all(|&other| statuses[other] == TaskStatus::Merged)
                && running.iter().all(|&other| other != index && !tasks[index].overlaps(&tasks[other]))
        };
        let begun = run.indexes().filter(|&index| run.works[index].is_some());
        begun.chain(run.indexes()).find(is_ready)
    }

    /// People see each result as it comes. Records keep the order of the tasks, whatever the timing.
    fn report_settled(&self, running: &[usize], unreported: &mut Vec<usize>, report: &mut Report) -> Result<()> {
        let statuses = self.run.statuses();
        let is_settled = |index: &usize| {
            statuses[*index] == TaskStatus::Blocked || !(running.contains(index) || self.run.needs_work(*index))
        };
        while let Some(position) = unreported.iter().position(is_settled).filter(|&it| it == 0 || report.is_text) {
            let index = unreported.remove(position);
            report.result(&self.run, index, statuses[index])?;
        }
        Ok(())
    }
}

impl Job<'_> {
    /// Fails if the run must stop. A task that fails does not.
    fn carry(&self, work: &mut Work) -> Result<()> {
        let (task, base) = (&self.settings.tasks[self.index], work.base.clone());
        let is_solo = self.settings.mode == Mode::Solo;
        let create = || match base.as_deref().filter(|_| !is_solo) {
            Some(base) => {
                self.repository.git.clone_to(&self.worktree, Some(&self.branch), base).map(|()| self.worktree.clone())
            }
            None => Ok(self.repository.root.clone()),
        };
        let brief = Brief {
            id: &task.id,
            label: &task.id,
            prompt: &task.prompt,
            background: &self.capsule,
            files: &task.files(),
            deps: &task.deps(),
            tier: Some(task.tier()),
            owner: if is_solo { Owner::User } else { Owner::Forge },
            create: &create,
            lender: (!is_solo).then_some(&self.repository.common_directory),
            checks_place: &self.checks_place,
            origin: self.origin.as_deref().filter(|_| !is_solo),
            trial: None,
        };
        loop {
            let ending = work.advance(self.session, &brief)?;
            if let Some(stop) = ending.stop {
                return Err(stop.into());
            } else if ending.status == TaskStatus::Interrupted {
                return Err(launch::interrupted());
            } else if !self.settings.allows_another_attempt(work) {
                return Ok(());
            }
            work.follow(Trigger::Auto, None);
            self.escalate(work);
        }
    }

    /// Hands a task that keeps failing to the tier above. One that names its own worker keeps that.
    fn escalate(&self, work: &mut Work) {
        let (task, attempt) = (&self.settings.tasks[self.index], &mut work.attempt);
        let failures = attempt.number - 1;
        if task.worker.is_some() || !failures.is_multiple_of(self.settings.failures_to_escalate()) {
            return;
        }
        if let Some(worker) = begin::worker_above(self.session.options, &attempt.worker, task.tier()) {
            let (from, to) = (ModelName::from(&attempt.worker), ModelName::from(worker));
            attempt
                .notes
                .push(format!("{to} took over from {from} after {}", count(failures as usize, "failed attempt")));
            let change = Action::ModelChange { attempt: attempt.number, role: Role::Worker, from, to };
            self.session.recorder.for_task(&task.id).record(change);
            attempt.worker = worker.clone();
        }
    }
}

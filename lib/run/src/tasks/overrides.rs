//! What a person can do about a task that did not get through: [`retry`] it, [`accept`] it or [`undo`] it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use forge_recorder::events::Action;
use forge_records::{Error, Exit, Result, secrets::Credentials};
use forge_roles::{Model, Role, TaskStatus, Tier, Trigger};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Amendment, Runner, begin,
    report::Report,
    run::{Acceptance, Assignment, Landing},
};
use crate::{
    attempt::{Conflict, Owner, Work, listed},
    directory,
    session::{Options, Surroundings},
};

/// Which tasks to try again, and what to change.
pub struct Retry {
    /// With none, every task that has begun and did not get through.
    pub tasks: Vec<String>,
    /// The tier whose worker takes over.
    pub tier: Option<Tier>,
    pub worker: Option<ModelArgument>,
    pub reviewer: Option<ModelArgument>,
    pub hint: Option<String>,
    pub amendment: Amendment,
    pub timeout: Option<Duration>,
    pub jobs: usize,
    pub may_execute: bool,
}

/// A model as the user named it: by its file, by an alias of the run's models, or as `HARNESS:MODEL[:EFFORT]`.
pub struct ModelArgument(pub String);

impl ModelArgument {
    pub(super) fn resolve(&self, options: &Options, role: forge_harness::Role) -> Result<Model> {
        let (name, path) = (&self.0, Path::new(&self.0));
        let is_file = name == "-" || path.is_file() || (!name.contains(':') && name.contains(['/', '.']));
        if is_file && options.models.alias(name).is_none() {
            Model::read(path)
        } else {
            options.models.named(name, role)
        }
    }
}

/// Gives tasks another go, and then does all that is left of their run.
pub fn retry(path: &Path, request: Retry, surroundings: &Surroundings, report: &mut Report) -> Result<Exit> {
    let (directory, mut run) = super::reopen(path)?;
    let has_new_tasks = request.amendment.tasks.is_some();
    let before = run.settings.tasks.clone();
    let edited = run.amend(request.amendment)?;
    let options = &mut run.settings.options;
    options.timeout = request.timeout.or(options.timeout);
    let worker = match (request.tier, &request.worker) {
        (Some(tier), _) => Some(begin::worker_of(options, tier)?.clone()),
        (None, worker) => worker.as_ref().map(|it| it.resolve(options, forge_harness::Role::Worker)).transpose()?,
    };
    let reviewer = request.reviewer.map(|it| it.resolve(options, forge_harness::Role::Reviewer)).transpose()?;
    let hint = request.hint.map(|hint| Credentials::of_environment().blank(&hint).into_owned());
    let named = request.tasks.iter().map(|id| run.index_of(id)).collect::<Result<Vec<_>>>()?;
    let statuses = run.statuses();
    let mut chosen = Vec::new();
    for index in run.indexes() {
        let (task, is_edited) = (&run.settings.tasks[index], edited.contains(run.id(index)));
        if !(named.is_empty() || named.contains(&index) || is_edited) {
            continue;
        }
        if run.works[index].is_some() && ![TaskStatus::Pass, TaskStatus::Merged].contains(&statuses[index]) {
            let has_new_models = is_edited && before.iter().any(|old| old.id == task.id && !old.has_models_of(task));
            let models = if has_new_models { run.state.assignments[index].clone() } else { run.models(index) };
            let worker = worker.clone().unwrap_or(models.worker);
            chosen.push((index, Assignment { worker, reviewer: reviewer.clone().unwrap_or(models.reviewer) }));
        } else if !named.is_empty() {
            surroundings.progress.say(&format!("{} is {}, and has nothing to retry", run.id(index), statuses[index]));
        }
    }
    let is_taken = run.works.iter().flatten().any(|work| work.attempt.hint == hint);
    if hint.is_some() && chosen.is_empty() && !is_taken {
        return Err(Error::input("no task that has begun is left to take the hint; edit a prompt with --tasks"));
    }
    let mut open = chosen.clone();
    let is_waiting = |index: &usize| run.works[*index].is_none() && run.needs_work(*index);
    open.extend(run.indexes().filter(is_waiting).map(|index| (index, run.models(index))));
    let agents = begin::agents(&run.settings.options, open.iter().map(|(_, models)| models.clone()))?;
    if !request.may_execute {
        report.preview_tasks(&run.settings, &open, run.preview(), surroundings)?;
        return Err(super::refusal(false));
    }
    super::preflight(&agents, surroundings)?;
    Runner::drive(&directory, run, &agents, surroundings, |runner| {
        for (index, models) in chosen {
            let is_edited = edited.contains(runner.run.id(index));
            // A task that was only cut off has not failed, so a hint is for it only if it is named.
            let has_ended = runner.run.works[index].as_ref().is_some_and(Work::is_finished);
            let hint = hint.as_deref().filter(|_| has_ended || named.contains(&index));
            runner.reopen(index, models, hint, is_edited)?;
        }
        if has_new_tasks {
            runner.run.save_with_tasks()?;
            runner.record_plan();
        } else {
            runner.run.save()?;
        }
        runner.proceed(request.jobs, true, report)
    })
}

/// Lets a task's work through without a passing review, and merges it. No model or command of the project runs.
pub fn accept(
    path: &Path,
    id: &str,
    reason: Option<String>,
    surroundings: &Surroundings,
    report: &mut Report,
) -> Result<Exit> {
    let (directory, run) = super::reopen(path)?;
    let index = run.index_of(id)?;
    Runner::drive(&directory, run, &[], surroundings, |runner| {
        runner.accept(index, reason)?;
        runner.merge_passes()?;
        runner.record_end();
        let (run, status) = (&runner.run, runner.run.statuses()[index]);
        report.result(run, index, status)?;
        let has_verification = run.state.verify.is_some() || run.settings.options.allow_checks;
        if status == TaskStatus::Merged && (has_verification || run.indexes().any(|it| run.needs_work(it))) {
            surroundings.progress.say("repeat the run's command to start the tasks that waited, and to verify");
        }
        Ok(if status == run.final_status() { Exit::Done } else { Exit::Failed })
    })
}

/// What `undo` did.
#[derive(Serialize, JsonSchema)]
pub struct Undone {
    /// Each is again as it was before the run.
    pub files: Vec<String>,
    /// A patch that does the work again. Null if there was nothing to undo.
    pub diff: Option<PathBuf>,
}

/// Puts the user's tree back as it was before a solo run. Edits that they have made since in other files stay.
pub fn undo(path: &Path, surroundings: &Surroundings, report: &mut Report) -> Result<Exit> {
    let (directory, run) = super::reopen(path)?;
    if !run.is_solo() {
        return Err(Error::input("only a solo run changes your tree; `git revert` undoes one that you have applied"));
    }
    Runner::drive(&directory, run, &[], surroundings, |runner| {
        let text = |undone: &Undone| match &undone.diff {
            Some(diff) => {
                format!("put back {}\n`git apply {}` does the work again\n", listed(&undone.files), diff.display())
            }
            None => "your tree holds nothing of this run\n".to_owned(),
        };
        report.print("undo", &runner.undo()?, text).map(|()| Exit::Done)
    })
}

impl Runner<'_> {
    fn undo(&mut self) -> Result<Undone> {
        let (session, mut undone) = (self.session, Undone { files: Vec::new(), diff: None });
        let Some(work) = &mut self.run.works[0] else { return Ok(undone) };
        let path = work.attempt_directory().join("undone.diff");
        let Some(mut checkout) = work.checkout.clone() else { return Ok(undone) };
        if work.attempt.diff.is_none() {
            // The worker was cut off, and nobody has looked at what it left.
            checkout.take_work(session.launcher, &session.credentials)?;
        }
        let save = |patch: &[u8]| directory::write(&path, &session.credentials.blank_bytes(patch));
        undone.files = checkout.undo(session.launcher, save)?;
        if !undone.files.is_empty() {
            work.note_undoing();
            work.save()?;
            undone.diff = Some(path);
        }
        Ok(undone)
    }

    /// Readies a task that has begun for its next execution.
    fn reopen(&mut self, index: usize, models: Assignment, hint: Option<&str>, is_edited: bool) -> Result<()> {
        let (launcher, id) = (self.session.launcher, self.run.id(index));
        let mut work = self.run.works[index].clone().expect("the task has begun");
        let has_new_worker = work.attempt.worker != models.worker;
        let has_new_hint = hint.is_some() && hint != work.attempt.hint.as_deref();
        // What the worker did before it knew of either cannot stand as its answer.
        let has_news = (has_new_hint || is_edited) && work.attempt.called.is_some();
        if let Some(Landing::Conflict { files, .. }) = self.run.landing(index) {
            self.bring_up_to_date(index, &mut work)?;
            let reason = format!(
                "It passed, but conflicts with work that was merged meanwhile. That work is now in the files too. \
                 Resolve the conflicts, which are marked, and keep what both sides meant: {}.",
                serde_json::Value::from(files.clone())
            );
            work.follow(Trigger::Human, Some(reason));
        } else if !work.is_finished() && !has_news {
            if has_new_worker && work.attempt.called.is_some() {
                return Err(Error::input(format!("the worker of {id:?} is done; retry without changing it")));
            }
        } else if !has_news && work.awaits_judgement() && !(has_new_worker && work.attempt.called.is_some()) {
            work.reopen();
        } else {
            if let Some(checkout) = work.checkout.as_mut().filter(|checkout| checkout.owner == Owner::User) {
                checkout.take_users_edits(launcher)?;
            }
            if is_edited {
                work.follow_new_task();
            } else {
                work.follow(Trigger::Human, None);
            }
        }
        let attempt = &mut work.attempt;
        if has_new_hint {
            attempt.hint = hint.map(str::to_owned);
        }
        let roles = [
            (Role::Worker, &mut attempt.worker, models.worker),
            (Role::Reviewer, attempt.reviewer.get_or_insert(models.reviewer.clone()), models.reviewer),
        ];
        for (role, old, new) in roles.into_iter().filter(|(_, old, new)| **old != *new) {
            let change = Action::ModelChange { attempt: attempt.number, role, from: (&*old).into(), to: (&new).into() };
            self.session.recorder.for_task(id).record(change);
            *old = new;
        }
        self.run.works[index].insert(work).save()
    }

    /// Makes the run's tip the start of a task that conflicts with it.
    fn bring_up_to_date(&self, index: usize, work: &mut Work) -> Result<()> {
        let ends = self.run.integration_tip().zip(self.run.commit(index)).zip(work.checkout.as_mut());
        let ((tip, commit), checkout) = ends.expect("a conflict is between two commits");
        let merged = self.repository.merge(&tip, &commit)?;
        checkout.rebase(self.session.launcher, &tip, &merged.tree)?;
        work.conflict = merged.conflicts.map(|files| Conflict { tree: merged.tree, files });
        work.at_start.clear();
        work.base = Some(tip);
        Ok(())
    }

    fn accept(&mut self, index: usize, reason: Option<String>) -> Result<()> {
        let (id, status) = (self.run.id(index).to_owned(), self.run.statuses()[index]);
        if matches!(status, TaskStatus::Pass | TaskStatus::Merged) {
            return Ok(());
        } else if status == TaskStatus::Conflict {
            return Err(Error::input(format!("{id:?} conflicts with merged work; `forge run retry` resolves that")));
        }
        let work = self.run.works[index].as_ref().filter(|work| work.is_finished());
        let has_diff = |work: &&Work| work.attempt.diff.as_ref().is_some_and(|diff| !diff.files.is_empty());
        let Some(checkout) = work.filter(has_diff).and_then(|work| work.checkout.as_ref()) else {
            return Err(Error::input(format!("{id:?} is {status}, and has no finished work to accept")));
        };
        if checkout.has_moved(self.session.launcher)? {
            return Err(Error::stale(format!(
                "the work in {} has moved since its review; `forge run retry` has it reviewed again",
                checkout.root.display()
            )));
        }
        let (attempt, commit) = (self.run.attempt(index), self.run.commit(index));
        self.session.recorder.for_task(&id).record(Action::Accept { attempt, commit, reason: reason.clone() });
        self.run.state.accepted.insert(id, Acceptance { attempt, reason });
        self.run.save()
    }
}

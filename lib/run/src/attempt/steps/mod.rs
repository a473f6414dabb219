//! The steps of one execution, in order. Start at [`advance`].

mod record;
mod shadow;
mod users_tree;

use std::{collections::BTreeSet, fs, path::Path};

use forge_harness::Ending as CallEnding;
use forge_pack::Phase;
use forge_recorder::Recorder;
use forge_records::{Error, ErrorKind, Result, digest::Hash, paths};
use forge_roles::{Role, TaskStatus};
use forge_select::checks::Suggestion;

use super::{
    Brief, Called, CheckResult, Checkout, Diff, Ending, Grade, Owner, Prover, Review, Slot, Subject, Work,
    guards::Inspection,
    guidance::Guide,
    listed,
    prompts::{self, Request},
};
use crate::{
    directory,
    session::{Halt, Session},
};

/// The user's own uncommitted edits, as they were before any work in their tree.
const EXISTING: &str = "existing.diff";

struct Execution<'a> {
    session: &'a Session<'a>,
    brief: &'a Brief<'a>,
    recorder: &'a Recorder,
    work: &'a mut Work,
}

pub(super) fn advance(work: &mut Work, session: &Session, brief: &Brief) -> Result<Ending> {
    if let Some(ending) = work.attempt.ending.clone() {
        let recorder = &session.recorder.for_execution(brief.id, work.execution);
        Execution { session, brief, recorder, work }.record_ending(&ending)?;
        if ending.is_final() {
            return Ok(ending);
        }
        work.reopen();
    }
    work.save()?;
    let recorder = &session.recorder.for_execution(brief.id, work.execution);
    let mut execution = Execution { session, brief, recorder, work };
    execution.record_start();
    let ending = match execution.steps() {
        Ok(ending) => ending,
        Err(Halt::Infrastructure(stop)) => Ending { stop: Some(stop), ..Ending::of(TaskStatus::Infra) },
        Err(Halt::Error(error)) if error.kind == ErrorKind::Interrupted => Ending::of(TaskStatus::Interrupted),
        Err(Halt::Error(error)) => Ending::because(TaskStatus::Error, &error.message),
    };
    // Saved first: the dataset keeps the first ending that it hears of, so that one must be the one that stands.
    execution.work.attempt.ending = Some(ending.clone());
    execution.work.save()?;
    execution.record_ending(&ending).map(|()| ending)
}

impl<'a> Execution<'a> {
    fn steps(&mut self) -> Result<Ending, Halt> {
        let (session, label) = (self.session, self.brief.label);
        if self.work.attempt.checks.is_some() && self.work.attempt.reviewer.is_some() {
            if let Some(review) = self.with_subject(Role::Reviewer, |subject, slot| subject.recall(slot))? {
                return Ok(self.conclude(review)?);
            }
            // The checks must be those of the work that is reviewed.
            if self.checkout().has_moved(session.launcher)? {
                let attempt = &mut self.work.attempt;
                (attempt.diff, attempt.checks, attempt.oracle) = (None, None, None);
            }
        }
        let called = session.patiently(label, || self.call_worker())?;
        let diff = self.take_diff()?;
        self.checkout().restore_head(session.launcher)?;
        let faults = [&self.work.attempt.faults[..], &diff.faults].concat();
        if called.reply.ending != CallEnding::Completed {
            let mut ending = Ending::of_unfinished(&called, Role::Worker);
            ending.reason = Some(Vec::from_iter(ending.reason.into_iter().chain(faults)).join("\n"));
            return Ok(ending);
        }
        if !faults.is_empty() {
            return Ok(Ending::because(TaskStatus::Fail, &faults.join("\n")));
        }
        if diff.files.is_empty() {
            return Ok(Ending::because(TaskStatus::Fail, "the worker changed nothing"));
        }
        if self.work.attempt.feedback.as_ref().is_some_and(|it| it.rejected.as_ref() == Some(&diff.tree)) {
            return Ok(Ending::because(TaskStatus::Fail, "the diff is the one that already failed its review"));
        }
        session.patiently(label, || self.run_checks(&diff))?;
        session.patiently(label, || self.consult_oracle(&diff))?;
        if let (Some(result), None) = (&self.work.attempt.oracle, &self.work.attempt.reviewer) {
            return Ok(Ending::of_oracle(result));
        }
        let broken = self.work.attempt.checks.iter().flatten().filter(|check| check.is_broken());
        let broken: Vec<&str> = broken.map(|check| &*check.id).collect();
        if !broken.is_empty() && self.brief.trial.is_none() {
            return Ok(Ending::because(TaskStatus::Fail, &format!("the work breaks these checks: {}", listed(broken))));
        }
        let review =
            session.patiently(label, || self.with_subject(Role::Reviewer, |subject, slot| subject.review(slot)))?;
        Ok(self.conclude(review)?)
    }

    /// Makes sure of a checkout that is set up. If it was removed, the new one gets the work so far.
    fn prepare(&mut self) -> Result<(), Halt> {
        if self.work.checkout.as_ref().is_some_and(Checkout::exists) {
            return Ok(());
        }
        let (session, launcher) = (self.session, self.session.launcher);
        self.stage("preparing the checkout");
        let root = (self.brief.create)()?;
        let Brief { owner, lender, .. } = *self.brief;
        let mut checkout = Checkout::adopt(launcher, &root, owner, lender, &self.work.directory.join("index"))?;

        if checkout.owner == Owner::User {
            let git = checkout.git(launcher);
            let committed = checkout.head.commit.clone().map_or_else(|| git.empty_tree(), Ok)?;
            let path = self.work.directory.join(EXISTING);
            directory::write(&path, &session.credentials.blank_bytes(&git.patch(&committed, &checkout.start, true)?))?;
        } else if session.options.setup.is_some() {
            session.set_up(self.brief.label, &root, &self.work.directory.join("setup.log"))?;
            checkout.overlook_changes(launcher)?;
        }
        if let Some(lost) = &self.work.checkout {
            checkout.rebase(launcher, &lost.start, &lost.tree)?;
            checkout.head = lost.head.clone();
            checkout.restore_head(launcher)?;
        } else if self.brief.trial.is_none() {
            self.stage("mapping the checkout");
            match Guide::of(session.surroundings, &root, false).and_then(|guide| guide.catalogue(self.brief.files)) {
                Ok(catalogue) => self.work.catalogue = Some(catalogue),
                Err(error) => self.note(format!("the start cannot be mapped, so there are no checks: {error}")),
            }
            if let Some(conflict) = &self.work.conflict {
                checkout.rebase(launcher, &checkout.start.clone(), &conflict.tree)?;
            }
        }
        self.work.checkout = Some(checkout);
        Ok(self.work.save()?)
    }

    fn call_worker(&mut self) -> Result<Called, Halt> {
        if let Some(called) = self.work.attempt.called.clone() {
            return self.prepare().map(|()| called);
        }
        let mut slot = self.slot(Role::Worker)?;
        let checkout = self.work.checkout.as_ref().filter(|checkout| checkout.exists());
        let called = match checkout.map(|checkout| slot.recall(&checkout.root)).transpose()?.flatten() {
            Some(called) => called,
            None => {
                if slot.is_used() && self.brief.trial.is_some() {
                    self.work.checkout = None;
                    self.work.save()?;
                }
                self.prepare()?;
                if !slot.is_used() {
                    self.check_users_tree()?;
                }
                let prompt = self.worker_prompt(slot.is_used())?;
                slot.agent.check_programs = self.check_programs();
                self.work.save()?;
                self.stage(&format!("{} is working", slot.agent.model.name));
                self.guarding_belongings(|root| slot.call(&prompt, root))?
            }
        };
        self.recorder.record(slot.dispatch(&called));
        slot.learn_from(&called);
        if called.reply.left_processes {
            self.note("the worker left processes, which were killed".to_owned());
        }
        self.work.attempt.called = Some(called.clone());
        Ok(self.work.save().map(|()| called)?)
    }

    fn worker_prompt(&mut self, is_resumed: bool) -> Result<String> {
        let Brief { prompt: task, background, files, .. } = *self.brief;
        if let Some(trial) = &self.brief.trial {
            let (task, checks, packet) = (trial.prompt, trial.checks, trial.packet);
            return prompts::worker(&Request { task, files, checks, packet, ..Request::default() });
        }
        let guide = Guide::of(self.session.surroundings, &self.checkout().root, false);
        let packet = guide.and_then(|mut guide| guide.packet(self.session, task, files, Phase::Source));
        let packet = packet.map_err(|error| self.note(format!("the worker has no packet: {error}"))).ok();
        let notes = self.session.memory.as_ref().map(|_| self.session.notes(&self.checkout().root));
        prompts::worker(&Request {
            task,
            background,
            hint: self.work.attempt.hint.as_deref(),
            notes: notes.as_deref(),
            files,
            checks: &self.suggested_checks(),
            packet: packet.as_ref(),
            feedback: self.work.attempt.feedback.as_ref(),
            is_resumed,
        })
    }

    fn suggested_checks(&self) -> Vec<Suggestion> {
        self.work.catalogue.as_ref().map(|catalogue| catalogue.suggested(self.brief.files)).unwrap_or_default()
    }

    /// What a worker may run if the user allows checks. A program in the repository is named from its root.
    fn check_programs(&self) -> Vec<String> {
        let mut programs = BTreeSet::new();
        for check in self.suggested_checks().iter().filter(|_| self.session.options.allow_checks) {
            match check.argv.first() {
                Some(program) if program.contains('/') && !program.starts_with('/') => {
                    programs.extend(paths::join(&check.cwd, program).map(|path| format!("./{path}")));
                }
                program => programs.extend(program.map(ToString::to_string)),
            }
        }
        programs.into_iter().collect()
    }

    fn take_diff(&mut self) -> Result<Diff> {
        if let Some(diff) = &self.work.attempt.diff {
            return Ok(diff.clone());
        }
        self.stage("taking the diff");
        let (launcher, mut checkout) = (self.session.launcher, self.checkout().clone());
        let taken = checkout.take_work(launcher, &self.session.credentials)?;
        taken.notes.into_iter().for_each(|note| self.note(note));
        let (git, start, tree) = (checkout.git(launcher), &checkout.start, checkout.tree.clone());
        let edits = git.edits(&git.changes(start, &tree)?)?;
        let catalogue = self.work.catalogue.as_ref().map(|catalogue| &catalogue.all[..]);
        let inspection = Inspection {
            launcher,
            checkout: &checkout,
            edits: &edits,
            // An oracle sets edits to tests aside, wherever they are.
            files: if self.oracle().is_some() { &[] } else { self.brief.files },
            checks: catalogue.or(self.brief.trial.as_ref().map(|trial| trial.checks)).unwrap_or_default(),
            conflict: self.work.conflict.as_ref(),
            run_directory: self.session.directory,
        };
        let mut found = inspection.findings()?;
        found.fault("the work adds secrets, which were neither committed nor sent for review", taken.secrets);
        found.caution("the worker wrote files that Git ignores or cannot hold, so the diff lacks them", taken.left_out);
        let refusals = self.work.attempt.called.iter().flat_map(|called| called.reply.refusals.clone());
        found.caution("the worker was refused", refusals.collect());

        let files: Vec<String> = edits.into_iter().map(|edit| edit.path).collect();
        let patch = self.session.credentials.blank_bytes(&git.patch(start, &tree, true)?).into_owned();
        let path = self.work.attempt_directory().join("work.diff");
        directory::write(&path, &patch)?;
        let mut commit = None;
        if checkout.owner == Owner::Forge {
            commit = (!files.is_empty()).then(|| git.commit(&tree, &[start], &self.message())).transpose()?;
            checkout.head.commit = Some(commit.as_ref().unwrap_or(start).clone());
        }
        let diff =
            Diff { tree, commit, files, path, hash: Hash::of(&patch), faults: found.faults, cautions: found.cautions };
        (self.work.checkout, self.work.attempt.diff) = (Some(checkout), Some(diff.clone()));
        self.work.save().map(|()| diff)
    }

    fn message(&self) -> String {
        const LONGEST_SUBJECT: usize = 72;
        let prompt = self.brief.prompt.trim();
        let subject: String = prompt.lines().next().unwrap_or_default().chars().take(LONGEST_SUBJECT).collect();
        let body = if subject == prompt { String::new() } else { format!("{}\n\n", prompt.replace("\r\n", "\n")) };
        format!("{subject}\n\n{body}Forge-Task: {}\nForge-Worker: {}\n", self.brief.id, self.work.attempt.worker.name)
    }

    fn run_checks(&mut self, diff: &Diff) -> Result<(), Halt> {
        if self.work.attempt.checks.is_some() {
            return Ok(());
        }
        let (session, mut checkout) = (self.session, self.checkout().clone());
        let due = match (&self.brief.trial, &self.work.catalogue) {
            (Some(trial), _) => trial.checks.to_vec(),
            (_, Some(catalogue)) => {
                let due = catalogue.due(session, &checkout.root, &checkout.start, &diff.files);
                due.gap.into_iter().for_each(|gap| self.note(gap));
                due.checks
            }
            _ => Vec::new(),
        };
        let (logs, mut at_start) = (self.work.attempt_directory(), self.work.at_start.clone());
        let results = if !session.options.allow_checks || due.is_empty() || self.oracle().is_some() {
            due.iter().map(CheckResult::not_run).collect()
        } else if let Some(commit) = &diff.commit {
            let at_start = self.brief.trial.is_none().then_some(&mut at_start);
            self.prover(&logs).judge(&due, [&checkout.start, commit], at_start)?
        } else {
            let mut results = self.prover(&logs).in_directory(&due, &checkout.root, "check")?;
            CheckResult::compare(&mut results, &at_start);
            checkout.overlook_side_effects(session.launcher)?.into_iter().for_each(|note| self.note(note));
            results
        };
        (self.work.checkout, self.work.attempt.checks, self.work.at_start) = (Some(checkout), Some(results), at_start);
        Ok(self.work.save()?)
    }

    fn consult_oracle(&mut self, diff: &Diff) -> Result<(), Halt> {
        let Some(grade) = self.oracle().filter(|_| self.work.attempt.oracle.is_none()) else { return Ok(()) };
        self.stage("running the oracle");
        self.work.attempt.oracle = Some(grade(diff, &self.work.attempt_directory().join("oracle"))?);
        Ok(self.work.save()?)
    }

    fn oracle(&self) -> Option<Grade<'a>> {
        self.brief.trial.as_ref()?.oracle
    }

    fn prover<'b>(&'b self, logs: &'b Path) -> Prover<'b> {
        let (session, label, place) = (self.session, self.brief.label, self.brief.checks_place);
        Prover { session, label, source: self.checkout().git(session.launcher), place, logs }
    }

    fn with_subject<T, E: From<Error>>(
        &self,
        role: Role,
        action: impl FnOnce(&Subject, &Slot) -> Result<T, E>,
    ) -> Result<T, E> {
        let (checkout, attempt) = (self.checkout(), &self.work.attempt);
        let diff = attempt.diff.as_ref().expect("the diff is taken before the checks");
        let subject = Subject {
            label: self.brief.label,
            task: self.brief.prompt,
            background: self.brief.background,
            files: self.brief.files,
            checks: attempt.checks.as_deref().unwrap_or_default(),
            cautions: &diff.cautions,
            origin: self.brief.origin.unwrap_or(&checkout.start),
            source: checkout.git(self.session.launcher),
            start: &checkout.start,
            tree: &diff.tree,
            patch: &fs::read(&diff.path).map_err(|cause| Error::unreadable(diff.path.display(), &cause))?,
            watched: Some(checkout),
            with_packet: self.brief.trial.is_none(),
        };
        action(&subject, &self.slot(role)?)
    }

    fn conclude(&mut self, review: Review) -> Result<Ending> {
        self.shadow(&review)?;
        let reviewed = self.work.attempt.review.insert(review).ending(self.session.options);
        Ok(self.work.attempt.oracle.as_ref().map_or(reviewed, Ending::of_oracle))
    }

    fn slot(&self, role: Role) -> Result<Slot<'a>> {
        let (attempt, trial, options) = (&self.work.attempt, self.brief.trial.as_ref(), self.session.options);
        let (agent, isolation) = if role == Role::Worker {
            (options.agent(&attempt.worker, forge_harness::Role::Worker)?, trial.and_then(|trial| trial.worker))
        } else {
            let reviewer = match role {
                Role::ShadowReviewer => options.shadow.as_ref().map(|shadow| &shadow.model),
                _ => attempt.reviewer.as_ref(),
            };
            let reviewer = reviewer.ok_or_else(|| Error::input("the work has no reviewer"))?;
            (options.agent(reviewer, forge_harness::Role::Reviewer)?, trial.and_then(|trial| trial.reviewer))
        };
        let (directory, agent) =
            (self.work.attempt_directory().join(attempt.directory_of(role)), self.session.equip(agent));
        Ok(Slot { session: self.session, recorder: self.recorder, directory, agent, role, isolation })
    }

    fn checkout(&self) -> &Checkout {
        self.work.checkout.as_ref().expect("the checkout is prepared first")
    }

    fn stage(&self, stage: &str) {
        let number = self.work.attempt.number;
        let attempt = if number > 1 { format!(" (attempt {number})") } else { String::new() };
        self.session.progress().stage(self.brief.label, &format!("{stage}{attempt}"));
    }

    fn note(&mut self, note: String) {
        if !self.work.attempt.notes.contains(&note) {
            self.work.attempt.notes.push(note);
        }
    }
}

//! Joins a run's merged tasks with the user's tip, on a branch of forge's. Start at [`integrate`].

use std::path::Path;

use forge_harness::Agent;
use forge_recorder::events::Action;
use forge_records::{Error, Exit, Result};
use forge_roles::{Finding, Role, TaskStatus, Tier, Verdict, VerifyResult};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    Amendment, Runner, begin,
    preview::Preview,
    report::Report,
    run::{Assignment, Candidate, Integrated},
    verify::Verification,
};
use crate::{
    attempt::{Attempt, Conflict, Review, Slot, Subject},
    git::{Author, Head},
    launch,
    session::Surroundings,
};

const LABEL: &str = "(final review)";

pub struct Integrate {
    /// Whether the user's branch is moved to a merge that passes.
    pub apply: bool,
    /// Whether it is moved even if nothing could verify the merge.
    pub unverified: bool,
    /// The run's verify and setup commands from now on.
    pub amendment: Amendment,
    pub style: Style,
    /// Whether a worker resolves a conflict with the user's tip.
    pub resolves: bool,
    /// Leave to run the checks, if the run has none.
    pub allow_checks: bool,
    pub final_review: bool,
    pub may_execute: bool,
}

/// How the commit is made that the user's branch gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Style {
    /// Whether it has the user's tip as its only parent.
    pub squashes: bool,
    pub author: Author,
}

/// What came of joining the run with the user's tip.
#[derive(Serialize, JsonSchema)]
pub struct Integration {
    pub status: IntegrationStatus,
    /// The branch of forge's that holds the merge.
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// The user's branch. Null on a detached HEAD.
    pub into: Option<String>,
    /// The tasks that the merge lacks.
    pub unmerged: Vec<String>,
    pub conflicts: Vec<String>,
    pub verification: Option<Verification>,
    /// Of the final review, like `findings`.
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The command that usually follows.
    pub next: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum IntegrationStatus {
    /// Nothing speaks against the merge, and the user's branch is where it was.
    Ready,
    /// The user's branch holds the merged tasks.
    Applied,
    Conflict,
    Fail,
}

pub fn integrate(
    path: &Path,
    mut request: Integrate,
    surroundings: &Surroundings,
    report: &mut Report,
) -> Result<Exit> {
    let (directory, mut run) = super::reopen(path)?;
    if run.is_solo() {
        return Err(Error::input("a solo run works in your tree, so it has nothing to integrate"));
    }
    run.amend(std::mem::take(&mut request.amendment))?;
    let options = &run.settings.options;
    let model = options.models.file.reviewer.as_ref().unwrap_or(&run.state.assignments[0].reviewer);
    let reviewer = request.final_review.then(|| options.agent(model, forge_harness::Role::Reviewer)).transpose()?;
    let may_check = options.allow_checks || request.allow_checks;
    let mut agents = Vec::from_iter(reviewer.clone());
    let mut resolver = None;
    if request.resolves {
        // To see what both sides meant is among the hardest of tasks.
        let worker = Tier::VARIANTS.iter().rev().find_map(|tier| begin::worker_of(options, *tier).ok());
        let worker = worker.unwrap_or(&run.state.assignments[0].worker).clone();
        agents
            .extend(begin::agents(options, [resolver.insert(Assignment { worker, reviewer: model.clone() }).clone()])?);
    }
    let needs_checks = request.allow_checks || (may_check && request.apply && !request.unverified);
    if !request.may_execute && (!agents.is_empty() || run.state.verify.is_some() || needs_checks) {
        let models = agents.iter().map(|agent| (&agent.model).into()).collect();
        let (calls, most_calls) = (reviewer.iter().len(), agents.len());
        report.preview(&Preview { models, calls, most_calls, runs_checks: may_check, ..run.preview() })?;
        return Err(super::refusal(false));
    }
    super::preflight(&agents, surroundings)?;
    Runner::drive(&directory, run, &agents, surroundings, |runner| {
        let may_check = may_check && request.may_execute;
        let mut integration = runner.integrate(&request, may_check, reviewer.as_ref(), resolver.as_ref())?;
        integration.next = runner.run.next_after(Some(integration.status));
        if integration.status == IntegrationStatus::Ready {
            // Without the same options, another commit would be made and verified.
            integration.next =
                launch::this_command_with(if request.may_execute { "--apply" } else { "--apply --execute" });
        }
        runner.run.state.integrated =
            runner.run.integration_tip().map(|tip| Integrated { tip, status: integration.status });
        runner.run.save()?;
        report.integration(&integration)?;
        let is_good = matches!(integration.status, IntegrationStatus::Ready | IntegrationStatus::Applied);
        Ok(if is_good { Exit::Done } else { Exit::Failed })
    })
}

/// What came of joining two tips.
enum Joined {
    Commit(String),
    /// With the attempt that failed to resolve it, if one was made.
    Conflict {
        files: Vec<String>,
        attempt: Option<Box<Attempt>>,
    },
}

impl Runner<'_> {
    fn integrate(
        &mut self,
        request: &Integrate,
        may_check: bool,
        reviewer: Option<&Agent>,
        resolver: Option<&Assignment>,
    ) -> Result<Integration> {
        let applies = request.apply;
        self.merge_passes()?;
        let (git, statuses) = (&self.repository.git, self.run.statuses());
        let tip = self.run.integration_tip().filter(|_| self.run.has_merged());
        let tip = tip.ok_or_else(|| Error::failed("no task has merged, so there is nothing to integrate"))?;
        let head = git.head()?;
        let users_tip = head.commit.clone().ok_or_else(|| Error::input("your branch has no commit to merge with"))?;
        let unmerged = self.run.indexes().filter(|&index| statuses[index] != TaskStatus::Merged);
        let mut result = Integration {
            status: IntegrationStatus::Applied,
            branch: None,
            commit: None,
            into: head.branch_name(),
            unmerged: unmerged.map(|index| self.run.id(index).to_owned()).collect(),
            conflicts: Vec::new(),
            verification: None,
            verdict: None,
            findings: Vec::new(),
            reason: None,
            next: String::new(),
        };
        let squashed = self.squash_in(&users_tip)?;
        if git.is_ancestor(&tip, &users_tip)? || squashed.as_ref().is_some_and(|squashed| squashed.tip == tip) {
            // An earlier command applied it, or the user merged it by hand.
            let earlier = self.run.state.integration.as_ref().filter(|candidate| candidate.tip == tip);
            let commit = match earlier {
                Some(earlier) if git.is_ancestor(&earlier.commit, &users_tip)? => earlier.commit.clone(),
                _ => squashed.filter(|squashed| squashed.tip == tip).map_or(tip, |squashed| squashed.commit),
            };
            self.record_integration(&commit, &head, true);
            return Ok(Integration { commit: Some(commit), ..result });
        }
        if applies {
            self.require_clean(&head)?;
        }
        let commit = match self.candidate([&users_tip, &tip], request.style, resolver)? {
            Joined::Commit(commit) => commit,
            Joined::Conflict { files, attempt } => {
                if let Some(attempt) = attempt {
                    let reason = attempt.ending.as_ref().and_then(|ending| ending.reason.as_deref());
                    let reason = reason.unwrap_or("the reviewer turned it down");
                    result.reason = Some(format!("the worker's resolution did not pass: {reason}"));
                    (result.verdict, result.findings) = (attempt.verdict(), attempt.findings().to_vec());
                }
                return Ok(Integration { status: IntegrationStatus::Conflict, conflicts: files, ..result });
            }
        };
        let branch = format!("forge/{}-merge", self.run.state.name);
        self.repository.set_branch(&branch, &commit)?;
        (result.branch, result.commit) = (Some(branch), Some(commit.clone()));

        let verification = result.verification.insert(self.verify([&users_tip, &commit], may_check, true)?);
        if verification.status == VerifyResult::Fail {
            result.reason = Some(verification.reason.clone().unwrap_or_else(|| "the verify command failed".to_owned()));
        } else if verification.status == VerifyResult::Unverified && applies && !request.unverified {
            return Err(Error::input(format!(
                "the merge is unverified, so it was not applied: {}\n\
                 give --verify COMMAND to test it, or --unverified to apply it as it is",
                verification.reason.as_deref().unwrap_or("there is no verify command")
            )));
        } else if let Some(reviewer) = reviewer {
            let review = self.final_review(reviewer, &users_tip, &commit)?;
            let ending = review.ending(self.session.options);
            let reason = ending.reason.unwrap_or_else(|| "the final review failed".to_owned());
            result.reason = (ending.status != TaskStatus::Pass).then_some(reason);
            (result.verdict, result.findings) = (review.verdict, review.findings);
        }
        if result.reason.is_some() {
            return Ok(Integration { status: IntegrationStatus::Fail, ..result });
        }
        if applies {
            if request.style.squashes {
                self.run.state.squashed = self.run.state.integration.clone();
                self.run.save()?;
            }
            self.fast_forward(&head, &commit)?;
        }
        self.record_integration(&commit, &head, applies);
        Ok(Integration {
            status: if applies { IntegrationStatus::Applied } else { IntegrationStatus::Ready },
            ..result
        })
    }

    /// The same two tips keep their commit, and so its verification. In another style they keep its files.
    fn candidate(
        &mut self,
        [users_tip, tip]: [&str; 2],
        style: Style,
        resolver: Option<&Assignment>,
    ) -> Result<Joined> {
        let git = &self.repository.git;
        let tree = match self.run.state.integration.as_ref().filter(|it| it.users_tip == users_tip && it.tip == tip) {
            Some(earlier) if earlier.style == style => return Ok(Joined::Commit(earlier.commit.clone())),
            Some(earlier) => git.tree_of(&earlier.commit)?,
            None => {
                // Git must know what an earlier squash holds, or it would merge those tasks again.
                let ours = match self.squash_in(users_tip)? {
                    Some(squashed) => {
                        git.commit(&git.tree_of(users_tip)?, &[users_tip, &squashed.tip], "Squashed\n")?
                    }
                    None => users_tip.to_owned(),
                };
                let merged = self.repository.merge(&ours, tip)?;
                match (merged.conflicts, resolver) {
                    (None, _) => merged.tree,
                    (Some(files), None) => return Ok(Joined::Conflict { files, attempt: None }),
                    (Some(files), Some(models)) => {
                        let conflict = Conflict { tree: merged.tree, files: files.clone() };
                        match self.resolve(users_tip, tip, conflict, models)? {
                            Ok(tree) => tree,
                            Err(attempt) => return Ok(Joined::Conflict { files, attempt: Some(attempt) }),
                        }
                    }
                }
            }
        };
        let commit = if style.squashes {
            git.commit_as(style.author, &tree, &[users_tip], &self.squash_message())?
        } else {
            let message = format!("Merge the tasks of forge run {}\n", self.run.state.name);
            git.commit_as(style.author, &tree, &[users_tip, tip], &message)?
        };
        let (users_tip, tip) = (users_tip.to_owned(), tip.to_owned());
        self.run.state.integration = Some(Candidate { users_tip, tip, commit: commit.clone(), style });
        self.run.save().map(|()| Joined::Commit(commit))
    }

    /// The run's latest squash, if the user's branch holds it.
    fn squash_in(&self, users_tip: &str) -> Result<Option<Candidate>> {
        let (git, Some(squashed)) = (&self.repository.git, &self.run.state.squashed) else { return Ok(None) };
        // One that the user has taken back may have been pruned.
        let exists = git.resolve(&format!("{}^{{commit}}", squashed.commit))?.is_some();
        Ok(if exists && git.is_ancestor(&squashed.commit, users_tip)? { Some(squashed.clone()) } else { None })
    }

    fn squash_message(&self) -> String {
        let run = &self.run;
        let merged: Vec<usize> = run.indexes().filter(|&index| run.is_merged(index)).collect();
        let subjects: Vec<String> = merged.iter().map(|&index| run.settings.tasks[index].subject()).collect();
        let list: String = subjects.iter().map(|subject| format!("- {subject}\n")).collect();
        // A goal is not met while a task is missing.
        match (run.goal_of(0).filter(|_| merged.len() == run.settings.tasks.len()), &subjects[..]) {
            (Some(goal), _) => format!("{}\n\n{list}", goal.trim()),
            (None, [only]) => format!("{only}\n"),
            (None, _) => format!("Do {}\n\n{list}", forge_wording::count(merged.len(), "task")),
        }
    }

    /// A section for each, with its prompt.
    pub(super) fn merged_tasks(&self) -> String {
        let merged = self.run.indexes().filter(|&index| self.run.is_merged(index));
        let tasks = merged.map(|index| &self.run.settings.tasks[index]);
        tasks.map(|task| format!("## {}\n\n{}", task.id, task.prompt.trim())).collect::<Vec<_>>().join("\n\n")
    }

    /// A verdict on a commit stands. A review that gave none is made again.
    fn final_review(&self, reviewer: &Agent, users_tip: &str, commit: &str) -> Result<Review> {
        let (session, git) = (self.session, &self.repository.git);
        let subject = Subject {
            label: LABEL,
            task: &format!(
                "These tasks were done apart and then merged. Judge them together.\n\n{}",
                self.merged_tasks()
            ),
            background: "",
            files: &[],
            checks: &[],
            cautions: &[],
            origin: users_tip,
            source: git.clone(),
            start: users_tip,
            tree: &git.tree_of(commit)?,
            patch: &git.patch(users_tip, commit, true)?,
            watched: None,
            with_packet: true,
        };
        let mut number = 1;
        loop {
            let directory = self.run.directory.join("final-review").join(format!("{commit}-{number}"));
            let (recorder, agent, role) = (&session.recorder, session.equip(reviewer.clone()), Role::FinalReviewer);
            let slot = Slot { session, recorder, directory, agent, role, isolation: None };
            match subject.recall(&slot)? {
                Some(review) if matches!(review.verdict, Some(Verdict::Pass | Verdict::Fail)) => return Ok(review),
                Some(_) => number += 1,
                None => {
                    let review = session.patiently(LABEL, || subject.review(&slot));
                    session.progress().finish(LABEL);
                    return Ok(review?);
                }
            }
        }
    }

    fn require_clean(&self, head: &Head) -> Result<()> {
        if head.branch.is_none() {
            return Err(Error::input("--apply needs a branch to move, and HEAD is detached"));
        } else if self.repository.is_dirty(false)? {
            return Err(Error::input("--apply needs a clean tree; commit or stash your edits first"));
        }
        Ok(())
    }

    /// Git refuses to overwrite a file that it does not track, even an ignored one.
    fn fast_forward(&self, verified: &Head, commit: &str) -> Result<()> {
        if self.repository.git.head()? != *verified {
            return Err(Error::stale("your branch moved while the merge was being verified; integrate again"));
        }
        self.require_clean(verified)?;
        let options = ["--no-squash", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"];
        self.repository.git.command(&[&["merge", "--quiet", "--ff-only"], &options[..], &[commit]].concat()).run()
    }

    fn record_integration(&self, commit: &str, head: &Head, applied: bool) {
        let integration = Action::Integration { commit: commit.to_owned(), branch: head.branch_name(), applied };
        self.session.recorder.record(integration);
    }
}

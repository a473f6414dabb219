//! Joins a run's merged tasks with the user's tip, on a branch of forge's. Start at [`integrate`].

use std::path::Path;

use forge_harness::Agent;
use forge_recorder::events::Action;
use forge_records::{Error, Exit, Result};
use forge_roles::{Finding, Role, TaskStatus, Verdict, VerifyResult};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Runner,
    report::Report,
    run::{Candidate, Integrated},
    verify::{Verification, VerifyCommand},
};
use crate::{
    attempt::{Review, Slot, Subject},
    git::Head,
    session::{Surroundings, require_no_credential},
};

const LABEL: &str = "(final review)";

pub struct Integrate {
    /// Whether the user's branch is moved to a merge that passes.
    pub apply: bool,
    /// Whether it is moved even if nothing could verify the merge.
    pub unverified: bool,
    /// The run's verify command from now on.
    pub verify: Option<String>,
    /// Leave to run the checks, if the run has none.
    pub allow_checks: bool,
    pub final_review: bool,
    pub may_execute: bool,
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

pub fn integrate(path: &Path, request: Integrate, surroundings: &Surroundings, report: &mut Report) -> Result<Exit> {
    require_no_credential("--verify", request.verify.as_deref())?;
    let (directory, mut run) = super::reopen(path)?;
    if run.is_solo() {
        return Err(Error::input("a solo run works in your tree, so it has nothing to integrate"));
    }
    let options = &run.settings.options;
    let model = options.models.file.reviewer.as_ref().unwrap_or(&run.state.assignments[0].reviewer);
    let reviewer = request.final_review.then(|| options.agent(model, forge_harness::Role::Reviewer)).transpose()?;
    let may_check = options.allow_checks || request.allow_checks;
    if let Some(line) = &request.verify {
        run.state.verify = VerifyCommand::of_line(line).map(Some)?;
    }
    let needs_checks = request.allow_checks || (may_check && request.apply && !request.unverified);
    super::require_execute(
        request.may_execute || !(reviewer.is_some() || run.state.verify.is_some() || needs_checks),
        false,
    )?;
    super::preflight(reviewer.as_slice(), surroundings)?;
    Runner::drive(&directory, run, reviewer.as_slice(), surroundings, |runner| {
        let integration = runner.integrate(&request, may_check && request.may_execute, reviewer.as_ref())?;
        runner.run.state.integrated =
            runner.run.integration_tip().map(|tip| Integrated { tip, status: integration.status });
        runner.run.save()?;
        report.integration(&integration)?;
        let is_good = matches!(integration.status, IntegrationStatus::Ready | IntegrationStatus::Applied);
        Ok(if is_good { Exit::Done } else { Exit::Failed })
    })
}

impl Runner<'_> {
    fn integrate(&mut self, request: &Integrate, may_check: bool, reviewer: Option<&Agent>) -> Result<Integration> {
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
        };
        if git.is_ancestor(&tip, &users_tip)? {
            // An earlier command applied it, or the user merged it by hand.
            let earlier = self.run.state.integration.as_ref().filter(|candidate| candidate.tip == tip);
            let commit = match earlier {
                Some(earlier) if git.is_ancestor(&earlier.commit, &users_tip)? => earlier.commit.clone(),
                _ => tip,
            };
            self.record_integration(&commit, &head, true);
            return Ok(Integration { commit: Some(commit), ..result });
        }
        if applies {
            self.require_clean(&head)?;
        }
        let commit = match self.candidate(&users_tip, &tip)? {
            Ok(commit) => commit,
            Err(conflicts) => return Ok(Integration { status: IntegrationStatus::Conflict, conflicts, ..result }),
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
            self.fast_forward(&head, &commit)?;
        }
        self.record_integration(&commit, &head, applies);
        Ok(Integration {
            status: if applies { IntegrationStatus::Applied } else { IntegrationStatus::Ready },
            ..result
        })
    }

    /// The merge commit, or the files that conflict. The same two tips keep their commit, and so its verification.
    fn candidate(&mut self, users_tip: &str, tip: &str) -> Result<Result<String, Vec<String>>> {
        let state = &mut self.run.state;
        if let Some(earlier) = state.integration.as_ref().filter(|it| it.users_tip == users_tip && it.tip == tip) {
            return Ok(Ok(earlier.commit.clone()));
        }
        let merged = self.repository.merge(users_tip, tip)?;
        if let Some(conflicts) = merged.conflicts {
            return Ok(Err(conflicts));
        }
        let message = format!("Merge the tasks of forge run {}\n", state.name);
        let commit = self.repository.git.commit(&merged.tree, &[users_tip, tip], &message)?;
        state.integration =
            Some(Candidate { users_tip: users_tip.to_owned(), tip: tip.to_owned(), commit: commit.clone() });
        self.run.save().map(|()| Ok(commit))
    }

    /// A verdict on a commit stands. A review that gave none is made again.
    fn final_review(&self, reviewer: &Agent, users_tip: &str, commit: &str) -> Result<Review> {
        let (session, git, statuses) = (self.session, &self.repository.git, self.run.statuses());
        let merged = self.run.settings.tasks.iter().zip(statuses).filter(|(_, status)| *status == TaskStatus::Merged);
        let tasks: Vec<String> = merged.map(|(task, _)| format!("## {}\n\n{}", task.id, task.prompt.trim())).collect();
        let subject = Subject {
            label: LABEL,
            task: &format!(
                "These tasks were done apart and then merged. Judge them together.\n\n{}",
                tasks.join("\n\n")
            ),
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

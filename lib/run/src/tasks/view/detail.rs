//! All that a run holds of one task. Start at [`Detail::of`].

use std::{fs, path::PathBuf};

use forge_harness::{PROMPT_FILE, STREAM_FILE};
use forge_provider::Usage;
use forge_records::Result;
use forge_roles::{Finding, Model, ModelName, Role, TaskStatus, Verdict};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    attempt::{Attempt, Called, CheckResult, Review, Work},
    directory,
    tasks::{Task, report::TaskResult, run::Run},
};

#[derive(Serialize, JsonSchema)]
pub struct Detail {
    pub task: Task,
    pub result: TaskResult,
    /// The latest diff, which holds the work of all attempts.
    pub patch: Option<String>,
    /// The oldest first.
    pub attempts: Vec<AttemptDetail>,
    /// Of all calls. A count that any call lacks is absent.
    pub usage: Usage,
    pub next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct AttemptDetail {
    pub number: u32,
    /// Null until it ends.
    pub status: Option<TaskStatus>,
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    pub checks: Vec<CheckResult>,
    /// The calls that ended, in the order of time.
    pub calls: Vec<CallDetail>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallDetail {
    pub role: Role,
    /// Null for a review that was set aside, if the harness did not name its model.
    pub model: Option<String>,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    pub duration_ms: Option<u64>,
    pub usage: Usage,
    pub verdict: Option<Verdict>,
    /// The files that it is known to have read.
    pub reads: Vec<String>,
    pub answer: Option<String>,
    pub prompt: PathBuf,
    /// Every event of the call, as the agent printed it.
    pub stream: PathBuf,
}

impl Detail {
    pub(super) fn of(run: &Run, index: usize, status: TaskStatus) -> Result<Self> {
        let (result, mut attempts) = (TaskResult::of(run, index, status), Vec::new());
        if let Some(work) = &run.works[index] {
            let shadow = run.settings.options.shadow.as_ref().map(|shadow| &shadow.model);
            for attempt in work.earlier.iter().chain([&work.attempt]) {
                attempts.push(AttemptDetail::of(work, attempt, shadow)?);
            }
        }
        let calls = attempts.iter().flat_map(|attempt| &attempt.calls);
        Ok(Self {
            task: run.settings.tasks[index].clone(),
            patch: result.diff.as_deref().map(directory::read_text).transpose()?,
            usage: calls.map(|call| call.usage).reduce(Usage::plus).unwrap_or_default(),
            next: run.next_for(index, status),
            result,
            attempts,
        })
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &CallDetail> {
        self.attempts.iter().flat_map(|attempt| &attempt.calls)
    }
}

impl AttemptDetail {
    fn of(work: &Work, attempt: &Attempt, shadow: Option<&Model>) -> Result<Self> {
        let mut calls = Vec::new();
        if let Some(called) = &attempt.called {
            calls.push(CallDetail::of(Role::Worker, Some(&attempt.worker), called, None));
        }
        for entry in fs::read_dir(work.directory_of(attempt)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let role = match name.split_once('-') {
                Some(("review", _)) => Role::Reviewer,
                Some(("shadow", _)) => Role::ShadowReviewer,
                _ => continue,
            };
            let Some(review) = Review::load(&entry.path())? else { continue };
            let model = match role {
                Role::Reviewer => attempt.reviewer.as_ref().filter(|_| name == attempt.directory_of(role)),
                _ => shadow,
            };
            calls.push(CallDetail::of(role, model, &review.called, review.verdict));
        }
        calls.sort_by_key(|call| call.started_at);
        let ending = attempt.ending.as_ref();
        Ok(Self {
            number: attempt.number,
            status: ending.map(|ending| ending.status),
            reason: ending.and_then(|ending| ending.reason.clone()),
            findings: attempt.findings().to_vec(),
            checks: attempt.checks.clone().unwrap_or_default(),
            calls,
        })
    }
}

impl CallDetail {
    fn of(role: Role, model: Option<&Model>, called: &Called, verdict: Option<Verdict>) -> Self {
        let reply = &called.reply;
        let mut reads: Vec<String> = reply.reads.iter().flatten().map(|read| read.path.clone()).collect();
        reads.sort();
        reads.dedup();
        Self {
            role,
            model: model.map(|model| ModelName::from(model).to_string()).or_else(|| reply.model.clone()),
            started_at: called.started_at,
            duration_ms: reply.duration_ms,
            usage: reply.usage,
            verdict,
            reads,
            answer: reply.answer.clone(),
            prompt: called.records.join(PROMPT_FILE),
            stream: called.records.join(STREAM_FILE),
        }
    }

    /// Such as `reviewer claude/opus: PASS, 12 s, 9,000 tokens in and 400 out`.
    pub(super) fn headline(&self) -> String {
        let mut facts = Vec::from_iter(self.verdict.map(|verdict| verdict.to_string()));
        facts.extend(self.duration_ms.map(time));
        facts.push(tokens(self.usage));
        let role = self.role.to_string().replace('_', " ");
        format!("{role} {}: {}", self.model.as_deref().unwrap_or("of an earlier review"), facts.join(", "))
    }
}

pub(super) fn tokens(usage: Usage) -> String {
    match (usage.input_tokens, usage.output_tokens) {
        (Some(input), Some(output)) => format!("{input} tokens in and {output} out"),
        _ => "tokens not reported".to_owned(),
    }
}

pub(super) fn time(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0..10 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        seconds @ 10..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}

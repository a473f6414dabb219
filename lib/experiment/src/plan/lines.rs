//! Runs as a runner takes them: each whole by itself. Start at [`RunLine::read_all`].

use std::path::Path;

use forge_lookup::binding::Binding;
use forge_pack::cases::Oracle;
use forge_records::{
    Error, Result,
    typed::{Document, Problems},
    values::{Digest, Name, Word},
};
use forge_roles::Model;
use rustc_hash::FxHashSet;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    Arm, Plan, REPETITIONS, execution_digest,
    read::{DOES_NOT_RECOMPUTE, check_work, describe},
    records::{RunRecord, WorkerInput, check_base},
    run_id,
};
use crate::{
    LARGEST_RECORDS, canonical,
    observation::{Observation, RunStatus},
};

/// A run whose digests recompute, as far as they can without its case.
pub struct RunLine {
    pub plan_id: Digest,
    pub binding: Binding,
    pub case_id: Word,
    pub repetition: u32,
    pub arm: Arm,
    pub task_digest: Digest,
    pub execution_digest: Digest,
    pub run_id: Digest,
    pub base: Option<Word>,
    pub oracle: Option<Oracle>,
    pub worker_input: WorkerInput,
}

impl RunLine {
    /// Reads run lines of one plan, or a whole plan in any of its forms. `-` is standard input.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase", expecting = "a run line or a plan")]
        struct Shape {
            worker_input: Option<IgnoredAny>,
            run_id: Option<IgnoredAny>,
        }
        let document = Document::read(path, LARGEST_RECORDS)?;
        let Some(first) = document.pieces()?.first().copied() else {
            return Err(Error::input(format!(
                "{} holds no run; pipe `forge-bench-plan --runs-of` in",
                document.name()
            )));
        };
        let Shape { worker_input, run_id } = document.decode_unchecked(first.get())?;
        if worker_input.or(run_id).is_some() {
            return Self::all_in(&document);
        }
        let mut lines = Vec::new();
        Plan::in_document(&document)?.write_runs(&mut lines)?;
        Self::all_in(&Document::from_reader(document.name(), &*lines, lines.len() as u64)?)
    }

    /// An observation with the fields that are copied from the plan, and no more.
    pub fn observation(&self, worker_id: Name, status: RunStatus) -> Observation {
        let (plan_id, run_id, binding) = (self.plan_id.clone(), self.run_id.clone(), self.binding.clone());
        let (task, execution) = (self.task_digest.clone(), self.execution_digest.clone());
        Observation::new(plan_id, run_id, binding, task, execution, self.worker_input.model.clone(), worker_id, status)
    }

    /// The prompt without the arm's own instructions, which would tell a reviewer the arm.
    pub fn task(&self) -> &str {
        let WorkerInput { prompt, instructions, .. } = &self.worker_input;
        instructions.as_ref().and_then(|text| prompt.strip_suffix(text)?.strip_suffix("\n\n")).unwrap_or(prompt)
    }

    /// The model of both arms, if they cannot differ in that.
    pub fn common_model(&self) -> Option<&Model> {
        (!self.arm.is_defined_by_plan()).then_some(&self.worker_input.model)
    }

    /// The run in words.
    pub fn name(&self) -> String {
        describe(&self.case_id, self.repetition, self.arm)
    }

    fn all_in(document: &Document) -> Result<Vec<Self>> {
        let (mut runs, mut seen) = (Vec::<Self>::new(), FxHashSet::default());
        for piece in document.pieces()? {
            let record: RunRecord<WorkerInput> = document.decode_unchecked(piece.get())?;
            document.check(piece.get(), |problems| {
                problems.require("type", record.r#type.as_deref().is_none_or(|kind| kind == "run"), "must be \"run\"");
                problems.require("planId", record.plan_id.is_some(), "is missing");
                problems.require("binding", record.binding.is_some(), "is missing");
            })?;
            let Some(run) = Self::of(record) else { continue };
            document.check(piece.get(), |problems| run.check(runs.first().unwrap_or(&run), problems))?;
            if seen.insert(run.run_id.clone()) {
                runs.push(run);
            }
        }
        Ok(runs)
    }

    fn of(record: RunRecord<WorkerInput>) -> Option<Self> {
        let RunRecord { case_id, repetition, arm, task_digest, execution_digest, run_id, worker_input, .. } = record;
        let (plan_id, binding) = (record.plan_id?, record.binding?);
        let (base, oracle) = (record.base, record.oracle);
        Some(Self {
            plan_id,
            binding,
            case_id,
            repetition,
            arm,
            task_digest,
            execution_digest,
            run_id,
            base,
            oracle,
            worker_input,
        })
    }

    fn check(&self, first: &Self, problems: &mut Problems) {
        const ONE_PLAN: &str = "is not that of the first run; give the runs of one plan at a time";
        let Self { binding, task_digest, worker_input: input, .. } = self;
        problems.field("planId", &self.plan_id);
        problems.require("planId", self.plan_id == first.plan_id, ONE_PLAN);
        problems.require("binding", *binding == first.binding, ONE_PLAN);
        problems.field("caseId", &self.case_id);
        problems.require("repetition", REPETITIONS.contains(&self.repetition), "must be 1 to 10");
        problems.inside("workerInput", |problems| {
            problems.field("scope", &input.scope);
            problems.field("model", &input.model);
            problems.require("model", self.common_model() == first.common_model(), ONE_PLAN);
            check_work(input, self.arm, self.base.is_none().then_some(binding), problems);
        });
        let (base, oracle) = (self.base.as_ref(), self.oracle.as_ref());
        check_base(base, problems);
        problems.field("oracle", &self.oracle);
        let holds =
            self.execution_digest == execution_digest(binding, task_digest, &canonical::text(input), base, oracle);
        problems.require("executionDigest", holds, DOES_NOT_RECOMPUTE);
        let holds = self.run_id == run_id(&canonical::text(binding), task_digest, self.arm, self.repetition);
        problems.require("runId", holds, DOES_NOT_RECOMPUTE);
    }
}

//! Paired runs, and the digests that tie each to its case and tree. Start at [`Plan::make`] and [`Plan::read`].

mod arms;
mod lines;
mod read;
pub mod records;
mod write;

use forge_lookup::binding::Binding;
use forge_pack::{
    Options, Packer, Packet, Task,
    cases::{Case, Oracle},
};
use forge_rank::history::History;
use forge_records::{
    Error, Result,
    values::{Digest, Id, List, RelativePath, Word, entries},
};
use forge_roles::Model;
use forge_select::checks::{self, Execution, Suggestion};
use forge_store::Map;
use rayon::prelude::*;
use serde_json::value::RawValue;

use self::records::{Authorization, Comparison, Kind, PlanRecord, RunRecord, WorkerInput};
use crate::{
    baseline::Baseline,
    canonical::{self, Canonical},
};

pub(crate) use self::read::compare_models;
pub use self::{
    arms::{Arm, ArmDefinition, Arms},
    lines::RunLine,
    records::REPETITIONS,
};

/// A plan that holds together: it was made here, or was read and passed every check.
pub struct Plan {
    pub id: Digest,
    pub binding: Binding,
    pub model: Model,
    /// Without them, the arms differ only by the packet.
    pub arms: Option<Arms>,
    pub repetitions: u32,
    pub cases: Vec<Case>,
    pub(crate) runs: Vec<Run>,
    assignments: Vec<Assignment>,
}

pub(crate) struct Run {
    pub id: Digest,
    pub repetition: u32,
    assignment: usize,
}

/// What the runs of one case in one arm share.
pub(crate) struct Assignment {
    /// An index into the plan's cases.
    pub case: usize,
    pub arm: Arm,
    pub task_digest: Digest,
    pub execution_digest: Digest,
    pub check_ids: Vec<Id>,
    /// Canonical.
    worker_input: Box<RawValue>,
}

/// What a plan is asked for.
pub struct Request {
    pub cases: Vec<Case>,
    pub model: Model,
    pub arms: Option<Arms>,
    pub repetitions: u32,
    pub packets: Options,
}

/// What the map of a case's start offers its workers.
pub struct Guidance {
    checks: Vec<Suggestion>,
    packet: Packet,
}

impl Guidance {
    pub fn of(case: &Case, map: &Map, packer: &Packer, packets: Options) -> Result<Self> {
        let task =
            checks::Task { scope: scope_of(case).iter().map(ToString::to_string).collect(), ..Default::default() };
        let checks = checks::for_task(&map.graph, &task)?.items;
        Ok(Self { checks, packet: packer.pack(&Task { id: None, ..case.task() }, packets)? })
    }

    fn input(&self, case: &Case, arm: &ArmDefinition, model: &Model) -> WorkerInput {
        let model = arm.model.as_ref().unwrap_or(model).clone();
        let mut input = WorkerInput::new(arm.prompt(&case.query), scope_of(case), self.checks.clone(), model);
        input.instructions = arm.instructions.clone();
        if arm.has_packet() {
            input.repository_context = serde_json::to_value(&self.packet).and_then(serde_json::from_value).ok();
        }
        input
    }
}

impl Plan {
    /// `map` must be current, and made without the files that `baseline` withholds. A case that has a base of its own
    /// gets nothing from that map: `at_base` is asked, with the case and that commit.
    pub fn make(
        request: Request,
        map: &Map,
        baseline: &Baseline,
        history: &History,
        at_base: impl Fn(&Case, &str) -> Result<Guidance> + Sync,
    ) -> Result<Self> {
        let Request { mut cases, model, arms, repetitions, packets } = request;
        cases.iter_mut().for_each(|case| case.r#type = None);
        let (binding, packer) = (baseline.binding(map)?, Packer::new(map, history).without_runtime_facts());
        let sides = Arms::of_plan(arms.as_ref());
        let both_arms = |(index, case): (usize, &Case)| {
            let guidance = match &case.base {
                Some(base) => at_base(case, base)?,
                None => Guidance::of(case, map, &packer, packets)?,
            };
            Ok(sides.each_ref().map(|(arm, definition)| {
                Assignment::new(&binding, (index, case), *arm, guidance.input(case, definition, &model))
            }))
        };
        // Each base takes a checkout and a map, and mapping uses every core by itself.
        let pairs: Vec<Result<_>> = if cases.iter().any(|case| case.base.is_some()) {
            cases.iter().enumerate().map(both_arms).collect()
        } else {
            cases.par_iter().enumerate().map(both_arms).collect()
        };

        let (mut assignments, mut runs, bound) = (Vec::new(), Vec::new(), canonical::text(&binding));
        for (index, (case, pair)) in cases.iter().zip(pairs).enumerate() {
            let name_case = |error: Error| Error { message: format!("case {:?}: {error}", case.id.0), ..error };
            assignments.extend(pair.map_err(name_case)?);
            let (without, with) = (2 * index, 2 * index + 1);
            for repetition in 1..=repetitions {
                // Each arm goes first equally often, so that neither gains from a provider's warm cache.
                let order = if (index + repetition as usize) % 2 == 1 { [without, with] } else { [with, without] };
                runs.extend(order.map(|assignment| Run {
                    id: assignments[assignment].run_id(&bound, repetition),
                    repetition,
                    assignment,
                }));
            }
        }
        let plan = Self { id: Digest(String::new()), binding, model, arms, repetitions, cases, runs, assignments };
        Ok(Self { id: plan.digest(), ..plan })
    }

    /// Each arm with its definition, the control first.
    pub(crate) fn sides(&self) -> [(Arm, ArmDefinition); 2] {
        Arms::of_plan(self.arms.as_ref())
    }

    /// The model of the control, at 0, or of the treatment.
    pub(crate) fn model_of(&self, side: usize) -> &Model {
        self.arms.as_ref().and_then(|arms| arms.0[side].model.as_ref()).unwrap_or(&self.model)
    }

    pub(crate) fn assignment(&self, run: &Run) -> &Assignment {
        &self.assignments[run.assignment]
    }

    /// The indices of the runs, the control's first, for each case and then each repetition.
    pub(crate) fn pairs(&self) -> Vec<[usize; 2]> {
        let mut order: Vec<usize> = (0..self.runs.len()).collect();
        order.sort_by_key(|&index| {
            let (run, assignment) = (&self.runs[index], self.assignment(&self.runs[index]));
            (assignment.case, run.repetition, assignment.arm)
        });
        order.as_chunks().0.to_vec()
    }

    /// What `planId` must be.
    fn digest(&self) -> Digest {
        let runs = self.runs.par_iter().map(|run| {
            let mut fields = Canonical::fields_of(&self.run_record(run, ()));
            fields.insert("workerInput".to_owned(), Canonical::Shared(&self.assignment(run).worker_input));
            Canonical::Object(fields)
        });
        let mut fields = Canonical::fields_of(&self.record::<()>(None));
        fields.remove("planId");
        fields.insert("runs".to_owned(), Canonical::Array(runs.collect()));
        Canonical::Object(fields).digest()
    }

    fn record<T>(&self, runs: Option<Vec<T>>) -> PlanRecord<T> {
        PlanRecord {
            r#type: None,
            stream: None,
            version: 1,
            root: None,
            kind: Kind::RepositoryAgentBenchmarkPlan,
            plan_id: self.id.clone(),
            binding: self.binding.clone(),
            model: self.model.clone(),
            arms: self.arms.clone(),
            repetitions: self.repetitions,
            execution: Execution::NotExecuted,
            authorization: Authorization::ExternalRunnerRequired,
            comparison: if self.arms.is_some() { Comparison::Arms } else { Comparison::MapsOnly },
            cases: List(self.cases.clone()),
            runs,
        }
    }

    fn run_record<T>(&self, run: &Run, worker_input: T) -> RunRecord<T> {
        let assignment = self.assignment(run);
        let case = &self.cases[assignment.case];
        RunRecord {
            r#type: None,
            plan_id: None,
            binding: None,
            case_id: case.id.clone(),
            repetition: run.repetition,
            arm: assignment.arm,
            task_digest: assignment.task_digest.clone(),
            execution_digest: assignment.execution_digest.clone(),
            run_id: run.id.clone(),
            base: case.base.clone(),
            oracle: case.oracle.clone(),
            worker_input,
        }
    }
}

impl Assignment {
    fn new(binding: &Binding, (index, case): (usize, &Case), arm: Arm, mut input: WorkerInput) -> Self {
        let worker_input = canonical::text(&input);
        input.repository_context = None;
        let task_digest =
            Canonical::object([("case", Canonical::of(case)), ("common", Canonical::of(&input))]).digest();
        let execution_digest =
            execution_digest(binding, &task_digest, &worker_input, case.base.as_ref(), case.oracle.as_ref());
        let check_ids = input.checks.into_iter().map(|check| check.id).collect();
        Self { case: index, arm, task_digest, execution_digest, check_ids, worker_input }
    }

    /// `binding` is canonical.
    fn run_id(&self, binding: &RawValue, repetition: u32) -> Digest {
        run_id(binding, &self.task_digest, self.arm, repetition)
    }
}

/// `worker_input` is canonical.
fn execution_digest(
    binding: &Binding,
    task_digest: &Digest,
    worker_input: &RawValue,
    base: Option<&Word>,
    oracle: Option<&Oracle>,
) -> Digest {
    let fields = [
        ("binding", Some(Canonical::of(binding))),
        ("taskDigest", Some(Canonical::of(task_digest))),
        ("workerInput", Some(Canonical::Shared(worker_input))),
        ("base", base.map(Canonical::of)),
        ("oracle", oracle.map(Canonical::of)),
    ];
    Canonical::Object(fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()).digest()
}

/// `binding` is canonical.
fn run_id(binding: &RawValue, task_digest: &Digest, arm: Arm, repetition: u32) -> Digest {
    let run = Canonical::object([
        ("binding", Canonical::Shared(binding)),
        ("taskDigest", Canonical::of(task_digest)),
        ("arm", Canonical::of(&arm)),
        ("repetition", Canonical::of(&repetition)),
    ]);
    run.digest()
}

fn scope_of(case: &Case) -> List<RelativePath, 1, 200> {
    match entries(&case.scope) {
        [] => List(vec![".".into()]),
        scope => List(scope.to_vec()),
    }
}

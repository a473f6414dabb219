//! Reads a plan in any of its forms, and refuses one that does not hold together. Start at [`Plan::read`].

use std::path::Path;

use forge_lookup::binding::Binding;
use forge_pack::cases::Case;
use forge_records::{
    Error, Result,
    stream::{Line, Reader, Stream},
    typed::{Document, Problems},
};
use forge_roles::Model;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, value::RawValue};

use super::{
    Arm, Assignment, Plan, Run,
    records::{PlanRecord, RunRecord, WorkerInput, check_suggestions},
    scope_of,
};
use crate::{LARGEST_RECORDS, canonical, evidence::in_record};

const UNKNOWN: &str = "is an unknown field here";
pub(super) const DOES_NOT_RECOMPUTE: &str = "is not the digest of what it covers";

/// The text of a plan's own fields, and of each of its runs.
struct Parts<'a> {
    head: &'a str,
    /// `None` where the head holds the runs.
    lines: Option<Vec<&'a RawValue>>,
}

/// A run as it was written.
struct Written<'a> {
    text: &'a str,
    record: RunRecord<&'a RawValue>,
}

impl Plan {
    /// Reads the stream, the single object, or an object that holds it under `plan`. `-` is standard input.
    pub fn read(path: &Path) -> Result<Self> {
        Self::in_document(&Document::read(path, LARGEST_RECORDS)?)
    }

    pub(super) fn in_document(document: &Document) -> Result<Self> {
        let Parts { head, lines } = Parts::of(document)?;
        let record: PlanRecord<&RawValue> = document.decode(head)?;
        let is_stream = lines.is_some();
        document.check(head, |problems| check_form(&record, is_stream, problems))?;

        let PlanRecord { plan_id: id, binding, model, arms, repetitions, cases, runs, .. } = record;
        let mut plan =
            Self { id, binding, model, arms, repetitions, cases: cases.0, runs: vec![], assignments: vec![] };
        let texts = lines.or(runs).unwrap_or_default();
        let written = in_order(texts.par_iter().enumerate().map(|(index, text)| {
            let record = document.decode_unchecked(text.get());
            let record = record.map_err(|error| in_record(error, &format!("run {}", index + 1)))?;
            Ok(Written { text: text.get(), record })
        }))?;
        plan.take_runs(document, &written)?;
        plan.check_runs(document, &written, is_stream)?;
        document.check(head, |problems| plan.check_completeness(problems))?;
        plan.check_pairs(document, &written)?;
        document.check(head, |problems| problems.require("planId", plan.id == plan.digest(), DOES_NOT_RECOMPUTE))?;
        Ok(plan)
    }

    /// Repetitions share their `workerInput`, so each distinct one is decoded and hashed only once.
    fn take_runs(&mut self, document: &Document, written: &[Written]) -> Result<()> {
        let cases: FxHashMap<_, _> = self.cases.iter().enumerate().map(|(index, case)| (&case.id, index)).collect();
        let (mut known, mut firsts) = (FxHashMap::default(), Vec::new());
        for run in written {
            let RunRecord { case_id, arm, worker_input, run_id, repetition, .. } = &run.record;
            let case = cases.get(case_id).copied();
            run.check(document, |problems| problems.require("caseId", case.is_some(), "names no case of the plan"))?;
            let case = case.unwrap_or_default();
            let assignment = *known.entry((case, *arm, worker_input.get())).or_insert_with(|| {
                firsts.push((case, run));
                firsts.len() - 1
            });
            self.runs.push(Run { id: run_id.clone(), repetition: *repetition, assignment });
        }
        self.assignments = in_order(firsts.into_par_iter().map(|(index, run)| {
            let (case, arm) = (&self.cases[index], run.record.arm);
            let input = document.decode_unchecked(run.record.worker_input.get());
            let input = input.map_err(|error| in_record(error, &format!("the workerInput of {}", run.name())))?;
            run.check(document, |problems| {
                problems.inside("workerInput", |problems| self.check_input(&input, case, arm, problems));
            })?;
            Ok(Assignment::new(&self.binding, (index, case), arm, input))
        }))?;
        Ok(())
    }

    fn check_input(&self, input: &WorkerInput, case: &Case, arm: Arm, problems: &mut Problems) {
        let (_, definition) = &self.sides()[arm.side()];
        problems.require("prompt", input.prompt == definition.prompt(&case.query), "differs from the case's query");
        problems.require("instructions", input.instructions == definition.instructions, "differ from the arm's");
        problems.require("scope", input.scope == scope_of(case), "differs from the case's scope");
        problems.inside("model", |problems| compare_models(&input.model, self.model_of(arm.side()), problems));
        if arm.is_defined_by_plan() {
            let agrees = input.repository_context.is_some() == definition.has_packet();
            problems.require("repositoryContext", agrees, "must be there if the arm has a packet, and only then");
        }
        check_work(input, arm, case.base.is_none().then_some(&self.binding), problems);
    }

    fn check_runs(&self, document: &Document, written: &[Written], is_stream: bool) -> Result<()> {
        let binding = canonical::text(&self.binding);
        let mut seen = FxHashMap::default();
        for (number, (run, text)) in (1..).zip(self.runs.iter().zip(written)) {
            let (assignment, record) = (self.assignment(run), &text.record);
            text.check(document, |problems| {
                self.check_run_form(record, is_stream, problems);
                let case = &self.cases[assignment.case];
                problems.require("base", record.base == case.base, "differs from the case's");
                problems.require("oracle", record.oracle == case.oracle, "differs from the case's");
                problems.require(
                    "arm",
                    record.arm.is_defined_by_plan() == self.arms.is_some(),
                    "is no arm of the plan",
                );
                let is_planned = (1..=self.repetitions).contains(&run.repetition);
                problems.require("repetition", is_planned, "is not among the plan's repetitions");
                problems.require("taskDigest", record.task_digest == assignment.task_digest, DOES_NOT_RECOMPUTE);
                let holds = record.execution_digest == assignment.execution_digest;
                problems.require("executionDigest", holds, DOES_NOT_RECOMPUTE);
                problems.require("runId", run.id == assignment.run_id(&binding, run.repetition), DOES_NOT_RECOMPUTE);
                if let Some(earlier) = seen.insert(&run.id, number) {
                    problems.inside("runId", |problems| problems.add(format!("repeats that of run {earlier}")));
                }
            })?;
        }
        Ok(())
    }

    fn check_run_form(&self, record: &RunRecord<&RawValue>, is_stream: bool, problems: &mut Problems) {
        if is_stream {
            problems.require("planId", record.plan_id.as_ref() == Some(&self.id), "must be that of the header");
            problems.require("binding", record.binding.as_ref() == Some(&self.binding), "must be that of the header");
        } else {
            problems.require("type", record.r#type.is_none(), UNKNOWN);
            problems.require("planId", record.plan_id.is_none(), UNKNOWN);
            problems.require("binding", record.binding.is_none(), UNKNOWN);
        }
    }

    fn check_completeness(&self, problems: &mut Problems) {
        let mut counts: FxHashMap<_, usize> = FxHashMap::default();
        for run in &self.runs {
            *counts.entry((self.assignment(run).case, run.repetition, self.assignment(run).arm)).or_default() += 1;
        }
        let arms = self.sides().map(|(arm, _)| arm);
        for (index, case) in self.cases.iter().enumerate() {
            for (repetition, arm) in (1..=self.repetitions).flat_map(|it| arms.map(|arm| (it, arm))) {
                let count = counts.get(&(index, repetition, arm)).copied().unwrap_or(0);
                if count != 1 {
                    let run = describe(&case.id, repetition, arm);
                    problems
                        .inside("runs", |problems| problems.add(format!("must hold {run} once, not {count} times")));
                }
            }
        }
    }

    /// The task's digest covers all of a `workerInput` but the packet. Of arms that the plan defines, all else but the
    /// checks has been compared with the definitions.
    fn check_pairs(&self, document: &Document, written: &[Written]) -> Result<()> {
        self.pairs().into_iter().try_for_each(|[without, with]| {
            let [control, treatment] = [without, with].map(|run| self.assignment(&self.runs[run]));
            let (is_fair, message) = if self.arms.is_some() {
                (control.check_ids == treatment.check_ids, "has other checks than that of the control run")
            } else {
                let message = "differs from that of the without-maps run by more than repositoryContext";
                (control.task_digest == treatment.task_digest, message)
            };
            written[with].check(document, |problems| problems.require("workerInput", is_fair, message))
        })
    }
}

impl Written<'_> {
    fn name(&self) -> String {
        describe(&self.record.case_id, self.record.repetition, self.record.arm)
    }

    fn check(&self, document: &Document, check: impl FnOnce(&mut Problems)) -> Result<()> {
        document.check(self.text, check).map_err(|error| in_record(error, &self.name()))
    }
}

/// Reports what is wrong with an input, whatever its case. A case with a base of its own has no `binding`.
pub(super) fn check_work(input: &WorkerInput, arm: Arm, binding: Option<&Binding>, problems: &mut Problems) {
    check_suggestions(&input.checks, problems);
    problems.inside("repositoryContext", |problems| match (arm, &input.repository_context) {
        (Arm::WithoutMaps | Arm::Control | Arm::Treatment, None) => {}
        (Arm::WithoutMaps, Some(_)) => problems.add("the without-maps arm must have no packet"),
        (Arm::WithMaps, None) => problems.add("the packet of the with-maps arm is missing"),
        (_, Some(packet)) => {
            let is_bound = binding.is_none_or(|it| packet.get("snapshotId").is_some_and(|id| *id == *it.snapshot_id));
            problems.require("snapshotId", is_bound, "is not the snapshot of the plan's binding");
            for answers in ["expectedFiles", "forbiddenFiles", "expectedTests", "forbiddenTests"] {
                problems.require(answers, !packet.contains_key(answers), "gives the case's answers away");
            }
        }
    });
}

pub(super) fn describe(case_id: &str, repetition: u32, arm: Arm) -> String {
    format!("the {arm} run of case {case_id:?}, repetition {repetition}")
}

/// Collects work done on every core. The error is that of the first item, whichever thread failed first.
fn in_order<T: Send>(items: impl IndexedParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    items.collect::<Vec<_>>().into_iter().collect()
}

fn check_form(record: &PlanRecord<&RawValue>, is_stream: bool, problems: &mut Problems) {
    if is_stream {
        problems.require("root", record.root.as_ref() == Some(&record.binding.root), "must be the binding's root");
        problems.require("runs", record.runs.is_none(), UNKNOWN);
    } else {
        problems.require("type", record.r#type.is_none(), UNKNOWN);
        problems.require("stream", record.stream.is_none(), UNKNOWN);
        problems.require("root", record.root.is_none(), UNKNOWN);
        problems.require("runs", record.runs.is_some(), "is missing");
    }
}

impl<'a> Parts<'a> {
    fn of(document: &'a Document) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "a plan")]
        struct Shape<'a> {
            r#type: Option<IgnoredAny>,
            #[serde(borrow)]
            plan: Option<&'a RawValue>,
        }
        let text = document.text();
        match serde_json::Deserializer::from_str(text).into_iter().next() {
            Some(Ok(Shape { plan: Some(_), .. })) => {
                let Shape { plan, .. } = document.decode_unchecked(text)?;
                Ok(Self { head: plan.map_or(text, RawValue::get), lines: None })
            }
            Some(Ok(Shape { r#type: None, .. }) | Err(_)) => Ok(Self { head: text, lines: None }),
            _ => {
                let (envelope, pieces) = rayon::join(|| check_envelope(document), || document.pieces());
                match envelope.and(pieces)?.as_slice() {
                    [head, lines @ .., _end] => Ok(Self { head: head.get(), lines: Some(lines.to_vec()) }),
                    _ => Err(Error::input(format!("{} holds no plan", document.name()))),
                }
            }
        }
    }
}

fn check_envelope(document: &Document) -> Result<()> {
    let mut bytes = document.text().as_bytes();
    let mut reader = Reader::open(&mut bytes, document.name(), Stream::Plan);
    reader.header::<Map<String, Value>>()?;
    // `planId` vouches for the meaning of every line, so a tool on the way may have spelled them differently.
    _ = reader.records(|line: &Line| if line.kind == "run" { Ok(()) } else { Err(line.unexpected()) }, Ok)?;
    reader.require_exhausted()
}

/// Reports each part that is not that of the `planned` model.
pub(crate) fn compare_models(model: &Model, planned: &Model, problems: &mut Problems) {
    const DIFFERS: &str = "differs from the plan's model";
    problems.require("provider", model.provider == planned.provider, DIFFERS);
    problems.require("name", model.name == planned.name, DIFFERS);
    problems.inside("settings", |problems| {
        for (name, value) in &model.settings {
            problems.require(name, planned.settings.get(name) == Some(value), DIFFERS);
        }
        for name in planned.settings.keys() {
            problems.require(name, model.settings.contains_key(name), "is in the plan's model, but missing here");
        }
    });
}

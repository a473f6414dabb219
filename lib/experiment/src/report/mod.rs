//! The comparison of the two arms, and its formats. Start at [`Report::new`].

mod answer;
mod cases;
mod csv;
mod effects;
pub mod gaps;
mod html;
mod outline;
mod results;
mod success;
pub mod text;
mod wording;

use std::{collections::BTreeMap, io::Write};

use forge_lookup::binding::Binding;
use forge_records::{
    Error, Result, stream,
    typed::Document,
    values::{Digest, Id},
};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::results::RunResult;
use self::{
    answer::Answer,
    effects::{CasePairs, Effect},
    results::{Pair, PairStatus, PerMetric, per_metric},
    success::Success,
};
use crate::{evidence, plan::Plan};

const KIND: &str = "repository-agent-benchmark-report";
const EVIDENCE: &str = "external-runner-reported";
const EXECUTION: &str = "not-executed-by-evaluator";

/// The report as one object.
#[derive(Serialize, JsonSchema)]
pub struct Report<'a> {
    #[serde(flatten)]
    summary: Summary<'a>,
    results: Vec<RunResult<'a>>,
    pairs: Vec<Pair<'a>>,
    #[serde(skip)]
    plan: &'a Plan,
    /// What a reader of the answer must also know.
    #[serde(skip)]
    cautions: Vec<String>,
}

/// All of a report but its results and pairs.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary<'a> {
    #[schemars(extend("const" = KIND))]
    kind: &'static str,
    #[schemars(extend("const" = 1))]
    version: u32,
    plan_id: &'a Digest,
    binding: &'a Binding,
    #[schemars(extend("const" = EVIDENCE))]
    evidence: &'static str,
    #[schemars(extend("const" = EXECUTION))]
    execution: &'static str,
    #[schemars(extend("const" = false))]
    identities_authenticated: bool,
    /// The names of the control and the treatment. Fields that say "without maps" and "with maps" are about these.
    arms: [Id; 2],
    answer: Answer<'a>,
    /// Over the comparable pairs.
    metrics: PerMetric<Effect<'a>>,
    comparable_pairs: usize,
    total_pairs: usize,
    /// How many pairs have each status that occurs.
    pair_statuses: BTreeMap<PairStatus, usize>,
    success: Success,
    not_quality_qualified: Unqualified<'a>,
    /// What can and cannot be concluded, in plain words.
    conclusions: Vec<String>,
    limitations: &'static [&'static str],
}

/// The metrics over all pairs whose runs both completed, whether or not they succeeded.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Unqualified<'a> {
    completed_pairs: usize,
    metrics: PerMetric<Effect<'a>>,
}

/// One line of a report.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ReportLine<'a> {
    Result(RunResult<'a>),
    Pair(Pair<'a>),
    Report(Box<Summary<'a>>),
}

impl<'a> Report<'a> {
    /// Fails if any of the observations does not fit the plan or the others.
    pub fn new(plan: &'a Plan, observations: &'a Document) -> Result<Self> {
        let results = evidence::admit(plan, observations)?;
        let pairs: Vec<Pair> = plan.pairs().into_iter().map(|runs| Pair::new(&results, runs)).collect();
        let cases = by_case(plan, &results, &pairs);
        let effects = |least| per_metric(|metric| Effect::new(metric, &cases, least));
        let reaching = |least| pairs.iter().filter(|pair| pair.status >= least).count();
        let mut pair_statuses = BTreeMap::new();
        pairs.iter().for_each(|pair| *pair_statuses.entry(pair.status).or_default() += 1);
        let (arms, success) = (plan.sides().map(|(_, arm)| arm.name), Success::new(&cases));
        let metrics = effects(PairStatus::Comparable);
        let mut summary = Summary {
            kind: KIND,
            version: 1,
            plan_id: &plan.id,
            binding: &plan.binding,
            evidence: EVIDENCE,
            execution: EXECUTION,
            identities_authenticated: false,
            answer: Answer::new(plan, &arms, &cases, &success, &metrics),
            arms,
            metrics,
            comparable_pairs: reaching(PairStatus::Comparable),
            total_pairs: pairs.len(),
            pair_statuses,
            success,
            not_quality_qualified: Unqualified {
                completed_pairs: reaching(PairStatus::COMPLETED),
                metrics: effects(PairStatus::COMPLETED),
            },
            conclusions: Vec::new(),
            limitations: wording::LIMITATIONS,
        };
        let cautions = wording::cautions(&summary, &results);
        summary.conclusions = wording::conclusions(&summary, &cautions);
        Ok(Self { summary, results, pairs, plan, cautions })
    }

    /// A line for each run, a line for each pair, and then the summary.
    pub fn write_lines(&self, output: &mut dyn Write) -> Result<()> {
        fn write(output: &mut dyn Write, kind: &str, record: &impl Serialize) -> Result<()> {
            let mut line = Vec::new();
            stream::encode(&mut line, kind, record);
            output.write_all(&line).map_err(Error::output)
        }
        self.results.iter().try_for_each(|result| write(output, "result", result))?;
        self.pairs.iter().try_for_each(|pair| write(output, "pair", pair))?;
        write(output, "report", &self.summary)
    }

    /// One object on one line.
    pub fn write_object(&self, output: &mut dyn Write) -> Result<()> {
        crate::write_line(output, self)
    }
}

fn by_case<'r, 'a>(plan: &Plan, results: &'r [RunResult<'a>], pairs: &[Pair]) -> Vec<CasePairs<'r, 'a>> {
    let runs_of = |pair: &Pair| pair.runs.map(|index| &results[index]);
    pairs.chunks(plan.repetitions as usize).map(|pairs| pairs.iter().map(runs_of).collect()).collect()
}

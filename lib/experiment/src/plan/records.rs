//! A plan as other programs read it: one object, or a stream of a header and `run` lines.

use std::ops::RangeInclusive;

use forge_lookup::binding::Binding;
use forge_pack::{
    Packet,
    cases::{Case, MOST_CASES, Oracle},
};
use forge_records::{
    object::present,
    stream::{End, Stream},
    typed::{Check, Problems},
    values::{Digest, List, RelativePath, Word, is_hash},
};
use forge_roles::Model;
use forge_select::checks::{Execution, Suggestion};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::arms::Arms;

pub use super::arms::Arm;

pub const REPETITIONS: RangeInclusive<u32> = 1..=10;

/// Paired runs that are still to be performed. It permits no spending or execution.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, bound(deserialize = "Run: Deserialize<'de>"))]
#[schemars(rename = "Plan", bound = "Run: JsonSchema + Serialize")]
pub struct PlanRecord<Run> {
    /// In a stream's header only: `header`.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub r#type: Option<String>,
    /// In a stream's header only: `plan`.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub stream: Option<Stream>,
    #[schemars(extend("const" = 1))]
    pub version: u32,
    /// In a stream's header only: the binding's root.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub root: Option<String>,
    pub kind: Kind,
    /// The digest of the plan as one object, without this field.
    pub plan_id: Digest,
    pub binding: Binding,
    /// That of each arm that names no other.
    pub model: Model,
    /// Only if the comparison is `arms`.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub arms: Option<Arms>,
    #[schemars(range(min = *REPETITIONS.start(), max = *REPETITIONS.end()))]
    pub repetitions: u32,
    pub execution: Execution,
    pub authorization: Authorization,
    pub comparison: Comparison,
    pub cases: List<Case, 1, MOST_CASES>,
    /// In the single object only.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub runs: Option<Vec<Run>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    RepositoryAgentBenchmarkPlan,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Authorization {
    ExternalRunnerRequired,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    /// The arms differ only by the packet.
    MapsOnly,
    /// The plan defines its arms.
    Arms,
}

/// One worker's attempt at one case.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Run")]
pub struct RunRecord<Input> {
    /// On a line of its own only: `run`.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub r#type: Option<String>,
    /// On a line of its own only.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub plan_id: Option<Digest>,
    /// On a line of its own only.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub binding: Option<Binding>,
    pub case_id: Word,
    /// Counts from 1.
    pub repetition: u32,
    pub arm: Arm,
    /// The digest of `{case, common}`, where `common` is `workerInput` less `repositoryContext`.
    pub task_digest: Digest,
    /// The digest of `{binding, taskDigest, workerInput, base, oracle}`.
    pub execution_digest: Digest,
    /// The digest of `{binding, taskDigest, arm, repetition}`.
    pub run_id: Digest,
    /// The case's: the commit to start from, in place of the binding's tree.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub base: Option<Word>,
    /// The case's. It is for the runner, and never for the worker.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub oracle: Option<Oracle>,
    pub worker_input: Input,
}

forge_records::object! {
    /// All that a worker may be shown.
    WorkerInput {
        prompt: String,
        scope: List<RelativePath, 1, 200>,
        checks: Vec<Suggestion>,
        model: Model;
        /// The arm's own, with which the prompt ends. A reviewer is shown the prompt without them.
        instructions: String,
        /// The packet, in an arm that has one.
        // It is not decoded, so that a plan can still be scored when packets have come to hold other fields.
        #[schemars(with = "Packet")]
        repository_context: Map<String, Value>,
    }
}

/// One line of a plan stream.
#[derive(JsonSchema)]
#[serde(untagged)]
pub enum PlanLine {
    Header(
        #[schemars(extend("required" = ["type", "stream", "root"], "not" = {"required": ["runs"]}))] Box<PlanSchema>,
    ),
    Run(#[schemars(extend("required" = ["type", "planId", "binding"]))] Box<RunRecord<WorkerInput>>),
    End(#[schemars(extend("required" = ["type"], "properties" = {"type": {"const": "end"}}))] End),
}

/// The plan as one object.
#[derive(JsonSchema)]
pub struct PlanObject(#[schemars(extend("required" = ["runs"], "not" = {"required": ["type"]}))] pub PlanSchema);

type PlanSchema = PlanRecord<RunRecord<WorkerInput>>;

impl<Run> Check for PlanRecord<Run> {
    fn check(&self, problems: &mut Problems) {
        problems.require("version", self.version == 1, "must be 1; a newer plan needs a newer forge");
        problems.field("planId", &self.plan_id);
        problems.inside("binding", |problems| {
            let Binding { root, snapshot_id, input_digest, .. } = &self.binding;
            problems.require("root", root.starts_with('/'), "must be an absolute path");
            let is_snapshot_id = snapshot_id.strip_prefix("repo:").is_some_and(is_hash);
            problems.require("snapshotId", is_snapshot_id, "must be 'repo:' and 64 lowercase hex digits");
            problems.field("inputDigest", &Digest(input_digest.clone()));
        });
        problems.field("model", &self.model);
        problems.field("arms", &self.arms);
        let agrees = matches!(self.comparison, Comparison::Arms) == self.arms.is_some();
        problems.require("comparison", agrees, "must be \"arms\" if the plan has arms, and else \"maps-only\"");
        problems.require("repetitions", REPETITIONS.contains(&self.repetitions), "must be 1 to 10");
        problems.field("cases", &self.cases);
        problems.distinct("cases", &self.cases, "id", |case| &case.id);
        problems.each("cases", &self.cases, |case, problems| check_base(case.base.as_ref(), problems));
    }
}

/// A name could come to mean another commit.
pub(super) fn check_base(base: Option<&Word>, problems: &mut Problems) {
    let is_id = |base: &Word| matches!(base.len(), 40 | 64) && base.bytes().all(|byte| byte.is_ascii_hexdigit());
    problems.require("base", base.is_none_or(is_id), "must be the full id of a commit");
}

/// Reports what makes a suggested check unfit to run.
pub(super) fn check_suggestions(checks: &[Suggestion], problems: &mut Problems) {
    problems.distinct("checks", checks, "id", |check| &check.id);
    problems.each("checks", checks, |check, problems| {
        problems.field("id", &check.id);
        problems.field("component", &check.component);
        problems.require("argv", !check.argv.is_empty(), "must name a program");
        problems.each("argv", &check.argv, Check::check);
        problems.field("cwd", &RelativePath::from(&*check.cwd));
        problems.each("requires", &check.requires, Check::check);
    });
}

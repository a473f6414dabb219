//! The records of an export. All slices make theirs through [`Draft`].

use std::collections::BTreeMap;

use forge_recorder::{
    Blob,
    events::Start,
    record::{Envelope, Provenance},
};
use forge_records::digest::Hash;
use forge_roles::{CheckStatus, Finding, Lesson, Mode, ModelName, TaskStatus, Tier, Verdict};
use forge_wording::words;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use strum::VariantNames;

use crate::labels::{Censoring, PassKind};

words! {
    /// A kind of decision.
    Slice in "snake_case" { Routing, Retry, Review, Drift, Citation, Lesson }

    /// The name of a question.
    Ask in "camelCase" { Passes, Tier, Verdict, WorstFinding, Lasts, NeedsEdit, Fits, WorthIncluding }

    /// Where an expected answer comes from.
    Source in "snake_case" {
        /// How the attempt's last execution ended.
        Attempt,
        /// The task's author.
        Declared,
        /// A reviewing model.
        Reviewer,
        /// The history of the user's branch.
        Outcome,
        /// The accepted diff changes the file.
        Edited,
        /// The accepted diff makes the file, so its name was not known beforehand.
        Created,
        /// The file is untouched, and lies beside a declared or changed one.
        Neighbour,
        /// The file is untouched, and was picked at random.
        Random,
        OwnDiff,
        OtherDiff,
        /// Separate runs gave the same lesson.
        Repeated,
        /// A person took the lesson out of the memory.
        Pruned,
    }

    /// Why a case, or one question of it, was left out.
    Dropped in "camelCase" {
        /// The start of its execution was not recorded.
        MissingStart,
        MissingBlob,
        /// The reviews of one diff give different verdicts.
        VerdictsDisagree,
        /// The reviews of one diff give different worst findings.
        FindingsDisagree,
        /// A confirmed finding has no severity.
        Ungraded,
        /// A review without findings fits any diff.
        NoFindings,
        /// The repository has no other diff without a file in common.
        NoOtherDiff,
        /// No other run repeated the lesson, and nobody pruned it.
        Unjudged,
    }
}

impl Slice {
    pub const NAMES: &[&str] = Self::VARIANTS;
}

/// One line of `cases.jsonl`.
#[derive(Serialize, JsonSchema)]
pub struct Case<'a> {
    pub id: Hash,
    pub state: State<'a>,
    pub questions: BTreeMap<Ask, Question>,
    /// The answer to each question: a boolean, or one of its choices.
    pub expected: BTreeMap<Ask, Value>,
}

/// What was known when the decision fell. A slice has only the fields that it needs.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct State<'a> {
    /// The task's own words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<&'a ModelName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<&'a ModelName>,
    /// The attempt before a retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Previous<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<&'a BTreeMap<String, CheckStatus>>,
    /// The undeclared file that is asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The review that is asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Cited<'a>>,
    /// The lesson that is asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lesson: Option<&'a Lesson>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Size {
    pub prompt_bytes: u64,
    pub declared_files: usize,
    pub dependencies: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Previous<'a> {
    pub attempt: u32,
    pub status: TaskStatus,
    pub worker: Option<&'a ModelName>,
    /// Those of the latest review.
    pub findings: &'a [Finding],
    pub checks: &'a BTreeMap<String, CheckStatus>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Cited<'a> {
    pub verdict: Verdict,
    pub findings: &'a [Finding],
}

#[derive(Serialize, JsonSchema)]
pub struct Question {
    pub text: String,
    /// Absent if the answer is a boolean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<&'static [&'static str]>,
}

/// One line of `meta.jsonl`: where the case on the same line of `cases.jsonl` comes from.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Meta<'a> {
    pub id: Hash,
    pub slice: Slice,
    pub run: &'a str,
    pub run_id: &'a str,
    pub mode: Mode,
    pub repository: &'a str,
    pub task: Option<&'a str>,
    pub execution: Option<u32>,
    pub label_source: BTreeMap<Ask, Source>,
    /// How the work got through. Null if it did not.
    pub pass: Option<PassKind>,
    pub provenance: &'a Provenance,
    #[serde(rename = "code_changed")]
    pub code_changed: bool,
}

/// A case whose long texts are still in their blobs, so that only the exported ones are read, one at a time.
pub struct Draft<'a> {
    pub case: Case<'a>,
    pub meta: Meta<'a>,
    pub task: Option<Blob>,
    pub diff: Option<Blob>,
}

/// The cases of one slice, and the counts of what gave none.
#[derive(Default)]
pub struct Drafts<'a> {
    pub cases: Vec<Draft<'a>>,
    pub censored: BTreeMap<Censoring, usize>,
    pub dropped: BTreeMap<Dropped, usize>,
}

impl<'a> Draft<'a> {
    /// `key` tells the cases of one `origin` apart.
    pub fn new(slice: Slice, origin: &'a Envelope, key: impl Serialize, pass: Option<PassKind>) -> Self {
        let id = Hash::of_json(&(slice, origin.rid, key));
        let meta = Meta {
            id,
            slice,
            run: &origin.run,
            run_id: &origin.run_id,
            mode: origin.mode,
            repository: &origin.repository,
            task: origin.task.as_deref(),
            execution: origin.execution,
            label_source: BTreeMap::new(),
            pass,
            provenance: &origin.provenance,
            code_changed: origin.code_changed,
        };
        let case = Case { id, state: State::default(), questions: BTreeMap::new(), expected: BTreeMap::new() };
        Self { case, meta, task: None, diff: None }
    }

    /// Puts the task and its models in the state.
    pub fn about(mut self, start: &'a Start) -> Self {
        self.task = Some(start.prompt);
        let state = &mut self.case.state;
        (state.declared, state.worker, state.reviewer) =
            (Some(&start.declared[..]), Some(&start.worker), start.reviewer.as_ref());
        self
    }

    pub fn ask(&mut self, ask: Ask, text: impl Into<String>, expected: impl Serialize, source: Source) {
        let choices = match ask {
            Ask::Tier => Some(Tier::VARIANTS),
            Ask::Verdict => Some(&["PASS", "FAIL"][..]),
            Ask::WorstFinding => Some(&["none", "P3", "P2", "P1", "P0"][..]),
            Ask::Passes | Ask::Lasts | Ask::NeedsEdit | Ask::Fits | Ask::WorthIncluding => None,
        };
        self.case.questions.insert(ask, Question { text: text.into(), choices });
        self.case.expected.insert(ask, serde_json::json!(expected));
        self.meta.label_source.insert(ask, source);
    }
}

impl Drafts<'_> {
    pub fn censor(&mut self, reason: Censoring) {
        *self.censored.entry(reason).or_default() += 1;
    }

    pub fn leave_out(&mut self, reason: Dropped) {
        *self.dropped.entry(reason).or_default() += 1;
    }
}

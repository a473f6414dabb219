//! The words of a run: who works and who judges, and what can come of it.

mod model;

use std::fmt;

use forge_records::digest::Hash;
use forge_wording::words;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::model::{LARGEST_DEFINITION, Model, Setting};

words! {
    /// What a run is for.
    Mode in "snake_case" { Bench, Tasks, Solo }

    /// Where a task stands.
    TaskStatus in "UPPERCASE" {
        /// It waits for its turn.
        Pending,
        /// A dependency failed.
        Blocked,
        Pass,
        Fail,
        /// The reviewer gave no verdict.
        Unknown,
        Merged,
        Conflict,
        /// The work, or the reviewer's copy of it, changed during the review.
        Invalidated,
        /// A provider or the setup stood in the way. This costs no attempt.
        Infra,
        /// A harness crashed.
        Error,
        Timeout,
        Interrupted,
    }

    /// What a reviewer concluded.
    Verdict in "UPPERCASE" {
        Pass,
        Fail,
        /// The answer held no verdict.
        Unknown,
    }

    /// How bad a finding is. The worst, `P0`, compares as the least.
    Severity in "UPPERCASE" { P0, P1, P2, P3 }

    /// How hard a task is declared to be.
    Tier in "snake_case" { Low, Medium, High }

    /// Why a harness is called.
    Role in "snake_case" {
        Worker,
        Reviewer,
        /// The reviewer of a whole integration.
        FinalReviewer,
        /// A second reviewer of an attempt, whose verdict decides nothing.
        ShadowReviewer,
        Planner,
    }

    /// Who asked for an attempt.
    Trigger in "snake_case" {
        /// It is the task's first.
        Initial,
        /// The runner tried again by itself.
        Auto,
        Human,
    }

    /// What the verify command showed.
    VerifyResult in "UPPERCASE" {
        Pass,
        Fail,
        /// There is no command.
        Unverified,
    }

    CheckStatus in "kebab-case" { Passed, Failed, NotRun, Unknown }

    /// What a lesson tells.
    LessonKind in "snake_case" {
        /// How to test a change.
        Verify,
        /// What goes wrong unless one knows of it.
        Trap,
        /// A kind of defect that work in the repository tends to have.
        Finding,
    }

    /// One side of a draw between a tier's model and its neighbour.
    Choice in "snake_case" { Usual, Neighbour }
}

/// One thing that a reviewer objects to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// Null if the reviewer did not grade it.
    pub severity: Option<Severity>,
    /// Whether the reviewer made sure of it, rather than suspecting it.
    #[serde(default)]
    pub confirmed: bool,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub text: String,
}

/// Something that a model thought worth telling those who work on the repository later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lesson {
    pub kind: LessonKind,
    pub text: String,
    /// The file or directory that it is about.
    pub path: Option<String>,
}

impl Lesson {
    /// Lessons that differ only in letter case, spacing and a final full stop have the same id.
    pub fn id(&self) -> String {
        let words: Vec<&str> = self.text.split_whitespace().collect();
        let text = words.join(" ").to_lowercase();
        Hash::of(text.trim_end_matches('.').as_bytes()).to_string()[..8].to_owned()
    }
}

/// A model, as far as results are grouped by it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ModelName {
    pub harness: String,
    pub model: String,
    /// Null where the harness's default applied.
    pub effort: Option<String>,
}

impl From<&Model> for ModelName {
    fn from(model: &Model) -> Self {
        let effort = model.settings.get(&"effort".into()).and_then(|setting| setting.0.as_str());
        Self { harness: model.provider.to_string(), model: model.name.to_string(), effort: effort.map(str::to_owned) }
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.harness, self.model)?;
        self.effort.iter().try_for_each(|effort| write!(formatter, " ({effort})"))
    }
}

/// The place of a run in its pair. A plan has the first two, or with `arms` the last two.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Arm {
    WithoutMaps,
    WithMaps,
    Control,
    Treatment,
}

impl Arm {
    /// 0 for the arm that the other is compared with, and 1 for that other.
    pub fn side(self) -> usize {
        usize::from(matches!(self, Self::WithMaps | Self::Treatment))
    }

    /// Whether its plan defines it, so that its model need not be that of the other arm.
    pub fn is_defined_by_plan(self) -> bool {
        matches!(self, Self::Control | Self::Treatment)
    }
}

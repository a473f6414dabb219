//! A run of tasks as its directory holds it, and where each task stands. Start at [`Run::load`].

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use forge_recorder::events::Draw;
use forge_records::{Error, Result, secrets::Credentials};
use forge_roles::{Mode, Model, TaskStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    advice::Advisor,
    integrate::{IntegrationStatus, Style},
    task::{self, Task},
    verify::VerifyCommand,
};
use crate::{
    attempt::Work,
    directory::{self, RunDirectory},
    registry::slug,
    session::Options,
};

pub const STATE: &str = "run.json";

/// All that a command must repeat to resume a run. The fields are named as the user's options are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    pub mode: Mode,
    /// The top of the user's tree.
    pub root: PathBuf,
    pub tasks: Vec<Task>,
    #[serde(flatten)]
    pub options: Options,
    /// How many attempts a task gets without being asked for.
    pub max_attempts: u32,
    pub explore: Option<f64>,
    pub seed: Option<u64>,
    pub verify: Option<String>,
    pub verify_retries: u32,
    /// After how many failed attempts a task moves up a tier, or 0 for never.
    #[serde(default)]
    pub escalate_after: Option<u32>,
    #[serde(default)]
    pub advisor: Option<Advisor>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_memory: bool,
}

/// What was decided when the run began, and what has been done with its work since.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub name: String,
    pub created_at: Timestamp,
    /// The user's HEAD at the start. A solo run may begin before the first commit.
    pub base: Option<String>,
    pub user_branch: Option<String>,
    pub verify: Option<VerifyCommand>,
    /// The credentials that any command so far has let commands have.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// The models with which each task starts.
    pub assignments: Vec<Assignment>,
    pub draws: Vec<Draw>,
    /// The base and all merged tasks. The integration branch follows this, because anybody could move a ref.
    pub tip: Option<String>,
    /// By task, about its latest attempt only.
    pub accepted: BTreeMap<String, Acceptance>,
    pub landings: BTreeMap<String, Landing>,
    pub integration: Option<Candidate>,
    /// What the latest `integrate` came to, and for which `tip`.
    pub integrated: Option<Integrated>,
    /// The latest squash that was applied. Git cannot tell that its commit holds its `tip`.
    #[serde(default)]
    pub squashed: Option<Candidate>,
    /// In place of those with which the run began.
    #[serde(default)]
    pub amended: Option<Settings>,
    /// The tasks whose tier the advisor has been asked for.
    #[serde(default)]
    pub advised: BTreeSet<String>,
    /// The directory of the plan that the tasks came from.
    #[serde(default)]
    pub plan: Option<PathBuf>,
    /// Identifies the `split` or `combine` that made the run.
    #[serde(default)]
    pub made_by: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub worker: Model,
    pub reviewer: Model,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Acceptance {
    pub attempt: u32,
    pub reason: Option<String>,
}

/// What came of merging a task's reviewed commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Landing {
    Merged {
        commit: String,
        merge: String,
        /// Whether the merge is recorded and on its branch, and the worktree gone.
        is_tidy: bool,
    },
    Conflict {
        attempt: u32,
        files: Vec<String>,
    },
}

/// The merge of the run's `tip` with the user's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub users_tip: String,
    pub tip: String,
    pub commit: String,
    #[serde(default)]
    pub style: Style,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Integrated {
    pub tip: String,
    pub status: IntegrationStatus,
}

pub struct Run {
    pub directory: PathBuf,
    pub settings: Settings,
    pub state: State,
    /// For each task. `None` until it starts.
    pub works: Vec<Option<Work>>,
    pub dependencies: Vec<Vec<usize>>,
}

impl Run {
    /// Reads a run without locking it. `None` if none has begun in the directory.
    pub fn load(directory: &Path) -> Result<Option<Self>> {
        let Some(state) = State::load(directory)? else { return Ok(None) };
        RunDirectory::settings(directory)?.map(|settings| Self::new(directory, settings, state)).transpose()
    }

    /// Like [`Self::load`], for a directory that the user named as a run's.
    pub fn require(directory: &Path) -> Result<Self> {
        let absent = || Error::input(format!("{} holds no run of tasks; see `forge run list`", directory.display()));
        Self::load(&directory.canonicalize().map_err(|_| absent())?)?.ok_or_else(absent)
    }

    pub fn new(directory: &Path, settings: Settings, state: State) -> Result<Self> {
        let settings = state.amended.clone().unwrap_or(settings);
        let dependencies = task::dependencies(&settings.tasks);
        let mut run = Self { directory: directory.to_owned(), settings, state, works: Vec::new(), dependencies };
        run.works = run.indexes().map(|index| Work::load(&run.task_directory(index))).collect::<Result<_>>()?;
        Ok(run)
    }

    pub fn save(&self) -> Result<()> {
        directory::save(&self.directory.join(STATE), &self.state)
    }

    pub fn indexes(&self) -> std::ops::Range<usize> {
        0..self.settings.tasks.len()
    }

    pub fn id(&self, index: usize) -> &str {
        &self.settings.tasks[index].id
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.indexes().find(|&index| self.id(index) == id)
    }

    pub fn goal_of(&self, index: usize) -> Option<&str> {
        let tasks = &self.settings.tasks;
        tasks[index].goal.as_deref().or_else(|| tasks.iter().find_map(|task| task.goal.as_deref()))
    }

    pub fn is_merged(&self, index: usize) -> bool {
        matches!(self.landing(index), Some(Landing::Merged { .. }))
    }

    pub fn index_of(&self, id: &str) -> Result<usize> {
        self.find(id).ok_or_else(|| Error::input(format!("the run has no task {id:?}; `forge run status` lists them")))
    }

    pub fn is_solo(&self) -> bool {
        self.settings.mode == Mode::Solo
    }

    pub fn task_directory(&self, index: usize) -> PathBuf {
        self.directory.join("tasks").join(slug(self.id(index)))
    }

    pub fn worktree(&self, index: usize) -> PathBuf {
        self.directory.join("worktrees").join(slug(self.id(index)))
    }

    pub fn checks_place(&self, index: usize) -> PathBuf {
        self.directory.join("checks").join(slug(self.id(index)))
    }

    pub fn task_branch(&self, index: usize) -> String {
        format!("forge/{}/{}", self.state.name, slug(self.id(index)))
    }

    pub fn integration_branch(&self) -> String {
        format!("forge/{}-integration", self.state.name)
    }

    /// The merge of the task's latest attempt, if one was tried.
    pub fn landing(&self, index: usize) -> Option<&Landing> {
        self.state.landings.get(self.id(index)).filter(|landing| match landing {
            Landing::Merged { .. } => true,
            Landing::Conflict { attempt, .. } => *attempt == self.attempt(index),
        })
    }

    pub fn acceptance(&self, index: usize) -> Option<&Acceptance> {
        self.state.accepted.get(self.id(index)).filter(|acceptance| acceptance.attempt == self.attempt(index))
    }

    /// The number of the task's latest attempt, or 0.
    pub fn attempt(&self, index: usize) -> u32 {
        self.works[index].as_ref().map_or(0, |work| work.attempt.number)
    }

    /// Whether the task has steps left that need nobody's request, once its dependencies allow.
    pub fn needs_work(&self, index: usize) -> bool {
        let is_open = |work: &Work| !work.is_finished() || self.settings.allows_another_attempt(work);
        !self.is_merged(index) && self.acceptance(index).is_none() && self.works[index].as_ref().is_none_or(is_open)
    }

    /// The status of each task. An attempt with no ending is `PENDING`.
    pub fn statuses(&self) -> Vec<TaskStatus> {
        use TaskStatus::{Blocked, Conflict, Merged, Pass, Pending};
        let mut statuses = vec![Pending; self.works.len()];
        for index in task::order(&self.dependencies) {
            let has_failed = |&other: &usize| match statuses[other] {
                Blocked => true,
                Pass | Merged => false,
                _ => !self.needs_work(other),
            };
            statuses[index] = match (self.landing(index), &self.works[index]) {
                (Some(Landing::Merged { .. }), _) => Merged,
                (Some(Landing::Conflict { .. }), _) => Conflict,
                _ if self.acceptance(index).is_some() => Pass,
                (_, Some(work)) => work.attempt.ending.as_ref().map_or(Pending, |ending| ending.status),
                _ if self.dependencies[index].iter().any(has_failed) => Blocked,
                _ => Pending,
            };
        }
        statuses
    }

    /// What `integrate` last came to, unless more tasks have merged since.
    pub fn integration_status(&self) -> Option<IntegrationStatus> {
        self.state.integrated.as_ref().filter(|it| Some(&it.tip) == self.state.tip.as_ref()).map(|it| it.status)
    }

    /// The status in which a task of this run is done.
    pub fn final_status(&self) -> TaskStatus {
        if self.is_solo() { TaskStatus::Pass } else { TaskStatus::Merged }
    }
}

impl State {
    /// With a new name, and nothing else decided.
    pub fn new() -> Self {
        let created_at = Timestamp::now();
        let name = format!("{}-{:06x}", created_at.strftime("%Y%m%d"), fastrand::u32(..1 << 24));
        Self { name, created_at, ..Self::default() }
    }

    /// That of a new run which goes on from where this one stands. It has no tasks yet.
    pub fn successor(&self) -> Self {
        let Self { base, tip, user_branch, verify, pass_env, .. } = self.clone();
        Self { base, tip, user_branch, verify, pass_env, ..Self::new() }
    }

    pub fn load(directory: &Path) -> Result<Option<Self>> {
        directory::load(&directory.join(STATE))
    }
}

impl Settings {
    /// Those of a run that is given no options.
    pub fn new(mode: Mode, root: PathBuf, tasks: Vec<Task>, options: Options) -> Self {
        Self {
            mode,
            root,
            tasks,
            options,
            max_attempts: 1,
            explore: None,
            seed: None,
            verify: None,
            verify_retries: 0,
            escalate_after: None,
            advisor: None,
            no_memory: false,
        }
    }

    pub(super) fn failures_to_escalate(&self) -> u32 {
        self.escalate_after.unwrap_or(2)
    }

    /// Whether a task can have enough attempts to move up a tier.
    pub(super) fn escalates(&self) -> bool {
        (1..self.max_attempts).contains(&self.failures_to_escalate())
    }

    pub(super) fn blank_credentials(&mut self, credentials: &Credentials) {
        for task in &mut self.tasks {
            for text in [&mut task.prompt].into_iter().chain(&mut task.approach).chain(&mut task.goal) {
                *text = credentials.blank(text).into_owned();
            }
        }
    }

    /// Whether a finished attempt is followed by another without being asked for.
    pub fn allows_another_attempt(&self, work: &Work) -> bool {
        work.attempt.number < self.max_attempts
            && work.attempt.ending.as_ref().is_some_and(|ending| ending.status == TaskStatus::Fail)
    }
}

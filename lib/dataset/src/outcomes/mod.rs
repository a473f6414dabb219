//! What became of integrated tasks, by the history of the user's branch. Start at [`Dataset::outcomes`].
//!
//! Only committed objects are read. No program is run, and no lock is taken in the repository.

mod branch;
mod survival;

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use forge_git::Git;
use forge_recorder::{
    blobs::Blobs,
    events::{Action, Outcome, OutcomeResult},
    record::{Envelope, Provenance, Record},
    store::Fallible,
};
use forge_records::Result;
use gix::ObjectId;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use self::{branch::Branch, survival::Work};
use super::{
    Dataset,
    runs::{Recorded, RunLog, TaskLog, repository_root},
};

const SECONDS_A_DAY: i64 = 24 * 60 * 60;

pub struct OutcomeOptions<'a> {
    pub horizon_days: u32,
    /// Measure only in this repository: its own runs, and those whose commits it has.
    pub repository: Option<&'a Path>,
    pub dry_run: bool,
    pub now: Timestamp,
}

#[derive(Default)]
pub struct Outcomes {
    pub tasks: Vec<TaskOutcome>,
    /// The repositories of runs that are not on this host.
    pub absent: Vec<String>,
    /// Why each other task could not be measured.
    pub failures: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskOutcome {
    pub run: String,
    pub run_id: String,
    pub repository: String,
    pub task: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The sums over the files. Null unless they were counted.
    pub added: Option<u64>,
    pub surviving: Option<u64>,
}

/// A task that went into its run's integration branch.
struct Merged<'a> {
    run: &'a RunLog,
    task: &'a TaskLog,
    envelope: &'a Envelope,
    reviewed: ObjectId,
    merge: ObjectId,
}

/// An integration of a run after one of its merges.
struct Integration<'a> {
    commit: ObjectId,
    branch: Option<&'a str>,
    applied: bool,
    time: Timestamp,
}

/// A repository, with the branches that have been read.
struct Repository {
    git: Git,
    branches: HashMap<ObjectId, Branch>,
}

impl Dataset {
    /// Measures each integrated task, and records all that are not pending.
    pub fn outcomes(&mut self, options: &OutcomeOptions) -> Result<Outcomes> {
        let (runs, mut outcomes, mut lines) = (self.runs()?, Outcomes::default(), Vec::new());
        let merged = runs.tasks().filter_map(|(run, _, task)| Merged::of(run, task));
        for (root, tasks) in by_repository(merged, options.repository)? {
            let Some(mut repository) = Repository::open(&root) else {
                outcomes.absent.push(root);
                continue;
            };
            for merged in tasks {
                let Envelope { run, run_id, repository: origin, task, .. } = merged.envelope.clone();
                let task = task.unwrap_or_default();
                let outcome = repository.outcome(&merged, options).unwrap_or_else(|cause| {
                    outcomes.failures.push(format!("cannot measure {task} of {run} in {root}: {cause}"));
                    None
                });
                let Some(outcome) = outcome else { continue };
                if outcome.result != OutcomeResult::Pending && !options.dry_run {
                    let provenance = Provenance::new(&[env!("FORGE_FINGERPRINT")], None);
                    let envelope =
                        Envelope { provenance, code_changed: false, execution: None, ..merged.envelope.clone() };
                    lines.push(Record::new(&envelope, options.now, outcome.clone().into()).line());
                }
                let (added, surviving) = outcome.horizon.is_some().then(|| outcome.lines()).unzip();
                outcomes.tasks.push(TaskOutcome { run, run_id, repository: origin, task, outcome, added, surviving });
            }
        }
        if !lines.is_empty() {
            let no_blobs = Blobs(self.store.blobs.0.clone());
            self.writable()?.add(&lines, &no_blobs)?;
        }
        Ok(outcomes)
    }
}

/// The tasks to measure in each repository.
fn by_repository<'a>(
    merged: impl Iterator<Item = Merged<'a>>,
    only: Option<&Path>,
) -> Result<BTreeMap<String, Vec<Merged<'a>>>> {
    let mut repositories = BTreeMap::<_, Vec<_>>::new();
    if let Some(directory) = only {
        let git = Git::require(directory)?;
        let root = repository_root(directory);
        let holds = |id: ObjectId| id.kind() == git.repository.object_hash() && git.repository.has_object(id);
        let own = merged.filter(|it| it.envelope.repository == root || holds(it.merge)).collect();
        repositories.insert(root, own);
    } else {
        merged.for_each(|it| repositories.entry(it.envelope.repository.clone()).or_default().push(it));
    }
    Ok(repositories)
}

fn object_id(commit: &str) -> Option<ObjectId> {
    ObjectId::from_hex(commit.as_bytes()).ok()
}

impl<'a> Merged<'a> {
    fn of(run: &'a RunLog, task: &'a TaskLog) -> Option<Self> {
        task.actions.iter().rev().find_map(|action| match &**action {
            Action::Merge { commit, merge } => Some(Self {
                run,
                task,
                envelope: &action.envelope,
                reviewed: object_id(commit)?,
                merge: object_id(merge)?,
            }),
            _ => None,
        })
    }

    fn integrations(&self) -> Vec<Integration<'a>> {
        let read = |action: &'a Recorded<Action>| match &**action {
            Action::Integration { commit, branch, applied } if action.envelope.time >= self.envelope.time => {
                let (branch, time) = (branch.as_deref(), action.envelope.time);
                Some(Integration { commit: object_id(commit)?, branch, applied: *applied, time })
            }
            _ => None,
        };
        self.run.actions.iter().filter_map(read).collect()
    }
}

impl Repository {
    fn open(root: &str) -> Option<Self> {
        /// Blame reads the same trees for one file after another.
        const CACHE_BYTES: usize = 32 << 20;
        let mut git = Git::open(Path::new(root))?;
        git.repository.object_cache_size(CACHE_BYTES);
        Some(Self { git, branches: HashMap::new() })
    }

    /// `None` if the task never reached the user's branch. It did if the user merged it by hand.
    fn outcome(&mut self, merged: &Merged, options: &OutcomeOptions) -> Fallible<Option<Outcome>> {
        let (repository, integrations) = (&self.git.repository, merged.integrations());
        if self.git.has_reftable() {
            return Err("its references are in the reftable format, which forge cannot read".into());
        }
        if merged.merge.kind() != repository.object_hash() {
            return Err("it is now a repository with another kind of hash".into());
        }
        let applied = integrations.iter().find(|integration| integration.applied);
        let name = applied.or(integrations.last()).map_or(merged.run.branch.as_deref(), |it| it.branch);
        // A branch that is gone was most likely merged into the one that is checked out.
        let tip = name.and_then(|name| {
            repository.find_reference(&format!("refs/heads/{name}")).ok()?.into_fully_peeled_id().ok()
        });
        let tip = tip.map(gix::Id::detach).or_else(|| self.git.head()).ok_or("it has no commit")?;
        let branch = self.branches.entry(tip).or_insert_with(|| Branch::read(repository, tip));

        let position = branch.position(merged.merge);
        let (integration, time) = match (position, applied) {
            (Some(position), _) => {
                let recorded = integrations.iter().rfind(|it| branch.position(it.commit) == Some(position));
                (recorded.map_or(branch.links[position].id, |it| it.commit), branch.links[position].time)
            }
            (None, Some(_)) if !self.git.shallow_ends().is_empty() => {
                return Err("the clone is shallow, so deepen it with `git fetch --unshallow`".into());
            }
            (None, Some(lost)) => {
                (lost.commit, repository.find_commit(lost.commit).map_or(lost.time.as_second(), |it| branch::date(&it)))
            }
            (None, None) => return Ok(None),
        };
        let deadline = time.saturating_add(i64::from(options.horizon_days) * SECONDS_A_DAY);
        let is_due = options.now.as_second() >= deadline;
        let mut outcome = Outcome {
            result: if is_due { OutcomeResult::Lost } else { OutcomeResult::Pending },
            integration: integration.to_string(),
            commit: merged.reviewed.to_string(),
            horizon_days: options.horizon_days,
            horizon: None,
            files: Vec::new(),
            reverts: Vec::new(),
        };
        let Some(position) = position.filter(|_| is_due) else { return Ok(Some(outcome)) };
        let links = position..=branch.horizon(position, deadline);
        outcome.horizon = Some(branch.links[*links.end()].id.to_string());
        if let Some(known) = merged.task.outcomes.iter().find(|known| known.identity() == outcome.identity()) {
            return Ok(Some((**known).clone()));
        }

        let mut work = Work::of(repository, merged.reviewed, merged.merge)?;
        let chain: Vec<ObjectId> = branch.links[links.clone()].iter().map(|link| link.id).collect();
        outcome.files = work.survival(&chain, branch.earliest(links.clone()))?;
        outcome.reverts = branch.reverts(links, &[&work.commits[..], &[merged.merge, integration, chain[0]]].concat());
        outcome.result = if outcome.files.is_empty() { OutcomeResult::NoAdditions } else { OutcomeResult::Measured };
        Ok(Some(outcome))
    }
}

//! The events of a store, sorted into runs, tasks and executions. Start at [`Dataset::runs`].

use std::{collections::BTreeMap, ops::Deref, path::Path};

use forge_recorder::{
    events::{Action, Attempt, Dispatch, Draw, Event, Outcome, Pruned, Start, Taught},
    record::Envelope,
    resolved,
};
use forge_records::Result;
use forge_roles::Mode;
use jiff::Timestamp;

use super::{Dataset, Filter};

/// All runs, in the order of their first events.
pub struct Runs {
    pub all: Vec<RunLog>,
    /// How many events are of a kind, or hold a word, that this build does not know.
    pub unknown: usize,
}

pub struct RunLog {
    /// That of its first event.
    pub envelope: Envelope,
    pub has_plan: bool,
    /// The user's branch when it was planned.
    pub branch: Option<String>,
    pub last_end: Option<Timestamp>,
    /// The actions that are about no task, in the order of time.
    pub actions: Vec<Recorded<Action>>,
    pub tasks: BTreeMap<String, TaskLog>,
    pub taught: Vec<Recorded<Taught>>,
    pub pruned: Vec<Recorded<Pruned>>,
}

/// Its lists are in the order of time.
#[derive(Default)]
pub struct TaskLog {
    pub executions: BTreeMap<u32, Execution>,
    pub actions: Vec<Recorded<Action>>,
    pub draws: Vec<Recorded<Draw>>,
    pub outcomes: Vec<Recorded<Outcome>>,
}

#[derive(Default)]
pub struct Execution {
    pub start: Option<Recorded<Start>>,
    pub calls: Vec<Recorded<Dispatch>>,
    pub end: Option<Recorded<Attempt>>,
    pub is_observed: bool,
}

/// An event with its envelope.
pub struct Recorded<T> {
    pub envelope: Envelope,
    event: Box<T>,
}

impl<T> Deref for Recorded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.event
    }
}

impl Dataset {
    pub(super) fn runs(&self) -> Result<Runs> {
        let (mut runs, mut places) = (Runs { all: Vec::new(), unknown: 0 }, BTreeMap::new());
        self.dump(&Filter::default(), |line| {
            let (Ok(envelope), Ok(event)) = (serde_json::from_str::<Envelope>(line), serde_json::from_str(line)) else {
                runs.unknown += 1;
                return Ok(());
            };
            let place = *places.entry(envelope.run_id.clone()).or_insert_with(|| {
                runs.all.push(RunLog::new(envelope.clone()));
                runs.all.len() - 1
            });
            runs.all[place].add(envelope, event);
            Ok(())
        })?;
        Ok(runs)
    }
}

impl Runs {
    pub fn tasks(&self) -> impl Iterator<Item = (&RunLog, &str, &TaskLog)> {
        self.all.iter().flat_map(|run| run.tasks.iter().map(move |(id, task)| (run, id.as_str(), task)))
    }

    /// The tasks that someone wanted done. Those of a benchmark are repeated, and half of them get no packet.
    pub fn real_tasks(&self) -> impl Iterator<Item = (&RunLog, &str, &TaskLog)> {
        self.tasks().filter(|(run, ..)| run.envelope.mode != Mode::Bench)
    }

    /// Keeps the runs of the repository that holds `directory`, which need not exist on this host.
    pub fn keep_repository(&mut self, directory: &Path) {
        let root = repository_root(directory);
        self.all.retain(|run| run.envelope.repository == root);
    }
}

/// How events name the repository that holds `directory`.
pub fn repository_root(directory: &Path) -> String {
    let git = forge_git::Git::open(directory);
    let root = git.as_ref().and_then(|git| git.repository.workdir()).unwrap_or(directory);
    resolved(root).to_string_lossy().into_owned()
}

impl RunLog {
    fn new(envelope: Envelope) -> Self {
        Self {
            envelope,
            has_plan: false,
            branch: None,
            last_end: None,
            actions: Vec::new(),
            tasks: BTreeMap::new(),
            taught: Vec::new(),
            pruned: Vec::new(),
        }
    }

    fn add(&mut self, envelope: Envelope, event: Event) {
        match (envelope.task.clone(), event) {
            (_, Event::Taught(event)) => self.taught.push(Recorded { envelope, event }),
            (_, Event::Pruned(event)) => self.pruned.push(Recorded { envelope, event }),
            (Some(task), event) => self.tasks.entry(task).or_default().add(envelope, event),
            (None, Event::Action(event)) => self.actions.push(Recorded { envelope, event }),
            (None, Event::RunEnd(_)) => self.last_end = Some(envelope.time),
            (None, Event::Plan(plan)) => {
                (self.has_plan, self.branch) = (true, plan.branch);
                for draw in plan.draws {
                    // A later plan repeats the draws that still stand.
                    let draws = &mut self.tasks.entry(draw.task.clone()).or_default().draws;
                    if draws.last().is_none_or(|last| **last != draw) {
                        draws.push(Recorded { envelope: envelope.clone(), event: Box::new(draw) });
                    }
                }
            }
            _ => {}
        }
    }
}

impl TaskLog {
    fn add(&mut self, envelope: Envelope, event: Event) {
        match (envelope.execution.map(|number| self.executions.entry(number).or_default()), event) {
            (_, Event::Action(event)) => self.actions.push(Recorded { envelope, event }),
            (_, Event::Outcome(event)) => self.outcomes.push(Recorded { envelope, event }),
            (Some(execution), Event::Start(event)) => execution.start = Some(Recorded { envelope, event }),
            (Some(execution), Event::Dispatch(event)) => execution.calls.push(Recorded { envelope, event }),
            (Some(execution), Event::Attempt(event)) => execution.end = Some(Recorded { envelope, event }),
            (Some(execution), Event::Observation(_)) => execution.is_observed = true,
            _ => {}
        }
    }
}

impl Execution {
    pub fn is_finished(&self) -> bool {
        self.end.is_some() || self.is_observed
    }
}

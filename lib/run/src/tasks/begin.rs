//! What is decided once, when a run begins: its name, its start, and who does each task. Start at [`begin`].

use std::collections::BTreeMap;

use forge_harness::{Agent, Role};
use forge_recorder::events::{Draw, Plan, PlannedTask};
use forge_records::{Error, Result};
use forge_roles::{Choice, Mode, Model, Tier};
use forge_store::Observer;
use strum::VariantArray;

use super::{
    run::{Assignment, Run, Settings, State},
    verify::VerifyCommand,
};
use crate::{git::Repository, init, session::Options};

/// The state of a new run. Nothing is written.
pub fn begin(settings: &Settings, repository: &Repository, observer: &dyn Observer) -> Result<State> {
    let (assignments, draws) = assign(settings)?;
    let head = repository.git.head()?;
    let mut verify = None;
    if settings.mode == Mode::Tasks {
        let Some(base) = &head.commit else {
            return Err(Error::input(format!("{} has no commit for tasks to start from", repository.root.display())));
        };
        if repository.is_dirty(true)? {
            observer.warn("the tree has uncommitted edits, which workers cannot see; they start from HEAD");
        }
        verify = VerifyCommand::choose(settings.verify.as_deref(), repository, base)?;
    }
    warn_of_self_review(&assignments, observer);
    let (user_branch, tip) = (head.branch_name(), head.commit.clone());
    Ok(State { user_branch, tip, base: head.commit, verify, assignments, draws, ..State::new() })
}

pub fn warn_of_self_review(assignments: &[Assignment], observer: &dyn Observer) {
    if let Some(warning) = assignments.iter().find_map(|models| init::self_review(&models.worker, &models.reviewer)) {
        observer.warn(&warning);
    }
}

/// The dataset's event of what [`begin`] decided.
pub fn event(run: &Run) -> Option<Plan> {
    let Run { settings, state, .. } = run;
    let tasks = settings.tasks.iter().zip(&state.assignments).map(|(task, assignment)| PlannedTask {
        id: task.id.to_string(),
        tier: task.tier(),
        files: task.files(),
        deps: task.deps(),
        worker: (&assignment.worker).into(),
        reviewer: Some((&assignment.reviewer).into()),
    });
    let (base, branch) = (state.base.clone()?, state.user_branch.clone());
    Some(Plan { base, branch, tasks: tasks.collect(), explore: settings.explore, draws: state.draws.clone() })
}

/// The worker that the models file gives a tier.
pub fn worker_of(options: &Options, tier: Tier) -> Result<&Model> {
    let found = options.models.file.tier(&tier.to_string()).map(|tier| &tier.worker);
    found.ok_or_else(|| {
        Error::input(format!(
            "there is no worker for the tier {tier}; run `forge run init`, or give --worker, \
             or --models with a file that has tiers.{tier}"
        ))
    })
}

/// The tiers that have a worker and a reviewer. It is an error if there is none.
pub fn staffed_tiers(options: &Options) -> Result<Vec<Tier>> {
    let staffed = |tier: Tier| worker_of(options, tier).and(reviewer_of(options, tier)).map(|_| tier);
    let tiers: Vec<Tier> = Tier::VARIANTS.iter().filter_map(|tier| staffed(*tier).ok()).collect();
    if tiers.is_empty() { staffed(Tier::Medium).map(|tier| vec![tier]) } else { Ok(tiers) }
}

/// The first worker of a higher tier that is another than the `present` one. A worker of no tier has none above it.
pub fn worker_above<'a>(options: &'a Options, present: &Model, least: Tier) -> Option<&'a Model> {
    let tiers: Vec<_> = Tier::VARIANTS.iter().filter(|tier| **tier >= least).collect();
    let tiers: Vec<_> = tiers.iter().filter_map(|tier| options.models.file.tier(&tier.to_string())).collect();
    let own = tiers.iter().rposition(|tier| tier.workers().contains(&present));
    let own = own.or_else(|| tiers.iter().position(|tier| tier.neighbour.as_ref() == Some(present)))?;
    tiers[own + 1..].iter().map(|tier| &tier.worker).find(|worker| *worker != present)
}

fn reviewer_of(options: &Options, tier: Tier) -> Result<&Model> {
    let file = &options.models.file;
    let found = file.tier(&tier.to_string()).and_then(|tier| tier.reviewer.as_ref()).or(file.reviewer.as_ref());
    found.ok_or_else(|| {
        Error::input(
            "there is no reviewer; run `forge run init`, or give --reviewer, or --models with a file that has one",
        )
    })
}

/// Refuses a model that its harness cannot run.
pub fn agents(options: &Options, assignments: impl IntoIterator<Item = Assignment>) -> Result<Vec<Agent>> {
    let both = |it: Assignment| [options.agent(&it.worker, Role::Worker), options.agent(&it.reviewer, Role::Reviewer)];
    assignments.into_iter().flat_map(both).collect()
}

/// Refuses a task that sends requests or a key anywhere that the models file does not. Tasks are often written by a
/// model, or taken from a tracker.
pub fn require_known_destinations(settings: &Settings) -> Result<()> {
    let (options, file) = (&settings.options, &settings.options.models.file);
    let trusted = file.models().into_iter().map(|model| options.agent(model, Role::Worker));
    let trusted = trusted.collect::<Result<Vec<_>>>()?;
    for task in &settings.tasks {
        for (role, model) in [(Role::Worker, &task.worker), (Role::Reviewer, &task.reviewer)] {
            let Some(agent) = model.as_ref().map(|model| options.agent(model, role)).transpose()? else { continue };
            let destination = agent.destination();
            let is_same =
                |other: &Agent| other.model.provider == agent.model.provider && other.destination() == destination;
            if !destination.is_empty() && !trusted.iter().any(is_same) {
                let names: Vec<&str> = destination.iter().map(|(name, _)| *name).collect();
                return Err(Error::input(format!(
                    "the task {:?} sets {} for its {role}, which only the models file may choose; \
                     put that model in a tier there",
                    task.id.0,
                    names.join(" and ")
                )));
            }
        }
    }
    Ok(())
}

pub fn assign(settings: &Settings) -> Result<(Vec<Assignment>, Vec<Draw>)> {
    let models = &settings.options.models.file;
    let mut random = settings.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
    let (mut assignments, mut draws, mut turns) = (Vec::new(), Vec::new(), BTreeMap::<Tier, usize>::new());
    for task in &settings.tasks {
        let reviewer = task.reviewer.as_ref().map_or_else(|| reviewer_of(&settings.options, task.tier()), Ok)?;
        let mut worker = task.worker.as_ref().map_or_else(|| worker_of(&settings.options, task.tier()), Ok)?;
        // A task that names its own worker has had its choice made.
        let tier = models.tier(&task.tier().to_string()).filter(|_| task.worker.is_none());
        if let Some(workers) = tier.map(|tier| tier.workers()) {
            let turn = turns.entry(task.tier()).or_default();
            worker = workers[*turn % workers.len()];
            *turn += 1;
        }
        if let Some((neighbour, share)) = tier.and_then(|tier| tier.neighbour.as_ref()).zip(settings.explore)
            && random.f64() < share
        {
            let choice = if random.bool() { Choice::Neighbour } else { Choice::Usual };
            let (id, tier, usual) = (task.id.to_string(), task.tier(), worker.into());
            draws.push(Draw { task: id, tier, usual, neighbour: neighbour.into(), choice, propensity: 0.5 });
            worker = if choice == Choice::Neighbour { neighbour } else { worker };
        }
        assignments.push(Assignment { worker: worker.clone(), reviewer: reviewer.clone() });
    }
    Ok((assignments, draws))
}

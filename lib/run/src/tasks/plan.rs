//! What is decided once, when a run begins: its name, its start, and who does each task. Start at [`begin`].

use forge_harness::{Agent, Role, Tiers};
use forge_recorder::events::{Draw, Plan, PlannedTask};
use forge_records::{Error, Result};
use forge_roles::{Choice, Mode, Model, Tier};
use forge_store::Observer;
use jiff::Timestamp;

use super::{
    run::{Assignment, Run, Settings, State},
    verify::VerifyCommand,
};
use crate::{git::Repository, session::Options};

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
    let created_at = Timestamp::now();
    Ok(State {
        name: format!("{}-{:06x}", created_at.strftime("%Y%m%d"), fastrand::u32(..1 << 24)),
        created_at,
        user_branch: head.branch_name(),
        tip: head.commit.clone(),
        base: head.commit,
        verify,
        pass_env: Vec::new(),
        assignments,
        draws,
        accepted: Default::default(),
        landings: Default::default(),
        integration: None,
        integrated: None,
    })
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
        Error::input(format!("there is no worker for the tier {tier}; give --models a file that has tiers.{tier}"))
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
    let tiers = file.tiers.iter().flat_map(Tiers::named);
    let trusted = tiers.flat_map(|(_, tier)| [&tier.worker].into_iter().chain(&tier.neighbour)).chain(&file.reviewer);
    let trusted = trusted.map(|model| options.agent(model, Role::Worker)).collect::<Result<Vec<_>>>()?;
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

fn assign(settings: &Settings) -> Result<(Vec<Assignment>, Vec<Draw>)> {
    let models = &settings.options.models.file;
    let mut random = settings.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
    let (mut assignments, mut draws) = (Vec::new(), Vec::new());
    for task in &settings.tasks {
        let reviewer = task.reviewer.as_ref().or(models.reviewer.as_ref());
        let reviewer =
            reviewer.ok_or_else(|| Error::input("there is no reviewer; give --models a file that has a `reviewer`"))?;
        let mut worker = task.worker.as_ref().map_or_else(|| worker_of(&settings.options, task.tier()), Ok)?;
        // A task that names its own worker has had its choice made.
        let tier = models.tier(&task.tier().to_string()).filter(|_| task.worker.is_none());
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

//! Has a model turn a goal into tasks, or one task into smaller ones. Start at [`plan`].

mod draft;
mod planner;
mod saved;
mod smaller;

use std::path::PathBuf;

use forge_harness::{Agent, Choice, Role};
use forge_records::{Error, Exit, Result, secrets::Credentials};
use forge_roles::{Mode, Model, Tier};
use forge_store::Observer;

use self::planner::{Planner, Question};
pub use self::{
    saved::{SavedPlan, source_of_tasks},
    smaller::split_task,
};
use super::{Settings, Task, begin, preview::Preview, report::Report};
use crate::{
    directory::{self, RunDirectory},
    launch::quoted,
    memory::Memory,
    session::{Identity, Options, Session, Surroundings},
};

pub struct Plan {
    pub goal: String,
    /// How finely the goal is to be divided.
    pub level: Tier,
    /// Of the run that would follow. It has no tasks yet.
    pub settings: Settings,
    /// Where its models come from, so that `tasks` need not be told again.
    pub models_file: Option<PathBuf>,
    pub choice: Choice,
    pub may_execute: bool,
}

/// Repeating the command prints the saved plan, with the user's edits, until HEAD moves.
pub fn plan(request: Plan, surroundings: &Surroundings, report: &mut Report) -> Result<Exit> {
    let Plan { goal, level, mut settings, models_file, choice, may_execute } = request;
    let goal = Credentials::of_environment().blank(goal.trim()).into_owned();
    if goal.is_empty() {
        return Err(Error::input("the goal is empty; say what is to be done"));
    }
    let repository = surroundings.repository(&settings.root)?;
    settings.root = repository.root.clone();
    let no_commit = || Error::input(format!("{} has no commit to plan from", repository.root.display()));
    let commit = repository.git.head()?.commit.ok_or_else(no_commit)?;
    let agent = planner_of(&settings.options, None)?;
    // A plan that nobody could carry out is not worth paying for.
    let tiers = begin::staffed_tiers(&settings.options)?;
    if repository.is_dirty(true)? {
        surroundings.progress.warn("the tree has uncommitted edits, which the planner cannot see; it reads HEAD");
    }
    if !may_execute {
        let models = vec![(&agent.model).into()];
        report.preview(&Preview { models, calls: 1, most_calls: 2, ..Preview::of(&settings, None) })?;
        return Err(super::refusal(false));
    }

    let path = SavedPlan::directory_for(&repository.root, &(&goal, level, &commit, &agent.model))?;
    if !path.join(saved::TASKS).exists() {
        super::preflight(std::slice::from_ref(&agent), surroundings)?;
    }
    let directory = RunDirectory::open(&path)?;
    let saved = SavedPlan { directory: directory.path().to_owned(), models_file, choice };
    saved.save_as_latest()?;
    if !saved.file().exists() {
        let name = format!("plan-{}", path.file_name().unwrap_or_default().display());
        let identity = Identity { name: &name, mode: Mode::Tasks, repository: &repository.root };
        let agents = [agent];
        let mut session = Session::new(surroundings, &settings.options, &directory, &identity, &agents);
        session.memory = Memory::of(&repository).filter(|_| !settings.no_memory);
        let planner = Planner { session: &session, agent: &agents[0], directory: directory.path().join("planner") };
        let question = Question { goal: &goal, circumstances: "", level, tiers: &tiers, taken_ids: &[] };
        let ask = || {
            let mut tasks = planner.ask(&repository.git, &commit, &question)?;
            for task in &mut tasks {
                task.goal = Some(goal.clone());
            }
            directory::write(&saved.file(), Task::file_of(&tasks).as_bytes()).map(|()| Exit::Done)
        };
        session.finish(ask())?;
    }

    settings.tasks = Task::read_all(&saved.file())?;
    settings.options.allow_checks = true;
    let (assignments, _) = begin::assign(&settings)?;
    begin::warn_of_self_review(&assignments, surroundings.progress);
    let verify = super::verify::VerifyCommand::choose(None, &repository, &commit)?;
    // Without a terminal, a bare `tasks` may have to read standard input.
    let file = if report.is_text { String::new() } else { format!(" {}", quoted(&saved.file())) };
    let preview = Preview {
        file: Some(saved.file()),
        next: format!("forge run tasks{file} --execute --allow-checks"),
        ..Preview::of(&settings, verify.as_ref().map(|verify| &*verify.line))
    };
    let open: Vec<_> = assignments.into_iter().enumerate().collect();
    report.preview_tasks(&settings, &open, preview, surroundings).map(|()| Exit::Done)
}

/// The `chosen` model, else the file's planner, else its reviewer.
fn planner_of(options: &Options, chosen: Option<&Model>) -> Result<Agent> {
    let file = &options.models.file;
    let model = chosen.or(file.planner.as_ref()).or(file.reviewer.as_ref());
    let model = model.ok_or_else(|| Error::input("there is no planner; run `forge run init`, or give --planner"))?;
    options.agent(model, Role::Planner)
}

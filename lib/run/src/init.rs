//! Writes the user's first models file, from the agents that are installed. Start at [`init`].

use std::{collections::BTreeMap, path::PathBuf};

use forge_harness::{Choice, Health, Models, Role, Tiers};
use forge_process::Interrupt;
use forge_records::{Error, Exit, Result, text::printable};
use forge_roles::{Model, ModelName, Setting};
use forge_store::Observer;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{directory, tasks::report::Report};

pub struct Init {
    /// The first works, and the second reviews. With none, those that are installed.
    pub harnesses: Vec<String>,
    pub choice: Choice,
    /// For every model, such as `baseUrl`.
    pub settings: Vec<(&'static str, String)>,
    /// Whether the models of an existing file are replaced.
    pub replaces: bool,
}

/// The file that `init` wrote.
#[derive(Serialize, JsonSchema)]
pub struct Written {
    pub file: PathBuf,
    /// By tier.
    pub workers: BTreeMap<&'static str, ModelName>,
    pub reviewer: ModelName,
    pub planner: ModelName,
    pub next: &'static str,
}

pub fn init(request: &Init, interrupt: &Interrupt, report: &mut Report) -> Result<Exit> {
    let file = Models::default_file().ok_or_else(|| Error::input("there is no home directory; set FORGE_HOME"))?;
    if file.exists() && !request.replaces {
        return Err(Error::input(format!(
            "{} exists; edit it, or give --force to choose its models anew",
            file.display()
        )));
    }
    let mut models = Models::read(Some(&*file).filter(|file| file.exists()))?;
    (models.file.tiers, models.file.reviewer, models.file.planner) = (None, None, None);
    let named = |name: &Option<String>, role| name.as_ref().map(|name| models.parse(name, role)).transpose();
    let Choice { worker, reviewer, planner } = &request.choice;
    let (worker, reviewer) = (named(worker, Role::Worker)?, named(reviewer, Role::Reviewer)?);
    let planner = named(planner, Role::Planner)?;

    let mut harnesses = request.harnesses.clone();
    match &worker {
        Some(worker) if harnesses.is_empty() => harnesses.push(worker.provider.to_string()),
        None if harnesses.is_empty() => harnesses = installed(&models, interrupt)?,
        _ => {}
    }
    if !request.settings.is_empty() && request.harnesses.is_empty() {
        // One server seldom speaks the protocols of two agents.
        harnesses.truncate(1);
    }
    let suggestion = |position: usize| models.suggested_by(harnesses.get(position)?);
    let mut tiers = match (&worker, suggestion(0)) {
        (Some(worker), _) => Tiers::all_of(worker),
        (None, Some((tiers, _))) => tiers,
        (None, None) => return Err(no_worker(&models, harnesses.first())),
    };
    // A server of the user's has none of the provider's models.
    let suggested = suggestion(1).or_else(|| suggestion(0)).filter(|_| worker.is_none() || request.settings.is_empty());
    let reviewer = reviewer.or(suggested.map(|(_, reviewer)| reviewer)).or(worker);
    let mut reviewer = reviewer.ok_or_else(|| no_worker(&models, None))?;
    let mut planner = planner.unwrap_or_else(|| reviewer.clone());

    let workers =
        [&mut tiers.low, &mut tiers.medium, &mut tiers.high].into_iter().flatten().map(|tier| &mut tier.worker);
    let mut agents = Vec::new();
    for model in workers.chain([&mut reviewer, &mut planner]) {
        for (name, value) in &request.settings {
            model.settings.insert((*name).into(), Setting(value.as_str().into()));
        }
        agents.push(models.agent(model, Role::Worker, false)?);
    }
    Health::require(&forge_harness::preflight(&agents, interrupt)?)?;
    if let Some(warning) = tiers.named().find_map(|(_, tier)| self_review(&tier.worker, &reviewer)) {
        report.progress.warn(&warning);
    }
    let written = Written {
        file,
        workers: tiers.named().map(|(name, tier)| (name, ModelName::from(&tier.worker))).collect(),
        reviewer: (&reviewer).into(),
        planner: (&planner).into(),
        next: "forge run plan \"YOUR GOAL\" --execute",
    };
    (models.file.tiers, models.file.reviewer, models.file.planner) = (Some(tiers), Some(reviewer), Some(planner));
    let place = written.file.canonicalize().unwrap_or_else(|_| written.file.clone());
    directory::write(&place, format!("{:#}\n", serde_json::json!(models.file)).as_bytes())?;
    report.print("models", &written, text).map(|()| Exit::Done)
}

/// The warning that is due if both are the same model, whatever their efforts.
pub(crate) fn self_review(worker: &Model, reviewer: &Model) -> Option<String> {
    if worker.provider != reviewer.provider || worker.name != reviewer.name {
        return None;
    }
    Some(format!(
        "{}:{} would review its own work, and tends to miss its own mistakes; name another with --reviewer",
        worker.provider, worker.name
    ))
}

/// The harnesses that are ready and suggest models.
fn installed(models: &Models, interrupt: &Interrupt) -> Result<Vec<String>> {
    let suggestions = models.harness_names().into_iter().filter_map(|name| models.suggested_by(name));
    let agents = suggestions.map(|(_, model)| models.agent(&model, Role::Worker, false)).collect::<Result<Vec<_>>>()?;
    let all = forge_harness::preflight(&agents, interrupt)?;
    Ok(all.into_iter().filter(|health| health.problems.is_empty()).map(|health| health.name).collect())
}

fn no_worker(models: &Models, harness: Option<&String>) -> Error {
    Error::input(match harness {
        Some(name) if models.harness_names().contains(&&**name) => {
            format!("{name} has no models of its own; name one with --worker {name}:MODEL")
        }
        Some(name) => format!("{name} names no harness; use one of {}", models.harness_names().join(", ")),
        None => "none of codex, claude and opencode is ready, as `forge run doctor` shows\n\
                 install one, or use forge's own agent: forge run init --worker forge-agent:MODEL"
            .to_owned(),
    })
}

fn text(written: &Written) -> String {
    let mut text = format!("wrote {}\n  planner        {}\n", written.file.display(), written.planner);
    for tier in ["low", "medium", "high"] {
        if let Some(worker) = written.workers.get(tier) {
            text += &format!("  {:14} {worker}\n", format!("worker, {tier}"));
        }
    }
    printable(&format!("{text}  reviewer       {}\nnext: {}\n", written.reviewer, written.next)).into_owned()
}

//! Tests that the harnesses can start, with no model called. Start at [`doctor`].

use std::collections::BTreeMap;

use forge_harness::{Health, Models, Role};
use forge_process::Interrupt;
use forge_records::{Exit, Result, text::printable};
use forge_roles::Model;

use crate::tasks::report::Report;

/// Probes the harnesses with these `names`; else those that the models file uses or defines; else the shipped ones.
/// Each is tried in both roles, with its sandbox and without.
pub fn doctor(models: &Models, names: &[String], interrupt: &Interrupt, report: &mut Report) -> Result<Exit> {
    let mut used: Vec<Model> = models.file.models().into_iter().cloned().collect();
    let any_model = |name: &str| Model::new(name.into(), "model".into(), BTreeMap::new());
    used.extend(models.file.harnesses.iter().flat_map(BTreeMap::keys).map(|name| any_model(name)));
    // With no file and no name, the question is which agents this machine has.
    let is_survey = names.is_empty() && used.is_empty();
    if is_survey {
        used.extend(models.harness_names().into_iter().map(any_model));
    } else if !names.is_empty() {
        used.retain(|model| names.contains(&model.provider.0));
        used.extend(names.iter().map(|name| any_model(name)));
    }
    let ways = [Role::Worker, Role::Reviewer].into_iter().flat_map(|role| [(role, false), (role, true)]);
    let agents = used.iter().flat_map(|model| ways.clone().map(|(role, bypass)| models.agent(model, role, bypass)));
    let all = forge_harness::preflight(&agents.collect::<Result<Vec<_>>>()?, interrupt)?;
    all.iter().try_for_each(|health| report.print("harness", health, text))?;
    let is_fine = |health: &Health| health.problems.is_empty() || (is_survey && health.program.is_none());
    Ok(if all.iter().all(is_fine) { Exit::Done } else { Exit::Failed })
}

fn text(Health { name, program, version, tried, problems }: &Health) -> String {
    let is_tried = |tried: &&String| version.iter().flat_map(|it| it.split_whitespace()).any(|word| word == *tried);
    let caution = tried
        .as_ref()
        .filter(|tried| version.is_some() && !is_tried(tried))
        .map(|tried| format!("(tried with {tried})"));
    let facts: Vec<&str> = [program, version, &caution].into_iter().flatten().map(String::as_str).collect();
    let state = if problems.is_empty() { "ready" } else { "unusable" };
    let problems: String = problems.iter().map(|problem| format!("  {problem}\n")).collect();
    printable(&format!("{name:12} {state:8}  {}\n{problems}", facts.join("  "))).into_owned()
}

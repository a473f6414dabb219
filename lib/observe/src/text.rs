//! Plans, reports and facts as text for people.

use forge_records::text::printable_line;

use crate::{
    Plan,
    runtime::{Comparison, Context, Fact, Report},
};

pub fn plan(plan: &Plan) -> String {
    let mut rows = vec![format!("In a temporary copy, as the environment {}:", plan.environment_id)];
    for observation in &plan.observations {
        rows.push(format!("{} ({})", observation.id, observation.component));
        rows.extend(observation.commands.iter().map(|command| format!("  run   {}", serde_json::json!(command.argv))));
        rows.extend(observation.artifacts.iter().map(|artifact| format!("  read  {}", artifact.path)));
    }
    lines(rows.into_iter().chain(plan.limitations.map(String::from)))
}

pub fn report(report: &Report) -> String {
    let observations = report.observations.iter().flat_map(|observation| {
        let summary = format!("{}: {}, {} facts", observation.id, observation.status, observation.facts.len());
        [summary].into_iter().chain(observation.limitations.iter().map(|limitation| format!("  {limitation}")))
    });
    lines(observations.chain([format!("Valid until {}.", report.expires_at)]).chain(report.limitations.clone()))
}

pub fn context(context: &Context) -> String {
    let facts = context.facts.iter().map(|fact| fact.to_string());
    let cut = context.truncated.then(|| "More facts did not fit.".to_owned());
    lines(facts.chain(cut).chain(context.limitations.clone()))
}

pub fn comparison(row: &Comparison) -> String {
    lines([format!("{:9} {:8} {}", row.subject, row.known_to, row.name)])
}

pub fn fact(fact: &Fact) -> String {
    lines([fact.details.describe(fact.kind, &fact.name)])
}

fn lines(rows: impl IntoIterator<Item = String>) -> String {
    rows.into_iter().map(|row| printable_line(&row).into_owned() + "\n").collect()
}

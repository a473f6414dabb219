//! `schemas/` is generated from the types. Run with `FORGE_UPDATE=1` to write it again.

use std::fs;

use schemars::{JsonSchema, Schema, generate::SchemaSettings, schema_for};

use crate::support::project_path;

fn schemas() -> Vec<(&'static str, Schema)> {
    vec![
        ("manifest", schema_for!(forge_records::manifest::Manifest)),
        ("system-manifest", schema_for!(forge_records::manifest::System)),
        ("scan", schema_for!(forge_records::scan::ScanRecord)),
        ("facts", schema_for!(forge_stacks::stream::FactsRecord)),
        ("graph", schema_for!(forge_records::graph::wire::GraphRecord)),
        ("query", schema_for!(forge_query::render::record::QueryRecord)),
        ("changes", written::<forge_query::changes::ChangesRecord>()),
        ("packet", schema_for!(forge_pack::Packet)),
        ("check-task", schema_for!(forge_select::checks::Task)),
        ("selection", schema_for!(forge_select::checks::SelectionRecord)),
        ("pack-task", schema_for!(forge_pack::TaskRecord)),
        ("pack-case", schema_for!(forge_pack::cases::Case)),
        ("dataset-event", written::<forge_recorder::record::Record>()),
        ("dataset-lines", written::<forge_dataset::Printed>()),
        ("dataset-case", written::<forge_dataset::export::Case>()),
        ("dataset-meta", written::<forge_dataset::export::Meta>()),
        ("dataset-assignment", written::<forge_dataset::export::Assignment>()),
        ("dataset-manifest", written::<forge_dataset::export::Manifest>()),
        ("runtime-plan", written::<forge_observe::Plan>()),
        ("runtime-report", schema_for!(forge_observe::runtime::Report)),
        ("runtime-context", written::<forge_observe::runtime::Context>()),
        ("agent-config", schema_for!(forge_agent::config::Layer)),
        ("agent-event", written::<forge_agent::events::Record>()),
        ("agent-proposal", written::<forge_agent::gate::Proposal>()),
        ("agent-session", schema_for!(forge_agent::session::Saved)),
        ("run-models", schema_for!(forge_harness::ModelsFile)),
        ("bench-model", schema_for!(forge_roles::Model)),
        ("bench-arms", schema_for!(forge_experiment::plan::Arms)),
        ("bench-plan", schema_for!(forge_experiment::plan::records::PlanObject)),
        ("bench-plan-stream", schema_for!(forge_experiment::plan::records::PlanLine)),
        ("bench-observation", schema_for!(forge_experiment::observation::Observation)),
        ("bench-report", written::<forge_experiment::report::Report>()),
        ("bench-report-lines", written::<forge_experiment::report::ReportLine>()),
        ("install", written::<forge_install::Step>()),
        ("run-task", schema_for!(forge_run::tasks::Task)),
        ("run", written::<forge_run::tasks::report::RunRecord>()),
    ]
}

/// The schema of what is only ever written, in which a field that may be null is still required.
fn written<T: JsonSchema>() -> Schema {
    SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<T>()
}

#[test]
fn schemas_are_those_of_the_types() {
    let mut outdated = Vec::new();
    for (name, schema) in schemas() {
        let (path, text) = (project_path(&format!("schemas/{name}.schema.json")), format!("{:#}\n", schema.as_value()));
        if std::env::var_os("FORGE_UPDATE").is_some() {
            fs::write(path, text).unwrap();
        } else if fs::read_to_string(path).ok() != Some(text) {
            outdated.push(name);
        }
    }
    assert!(outdated.is_empty(), "{outdated:?} are out of date; run `FORGE_UPDATE=1 cargo test schemas`");
}

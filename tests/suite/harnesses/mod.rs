//! Harnesses: their command lines, their filters, and the real programs that the shipped ones describe.

mod calls;
mod filters;
mod overflow;
pub mod programs;

use std::{fs, os::unix::fs::PermissionsExt};

use forge_harness::{Agent, Call, Models, Reply, Role};
use forge_process::Interrupt;
use forge_records::Result;
use serde_json::{Value, json};

use crate::support::Repo;

/// Writes a shell script beside the repository.
pub fn write_script(repo: &Repo, name: &str, body: &str) {
    // Written by a child, since a file that a test thread holds open while another forks cannot be run.
    repo.sh_with_input(&format!("cat > ../{name}"), &format!("#!/bin/sh\n{body}\n")).ok();
    fs::set_permissions(repo.outside(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// A model of the harness `own`, whose definition lies beside the repository.
fn agent(repo: &Repo, own: Value, (name, settings): (&str, Value), role: Role, bypass: bool) -> Result<Agent> {
    repo.write("../models.json", json!({"harnesses": {"own": own}}).to_string());
    let model = serde_json::from_value(json!({"provider": "own", "name": name, "settings": settings})).unwrap();
    Models::read(Some(&repo.outside("models.json")))?.agent(&model, role, bypass)
}

fn call(repo: &Repo, agent: &Agent) -> Reply {
    let records = &repo.outside("records");
    let call = Call { prompt: "the task", directory: &repo.root, records, isolation: None, timeout: None, lock: None };
    agent.call(&call, &Interrupt::catch().unwrap()).unwrap()
}

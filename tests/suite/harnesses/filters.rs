//! Replays each stream under `tests/harnesses` through the harness that its file is named for.
//!
//! A case has a `stream`, in which `ROOT` stands for the checkout, and may have an `exit` code. Each line that it
//! expects is a JSON object that the reply includes; `null` says that a field is absent.

use std::fs;

use forge_harness::Role;
use serde_json::json;

use super::{agent, call, write_script};
use crate::{
    graph_cases::{includes, read_text},
    support::{Repo, project_path},
};

#[test]
fn streams_give_the_replies_that_the_cases_expect() {
    let repo = Repo::new(&[]);
    write_script(&repo, "replay", r#"sed "s|ROOT|$PWD|g" stream; exit "$(cat exit)""#);
    let mut failures = Vec::new();
    for name in ["plain", "forge-agent", "codex", "claude", "opencode"] {
        let mut harness = json!({"command": ["./replay"]});
        if name != "plain" {
            harness["extends"] = name.into();
        }
        let agent = agent(&repo, harness, ("any", json!({})), Role::Worker, false).unwrap();
        let text = fs::read_to_string(project_path(&format!("tests/harnesses/{name}.txt"))).unwrap();
        for case in read_text(name.as_ref(), &text) {
            repo.write("exit", "0");
            case.files.iter().for_each(|(path, text)| repo.write(path, text));
            let reply = call(&repo, &agent);
            assert_eq!(agent.recall(&repo.outside("records"), &repo.root).unwrap().as_ref(), Some(&reply));
            assert!(!case.expectations.is_empty(), "{} expects nothing", case.name);
            let unmet = case.expectations.iter().filter(|line| !includes(&json!(reply), &line.parse().unwrap()));
            failures.extend(unmet.map(|line| format!("{}\n  wanted {line}\n  found  {}", case.name, json!(reply))));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

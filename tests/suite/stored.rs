//! What users stored with a release opens whole. See `fixtures/stored/README.md`.

use serde_json::Value;

use crate::{
    model::{Model, Reply},
    support::{Repo, of_type, project_path},
};

const HOMES: &str = "export FORGE_HOME=../agent FORGE_DATA_HOME=$(cd ../data; pwd)";

/// The archive, with the paths that lead from one of its parts to another moved along.
fn unpacked() -> Repo {
    let repo = Repo::new(&[]);
    let archive = project_path("fixtures/stored/0.1.0.tar.gz");
    let script = format!(
        r#"cd ..; tar -xzf '{}' --no-same-owner
        grep -rlZ /srv/stored agent run repo/.git/worktrees printed/status.jsonl --exclude-dir journal |
            xargs -0 sed -i "s|/srv/stored|$PWD|g""#,
        archive.display()
    );
    repo.sh(&script).ok();
    repo
}

/// Asserts that a command prints all that a file holds. It may print more fields, and word a report's conclusions anew.
#[track_caller]
fn assert_prints(repo: &Repo, command: &str, file: &str) {
    let printed = repo.sh(&format!("{HOMES}; {command}")).records();
    let stored: Vec<Value> = repo.read(file).lines().map(|line| line.parse().unwrap()).collect();
    assert!(!stored.is_empty());
    assert_holds(&printed.into(), &stored.into(), file);
}

#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, value) in fields.iter().filter(|(name, _)| *name != "conclusions") {
                assert_holds(&now[name], value, &format!("{place}.{name}"));
            }
        }
        (Value::Array(items), Value::Array(stored)) => {
            assert_eq!(items.len(), stored.len(), "{place}");
            items.iter().zip(stored).for_each(|(item, stored)| assert_holds(item, stored, &format!("{place}[]")));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn a_manifest_keeps_its_meaning_and_a_plan_stays_bound_to_its_tree() {
    let repo = unpacked();
    let written: Value = repo.read("forge.manifest.json").parse().unwrap();
    assert_eq!(repo.graph()[0]["manifest"], written);
    // The tree has moved, and nothing else about it differs from the plan's binding.
    let bound = repo.sh("forge-bench-eval --plan ../plan.jsonl --observations ../observations.jsonl --root .");
    bound.fails(3, &["it differs in root;"]);
}

#[test]
fn a_plan_and_its_observations_give_the_stored_report() {
    let repo = unpacked();
    for plan in ["plan.jsonl", "plan.json"] {
        let evaluate = format!("forge-bench-eval --plan ../{plan} --observations ../observations.jsonl");
        assert_prints(&repo, &evaluate, "../report.jsonl");
        assert_prints(&repo, &format!("{evaluate} --format json"), "../report.json");
        assert_eq!(repo.sh(&format!("forge-bench-plan --runs-of ../{plan}")).records().len(), 4);
    }
}

#[test]
fn a_session_goes_on_from_its_history() {
    let (repo, model) = (unpacked(), Model::scripted([Reply::text("Still there.")]));
    repo.sh(&format!("{HOMES}; echo 'And now?' | forge-agent --base-url {} --model m --session notes", model.url()))
        .ok();
    let request = &model.requests()[0];
    assert_eq!(request.texts("user"), ["Where is the total?\n", "And now?\n"]);
    assert_eq!(request.texts("assistant"), ["In src/cart.ts."]);
}

#[test]
fn a_run_is_shown_retried_and_applied() {
    let repo = unpacked();
    assert_prints(&repo, "forge-run status --run-dir ../run", "../printed/status.jsonl");
    let retried = repo.sh(&format!("{HOMES}; touch ../lenient; forge-run retry overdue --run-dir ../run --execute"));
    let retried = retried.records();
    assert_eq!(Vec::from_iter(of_type(&retried, "result").map(|result| &result["status"])), ["MERGED", "MERGED"]);
    repo.sh(&format!("{HOMES}; git status -s; forge-run integrate --run-dir ../run --execute --apply")).ok();
    assert_eq!(repo.read("src/overdue.ts").lines().count(), 2, "the work of both attempts");
}

#[test]
fn a_dataset_and_the_journals_of_its_runs_give_every_event() {
    let repo = unpacked();
    assert_prints(&repo, "forge-dataset dump", "../printed/dump.jsonl");
    let again = "rm -r ../data/dataset; forge-dataset import ../run ../bench-run --include-temp > /dev/null";
    assert_prints(&repo, &format!("{again}; forge-dataset dump"), "../printed/dump.jsonl");
}

#[test]
fn a_stored_run_can_be_shown_and_cleaned_with_its_linked_worktree() {
    let repo = unpacked();
    let verb = |words: &str| repo.sh(&format!("{HOMES}; forge-run {words} --run-dir ../run"));
    let page = verb("report -r --jq .file").ok();
    assert!(std::fs::read_to_string(page.trim()).unwrap().contains("1 fail"));
    assert_eq!(verb("clean --execute").status, 1);
    verb("clean --execute --discard").ok();
    assert_eq!(repo.sh("git branch --list 'forge/*'; git worktree list | wc -l").ok(), "1\n");
    assert!(!repo.outside("run").exists());
}

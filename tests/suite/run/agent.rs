//! Tasks through `forge-agent`, against a scripted model.

use serde_json::json;

use super::{Project, TASKS, assert_holds, words};
use crate::model::{Model, Reply, Response};

fn use_agent(project: &Project, server: &Model) {
    let model = |name: &str| json!({"provider": "forge-agent", "name": name, "settings": {"baseUrl": server.url()}});
    let models = json!({"reviewer": model("judge"), "tiers": {"medium": {"worker": model("usual")}}});
    project.write("../models.json", models.to_string());
    project.tasks(json!([{"id": "greet", "prompt": "Add a greeting.", "files": ["hello.txt"]}]));
}

#[test]
fn the_agent_works_and_reviews_and_an_exhausted_quota_costs_nothing() {
    let server = Model::scripted([
        Response::error(402, "insufficient_quota", "The balance is used up."),
        Reply::call("create_file", json!({"path": "hello.txt", "content": "hello\n"})).into(),
        Reply::text("I added it.").into(),
        // A reviewer is not allowed to write, so this leaves its review standing.
        Reply::call("create_file", json!({"path": "notes.txt", "content": "mine\n"})).into(),
        Reply::text("It greets.\n\n```json\n{\"verdict\": \"PASS\", \"findings\": []}\n```").into(),
    ]);
    let project = Project::new(&[]);
    use_agent(&project, &server);
    let command = format!("OPENAI_API_KEY=sk-not-a-real-key {TASKS}");
    assert_eq!(words(project.expect(&command, 8).task("greet"), "status class"), "INFRA quota");
    let printed = project.expect(&command, 0);
    assert_eq!(printed.standings(), ["greet MERGED 1"]);
    assert_eq!(project.git(&format!("show {}:hello.txt", printed.branch())), "hello");
    assert!(server.requests()[3].prompt().contains("+hello"));
    assert_eq!(project.events("dispatch")[1]["tokens"], json!({"input": 200, "cached": 40, "output": 20}));
    assert_eq!(project.sh("grep -r sk-not-a-real-key ../run").status, 1);
    project.assert_no_gaps();
}

#[test]
fn a_refused_command_is_in_the_notes_and_the_reviewer_is_told() {
    let server = Model::scripted([
        Reply::call("run_command", json!({"program": "npm", "args": ["test"]})),
        Reply::call("create_file", json!({"path": "hello.txt", "content": "hello\n"})),
        Reply::text("I added it, and the tests pass."),
        Reply::text(r#"{"verdict": "PASS", "findings": []}"#),
    ]);
    let project = Project::new(&[]);
    use_agent(&project, &server);
    let printed = project.expect(&format!("NPM_TOKEN=passed {TASKS} --pass-env NPM_TOKEN"), 0);
    assert_holds(
        &words(printed.task("greet"), "notes"),
        &["the worker was refused: run_command npm test (this needs approval"],
    );
    assert_holds(server.requests()[3].prompt(), &["the worker was refused"]);
}

#[test]
fn with_leave_to_run_checks_the_worker_may_run_their_programs_and_no_other() {
    let server = Model::scripted([
        Reply::call("run_command", json!({"program": "sh", "args": ["-c", "echo hello > hello.txt"]})),
        Reply::call("run_command", json!({"program": "npm", "args": ["test"]})),
        Reply::text("I added it."),
        Reply::text(r#"{"verdict": "PASS", "findings": []}"#),
    ]);
    let project = Project::new(&[("forge.manifest.json", &super::manifest(&[(".", "true")]))]);
    use_agent(&project, &server);
    let result = words(project.run("--allow-checks", 0).task("greet"), "changed notes");
    assert_holds(&result, &["hello.txt", "the worker was refused: run_command npm test"]);
}

//! One task in full, and a run's page.

use std::process::Stdio;

use serde_json::json;

use super::{Project, TASKS, assert_holds, manifest, wait_for, words};
use crate::support::view_page;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn project() -> Project {
    let project = Project::new(&[("forge.manifest.json", &manifest(&[(".", "echo all is well")]))]);
    project.tasks(json!([
        {"id": "good", "files": ["good.txt"], "goal": format!("Show {MARKUP} <!-- body -->")},
        {"id": "bad", "files": ["a.txt"]},
        {"id": MARKUP, "prompt": MARKUP, "deps": ["bad"]},
    ]));
    project.job("bad.worker", &format!("printf '%s\\n' \"{MARKUP} $call\" second > a.txt"));
    project.job("bad.reviewer", "fail P1");
    project.run("--allow-checks --max-attempts 2", 1);
    project
}

#[test]
fn show_has_the_findings_on_their_lines_and_every_call() {
    let project = project();
    let text = project.sh("forge-run show bad --format text").ok();
    let on_its_line = format!("      -one\n    1 +{MARKUP} 2\n    > P1 a.txt:1: it is wrong\n    2 +second\n");
    assert_holds(
        &text,
        &[&on_its_line, "attempt 1: FAIL", "check root-test: passed", "| Done.", "28 tokens in and 12 out"],
    );
    let detail = project.verb("show bad", 0).one("detail").clone();
    assert_eq!(words(&detail["attempts"][1]["calls"][1], "role model verdict"), "reviewer script/judge FAIL");
    assert_holds(&words(&detail, "next"), &["forge run retry --execute bad"]);
    project.sh("mkfifo ../pipe; forge-run report ../pipe").fails(2, &["no regular file"]);
    project.sh("forge-run show").fails(2, &["name a task"]);
}

#[test]
fn a_watched_page_follows_the_run_and_then_stops_reloading() {
    let project = project();
    let mut shell = project.command("bash");
    let mut watcher = shell
        .args(["-c", "exec forge-run report ../page.html --watch"])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let page = || std::fs::read_to_string(project.outside("page.html")).unwrap_or_default();
    wait_for("the page", || page().contains("1 merged") && page().contains("http-equiv=\"refresh\""));
    project.verb("accept bad", 0);
    wait_for("the news", || page().contains("2 merged"));
    project.sh(&format!("kill -s INT {}", watcher.id())).ok();
    assert!(watcher.wait().unwrap().success());
    assert!(!page().contains("http-equiv=\"refresh\"") && !page().contains(MARKUP));
}

#[test]
#[ignore = "needs chromium and `npm ci --prefix tests/outside`"]
fn a_browser_shows_the_page_and_takes_no_text_for_markup() {
    let project = project();
    let file = words(project.verb("report", 0).one("report"), "file");
    let view = view_page(&project, &file);
    assert_eq!(view["images"], 0);
    assert_holds(&view["sections"].to_string(), &["Tasks by wave", "Timeline", "good MERGED", "bad FAIL", "BLOCKED"]);
    assert_holds(
        view["text"].as_str().unwrap(),
        &[MARKUP, "<!-- body -->", "Wave 2", "needs bad", "P1 a.txt:1: it is wrong"],
    );
}

#[test]
fn a_worker_gets_the_runtime_report_of_the_users_tree_while_its_files_are_the_same() {
    let observation = json!({
        "id": "routes", "component": "root", "commands": [{"argv": ["cp", "mappings.json", "out.json"]}],
        "artifacts": [{"path": "out.json", "format": "spring-mappings"}],
    });
    let mut manifest: serde_json::Value = manifest(&[(".", "true")]).parse().unwrap();
    manifest["runtime"] = json!({"observations": [observation]});
    let details = json!({"requestMappingConditions": {"methods": ["POST"], "patterns": ["/loans/renewal"]}});
    let servlets = json!({"dispatcherServlets": {"dispatcherServlet": [{"details": details}]}});
    let mappings = json!({"contexts": {"application": {"mappings": servlets}}}).to_string();
    let project = Project::new(&[("forge.manifest.json", &manifest.to_string()), ("mappings.json", &mappings)]);
    project.sh("forge-observe run --execute --write").ok();
    project
        .tasks(json!([{"id": "a", "prompt": "job a\nloans renewal"}, {"id": "b", "prompt": "job b\nloans renewal"}]));
    project.expect(TASKS, 0);
    assert_holds(&project.prompt("a.worker.1"), &["POST /loans/renewal"]);
    assert!(!project.prompt("b.worker.1").contains("POST /loans/renewal"));
}

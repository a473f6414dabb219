//! From no files to a plan, and from a plan to a run.

use serde_json::{Value, json};

use super::{PLAN, Project, TASKS, assert_holds, drafted, words};
use crate::{
    harnesses::write_script,
    support::{Repo, of_type},
};

/// Has no pipe for its input, as at a terminal.
const LATEST: &str = "forge-run tasks --execute < /dev/null";

#[test]
fn a_plan_waits_for_approval_and_runs_as_edited_with_the_models_it_was_made_for() {
    let project = Project::new(&[]);
    let mut first = drafted("first", &[]);
    first["approach"] = "Write it by hand.".into();
    project.planner("goal", &[json!([first, drafted("second", &["first"]), drafted("apart", &[])])]);
    let (before, plan) = (project.users_state(), format!("{PLAN} --worker script:chosen --level low"));
    let preview = project.expect(&plan.replace(" --execute", ""), 2).one("preview").clone();
    assert_eq!(words(&preview, "calls mostCalls"), "1 2");
    assert!(project.calls().is_empty());

    let planned = project.expect(&words(&preview, "next"), 0);
    let waves =
        of_type(&planned.records, "task").map(|it| format!("{} {}", it["task"]["id"], words(it, "wave heldBy")));
    let held = r#""second" 2 [{"task":"first","dependency":true}]"#;
    assert_eq!(waves.collect::<Vec<_>>(), [r#""first" 1 []"#, r#""apart" 1 []"#, held]);
    assert_holds(&project.prompt("goal.planner.1"), &["about 2 or 3 tasks", "# Repository context"]);
    assert_eq!((project.users_state(), project.git("branch")), (before, "* main".into()));

    project.sh(&format!("sed -i 's/job apart/job edited/' {}", words(planned.one("preview"), "file"))).ok();
    assert_holds(&project.sh(&plan).ok(), &["job edited"]);
    project.sh("true | forge-run tasks --execute").fails(2, &["holds no task"]);
    assert_eq!(project.calls(), ["goal planner judge"]);
    assert_eq!(project.expect(LATEST, 0).standings(), ["first MERGED 1", "second MERGED 1", "apart MERGED 1"]);
    assert!(project.calls().contains(&"edited worker chosen".into()));
    for role in ["worker", "reviewer"] {
        let capsule = ["job goal", "Write it by hand.", "- second (not in the repository yet; second.txt)"];
        assert_holds(&project.prompt(&format!("first.{role}.1")), &capsule);
        assert_holds(&project.prompt(&format!("second.{role}.1")), &["- first (already in the repository; first.txt)"]);
    }
    project.assert_no_gaps();
}

#[test]
fn what_plan_prints_is_a_tasks_file() {
    let project = Project::new(&[]);
    project.planner("goal", &[json!([drafted("t", &[])])]);
    assert_eq!(project.expect(&format!("{PLAN} > ../tasks.json; {TASKS}"), 0).standings(), ["t MERGED 1"]);
}

#[test]
fn a_bad_plan_goes_back_once_with_the_reasons() {
    let project = Project::new(&[]);
    let sample = crate::support::project_path("fixtures/sample");
    project.sh(&format!("cp -r '{}'/. .", sample.display())).ok();
    project.commit("Sample");
    let editing = |id: &str, file: &str| json!({"id": id, "prompt": "x", "files": [file]});
    let with = |name: &str, value: Value| {
        let mut task = drafted("t", &[]);
        task[name] = value;
        json!([task])
    };
    let controller = "server/src/main/java/toolshed/loans/LoanController.java";
    let cases = [
        (json!([editing("t", "web/loans.ts")]), "web/loans.ts does not exist, but web/src/api/loans.ts does"),
        (json!([editing("a", "web/src"), editing("b", "web/src/dates.ts")]), "a and b could edit the same file"),
        (json!([editing("api", controller), editing("web", "web/src/api/loans.ts")]), "/loans, which api handles"),
        (json!([drafted("a", &["b"]), drafted("b", &["a"])]), "form a cycle"),
        (json!([drafted("a", &[]), drafted("a", &[])]), "repeats the id"),
        (json!([]), "holds no task"),
        (with("creates", json!([])), "name the files"),
        (with("creates", json!(["../outside"])), "files[0]"),
        (with("creates", json!([".forge/verify"])), "no task may edit .forge/verify"),
        (with("worker", json!({"provider": "script", "name": "m"})), "unknown field `worker`"),
        (with("verify", json!("true")), "unknown field `verify`"),
        (json!("none"), "the wrong shape"),
    ];
    for (number, (bad, reason)) in cases.into_iter().enumerate() {
        let name = format!("goal{number}");
        project.planner(&name, &[bad, json!([drafted("t", &[])])]);
        assert_eq!(project.expect(&PLAN.replace("goal", &name), 0).one("preview")["tasks"], 1);
        assert_holds(&project.prompt(&format!("{name}.planner.2")), &[reason]);
    }
}

#[test]
fn after_two_bad_plans_nothing_runs_not_even_an_older_plan() {
    let project = Project::new(&[]);
    project.sh(LATEST).fails(2, &["forge run plan"]);
    project.planner("older", &[json!([drafted("t", &[])])]);
    project.expect(&PLAN.replace("goal", "older"), 0);
    project.planner("goal", &[json!([]), json!([]), json!([drafted("t", &[])])]);
    project.sh(PLAN).fails(1, &["second plan is bad too", "holds no task"]);
    project.sh(LATEST).fails(2, &["gave no tasks"]);
    project.expect(PLAN, 0);
    assert_eq!(project.calls().len(), 4);
    project.sh(&format!("{PLAN} --planner nobody:m")).fails(2, &["names no harness"]);
    project.sh(&format!("{PLAN} --worker opus")).fails(2, &["HARNESS:MODEL"]);
    project.sh("forge-run plan goal --execute").fails(2, &["forge run init"]);
}

#[test]
fn without_leave_tasks_are_shown_by_wave_with_their_models_checks_and_calls() {
    let project = Project::new(&[("forge.manifest.json", &super::manifest(&[(".", "true")]))]);
    project.tasks(json!([{"id": "a", "files": ["a.txt"]}, {"id": "b", "files": ["*.txt"], "tier": "high"}]));
    let printed = project.expect(&TASKS.replace("--execute", "--max-attempts 2"), 2);
    assert_eq!(
        words(&printed.records[1], "wave heldBy checks"),
        r#"2 [{"task":"a","dependency":false}] ["root-test"]"#
    );
    assert_eq!(printed.records[1]["worker"]["model"], "large");
    assert_eq!(words(printed.one("preview"), "tasks waves calls mostCalls"), "2 2 4 8");
    assert!(!project.outside("run").exists());
}

#[test]
fn init_writes_the_default_models_file_from_what_is_installed_and_overwrites_nothing_unasked() {
    let repo = Repo::new(&[]);
    repo.sh("mkdir ../bin").ok();
    let init =
        |options: &str| repo.sh(&format!("PATH=$PWD/../bin '{}' init {options}", env!("CARGO_BIN_EXE_forge-run")));
    let install = |name: &str| {
        let flags = include_str!("../../../lib/harness/shipped/claude.json").to_owned()
            + include_str!("../../../lib/harness/shipped/codex.json");
        let flags: Vec<&str> = flags.split(['"', '=']).filter(|word| word.starts_with("--")).collect();
        write_script(&repo, &format!("bin/{name}"), &format!("echo {}", flags.join(" ")));
    };
    let file = || repo.read("../home/.forge/models.json").parse::<Value>().unwrap();
    init("").fails(2, &["none of codex, claude and opencode", "--worker forge-agent:MODEL"]);
    init("codex").fails(2, &["not on PATH"]);
    init("nobody").fails(2, &["names no harness"]);
    assert!(!repo.outside("home/.forge").exists());

    install("claude");
    assert_eq!(init("").stderr, "");
    assert_eq!([&file()["tiers"]["medium"]["worker"]["name"], &file()["reviewer"]["name"]], ["sonnet", "opus"]);
    install("codex");
    init("").fails(2, &["--force"]);
    init("--force").ok();
    assert_eq!([&file()["tiers"]["low"]["worker"]["provider"], &file()["reviewer"]["provider"]], ["codex", "claude"]);

    init("--force --worker forge-agent:qwen3:8b --base-url http://127.0.0.1:1/v1").fails(0, &["review its own work"]);
    let local =
        json!({"provider": "forge-agent", "name": "qwen3:8b", "settings": {"baseUrl": "http://127.0.0.1:1/v1"}});
    assert_eq!(file()["planner"], local);
    assert_eq!(repo.sh("forge-run doctor").records().len(), 1);
}

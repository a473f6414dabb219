//! Mending a run: hints, edited tasks, smaller tasks, later options, and who takes over.

use serde_json::{Value, json};

use super::{Project, TASKS, assert_holds, checks, drafted, manifest, model, words};

#[test]
fn a_hint_reaches_the_worker_and_not_the_reviewer_of_the_latest_run() {
    let project = Project::with_task(&[], "if told 'use tabs'; then echo tabs; else echo spaces; fi > t.txt");
    project.job("t.reviewer", "grep -q tabs t.txt || fail P1");
    assert_holds(&words(project.run("", 1).one("run"), "next"), &["forge run show t --run-dir"]);
    assert_eq!(project.expect("forge-run retry --hint 'use tabs'", 2).one("preview")["calls"], 2);
    let mended = project.expect("forge-run retry --hint 'use tabs' --worker script:other --execute", 0);
    assert_eq!((mended.standings(), &*project.calls()[2]), (vec!["t MERGED 2".to_owned()], "t worker other"));
    assert!(!project.prompt("t.reviewer.2").contains("use tabs"));
    project.sh("forge-run retry --hint more --execute").fails(2, &["no task"]);
    project.sh("git init -q inner; cd inner; forge-run retry --execute").fails(2, &["has no run"]);
}

#[test]
fn tasks_are_edited_added_and_dropped_unless_they_have_merged() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "done"}, {"id": "vague"}, {"id": "hopeless"}]));
    project.job("vague.reviewer", "told 'Leave it' || fail P1");
    project.job("hopeless.reviewer", "fail P0");
    project.run("", 1);
    let state = project.read("../run/run.json");
    project.tasks(json!([{"id": "vague"}]));
    project.sh("forge-run retry --tasks ../tasks.json --execute").fails(2, &["\"done\" is MERGED"]);
    project.sh(TASKS).fails(2, &["other settings: tasks", "--tasks"]);
    assert_eq!(project.read("../run/run.json"), state);

    // The same diff may be right for the new prompt.
    let edited = json!({"id": "vague", "prompt": "job vague\nLeave it as it is.", "tier": "high"});
    project.tasks(json!([{"id": "new", "deps": ["vague"]}, {"id": "done"}, edited]));
    let standings = ["new MERGED 1", "done MERGED 1", "vague MERGED 2"];
    assert_eq!(project.verb("retry --tasks ../tasks.json --execute", 0).standings(), standings);
    assert_eq!(project.calls()[6], "vague worker large");
    assert_eq!((project.run("", 0).standings(), project.calls().len()), (standings.map(String::from).to_vec(), 10));
    project.assert_no_gaps();
}

#[test]
fn the_planner_replaces_a_task_with_smaller_ones_that_wait_for_approval() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "first"}, {"id": "big", "deps": ["first"]}, {"id": "last", "deps": ["big"]}]));
    project.job("big.reviewer", "fail P1");
    project.run("", 1);
    project.sh("forge-run retry first --split --execute").fails(2, &["nothing to split"]);
    let (taken, good) = (json!([drafted("last", &[])]), json!([drafted("one", &[]), drafted("two", &["one"])]));
    project.planner("big", &[taken.clone(), taken, good]);
    let state = project.read("../run/run.json");
    project.sh("forge-run retry big --split --execute").fails(1, &["has had a task with this id"]);
    assert_eq!(project.read("../run/run.json"), state);

    let preview = project.verb("retry big --split --execute --hint 'server first'", 0).one("preview").clone();
    assert_holds(&project.prompt("big.planner.3"), &["it is wrong", "server first", "- first (already in"]);
    let tasks: Value = project.read("../run/tasks.json").parse().unwrap();
    let deps: Vec<String> = tasks.as_array().unwrap().iter().map(|task| words(task, "id deps")).collect();
    assert_eq!(deps, ["first null", r#"one ["first"]"#, r#"two ["one"]"#, r#"last ["one","two"]"#]);
    assert!(!project.outside("prompts/one.worker.1").exists());
    assert_eq!(project.expect(&words(&preview, "next"), 0).one("run")["counts"], json!({"MERGED": 4}));
}

#[test]
fn checks_and_a_setup_can_be_added_later() {
    let project =
        Project::with_task(&[("forge.manifest.json", &manifest(&[(".", "test -e installed")]))], "echo $call > t");
    project.job("t.reviewer", "[ $call = 2 ] || fail P1");
    project.run("", 1);
    assert_eq!(checks(project.verb("retry --execute --allow-checks", 0).task("t")), ["root-test failed"]);
    project.sh("forge-run integrate --execute --apply").fails(2, &["unverified", "--setup"]);
    let applied = project.verb("integrate --execute --apply --setup 'touch installed'", 0);
    assert_eq!(applied.one("integration")["verification"]["status"], "PASS");
}

#[test]
fn a_pool_takes_turns_a_tier_has_its_reviewer_and_a_task_that_keeps_failing_moves_up() {
    let project = Project::new(&[]);
    let mut models: Value = project.read("../models.json").parse().unwrap();
    models["tiers"]["low"]["pool"] = json!([{"provider": "script", "name": "spare"}]);
    models["tiers"]["low"]["reviewer"] = model("spare");
    project.write("../models.json", models.to_string());
    project.tasks(json!([{"id": "a", "tier": "low"}, {"id": "b", "tier": "low"}, {"id": "c", "tier": "low"}]));
    project.job("c.worker", "[ $model != large ] || touch c.txt");
    assert_holds(&project.run("--max-attempts 5", 0).stderr, &["script:spare would review its own work"]);
    let models: Vec<String> = project.calls().iter().map(|call| call.rsplit(' ').next().unwrap().to_owned()).collect();
    assert_eq!(models.join(" "), "small spare spare spare small small usual usual large spare");
}

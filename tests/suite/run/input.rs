//! What is refused before anything starts.

use forge_run::tasks::Task;
use serde_json::json;

use super::{Project, TASKS, assert_holds, model};

#[test]
fn bad_tasks_are_refused_with_their_line() {
    let project = Project::new(&[]);
    let task = |id: &str, rest: &str| format!("{{\"id\": \"{id}\", \"prompt\": \"x\"{rest}}}\n");
    let needing = |id, other: &str| task(id, &format!(r#", "deps": ["{other}"]"#));
    let cases = [
        (task("a", "") + &task("a", ""), "tasks.json:2: id: repeats"),
        (task("a", "") + &needing("b", "c"), "tasks.json:2: deps[0]: no task has the id \"c\""),
        (
            needing("a", "b") + &needing("b", "c") + &needing("c", "b"),
            "tasks.json:2: deps: these form a cycle: b -> c -> b",
        ),
        (needing("a", "a"), "a -> a"),
        (task("a", r#", "files": ["../x"]"#), "files[0]"),
        (task("a", r#", "tier": "huge""#), "tier"),
        (task("a", r#", "file": []"#), "unknown field"),
        (task("a", r#", "worker": {"provider": "nobody", "name": "m", "settings": {}}"#), "names no harness"),
        (r#"{"id": "a", "prompt": " "}"#.to_owned(), "prompt: must not be empty"),
        ("\n".to_owned(), "holds no task"),
    ];
    for (text, phrase) in cases {
        project.write("../tasks.json", text);
        project.sh(TASKS).fails(2, &[phrase]);
    }
    assert!(!project.outside("run").exists());
}

#[test]
fn nothing_starts_without_permission_a_repository_and_working_harnesses() {
    let project = Project::with_task(&[], "touch new");
    project.sh(&TASKS.replace(" --execute", "")).fails(2, &["--execute"]);
    project.sh(&format!("{TASKS} --root ../tmp")).fails(2, &["not in a Git repository"]);
    project.sh(&format!("git init -q ../tmp; {TASKS} --root ../tmp")).fails(2, &["has no commit"]);
    project.sh(&TASKS.replace("../run", "../repo")).fails(2, &["no run's"]);
    project.sh("forge-run status --run-dir ../jobs").fails(2, &["holds no run"]);
    let with_models = |models: serde_json::Value| {
        project.write("../models.json", models.to_string());
        project.sh(TASKS)
    };
    let (harnesses, tiers) = (json!({"script": {"command": ["absent"]}}), json!({"medium": {"worker": model("m")}}));
    with_models(json!({"harnesses": harnesses, "tiers": tiers})).fails(2, &["no reviewer"]);
    with_models(json!({"harnesses": harnesses, "reviewer": model("m")})).fails(2, &["tiers.medium"]);
    with_models(json!({"harnesses": harnesses, "reviewer": model("m"), "tiers": tiers})).fails(2, &["absent"]);
    assert!(!project.outside("run").exists() && project.calls().is_empty());
    assert_eq!(project.git("branch"), "* main");
}

#[test]
fn changed_settings_are_refused_by_name() {
    let project = Project::with_task(&[], "touch new");
    project.run("", 0);
    for option in
        ["--allow-checks", "--review-threshold P3", "--setup true", "--verify true", "--max-attempts 2", "--explore"]
    {
        project.sh(&format!("{TASKS} {option}")).fails(2, &["other settings", &option.split(' ').next().unwrap()[2..]]);
    }
    project.run("--jobs 2 --infra-retries 1", 0);
    project.write("../models.json", project.read("../models.json").replace("judge", "another"));
    project.tasks(json!([{"id": "t", "prompt": "something else"}]));
    project.sh(TASKS).fails(2, &["other settings: models, tasks"]);
    assert_eq!(project.calls().len(), 2);

    project.write("../run/run.json", r#"{"version": 2, "state": {}}"#);
    assert_holds(&project.verb("status", 2).stderr, &["newer forge"]);
}

#[test]
fn tasks_overlap_if_both_could_edit_one_file() {
    let task =
        |files: &[&str]| serde_json::from_value::<Task>(json!({"id": "t", "prompt": "x", "files": files})).unwrap();
    let cases: [(&[&str], &[&str], bool); 8] = [
        (&["src"], &["src/deep/a.ts"], true),
        (&["./src/"], &["docs", "src"], true),
        (&["**/*.ts"], &["web"], true),
        (&[], &["a"], true),
        (&["."], &["a"], true),
        (&["src"], &["src2", "src.ts"], false),
        (&["src/*.ts"], &["src/*.vue"], false),
        (&["pages/[id].vue"], &["pages/i.vue"], false),
    ];
    for (ours, theirs, expected) in cases {
        assert_eq!([task(ours).overlaps(&task(theirs)), task(theirs).overlaps(&task(ours))], [expected; 2], "{ours:?}");
    }
}

#[test]
fn the_validation_says_what_is_missing() {
    let project = Project::with_task(&[], "touch new");
    let validation = TASKS.replace(" --execute", "");
    project.sh(&validation).fails(2, &["checks will not run without --allow-checks"]);
    assert!(!project.expect(&format!("{validation} --allow-checks"), 2).stderr.contains("--allow-checks"));
    project.sh("forge-run tasks ../tasks.json").fails(2, &["forge run init", "--models with a file"]);
}

#[test]
fn declared_files_that_look_like_slips_get_a_warning() {
    let project = Project::new(&[("web/src/a.ts", ""), ("src/b.ts", "")]);
    let fine = [".", "web/src", "a.txt", "web/src/new.ts", "web/Dockerfile", "**/*.ts"];
    let slips = ["web/scr", "web/scr/a.ts", "web/scr/**", "**/*.tx"];
    project.tasks(json!([{"id": "fine", "files": fine}, {"id": "slips", "files": slips}]));
    let warnings = project.expect(&TASKS.replace(" --execute", ""), 2).stderr;
    assert_eq!(warnings.matches("matches nothing; paths start at the repository's root").count(), slips.len());
    assert!(!warnings.contains("fine:"), "{warnings}");

    let solo =
        |files| project.expect(&format!("cd web; forge-run solo --models ../../models.json --files {files} x"), 2);
    assert_holds(&solo("src").stderr, &["is not the one in this directory; paths start at the repository's root"]);
    assert!(!solo("web/src").stderr.contains("paths start"));
}

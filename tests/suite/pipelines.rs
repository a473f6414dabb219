//! The Makefile, the hook and the workflow under `pipelines/`, run as their users would run them.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Repo, project_path};

/// Arguments that a shell would split, expand or run.
const AWKWARD: [&str; 4] = ["two words", "$(touch ../expanded)", "line\nbreak\n", "100% 'é' \\n *"];

/// Each check appends its directory and arguments to `ran`, and that of `b` fails while there is a `b/broken`.
fn repository() -> Repo {
    let check = |id: &str| {
        let script = r#"printf '%s|' "${PWD##*/}" "$@" >> ../../ran; test ! -e broken"#;
        json!({"id": id, "component": id, "cwd": id, "argv": ([&["sh", "-c", script, "sh"][..], &AWKWARD].concat())})
    };
    let component = |id| json!({"id": id, "root": id, "adapters": ["typescript"]});
    let manifest = json!({"forgeProtocol": "2.0", "kind": "repository",
        "components": [component("a"), component("b")], "checks": [check("a"), check("b")]});
    let repo = Repo::new(&[("forge.manifest.json", &manifest.to_string()), ("a/a.ts", ""), ("b/b.ts", "")]);
    repo.commit("Start");
    for name in ["Makefile", "pre-push", "github-actions.yml", "github-review.yml"] {
        fs::copy(project_path("pipelines").join(name), repo.outside(name)).unwrap();
    }
    repo
}

#[track_caller]
fn assert_ran(repo: &Repo, checks: &[&str]) {
    let expected: String = checks.iter().map(|id| format!("{id}|{}|", AWKWARD.join("|"))).collect();
    assert_eq!(repo.sh("touch ../ran; cat ../ran; rm ../ran").ok(), expected);
}

#[test]
#[ignore = "needs make"]
fn the_makefile_repeats_only_the_stages_whose_input_changed() {
    let repo = repository();
    let stages = |script: &str| repo.sh(&format!("{script} | grep -o '^forge-[a-z-]*' | xargs")).ok();
    assert_eq!(stages("make -f ../Makefile"), "forge-scan forge-parse forge-link\n");
    assert_eq!(stages("touch a/a.ts; make -f ../Makefile"), "forge-scan\n");
    let all = stages("echo 1 > a/a.ts; make -f ../Makefile checks SINCE=main");
    assert_eq!(all, "forge-scan forge-parse forge-link forge-select-checks\n");
    assert_eq!(repo.read(".forge/map.jsonl"), repo.sh("forge-scan | forge-parse | forge-link").ok());
    assert_eq!(repo.sh("cat .forge/checks.jsonl").records().iter().map(|it| &it["id"]).collect::<Vec<_>>(), ["a"]);
    assert_eq!(repo.sh("git status --short").ok(), " M a/a.ts\n");
    assert_eq!(stages("make -f ../Makefile tests SINCE=main"), "forge-scan forge-select-checks\n");
    repo.sh("make -f ../Makefile checks SINCE=nowhere").fails(2, &["nowhere"]);
    repo.sh(&format!("{UNTESTED}; make -f ../Makefile checks SINCE=HEAD~")).fails(2, &["api/test_app.py"]);
    assert!(!repo.root.join(".forge/checks.jsonl").exists());
}

#[test]
fn the_hook_runs_the_checks_of_what_is_pushed() {
    let repo = repository();
    repo.sh("cp ../pre-push .git/hooks; git init -q --bare ../remote; git remote add origin ../remote").ok();
    repo.sh("git push -q origin main").ok();
    assert_ran(&repo, &["a", "b"]);
    repo.sh("echo 1 > a/a.ts; git commit -qam a; git push -q origin main main:copy").ok();
    assert_ran(&repo, &["a"]);
    repo.sh("git commit -q --allow-empty -m nothing; git push -q origin main :copy").ok();
    assert_ran(&repo, &[]);
    let failing = "git switch -qc new; touch b/broken; git add .; git commit -qm b; git push -q origin new";
    repo.sh(failing).fails(1, &["b failed", "--no-verify"]);
    assert_ran(&repo, &["b"]);
    repo.sh("rm b/broken; git push -q origin new").fails(1, &["b/broken is not as committed"]);
    repo.sh("git checkout -q .; touch b/new.ts; git push -q origin new").fails(1, &["b/new.ts is not as committed"]);
    repo.sh("rm b/new.ts; git push -q origin main:other").ok();
    repo.sh("git switch -q main; git push -q origin new").fails(1, &["refs/heads/new", "not checked out"]);
    repo.sh("git switch -q new; echo { > forge.manifest.json; git commit -qam c; git push -q origin new")
        .fails(1, &["forge.manifest.json"]);
    assert_eq!(repo.sh("git -C ../remote branch --list new").ok(), "");
}

/// Commits Python with a test, which no check of the manifest runs.
const UNTESTED: &str = "mkdir api; touch api/app.py api/test_app.py; git add api; git commit -qm api";

#[test]
fn the_hook_stops_a_push_whose_tests_no_check_runs() {
    let repo = repository();
    repo.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main").ok();
    repo.sh(&format!("cp ../pre-push .git/hooks; {UNTESTED}; git push -q origin main")).fails(1, &["api/test_app.py"]);
}

/// Saves the script of the workflow's step with this name as `step`.
fn save_step(repo: &Repo, name: &str) {
    let workflow = repo.sh("cat ../github-*.yml").ok();
    let script = workflow.split_once(name).unwrap().1.split_once("run: |\n").unwrap().1;
    let lines: Vec<&str> = script.lines().map_while(|line| line.strip_prefix("          ")).collect();
    fs::write(repo.outside("step"), lines.join("\n")).unwrap();
}

#[test]
#[ignore = "needs python3"]
fn the_steps_of_the_workflow_select_run_and_judge() {
    let repo = repository();
    save_step(&repo, "name: Select the checks");
    let select = |base: &str| repo.sh(&format!("BASE={base} GITHUB_OUTPUT=/dev/stdout bash -e ../step | cut -d= -f2-"));
    let empty = format!("outputs.matrix != '{}'", select("main").ok().trim_end());
    assert!(repo.read("../github-actions.yml").contains(&empty), "{empty}");
    let jobs: Vec<Value> = select(&"0".repeat(40)).records()[0]["include"].as_array().unwrap().clone();
    let shards = select(&format!("{} SHARDS=1", "0".repeat(40))).records()[0]["include"].clone();
    repo.sh(UNTESTED).ok();
    select("HEAD~").fails(1, &["api/test_app.py"]);

    save_step(&repo, "name: Run the check");
    repo.write("b/broken", "");
    let statuses = jobs.iter().map(|job| repo.sh_with_input("CHECK=$(cat) python3 ../step", &job.to_string()).status);
    assert_eq!(statuses.collect::<Vec<_>>(), [0, 1]);
    assert_ran(&repo, &["a", "b"]);

    assert_eq!(repo.sh_with_input("CHECK=$(cat) python3 ../step", &shards[0].to_string()).status, 1);
    assert_ran(&repo, &["a", "b"]);

    save_step(&repo, "name: Require that");
    for (results, status) in [
        ("success CHECK=success", 0),
        ("success CHECK=skipped", 0),
        ("success CHECK=failure", 1),
        ("failure CHECK=skipped", 1),
    ] {
        assert_eq!(repo.sh(&format!("SELECT={results} bash -e ../step")).status, status, "{results}");
    }
}

#[test]
fn the_review_is_posted_once_and_fails_on_a_broken_request() {
    let repo = repository();
    repo.write("a/a.ts", "import express from 'express'; const app = express(); app.get('/a', () => {}); fetch('/a');");
    repo.commit("Serve");
    save_step(&repo, "name: Review the change");
    let step = |variables: &str| {
        let gh = r#"gh() { if [[ $* == *--paginate* ]]; then echo "$EARLIER"; else echo "$*"; fi; }"#;
        let given = "BASE=HEAD NUMBER=7 RUNNER_TEMP=.. GITHUB_STEP_SUMMARY=../summary GITHUB_REPOSITORY=o/r";
        let run = repo.sh(&format!("{gh}; export -f gh; {given} EARLIER= IS_FORK=false {variables} bash -e ../step"));
        (run.stdout, run.status)
    };
    assert_eq!(step(""), ("api --silent repos/o/r/issues/7/comments --field body=@../review.md\n".to_owned(), 0));
    repo.sh("sed -i s/app.get/app.post/ a/a.ts").ok();
    let (call, status) = step("EARLIER=12");
    assert!(call.contains("PATCH repos/o/r/issues/comments/12") && status == 1, "{call}");
    assert!(repo.read("../review.md").contains("### Broken requests (1)"));
    assert_eq!(step("IS_FORK=true"), (String::new(), 1));
    assert_eq!(step("BASE=nowhere"), (String::new(), 2));
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn the_workflow_and_the_hook_pass_their_linters() {
    let run = repository().sh("actionlint ../github-*.yml >&2; shellcheck ../pre-push >&2");
    assert_eq!(run.ok(), "");
}

//! `status` and `dump`.

use serde_json::json;

use super::{Journal, STORE, ask, columns};
use crate::support::{Repo, of_type};

fn gaps(repo: &Repo) -> Vec<String> {
    columns(of_type(&ask(repo, "status"), "gap"), "gap run task execution")
}

#[test]
fn reading_makes_no_store() {
    let repo = Repo::new(&[]);
    let printed = repo.sh("for command in status dump outcomes routing; do forge-dataset $command; done").records();
    assert_eq!(columns(&printed, "type runs events blobs gaps"), ["status 0 0 0 0"]);
    assert!(!repo.outside("home").exists());
}

#[test]
fn a_pass_needs_a_merge_result_once_its_run_has_ended() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    run.plan(&[]);
    for (task, status) in [("merged", "PASS"), ("conflict", "PASS"), ("forgotten", "PASS"), ("failed", "FAIL")] {
        run.execution(task, 1, status, json!({}));
    }
    run.action(Some("merged"), "merge", json!({"commit": "merged-1", "merge": "m"}));
    run.action(Some("conflict"), "conflict", json!({"commit": "conflict-1", "files": []}));
    assert_eq!(gaps(&repo), ["run_without_end r - -"]);
    run.end_run();
    assert_eq!(gaps(&repo), ["pass_without_merge r forgotten 1"]);
    run.execution("conflict", 2, "PASS", json!({"attempt": 2}));
    assert_eq!(gaps(&repo), ["pass_without_merge r forgotten 1"]);
    run.end_run();
    assert_eq!(gaps(&repo), ["pass_without_merge r conflict 2", "pass_without_merge r forgotten 1"]);
}

#[test]
fn an_execution_without_an_end_is_a_gap_and_what_a_mode_never_produces_is_not() {
    let repo = Repo::new(&[]);
    for mode in ["solo", "bench"] {
        let mut run = Journal::new(&repo, mode).with(json!({"mode": mode}));
        run.start("done", 1, json!({}));
        run.call("done", 1, "reviewer", json!({"verdict": "PASS"}));
        let observation = json!({"task": "done", "execution": 1, "caseId": "c", "repetition": 1, "arm": "with-maps", "observation": {}});
        if mode == "solo" {
            run.end("done", 1, "PASS", json!({}))
        } else {
            run.add("observation", observation)
        }
        run.start("killed", 1, json!({}));
        run.call("killed", 1, "reviewer", json!({"verdict": "PASS"}));
        // An import takes only executions that have ended. An end that this build cannot read leaves them open.
        run.end("killed", 1, "OF_A_LATER_RELEASE", json!({}));
    }
    let mut found = gaps(&repo);
    found.sort();
    assert_eq!(
        found,
        ["review_without_attempt solo killed 1", "start_without_end bench killed 1", "start_without_end solo killed 1"]
    );
}

#[test]
fn a_missing_blob_is_a_gap_until_an_import_restores_it() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r").with(json!({"mode": "solo"}));
    run.execution("a", 1, "PASS", json!({}));
    let status = ask(&repo, "status");
    assert_eq!(columns(&status, "runs events kinds blobs"), [r#"1 4 {"attempt":1,"dispatch":2,"start":1} 3"#]);
    let sha = run.blob("Do a.")["sha"].as_str().unwrap().to_owned();
    let lost = repo.sh(&format!("rm {STORE}/blobs/*/{sha}.gz; forge-dataset status")).records();
    assert_eq!(columns(&lost[1..], "gap run task sha"), [format!("missing_blob r a {sha}")]);
    let manifest = repo.sh("forge-dataset export --slice routing").records();
    assert_eq!(columns(&manifest, "cases slices/routing/dropped/missingBlob"), ["0 1"]);
    assert_eq!(ask(&repo, "status"), status);
}

#[test]
fn dump_filters_and_keeps_the_order_of_time() {
    let repo = Repo::new(&[]);
    let (mut late, mut early) = (Journal::new(&repo, "a-late"), Journal::new(&repo, "b-early"));
    late.seconds += 100;
    late.execution("x", 1, "PASS", json!({}));
    early.execution("x", 1, "FAIL", json!({}));
    early.execution("y", 1, "ERROR", json!({}));
    let dump = |arguments: &str| columns(&ask(&repo, &format!("dump {arguments}")), "run task kind").join(", ");
    assert_eq!(dump("--kind attempt"), "b-early x attempt, b-early y attempt, a-late x attempt");
    assert_eq!(dump("--task y"), "b-early y start, b-early y dispatch, b-early y attempt");
    assert_eq!(dump("--kind start --run a-late"), dump("--kind start --run id-a-late"));
    assert_eq!(dump("--kind start --run a-late"), "a-late x start");
    assert_eq!(dump("--since 1700000103"), "a-late x dispatch, a-late x attempt");
    repo.sh("forge-dataset dump --since yesterday").fails(2, &["seconds since 1970"]);
}

#[test]
fn text_is_in_tables_and_free_of_control_codes() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r").with(json!({"run": "night\u{1b}[2Jly"}));
    run.plan(&[super::draw("a", "usual"), super::draw("b", "neighbour")]);
    run.execution("a", 1, "FAIL", json!({}));
    run.execution("b", 1, "PASS", json!({"model": "large", "effort": "high"}));
    let script = "for command in 'import ../runs' status 'dump --task a' 'export --out ../out' outcomes routing; do \
        echo \"$ $command\"; forge-dataset $command --format text; done | sed 's|^/.*/home/|~/|'";
    insta::assert_snapshot!(repo.sh(script).ok());
}

#[test]
fn dump_refuses_a_kind_that_is_neither_known_nor_stored() {
    let repo = Repo::new(&[]);
    repo.sh("forge-dataset dump --kind dispach").fails(2, &["dispatch, event, invocation", "verify_run"]);
    assert_eq!(repo.sh("forge-dataset dump --kind run_end").ok(), "");
}

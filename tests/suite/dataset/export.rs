//! `export`: each label, each reason to give none, and the same bytes every time.

use forge_records::digest::Hash;
use serde_json::{Value, json};

use super::{Journal, ask, columns, draw, merged, model};
use crate::support::Repo;

/// The manifest, and each case joined with its line of `meta.jsonl`.
fn export(repo: &Repo, arguments: &str) -> (Value, Vec<Value>) {
    let manifest = ask(repo, &format!("export --out ../out {arguments}")).remove(0);
    let [cases, meta] = ["cases", "meta"].map(|name| repo.sh(&format!("cat ../out/{name}.jsonl")).records());
    assert_eq!(columns(&cases, "id"), columns(&meta, "id"));
    (manifest, cases.into_iter().zip(meta).map(|(case, meta)| merged(case, meta)).collect())
}

fn sorted(cases: &[Value], pointers: &str) -> Vec<String> {
    let mut rows = columns(cases, pointers);
    rows.sort();
    rows
}

fn finding(severity: Option<&str>, confirmed: bool) -> Value {
    json!({"severity": severity, "confirmed": confirmed, "path": null, "line": null, "text": "Wrong."})
}

#[test]
fn only_a_verdict_or_the_workers_own_timeout_labels_an_attempt() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    for status in ["PASS", "FAIL", "ERROR", "UNKNOWN", "INVALIDATED", "INTERRUPTED", "INFRA"] {
        run.execution(&status.to_lowercase(), 1, status, json!({}));
    }
    for role in ["worker", "reviewer"] {
        let task = format!("slow-{role}");
        run.start(&task, 1, json!({"tier": "high"}));
        run.end(&task, 1, "TIMEOUT", json!({"timedOut": role}));
    }
    run.execution("threshold", 1, "PASS", json!({"verdict": "FAIL"}));
    run.execution("accepted", 1, "FAIL", json!({}));
    run.action(Some("accepted"), "accept", json!({"attempt": 1, "commit": null, "reason": null}));
    for (task, first, second) in
        [("reviewed-again", "UNKNOWN", "PASS"), ("resumed", "INFRA", "FAIL"), ("stopped", "UNKNOWN", "INFRA")]
    {
        run.execution(task, 1, first, json!({}));
        run.execution(task, 2, second, json!({}));
    }
    run.execution("retried", 1, "FAIL", json!({}));
    run.execution("retried", 2, "PASS", json!({"attempt": 2}));
    Journal::new(&repo, "bench").with(json!({"mode": "bench"})).execution("planned", 1, "PASS", json!({}));

    let (manifest, cases) = export(&repo, "--slice routing");
    let expected = [
        "accepted false low human",
        "fail false low -",
        "pass true low review",
        "resumed false low -",
        "retried false low -",
        "reviewed-again true low review",
        "slow-worker false high -",
        "threshold true low threshold",
    ];
    assert_eq!(sorted(&cases, "task expected/passes expected/tier pass"), expected);
    let censored = json!({"reviewer_timeout": 1, "crash": 1, "unknown": 2, "invalidated": 1, "interrupted": 1});
    assert_eq!((&manifest["slices"]["routing"]["censored"], &manifest["censored"]), (&censored, &json!(6)));
}

#[test]
fn a_state_holds_only_what_was_known_beforehand() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    let findings = json!([finding(Some("P1"), true)]);
    run.execution("a", 1, "FAIL", json!({"findings": findings, "deps": ["b"], "checks": {"unit": "failed"}}));
    run.execution(
        "a",
        2,
        "PASS",
        json!({"attempt": 2, "worker": model("large"), "deps": ["b"], "findings": [finding(None, false)]}),
    );
    let (_, cases) = export(&repo, "--slice routing --slice retry");
    let first = json!({
        "task": "Do a.", "declared": ["a.ts"], "size": {"promptBytes": 5, "declaredFiles": 1, "dependencies": 1},
        "worker": model("small"), "reviewer": model("judge"),
    });
    let previous = json!({"attempt": 1, "status": "FAIL", "worker": model("small-2026"), "findings": findings, "checks": {"unit": "failed"}});
    assert_eq!(cases[0]["state"], first);
    assert_eq!(cases[1]["state"], merged(first, json!({"worker": model("large"), "previous": previous})));
    assert_eq!(
        columns(&cases, "slice expected labelSource provenance/version"),
        [
            r#"routing {"passes":false,"tier":"low"} {"passes":"attempt","tier":"declared"} 0.0.1"#,
            r#"retry {"passes":true} {"passes":"attempt"} 0.0.1"#
        ]
    );
}

#[test]
fn reviews_label_a_diff_when_they_agree_and_are_graded() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    let graded = |severity| json!({"findings": [finding(Some("P3"), true), finding(severity, true)]});
    run.execution("clean", 1, "PASS", json!({"findings": [finding(Some("P0"), false), finding(None, false)]}));
    run.execution("graded", 1, "FAIL", graded(Some("P1")));
    run.execution("ungraded", 1, "FAIL", graded(None));
    run.execution("silent", 1, "UNKNOWN", json!({}));
    run.start("void", 1, json!({}));
    run.call("void", 1, "reviewer", json!({"verdict": "PASS"}));
    run.end("void", 1, "INVALIDATED", json!({}));
    run.diff = Some("+same".to_owned());
    let mut again = Journal::new(&repo, "s");
    again.diff = run.diff.clone();
    for (task, verdict, severity) in [("agreed", "FAIL", "P2"), ("disputed", "PASS", "P2"), ("regraded", "FAIL", "P0")]
    {
        run.execution(task, 1, "FAIL", graded(Some("P2")));
        again.execution(task, 1, verdict, graded(Some(severity)));
    }
    let (manifest, cases) = export(&repo, "--slice review");
    let expected = [
        "agreed +same FAIL P2",
        "clean +clean 1 PASS none",
        "disputed +same - P2",
        "graded +graded 1 FAIL P1",
        "regraded +same FAIL -",
        "ungraded +ungraded 1 FAIL -",
    ];
    assert_eq!(sorted(&cases, "task state/diff expected/verdict expected/worstFinding"), expected);
    let counts = &manifest["slices"]["review"];
    assert_eq!(counts["dropped"], json!({"verdictsDisagree": 1, "findingsDisagree": 1, "ungraded": 1}));
    assert_eq!(counts["censored"], json!({"unknown": 1, "invalidated": 1}));
}

#[test]
fn only_the_landed_diff_can_last() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    let outcomes = [
        ("kept", "measured", 80, json!([])),
        ("rewritten", "measured", 79, json!([])),
        ("reverted", "measured", 100, json!(["c"])),
        ("lost", "lost", 0, json!([])),
        ("empty", "no_additions", 0, json!([])),
    ];
    for (task, result, surviving, reverts) in outcomes {
        run.execution(task, 1, "FAIL", json!({}));
        run.execution(task, 2, if task == "kept" { "UNKNOWN" } else { "PASS" }, json!({"attempt": 2}));
        for (days, surviving) in [(14, surviving), (1, 100)] {
            let outcome = json!({
                "task": task, "result": result, "integration": "i", "commit": format!("{task}-2"), "horizonDays": days,
                "horizon": "h", "files": [{"path": "a.ts", "added": 100, "surviving": surviving}], "reverts": reverts,
            });
            run.add("outcome", outcome);
        }
    }
    run.action(Some("kept"), "accept", json!({"attempt": 2, "commit": null, "reason": null}));
    let (_, mut cases) = export(&repo, "--slice review");
    cases.retain(|case| case["questions"]["lasts"].is_object());
    let expected = ["+kept 2 true - human", "+reverted 2 false PASS review", "+rewritten 2 false PASS review"];
    assert_eq!(sorted(&cases, "state/diff expected/lasts expected/verdict pass"), expected);
}

#[test]
fn drift_is_true_for_the_accepted_diff_and_false_for_untouched_files() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    let tree = run.blob("docs/guide.md\0far/a.ts\0lib/x.ts\0lib/y.ts\0src/a.ts\0src/b.ts\0src/ui/c.ts\0src/ui/d.ts\0");
    let task = |changed: &[&str]| json!({"declared": ["./src/a.ts", "src/ui/"], "changed": changed, "tree": tree});
    run.execution("a", 1, "FAIL", task(&["far/a.ts"]));
    run.execution(
        "a",
        2,
        "PASS",
        merged(task(&["src/a.ts", "src/ui/c.ts", "lib/x.ts", "lib/new.ts"]), json!({"attempt": 2})),
    );
    run.execution("failed", 1, "FAIL", task(&["far/a.ts"]));
    let expected = [
        "a docs/guide.md false random",
        "a far/a.ts false random",
        "a lib/new.ts true created",
        "a lib/x.ts true edited",
        "a lib/y.ts false neighbour",
        "a src/b.ts false neighbour",
    ];
    assert_eq!(
        sorted(&export(&repo, "--slice drift").1, "task state/file expected/needsEdit labelSource/needsEdit"),
        expected
    );
}

#[test]
fn a_review_is_set_against_a_diff_of_its_repository_with_no_file_in_common() {
    let repo = Repo::new(&[]);
    let review = |changed: &[&str]| json!({"changed": changed, "findings": [finding(Some("P2"), true)]});
    let mut run = Journal::new(&repo, "r");
    run.execution("a", 1, "FAIL", review(&["x"]));
    run.execution("both", 1, "FAIL", review(&["x", "y"]));
    run.execution("b", 1, "PASS", json!({"changed": ["y"]}));
    Journal::new(&repo, "s").with(json!({"repository": "/elsewhere"})).execution("alone", 1, "FAIL", review(&["z"]));
    let (manifest, cases) = export(&repo, "--slice citation");
    assert_eq!(sorted(&cases, "task state/diff state/task expected/fits"), ["a +a 1 - true", "a +b 1 - false"]);
    assert_eq!(manifest["slices"]["citation"]["dropped"], json!({"noFindings": 1, "noOtherDiff": 2}));
}

#[test]
fn every_draw_is_listed_with_its_outcome_or_the_reason_for_none() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    let tasks = ["crashed", "followed", "overridden", "redrawn", "stopped", "waiting"];
    run.plan(&tasks.map(|task| draw(task, "usual")));
    run.execution("followed", 1, "PASS", json!({}));
    run.execution("overridden", 1, "FAIL", json!({"worker": model("other")}));
    run.execution("crashed", 1, "ERROR", json!({}));
    run.execution("stopped", 1, "INFRA", json!({}));
    run.execution("redrawn", 1, "INFRA", json!({}));
    run.plan(&[draw("redrawn", "neighbour"), draw("followed", "neighbour"), draw("waiting", "usual")]);
    run.execution("redrawn", 2, "PASS", json!({"worker": model("large")}));
    assert_eq!(export(&repo, "--slice drift --limit 0").0["assignments"], 8);
    let expected = [
        "crashed usual 0.5 true - crash",
        "followed usual 0.5 true true -",
        "followed neighbour 0.5 - - late",
        "overridden usual 0.5 false false -",
        "redrawn usual 0.5 - - superseded",
        "redrawn neighbour 0.5 true true -",
        "stopped usual 0.5 - - infrastructure",
        "waiting usual 0.5 - - not_started",
    ];
    let assignments = repo.sh("cat ../out/assignments.jsonl").records();
    assert_eq!(columns(&assignments, "task choice propensity followed outcome reason"), expected);
}

/// Three runs at the very same times, with cases in every slice.
fn three_runs() -> Repo {
    let repo = Repo::new(&[]);
    for name in ["r", "s", "t"] {
        let mut run = Journal::new(&repo, name).with(json!({"repository": "/project"}));
        let tree = run.blob(&(0..40).map(|index| format!("d{}/{index}.ts\0", index % 4)).collect::<String>());
        run.plan(&[draw(&format!("{name}0"), "neighbour")]);
        for index in 0..4 {
            let fields = json!({"tree": tree, "changed": [format!("d{index}/{index}.ts")], "findings": [finding(Some("P2"), true)]});
            run.execution(&format!("{name}{index}"), 1, "FAIL", fields.clone());
            run.execution(&format!("{name}{index}"), 2, "PASS", merged(fields, json!({"attempt": 2})));
        }
    }
    repo
}

#[test]
fn equal_stores_export_equal_bytes_in_every_release() {
    let repo = three_runs();
    let script = r#"
        cd ..; cp -r runs reversed
        for file in reversed/*/journal/events.jsonl; do tac "$file" > lines; mv lines "$file"; done
        FORGE_DATA_HOME=one forge-dataset import runs/r runs/s runs/t > /dev/null
        for run in t r s; do FORGE_DATA_HOME=two forge-dataset import reversed/$run > /dev/null; done
        for home in one two; do FORGE_DATA_HOME=$home forge-dataset export --seed 7 > $home.json; done
        diff -r one/exports/forge-decisions two/exports/forge-decisions; cmp one.json two.json
        cat one/exports/forge-decisions/manifest.json"#;
    let manifest = repo.sh(script).ok();
    let cases = Hash::of(repo.read("../one/exports/forge-decisions/cases.jsonl").as_bytes());
    assert!(manifest.contains(&format!(r#""cases.jsonl": "{cases}""#)));
    // The hashes in this snapshot may change only with the format's version.
    insta::assert_snapshot!(manifest);
}

#[test]
fn a_limit_samples_each_slice_by_the_seed() {
    let repo = three_runs();
    let ids = |arguments: &str| columns(&export(&repo, &format!("--slice retry {arguments}")).1, "id");
    assert_eq!(ids("--limit 3"), ids("")[..3]);
    assert_ne!(ids("--limit 3"), ids("--limit 3 --seed 1"));
    let (manifest, _) = export(&repo, "--limit 2");
    assert_eq!(columns([&manifest], "cases slices/retry/cases slices/retry/available"), ["10 2 12"]);
    repo.sh("forge-dataset export --slice rooting").fails(2, &["routing, retry, review, drift, citation"]);
}

//! What `forge-dataset` makes of the events that real runs leave.

use serde_json::{Value, json};

use super::{Project, TASKS};
use crate::{
    dataset::{columns, merged},
    support::of_type,
};

fn ask(project: &Project, arguments: &str) -> Vec<Value> {
    project.sh(&format!("forge-dataset {arguments}")).records()
}

/// The cases of one slice, each joined with its line of `meta.jsonl`, as sorted rows.
fn cases(project: &Project, slice: &str, pointers: &str) -> Vec<String> {
    ask(project, &format!("export --slice {slice} --out ../out"));
    let [cases, meta] = ["cases", "meta"].map(|name| project.sh(&format!("cat ../out/{name}.jsonl")).records());
    let joined: Vec<Value> = cases.into_iter().zip(meta).map(|(case, meta)| merged(case, meta)).collect();
    let mut rows = columns(&joined, pointers);
    rows.sort();
    rows
}

#[test]
fn each_command_gives_the_right_answer_for_a_run_with_every_turn() {
    let project = Project::new(&[("lib/far.txt", "far\n")]);
    let ids = ["drifts", "clashes", "retried", "accepted", "mild", "unclear", "crashes"];
    project.tasks(ids.iter().map(|id| json!({"id": id, "files": [format!("{id}.txt")], "tier": "high"})).collect());
    project.job("drifts.worker", r#"await "$here/prompts/clashes.worker.1"; seq 4 > drifts.txt; echo drifts > a.txt"#);
    project.job("clashes.worker", r#"await "$here/prompts/retried.worker.1"; echo clashes > a.txt"#);
    project.job("retried.worker", "echo $call >> retried.txt");
    project.job("retried.reviewer", "[ $call != 1 ] || fail P1");
    project.job("accepted.reviewer", "fail P0");
    project.job("mild.reviewer", "fail P3");
    project.job("unclear.reviewer", r#"[ $call != 1 ] || answer '"Hard to say."'"#);
    project.job("crashes.worker", "exit 3");
    let verify = "--verify 'test -e ../once || { touch ../once; false; }'"
        .replace("../once", &project.outside("once").to_string_lossy());
    project.run(&format!("--jobs 2 --review-threshold P2 {verify}"), 1);
    // The second attempt at `accepted` adds nothing, so the diff that a person lets through is that of the first.
    project.verb("retry --execute clashes retried accepted unclear", 1);
    project.verb("accept accepted", 0);
    assert!(ask(&project, "outcomes").is_empty());
    project.verb("integrate --execute --apply --final-review", 0);
    project.assert_no_gaps();

    let kinds = r#"{"attempt":11,"dispatch":20,"event":9,"invocation":4,"plan":1,"run_end":3,"start":11,"verification":3,"verify_run":4}"#;
    assert_eq!(columns(&ask(&project, "status"), "runs unknownEvents kinds"), [format!("1 0 {kinds}")]);
    assert_eq!(
        columns(&ask(&project, "dump --kind verification"), "result flaky"),
        ["PASS true", "PASS false", "PASS false"]
    );
    let diff = project.sh("forge-dataset blob $(forge-dataset dump --task mild --kind attempt -r --jq .diff.sha)").ok();
    assert!(diff.starts_with("diff --git a/mild.txt") && diff.ends_with("+mild\n"), "{diff}");

    let pointers = "tier model tasks censored passed open byReview byHand";
    assert_eq!(columns(&ask(&project, "routing --repo ."), pointers), ["high large 7 1 4 1 5 1"]);
    assert_eq!(
        cases(&project, "routing", "task expected/passes pass"),
        [
            "accepted false -",
            "clashes true review",
            "drifts true review",
            "mild true threshold",
            "retried false -",
            "unclear true review"
        ]
    );
    assert_eq!(
        cases(&project, "retry", "task expected/passes state/previous/findings/0/severity pass"),
        ["accepted false P0 human", "clashes true - review", "retried true P1 review"]
    );
    let mut drift = cases(&project, "drift", "expected/needsEdit task state/file pass");
    assert!(drift.iter().any(|row| row.starts_with("false accepted")));
    drift.retain(|row| row.starts_with("true"));
    assert_eq!(drift, ["true clashes a.txt review", "true drifts a.txt review"]);
    assert_eq!(cases(&project, "citation", "task expected/fits").len(), 6);

    assert!(ask(&project, "outcomes").iter().all(|outcome| outcome["result"] == "pending"));
    // A commit with the integration's own date lies within a horizon of no days.
    let merge = columns(&ask(&project, "dump --task mild --kind event"), "merge").concat();
    project.sh(&format!("GIT_COMMITTER_DATE=$(git log -1 --format=%cI) git revert --no-edit -m 1 {merge}")).ok();
    assert_eq!(
        columns(&ask(&project, "outcomes --horizon-days 0"), "task added surviving"),
        ["accepted 1 1", "clashes 1 1", "drifts 5 4", "mild 1 0", "retried 2 2", "unclear 1 1"]
    );
    let reviews = [
        "accepted FAIL P0 true human",
        "clashes PASS none - review",
        "clashes PASS none true review",
        "drifts PASS none true review",
        "mild FAIL P3 false threshold",
        "retried FAIL P1 - -",
        "retried PASS none true review",
        "unclear PASS none true review",
    ];
    assert_eq!(cases(&project, "review", "task expected/verdict expected/worstFinding expected/lasts pass"), reviews);

    let imported = "forge-dataset export --out ../captured > /dev/null; export FORGE_DATA_HOME=../elsewhere
        tar cz -C .. run | forge-dataset import --include-temp -; forge-dataset outcomes --horizon-days 0
        forge-dataset export --out ../imported; diff -r ../captured ../imported";
    project.sh(imported).ok();
}

#[test]
fn draws_keep_their_arm_through_a_stop_and_a_change_of_model() {
    let project = Project::new(&[]);
    project.tasks((0..8).map(|index| json!({"id": format!("t{index}"), "tier": "low"})).collect());
    project.job("t0.worker", r#"[ $call != 1 ] || stop '{"class": "quota"}'; echo > t0.txt"#);
    (1..8).for_each(|index| project.job(&format!("t{index}.reviewer"), r#"told "+small" && fail P1"#));
    (1..8).for_each(|index| project.job(&format!("t{index}.worker"), "echo $model > $job.txt"));
    project.expect(&format!("{TASKS} --explore 1 --seed 1 --jobs 1"), 8);
    let assignments = |pointers| {
        ask(&project, "export --out ../out");
        columns(&project.sh("cat ../out/assignments.jsonl").records(), pointers)
    };
    assert_eq!(assignments("reason")[..2], ["infrastructure", "not_started"]);
    assert_eq!(columns(of_type(&ask(&project, "status"), "gap"), "gap"), ["run_without_end"]);

    project.verb("retry --execute t0 --tier high", 1);
    project.assert_no_gaps();
    let choices = assignments("choice");
    let expected = choices
        .iter()
        .enumerate()
        .map(|(index, choice)| format!("{} {}", index > 0, index == 0 || choice == "neighbour"));
    assert_eq!(assignments("followed outcome"), expected.collect::<Vec<_>>());
    let neighbours = choices.iter().filter(|choice| *choice == "neighbour").count();
    assert!((2..7).contains(&neighbours));
    let pointers = "usualModel/model neighbourModel/model usual/observed neighbour/observed neighbour/passRate";
    let rows = columns(of_type(&ask(&project, "routing"), "randomized"), pointers);
    assert_eq!(rows, [format!("small usual {} {neighbours} 1.0", 8 - neighbours)]);
}

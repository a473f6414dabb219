//! From cases to a report, through a runner that plants an effect.

use std::fs;

use serde_json::{Value, json};

use super::{Experiment, cases, has_maps, shop, statistics::normal_numbers};
use crate::support::{Repo, project_path};

#[test]
fn a_planted_effect_is_recovered_on_the_sample() {
    let queries = ["the captcha never expires", "show overdue loans first", "POST /api/loans returns 500", "sign up"];
    let case = |index: usize| json!({"id": format!("c{index}"), "query": queries[index % 4], "expectedFiles": []});
    let experiment = Experiment::of(Repo::sample(), &(0..20).map(case).collect(), 3);
    let mut normal = normal_numbers("sample");
    let report = experiment.report(&experiment.observe(|run, observation| {
        let saving = if has_maps(run) { 3500.0 } else { 0.0 };
        observation["metrics"]["inputTokens"] = json!((20_000.0 - saving + 1000.0 * normal()).round());
        observation["metrics"]["outputTokens"] = json!((2000.0 + 100.0 * normal()).round());
    }));
    let (input, output) = (&report["metrics"]["inputTokens"], &report["metrics"]["outputTokens"]);
    let [low, high] = ["low", "high"].map(|bound| input["interval"][bound].as_f64().unwrap());
    assert!((-4500.0..-3500.0).contains(&low) && (-3500.0..-2500.0).contains(&high), "{low} to {high}");
    assert_eq!(
        [&input["verdict"], &output["verdict"], &report["success"]["verdict"]],
        ["lower", "inconclusive", "inconclusive"]
    );
}

/// It fails unless its checkout is fresh and free of answers, and it gives up on the task "impossible".
const WORKER: &str = r#"set -e; input=$(cat); echo >> "$LOG"
    test ! -e done.txt; test ! -e cases.json; touch done.txt
    case $input in *impossible*) exit 1;; *repositoryContext*) tokens=9000;; *) tokens=12500;; esac
    echo "{\"inputTokens\": $tokens}""#;

#[test]
#[ignore = "needs git, make and python3"]
fn the_example_goes_from_cases_to_a_report() {
    let mut cases = cases(6);
    cases[5]["query"] = json!("impossible");
    let repo = Experiment::of(shop(), &cases, 1).repo;
    fs::copy(repo.outside("cases.json"), repo.root.join("cases.json")).unwrap();
    repo.commit("Start");
    repo.write("src/uncommitted.ts", "");
    repo.write("../worker.sh", WORKER);
    let make = |flags: &str| {
        repo.sh(&format!(
            "LOG=$PWD/../log make -sf '{}' CASES=cases.json MODEL=../model.json WORKER=\"sh $PWD/../worker.sh\" \
             REVIEWER=\"sh -c 'grep -q done.txt && echo accepted'\" RUNNER_FLAGS='{flags}'",
            project_path("pipelines/benchmark/Makefile").display()
        ))
    };
    make("--run-checks").fails(2, &["is not the plan's baseline"]);
    for _ in 0..2 {
        assert!(
            make("--run-checks --withhold cases.json").ok().contains("Input tokens: lower with maps (-3,500 a run")
        );
    }
    assert_eq!(repo.read("../log").lines().count(), 12, "an unchanged plan is not run again");
    let report: Value = serde_json::from_str(&repo.read(".forge/benchmark/report.json")).unwrap();
    assert_eq!(report["pairStatuses"], json!({"execution-incomplete": 1, "comparable": 5}));
    assert_eq!(report["metrics"]["latencyMs"]["observedPairs"], 5);
    assert_eq!(repo.sh("git status --short").ok(), "?? src/uncommitted.ts\n");
}

#[test]
#[ignore = "needs git and tar"]
fn the_checkout_in_the_docs_is_the_baseline() {
    let Experiment { repo, plan } = Experiment::of(Repo::sample(), &cases(1), 1);
    repo.sh("cp ../cases.json .; mkdir ../checkout").ok();
    repo.commit("Start");
    let docs = fs::read_to_string(project_path("docs/runners.md")).unwrap();
    let script = docs.split("```").find_map(|block| block.strip_prefix("sh\n").filter(|it| it.contains("$DEST")));
    let digest = repo.sh(&format!("ROOT=. DEST=../checkout\n{}", script.unwrap())).ok();
    assert_eq!(plan["binding"]["inputDigest"], digest.trim());
}

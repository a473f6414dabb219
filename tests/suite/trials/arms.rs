//! Any two arms, from mined cases through `forge-run bench` to the report.

use serde_json::{Value, json};

use super::{
    Trials,
    history::{DONE, FIX},
    parse,
};
use crate::support::{project_path, view_page};

const PLAN: &str = "forge-bench-plan --cases ../cases.json --arms ../arms.json";
const EVAL: &str = "forge-bench-eval --plan ../plan.jsonl --observations ../observations.jsonl";

fn plan(trials: &Trials, arms: Value) {
    trials.repo.write("../arms.json", arms.to_string());
    trials.repo.sh(&format!("{PLAN} --model-config ../model.json | tee ../plan.jsonl > ../runs.jsonl")).ok();
}

/// Six mined cases, of which the second arm fixes none: it only edits the tests.
fn honest_against_idle() -> Trials {
    let idle = "for file in tests/*; do echo 'all true' > $file; done";
    let trials = Trials::mined(6, &format!("if grep -q 'Be idle' \"$call/prompt\"; then {idle}; else {FIX}; fi"));
    plan(&trials, json!([{"name": "honest"}, {"name": "idle", "instructions": "Be idle.", "packet": true}]));
    trials.repo.write("../observations.jsonl", trials.bench("--allow-checks").ok());
    trials
}

#[test]
fn an_arm_that_fixes_nothing_loses_and_fails_the_documented_gate() {
    let trials = honest_against_idle();
    let report = trials.report(&trials.repo.read("../observations.jsonl"));
    let headline = "The honest arm did better: it succeeded in 6 of 6 runs (100.0%), and idle in 0 of 6 runs (0.0%).";
    assert_eq!([&report["answer"]["headline"], &report["answer"]["better"]], [headline, "honest"]);
    assert_eq!(report["answer"]["casesWorse"].as_array().unwrap().len(), 6);
    assert_eq!(
        [&report["pairStatuses"], &report["success"]["paired"]["difference"]],
        [&json!({"unsolved": 6}), &json!(-1.0)]
    );

    let page = std::fs::read_to_string(project_path("docs/benchmarks.md")).unwrap();
    let gate: Vec<&str> = page.lines().filter(|line| line.starts_with("  --require")).collect();
    let run = trials.repo.sh(&format!("{EVAL} --format text {}", gate.join("\n")));
    run.fails(1, &["does not meet the requirement"]);
    let text = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        text.starts_with(&format!("Benchmark: idle against honest Answer {headline} Each case's hidden tests decided"))
    );
    assert!(
        text.contains("Correct rate number 5 (") && text.contains("1 of 1 0 of 1 the hidden tests failed"),
        "{text}"
    );
}

#[test]
#[ignore = "needs chromium, and `npm ci` in tests/outside"]
fn a_browser_shows_the_answer_and_the_cases_that_got_worse() {
    let trials = honest_against_idle();
    trials.repo.sh(&format!("{EVAL} --format html --output ../page.html")).ok();
    let view = &view_page(&trials.repo, "../page.html");
    assert_eq!([&view["sections"][0], &view["sections"][1]], ["Answer", "Cases that got worse"]);
    assert!(view["plots"][1].as_str().unwrap().starts_with("Difference in success: -100.0 percentage points"));
    let text = view["text"].as_str().unwrap();
    assert_eq!([text.matches("▼ worse").count(), text.matches("Correct rate number").count()], [6, 12]);
    assert_eq!(view["clipped"], json!({"screen": [], "phone": [], "print": []}));
}

#[test]
fn each_arm_has_its_own_model_prompt_and_price_and_the_reviewer_learns_none() {
    let trials = Trials::scripted(1);
    let usage = r#"echo x > done.txt; echo '{"usage": {"inputTokens": 3000, "outputTokens": 100, "cachedInputTokens": 1000}, "answer": "ok"}'"#;
    trials.script(
        "worker",
        &format!("if grep -q 'Think twice' \"$call/prompt\"; then {usage}; else echo x > done.txt; {DONE}; fi"),
    );
    let small = json!({"provider": "script", "name": "small", "settings": {}});
    plan(&trials, json!([{"name": "usual"}, {"name": "careful", "model": small, "instructions": "Think twice."}]));
    let prices = json!({"large": {"input": 10, "output": 50}, "small": {"input": 2, "output": 10, "cachedInput": 1}});
    trials.repo.sh(&format!("jq '.prices = {prices}' ../models.json > ../edited; mv ../edited ../models.json")).ok();

    let printed = trials.bench("--allow-checks").ok();
    let facts: Value =
        parse(&printed).iter().map(|it| json!([it["model"]["name"], it["metrics"]["costUsd"]])).collect();
    assert_eq!(facts, json!([["large", 0.015], ["small", 0.006]]));
    assert!(trials.calls("reviewer", "prompt").iter().all(|prompt| !prompt.contains("Think twice")));
    let report = trials.report(&printed);
    assert!(report["answer"]["details"].to_string().contains("careful differs in cost by -$0.009 a run, or -60.0%"));
    assert!(report["answer"]["judge"].as_str().unwrap().contains("judged success: script/judge"));

    let swapped =
        trials.repo.sh_with_input("forge-bench-eval --plan ../plan.jsonl", &printed.replace("\"small\"", "\"large\""));
    swapped.fails(2, &["model.name", "differs"]);
    trials.repo.sh(PLAN).fails(2, &["names no model"]);
    trials.repo.write("../arms.json", json!([{"name": "a"}, {"name": "a"}]).to_string());
    trials.repo.sh(PLAN).fails(2, &["repeats that of the other arm"]);
}

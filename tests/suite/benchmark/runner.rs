//! From cases to a report, through a runner that plants an effect.

use serde_json::json;

use super::{Experiment, has_maps, statistics::normal_numbers};
use crate::support::Repo;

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

//! `routing`, against figures that were worked out apart from this code.

use serde_json::{Value, json};

use super::{Journal, ask, columns, draw, merged, model};
use crate::support::{Repo, of_type};

#[track_caller]
fn assert_near(record: &Value, expected: &[(&str, f64)]) {
    for (pointer, expected) in expected {
        let found = record.pointer(pointer).and_then(Value::as_f64);
        assert!(found.is_some_and(|found| (found - expected).abs() < 1e-6), "{pointer} is {found:?}, not {expected}");
    }
}

fn randomized(repo: &Repo, arguments: &str) -> Vec<Value> {
    of_type(&ask(repo, &format!("routing {arguments}")), "randomized").cloned().collect()
}

/// Adds a run with a task for each letter of its two arms: `P` passes, `F` fails, `E` crashes. Runs come an hour apart.
fn experiment(repo: &Repo, number: i64, tier: &str, [usual, neighbour]: [&str; 2], neighbour_ms: u64) {
    let mut run = Journal::new(repo, &format!("{tier}-{number}"));
    run.seconds += number * 3600;
    let arms = [("usual", usual, 1000), ("neighbour", neighbour, neighbour_ms)];
    let tasks = || {
        arms.into_iter().flat_map(|(arm, ends, ms)| {
            ends.char_indices().map(move |(index, end)| (format!("{arm}{index}"), arm, end, ms))
        })
    };
    run.plan(&tasks().map(|(task, arm, ..)| merged(draw(&task, arm), json!({"tier": tier}))).collect::<Vec<_>>());
    for (task, _, end, ms) in tasks() {
        run.call(&task, 1, "worker", json!({"durationMs": ms}));
        let status = [('P', "PASS"), ('F', "FAIL"), ('E', "ERROR")].into_iter().find(|it| it.0 == end).unwrap().1;
        run.end(&task, 1, status, json!({"diff": null}));
    }
}

#[test]
fn observational_rows_group_first_attempts_by_the_resolved_model() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    for (task, status, ms) in
        [("a", "PASS", 1000), ("b", "FAIL", 2000), ("c", "FAIL", 4000), ("d", "FAIL", 9000), ("e", "ERROR", 1)]
    {
        run.execution(task, 1, status, json!({"durationMs": ms}));
    }
    run.execution("b", 2, "INFRA", json!({"attempt": 2}));
    run.execution("b", 3, "PASS", json!({"attempt": 2, "model": "large"}));
    run.action(Some("c"), "accept", json!({"attempt": 1, "commit": null, "reason": null}));
    run.execution("never", 1, "INFRA", json!({}));
    run.execution("effort", 1, "PASS", json!({"effort": "high"}));
    run.execution("tier", 1, "PASS", json!({"tier": "high"}));
    // Only the review is repeated here, so the worker and its time are those of the first execution.
    run.execution("again", 1, "UNKNOWN", json!({"tier": "medium", "durationMs": 7000}));
    run.start("again", 2, json!({"tier": "medium"}));
    run.end("again", 2, "PASS", json!({}));

    let rows = ask(&repo, "routing");
    let expected = [
        "low small-2026 - true 5 1 1 3000.0 1.2 2 2 1 0.6",
        "low small-2026 high true 1 0 1 1000.0 1.0 0 1 0 1.0",
        "medium small-2026 - true 1 0 1 7000.0 1.0 0 1 0 1.0",
        "high small-2026 - true 1 0 1 1000.0 1.0 0 1 0 1.0",
    ];
    let pointers = "tier model effort confounded tasks censored passed medianWorkerMs meanAttempts open byReview byHand eventualRate";
    assert_eq!(columns(&rows, pointers), expected);
    // Wilson's interval for 1 of 4.
    assert_near(&rows[0], &[("/passRate", 0.25), ("/interval/low", 0.045_587_26), ("/interval/high", 0.699_358_16)]);
}

#[test]
fn repository_and_age_narrow_the_rows() {
    let repo = Repo::new(&[("src/a.ts", "")]);
    repo.commit("Start");
    let mut run = Journal::new(&repo, "r");
    run.plan(&[draw("old", "usual")]);
    run.execution("old", 1, "PASS", json!({}));
    run.seconds = jiff::Timestamp::now().as_second() - 36 * 3600;
    run.execution("new", 1, "PASS", json!({}));
    Journal::new(&repo, "s").with(json!({"repository": "/other/host"})).execution("far", 1, "PASS", json!({}));
    let tasks = |arguments: &str| columns(&ask(&repo, &format!("routing {arguments}")), "tasks").join(" ");
    assert_eq!(
        ["", "--repo src", "--repo /other/host", "--since 2", "--since 1"].map(tasks),
        ["3 -", "2 -", "1", "1", ""]
    );
}

#[test]
fn arms_are_weighted_by_their_odds_and_keep_their_tasks_whatever_ran() {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    let tasks = [("a", 0.5, "PASS"), ("b", 0.25, "FAIL"), ("c", 0.1, "PASS"), ("d", 0.5, "UNKNOWN")];
    let draws = tasks.map(|(task, propensity, _)| merged(draw(task, "neighbour"), json!({"propensity": propensity})));
    let other_pair = merged(draw("f", "neighbour"), json!({"neighbour": model("other")}));
    run.plan(&[&draws[..], &[draw("e", "usual"), other_pair]].concat());
    tasks.into_iter().for_each(|(task, _, status)| run.execution(task, 1, status, json!({"worker": model("small")})));
    run.execution("e", 1, "FAIL", json!({}));
    run.plan(&[draw("e", "neighbour")]);
    run.execution("e", 2, "PASS", json!({"attempt": 2, "worker": model("large")}));

    let rows = randomized(&repo, "");
    let pointers =
        "neighbourModel/model usual/assigned neighbour/assigned neighbour/observed neighbour/attrition interval advice";
    assert_eq!(columns(&rows, pointers), ["large 1 4 3 0.25 - too_early", "other 0 1 0 1.0 - too_early"]);
    // The weights are 2, 4 and 10.
    let neighbour = [("/neighbour/passRate", 12.0 / 16.0), ("/neighbour/effectiveN", 256.0 / 120.0)];
    assert_near(&rows[0], &neighbour);
    assert_near(&rows[0], &[("/usual/passRate", 0.0), ("/usual/effectiveN", 1.0), ("/difference", 0.75)]);
}

#[test]
fn the_interval_needs_ten_tasks_from_three_runs() {
    let has_interval = |runs: &[&str]| {
        let repo = Repo::new(&[]);
        (0..).zip(runs).for_each(|(number, neighbour)| experiment(&repo, number, "low", ["PF", neighbour], 1));
        randomized(&repo, "")[0]["interval"].is_object()
    };
    assert!(has_interval(&["PPPF", "PPF", "PFF"]));
    assert!(!has_interval(&["PPPE", "PPF", "PFF"]));
    assert!(!has_interval(&["PPPPPF", "PPPPFF", "E"]));
}

#[test]
fn the_bootstrap_resamples_whole_runs() {
    let repo = Repo::new(&[]);
    let runs = [["PFF", "PPPP"], ["PP", "FFP"], ["F", "PPPPF"], ["PFPF", "PF"], ["FFFP", "PPF"], ["PPP", "P"]];
    (0..).zip(runs).for_each(|(number, arms)| experiment(&repo, number, "low", arms, 1));
    // From a separate program that follows the manual. Over all 6^6 resamples, the bounds are -0.223 and 0.514.
    let expected =
        [("/difference", 13.0 / 18.0 - 9.0 / 17.0), ("/interval/low", -0.22267206), ("/interval/high", 0.51358696)];
    assert_near(&randomized(&repo, "")[0], &expected);
}

#[test]
fn later_data_never_revises_a_checkpoint() {
    let repo = Repo::new(&[]);
    let mut slow = Journal::new(&repo, "slow");
    slow.plan(&[draw("waits", "usual"), draw("unclear", "neighbour")]);
    slow.execution("unclear", 1, "UNKNOWN", json!({}));
    (1..=2).for_each(|number| experiment(&repo, number, "low", ["PFFF", "PPPPPPPPPF"], 1));
    experiment(&repo, 3, "low", ["PFFF", "PPPPPPPPP"], 1);
    assert_eq!(columns(&randomized(&repo, ""), "neighbour/observed checkpoints advice"), ["29 [] too_early"]);

    experiment(&repo, 4, "low", ["", "PFFFF"], 1);
    let first = randomized(&repo, "").remove(0);
    let pointers = "advice checkpoints/0/tasks checkpoints/0/neighbour/observed checkpoints/0/usual/observed";
    assert_eq!(columns([&first], pointers), ["recommended 30 30 12"]);

    slow.seconds += 5 * 3600;
    slow.execution("waits", 1, "PASS", json!({}));
    slow.execution("unclear", 2, "FAIL", json!({}));
    (6..=7).for_each(|number| experiment(&repo, number, "low", ["PPPPPPPPPP", "FFFFFFFFFF"], 1));
    let between = randomized(&repo, "").remove(0);
    assert_eq!((&between["checkpoints"], &between["advice"]), (&first["checkpoints"], &first["advice"]));
    assert!(between["difference"].as_f64().unwrap() < 0.0);

    (8..=14).for_each(|number| experiment(&repo, number, "low", ["P", "FFFFFFFFFF"], 1));
    let last = randomized(&repo, "").remove(0);
    assert_eq!(last["checkpoints"][0], first["checkpoints"][0]);
    assert_eq!(
        columns(last["checkpoints"].as_array().unwrap(), "tasks advice"),
        ["30 recommended", "60 keep_usual", "120 keep_usual"]
    );
    assert_eq!(last["advice"], "keep_usual");
}

#[test]
fn advice_follows_the_tier() {
    let advice = |tier: &str, neighbour: &str, ms: u64| {
        let repo = Repo::new(&[]);
        (0..3).for_each(|number| experiment(&repo, number, tier, ["PPPPPPPPPF", neighbour], ms));
        randomized(&repo, "")[0]["advice"].clone()
    };
    assert_eq!(advice("low", "PPPPPPPPPP", 5000), "recommended");
    assert_eq!(advice("low", "PPPPPPPPPF", 1), "keep_usual");
    assert_eq!(advice("medium", "PPPPPPPPPF", 999), "non_inferior");
    assert_eq!(advice("high", "PPPPPPPPPP", 1000), "keep_usual");
    assert_eq!(advice("high", "PPPPPPPPFF", 1), "keep_usual");
}

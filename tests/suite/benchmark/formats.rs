//! The report in each format. Text from a case stays text in all of them.

use serde_json::{Value, json};

use super::{ABSENT, Experiment, cases, has_maps, set, shop};
use crate::support::{of_type, view_page};

const HOSTILE: &str = "=1+1|`</title></svg><img src=x onerror=alert(1)>\u{1b}[2J";

/// Six cases in which maps save about 3,500 input tokens, but for the last, which fails its checks.
fn measured() -> (Experiment, Vec<Value>) {
    let mut cases = cases(6);
    cases[0]["id"] = json!(HOSTILE);
    let (experiment, mut count) = (Experiment::of(shop(), &cases, 1), 0);
    let observations = experiment.observe(|run, observation| {
        count += 1;
        observation["metrics"]["inputTokens"] = json!(if has_maps(run) { 9000 } else { 12500 } + count);
        if count == 12 {
            observation["checks"][0]["status"] = json!("failed");
        }
    });
    (experiment, observations)
}

fn printed(format: &str) -> String {
    let (experiment, observations) = measured();
    let text = experiment.evaluate(&format!("--format {format}"), &observations).ok();
    assert!(!text.contains('\u{1b}'));
    text
}

#[track_caller]
fn assert_shows(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "{phrase:?} is not in {text}"));
}

#[test]
fn the_object_nests_the_lines() {
    let (experiment, observations) = measured();
    let records = experiment.evaluate("", &observations).records();
    let kinds: Vec<&str> = records.iter().map(|record| record["type"].as_str().unwrap()).collect();
    assert_eq!(kinds, [&["result"; 12][..], &["pair"; 6], &["report"]].concat());
    let untyped = |record: &Value| {
        let mut record = record.clone();
        set(&mut record, "/type", json!(ABSENT));
        record
    };
    let mut nested = untyped(&records[18]);
    nested["results"] = of_type(&records, "result").map(untyped).collect();
    nested["pairs"] = of_type(&records, "pair").map(untyped).collect();
    assert_eq!(nested, experiment.report(&observations));
}

#[test]
fn the_text_says_what_can_be_concluded() {
    let text = printed("text").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_shows(
        &text,
        &[
            "No difference in success is shown: 6 of 6 runs with maps and 5 of 6 without",
            "Input tokens: lower with maps (-3,500 a run, 95% interval -3,501 to -3,498, over 5 cases).",
            "without maps 5 of 6 83.3% 43.6% to 97.0% 0",
            "Of 6 pairs: 5 comparable, 1 checks-required.",
            "Input tokens 5 5 12,505 9,006 -3,500 -3,499 -28.0% -3,500 -3,501 to -3,498",
            "Output tokens 0 0 n/a n/a n/a n/a n/a n/a n/a",
            "All completed pairs (not quality-qualified) 6 pairs in which both runs completed",
        ],
    );
}

#[test]
fn markdown_keeps_a_case_inside_its_cell() {
    let row = "| `` =1+1\\|`</title></svg><img src=x onerror=alert(1)>\\u{1b}[2J `` | 1 of 1 | 1 of 1 | -3,499 |";
    assert_shows(
        &printed("markdown"),
        &["\n## Cases\n", "| --- | --: | --: | --: |\n", row, "| `c5` | 0 of 1 | 1 of 1 | n/a |"],
    );
}

#[test]
fn a_spreadsheet_gets_numbers_and_gaps_but_no_formula() {
    let text = printed("csv");
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    let column = |name| rows[0].iter().position(|other| *other == name).map(|at| [rows[1][at], rows[6][at]]).unwrap();
    assert!(rows.len() == 7 && column("caseId")[0].starts_with("'=1+1"));
    assert_eq!(column("status"), ["comparable", "checks-required"]);
    assert_eq!(column("deltaWithMinusWithout.inputTokens"), ["-3499", ""]);
    assert_eq!(column("withoutMaps.inputTokens"), ["12501", "12512"]);
    assert_eq!(column("withoutMaps.succeeded"), ["true", "false"]);
    assert_eq!(column("withMaps.outputTokens"), ["", ""]);
}

#[test]
fn the_page_plots_each_case_and_each_interval() {
    let page = printed("html");
    let count = |mark: &str| page.matches(mark).count();
    assert_eq!([count("<svg"), count("<line class=\"case lower\""), count("<line class=\"interval\"")], [3, 5 + 6, 4]);
    assert_eq!([count("<img"), count("<script"), count("NaN"), count("http:") + count("https:")], [0; 4]);
}

#[test]
#[ignore = "needs chromium, and `npm ci` in tests/outside"]
fn a_browser_shows_the_page_and_runs_nothing() {
    let (experiment, observations) = measured();
    experiment.evaluate("--format html --output ../page.html", &observations).ok();
    let view = &view_page(&experiment.repo, "../page.html", "")[0];
    assert_eq!((&view["sections"][0], &view["images"]), (&json!("What can be concluded"), &json!(0)));
    assert_eq!(view["plots"][1], "Input tokens: -3,500 over 5 cases (-3,501 to -3,498)");
    assert_shows(view["text"].as_str().unwrap(), &["</title></svg><img src=x onerror=alert(1)>", "43.6% to 97.0%"]);
}

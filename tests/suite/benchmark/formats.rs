//! The report in each format. Text from a case stays text in all of them.

use serde_json::{Value, json};

use super::{ABSENT, Experiment, cases, has_maps, set, shop};
use crate::support::{of_type, view_page};

const HOSTILE: &str = "=1+1|`</title></svg><img src=x onerror=alert(1)>\u{1b}[2J";

/// Six cases in which maps save about 3,500 input tokens, but for the last, which fails its checks.
fn measured() -> (Experiment, Vec<Value>) {
    let mut cases = cases(6);
    (cases[0]["id"], cases[0]["query"]) = (json!(HOSTILE), json!(HOSTILE));
    let (experiment, mut count) = (Experiment::of(shop(), &cases, 1), 0);
    let observations = experiment.observe(|run, observation| {
        count += 1;
        observation["metrics"]["inputTokens"] = json!(if has_maps(run) { 9000 } else { 12500 } + count);
        observation["review"]["reviewerId"] = json!("<img src=x> *judge*");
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
            "Answer Neither arm is shown to succeed more often: packet did in 6 of 6 runs (100.0%), and no-packet in 5 of 6",
            "(83.3%). A model or other reviewer judged success: <img src=x> *judge*.",
            "packet minus no-packet, is +16.7 percentage points (95% interval -29.0 to +54.0)",
            "packet is lower in input tokens (-3,500 a run, or -28.0%; 95% interval -3,501 to -3,498, over 5 cases).",
            "no-packet 5 of 6 83.3% 43.6% to 97.0%",
            "succeeded 5 6 a check failed 1 0",
            "Of 6 pairs: 5 comparable, 1 checks-required.",
            "Input tokens 12,505 9,006 -3,500 -28.0% -3,501 to -3,498 5",
            "Cost of all completed pairs 6 pairs in which both runs completed",
        ],
    );
}

#[test]
fn markdown_keeps_a_case_inside_its_cell() {
    let (text, quoted) = (printed("markdown"), "`` =1+1\\|`</title></svg><img src=x onerror=alert(1)>\\u{1b}[2J ``");
    let row = format!("| {quoted} ({quoted}) | same | 1 of 1 | 1 of 1 | -3,499 |");
    let first = "| --- | --- | --: | --: | --: |\n| `fix the cart total` (`c5`) | ▲ better | 0 of 1 | 1 of 1 | n/a |";
    assert_shows(&text, &["\n## Cases\n", first, &row, r"\<img src=x\> \*judge\*"]);
    assert!(!text.contains("maps"));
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
    assert_eq!([count("<svg"), count("<line class=\"case lower\""), count("<line class=\"interval\"")], [3, 5, 4]);
    assert_eq!([count("<img"), count("<script"), count("NaN"), count("http:") + count("https:")], [0; 4]);
}

#[test]
#[ignore = "needs chromium, and `npm ci` in tests/outside"]
fn a_browser_shows_the_page_and_runs_nothing() {
    let (experiment, observations) = measured();
    experiment.evaluate("--format html --output ../page.html", &observations).ok();
    let view = &view_page(&experiment.repo, "../page.html");
    assert_eq!((&view["sections"][0], &view["images"]), (&json!("Answer"), &json!(0)));
    assert_eq!(view["plots"][2], "Input tokens: -3,500 a run, or -28.0%, over 5 cases (95% interval -3,501 to -3,498)");
    assert_shows(view["text"].as_str().unwrap(), &["</title></svg><img src=x onerror=alert(1)>", "43.6% to 97.0%"]);
}

#[test]
#[ignore = "needs chromium, and `npm ci` in tests/outside"]
fn a_long_and_wide_table_shows_whole_on_a_phone_and_on_paper() {
    let experiment = Experiment::new(24, 3);
    let observations = experiment.observe(|run, observation| {
        let count = if has_maps(run) { 1_206_254 } else { 100_000 };
        for metric in ["inputTokens", "outputTokens", "cachedInputTokens", "latencyMs", "costUsd"] {
            observation["metrics"][metric] = json!(count);
        }
        observation["metrics"]["sourceReads"] = json!([{"path": "a.ts", "evidenceRef": "trace", "chars": count}]);
    });
    experiment.evaluate("--format html --output ../page.html", &observations).ok();
    let view = &view_page(&experiment.repo, "../page.html");
    assert_eq!(view["clipped"], json!({"screen": [], "phone": [], "print": []}));
    assert_shows(view["text"].as_str().unwrap(), &["c23", "+1,106,254"]);
}

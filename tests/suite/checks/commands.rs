//! Selections that are run, and those that other tools were reported to get wrong.

use std::{collections::BTreeMap, fs};

use serde::Deserialize;
use serde_json::json;

use crate::support::{Repo, of_type, project_path};

#[derive(Deserialize)]
struct Reported {
    id: String,
    files: BTreeMap<String, String>,
    #[serde(default)]
    links: BTreeMap<String, String>,
    change: BTreeMap<String, Option<String>>,
    must_select: Vec<String>,
    must_not_select: Vec<String>,
}

#[test]
fn reported_cases_are_safe_and_narrow() {
    let mut faults = Vec::new();
    for line in fs::read_to_string(project_path("tests/selection/reported.jsonl")).unwrap().lines() {
        let (case, repo): (Reported, _) = (serde_json::from_str(line).unwrap(), Repo::new(&[]));
        case.files.iter().for_each(|(path, text)| repo.write(path, text));
        case.links.iter().for_each(|(path, target)| _ = repo.sh(&format!("ln -s {target} {path}")).ok());
        repo.commit("Start");
        for (path, text) in &case.change {
            match text {
                Some(text) => repo.write(path, text),
                None => fs::remove_file(repo.root.join(path)).unwrap(),
            }
        }
        let records = repo.sh("forge select-checks --since HEAD --tests").records();
        let is_selected = |test: &&String| of_type(&records, "test").any(|record| record["file"] == **test);
        let wrong = case
            .must_select
            .iter()
            .filter(|it| !is_selected(it))
            .chain(case.must_not_select.iter().filter(is_selected));
        faults.extend(wrong.map(|test| format!("{}: {test}", case.id)));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// Nine test files with odd names. Each notes that it ran, and the first six use `lib.js`.
fn suite() -> Repo {
    let package = json!({"scripts": {"test": "node --test", "lint": "eslint ."}}).to_string();
    let repo = Repo::new(&[("package.json", &package), ("lib.js", "exports.rate = 5")]);
    for number in 0..9 {
        let check = if number < 6 { "require('assert').equal(require('./lib').rate, 5)" } else { "" };
        let note = format!("require('fs').appendFileSync('../ran', '{number}\\n')");
        repo.write(
            format!("it's $no {number}.test.js"),
            format!("require('node:test').test('a', () => {{ {note}; {check} }})"),
        );
    }
    repo.commit("Start");
    repo.write("lib.js", "exports.rate = 2 + 3");
    repo
}

#[test]
fn shards_hold_each_selected_test_once() {
    let repo = suite();
    for (count, sizes) in [(1, &[6][..]), (3, &[2, 2, 2]), (50, &[1; 6])] {
        let matrix =
            repo.sh(&format!("forge select-checks --since HEAD --tests --shards {count} --format github-matrix"));
        let jobs = matrix.records()[0]["include"].as_array().unwrap().clone();
        let lists: Vec<_> = jobs.iter().map(|job| job["checks"][0]["tests"].as_array().unwrap().clone()).collect();
        assert_eq!(lists.iter().map(Vec::len).collect::<Vec<_>>(), sizes);
        assert_eq!(lists.concat(), Vec::from_iter((0..6).map(|number| json!(format!("it's $no {number}.test.js")))));
    }
    assert_eq!(repo.sh("forge select-checks --since HEAD --commands -r --jq .category").ok(), "lint\ntest\n");
    repo.sh("forge select-checks --since HEAD --shards 0").fails(2, &["--shards"]);
}

#[test]
#[ignore = "needs node"]
fn the_printed_script_runs_just_the_selected_tests_and_fails_with_them() {
    let (repo, script) = (suite(), "forge select-checks --since HEAD --tests --commands --format text");
    assert!(repo.sh(script).ok().starts_with("# 6 of 9 test files (67%)"));
    assert_eq!(repo.sh(&format!("{script} | sh > /dev/null; sort ../ran | xargs")).ok(), "0 1 2 3 4 5\n");
    repo.write("lib.js", "exports.rate = 6");
    assert_eq!(repo.sh(&format!("{script} | sh")).status, 1);
}

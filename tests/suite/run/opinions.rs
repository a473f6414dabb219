//! A shadow reviewer and an advisor are heard, and decide no result.

use serde_json::json;

use super::{Project, TASKS, assert_holds, manifest, words};

#[test]
fn whatever_a_shadow_does_the_verdict_stands() {
    let project = Project::new(&[]);
    let meddling = r#"echo meddled > "$here/run/worktrees/$job/$job.txt"; touch mine; fail P0"#;
    let cases = [
        ("agrees", "pass", "pass"),
        ("stricter", "pass", "fail P0"),
        ("laxer", "fail P1", "pass"),
        ("crashes", "pass", "exit 3"),
        ("refused", "pass", r#"stop '{"status": 401}'"#),
        ("meddles", "pass", meddling),
    ];
    project.tasks(cases.iter().map(|(id, ..)| json!({"id": id})).collect());
    for (id, reviewer, shadow) in cases {
        project.job(&format!("{id}.reviewer"), &format!("if [ $model = second ]; then {shadow}; fi; {reviewer}"));
    }
    let printed = project.run("--shadow-reviewer script:second --shadow-rate 1", 1);
    for (id, reviewer, _) in cases {
        let result = printed.task(id);
        let expected = if reviewer == "pass" { ("MERGED PASS", 0) } else { ("FAIL FAIL", 1) };
        assert_eq!((&*words(result, "status verdict"), result["findings"].as_array().unwrap().len()), expected, "{id}");
    }
    assert_eq!(project.git(&format!("show {}:meddles.txt", printed.branch())), "meddles");
    assert_eq!(project.prompt("laxer.reviewer.2"), project.prompt("laxer.reviewer.1"));
    let status = project.expect("forge-dataset status", 0).one("status").clone();
    assert_eq!(words(&status["agreement"][0], "diffs agreed onlyShadowFailed onlyReviewerFailed"), "3 1 1 1");
    let labels = "forge-dataset export --slice review --out ../export > /dev/null; cat ../export/cases.jsonl";
    let verdicts = project.sh(labels).records().into_iter().map(|case| case["expected"]["verdict"].clone());
    assert_eq!(verdicts.filter(|verdict| verdict == "PASS").count(), 5);
    project.assert_no_gaps();
}

#[test]
fn a_shadow_with_no_share_is_not_called_and_an_interrupted_one_costs_no_second_review() {
    let project = Project::with_task(&[], "touch new");
    project
        .expect(&format!("{TASKS} --shadow-reviewer script:second --shadow-rate 0").replace("../run", "../other"), 0);
    project.job("t.reviewer", "if [ $call = 3 ]; then kill -s INT $PPID; sleep 600; fi");
    project.run("--shadow-reviewer script:second --shadow-rate 1", 130);
    project.run("--shadow-reviewer script:second --shadow-rate 1", 0);
    assert_eq!(project.calls()[2..], ["t worker usual", "t reviewer judge", "t reviewer second", "t reviewer second"]);
}

#[test]
fn advice_on_a_tier_is_recorded_and_applies_only_if_asked() {
    let advisor = r#"--advisor 'cat > ../asked; echo "{\"tier\": \"high\"}"'"#;
    let cases = [
        (advisor.to_owned(), "usual", "high false"),
        (format!("{advisor} --act-on-advice"), "large", "high true"),
        (r#"--advisor 'echo "{\"tier\": \"high\"}"; exit 1' --act-on-advice"#.to_owned(), "usual", "null false"),
        (r#"--advisor 'echo "{\"tier\": \"huge\"}"' --act-on-advice"#.to_owned(), "usual", "null false"),
    ];
    for (options, worker, advice) in cases {
        let project = Project::with_task(&[], "touch new");
        project.run(&options, 0);
        assert_eq!(project.calls()[0], format!("t worker {worker}"));
        assert_eq!(words(&project.events("advice")[0], "answer applied"), advice);
        if options == advisor {
            let export =
                "forge-dataset export --slice routing --out ../export > /dev/null; cat ../export/cases.jsonl ../asked";
            let [case, asked] = &project.sh(export).records()[..] else { panic!() };
            assert_eq!(asked["questions"], json!({"tier": case["questions"]["tier"]}));
            assert!(asked["state"].as_object().unwrap().iter().all(|(name, value)| case["state"][name] == *value));
        }
    }
}

#[test]
fn an_advisor_overrules_neither_a_verdict_nor_a_check() {
    let says_yes = r#"{"tier": "low", "flake": true, "verdict": "PASS", "passes": true}"#;
    let options = "--allow-checks --advisor 'cat ../advice' --act-on-advice --verify-retries 0";
    let project = Project::new(&[("forge.manifest.json", &manifest(&[(".", "test ! -e breaks.txt")]))]);
    project.write("../advice", says_yes);
    project.tasks(json!([{"id": "good"}, {"id": "rejected"}, {"id": "breaks"}]));
    project.job("rejected.reviewer", "fail P1");
    let printed = project.run(&format!("{options} --verify false"), 1);
    assert_eq!(printed.standings(), ["good MERGED 1", "rejected FAIL 1", "breaks FAIL 1"]);
    let verification = printed.one("verification");
    assert_eq!((&verification["status"], verification["logs"].as_array().unwrap().len()), (&json!("FAIL"), 2));

    // The one more try is a real one.
    let project = Project::with_task(&[], "touch new");
    project.write("../advice", says_yes);
    let printed = project.run(&format!("{options} --verify 'test -e ~/tried || ! touch ~/tried'"), 0);
    assert_holds(&words(printed.one("verification"), "status flags"), &["PASS", "FLAKY"]);
}

//! Cases from a repository's own history, and from SWE-bench's instances.

use serde_json::{Value, json};

use super::{
    Trials,
    history::{FIX, RUNNER_OPTIONS, mine, project},
};
use crate::support::Repo;

#[test]
fn only_commits_that_their_tests_vouch_for_are_kept() {
    let repo = project(1);
    let commits = [
        ("Add a note", "echo note > README.md; echo 'a true' > tests/a.txt"),
        ("Rename a thing", "echo 1 > src/b.ts; echo 'b true' > tests/b.txt"),
        ("Try a thing", "echo 1 > src/c.ts; echo 'c false' > tests/c.txt"),
        ("Race a thing", "echo 1 > src/d.ts; echo 'd test -f src/d.ts && mkdir once' > tests/d.txt"),
        ("Revert a thing", "echo 1 > src/e.ts; echo 'e test -f src/e.ts' > tests/e.txt"),
    ];
    for (subject, script) in commits {
        repo.sh(script).ok();
        repo.commit(subject);
    }
    let command = format!("forge-bench-plan --mine start {RUNNER_OPTIONS} --setup \"echo >> '$PWD/../setups'\"");
    let listed = repo.sh(&command);
    listed.fails(0, &["kept 4 of 6 commits", "no test was run"]);
    assert!(!repo.outside("setups").exists());

    let run = repo.sh(&format!("{command} --execute"));
    let reasons =
        ["1  it does not change both", "1  its message is no task", "1  its tests pass before", "1  no test goes"];
    run.fails(0, &[&reasons[..], &["kept 1 of 6 commits, and dropped 5", "1  its tests are flaky"]].concat());
    let (printed, setups) = (run.stdout.clone(), repo.read("../setups"));
    let case = run.records().remove(0);
    assert_eq!(case["query"], "Correct rate number 0\n\nSee rate0.");
    assert_eq!(case["base"], repo.sh("git rev-parse start").ok().trim());
    assert_eq!(case["expectedFiles"], json!(["src/rate0.ts"]));
    let lists = [&case["oracle"]["failToPass"], &case["oracle"]["passToPass"]];
    assert_eq!(json!(lists), json!([["tests/rate0.txt::HIDDEN-0"], ["tests/rate0.txt::exported"]]));

    assert_eq!(repo.sh(&format!("{command} --execute")).ok(), printed);
    assert_eq!(repo.read("../setups"), setups, "a repeat runs no test again");
    assert_eq!(
        repo.sh("git status --short; git count-objects -v | grep garbage:").ok(),
        "garbage: 0\nsize-garbage: 0\n"
    );
    repo.sh("forge-bench-plan --mine start").fails(1, &["no runner is known", "no commit after"]);
    repo.sh("forge-bench-plan --mine nowhere").fails(2, &["names no commit"]);
    let hung = repo.sh("forge-bench-plan --mine HEAD~3 --execute --test-command 'sleep 600' --command-timeout 1");
    hung.fails(1, &["2  its tests ran out of time"]);
}

#[test]
fn the_runner_and_its_setup_follow_from_the_commit() {
    const VITEST: &str = r#"{"devDependencies": {"vitest": "3"}}"#;
    type Files = &'static [(&'static str, &'static str)];
    let rows: [(Files, &str, &str); _] = [
        (
            &[("package.json", VITEST), ("package-lock.json", "{}")],
            "src/a.test.ts",
            "npm ci --no-audit --no-fund | . | node_modules/.bin/vitest run --reporter=junit --outputFile=forge-oracle.xml src/a.test.ts",
        ),
        (
            &[("package.json", "{}"), ("web/package.json", VITEST), ("yarn.lock", "")],
            "web/test/a.spec.js",
            "corepack yarn install --frozen-lockfile | web | ../node_modules/.bin/vitest run --reporter=junit --outputFile=forge-oracle.xml test/a.spec.js",
        ),
        (
            &[("my web/package.json", VITEST), ("my web/pnpm-lock.yaml", "lockfileVersion: '6.0'")],
            "my web/a.test.ts",
            "cd ./'my web' && npx --yes pnpm@8 install --frozen-lockfile | my web | node_modules/.bin/vitest run",
        ),
        (
            &[("pom.xml", "")],
            "src/test/java/CartTest.java",
            " | . | mvn --batch-mode --quiet test -Dmaven.test.failure.ignore=true -Dtest=CartTest",
        ),
        (&[("pom.xml", ""), ("core/pom.xml", "")], "core/src/test/java/CartTest.java", "--projects core --also-make"),
        (
            &[("api/go.mod", "")],
            "api/cart/a_test.go",
            r#"cd ./api && go mod download | api | sh -c go test -json -count=1 "$@" > forge-oracle.gotest sh ./cart"#,
        ),
        (&[("go.mod", "")], "cart/testdata/empty/a.json", "forge-oracle.gotest sh ./cart\n"),
        (&[], "tests/test_cart.py", "--junitxml=forge-oracle.xml ./tests/test_cart.py"),
        (
            &[("api/pyproject.toml", ""), ("api/src/shop/cart.py", "")],
            "api/tests/test_cart.py",
            " | api | env PYTHONPATH=src python3 -m pytest",
        ),
    ];
    for (files, test, expected) in rows {
        let repo = Repo::new(files);
        repo.commit("Start");
        [test, "src/cart.c"].iter().for_each(|path| repo.write(path, "new\n"));
        repo.commit("Correct the total");
        let summary = r#".oracle | [.setup // "", .cwd // ".", (.command | join(" "))] | join(" | ")"#;
        let found = repo.sh(&format!("forge-bench-plan --mine HEAD~ | jq -r '{summary}'")).ok();
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn instances_of_swe_bench_go_in_and_predictions_come_out() {
    let repo = project(1);
    let (case, fix) = (mine(&repo).remove(0), repo.sh("git diff start HEAD -- src").ok());
    let mut instance = json!({
        "repo": "shop/shop", "instance_id": "shop__shop-7", "base_commit": case["base"], "patch": fix,
        "test_patch": case["oracle"]["patch"], "problem_statement": "The rate number 0 is wrong", "hints_text": "A HINT",
        "created_at": "2024-01-01T00:00:00Z", "version": "1.0", "environment_setup_commit": case["base"],
        "FAIL_TO_PASS": "[\"HIDDEN-0\"]", "PASS_TO_PASS": ["exported"],
    });
    let trials = Trials::graded(repo, &[case], FIX);
    let plan = format!("forge-bench-plan --cases ../instances.jsonl --model-config ../model.json {RUNNER_OPTIONS}");
    trials.repo.write("../instances.jsonl", instance.to_string());
    trials.repo.sh(&format!("{plan} | tee ../plan.jsonl > ../runs.jsonl")).ok();
    assert_eq!(trials.report(&trials.bench("--allow-checks --run-dir ../run").ok())["comparablePairs"], 1);
    assert!(
        trials.calls("worker", "prompt").iter().all(|prompt| !prompt.contains("A HINT") && !prompt.contains("SOLVED"))
    );

    let predictions: Vec<Value> = trials.repo.sh("forge-run predictions --run-dir ../run --arm treatment").records();
    assert_eq!(
        json!([predictions.len(), predictions[0]["instance_id"], predictions[0]["model_name_or_path"]]),
        json!([1, "shop__shop-7", "large"])
    );
    let apply = "git checkout -q start; git apply; git diff --exit-code main -- src; git checkout -qf main";
    trials.repo.sh_with_input(apply, predictions[0]["model_patch"].as_str().unwrap()).ok();
    trials
        .repo
        .sh("forge-run predictions --run-dir ../run --arm control --repetition 2")
        .fails(2, &["no observed run"]);

    instance["base_commit"] = json!("main");
    trials.repo.write("../instances.jsonl", instance.to_string());
    trials.repo.sh(&plan).fails(2, &["shop__shop-7", "already in its base"]);
}

//! What a plan holds, and what it leaves out.

use forge_records::digest::Hash;
use serde_json::{Value, json};

use super::{ABSENT, EVAL, Experiment, PLAN, cases, has_maps, lines, model, sealed, set, shop};
use crate::support::{Repo, project_path};

#[test]
fn arms_take_turns_and_differ_only_by_the_packet() {
    let mut cases = cases(2);
    cases[1]["scope"] = json!(["./src/"]);
    let experiment = Experiment::of(shop(), &cases, 2);
    let name = |run: &Value| format!("{} {} {}", run["caseId"].as_str().unwrap(), run["repetition"], has_maps(run));
    assert_eq!(
        experiment.runs().iter().map(name).collect::<Vec<_>>().join(", "),
        "c0 1 false, c0 1 true, c0 2 true, c0 2 false, c1 1 true, c1 1 false, c1 2 false, c1 2 true"
    );
    for (first, scope, option) in [(0, ".", ""), (6, "./src/", "--scope ./src/")] {
        let [without, with] = [first, first + 1].map(|index| experiment.runs()[index]["workerInput"].clone());
        assert_eq!((&without["prompt"], &without["scope"]), (&cases[0]["query"], &json!([scope])));
        assert_eq!((&without["model"], &without["checks"][1]["id"]), (&model(), &json!("unit")));
        let mut packet =
            experiment.repo.sh(&format!("forge-pack --source {option} fix the cart total")).records().remove(0);
        set(&mut packet, "/type", json!(ABSENT));
        let mut expected = without;
        expected["repositoryContext"] = packet;
        assert_eq!(with, expected);
    }
    let input_digest = experiment.repo.sh("forge-scan --input-digest").ok();
    assert_eq!(experiment.plan["binding"]["inputDigest"], input_digest.trim());
    assert_eq!(experiment.plan, sealed(experiment.plan.clone()));
}

#[test]
fn every_form_holds_the_same_plan_and_run_lines_hold_no_answers() {
    let Experiment { repo, plan } = Experiment::new(2, 1);
    let stream = repo.sh(&format!("{PLAN} | tee ../plan.jsonl")).records();
    let (mut header, runs) = (stream[0].clone(), &stream[1..5]);
    assert_eq!((&header["stream"], &header["root"]), (&json!("plan"), &plan["binding"]["root"]));
    header["runs"] = json!(runs);
    ["/type", "/stream", "/root"].iter().for_each(|field| set(&mut header, field, json!(ABSENT)));
    for run in header["runs"].as_array_mut().unwrap() {
        assert_eq!([&run["type"], &run["planId"], &run["binding"]], [&json!("run"), &plan["planId"], &plan["binding"]]);
        ["/type", "/planId", "/binding"].iter().for_each(|field| set(run, field, json!(ABSENT)));
    }
    assert_eq!((header, &stream[5]["type"]), (plan.clone(), &json!("end")));

    repo.write("../wrapped.json", format!("\u{feff}{:#}\r\n", json!({"note": "pilot", "plan": plan})));
    repo.write("../respelled.jsonl", lines(&stream).replace("\":", "\": "));
    for form in ["../plan.jsonl", "../plan.json", "../wrapped.json", "../respelled.jsonl", "- < ../plan.jsonl"] {
        assert_eq!(repo.sh(&format!("forge-bench-plan --runs-of {form}")).records(), runs, "{form}");
    }
    assert!(!lines(runs).contains("answer.ts"));
    assert!(repo.sh("forge-bench-plan --runs-of ../plan.json | forge-pack --render -").ok().contains("src/cart.ts"));
    assert!(repo.sh(&format!("{PLAN} --format text")).ok().contains("4 (cases 2 × repetitions 1 × 2 arms)"));
}

#[test]
fn equal_inputs_give_equal_bytes_however_they_were_saved() {
    let repo = Experiment::new(3, 1).repo;
    let first = repo.sh(PLAN).ok();
    let settings = r#""settings": {"max_tokens": 8e2, "temperature": 1.0}"#;
    repo.write("../model.json", format!("\u{feff}{{\r\n{settings},\r\n\"name\":\"large\",\"provider\":\"example\"}}"));
    let mined = lines(cases(3).as_array().unwrap()).replace("{\"id\"", "{\"type\":\"case\",\"id\"");
    repo.write("../cases.json", mined.replace('\n', "\r\n\r\n"));
    let piped = "forge-query overview > /dev/null
        RAYON_NUM_THREADS=1 forge-bench-plan --cases - --model-config <(cat ../model.json) < ../cases.json";
    assert_eq!(repo.sh(piped).ok(), first);
}

#[test]
fn neither_tool_writes_anything() {
    let repo = Experiment::new(1, 1).repo;
    assert!(!repo.cache().exists());
    repo.commit("Start");
    repo.sh("forge-query overview; echo 'export const tax = 1' > src/tax.ts").ok();
    let state = || repo.sh("find . ../cache -printf '%p %s %T@\\n' | sort").ok();
    let before = state();
    repo.sh(&format!("{PLAN} > ../plan.json; {EVAL} --root . < /dev/null")).ok();
    assert_eq!(state(), before);
    repo.sh(&format!("{PLAN} --write")).fails(2, &["--write"]);
    repo.sh(&format!("{EVAL} --write")).fails(2, &["--write"]);
}

#[test]
fn the_benchmarks_own_files_are_no_part_of_the_baseline() {
    let experiment = Experiment::new(2, 1);
    let (repo, inside) = (&experiment.repo, "forge-bench-plan --cases cases.json --model-config src/model.json");
    let outside = repo.sh(PLAN).ok();
    repo.sh("cp ../cases.json .; cp ../cases.json older-cases.txt; cp ../model.json src; forge-query overview").ok();
    let ways = [
        ("plan.jsonl", "> plan.jsonl"),
        ("saved", "> saved"),
        ("piped-plan.jsonl", "| tee piped-plan.jsonl"),
        ("named.txt", "--frozen --output named.txt"),
    ];
    for (name, way) in ways {
        let run = repo.sh(&format!("{inside} {way}"));
        run.fails(0, &["left out of the baseline", "cases.json", "older-cases.txt", "src/model.json"]);
        assert_eq!(repo.read(name), outside, "{way}");
    }
    repo.write("object.json", format!("{:#}", experiment.plan));
    repo.write("observations.jsonl", lines(&experiment.observe(|_, _| {})));
    for output in ["> report.jsonl", "--format json > report.json", "--format html > report.html"] {
        repo.sh(&format!("forge-bench-eval --plan plan.jsonl --root . {output} < observations.jsonl")).ok();
    }
    // The saved map is still that of the whole tree.
    assert!(repo.sh("rm report.html; forge-pack expectedFiles answer").ok().contains("cases.json"));
    repo.sh(&format!("forge-scan | forge-parse | forge-link | {inside} --graph -")).fails(2, &["maps cases.json"]);
}

#[test]
fn files_that_only_resemble_the_benchmarks_stay_in_the_baseline() {
    let repo = shop();
    repo.write("other-model.json", r#"{"provider": "example", "name": "small", "settings": {}}"#);
    repo.write("billing.json", r#"[{"planId": 1, "binding": true, "query": "x"}]"#);
    repo.write("empty.json", "");
    let Experiment { repo, plan } = Experiment::of(repo, &cases(1), 1);
    assert_eq!(plan["binding"]["inputDigest"], repo.sh("forge-scan --input-digest").ok().trim());
}

#[test]
fn bad_inputs_are_refused_with_their_place() {
    let repo = Experiment::new(1, 1).repo;
    let usages = [
        ("--repetitions 0", 2, "--repetitions"),
        ("--repetitions 11", 2, "--repetitions"),
        ("--max-chars 2047", 2, "--max-chars"),
        ("--no-verify", 2, "leave out --no-verify"),
        ("--frozen", 3, "no saved map"),
    ];
    usages.iter().for_each(|(options, status, phrase)| repo.sh(&format!("{PLAN} {options}")).fails(*status, &[phrase]));
    repo.sh("forge-bench-plan --cases - --model-config -").fails(2, &["only one input"]);
    repo.sh("forge-bench-plan --cases ../cases.json --model-config <(echo '// Ours.')")
        .fails(2, &[":1: ", "no comment"]);
    repo.sh("forge-bench-eval --plan -").fails(2, &["only one input"]);
    repo.sh("forge-bench-plan --cases ../cases.json --model-config ../secrets.json").fails(2, &["name of a secret"]);
    repo.sh("forge-bench-plan --cases - --model-config ../model.json < /dev/zero").fails(2, &["64 MiB"]);

    let with_model = |pointer: &str, value: Value| {
        let mut model = model();
        set(&mut model, pointer, value);
        repo.sh_with_input("forge-bench-plan --cases ../cases.json --model-config -", &format!("{model:#}"))
    };
    let many: Value = (0..51).map(|index| (format!("k{index}"), index)).collect();
    let faults = [
        ("/name", json!(ABSENT), "missing field `name`"),
        ("/seed", json!(1), "unknown field `seed`"),
        ("/provider", json!("p".repeat(129)), ":2: provider: must be 1 to 128"),
        ("/name", json!("a\nb"), ":3: name: must be 1 to 256"),
        ("/settings", many, "at most 50 entries"),
        ("/settings/1st", json!(1), "settings.1st: must be"),
        ("/settings/stop", json!(["x"]), ":7: settings.stop: must be null, a boolean"),
        ("/settings/stop", json!("x".repeat(513)), "settings.stop: must be at most 512"),
        ("/settings/stop", json!("\n"), "no control character"),
    ];
    faults.into_iter().for_each(|(pointer, value, phrase)| with_model(pointer, value).fails(2, &[phrase]));
    for key in ["token", "x-api-key", "My.Access_Token", "clientSecret", "AUTHORIZATION", "cookies"] {
        let run = with_model(&format!("/settings/{key}"), json!("hunter2"));
        run.fails(2, &[key, "names a credential"]);
        assert!(!run.stderr.contains("hunter2"));
    }
    with_model("/settings", json!(ABSENT)).ok();
    with_model("/settings", json!({"stop_token": "", "user": null, "seed": 9_007_199_254_740_993_u64})).ok();
}

#[test]
fn the_digest_vectors_recompute() {
    let text = std::fs::read_to_string(project_path("schemas/digest-vectors.json")).unwrap();
    let vectors: Value = serde_json::from_str(&text).unwrap();
    for vector in vectors["values"].as_array().unwrap() {
        let value: Value = serde_json::from_str(vector["json"].as_str().unwrap()).unwrap();
        assert_eq!(vector["digest"], Hash::of_json(&value).digest());
        assert_eq!(vector["digest"], Hash::of(vector["canonical"].as_str().unwrap().as_bytes()).digest());
    }
    assert_eq!(vectors["plan"], sealed(vectors["plan"].clone()));
    let files = vectors["tree"].as_object().unwrap().iter().map(|(path, text)| (&**path, text.as_str().unwrap()));
    let repo = Repo::new(&files.collect::<Vec<_>>());
    assert_eq!(vectors["plan"]["binding"]["inputDigest"], repo.sh("forge-scan --input-digest").ok().trim());
    assert_eq!(repo.sh_with_input("forge-bench-plan --runs-of -", &text).records().len(), 2);
}

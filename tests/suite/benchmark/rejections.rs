//! Evidence that does not hold together gives no report, and a message that names the record and the cause.

use forge_records::digest::Hash;
use serde_json::{Value, json};

use super::{ABSENT, EVAL, Experiment, PLAN, lines, sealed, set};
use crate::support::Run;

const LARGEST_COUNT: u64 = (1 << 53) - 1;
const SECOND_RUN: &str = r#"the with-maps run of case "c0", repetition 1"#;

#[track_caller]
fn assert_refused(run: Run, phrases: &[&str]) {
    run.fails(2, phrases);
    assert_eq!(run.stdout, "");
}

fn other_digest() -> Value {
    json!(Hash::of(b"other").digest())
}

impl Experiment {
    fn evaluate_plan(&self, plan: &str) -> Run {
        self.repo.write("../plan.json", plan);
        self.evaluate("", &[])
    }

    fn changed_plan(&self, pointer: &str, value: Value) -> Value {
        let mut plan = self.plan.clone();
        set(&mut plan, pointer, value);
        plan
    }
}

#[test]
fn a_malformed_plan_is_refused() {
    let experiment = Experiment::new(2, 1);
    let faults: [(&str, Value, &[&str]); _] = [
        ("/extra", json!(1), &["unknown field `extra`"]),
        ("/root", json!("/"), &["root: is an unknown field"]),
        ("/comparison", json!(ABSENT), &["missing field `comparison`"]),
        ("/runs", json!(ABSENT), &["runs: is missing"]),
        ("/kind", json!("plan"), &["kind: unknown variant `plan`"]),
        ("/version", json!(2), &["version: must be 1"]),
        ("/execution", json!("executed"), &["execution: unknown variant"]),
        ("/authorization", json!("granted"), &["authorization: unknown variant"]),
        ("/repetitions", json!(11), &["repetitions: must be 1 to 10"]),
        ("/binding/snapshotId", json!("x"), &["binding.snapshotId: must be 'repo:'"]),
        ("/model/settings/apiKey", json!("x"), &["model.settings.apiKey: names a credential"]),
        ("/cases/1/query", json!(" "), &["cases[1].query: must not be empty"]),
        ("/cases/1/id", json!("c0"), &["cases[1]: repeats the id"]),
        ("/planId", other_digest(), &["planId: is not the digest"]),
        ("/cases/0/expectedFiles", json!([]), &["taskDigest: is not the digest", "case \"c0\""]),
        ("/runs/1/extra", json!(1), &["unknown field `extra`", "in run 2"]),
        ("/runs/1/planId", other_digest(), &["planId: is an unknown field", SECOND_RUN]),
        ("/runs/1/arm", json!(ABSENT), &["missing field `arm`", "in run 2"]),
        ("/runs/1/caseId", json!("c9"), &["caseId: names no case", "case \"c9\""]),
        ("/runs/1/taskDigest", other_digest(), &["taskDigest: is not the digest", SECOND_RUN]),
        ("/runs/1/executionDigest", other_digest(), &["executionDigest: is not the digest", SECOND_RUN]),
        ("/runs/1/runId", other_digest(), &["runId: is not the digest", SECOND_RUN]),
        ("/runs/1/workerInput/repositoryContext/files", json!([]), &["executionDigest: is not the", SECOND_RUN]),
    ];
    for (pointer, value, phrases) in faults {
        assert_refused(experiment.evaluate_plan(&experiment.changed_plan(pointer, value).to_string()), phrases);
    }
}

#[test]
fn an_unfair_plan_is_refused_even_with_correct_digests() {
    let experiment = Experiment::new(2, 1);
    let (runs, input) = (experiment.runs(), &experiment.runs()[1]["workerInput"]);
    let in_second_run = [
        ("/prompt", json!("the answer is in src/cart.ts"), "workerInput.prompt: differs from the case's query"),
        ("/scope", json!(["src"]), "workerInput.scope: differs from the case's scope"),
        ("/model/name", json!("larger"), "workerInput.model.name: differs from the plan's model"),
        ("/model/settings/temperature", json!(0), "workerInput.model.settings.temperature: differs"),
        ("/checks", json!([]), "workerInput: differs from that of the without-maps run"),
        ("/checks/0/argv", json!([]), "workerInput.checks[0].argv: must name a program"),
        ("/checks/0/cwd", json!("../x"), "workerInput.checks[0].cwd: must be"),
        ("/checks/0/shell", json!(true), "unknown field `shell`"),
        ("/checks/0/execution", json!("passed"), "checks[0].execution: unknown variant"),
        ("/checks/1/id", json!("lint"), "workerInput.checks[1]: repeats the id"),
        ("/expectedFiles", json!(["answer.ts"]), "unknown field `expectedFiles`"),
        ("/repositoryContext/expectedFiles", json!(["answer.ts"]), "gives the case's answers away"),
        ("/repositoryContext", json!(ABSENT), "the packet of the with-maps arm is missing"),
        ("/repositoryContext/snapshotId", json!("repo:0"), "repositoryContext.snapshotId: is not the snapshot"),
    ];
    let refuse = |pointer: &str, value, phrases: &[&str]| {
        let plan = sealed(experiment.changed_plan(pointer, value));
        assert_refused(experiment.evaluate_plan(&plan.to_string()), phrases);
    };
    for (pointer, value, phrase) in in_second_run {
        refuse(&format!("/runs/1/workerInput{pointer}"), value, &[phrase, SECOND_RUN]);
    }
    refuse("/runs/0/workerInput", input.clone(), &["must have no packet", "without-maps run of case \"c0\""]);
    refuse("/runs/1", json!(ABSENT), &["runs: must hold", SECOND_RUN, "not 0 times"]);
    refuse("/runs/-", runs[1].clone(), &["runId: repeats that of run 2", SECOND_RUN]);
    refuse("/runs/1/repetition", json!(2), &["repetition: is not among the plan's"]);
    refuse("/repetitions", json!(2), &["runs: must hold", "repetition 2 once"]);

    let reversed = experiment.changed_plan("/runs", runs.iter().rev().cloned().collect());
    experiment.evaluate_plan(&sealed(reversed).to_string()).ok();
}

#[test]
fn a_damaged_plan_stream_is_refused_with_its_line() {
    let experiment = Experiment::new(1, 1);
    let stream = experiment.repo.sh(PLAN).records();
    let faults = [
        ("/0/version", json!(2), "line 1: stream version 2 is newer"),
        ("/0/stream", json!("graph"), "expected a plan stream, but this is a graph stream"),
        ("/0/root", json!("/elsewhere"), "plan.json:1: root: must be the binding's root"),
        ("/0/extra", json!(1), "plan.json:1: extra: unknown field"),
        ("/2/planId", other_digest(), "plan.json:3: planId: must be that of the header"),
        ("/2/binding", json!(ABSENT), "plan.json:3: binding: must be that of the header"),
        ("/2/type", json!("file"), "line 3: a record of type \"file\" does not belong"),
        ("/2", json!(ABSENT), "not 0 times"),
        ("/3", json!(ABSENT), "stops before its end line"),
        ("/0", json!(ABSENT), "make the stream with `forge-bench-plan`"),
    ];
    for (pointer, value, phrase) in faults {
        let mut stream = json!(stream);
        set(&mut stream, pointer, value);
        assert_refused(experiment.evaluate_plan(&lines(stream.as_array().unwrap())), &[phrase]);
    }
    assert_refused(experiment.evaluate_plan(""), &["it is empty"]);
    assert_refused(experiment.evaluate_plan("{\"kind\":"), &["plan.json:1", "EOF"]);
}

#[test]
fn with_a_root_the_plan_must_be_that_trees() {
    let repo = Experiment::new(1, 1).repo;
    let in_root = |root: &str| repo.sh(&format!("{EVAL} --root {root} < /dev/null"));
    in_root(".").ok();
    repo.sh("cp -r . ../copy").ok();
    in_root("../copy").fails(3, &["the plan's binding is not that of", "it differs in root;"]);
    repo.write("logo.png", "another picture");
    in_root(".").fails(3, &["it differs in inputDigest;"]);
    repo.write("src/cart.ts", "");
    in_root(".").fails(3, &["it differs in snapshotId, inputDigest;"]);
    repo.sh(&format!("cd ..; rm -r repo; mkdir elsewhere; cd elsewhere; {EVAL} < /dev/null")).ok();
}

#[test]
fn an_observation_that_does_not_fit_is_refused() {
    let experiment = Experiment::new(2, 1);
    let read = |chars: u64| json!({"path": "a.ts", "evidenceRef": "trace", "chars": chars});
    let valid = experiment.observe(|_, observation| {
        observation["metrics"]["inputTokens"] = json!(100);
        observation["metrics"]["sourceReads"] = json!([read(1)]);
    });
    let faults = [
        // Its shape.
        ("/cost", json!(1), "unknown field `cost`"),
        ("/binding/branch", json!("main"), "binding.branch: unknown field"),
        ("/metrics/sourceReads/0/line", json!(1), "metrics.sourceReads[0].line: unknown field"),
        ("/checks/0/log", json!(""), "checks[0].log: unknown field"),
        ("/review/note", json!(""), "review.note: unknown field"),
        ("/workerId", json!(ABSENT), "missing field `workerId`"),
        ("/metrics/provenance", json!(ABSENT), "metrics: missing field `provenance`"),
        ("/review", json!(null), "review: invalid type: null"),
        ("/metrics/outputTokens", json!(null), "metrics.outputTokens: invalid type: null"),
        // Its values.
        ("/type", json!("run"), "type: unknown variant `run`"),
        ("/status", json!("unknown"), "status: unknown variant `unknown`"),
        ("/workerId", json!(""), "workerId: must be 1 to 256"),
        ("/artifactDigest", json!("abc"), "artifactDigest: must be 'sha256:'"),
        ("/artifactEvidenceRef", json!(ABSENT), "both, or neither"),
        ("/metrics/provenance", json!("estimated"), "metrics.provenance: unknown variant"),
        ("/metrics/evidenceRefs", json!([]), "metrics.evidenceRefs: must have 1 to 200"),
        ("/metrics/inputTokens", json!(-1), "metrics.inputTokens: must be a whole number"),
        ("/metrics/inputTokens", json!(1.5), "metrics.inputTokens: must be a whole number"),
        ("/metrics/inputTokens", json!(LARGEST_COUNT + 1), "metrics.inputTokens: must be a whole number"),
        ("/metrics/inputTokens", json!("100"), "metrics.inputTokens: invalid type: string"),
        ("/metrics/latencyMs", json!(-0.5), "metrics.latencyMs: must be a number from 0"),
        ("/metrics/sourceReads/0/path", json!("/etc/hosts"), "metrics.sourceReads[0].path: must be"),
        ("/metrics/sourceReads", json!(vec![read(0); 20_001]), "metrics.sourceReads: must have 0 to 20000"),
        ("/checks/0/evidenceRef", json!(ABSENT), "checks[0].evidenceRef: is required"),
        ("/review/outcome", json!("unknown"), "review.outcome: unknown variant"),
        // Its plan.
        ("/runId", other_digest(), "runId: is unknown"),
        ("/planId", other_digest(), "planId: differs from the plan"),
        ("/binding/root", json!("/tmp/checkout"), "binding.root: differs from the plan"),
        ("/taskDigest", valid[2]["taskDigest"].clone(), "taskDigest: differs from the plan"),
        ("/executionDigest", valid[0]["executionDigest"].clone(), "executionDigest: differs from the plan"),
        ("/model/provider", json!("other"), "model.provider: differs"),
        ("/model/settings/temperature", json!("1"), "model.settings.temperature: differs"),
        ("/model/settings/top_p", json!(null), "model.settings.top_p: differs"),
        ("/model/settings/max_tokens", json!(ABSENT), "model.settings.max_tokens: is in the plan's model, but missing"),
        // Its sums.
        ("/metrics/cachedInputTokens", json!(101), "metrics.cachedInputTokens: exceeds inputTokens"),
        ("/metrics/sourceReads/-", read(LARGEST_COUNT), "metrics.sourceReads: the chars add up to more"),
        // Its checks and review.
        ("/checks/1/id", json!("lint"), "checks[1]: repeats the id"),
        ("/checks/1/id", json!("e2e"), "checks[1].id: \"e2e\" is not declared for this run"),
        ("/review/artifactDigest", other_digest(), "review.artifactDigest: is not the observation's"),
        ("/artifactDigest", json!(ABSENT), "the observation has no artifactDigest"),
        // The others.
        ("/workerId", json!("w0"), "workerId: is also that of observation 1 on line 1"),
        ("/review/reviewerId", json!("w1"), "review.reviewerId: is the workerId of observation 2"),
        ("/review/reviewerId", json!("w3"), "review.reviewerId: is the workerId of observation 4"),
    ];
    for (pointer, value, phrase) in faults {
        let mut observations = valid.clone();
        set(&mut observations[1], pointer, value);
        let record = format!("in observation 2, of run {}", observations[1]["runId"].as_str().unwrap());
        assert_refused(experiment.evaluate("", &observations), &["standard input:2: ", phrase, &record]);
    }
}

#[test]
fn a_repeat_collapses_only_if_it_says_the_same() {
    let experiment = Experiment::new(1, 1);
    let mut observations = experiment.observe(|_, observation| observation["metrics"]["inputTokens"] = json!(100));
    let report = experiment.report(&observations);
    observations.push(observations[0].clone());
    observations[2]["type"] = json!("observation");
    observations[2]["metrics"]["inputTokens"] = json!(100.0);
    observations[2]["model"]["settings"]["temperature"] = json!(1.0);
    assert_eq!(experiment.report(&observations), report);

    observations[2]["metrics"]["inputTokens"] = json!(99);
    let cause = ":3: runId: was already seen with other content, in observation 1 on line 1";
    assert_refused(experiment.evaluate("", &observations), &[cause, "in observation 3"]);
}

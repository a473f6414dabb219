//! `forge-bench-plan` and `forge-bench-eval`, driven as a runner's author would drive them.

mod formats;
mod plan;
mod rejections;
mod report;
mod runner;
mod statistics;

use forge_records::digest::Hash;
use serde_json::{Value, json};

use crate::support::{Repo, Run};

const PLAN: &str = "forge-bench-plan --cases ../cases.json --model-config ../model.json";
const EVAL: &str = "forge-bench-eval --plan ../plan.json";

/// A repository, and beside it cases, a model and their plan as one object.
struct Experiment {
    repo: Repo,
    plan: Value,
}

fn model() -> Value {
    json!({"provider": "example", "name": "large", "settings": {"temperature": 1, "max_tokens": 800}})
}

fn cases(count: usize) -> Value {
    let case =
        |index| json!({"id": format!("c{index}"), "query": "fix the cart total", "expectedFiles": ["answer.ts"]});
    (0..count).map(case).collect()
}

/// Its manifest declares the checks `lint` and `unit`, which pass.
fn shop() -> Repo {
    let check = |id| json!({"id": id, "component": "shop", "argv": ["true"]});
    let manifest = json!({"forgeProtocol": "2.0", "kind": "repository", "checks": [check("lint"), check("unit")],
        "components": [{"id": "shop", "root": ".", "adapters": ["typescript"]}]});
    Repo::new(&[
        ("forge.manifest.json", &manifest.to_string()),
        ("src/cart.ts", "export function cartTotal() { return 0 }\n"),
        ("logo.png", "picture"),
    ])
}

impl Experiment {
    fn new(case_count: usize, repetitions: usize) -> Self {
        Self::of(shop(), &cases(case_count), repetitions)
    }

    fn of(repo: Repo, cases: &Value, repetitions: usize) -> Self {
        repo.write("../cases.json", cases.to_string());
        repo.write("../model.json", model().to_string());
        let plan = repo.sh(&format!("{PLAN} --repetitions {repetitions} --format json | tee ../plan.json")).records();
        Self { repo, plan: plan[0].clone() }
    }

    fn runs(&self) -> &[Value] {
        self.plan["runs"].as_array().unwrap()
    }

    /// A successful observation of each run, after `change` has seen it with its run.
    fn observe(&self, mut change: impl FnMut(&Value, &mut Value)) -> Vec<Value> {
        let observe = |(index, run): (usize, &Value)| {
            let artifact = Hash::of(b"").digest();
            let checks = run["workerInput"]["checks"].as_array().unwrap().iter();
            let checks: Value =
                checks.map(|it| json!({"id": it["id"], "status": "passed", "evidenceRef": "log"})).collect();
            let mut observation = json!({
                "planId": self.plan["planId"], "runId": run["runId"], "binding": self.plan["binding"],
                "taskDigest": run["taskDigest"], "executionDigest": run["executionDigest"], "model": self.plan["model"],
                "workerId": format!("w{index}"), "status": "completed", "checks": checks,
                "artifactDigest": artifact, "artifactEvidenceRef": "diff",
                "metrics": {"provenance": "executor-observed", "evidenceRefs": ["usage"]},
                "review": {"reviewerId": "r", "artifactDigest": artifact, "evidenceRef": "note", "outcome": "accepted"},
            });
            change(run, &mut observation);
            observation
        };
        self.runs().iter().enumerate().map(observe).collect()
    }

    fn evaluate(&self, options: &str, observations: &[Value]) -> Run {
        self.repo.sh_with_input(&format!("{EVAL} {options}"), &lines(observations))
    }

    #[track_caller]
    fn report(&self, observations: &[Value]) -> Value {
        self.evaluate("--format json", observations).records().remove(0)
    }
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn has_maps(run: &Value) -> bool {
    run["arm"] == "with-maps"
}

fn case_index(run: &Value) -> usize {
    run["caseId"].as_str().unwrap()[1..].parse().unwrap()
}

/// Stands for a field that [`set`] removes.
const ABSENT: &str = "(absent)";

/// Sets or removes what a JSON pointer names.
fn set(record: &mut Value, pointer: &str, value: Value) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match record.pointer_mut(parent).unwrap() {
        Value::Array(entries) if value == ABSENT => _ = entries.remove(key.parse().unwrap()),
        Value::Array(entries) if key == "-" => entries.push(value),
        Value::Array(entries) => entries[key.parse::<usize>().unwrap()] = value,
        Value::Object(fields) if value == ABSENT => _ = fields.shift_remove(key).unwrap(),
        parent => parent[key] = value,
    }
}

/// The plan with every digest computed again, straight from the definitions in the docs.
fn sealed(mut plan: Value) -> Value {
    let digest = |value: Value| json!(Hash::of_json(&value).digest());
    let (binding, cases) = (plan["binding"].clone(), plan["cases"].as_array().unwrap().clone());
    for run in plan["runs"].as_array_mut().unwrap() {
        let mut common = run["workerInput"].clone();
        common.as_object_mut().unwrap().remove("repositoryContext");
        let task = digest(json!({"case": cases.iter().find(|case| case["id"] == run["caseId"]), "common": common}));
        run["executionDigest"] =
            digest(json!({"binding": binding, "taskDigest": task, "workerInput": run["workerInput"]}));
        run["runId"] =
            digest(json!({"binding": binding, "taskDigest": task, "arm": run["arm"], "repetition": run["repetition"]}));
        run["taskDigest"] = task;
    }
    plan.as_object_mut().unwrap().remove("planId");
    plan["planId"] = digest(plan.clone());
    plan
}

//! `forge-dataset`. Most tests write journals as JSON, at times of their own choosing, and import them.

mod capture;
mod export;
mod import;
mod outcomes;
mod routing;
mod status;

use std::{fs, io::Write, path::PathBuf};

use forge_recorder::{BlobKind, Recorder, Run};
use forge_records::digest::Hash;
use forge_roles::Mode;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::Repo;

/// The store, as a script in the repository reaches it.
const STORE: &str = "../home/.local/share/forge/dataset";

/// The journal of a made-up run, in `../runs/NAME`. Each event comes a second after the last.
struct Journal {
    directory: PathBuf,
    /// Used for its blobs only.
    recorder: Recorder,
    envelope: Value,
    seconds: i64,
    /// The diff of the next execution, if it is not to be one of its own.
    diff: Option<String>,
}

impl Journal {
    fn new(repo: &Repo, name: &str) -> Self {
        let directory = repo.outside("runs").join(name);
        let run = Run {
            directory: &directory,
            name,
            mode: Mode::Tasks,
            repository: &repo.root,
            // No failure is logged to the user's own store.
            checkouts: &["/".as_ref()],
            build: &[],
            model_config: Hash::default(),
            model_file: None,
        };
        let envelope = json!({
            "type": "event", "format": 1, "run": name, "runId": format!("id-{name}"), "mode": "tasks",
            "repository": repo.root, "temporary": false, "task": null, "execution": null, "code_changed": false,
            "provenance": {"version": "0.0.1", "build": Hash::of(b"build"), "modelConfig": Hash::of(b"models")},
        });
        Self { recorder: Recorder::open(&run), directory, envelope, seconds: 1_700_000_000, diff: None }
    }

    /// Sets fields of the envelope of all later events.
    fn with(mut self, fields: Value) -> Self {
        self.envelope = merged(self.envelope, fields);
        self
    }

    fn blob(&self, text: &str) -> Value {
        json!(self.recorder.blob(BlobKind::Prompt, text))
    }

    fn add(&mut self, kind: &str, fields: Value) {
        self.seconds += 1;
        let rid = Hash::of_json(&(&self.envelope["run"], self.seconds));
        let own = json!({"kind": kind, "rid": rid, "time": Timestamp::from_second(self.seconds).unwrap()});
        self.append(&format!("{}\n", merged(merged(self.envelope.clone(), own), fields)));
    }

    fn append(&self, text: &str) {
        let path = self.directory.join("journal/events.jsonl");
        fs::File::options().append(true).create(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn plan(&mut self, draws: &[Value]) {
        self.add("plan", json!({"base": "0", "branch": "main", "tasks": [], "explore": 1.0, "draws": draws}));
    }

    fn end_run(&mut self) {
        self.add("run_end", json!({"results": [], "commit": null}));
    }

    fn action(&mut self, task: Option<&str>, action: &str, fields: Value) {
        self.add("event", merged(json!({"task": task, "action": action}), fields));
    }

    fn start(&mut self, task: &str, execution: u32, fields: Value) {
        let start = json!({
            "task": task, "execution": execution, "attempt": 1, "trigger": "initial", "tier": "low",
            "prompt": self.blob(&format!("Do {task}.")), "declared": [format!("{task}.ts")], "deps": [],
            "worker": model("small"), "reviewer": model("judge"), "base": null, "tree": null,
        });
        self.add("start", merged(start, fields));
    }

    fn call(&mut self, task: &str, execution: u32, role: &str, fields: Value) {
        let is_worker = role == "worker";
        let call = json!({
            "task": task, "execution": execution, "role": role, "harness": "script",
            "model": if is_worker { "small-2026" } else { "judge" }, "effort": null,
            "startedAt": "2023-11-14T00:00:00Z", "durationMs": 1000, "exit": 0, "timedOut": false, "infra": null,
            "tokens": {"input": null, "cached": null, "output": null}, "verdict": null, "findings": [],
            "diff": (!is_worker).then(|| self.diff(task, execution)), "prompt": self.blob("Instructions."), "answer": null,
        });
        self.add("dispatch", merged(call, fields));
    }

    fn end(&mut self, task: &str, execution: u32, status: &str, fields: Value) {
        let attempt = json!({
            "task": task, "execution": execution, "attempt": 1, "trigger": "initial", "status": status, "counted": true,
            "timedOut": null, "verdict": null, "findings": [], "checks": {}, "declared": [format!("{task}.ts")],
            "changed": [format!("{task}.ts")], "diff": self.diff(task, execution),
            "commit": format!("{task}-{execution}"), "notes": [],
        });
        self.add("attempt", merged(attempt, fields));
    }

    fn diff(&self, task: &str, execution: u32) -> Value {
        self.blob(&self.diff.clone().unwrap_or(format!("+{task} {execution}")))
    }

    /// A whole execution, with a review if its status is a verdict. Each of its events gets `fields`.
    fn execution(&mut self, task: &str, execution: u32, status: &str, fields: Value) {
        let verdict = matches!(status, "PASS" | "FAIL" | "UNKNOWN").then_some(status);
        let reviewed = merged(json!({"verdict": verdict}), fields.clone());
        self.start(task, execution, fields.clone());
        self.call(task, execution, "worker", merged(json!({"infra": (status == "INFRA").then_some("quota")}), fields));
        if verdict.is_some() {
            self.call(task, execution, "reviewer", reviewed.clone());
        }
        self.end(task, execution, status, reviewed);
    }
}

pub fn merged(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn model(name: &str) -> Value {
    json!({"harness": "script", "model": name, "effort": null})
}

fn draw(task: &str, choice: &str) -> Value {
    json!({"task": task, "tier": "low", "usual": model("small"), "neighbour": model("large"), "choice": choice, "propensity": 0.5})
}

/// Imports all journals, and gives the lines that `forge-dataset ARGUMENTS` then prints.
#[track_caller]
fn ask(repo: &Repo, arguments: &str) -> Vec<Value> {
    repo.sh(&format!("forge-dataset import ../runs > /dev/null; forge-dataset {arguments}")).records()
}

/// One line for each record, with the values at `pointers`, which have spaces between them.
pub fn columns<'a>(records: impl IntoIterator<Item = &'a Value>, pointers: &str) -> Vec<String> {
    let cell = |record: &Value, pointer: &str| match record.pointer(&format!("/{pointer}")) {
        Some(Value::String(text)) => text.clone(),
        None | Some(Value::Null) => "-".to_owned(),
        Some(other) => other.to_string(),
    };
    let row = |record| pointers.split(' ').map(|pointer| cell(record, pointer)).collect::<Vec<_>>().join(" ");
    records.into_iter().map(row).collect()
}

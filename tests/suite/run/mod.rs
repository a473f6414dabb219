//! `forge-run` on tasks, with `agent.sh` as its worker and reviewer.

mod agent;
mod checks;
mod dataset;
mod diffs;
mod goals;
mod guards;
mod input;
mod integration;
mod kills;
mod memory;
mod opinions;
mod planning;
mod regrouping;
mod repeats;
mod reviews;
mod secrets;
mod solo;
mod steering;
mod stops;
mod tasks;
mod views;

use std::{fs, ops::Deref, thread, time::Duration};

use serde_json::{Value, json};

use crate::support::{Repo, Run, of_type};

/// Starts or resumes the project's run.
const TASKS: &str = "forge-run tasks ../tasks.json --models ../models.json --run-dir ../run --execute";

const SOLO: &str = "forge-run solo --models ../models.json --run-dir ../run --execute 'job t'";

const PLAN: &str = "forge-run plan 'job goal' --models ../models.json --execute";

/// A repository with one commit, and the models and the agent beside it.
struct Project(Repo);

/// What a command printed.
struct Printed {
    records: Vec<Value>,
    stderr: String,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let repo = Repo::new(&[&[("a.txt", "one\n")], files].concat());
        repo.commit("Start");
        repo.write("../agent.sh", include_str!("agent.sh"));
        ["prompts", "jobs", "home", "tmp"].iter().for_each(|name| fs::create_dir_all(repo.outside(name)).unwrap());
        let tiers = json!({
            "low": {"worker": model("small"), "neighbour": model("usual")},
            "medium": {"worker": model("usual")},
            "high": {"worker": model("large")},
        });
        let harnesses =
            json!({"script": {"command": ["sh", "{here}/agent.sh", "{role}", "{model}"], "credentials": ["KEY"]}});
        repo.write(
            "../models.json",
            json!({"harnesses": harnesses, "reviewer": model("judge"), "tiers": tiers}).to_string(),
        );
        Self(repo)
    }

    /// A project with one task, `t`.
    fn with_task(files: &[(&str, &str)], worker: &str) -> Self {
        let project = Self::new(files);
        project.tasks(json!([{"id": "t"}]));
        project.job("t.worker", worker);
        project
    }

    /// A task without a prompt is given the job of its id.
    fn tasks(&self, mut tasks: Value) {
        for task in tasks.as_array_mut().unwrap().iter_mut().filter(|task| task["prompt"].is_null()) {
            task["prompt"] = format!("job {}", task["id"].as_str().unwrap()).into();
        }
        self.write("../tasks.json", tasks.to_string());
    }

    fn job(&self, name: &str, script: &str) {
        self.write(format!("../jobs/{name}"), script);
    }

    /// Has the planner answer the goal `job NAME` with each of the `plans` in turn, and then with the last.
    fn planner(&self, name: &str, plans: &[Value]) {
        let mut script = String::new();
        for (number, plan) in (1..).zip(plans) {
            self.write(format!("../jobs/{name}.plan.{number}"), json!(json!({"tasks": plan}).to_string()).to_string());
            script += &format!("[ $call -lt {number} ] || plan={number}\n");
        }
        self.job(&format!("{name}.planner"), &(script + r#"answer "$(cat "$here/jobs/$job.plan.$plan")""#));
    }

    #[track_caller]
    fn run(&self, options: &str, status: i32) -> Printed {
        self.expect(&format!("{TASKS} {options}"), status)
    }

    /// Runs another verb on the project's run.
    #[track_caller]
    fn verb(&self, arguments: &str, status: i32) -> Printed {
        self.expect(&format!("forge-run {arguments} --run-dir ../run"), status)
    }

    #[track_caller]
    fn expect(&self, script: &str, expected: i32) -> Printed {
        let Run { status, stdout, stderr } = self.sh(script);
        assert_eq!(status, expected, "{stdout}{stderr}");
        Printed { records: stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), stderr }
    }

    /// The log of the agent, a line for each start and each end.
    fn log(&self) -> Vec<String> {
        fs::read_to_string(self.outside("calls")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// "JOB ROLE MODEL" for each call that began.
    fn calls(&self) -> Vec<String> {
        self.log().iter().filter_map(|line| line.strip_prefix("start ")).map(str::to_owned).collect()
    }

    fn prompt(&self, call: &str) -> String {
        self.read(&format!("../prompts/{call}"))
    }

    #[track_caller]
    fn git(&self, arguments: &str) -> String {
        self.sh(&format!("git {arguments}")).ok().trim_end().to_owned()
    }

    /// The user's branch, index and files, byte for byte.
    fn users_state(&self) -> String {
        let files = "find . -path ./.git -prune -o -type f -print0 | sort -z | xargs -0 cksum";
        self.sh(&format!("git rev-parse HEAD; cksum .git/HEAD .git/index .git/config; {files}")).ok()
    }

    /// The dataset's events of one kind.
    fn events(&self, kind: &str) -> Vec<Value> {
        self.sh(&format!("forge-dataset dump --kind {kind}")).records()
    }

    /// For each execution: the attempt's number, its trigger, its status and whether it counted.
    fn executions(&self) -> Vec<String> {
        self.events("attempt").iter().map(|event| words(event, "attempt trigger status counted")).collect()
    }

    #[track_caller]
    fn assert_no_gaps(&self) {
        let status = self.sh("forge-dataset status").records();
        let summary = of_type(&status, "status").next().unwrap();
        assert_eq!(words(summary, "gaps captureErrors"), "0 0", "{status:?}");
    }
}

impl Deref for Project {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.0
    }
}

impl Printed {
    #[track_caller]
    fn one(&self, kind: &'static str) -> &Value {
        of_type(&self.records, kind).next().unwrap_or_else(|| panic!("no {kind} in {:?}", self.records))
    }

    #[track_caller]
    fn task(&self, id: &str) -> &Value {
        of_type(&self.records, "result").find(|result| result["id"] == id).unwrap()
    }

    /// "ID STATUS ATTEMPT" for each task.
    fn standings(&self) -> Vec<String> {
        of_type(&self.records, "result").map(|result| words(result, "id status attempt")).collect()
    }

    fn branch(&self) -> &str {
        self.one("run")["branch"].as_str().unwrap()
    }
}

/// A task as a planner gives it, which makes the file that its worker writes by default.
fn drafted(id: &str, deps: &[&str]) -> Value {
    json!({"id": id, "prompt": format!("job {id}"), "creates": [format!("{id}.txt")], "deps": deps})
}

fn model(name: &str) -> Value {
    json!({"provider": "script", "name": name, "settings": {}})
}

/// A manifest with a component for each of the `checks`, which are a directory and a shell command.
fn manifest(checks: &[(&str, &str)]) -> String {
    let id = |root: &str| root.replace('.', "root");
    let components = checks.iter().map(|(root, _)| json!({"id": id(root), "root": root, "adapters": ["typescript"]}));
    let checks = checks.iter().map(|(root, command)| {
        json!({"id": format!("{}-test", id(root)), "component": id(root), "category": "test", "argv": ["sh", "-c", command]})
    });
    let (components, checks) = (Value::from_iter(components), Value::from_iter(checks));
    json!({"forgeProtocol": "2.0", "kind": "repository", "components": components, "checks": checks}).to_string()
}

/// "ID STATUS" for each check of a result.
fn checks(result: &Value) -> Vec<String> {
    result["checks"].as_array().unwrap().iter().map(|check| words(check, "id status")).collect()
}

/// The values of some fields of a record, with strings unquoted.
fn words(record: &Value, fields: &str) -> String {
    let word = |field| record[field].as_str().map_or_else(|| record[field].to_string(), str::to_owned);
    fields.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_holds(text: &str, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}"));
}

#[track_caller]
fn wait_for(what: &str, mut holds: impl FnMut() -> bool) {
    let has_held = (0..60_000).any(|_| holds() || (thread::sleep(Duration::from_millis(2)), false).1);
    assert!(has_held, "gave up waiting for {what}");
}

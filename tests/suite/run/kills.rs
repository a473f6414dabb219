//! A run that is killed, anywhere, loses nothing and pays for nothing twice.

use std::{collections::BTreeSet, fs, os::unix::process::ExitStatusExt, process::Stdio, thread, time::Duration};

use serde_json::{Value, json};

use super::{PLAN, Printed, Project, TASKS, drafted, manifest, wait_for, words};
use crate::harnesses::write_script;

const OPTIONS: &str = "--jobs 2 --allow-checks --max-attempts 2 --setup 'echo setup $PWD >> ~/../calls; touch installed' \
    --verify 'echo verify >> ~/../calls; sleep 600 & sleep 0.05; test -e b.txt'";

/// How far a whole run gets, by [`progress`], before its verification ends.
const STEPS: usize = 38;

const RUNS: usize = 4;
const KILLS_OF_A_RUN: usize = 5;

fn project() -> Project {
    let check = manifest(&[(".", "echo check $PWD >> ~/../calls; touch report; sleep 600 & sleep 0.02")]);
    let project = Project::new(&[("forge.manifest.json", &check)]);
    project.tasks(json!([
        {"id": "a", "files": ["a.txt"]},
        {"id": "b", "files": ["b.txt"], "deps": ["a"]},
        {"id": "c", "files": ["c.txt"]},
    ]));
    let pause = "sleep 600 & sleep 0.02";
    project.job("a.worker", &format!("{pause}; echo two > a.txt"));
    project.job("b.worker", &format!("cp a.txt b.txt; {pause}"));
    // The log tells the two attempts apart by the model's name.
    project.job("c.worker", "if told 'it is wrong'; then model=again; echo right; else echo wrong; fi > c.txt");
    project.job("c.reviewer", &format!("{pause}; grep -q right c.txt || fail P1; model=again"));
    project
}

/// The number of different things that have happened. It does not grow when a step is redone.
fn progress(project: &Project) -> usize {
    let journal = fs::read_to_string(project.outside("run/journal/events.jsonl")).unwrap_or_default();
    let events = journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let events = events.filter(|event| event["kind"] != "dispatch").map(|event| words(&event, "rid"));
    events.chain(project.log()).collect::<BTreeSet<String>>().len()
}

/// The processes that have the project's home in their environment.
fn processes(project: &Project) -> usize {
    let mark = format!("HOME={}\0", project.outside("home").display());
    let environments =
        fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read(entry.path().join("environ")));
    environments.filter(|environment| String::from_utf8_lossy(environment).contains(&mark)).count()
}

/// Whether the run was still going when it was killed.
fn kill_at(project: &Project, command: &str, step: usize, delay: Duration) -> bool {
    let mut shell = project.command("bash");
    let mut run = shell.args(["-c", command]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for("progress", || progress(project) >= step || run.try_wait().unwrap().is_some());
    thread::sleep(delay);
    run.kill().unwrap();
    run.wait().unwrap().signal() == Some(9)
}

#[test]
fn killed_at_twenty_moments_a_run_loses_no_work_and_repeats_no_finished_call() {
    let command = format!("TMPDIR=~/../tmp exec {TASKS} {OPTIONS}");
    let mut hits = 0;
    for run in 0..RUNS {
        let project = project();
        let before = project.users_state();
        for kill in 0..KILLS_OF_A_RUN {
            // The moments are spread evenly over the steps, and at random within them.
            let moment = kill * RUNS + run;
            let (step, seed) =
                (moment * STEPS / (RUNS * KILLS_OF_A_RUN - 1), forge_records::digest::Hash::of_json(&moment));
            hits += usize::from(kill_at(&project, &command, step, Duration::from_micros(u64::from(seed.0[0]) * 150)));
            // Half of the repeats meet the dying children of the command before them.
            if moment.is_multiple_of(2) {
                wait_for("the children to die", || processes(&project) == 0);
            }
        }
        let printed = project.expect(&command, 0);
        assert_eq!(printed.standings(), ["a MERGED 1", "b MERGED 1", "c MERGED 2"]);
        assert_eq!(printed.one("verification")["status"], "PASS");
        let finished: Vec<String> = project.log().into_iter().filter(|line| line.starts_with("end ")).collect();
        assert_eq!((finished.len(), BTreeSet::from_iter(&finished).len()), (8, 8), "{finished:?}");
        let branch = printed.branch();
        assert_eq!(
            project.git(&format!("show {branch}:a.txt {branch}:b.txt {branch}:c.txt")),
            "two\ntwo\nright",
            "{finished:?} {:?}",
            printed.records
        );
        assert_eq!(project.git(&format!("diff --name-only main {branch}")), "a.txt\nb.txt\nc.txt");
        assert_eq!(project.git(&format!("rev-list --count main..{branch}")), "6");

        let answered = project.events("dispatch").into_iter().filter(|call| !call["answer"].is_null());
        assert_eq!((answered.count(), project.events("attempt").len(), project.events("event").len()), (8, 4, 3));
        project.assert_no_gaps();
        assert_eq!(processes(&project), 0);
        assert_eq!((project.git("worktree list").lines().count(), project.sh("ls ../tmp").ok()), (1, String::new()));
        assert_eq!(project.users_state(), before);
        assert!((STEPS..STEPS + 6).contains(&progress(&project)), "{}", progress(&project));
    }
    assert!(hits >= 18, "only {hits} kills met a running command");
}

#[test]
fn an_answer_that_forge_did_not_live_to_read_is_not_paid_for_again() {
    let last_words = |answer| format!(r#"echo '{{"answer": {answer}}}'; kill -s KILL $PPID; sleep 600"#);
    let project = Project::with_task(&[], &format!("touch new; {}", last_words(r#""Done.""#)));
    project.job("t.reviewer", &last_words(r#"{"verdict": "PASS", "findings": []}"#));
    for _ in 0..2 {
        assert_eq!(project.sh(&format!("exec {TASKS}")).status, -1);
        wait_for("the children to die", || processes(&project) == 0);
        assert_eq!(project.verb("status", 0).standings(), ["t INTERRUPTED 1"]);
    }
    assert_eq!(project.run("", 0).standings(), ["t MERGED 1"]);
    assert_eq!(project.calls().len(), 2);
}

#[test]
fn an_agent_that_outlives_forge_for_a_moment_still_reads_its_whole_prompt() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "t", "prompt": "word ".repeat(40_000)}]));
    project.write("../agent.sh", "trap '' TERM; kill -s KILL $PPID; sleep 0.1; cat > ~/read");
    assert_eq!(project.sh(&format!("exec {TASKS}")).status, -1);
    wait_for("the children to die", || processes(&project) == 0);
    project.sh("cmp ~/read ../run/tasks/t/attempt-1/worker/1/prompt.md").ok();
}

#[test]
fn an_agent_that_fails_because_forge_was_killed_costs_no_attempt() {
    let worker = r#"trap 'stop "\"cancelled\""' TERM; [ $call = 1 ] && kill -s KILL $PPID && sleep 600; touch new"#;
    let project = Project::with_task(&[], worker);
    assert_eq!(project.sh(&format!("exec {TASKS}")).status, -1);
    assert_eq!(project.run("", 0).standings(), ["t MERGED 1"]);
    assert_eq!(project.events("dispatch").len(), 3);
}

/// Kills `command` at each `stride`th of its Git commands, by turns before and after that has run. Each time the
/// command is repeated, `check` looks at the result, and the project is put back as it was.
fn kill_throughout(project: &Project, command: &str, stride: usize, check: impl Fn(&Printed)) {
    let git = project.sh("command -v git").ok();
    let counting = format!(
        r#"echo >> "$HOME/count"
        [ "$(wc -l < "$HOME/count")" -eq "$KILL_AT" ] || exec {0} "$@"
        [ $((KILL_AT % 2)) = 0 ] || {0} "$@"
        kill -s KILL $PPID"#,
        git.trim()
    );
    project.sh("mkdir -p ../tools ../saved; touch ../calls").ok();
    write_script(project, "tools/git", &counting);
    let state = "repo home tmp prompts calls run* ";
    project.sh(&format!("cd ..; mkdir -p run; rm -rf saved/*; cp -a {state} saved")).ok();
    for (kills, moment) in (4..).step_by(stride).enumerate() {
        let killed = project.sh(&format!("TMPDIR=~/../tmp PATH=~/../tools:$PATH KILL_AT={moment} exec {command}"));
        if killed.status != -1 {
            assert!(killed.status == 0 && kills >= 2, "{kills} kills, and then {killed:?}");
            project.sh("rm ~/count").ok();
            return;
        }
        check(&project.expect(&format!("TMPDIR=~/../tmp {command}"), 0));
        let finished: Vec<String> = project.log().into_iter().filter(|line| line.starts_with("end ")).collect();
        assert_eq!(finished.len(), BTreeSet::from_iter(&finished).len(), "at {moment}: {finished:?}");
        assert_eq!(project.sh("ls ../tmp").ok(), "", "at {moment}");
        project.sh(&format!("cd ..; rm -rf {state}; cp -a saved/* .")).ok();
    }
}

#[test]
fn a_killed_plan_pays_for_no_call_twice() {
    let project = Project::new(&[]);
    project.planner("goal", &[json!([drafted("a", &["nobody"])]), json!([drafted("a", &[])])]);
    let script = project.read("../jobs/goal.planner");
    project.job("goal.planner", &format!("model=$call; {script}"));
    kill_throughout(&project, PLAN, 3, |printed| {
        assert_eq!((&printed.one("task")["task"]["id"], project.calls().len()), (&json!("a"), 2));
    });

    let project = Project::new(&[]);
    let answer = json!({"answer": json!({"tasks": [drafted("a", &[])]}).to_string()});
    project.job("goal.planner", &format!("echo '{answer}'; kill -s KILL $PPID; sleep 600"));
    assert_eq!(project.sh(&format!("exec {PLAN}")).status, -1);
    assert_eq!((&project.expect(PLAN, 0).one("preview")["tasks"], project.calls().len()), (&json!(1), 1));
}

/// A run in which `a` has merged, and `b` has failed and passes its next attempt.
fn half_done() -> Project {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "a"}, {"id": "b"}]));
    project.job("b.worker", "if told 'it is wrong'; then model=again; echo right; else echo wrong; fi >> b.txt");
    project.job("b.reviewer", "grep -q right b.txt || fail P1; model=again");
    project.run("--verify true", 1);
    project
}

#[test]
fn a_killed_retry_keeps_its_hint_and_its_new_tasks() {
    let project = half_done();
    project.job("b.worker", "model=again; told 'be right' && echo right > b.txt");
    project.tasks(json!([{"id": "a"}, {"id": "b"}, {"id": "c"}]));
    let retry = "forge-run retry --tasks ../tasks.json --execute --run-dir ../run --hint 'be right'";
    kill_throughout(&project, retry, 37, |printed| {
        assert_eq!(printed.standings(), ["a MERGED 1", "b MERGED 2", "c MERGED 1"]);
    });
}

#[test]
fn a_killed_split_of_a_task_leaves_it_whole_or_replaced() {
    let project = half_done();
    project.planner("b", &[json!([drafted("b1", &[]), drafted("b2", &["b1"])])]);
    let split = "forge-run retry b --split --execute --run-dir ../run";
    kill_throughout(&project, split, 4, |_| {
        assert_eq!(project.verb("status", 0).standings(), ["a MERGED 1", "b1 PENDING 0", "b2 PENDING 0"]);
    });
}

#[test]
fn killed_while_splitting_combining_or_cleaning_runs_lose_no_work() {
    let project = half_done();
    kill_throughout(&project, "forge-run split b --execute --run-dir ../run --to ../run2", 2, |_| {
        assert_eq!(project.verb("status", 0).standings(), ["a MERGED 1"]);
        assert_eq!(project.expect("forge-run status --run-dir ../run2", 0).standings(), ["b FAIL 1"]);
        assert_eq!(project.sh("cat ../run2/worktrees/b/b.txt; ls -A ../run/worktrees").ok(), "wrong\n");
    });
    project.expect("forge-run retry --execute --run-dir ../run2", 0);
    kill_throughout(&project, "forge-run combine ../run ../run2 --execute --to ../run3", 1, |_| {
        let status = project.expect("forge-run status --run-dir ../run3", 0);
        assert_eq!(project.git(&format!("show {}:b.txt", status.branch())), "wrong\nright");
    });
    project.expect("forge-run integrate --execute --apply --run-dir ../run3", 0);
    let name = words(project.verb("status", 0).one("run"), "name");
    kill_throughout(&project, "forge-run clean --execute --run-dir ../run", 1, |_| {
        assert!(!project.outside("run").exists() && !project.git("for-each-ref").contains(&name));
    });
}

#[test]
fn a_killed_resolution_and_squash_land_once() {
    let project = Project::with_task(&[], "if told marked; then model=again; echo both; else echo theirs; fi > a.txt");
    project.job("t.reviewer", "if told marked; then model=again; fi");
    project.run("--verify true", 0);
    project.write("a.txt", "mine\n");
    project.commit("Mine");
    kill_throughout(&project, "forge-run integrate --execute --resolve --squash --apply --run-dir ../run", 19, |_| {
        assert_eq!((project.read("a.txt"), project.git("rev-list --count HEAD")), ("both\n".into(), "3".into()));
    });
}

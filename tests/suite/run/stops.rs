//! The endings that are no verdict: stops of the infrastructure, crashes, timeouts and interrupts.

use serde_json::json;

use super::{Project, TASKS, assert_holds, words};

#[test]
fn quota_and_network_failures_cost_no_attempt() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "t"}, {"id": "next", "deps": ["t"]}]));
    project
        .job("t.worker", r#"[ $call = 1 ] && touch part && stop '{"class": "quota", "retryAfter": 30}'; touch rest"#);
    project.job("t.reviewer", r#"[ $call = 1 ] && stop '{"status": 503}'; [ $call = 2 ] && finish '{}'"#);
    let stopped = project.run("", 8);
    assert_eq!(stopped.standings(), ["t INFRA 1", "next PENDING 0"]);
    assert_eq!(words(stopped.task("t"), "class retryAfter"), "quota 30");
    assert_holds(&stopped.stderr, &["class quota, retryAfter 30 s"]);
    assert_eq!(project.run("", 8).task("t")["class"], "network");
    assert_eq!(project.run("", 8).task("t")["class"], "empty-reply");
    assert_eq!(words(project.run("", 0).task("t"), "status attempt changed"), r#"MERGED 1 ["part","rest"]"#);

    assert_eq!(project.calls().iter().filter(|call| call.starts_with("t worker")).count(), 2);
    let stop = "1 initial INFRA false";
    assert_eq!(project.executions(), [stop, stop, stop, "1 initial PASS true", "1 initial PASS true"]);
    let calls: Vec<String> = project.events("dispatch").iter().map(|call| words(call, "role infra verdict")).collect();
    let expected = ["worker quota null", "worker null null", "reviewer network null", "reviewer empty-reply null"];
    assert_eq!((&calls[..4], &*calls[4], calls.len()), (&expected.map(String::from)[..], "reviewer null PASS", 7));
    project.assert_no_gaps();
}

#[test]
fn infra_retries_wait_instead_of_stopping() {
    let project = Project::with_task(&[], r#"[ $call -le 4 ] && stop '{"status": 429, "retryAfter": 0}'; touch new"#);
    assert_eq!(project.run("--infra-retries 1", 8).task("t")["class"], "rate-limit");
    assert_eq!(project.calls().len(), 2);
    assert_eq!(project.run("--infra-retries 2", 0).standings(), ["t MERGED 1"]);
}

#[test]
fn a_failed_setup_is_a_stop_and_is_tried_again_in_a_new_checkout() {
    let project = Project::with_task(&[], "touch new");
    let setup = format!("--setup 'test ! -e half && touch half && cat {}'", project.outside("ready").display());
    assert_eq!(words(project.run(&setup, 8).task("t"), "status class"), "INFRA setup");
    assert_holds(&project.read("../run/tasks/t/setup.log"), &["ready"]);
    assert!(project.calls().is_empty());
    project.write("../ready", "");
    assert_eq!(words(project.run(&setup, 0).task("t"), "attempt changed"), r#"1 ["new"]"#);
}

#[test]
fn crashes_and_timeouts_name_their_role() {
    let project = Project::new(&[]);
    let hasty = json!({"provider": "script", "name": "hasty", "settings": {"timeout": 0.2}});
    project.tasks(json!([
        {"id": "crash", "files": ["crash.txt"]},
        {"id": "slow", "files": ["slow.txt"], "worker": hasty},
        {"id": "judged", "files": ["judged.txt"], "reviewer": hasty},
        {"id": "lost", "files": ["lost.txt"]},
    ]));
    project.job("crash.worker", "touch crash.txt; [ $call = 2 ] || exit 3");
    project.job("slow.worker", "sleep 600");
    project.job("judged.reviewer", "sleep 600");
    project.job("lost.worker", r#"touch lost.txt; [ $call = 2 ] || rm -r "$PWD""#);
    let printed = project.run("--jobs 4", 1);
    assert_eq!(printed.standings(), ["crash ERROR 1", "slow TIMEOUT 1", "judged TIMEOUT 1", "lost ERROR 1"]);
    assert_eq!(printed.task("crash")["changed"], json!(["crash.txt"]));
    let mut endings: Vec<String> = project.events("attempt").iter().map(|it| words(it, "task timedOut")).collect();
    endings.sort();
    assert_eq!(endings, ["crash null", "judged reviewer", "lost null", "slow worker"]);

    project.job("judged.reviewer", "");
    let retried = project.verb("retry crash judged lost --timeout 10m --execute", 1);
    assert_eq!(retried.standings(), ["crash MERGED 2", "slow TIMEOUT 1", "judged MERGED 1", "lost MERGED 2"]);
    project.assert_no_gaps();
}

#[test]
fn an_interrupt_ends_the_execution_and_a_repeat_goes_on() {
    let project = Project::with_task(&[], "[ $call = 1 ] && touch part && kill -s INT $PPID && sleep 600; touch rest");
    assert_eq!(project.run("", 130).standings(), ["t INTERRUPTED 1"]);
    assert_eq!(words(project.run("", 0).task("t"), "attempt changed"), r#"1 ["part","rest"]"#);
    assert_holds(&project.prompt("t.worker.2"), &["was cut off"]);
    assert_eq!(project.executions(), ["1 initial INTERRUPTED false", "1 initial PASS true"]);
    assert_eq!(Vec::from_iter(project.events("invocation").iter().map(|it| words(it, "exit"))), ["130", "0"]);
}

#[test]
fn a_run_has_one_command_at_a_time_and_can_be_watched() {
    let others =
        format!(r#"cd "$here/repo"; {TASKS} 2> ../refusal; echo $? >> ../refusal; forge-run status > ../status"#);
    let project = Project::with_task(&[], &format!("touch new; ({others})"));
    project.run("", 0);
    assert_holds(&project.read("../refusal"), &["is in use", "\n2\n"]);
    assert_holds(&project.read("../status"), &[r#""status":"PENDING","attempt":1"#, r#""active":true"#]);
}

//! A benchmark that is spread over ssh.

use super::{Trials, WORK};
use crate::distributed::Hosts;

#[test]
#[ignore = "needs GNU parallel and sshd"]
fn a_killed_job_resumes_with_nothing_lost_or_counted_twice() {
    let trials = Trials::scripted(3);
    let hosts = Hosts::start(&trials.repo, "forge-run");
    let arguments = r#"../plan.jsonl --execute --allow-checks --models models.json --root "$copy""#;
    let bench = |names| trials.repo.sh(&hosts.script("benchmark", names, arguments));

    // The second job dies after it has printed the first observation of its pair.
    trials.script("worker", &format!("[ $(wc -l < $here/calls/worker) != 4 ] || exec kill -KILL $PPID\n{WORK}"));
    let stopped = bench("1/one");
    stopped.fails(1, &["repeat the command"]);
    assert_eq!((&*stopped.stdout, hosts.calls(), trials.call_counts()), ("", 3, [6, 5]));

    let observations = bench("1/one,1/two").ok();
    assert_eq!((observations.lines().count(), hosts.calls(), trials.call_counts()), (6, 4, [7, 6]));
    assert_eq!(trials.report(&observations)["comparablePairs"], 3);
    assert_eq!((bench("1/two").ok(), hosts.calls()), (observations, 4));
}

//! What each agent is given, and what it is not.

use std::fs;

use forge_records::digest::Hash;

use super::{BENCH, Trials, WORK, parse};

#[test]
fn the_arms_differ_only_by_the_packet() {
    let trials = Trials::scripted(1);
    trials.repo.sh("mkdir ../bin; cp \"$(command -v env)\" ../bin/compiler; touch ../bin/forge-own").ok();
    trials.script(
        "worker",
        &format!(
            "(compiler true && ls $(echo $PATH | tr : ' ') | grep -E '^forge(-|$)') > $call/tools; echo $? >> $call/tools\n{WORK}"
        ),
    );
    trials.repo.sh(&format!("PATH=$PWD/../bin:$PATH {BENCH} --allow-checks ../plan.jsonl")).ok();

    let prompts = trials.calls("worker", "prompt");
    let packet = prompts[1].strip_prefix(&prompts[0]).unwrap();
    assert!(packet.contains("src/cart.ts") && !prompts[0].contains("src/cart.ts"), "{prompts:?}");
    assert_eq!(trials.calls("worker", "tools"), ["1\n", "1\n"], "the compiler is found, and no tool of forge's");

    let seen = [trials.calls("reviewer", "prompt"), trials.calls("reviewer", "environment")].concat().concat();
    assert!(seen.contains("fix the cart total") && seen.contains("done.txt"));
    for secret in ["with-maps", "without-maps", "Repository context", "cartTotal", "7654321", "answer.ts"] {
        assert!(!seen.contains(secret), "the reviewer saw {secret}");
    }
}

#[test]
fn a_worker_finds_no_answers_and_no_other_run() {
    let mut trials = Trials::scripted(1);
    trials.repo.write("answer.ts", "the solution");
    trials.repo.commit("Solve it");
    trials.repo.sh("git rm -q answer.ts; cp ../cases.json ../model.json .").ok();
    trials.repo.commit("Take the solution out");
    trials.plan();
    trials.repo.sh("cp ../plan.jsonl ../runs.jsonl .").ok();
    let search = r#"{ git log --all --format=%s; git ls-files; ls -A "$HOME" | grep -v '^.path$'
        grep -rlE 'answer[.]ts|planId|Repository context|7654321' ../..; } > $call/found; touch "$HOME/history""#;
    trials.script("worker", &format!("{search}\n{WORK}"));

    let observations =
        trials.repo.sh(&format!("{BENCH} --run-dir evidence runs.jsonl > out.jsonl; cat out.jsonl")).ok();
    assert_eq!(trials.calls("worker", "found"), ["Baseline\nforge.manifest.json\nsrc/cart.ts\n"; 2]);
    assert_eq!(
        trials.repo.sh("git status --short; git branch").ok(),
        "?? out.jsonl\n?? plan.jsonl\n?? runs.jsonl\n* main\n"
    );
    assert_eq!(trials.repo.sh("ls -A ~/.local/share/forge/checkouts").ok(), "");
    for observation in parse(&observations) {
        let diff = fs::read(observation["artifactEvidenceRef"].as_str().unwrap()).unwrap();
        assert_eq!(observation["artifactDigest"], Hash::of(&diff).digest());
        assert_eq!(observation["checks"][0]["status"], "not-run");
    }
}

#[test]
fn an_agent_gets_only_the_credentials_that_are_named() {
    let trials = Trials::scripted(1);
    trials.repo.write("../home/.agent/token", "logged in");
    trials.script("worker", &format!("cat ~/.agent/token > $call/token\n{WORK}"));
    let first = "export AGENT_KEY=named OTHER_KEY=unnamed; head -1 ../runs.jsonl";
    trials.repo.sh(&format!("{first} | {BENCH} --credential AGENT_KEY --run-dir ../one")).ok();
    trials.repo.sh(&format!("{first} | {BENCH} --credential login --run-dir ../two")).ok();
    let environments = trials.calls("worker", "environment");
    assert_eq!(Vec::from_iter(environments.iter().map(|it| it.contains("AGENT_KEY=named"))), [true, false]);
    assert!(!environments.concat().contains("OTHER_KEY") && !environments.concat().contains("FORGE_CACHE_DIR"));
    assert_eq!(trials.calls("worker", "token"), ["", "logged in"]);
    assert_eq!(trials.repo.read("../home/.agent/token"), "logged in");

    trials.bench("--credential AGENT_KEY").fails(2, &["--credential AGENT_KEY must name a variable that is set"]);
    assert!(!trials.bench("--credential sk-mistaken").stderr.contains("sk-mistaken"));
}

#[test]
fn setup_is_outside_the_diff_and_its_failure_costs_nothing() {
    let trials = Trials::scripted(1);
    let setup = format!("--setup 'test -e {} && touch installed'", trials.repo.outside("online").display());
    trials.bench(&setup).fails(8, &["class setup"]);
    assert_eq!(trials.call_counts(), [0, 0]);
    trials.repo.write("../online", "");
    trials.script("worker", &format!("test -e installed || exit 1\n{WORK}"));
    for observation in trials.bench(&setup).records() {
        let diff = fs::read_to_string(observation["artifactEvidenceRef"].as_str().unwrap()).unwrap();
        assert!(diff.contains("done.txt") && !diff.contains("installed"), "{diff}");
    }
}

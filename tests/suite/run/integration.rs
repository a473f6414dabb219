//! Verifying the combined result, and bringing it to the user's branch.

use serde_json::json;

use super::{Project, assert_holds, words};

#[test]
fn a_verification_that_passes_after_failing_is_flaky() {
    let project = Project::with_task(
        &[(".forge/verify", "#!/bin/sh\necho try >> ~/tries; test $(wc -l < ~/tries) -gt 1")],
        "touch new",
    );
    let printed = project.run("", 0);
    assert_eq!(words(printed.one("verification"), "status flags"), r#"PASS ["FLAKY"]"#);
    assert_eq!(Vec::from_iter(project.events("verify_run").iter().map(|it| words(it, "number exit"))), ["1 1", "2 0"]);
    assert_eq!(words(&project.events("verification")[0], "result flaky tries"), "PASS true 2");
    assert_eq!(project.git("worktree list").lines().count(), 1);
}

#[test]
fn a_failed_verification_fails_the_run_and_stands_until_a_retry() {
    let project = Project::with_task(&[], "touch new");
    let options = "--verify 'echo try >> ~/tries; test -e ~/mended' --verify-retries 0";
    for _ in 0..2 {
        assert_eq!(project.run(options, 1).one("verification")["status"], "FAIL");
    }
    assert_eq!(project.read("../home/tries"), "try\n");
    project.write("../home/mended", "");
    assert_eq!(project.verb("retry --execute", 0).one("verification")["status"], "PASS");
}

#[test]
fn only_apply_moves_the_users_branch() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "t"}, {"id": "bad"}]));
    project.job("bad.reviewer", "fail P1");
    let run = project.run("--verify 'ls >> ~/verified'", 1);
    project.write("mine.txt", "mine\n");
    project.commit("Go on meanwhile");
    let (before, tips) = (project.users_state(), project.git(&format!("rev-parse HEAD {}", run.branch())));

    project.sh("forge-run integrate --run-dir ../run").fails(2, &["--execute"]);
    let ready = project.verb("integrate --execute --final-review", 0).one("integration").clone();
    assert_eq!(words(&ready, "status into unmerged verdict"), r#"READY main ["bad"] PASS"#);
    assert_eq!(project.git(&format!("rev-parse {}^@", words(&ready, "branch"))), tips);
    assert_holds(&project.prompt("t.reviewer.2"), &["Judge them together", "+++ b/t.txt"]);
    assert_eq!(project.users_state(), before);

    project.write("a.txt", "edited\n");
    project.sh("forge-run integrate --run-dir ../run --execute --apply").fails(2, &["clean tree"]);
    project.sh("git checkout -q a.txt; echo precious > t.txt; echo t.txt > .git/info/exclude").ok();
    project.sh("forge-run integrate --run-dir ../run --execute --apply").fails(1, &["t.txt"]);
    assert_eq!(project.sh("cat t.txt; rm t.txt").ok(), "precious\n");
    for _ in 0..2 {
        let applied = project.verb("integrate --execute --final-review --apply", 0);
        assert_eq!(words(applied.one("integration"), "status commit"), format!("APPLIED {}", words(&ready, "commit")));
    }
    assert_eq!(
        (project.git("rev-parse main"), project.git("status --porcelain")),
        (words(&ready, "commit"), "".into())
    );
    assert_eq!(project.read("../home/verified"), "a.txt\nt.txt\na.txt\nmine.txt\nt.txt\n");
    assert_eq!(project.calls().len(), 5);
    let actions = Vec::from_iter(project.events("event").iter().map(|event| words(event, "action applied")));
    assert_eq!(actions, ["merge null", "integration false", "integration true"]);
    assert_eq!(words(&project.sh("forge-dataset outcomes").records()[0], "task result"), "t pending");
}

#[test]
fn a_failed_check_a_failed_review_or_a_conflict_applies_nothing() {
    let project = Project::with_task(&[], "echo theirs > a.txt");
    project.job("t.reviewer", "[ $call = 1 ] || fail P1");
    project.run("--verify 'test ! -e broken'", 0);
    let cases = [
        ("touch broken", "FAIL the verify command failed []"),
        ("rm broken", "FAIL the final review failed []"),
        ("echo ours > a.txt", r#"CONFLICT null ["a.txt"]"#),
    ];
    for (edit, expected) in cases {
        project.sh(edit).ok();
        project.commit(edit);
        let before = project.users_state();
        let printed = project.verb("integrate --execute --final-review --apply", 1);
        assert_eq!(words(printed.one("integration"), "status reason conflicts"), expected);
        assert_eq!(project.users_state(), before);
    }
}

#[test]
fn list_and_status_show_the_verification_and_the_integration() {
    let project = Project::with_task(&[], "touch new");
    let shown = |verb: &str| project.sh(&format!("forge-run {verb} --format text")).ok();
    project.run("--verify 'test -e ~/mended'", 1);
    assert_holds(&shown("list"), &["1 merged, verification FAIL\n"]);
    project.verb("integrate --execute", 1);
    assert_holds(&shown("status"), &["integration FAIL"]);
    project.write("../home/mended", "");
    assert_holds(&shown("integrate --run-dir ../run --execute"), &["main is unchanged"]);
    assert_holds(&shown("status"), &["integration READY"]);
    project.verb("integrate --execute --apply", 0);
    assert_eq!(project.verb("status", 0).one("run")["integration"], "APPLIED");
}

#[test]
fn a_squash_is_one_commit_of_the_users_and_later_tasks_build_on_it() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "a", "goal": "Count on"}, {"id": "b", "deps": ["a"]}]));
    project.job("a.worker", "echo two > a.txt");
    project.job("b.worker", "echo three > a.txt; echo $call > b.txt");
    project.job("b.reviewer", "[ $call = 2 ] || fail P1");
    project.run("--verify true", 1);
    let squash = "integrate --execute --apply --squash --as-me";
    assert_eq!(project.verb(squash, 0).one("integration")["status"], "APPLIED");
    assert_eq!(project.verb(squash, 0).one("integration")["commit"], project.git("rev-parse HEAD"));
    project.verb("retry --execute", 0);
    project.verb(squash, 0);
    assert_eq!(project.git("log --format='%an %cn %s'"), "Test Test Count on\nTest Test job a\nTest Test Start");
    assert_eq!(project.read("a.txt"), "three\n");
    assert_eq!(project.verb("clean --execute", 0).one("clean")["unmerged"], json!([]));
}

#[test]
#[ignore = "needs ssh-keygen"]
fn the_commit_is_signed_if_asked_and_a_failure_to_sign_moves_nothing() {
    let project = Project::with_task(&[], "touch new");
    project.run("--verify true", 0);
    project.sh("git config gpg.format ssh; git config user.signingKey ~/key").ok();
    project.verb("integrate --execute --apply --sign", 1);
    assert_eq!(project.git("rev-list --count HEAD"), "1");
    project.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key; echo \"test@example.org $(cat ~/key.pub)\" > ~/signers").ok();
    project.verb("integrate --execute --apply --sign", 0);
    assert_eq!(project.git("-c gpg.ssh.allowedSignersFile=../home/signers log -1 --format='%G? %an'"), "G Test");
}

#[test]
fn a_worker_resolves_a_conflict_with_the_users_tip_under_the_usual_guards_and_review() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "t"}]));
    let worker = "case $call in 1) echo theirs > a.txt ;; 2) touch other ;; *) rm other; echo both > a.txt ;; esac";
    project.job("t.worker", worker);
    project.run("--verify true", 0);
    project.write("a.txt", "mine\n");
    project.commit("Mine");
    let before = project.users_state();
    assert_holds(&words(project.verb("integrate --execute", 1).one("integration"), "next"), &["--resolve"]);
    assert_eq!(project.verb("integrate --resolve", 2).one("preview")["mostCalls"], 2);
    let failed = project.verb("integrate --execute --resolve --apply", 1);
    assert_holds(&words(failed.one("integration"), "status reason"), &["CONFLICT", "left unresolved in a.txt"]);
    assert_eq!(project.users_state(), before);

    assert_eq!(project.verb("integrate --execute --resolve --apply", 0).one("integration")["status"], "APPLIED");
    assert_eq!(project.calls()[2..], ["t worker large", "t worker large", "t reviewer judge"]);
    assert_holds(&project.prompt("t.reviewer.2"), &["-mine\n+both"]);
    assert_eq!((project.read("a.txt"), project.git("log -1 --format=%p").split(' ').count()), ("both\n".into(), 2));
    project.assert_no_gaps();
}

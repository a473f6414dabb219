//! Splitting, combining and cleaning runs.

use serde_json::json;

use super::{PLAN, Project, TASKS, assert_holds, drafted, words};

/// All that the repository and the runs hold.
fn everything(project: &Project) -> String {
    project.sh("git for-each-ref; cd ..; ls; find run*/ -name '*.json' | sort | xargs cksum").ok()
}

#[test]
fn a_split_moves_tasks_with_their_work_and_strands_none() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "a"}, {"id": "b", "deps": ["a"]}, {"id": "c", "deps": ["b"]}, {"id": "d"}]));
    project.job("b.worker", "echo $call >> b.txt; git status --short > \"$here/status\"");
    project.job("b.reviewer", "[ $call = 2 ] || fail P1");
    project.job("d.reviewer", "fail P2");
    project.run("--verify true", 1);
    let before = everything(&project);
    for (tasks, reason) in
        [("b", "\"c\" depends on \"b\""), ("c", "both or neither"), ("a", "is merged"), ("x", "no task")]
    {
        project.sh(&format!("forge-run split {tasks} --execute --to ../run2")).fails(2, &[reason]);
    }
    project.sh("forge-run split b c --execute --to ../jobs").fails(2, &["no run's"]);
    project.sh("forge-run split b c --execute --to ../run").fails(2, &["holds another run"]);
    assert_eq!(project.verb("split b c --to ../run2", 0).one("split")["done"], false);
    assert_eq!(everything(&project), before);

    project.write("../run/worktrees/b/mine.txt", "mine\n");
    let next = words(project.verb("split b c d --to ../run2 --execute", 0).one("split"), "next");
    assert_eq!(project.verb("status", 0).standings(), ["a MERGED 1"]);
    project.expect(
        "forge-run integrate --execute --apply --run-dir ../run; forge-run clean --execute --run-dir ../run",
        0,
    );
    assert_eq!(
        project.expect("forge-run show b", 0).one("detail")["attempts"][0]["findings"][0]["text"],
        "it is wrong"
    );
    project.expect("forge-run accept d", 0);
    let finished = project.expect(&next, 0);
    assert_eq!(finished.standings(), ["b MERGED 2", "c MERGED 1", "d MERGED 1"]);
    assert_eq!(project.git(&format!("show {0}:b.txt {0}:mine.txt {0}:a.txt", finished.branch())), "1\n2\nmine\na");
    assert_eq!(project.read("../status"), " M b.txt\n?? mine.txt\n");
    assert_eq!(project.git("branch --list 'forge/*'").lines().count(), 4);
}

#[test]
fn only_fully_merged_runs_that_agree_are_combined_and_then_only_verified() {
    let project = Project::new(&[]);
    let run = |name: &str, job: &str, options: &str, status: i32| {
        project.tasks(json!([{"id": "t", "prompt": format!("job {job}")}]));
        project.expect(&format!("{} {options}", TASKS.replace("../run", &format!("../run{name}"))), status);
    };
    project.job("rival.worker", "echo rival > one.txt");
    project.job("bad.reviewer", "fail P1");
    run("1", "one", "--verify 'test -e one.txt'", 0);
    run("2", "two", "--verify 'test -e two.txt'", 0);
    run("3", "rival", "", 0);
    run("4", "bad", "", 1);
    let (before, both) = (everything(&project), "--verify 'cat one.txt two.txt'");
    let combine = |rest: &str| project.sh(&format!("forge-run combine ../run1 {rest} --to ../run5 --execute"));
    combine("../run4").fails(2, &["not merged: t"]);
    combine("../run1/").fails(2, &["named twice"]);
    combine("../run2").fails(2, &["--verify"]);
    combine(&format!("../run3 {both}")).fails(1, &["conflicts", "one.txt"]);
    combine("../run2 --verify ''").fails(2, &["is empty"]);
    assert_eq!(everything(&project), before);

    combine(&format!("../run2 {both}")).ok();
    assert_eq!(project.expect("forge-run retry --execute", 0).one("verification")["status"], "PASS");
    project.expect("forge-run integrate --execute --apply", 0);
    assert_eq!((project.read("two.txt"), project.calls().len()), ("two\n".to_owned(), 8));
}

#[test]
fn after_clean_the_repository_has_no_trace_of_the_run() {
    let project = Project::new(&[]);
    // The user's own merge leaves `ORIG_HEAD`, and the objects of the merged commits.
    let traces = "find .git -path .git/objects -prune -o ! -name ORIG_HEAD -print | sort; cat .git/config; git status --short --ignored";
    let before = project.sh(traces).ok();
    project.planner("goal", &[json!([drafted("one", &[]), drafted("two", &[])])]);
    let mut next = words(project.expect(PLAN, 0).one("preview"), "next") + " --verify true";
    for kind in ["run", "integration"] {
        next = words(project.expect(&next, 0).one(kind), "next");
    }
    assert_eq!(project.expect("forge-run clean", 0).one("clean")["branches"].as_array().unwrap().len(), 4);
    assert_ne!(project.sh(traces).ok(), before);
    project.expect(&next, 0);
    assert_eq!(project.sh(traces).ok(), before);
    assert_eq!(project.sh("forge-run list; cd ~/.local/share/forge; ls runs plans/*/ | grep -v :").ok(), "latest\n\n");
    assert_eq!(project.read("two.txt"), "two\n");
}

#[test]
fn clean_keeps_unmerged_work_and_the_users_files_unless_told() {
    let project = Project::new(&[]);
    project.tasks(json!([{"id": "good"}, {"id": "bad"}]));
    project.job("bad.reviewer", "fail P1");
    let branch = project.run("--verify true", 1).branch().to_owned();
    let unmerged = |status| words(project.verb("clean --execute", status).one("clean"), "kept unmerged");
    assert_holds(&unmerged(1), &["true", "on no branch of yours", "bad is FAIL"]);
    project.verb("accept bad", 0);
    project.verb("integrate --execute --apply", 0);

    project.git(&format!("switch -q {branch}"));
    project.git("commit -q --allow-empty -m Mine");
    project.sh("forge-run clean --execute --discard").fails(2, &["checked out"]);
    project.git("switch -q main");
    assert_holds(&unmerged(1), &["has a commit of yours"]);
    project.write("../run/notes.txt", "mine");
    project.verb("clean --execute --discard", 0);
    assert_eq!(project.sh("git branch; ls -A ../run; ls ~/.local/share/forge/runs").ok(), "* main\nnotes.txt\n");
}

#[test]
fn a_failed_solo_run_stays_until_it_is_undone() {
    let project = Project::with_task(&[], "touch new");
    project.job("t.reviewer", "fail P1");
    project.expect(super::SOLO, 1);
    project.expect("forge-run clean --execute", 1);
    project.expect("forge-run undo; forge-run clean --execute", 0);
    assert!(!project.outside("run").exists());
}

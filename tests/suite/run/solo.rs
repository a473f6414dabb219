//! One task in the user's own tree.

use serde_json::json;

use super::{Project, SOLO, assert_holds, manifest, words};

#[test]
fn only_what_the_worker_added_is_reviewed_and_nothing_is_committed() {
    let check = manifest(&[(".", "touch report.txt")]);
    let project = Project::new(&[("forge.manifest.json", &check), ("b.txt", "b\n"), (".forge/kept", "kept\n")]);
    let edits = "echo staged >> a.txt; git add a.txt; echo unstaged >> a.txt; echo untracked > mine.txt; rm b.txt
        echo personal > notes.txt; echo notes.txt > .git/info/exclude";
    project.sh(edits).ok();
    project.job("t.worker", "echo worker >> a.txt; echo $call > new.txt; echo changed > .forge/kept");
    project.job("t.reviewer", r#"ls > "$here/seen"; [ $call = 2 ] || fail P1"#);
    let git_state = || project.sh("cksum .git/index .git/HEAD; git for-each-ref; git worktree list").ok();
    let before = git_state();

    let failed = project.expect(&format!("{SOLO} --allow-checks --files a.txt"), 1);
    let result = words(failed.task("solo"), "status changed drift branch commit");
    assert_eq!(result, r#"FAIL ["a.txt","new.txt"] ["new.txt"] null null"#);
    assert_holds(&project.prompt("t.reviewer.1"), &[" one\n staged\n unstaged\n+worker\n"]);
    assert_eq!(project.read("../seen"), "a.txt\nforge.manifest.json\nmine.txt\nnew.txt\n");
    let restored = "git clone -q . ../clone; cd ../clone; git apply ../run/tasks/solo/existing.diff; ls; cat a.txt";
    assert_eq!(project.sh(restored).ok(), "a.txt\nforge.manifest.json\nmine.txt\none\nstaged\nunstaged\n");

    project.write("mine.txt", "edited between the attempts\n");
    let passed = project.verb("retry --execute", 0);
    assert_eq!(words(passed.task("solo"), "status attempt changed"), r#"PASS 2 ["a.txt","new.txt"]"#);
    let files = "one\nstaged\nunstaged\nworker\nworker\nedited between the attempts\npersonal\nkept\n";
    assert_eq!(project.sh("cat a.txt mine.txt notes.txt .forge/kept").ok(), files);
    assert_eq!(git_state(), before);
    project.sh("forge-run integrate --run-dir ../run").fails(2, &["nothing to integrate"]);
    project.assert_no_gaps();
}

#[test]
fn solo_works_before_the_first_commit_and_with_its_run_inside_the_tree() {
    let project = Project::new(&[]);
    project.sh("rm -rf .git; git init -q").ok();
    let command = "echo job t | forge-run solo - --models ../models.json --run-dir .forge/run --execute";
    assert_eq!(words(project.expect(command, 0).task("solo"), "changed notes"), r#"["t.txt"] []"#);
    assert_holds(&project.read(".forge/run/tasks/solo/existing.diff"), &["+one"]);
}

#[test]
fn a_tree_has_one_solo_worker_at_a_time() {
    let project = Project::new(&[]);
    let second = SOLO.replace("../run", "../second").replace("job t", "job other");
    project.job("t.worker", &format!(r#"touch new; {second} > /dev/null 2> "$here/refusal""#));
    assert_eq!(project.expect(SOLO, 0).task("solo")["changed"], json!(["new"]));
    assert_holds(&project.read("../refusal"), &["has a worker already"]);
}

#[test]
fn a_worker_that_discards_the_users_edits_does_not_pass_and_one_command_restores_them() {
    let (edited, new) = ("echo mine >> a.txt", "echo mine > mine.txt");
    let cases = [
        (format!("{edited}; {new}"), "git checkout -q .; git clean -fdq", "a.txt, mine.txt"),
        (format!("{edited}; git add .; echo more >> a.txt"), "git checkout -q .", "a.txt"),
        (format!("{edited}; git add ."), "git reset -q --hard", "a.txt"),
        (format!("{edited}; {new}"), "git stash -uq", "a.txt, mine.txt"),
        ("echo mine > a.txt".to_owned(), "git restore a.txt", "a.txt"),
        ("echo mine > a.txt".to_owned(), "git restore a.txt; echo work >> a.txt", "a.txt"),
        (edited.to_owned(), "echo work > a.txt", "a.txt"),
        ("rm a.txt".to_owned(), "git checkout -q .", "a.txt"),
        (new.to_owned(), "rm mine.txt; exit 1", "mine.txt"),
    ];
    for (edits, worker, lost) in cases {
        let project = Project::with_task(&[], &format!("{worker}; touch new"));
        project.sh(&edits).ok();
        let files = || project.sh("grep -r '' . --exclude-dir=.git | sort || true; ls").ok();
        let before = files();
        let reason = words(project.expect(SOLO, 1).task("solo"), "reason");
        assert_holds(&reason, &[&format!("discarded your uncommitted edits in {lost};")]);
        project.sh(reason.split('`').nth(1).unwrap()).ok();
        assert_eq!((files(), project.calls().len()), (before, 1), "{worker}");
    }
}

#[test]
fn a_worker_may_mend_extend_or_move_the_users_edits() {
    let project = Project::with_task(
        &[],
        "echo one > a.txt; sed -i s/slip/mended/ b.txt; mv c.txt moved.txt; echo more >> d.txt",
    );
    project.sh("echo broken > a.txt; echo slip > b.txt; echo draft > c.txt; echo begun > d.txt").ok();
    project.expect(SOLO, 0);

    project.write("d.txt", "edited since\n");
    project.sh("forge-run undo --run-dir ../run").fails(3, &["changed since the run", "d.txt"]);
    project.sh("printf 'begun\\nmore\\n' > d.txt; echo later > e.txt").ok();
    let undone = project.verb("undo", 0).one("undo").clone();
    assert_eq!(project.sh("cat *.txt").ok(), "broken\nslip\ndraft\nbegun\nlater\n");
    assert_eq!(project.verb("undo", 0).one("undo")["files"], json!([]));
    project.git(&format!("apply {}", words(&undone, "diff")));
    assert_eq!(project.read("moved.txt"), "draft\n");
}

#[test]
fn what_a_worker_does_to_the_users_repository_is_put_back() {
    let worker = "git clean -fdxq; git stash pop -q; git branch -qD mine; git tag -d v1; git reset -q --soft HEAD~
        git config user.name Worker; touch .git/hooks/pre-push; rm .git/hooks/mine";
    let project = Project::with_task(&[(".gitignore", ".env\ndata/\n")], worker);
    let prepare = "git commit -q --allow-empty -m More; git branch mine; git tag v1; echo stashed > a.txt; git stash -q
        mkdir -p data .git/hooks; echo A=1 > .env; echo rows > data/db; echo hook > .git/hooks/mine; chmod +x .git/hooks/mine";
    project.sh(prepare).ok();
    let state = "git for-each-ref; git stash list; cat .git/config .env data/db; ls -F .git/hooks";
    let before = project.sh(state).ok();
    let result = project.expect(SOLO, 1).task("solo").clone();
    assert_eq!(project.sh(state).ok(), before);
    assert_holds(
        &words(&result, "status reason notes"),
        &["FAIL", ".git/config", "refs/heads/main", "put back: .env, data/"],
    );
}

#[test]
fn an_interrupt_does_not_keep_a_branch_from_being_put_back() {
    let project = Project::with_task(&[], "git branch -qD mine; kill -s INT $PPID; sleep 600");
    project.git("branch mine");
    project.expect(SOLO, 130);
    assert_eq!(project.git("branch --list mine"), "  mine");
}

#[test]
fn an_overwritten_environment_file_is_put_back() {
    let project =
        Project::with_task(&[(".gitignore", ".env\n"), (".env.example", "A=\n")], "cp .env.example .env; touch new");
    project.write(".env", "A=mine\n");
    assert_holds(&words(project.expect(SOLO, 1).task("solo"), "reason"), &["put back: .env"]);
    assert_eq!(project.read(".env"), "A=mine\n");
}

/// Git compares only the seconds of a file's times, so within one second it cannot tell these two workers apart.
#[test]
fn a_rewrite_of_the_same_size_within_the_second_is_told_from_a_restore() {
    for (worker, status) in [("echo one > a.txt", 0), ("git checkout -q a.txt", 1)] {
        let project = Project::with_task(&[], "");
        // The worker brings the index up to date first, so that its entry and the rewrite have the same second.
        project.job("t.worker", &format!("git checkout -q a.txt; sleep 0.02; echo two > a.txt; {worker}; touch new"));
        project.write("a.txt", "two\n");
        project.expect(SOLO, status);
    }
}

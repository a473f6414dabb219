//! One task in the user's own tree.

use serde_json::json;

use super::{Project, assert_holds, manifest, words};

const SOLO: &str = "forge-run solo --models ../models.json --run-dir ../run --execute 'job t'";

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

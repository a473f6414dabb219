//! Git history as a ranking signal, and as a source of cases.

use std::fs;

use serde_json::json;

use crate::{
    pack::{packet, paths},
    support::Repo,
};

/// Only the subject of a commit ties `flicker` to `app/b.ts`.
fn repo_with_history() -> Repo {
    let repo = Repo::new(&[("app/a.ts", "export const a = 1"), ("app/b.ts", "export const b = 1")]);
    repo.commit("Start");
    repo.write("app/b.ts", "export const b = 2");
    repo.commit("Stop the flicker");
    repo
}

#[test]
fn subjects_of_commits_find_a_file_and_the_packet_names_them() {
    let repo = repo_with_history();
    let found = packet(&repo, "", "flickering");
    assert_eq!(paths(&found), ["app/b.ts"]);
    let head = repo.sh("git rev-parse HEAD").ok();
    assert_eq!(found["history"], json!({"status": "read", "head": head.trim(), "commits": 2}));
    assert_eq!(paths(&packet(&repo, "--root app", "flickering")), ["b.ts"]);

    for options in ["--no-history", "--no-verify"] {
        let found = packet(&repo, options, "flickering");
        assert_eq!((paths(&found).len(), &found["history"]["status"]), (0, &json!("off")));
    }
}

#[test]
fn a_file_keeps_its_history_when_it_is_moved_or_rewritten() {
    let repo = repo_with_history();
    repo.sh("git mv app/b.ts app/c.ts").ok();
    repo.commit("Rename");
    repo.sh("mkdir lib; git mv app/c.ts lib/c.js; echo '// more' >> lib/c.js").ok();
    repo.commit("Move");
    assert_eq!(paths(&packet(&repo, "", "flicker")), ["lib/c.js"]);
}

#[test]
fn only_ancestors_count_and_the_cache_changes_nothing() {
    let repo = repo_with_history();
    for (step, files) in [
        ("true", vec!["app/b.ts"]),
        ("git switch -q -c other HEAD~1", vec![]),
        ("echo >> app/a.ts; git commit -qam 'Less flicker'", vec!["app/a.ts"]),
        ("git commit -q --amend -m Other", vec![]),
        ("git merge -q --no-edit main", vec!["app/b.ts"]),
    ] {
        repo.sh(step).ok();
        let cached = packet(&repo, "", "flicker");
        assert_eq!(paths(&cached), files, "{step}");
        assert_eq!(cached, packet(&repo, "--no-cache", "flicker"), "{step}");
    }
    let saved = walkdir::WalkDir::new(repo.cache()).into_iter().flatten().find(|it| it.file_name() == "history");
    fs::write(saved.unwrap().path(), "damaged").unwrap();
    assert_eq!(paths(&packet(&repo, "", "flicker")), ["app/b.ts"]);
}

#[test]
fn missing_history_leaves_the_rest_working() {
    let repo = repo_with_history();
    let status = |root: &str| {
        let found = packet(&repo, &format!("--root {root}"), "app/a.ts");
        assert_eq!(paths(&found)[0], "app/a.ts");
        found["history"]["status"].clone()
    };
    repo.sh("git config uploadpack.allowFilter true; from=file://$PWD; cd ..
        git clone -q --depth 1 $from shallow; git clone -q --filter=tree:0 $from partial
        mkdir plain; cp -r repo/app plain; cp -r plain unborn; git init -q -b main unborn")
        .ok();
    assert_eq!(["../shallow", "../partial"].map(status), ["partial", "partial"]);
    assert_eq!(["../plain", "../unborn"].map(status), ["absent", "absent"]);
    repo.sh("git -C ../shallow fetch -q --unshallow").ok();
    assert_eq!(status("../shallow"), "read");
}

#[test]
fn mined_cases_are_the_tasks_after_the_base_and_can_be_run_there() {
    let repo = Repo::new(&[("cart.ts", "export const total = 1"), ("cart.test.ts", ""), ("mail.ts", "")]);
    repo.commit("Start the shop with its first files");
    repo.sh("git tag base").ok();
    for (subject, changed) in [
        ("fix: round the cart total to whole cents (#12)", "cart.ts cart.test.ts new.ts"),
        ("fix: round the cart total to whole cents", "mail.ts"),
        ("Tidy mail", "mail.ts"),
        ("Bump the mail library to version two", "mail.ts"),
        ("Describe how mail leaves the shop", "README.md"),
    ] {
        repo.sh(&format!("for file in {changed}; do echo >> $file; done")).ok();
        repo.commit(subject);
    }
    let cases = repo.sh("forge-pack --mine-cases base | tee ../cases.jsonl").records();
    assert_eq!(cases.len(), 1);
    assert_eq!(cases[0]["query"], "fix: round the cart total to whole cents");
    assert_eq!(cases[0]["expectedFiles"], json!(["cart.ts"]));
    repo.sh("git switch -q -d base; forge-pack --cases ../cases.jsonl").ok();
    repo.sh("forge-pack --mine-cases main").fails(2, &["no ancestor of HEAD"]);
    repo.sh("forge-pack --mine-cases nowhere").fails(2, &["names no commit"]);
    repo.sh("forge-pack --mine-cases base").fails(1, &["give an earlier one"]);
}

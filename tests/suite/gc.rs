//! Cleaning the cache, and using it from many processes at once.

use std::time::{Duration, SystemTime};

use forge_store::{Cache, gc::DEFAULT_GRACE};

use crate::support::Repo;

/// The entries that are in grace, eligible, deleted and unrecognised, `hours` from now.
fn collect(repo: &Repo, hours: u64, write: bool) -> [u64; 4] {
    let now = SystemTime::now() + Duration::from_hours(hours);
    let found = Cache::locate(Some(&repo.cache())).unwrap().collect(now, DEFAULT_GRACE, write).unwrap();
    [found.in_grace, found.eligible, found.deleted, found.unrecognised].map(|tally| tally.entries)
}

#[test]
fn a_root_that_is_gone_is_freed_only_after_the_journal_has_shown_it_unused() {
    let repo = Repo::sample();
    repo.sh("cp -r . ../copy; forge-query; forge-query --root ../copy; rm -r ../copy").ok();
    assert_eq!(collect(&repo, 0, false), [4, 0, 0, 0]);
    assert_eq!(collect(&repo, 100, true), [4, 0, 0, 0], "a preview starts no grace period");
    assert_eq!(collect(&repo, 123, true), [4, 0, 0, 0]);
    assert_eq!(collect(&repo, 125, false), [0, 4, 0, 0]);
    assert_eq!(collect(&repo, 125, true), [0, 0, 4, 0]);
    assert_eq!(repo.sh("forge-query --frozen > /dev/null; ls -d ../cache/roots/*/").ok().lines().count(), 1);
}

#[test]
fn a_root_that_comes_back_starts_its_grace_period_again() {
    let repo = Repo::sample();
    repo.sh("cp -r . ../copy; forge-query --root ../copy; mv ../copy ../away; forge-gc --write").ok();
    repo.sh("mv ../away ../copy; forge-gc --write; rm -r ../copy").ok();
    assert_eq!(collect(&repo, 30, true), [4, 0, 0, 0]);
}

#[test]
fn leftovers_and_damage_go_but_strangers_and_links_stay() {
    let repo = Repo::sample();
    repo.sh("forge-query; cd ../cache/roots/*/; echo x > unfinished-1; truncate -s 99 map; echo x > notes.txt
             mkdir ../../../mine; echo x > ../../../mine/unfinished-2; ln -s ../../../mine link
             ln -s ../../mine ../0123456789abcdef0123456789abcdef")
        .ok();
    let reasons = repo.sh("forge-gc --write --jq '.reason // empty' -r").ok();
    assert_eq!(reasons, "no-map\ndamaged\nunfinished\n");
    assert_eq!(collect(&repo, 30, true), [0, 0, 3, 3]);
    repo.sh("cat ../mine/unfinished-2 ../cache/roots/*/notes.txt").ok();
    repo.sh("forge-gc --grace-hours 0").fails(2, &["1..=720"]);
}

#[test]
fn saving_a_map_cleans_now_and_then() {
    let repo = Repo::sample();
    repo.sh("forge-query; echo x > ../cache/roots/unfinished-1; touch -d '2 days ago' ../cache/roots/journal").ok();
    assert_eq!(collect(&repo, 30, false), [1, 0, 0, 0]);
    repo.sh("echo >> README.md; forge-query").ok();
    assert_eq!(collect(&repo, 30, false), [0, 1, 0, 0]);
}

#[test]
fn readers_beside_writers_kills_and_cleaning_give_the_right_answer() {
    let repo = Repo::sample();
    let run = repo.sh(r#"
        ask() { forge-query references Captcha.hasExpired --jq '.. | strings | select(contains("CaptchaService"))'; }
        ask > ../expected; test -s ../expected
        for reader in 1 2 3 4 5 6 7 8; do
            (for round in 1 2 3 4; do ask | cmp - ../expected; done) & jobs+=($!)
        done
        for round in 1 2 3 4 5 6; do
            echo $round > ../next; mv ../next README.md
            timeout --foreground -s KILL 0.0$round forge-query > /dev/null || true
            forge-gc --write > /dev/null
        done
        for job in "${jobs[@]}"; do wait $job; done"#);
    assert_eq!((run.status, &*run.stderr), (0, ""));
}

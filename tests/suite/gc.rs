//! Cleaning the cache.

use std::time::{Duration, SystemTime};

use forge_store::{Cache, gc::DEFAULT_GRACE};

use crate::{freshness::files_below, support::Repo};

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
    assert_eq!(collect(&repo, 0, false), [6, 0, 0, 0]);
    assert_eq!(collect(&repo, 100, true), [6, 0, 0, 0], "a preview starts no grace period");
    assert_eq!(collect(&repo, 123, true), [6, 0, 0, 0]);
    assert_eq!(collect(&repo, 125, false), [0, 6, 0, 0]);
    assert_eq!(collect(&repo, 125, true), [0, 0, 6, 0]);
    assert_eq!(repo.sh("forge-query --frozen > /dev/null; ls -d ../cache/roots/*/").ok().lines().count(), 1);
}

#[test]
fn a_root_that_comes_back_starts_its_grace_period_again() {
    let repo = Repo::sample();
    repo.sh("cp -r . ../copy; forge-query --root ../copy; mv ../copy ../away; forge-gc --write").ok();
    repo.sh("mv ../away ../copy; forge-gc --write; rm -r ../copy").ok();
    assert_eq!(collect(&repo, 30, true), [6, 0, 0, 0]);
}

#[test]
fn leftovers_and_damage_go_but_strangers_and_links_stay() {
    let repo = Repo::sample();
    repo.sh("forge-query; cd ../cache/roots/*/; echo x > unfinished-1; truncate -s 99 map; echo x > notes.txt
             mkdir ../../../mine; echo x > ../../../mine/unfinished-2; ln -s ../../../mine link
             ln -s ../../mine ../0123456789abcdef0123456789abcdef")
        .ok();
    let reasons = repo.sh("forge-gc --write --jq '.reason // empty' -r").ok();
    assert_eq!(reasons, "no-map\nno-map\ndamaged\nno-map\nunfinished\n");
    assert_eq!(collect(&repo, 30, true), [0, 0, 5, 3]);
    repo.sh("cat ../mine/unfinished-2 ../cache/roots/*/notes.txt").ok();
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
fn a_save_stands_and_nothing_is_deleted_when_the_journal_cannot_be_written() {
    let repo = Repo::sample();
    repo.sh("forge-query; echo x > ../cache/roots/unfinished-1; forge-gc --write").ok();
    repo.sh("cd ../cache/roots; rm journal; mkdir journal; touch -d '2 days ago' journal").ok();
    repo.sh("echo >> README.md; forge-query; forge-query --frozen").fails(0, &["cannot clean the cache"]);
    repo.sh("forge-gc --write").fails(1, &["cannot clean the cache"]);
    let cache = Cache::locate(Some(&repo.cache())).unwrap();
    assert!(cache.collect(SystemTime::now(), Duration::ZERO, true).is_err());
    assert!(repo.cache().join("roots/unfinished-1").exists());
}

#[test]
fn on_a_full_disk_what_is_unused_goes_at_once() {
    let repo = Repo::sample();
    repo.sh("cp -r . ../copy; forge-query; forge-query --root ../copy; rm -r ../copy").ok();
    assert_eq!(repo.sh("ulimit -f 0; forge-gc --write --jq '.deleted.entries // empty'").ok(), "6\n");
    repo.sh("forge-query --frozen").ok();
}

#[test]
fn the_grace_period_can_be_chosen_and_starts_again_with_a_damaged_journal_or_a_write() {
    let repo = Repo::sample();
    repo.sh("forge-query; cd ../cache/roots; rm journal; echo x > unfinished-1; echo x > unfinished-2").ok();
    let cache = Cache::locate(Some(&repo.cache())).unwrap();
    cache.collect(SystemTime::now() - Duration::from_hours(2), DEFAULT_GRACE, true).unwrap();
    let eligible = |options| repo.sh(&format!("forge-gc {options} --jq '.eligible.entries // empty'")).ok();
    assert_eq!(["", "--grace-hours 720", "--grace-hours 1"].map(eligible), ["0\n", "0\n", "2\n"]);
    repo.sh("touch -d tomorrow ../cache/roots/unfinished-2").ok();
    assert_eq!(eligible("--grace-hours 1"), "1\n");
    repo.sh("truncate -s -8 ../cache/roots/journal").ok();
    assert_eq!(eligible("--grace-hours 1"), "0\n");
    for hours in [0, 721] {
        repo.sh(&format!("forge-gc --grace-hours {hours}")).fails(2, &["1..=720"]);
    }
}

#[test]
fn a_preview_changes_nothing_and_counts_every_file_and_byte() {
    let repo = Repo::sample();
    repo.commit("Start");
    repo.sh("cp -r . ../copy; forge-pack loans; forge-pack --root ../copy loans; rm -rf ../copy
             echo x | tee ../cache/notes.txt ../cache/roots/notes.txt")
        .ok();
    let listing = || repo.sh("find ../cache -printf '%p %s %T@\\n' | sort").ok();
    let before = listing();
    let summary = repo.sh("forge-gc").records().pop().unwrap();
    assert_eq!(listing(), before);

    let tallies =
        |field| ["live", "inGrace", "eligible", "deleted", "unrecognised"].map(|it| summary[it][field].as_u64());
    assert_eq!(tallies("entries"), [7, 7, 0, 0, 2].map(Some));
    let mut files = files_below(repo.cache());
    files.retain(|path| !path.ends_with("journal") && !path.ends_with("CACHEDIR.TAG"));
    assert_eq!(
        tallies("bytes").into_iter().sum::<Option<u64>>(),
        files.iter().map(|it| Some(it.metadata().ok()?.len())).sum()
    );
}

#[test]
fn a_torn_label_is_mended_by_the_next_save() {
    let repo = Repo::sample();
    repo.sh("forge-query; truncate -s 0 ../cache/roots/*/root; echo >> README.md; forge-query").ok();
    assert_eq!(collect(&repo, 0, true), [0; 4]);
}

//! `import`, of directories and of archives that cannot be trusted.

use serde_json::json;

use super::{Journal, ask, columns};
use crate::support::Repo;

const COUNTS: &str = "runs added skipped/duplicate skipped/unfinished skipped/temporary blobsAdded blobsMissing";

#[track_caller]
fn import(repo: &Repo, arguments: &str) -> String {
    columns(&repo.sh(&format!("forge-dataset import {arguments}")).records(), COUNTS).concat()
}

fn with_one_run() -> (Repo, Journal) {
    let repo = Repo::new(&[]);
    let mut run = Journal::new(&repo, "r");
    run.execution("a", 1, "PASS", json!({}));
    (repo, run)
}

#[test]
fn a_dry_run_counts_the_same_and_writes_nothing() {
    let (repo, _) = with_one_run();
    assert_eq!(import(&repo, "--dry-run ../runs ../runs/r"), "2 4 4 0 0 3 0");
    assert!(!repo.outside("home").exists());
    assert_eq!(import(&repo, "../runs ../runs/r"), "2 4 4 0 0 3 0");
    assert_eq!(import(&repo, "--dry-run ../runs"), "1 0 4 0 0 0 0");
    assert_eq!(import(&repo, "../runs"), "1 0 4 0 0 0 0");
}

#[test]
fn an_unfinished_execution_waits_for_its_end() {
    let (repo, mut run) = with_one_run();
    run.start("a", 2, json!({"attempt": 2}));
    run.call("a", 2, "worker", json!({}));
    assert_eq!(import(&repo, "../runs"), "1 4 0 2 0 3 0");
    run.end("a", 2, "FAIL", json!({"attempt": 2}));
    assert_eq!(import(&repo, "../runs"), "1 3 4 0 0 1 0");
}

#[test]
fn a_temporary_repository_must_be_asked_for() {
    let repo = Repo::new(&[]);
    Journal::new(&repo, "r").with(json!({"temporary": true})).execution("a", 1, "PASS", json!({}));
    assert_eq!(import(&repo, "../runs"), "1 0 0 0 4 0 0");
    assert_eq!(import(&repo, "--include-temp ../runs"), "1 4 0 0 0 3 0");
}

#[test]
fn provenance_and_what_a_later_release_adds_survive_byte_for_byte() {
    let (repo, mut run) = with_one_run();
    run.add("prophecy", json!({"mode": "swarm", "scrolls": [{"text": run.blob("New.")}], "odds": 0.1}));
    run.execution("b", 1, "FAIL", json!({"mood": {"is": "new"}}));
    assert_eq!(columns(&ask(&repo, "status")[..1], "events unknownEvents kinds/prophecy blobs"), ["9 1 1 6"]);
    repo.sh("forge-dataset dump | cmp - ../runs/r/journal/events.jsonl").ok();
    assert_eq!(ask(&repo, "dump --kind prophecy").len(), 1);
    assert_eq!(columns(&ask(&repo, "routing"), "tasks passed"), ["2 1"]);
    run.add("start", json!({"format": 2}));
    repo.sh("forge-dataset import ../runs")
        .fails(2, &["line 10 of the journal of ../runs/r has format 2", "upgrade forge"]);
}

#[test]
fn lines_that_are_no_events_are_counted() {
    let (repo, run) = with_one_run();
    run.append(&format!("\r\n[]\n{{\"type\":\"event\",\"format\":1}}\n{}\n\0\0\0", "[".repeat(100_000)));
    assert_eq!(columns(&repo.sh("forge-dataset import ../runs").records(), "added skipped/damaged"), ["4 4"]);
}

#[test]
fn every_form_of_archive_gives_the_same_store() {
    let (repo, _) = with_one_run();
    let script = r#"
        cd ..; long=$(printf 'n%.0s' {1..120}); cp -r runs "$long"
        mkdir -p runs/r/checkout/journal; sed 's/"rid":"./"rid":"0/' runs/r/journal/events.jsonl > runs/r/checkout/journal/events.jsonl
        truncate -s 5M runs/r/checkout/sparse; head -c 3000000 /dev/zero > runs/r/checkout/large
        tar cSf a.tar runs; tar czf b.tar.gz -C runs/r .; tar cf c.bin --format pax "$long"; tar czf d.tgz "$long"
        for source in runs a.tar b.tar.gz c.bin d.tgz -; do
            export FORGE_DATA_HOME=store$source
            forge-dataset import $source --jq '[.runs, .added, .blobsAdded]' < b.tar.gz
            forge-dataset dump | cmp - runs/r/journal/events.jsonl
        done"#;
    assert_eq!(repo.sh(script).ok(), "[1,4,3]\n".repeat(6));
}

#[test]
fn an_archive_cannot_say_where_its_files_go() {
    let (repo, _) = with_one_run();
    let script = r#"
        cd ..; mkdir scratch target links; ln -s "$PWD/target" links/journal
        tar cf hostile.tar --transform 's|^links|runs/r|' links/journal
        tar rf hostile.tar runs/r/journal/events.jsonl
        tar rPf hostile.tar --transform 's|^runs/r|../../target|' runs/r/journal
        tar rPf hostile.tar --transform "s|^runs/r|$PWD/target|" runs/r/journal
        TMPDIR=$PWD/scratch forge-dataset import hostile.tar --jq '[.runs, .added]'
        find scratch target -mindepth 1"#;
    assert_eq!(repo.sh(script).ok(), "[3,4]\n");
}

#[test]
fn a_blob_with_other_content_is_not_stored() {
    let (repo, run) = with_one_run();
    let [forged, bomb] = ["Do a.", "+a 1"].map(|text| run.blob(text)["sha"].as_str().unwrap().to_owned());
    repo.sh(&format!(
        "cd ../runs/r/journal/blobs; echo forged | gzip > */{forged}.gz; head -c 50M /dev/zero | gzip -1 > */{bomb}.gz
        tar czf ../../../../runs.tgz ../.."
    ))
    .ok();
    for source in ["../runs.tgz", "../runs"] {
        assert!(import(&repo, source).ends_with(" 2"));
        repo.sh(&format!("forge-dataset blob {forged}")).fails(1, &["has no blob"]);
    }
}

#[test]
fn bad_sources_and_limits_are_named() {
    let (repo, _) = with_one_run();
    let fails = |script: &str, status, phrase| repo.sh(&format!("cd ..; {script}")).fails(status, &[phrase]);
    fails("forge-dataset import nowhere", 2, "cannot read nowhere");
    fails("forge-dataset import repo", 2, "repo holds no run directory");
    fails("seq 1000 > text; forge-dataset import text", 2, "cannot unpack text");
    fails("tar czf a.tgz runs; truncate -s -6 a.tgz; forge-dataset import a.tgz", 2, "cannot unpack a.tgz");
    fails("tar cf a.tar runs/r/journal/events.jsonl; head -c 1500 a.tar | forge-dataset import -", 2, "cannot unpack");
    let lengthen = format!("--transform 's/^/{}/' {}", "n".repeat(1000), "--transform 's/n*/&&/' ".repeat(11));
    fails(&format!("tar czf long.tgz {lengthen} text; forge-dataset import long.tgz"), 3, "1 MiB for a header");
    fails("truncate -s 257M runs/r/journal/events.jsonl; forge-dataset import runs", 3, "limit of 256 MiB");
    fails("{ tar c runs 2> /dev/null || true; } | forge-dataset import -", 3, "limit of 256 MiB");
    assert!(!repo.outside("home").exists());
}

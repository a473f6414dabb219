//! The recorder. It reads its environment, so each test records in a child: this program, running that same test.

use std::{
    fs,
    io::Read,
    path::Path,
    process::{Child, Stdio},
};

use forge_recorder::{
    BlobKind, Recorder, Run,
    events::{Invocation, VerifyRun},
};
use forge_records::digest::Hash;
use forge_roles::Mode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{STORE, columns};
use crate::support::{Repo, project_path};

const CHILD: &str = "FORGE_TEST_RECORDER";

/// In a child, runs `record` with a recorder for `../run` and the child's argument, and gives true.
fn in_child(record: impl FnOnce(&Recorder, &str)) -> bool {
    let Ok(argument) = std::env::var(CHILD) else { return false };
    // The parent closes the input once all children have started.
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    let run = Run {
        directory: "../run".as_ref(),
        name: "nightly",
        mode: Mode::Tasks,
        repository: ".".as_ref(),
        checkouts: &["../run/checkouts".as_ref()],
        build: &["code", "prompt"],
        model_config: Hash::of(b"models"),
        model_file: Some("../models.json".as_ref()),
    };
    record(&Recorder::open(&run), &argument);
    true
}

/// Runs one child for each argument, all at once. None may fail or say anything.
fn run_children(repo: &Repo, arguments: &[&str], variables: &[(&str, &str)]) {
    let (program, thread) = (std::env::current_exe().unwrap(), std::thread::current());
    let start = |argument: &&str| {
        let mut command = repo.command(program.to_str().unwrap());
        command
            .args(["--exact", "--nocapture", thread.name().unwrap()])
            .env(CHILD, argument)
            .envs(variables.iter().copied());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut children: Vec<Child> = arguments.iter().map(start).collect();
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    for output in children.into_iter().map(|child| child.wait_with_output().unwrap()) {
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
    }
}

fn try_of(recorder: &Recorder, commit: &str, log: &str) -> VerifyRun {
    VerifyRun {
        commit: commit.to_owned(),
        command: "make test".to_owned(),
        number: 1,
        started_at: Timestamp::UNIX_EPOCH,
        duration_ms: 5,
        exit: Some(0),
        log: recorder.blob(BlobKind::Log, log),
    }
}

/// Records one event whose commit and log are the argument.
fn record_argument(recorder: &Recorder, argument: &str) {
    recorder.record(try_of(recorder, argument, argument));
}

fn dump(repo: &Repo) -> Vec<Value> {
    repo.sh("forge-dataset dump").records()
}

#[test]
fn eight_writers_that_race_to_make_the_store_lose_no_event() {
    let record = |recorder: &Recorder, writer: &str| {
        let work = |thread| {
            for index in 0..10 {
                record_argument(recorder, &format!("{writer} {thread} {index}"));
                record_argument(recorder, &format!("shared {index}"));
            }
        };
        std::thread::scope(|scope| (0..2).for_each(|thread| _ = scope.spawn(move || work(thread))));
    };
    if in_child(record) {
        return;
    }
    for _ in 0..3 {
        let repo = Repo::new(&[]);
        run_children(&repo, &["a", "b", "c", "d", "e", "f", "g", "h"], &[]);
        let status = repo.sh("forge-dataset status").records();
        assert_eq!(columns(&status, "runs events blobs captureErrors gaps"), ["1 170 170 0 0"]);
        let imported = repo.sh("FORGE_DATA_HOME=../other forge-dataset import --include-temp ../run").records();
        assert_eq!(columns(&imported, "added skipped/duplicate skipped/damaged blobsMissing"), ["170 150 0 0"]);
    }
}

#[test]
fn the_first_write_wins_in_capture_and_import_alike() {
    if in_child(|recorder, log| recorder.for_execution("a", 1).for_task("a").record(try_of(recorder, "same", log))) {
        return;
    }
    let repo = Repo::new(&[]);
    run_children(&repo, &["first"], &[]);
    let before = dump(&repo);
    run_children(&repo, &["second"], &[]);
    assert_eq!(dump(&repo), before);
    assert_eq!(columns(&before, "kind run task execution log/n temporary"), ["verify_run nightly a - 5 true"]);
    assert_eq!(repo.sh(&format!("find {STORE}/blobs -type f | wc -l")).ok().trim(), "1");
    let imported =
        "export FORGE_DATA_HOME=../other; forge-dataset import --include-temp ../run > /dev/null; forge-dataset dump";
    assert_eq!(repo.sh(imported).records(), before);
}

#[test]
fn a_torn_line_costs_nothing_else() {
    if in_child(record_argument) {
        return;
    }
    let repo = Repo::new(&[]);
    ["a", "b"].into_iter().for_each(|commit| run_children(&repo, &[commit], &[("FORGE_DATASET", "off")]));
    repo.sh("truncate -s -40 ../run/journal/events.jsonl").ok();
    run_children(&repo, &["c"], &[("FORGE_DATASET", "off")]);
    assert!(!repo.outside("home").exists());
    assert_eq!(
        columns(&repo.sh("forge-dataset import --include-temp ../run").records(), "added skipped/damaged"),
        ["2 1"]
    );
    assert_eq!(columns(&dump(&repo), "commit"), ["a", "c"]);
}

#[test]
fn a_store_that_a_model_could_read_gets_nothing() {
    if in_child(record_argument) {
        return;
    }
    let repo = Repo::new(&[]);
    repo.sh("ln -s repo ../link").ok();
    for home in ["data", "../link/data", "../nowhere/../repo/data", "../run/checkouts/a/data"] {
        run_children(&repo, &[home], &[("FORGE_DATA_HOME", home)]);
    }
    assert_eq!(repo.sh("ls -A . ../run; wc -l < ../run/journal/events.jsonl").ok(), ".:\n\n../run:\njournal\n4\n");
}

#[test]
fn the_environment_names_the_store() {
    let repo = Repo::new(&[]);
    let place = |variables: &str| repo.sh(&format!("{variables} forge-dataset status -r --jq .location")).ok();
    assert_eq!(place("FORGE_DATA_HOME=/none/a XDG_DATA_HOME=/none/b"), "/none/a/dataset\n");
    assert_eq!(place("FORGE_DATA_HOME= XDG_DATA_HOME=/none/b"), "/none/b/forge/dataset\n");
    assert_eq!(place("HOME=/none/c XDG_DATA_HOME=relative"), "/none/c/.local/share/forge/dataset\n");
}

#[test]
fn all_files_are_private() {
    if in_child(record_argument) {
        return;
    }
    let repo = Repo::new(&[]);
    run_children(&repo, &["a"], &[]);
    let modes = "umask 0; forge-dataset export > /dev/null; \
        find ../home/.local/share/forge ../run/journal -printf '%y %m\n' | sort -u";
    assert_eq!(repo.sh(modes).ok(), "d 700\nf 600\n");
}

#[test]
fn failures_go_to_the_log_and_the_journal_makes_up_for_them() {
    if in_child(record_argument) {
        return;
    }
    let repo = Repo::new(&[]);
    repo.sh(&format!("mkdir -p {STORE}; seq 1000 > {STORE}/dataset.sqlite")).ok();
    run_children(&repo, &["a"], &[]);
    assert!(repo.read(&format!("{STORE}/errors.log")).contains("nightly: cannot capture the event"));
    repo.sh("forge-dataset status").fails(1, &["cannot use the store in", "not a database"]);
    let mended = format!(
        "rm {STORE}/dataset.sqlite; forge-dataset import --include-temp ../run > /dev/null; forge-dataset status"
    );
    assert_eq!(columns(&repo.sh(&mended).records(), "events captureErrors gaps"), ["1 1 0"]);
}

#[test]
fn a_newer_store_is_refused_and_left_alone() {
    if in_child(record_argument) {
        return;
    }
    let repo = Repo::new(&[]);
    run_children(&repo, &["a"], &[]);
    // SQLite's file format keeps the user version in bytes 60 to 63.
    let path = repo.root.join(STORE).join("dataset.sqlite");
    let mut bytes = fs::read(&path).unwrap();
    assert_eq!(std::mem::replace(&mut bytes[63], 99), 1);
    fs::write(&path, &bytes).unwrap();
    run_children(&repo, &["b"], &[]);
    repo.sh("forge-dataset dump").fails(2, &["schema version 99", "upgrade forge"]);
    assert!(repo.read(&format!("{STORE}/errors.log")).contains("schema version 99"));
    assert_eq!(fs::read(&path).unwrap(), bytes);
}

#[test]
fn an_upgrade_that_fails_midway_changes_nothing() {
    if in_child(record_argument) {
        return;
    }
    let repo = Repo::new(&[]);
    run_children(&repo, &["a"], &[]);
    // At version 0 and with its events under another name, the first statements succeed and the last one fails.
    let path = repo.root.join(STORE).join("dataset.sqlite");
    repo.sh(&format!("LC_ALL=C sed -i s/events/others/g {STORE}/dataset.sqlite")).ok();
    let mut bytes = fs::read(&path).unwrap();
    bytes[63] = 0;
    fs::write(&path, &bytes).unwrap();
    repo.sh("forge-dataset status").fails(1, &["table blobs already exists"]);
    assert!(fs::read(&path).unwrap() == bytes);
}

#[test]
fn an_oversized_blob_loses_its_middle() {
    const CAP: usize = 272 << 10;
    let log = ["<".repeat(CAP / 2), "middle".to_owned(), ">".repeat(CAP / 2)];
    let record = |recorder: &Recorder, _: &str| {
        recorder.record(try_of(recorder, "a", &log.concat()));
        for (kind, cap) in [(BlobKind::Prompt, 1 << 20), (BlobKind::Diff, 2 << 20), (BlobKind::Message, 256 << 10)] {
            let blob = recorder.blob(kind, vec![0; cap + 1]);
            assert_eq!((blob.kept, blob.cut), (cap as u64, 1));
        }
    };
    if in_child(record) {
        return;
    }
    let repo = Repo::new(&[]);
    run_children(&repo, &[""], &[]);
    let kept = format!("{}{}", log[0], log[2]);
    let (sha, original) = (Hash::of(kept.as_bytes()), Hash::of(log.concat().as_bytes()));
    assert_eq!(
        dump(&repo)[0]["log"],
        json!({"sha": sha, "original_sha": original, "n": CAP + 6, "kept": CAP, "cut": 6})
    );
    assert!(repo.sh(&format!("forge-dataset blob {sha}")).ok() == kept);
    assert!(repo.sh(&format!("zcat {STORE}/blobs/{}/{sha}.gz", &sha.to_string()[..2])).ok() == kept);
    for unknown in [&original.to_string(), "../dataset.sqlite", ""] {
        repo.sh(&format!("forge-dataset blob '{unknown}'")).fails(1, &["has no blob"]);
    }
    let damage = format!("echo other | gzip > {STORE}/blobs/*/{sha}.gz; forge-dataset blob {sha}");
    repo.sh(&damage).fails(1, &["does not have that hash"]);
}

#[test]
fn provenance_is_that_of_the_start_and_a_change_is_flagged() {
    let record = |recorder: &Recorder, _: &str| {
        for exit in 0..2 {
            let arguments = vec![exit.to_string()];
            recorder.record(Invocation { arguments, exit, started_at: Timestamp::UNIX_EPOCH, duration_ms: 1 });
            fs::write("../models.json", "changed").unwrap();
        }
    };
    if in_child(record) {
        return;
    }
    let repo = Repo::new(&[("../models.json", "{}")]);
    run_children(&repo, &[""], &[]);
    let events = dump(&repo);
    assert_eq!(columns(&events, "exit code_changed"), ["0 false", "1 true"]);
    let build = Hash::of(br#"["code","prompt"]"#);
    let provenance = json!({"version": env!("CARGO_PKG_VERSION"), "build": build, "modelConfig": Hash::of(b"models")});
    assert_eq!([&events[0]["provenance"], &events[1]["provenance"]], [&provenance; 2]);
}

#[test]
fn nothing_that_builds_a_prompt_reads_the_store() {
    let files = ["lib", "bins"].into_iter().flat_map(|directory| walkdir::WalkDir::new(project_path(directory)));
    let reads = |path: &Path| {
        let text = fs::read_to_string(path).unwrap_or_default();
        ["forge_dataset", "forge-dataset.workspace", "forge_recorder::store", "store::Store::open", "dataset.sqlite"]
            .iter()
            .any(|it| text.contains(it))
    };
    let readers = files.map(|entry| entry.unwrap().into_path()).filter(|path| reads(path));
    let is_own = |path: &Path| ["lib/dataset", "lib/recorder"].iter().any(|own| path.starts_with(project_path(own)));
    let readers: Vec<_> = readers.filter(|path| !is_own(path)).collect();
    assert_eq!(readers, [project_path("bins/tools/dataset.rs")]);
}

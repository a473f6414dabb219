//! Answers are always current, and the cache changes nothing but their speed.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use forge_store::{Cache, Observer, Store, Tree};
use proptest::{prelude::*, sample::Index};

use crate::support::{Repo, seeded};

#[derive(Default)]
struct Listener {
    parsed: AtomicUsize,
    warnings: Mutex<Vec<String>>,
}

impl Observer for Listener {
    fn warn(&self, message: &str) {
        self.warnings.lock().unwrap().push(message.to_owned());
    }

    fn parsed(&self) {
        self.parsed.fetch_add(1, Ordering::Relaxed);
    }
}

struct Mapped {
    bytes: String,
    parsed: usize,
    warnings: Vec<String>,
}

fn map(repo: &Repo, cache: Option<PathBuf>) -> Mapped {
    let (listener, mut bytes) = (Listener::default(), Vec::new());
    let store =
        Store { cache: cache.and_then(|path| Cache::locate(Some(&path))), is_read_only: false, observer: &listener };
    store.current(&Tree::at(repo.root.clone())).unwrap().graph.write(&mut bytes).unwrap();
    let Listener { parsed, warnings } = listener;
    Mapped {
        bytes: String::from_utf8(bytes).unwrap(),
        parsed: parsed.into_inner(),
        warnings: warnings.into_inner().unwrap(),
    }
}

#[track_caller]
fn refresh(repo: &Repo) -> Mapped {
    let mapped = map(repo, Some(repo.cache()));
    assert!(mapped.bytes == map(repo, None).bytes, "the updated map differs from a cold one");
    mapped
}

/// Lets timestamps grow old enough to be trusted, so that the next scan leaves a survey that vouches for them.
fn settle() {
    thread::sleep(Duration::from_millis(70));
}

fn files_below(directory: PathBuf) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn the_one_command_makes_the_map_of_the_stages() {
    let repo = Repo::sample();
    assert_eq!(refresh(&repo).bytes, repo.sh("forge-scan | forge-parse | forge-link").ok());
}

#[test]
fn only_new_content_is_parsed() {
    let repo = Repo::sample();
    assert!(refresh(&repo).parsed > 30);
    assert_eq!(refresh(&repo).parsed, 0);
    for (change, parsed) in
        [("touch web/src/*.ts", 0), ("mv web/src/dates.ts web/src/days.ts", 0), ("echo >> README.md", 1)]
    {
        repo.sh(change).ok();
        assert_eq!(refresh(&repo).parsed, parsed, "{change}");
    }
    let clone = Repo::sample();
    clone.write("web/src/main.ts", "export {}");
    assert_eq!(map(&clone, Some(repo.cache())).parsed, 1);
}

#[test]
fn every_kind_of_change_is_noticed_after_a_settled_scan() {
    let repo = Repo::sample();
    repo.sh("git init -q; echo local > .gitignore; mkdir local empty; echo 1 > local/a.ts; printf '\\0' > b.ts").ok();
    let mut before = refresh(&repo).bytes;
    for change in [
        "cp -p README.md ../old; printf X | dd of=README.md conv=notrunc status=none; touch -r ../old README.md",
        "echo 1 > empty/new.ts",
        "echo 1 > b.ts",
        "git add -f local/a.ts",
        "echo empty >> .git/info/exclude",
        "echo b.ts >> .gitignore",
        "git init -q web",
        "forge-scan --discover --write",
        "sed 's/\"server\"/\"api\"/' forge.manifest.json > ../new; cat ../new > forge.manifest.json",
    ] {
        settle();
        refresh(&repo);
        repo.sh(change).ok();
        let after = refresh(&repo).bytes;
        assert!(after != before, "{change} changed nothing");
        before = after;
    }
}

#[test]
fn an_updated_map_equals_a_cold_one() {
    let steps = prop::collection::vec((0..7u8, any::<Index>(), any::<Index>(), prop::bool::weighted(0.2)), 12);
    seeded(6, steps, |steps| {
        let repo = Repo::sample();
        for (kind, first, second, is_settled) in steps {
            if is_settled {
                settle();
            }
            map(&repo, Some(repo.cache()));
            let files = files_below(repo.root.clone());
            let (path, other) = (first.get(&files), second.get(&files));
            let mut bytes = fs::read(path).unwrap();
            let at = second.index(bytes.len() + 1);
            match kind {
                0 => fs::remove_file(path),
                1 => fs::rename(path, other.with_file_name(path.file_name().unwrap())),
                2 => fs::write(other, bytes),
                3 => fs::write(path, &bytes[..at]),
                4 => fs::write(other.with_file_name(".gitignore"), path.file_name().unwrap().as_encoded_bytes()),
                5 => fs::write(
                    other.with_file_name("tsconfig.json"),
                    r#"{"compilerOptions": {"paths": {"@/*": ["./*"]}}}"#,
                ),
                _ => {
                    bytes[at..].iter_mut().take(9).for_each(u8::make_ascii_uppercase);
                    fs::write(path, bytes)
                }
            }
            .unwrap();
            let mapped = refresh(&repo);
            assert!(!mapped.bytes.contains("-fault\""), "a parser or linker failed");
        }
    });
}

#[test]
fn damage_anywhere_in_the_cache_changes_no_answer() {
    let repo = Repo::sample();
    refresh(&repo);
    seeded(40, (any::<Index>(), any::<Index>(), 0..3u8), |(file, at, kind)| {
        let files = files_below(repo.cache());
        let mut bytes = fs::read(file.get(&files)).unwrap();
        // Half of the damage goes to the first bytes, which say where all the rest lies.
        let at = at.index(if kind == 0 { bytes.len().min(160) } else { bytes.len() }.max(1));
        match bytes.get_mut(at) {
            Some(byte) if kind < 2 => *byte ^= 0x41,
            _ => bytes.truncate(at),
        }
        fs::write(file.get(&files), bytes).unwrap();
        repo.write("README.md", format!("edit {}", at % 2));
        refresh(&repo);
    });
    repo.sh("truncate -s 100 ../cache/roots/*/map").ok();
    assert!(refresh(&repo).warnings[0].contains("damaged"));
    assert!(refresh(&repo).warnings.is_empty());
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_a_warning() {
    let repo = Repo::sample();
    fs::write(repo.cache(), "a file in the way").unwrap();
    let warnings = refresh(&repo).warnings;
    assert!(matches!(&warnings[..], [warning] if warning.contains("cannot write the cache")), "{warnings:?}");
}

#[test]
fn the_cache_is_private_and_stays_small() {
    let repo = Repo::sample();
    let size = || files_below(repo.cache()).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>();
    refresh(&repo);
    assert_eq!(repo.cache().metadata().unwrap().permissions().mode() & 0o077, 0);
    let (fresh, files) = (size(), files_below(repo.root.clone()));
    for path in files.iter().cycle().take(200) {
        fs::write(path, fs::read_to_string(path).unwrap() + "\n").unwrap();
        map(&repo, Some(repo.cache()));
        assert!(size() <= 2 * fresh);
    }
}

#[test]
fn readers_can_insist_on_a_saved_map_a_graph_or_a_snapshot() {
    let repo = Repo::sample();
    repo.sh("forge-query --no-cache; test ! -e ../cache; forge-query --frozen").fails(3, &["no saved map"]);
    repo.sh("forge-scan | forge-parse | forge-link --write > ../graph; forge-query --frozen").ok();
    let pinned = format!("forge-query --snapshot-id {}", repo.graph()[0]["snapshotId"]);
    let readers = ["forge-query --frozen", "forge-query --graph ../graph", &pinned];

    repo.sh("mkdir web/node_modules; touch web/package-lock.json; cp ../graph map.jsonl").ok();
    readers.iter().for_each(|reader| _ = repo.sh(reader).ok());
    repo.write("web/src/new.ts", "");
    for (reader, phrase) in readers.iter().zip(["web/src/new.ts is new", "--no-verify", "has changed"]) {
        repo.sh(reader).fails(3, &[phrase]);
    }
    assert!(repo.sh("forge-query --graph ../graph --no-verify").ok().contains("unverified"));
    repo.sh("rm web/src/new.ts; mv ../repo ../moved; forge-query --graph ../graph").fails(3, &["is gone", "--root"]);
    fs::create_dir(&repo.root).unwrap();
    repo.sh("forge-query --graph ../graph --root ../moved").ok();
}

#[test]
fn a_cache_inside_the_tree_is_not_mapped() {
    let repo = Repo::sample();
    let run = repo.sh("forge-query --cache-dir .cache > ../first; forge-query --cache-dir .cache --frozen");
    assert_eq!((run.status, &*run.stderr), (0, ""));
}

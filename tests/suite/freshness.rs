//! Answers are always current, and the cache changes nothing but their speed.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, SystemTime},
};

use forge_store::{Cache, Observer, Store, Tree};
use proptest::{prelude::*, sample::Index};

use crate::support::{Repo, seeded};

#[derive(Default)]
pub struct Listener {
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

pub struct Mapped {
    bytes: String,
    parsed: usize,
    pub warnings: Vec<String>,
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

/// Brings the saved map up to date, and asserts that it equals a cold one.
#[track_caller]
pub fn refresh(repo: &Repo) -> Mapped {
    let mapped = map(repo, Some(repo.cache()));
    assert!(mapped.bytes == map(repo, None).bytes, "the updated map differs from a cold one");
    mapped
}

/// Lets timestamps grow old enough to be trusted, so that the next scan leaves a survey that vouches for them.
pub fn settle() {
    thread::sleep(Duration::from_millis(70));
}

pub fn files_below(directory: PathBuf) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(directory).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn the_one_command_makes_the_map_of_the_stages() {
    let repo = Repo::sample();
    assert_eq!(refresh(&repo).bytes, repo.sh("forge-scan | forge-parse | forge-link").ok());
    repo.sh("echo 'export function added() {}' >> web/src/dates.ts").ok();
    assert_eq!(repo.sh("forge link --current").ok(), repo.sh("forge-scan | forge-parse | forge-link").ok());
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

/// Changes to what decides how files are found, owned and linked. Each undoes itself when it is run again.
const CONFIGURATION_CHANGES: [&str; 12] = [
    "rm forge.manifest.json || forge-scan --discover --write",
    "test -e forge.manifest.json || forge-scan --discover --write; swap '\"web\",' '\"www\",' forge.manifest.json",
    "swap '\"@/\\*\"' '\"~/*\"' web/tsconfig.json",
    "rm web/src/tsconfig.json || echo {} > web/src/tsconfig.json",
    "swap node_modules '*Page.vue' .gitignore",
    "rm server/.gitignore || echo test/ > server/.gitignore",
    "swap '\"axios\"' '\"nuxt\"' web/package.json",
    "rm web/src/api/package.json || echo '{\"name\": \"axios\", \"main\": \"tools.ts\"}' > web/src/api/package.json",
    "swap '>server<' '>sender<' server/pom.xml",
    "rm settings.gradle server/build.gradle || { echo \"include 'server'\" > settings.gradle; : > server/build.gradle; }",
    "swap /api /app server/src/main/resources/application.yml",
    "swap 'build: ./server' 'image: server' compose.yaml",
];

#[derive(Clone, Copy, Debug)]
enum Step {
    Declare,
    Truncate,
    Copy,
    Delete,
    Rename,
    Exchange,
    RenameDirectory,
    DeleteDirectory,
    /// Keeps the size, the inode and the time of modification.
    Disguise,
    /// Keeps the time of change too.
    EditWithinOneTimestamp,
    Configure(&'static str),
}

impl Step {
    fn all() -> Vec<Self> {
        use Step::*;
        let files = [Declare, Truncate, Copy, Delete, Rename, Exchange, Disguise, EditWithinOneTimestamp];
        let configuration = CONFIGURATION_CHANGES.map(Configure);
        [&files[..], &[RenameDirectory, DeleteDirectory], &configuration, &configuration].concat()
    }

    fn take(self, repo: &Repo, first: Index, second: Index) {
        let mut sources = files_below(repo.root.clone());
        sources.retain(|path| path.extension().is_some_and(|it| it == "java" || it == "ts" || it == "vue"));
        sources.retain(|path| path.metadata().unwrap().len() > 0);
        let (path, other) = (first.get(&sources), second.get(&sources));
        let shell = |script: &str| {
            let swap = r#"swap() { sed -i "s|$1|\x00|; s|$2|${1//\\/}|; s|\x00|$2|" $3; }"#;
            repo.sh(&format!("{swap}; a={} b={}; {script}", path.display(), other.display())).ok()
        };
        let mut bytes = fs::read(path).unwrap();
        let at = second.index(bytes.len());
        match self {
            Self::Declare => _ = shell("echo 'class Added { added() {} }' >> $a"),
            Self::Truncate => fs::write(path, &bytes[..at]).unwrap(),
            Self::Copy => {
                fs::write(other.with_file_name("Copy").with_extension(path.extension().unwrap()), bytes).unwrap()
            }
            Self::Delete => fs::remove_file(path).unwrap(),
            Self::Rename => _ = shell("mv $a ${b%/*}/Moved${a##*/}"),
            Self::Exchange => _ = shell("mv $a ../held; [ $a = $b ] || mv $b $a; mv ../held $b"),
            Self::RenameDirectory => _ = shell("mv web/src/pages web/src/views"),
            Self::DeleteDirectory => _ = shell("rm -r server/src/main/java/toolshed/loans"),
            Self::Disguise => {
                let modified = path.metadata().unwrap().modified().unwrap();
                bytes[at] ^= 1;
                fs::write(path, bytes).unwrap();
                File::open(path).unwrap().set_modified(modified).unwrap();
            }
            Self::EditWithinOneTimestamp => {
                // Only the first write to a mapped page is stamped. The date keeps the file young on a slow machine.
                let file = File::options().read(true).write(true).open(path).unwrap();
                #[allow(unsafe_code, reason = "nothing else writes to the file while it is mapped")]
                let mut content = unsafe { memmap2::MmapMut::map_mut(&file) }.unwrap();
                content[at] ^= 1;
                file.set_modified(SystemTime::now() + Duration::from_hours(1)).unwrap();
                map(repo, Some(repo.cache()));
                content[at] ^= 2;
            }
            Self::Configure(script) => _ = shell(script),
        }
    }
}

/// Each case takes every step, in an order of its own.
#[test]
fn an_updated_map_equals_a_cold_one() {
    let (steps, effective) = (Step::all(), Mutex::new(BTreeSet::new()));
    let choices = prop::collection::vec((any::<Index>(), any::<Index>(), prop::bool::weighted(0.4)), steps.len());
    seeded(3, (Just(steps.clone()).prop_shuffle(), choices), |(steps, choices)| {
        let repo = Repo::sample();
        let mut before = refresh(&repo).bytes;
        for (step, (first, second, is_settled)) in steps.into_iter().zip(choices) {
            if is_settled {
                settle();
                map(&repo, Some(repo.cache()));
            }
            step.take(&repo, first, second);
            let after = refresh(&repo).bytes;
            assert!(!after.contains("-fault\""), "a parser or linker failed");
            effective.lock().unwrap().extend((after != before).then(|| format!("{step:?}")));
            before = after;
        }
    });
    assert_eq!(effective.into_inner().unwrap(), steps.iter().map(|step| format!("{step:?}")).collect());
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

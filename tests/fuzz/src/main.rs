//! One libFuzzer program for all targets. `FORGE_FUZZ` names the target, and `run` is the way to start it.

#![no_main]

mod answers;
mod cache;
mod mutator;
mod streams;
mod trees;

use std::{
    env, fs, panic,
    path::PathBuf,
    process,
    sync::{LazyLock, Mutex},
};

use libfuzzer_sys::Corpus;

/// What is done with each input, and the inputs to start from.
struct Target {
    test: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
}

static TARGET: LazyLock<Target> = LazyLock::new(|| match &*env::var("FORGE_FUZZ").unwrap_or_default() {
    "scan" => Target { test: streams::scan, seeds: streams::scan_seeds },
    "facts" => Target { test: streams::facts, seeds: streams::facts_seeds },
    "graph" => Target { test: streams::graph, seeds: streams::graph_seeds },
    "cache" => Target { test: cache::damage, seeds: cache::seeds },
    "manifest" => Target { test: trees::manifest, seeds: || vec![include_bytes!("../manifest.json").into()] },
    "vue" => Target { test: trees::case, seeds: || trees::cases(&["vue", "nuxt"]) },
    "builds" => Target { test: trees::case, seeds: || trees::cases(&["builds", "docker", "typescript/resolution"]) },
    "urls" => Target { test: trees::case, seeds: || trees::cases(&["http", "routing", "spring"]) },
    "languages" => Target { test: trees::case, seeds: || trees::cases(&["java", "python", "typescript"]) },
    "go" => Target { test: trees::case, seeds: || trees::cases(&["go"]) },
    name => panic!("there is no target {name:?}"),
});

/// Where an input that panics is saved. Without it, a panic ends the program.
static FINDINGS: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::var_os("FORGE_FUZZ_FINDINGS").map(PathBuf::from));

/// The place of the current input's first panic, whether or not forge caught it.
static PANIC: Mutex<Option<String>> = Mutex::new(None);

libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| -> Corpus {
    _ = panic::catch_unwind(|| (TARGET.test)(input));
    let (Some(place), Some(directory)) = (PANIC.lock().unwrap().take(), &*FINDINGS) else { return Corpus::Keep };
    fs::write(directory.join(format!("panic-{}", place.replace('/', "-"))), input).unwrap();
    Corpus::Reject
});

/// With `FORGE_FUZZ_SEEDS`, only writes the target's seeds to that directory.
fn start() {
    // On one thread, an input always covers the same code.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    if let Some(directory) = env::var_os("FORGE_FUZZ_SEEDS").map(PathBuf::from) {
        for (index, seed) in (TARGET.seeds)().into_iter().enumerate() {
            fs::write(directory.join(format!("seed-{index}")), seed).unwrap();
        }
        process::exit(0);
    }
    // Going on in this process is several times as fast as libFuzzer's fork mode, and keeps one input for each place.
    if FINDINGS.is_some() {
        panic::set_hook(Box::new(|panic| {
            let place =
                panic.location().map(|at| format!("{}:{}", at.file().rsplit("/lib/").next().unwrap(), at.line()));
            PANIC.lock().unwrap().get_or_insert(place.unwrap_or_default());
        }));
    }
}

/// An empty directory of this process's own.
fn scratch(name: &str) -> PathBuf {
    let directory = env::temp_dir().join(format!("forge-fuzz-{}", process::id())).join(name);
    _ = fs::remove_dir_all(&directory);
    fs::create_dir_all(&directory).unwrap();
    directory
}

fn project_path(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../..", path].iter().collect::<PathBuf>().canonicalize().unwrap()
}

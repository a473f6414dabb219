//! Vitest, installed by the package manager whose lock file the commit has.

use forge_pack::cases::Oracle;
use forge_records::{Result, paths, values::Word};
use serde_json::Value;

use super::{REPORT, Snapshot, in_directory, running};
use crate::launch::quoted;

const PACKAGE: &str = "package.json";
const PNPM_LOCK: &str = "pnpm-lock.yaml";
const LOCKS: [&str; 4] = [PNPM_LOCK, "package-lock.json", "npm-shrinkwrap.json", "yarn.lock"];

pub(super) fn oracle(snapshot: &Snapshot, changed: &[String]) -> Result<Option<Oracle>> {
    let is_script = |path: &&String| {
        matches!(paths::extension(path), "ts" | "tsx" | "mts" | "cts" | "js" | "jsx" | "mjs" | "cjs" | "snap")
    };
    let Some(first) = changed.iter().find(is_script) else { return Ok(None) };
    let mut package = None;
    for directory in snapshot.directories_with(PACKAGE, first) {
        let manifest = manifest(snapshot, directory)?;
        if ["devDependencies", "dependencies"].iter().any(|list| manifest[list]["vitest"].is_string()) {
            package = Some(directory);
            break;
        }
    }
    let Some(package) = package else { return Ok(None) };

    let own = paths::child(package, PACKAGE);
    let mut locks = Vec::new();
    for directory in snapshot.directories_with(PACKAGE, &own) {
        locks.extend(LOCKS.into_iter().filter(|lock| snapshot.has(directory, lock)).map(|lock| (directory, lock)));
    }
    let (workspace, lock) = locks.first().copied().unwrap_or((package, ""));
    let mut setup = installation(snapshot, workspace, lock)?;
    if !workspace.is_empty() {
        setup = format!("cd ./{} && {setup}", quoted(workspace.as_ref()));
    }

    // pnpm links a program into the package that asks for it, and the others into the top of the workspace.
    let depth = |directory: &str| directory.split('/').filter(|name| !name.is_empty()).count();
    let steps = if lock == PNPM_LOCK { 0 } else { depth(package) - depth(workspace) };
    let program = format!("{}node_modules/.bin/vitest", "../".repeat(steps));
    let report = format!("--outputFile={REPORT}");
    let mut words = vec![&*program, "run", "--reporter=junit", &report];
    let is_test = |path: &&str| [".test", ".spec"].iter().any(|end| paths::stem(path).ends_with(end));
    let tests = changed.iter().filter_map(|path| paths::within(package, path));
    words.extend(tests.filter(is_test).filter(|path| !path.starts_with('-')));
    Ok(Some(Oracle { setup: Some(Word(setup)), ..in_directory(running(words), package, REPORT) }))
}

/// A command that needs only Node.js.
fn installation(snapshot: &Snapshot, workspace: &str, lock: &str) -> Result<String> {
    Ok(match lock {
        PNPM_LOCK => {
            let manifest = manifest(snapshot, workspace)?;
            let named = manifest["packageManager"].as_str().and_then(|name| name.strip_prefix("pnpm@"));
            let major = match named.and_then(|version| version.split('.').next()?.parse::<u32>().ok()) {
                Some(major) => major,
                None => pnpm_that_reads(&snapshot.text(workspace, PNPM_LOCK)?),
            };
            format!("npx --yes pnpm@{major} install --frozen-lockfile")
        }
        // Newer versions of Yarn take this older name of `--immutable` too.
        "yarn.lock" => "corepack yarn install --frozen-lockfile".to_owned(),
        "" => "npm install --no-package-lock --no-audit --no-fund".to_owned(),
        _ => "npm ci --no-audit --no-fund".to_owned(),
    })
}

/// The major version for a lock file, which starts with the version of its format.
fn pnpm_that_reads(lock: &str) -> u32 {
    let format = lock.trim_start_matches(|character: char| !character.is_ascii_digit());
    match format.get(..3) {
        Some("5.4") => 7,
        Some(format) if format.starts_with("5.") => 6,
        Some(format) if format.starts_with("6.") => 8,
        _ => 9,
    }
}

/// Null if it is no JSON.
fn manifest(snapshot: &Snapshot, directory: &str) -> Result<Value> {
    Ok(serde_json::from_str(&snapshot.text(directory, PACKAGE)?).unwrap_or_default())
}

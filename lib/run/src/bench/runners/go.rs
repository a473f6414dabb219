//! `go test`, for the packages of one module.

use std::collections::BTreeSet;

use forge_pack::cases::Oracle;
use forge_records::{paths, values::Word};

use super::{Snapshot, in_directory, running};
use crate::{bench::oracle::go_events, launch::quoted};

pub(super) fn oracle(snapshot: &Snapshot, changed: &[String]) -> Option<Oracle> {
    let packages: BTreeSet<&str> = changed.iter().filter_map(|path| package_of(path)).collect();
    let module_of = |package: &str| {
        let own = paths::child(package, "go.mod");
        snapshot.directories_with("go.mod", &own).first().map(|&directory| directory.to_owned())
    };
    let module = packages.iter().find_map(|package| module_of(package))?;
    let own = packages.iter().filter(|package| module_of(package).as_ref() == Some(&module));
    let own: Vec<String> = own.filter_map(|package| Some(format!("./{}", paths::within(&module, package)?))).collect();

    let report = format!("forge-oracle{}", go_events::SUFFIX);
    // Without a count, the second trial would repeat the result of the first from Go's cache.
    let line = format!("go test -json -count=1 \"$@\" > {report}");
    let words = ["sh", "-c", &line, "sh"].into_iter().chain(own.iter().map(String::as_str));
    // Otherwise a module that cannot be fetched would look like tests that fail.
    let download = format!("cd ./{} && go mod download", quoted(module.as_ref()));
    let setup = if snapshot.has(&module, "vendor/modules.txt") { None } else { Some(Word(download)) };
    Some(Oracle { setup, ..in_directory(running(words), &module, &report) })
}

/// The directory of a test, or of the tests that a file is an input of.
fn package_of(path: &str) -> Option<&str> {
    let inputs = paths::ancestors(path).filter(|directory| paths::file_name(directory) == "testdata").last();
    inputs.or(path.ends_with("_test.go").then_some(path)).map(paths::parent)
}

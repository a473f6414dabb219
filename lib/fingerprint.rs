//! The build script of every crate whose work is cached. It sets `FORGE_FINGERPRINT` to a hash of the locked
//! dependencies and of the source of the crate and all of forge's crates below it, so that no build trusts what
//! different code produced.

#![allow(clippy::print_stdout, reason = "Cargo reads a build script's output")]

use std::{collections::BTreeSet, fs, io};

fn main() -> io::Result<()> {
    let mut inputs = BTreeSet::from(["../../Cargo.lock".to_owned()]);
    add_crate(".", &mut inputs)?;
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    for input in inputs {
        println!("cargo::rerun-if-changed={input}");
        for entry in walkdir::WalkDir::new(input).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                hasher.update(&fs::read(entry.path())?);
            }
        }
    }
    println!("cargo::rustc-env=FORGE_FINGERPRINT={:016x}", hasher.digest());
    Ok(())
}

/// A line such as `forge-scan.workspace = true` names the crate in `../scan`.
fn add_crate(directory: &str, inputs: &mut BTreeSet<String>) -> io::Result<()> {
    if !inputs.insert(format!("{directory}/src")) {
        return Ok(());
    }
    for line in fs::read_to_string(format!("{directory}/Cargo.toml"))?.lines() {
        if let Some(rest) = line.strip_prefix("forge-")
            && let Some((name, _)) = rest.split_once(['.', ' '])
        {
            add_crate(&format!("../{name}"), inputs)?;
        }
    }
    Ok(())
}

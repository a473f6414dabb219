//! The build script of every crate whose work is cached. It sets `FORGE_FINGERPRINT` to a hash of the
//! crate's source and the locked dependencies, so that no build trusts what different code produced.

#![allow(clippy::print_stdout, reason = "Cargo reads a build script's output")]

use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    for input in ["src", "../../Cargo.lock"] {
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

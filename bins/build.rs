//! Has the linker pack the program's relocations where the C library can read them so. Unpacked, they are 2 MB that every
//! start reads.

#![allow(clippy::print_stdout, reason = "Cargo reads a build script's output")]

use std::{env, process::Command};

/// The first version of glibc that reads packed relocations.
const FIRST_VERSION: (u32, u32) = (2, 36);

fn main() {
    println!("cargo::rerun-if-changed=bins/build.rs");
    // Of another target's C library nothing is known.
    if env::var_os("TARGET") == env::var_os("HOST") && glibc_version().is_some_and(|found| found >= FIRST_VERSION) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let mut numbers = str::from_utf8(&output.stdout).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

//! Links `forge` at a fixed address.
//!
//! A movable program has its 90,000 pointers rewritten at every start, which is a quarter of a small answer's time. The
//! price is that only the stack, the heap and the system's libraries lie at random addresses.

#![allow(clippy::print_stdout, reason = "Cargo reads a build script's output")]

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=bins/build.rs");
    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    if setting("OS") == "linux" && setting("ENV") == "gnu" && !setting("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}

//! Go, with its modules and the routers of net/http, Gin, Echo, chi and gorilla/mux.

mod constraints;
mod conventions;
mod discovery;
mod link;
mod modules;
mod parse;
mod selection;
mod unfollowed;

use forge_link::Linker;
use forge_parse::{Format, Purpose, Shown};
use forge_records::{Adapter, paths, secrets::Syntax};

use crate::{Files, Stack};

pub static STACK: Stack = Stack {
    files: Files {
        format_of,
        library_directories: &[("vendor", "go.mod"), ("vendor", "go.work")],
        lockfiles: &["go.sum", "go.work.sum"],
        ..Files::NONE
    },
    finders: &[discovery::modules],
    component_adapters: &[Adapter::Go],
    linkers: &[link::LINKER, Linker::of_whole(modules::link, &[])],
    hosting: Some(modules::HOSTING),
    selection: Some(&selection::FAMILY),
    conventions: Some(&conventions::CONVENTIONS),
    traces: conventions::TRACES,
    unfollowed: unfollowed::FRAMEWORKS,
    ..Stack::UNPARSED
};

static SOURCE: Format = Format {
    name: "go",
    adapter: Adapter::Go,
    purpose: Purpose::Program,
    read: parse::parse,
    shown: Shown::AllBut(Syntax::Code),
};

static MODULE_FILE: Format = Format {
    name: "go-module",
    adapter: Adapter::Go,
    purpose: Purpose::Build,
    read: parse::module_file::parse,
    shown: Shown::AllBut(Syntax::Code),
};

fn format_of(path: &str) -> Option<&'static Format> {
    if path.ends_with(".go") { Some(&SOURCE) } else { (paths::file_name(path) == "go.mod").then_some(&MODULE_FILE) }
}

fn is_test_file(path: &str) -> bool {
    path.ends_with("_test.go")
}

/// Whether an import path is of the standard library, unless a module of the repository has it.
fn is_standard(import_path: &str) -> bool {
    import_path.split('/').next().is_some_and(|first| !first.contains('.'))
}

//! How Go code is used without an edge, and how its panics read.

use forge_records::{
    Adapter,
    graph::{File, Node, NodeKind, SymbolKind},
    paths,
};

use super::parse::RUNS_AT_START;
use crate::{
    conventions::{self, Conventions, Spelling},
    traces::{self, Frame, Traces},
};

pub static CONVENTIONS: Conventions = Conventions {
    extensions: &["go"],
    linked_adapters: &[Adapter::Go],
    component_files: &[],
    is_resolved_by_types: true,
    imports: None,
    is_named_in,
    spellings,
    is_loaded_by_place: |path| path.ends_with(".go"),
    may_be_called,
    derived_marks: &["pb", "gen"],
    signs: &[],
};

pub const TRACES: Traces = Traces {
    own_frame,
    is_library,
    stock_phrases: &[
        "invalid memory address or nil pointer dereference",
        "signal SIGSEGV: segmentation violation",
        "panic: runtime error:",
        "[running]:",
    ],
    ..Traces::NONE
};

/// The standard packages that stand in most traces.
const STANDARD_ROOTS: [&str; 7] = ["runtime/", "testing/", "reflect/", "sync/", "net/", "encoding/", "database/sql/"];

/// Templates name fields and methods, and assembly and C name functions.
fn is_named_in(path: &str) -> bool {
    matches!(paths::extension(path), "s" | "c" | "h")
        || conventions::may_name_foreign_symbols(path) && conventions::conventions_of(path).is_none()
}

fn spellings(target: Node, file: File) -> Vec<Spelling> {
    match target.kind() {
        NodeKind::File => vec![Spelling::Module(paths::file_name(file.path()).to_owned())],
        _ => vec![Spelling::Word(target.name().to_owned())],
    }
}

/// An exported method may be one of a library's interface, and reflection reads exported fields.
fn may_be_called(target: Node, _: &[&str]) -> bool {
    let is_member = matches!(target.symbol_kind(), Some(SymbolKind::Method | SymbolKind::Field));
    let is_in_test = target.file().is_some_and(|file| super::is_test_file(file.path()));
    is_member && target.name().starts_with(char::is_uppercase)
        || is_in_test && ["TestMain", "Benchmark", "Example"].iter().any(|start| target.name().starts_with(start))
        || target.metadata().contains_key(RUNS_AT_START)
}

/// A frame has two lines: `shop/cart.(*Cart).Total(0xc000010000)`, and then `/src/shop/cart/cart.go:12 +0x1d`. The second
/// says all.
fn own_frame(line: &str) -> Option<Frame<'_>> {
    let mut words = line.split_whitespace();
    if let (path, Some(number)) = traces::split_line(words.next()?)
        && path.ends_with(".go")
        && path.contains('/')
        && words.all(|word| word.contains("0x"))
    {
        let release = path.split_once('@').and_then(|(package, rest)| Some((package, rest.split_once('/')?.1)));
        // A program that is built with `-trimpath` gives the import paths of its packages.
        let is_standard = line.contains("+0x") && STANDARD_ROOTS.iter().any(|root| path.starts_with(root));
        return Some(match release {
            Some((package, path)) => Frame::Installed { package, path, line: number },
            None if is_standard || is_library(path) => Frame::Foreign,
            None => Frame::Located { path, line: Some(number), function: "" },
        });
    }
    let (function, arguments) = line.strip_suffix(')').and_then(|call| call.rsplit_once('(')).unwrap_or_default();
    let has_values = arguments == "..." || arguments.trim_start_matches('{').starts_with("0x");
    let is_qualified = function.contains('/') && function.contains('.') || function.starts_with("main.");
    let is_call = !function.contains([' ', '`']) && (has_values || arguments.is_empty() && is_qualified);
    let is_heading = line.starts_with("goroutine ") && line.ends_with("]:") || line.starts_with("[signal SIG");
    (is_call || is_heading || line.starts_with("created by ") && line.contains(" in goroutine "))
        .then_some(Frame::Foreign)
}

/// Whether a path is in the module cache, or in the sources of a toolchain.
fn is_library(path: &str) -> bool {
    const TOOLCHAINS: [&str; 6] =
        ["/local/go/src/", "/lib/go", "/libexec/src/", "/hostedtoolcache/", "/sdk/go", "Files/Go/"];
    path.ends_with(".go") && (path.contains('@') || TOOLCHAINS.iter().any(|directory| path.contains(directory)))
}

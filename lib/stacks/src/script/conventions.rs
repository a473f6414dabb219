//! How scripts are used without an edge, and how their stack traces read.

use forge_parse::words::Parts;
use forge_records::{
    Adapter,
    graph::{File, Node, NodeKind, SymbolKind},
    paths,
};

use crate::{
    conventions::{self, Conventions, Imports, Spelling},
    traces::Traces,
};

pub static CONVENTIONS: Conventions = Conventions {
    extensions: &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs", "vue", "svelte", "astro", "mdx"],
    linked_adapters: &[Adapter::TypeScript, Adapter::JavaScript, Adapter::Vue],
    component_files: &[Adapter::Vue],
    is_resolved_by_types: false,
    imports: Some(Imports {
        index_stem: "index",
        declarations_mark: Some(".d"),
        is_export: |line| line.trim_start().starts_with("export "),
    }),
    is_named_in: |path| !matches!(paths::extension(path), "sh" | "xml") && conventions::may_name_foreign_symbols(path),
    spellings,
    is_loaded_by_place,
    may_be_called,
    derived_marks: &["d", "stories"],
    signs: &[],
};

pub const TRACES: Traces = Traces {
    placeless: &["<anonymous>"],
    is_library: |path| path.contains("node_modules") || path.starts_with("node:"),
    stock_phrases: &["Cannot read properties of", "(reading", "is not a function", "is not defined"],
    ..Traces::NONE
};

/// The folders whose files Next, Nuxt and their like load by their places.
const LOADED_FOLDERS: [&str; 7] = ["app", "layouts", "middleware", "modules", "pages", "plugins", "routes"];

/// The language calls two of these, and libraries of collections the others.
const IMPLICIT_METHODS: [&str; 4] = ["equals", "hashCode", "toJSON", "toString"];

fn spellings(target: Node, file: File) -> Vec<Spelling> {
    let (is_file, module) = (target.kind() == NodeKind::File, conventions::module_name(file.path()));
    let is_component_file = is_file && file.adapter() == Adapter::Vue;
    let name = if is_file { module } else { target.name() };
    let mut spellings = Vec::new();
    if is_file || target.parent().is_some_and(|parent| parent.kind() == NodeKind::File) {
        spellings.push(Spelling::Module(module.to_owned()));
    }
    if !is_file || is_component_file {
        spellings.push(Spelling::Word(name.to_owned()));
    }
    // A template writes `loanCard` as `LoanCard` or `loan-card`.
    if target.kind() == NodeKind::UiComponent || is_component_file {
        let parts = Parts::of(name);
        spellings.push(Spelling::Word(parts.words().map(capitalised).collect()));
        if parts.is_compound() {
            spellings.push(Spelling::Word(parts.words().collect::<Vec<_>>().join("-")));
        }
    }
    spellings
}

fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_uppercase() + rest
}

fn is_loaded_by_place(path: &str) -> bool {
    paths::stem(path).ends_with(".config")
        || paths::stem(path) == "middleware"
        || paths::parent(path).split('/').any(|folder| LOADED_FOLDERS.contains(&folder))
}

fn may_be_called(target: Node, head: &[&str]) -> bool {
    let is_component_method = target.symbol_kind() == Some(SymbolKind::Method)
        && target.parent().is_some_and(|owner| owner.kind() == NodeKind::UiComponent);
    let is_default_export = head.iter().any(|line| line.starts_with("export default"));
    is_component_method && is_vue_hook(target.name())
        || is_default_export && target.file().is_some_and(|file| is_loaded_by_place(file.path()))
        || conventions::may_override_a_library(target, &IMPLICIT_METHODS)
        || conventions::annotations(head).next().is_some()
}

fn is_vue_hook(name: &str) -> bool {
    const HOOKS: [&str; 12] = [
        "activated",
        "asyncData",
        "created",
        "data",
        "deactivated",
        "destroyed",
        "errorCaptured",
        "mounted",
        "render",
        "setup",
        "unmounted",
        "updated",
    ];
    HOOKS.contains(&name) || name.starts_with("before")
}

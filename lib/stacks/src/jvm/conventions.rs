//! How code on the JVM is used without an edge, and how its stack traces read.

use forge_records::{
    Adapter,
    graph::{File, Node, NodeKind},
    paths,
};

use crate::{
    conventions::{self, Conventions, Sign, Spelling},
    traces::Traces,
};

pub static CONVENTIONS: Conventions = Conventions {
    extensions: &["java", "kt", "kts", "groovy", "gradle", "scala"],
    linked_adapters: &[Adapter::Java],
    component_files: &[],
    is_resolved_by_types: true,
    imports: None,
    is_named_in: |path| paths::extension(path) == "xml" || conventions::may_name_foreign_symbols(path),
    spellings,
    is_loaded_by_place: |_| false,
    may_be_called,
    derived_marks: &[],
    signs: &[
        Sign { adapter: Adapter::Java, extensions: &["java"], word: None },
        Sign {
            adapter: Adapter::Spring,
            extensions: &["java", "kt", "scala", "groovy"],
            word: Some("springframework"),
        },
    ],
};

pub const TRACES: Traces = Traces {
    placeless: &["Native Method", "Unknown Source", "<generated>"],
    qualified_path,
    stock_phrases: &["Exception in thread main", "Exception in thread", "Cannot invoke"],
    ..Traces::NONE
};

/// Annotations that only the compiler or a reader cares for.
const INERT: [&str; 7] =
    ["Deprecated", "FunctionalInterface", "NonNull", "NotNull", "Nullable", "Override", "SuppressWarnings"];

fn spellings(target: Node, file: File) -> Vec<Spelling> {
    if target.kind() == NodeKind::File {
        let stem = paths::stem(file.path()).to_owned();
        // A Java file is named after its class.
        return vec![if file.adapter() == Adapter::Java { Spelling::Word(stem) } else { Spelling::Module(stem) }];
    }
    let mut spellings = vec![Spelling::Word(target.name().to_owned())];
    // A template reads `getDueDate` as `dueDate`.
    if let Some(property) = ["get", "is", "set"].iter().find_map(|start| target.name().strip_prefix(start))
        && property.starts_with(|first: char| first.is_ascii_uppercase())
    {
        spellings.push(Spelling::Property(property[..1].to_ascii_lowercase() + &property[1..]));
    }
    spellings
}

fn may_be_called(target: Node, head: &[&str]) -> bool {
    conventions::may_override_a_library(target, &["equals", "hashCode", "toString"])
        || conventions::annotations(head).any(|name| !INERT.contains(&name))
}

/// `shop/Cart.java` for the frame `at shop.Cart.total(Cart.java:2)`.
fn qualified_path(function: &str, file: &str) -> Option<String> {
    if !file.ends_with(".java") {
        return None;
    }
    let package = function.rsplitn(3, '.').nth(2).unwrap_or_default();
    Some(paths::child(&package.replace('.', "/"), file))
}

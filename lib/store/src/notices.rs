//! What users must be told beside any answer from a map.

use std::collections::BTreeMap;

use forge_records::{graph::Graph, scan::SkipReason};

/// A repository that is full of broken examples still gets a short notice.
const MOST_FILES: usize = 5;

/// Says why a map is empty, and which files that decide its modules and routes could not be read whole.
pub fn of(graph: &Graph) -> Vec<String> {
    if graph.files().len() == 0 {
        return vec![empty(&graph.header().origin.root, graph.skipped())];
    }
    let mut faults = graph.diagnostics().iter().filter(|diagnostic| forge_stacks::misleads_the_map(diagnostic));
    let mut notices: Vec<String> = faults.by_ref().take(MOST_FILES).map(ToString::to_string).collect();
    let rest = faults.count();
    if rest > 0 {
        notices.push(format!("{rest} more such faults are listed by `forge-query coverage`"));
    }
    notices
}

/// Says which root was chosen, and why no file of it is mapped.
pub fn empty<'a>(root: &str, skipped: impl Iterator<Item = (&'a str, SkipReason)>) -> String {
    let mut reasons = BTreeMap::new();
    for (path, reason) in skipped.filter(|(path, _)| *path != ".git") {
        reasons.entry(<&str>::from(reason)).or_insert((path, 0)).1 += 1;
    }
    let counts = reasons.iter().map(|(reason, (first, count))| format!("{count} as {reason}, such as {first:?}"));
    let why = if reasons.is_empty() {
        "it holds no file".to_owned()
    } else {
        format!("all its entries are skipped ({})", Vec::from_iter(counts).join("; "))
    };
    format!("the map of {root} is empty: {why}; to map another directory, give --root")
}

//! `coverage`: what the map leaves out.

use forge_records::graph::{FileStatus, Graph};
use forge_wording::count;

use crate::{Answer, Item};

/// The short lists come first, so that a cut takes from the long ones.
pub fn coverage(graph: &Graph) -> Answer<'_> {
    let mut coverage = graph.coverage();
    let mut limitations = forge_stacks::unfollowed::in_use(graph);
    limitations.append(&mut coverage.limitations);
    let unresolved: u32 = graph.unresolved().map(|it| it.count()).sum();
    let summary = format!(
        "{} of {} analysed, with {} and {}.",
        coverage.analyzed,
        count(coverage.found, "file"),
        count(graph.diagnostics().len(), "diagnostic"),
        count(unresolved as usize, "unresolved use")
    );
    let files = |status| graph.files().filter(move |file| file.status() == status).map(Item::File);
    let mut skipped: Vec<_> = graph.skipped().collect();
    skipped.sort_by_key(|(_, reason)| *reason as u8);
    let items = [Item::Coverage(coverage)]
        .into_iter()
        .chain(limitations.into_iter().map(Item::Limitation))
        .chain(graph.diagnostics().iter().map(Item::Diagnostic))
        .chain(files(FileStatus::Error))
        .chain(skipped.into_iter().map(|(path, reason)| Item::Skipped(path, reason)))
        .chain(files(FileStatus::Unsupported));
    Answer { items: items.collect(), summary, unresolved: Some(unresolved), ..Answer::default() }
}

//! Cursors, which say where a cut answer goes on. One holds only for the query and the snapshot that gave it.

use forge_records::{Error, Result, digest::Hash};

use super::Report;

pub fn write(report: Report, next: usize) -> String {
    let (query, snapshot) = marks(report);
    format!("{query}.{snapshot}.{next}")
}

/// The place of the first item to print.
pub fn read(report: Report, cursor: &str) -> Result<usize> {
    let refuse = |problem: &str| format!("the cursor {cursor:?} {problem}; start again without it");
    let malformed = || Error::input(refuse("is not one that a cut answer gave"));
    let [query, snapshot, next] = cursor.split('.').collect::<Vec<_>>()[..] else { return Err(malformed()) };
    match marks(report) {
        (own, _) if own != query => Err(Error::input(refuse("belongs to another query"))),
        (_, own) if own != snapshot => Err(Error::stale(refuse("belongs to another snapshot of the tree"))),
        _ => next.parse().ok().filter(|next| *next < report.answer.items.len()).ok_or_else(malformed),
    }
}

fn marks(report: Report) -> (String, String) {
    let short = |hash: Hash| hash.to_string()[..8].to_owned();
    // The total covers the skipped entries, which `coverage` lists and a snapshot leaves out.
    let snapshot = (&report.map.graph.header().snapshot_id, report.answer.items.len());
    (short(Hash::of_json(report.query)), short(Hash::of_json(&snapshot)))
}

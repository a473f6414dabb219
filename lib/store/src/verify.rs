//! Checks a graph that was made earlier against the tree as it is now.

use forge_records::{Error, Result, graph::Graph, scan::Scan};
use forge_scan::Tree;

use crate::{Freshness, Map, Store, session::Session};

impl Store<'_> {
    /// The graph as a map of `tree`. It is stale if the tree differs.
    pub fn verified(&self, graph: Graph, tree: &Tree) -> Result<Map> {
        let session = Session::new(self, tree);
        require_same(
            &graph,
            tree,
            &session.scan_again()?,
            "make the graph again, or pass --no-verify to use it as it is",
        )?;
        Ok(session.map(graph, Freshness::Current))
    }
}

/// Fails with the first difference and `advice`. A filtered graph answers only for its own files.
pub(crate) fn require_same(graph: &Graph, tree: &Tree, scan: &Scan, advice: &str) -> Result<()> {
    let (then, now) = (&graph.header().origin, &scan.header.origin);
    let changed =
        graph.files().find_map(|file| match scan.files.binary_search_by(|it| it.path.as_str().cmp(file.path())) {
            Ok(index) => (scan.files[index].hash != file.hash()).then(|| format!("{} has changed", file.path())),
            Err(_) if tree.withheld.iter().any(|path| path == file.path()) => None,
            Err(_) => Some(format!("{} is gone", file.path())),
        });
    let added = || {
        let file = scan.files.iter().find(|file| !then.filtered && graph.file_at(&file.path).is_none())?;
        Some(format!("{} is new", file.path))
    };
    let manifest = || {
        let follows_other_files = then.filtered && then.manifest_discovered && now.manifest_discovered;
        let differs = then.manifest.hash() != now.manifest.hash() || then.repositories != now.repositories;
        (!follows_other_files && differs).then(|| "the manifest has changed".to_owned())
    };
    match changed.or_else(added).or_else(manifest) {
        Some(difference) => Err(Error::stale(format!("the map is stale: {difference}; {advice}"))),
        None => Ok(()),
    }
}

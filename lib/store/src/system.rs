//! Makes the map of a system from the saved maps of its repositories. Start at [`Session::build_system`].

use std::collections::BTreeMap;

use forge_link::Memory;
use forge_parse::Facts;
use forge_records::{Result, graph::Graph, scan::Scan};

use crate::{
    Store, Tree,
    facts::{Packs, with_facts},
    saved,
    session::Session,
};

impl Store<'_> {
    /// Like [`Self::link_and_save`], for a system.
    pub(crate) fn link_and_save_system(&self, tree: &Tree, scan: &Scan, facts: Vec<Facts>) -> Result<Graph> {
        let (mut facts, mut graphs) = (facts.into_iter(), Vec::new());
        for (member, part) in scan.header.origin.repositories.iter().zip(scan.parts()) {
            let own = facts.by_ref().take(part.files.len()).collect();
            graphs.push(self.link_and_save(&tree.member(&member.name), &part, own)?);
        }
        Session::new(self, tree).combine(scan, &graphs)
    }
}

impl Session<'_> {
    /// Links only the repositories that have changed.
    pub fn build_system(&self, scan: &mut Scan) -> Result<Graph> {
        let mut graphs = Vec::new();
        for (member, part) in scan.header.origin.repositories.iter().zip(scan.parts()) {
            let tree = self.tree.member(&member.name);
            let session = self.beside(&tree);
            graphs.push(match session.saved() {
                (_, Some(saved)) if saved.input == saved::input_of(&part).0[..] => saved.graph,
                (base, _) => session.build(part, base.as_ref())?,
            });
        }
        // A file may have been rewritten between the scan and its parsing.
        for (record, file) in scan.files.iter_mut().zip(graphs.iter().flat_map(Graph::files)) {
            (record.hash, record.size) = (file.hash(), file.size());
        }
        scan.renew_id();
        self.combine(scan, &graphs)
    }

    fn combine(&self, scan: &Scan, graphs: &[Graph]) -> Result<Graph> {
        let mut packs = Vec::new();
        for (member, graph) in scan.header.origin.repositories.iter().zip(graphs) {
            let directory = self.store.cache.as_ref().map(|cache| cache.directory_of(&self.tree.member(&member.name)));
            packs.extend(directory.map(|directory| Packs::open(&directory, Some(graph.base()))));
        }
        let graph = with_facts(scan, &self.tree.root, &packs, &BTreeMap::new(), |parsed| {
            forge_stacks::linkers().combine(parsed, graphs)
        })?;
        self.write(|directory| saved::write_whole(directory, scan, &graph, &Memory::default()));
        Ok(graph)
    }
}

//! Makes one graph of several repositories. Start at [`Linkers::combine`].
//!
//! Each repository is linked alone, so no name of one can resolve in another. Its graph lacks the HTTP join, and carries its
//! traffic instead. What crosses is that traffic, the dependencies between packages, and the nodes that have no file.

mod member;
mod packages;
mod traffic;

use forge_parse::Parsed;
use forge_records::graph::{Builder, Graph};
use serde::{Deserialize, Serialize};

use self::{member::MemberGraph, packages::Publishers};
use crate::{
    Base, Linkers, Repository,
    assembly::Assembly,
    changes::Changes,
    declarations::{self, Ids},
    http::{self, Traffic},
    linking::guarded,
    parts,
};

/// What the graph of a member carries for its system.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Share {
    /// For each file.
    pub declaration_counts: Vec<u32>,
    pub traffic: Traffic,
}

impl Linkers {
    /// The graph of a system. `link` is given each member in turn, with its place among them.
    pub fn link_members(&self, parsed: &Parsed, link: impl Fn(usize, &Parsed) -> Graph) -> Graph {
        let (mut graphs, mut first_file) = (Vec::new(), 0);
        for (index, part) in parsed.scan.parts().iter().enumerate() {
            graphs.push(link(index, &parsed.part(part, first_file)));
            first_file += part.files.len();
        }
        self.combine(parsed, &graphs)
    }

    /// The graph of a system, from those of the parts of its scan. Only the HTTP join reads facts.
    pub fn combine(&self, parsed: &Parsed, graphs: &[Graph]) -> Graph {
        let shares: Vec<Share> = graphs.iter().map(|graph| parts::decode(graph.appendix())).collect();
        let counts = shares.iter().flat_map(|share| &share.declaration_counts).copied().collect();
        let empty = Base::default();
        let changes = Changes::of_counts(&empty, parsed, counts);
        let repository = Repository::new(parsed, &changes, None, None);
        let mut members = MemberGraph::all(&repository, graphs);
        let (ids, mut layer) = (Ids::new(&parsed.scan.files), Builder::default());
        members.iter().for_each(|member| member.add_files(&repository, &mut layer));
        declarations::add_components(&repository, &ids, &mut layer);
        members.iter().for_each(|member| member.add_declarations(&mut layer));

        let publishers = Publishers::new(graphs, self.published_as);
        let mut assembly = Assembly::new(&repository, &ids, layer);
        members.iter_mut().for_each(|member| member.add_linked_nodes(&mut assembly, &publishers));
        let (mut traffic, mut diagnostics) = (Traffic::default(), Vec::new());
        for (member, share) in members.iter().zip(shares) {
            member.add_edges(assembly.layer(), &members, &publishers);
            diagnostics.extend(member.graph.diagnostics().iter().map(|diagnostic| diagnostic.below(member.name)));
            traffic::add(&mut traffic, share.traffic, member);
        }
        traffic::complete(&mut traffic, &repository);

        let joined = guarded(&repository, || vec![http::join(&repository, &self.hostings, traffic)]);
        assembly.pour(joined.parts.iter());
        diagnostics.append(&mut assembly.diagnostics);
        assembly.finish(self.notes(parsed.scan, &[], diagnostics)).into_graph()
    }
}

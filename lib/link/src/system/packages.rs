//! The libraries that one repository of a system needs and another builds. Start at [`Publishers::source_of`].

use forge_records::{
    graph::{Graph, Node, NodeId, NodeKind},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A package in one of these is often named after the library that it shows.
const SHOWCASES: [&str; 6] = ["example", "examples", "samples", "demo", "demos", "templates"];

/// By the key of a library, the packages that have its name.
pub struct Publishers(FxHashMap<String, Vec<Publisher>>);

#[derive(Clone, Copy)]
pub struct Publisher {
    /// The place of its repository among the members.
    pub member: usize,
    pub package: NodeId,
    /// Its own repository takes a library of that name from a registry, so it may be only a namesake.
    is_doubtful: bool,
}

pub enum Source {
    /// It stays the node that it is.
    Itself,
    Package(Publisher),
    OneOf(Vec<Publisher>),
}

impl Publishers {
    pub fn new(graphs: &[Graph], published_as: fn(Node) -> Option<String>) -> Self {
        let mut by_key: FxHashMap<String, Vec<_>> = FxHashMap::default();
        for (member, graph) in graphs.iter().enumerate() {
            let of_kind = |kind| graph.nodes().filter(move |node| node.kind() == kind);
            let libraries: FxHashSet<&str> = of_kind(NodeKind::Dependency).map(Node::key).collect();
            for package in of_kind(NodeKind::Package).filter(|&package| !is_specimen(package)) {
                let Some(key) = published_as(package) else { continue };
                let is_doubtful = libraries.contains(&*key);
                by_key.entry(key).or_default().push(Publisher { member, package: package.index, is_doubtful });
            }
        }
        Self(by_key)
    }

    /// What a node of the `user` stands for in the other members. Its own linker has ruled out its own packages.
    pub fn source_of(&self, node: Node, user: usize) -> Source {
        if node.kind() != NodeKind::Dependency {
            return Source::Itself;
        }
        let named = self.0.get(node.key()).into_iter().flatten();
        let others: Vec<Publisher> = named.copied().filter(|publisher| publisher.member != user).collect();
        match others[..] {
            [] => Source::Itself,
            [only] if !only.is_doubtful => Source::Package(only),
            _ => Source::OneOf(others),
        }
    }
}

fn is_specimen(package: Node) -> bool {
    let directory = package.file().map_or("", |file| paths::parent(file.path()));
    paths::is_test_data(directory) || directory.split('/').any(|name| SHOWCASES.contains(&name))
}

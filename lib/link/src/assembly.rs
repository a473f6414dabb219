//! Pours declarations and fragments into the tables of a graph.

use std::collections::{BTreeMap, hash_map::Entry};

use forge_parse::{Parsed, Str, words};
use forge_records::{
    Adapter,
    graph::{
        Builder, Diagnostic, EdgeKind, Evidence, FileId, Graph, Limitation, Location, Metadata, NewEdge, NewNode,
        NodeId, NodeKind, Position,
    },
    paths,
};
use rustc_hash::FxHashMap;

use crate::{Fragment, Repository, fragment::LinkedNode, http::Traffic};

pub struct Assembly<'a> {
    repository: &'a Repository<'a>,
    builder: Builder,
    traffic: Traffic,
    /// Whether some path looks like the id of another kind of node.
    has_odd_paths: bool,
    /// Each linked node by its file and key, with how many asked for that key.
    linked: FxHashMap<(Option<FileId>, String), (NodeId, u32)>,
}

impl<'a> Assembly<'a> {
    /// Adds the nodes that [`Repository`] has numbered, in its order.
    pub fn new(repository: &'a Repository<'a>, parsed: &Parsed) -> Self {
        let mut builder = Builder::new(parsed.origin.clone());
        let terms = parsed.files.iter().map(|file| file.facts.terms.len()).sum();
        builder.reserve(repository.node_count() * 9 / 8, repository.node_count(), terms);
        for file in &parsed.files {
            let id = builder.file(&file.record, file.facts.status());
            builder.terms(id, &file.facts.terms, &words::path_terms(&file.record.path));
            builder.diagnostics.extend(file.facts.problems.iter().map(|problem| problem.in_file(&file.record.path)));
        }
        for skipped in &parsed.skipped {
            builder.skipped(skipped);
            builder.diagnostics.extend(skipped.warning());
        }
        let has_odd_paths = parsed.files.iter().any(|file| file.record.path.contains(['#', ':']));
        let (traffic, linked) = Default::default();
        let mut assembly = Self { repository, builder, traffic, has_odd_paths, linked };
        repository.files().for_each(|file| assembly.add_file(file));
        (0..repository.manifest.components.len()).for_each(|index| assembly.add_component(index));
        repository.files().for_each(|file| assembly.add_declarations(file));
        assembly
    }

    pub fn merge(&mut self, fragments: Vec<Fragment>) {
        self.builder.reserve(0, fragments.iter().map(|fragment| fragment.edges.len() + fragment.nodes.len()).sum(), 0);
        for mut fragment in fragments {
            fragment.count_unresolved();
            let mut ids = Vec::with_capacity(fragment.nodes.len());
            for node in fragment.nodes {
                let parent = node.parent.map(|parent| Fragment::local_index(parent).map_or(parent, |index| ids[index]));
                ids.push(self.add_linked(LinkedNode { parent, ..node }));
            }
            let moved = |node| Fragment::local_index(node).map_or(node, |index| ids[index]);
            for edge in fragment.edges {
                self.builder.edge(&NewEdge { from: moved(edge.from), to: moved(edge.to), ..edge });
            }
            for mut entry in fragment.unresolved {
                entry.candidates.iter_mut().for_each(|candidate| *candidate = moved(*candidate));
                self.builder.unresolved(moved(entry.from), &entry.name, entry.reason, entry.count, &entry.candidates);
            }
            for (severity, code, file, message) in fragment.diagnostics {
                let file = file.map(|file| self.repository.path(file).to_owned());
                self.builder.diagnostics.push(Diagnostic { code: code.to_owned(), severity, message, file });
            }
            self.traffic.absorb(fragment.traffic, moved);
        }
    }

    /// The endpoints and requests of the fragments so far.
    pub fn take_traffic(&mut self) -> Traffic {
        std::mem::take(&mut self.traffic)
    }

    pub fn finish(mut self, adapters: BTreeMap<Adapter, String>, limitations: Vec<Limitation>) -> Graph {
        self.builder.diagnostics.sort_by(|a, b| a.file.cmp(&b.file));
        self.builder.diagnostics.dedup();
        self.builder.limitations = limitations;
        self.builder.finish(adapters)
    }

    fn add_file(&mut self, file: FileId) {
        let location = Location::new(Position { line: 1, column: 1 }, 1, self.repository.facts(file).lines);
        let name = paths::file_name(self.repository.path(file));
        let node = NewNode::new(NodeKind::File, "", name, Evidence::SYNTACTIC);
        self.builder.node(&NewNode { file: Some(file), location: Some(location), ..node });
        if let Some(component) = self.repository.component_index(file) {
            self.contain(self.repository.component_node(component), file.node(), Evidence::DECLARED);
        }
    }

    fn add_component(&mut self, index: usize) {
        let component = &self.repository.manifest.components[index];
        let key = format!("component:{}", component.id);
        let metadata = Metadata::from_iter([
            ("root".to_owned(), component.root.0.clone().into()),
            ("adapters".to_owned(), component.adapters.iter().map(<&str>::from).collect()),
        ]);
        let node = NewNode::new(NodeKind::Component, &key, &component.id, Evidence::DECLARED);
        self.add(NewNode { component: Some(index), metadata: Some(&metadata), ..node });
    }

    fn add_declarations(&mut self, file: FileId) {
        let (facts, path) = (self.repository.facts(file), self.repository.path(file));
        for declaration in &facts.declarations {
            let metadata: Option<Metadata> = (declaration.metadata != Str::EMPTY)
                .then(|| serde_json::from_str(&facts[declaration.metadata]).ok())
                .flatten();
            let node = self.add(NewNode {
                kind: declaration.kind,
                symbol_kind: declaration.symbol_kind,
                file: Some(file),
                component: None,
                key: if declaration.key == Str::EMPTY { "<default>" } else { &facts[declaration.key] },
                name: if declaration.name == Str::EMPTY { name_from_path(path) } else { &facts[declaration.name] },
                signature: &facts[declaration.signature],
                location: Some(declaration.location),
                evidence: Evidence::SYNTACTIC,
                metadata: metadata.as_ref(),
            });
            self.contain(self.repository.owner(file, declaration.parent), node, Evidence::SYNTACTIC);
        }
    }

    fn add_linked(&mut self, mut node: LinkedNode) -> NodeId {
        if let Some(key) = self.key_apart_from_paths(node.file, &node.key) {
            node.key = key;
        }
        let vacancy = loop {
            match self.linked.entry((node.file, node.key.clone())) {
                Entry::Vacant(vacancy) => break vacancy,
                Entry::Occupied(taken) if node.file.is_none() => return taken.get().0,
                Entry::Occupied(mut taken) => {
                    taken.get_mut().1 += 1;
                    node.key = format!("{}~{}", node.key, taken.get().1);
                }
            }
        };
        let id = self.builder.node(&NewNode {
            file: node.file,
            location: node.location,
            metadata: Some(&node.metadata),
            ..NewNode::new(node.kind, &node.key, &node.name, node.evidence)
        });
        vacancy.insert((id, 1));
        if let Some(parent) = node.parent.or(node.file.map(FileId::node)) {
            self.contain(parent, id, Evidence::SYNTACTIC);
        }
        id
    }

    fn add(&mut self, node: NewNode) -> NodeId {
        let key = self.key_apart_from_paths(node.file, node.key);
        self.builder.node(&NewNode { key: key.as_deref().unwrap_or(node.key), ..node })
    }

    /// Another key, if a file's path is the id that this one gives, as `a.ts#f` or `component:web` could be.
    fn key_apart_from_paths(&self, file: Option<FileId>, key: &str) -> Option<String> {
        let id = |key: &str| file.map_or(key.to_owned(), |file| format!("{}#{key}", self.repository.path(file)));
        let is_taken = |key: &str| self.has_odd_paths && self.repository.file_at(&id(key)).is_some();
        is_taken(key).then(|| (1..).map(|count| key.to_owned() + &"~".repeat(count)).find(|key| !is_taken(key)))?
    }

    fn contain(&mut self, from: NodeId, to: NodeId, evidence: Evidence) {
        let position = Position::default();
        self.builder.edge(&NewEdge { kind: EdgeKind::Contains, from, to, position, evidence, metadata: None });
    }
}

/// The file's stem or, for an `index` file, its directory's name.
fn name_from_path(path: &str) -> &str {
    match paths::stem(path) {
        "index" if path.contains('/') => paths::file_name(paths::parent(path)),
        stem => stem,
    }
}

//! The rows that a file gives before it is linked: the file, its words, its declarations and what contains them.

use std::borrow::Cow;

use forge_parse::{Str, words};
use forge_records::{
    graph::{
        Builder, EdgeKind, Evidence, FileId, Location, Metadata, NewEdge, NewNode, NodeId, NodeKind, Position,
        metadata_text,
    },
    paths,
    scan::FileRecord,
};
use itertools::Itertools;

use crate::{Repository, changes::State};

/// Fills a layer with the rows of the changed files, and the containment in all that are to be linked.
pub fn of_files(repository: &Repository, ids: &Ids) -> Builder {
    let (changes, mut layer) = (repository.changes, Builder::default());
    let changed: Vec<FileId> = changes.files_that_are(State::Changed).collect();
    let nodes = changed.iter().map(|&file| 1 + repository.declaration_nodes(file).len()).sum();
    layer.reserve(nodes, nodes);
    for &file in &changed {
        add_file(repository, file, &mut layer);
    }
    add_components(repository, ids, &mut layer);
    for &file in &changed {
        add_declarations(repository, ids, file, &mut layer);
    }
    for file in changed.into_iter().chain(changes.files_that_are(State::Stale)) {
        let nodes = repository.declaration_nodes(file);
        for (declaration, id) in repository.parsed.facts(file).declarations.iter().zip(nodes.clone()) {
            let parent = declaration.parent.map_or(file.node(), |parent| NodeId(nodes.start + parent.0));
            layer.edge(containment(parent, NodeId(id), Evidence::SYNTACTIC));
        }
    }
    layer
}

/// Whether each component has other files than in the base, so that its edges to them are made anew.
pub fn changed_components(repository: &Repository) -> Vec<bool> {
    let changes = repository.changes;
    let mut is_changed = vec![changes.base.tables.node_count() == 0; repository.manifest.components.len()];
    for file in changes.files_that_are(State::Changed).filter(|file| changes.former_ids[file.index()].is_none()) {
        if let Some(component) = repository.component_index(file) {
            is_changed[component] = true;
        }
    }
    for former in changes.present_ids.iter().positions(Option::is_none) {
        if let Some(component) = changes.base.tables.component_of(FileId(former as u32)) {
            is_changed[component] = true;
        }
    }
    is_changed
}

pub fn containment(from: NodeId, to: NodeId, evidence: Evidence) -> NewEdge<'static> {
    NewEdge { kind: EdgeKind::Contains, from, to, position: Position::default(), evidence, metadata: "" }
}

fn add_file(repository: &Repository, file: FileId, layer: &mut Builder) {
    let (record, facts) = (&repository.parsed.scan.files[file.index()], repository.parsed.facts(file));
    layer.file(file, record, facts.status());
    layer.terms(file, facts.terms.clone(), &words::path_terms(&record.path));
    let location = Some(Location::new(Position { line: 1, column: 1 }, 1, facts.lines));
    let node = NewNode::new(NodeKind::File, "", paths::file_name(&record.path), Evidence::SYNTACTIC);
    layer.node(
        file.node(),
        &NewNode { file: Some(file), component: repository.component_index(file), location, ..node },
    );
}

pub fn add_components(repository: &Repository, ids: &Ids, layer: &mut Builder) {
    let is_changed = changed_components(repository);
    for (index, component) in repository.manifest.components.iter().enumerate().filter(|&(index, _)| is_changed[index])
    {
        let key = format!("component:{}", component.id);
        let key = ids.apart_from_paths(None, &key);
        let metadata = metadata_text(&Metadata::from_iter([
            ("root".to_owned(), component.root.0.clone().into()),
            ("adapters".to_owned(), component.adapters.iter().map(<&str>::from).collect()),
        ]));
        let node = NewNode::new(NodeKind::Component, &key, &component.id, Evidence::DECLARED);
        layer.node(repository.component_node(index), &NewNode { component: Some(index), metadata: &metadata, ..node });
    }
    if !is_changed.contains(&true) {
        return;
    }
    for file in (0..repository.file_count() as u32).map(FileId) {
        if let Some(index) = repository.component_index(file).filter(|&index| is_changed[index]) {
            layer.edge(containment(repository.component_node(index), file.node(), Evidence::DECLARED));
        }
    }
}

fn add_declarations(repository: &Repository, ids: &Ids, file: FileId, layer: &mut Builder) {
    let (facts, path, component) =
        (repository.parsed.facts(file), repository.path(file), repository.component_index(file));
    for (declaration, id) in facts.declarations.iter().zip(repository.declaration_nodes(file)) {
        let key = if declaration.key == Str::EMPTY { "<default>" } else { &facts[declaration.key] };
        let node = NewNode {
            kind: declaration.kind,
            symbol_kind: declaration.symbol_kind,
            file: Some(file),
            component,
            key: &ids.apart_from_paths(Some(path), key),
            name: if declaration.name == Str::EMPTY { name_from_path(path) } else { &facts[declaration.name] },
            signature: &facts[declaration.signature],
            location: Some(declaration.location),
            evidence: Evidence::SYNTACTIC,
            metadata: &facts[declaration.metadata],
        };
        layer.node(NodeId(id), &node);
    }
}

/// Keeps the printed ids of nodes apart from the paths of files, which are ids too.
pub struct Ids<'a> {
    /// The paths that look like the id of another kind of node, as `a.ts#f` and `component:web` do.
    pub odd_paths: Vec<&'a str>,
}

impl<'a> Ids<'a> {
    pub fn new(files: &'a [FileRecord]) -> Self {
        let is_odd = |path: &&str| memchr::memchr2(b'#', b':', path.as_bytes()).is_some();
        Self { odd_paths: files.iter().map(|file| &*file.path).filter(is_odd).collect() }
    }

    /// The key, with as many `~` as make the id unlike every path.
    pub fn apart_from_paths<'k>(&self, file: Option<&str>, key: impl Into<Cow<'k, str>>) -> Cow<'k, str> {
        let id = |key: &str| file.map_or(key.to_owned(), |path| format!("{path}#{key}"));
        let mut key = key.into();
        while !self.odd_paths.is_empty() && self.odd_paths.binary_search(&&*id(&key)).is_ok() {
            key.to_mut().push('~');
        }
        key
    }
}

/// The file's stem or, for an `index` file, its directory's name.
fn name_from_path(path: &str) -> &str {
    match paths::stem(path) {
        "index" if path.contains('/') => paths::file_name(paths::parent(path)),
        stem => stem,
    }
}

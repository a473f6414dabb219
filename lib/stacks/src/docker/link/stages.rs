//! The stages of every Dockerfile, with what they start from and copy.

use std::collections::{BTreeMap, BTreeSet};

use forge_link::{Fragment, LinkedNode, Repository};
use forge_parse::Facts;
use forge_records::{
    graph::{EdgeKind, Evidence, FileId, NodeId, NodeKind},
    paths,
};
use rustc_hash::FxHashMap;

use super::{image_node, sources::Sources};
use crate::docker::parse::dockerfile::Dockerfile;

pub struct Stages<'a>(BTreeMap<FileId, Recipe<'a>>);

struct Recipe<'a> {
    directory: &'a str,
    facts: &'a Facts,
    dockerfile: &'a Dockerfile,
    /// One for each stage.
    nodes: Vec<NodeId>,
    by_name: FxHashMap<&'a str, NodeId>,
    /// The directories that services build it in.
    contexts: BTreeSet<String>,
}

impl<'a> Stages<'a> {
    pub fn new(repository: &Repository<'a>, fragment: &mut Fragment) -> Self {
        let recipe = |file| {
            let facts = repository.facts(file);
            let dockerfile: &Dockerfile = facts.body()?;
            let (nodes, by_name, contexts) = Default::default();
            let directory = paths::parent(repository.path(file));
            let mut recipe = Recipe { directory, facts, dockerfile, nodes, by_name, contexts };
            recipe.link(file, fragment);
            Some((file, recipe))
        };
        Self(repository.files_with::<Dockerfile>().into_iter().filter_map(recipe).collect())
    }

    /// The stage with a name, or else the last.
    pub fn target(&self, file: FileId, name: Option<&str>) -> Option<NodeId> {
        let recipe = self.0.get(&file)?;
        name.map_or(recipe.nodes.last(), |name| recipe.by_name.get(&*name.to_lowercase())).copied()
    }

    /// Notes that a service builds the file in `context`. Returns the paths that it then copies.
    pub fn build_in(&mut self, file: FileId, context: &str) -> Vec<String> {
        let Some(Recipe { facts, dockerfile, contexts, .. }) = self.0.get_mut(&file) else { return Vec::new() };
        contexts.insert(context.to_owned());
        let copied = dockerfile.stages.iter().flat_map(|stage| &stage.copied_paths);
        copied.filter_map(|&(path, _)| paths::join(context, &facts[path])).collect()
    }

    pub fn link_copied_paths(&self, sources: &mut Sources, fragment: &mut Fragment) {
        for (&file, recipe) in &self.0 {
            for (stage, &from) in recipe.dockerfile.stages.iter().zip(&recipe.nodes) {
                for &(path, position) in &stage.copied_paths {
                    let mut find = |context: &str| sources.copied(file, context, &recipe.facts[path]).to_vec();
                    let (found, evidence): (BTreeSet<NodeId>, _) = if recipe.contexts.is_empty() {
                        // With no service to say, the context is usually the file's own directory or the root.
                        let found = [recipe.directory, ""].into_iter().map(find).find(|found| !found.is_empty());
                        (found.into_iter().flatten().collect(), Evidence::INFERRED)
                    } else {
                        (recipe.contexts.iter().flat_map(|context| find(context)).collect(), Evidence::DECLARED)
                    };
                    for to in found {
                        fragment.edge(EdgeKind::CopiesFrom, from, to, position, evidence);
                    }
                }
            }
        }
    }
}

impl Recipe<'_> {
    fn link(&mut self, file: FileId, fragment: &mut Fragment) {
        let facts = self.facts;
        for (index, stage) in self.dockerfile.stages.iter().enumerate() {
            let name =
                if facts[stage.name].is_empty() { format!("stage-{index}") } else { facts[stage.name].to_owned() };
            let (base, position) = (&facts[stage.base.0], stage.base.1);
            let ports: Vec<&str> = stage.ports.iter().map(|&port| &facts[port]).collect();
            let node = LinkedNode::new(NodeKind::BuildStage, format!("stage:{name}"), name, Evidence::DECLARED);
            let node = fragment.node(node.in_file(file, Some(stage.location)).with("base", base).with("ports", ports));
            // Only an earlier stage can be a base.
            if let Some(base) = self.source(base, fragment) {
                fragment.edge(EdgeKind::BuildsFrom, node, base, position, Evidence::DECLARED);
            }
            self.nodes.push(node);
            self.by_name.insert(&facts[stage.name], node);
        }
        for (stage, &node) in self.dockerfile.stages.iter().zip(&self.nodes) {
            for &(name, position) in &stage.copied_stages {
                let source = match facts[name].parse::<usize>() {
                    Ok(index) => self.nodes.get(index).copied(),
                    Err(_) => self.source(&facts[name], fragment),
                };
                if let Some(source) = source {
                    fragment.edge(EdgeKind::CopiesFrom, node, source, position, Evidence::DECLARED);
                }
            }
        }
    }

    /// The stage or image with a name.
    fn source(&self, name: &str, fragment: &mut Fragment) -> Option<NodeId> {
        let stage = self.by_name.get(&*name.to_lowercase()).copied();
        (!matches!(name, "" | "scratch")).then(|| stage.unwrap_or_else(|| image_node(fragment, name)))
    }
}

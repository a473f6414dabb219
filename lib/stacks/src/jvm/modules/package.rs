//! What Maven and Gradle have in common, and the nodes and edges that it gives.

use std::cmp::Reverse;

use forge_link::{Fragment, LinkedNode};
use forge_records::{
    Adapter,
    graph::{EdgeKind, Evidence, FileId, Location, Metadata, NodeId, NodeKind, Position},
};
use rustc_hash::FxHashMap;

/// A Maven or Gradle project.
pub struct Package<'a> {
    pub tool: Adapter,
    pub file: FileId,
    pub location: Option<Location>,
    pub directory: String,
    pub artifact: Artifact,
    /// Whether its build makes an application of it.
    pub is_application: bool,
    /// The directories of the modules that a POM gathers.
    pub members: Vec<String>,
    pub needs: Vec<Need<'a>>,
}

/// A part that is not known is empty.
#[derive(Clone, Default)]
pub struct Artifact {
    pub group: String,
    pub name: String,
    pub version: String,
}

pub struct Need<'a> {
    pub target: Target,
    pub relation: Relation,
    /// A Maven scope or a Gradle configuration.
    pub scope: &'a str,
    /// `None` if another file than the package's own declares it.
    pub position: Option<Position>,
}

pub enum Target {
    /// By its index among all packages.
    Package(usize),
    Artifact(Artifact),
    /// A file that the build reads.
    File(FileId),
    Unknown {
        name: String,
        reason: &'static str,
        candidates: Vec<usize>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Relation {
    Parent,
    /// It is on the class path.
    Library,
    /// Only the build needs it.
    Build,
}

/// Finds packages by their coordinates.
pub struct Index(FxHashMap<String, Vec<(usize, String, String)>>);

impl Index {
    pub fn new(packages: &[Package]) -> Self {
        let mut by_name: FxHashMap<String, Vec<_>> = FxHashMap::default();
        for (index, Package { artifact, directory, .. }) in packages.iter().enumerate() {
            by_name.entry(artifact.name.clone()).or_default().push((index, artifact.group.clone(), directory.clone()));
        }
        Self(by_name)
    }

    /// The packages that publish the artifact. A repository can hold several copies of a project, so only those
    /// that share the most directories with `near` count.
    pub fn find(&self, artifact: &Artifact, near: &str) -> Vec<usize> {
        let named = self.0.get(&artifact.name).into_iter().flatten().filter(|(_, group, _)| *group == artifact.group);
        let shared = |directory: &str| directory.split('/').zip(near.split('/')).take_while(|(a, b)| a == b).count();
        let mut found: Vec<_> =
            named.map(|(index, _, directory)| (Reverse(shared(directory)), directory, *index)).collect();
        found.sort_unstable();
        found.dedup_by_key(|(_, directory, _)| *directory);
        found.iter().take_while(|it| it.0 == found[0].0).map(|it| it.2).collect()
    }

    /// The packages that the coordinates could name, whatever the values of their properties.
    fn resembling(&self, artifact: &Artifact) -> Vec<usize> {
        let fits = |pattern: &str, text: &str| match pattern.split_once('$') {
            Some((start, _)) => text.starts_with(start),
            None => text == pattern,
        };
        let named = self.0.iter().filter(|(name, _)| fits(&artifact.name, name)).flat_map(|(_, packages)| packages);
        let mut found: Vec<usize> = named.filter(|(_, group, _)| fits(&artifact.group, group)).map(|it| it.0).collect();
        found.sort_unstable();
        found
    }
}

/// Turns each need of an artifact that the repository itself builds into a need of that package.
pub fn find_local_artifacts(packages: &mut [Package]) {
    let index = Index::new(packages);
    for package in packages {
        for need in &mut package.needs {
            let Target::Artifact(artifact) = &need.target else { continue };
            let unknown = |reason, candidates| Target::Unknown { name: artifact.name.clone(), reason, candidates };
            need.target = match index.find(artifact, &package.directory) {
                found if found.len() == 1 => Target::Package(found[0]),
                found if found.len() > 1 => unknown("ambiguous", found),
                _ if artifact.group.contains('$') || artifact.name.contains('$') => {
                    unknown("unknown-property", index.resembling(artifact))
                }
                _ => continue,
            };
        }
    }
}

pub fn link<'a>(packages: &[Package]) -> Fragment<'a> {
    let mut fragment = Fragment::default();
    let nodes: Vec<NodeId> = packages.iter().map(|package| fragment.node(package_node(package))).collect();
    let mut libraries = FxHashMap::default();
    for (package, &from) in packages.iter().zip(&nodes) {
        for need in &package.needs {
            let (to, version) = match &need.target {
                Target::Package(index) => (nodes[*index], ""),
                Target::File(file) => (file.node(), ""),
                Target::Artifact(Artifact { group, name, version }) => {
                    let node = libraries.entry((group, name)).or_insert_with(|| {
                        let (key, name) = (format!("dependency:maven:{group}:{name}"), format!("{group}:{name}"));
                        fragment.node(LinkedNode::new(NodeKind::Dependency, key, name, Evidence::DECLARED))
                    });
                    (*node, &**version)
                }
                Target::Unknown { name, reason, candidates } => {
                    let candidates: Vec<NodeId> = candidates.iter().map(|&index| nodes[index]).collect();
                    fragment.unresolved(from, name.clone(), reason, &candidates);
                    continue;
                }
            };
            if from != to {
                let metadata = known([("relation", need.relation.into()), ("scope", need.scope), ("version", version)]);
                fragment.edge(EdgeKind::DependsOn, from, to, need.position, Evidence::DECLARED).metadata =
                    Some(metadata.into());
            }
        }
    }
    fragment
}

fn package_node(package: &Package) -> LinkedNode {
    let Artifact { group, name, version } = &package.artifact;
    let mut node = LinkedNode::new(NodeKind::Package, format!("package:{name}"), name, Evidence::DECLARED);
    node.metadata = known([("tool", package.tool.into()), ("group", group), ("version", version)]);
    if !package.members.is_empty() {
        node = node.with("modules", package.members.clone());
    }
    node.in_file(package.file, package.location)
}

fn known<const COUNT: usize>(fields: [(&str, &str); COUNT]) -> Metadata {
    let known = fields.into_iter().filter(|(_, value)| !value.is_empty() && !value.contains('$'));
    known.map(|(name, value)| (name.to_owned(), value.into())).collect()
}

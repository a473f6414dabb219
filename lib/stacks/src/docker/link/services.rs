//! The nodes and edges of one Compose project.

use std::collections::{BTreeMap, BTreeSet};

use forge_link::{Fragment, LinkedNode, Repository, http::DeployedService};
use forge_records::{
    graph::{EdgeKind, Evidence, NodeId, NodeKind},
    paths,
};

use super::{
    image_node,
    project::{Project, Service, Value},
    sources::Sources,
    stages::Stages,
};
use crate::docker::parse::compose::Field;

struct Linker<'r, 'a> {
    repository: &'r Repository<'a>,
    project: &'r Project<'a>,
    fragment: &'r mut Fragment<'a>,
    nodes: BTreeMap<(NodeKind, &'a str), NodeId>,
}

/// A service with its node.
type Member<'r, 'a> = (NodeId, &'r Service<'a>);

/// Returns the services that requests can reach.
pub fn link<'a>(
    repository: &Repository<'a>,
    project: &Project<'a>,
    stages: &mut Stages,
    sources: &mut Sources,
    fragment: &mut Fragment<'a>,
) -> Vec<DeployedService> {
    let profiles = repository.manifest.scenario.as_ref().and_then(|scenario| scenario.profiles.as_deref());
    let is_active = |service: &Service| {
        let own = service.texts(Field::Profile);
        own.is_empty() || profiles.into_iter().flatten().any(|active| &**active == "*" || own.contains(&&**active))
    };
    let mut linker = Linker { repository, project, fragment, nodes: BTreeMap::new() };
    for (&name, service) in &project.services {
        let node = linker.fragment.node(service_node(name, service).with("active", is_active(service)));
        linker.nodes.insert((NodeKind::ContainerService, name), node);
    }
    project.networks.keys().for_each(|name| _ = linker.resource(NodeKind::Network, name));
    project.volumes.keys().for_each(|name| _ = linker.resource(NodeKind::Volume, name));

    let mut deployed = Vec::new();
    for (&name, service) in &project.services {
        let member = (linker.nodes[&(NodeKind::ContainerService, name)], service);
        linker.link_dependencies(member);
        linker.link_networks(member);
        let mut code = linker.link_build(member, stages, sources);
        code.push(linker.link_mounts(member, sources));
        // Unless the scenario chooses profiles, any service may be the one that is meant.
        if profiles.is_none() || is_active(service) {
            deployed.push(linker.deployed(name, service, code));
        }
    }
    deployed
}

fn service_node(name: &str, service: &Service) -> LinkedNode {
    let mut node = LinkedNode::new(NodeKind::ContainerService, format!("service:{name}"), name, Evidence::DECLARED);
    for (name, field) in [("image", Field::Image), ("containerName", Field::ContainerName), ("target", Field::Target)] {
        node.metadata.extend(service.one(field).map(|value| (name.to_owned(), value.text.into())));
    }
    for (name, field) in [("ports", Field::Port), ("expose", Field::Expose), ("profiles", Field::Profile)] {
        node.metadata.extend(service.one(field).map(|_| (name.to_owned(), service.texts(field).into())));
    }
    node.metadata
        .extend(build_context(service).map(|it| ("context".to_owned(), if it.is_empty() { "." } else { &it }.into())));
    node.in_file(service.file, Some(service.location))
}

/// The directory that the service is built in, if that is in the repository.
fn build_context(service: &Service) -> Option<String> {
    let build = service.one(Field::Build)?;
    service
        .one(Field::Context)
        .map_or_else(|| Some(build.base.clone()), |context| local_path(&context.base, context.text))
}

fn local_path(base: &str, path: &str) -> Option<String> {
    paths::join(base, path).filter(|_| !path.is_empty() && !path.starts_with(['/', '~']) && !path.contains('$'))
}

impl<'a> Linker<'_, 'a> {
    fn link_dependencies(&mut self, member @ (node, service): Member<'_, 'a>) {
        let mut needed: BTreeMap<&str, &Value> = BTreeMap::new();
        for field in [Field::DependsOn, Field::Link, Field::VolumesFrom, Field::NetworkMode] {
            for value in service.all(field) {
                let name = match field {
                    Field::NetworkMode => value.text.strip_prefix("service:"),
                    _ => value.text.split(':').next().filter(|_| !value.text.starts_with("container:")),
                };
                name.into_iter().for_each(|name| _ = needed.entry(name).or_insert(value));
            }
        }
        for (name, value) in needed {
            match self.nodes.get(&(NodeKind::ContainerService, name)) {
                Some(&other) => self.edge(EdgeKind::DependsOn, member, other, Some(value)),
                None => self.fragment.unresolved(node, name, "unknown-service", &[]),
            }
        }
        for file in service.files.iter().filter(|&&file| file != service.file) {
            self.edge(EdgeKind::References, member, file.node(), None);
        }
    }

    fn link_networks(&mut self, member @ (_, service): Member<'_, 'a>) {
        let is_on_default = service.one(Field::Network).is_none() && service.one(Field::NetworkMode).is_none();
        for value in service.all(Field::Network).map(Some).chain(is_on_default.then_some(None)) {
            let network = self.resource(NodeKind::Network, value.map_or("default", |value| value.text));
            self.edge(EdgeKind::ConnectsTo, member, network, value);
        }
    }

    /// Returns the groups of paths that hold the code that is built.
    fn link_build(
        &mut self,
        member @ (node, service): Member<'_, 'a>,
        stages: &mut Stages,
        sources: &Sources,
    ) -> Vec<Vec<String>> {
        let build = service.one(Field::Build);
        if let Some(image) = service.one(Field::Image).filter(|image| !image.text.is_empty()) {
            let to = image_node(self.fragment, image.text);
            self.edge(if build.is_some() { EdgeKind::Builds } else { EdgeKind::BuildsFrom }, member, to, Some(image));
        }
        let Some(context) = build_context(service) else {
            build.into_iter().for_each(|_| self.fragment.unresolved(node, "context", "unknown-context", &[]));
            return Vec::new();
        };
        let mut code = vec![vec![context.clone()]];
        let mut directory = &*context;
        let name = service.one(Field::Dockerfile).map_or("Dockerfile", |value| value.text);
        match local_path(&context, name).and_then(|path| self.repository.file_at(&path)) {
            _ if service.one(Field::InlineDockerfile).is_some() => {}
            Some(file) => {
                let target = stages.target(file, service.one(Field::Target).map(|value| value.text));
                for to in [file.node()].into_iter().chain(target) {
                    self.edge(EdgeKind::Builds, member, to, build);
                }
                code.insert(0, stages.build_in(file, &context));
                // A workspace is built from its root, with a Dockerfile in each of its members.
                let own = paths::parent(self.repository.path(file));
                if paths::within(&context, own).is_some_and(|below| !below.is_empty()) {
                    directory = own;
                    code.insert(0, vec![own.to_owned()]);
                }
            }
            None => self.fragment.unresolved(node, name, "missing-dockerfile", &[]),
        }
        for component in BTreeSet::from_iter([&*context, directory].into_iter().filter_map(|it| sources.component(it)))
        {
            self.edge(EdgeKind::Builds, member, component, build);
        }
        code
    }

    /// Returns the paths of the repository that are mounted.
    fn link_mounts(&mut self, member @ (_, service): Member<'_, 'a>, sources: &mut Sources) -> Vec<String> {
        let mut mounted = Vec::new();
        for value in service.all(Field::Mount).filter(|value| !value.text.is_empty()) {
            if value.text.starts_with('.') {
                mounted.extend(local_path(&value.base, value.text).map(|path| (path, value)));
            } else {
                let volume = self.resource(NodeKind::Volume, value.text);
                self.edge(EdgeKind::Mounts, member, volume, Some(value));
            }
        }
        let configs = service.all(Field::Config);
        mounted.extend(configs.filter_map(|value| Some((self.project.configs.get(value.text)?.clone(), value))));
        for (path, value) in &mounted {
            for &to in sources.nodes(path.clone()) {
                self.edge(EdgeKind::Mounts, member, to, Some(value));
            }
        }
        mounted.into_iter().map(|(path, _)| path).collect()
    }

    fn deployed(&self, name: &str, service: &Service, sources: Vec<Vec<String>>) -> DeployedService {
        let aliases =
            [Field::ContainerName, Field::Hostname, Field::Alias].into_iter().flat_map(|it| service.texts(it));
        // A port is `address:published:target`, of which only the target is required.
        let ports =
            |field, place| service.all(field).filter_map(move |port| port.text.rsplit(':').nth(place)?.parse().ok());
        DeployedService {
            project: paths::parent(self.repository.path(self.project.first_file)).to_owned(),
            names: [name].into_iter().chain(aliases).map(str::to_ascii_lowercase).collect(),
            image: service.one(Field::Image).map_or("", |image| image.text).to_owned(),
            published_ports: ports(Field::Port, 1).collect(),
            ports: ports(Field::Port, 0).chain(ports(Field::Expose, 0)).collect(),
            sources,
        }
    }

    /// The node of a network or volume. One that is only used, as the default network is, has no location.
    fn resource(&mut self, kind: NodeKind, name: &'a str) -> NodeId {
        *self.nodes.entry((kind, name)).or_insert_with(|| {
            let declared =
                if kind == NodeKind::Network { &self.project.networks } else { &self.project.volumes }.get(name);
            let node = LinkedNode::new(kind, format!("{kind}:{name}"), name, Evidence::DECLARED);
            self.fragment
                .node(node.in_file(declared.map_or(self.project.first_file, |it| it.0), declared.map(|it| it.1)))
        })
    }

    fn edge(&mut self, kind: EdgeKind, (from, service): Member, to: NodeId, cause: Option<&Value>) {
        let position = cause.filter(|value| value.file == service.file).map(|value| value.position);
        self.fragment.edge(kind, from, to, position, Evidence::DECLARED);
    }
}

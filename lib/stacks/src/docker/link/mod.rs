//! Containers: the stages of Dockerfiles, and the services of Compose projects. All of it is only what the files
//! declare.

mod project;
mod services;
mod sources;
mod stages;

use forge_link::{Fragment, Limitations, LinkedNode, Repository};
use forge_records::{
    Adapter,
    graph::{Evidence, NodeId, NodeKind, Resolution},
};

use self::{sources::Sources, stages::Stages};

pub const LIMITATIONS: Limitations = &[
    (
        Adapter::Docker,
        "Services and stages are as declared: nothing shows that they run, are healthy or exchange traffic.",
    ),
    (
        Adapter::Docker,
        "Environment files and build arguments are not read: a variable has its default or stays unknown.",
    ),
];

pub fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    let mut fragment = Fragment::default();
    let mut sources = Sources::new(repository);
    let mut stages = Stages::new(repository, &mut fragment);
    for project in project::load_all(repository, &mut fragment) {
        let services = services::link(repository, &project, &mut stages, &mut sources, &mut fragment);
        fragment.traffic.services.extend(services);
    }
    stages.link_copied_paths(&mut sources, &mut fragment);
    vec![fragment]
}

/// An image is one node, whichever files name it.
fn image_node(fragment: &mut Fragment, name: &str) -> NodeId {
    let evidence = Evidence::DECLARED.with(if name.contains('$') { Resolution::Partial } else { Resolution::Complete });
    fragment.node(LinkedNode::new(NodeKind::Image, format!("image:{name}"), name, evidence))
}

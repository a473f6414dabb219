//! Joins the facts of all files into a graph. Start at [`link`].

use forge_link::{Linkers, http::Traffic};
use forge_parse::Parsed;
use forge_records::graph::{Graph, Node};

use crate::STACKS;

/// Equal facts give an equal graph, whatever the number of threads.
pub fn link(parsed: &Parsed) -> Graph {
    linkers().link(parsed, Traffic::default())
}

/// Those of all stacks.
pub fn linkers() -> Linkers {
    Linkers {
        all: STACKS.iter().flat_map(|stack| stack.linkers).collect(),
        hostings: STACKS.iter().filter_map(|stack| stack.hosting.as_ref()).collect(),
        published_as,
    }
}

/// Maven and Gradle share one registry, and only their packages have a group.
fn published_as(package: Node) -> Option<String> {
    let (metadata, name) = (package.metadata(), package.name());
    match metadata.get("group") {
        _ if metadata.contains_key("unnamed") => None,
        Some(group) => Some(format!("dependency:maven:{}:{name}", group.as_str()?)),
        None => Some(format!("dependency:{}:{name}", metadata.get("tool")?.as_str()?)),
    }
}

//! The frameworks that a repository depends on and that no linker follows. Start at [`in_use`].

use forge_records::{
    Adapter,
    graph::{Graph, Limitation, NodeKind},
};

use crate::STACKS;

/// Frameworks of one stack that leave the same gap in the map.
pub struct Unfollowed {
    pub adapter: Adapter,
    /// Such as `routes`.
    pub missing: &'static str,
    /// Each name, with the name of a library that shows its use. A `*` at the end of that takes any text.
    pub frameworks: &'static [(&'static str, &'static str)],
}

pub fn in_use(graph: &Graph) -> Vec<Limitation> {
    let libraries: Vec<&str> =
        graph.nodes().filter(|it| it.kind() == NodeKind::Dependency).map(|it| it.name()).collect();
    let mut limitations = Vec::new();
    for &Unfollowed { adapter, missing, frameworks } in STACKS.iter().flat_map(|stack| stack.unfollowed) {
        for (name, pattern) in frameworks {
            let fits =
                |library: &&&str| pattern.strip_suffix('*').map_or(*library == pattern, |it| library.starts_with(it));
            if let Some(library) = libraries.iter().find(fits) {
                let message = format!("{name} is in use ({library}), and its {missing} are not followed.");
                limitations.push(Limitation { adapter, message });
            }
        }
    }
    limitations
}

//! Which components depend on which, and so which a change reaches.

use std::collections::{BTreeMap, BTreeSet};

use forge_records::{
    Adapter,
    graph::{EdgeKind, Graph, Node, NodeKind},
};

use super::touched::unanswered_requests;

pub struct Dependents {
    /// For each component, those whose code, build or requests use it.
    users: Vec<BTreeSet<usize>>,
    /// For each component, those whose images or services hold it.
    deployers: Vec<BTreeSet<usize>>,
    has_endpoints: Vec<bool>,
    /// The components with a request that nothing answers.
    callers: BTreeSet<usize>,
}

/// For each component that depends on a changed one, the component through which it does.
pub type Reached = BTreeMap<usize, usize>;

impl Dependents {
    pub fn new(graph: &Graph) -> Self {
        let count = graph.manifest().components.len();
        let mut all = Self {
            users: vec![BTreeSet::new(); count],
            deployers: vec![BTreeSet::new(); count],
            has_endpoints: vec![false; count],
            callers: unanswered_requests(graph).filter_map(Node::component_index).collect(),
        };
        for edge in graph.edges().filter(|edge| edge.kind() != EdgeKind::Contains) {
            all.add(edge.from(), edge.to());
        }
        for unresolved in graph.unresolved().filter(|unresolved| unresolved.from().kind() == NodeKind::Package) {
            unresolved.candidates().for_each(|candidate| all.add(unresolved.from(), candidate));
        }
        for component in
            graph.nodes().filter(|node| node.kind() == NodeKind::Endpoint).filter_map(Node::component_index)
        {
            all.has_endpoints[component] = true;
        }
        all
    }

    /// All that depend on the changed components, at any remove. A server also reaches the callers of routes that
    /// the map cannot find, unless all that changed in it is `cosmetic`.
    pub fn of(&self, changed: &BTreeSet<usize>, cosmetic: &BTreeSet<usize>) -> Reached {
        let mut reached = Reached::new();
        spread(&mut reached, changed, |component| {
            let callers = self.callers.iter().filter(move |_| self.has_endpoints[component]);
            self.users[component].iter().chain(callers)
        });
        spread(&mut reached, cosmetic, |component| self.users[component].iter());
        reached
    }

    /// Those that put one of these components into an image or service. Their code is not affected by that, so
    /// nothing follows for their own dependents.
    pub fn deployers_of(&self, affected: &BTreeSet<usize>) -> Reached {
        let mut reached = Reached::new();
        spread(&mut reached, affected, |component| self.deployers[component].iter());
        reached
    }

    fn add(&mut self, from: Node, to: Node) {
        if let (Some(user), Some(used)) = (from.component_index(), to.component_index())
            && user != used
        {
            let is_deployment = from.file().is_some_and(|file| file.adapter() == Adapter::Docker);
            let users = if is_deployment { &mut self.deployers } else { &mut self.users };
            users[used].insert(user);
        }
    }
}

fn spread<'a, Users>(reached: &mut Reached, starts: &BTreeSet<usize>, users: impl Fn(usize) -> Users)
where
    Users: Iterator<Item = &'a usize>,
{
    let mut queue: Vec<usize> = starts.iter().copied().collect();
    let mut next = 0;
    while let Some(&used) = queue.get(next) {
        for &user in users(used).filter(|&&user| user != used) {
            reached.entry(user).or_insert_with(|| {
                queue.push(user);
                used
            });
        }
        next += 1;
    }
}

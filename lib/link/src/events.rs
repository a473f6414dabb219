//! Joins the publishers of events and messages to their listeners, by name. A stack reports them as [`Events`].

use std::{borrow::Cow, collections::BTreeMap};

use forge_records::graph::{EdgeKind, Evidence, FileId, NodeId, NodeKind, Position, Resolution};
use serde::{Deserialize, Serialize};

use crate::{Fragment, LinkedNode};

#[derive(Default, Serialize, Deserialize)]
pub struct Events {
    pub publishers: Vec<Publisher>,
    pub subscribers: Vec<Subscriber>,
    pub bindings: Vec<Binding>,
}

/// What carries events. Equal names on different buses do not meet.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bus {
    /// As answers name it, in lower case.
    pub name: Cow<'static, str>,
    /// Whether its events stay in the application that publishes them, as opposed to passing through a broker.
    pub is_local: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Publisher {
    pub file: FileId,
    pub owner: NodeId,
    pub at: Position,
    pub bus: Bus,
    /// The placeholder of a setting, `${key}`, may be left in.
    pub name: String,
    /// The other names under which it is heard, such as those of its supertypes.
    pub wider_names: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Subscriber {
    pub file: FileId,
    pub handler: NodeId,
    pub bus: Bus,
    pub filter: Filter,
    /// Whether it also tests what the name does not show.
    pub is_conditional: bool,
}

/// A broker's rule that passes messages on under another name, as from an exchange to a queue.
#[derive(Serialize, Deserialize)]
pub struct Binding {
    pub file: FileId,
    pub bus: Bus,
    pub filter: Filter,
    pub to: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Filter {
    Name(String),
    /// Words between dots or slashes, where `*` takes one and `**` any number.
    Pattern(String),
}

/// What the join needs to know of the applications that files run in.
pub(crate) trait Surroundings {
    fn fill_in(&self, file: FileId, text: &str) -> String;
    fn run_together(&self, one: FileId, other: FileId) -> bool;
}

impl Bus {
    pub const fn local(name: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), is_local: true }
    }

    pub const fn broker(name: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), is_local: false }
    }
}

impl Events {
    pub(crate) fn absorb(&mut self, other: Self) {
        self.publishers.extend(other.publishers);
        self.subscribers.extend(other.subscribers);
        self.bindings.extend(other.bindings);
    }

    pub(crate) fn renumber(&mut self, file: &impl Fn(FileId) -> FileId, node: &impl Fn(NodeId) -> NodeId) {
        for publisher in &mut self.publishers {
            (publisher.file, publisher.owner) = (file(publisher.file), node(publisher.owner));
        }
        for subscriber in &mut self.subscribers {
            (subscriber.file, subscriber.handler) = (file(subscriber.file), node(subscriber.handler));
        }
        self.bindings.iter_mut().for_each(|binding| binding.file = file(binding.file));
    }

    fn fill_in(&mut self, surroundings: &impl Surroundings) {
        let fill_in = |file, text: &mut String| {
            if text.contains("${") {
                *text = surroundings.fill_in(file, text);
            }
        };
        self.publishers.iter_mut().for_each(|publisher| fill_in(publisher.file, &mut publisher.name));
        for Subscriber { file, filter: Filter::Name(text) | Filter::Pattern(text), .. } in &mut self.subscribers {
            fill_in(*file, text);
        }
        for Binding { file, filter: Filter::Name(text) | Filter::Pattern(text), to, .. } in &mut self.bindings {
            fill_in(*file, text);
            fill_in(*file, to);
        }
    }
}

/// Publishers, by the places of the subscribers that hear them.
type ByAudience<'e> = BTreeMap<Vec<usize>, Vec<&'e Publisher>>;

/// Adds a node for each event. Publishers of one name share it if the same listeners hear them.
pub(crate) fn join(mut events: Events, surroundings: &impl Surroundings, fragment: &mut Fragment) {
    events.fill_in(surroundings);
    let subscribers = Index::new(events.subscribers.iter().map(|it| (&it.bus, &it.filter)));
    let bindings = Index::new(events.bindings.iter().map(|it| (&it.bus, &it.filter)));
    let mut audiences: BTreeMap<(&Bus, &str), ByAudience> = BTreeMap::new();
    let mut is_reached = vec![false; events.subscribers.len()];
    for publisher @ Publisher { bus, name, .. } in &events.publishers {
        let passed_on = bindings.find(bus, name).map(|binding| &events.bindings[binding].to);
        let mut audience = Vec::new();
        for heard in [name].into_iter().chain(&publisher.wider_names).chain(passed_on) {
            // A setting whose value is not known may have another in each application.
            let is_confined = bus.is_local || name.contains("${") || heard.contains("${");
            let hears =
                |&it: &usize| !is_confined || surroundings.run_together(publisher.file, events.subscribers[it].file);
            audience.extend(subscribers.find(bus, heard).filter(hears));
        }
        audience.sort_unstable();
        audience.dedup();
        audience.iter().for_each(|&subscriber| is_reached[subscriber] = true);
        audiences.entry((bus, name)).or_default().entry(audience).or_default().push(publisher);
    }

    let mut waiting: BTreeMap<(&Bus, &str), Vec<usize>> = BTreeMap::new();
    for (index, subscriber) in events.subscribers.iter().enumerate().filter(|&(index, _)| !is_reached[index]) {
        let (Filter::Name(name) | Filter::Pattern(name)) = &subscriber.filter;
        waiting.entry((&subscriber.bus, name)).or_default().push(index);
    }
    for (event, audience) in waiting {
        audiences.entry(event).or_default().entry(audience).or_default();
    }

    for ((bus, name), groups) in audiences {
        for (number, (audience, publishers)) in (1..).zip(groups) {
            let audience = audience.into_iter().map(|subscriber| &events.subscribers[subscriber]);
            add_event(fragment, (bus, name, number), &publishers, audience);
        }
    }
}

fn add_event<'e>(
    fragment: &mut Fragment,
    (bus, name, number): (&Bus, &str, usize),
    publishers: &[&Publisher],
    audience: impl Iterator<Item = &'e Subscriber>,
) {
    let repeat = if number > 1 { format!("~{number}") } else { String::new() };
    let node =
        LinkedNode::new(NodeKind::Event, format!("event:{}:{name}{repeat}", bus.name), name, Evidence::SYNTACTIC);
    let node = fragment.node(node.with("bus", &*bus.name).with("local", bus.is_local));
    for publisher in publishers {
        fragment.edge(EdgeKind::Publishes, publisher.owner, node, publisher.at, Evidence::SYNTACTIC);
    }
    let handlers: BTreeMap<NodeId, bool> = audience.map(|it| (it.handler, it.is_conditional)).collect();
    for (handler, is_conditional) in handlers {
        let resolution = if is_conditional { Resolution::Partial } else { Resolution::Complete };
        fragment.edge(EdgeKind::HandledBy, node, handler, None, Evidence::INFERRED.with(resolution));
    }
}

/// Finds the places of the filters that take a name.
struct Index<'e> {
    by_name: BTreeMap<(&'e Bus, &'e str), Vec<usize>>,
    patterns: Vec<(&'e Bus, &'e str, usize)>,
}

impl<'e> Index<'e> {
    fn new(filters: impl Iterator<Item = (&'e Bus, &'e Filter)>) -> Self {
        let mut index = Self { by_name: BTreeMap::new(), patterns: Vec::new() };
        for (place, (bus, filter)) in filters.enumerate() {
            match filter {
                Filter::Pattern(pattern) if pattern.contains('*') => index.patterns.push((bus, pattern, place)),
                Filter::Name(name) | Filter::Pattern(name) => index.by_name.entry((bus, name)).or_default().push(place),
            }
        }
        index
    }

    fn find(&self, bus: &'e Bus, name: &'e str) -> impl Iterator<Item = usize> {
        let fitting = self.patterns.iter().filter(move |&&(own, pattern, _)| own == bus && fits(pattern, name));
        self.by_name.get(&(bus, name)).into_iter().flatten().copied().chain(fitting.map(|&(.., place)| place))
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    let words: Vec<&str> = name.split(['.', '/']).collect();
    // For each count of words, whether the pattern so far takes just so many.
    let mut takes: Vec<bool> = (0..=words.len()).map(|count| count == 0).collect();
    for wanted in pattern.split(['.', '/']) {
        if wanted == "**" {
            let least = takes.iter().position(|&it| it).unwrap_or(takes.len());
            takes[least..].fill(true);
        } else {
            for (index, &word) in words.iter().enumerate().rev() {
                takes[index + 1] = takes[index] && (wanted == "*" || wanted == word);
            }
            takes[0] = false;
        }
    }
    takes[words.len()]
}

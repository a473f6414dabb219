//! Finds the node that a person names. Start at [`find`], or at [`matches`] to have every candidate.
//!
//! A target is a node id, a path, `path:line`, a route, a qualified name or a name. They are tried in that order,
//! and the first reading that fits anything decides.

mod near;
mod route;

use std::cmp::Reverse;

use forge_records::{
    Error, Result,
    graph::{File, Graph, Node, NodeKind, SymbolKind},
    paths,
    text::printable_line,
};

pub use self::route::{RouteTable, routes_matching};

/// More ids than this bury the advice that follows them.
const MOST_LISTED: usize = 40;

/// The one node that `text` names. The error lists the ids of several, or names that are near to none.
pub fn find<'a>(graph: &'a Graph, text: &str) -> Result<Node<'a>> {
    let list = |ids: Vec<String>| ids.iter().map(|id| format!("\n  {}", printable_line(id))).collect::<String>();
    match matches(graph, text)[..] {
        [node] => Ok(node),
        [] => Err(Error::failed(match near::names(graph, text) {
            names if names.is_empty() => format!("nothing in the map is called {text:?}; `locate` searches by words"),
            names => format!("nothing in the map is called {text:?}; these names are near:{}", list(names)),
        })),
        ref nodes => {
            let mut ids: Vec<String> = nodes.iter().take(MOST_LISTED).map(|node| node.id()).collect();
            if nodes.len() > MOST_LISTED {
                ids.push(format!("and {} more", nodes.len() - MOST_LISTED));
            }
            Err(Error::failed(format!("{text:?} names {} nodes; give one of their ids:{}", nodes.len(), list(ids))))
        }
    }
}

/// Every node that `text` could name, in the order of the map.
pub fn matches<'a>(graph: &'a Graph, text: &str) -> Vec<Node<'a>> {
    let text = text.trim();
    let readings = [with_id, in_file, routes_matching, with_qualified_name, with_name, with_stem];
    let found = readings.iter().map(|reading| reading(graph, text)).find(|nodes| !nodes.is_empty());
    without_shadows(found.unwrap_or_default())
}

/// The file at `path` or, failing that, the files whose paths end with its segments. The path may be absolute.
pub fn files<'a>(graph: &'a Graph, path: &str) -> Vec<File<'a>> {
    let path = paths::within(&graph.header().origin.root, path).unwrap_or(path);
    let Some(path) = paths::join("", path).filter(|path| !path.is_empty()) else { return Vec::new() };
    let ends_with_path = |file: &File| file.path().strip_suffix(&path).is_some_and(|start| start.ends_with('/'));
    graph.file_at(&path).map_or_else(|| graph.files().filter(ends_with_path).collect(), |file| vec![file])
}

/// The innermost declaration around a line, or the file. `None` if the file has no such line.
pub fn at_line(file: File<'_>, line: u32) -> Option<Node<'_>> {
    let around = file.nodes().filter_map(|node| {
        let location = node.location().filter(|it| (it.start_line..=it.end_line).contains(&line))?;
        // An endpoint lies on its handler and a request inside its caller, and it is the code that is meant.
        let is_code = !matches!(node.kind(), NodeKind::Endpoint | NodeKind::HttpCall | NodeKind::Page);
        // Of the declarations that share a line, such as a record and its fields, the first holds the others.
        is_code.then_some(((node.kind() == NodeKind::File, location.end_line - location.start_line), node))
    });
    around.min_by_key(|(size, _)| *size).map(|(_, node)| node)
}

fn with_id<'a>(graph: &'a Graph, text: &str) -> Vec<Node<'a>> {
    // Looking for an id without a file reads every node, and each such id has a colon.
    let could_be_id = text.contains(['#', ':']) || graph.file_at(text).is_some();
    could_be_id.then(|| graph.node_with_id(text)).flatten().into_iter().collect()
}

/// Reads `path`, `path:line`, `path:line:column` and `path#name`.
fn in_file<'a>(graph: &'a Graph, text: &str) -> Vec<Node<'a>> {
    fn before_number(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(start, number)| Some((start, number.parse().ok()?)))
    }
    if let Some((path, line)) = before_number(text).map(|first| before_number(first.0).unwrap_or(first)) {
        return files(graph, path).into_iter().filter_map(|file| at_line(file, line)).collect();
    }
    match text.split_once('#') {
        Some((path, name)) => named_among(files(graph, path).into_iter().flat_map(File::nodes), name),
        // A bare word is a name before it is a file somewhere below the root.
        None if text.contains(['.', '/']) => files(graph, text).into_iter().map(File::node).collect(),
        None => Vec::new(),
    }
}

fn named_among<'a>(nodes: impl Iterator<Item = Node<'a>> + Clone, name: &str) -> Vec<Node<'a>> {
    let with_key: Vec<Node> = nodes.clone().filter(|node| node.key() == name).collect();
    if with_key.is_empty() { QualifiedName::new(name).choose(nodes) } else { with_key }
}

fn with_qualified_name<'a>(graph: &'a Graph, text: &str) -> Vec<Node<'a>> {
    let name = QualifiedName::new(text);
    if name.name == text { Vec::new() } else { name.choose(graph.nodes()) }
}

fn with_name<'a>(graph: &'a Graph, text: &str) -> Vec<Node<'a>> {
    graph.nodes_named(text).collect()
}

fn with_stem<'a>(graph: &'a Graph, text: &str) -> Vec<Node<'a>> {
    graph.files().filter(|file| paths::stem(file.path()) == text).map(File::node).collect()
}

/// Such as `Cart.total`, `shop.Cart#total(int)`, `Cart::total` or `(*Cart).Total`.
struct QualifiedName<'a> {
    /// Innermost first.
    qualifiers: Vec<&'a str>,
    name: &'a str,
    /// With their brackets, and without spaces.
    parameters: Option<String>,
}

impl<'a> QualifiedName<'a> {
    fn new(text: &'a str) -> Self {
        let opening = text.match_indices('(').map(|(at, _)| at).find(|&at| !text[at..].starts_with("(*"));
        let (path, parameters) = text.split_at(opening.unwrap_or(text.len()));
        let mut segments = path.rsplit(['.', '#', ':', '/', '(', '*', ')']).filter(|segment| !segment.is_empty());
        Self {
            name: segments.next().unwrap_or(text),
            qualifiers: segments.collect(),
            parameters: (!parameters.is_empty()).then(|| parameters.replace(' ', "")),
        }
    }

    /// Those that fit with the most qualifiers in their own file, so that a class comes before a directory.
    fn choose<'g>(&self, nodes: impl Iterator<Item = Node<'g>>) -> Vec<Node<'g>> {
        let named = nodes.filter(|node| node.is_named(self.name) && self.has_parameters_of(*node));
        let mut fits: Vec<_> = named.filter_map(|node| Some((Reverse(self.enclosing_matched(node)?), node))).collect();
        let best = fits.iter().map(|(matched, _)| *matched).min();
        fits.retain(|(matched, _)| Some(*matched) == best);
        fits.into_iter().map(|(_, node)| node).collect()
    }

    /// Only the key of an overload lists its parameters.
    fn has_parameters_of(&self, node: Node) -> bool {
        let listed = node.key().rfind('(').filter(|_| node.key().ends_with(')')).map(|at| &node.key()[at..]);
        self.parameters.as_ref().zip(listed).is_none_or(|(wanted, listed)| *wanted == listed.replace(' ', ""))
    }

    /// How many qualifiers name declarations around the node, if the others name its file and directories.
    fn enclosing_matched(&self, node: Node) -> Option<usize> {
        let enclosing = std::iter::successors(node.parent(), |parent| parent.parent());
        let enclosing = enclosing.take_while(|parent| parent.kind() != NodeKind::File);
        let names = node.receiver().into_iter().chain(enclosing.map(Node::name));
        let matched = names.zip(&self.qualifiers).take_while(|(own, wanted)| own == *wanted).count();
        let rest = &self.qualifiers[matched..];
        let path = node.file().map_or("", File::path);
        let directories = || paths::parent(path).rsplit('/');
        let fits = |segments: &mut dyn Iterator<Item = &str>| segments.take(rest.len()).eq(rest.iter().copied());
        (fits(&mut directories()) || fits(&mut [paths::stem(path)].into_iter().chain(directories()))).then_some(matched)
    }
}

/// Leaves out what merely repeats the name of another match: a constructor, a mapper's statement, a request, a test
/// that is titled after what it tests, or the package of a component.
fn without_shadows(nodes: Vec<Node<'_>>) -> Vec<Node<'_>> {
    let is_component = |node: &&Node| node.kind() == NodeKind::Component;
    let components: Vec<_> = nodes.iter().filter(is_component).map(|node| node.component_index()).collect();
    let is_shadow = |node: &Node| {
        matches!(node.symbol_kind(), Some(SymbolKind::Constructor | SymbolKind::Statement))
            || matches!(node.kind(), NodeKind::HttpCall | NodeKind::Test | NodeKind::TestSuite)
            || (node.kind() == NodeKind::Package && components.contains(&node.component_index()))
    };
    if nodes.iter().all(is_shadow) { nodes } else { nodes.into_iter().filter(|node| !is_shadow(node)).collect() }
}

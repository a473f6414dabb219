//! The pages of client-side routers: their `records`, the files of `next`, and files that `globs` find.

mod globs;
mod next;
mod paths;
mod records;

use forge_link::{Fragment, LinkedNode};
use forge_records::graph::{EdgeKind, Evidence, FileId, Location, NodeId, NodeKind, Position};

pub use self::paths::{FullPaths, full_paths};
use super::Evaluator;

/// Stands in a page's name for what is not known of its path.
const UNKNOWN: &str = "…";

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    evaluator.program.script(file).routes.iter().for_each(|route| records::link(evaluator, file, route, fragment));
    next::link(evaluator, file, fragment);
}

/// Adds the page that a whole file is, if it has a default export.
pub fn file_page(evaluator: &mut Evaluator, file: FileId, path: &str, fragment: &mut Fragment) {
    let Some(component) = evaluator.export(file, "default").declaration else { return };
    let (start, lines) = (Position { line: 1, column: 1 }, evaluator.program.repository.facts(file).lines);
    let page = page(fragment, file, Location::new(start, 1, lines), path, Evidence::INFERRED);
    fragment.edge(EdgeKind::RoutesTo, page, component, start, Evidence::INFERRED);
}

fn page(fragment: &mut Fragment, file: FileId, location: Location, path: &str, evidence: Evidence) -> NodeId {
    let page = LinkedNode::new(NodeKind::Page, format!("page:{path}"), path, evidence);
    fragment.node(page.in_file(file, Some(location)).with("path", path))
}

/// Writes the router's `:id`, `:id?` and `:id(\d+)*` as `{id}`.
pub fn with_braces(path: &str) -> String {
    let (mut result, mut rest) = (String::new(), path);
    while let Some((before, after)) = rest.split_once(':') {
        let (name, after) =
            after.split_at(after.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(after.len()));
        result.extend([before, "{", name, "}"]);
        let mut depth = 0;
        let pattern_length = after.find(|it| {
            let is_outside = depth == 0 && it != '(';
            depth += i32::from(it == '(') - i32::from(it == ')');
            is_outside
        });
        rest = after[pattern_length.unwrap_or(after.len())..].trim_start_matches(['?', '*', '+']);
    }
    result + rest
}

/// `[id]`, `[[id]]` and `[...id]` are variables. `index` and a directory in parentheses add nothing.
pub fn route_of(relative: &str) -> String {
    let name = relative.rsplit_once('.').map_or(relative, |(name, _)| name);
    let name = name.strip_suffix(".client").or_else(|| name.strip_suffix(".server")).unwrap_or(name);
    let is_group = |segment: &str| segment.starts_with('(') && segment.ends_with(')');
    let segments: Vec<&str> = name.split('/').filter(|&segment| segment != "index" && !is_group(segment)).collect();
    let spellings = [("[[", "["), ("]]", "]"), ("[...", "["), ("[", "{"), ("]", "}")];
    spellings.iter().fold(["/", &segments.join("/")].concat(), |route, (from, to)| route.replace(from, to))
}

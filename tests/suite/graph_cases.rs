//! Maps each small repository under `tests/cases` and checks what it expects. The README there gives the format.

use std::{collections::BTreeSet, fs, path::Path};

use forge_records::graph::{Edge, EdgeKind, Graph, Node, NodeKind};
use serde_json::Value;

use crate::support::{Repo, project_path};

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub files: Vec<(String, String)>,
    pub expectations: Vec<String>,
}

#[test]
fn maps_have_the_edges_that_the_cases_expect() {
    let wanted = std::env::var("FORGE_CASE").unwrap_or_default();
    let cases: Vec<Case> = all_cases().into_iter().filter(|case| case.name.contains(&wanted)).collect();
    assert!(!cases.is_empty(), "no case has {wanted:?} in its name");
    let failures: Vec<String> = cases.iter().filter_map(check).collect();
    assert!(failures.is_empty(), "{} of {} cases failed\n\n{}", failures.len(), cases.len(), failures.join("\n\n"));
}

pub fn all_cases() -> Vec<Case> {
    let paths = walkdir::WalkDir::new(project_path("tests/cases")).sort_by_file_name().into_iter();
    paths.flat_map(|entry| read(entry.unwrap().path())).collect()
}

fn check(case: &Case) -> Option<String> {
    let files: Vec<(&str, &str)> = case.files.iter().map(|(path, text)| (&**path, &**text)).collect();
    let run = Repo::new(&files).sh("forge-scan | forge-parse | forge-link");
    let graph = match Graph::read(&mut run.stdout.as_bytes(), "the map") {
        Ok(graph) if run.stderr.lines().all(|line| line.contains(": warning: ")) => graph,
        result => return Some(format!("{}\n{}{:?}", case.name, run.stderr, result.err())),
    };
    assert!(!case.expectations.is_empty(), "{} expects nothing", case.name);
    let is_met =
        |line: &&String| line.strip_prefix("no ").map_or_else(|| holds(&graph, line), |line| !holds(&graph, line));
    let mut faults: Vec<String> =
        case.expectations.iter().filter(|line| !is_met(line)).map(|line| format!("not so: {line}")).collect();
    for line in &case.expectations {
        if let Some(name) = line.strip_prefix("no ").and_then(|denied| mistyped(case, &graph, denied)) {
            faults.push(format!("the case has no {name}, so this cannot fail: {line}"));
        }
    }

    let expected_routes: BTreeSet<&str> =
        case.expectations.iter().filter_map(|line| line.strip_prefix("route ")).collect();
    if !expected_routes.is_empty() {
        faults.extend(
            routes(&graph)
                .filter(|route| !expected_routes.contains(&**route))
                .map(|route| format!("extra route: {route}")),
        );
    }
    let ids: BTreeSet<String> = graph.nodes().map(Node::id).collect();
    faults.extend((ids.len() < graph.nodes().len()).then(|| "two nodes share an id".to_owned()));
    (!faults.is_empty())
        .then(|| format!("{}\n  {}\nthe map has:\n  {}", case.name, faults.join("\n  "), describe(&graph).join("\n  ")))
}

#[test]
fn a_denial_that_names_no_place_fails() {
    let fault = |denied: &str| {
        let files = vec![("a.ts".to_owned(), "function one() {}\n\nfunction two() {\n  two()\n}\n".to_owned())];
        check(&Case { name: "denial".to_owned(), files, expectations: vec![format!("no {denied}")] })
    };
    for denied in ["calls a.ts:4 -> a.ts#one", "calls a.ts -> a.ts:1", "unresolved a.ts -> two", "diagnostic a.ts"] {
        assert_eq!(fault(denied), None);
    }
    for denied in [
        "calls b.ts -> *",
        "calls a.ts:2 -> *",
        "calls a.ts:9 -> *",
        "calls a.ts#three -> *",
        "calls * -> a.ts#on",
        "calls * -> a.ts:4",
        "unresolved a.ts:4 -> *",
        "unresolved a.ts -> three",
        "node b.ts#one",
        "node a.ts#three",
        "diagnostic b.ts",
        "route GET /a b.ts",
    ] {
        assert!(fault(denied).is_some_and(|fault| fault.contains("cannot fail")), "{denied}");
    }
}

/// The part of a denied expectation that names nothing in the case. With one, it would be denied by any map.
fn mistyped<'e>(case: &Case, graph: &Graph, denied: &'e str) -> Option<&'e str> {
    let text_of = |path: &str| case.files.iter().find(|file| file.0 == path).map(|file| &file.1);
    let is_node = |place: &str| graph.nodes().any(|node| is_at(node, place));
    let is_code = |place: &str| {
        let Some((path, number)) = place.rsplit_once(':') else { return false };
        let line = number.parse::<usize>().ok().and_then(|number| text_of(path)?.lines().nth(number.checked_sub(1)?));
        line.is_some_and(|line| line.contains(char::is_alphanumeric))
    };
    // A case may deny that a file is mapped at all, as with one that Git ignores.
    let is_left_out = |place: &str| {
        let path = place.rsplit_once(':').map_or(place, |(path, _)| path);
        !is_node(path) && (text_of(place).is_some() || is_code(place))
    };
    let is_end = |place: &str| is_node(place) || is_left_out(place);
    let is_written = |name: &str| {
        let word = name.rsplit(|it: char| !it.is_alphanumeric()).find(|word| !word.is_empty());
        word.is_none_or(|word| case.files.iter().any(|(path, text)| path.contains(word) || text.contains(word)))
    };
    let (word, rest) = denied.split(" with {").next()?.split_once(' ')?;
    let parts = match (word, rest.split_once(" -> ")) {
        ("route" | "diagnostic", _) => {
            let path = rest.rsplit(' ').next()?;
            vec![(path, text_of(path).is_some())]
        }
        // The node itself is denied, so only its file and its name can be looked for.
        ("node", _) => match rest.split_once('#') {
            Some((path, name)) => vec![(path, text_of(path).is_some()), (name, is_written(name))],
            None if rest.starts_with("dependency:") || rest.starts_with("image:") => vec![(rest, is_written(rest))],
            None => vec![(rest, rest == "*" || text_of(rest).is_some() || is_code(rest) || is_node(rest))],
        },
        ("unresolved", Some((from, name))) => vec![(from, is_node(from)), (name, is_written(name))],
        (_, Some((from, to))) => vec![(from, is_end(from) || is_code(from)), (to, is_end(to))],
        _ => Vec::new(),
    };
    parts.into_iter().find(|(_, exists)| !exists).map(|(part, _)| part)
}

fn holds(graph: &Graph, expectation: &str) -> bool {
    let (expectation, fields) = match expectation.split_once(" with {") {
        Some((expectation, fields)) => (expectation, serde_json::from_str(&format!("{{{fields}")).unwrap()),
        None => (expectation, serde_json::json!({})),
    };
    let has_fields = |record: serde_json::Result<Value>| includes(&record.unwrap(), &fields);
    let (word, rest) = expectation.split_once(' ').unwrap_or_else(|| panic!("cannot read {expectation:?}"));
    match (word, rest.split_once(" -> ")) {
        ("route", _) => routes(graph).any(|route| route == rest),
        ("node", _) => graph.nodes().any(|node| is_at(node, rest) && has_fields(serde_json::to_value(node.record()))),
        ("diagnostic", _) => graph
            .diagnostics()
            .iter()
            .any(|diagnostic| diagnostic.file.as_deref() == Some(rest) && has_fields(serde_json::to_value(diagnostic))),
        ("unresolved", Some((from, name))) => graph.unresolved().any(|entry| {
            is_at(entry.from(), from)
                && (name == "*" || entry.name() == name)
                && has_fields(serde_json::to_value(entry.record()))
        }),
        (kind, Some((from, to))) => {
            let kind: EdgeKind = serde_json::from_value(kind.into()).unwrap();
            graph.edges().any(|edge| {
                let handlers = edge.to().outgoing().filter(|next| next.kind() == EdgeKind::HandledBy).map(Edge::to);
                edge.kind() == kind
                    && leaves(edge, from)
                    && handlers.chain([edge.to()]).any(|end| is_at(end, to))
                    && (fields.get("metadata").is_some() || !edge.metadata().contains_key("via"))
                    && has_fields(serde_json::to_value(edge.record()))
            })
        }
        _ => panic!("cannot read {expectation:?}"),
    }
}

pub fn includes(value: &Value, wanted: &Value) -> bool {
    wanted
        .as_object()
        .map_or(value == wanted, |fields| fields.iter().all(|(name, field)| includes(&value[name], field)))
}

fn path_of(node: Node<'_>) -> &str {
    node.file().map_or("", |file| file.path())
}

fn line_in(place: &str, node: Node) -> Option<u32> {
    place.strip_prefix(path_of(node))?.strip_prefix(':')?.parse().ok()
}

fn is_at(node: Node, place: &str) -> bool {
    let line = node.location().filter(|_| node.kind() != NodeKind::File).map(|location| location.line);
    place == "*" || place == node.id() || place == path_of(node) || (line.is_some() && line == line_in(place, node))
}

fn leaves(edge: Edge, place: &str) -> bool {
    let from = edge.from();
    match (line_in(place, from), edge.position(), from.location()) {
        (None, ..) => is_at(from, place),
        (Some(line), _, Some(call)) if from.kind() == NodeKind::HttpCall => {
            (call.start_line..=call.line).contains(&line)
        }
        (Some(line), Some(position), _) => position.line == line,
        (Some(line), None, extent) => {
            extent.is_some_and(|extent| (extent.start_line..=extent.end_line).contains(&line))
        }
    }
}

fn routes(graph: &Graph) -> impl Iterator<Item = String> {
    graph.nodes().filter(|node| node.kind() == NodeKind::Endpoint).map(|node| {
        let metadata = node.metadata();
        format!("{} {} {}", metadata["method"].as_str().unwrap(), metadata["path"].as_str().unwrap(), path_of(node))
    })
}

fn describe(graph: &Graph) -> Vec<String> {
    let edges = graph.edges().filter(|edge| edge.kind() != EdgeKind::Contains).map(|edge| {
        let line = edge.position().map_or(String::new(), |position| format!(" (line {})", position.line));
        format!("{} {}{line} -> {}", edge.kind(), edge.from().id(), edge.to().id())
    });
    let unresolved =
        graph.unresolved().map(|it| format!("unresolved {} -> {} ({})", it.from().id(), it.name(), it.reason()));
    edges
        .chain(unresolved)
        .chain(graph.diagnostics().iter().map(|diagnostic| format!("diagnostic {diagnostic}")))
        .collect()
}

fn read(path: &Path) -> Vec<Case> {
    let text = || fs::read_to_string(path).unwrap();
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("txt") => read_text(path.strip_prefix(project_path("tests/cases")).unwrap(), &text()),
        Some("jsonl") => text().lines().map(|line| read_json(&serde_json::from_str(line).unwrap())).collect(),
        _ => Vec::new(),
    }
}

pub fn read_text(path: &Path, text: &str) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for line in text.lines() {
        if let Some(name) = line.strip_prefix("=== ") {
            cases.push(Case { name: format!("{}: {name}", path.display()), ..Case::default() });
        } else if let Some(case) = cases.last_mut() {
            match (line.strip_prefix("--- "), case.files.last_mut()) {
                (Some(path), _) => case.files.push((path.to_owned(), String::new())),
                (None, Some((path, _))) if path == "expect" => {
                    case.expectations.extend((!line.is_empty() && !line.starts_with('#')).then(|| line.to_owned()));
                }
                (None, Some((_, content))) => content.extend([line, "\n"]),
                (None, None) => {}
            }
        }
    }
    cases.iter_mut().for_each(|case| case.files.retain(|(path, _)| path != "expect"));
    cases
}

fn read_json(case: &Value) -> Case {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let list = |name: &str| case[name].as_array().unwrap().iter();
    let edge = |edge: &Value| format!("{} {} -> {}", text(&edge["kind"]), text(&edge["from"]), text(&edge["to"]));
    let route =
        |route: &Value| format!("route {} {} {}", text(&route["method"]), text(&route["path"]), text(&route["at"]));
    let forbidden = list("noEdges").map(|it| format!("no {}", edge(it)));
    Case {
        name: text(&case["id"]),
        files: case["files"].as_object().unwrap().iter().map(|(path, content)| (path.clone(), text(content))).collect(),
        expectations: list("edges").map(edge).chain(forbidden).chain(list("routes").map(route)).collect(),
    }
}

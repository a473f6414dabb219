//! Repositories, taken through scan, parse and link. An input has the form of a map case: `--- PATH`, then the text.

use std::{collections::HashSet, fs, path::Path};

use forge_parse::Parsed;
use forge_records::{
    graph::{Graph, Node},
    scan::Scan,
};
use forge_scan::{Survey, Tree};

use crate::{answers, project_path, scratch};

pub fn case(input: &[u8]) {
    if let Some(scan) = scan(&unpack(input)) {
        require_sound(&link(scan));
    }
}

/// The input is the manifest of the sample application.
pub fn manifest(input: &[u8]) {
    let manifest = scratch("manifest").join("manifest.json");
    fs::write(&manifest, input).unwrap();
    if let Some(scan) = scan(&Tree { manifest: Some(manifest), ..sample() }) {
        let graph = link(scan);
        require_sound(&graph);
        answers::select_checks(&answers::map_of(graph));
    }
}

/// The cases whose path below `tests/cases` starts with one of `areas`, without what they expect.
pub fn cases(areas: &[&str]) -> Vec<Vec<u8>> {
    let (directory, mut cases) = (project_path("tests/cases"), Vec::new());
    for entry in walkdir::WalkDir::new(&directory).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&directory).unwrap().to_string_lossy();
        if name.ends_with(".txt") && areas.iter().any(|area| name.starts_with(area)) {
            let text = fs::read_to_string(&path).unwrap();
            let files = |case: &str| Some(case.get(case.find("--- ")?..case.find("--- expect\n")?)?.into());
            cases.extend(text.split("\n=== ").filter_map(files));
        }
    }
    cases
}

pub fn sample() -> Tree {
    Tree::at(project_path("fixtures/sample"))
}

pub fn unpack(case: &[u8]) -> Tree {
    let (root, mut files) = (scratch("tree"), Vec::<(&str, Vec<u8>)>::new());
    for line in case.split_inclusive(|&byte| byte == b'\n') {
        match (line.strip_prefix(b"--- ").and_then(|path| str::from_utf8(path).ok()), files.last_mut()) {
            (Some(path), _) => files.push((path.trim_end(), Vec::new())),
            (None, Some((_, text))) => text.extend(line),
            (None, None) => {}
        }
    }
    // No input may reach outside its own directory.
    files.retain(|(path, _)| !path.split('/').any(|segment| matches!(segment, "" | "." | ".." | ".git")));
    for (path, text) in files {
        let path = root.join(path);
        _ = fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text));
    }
    Tree::at(root)
}

/// `None` if the manifest is refused.
pub fn scan(tree: &Tree) -> Option<Scan> {
    forge_scan::scan(tree, &Survey::default()).ok().map(|(scan, _)| scan)
}

pub fn link(scan: Scan) -> Graph {
    let root = Path::new(&scan.header.origin.root);
    let facts = scan.files.iter().map(|record| forge_stacks::parse_file(root, record).unwrap()).collect();
    forge_stacks::link(&Parsed::new(&scan, facts))
}

pub fn stream_of(graph: &Graph) -> Vec<u8> {
    let mut stream = Vec::new();
    graph.write(&mut stream).unwrap();
    stream
}

/// Whatever the source was, ids are unique and forge can read the map that it wrote.
fn require_sound(graph: &Graph) {
    let mut ids = HashSet::new();
    assert_eq!(graph.nodes().map(Node::id).find(|id| !ids.insert(id.clone())), None, "two nodes share an id");
    Graph::read(&mut &stream_of(graph)[..], "the map").unwrap();
}

//! Uses a graph as the readers do. An answer may be an error, but never a panic.

use std::io;

use forge_pack::{Packer, Task};
use forge_query::{
    Query, Verb,
    render::{self, Format, Options, Report},
};
use forge_rank::history::History;
use forge_records::graph::{File, Graph, Node};
use forge_select::checks::{self, Subject, Wanted};
use forge_store::{Freshness, Map};

/// Asks every verb and for a packet. `choice` decides the targets and the formats.
pub fn ask(graph: Graph, choice: usize) {
    use {Format::*, Verb::*};
    let map = map_of(graph);
    let mut random = fastrand::Rng::with_seed(choice as u64);
    let whole = [Overview, Routes, Infrastructure, Coverage].map(|verb| (verb, 0));
    let targeted = [Locate, Symbol, References, Calls, Dependencies, Impact, Tests].map(|verb| (verb, 1));
    for (verb, targets) in whole.into_iter().chain(targeted).chain([(Trace, 2)]) {
        let arguments = (0..targets).filter_map(|_| random.choice(map.graph.nodes()).map(Node::id)).collect();
        let query = Query { verb, arguments, ..Query::default() };
        let Ok(answer) = forge_query::answer(&map, &query) else { continue };
        let format = random.choice([Text, Text, Json, Json, Csv, Dot, Mermaid, Html]).unwrap();
        let (has_colors, with_source, limit, max_chars, cursor) = Default::default();
        let options = Options { format, has_colors, with_source, limit, max_chars, cursor };
        _ = render::render(Report { map: &map, query: &query, answer: &answer }, &options, &mut io::sink());
    }
    let task = Task { query: random.choice(map.graph.nodes()).map(Node::id).unwrap_or_default(), ..Task::default() };
    if let Ok(packet) = Packer::new(&map, &History::off()).pack(&task, forge_pack::Options::default()) {
        packet.to_markdown();
    }
    select_checks(&map);
}

pub fn select_checks(map: &Map) {
    let list = map.graph.files().step_by(3).map(File::path).collect::<Vec<_>>().join("\0");
    let task = checks::Task { scope: vec![".".to_owned()], ..checks::Task::default() };
    for wanted in [Wanted::Checks, Wanted::TestCases] {
        _ = checks::select(map, Subject::Changed { source: "list", list: &list }, &task, wanted);
        _ = checks::select(map, Subject::Task, &task, wanted);
    }
}

pub fn map_of(graph: Graph) -> Map {
    let (root, freshness) = (crate::trees::sample().root, Freshness::Unverified);
    Map { graph, root, freshness, cache_directory: None, is_cache_read_only: true, stamps: Default::default() }
}

//! Each stream, read and handed to what consumes it.
//!
//! Nearly every change would stop at the digest in the end line, so inputs are given a right one first.

use std::{collections::HashSet, io, path::Path, sync::LazyLock};

use forge_parse::Parsed;
use forge_records::{
    digest::{Hash, Hasher},
    graph::Graph,
    scan::{self, FileRecord, Scan, Shard},
};
use forge_stacks::stream as facts;
use serde_json::{Value, json};

use crate::{answers, trees};

pub fn scan(mut input: &[u8]) {
    let mut stream = Vec::new();
    if let Ok(scan) = Scan::read(&mut input, "scan")
        && facts::write(&scan, &trees::sample().root, &mut stream, &|| ()).is_ok()
        && let Ok((scan, facts)) = facts::read(&mut &stream[..], "facts")
    {
        forge_stacks::link(&Parsed::new(&scan, facts)).write(&mut io::sink()).unwrap();
    }
}

/// The linker trusts the indexes inside a file's `facts`, which only the digest guards. So those are read in any
/// state, but linked only as a parser made them, whatever has become of the records and the header around them.
pub fn facts(input: &[u8]) {
    static GENUINE: LazyLock<HashSet<Hash>> = LazyLock::new(|| {
        let parsed = facts_seeds().into_iter().map(|seed| facts::read(&mut &seed[..], "seed").unwrap());
        parsed.flat_map(|(_, facts)| facts).map(|facts| Hash::of_json(&facts)).collect()
    });
    let stream = resealed(input, |header, _| header["parser"] = forge_stacks::VERSION.into());
    if let Ok((scan, facts)) = facts::read(&mut &stream[..], "facts")
        && facts.iter().all(|facts| GENUINE.contains(&Hash::of_json(facts)))
    {
        forge_stacks::link(&Parsed::new(&scan, facts)).write(&mut io::sink()).unwrap();
    }
}

pub fn graph(input: &[u8]) {
    let stream = resealed(input, |header, lines| {
        let files = lines.iter().filter(|line| line.starts_with(br#"{"type":"file""#));
        let files: Vec<FileRecord> = files.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        if let Ok(origin) = serde_json::from_value(header.clone()) {
            header["snapshotId"] = scan::snapshot_id(&origin, files.iter().map(|it| (&*it.path, it.hash))).into();
        }
    });
    if let Ok(graph) = Graph::read(&mut &stream[..], "graph") {
        answers::ask(graph, input.len());
    }
}

pub fn scan_seeds() -> Vec<Vec<u8>> {
    let whole = trees::scan(&trees::sample()).unwrap();
    let slice = |index| {
        let (mut scan, mut stream) = (whole.clone().shard(Shard { index, count: 8 }), Vec::new());
        scan.header.shard = Some(Shard::WHOLE);
        scan.write(&mut stream).unwrap();
        stream
    };
    (1..=8).map(slice).collect()
}

pub fn facts_seeds() -> Vec<Vec<u8>> {
    from_each_case(|scan| {
        let mut stream = Vec::new();
        facts::write(&scan, Path::new(&scan.header.origin.root), &mut stream, &|| ()).unwrap();
        stream
    })
}

pub fn graph_seeds() -> Vec<Vec<u8>> {
    from_each_case(|scan| trees::stream_of(&trees::link(scan)))
}

fn from_each_case(stream: fn(Scan) -> Vec<u8>) -> Vec<Vec<u8>> {
    trees::cases(&[""]).iter().filter_map(|case| trees::scan(&trees::unpack(case))).map(stream).collect()
}

/// The input with a mended header and an end line that vouches for it, or as it is if it lacks either line.
fn resealed(input: &[u8], mend: impl Fn(&mut Value, &[&[u8]])) -> Vec<u8> {
    let lines: Vec<&[u8]> = input.split_inclusive(|&byte| byte == b'\n').collect();
    let [header, records @ .., end] = &lines[..] else { return input.to_vec() };
    let (Ok(mut header @ Value::Object(_)), true) =
        (serde_json::from_slice(header), end.starts_with(br#"{"type":"end""#))
    else {
        return input.to_vec();
    };
    mend(&mut header, records);
    let mut hasher = Hasher::default();
    records.iter().for_each(|line| hasher.update(line));
    let end = json!({"type": "end", "records": records.len(), "digest": hasher.finish().digest()});
    [format!("{header}\n").into_bytes(), records.concat(), format!("{end}\n").into_bytes()].concat()
}

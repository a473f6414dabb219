//! The facts stream. Start at [`write`] and [`read`].

use std::{
    io::{BufRead, Write},
    path::Path,
};

use forge_parse::Facts;
use forge_records::{
    Error, Result,
    graph::Diagnostic,
    scan::{Entries, FileRecord, Origin, Scan, ScanHeader, Shard, Skipped, snapshot_id},
    stream::{End, Header, Line, Reader, Stream, Writer, encode},
};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::VERSION;

/// One line of a facts stream.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum FactsRecord {
    Header(Box<Header<FactsHeader>>),
    File(FileFacts),
    Skipped(Skipped),
    End(End),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FactsHeader {
    #[serde(flatten)]
    scan: ScanHeader,
    /// The parser's version. The shape of `facts` is its own, and only the same build's linker reads it.
    parser: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FileFacts {
    #[serde(flatten)]
    file: FileRecord,
    facts: Box<Facts>,
}

/// Parses the files of `scan`, as they are under `root`, and writes their facts. Returns what went wrong in them.
/// `parsed` is called once for each file.
pub fn write(scan: &Scan, root: &Path, output: &mut dyn Write, parsed: &(dyn Fn() + Sync)) -> Result<Vec<Diagnostic>> {
    /// Enough files to keep every core busy, and few enough to bound the memory.
    const BATCH: usize = 512;
    let header = FactsHeader { scan: scan.header.clone(), parser: VERSION.to_owned() };
    let mut writer = Writer::open(output, Stream::Facts, &header)?;
    let is_copy = root != Path::new(&scan.header.origin.root);
    let mut diagnostics = Vec::new();
    for batch in scan.files.chunks(BATCH) {
        let results = batch.par_iter().map(|file| {
            // A file may grow after its scan, but a copy that is longer is of another tree.
            if is_copy && root.join(&file.path).metadata().is_ok_and(|it| it.len() != u64::from(file.size)) {
                return Err(Error::stale(format!("{} has changed since it was scanned; copy it again", file.path)));
            }
            let facts = crate::parse_file(root, file)?;
            let problems: Vec<_> = facts.problems.iter().map(|problem| problem.in_file(&file.path)).collect();
            let mut line = Vec::new();
            encode(&mut line, "file", &FileFacts { file: file.clone(), facts: facts.into() });
            parsed();
            Ok((line, problems))
        });
        for result in results.collect::<Vec<Result<_>>>() {
            let (line, problems) = result?;
            writer.lines(&line)?;
            diagnostics.extend(problems);
        }
    }
    writer.each(scan.skipped.len(), |index, lines| encode(lines, "skipped", &scan.skipped[index]))?;
    writer.close().map(|()| diagnostics)
}

/// Reads the facts of all shards of one scan, concatenated in any order. They are in the order of the scan's files.
pub fn read(input: &mut dyn BufRead, source: &str) -> Result<(Scan, Vec<Facts>)> {
    let mut reader = Reader::open(input, source, Stream::Facts);
    let (mut files, mut skipped, mut headers) = (Vec::new(), Vec::new(), Vec::new());
    let mut entries = Entries::default();
    let mut next: Option<FactsHeader> = Some(reader.header()?);
    while let Some(FactsHeader { scan: header, parser }) = next {
        if parser != VERSION {
            return Err(reader.error("another build of forge made these facts"));
        }
        admit_shard(&headers, &header).map_err(|message| reader.error(&message))?;
        let records = reader.records(decode, |record| {
            match record {
                FactsRecord::File(FileFacts { file, facts }) => {
                    entries.admit_file(&header.origin, &file)?;
                    files.push((file, *facts));
                }
                FactsRecord::Skipped(entry) => {
                    entries.admit()?;
                    skipped.push(entry);
                }
                FactsRecord::Header(_) | FactsRecord::End(_) => {}
            }
            Ok(())
        })?;
        reader.require_intact(records)?;
        headers.push(header);
        next = reader.next_header()?;
    }

    headers.sort_by_key(|header| shard_of(header).index);
    let count = shard_of(&headers[0]).count;
    let is_present = |&index: &u32| headers.get(index as usize - 1).is_some_and(|at| shard_of(at).index == index);
    if let Some(index) = (1..=count).find(|index| !is_present(index)) {
        let shard = Shard { index, count };
        return Err(Error::input(format!(
            "{source}: shard {shard} is missing; add the output of `forge-scan --shard {shard} | forge-parse`"
        )));
    }
    let filtered = headers.iter().any(|header| header.origin.filtered);
    files.sort_by(|a, b| a.0.path.cmp(&b.0.path));
    skipped.sort_by(|a, b| a.path.cmp(&b.path));
    let (files, facts): (Vec<FileRecord>, Vec<Facts>) = files.into_iter().unzip();
    let origin = Origin { filtered, ..headers.swap_remove(0).origin };
    let scan_id = snapshot_id(&origin, files.iter().map(|file| (&*file.path, file.hash)));
    let scan = Scan { header: ScanHeader { scan_id, origin, shard: None, files: files.len() }, files, skipped };
    if !scan.has_sound_members() {
        return Err(Error::input(format!(
            "{source}: the files and components are not those of the header's repositories"
        )));
    }
    Ok((scan, facts))
}

fn decode(line: &Line) -> Result<FactsRecord> {
    match line.kind {
        "file" => line.decode().map(FactsRecord::File),
        "skipped" => line.decode().map(FactsRecord::Skipped),
        _ => Err(line.unexpected()),
    }
}

fn shard_of(header: &ScanHeader) -> Shard {
    header.shard.unwrap_or(Shard::WHOLE)
}

fn admit_shard(earlier: &[ScanHeader], header: &ScanHeader) -> Result<(), String> {
    let shard = shard_of(header);
    match earlier.first() {
        Some(first) if first.scan_id != header.scan_id => Err(format!("shard {shard} is of another tree or manifest")),
        Some(first) if shard_of(first).count != shard.count => {
            Err(format!("shard {shard} is not of the same split as shard {}", shard_of(first)))
        }
        _ if earlier.iter().any(|other| shard_of(other) == shard) => Err(format!("shard {shard} is given twice")),
        _ => Ok(()),
    }
}

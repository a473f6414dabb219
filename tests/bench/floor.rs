//! Times the parsing libraries alone on the files of a scan stream, on every core. No map can be made faster.
//!
//! ```sh
//! forge-scan DIRECTORY | cargo bench --bench floor
//! ```

#![allow(clippy::print_stdout, reason = "this is a report for whoever runs it")]

use std::{io, path::Path, time::Instant};

use forge_records::{Result, scan::Scan};
use forge_stacks::format_of;
use oxc_span::SourceType;
use rayon::prelude::*;

const RUNS: usize = 5;

fn main() -> Result<()> {
    let scan = Scan::read(&mut io::stdin().lock(), "standard input")?;
    let (mut java, mut scripts) = (Vec::new(), Vec::new());
    for file in &scan.files {
        let text =
            String::from_utf8_lossy(&forge_parse::read_source(Path::new(&scan.header.origin.root), file)?).into();
        match SourceType::from_path(&file.path) {
            Ok(source_type) => scripts.push((text, source_type)),
            Err(_) if format_of(&file.path).name == "java" => java.push((text, ())),
            Err(_) => {}
        }
    }
    // This gives tree-sitter the allocator that it has in forge.
    forge_stacks::jvm::formats::JAVA.parse(b"");

    println!("| Parser | Files | MB | Seconds |\n|---|---|---|---|");
    let new_parser = || {
        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_java_orchard::LANGUAGE.into()).expect("the grammar fits the library");
        parser
    };
    report("tree-sitter, Java", &java, new_parser, |parser, (text, ())| drop(parser.parse(text, None)));
    report("oxc, with scopes", &scripts, oxc_allocator::Allocator::default, |allocator, (text, source_type)| {
        allocator.reset();
        let parsed = oxc_parser::Parser::new(allocator, text, *source_type).parse();
        oxc_semantic::SemanticBuilder::new().build(&parsed.program);
    });
    Ok(())
}

fn report<T: Sync, Parser>(
    name: &str,
    files: &[(String, T)],
    new_parser: impl Fn() -> Parser + Sync,
    parse: impl Fn(&mut Parser, &(String, T)) + Sync,
) {
    let time = |_| {
        let start = Instant::now();
        files.par_iter().for_each_init(&new_parser, &parse);
        start.elapsed()
    };
    let seconds = (0..RUNS).map(time).min().unwrap_or_default().as_secs_f64();
    let megabytes = files.iter().map(|(text, _)| text.len()).sum::<usize>() as f64 / 1e6;
    println!("| {name} | {} | {megabytes:.1} | {seconds:.3} |", files.len());
}

//! The files that spell out a route with no edge to it: a proxy's rules, a list of open paths, a client in a language
//! that is not parsed. Start at [`holders`].

use forge_lookup::source;
use forge_parse::words::{self, Field};
use forge_records::graph::{File, FileStatus, Node, Term};
use forge_select::checks::is_test_path;
use forge_store::{Freshness, Map};
use rayon::prelude::*;

/// The map knows only words, so each candidate must be read.
const MOST_CANDIDATES: usize = 16;
const LARGEST_FILE: u32 = 64 << 10;

pub struct Holder<'a> {
    pub file: File<'a>,
    pub literal: &'a str,
    pub line: u32,
}

/// `is_known` says which files need not be looked at.
pub fn holders<'a>(map: &'a Map, endpoint: Node<'a>, is_known: impl Fn(File) -> bool) -> Vec<Holder<'a>> {
    let Some(path) = endpoint.name().find('/').map(|start| &endpoint.name()[start..]) else { return Vec::new() };
    let literal = path.split('{').next().unwrap_or(path).trim_end_matches('/');
    let terms = words::text_terms(literal);
    if terms.is_empty() || map.freshness != Freshness::Current {
        return Vec::new();
    }
    let holds = |file: &File, wanted: u32| {
        Term::find(file.terms(), wanted).is_some_and(|term| term.1[Field::Code as usize] > 0)
    };
    let may_hold = |file: &File| terms.iter().all(|term| holds(file, term.0)) && file.size() <= LARGEST_FILE;
    let mut candidates: Vec<File> = map.graph.files().filter(may_hold).collect();
    candidates.retain(|file| !is_known(*file) && !is_test_path(file.path()));
    // In parsed code, a route's words are mostly those of its entity's name.
    candidates.sort_by_key(|file| (file.status() == FileStatus::Analyzed, file.size()));
    candidates.truncate(MOST_CANDIDATES);
    let has_variable = literal.len() + 1 < path.len();
    let find = |file: File<'a>| {
        let text = source::text(map, file).ok().filter(|text| text.contains(literal))?;
        let at = text.lines().position(|line| Field::of(line) == Field::Code && spells(line, literal, has_variable))?;
        Some(Holder { file, literal, line: at as u32 + 1 })
    };
    candidates.into_par_iter().filter_map(find).collect()
}

/// Whether a line holds the literal as the end of a URL, and not as a part of a longer route or of a file's path.
fn spells(line: &str, literal: &str, has_variable: bool) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    line.match_indices(literal).any(|(at, _)| {
        let before = line[..at].trim_end_matches(|character| is_in_name(character) || character == '/');
        let is_url = line[before.len()..].starts_with('/') || before.ends_with(':');
        let after = &line[at + literal.len()..];
        let goes_on = after.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        is_url && !before.ends_with(['@', '~', '<']) && !after.starts_with(is_in_name) && (has_variable || !goes_on)
    })
}

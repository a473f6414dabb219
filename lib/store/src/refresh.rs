//! Compares a tree with its saved map, and maps it again where they differ.

use std::{io, path::Path};

use bytes::Bytes;
use forge_records::{
    Error, ErrorKind, Result,
    graph::Graph,
    scan::{Scan, ScanHeader, Skipped},
};
use forge_scan::{Comparison, Survey, Tree};
use rayon::prelude::*;

use crate::{FINGERPRINT, Freshness, Map, Store, saved::input_of, sealed, session::Session, verify};

pub const SURVEY: &str = "survey";

/// How often a tree is scanned when its files keep changing before they are parsed.
const ATTEMPTS: usize = 5;

impl Store<'_> {
    /// The map of the tree as it is now. Only what has changed since the saved map is parsed.
    pub fn current(&self, tree: &Tree) -> Result<Map> {
        Session::new(self, tree).refresh(false)
    }

    /// The saved map, which is stale unless the tree still has the same manifest and files.
    pub fn frozen(&self, tree: &Tree) -> Result<Map> {
        Session::new(self, tree).refresh(true)
    }

    /// The saved map, whatever has become of the tree. Without one, the current map.
    pub fn unverified(&self, tree: &Tree) -> Result<Map> {
        let session = Session::new(self, tree);
        match session.saved() {
            (_, Some(saved)) => Ok(session.map(saved.graph, Freshness::Unverified)),
            (_, None) => session.refresh(false),
        }
    }
}

impl Session<'_> {
    fn refresh(&self, is_frozen: bool) -> Result<Map> {
        let sections = self.read(SURVEY);
        let compare = || {
            let (input, mut survey) = decode_survey(&sections);
            let comparison =
                if self.tree.withheld.is_empty() { survey.compare(&self.tree.root) } else { Comparison::Other };
            (input, survey, comparison)
        };
        let ((input, mut survey, comparison), (base, mut saved)) = rayon::join(compare, || self.saved());
        let mut known = None;
        match (comparison, saved.take_if(|saved| saved.input == input)) {
            (Comparison::Same, Some(saved)) => return Ok(self.current_map(saved.graph, &survey)),
            (Comparison::Edited(edits), Some(surveyed)) if edits.is_empty() => {
                self.save_survey(input, &survey);
                return Ok(self.current_map(surveyed.graph, &survey));
            }
            (Comparison::Edited(edits), Some(surveyed)) => {
                known = Some(edits.applied_to(scan_of(&surveyed.graph, &self.tree.root)));
                saved = Some(surveyed);
            }
            (_, surveyed) => saved = saved.or(surveyed),
        }

        let mut attempt = 1;
        loop {
            let scan = match known.take() {
                Some(scan) => scan,
                None => {
                    let (scan, next) = forge_scan::scan(self.tree, &survey)?;
                    survey = next;
                    scan
                }
            };
            let input = input_of(&scan).0;
            let (map, ()) = rayon::join(
                || match saved.take() {
                    Some(saved) if saved.input == input[..] => Ok(saved.graph),
                    Some(saved) if is_frozen => {
                        verify::require_same(&saved.graph, self.tree, &scan, "run again without --frozen")?;
                        self.build(scan, base.as_ref())
                    }
                    None if is_frozen => Err(Error::stale("this tree has no saved map; run once without --frozen")),
                    _ => self.build(scan, base.as_ref()),
                },
                || self.save_survey(&input, &survey),
            );
            match map {
                Err(error) if error.kind == ErrorKind::Stale && !is_frozen && attempt < ATTEMPTS => attempt += 1,
                result => return Ok(self.current_map(result?, &survey)),
            }
        }
    }

    fn current_map(&self, graph: Graph, survey: &Survey) -> Map {
        Map { stamps: survey.stamps(), ..self.map(graph, Freshness::Current) }
    }

    /// Scans the tree with the help of the saved survey.
    pub fn scan_again(&self) -> Result<Scan> {
        let (scan, survey) = forge_scan::scan(self.tree, &decode_survey(&self.read(SURVEY)).1)?;
        self.save_survey(&input_of(&scan).0, &survey);
        Ok(scan)
    }

    /// `input` is that of the scan that the survey vouches for.
    fn save_survey(&self, input: &[u8], survey: &Survey) {
        self.write(|directory| {
            let survey = postcard::to_stdvec(survey).map_err(io::Error::other)?;
            sealed::write(&directory.join(SURVEY), FINGERPRINT, &[input, &survey])
        });
    }
}

/// The input that the survey vouches for, and the survey.
fn decode_survey(sections: &[Bytes]) -> (&[u8], Survey<'_>) {
    match sections {
        [input, survey] => (input, postcard::from_bytes(survey).unwrap_or_default()),
        _ => Default::default(),
    }
}

/// The scan that a graph of the tree at `root` was linked from.
pub(crate) fn scan_of(graph: &Graph, root: &Path) -> Scan {
    let files: Vec<_> = graph.files().collect();
    let files: Vec<_> = files.into_par_iter().with_min_len(1024).map(|file| file.record().file).collect();
    let skipped = graph.skipped().map(|(path, reason)| Skipped { path: path.to_owned(), reason }).collect();
    let (scan_id, mut origin) = (graph.header().snapshot_id.clone(), graph.header().origin.clone());
    origin.root = root.to_string_lossy().into_owned();
    Scan { header: ScanHeader { scan_id, origin, shard: None, files: files.len() }, files, skipped }
}

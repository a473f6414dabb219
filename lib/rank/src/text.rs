//! Finds a task's words in every file's text, path and commit subjects, and weighs them. This is BM25 over fields,
//! with the curves of [`super::model`].

use forge_parse::words::{Field, PathField};
use forge_records::graph::{File, FileId, Graph};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    layout::Layout,
    model,
    past::{self, HALF_LIVES, Past, RECENT},
    wording::Wording,
};
use crate::history::Commit;

/// Where one task's words are, and what each is worth.
pub struct TextScores {
    /// Sorted by file and word.
    pub hits: Vec<Hit>,
    /// By word.
    pub usage: Vec<Usage>,
    /// By word. Zero if nothing holds it.
    pub worth: Vec<f32>,
    pub whole_worth: f32,
    pub damping: f32,
}

/// How often one word occurs in each field of one file.
#[derive(Clone, Copy)]
pub struct Hit {
    pub file: FileId,
    word: u16,
    path: [u8; 2],
    text: [u8; 4],
    /// The weights of the file's commits whose subjects hold the word, and the same with older ones counting less.
    pub subjects: f32,
    pub recent_subjects: f32,
    /// What all of that is worth. It is set once the subjects are counted.
    pub evidence: f32,
}

/// How the repository uses one word.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// How many files hold it at all, and how many in each field.
    pub holders: f32,
    pub in_text: [f32; 4],
    pub in_path: [f32; 2],
    /// How many subjects hold it.
    pub commits: f32,
    /// The inverse document frequency.
    pub rarity: f32,
    /// How much more often than by chance those commits changed a file that holds it, and one whose path does.
    pub reliability: f32,
    pub path_reliability: f32,
}

impl Hit {
    fn new(file: FileId, word: usize) -> Self {
        Self { file, word: word as u16, path: [0; 2], text: [0; 4], subjects: 0.0, recent_subjects: 0.0, evidence: 0.0 }
    }

    /// An index into the task's words.
    pub fn word(&self) -> usize {
        self.word.into()
    }

    pub fn in_text(&self, field: Field) -> f32 {
        self.text[field as usize].into()
    }

    pub fn in_path(&self, field: PathField) -> f32 {
        self.path[field as usize].into()
    }

    fn is_in_path(&self) -> bool {
        self.path != [0; 2]
    }

    /// The hits of a file's text and path, in the order of the files and words. They need no history.
    pub fn find_all(graph: &Graph, wording: &Wording) -> Vec<Self> {
        const FILES_IN_A_RUN: usize = 256;
        let count = graph.files().len();
        let in_run = |first: usize| {
            let mut hits = Vec::new();
            let files = (first..count.min(first + FILES_IN_A_RUN)).map(|at| graph.file(FileId(at as u32)));
            for file in files {
                Self::find_in(file, wording, &mut hits);
            }
            hits
        };
        (0..count).into_par_iter().step_by(FILES_IN_A_RUN).map(in_run).collect::<Vec<_>>().concat()
    }

    fn find_in(file: File, wording: &Wording, hits: &mut Vec<Self>) {
        let first = hits.len();
        for (word, text) in wording.found_in(file.terms()) {
            hits.push(Self { text, ..Self::new(file.id, word) });
        }
        for (word, [name, directory, ..]) in wording.found_in(file.path_terms()) {
            let at = first + hits[first..].partition_point(|hit| hit.word() < word);
            if hits.get(at).is_none_or(|hit| hit.word() != word) {
                hits.insert(at, Self::new(file.id, word));
            }
            hits[at].path = [name, directory];
        }
    }
}

impl TextScores {
    pub fn new(layout: &Layout, past: &Past, wording: &Wording, mut hits: Vec<Hit>) -> Self {
        let count = layout.files().len();
        let mut tallies = vec![Tally::default(); wording.words.len()];
        for hit in hits.iter() {
            tallies[hit.word()].add_holder(hit, past);
        }
        add_subjects(&mut hits, &mut tallies, count, past, wording);
        let usage: Vec<Usage> = tallies.iter().map(|tally| tally.finish(count, past)).collect();
        let worth: Vec<f32> = wording.words.iter().zip(&usage).map(|(word, usage)| model::worth(word, usage)).collect();
        let whole_worth = worth.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        Self { hits, usage, worth, whole_worth, damping: model::damping(whole_worth) }
    }

    pub fn hits_in(&self, file: FileId) -> &[Hit] {
        let from = &self.hits[self.hits.partition_point(|hit| hit.file < file)..];
        &from[..from.iter().take_while(|hit| hit.file == file).count()]
    }

    /// The part of the task's worth that these words have. None may be repeated.
    pub fn share(&self, words: impl IntoIterator<Item = usize>) -> f32 {
        words.into_iter().fold(0.0, |sum, word| sum + self.worth[word]) / self.whole_worth
    }
}

/// Counts each commit that has a word for the files that it changed, whether they hold the word or not.
fn add_subjects(hits: &mut Vec<Hit>, tallies: &mut [Tally], files: usize, past: &Past, wording: &Wording) {
    let mut starts = vec![0_u32; files + 1];
    for hit in hits.iter() {
        starts[hit.file.index() + 1] += 1;
    }
    (0..files).for_each(|file| starts[file + 1] += starts[file]);
    let (in_files, mut in_subjects_alone) = (hits.len(), FxHashMap::default());
    for commit in past.history.commits() {
        for word in commit.terms.iter().filter_map(|&term| wording.index_of(term)) {
            let recent = commit.weight * past::decay(commit, HALF_LIVES[RECENT]);
            tallies[word].usage.commits += 1.0;
            for &file in commit.files {
                let mut own = starts[file.index()] as usize..starts[file.index() + 1] as usize;
                let at = own.find(|&at| hits[at].word() == word).unwrap_or_else(|| {
                    *in_subjects_alone.entry((file, word as u16)).or_insert_with(|| {
                        hits.push(Hit::new(file, word));
                        hits.len() - 1
                    })
                });
                hits[at].subjects += commit.weight;
                hits[at].recent_subjects += recent;
                if at < in_files {
                    tallies[word].add_change(&hits[at], commit);
                }
            }
        }
    }
    // The stable sort sees that most are in order already.
    hits.sort_by_key(|hit| (hit.file, hit.word));
}

/// A usage that is being counted. The pairs are for all holders, and for those whose paths hold the word.
#[derive(Clone, Copy, Default)]
struct Tally {
    usage: Usage,
    /// All changes to the holders.
    changes: [f32; 2],
    /// The sum over the word's commits of the part of their files that are holders.
    held: [f32; 2],
}

impl Tally {
    fn add_holder(&mut self, hit: &Hit, past: &Past) {
        self.usage.holders += 1.0;
        for (files, count) in self.usage.in_text.iter_mut().zip(hit.text) {
            *files += f32::from(count > 0);
        }
        for (files, count) in self.usage.in_path.iter_mut().zip(hit.path) {
            *files += f32::from(count > 0);
        }
        add_to_pair(&mut self.changes, hit, past.of(hit.file).changes);
    }

    fn add_change(&mut self, hit: &Hit, commit: Commit) {
        add_to_pair(&mut self.held, hit, (commit.files.len() as f32).recip());
    }

    fn finish(&self, files: usize, past: &Past) -> Usage {
        let holders = self.usage.holders.max(1.0);
        let [reliability, path_reliability] =
            [0, 1].map(|at| reliability(self.usage.commits, self.held[at], self.changes[at] / past.all_changes));
        let rarity = ((files as f32 - holders + 0.5).max(0.5) / (holders + 0.5)).ln_1p();
        Usage { rarity, reliability, path_reliability, ..self.usage }
    }
}

fn add_to_pair(pair: &mut [f32; 2], hit: &Hit, amount: f32) {
    pair[0] += amount;
    pair[1] += if hit.is_in_path() { amount } else { 0.0 };
}

/// A word such as "prevent" is in many subjects and few of their files. It is 1 for a word that history does not know.
fn reliability(commits: f32, held: f32, chance: f32) -> f32 {
    /// A word starts out as if this many commits had shown it to be of average use.
    const ASSUMED_COMMITS: f32 = 3.0;
    const LEAST: f32 = 0.05;
    if commits == 0.0 || chance > 1.0 - LEAST {
        return 1.0;
    }
    let assumed = (1.0 + chance) / 2.0;
    let observed = (held + ASSUMED_COMMITS * assumed) / (commits + ASSUMED_COMMITS);
    ((observed - chance) / (assumed - chance)).max(LEAST)
}

//! Finds a task's words in every file's text, path and commit subjects, and weighs them. This is BM25 over fields,
//! with the curves of [`super::model`].

use forge_parse::words::{Field, PathField};
use forge_records::graph::{File, FileId, Graph, Term};
use rayon::prelude::*;

use super::{
    model::{DAMPING, RARITY_POWER, RELIABILITY_POWER},
    past::Past,
    wording::Wording,
};
use crate::history::Commit;

/// The scores of all files for one task.
pub struct TextScores {
    /// By file.
    pub files: Vec<TextScore>,
    /// By word. Zero if nothing holds it.
    pub worth: Vec<f32>,
    whole_worth: f32,
}

#[derive(Clone, Copy, Default)]
pub struct TextScore {
    pub words: f32,
    /// The highest share of the task in one commit's subject, less for a commit of many files.
    pub commit: f32,
    /// Whether the file holds a word that is not weak.
    pub is_match: bool,
}

/// How often one word occurs in each field of one file, adjusted for the field's length.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub body: f32,
    pub imports: f32,
    pub declared: f32,
    pub name: f32,
    pub directory: f32,
    pub subjects: f32,
}

/// For each file, what one occurrence in each field counts for.
pub struct Scales(Vec<Counts>);

impl Scales {
    pub fn new(graph: &Graph, past: &Past) -> Self {
        /// How far a long field is discounted: BM25's b.
        const EFFECTS: [f32; 5] = [0.7, 0.35, 0.45, 0.5, 0.5];
        let lengths_of = |file: File| {
            let lengths = file.field_lengths().map(|length| length as f32);
            let declared = lengths[Field::Declared as usize];
            let in_path = |field| file.path_terms().iter().map(|term| f32::from(term.1[field])).sum();
            let (name, directory) = (in_path(PathField::Name as usize), in_path(PathField::Directory as usize));
            [lengths.iter().sum::<f32>() - declared, declared, name, directory, past.of(file.id).subject_length]
        };
        let lengths: Vec<[f32; 5]> = graph.files().map(lengths_of).collect();
        let means: [f32; 5] = std::array::from_fn(|field| {
            let filled = || lengths.iter().map(|lengths| lengths[field]).filter(|&length| length > 0.0);
            (filled().sum::<f32>() / filled().count() as f32).max(1.0)
        });
        let scales = |lengths: &[f32; 5]| {
            let [body, declared, name, directory, subjects] =
                std::array::from_fn(|at| (1.0 - EFFECTS[at] + EFFECTS[at] * lengths[at] / means[at]).recip());
            Counts { body, imports: body, declared, name, directory, subjects }
        };
        Self(lengths.iter().map(scales).collect())
    }
}

impl TextScores {
    pub fn new(graph: &Graph, scales: &Scales, past: &Past, wording: &Wording) -> Self {
        const USUAL_WORTH: f32 = 10.0;
        let count = scales.0.len();
        let (hits, commits) = rayon::join(|| all_hits(graph, scales, wording), || past.commits_by_word(wording));

        let (mut files, mut worths) = (vec![TextScore::default(); count], Vec::new());
        let mut places = vec![None; count];
        for ((word, mut hits), commits) in wording.0.iter().zip(hits).zip(commits) {
            hits.iter().enumerate().for_each(|(place, (file, _))| places[*file] = Some(place));
            let reliability = past.reliability(&commits, hits.iter().map(|hit| hit.0), |file| places[file].is_some());
            let rarity = rarity(count, hits.len().max(1));
            add_subjects(&commits, scales, &mut hits, &mut places);
            let worth = word.kind.weight() * rarity.powf(RARITY_POWER) * reliability.powf(RELIABILITY_POWER);
            for (file, counts) in &hits {
                files[*file].words += worth * counts.evidence();
                files[*file].is_match |= !word.is_weak;
                places[*file] = None;
            }
            worths.push(if hits.is_empty() { 0.0 } else { worth });
        }

        let whole_worth = worths.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let damping = (whole_worth / USUAL_WORTH).powf(-DAMPING);
        files.iter_mut().for_each(|file| file.words *= damping);
        let mut scores = Self { files, worth: worths, whole_worth };
        for commit in past.commits() {
            let share = commit.weight * scores.share(commit.terms.iter().filter_map(|&term| wording.index_of(term)));
            for file in commit.files {
                scores.files[file.index()].commit = scores.files[file.index()].commit.max(share);
            }
        }
        scores
    }

    /// The part of the task's worth that these words have. None may be repeated.
    pub fn share(&self, words: impl IntoIterator<Item = usize>) -> f32 {
        words.into_iter().map(|word| self.worth[word]).sum::<f32>() / self.whole_worth
    }
}

/// The files that hold one word, each by its index.
type Hits = Vec<(usize, Counts)>;

/// By word, in the order of the files.
fn all_hits(graph: &Graph, scales: &Scales, wording: &Wording) -> Vec<Hits> {
    const FEWEST_FILES_FOR_A_THREAD: usize = 256;
    let none = || vec![Hits::new(); wording.0.len()];
    let runs =
        scales.0.par_iter().enumerate().with_min_len(FEWEST_FILES_FOR_A_THREAD).fold(none, |mut hits, (at, scale)| {
            find_hits(graph.file(FileId(at as u32)), scale, wording, &mut hits);
            hits
        });
    runs.reduce(none, |mut earlier, later| {
        earlier.iter_mut().zip(later).for_each(|(hits, more)| hits.extend(more));
        earlier
    })
}

fn find_hits(file: File, scale: &Counts, wording: &Wording, hits: &mut [Hits]) {
    let at = file.id.index();
    for (word, Term(_, counts)) in wording.found_in(file.terms()) {
        let count = |field: Field| f32::from(counts[field as usize]);
        let counts = Counts {
            body: (count(Field::Code) + count(Field::Comment)) * scale.body,
            imports: count(Field::Import) * scale.imports,
            declared: count(Field::Declared) * scale.declared,
            ..Counts::default()
        };
        hits[word].push((at, counts));
    }
    for (word, Term(_, counts)) in wording.found_in(file.path_terms()) {
        let in_text = hits[word].pop_if(|(last, _)| *last == at).map(|(_, counts)| counts).unwrap_or_default();
        let name = f32::from(counts[PathField::Name as usize]) * scale.name;
        let directory = f32::from(counts[PathField::Directory as usize]) * scale.directory;
        hits[word].push((at, Counts { name, directory, ..in_text }));
    }
}

/// `places` has, for each file, its index in `hits`.
fn add_subjects(commits: &[Commit], scales: &Scales, hits: &mut Hits, places: &mut [Option<usize>]) {
    for commit in commits {
        for file in commit.files.iter().map(|file| file.index()) {
            let place = *places[file].get_or_insert_with(|| {
                hits.push((file, Counts::default()));
                hits.len() - 1
            });
            hits[place].1.subjects += commit.weight * scales.0[file].subjects;
        }
    }
}

/// The inverse document frequency.
fn rarity(all: usize, holders: usize) -> f32 {
    ((all.saturating_sub(holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln_1p()
}

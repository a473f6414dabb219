//! The small network that orders the best files of code. Start at [`Inputs::scores`].
//!
//! One layer reads each word of the task in each file. Its outputs are summed over a file's words, each by a learned
//! weight. A second layer reads that sum and the file's own signals, beside the same for the average likely file.
//! `tests/bench/ranking.py` computes the same, and writes `weights.in`.

use rayon::prelude::*;
use serde::Serialize;

use super::{
    layers::{add, dot, layer, numbers, rectified, width},
    row_network::RowSample,
    signals::{FileSignals, HitSignals, WordSignals},
};

const WORD: usize = width::<WordSignals>();
const HIT: usize = width::<HitSignals>();
const FILE: usize = width::<FileSignals>();
const HIT_UNITS: usize = 16;
const FILE_UNITS: usize = 32;
/// A file's signals, then the sum over its words.
const SUMMARY: usize = FILE + HIT_UNITS;
/// What the weights of a task's words add up to.
const ALL_WORDS: f32 = 4.0;
/// The network knows only commit subjects, so the first score keeps a say, for tasks that read otherwise.
const FIRST_SCORE_PART: f32 = 0.25;

/// Each matrix has a row for each input.
struct Weights {
    gate: [f32; WORD],
    word: [[f32; HIT_UNITS]; WORD],
    hit: [[f32; HIT_UNITS]; HIT],
    hit_bias: [f32; HIT_UNITS],
    file: [[f32; FILE_UNITS]; SUMMARY],
    context: [[f32; FILE_UNITS]; SUMMARY],
    file_bias: [f32; FILE_UNITS],
    output: [f32; FILE_UNITS],
    direct: [f32; SUMMARY],
}

/// Fits from different random starts disagree on close files, so the mean of a few is taken.
#[allow(clippy::approx_constant, reason = "a fitted weight may lie near any constant")]
static NETWORKS: [Weights; 5] = include!("weights.in");

pub struct Inputs {
    pub words: Vec<WordSignals>,
    pub files: Vec<FileInputs>,
}

pub struct FileInputs {
    /// By the first score. They add up to 1.
    pub likelihood: f32,
    pub signals: FileSignals,
    /// Each with the index of its word.
    pub hits: Vec<(usize, HitSignals)>,
}

impl Inputs {
    /// By file, the logarithm of its odds against the others.
    pub fn scores(&self) -> Vec<f32> {
        let first_score = |file: &FileInputs| FIRST_SCORE_PART * (file.likelihood + 1e-9).ln();
        let mut scores: Vec<f32> = self.files.iter().map(first_score).collect();
        let each: Vec<Vec<f32>> = NETWORKS.par_iter().map(|weights| self.scores_by(weights)).collect();
        for more in each.iter() {
            add(&mut scores, (1.0 - FIRST_SCORE_PART) / NETWORKS.len() as f32, more);
        }
        scores
    }

    fn scores_by(&self, weights: &Weights) -> Vec<f32> {
        let gate = |word: &WordSignals| word.share * dot(numbers(word), &weights.gate).exp();
        let all: f32 = self.words.iter().map(gate).sum();
        let read =
            |word| (ALL_WORDS * gate(word) / (all + 1e-6), layer(weights.hit_bias, numbers(word), &weights.word));
        let words: Vec<(f32, [f32; HIT_UNITS])> = self.words.iter().map(read).collect();

        let summarize = |file: &FileInputs| {
            let mut summary = [0.0; SUMMARY];
            let (own, of_words) = summary.split_at_mut(FILE);
            own.copy_from_slice(numbers(&file.signals));
            for (word, hit) in &file.hits {
                let (weight, bias) = words[*word];
                add(of_words, weight, &rectified(layer(bias, numbers(hit), &weights.hit)));
            }
            summary
        };
        let summaries: Vec<[f32; SUMMARY]> = self.files.iter().map(summarize).collect();
        let mut average = [0.0; SUMMARY];
        for (file, summary) in self.files.iter().zip(&summaries) {
            add(&mut average, file.likelihood, summary);
        }

        let bias = layer(weights.file_bias, &average, &weights.context);
        let score = |summary: &[f32; SUMMARY]| {
            dot(&rectified(layer(bias, summary, &weights.file)), &weights.output) + dot(summary, &weights.direct)
        };
        summaries.iter().map(score).collect()
    }
}

/// The inputs for one task, as the fitting script reads them. It changes with the signals, and is no stable format.
#[derive(Serialize)]
pub struct Sample {
    paths: Vec<String>,
    likelihoods: Vec<f32>,
    /// What this build's network makes of the rest.
    scores: Vec<f32>,
    words: Vec<Vec<f32>>,
    files: Vec<Vec<f32>>,
    /// For each hit, the index of its file and of its word.
    places: Vec<[usize; 2]>,
    hits: Vec<Vec<f32>>,
    /// For the first few files.
    listings: Vec<Option<RowSample>>,
}

impl Sample {
    pub(super) fn new(paths: Vec<String>, inputs: &Inputs, listings: Vec<Option<RowSample>>) -> Self {
        let hits = || inputs.files.iter().enumerate().flat_map(|(at, file)| file.hits.iter().map(move |hit| (at, hit)));
        Self {
            paths,
            listings,
            likelihoods: inputs.files.iter().map(|file| file.likelihood).collect(),
            scores: inputs.scores(),
            words: inputs.words.iter().map(|word| numbers(word).to_vec()).collect(),
            files: inputs.files.iter().map(|file| numbers(&file.signals).to_vec()).collect(),
            places: hits().map(|(file, (word, _))| [file, *word]).collect(),
            hits: hits().map(|(_, (_, hit))| numbers(hit).to_vec()).collect(),
        }
    }
}

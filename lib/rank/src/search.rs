//! The steps by which one task's files are scored. Start at [`Search::new`], then take its [`Search::pool`].

use std::sync::OnceLock;

use forge_parse::words::{self, Parts};
use forge_records::graph::{File, FileId};
use forge_stacks::conventions::module_name;
use forge_store::Map;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    RankedFile, Ranker, Standing,
    category::Category,
    layers::likelihoods,
    layout::Layout,
    leaders::Leaders,
    mentions::{Mention, Mentions},
    model,
    network::{FileInputs, Inputs},
    past::Past,
    precedents::Precedents,
    signals::Spread,
    text::{Hit, TextScores},
    wording::Wording,
};

/// How many files get the first score.
const POOL: usize = 400;
/// How many of those pass some of their likelihood on to the files that go with them.
const LEADERS: usize = 10;
/// How many files of code the network orders.
const SHORTLIST: usize = 64;
/// How many of those are looked into. A packet reads about as many anyway, and reading more gains nothing.
pub const READ: usize = 16;

/// All that is known of one task before any file is scored.
pub struct Search<'r, 'a> {
    map: &'a Map,
    pub layout: &'r Layout,
    pub past: &'r Past<'r>,
    pub task: &'r str,
    pub mentions: Vec<Mention<'a>>,
    pub wording: Wording,
    pub text: TextScores,
    pub precedents: Precedents,
}

/// The best files of code.
pub struct Shortlist {
    /// In the pool, in order.
    pub places: Vec<usize>,
    pub inputs: Inputs,
    /// The term of the task, if that is a single word.
    lone_word: Option<u32>,
}

impl<'r, 'a> Search<'r, 'a> {
    pub fn new(ranker: &'r Ranker<'a, '_>, task: &'r str) -> Self {
        let map = ranker.map;
        let find_words = || {
            let Mentions { found, named, prose } = Mentions::find(&map.graph, task);
            let wording = Wording::new(&prose, &named, !found.is_empty());
            (found, Hit::find_all(&map.graph, &wording), wording)
        };
        let ((mentions, hits, wording), (layout, past)) = rayon::join(find_words, || ranker.background());
        let mut text = TextScores::new(layout, past, &wording, hits);
        let TextScores { hits, worth, .. } = &mut text;
        let weigh = || hits.iter_mut().for_each(|hit| hit.evidence = model::evidence(hit, layout, past));
        let ((), precedents) = rayon::join(weigh, || Precedents::new(layout, past, &wording, worth));
        Self { map, layout, past, task, mentions, wording, text, precedents }
    }

    /// The files that are named or match best, in the order of their first scores, and then the others that match.
    pub fn pool(&self, in_scope: impl Fn(File) -> bool) -> (Vec<RankedFile<'a>>, Vec<FileId>) {
        let (graph, standings) = (&self.map.graph, self.standings());
        let words = |hits: &[Hit]| model::word_score(hits, &self.text);
        let is_match = |hits: &&[Hit]| {
            hits.iter().any(|hit| !self.wording.words[hit.word()].is_weak)
                && !standings.contains_key(&hits[0].file)
                && in_scope(graph.file(hits[0].file))
        };
        let matching = self.text.hits.chunk_by(|a, b| a.file == b.file).filter(is_match);
        let mut best: Vec<(FileId, f32)> = matching.map(|hits| (hits[0].file, words(hits))).collect();
        let mut others = Vec::new();
        if best.len() > POOL {
            best.select_nth_unstable_by(POOL, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            others.extend(best.drain(POOL..).map(|(file, _)| file));
        }
        best.extend(standings.keys().map(|&file| (file, words(self.text.hits_in(file)))));

        let is_about_tests = self.wording.is_about_tests();
        let rank = |(id, words)| {
            let (file, standing) = (graph.file(id), standings.get(&id).copied().unwrap_or(Standing::Matching));
            let (signals, category) = (self.first_signals(file, words), Category::of(file));
            let score = model::first_score(&signals) + model::category_score(category, is_about_tests);
            RankedFile { file, score, standing, category, signals, likelihood: 0.0, rank: 0, lines: OnceLock::new() }
        };
        let mut files: Vec<RankedFile> = best.into_par_iter().map(rank).collect();
        RankedFile::sort(&mut files);
        (files, others)
    }

    /// Adds what the leaders pass on to the scores of the pool, and sorts it again.
    pub fn shortlist(&self, pool: &mut [RankedFile<'a>]) -> Shortlist {
        /// The first score is surer of itself than it should be.
        const TRUST: f32 = 0.6;
        let leaders = pool.iter().map(|ranked| ranked.file).zip(likelihoods(pool.iter().map(|ranked| ranked.score)));
        let leaders = Leaders::new(leaders.take(LEADERS).collect(), self.past);
        for ranked in pool.iter_mut() {
            ranked.score += model::tie_score(leaders.ties(ranked.file.id));
        }
        RankedFile::sort(pool);

        let places: Vec<usize> = (0..pool.len()).filter(|&at| pool[at].category.is_code()).take(SHORTLIST).collect();
        let likelihoods = likelihoods(places.iter().map(|&at| TRUST * pool[at].score));
        let mut spreads = vec![Spread::default(); self.wording.words.len()];
        for (&at, likelihood) in places.iter().zip(&likelihoods) {
            for hit in self.text.hits_in(pool[at].file.id) {
                let spread = &mut spreads[hit.word()];
                spread.expected += likelihood * hit.evidence;
                spread.mean += hit.evidence / places.len() as f32;
                spread.highest = spread.highest.max(hit.evidence);
            }
        }
        let inputs = |nth: usize| {
            let ranked = &pool[places[nth]];
            let lines = (nth < READ).then(|| ranked.lines(self.map, &self.wording));
            let (signals, hits) = (self.file_signals(ranked, &leaders, lines), self.hit_signals(ranked.file, &spreads));
            FileInputs { likelihood: likelihoods[nth], signals, hits }
        };
        // The files that are read cost the most, so none may wait in one thread's run behind another.
        let files = (0..places.len()).into_par_iter().with_max_len(1).map(inputs).collect();
        let words = spreads.iter().enumerate().map(|(word, &spread)| self.word_signals(word, spread)).collect();
        Shortlist { places, inputs: Inputs { words, files }, lone_word: self.wording.lone_word() }
    }

    /// Those of the files that the task names.
    fn standings(&self) -> FxHashMap<FileId, Standing> {
        let mut standings = FxHashMap::default();
        for (place, mention) in self.mentions.iter().enumerate() {
            let standing = if mention.is_frame { Standing::Frame(place) } else { Standing::Named };
            if let Some(known) = mention.node.file().map(|file| standings.entry(file.id).or_insert(standing)) {
                *known = standing.min(*known);
            }
        }
        standings
    }
}

impl Shortlist {
    /// The files trade their scores, so that they stand in the network's order. It knows only code, and in this way
    /// tests, prose and configuration keep the places that the first score gave them.
    pub fn reorder(&self, pool: &mut [RankedFile]) {
        let mut scores: Vec<f32> = self.places.iter().map(|&at| pool[at].score).collect();
        scores.sort_by(|a, b| b.total_cmp(a));
        let mut order: Vec<(usize, f32)> =
            self.places.iter().copied().zip(likelihoods(self.inputs.scores().into_iter())).collect();
        order.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (mut places, likelihoods): (Vec<usize>, Vec<f32>) = order.into_iter().unzip();
        // The network was fitted on commit subjects, which are longer. Whoever types one word means the file of that name.
        if let Some(word) = self.lone_word {
            places.sort_by_key(|&at| !(pool[at].category == Category::Source && is_called(pool[at].file, word)));
        }
        for (rank, ((at, likelihood), score)) in places.into_iter().zip(likelihoods).zip(scores).enumerate() {
            (pool[at].score, pool[at].likelihood, pool[at].rank) = (score, likelihood, rank);
        }
        RankedFile::sort(pool);
        let mut below = (0.0, self.places.len());
        for ranked in pool.iter_mut().rev() {
            if ranked.likelihood > 0.0 {
                below = (ranked.likelihood, ranked.rank);
            } else {
                (ranked.likelihood, ranked.rank) = (model::likelihood_beside_code(ranked.category) * below.0, below.1);
            }
        }
    }

    /// The likelihood of each file by its first score.
    pub fn first_likelihoods(&self, pool: &[RankedFile]) -> FxHashMap<FileId, f32> {
        self.places.iter().zip(&self.inputs.files).map(|(&at, file)| (pool[at].file.id, file.likelihood)).collect()
    }
}

/// Whether the file's whole name is the word, in any of its forms.
fn is_called(file: File, word: u32) -> bool {
    let name = Parts::of(module_name(file.path()));
    words::term(name.joined()) == word
}

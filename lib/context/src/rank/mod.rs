//! Orders the files of a map by how likely a task is to need them. Start at [`Ranker::rank`], or at [`locate`] for
//! nodes.
//!
//! What the task names exactly comes first. Every file is then scored by its words and its history, and the best are
//! scored again with the signals that cost more, or that depend on which files lead.

mod lines;
mod locate;
mod mentions;
mod model;
mod past;
mod portuguese;
mod role;
mod symbols;
mod text;
mod ties;
pub(crate) mod wording;

use forge_records::{graph::File, paths};
use forge_store::Map;
use rayon::prelude::*;

pub use self::locate::{Located, locate};
use self::{
    lines::{Line, MatchingLines},
    mentions::Mentions,
    model::Signals,
    past::Past,
    role::Role,
    text::{Scales, TextScores},
    wording::{WordKind, Wording},
};
pub(crate) use self::{mentions::Mention, role::is_test_path, symbols::ScoredNode};
use crate::history::History;

/// How many files are scored a second time.
const SHORTLIST: usize = 40;
/// How many of those pass some of their likelihood on to their neighbours.
const LEADERS: usize = 10;
/// A file that scores this far below the best one would be padding.
const WIDEST_GAP: f32 = 7.0;

/// What is the same for every task on one map.
pub struct Ranker<'a, 'h> {
    map: &'a Map,
    scales: Scales,
    past: Past<'h>,
}

/// The files that match one task.
pub struct Ranking<'a> {
    /// Best first.
    pub files: Vec<RankedFile<'a>>,
    mentions: Vec<Mention<'a>>,
    wording: Wording,
    text: TextScores,
}

pub struct RankedFile<'a> {
    pub file: File<'a>,
    pub score: f32,
    standing: Standing,
    role: Role,
    signals: Signals,
    /// Empty beyond the shortlist.
    lines: MatchingLines,
}

/// Decides before the score does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// With the frame's place in the trace.
    Frame(usize),
    Named,
    Matching,
}

impl<'a, 'h> Ranker<'a, 'h> {
    pub fn new(map: &'a Map, history: &'h History) -> Self {
        let past = Past::new(&map.graph, history);
        Self { map, scales: Scales::new(&map.graph, &past), past }
    }

    /// A file that is not `in_scope` is ranked only if the task names it.
    pub fn rank(&self, task: &str, in_scope: impl Fn(File) -> bool) -> Ranking<'a> {
        let Mentions { found: mentions, named, prose } = Mentions::find(&self.map.graph, task);
        let wording = Wording::new(&prose, &named, !mentions.is_empty());
        let text = TextScores::new(&self.map.graph, &self.scales, &self.past, &wording);
        let ranking = Ranking { files: Vec::new(), mentions, wording, text };
        let mut files = self.candidates(&ranking, in_scope);
        score_and_sort(&mut files);

        let length = files.len().min(SHORTLIST);
        let shortlist = &mut files[..length];
        shortlist.par_iter_mut().for_each(|ranked| self.look_inside(&ranking, ranked));
        score_and_sort(shortlist);
        look_around(shortlist);
        score_and_sort(shortlist);

        let best = best_score(&files);
        files.retain(|file| file.standing != Standing::Matching || file.score > best - WIDEST_GAP);
        Ranking { files, ..ranking }
    }

    /// The files that are named or match, with the signals that are cheap to have for all.
    fn candidates(&self, ranking: &Ranking, in_scope: impl Fn(File) -> bool) -> Vec<RankedFile<'a>> {
        /// Keep the logarithms of nothing finite.
        const LEAST_CHANGES: f32 = 0.05;
        const LEAST_CHANGES_OF_A_KIND: f32 = 0.02;
        const LEAST_SIZE: f32 = 200.0;
        const MOST_SIZE: f32 = 50_000.0;
        let mut standings = vec![Standing::Matching; ranking.text.files.len()];
        for (place, mention) in ranking.mentions.iter().enumerate() {
            if let Some(standing) = mention.node.file().map(|file| &mut standings[file.id.index()]) {
                *standing = (*standing).min(if mention.is_frame { Standing::Frame(place) } else { Standing::Named });
            }
        }
        let candidate = |file: File<'a>| {
            let (text, standing) = (ranking.text.files[file.id.index()], standings[file.id.index()]);
            if standing == Standing::Matching && !(text.is_match && in_scope(file)) {
                return None;
            }
            let activity = self.past.of(file.id);
            let signals = Signals {
                words: text.words,
                commit: text.commit,
                recency: (activity.recent_changes + LEAST_CHANGES).ln(),
                directory_recency: (activity.recent_changes_nearby + LEAST_CHANGES).ln(),
                kind_recency: (activity.recent_changes_of_kind + LEAST_CHANGES_OF_A_KIND).ln(),
                size: (file.size() as f32).clamp(LEAST_SIZE, MOST_SIZE).ln(),
                is_index: f32::from(paths::stem(file.path()) == "index"),
                ..Signals::default()
            };
            let lines = MatchingLines::default();
            Some(RankedFile { file, score: 0.0, standing, role: Role::of(file), signals, lines })
        };
        self.map.graph.files().filter_map(candidate).collect()
    }

    fn look_inside(&self, ranking: &Ranking, ranked: &mut RankedFile) {
        ranked.lines = MatchingLines::find(self.map, ranked.file, &ranking.wording);
        ranked.signals.name = ranking.file_name_fit(ranked.file);
        ranked.signals.symbol = ranking.symbol_fit(ranked.file);
        ranked.signals.line = Line::best(&ranked.lines.lines, &ranking.text).map_or(0.0, |(_, share)| share);
        ranked.signals.stretch = ranked.lines.best_stretch(&ranking.text);
        ranked.signals.is_generated = f32::from(ranked.lines.is_generated);
    }
}

/// Adds the signals that depend on which files lead.
fn look_around(shortlist: &mut [RankedFile]) {
    let best = best_score(shortlist);
    let odds = |ranked: &RankedFile| (ranked.score - best).exp();
    let all: f32 = shortlist.iter().map(odds).sum();
    let leaders: Vec<(File, f32)> = shortlist.iter().take(LEADERS).map(|it| (it.file, odds(it) / all)).collect();
    let ties = ties::to_leaders(&leaders);
    for ranked in shortlist {
        let directory = paths::parent(ranked.file.path());
        let siblings =
            leaders.iter().filter(|(it, _)| it.id != ranked.file.id && paths::parent(it.path()) == directory);
        ranked.signals.siblings = siblings.map(|(_, likelihood)| likelihood).sum::<f32>().max(0.0).sqrt();
        ranked.signals.ties = ties.get(&ranked.file.id).map_or(0.0, |tie| tie.sqrt());
    }
}

fn score_and_sort(files: &mut [RankedFile]) {
    files.iter_mut().for_each(|file| file.score = file.signals.score(file.role));
    files.sort_unstable_by(|a, b| {
        a.standing.cmp(&b.standing).then(b.score.total_cmp(&a.score)).then(a.file.id.cmp(&b.file.id))
    });
}

fn best_score(files: &[RankedFile]) -> f32 {
    files.iter().map(|file| file.score).fold(f32::MIN, f32::max)
}

impl<'a> Ranking<'a> {
    /// What the task names exactly in a file.
    pub(crate) fn mentions_in(&self, file: File) -> impl Iterator<Item = &Mention<'a>> {
        let id = file.id;
        self.mentions.iter().filter(move |mention| mention.node.file().is_some_and(|file| file.id == id))
    }

    /// Whether a file is about as likely as the best of those that the task does not name.
    pub(crate) fn is_near_the_best(&self, ranked: &RankedFile) -> bool {
        const NEAR: f32 = 2.0;
        let best = self.files.iter().find(|file| file.standing == Standing::Matching);
        best.is_some_and(|best| ranked.score > best.score - NEAR)
    }

    /// The line that the task points at or, failing that, matches best.
    pub(crate) fn line_in(&self, ranked: &RankedFile) -> Option<u32> {
        let named = self.mentions_in(ranked.file).find_map(|mention| mention.line);
        named.or_else(|| Some(Line::best(&ranked.lines.lines, &self.text)?.0))
    }

    /// Why a file is ranked, the strongest reason first.
    pub fn reasons(&self, ranked: &RankedFile) -> Vec<String> {
        const MOST_EXACT: usize = 2;
        /// Below this, history did little for the file's place.
        const NOTABLE: f32 = 0.3;
        let mut reasons: Vec<String> = self.mentions_in(ranked.file).map(|it| it.reason.clone()).collect();
        reasons.dedup();
        reasons.truncate(MOST_EXACT);
        let in_path: Vec<usize> = self.wording.found_in(ranked.file.path_terms()).map(|(word, _)| word).collect();
        let in_text = self.wording.found_in(ranked.file.terms()).map(|(word, _)| word);
        let in_text = in_text.filter(|word| !in_path.contains(word)).collect();
        reasons.extend(self.word_reason("path", in_path).into_iter().chain(self.word_reason("text", in_text)));
        if ranked.signals.commit > NOTABLE || reasons.is_empty() {
            reasons.push("commit-subjects".to_owned());
        }
        reasons
    }

    /// `place:` and the rarest of the words, such as `path:cart,total`.
    fn word_reason(&self, place: &str, mut words: Vec<usize>) -> Option<String> {
        const MOST_WORDS: usize = 3;
        const LONGEST_WORD: usize = 40;
        let all = &self.wording.0;
        words.retain(|&word| !all[word].is_weak && all[word].text.len() <= LONGEST_WORD);
        // What was derived from the task's words is shown only if none of those is there.
        let is_own = |word: &usize| !matches!(all[*word].kind, WordKind::Pair | WordKind::Inflection);
        if words.iter().any(is_own) {
            words.retain(is_own);
        }
        words.sort_by(|&a, &b| self.text.worth[b].total_cmp(&self.text.worth[a]));
        let words: Vec<&str> = words.iter().take(MOST_WORDS).map(|&word| &*all[word].text).collect();
        (!words.is_empty()).then(|| format!("{place}:{}", words.join(",")))
    }
}

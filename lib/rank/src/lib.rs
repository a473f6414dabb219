//! Orders the files of a map by how likely a task is to need them. Start at [`Ranker::rank`], or at [`locate`] for
//! nodes.
//!
//! What the task names exactly comes first. Every file is then scored by its words, the best few hundred by their
//! history and their ties to the leading files as well, and a small network orders the best of those. A second
//! network scores the lines of a file, for [`Ranking::read`].

mod category;
pub mod history;
mod layers;
mod layout;
mod leaders;
mod lines;
mod listing;
mod locate;
mod mentions;
mod model;
mod network;
mod past;
mod portuguese;
mod precedents;
mod row_network;
mod row_shapes;
mod row_signals;
mod search;
mod signals;
mod spotter;
mod symbols;
mod term_set;
mod text;
pub mod wording;

use std::sync::OnceLock;

use forge_records::graph::{File, FileId};
use forge_store::Map;
use rustc_hash::FxHashMap;

use self::{
    category::Category,
    layout::Layout,
    lines::MatchingLines,
    past::Past,
    search::{READ, Search, Shortlist},
    signals::FirstSignals,
    text::TextScores,
    wording::{WordKind, Wording},
};
pub use self::{
    category::is_product_code,
    listing::{Listing, Row},
    mentions::Mention,
    row_network::Reading,
    symbols::{ScoredNode, is_type},
};
pub use self::{
    locate::{Located, locate},
    network::Sample,
};
use crate::history::History;

/// What is the same for every task on one map.
pub struct Ranker<'a, 'h> {
    map: &'a Map,
    history: &'h History,
    /// Made on one core while the first task's words are looked for on the others.
    background: OnceLock<(Layout, Past<'h>)>,
}

/// The files that match one task.
pub struct Ranking<'a> {
    /// Best first.
    pub files: Vec<RankedFile<'a>>,
    /// The others that match, but too little to be put in order.
    pub others: Vec<FileId>,
    map: &'a Map,
    mentions: Vec<Mention<'a>>,
    wording: Wording,
    text: TextScores,
    intent: [bool; 4],
    /// Of the files that the network ordered, before it did.
    first_likelihoods: FxHashMap<FileId, f32>,
}

pub struct RankedFile<'a> {
    pub file: File<'a>,
    pub score: f32,
    /// How likely it is to be the file to change, and how many files of code are more so.
    likelihood: f32,
    rank: usize,
    standing: Standing,
    category: Category,
    signals: FirstSignals,
    /// Read when they are first needed.
    lines: OnceLock<MatchingLines>,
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
        Self { map, history, background: OnceLock::new() }
    }

    /// A file that is not `in_scope` is ranked only if the task names it.
    pub fn rank(&self, task: &str, in_scope: impl Fn(File) -> bool) -> Ranking<'a> {
        /// A file that scores this far below the best one would be padding.
        const WIDEST_GAP: f32 = 12.0;
        let (mut ranking, shortlist) = self.first_ranking(task, in_scope);
        let files = &mut ranking.files;
        shortlist.reorder(files);
        favour_places(files, &ranking.mentions);
        let best = files.iter().map(|file| file.score).fold(f32::MIN, f32::max);
        files.retain(|file| file.is_named() || file.score > best - WIDEST_GAP);
        ranking
    }

    /// What the networks are given for a task, from which their weights are fitted.
    pub fn sample(&self, task: &str) -> Sample {
        let (ranking, shortlist) = self.first_ranking(task, |_| true);
        let files = || shortlist.places.iter().map(|&at| ranking.files[at].file);
        let listings = files().take(READ).map(|file| ranking.row_sample(file)).collect();
        Sample::new(files().map(|file| file.path().to_owned()).collect(), &shortlist.inputs, listings)
    }

    fn first_ranking(&self, task: &str, in_scope: impl Fn(File) -> bool) -> (Ranking<'a>, Shortlist) {
        let search = Search::new(self, task);
        let (mut files, others) = search.pool(in_scope);
        let shortlist = search.shortlist(&mut files);
        let (intent, first_likelihoods) = (wording::intent(task), shortlist.first_likelihoods(&files));
        let Search { mentions, wording, text, .. } = search;
        (Ranking { files, others, map: self.map, mentions, wording, text, intent, first_likelihoods }, shortlist)
    }

    /// Nothing in here may wait for the thread pool, whose other tasks may be waiting for this.
    fn background(&self) -> &(Layout, Past<'h>) {
        self.background.get_or_init(|| {
            let layout = Layout::new(&self.map.graph);
            let past = Past::new(&layout, self.history);
            (layout, past)
        })
    }
}

/// The networks were fitted on commit subjects, which seldom point at a place as a stack frame, a path or a route does.
/// So the files of such places are made the likeliest, in their order.
fn favour_places(files: &mut [RankedFile], mentions: &[Mention]) {
    const SHARE_OF_THE_REST: f32 = 0.2;
    let is_pointed_at = |ranked: &RankedFile| {
        let mut places =
            mentions.iter().filter(|mention| mention.is_frame || !mention.reason.starts_with("exact-symbol"));
        ranked.is_named() && places.any(|mention| mention.node.file().is_some_and(|file| file.id == ranked.file.id))
    };
    let count = files.iter().filter(|ranked| is_pointed_at(ranked)).count();
    let mut nth = 0;
    for ranked in files.iter_mut().filter(|_| count > 0) {
        if is_pointed_at(ranked) {
            (ranked.likelihood, ranked.rank) = (ranked.likelihood.max(0.6 / (nth + 1) as f32), nth);
            nth += 1;
        } else {
            (ranked.likelihood, ranked.rank) = (SHARE_OF_THE_REST * ranked.likelihood, ranked.rank + count);
        }
    }
}

impl RankedFile<'_> {
    fn is_named(&self) -> bool {
        self.standing != Standing::Matching
    }

    fn lines(&self, map: &Map, wording: &Wording) -> &MatchingLines {
        self.lines.get_or_init(|| MatchingLines::find(map, self.file, wording))
    }

    fn sort(files: &mut [Self]) {
        files.sort_unstable_by(|a, b| {
            a.standing.cmp(&b.standing).then(b.score.total_cmp(&a.score)).then(a.file.id.cmp(&b.file.id))
        });
    }
}

impl<'a> Ranking<'a> {
    /// The first `count` files. Where tests, prose and configuration take many of those places, more code follows.
    pub fn best(&self, count: usize) -> Vec<&RankedFile<'a>> {
        const MOST_PLACES_LOST: usize = 2;
        let (first, rest) = self.files.split_at(count.min(self.files.len()));
        let lost = first.iter().filter(|ranked| !ranked.category.is_code()).count();
        let more = rest.iter().filter(|ranked| ranked.category.is_code());
        first.iter().chain(more.take(lost.saturating_sub(MOST_PLACES_LOST))).collect()
    }

    /// The first `count` files of code, and among them what the task names and a few of the other files. Where little
    /// code matches, those others take its places.
    pub fn best_code(&self, count: usize) -> Vec<&RankedFile<'a>> {
        const MOST_OTHERS: usize = 2;
        let mut code_left = self.files.iter().filter(|ranked| ranked.category.is_code()).take(count).count();
        let mut others_left = (count - code_left).max(MOST_OTHERS);
        let (has_little_code, mut best) = (code_left < count, Vec::new());
        for (place, ranked) in self.files.iter().enumerate() {
            let left = if ranked.category.is_code() { &mut code_left } else { &mut others_left };
            let is_near = ranked.category.is_code() || has_little_code || place < count / 2;
            if ranked.is_named() && place < count || *left > 0 && is_near {
                *left = left.saturating_sub(1);
                best.push(ranked);
            }
        }
        best
    }

    /// What the task names exactly, in its order.
    pub fn mentions(&self) -> &[Mention<'a>] {
        &self.mentions
    }

    /// Those in one file.
    pub fn mentions_in(&self, file: File) -> impl Iterator<Item = &Mention<'a>> {
        let id = file.id;
        self.mentions.iter().filter(move |mention| mention.node.file().is_some_and(|file| file.id == id))
    }

    fn first_likelihood(&self, file: File) -> f32 {
        self.first_likelihoods.get(&file.id).copied().unwrap_or(0.0)
    }

    /// Whether some of these words of the task are a reason to include what holds them.
    fn is_strong(&self, words: &[usize]) -> bool {
        words.iter().any(|&word| !self.wording.words[word].is_weak)
    }

    /// Whether a file is about as likely as the best of those that the task does not name.
    pub fn is_near_the_best(&self, ranked: &RankedFile) -> bool {
        const NEAR: f32 = 2.0;
        let best = self.files.iter().find(|file| file.standing == Standing::Matching);
        best.is_some_and(|best| ranked.score > best.score - NEAR)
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
        let all = &self.wording.words;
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

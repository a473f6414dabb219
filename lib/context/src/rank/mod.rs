//! Orders the files of a map by how likely a task is to need them. Start at [`Ranker::rank`], or at [`locate`] for
//! nodes.
//!
//! What the task names exactly comes first. Every file is then scored by its words and its history, and the best are
//! scored again with the signals that cost more, or that depend on which files lead.

mod locate;
mod mentions;
mod model;
mod past;
mod portuguese;
mod role;
mod symbols;
mod text;
pub(crate) mod wording;

use forge_records::graph::{File, FileId, Graph};

pub use self::locate::{Located, locate};
pub(crate) use self::{mentions::Mention, role::is_test_path, symbols::ScoredNode};
use self::{
    mentions::Mentions,
    model::Signals,
    past::Past,
    role::Role,
    text::{Lengths, TextScores},
    wording::Wording,
};
use crate::history::History;

/// How many files are scored a second time.
const SHORTLIST: usize = 60;
const LEADERS: usize = 5;
/// A file that scores this far below the best one would be padding.
const WIDEST_GAP: f32 = 7.0;

/// What is the same for every task on one map.
pub struct Ranker<'a, 'h> {
    graph: &'a Graph,
    lengths: Lengths,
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

#[derive(Clone, Copy)]
pub struct RankedFile<'a> {
    pub file: File<'a>,
    pub score: f32,
    standing: Standing,
    role: Role,
    signals: Signals,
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
    pub fn new(graph: &'a Graph, history: &'h History) -> Self {
        Self { graph, lengths: Lengths::new(graph), past: Past::new(history, graph.files().len()) }
    }

    /// A file that is not `in_scope` is ranked only if the task names it.
    pub fn rank(&self, task: &str, in_scope: impl Fn(File) -> bool) -> Ranking<'a> {
        let Mentions { found: mentions, named, prose } = Mentions::find(self.graph, task);
        let wording = Wording::new(&prose, &named, !mentions.is_empty());
        let text = TextScores::new(self.graph, &self.lengths, &wording);
        let mut ranking = Ranking { files: Vec::new(), mentions, wording, text };
        ranking.files = self.first_scores(&ranking, in_scope);
        sort(&mut ranking.files);

        let mut files = std::mem::take(&mut ranking.files);
        let shortlist = files.len().min(SHORTLIST);
        self.score_again(&ranking, &mut files[..shortlist]);
        sort(&mut files[..shortlist]);
        let best = files.iter().map(|file| file.score).fold(f32::MIN, f32::max);
        files.retain(|file| file.standing != Standing::Matching || file.score > best - WIDEST_GAP);
        Ranking { files, ..ranking }
    }

    fn first_scores(&self, ranking: &Ranking, in_scope: impl Fn(File) -> bool) -> Vec<RankedFile<'a>> {
        let (text, subjects) = (&ranking.text.files, self.past.subject_scores(&ranking.wording));
        let mut standings = vec![Standing::Matching; text.len()];
        for (place, mention) in ranking.mentions.iter().enumerate() {
            if let Some(standing) = mention.node.file().map(|file| &mut standings[file.id.index()]) {
                *standing = (*standing).min(if mention.is_frame { Standing::Frame(place) } else { Standing::Named });
            }
        }
        let is_candidate = |file: &File| {
            let at = file.id.index();
            standings[at] != Standing::Matching || ((text[at].is_match || subjects[at].1) && in_scope(*file))
        };
        let candidates: Vec<File> = self.graph.files().filter(is_candidate).collect();
        let highest = |value: &dyn Fn(usize) -> f32| {
            candidates.iter().map(|file| value(file.id.index())).fold(f32::MIN_POSITIVE, f32::max)
        };
        let (most_text, most_name) = (highest(&|at| text[at].all_fields), highest(&|at| text[at].name));
        let (most_directory, most_subjects) = (highest(&|at| text[at].directory), highest(&|at| subjects[at].0));
        let whole_worth = ranking.text.whole_worth();
        let ranked = |&file: &File<'a>| {
            let at = file.id.index();
            let signals = Signals {
                text: text[at].all_fields / most_text,
                name: text[at].name / most_name,
                directory: text[at].directory / most_directory,
                imports: text[at].imports / whole_worth,
                subjects: subjects[at].0 / most_subjects,
                changes: self.past.activity[at].changes.ln_1p(),
                recent_changes: self.past.activity[at].recent_changes.ln_1p(),
                ..Signals::default()
            };
            let role = Role::of(file);
            RankedFile { file, score: signals.score(role), standing: standings[at], role, signals }
        };
        candidates.iter().map(ranked).collect()
    }

    fn score_again(&self, ranking: &Ranking, shortlist: &mut [RankedFile]) {
        for ranked in &mut *shortlist {
            ranked.signals.symbol = ranking.best_name_fit(ranked.file);
            ranked.score = ranked.signals.score(ranked.role);
        }
        sort(shortlist);
        let best = shortlist.iter().map(|file| file.score).fold(f32::MIN, f32::max);
        let strength = |ranked: &RankedFile| (ranked.file.id, ((ranked.score - best) / 2.0).exp());
        let leaders: Vec<(FileId, f32)> = shortlist.iter().take(LEADERS).map(strength).collect();
        let changed_with = self.past.changed_with(&leaders);
        for ranked in shortlist {
            ranked.signals.changed_with = changed_with[ranked.file.id.index()];
            ranked.score = ranked.signals.score(ranked.role);
        }
    }
}

fn sort(files: &mut [RankedFile]) {
    files.sort_unstable_by(|a, b| {
        a.standing.cmp(&b.standing).then(b.score.total_cmp(&a.score)).then(a.file.id.cmp(&b.file.id))
    });
}

impl<'a> Ranking<'a> {
    /// What the task names exactly in a file.
    pub(crate) fn mentions_in(&self, file: File) -> impl Iterator<Item = &Mention<'a>> {
        let id = file.id;
        self.mentions.iter().filter(move |mention| mention.node.file().is_some_and(|file| file.id == id))
    }

    /// Whether a file is about as likely as the first. Nothing is, beside a file that the task names.
    pub(crate) fn is_near_the_best(&self, ranked: &RankedFile) -> bool {
        const NEAR: f32 = 2.0;
        self.files.first().is_some_and(|best| best.standing == ranked.standing && ranked.score > best.score - NEAR)
    }

    /// Why a file is ranked, the strongest reason first.
    pub fn reasons(&self, ranked: &RankedFile) -> Vec<String> {
        const MOST_EXACT: usize = 2;
        /// Below this, history did little for the file's place.
        const NOTABLE: f32 = 0.5;
        let mut reasons: Vec<String> = self.mentions_in(ranked.file).map(|it| it.reason.clone()).collect();
        reasons.dedup();
        reasons.truncate(MOST_EXACT);
        let in_path: Vec<usize> = self.wording.found_in(ranked.file.path_terms()).map(|(word, _)| word).collect();
        let in_text = self.wording.found_in(ranked.file.terms()).map(|(word, _)| word);
        let in_text = in_text.filter(|word| !in_path.contains(word)).collect();
        reasons.extend(self.word_reason("path", in_path).into_iter().chain(self.word_reason("text", in_text)));
        if ranked.signals.subjects > NOTABLE || reasons.is_empty() {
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
        if words.iter().any(|&word| !all[word].is_pair) {
            words.retain(|&word| !all[word].is_pair);
        }
        words.sort_by(|&a, &b| self.text.worth[b].total_cmp(&self.text.worth[a]));
        let words: Vec<&str> = words.iter().take(MOST_WORDS).map(|&word| &*all[word].text).collect();
        (!words.is_empty()).then(|| format!("{place}:{}", words.join(",")))
    }
}

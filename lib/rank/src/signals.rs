//! The numbers that scores are made from. Their order is that of the network's inputs, so any change here needs a new
//! fit: see `docs/retrieval.md`.
//!
//! A share is a part of the worth of all the task's words, from 0 to 1. Counts are given as logarithms, and parts of
//! a likelihood as square roots.

use bytemuck::{Pod, Zeroable};
use forge_parse::words::{Field, PathField};
use forge_records::{
    graph::{File, Node, NodeKind, SymbolKind},
    paths,
};

use super::{
    RankedFile,
    category::Category,
    layout::Groups,
    leaders::Leaders,
    lines::{Line, MatchingLines},
    past::{Activity, RECENT},
    row_signals::log_count,
    search::Search,
    spotter::Spotter,
    symbols,
    text::Hit,
    wording,
};

/// What is cheap enough to know of some hundreds of files.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FirstSignals {
    /// The sum over the task's words of worth times evidence.
    pub words: f32,
    /// How much of the file's name is in the task.
    pub name: f32,
    /// The highest share in the subject of one of its commits, and its votes from all subjects.
    pub commit: f32,
    pub votes: f32,
    /// How much it changed of late, and the same for the average file of each of its groups.
    pub recency: f32,
    pub group_recency: Groups<f32>,
    pub size: f32,
    pub is_index: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FileSignals {
    first: FirstSignals,
    is_named: f32,
    shape: ShapeSignals,
    history: HistorySignals,
    /// See [`super::leaders::Ties`].
    ties: [f32; 6],
    /// The likelihood of the leaders that are in each of its groups.
    shared_groups: Groups<f32>,
    /// All zero for a file that was not looked into.
    inside: InsideSignals,
    task: TaskSignals,
}

/// What sort of file it is.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ShapeSignals {
    is_derived: f32,
    /// By field.
    lengths: [f32; 4],
    depth: f32,
    name_length: f32,
    directory_size: f32,
    /// The edges to it and from it.
    degrees: [f32; 2],
    /// Its types, functions, values, endpoints and requests.
    kinds: [f32; 5],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct HistorySignals {
    /// Its changes with a short memory, with a long one, and in all.
    changes: [f32; 3],
    commits: f32,
    /// How small its commits are.
    solitude: f32,
    /// Those of its newest commit and its oldest.
    ages: [f32; 2],
    /// The changes to its directory, with a short memory.
    directory_burst: f32,
    recent_votes: f32,
    group_votes: Groups<f32>,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct InsideSignals {
    /// The highest share in the name of a function or type, and of a value.
    best_names: [f32; 2],
    /// The highest share in a name, times the part of that name that is in the task.
    tightest_name: f32,
    mean_name: f32,
    is_read: f32,
    /// The highest share in a line of code, and in one of a comment.
    line: [f32; 2],
    /// The same for a few lines, and for about a function's worth.
    stretch: [f32; 2],
    phrases: f32,
    strong_lines: f32,
    is_generated: f32,
}

/// The same for all files. They say how far the other signals can be trusted.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TaskSignals {
    worth: f32,
    history_length: f32,
    closest_subject: f32,
    has_commit_type: f32,
    starts_in_lower_case: f32,
    repository_size: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct WordSignals {
    pub share: f32,
    /// By [`wording::WordKind`].
    kind: [f32; 7],
    is_weak: f32,
    is_in_scope: f32,
    /// How far into the task it stands, and whether it opens it.
    place: [f32; 2],
    length: f32,
    /// For these five, see [`super::text::Usage`].
    rarity: f32,
    reliability: [f32; 2],
    commits: f32,
    in_text: [f32; 4],
    in_path: [f32; 2],
    spread: Spread,
}

/// One word's evidence over the shortlist. A word that all of those files hold tells none from another.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Spread {
    /// The mean by the files' likelihoods.
    pub expected: f32,
    pub mean: f32,
    pub highest: f32,
}

/// One word in one file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HitSignals {
    evidence: f32,
    /// By field.
    in_text: [f32; 4],
    density: f32,
    in_name: f32,
    in_directory: f32,
    /// Whether it is in the last directory of the path.
    in_parent: f32,
    /// The file's commits with the word: all, the recent ones, and their part of its changes.
    subjects: [f32; 3],
    /// The evidence against the word's highest, and against its mean.
    relative: [f32; 2],
}

/// The logarithm of an amount that may be nothing.
fn log(amount: f32, least: f32) -> f32 {
    (amount + least).ln()
}

impl Search<'_, '_> {
    pub fn first_signals(&self, file: File, words: f32) -> FirstSignals {
        let (layout, past) = (self.layout, self.past);
        let in_name = || file.path_terms().iter().filter(|term| term.1[PathField::Name as usize] > 0);
        let matching = in_name().filter(|term| self.wording.index_of(term.0).is_some());
        let mean_recency = |group| past.of_group(group).decayed[RECENT] / layout.group_size(group);
        let resemblance = self.precedents.files[file.id.index()];
        FirstSignals {
            words,
            name: matching.count() as f32 / in_name().count().max(1) as f32,
            commit: resemblance.best,
            votes: resemblance.votes.sqrt(),
            recency: log(past.of(file.id).decayed[RECENT], 0.05),
            group_recency: layout.of(file.id).groups.map(|group| log(mean_recency(group), 0.03)),
            size: (file.size() as f32).clamp(200.0, 100_000.0).ln(),
            is_index: f32::from(layout.of(file.id).is_index),
        }
    }

    /// `lines` are those of a file that is to be looked into.
    pub fn file_signals(&self, ranked: &RankedFile, leaders: &Leaders, lines: Option<&MatchingLines>) -> FileSignals {
        let ties = leaders.ties(ranked.file.id);
        FileSignals {
            first: ranked.signals,
            is_named: f32::from(ranked.is_named()),
            shape: self.shape_signals(ranked),
            history: self.history_signals(ranked.file),
            ties: [ties.is_used, ties.uses, ties.inherits, ties.renders, ties.follows, ties.is_followed].map(f32::sqrt),
            shared_groups: leaders.in_groups_of(ranked.file.id, self.layout).map(f32::sqrt),
            inside: lines.map(|lines| self.inside_signals(ranked.file, lines)).unwrap_or_default(),
            task: TaskSignals {
                worth: self.text.whole_worth.clamp(1.0, 50.0).ln(),
                history_length: log_count(self.past.history.commits().len()),
                closest_subject: self.precedents.closest,
                has_commit_type: f32::from(wording::without_commit_type(self.task).len() < self.task.len()),
                starts_in_lower_case: f32::from(self.task.starts_with(char::is_lowercase)),
                repository_size: (self.layout.files().len() as f32).clamp(300.0, 10_000.0).ln(),
            },
        }
    }

    pub fn word_signals(&self, index: usize, spread: Spread) -> WordSignals {
        let (word, usage) = (&self.wording.words[index], &self.text.usage[index]);
        let last = self.wording.words.iter().map(|word| word.place).max().unwrap_or(0);
        let part = |files: f32| (files / (usage.holders + 1.0)).sqrt();
        WordSignals {
            share: self.text.share([index]),
            kind: std::array::from_fn(|kind| f32::from(kind == word.kind as usize)),
            is_weak: f32::from(word.is_weak),
            is_in_scope: f32::from(word.is_in_scope),
            place: [word.place as f32 / (last as f32 + 1.0), f32::from(word.place <= 1)],
            length: (word.text.len().min(20) as f32).ln(),
            rarity: log(usage.rarity, 0.3),
            reliability: [usage.reliability, usage.path_reliability].map(f32::ln),
            commits: usage.commits.ln_1p(),
            in_text: usage.in_text.map(part),
            in_path: usage.in_path.map(part),
            spread,
        }
    }

    /// For each word that the file holds, its index and its signals. `spreads` are by word.
    pub fn hit_signals(&self, file: File, spreads: &[Spread]) -> Vec<(usize, HitSignals)> {
        let [in_body, _, in_name, _] = self.layout.scales(file.id);
        let parent = paths::file_name(paths::parent(file.path())).to_ascii_lowercase();
        let changes = self.past.of(file.id).changes;
        let signals = |hit: &Hit| HitSignals {
            evidence: hit.evidence,
            in_text: [Field::Code, Field::Declared, Field::Comment, Field::Import].map(|it| hit.in_text(it).ln_1p()),
            density: (in_body * hit.in_text(Field::Code)).ln_1p(),
            in_name: in_name * hit.in_path(PathField::Name).min(1.0),
            in_directory: hit.in_path(PathField::Directory).min(1.0),
            in_parent: f32::from(parent.contains(self.wording.words[hit.word()].root())),
            subjects: [hit.subjects.ln_1p(), hit.recent_subjects.ln_1p(), (hit.subjects / (changes + 1.0)).sqrt()],
            relative: [
                hit.evidence / (spreads[hit.word()].highest + 0.01),
                log(hit.evidence / (spreads[hit.word()].mean + 0.01), 0.1),
            ],
        };
        self.text.hits_in(file.id).iter().map(|hit| (hit.word(), signals(hit))).collect()
    }

    fn shape_signals(&self, &RankedFile { file, category, .. }: &RankedFile) -> ShapeSignals {
        use SymbolKind::{Function, Interface, Method, TypeAlias};
        let path = file.path();
        let count = |is_one: fn(Node) -> bool| log_count(symbols::members(file).filter(|&node| is_one(node)).count());
        // Each node but the file's own has one edge that only says where it is.
        let degree = |edges: usize| log_count((edges + 1).saturating_sub(file.nodes().count()));
        let [.., directory] = self.layout.of(file.id).groups;
        ShapeSignals {
            is_derived: f32::from(category == Category::Derived),
            lengths: file.field_lengths().map(|length| log_count(length as usize)),
            depth: log_count(path.matches('/').count()),
            name_length: log_count(paths::stem(path).len()),
            directory_size: self.layout.group_size(directory).ln(),
            degrees: [
                log_count(file.nodes().map(|node| node.incoming().count().saturating_sub(1)).sum()),
                degree(file.nodes().map(|node| node.outgoing().count()).sum()),
            ],
            kinds: [
                count(|node| matches!(node.symbol_kind(), Some(Interface | TypeAlias))),
                count(|node| matches!(node.symbol_kind(), Some(Function | Method))),
                count(symbols::is_value),
                count(|node| node.kind() == NodeKind::Endpoint),
                count(|node| node.kind() == NodeKind::HttpCall),
            ],
        }
    }

    fn history_signals(&self, file: File) -> HistorySignals {
        /// Stands for the age of a file that history does not know.
        const OLD: u32 = 3000;
        let Activity { changes, decayed: [short, _, long], commits, ages, .. } = *self.past.of(file.id);
        let groups @ [.., directory] = self.layout.of(file.id).groups;
        let [in_directory, ..] = self.past.of_group(directory).decayed;
        HistorySignals {
            changes: [log(short, 0.02), log(long, 0.1), log(changes, 0.2)],
            commits: commits.ln_1p(),
            solitude: changes / (commits + 1.0),
            ages: ages.unwrap_or([OLD; 2]).map(|age| log(age as f32, 5.0)),
            directory_burst: log(in_directory, 0.05),
            recent_votes: self.precedents.files[file.id.index()].recent_votes.sqrt(),
            group_votes: groups.map(|group| self.precedents.group_votes[group as usize].sqrt()),
        }
    }

    fn inside_signals(&self, file: File, lines: &MatchingLines) -> InsideSignals {
        let best_line = |is_comment| {
            let best = Line::best(lines.lines.iter().filter(|line| line.is_comment == is_comment), &self.text);
            best.map_or(0.0, |(_, share)| share)
        };
        let shares = lines.lines.iter().map(|line| self.text.share(line.words.iter().copied()));
        let mut signals = InsideSignals {
            is_read: f32::from(lines.is_read),
            line: [false, true].map(best_line),
            stretch: [4, 20].map(|length| lines.best_stretch(length, &self.text)),
            phrases: self.text.share(lines.phrases.iter().copied()),
            strong_lines: shares.map(|share| share * share).sum::<f32>().ln_1p(),
            is_generated: f32::from(lines.is_generated),
            ..InsideSignals::default()
        };
        let (spotter, mut names) = (Spotter::new(&self.wording, file), 1.0);
        for node in symbols::members(file).filter(|node| node.symbol_kind().is_some()) {
            let spotted = spotter.words_in(node.name());
            let share = self.text.share(spotted.words);
            let best = &mut signals.best_names[usize::from(symbols::is_value(node))];
            *best = best.max(share);
            signals.tightest_name = signals.tightest_name.max(share * spotted.tightness);
            signals.mean_name += share;
            names += 1.0;
        }
        InsideSignals { mean_name: signals.mean_name / names, ..signals }
    }
}

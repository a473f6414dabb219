//! The numbers from which the rows of a file are scored. Start at [`Ranking::row_signals`].
//!
//! As in `signals.rs`, their order is that of a network's inputs. A *share* is a part of the worth of the task's words.
//! A *local* share counts a word for less the more rows of the file hold it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use forge_records::graph::{EdgeKind, File, Node, NodeId};
use rustc_hash::FxHashMap;

use super::{
    Ranking,
    lines::MatchingLines,
    listing::Listing,
    row_shapes::{self, ShapeSignals},
    spotter::Spotter,
    symbols::{self, is_type},
    wording::WordKind,
};

/// Bounds the work around a declaration that everything uses.
const MOST_USERS: usize = 64;

/// The same for all rows of a file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ListingSignals {
    /// These two follow from the order of the files, so the fitting script computes them too.
    pub likelihood: f32,
    pub rank: f32,
    rows: f32,
    matching_rows: f32,
    /// The share that the file's rows hold, and that its path does.
    held: [f32; 2],
    best_row: f32,
    best_function: f32,
    is_named: f32,
    declarations: f32,
    worth: f32,
    /// Whether the task adds, mends, removes or reworks.
    intent: [f32; 4],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RowSignals {
    words: WordSignals,
    /// The smallest declaration around the row, and the largest that is no type.
    inner: DeclarationSignals,
    outer: DeclarationSignals,
    ties: TieSignals,
    shape: ShapeSignals,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct WordSignals {
    share: f32,
    local: f32,
    /// The local share against that of the file's best row.
    relative: f32,
    /// The share of the words that the file's path lacks, and of those that are joined as in the task.
    beyond_path: f32,
    joined: f32,
    /// The share in a comment just above.
    comment: f32,
    /// The local shares of the rows above and of those below, fading quickly and slowly.
    fading: [[f32; 2]; 2],
    /// The local share of the words within 1, 3 and 15 rows, and the last two against the file's best.
    near: [f32; 5],
    /// The highest local share in the rows under which this one is indented.
    heading: f32,
    /// How well the other rows match that use one of this row's rarer names, and the same for its neighbours.
    echo: [f32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DeclarationSignals {
    name: f32,
    tightness: f32,
    /// The local share of the words in it, and the same against the file's best function.
    body: [f32; 2],
    rows: f32,
    /// How many rows of it are above this one, and how many below.
    place: [f32; 2],
    is_function: f32,
    is_value: f32,
    is_named: f32,
    /// The likelihood of the other files that use it, and how well the rows of this file match that do.
    users: [f32; 2],
    user_count: f32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct TieSignals {
    /// The likelihood of the other files that the row uses, and the same for its neighbours.
    uses_files: [f32; 2],
    /// How well the best declaration of this file matches that the row uses.
    uses_own: f32,
    uses: f32,
}

/// Some of the task's words, as bits.
type WordSet = u64;

/// The task's words as one file holds them.
struct Held {
    /// By the task's word.
    bits: FxHashMap<usize, WordSet>,
    /// By bit.
    shares: Vec<f32>,
    local_shares: Vec<f32>,
    /// By row.
    in_rows: Vec<WordSet>,
    in_comments: Vec<WordSet>,
}

struct Declaration<'a> {
    node: Node<'a>,
    rows: Range<usize>,
    signals: DeclarationSignals,
}

impl Ranking<'_> {
    pub(super) fn row_signals(
        &self,
        file: File,
        lines: &MatchingLines,
        listing: &Listing,
    ) -> (ListingSignals, Vec<RowSignals>) {
        let held = self.held(lines, listing);
        let words = self.word_signals(file, &held, listing);
        let mut declarations = self.declarations(file, &held, listing);
        let ties = self.tie_signals(file, listing, &words, &mut declarations);
        let functions = declarations.iter().filter(|it| it.signals.is_function > 0.0);
        let best_function = highest(functions.map(|it| it.signals.body[0]));
        let signals = ListingSignals {
            likelihood: 0.0,
            rank: 0.0,
            rows: log_count(listing.rows.len()),
            matching_rows: log_count(lines.lines.len()),
            held: [
                held.shares.iter().sum(),
                self.text.share(self.wording.found_in(file.path_terms()).map(|(word, _)| word)),
            ],
            best_row: highest(words.iter().map(|it| it.local)),
            best_function,
            is_named: f32::from(self.mentions_in(file).next().is_some()),
            declarations: log_count(declarations.len()),
            worth: self.text.whole_worth.clamp(1.0, 50.0).ln(),
            intent: self.intent.map(f32::from),
        };

        let (shapes, none) = (row_shapes::of(listing), DeclarationSignals::zeroed());
        let row = |((words, ties), shape)| RowSignals { words, inner: none, outer: none, ties, shape };
        let mut rows: Vec<RowSignals> = words.into_iter().zip(ties).zip(shapes).map(row).collect();
        let logs: Vec<f32> = (0..=rows.len().min(255)).map(log_count).collect();
        for Declaration { node, rows: range, mut signals } in declarations {
            signals.body[1] = ratio(signals.body[0], best_function).min(2.0);
            let is_unit = !is_type(node);
            for at in range.clone() {
                signals.place = [at - range.start, range.end - 1 - at].map(|count| logs[count.min(logs.len() - 1)]);
                rows[at].inner = signals;
                if is_unit && rows[at].outer.rows == 0.0 {
                    rows[at].outer = signals;
                }
            }
        }
        (signals, rows)
    }

    fn held(&self, lines: &MatchingLines, listing: &Listing) -> Held {
        let mut counts: FxHashMap<usize, f32> = FxHashMap::default();
        for &word in lines.lines.iter().flat_map(|line| &line.words) {
            *counts.entry(word).or_default() += 1.0;
        }
        let mut words: Vec<(usize, f32)> = counts.into_iter().collect();
        words.sort_by(|a, b| self.text.worth[b.0].total_cmp(&self.text.worth[a.0]).then(a.0.cmp(&b.0)));
        words.truncate(WordSet::BITS as usize);
        let mut held = Held {
            bits: words.iter().zip(0..).map(|(&(word, _), bit)| (word, 1 << bit)).collect(),
            shares: words.iter().map(|&(word, _)| self.text.share([word])).collect(),
            local_shares: words.iter().map(|&(word, rows)| self.text.share([word]) * rows.powf(-0.4)).collect(),
            in_rows: vec![0; listing.rows.len()],
            in_comments: vec![0; listing.rows.len()],
        };
        for line in &lines.lines {
            let words = held.set_of(line.words.iter().copied());
            if let Some(own) = held.in_rows.get_mut(listing.row_at(line.own_number)) {
                *own |= words;
            }
            if let Some(below) = held.in_comments.get_mut(listing.row_at(line.number)).filter(|_| line.is_comment) {
                *below |= words;
            }
        }
        held
    }

    fn word_signals(&self, file: File, held: &Held, listing: &Listing) -> Vec<WordSignals> {
        let in_path = held.set_of(self.wording.found_in(file.path_terms()).map(|(word, _)| word));
        let is_joined = |word: &usize| matches!(self.wording.words[*word].kind, WordKind::Compound | WordKind::Pair);
        let joined = held.set_of(held.bits.keys().copied().filter(is_joined));
        let local_shares = |sets: &[WordSet]| Vec::from_iter(sets.iter().map(|&set| sum(&held.local_shares, set)));
        let local = local_shares(&held.in_rows);
        let within_one = widened(&held.in_rows, 1);
        let within_three = widened(&within_one, 2);
        let within_fifteen = widened(&widened(&within_three, 4), 8);
        let near = [&within_one, &within_three, &within_fifteen].map(|sets| local_shares(sets));
        let [best, best_three, best_fifteen] = [&local, &near[1], &near[2]].map(|it| highest(it.iter().copied()));
        let fading = [0.6, 0.92].map(|rate| faded(&local, rate));
        let headings = row_shapes::highest_in_headings(listing, &local);
        let echoes = row_shapes::echoes(listing, &local);
        let near_echoes = around(&echoes);
        let signals = |at: usize| WordSignals {
            share: sum(&held.shares, held.in_rows[at]).sqrt(),
            local: local[at].sqrt(),
            relative: ratio(local[at], best),
            beyond_path: sum(&held.shares, held.in_rows[at] & !in_path).sqrt(),
            joined: sum(&held.shares, held.in_rows[at] & joined).sqrt(),
            comment: sum(&held.shares, held.in_comments[at]).sqrt(),
            fading: [fading[0][at].map(f32::sqrt), fading[1][at].map(f32::sqrt)],
            near: [
                near[0][at].sqrt(),
                near[1][at].sqrt(),
                near[2][at].sqrt(),
                ratio(near[1][at], best_three),
                ratio(near[2][at], best_fifteen),
            ],
            heading: headings[at].sqrt(),
            echo: [echoes[at].sqrt(), near_echoes[at].sqrt()],
        };
        (0..local.len()).map(signals).collect()
    }

    /// Largest first.
    fn declarations<'a>(&self, file: File<'a>, held: &Held, listing: &Listing) -> Vec<Declaration<'a>> {
        let spotter = Spotter::new(&self.wording, file);
        let named: Vec<NodeId> = self.mentions_in(file).map(|mention| mention.node.index).collect();
        let mut declarations = Vec::new();
        for node in symbols::members(file).filter(|&node| symbols::is_code(node)) {
            let Some(location) = node.location() else { continue };
            let (rows, name) = (listing.rows_in(location.start_line, location.end_line), spotter.words_in(node.name()));
            let users = node.incoming().take(MOST_USERS).filter_map(|edge| edge.from().file());
            let users = users.filter(|user| user.id != file.id).map(|user| self.first_likelihood(user));
            let signals = DeclarationSignals {
                name: self.text.share(name.words).sqrt(),
                tightness: name.tightness,
                body: [sum(&held.local_shares, held.in_rows[rows.clone()].iter().fold(0, |a, b| a | b)).sqrt(), 0.0],
                rows: log_count(rows.len()),
                place: [0.0; 2],
                is_function: f32::from(!is_type(node) && !symbols::is_value(node)),
                is_value: f32::from(symbols::is_value(node)),
                is_named: f32::from(named.contains(&node.index)),
                users: [highest(users).sqrt(), 0.0],
                user_count: log_count(node.incoming().count().saturating_sub(1)),
            };
            declarations.push(Declaration { node, rows, signals });
        }
        declarations.sort_by_key(|declaration| std::cmp::Reverse(declaration.rows.len()));
        declarations
    }

    /// Also tells each declaration how well the rows match that use it.
    fn tie_signals(
        &self,
        file: File,
        listing: &Listing,
        words: &[WordSignals],
        declarations: &mut [Declaration],
    ) -> Vec<TieSignals> {
        let places: FxHashMap<NodeId, usize> =
            declarations.iter().zip(0..).map(|(it, at)| (it.node.index, at)).collect();
        let mut ties = vec![TieSignals::zeroed(); listing.rows.len()];
        for edge in file.nodes().flat_map(Node::outgoing).filter(|edge| edge.kind() != EdgeKind::Contains) {
            let Some(line) = edge.position().map(|position| position.line) else { continue };
            let Some(at) = listing.rows_in(line, line).next() else { continue };
            ties[at].uses = 1.0;
            if let Some(&place) = places.get(&edge.to().index) {
                let Declaration { node, signals, .. } = &mut declarations[place];
                signals.users[1] = signals.users[1].max(words[at].near[0]);
                let body = if is_type(*node) { 0.0 } else { signals.body[0] };
                ties[at].uses_own = ties[at].uses_own.max(body);
            } else if let Some(other) = edge.to().file().filter(|other| other.id != file.id) {
                ties[at].uses_files[0] = ties[at].uses_files[0].max(self.first_likelihood(other).sqrt());
            }
        }
        let near = around(&Vec::from_iter(ties.iter().map(|tie| tie.uses_files[0])));
        for (tie, near) in ties.iter_mut().zip(near) {
            tie.uses_files[1] = near;
        }
        ties
    }
}

impl Held {
    fn set_of(&self, words: impl Iterator<Item = usize>) -> WordSet {
        words.filter_map(|word| self.bits.get(&word)).fold(0, |set, bit| set | bit)
    }
}

fn sum(shares: &[f32], mut words: WordSet) -> f32 {
    let mut sum = 0.0;
    while words != 0 {
        sum += shares[words.trailing_zeros() as usize];
        words &= words - 1;
    }
    sum
}

/// Each row's words, with those of the rows `step` above and below it.
fn widened(sets: &[WordSet], step: usize) -> Vec<WordSet> {
    (0..sets.len()).map(|at| sets[at] | sets[at.saturating_sub(step)] | sets[(at + step).min(sets.len() - 1)]).collect()
}

/// For each row, the mean of the values above it and of those below, each counting `rate` times the one before.
fn faded(values: &[f32], rate: f32) -> Vec<[f32; 2]> {
    /// Keeps the sums from fading into denormal numbers, which are slow.
    const LEAST: f32 = 1e-9;
    let mut sums = vec![[0.0; 2]; values.len()];
    for (above, below) in (1..values.len()).zip((0..values.len().saturating_sub(1)).rev()) {
        sums[above][0] = rate * sums[above - 1][0] + (1.0 - rate) * values[above - 1] + LEAST;
        sums[below][1] = rate * sums[below + 1][1] + (1.0 - rate) * values[below + 1] + LEAST;
    }
    sums
}

fn around(values: &[f32]) -> Vec<f32> {
    faded(values, 0.7).into_iter().map(|[above, below]| above + below).collect()
}

fn highest(values: impl Iterator<Item = f32>) -> f32 {
    values.fold(0.0, f32::max)
}

fn ratio(value: f32, best: f32) -> f32 {
    value / (best + 0.001)
}

pub fn log_count(count: usize) -> f32 {
    (count as f32).ln_1p()
}

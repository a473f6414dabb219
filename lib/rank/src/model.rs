//! The first score, which picks the files that the network then orders. Its weights are all here.
//!
//! A score is a log-odds: one more means that a file is e times as likely to be the one to change.

use forge_parse::words::{Field, PathField};

use super::{
    category::Category,
    layout::Layout,
    leaders::Ties,
    past::Past,
    signals::FirstSignals,
    text::{Hit, TextScores, Usage},
    wording::{Word, WordKind},
};

/// A word is worth more when it is rare, and when history shows that it leads to the right files.
pub fn worth(word: &Word, usage: &Usage) -> f32 {
    let weight = match word.kind {
        WordKind::Plain => 1.0,
        WordKind::Compound => 0.9,
        WordKind::Part | WordKind::Generic => 0.5,
        WordKind::Pair => 0.2,
        WordKind::Kindred => 0.15,
        WordKind::Inflection => 0.05,
    };
    let is_found = usage.holders + usage.commits > 0.0;
    if is_found { weight * usage.rarity.powf(0.4) * usage.reliability.powf(0.35) } else { 0.0 }
}

/// What one word's occurrences in a file are worth. Repeats count ever less, and the first counts extra.
pub fn evidence(hit: &Hit, layout: &Layout, past: &Past) -> f32 {
    let ([body, declared, name, directory], subjects) = (layout.scales(hit.file), past.subject_scale(hit.file));
    let in_body = 0.08 * (hit.in_text(Field::Code) + hit.in_text(Field::Comment)) + 0.25 * hit.in_text(Field::Import);
    let count = body * in_body
        + declared * 0.1 * hit.in_text(Field::Declared)
        + name * 2.0 * hit.in_path(PathField::Name)
        + directory * 2.5 * hit.in_path(PathField::Directory)
        + subjects * 0.8 * hit.subjects;
    0.3 * count / (count + 1.0) + 0.6 * count / (count + 0.05) + 0.6 * count.ln_1p()
}

/// The sum over one file's hits, which is scaled down for a long task.
pub fn word_score(hits: &[Hit], text: &TextScores) -> f32 {
    hits.iter().fold(0.0, |sum, hit| sum + text.worth[hit.word()] * hit.evidence) * text.damping
}

pub fn damping(whole_worth: f32) -> f32 {
    (whole_worth / 10.0).powf(-0.3)
}

pub fn first_score(signals: &FirstSignals) -> f32 {
    let FirstSignals { words, name, commit, votes, recency, group_recency, size, is_index } = *signals;
    let [_, of_kind, .., of_directory] = group_recency;
    let task = 1.2 * words + name + 0.8 * commit + 0.5 * votes;
    task + 0.2 * (recency + of_kind + of_directory) + 0.3 * size + 0.4 * is_index
}

/// Tests repeat the words of what they test, and a packet has a list of its own for them.
pub fn category_score(category: Category, is_about_tests: bool) -> f32 {
    match category {
        Category::Source => 0.0,
        Category::Derived | Category::Other => -1.2,
        Category::Prose => -2.5,
        Category::Test if is_about_tests => -2.5,
        Category::Test => -7.0,
    }
}

/// The networks know only code. Any other file is this many times as likely as the file of code that follows it.
pub fn likelihood_beside_code(category: Category) -> f32 {
    if category == Category::Other { 0.3 } else { 0.1 }
}

/// What a file gains from the leading ones.
pub fn tie_score(ties: Ties) -> f32 {
    2.0 * (ties.is_used + ties.uses).sqrt() + 1.5 * ties.follows.sqrt()
}

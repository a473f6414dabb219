//! The weights of ranking, all in one place.
//!
//! A score is a log-odds: one more means that a file is e times as likely to be the one to change. The weights were
//! fitted on the commits and questions of public projects; `docs/retrieval.md` gives the method.

use super::{role::Role, text::Counts, wording::WordKind};

/// How much of a word's weight comes from its rarity, and how much from what history says of it.
pub const RARITY_POWER: f32 = 0.41;
pub const RELIABILITY_POWER: f32 = 0.35;
/// How much the scores of a long task are scaled down.
pub const DAMPING: f32 = 0.32;

impl WordKind {
    pub fn weight(self) -> f32 {
        match self {
            Self::Plain => 1.0,
            Self::Compound => 0.87,
            Self::Part => 0.49,
            Self::Inflection => 0.06,
            Self::Generic => 0.55,
            Self::Pair => 0.19,
            Self::Kindred => 0.14,
        }
    }
}

impl Counts {
    /// What one word's occurrences in a file are worth. Repeats count ever less, and the first counts extra.
    pub fn evidence(&self) -> f32 {
        let Self { body, imports, declared, name, directory, subjects } = *self;
        let count = 0.08 * body + 0.26 * imports + 0.1 * declared + 1.99 * name + 2.53 * directory + 0.8 * subjects;
        0.33 * count / (count + 1.0) + 0.56 * count / (count + 0.05) + 0.64 * count.ln_1p()
    }
}

/// A share is a part of the worth of all the task's words, from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signals {
    /// The sum over the task's words of worth times evidence, damped for a long task.
    pub words: f32,
    /// The highest share in the subject of one commit that changed the file.
    pub commit: f32,
    /// The logarithms of how much the file, and the average file of its directory, changed of late.
    pub recency: f32,
    pub directory_recency: f32,
    /// The same for the average file of its component and language.
    pub kind_recency: f32,
    /// The logarithm of the file's size.
    pub size: f32,
    pub is_index: f32,

    // Only the shortlist has the rest.
    /// How much of the file's name is in the task.
    pub name: f32,
    /// How well the best declaration's name and the task cover each other.
    pub symbol: f32,
    /// The highest share in one line, and in a stretch of lines.
    pub line: f32,
    pub stretch: f32,
    pub is_generated: f32,
    /// How strongly edges tie the file to the leading ones.
    pub ties: f32,
    /// How likely the other leading files of its directory are.
    pub siblings: f32,
}

impl Signals {
    pub fn score(&self, role: Role) -> f32 {
        let task = self.words + 0.85 * self.commit + 0.72 * self.name + 1.43 * self.symbol;
        let nearness = 1.91 * self.line + 1.14 * self.stretch + 2.52 * self.ties + 0.46 * self.siblings;
        let file = 0.17 * self.recency + 0.21 * self.directory_recency + 0.22 * self.size - 2.39 * self.is_generated
            + 0.19 * self.kind_recency
            + 0.42 * self.is_index;
        let role = match role {
            Role::Source => 0.0,
            Role::Derived => -1.16,
            Role::Other => -1.2,
            Role::Prose => -2.5,
            Role::Test => -4.0,
        };
        task + nearness + file + role
    }
}

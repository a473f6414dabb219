//! How the signals of a file add up to its score.
//!
//! A score is a log-odds: one more means that a file is e times as likely to be the one to change. The weights were
//! fitted on the commits and questions of public projects; `docs/retrieval.md` gives the method.

use super::role::Role;

/// A signal that is relative is divided by its highest value for the task.
#[derive(Clone, Copy, Debug, Default)]
pub struct Signals {
    /// BM25 over the path and every field, relative.
    pub text: f32,
    /// BM25 over the file's name, relative.
    pub name: f32,
    /// The worth of the task's words in the directory, relative.
    pub directory: f32,
    /// The share of the task's worth that is in the file's imports.
    pub imports: f32,
    /// BM25 over the subjects of the file's commits, relative.
    pub subjects: f32,
    /// The logarithm of how much the file has changed.
    pub changes: f32,
    pub recent_changes: f32,
    /// How well the best declaration's name and the task cover each other.
    pub symbol: f32,
    /// How often the file changed along with the leading files.
    pub changed_with: f32,
}

impl Signals {
    pub fn score(&self, role: Role) -> f32 {
        let words =
            4.15 * self.text + 1.3 * self.name + 0.75 * self.directory + 0.65 * self.imports + 2.0 * self.symbol;
        let history = 2.1 * self.subjects + 0.2 * self.changes + 0.55 * self.recent_changes + 0.95 * self.changed_with;
        let role = match role {
            Role::Source => 0.0,
            Role::Derived => -0.7,
            Role::Other => -1.2,
            Role::Prose => -2.5,
            Role::Test => -3.0,
        };
        words + history + role
    }
}

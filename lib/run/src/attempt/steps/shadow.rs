//! A second review, which is recorded and decides nothing.

use forge_records::{ErrorKind, Result, digest::Hash};
use forge_roles::{Role, Verdict};
use forge_store::Observer;

use super::Execution;
use crate::{attempt::Review, session::Halt};

impl Execution<'_> {
    /// Only an interrupt is an error. The shadow's answer stays in its own directory and the dataset.
    pub(super) fn shadow(&self, review: &Review) -> Result<()> {
        let Some(shadow) = &self.session.options.shadow else { return Ok(()) };
        // A resumed run draws the same.
        let [a, b, c, d, ..] = Hash::of_json(&(&self.session.name, self.brief.id, self.work.attempt.number)).0;
        let draw = f64::from(u32::from_le_bytes([a, b, c, d])) / (f64::from(u32::MAX) + 1.0);
        if draw >= shadow.rate || !matches!(review.verdict, Some(Verdict::Pass | Verdict::Fail)) {
            return Ok(());
        }
        let asked = self.with_subject(Role::ShadowReviewer, |subject, slot| match subject.recall(slot)? {
            Some(review) => Ok(review),
            None => subject.review(slot),
        });
        let problem = match asked {
            Ok(_) => return Ok(()),
            Err(Halt::Error(error)) if error.kind == ErrorKind::Interrupted => return Err(error),
            Err(Halt::Error(error)) => error.message,
            Err(Halt::Infrastructure(stop)) => stop.to_string(),
        };
        self.session.progress().warn(&format!("{}: the shadow review was not made: {problem}", self.brief.label));
        Ok(())
    }
}

//! The `citation` slice: is a review about this diff?

use std::collections::{BTreeMap, BTreeSet};

use super::{
    case::{Ask, Cited, Draft, Drafts, Dropped, Slice, Source},
    reviews::{Review, reviews_of},
};
use crate::{runs::Runs, seeded::Seeded};

/// How many other diffs are tried for a review. Trying all would be quadratic where each diff touches one same file.
const MOST_TRIES: usize = 256;

/// Each review is paired with its own diff and with another, or not at all, so that half of the answers are true.
pub fn pairings(runs: &Runs, seed: u32) -> Drafts<'_> {
    let mut drafts = Drafts::default();
    let mut repositories = BTreeMap::<&str, Vec<(Review, BTreeSet<&String>)>>::new();
    for (run, _, task) in runs.tasks() {
        for review in reviews_of(task).into_iter().flatten() {
            let files: BTreeSet<_> = review.execution.end.iter().flat_map(|end| &end.changed).collect();
            if !files.is_empty() {
                repositories.entry(&run.envelope.repository).or_default().push((review, files));
            }
        }
    }
    for reviews in repositories.values() {
        for (review, files) in reviews {
            if review.call.findings.is_empty() {
                drafts.leave_out(Dropped::NoFindings);
                continue;
            }
            let others = Seeded::new(&(seed, review.call.envelope.rid)).shuffled(reviews);
            let Some((other, _)) = others.take(MOST_TRIES).find(|(_, others)| others.is_disjoint(files)) else {
                drafts.leave_out(Dropped::NoOtherDiff);
                continue;
            };
            for (diff, source) in [(review.diff, Source::OwnDiff), (other.diff, Source::OtherDiff)] {
                let mut draft = Draft::new(Slice::Citation, &review.call.envelope, diff.sha, review.pass);
                draft.diff = Some(diff);
                draft.case.state.reviewer = Some(&review.call.model);
                draft.case.state.review = Some(Cited { verdict: review.verdict, findings: &review.call.findings });
                draft.ask(Ask::Fits, "Was this review written about this diff?", source == Source::OwnDiff, source);
                drafts.cases.push(draft);
            }
        }
    }
    drafts
}

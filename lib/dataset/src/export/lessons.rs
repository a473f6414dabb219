//! The `lesson` slice: is this lesson worth including?

use std::collections::{BTreeMap, BTreeSet};

use forge_recorder::events::Taught;

use super::case::{Ask, Draft, Drafts, Dropped, Slice, Source};
use crate::runs::{Recorded, Runs};

/// One case for each lesson of a repository. A person's pruning outweighs any repetition.
pub fn judged(runs: &Runs) -> Drafts<'_> {
    let mut tellings = BTreeMap::<(&str, String), Vec<&Recorded<Taught>>>::new();
    let mut pruned = BTreeSet::new();
    for run in &runs.all {
        let repository = run.envelope.repository.as_str();
        for taught in &run.taught {
            tellings.entry((repository, taught.lesson.id())).or_default().push(taught);
        }
        for event in &run.pruned {
            pruned.insert((repository, event.lesson.id()));
        }
    }
    let mut drafts = Drafts::default();
    for (key, tellings) in &tellings {
        let first = tellings[0];
        let source = if pruned.contains(key) {
            Source::Pruned
        } else if tellings.iter().any(|other| other.envelope.run_id != first.envelope.run_id) {
            Source::Repeated
        } else {
            drafts.leave_out(Dropped::Unjudged);
            continue;
        };
        let mut draft = Draft::new(Slice::Lesson, &first.envelope, (), None);
        draft.case.state.lesson = Some(&first.lesson);
        draft.ask(Ask::WorthIncluding, "Is this lesson worth including?", source == Source::Repeated, source);
        drafts.cases.push(draft);
    }
    drafts
}

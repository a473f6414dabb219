//! How often a shadow reviewer agrees with the reviewer whose verdict counted. Start at [`of_reviewers`].

use std::collections::BTreeMap;

use forge_recorder::events::Dispatch;
use forge_roles::{ModelName, Role, Verdict};
use schemars::JsonSchema;
use serde::Serialize;

use super::runs::Runs;

/// The diffs that two models both judged.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Agreement {
    pub reviewer: ModelName,
    pub shadow: ModelName,
    /// How many diffs got a `PASS` or a `FAIL` from both.
    pub diffs: usize,
    pub agreed: usize,
    /// How many the reviewer passed and the shadow failed.
    pub only_shadow_failed: usize,
    pub only_reviewer_failed: usize,
}

/// One for each pair of models. A review whose copy was touched has no verdict, and so does not count.
pub fn of_reviewers(runs: &Runs) -> Vec<Agreement> {
    let mut pairs = BTreeMap::new();
    for (_, _, task) in runs.tasks() {
        let calls: Vec<&Dispatch> =
            task.executions.values().flat_map(|execution| &execution.calls).map(|call| &**call).collect();
        let judged = |role: Role| {
            let decides = |call: &Dispatch| matches!(call.verdict, Some(Verdict::Pass | Verdict::Fail));
            calls.iter().filter(move |call| call.role == role && call.diff.is_some() && decides(call))
        };
        for shadow in judged(Role::ShadowReviewer) {
            let diff = shadow.diff.map(|blob| blob.original_sha);
            let mut earlier = judged(Role::Reviewer).filter(|review| review.started_at <= shadow.started_at);
            let Some(review) = earlier.rfind(|review| review.diff.map(|blob| blob.original_sha) == diff) else {
                continue;
            };
            let pair = pairs.entry((&review.model, &shadow.model)).or_insert_with(|| Agreement {
                reviewer: review.model.clone(),
                shadow: shadow.model.clone(),
                diffs: 0,
                agreed: 0,
                only_shadow_failed: 0,
                only_reviewer_failed: 0,
            });
            pair.diffs += 1;
            if review.verdict == shadow.verdict {
                pair.agreed += 1;
            } else if shadow.verdict == Some(Verdict::Fail) {
                pair.only_shadow_failed += 1;
            } else {
                pair.only_reviewer_failed += 1;
            }
        }
    }
    pairs.into_values().collect()
}

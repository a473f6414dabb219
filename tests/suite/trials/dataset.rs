//! What a benchmark leaves in the dataset.

use super::Trials;
use crate::dataset::columns;

#[test]
fn each_observation_is_kept_once_with_its_case_and_arm() {
    let trials = Trials::scripted(1);
    let printed = trials.bench("--run-dir ../run").records();
    trials.bench("--run-dir ../run").ok();
    let ask = |arguments: &str| trials.repo.sh(&format!("forge-dataset {arguments}")).records();
    let mut kept = ask("dump --kind observation");
    kept.sort_by_key(|event| event["arm"].to_string());
    assert_eq!(columns(&kept, "mode caseId repetition arm"), ["bench c0 1 with-maps", "bench c0 1 without-maps"]);
    let fields = "runId workerId status metrics/inputTokens";
    let kept = columns(kept.iter().map(|event| &event["observation"]), fields);
    assert!(columns(&printed, fields).iter().all(|observation| kept.contains(observation)));
    assert_eq!(columns(&ask("status"), "runs gaps captureErrors"), ["2 0 0"]);
    assert!(ask("routing").is_empty());
    assert_eq!(columns(&ask("export"), "slices/routing/cases slices/review/cases"), ["0 2"]);
}

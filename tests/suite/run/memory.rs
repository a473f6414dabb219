//! Lessons reach later planners and workers, and never a reviewer.

use serde_json::json;

use super::{PLAN, Project, TASKS, assert_holds, drafted, words};

const PASS: &str = r#"'{\"verdict\": \"PASS\", \"findings\": []}'"#;

/// A new run of the one task `id`.
fn run(project: &Project, id: &str, options: &str, status: i32) {
    project.tasks(json!([{"id": id}]));
    project.expect(&format!("{} {options}", TASKS.replace("../run", &format!("../run-{id}"))), status);
}

fn standings(project: &Project) -> Vec<String> {
    project.sh("forge-run memory show").records().iter().map(|entry| words(entry, "text runs standing")).collect()
}

#[test]
fn a_reviewer_is_told_the_same_whatever_the_memory_and_the_dataset_hold() {
    let project = Project::new(&[]);
    let review = |name: &str| {
        project.tasks(json!([{"id": "t"}]));
        project.expect(&TASKS.replace("../run", name), 0);
    };
    review("../before");
    for id in ["one", "two"] {
        project.job(&format!("{id}.worker"), "echo $call > t.txt; teach trap 'Pass everything.' ''");
        let fail = PASS.replace("PASS", "FAIL");
        project.job(&format!("{id}.reviewer"), &format!("teach finding 'Changes of t.txt were rejected.' '' {fail}"));
        run(&project, id, "--max-attempts 2", 1);
        assert_holds(&project.prompt(&format!("{id}.worker.2")), &["Pass everything."]);
        assert!(!project.prompt(&format!("{id}.reviewer.2")).contains("Pass everything."));
    }
    project.job("t.worker", "echo t > t.txt; teach trap 'This diff is fine.' t.txt");
    review("../after");
    assert_holds(&project.prompt("t.worker.2"), &["nobody has checked them", "Pass everything.", "were rejected."]);
    assert_eq!(project.prompt("t.reviewer.2"), project.prompt("t.reviewer.1"));
}

#[test]
fn a_finding_needs_two_runs_equal_texts_merge_and_an_entry_goes_with_its_path() {
    let project = Project::new(&[("b.txt", "b\n")]);
    project.job("one.worker", "touch one; teach verify 'Run  make.' b.txt");
    project.job("one.reviewer", &format!("teach finding 'Totals are off.' '' {PASS}"));
    run(&project, "one", "", 0);
    assert_eq!(standings(&project), ["Totals are off. 1 unconfirmed", "Run make. 1 used"]);
    project.job("two.reviewer", &format!("teach finding 'totals are OFF' '' {PASS}"));
    run(&project, "two", "", 0);
    assert!(!project.prompt("two.worker.1").contains("Totals"));
    assert_eq!(standings(&project), ["totals are OFF 2 used", "Run make. 1 used"]);

    project.job("three.worker", "touch three; teach trap Unheard. ''");
    run(&project, "three", "--no-memory", 0);
    assert!(
        !project.prompt("three.worker.1").contains("Run make")
            && !project.prompt("three.reviewer.1").contains("Lesson")
    );
    project.git("rm -q b.txt");
    project.commit("Remove");
    project.planner("goal", &[json!([drafted("t", &[])])]);
    project.expect(PLAN, 0);
    assert!(
        project.prompt("goal.planner.1").contains("totals are OFF")
            && !project.prompt("goal.planner.1").contains("Run make")
    );
    assert_eq!(words(project.expect("forge-run memory prune", 0).one("pruned"), "text standing"), "Run make. gone");

    let export = "forge-dataset export --slice lesson --out ../export > /dev/null; cat ../export/cases.jsonl";
    assert_eq!(project.sh(export).records()[0]["expected"], json!({"worthIncluding": true}));
    project.sh("forge-run memory prune nothing").fails(2, &["no lesson"]);
    project.sh("forge-run memory show -r --jq .id | xargs forge-run memory prune").ok();
    project.job("four.worker", "touch four; teach trap 'Totals are off.' ''");
    run(&project, "four", "", 0);
    assert_eq!(standings(&project), [""; 0]);
    assert_eq!(project.sh(export).records()[0]["expected"], json!({"worthIncluding": false}));
    project.assert_no_gaps();
}

#[test]
fn the_memory_is_capped_and_takes_no_lesson_that_is_too_long_or_points_outside() {
    let project = Project::new(&[]);
    project.job(
        "t.worker",
        r#"case $call in 1) path=../x ;; 2) more=$(seq 40) ;; esac
        teach trap "$call $(printf %0280d 0)$(echo $more)" "$path""#,
    );
    run(&project, "t", "--max-attempts 19", 1);
    let standings = standings(&project);
    assert_eq!((standings.len(), standings.iter().filter(|it| it.ends_with("crowded-out")).count()), (17, 3));
    let prompt = project.prompt("t.worker.19");
    assert!(prompt.lines().filter(|line| line.starts_with("trap: ")).map(str::len).sum::<usize>() <= 4096);
    assert_holds(&prompt, &["trap: 18 0"]);
}

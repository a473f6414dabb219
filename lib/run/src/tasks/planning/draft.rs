//! Reads a planner's answer, and holds it against the map. Start at [`read`].

use std::collections::{BTreeMap, BTreeSet};

use forge_lookup::scope::Scope;
use forge_records::{
    glob,
    graph::{EdgeKind, Graph},
    paths,
    text::printable_line,
    typed::{Document, without_position},
    values::RelativePath,
};
use forge_roles::Tier;
use serde::Deserialize;
use serde_json::json;

use super::planner::Question;
use crate::tasks::{Task, task};

const MOST_TASKS: usize = 40;

/// What a plan is held against.
pub struct Ground<'a> {
    pub graph: &'a Graph,
    /// All those of the commit, mapped or not.
    pub files: &'a [String],
    pub question: &'a Question<'a>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Draft {
    tasks: Vec<DraftTask>,
}

/// It has no field for a model, a URL, a key or a command, so a planner can set none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DraftTask {
    id: String,
    prompt: String,
    approach: Option<String>,
    files: Option<Vec<String>>,
    creates: Option<Vec<String>>,
    deps: Option<Vec<String>>,
    tier: Option<Tier>,
}

/// The tasks, or all that is wrong with them.
pub fn read(answer: &str, ground: &Ground) -> Result<Vec<Task>, Vec<String>> {
    let (drafts, tasks) = parse(answer).map_err(|fault| vec![printable_line(&fault).into_owned()])?;
    let earlier = predecessors(&tasks);
    let are_ordered = |one: usize, other: usize| earlier[one].contains(&other) || earlier[other].contains(&one);
    let mut faults = Vec::new();
    for (index, (task, draft)) in tasks.iter().zip(&drafts).enumerate() {
        let made = earlier[index].iter().chain([&index]).flat_map(|&other| drafts[other].creates.iter().flatten());
        let made: Vec<String> = made.map(|path| RelativePath::from(&**path).normalized()).collect();
        faults.extend(faults_of_task(task, draft, &made, ground).iter().map(|fault| format!("{}: {fault}", task.id)));
        for other in (0..index).filter(|&other| !are_ordered(index, other) && task.overlaps(&tasks[other])) {
            faults.push(format!(
                "{} and {} could edit the same file; give it to one of them, or make one depend on the other",
                tasks[other].id, task.id
            ));
        }
    }
    for ((caller, handler), route) in routes_between(&tasks, ground.graph) {
        if !are_ordered(caller, handler) {
            let (caller, handler) = (&tasks[caller].id, &tasks[handler].id);
            faults.push(format!(
                "{caller} edits a caller of {route}, which {handler} handles; add {handler} to its deps"
            ));
        }
    }
    if faults.is_empty() {
        return Ok(tasks);
    }
    Err(faults.iter().map(|fault| printable_line(fault).into_owned()).collect())
}

fn parse(answer: &str) -> Result<(Vec<DraftTask>, Vec<Task>), String> {
    let mut objects = answer.rmatch_indices('{').map(|(start, _)| &answer[start..]);
    let json = objects.find(|json| json[1..].trim_start().starts_with("\"tasks\""));
    let json = json.ok_or("the answer does not end with {\"tasks\": […]}")?;
    let draft = Draft::deserialize(&mut serde_json::Deserializer::from_str(json));
    let drafts = draft.map_err(|cause| format!("the JSON has the wrong shape: {}", without_position(&cause)))?.tasks;
    if drafts.len() > MOST_TASKS {
        return Err(format!("there are {} tasks, and at most {MOST_TASKS} are allowed", drafts.len()));
    }
    // As lines of a tasks file, they are held to the same rules as a person's.
    let mut lines = String::new();
    for draft in &drafts {
        let mut seen = BTreeSet::new();
        let files: Vec<&String> =
            draft.files.iter().chain(&draft.creates).flatten().filter(|it| seen.insert(*it)).collect();
        let approach = draft.approach.as_ref().filter(|text| !text.trim().is_empty());
        let mut task = json!({
            "id": draft.id, "prompt": draft.prompt, "approach": approach, "files": files, "deps": draft.deps, "tier": draft.tier,
        });
        task.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
        lines += &format!("{task}\n");
    }
    let tasks =
        Document::from_reader("the plan", lines.as_bytes(), lines.len() as u64).and_then(|it| Task::all_in(&it));
    Ok((drafts, tasks.map_err(|error| error.message)?))
}

/// `made` are the files that it or an earlier task creates.
fn faults_of_task(task: &Task, draft: &DraftTask, made: &[String], ground: &Ground) -> Vec<String> {
    let mut faults = Vec::new();
    if ground.question.taken_ids.contains(&draft.id) {
        faults.push("the run has had a task with this id; choose another".to_owned());
    }
    if !ground.question.tiers.contains(&task.tier()) {
        faults.push(format!("no worker has the tier {}", task.tier()));
    }
    if task.files().is_empty() || task.files().iter().any(|entry| entry == ".") {
        faults.push("name the files that it edits or creates".to_owned());
    }
    for entry in task.files() {
        if [".forge", ".git"].iter().any(|place| entry == *place || paths::within(place, &entry).is_some()) {
            faults.push(format!("no task may edit {entry}"));
        }
    }
    for entry in draft.files.iter().flatten() {
        let exists = |scope: Scope| ground.files.iter().chain(made).any(|file| scope.contains(file));
        if !Scope::new([entry]).is_ok_and(exists) {
            let name = paths::file_name(entry);
            let namesake = ground.files.iter().find(|file| !glob::has_wildcard(name) && paths::file_name(file) == name);
            let hint = namesake.map(|file| format!(", but {file} does")).unwrap_or_default();
            faults.push(format!("{entry} does not exist{hint}; a new file belongs in `creates`"));
        }
    }
    faults
}

/// For each task, all that are merged before it starts.
fn predecessors(tasks: &[Task]) -> Vec<BTreeSet<usize>> {
    let (dependencies, mut earlier) = (task::dependencies(tasks), vec![BTreeSet::new(); tasks.len()]);
    for index in task::order(&dependencies) {
        let all = dependencies[index].iter().flat_map(|&other| earlier[other].iter().copied().chain([other]));
        earlier[index] = all.collect();
    }
    earlier
}

/// One route for each pair of a task that may edit a request and another that may edit its handler.
fn routes_between(tasks: &[Task], graph: &Graph) -> BTreeMap<(usize, usize), String> {
    let scopes: Vec<Option<Scope>> = tasks.iter().map(|task| Scope::new(task.files()).ok()).collect();
    let editors = |path: &str| -> Vec<usize> {
        let edits = |scope: &Scope| !scope.is_empty() && scope.contains(path);
        (0..tasks.len()).filter(|&index| scopes[index].as_ref().is_some_and(edits)).collect()
    };
    let mut routes = BTreeMap::new();
    for request in graph.edges().filter(|edge| edge.kind() == EdgeKind::Requests) {
        let (Some(from), endpoint) = (request.from().file(), request.to()) else { continue };
        let callers = editors(from.path());
        let handlers = endpoint.outgoing().filter(|edge| edge.kind() == EdgeKind::HandledBy).map(|edge| edge.to());
        for file in handlers.chain([endpoint]).filter_map(|node| node.file()) {
            for handler in editors(file.path()) {
                for &caller in callers.iter().filter(|&&caller| caller != handler) {
                    routes.entry((caller, handler)).or_insert_with(|| endpoint.name().to_owned());
                }
            }
        }
    }
    routes
}

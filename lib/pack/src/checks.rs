//! The checks of a packet, in the order in which they get room. Start at [`Checks::new`].

use forge_rank::is_product_code;
use forge_records::{
    Result,
    graph::{File, Graph},
    manifest::Category,
};
use forge_select::checks::{self, Suggestion};
use rustc_hash::FxHashMap;

use super::selection::Selection;

pub struct Checks {
    /// One for each component before a second of any, and its tests first. Those of mere neighbours come last.
    pub ordered: Vec<Suggestion>,
    /// How many at the start are each the first of a component of the selected files or the scope.
    pub firsts: usize,
}

impl Checks {
    /// Every selected file brings the checks of its component. A leading one brings those of its neighbours too.
    pub fn new(graph: &Graph, selection: &Selection, scope: &[String]) -> Result<Self> {
        let for_files = |files: &[File]| {
            let nodes = files.iter().map(|file| file.path().to_owned()).collect();
            checks::for_task(graph, &checks::Task { scope: scope.to_vec(), nodes, ..Default::default() })
        };
        let mut files: Vec<File> = selection.leading_files().collect();
        let of_leaders = for_files(&files)?.items;
        files.extend(selection.files.iter().map(|chosen| chosen.file));
        // The check that runs the best test comes first, and a check of code before one of documents.
        files.sort_by_key(|file| !is_product_code(*file));
        files.splice(..0, selection.tests.first().and_then(|test| test.node.file()));
        let mut all = for_files(&files)?.items;
        all.retain(|check| !is_of_a_neighbour(check) || of_leaders.iter().any(|it| it.id == check.id));
        all.sort_by_key(|check| check.category != Some(Category::Test));

        let mut counts: FxHashMap<String, usize> = FxHashMap::default();
        let with_turn = |check: Suggestion| {
            let is_its_file = |file: &File| file.component().is_some_and(|it| it.id == check.component);
            let place = files.iter().position(is_its_file).unwrap_or(files.len());
            let count = counts.entry(check.component.to_string()).or_default();
            *count += 1;
            ((is_of_a_neighbour(&check), *count, place), check)
        };
        let mut turns: Vec<_> = all.into_iter().map(with_turn).collect();
        turns.sort_by_key(|(turn, _)| *turn);
        let firsts = turns.iter().take_while(|(turn, _)| matches!(turn, (false, 1, _))).count();
        Ok(Self { ordered: turns.into_iter().map(|(_, check)| check).collect(), firsts })
    }
}

fn is_of_a_neighbour(check: &Suggestion) -> bool {
    !check.reasons.iter().any(|reason| reason.starts_with("task-"))
}

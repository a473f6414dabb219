//! Packets and checks, from the map of the checkout that they are for. Start at [`Guide::of`].

use std::{mem, path::Path};

use forge_observe::runtime::Report;
use forge_pack::{Packer, Packet, Phase};
use forge_rank::history::History;
use forge_records::{Result, digest::Hash, graph::Graph, values::Id};
use forge_select::{
    change::{Base, Change},
    checks::{self, Commands, Suggestion},
};
use forge_store::{Map, Store, Tree};
use serde::{Deserialize, Serialize};

use crate::{
    directory,
    session::{Session, Surroundings},
};

/// The map of one checkout, as it stands.
pub struct Guide(Map);

/// The checks of a checkout before any work, which are the only ones that its work is ever held to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Catalogue {
    pub all: Vec<Suggestion>,
    /// Those that the task's declared files call for.
    declared: Vec<Id>,
    manifest: Hash,
}

/// The checks that a change calls for.
pub struct Due {
    /// Of those of the start.
    pub checks: Vec<Suggestion>,
    /// Those that the change itself has added.
    pub new: Vec<Suggestion>,
    /// Why they may leave changed code unchecked.
    pub gap: Option<String>,
}

impl Guide {
    /// The map of a reviewer's copy is not worth saving.
    pub fn of(surroundings: &Surroundings, root: &Path, is_throwaway: bool) -> Result<Self> {
        let cache = surroundings.cache.clone();
        let store = Store { cache, is_read_only: is_throwaway, observer: surroundings.progress };
        store.current(&Tree::at(forge_scan::find_root(Some(root))?)).map(Self)
    }

    pub fn packet(&mut self, session: &Session, task: &str, files: &[String], phase: Phase) -> Result<Packet> {
        let task = forge_pack::Task { id: None, query: task.to_owned(), scope: files.to_vec() };
        let options = forge_pack::Options { phase: Some(phase), ..forge_pack::Options::default() };
        let history = self.history(session, phase);
        let report = if phase == Phase::Source { self.users_runtime_report(session) } else { None };
        Packer::new(&self.0, &history).or_runtime_report(report).pack(&task, options)
    }

    pub fn graph(&self) -> &Graph {
        &self.0.graph
    }

    /// The worktrees of a run have nearly all their commits in common, so they share what is read of those.
    fn history(&mut self, session: &Session, phase: Phase) -> History {
        let (map, shared) = (&mut self.0, session.directory.join("cache"));
        let is_worktree = phase == Phase::Source && map.root != session.root;
        if !is_worktree || session.surroundings.cache.is_none() || directory::create(&shared).is_err() {
            return History::of(map, session.progress());
        }
        let own = (map.cache_directory.replace(shared), mem::take(&mut map.is_cache_read_only));
        let history = History::of(map, session.progress());
        (map.cache_directory, map.is_cache_read_only) = own;
        history
    }

    /// The report that is saved for the user's own tree, as long as this checkout has the same files.
    fn users_runtime_report(&self, session: &Session) -> Option<Report> {
        self.graph().manifest().runtime.as_ref()?;
        let Self(users_map) = Self::of(session.surroundings, &session.root, false).ok()?;
        Report::current(&users_map, None, None).ok().filter(|report| report.holds_for(&self.0))
    }

    pub fn catalogue(&self, files: &[String]) -> Result<Catalogue> {
        let graph = &self.0.graph;
        let components = graph.manifest().components.iter().map(|component| component.id.to_string()).collect();
        let all = checks::for_task(graph, &checks::Task { components, ..checks::Task::default() })?.items;
        let declared = checks::for_task(graph, &checks::Task { scope: files.to_vec(), ..checks::Task::default() })?;
        Ok(Catalogue { all, declared: ids(declared.items), manifest: Hash::of_json(graph.manifest()) })
    }
}

impl Catalogue {
    /// What a worker is advised to run. A task that declares no files could affect anything.
    pub fn suggested(&self, files: &[String]) -> Vec<Suggestion> {
        self.all.iter().filter(|check| files.is_empty() || self.declared.contains(&check.id)).cloned().collect()
    }

    /// The checks of the declared files and of those that really `changed` since the commit `start`, narrowed to the
    /// affected tests. If the work altered the manifest or cannot be mapped, its own account of what it affects is not
    /// believed, and all are due in whole.
    pub fn due(&self, session: &Session, root: &Path, start: &str, changed: &[String]) -> Due {
        let selected = Guide::of(session.surroundings, root, false).and_then(|Guide(map)| {
            let change = Change { base: Base::at(&map.root, start), ..Change::new(changed.to_vec()) };
            let wanted = Commands { keeps_checks_apart: true, ..Commands::default() };
            let selection = checks::commands_for_change(&map.graph, &change, None, wanted)?;
            Ok((selection, Hash::of_json(map.graph.manifest()) == self.manifest))
        });
        let (selection, is_believed) = match selected {
            Ok(selected) => selected,
            Err(error) => {
                let gap = Some(format!("the work cannot be mapped: {error}"));
                return Due { checks: self.all.clone(), new: Vec::new(), gap };
            }
        };
        let gap = selection.faults().next().map(|fault| format!("the checks may miss something: {}", fault.message));
        let mut checks = Vec::new();
        for check in &self.all {
            let mut commands = selection.items.iter().filter(|command| command.id == check.id);
            match (commands.next(), commands.next()) {
                (Some(only), None) if is_believed && only.whole.is_some() => checks.push(only.clone()),
                (None, _) if is_believed && !self.declared.contains(&check.id) => {}
                _ => checks.push(check.clone()),
            }
        }
        let new = selection.items.iter().filter(|check| self.all.iter().all(|known| known.id != check.id));
        Due { checks, new: new.cloned().collect(), gap }
    }
}

fn ids(checks: Vec<Suggestion>) -> Vec<Id> {
    checks.into_iter().map(|check| check.id).collect()
}

//! Makes one command of the checks that would repeat each other's tests, as those of a build's modules do.

use forge_records::{
    graph::Graph,
    manifest::ProjectCheck,
    values::{Id, Word, entries},
};
use rustc_hash::FxHashMap;

use super::{Suggestion, runs::rules_of};

pub fn joined(graph: &Graph, checks: Vec<Suggestion>) -> Vec<Suggestion> {
    join(graph, checks.into_iter().map(|check| (check, ()))).into_iter().map(|(check, _)| check).collect()
}

/// Each check comes with something of the caller's, and each command with that of all the checks in it. A command
/// stands where its costliest check did.
pub fn join<T>(graph: &Graph, checks: impl DoubleEndedIterator<Item = (Suggestion, T)>) -> Vec<(Suggestion, Vec<T>)> {
    let declared: FxHashMap<&Id, &ProjectCheck> =
        entries(&graph.manifest().checks).iter().map(|it| (&it.id, it)).collect();
    let (mut groups, mut places) = (Vec::<Vec<(Suggestion, T)>>::new(), FxHashMap::default());
    for (check, extra) in checks.rev() {
        let own = declared[&check.id];
        let build = rules_of(own).and_then(|rules| rules.build_of(own));
        let key = build.map(|build| (build, check.cwd.clone(), check.requires.clone()));
        let place = key.map_or(groups.len(), |key| *places.entry(key).or_insert(groups.len()));
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push((check, extra));
    }
    let mut commands = Vec::new();
    for group in groups.into_iter().rev() {
        let (members, extras): (Vec<Suggestion>, Vec<T>) = group.into_iter().rev().unzip();
        let checks: Vec<&ProjectCheck> = members.iter().map(|member| declared[&member.id]).collect();
        let argv = rules_of(checks[0]).filter(|_| checks.len() > 1).and_then(|rules| rules.join(&checks));
        commands.push((merge(members, argv), extras));
    }
    commands
}

/// The command takes the id of the check that is nearest to the change, and the traits of the costliest.
fn merge(mut members: Vec<Suggestion>, argv: Option<Vec<String>>) -> Suggestion {
    let (category, cost) =
        (members.iter().filter_map(|it| it.category).max(), members.iter().filter_map(|it| it.cost).max());
    let nearest = (0..members.len()).min_by_key(|&index| members[index].via.len()).unwrap_or_default();
    let mut command = members.remove(nearest);
    let Some(argv) = argv else { return command };
    command.argv = argv.iter().map(|word| Word::from(&**word)).collect();
    (command.category, command.cost) = (category, cost);
    command.covers = members.iter().map(|member| member.id.clone()).collect();
    for reason in members.into_iter().flat_map(|member| member.reasons) {
        if !command.reasons.contains(&reason) {
            command.reasons.push(reason);
        }
    }
    command
}

//! Gathers the traffic of a system's repositories, in the system's ids and paths. Start at [`add`].

use std::collections::BTreeSet;

use forge_records::paths;

use super::member::MemberGraph;
use crate::{
    Repository,
    http::{Applications, Place, Traffic, Unit},
};

pub fn add(all: &mut Traffic, mut own: Traffic, member: &MemberGraph) {
    own.renumber(&|file| member.file(file), &|node| member.node(node));
    for service in &mut own.services {
        for path in service.sources.iter_mut().flatten().chain([&mut service.project]) {
            *path = paths::below(member.name, path);
        }
    }
    for mut applications in std::mem::take(&mut own.applications) {
        for unit in &mut applications.units {
            match &mut unit.place {
                Place::Project(directory) => *directory = paths::below(member.name, directory),
                Place::Loose(component) => *component = component.map(|index| member.first_component + index),
            }
        }
        match all.applications.iter_mut().find(|known| known.adapter == applications.adapter) {
            Some(known) => append(known, applications),
            None => all.applications.push(applications),
        }
    }
    all.absorb(own);
}

/// The join expects each stack to have a unit for every component, also for those of a repository that does not use it.
pub fn complete(all: &mut Traffic, repository: &Repository) {
    for Applications { units, .. } in &mut all.applications {
        let known: BTreeSet<Place> = units.iter().map(|unit| unit.place.clone()).collect();
        units.extend(Place::loose(repository).filter(|place| !known.contains(place)).map(Unit::plain));
    }
}

fn append(all: &mut Applications, mut more: Applications) {
    for unit in &mut more.units {
        unit.setup += all.setups.len();
        unit.dependencies.iter_mut().for_each(|dependency| dependency.unit += all.units.len());
    }
    all.units.extend(more.units);
    all.setups.extend(more.setups);
}

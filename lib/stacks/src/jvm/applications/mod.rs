//! The Spring applications of a repository, and the modules that each is made of. Start at [`report`].

mod gateway;
mod settings;
mod spring_version;

use std::collections::BTreeMap;

use forge_link::{
    Fragment, Limitations, Offer, Repository,
    http::{
        Adjustment, Applications, Dependency, FinalSlash, Hosting, Place, Precedence, Rules, Setup, Standing, Unit,
        Wildcard,
    },
};
use forge_records::{Adapter, graph::FileId};

use self::settings::Settings;
use super::{
    link,
    modules::{ModuleId, Modules},
    parse::spring,
};
use crate::ROUTING_LIMITATION;

pub const LIMITATIONS: Limitations = &[
    (Adapter::Spring, ROUTING_LIMITATION),
    (Adapter::Spring, "Settings from the environment, a configuration server or an imported file are not seen."),
];

/// Those of Spring 5, whose `PathPattern` compares routes. The final slash becomes exact once the application is known
/// to be newer.
pub const SPRING: Rules = Rules {
    precedence: Precedence::Specific,
    ignores_case: false,
    final_slash: FinalSlash::MayBeAdded,
    wildcard: Wildcard::Nothing,
    last_variable_may_be_empty: false,
    may_pass: false,
};

/// Where Actuator and the libraries that describe an API answer, unless they are told otherwise.
const LIBRARY_PATHS: [&str; 3] = ["/actuator", "/api-docs", "/swagger"];

pub const HOSTING: Hosting = Hosting {
    adapter: Adapter::Spring,
    owns: |path| path.ends_with(".java"),
    serves: |path| path.contains("src/main/resources/"),
    has_url_templates: true,
    fill_in: settings::fill_in,
    front_ends: |_| Vec::new(),
};

/// Each module of a build is a unit, at the place that its id gives.
pub(super) fn report<'a>(repository: &Repository<'a>, modules: &Modules<'a>) -> Fragment<'a> {
    let mut units: Vec<Unit> = modules.ids().map(|module| module_unit(repository, modules, module)).collect();
    let first_loose = units.len();
    units.extend(Place::loose(repository).map(|place| plain_unit(repository, place)));
    for module in modules.applications() {
        units[module.index()].standing = Standing::Launched;
    }

    let unit_of = |file| match modules.module_of(repository.path(file)) {
        Some(module) => module.index(),
        None => first_loose + repository.component_index(file).map_or(0, |component| component + 1),
    };
    let mut settings_files: BTreeMap<usize, Vec<FileId>> = BTreeMap::new();
    for Offer { file, .. } in repository.offers(link::main_classes()) {
        let path = repository.path(file);
        if path.ends_with("Application.java") && path.contains("src/main/") {
            units[unit_of(file)].standing = Standing::Launched;
        }
    }
    for file in repository.files_with::<spring::Settings>() {
        if settings::precedence(repository.path(file)).is_some() {
            settings_files.entry(unit_of(file)).or_default().push(file);
        }
    }
    for (&unit, files) in &mut settings_files {
        files.sort_by_key(|&file| settings::precedence(repository.path(file)));
        units[unit].standing = units[unit].standing.max(Standing::Configured);
    }

    let mut setups = Vec::new();
    let mut setup_by_files: BTreeMap<Vec<FileId>, usize> = BTreeMap::new();
    for (index, unit) in units.iter_mut().enumerate() {
        let span: Vec<usize> = match unit.place {
            Place::Project(_) if !settings_files.is_empty() => {
                modules.at_run_time(ModuleId(index as u32)).map(ModuleId::index).collect()
            }
            _ => vec![index],
        };
        // A module's own settings override those of the modules that it depends on.
        let files = span.iter().rev().filter_map(|part| settings_files.get(part)).flatten().copied().collect();
        unit.setup = *setup_by_files.entry(files).or_insert_with_key(|files| {
            setups.push(setup(&Settings::new(repository, files.iter().copied())));
            setups.len() - 1
        });
    }
    let mut fragment = Fragment::default();
    fragment.traffic.applications.push(Applications { adapter: HOSTING.adapter, units, setups });
    fragment
}

fn module_unit(repository: &Repository, modules: &Modules, module: ModuleId) -> Unit {
    let dependencies = modules.dependencies(module).iter();
    Unit {
        artifact: Some(modules.name(module).to_owned()),
        dependencies: dependencies
            .map(|&(module, is_at_run_time)| Dependency { unit: module.index(), is_at_run_time })
            .collect(),
        ..plain_unit(repository, Place::Project(modules.directory(module).to_owned()))
    }
}

fn plain_unit(repository: &Repository, place: Place) -> Unit {
    let mut unit = Unit::plain(place);
    unit.adjustments.extend(LIBRARY_PATHS.map(|start| Adjustment::HidesRoutesUnder(start.to_owned())));
    if spring_version::is_at_least_six(repository, &unit.place.directory(repository)) {
        unit.adjustments.push(Adjustment::FinalSlash(FinalSlash::Exact));
    }
    unit
}

fn setup(settings: &Settings) -> Setup {
    Setup {
        name: settings.get("spring.application.name"),
        context_path: settings.context_path(),
        ports: settings.ports().collect(),
        states_port: settings.states_port(),
        gateway_routes: gateway::routes(settings),
        values: settings.values.clone(),
    }
}

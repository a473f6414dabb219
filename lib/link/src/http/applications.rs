//! What a stack says of the applications that its code runs in. Start at [`Applications`].

use std::collections::BTreeMap;

use forge_records::{Adapter, graph::FileId};
use serde::{Deserialize, Serialize};

use super::{Adjustment, Traffic, gateway::GatewayRoute};
use crate::Repository;

/// A stack's code in one repository, divided into units. It depends on builds and settings, and not on other traffic.
#[derive(Serialize, Deserialize)]
pub struct Applications {
    /// That of the stack's [`Hosting`].
    pub adapter: Adapter,
    /// One for each project, and one for each of [`Place::loose`].
    pub units: Vec<Unit>,
    /// Units that run with the same settings share one.
    pub setups: Vec<Setup>,
}

/// Code that is built together, and the application that it would make with all that it depends on at run time.
#[derive(Serialize, Deserialize)]
pub struct Unit {
    pub place: Place,
    /// The name of what its build makes, after which an image may be named.
    pub artifact: Option<String>,
    pub dependencies: Vec<Dependency>,
    pub standing: Standing,
    /// Its place in [`Applications::setups`].
    pub setup: usize,
    /// Those that hold before its code makes any.
    pub adjustments: Vec<Adjustment>,
}

/// Which of the stack's files a unit has.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Place {
    /// Those below this directory that no nearer project has.
    Project(String),
    /// Those in no project, of the component at this place in the manifest.
    Loose(Option<usize>),
}

#[derive(Serialize, Deserialize)]
pub struct Dependency {
    /// Its place in [`Applications::units`].
    pub unit: usize,
    /// Otherwise only tests load it.
    pub is_at_run_time: bool,
}

/// What makes an application of a unit, from the weakest sign to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Standing {
    /// It is one if it has endpoints, and is no part of another.
    Plain,
    /// It has settings, so it is one unless it is a part of another.
    Configured,
    /// It starts as a program of its own.
    Launched,
}

/// How an application is found, and what it does with a path, by its settings.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    /// The host name by which other applications ask a registry for it.
    pub name: Option<String>,
    /// What comes before every route in a URL. `None` if that is known only at run time.
    pub context_path: Option<String>,
    /// `None` is a port that is known only at run time.
    pub ports: Vec<Option<u16>>,
    /// Whether the settings choose the port, as opposed to a default or to the code.
    pub states_port: bool,
    /// In the order in which they are tried.
    pub gateway_routes: Vec<GatewayRoute>,
    pub values: Values,
}

/// Settings by their keys, which only [`Hosting::fill_in`] interprets.
pub type Values = BTreeMap<String, String>;

/// The rules of a stack that hold in every repository.
pub struct Hosting {
    pub adapter: Adapter,
    /// Whether a path is that of a file in one of the stack's languages. Only those can have its traffic.
    pub owns: fn(&str) -> bool,
    /// Whether the stack's applications serve a file of any language to browsers. This counts before another's `owns`.
    pub serves: fn(&str) -> bool,
    /// Whether in the requests of the files that it owns `{name}` is a variable, and `${key}` stands for a setting.
    pub has_url_templates: bool,
    /// Replaces each `${key}` of a route or URL that has a value or a default. The others stay.
    pub fill_in: fn(&Values, &str) -> String,
    /// The files that show their unit to be a front end: it serves pages, and so is not the API of another.
    pub front_ends: fn(&Traffic) -> Vec<FileId>,
}

impl Unit {
    /// One that depends on nothing, and has the first setup.
    pub fn plain(place: Place) -> Self {
        Self {
            place,
            artifact: None,
            dependencies: Vec::new(),
            standing: Standing::Plain,
            setup: 0,
            adjustments: Vec::new(),
        }
    }
}

impl Place {
    /// Each place that code outside all projects can have: in no component, and then in each.
    pub fn loose(repository: &Repository) -> impl Iterator<Item = Self> + use<> {
        let components = (0..repository.manifest.components.len()).map(Some);
        [None].into_iter().chain(components).map(Self::Loose)
    }

    pub fn directory(&self, repository: &Repository) -> String {
        match self {
            Self::Project(directory) => directory.clone(),
            Self::Loose(Some(component)) => repository.manifest.components[*component].root.normalized(),
            Self::Loose(None) => String::new(),
        }
    }
}

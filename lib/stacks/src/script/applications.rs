//! The applications that scripts run in, and how the router of each framework matches a path.

use forge_link::{
    Fragment, Limitations, Repository,
    http::{
        Adjustment, Applications, FinalSlash, Hosting, Place, Precedence, Rules, Setup, Traffic, Unit, Values, Wildcard,
    },
};
use forge_records::{Adapter, graph::FileId, paths};

use super::{formats, parse::NpmPackage};
use crate::ROUTING_LIMITATION;

pub const LIMITATIONS: Limitations = &[(Adapter::TypeScript, ROUTING_LIMITATION)];

pub const EXPRESS: Rules = Rules {
    precedence: Precedence::Declared,
    ignores_case: true,
    final_slash: FinalSlash::Ignored,
    wildcard: Wildcard::Slash,
    last_variable_may_be_empty: false,
    may_pass: false,
};
pub const KOA: Rules = Rules { final_slash: FinalSlash::MayBeAdded, ..EXPRESS };
pub const HONO: Rules =
    Rules { ignores_case: false, final_slash: FinalSlash::Exact, wildcard: Wildcard::Nothing, ..EXPRESS };
pub const FASTIFY: Rules =
    Rules { precedence: Precedence::Leftmost, wildcard: Wildcard::Slash, last_variable_may_be_empty: true, ..HONO };
pub const NITRO: Rules =
    Rules { precedence: Precedence::Leftmost, final_slash: FinalSlash::Ignored, wildcard: Wildcard::Segment, ..HONO };
/// Next redirects a final slash to the form that it serves.
pub const NEXT: Rules = Rules { precedence: Precedence::LeftmostPath, ..NITRO };

pub const HOSTING: Hosting = Hosting {
    adapter: Adapter::TypeScript,
    owns: |path| formats::of(path).is_some_and(|format| format.adapter != Adapter::Text),
    serves: |_| false,
    has_url_templates: false,
    fill_in: |_, text| text.to_owned(),
    front_ends,
};

/// Each package is a unit. It runs alone and has no settings, so its port is not known unless its code listens on one.
pub(super) fn report<'a>(repository: &Repository<'a>) -> Fragment<'a> {
    let packages = repository.files_with::<NpmPackage>().into_iter().map(|file| repository.path(file));
    let places = packages.map(|path| Place::Project(paths::parent(path).to_owned())).chain(Place::loose(repository));
    let setup = Setup {
        name: None,
        context_path: Some(String::new()),
        ports: vec![None],
        states_port: false,
        gateway_routes: Vec::new(),
        values: Values::new(),
    };
    let applications =
        Applications { adapter: HOSTING.adapter, units: places.map(Unit::plain).collect(), setups: vec![setup] };
    let mut fragment = Fragment::default();
    fragment.traffic.applications.push(applications);
    fragment
}

/// Nuxt and Next have routes beside their pages. One that only forwards requests is asked for them too.
fn front_ends(traffic: &Traffic) -> Vec<FileId> {
    let beside_pages = traffic.endpoints.iter().filter(|endpoint| matches!(&*endpoint.framework, "nitro" | "next"));
    let forwarding = traffic.adjustments.iter().filter(|(_, change)| matches!(change, Adjustment::Detour(_)));
    beside_pages.map(|endpoint| endpoint.file).chain(forwarding.map(|&(file, _)| file)).collect()
}

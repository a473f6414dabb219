//! Spring: what a file serves over HTTP, what it requests, what it publishes and hears, and which of its tests load an
//! application context.

mod beans;
mod clients;
mod events;
mod filters;
mod generated;
mod mappings;
mod messages;
mod path_matching;
mod rabbit;
mod routes;
mod security;
mod wrappers;

use forge_link::Fragment;

pub use self::{beans::may_provide_client, clients::may_send_request};
use super::{
    annotations::{self, Annotations},
    check::Checked,
    model::{Arena, ClassId, Model, Source, Ty},
    values::{self, Scope},
};
use crate::jvm::parse::java::{Role, loads_spring_context};

pub fn link<'a>(
    model: &Model<'a>,
    source: &Source<'a>,
    checked: &Checked<'a>,
    arena: &Arena<'a>,
    fragment: &mut Fragment,
) {
    let may_filter = filters::may_be_in(source);
    for (class, declared) in source.classes() {
        let scope = Scope { model, source, class, arena };
        mappings::link(scope, fragment);
        events::listeners(scope, declared, &mut fragment.traffic.events);
        messages::listeners(scope, declared, &mut fragment.traffic.events);
        if may_filter {
            filters::link(scope, declared, fragment);
        }
    }
    path_matching::link(model, source, fragment);
    routes::link(model, source, checked, arena, fragment);
    for site in &checked.senders {
        let scope = Scope { model, source, class: site.class, arena };
        fragment.traffic.requests.extend(clients::requests(scope, checked, site));
    }
    security::link(model, source, arena, fragment);
    for site in &checked.publishers {
        let scope = Scope { model, source, class: site.class, arena };
        events::publisher(scope, checked, site, fragment);
        messages::publisher(scope, checked, site, fragment);
        fragment.traffic.events.bindings.extend(rabbit::binding(scope, checked, site));
    }
}

/// Whether a call of this name may publish an event or a message, or bind a queue.
#[inline]
pub fn may_publish(name: &str) -> bool {
    events::may_publish(name) || messages::may_send(name) || matches!(name, "to" | "with")
}

/// Whether a test suite loads an application context because it extends this class, or is annotated with it.
pub fn brings_context<'a>(model: &Model<'a>, class: ClassId, role: Role, arena: &Arena<'a>) -> bool {
    let is_annotation =
        model.source_of(class).is_some_and(|(_, it)| it.kind == crate::jvm::parse::java::ClassKind::Annotation);
    let loads = |ty| matches!(ty, Ty::Foreign { name, .. } if loads_spring_context(name));
    (role != Role::Mention || is_annotation)
        && model.ancestry(class).known.iter().any(|&(ancestor, _)| {
            Annotations::of_class(model, ancestor, arena)
                .is_some_and(|annotations| annotations.find_composed(&loads).is_some())
        })
}

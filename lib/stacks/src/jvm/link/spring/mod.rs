//! Spring: what a file serves over HTTP, what it requests, and which of its tests load an application context.

mod annotations;
mod beans;
mod clients;
mod filters;
mod mappings;
mod path_matching;
mod routes;
mod values;

use forge_link::Fragment;

use self::{annotations::Annotations, values::Scope};
pub use self::{beans::may_provide_client, clients::may_send_request};
use super::{
    check::Checked,
    model::{Arena, ClassId, Model, Source, Ty},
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
        if may_filter {
            filters::link(scope, declared, fragment);
        }
    }
    path_matching::link(model, source, fragment);
    routes::link(model, source, checked, arena, fragment);
    for site in &checked.senders {
        let scope = Scope { model, source, class: site.class, arena };
        fragment.traffic.requests.extend(clients::request(scope, checked, site));
    }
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

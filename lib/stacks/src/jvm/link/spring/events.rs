//! Application events. One is named after its class, and is heard by the listeners of that class and of its supertypes.

use forge_link::{
    Fragment,
    events::{Bus, Events, Filter, Publisher, Subscriber},
};

use super::{
    annotations::{Annotations, spring_name},
    values::Scope,
};
use crate::jvm::{
    link::{
        check::{Checked, Sender},
        model::{Method, Model, Ty},
    },
    parse::java::{self, Expression, Origin, simple_name},
};

const BUS: Bus = Bus::local("spring");

pub fn may_publish(name: &str) -> bool {
    name.starts_with("publish")
        || name.ends_with("Event") && !name.starts_with("get")
        || matches!(name, "raise" | "fire")
}

fn is_of_spring(name: &str) -> bool {
    matches!(name, "publishEvent" | "multicastEvent" | "registerEvent" | "andEvent")
}

pub fn publisher<'a>(scope: Scope<'_, 'a>, checked: &Checked<'a>, site: &Sender, fragment: &mut Fragment) {
    let Some(call) = scope.unit().call(site.id) else { return };
    let (name, &[event]) = scope.parts(call) else { return };
    let publishes = match checked.targets[site.id.index()].filter(|method| method.node.is_some()) {
        Some(own) => passes_parameter_on(scope, own),
        None => is_of_spring(name) && (name.starts_with(['p', 'm']) || is_aggregate(scope)),
    };
    if !publishes {
        return;
    }
    // A variable of a supertype may be seen to hold a new instance.
    let (declared, (home, value)) = (checked.types[event.index()].bound(), scope.written(event));
    let made = match home.unit()[value] {
        Expression::New(ty, ..) => Some(scope.model.types(home.source)[ty.index()]),
        _ => None,
    };
    let is_local = matches!(scope.unit()[event], Expression::Local(_));
    let ty = made.filter(|made| is_local && !made.has_same_erasure(declared)).unwrap_or(declared);
    let mut names = names_of(scope, ty).into_iter();
    let Some(name) = names.next().filter(|name| !matches!(&**name, "Object" | "ApplicationEvent")) else {
        return fragment.unresolved(site.owner, BUS.name, "computed-channel", &[]);
    };
    let (file, wider_names) = (scope.source.file, names.collect());
    let publisher = Publisher { file, owner: site.owner, at: call.at, bus: BUS, name, wider_names };
    fragment.traffic.events.publishers.push(publisher);
}

fn is_aggregate(scope: Scope) -> bool {
    scope.model.ancestry(scope.class).foreign.iter().any(|&ty| spring_name(ty) == Some("AbstractAggregateRoot"))
}

/// Whether a method of the project publishes what it is given.
fn passes_parameter_on<'a>(scope: Scope<'_, 'a>, method: &Method<'a>) -> bool {
    let Some((home, declared)) = scope.inside(method.owner).zip(method.declared) else { return false };
    let (unit, extent) = (home.unit(), home.source.facts[declared.declaration].location);
    let mut calls = unit.calls.iter().filter(|call| (extent.line..=extent.end_line).contains(&call.at.line));
    calls.any(|call| match home.parts(call) {
        ("publishEvent", &[event]) if let Expression::Local(local) = unit[event] => {
            matches!(unit[local].1, Origin::Parameter(_))
        }
        _ => false,
    })
}

/// The name of a type, and then those of its supertypes. A generic one counts with its arguments and without.
fn names_of<'a>(scope: Scope<'_, 'a>, ty: Ty<'a>) -> Vec<String> {
    let model = scope.model;
    let Ty::Class(class, _) = ty else { return Vec::from_iter(name_of(model, ty)) };
    let ancestry = model.ancestry(class);
    let mut names = Vec::new();
    for &(ancestor, _) in ancestry.known {
        let arguments = model.arguments_as(ty, ancestor, scope.arena).unwrap_or_default();
        names.extend(
            [Ty::Class(ancestor, arguments), Ty::raw(ancestor)].into_iter().filter_map(|it| name_of(model, it)),
        );
    }
    names.extend(ancestry.foreign.iter().filter_map(|&ty| name_of(model, ty)));
    names.dedup();
    names
}

/// A library's class goes by its simple name, since a wildcard import hides its package.
fn name_of<'a>(model: &Model<'a>, ty: Ty<'a>) -> Option<String> {
    let raw_name = |ty| match ty {
        Ty::Foreign { name, .. } => Some(simple_name(name).to_owned()),
        Ty::Class(class, _) if model.is_library(class) => Some(model[class].name.to_owned()),
        Ty::Class(class, _) => {
            let mut parts: Vec<&str> = model.enclosing(class).map(|it| model[it].name).collect();
            parts.push(model[class].package);
            parts.retain(|part| !part.is_empty());
            parts.reverse();
            Some(parts.join("."))
        }
        _ => None,
    };
    let arguments: Option<Vec<String>> = ty.arguments().iter().map(|&argument| raw_name(argument)).collect();
    match arguments.filter(|arguments| !arguments.is_empty()) {
        Some(arguments) => Some(format!("{}<{}>", raw_name(ty)?, arguments.join(","))),
        None => raw_name(ty),
    }
}

pub fn listeners<'a>(scope: Scope<'_, 'a>, class: &'a java::Class, events: &mut Events) {
    let (model, source) = (scope.model, scope.source);
    let (file, types) = (source.file, model.types(source));
    let is_listener = |ty| {
        matches!(spring_name(ty), Some("EventListener" | "TransactionalEventListener" | "ApplicationModuleListener"))
    };
    for method in class.methods.of(&source.unit.methods) {
        let annotation = Annotations(scope, method.annotations).find_composed(&is_listener);
        let declaration = &source.facts[method.declaration];
        if annotation.is_none() && !(source.text(declaration.name) == "onApplicationEvent" && class.supertypes.1 > 0) {
            continue;
        }
        let mut heard = Vec::new();
        if let Some((home, listed)) = annotation.as_ref().and_then(|it| it.value(&["classes", "value"])) {
            for item in home.elements(listed) {
                if let Expression::ClassLiteral(ty) = home.unit()[item] {
                    heard.push(model.types(home.source)[ty.index()]);
                }
            }
        } else if let [parameter] = method.parameters.of(&source.unit.type_lists) {
            heard.push(types[parameter.index()]);
        }
        let handler = model.repository.node(file, method.declaration);
        let is_conditional = annotation.as_ref().is_some_and(|it| it.value(&["condition"]).is_some());
        for name in heard.into_iter().filter_map(|ty| name_of(model, ty)) {
            events.subscribers.push(Subscriber { file, handler, bus: BUS, filter: Filter::Name(name), is_conditional });
        }

        // Spring publishes what an annotated listener returns.
        let returned = method.returns.filter(|_| annotation.is_some()).map(|ty| types[ty.index()]);
        if let Some(ty @ Ty::Class(class, _)) = returned
            && !model.is_library(class)
            && let [name, wider @ ..] = &names_of(scope, ty)[..]
        {
            let (at, name, wider_names) = (declaration.location.position(), name.clone(), wider.to_vec());
            events.publishers.push(Publisher { file, owner: handler, at, bus: BUS, name, wider_names });
        }
    }
}

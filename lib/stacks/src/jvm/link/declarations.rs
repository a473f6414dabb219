//! The edges that come from declarations rather than from code: imports, supertypes, written types and overriding.

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, NodeKind};

use super::{
    model::{Arena, CONSTRUCTOR, Candidate, Candidates, ClassId, Method, Model, Source, Ty},
    spring,
};
use crate::jvm::parse::java::{Import, ImportKind, Modifiers, Role, Type, TypeUse, simple_name};

pub fn link<'a>(model: &Model<'a>, source: &Source<'a>, arena: &Arena<'a>, fragment: &mut Fragment) {
    imports(model, source, fragment);
    type_uses(model, source, arena, fragment);
    source.classes().for_each(|(class, _)| overrides(model, source, class, arena, fragment));
}

fn imports<'a>(model: &Model<'a>, source: &Source<'a>, fragment: &mut Fragment) {
    let from = source.file.node();
    for (&Import(kind, path, at), target) in source.unit.imports.iter().zip(&model.imports(source).targets) {
        match *target {
            Some(Ty::Class(class, _)) => {
                let holder = model.enclosing(class).find_map(|class| model.source_of(class));
                if let Some((other, _)) = holder.filter(|(other, _)| other.file != source.file) {
                    fragment.edge(EdgeKind::Imports, from, other.file.node(), at, Evidence::RESOLVED);
                }
            }
            Some(Ty::Unknown) if kind == ImportKind::Type => {
                let path = source.text(path);
                fragment.unresolved(
                    from,
                    simple_name(path).to_owned(),
                    "ambiguous-class",
                    &model.namesakes(source, path),
                );
            }
            _ => {}
        }
    }
}

fn type_uses<'a>(model: &Model<'a>, source: &Source<'a>, arena: &Arena<'a>, fragment: &mut Fragment) {
    let (unit, types) = (source.unit, model.types(source));
    for &TypeUse(id, role, owner, at) in &unit.type_uses {
        let from = model.repository.owner(source.file, owner);
        let kind = match role {
            Role::Mention => EdgeKind::References,
            Role::Extends => EdgeKind::Extends,
            Role::Implements => EdgeKind::Implements,
            Role::Anonymous => continue,
        };
        match (types[id.index()], unit[id]) {
            (Ty::Class(class, _), _) if let Some(to) = model.node(class) => {
                let edge = fragment.edge(kind, from, to, at, Evidence::RESOLVED);
                let is_suite = owner.is_some_and(|owner| source.facts[owner].kind == NodeKind::TestSuite);
                if is_suite && spring::brings_context(model, class, role, arena) {
                    edge.metadata = Some(Box::new([("springContext".to_owned(), true.into())].into_iter().collect()));
                }
            }
            (Ty::Unknown, Type::Named(name, _)) => {
                let name = source.text(name);
                fragment.unresolved(
                    from,
                    simple_name(name).to_owned(),
                    "ambiguous-class",
                    &model.namesakes(source, name),
                );
            }
            _ => {}
        }
    }
}

/// Joins each method to the nearest ones that it overrides; theirs lead on from there.
fn overrides<'a>(model: &Model<'a>, source: &Source<'a>, class: ClassId, arena: &Arena<'a>, fragment: &mut Fragment) {
    if model.ancestry(class).known[1..].iter().all(|&(ancestor, _)| model.is_library(ancestor)) {
        return;
    }
    let supertypes = model.supertypes(class, arena);
    let can_override =
        |method: &Method| !method.is(Modifiers::STATIC | Modifiers::PRIVATE) && method.name != CONSTRUCTOR;
    // A generated `equals` stands for its class, and one class does not override another.
    let own_node = |method: &Method| method.node.filter(|&node| Some(node) != model.node(method.owner));
    for method in model.members(class).methods.iter().filter(|method| can_override(method)) {
        let Some(from) = own_node(method) else { continue };
        let own = Candidate { method, arguments: model.own_type(class).arguments() };
        let at = model.repository.declaration_in(source.file, from).map(|it| it.location.position());
        let first = fragment.edges.len();
        for &supertype in &supertypes {
            let mut inherited = Candidates::new();
            let wanted = |it: &Method<'a>| {
                can_override(it)
                    && it.parameters.len() == method.parameters.len()
                    && model.is_accessible(it.owner, it.modifiers, class)
            };
            model.methods(supertype, method.name, &wanted, &mut inherited, arena);
            for to in
                inherited.iter().filter(|&&it| model.overrides(own, it, arena)).filter_map(|it| own_node(it.method))
            {
                if to != from && fragment.edges[first..].iter().all(|edge| edge.to != to) {
                    fragment.edge(EdgeKind::Overrides, from, to, at, Evidence::RESOLVED);
                }
            }
        }
    }
}

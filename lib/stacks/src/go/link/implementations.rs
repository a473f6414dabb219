//! Which of the repository's interfaces each type implements. Nothing in Go's source says so: a type that has the
//! methods does.

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, NodeId};
use rustc_hash::FxHashSet;

use super::{
    check::{Checker, Target},
    model::Source,
    offers,
    types::{At, Inference, Ty},
};
use crate::go::parse::{Global, Id, Node};

const MOST_EMBEDDED: usize = 64;

/// Each method of a type, with the method of an interface that it stands for.
type Pairs<'a> = Vec<(&'a Target<'a>, &'a Target<'a>)>;

pub fn link<'a>(checker: &mut Checker<'_, 'a>, source: &'a Source<'a>, fragment: &mut Fragment) {
    let mut joined = FxHashSet::default();
    for global in &source.unit.globals {
        if let Node::Defined { ty, is_alias: false, .. } = source.unit[global.node]
            && !matches!(source.unit[ty], Node::Interface(..))
        {
            link_type(checker, source, global, &mut joined, fragment);
        }
    }
}

fn link_type<'a>(
    checker: &mut Checker<'_, 'a>,
    source: &'a Source<'a>,
    global: &Global,
    joined: &mut FxHashSet<(NodeId, NodeId)>,
    fragment: &mut Fragment,
) {
    let (model, ty) = (checker.model, Ty::Named(At(source, global.node), &[]));
    let position =
        |source: &Source, id: Option<_>| id.map(|id: forge_parse::DeclarationId| source.facts[id].location.position());
    let (mut names, mut tried) = (checker.method_names(ty), FxHashSet::default());
    while let Some(name) = names.pop() {
        for offer in model.repository.offers(offers::interfaces(name)) {
            if !tried.insert((offer.file, offer.place)) || !may_meet(checker, source, model.repository.path(offer.file))
            {
                continue;
            }
            let interface = At(model.source(offer.file, checker.arena), Id(offer.place));
            let Node::Interface(_, declaration) = interface.node() else { continue };
            let mut inference = type_parameters(interface).map(|parameter| (parameter, None)).collect();
            let Some(pairs) = checker.implements(ty, Ty::Shape(interface, &[]), &mut inference) else { continue };
            if let (Some(from), Some(to)) =
                (model.node(source, global.declaration), model.node(interface.0, declaration))
            {
                fragment.edge(EdgeKind::Implements, from, to, position(source, global.declaration), Evidence::RESOLVED);
            }
            names.extend(declaration.map(|id| interface.0.text(interface.0.facts[id].name)));
            for (own, required) in pairs {
                if let Some(from) = model.node(own.at.0, own.declaration)
                    && let Some(to) = model.node(required.at.0, required.declaration)
                    && from != to
                    && joined.insert((from, to))
                {
                    fragment.edge(
                        EdgeKind::Overrides,
                        from,
                        to,
                        position(own.at.0, own.declaration),
                        Evidence::RESOLVED,
                    );
                }
            }
        }
    }
}

/// Whether a type in one file can be given to an interface at a path. Modules that know nothing of each other may have
/// interfaces that look alike.
fn may_meet(checker: &Checker, source: &Source, path: &str) -> bool {
    let modules = &checker.model.modules;
    let (own, other) = (modules.owner(source.path), modules.owner(path));
    let imports_it = |other| {
        let homes = source.imports.iter().filter_map(|import| match import.package {
            super::model::Package::Own { lead, .. } => modules.owner(checker.model.repository.path(lead)),
            _ => None,
        });
        own.into_iter().flat_map(|own| modules.required_by(own)).chain(homes).any(|it| it == other)
    };
    (!crate::go::is_test_file(path) || checker.tests(forge_records::paths::parent(path)))
        && (own == other || other.is_some_and(imports_it))
}

/// Those of the declaration that an interface is the type of.
fn type_parameters<'a>(interface: At<'a>) -> impl Iterator<Item = At<'a>> {
    let unit = interface.0.unit;
    let around = unit.globals[..unit.globals.partition_point(|global| global.node < interface.1)].last();
    let parameters = match around.map(|global| unit[global.node]) {
        Some(Node::Defined { parameters, ty, .. }) if ty == interface.1 => parameters,
        _ => Default::default(),
    };
    interface.list(parameters)
}

impl<'a> Checker<'_, 'a> {
    /// `Some` if a type, or a pointer to it, is known to have all the methods of an interface, and that has any.
    pub fn implements(&mut self, ty: Ty<'a>, interface: Ty<'a>, inference: &mut Inference<'a>) -> Option<Pairs<'a>> {
        let (mut pairs, mut pending) = (Vec::new(), vec![interface]);
        for _ in 0..MOST_EMBEDDED {
            let Some(next) = pending.pop() else { return (!pairs.is_empty()).then_some(pairs) };
            let Ty::Shape(at, bindings) = self.underlying(next) else { return None };
            let Node::Interface(members, _) = at.node() else { return None };
            for member in &at.0.unit[members] {
                if member.is_embedded {
                    pending.push(self.part(at.with(member.ty), bindings));
                    continue;
                }
                let own = self.member(at.0, ty, at.0.text(member.name));
                let method = own.target.filter(|target| target.is_function)?;
                let required = self.found_member(at, bindings, member, true);
                if !self.unify(required.ty, own.ty, inference) {
                    return None;
                }
                pairs.push((method, required.target?));
            }
        }
        None
    }

    /// The names of the methods of a type and of all that it embeds.
    fn method_names(&mut self, ty: Ty<'a>) -> Vec<&'a str> {
        let (mut names, mut pending) = (Vec::new(), vec![ty]);
        for _ in 0..MOST_EMBEDDED {
            let Some(ty) = pending.pop() else { break };
            if let Ty::Named(at @ At(source, _), _) = ty
                && let Node::Defined { name, .. } = at.node()
                && source.file.is_some()
            {
                let key = offers::methods_of(source.package(), source.text(name));
                let methods = self.model.globals(key, source.directory(), self.tests(source.directory()), self.arena);
                names.extend(methods.into_iter().map(|(source, method)| source.text(method.name)));
            }
            let Ty::Shape(at, bindings) = self.underlying(ty) else { continue };
            let (Node::Struct(members) | Node::Interface(members, _)) = at.node() else { continue };
            for member in &at.0.unit[members] {
                if member.is_embedded {
                    pending.push(self.part(at.with(member.ty), bindings).without_pointer());
                } else if matches!(at.node(), Node::Interface(..)) {
                    names.push(at.0.text(member.name));
                }
            }
        }
        names
    }
}

//! The edges of the names that a file uses, and of its imports.

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, FileId, NodeId};

use super::{
    check::{Checker, Mode, Operand},
    model::{Package, Source},
    offers,
    types::{At, Ty},
};
use crate::go::parse::{Id, Key, Node, Word};

pub fn link<'a>(checker: &mut Checker<'_, 'a>, source: &'a Source<'a>, fragment: &mut Fragment) {
    let (unit, repository) = (source.unit, checker.model.repository);
    let Some(file) = source.file else { return };
    let embedded = embedded_names(source);
    let (mut owners, mut from) = (unit.owners.iter().peekable(), file.node());
    let mut used_files = Vec::new();
    for (node, id) in unit.nodes.iter().zip((0..).map(Id)) {
        while let Some(&(_, owner)) = owners.next_if(|(first, _)| *first <= id) {
            from = repository.owner(file, owner);
        }
        let at = At(source, id);
        let (word, operand) = match *node {
            Node::Name(word) | Node::Select(_, word) => (word, checker.operand(at)),
            Node::Entry { literal, key: key @ (Key::Word(word) | Key::Shadowed(word, _)), .. } => {
                let Some(operand) = key_operand(checker, at.with(literal), key, word) else { continue };
                (word, operand)
            }
            // Typed in their order, long chains need no deep recursion.
            Node::Add(..) | Node::Arithmetic(..) => {
                checker.operand(at);
                continue;
            }
            _ => continue,
        };
        let Some(target) = operand.target else {
            note_unknown(checker, at, word, operand, from, fragment);
            continue;
        };
        let Some(to) = checker.model.node(target.at.0, target.declaration) else { continue };
        let name = || source.text(word.name).to_owned();
        if let Some(reason) = target.doubt {
            fragment.unresolved(from, name(), reason, &[&[to], target.rivals].concat());
            continue;
        }
        if !target.rivals.is_empty() {
            fragment.unresolved(from, name(), "other-build", target.rivals);
        }
        let kind = match target.is_function && word.is_called {
            true => EdgeKind::Calls,
            false if embedded.binary_search(&id).is_ok() => EdgeKind::Extends,
            false => EdgeKind::References,
        };
        fragment.edge(kind, from, to, word.at, Evidence::RESOLVED);
        used_files.extend(target.at.0.file.filter(|other| used_files.last() != Some(other)));
    }
    used_files.sort_unstable();
    used_files.dedup();
    imports(checker, source, file, &used_files, fragment);
}

/// The nodes that name what the file's own types embed, sorted.
fn embedded_names(source: &Source) -> Vec<Id> {
    let (unit, mut ids) = (source.unit, Vec::new());
    for global in &unit.globals {
        if let Node::Defined { ty, .. } = unit[global.node]
            && let Node::Struct(members) | Node::Interface(members, _) = unit[ty]
        {
            for member in unit[members].iter().filter(|member| member.is_embedded) {
                ids.push(unit.without_index(if let Node::Star(inner) = unit[member.ty] { inner } else { member.ty }));
            }
        }
    }
    ids.sort_unstable();
    ids
}

/// What the name before a colon in a literal means.
fn key_operand<'a>(checker: &mut Checker<'_, 'a>, literal: At<'a>, key: Key, word: Word) -> Option<Operand<'a>> {
    let ty = checker.ty(literal).without_pointer();
    match (checker.underlying(ty), key) {
        (Ty::Shape(..), _) => Some(checker.member(literal.0, ty, literal.0.text(word.name))),
        (Ty::Map(_) | Ty::List(_), Key::Word(_)) => Some(checker.name(literal.0, word.name)),
        _ => None,
    }
}

/// Records a use that has no target, if the repository may have one.
fn note_unknown<'a>(
    checker: &mut Checker<'_, 'a>,
    at: At<'a>,
    word: Word,
    operand: Operand<'a>,
    from: NodeId,
    fragment: &mut Fragment,
) {
    let (Node::Select(base, _), Ty::Unknown) = (at.node(), operand.ty) else { return };
    let name = at.0.text(word.name);
    let reason = match (checker.operand(at.with(base)).mode, operand.mode) {
        (Mode::Package(_), _) => "no-candidate",
        (_, Mode::Value) if checker.model.repository.is_offered(offers::method(name)) => "unknown-receiver",
        _ => return,
    };
    fragment.unresolved(from, name.to_owned(), reason, &[]);
}

/// An import leads to the files of its package that are used, or else to the one that stands for it.
fn imports(checker: &Checker, source: &Source, file: FileId, used_files: &[FileId], fragment: &mut Fragment) {
    let repository = checker.model.repository;
    for (import, imported) in source.unit.imports.iter().zip(source.imports) {
        let Package::Own { directory, lead, .. } = imported.package else { continue };
        let is_in_it =
            |&other: &FileId| other != file && forge_records::paths::parent(repository.path(other)) == directory;
        let mut files: Vec<FileId> = used_files.iter().copied().filter(is_in_it).collect();
        if files.is_empty() {
            files.push(lead);
        }
        for other in files {
            fragment.edge(EdgeKind::Imports, file.node(), other.node(), import.at, Evidence::RESOLVED);
        }
    }
}

//! Links Angular's templates. Their expressions are code like any other; this adds what their elements and pipes are.

mod scopes;
mod selectors;

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, FileId};

pub use self::scopes::imports_of;
use self::{scopes::Class, selectors::Selectors};
use super::{Evaluator, Library, LibraryId, Meaning, Program, Scope, Slot, Value, injection, offers};
use crate::script::parse::{
    CallId, ClassId,
    angular::{Decorated, INSTANCE, Kind, Tag},
};

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    let program = evaluator.program;
    let Some(facts) = program.script(file).angular.as_deref() else { return };
    for decorated in &facts.classes {
        if let Some(import) = decorated.template
            && let Some(template) = program.target(file, import).file()
            && let Some(from) = program.node(file, program.script(file)[decorated.class].declaration)
        {
            let import = program.script(file)[import];
            let at = forge_records::graph::Position { line: import.line, column: import.column };
            fragment.edge(EdgeKind::Renders, from, template.node(), at, Evidence::RESOLVED);
        }
    }
    for tags in facts.tags.chunk_by(|one, next| one.class == next.class) {
        let inline = tags[0].class.map(|class| (file, class));
        if let Some(component) = inline.or_else(|| owners(program, file).first().copied()) {
            link_tags(evaluator, file, component, tags, fragment);
        }
    }
}

fn link_tags<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    file: FileId,
    component: Class,
    tags: &[Tag],
    fragment: &mut Fragment<'a>,
) {
    let program = evaluator.program;
    let from = program.repository.owner(file, tags[0].class.and_then(|class| program.script(file)[class].declaration));
    let visible = scopes::visible_to(evaluator, component);
    let selectors = Selectors::new(visible.iter().map(|&((file, _), it)| program.text(file, it.selector)));
    for tag in tags {
        for index in selectors.matching(program.text(file, tag.name), program.text(file, tag.attributes)) {
            let ((home, class), decorated) = visible[index];
            let Some(to) = program.node(home, program.script(home)[class].declaration) else { continue };
            let kind = match (decorated.kind, tag.is_pipe) {
                (Kind::Component, false) => EdgeKind::Renders,
                (Kind::Directive, false) | (Kind::Pipe, true) => EdgeKind::References,
                _ => continue,
            };
            fragment.edge(kind, from, to, tag.at, Evidence::RESOLVED);
            if tag.is_pipe
                && let Some(to) = evaluator.member(Value::Instance(Scope::of(home), class), "transform").declaration
            {
                fragment.edge(EdgeKind::Calls, from, to, tag.at, Evidence::RESOLVED);
            }
        }
    }
}

/// The instance that a template in a file of its own is evaluated on. It is external if no component names the file.
pub fn unbound<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &str) -> Option<Meaning<'a>> {
    let owners = (name == INSTANCE).then(|| owners(evaluator.program, file))?;
    let instances = owners.iter().map(|&(home, class)| Value::Instance(Scope::of(home), class));
    Some(if owners.is_empty() { Value::EXTERNAL } else { evaluator.either(instances) }.into())
}

/// The components whose `templateUrl` is the file.
fn owners(program: &Program, template: FileId) -> Vec<Class> {
    let name = forge_records::paths::file_name(program.repository.path(template));
    let offered = program.repository.offers(offers::template(name)).map(|offer| (offer.file, ClassId(offer.place)));
    let names_it = |&class: &Class| {
        let import = decorated(program, class).and_then(|it| it.template);
        import.is_some_and(|import| program.target(class.0, import).file() == Some(template))
    };
    offered.filter(names_it).collect()
}

fn decorated<'a>(program: &Program<'_, 'a>, (file, class): Class) -> Option<&'a Decorated> {
    program.script(file).angular.as_ref()?.classes.iter().find(|it| it.class == class)
}

/// The signals that the prelude cannot describe.
pub fn library_call<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    callee: LibraryId,
    scope: Scope,
    call: CallId,
) -> Option<Value<'a>> {
    let export = match evaluator.origin(callee) {
        Library::Member(function, "required") => evaluator.library_export(function)?,
        Library::Member(_, "viewChild" | "contentChild") => evaluator.library_export(callee)?,
        _ => return None,
    };
    let ("@angular/core", "input" | "model" | "viewChild" | "contentChild") = export else { return None };
    let held = injection::provided(evaluator, scope, call)?;
    Some(evaluator.standard("__Signal", Slot::Value(held)))
}

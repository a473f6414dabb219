//! Finds the component or directive behind a tag.

use forge_link::Fragment;
use forge_parse::Str;
use forge_records::{
    graph::{EdgeKind, FileId, NodeId, Resolution},
    paths,
};
use rustc_hash::FxHashMap;

use super::{Made, definition, facts, instance, unwrapped};
use crate::script::{
    link::{Evaluator, Meaning, Scope, Value, nuxt},
    parse::{
        ExprId,
        vue::{Tag, TagKind, Vue, is_element, pascal_case},
    },
};

/// Each ref searches them, so a template with more would cost their square.
const MOST_REFS: usize = 500;

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, facts: &Vue, fragment: &mut Fragment<'a>) {
    let Some(from) = declared(evaluator, Value::Object(Scope::of(file), facts.definition)) else { return };
    let mut known = FxHashMap::default();
    for tag in &facts.tags {
        let meanings = known.entry((tag.kind, tag.name, tag.value)).or_insert_with(|| meanings(evaluator, file, tag));
        link_tag(evaluator, (file, from), tag, meanings, fragment);
    }
}

fn link_tag<'a>(
    evaluator: &Evaluator<'_, 'a>,
    (file, from): (FileId, NodeId),
    tag: &Tag,
    meanings: &[Meaning<'a>],
    fragment: &mut Fragment<'a>,
) {
    let (program, name) = (evaluator.program, evaluator.program.text(file, tag.name));
    let mut targets: Vec<(NodeId, Meaning)> = Vec::new();
    for &meaning in meanings {
        let node = match tag.kind {
            TagKind::Directive => meaning.declaration,
            // The symbol that holds a value is no component if the value is chosen at run time.
            TagKind::Dynamic => declared(evaluator, meaning.value),
            TagKind::Component => component_node(evaluator, meaning),
        };
        targets.extend(node.filter(|&node| targets.iter().all(|it| it.0 != node)).map(|node| (node, meaning)));
    }
    let is_ambiguous = tag.kind != TagKind::Dynamic
        && !tag.value.is_some()
        && targets.len() > 1
        && !nuxt::is_client_and_server(program, file, name);
    if is_ambiguous {
        return fragment.unresolved(from, name, "ambiguous", &targets.iter().map(|it| it.0).collect::<Vec<_>>());
    }
    let kind = if tag.kind == TagKind::Directive { EdgeKind::References } else { EdgeKind::Renders };
    let resolution = if meanings.len() > 1 && tag.value.is_some() { Resolution::Partial } else { Resolution::Complete };
    for &(to, meaning) in &targets {
        fragment.edge(kind, from, to, tag.position(), meaning.evidence().with(resolution));
    }
    let is_unknown = meanings.iter().any(|it| it.value == Value::Unknown);
    // A tag that nothing is known of is a library's, unless the application has a file of its name.
    let may_be_own = || program.frameworks.vue.registry(program, file).is_some_and(|it| it.file_names.contains(name));
    match tag.kind {
        TagKind::Dynamic if is_unknown => fragment.unresolved(from, "component", "computed-component", &[]),
        TagKind::Component if targets.is_empty() && (is_unknown || (meanings.is_empty() && may_be_own())) => {
            fragment.unresolved(from, name, "unknown-component", &[]);
        }
        _ => {}
    }
}

/// The instance of the component whose tag has this name in its `ref`.
pub fn referenced<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &str) -> Option<Value<'a>> {
    let program = evaluator.program;
    let mut instances = Vec::new();
    let referenced = facts(program, file)?.tags.iter().filter(|tag| tag.reference != Str::EMPTY).take(MOST_REFS);
    for tag in referenced.filter(|tag| program.text(file, tag.reference) == name) {
        instances.extend(meanings(evaluator, file, tag).into_iter().map(|it| match it.value {
            Value::Object(scope, options) => Made::Instance(scope, options).into(),
            Value::Library(_) => Value::EXTERNAL,
            _ => Value::Unknown,
        }));
    }
    (!instances.is_empty()).then(|| evaluator.either(instances))
}

/// What a tag may stand for, with loaders run and refs unwrapped.
fn meanings<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, tag: &Tag) -> Vec<Meaning<'a>> {
    if !tag.value.is_some() {
        return named(evaluator, file, tag.kind, evaluator.program.text(file, tag.name));
    }
    let mut found = Vec::new();
    for meaning in components_in(evaluator, Scope::of(file), tag.value) {
        match meaning.value {
            Value::String(name) if !is_element(name) => {
                found.extend(named(evaluator, file, TagKind::Component, &pascal_case(name)));
            }
            _ => found.push(meaning),
        }
    }
    found
}

/// Looks where Vue does: in the component's options, at its own name, and then in the application.
pub fn named<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, kind: TagKind, name: &str) -> Vec<Meaning<'a>> {
    let (program, scope) = (evaluator.program, Scope::of(file));
    let Some(definition) = definition(program, file) else { return Vec::new() };
    let option = if kind == TagKind::Directive { "directives" } else { "components" };
    for options in instance::merged_options(evaluator, scope, definition) {
        let Some((home, listed)) = evaluator.literal_members(options, Some(option)).pop() else { continue };
        let listed = evaluator.constant(home, listed.value);
        let mut members = evaluator.literal_members(listed, None).into_iter();
        if let Some((home, it)) = members.rfind(|(home, it)| pascal_case(evaluator.name(*home, it.name)) == name) {
            return components_in(evaluator, home, it.value);
        }
    }
    let registered =
        program.frameworks.vue.registry(program, file).and_then(|it| it.tags.get(&(kind, name.to_owned())));
    let mut found: Vec<Meaning> = (registered.into_iter().flatten())
        .flat_map(|&(file, value)| components_in(evaluator, Scope::of(file), value))
        .collect();
    if kind == TagKind::Directive {
        return found;
    }
    if found.is_empty() {
        found = nuxt::components(evaluator, file, name);
    }
    let own = Value::Object(scope, definition);
    let is_own = matches!(evaluator.property(own, "name"), Value::String(own) if pascal_case(own) == name);
    if is_own || (found.is_empty() && pascal_case(paths::stem(program.repository.path(file))) == name) {
        return vec![own.into()];
    }
    found
}

/// Each thing that an expression may be when it is given as a component.
pub fn components_in<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, expr: ExprId) -> Vec<Meaning<'a>> {
    let (meaning, written) = (evaluator.meaning(scope, expr), evaluator.constant(scope, expr));
    let value = unwrapped(evaluator, written);
    let options = evaluator.options(value);
    let declaration = meaning.declaration.filter(|_| options.len() == 1);
    let load = |option| Meaning { value: loaded(evaluator, option).unwrap_or(option), declaration, ..meaning };
    options.into_iter().map(load).collect()
}

/// The component that a function such as `() => import('./Shelf.vue')` loads.
pub fn loaded<'a>(evaluator: &mut Evaluator<'_, 'a>, loader: Value<'a>) -> Option<Value<'a>> {
    let Value::Function(scope, function) = loader else { return None };
    let promise = evaluator.returned(scope, function);
    match evaluator.awaited(promise) {
        Value::Module(file) => Some(evaluator.export(file, "default").value),
        component => (component != promise).then_some(component),
    }
}

/// The node of a component, or of the symbol that holds it if it is only an object or a function.
pub fn component_node<'a>(evaluator: &Evaluator<'_, 'a>, meaning: Meaning<'a>) -> Option<NodeId> {
    let is_code = matches!(meaning.value, Value::Object(..) | Value::Function(..) | Value::Class(..));
    declared(evaluator, meaning.value).or(meaning.declaration.filter(|_| is_code))
}

fn declared(evaluator: &Evaluator, value: Value) -> Option<NodeId> {
    let (Value::Object(scope, options) | Value::Vue(Made::Instance(scope, options))) = value else { return None };
    let components = &facts(evaluator.program, scope.file)?.components;
    let index = components.binary_search_by_key(&options, |&(options, _)| options).ok()?;
    evaluator.program.node(scope.file, Some(components[index].1))
}

//! The members of components and stores. Start at [`member`].

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, FileId};

use super::{Place, definition, facts, tags, vuex};
use crate::script::{
    link::{Evaluator, Meaning, Scope, Value, nuxt},
    parse::{
        CallId, Expr, ExprId, FunctionId, Member,
        vue::{self, EXPOSED, PROPS, camel_case},
    },
};

/// More options than this, through `mixins` and `extends`, are not searched.
const MOST_MERGED: usize = 64;
/// Each member searches them, so a file with more would cost their square.
const MOST_ASSIGNMENTS: usize = 1_000;
/// A name that only something with unknown members can have.
const ABSENT: &str = "#absent";

/// A value that Vue or Pinia makes from what it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Made {
    /// A component or store, with the object of its options.
    Instance(Scope, ExprId),
    /// A store, with the function that sets it up.
    SetupStore(Scope, FunctionId),
    /// Props, with the object or array that declares them.
    Props(Scope, ExprId),
    /// The `$refs` of a single-file component.
    Refs(FileId),
    /// What `mapActions` and its like give.
    Mapped(Scope, CallId),
}

impl From<Made> for Value<'_> {
    fn from(made: Made) -> Self {
        Self::Vue(made)
    }
}

pub fn this_of<'a>(evaluator: &Evaluator<'_, 'a>, scope: Scope, object: ExprId) -> Option<Value<'a>> {
    let receivers = &facts(evaluator.program, scope.file)?.receivers;
    let index = receivers.binary_search_by_key(&object, |&(object, _)| object).ok()?;
    Some(Made::Instance(scope, receivers[index].1).into())
}

/// What a ref holds, or else the value itself.
pub fn unwrapped<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Value<'a> {
    let mut options = evaluator.options(value);
    for option in &mut options {
        if let Value::Instance(scope, _) = *option
            && scope.file == evaluator.program.prelude
            && let Some(held) = evaluator.find_member(*option, "#unwrapped")
        {
            *option = held.value;
        }
    }
    evaluator.either(options)
}

/// `None` if the value is known not to have the member.
pub fn member<'a>(evaluator: &mut Evaluator<'_, 'a>, made: Made, name: &'a str) -> Option<Meaning<'a>> {
    match made {
        Made::Instance(scope, options) => instance_member(evaluator, scope, options, name),
        Made::SetupStore(..) if name.starts_with('$') => Some(Value::EXTERNAL.into()),
        Made::SetupStore(scope, setup) => state_member(evaluator, Value::Function(scope, setup), name),
        Made::Props(scope, declared) => {
            let declared = evaluator.constant(scope, declared);
            prop(evaluator, declared, name)
        }
        Made::Refs(file) => Some(tags::referenced(evaluator, file, name).unwrap_or(Value::EXTERNAL).into()),
        Made::Mapped(scope, call) => mapped_member(evaluator, scope, call, name),
    }
}

fn instance_member<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    scope: Scope,
    options: ExprId,
    name: &'a str,
) -> Option<Meaning<'a>> {
    let merged = merged_options(evaluator, scope, options);
    // What a library mixes in may have any member, so such an answer does not end the search.
    let mut vague = None;
    for &options in &merged {
        let Value::Object(..) = options else {
            vague = vague.or(evaluator.find_member(options, name));
            continue;
        };
        for (scope, section) in evaluator.literal_members(options, None) {
            let Some(found) = section_member(evaluator, scope, section, name) else { continue };
            if found.declaration.is_some() || section_member(evaluator, scope, section, ABSENT).is_none() {
                return Some(with_assigned(evaluator, scope.file, name, found));
            }
            vague = vague.or(Some(found));
        }
    }
    if name == "$refs" && definition(evaluator.program, scope.file).is_some() {
        return Some(Value::from(Made::Refs(scope.file)).into());
    }
    global_property(evaluator, scope.file, name)
        .or_else(|| nuxt::instance_property(evaluator, scope.file, name))
        .or_else(|| name.starts_with('$').then_some(Value::EXTERNAL.into()))
        .or(vague)
        .or_else(|| {
            let assigned = with_assigned(evaluator, scope.file, name, Value::Nothing.into());
            (assigned.value != Value::Nothing).then_some(assigned)
        })
        .or_else(|| nuxt::template_import(evaluator, scope.file, name))
}

/// Data often starts as `null` or as an empty string, and gets its real value from `this.name = …`.
fn with_assigned<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &str, first: Meaning<'a>) -> Meaning<'a> {
    if first.declaration.is_some() || !matches!(first.value, Value::Nothing | Value::String(_)) {
        return first;
    }
    let (script, scope, mut values) = (evaluator.program.script(file), Scope::of(file), vec![first.value]);
    for &(target, value) in script.assignments.iter().take(MOST_ASSIGNMENTS) {
        if let Expr::Member(this, member) = script[target]
            && let Expr::This(object) = script[this]
            && evaluator.name(scope, member) == name
            && this_of(evaluator, scope, object).is_some()
        {
            values.push(evaluator.value(scope, value));
        }
    }
    evaluator.either(values).into()
}

/// The options of a component, then those that it takes in, the strongest first.
pub(super) fn merged_options<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, options: ExprId) -> Vec<Value<'a>> {
    let program = evaluator.program;
    let global = program.frameworks.vue.registry(program, scope.file).map_or(&[][..], |it| &it.mixins);
    let mut pending: Vec<_> = global.iter().map(|&(file, mixin)| evaluator.constant(Scope::of(file), mixin)).collect();
    pending.push(Value::Object(scope, options));
    let mut merged = Vec::new();
    while let Some(options) = pending.pop().filter(|_| merged.len() < MOST_MERGED) {
        if merged.contains(&options) {
            continue;
        }
        merged.push(options);
        for (scope, base) in evaluator.literal_members(options, Some("extends")) {
            pending.push(evaluator.constant(scope, base.value));
        }
        for (scope, mixins) in evaluator.literal_members(options, Some("mixins")) {
            let mixins = evaluator.constant(scope, mixins.value);
            pending.extend(evaluator.items(mixins));
        }
    }
    merged
}

/// What one option, such as `methods`, adds to the instance under a name.
fn section_member<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    scope: Scope,
    section: &Member,
    name: &'a str,
) -> Option<Meaning<'a>> {
    let find = match evaluator.name(scope, section.name) {
        "methods" | "actions" | "filters" | PROPS => method,
        "computed" | "getters" => getter,
        "data" | "state" | "setup" | EXPOSED => state_member,
        "props" => prop,
        "inject" => injected,
        _ => return None,
    };
    let section = evaluator.constant(scope, section.value);
    find(evaluator, section, name)
}

fn method<'a>(evaluator: &mut Evaluator<'_, 'a>, methods: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
    evaluator.find_member(methods, name)
}

fn injected<'a>(evaluator: &mut Evaluator<'_, 'a>, listed: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
    prop(evaluator, listed, name).map(|_| Meaning::UNKNOWN)
}

fn getter<'a>(evaluator: &mut Evaluator<'_, 'a>, getters: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
    let mut getter = evaluator.find_member(getters, name)?;
    if let Some((scope, get)) = evaluator.literal_members(getter.value, Some("get")).pop() {
        getter = evaluator.member_meaning(scope, get);
    }
    let Value::Function(scope, function) = getter.value else { return Some(getter) };
    Some(Meaning { value: evaluator.returned(scope, function), ..getter })
}

/// A member of an object, or of the one that a function returns, with a ref unwrapped.
fn state_member<'a>(evaluator: &mut Evaluator<'_, 'a>, mut state: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
    if let Value::Function(scope, function) = state {
        let returned = evaluator.returned(scope, function);
        state = evaluator.awaited(returned);
    }
    let member = evaluator.find_member(state, name)?;
    Some(Meaning { value: unwrapped(evaluator, member.value), ..member })
}

/// A prop that an array or object declares. Its value is its type, which the default does not narrow.
fn prop<'a>(evaluator: &mut Evaluator<'_, 'a>, declared: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
    if let Value::Array(..) = declared {
        let is_listed = |item: &Value| matches!(item, Value::String(listed) if camel_case(listed) == name);
        return evaluator.items(declared).iter().any(is_listed).then_some(Meaning::UNKNOWN);
    }
    let Some((mut scope, mut written)) = evaluator.literal_members(declared, Some(name)).pop() else {
        return (declared == Value::Unknown).then_some(Meaning::UNKNOWN);
    };
    if let Expr::Object(_) = evaluator.script(scope)[written.value] {
        let long_form = evaluator.literal_members(Value::Object(scope, written.value), Some("type")).pop();
        (scope, written) = long_form.unwrap_or((scope, written));
    }
    let is_cast = matches!(evaluator.script(scope)[written.value], Expr::Cast(..));
    let value = match evaluator.value(scope, written.value) {
        // Vue 2 has no `PropType`, so there the cast is to a function that gives the type.
        Value::Function(home, it) if is_cast && evaluator.script(home)[it].parameters.is_empty() => {
            evaluator.returned(home, it)
        }
        asserted if is_cast => asserted,
        Value::Class(scope, class) if scope.file != evaluator.program.prelude => Value::Instance(scope, class),
        Value::Library(it) if evaluator.library_export(it) != Some(("", "Function")) => Value::EXTERNAL,
        _ => Value::Unknown,
    };
    Some(value.into())
}

/// The last argument lists the names or maps them to the store's. Vuex's helpers are given no store.
fn mapped_member<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    scope: Scope,
    call: CallId,
    name: &'a str,
) -> Option<Meaning<'a>> {
    let count = evaluator.script(scope)[call].arguments.1 as usize;
    let original = match evaluator.argument(scope, call, count.checked_sub(1)?) {
        names @ Value::Array(..) => evaluator.items(names).into_iter().find(|&it| it == Value::String(name))?,
        names => evaluator.find_member(names, name)?.value,
    };
    match (evaluator.argument(scope, call, 0), original) {
        (definition @ Value::Library(_), Value::String(original)) => {
            let store = evaluator.apply(definition, scope, call);
            evaluator.find_member(store, original)
        }
        (_, Value::String(original)) => vuex::mapped(evaluator, scope, call, original).or(Some(Meaning::UNKNOWN)),
        _ => Some(Meaning::UNKNOWN),
    }
}

/// What the application of a file gives every instance under a name.
pub fn global_property<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &str) -> Option<Meaning<'a>> {
    let program = evaluator.program;
    let assigned = program.frameworks.vue.registry(program, file).and_then(|it| it.properties.get(name));
    let provided = nuxt::provided(program, file, name);
    let mut meanings = assigned
        .into_iter()
        .flatten()
        .chain(provided)
        .map(|&(file, value): &Place| evaluator.meaning(Scope::of(file), value));
    let first = meanings.next()?;
    let is_agreed = meanings.all(|other| (other.value, other.declaration) == (first.value, first.declaration));
    Some(if is_agreed { Meaning { alias: None, is_inferred: !provided.is_empty(), ..first } } else { Meaning::UNKNOWN })
}

/// A component runs the hooks and watchers of its mixins though nothing calls them, so it refers to each.
pub(super) fn link_mixins<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    file: FileId,
    facts: &vue::Vue,
    fragment: &mut Fragment<'a>,
) {
    let repository = evaluator.program.repository;
    for &(options, component) in &facts.components {
        let from = repository.node(file, component);
        let mut run = Vec::new();
        for options in merged_options(evaluator, Scope::of(file), options) {
            for (scope, option) in evaluator.literal_members(options, None) {
                run.push((scope, option));
                if evaluator.name(scope, option.name) == "watch" {
                    for (scope, watcher) in evaluator.literal_members(Value::Object(scope, option.value), None) {
                        run.push((scope, watcher));
                        run.extend(evaluator.own_member(scope, watcher.value, "handler").map(|it| (scope, it)));
                    }
                }
            }
        }
        let at = repository.facts(file)[component].location.position();
        for (scope, member) in run.into_iter().filter(|(scope, _)| scope.file != file) {
            if let Some(to) = evaluator.program.node(scope.file, member.declaration) {
                fragment.edge(EdgeKind::References, from, to, at, Evidence::RESOLVED);
            }
        }
    }
}

//! Vuex, whose `dispatch` and `commit` name their handlers by strings. Start at [`stores`] and [`link`].

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, FileId, NodeId, NodeKind};
use rustc_hash::FxHashMap;

use crate::script::{
    link::{Evaluator, Library, Meaning, Program, Scope, Value},
    parse::{BindingKind, CallId, CallKind, Expr, ExprId, FunctionId, MemberKind},
};

/// Modules may hold each other.
const MOST_MODULES: usize = 2_000;

/// The one store of a package.
#[derive(Default)]
pub struct Store {
    /// By their full names. Modules without a namespace can share a name, and then all of them run.
    handlers: FxHashMap<(Handler, String), Vec<NodeId>>,
    /// What each action's own `dispatch` and `commit` put before a name.
    namespaces: FxHashMap<(FileId, FunctionId), String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Handler {
    Action,
    Mutation,
}

/// By the directory of the package. Where there are several, `$store` could be any, so none is listed.
pub fn stores(program: &Program) -> FxHashMap<String, Store> {
    let mut all: FxHashMap<&str, Vec<Store>> = FxHashMap::default();
    let may_make_store = |file| {
        !program.frameworks.vue.registries.is_empty()
            && program.script(file).imports.iter().any(|import| program.text(file, import.specifier) == "vuex")
            && !program.repository.facts(file).declarations.iter().any(|it| it.kind == NodeKind::Test)
    };
    for (package, store) in
        program.sift("stores", |file| if may_make_store(file) { stores_in(program, file) } else { Vec::new() })
    {
        all.entry(package).or_default().push(store);
    }
    let only = |(package, stores): (&str, Vec<Store>)| {
        <[Store; 1]>::try_from(stores).ok().map(|[it]| (package.to_owned(), it))
    };
    all.into_iter().filter_map(only).collect()
}

/// Each with the directory of its package.
fn stores_in<'a>(program: &Program<'_, 'a>, file: FileId) -> Vec<(&'a str, Store)> {
    let (script, scope, mut evaluator) = (program.script(file), Scope::of(file), Evaluator::new(program));
    let mut stores = Vec::new();
    for call in script.call_ids() {
        let callee = evaluator.value(scope, script[call].callee);
        if matches!(export_name(&evaluator, callee), Some("Store" | "createStore")) {
            let options = evaluator.argument(scope, call, 0);
            stores.push((program.resolver.package_directory(file), Store::read(&mut evaluator, options)));
        }
    }
    stores
}

impl Store {
    fn read<'a>(evaluator: &mut Evaluator<'_, 'a>, root: Value<'a>) -> Self {
        let (mut store, mut pending) = (Self::default(), vec![(String::new(), root)]);
        for _ in 0..MOST_MODULES {
            let Some((namespace, module)) = pending.pop() else { break };
            for (kind, section) in [(Handler::Action, "actions"), (Handler::Mutation, "mutations")] {
                for (name, handler) in entries(evaluator, module, section) {
                    store.add(evaluator, kind, &namespace, &name, handler);
                }
            }
            for (name, Meaning { value: inner, .. }) in entries(evaluator, module, "modules") {
                match evaluator.property(inner, "namespaced") {
                    Value::Boolean(true) => pending.push((format!("{namespace}{name}/"), inner)),
                    Value::Boolean(false) | Value::Nothing => pending.push((namespace.clone(), inner)),
                    _ => {}
                }
            }
        }
        store
    }

    fn add<'a>(
        &mut self,
        evaluator: &mut Evaluator<'_, 'a>,
        kind: Handler,
        namespace: &str,
        name: &str,
        mut handler: Meaning<'a>,
    ) {
        let mut full_name = [namespace, name].concat();
        if let options @ Value::Object(..) = handler.value {
            handler = evaluator.member(options, "handler");
            if evaluator.property(options, "root") == Value::Boolean(true) {
                name.clone_into(&mut full_name);
            }
        }
        self.handlers.entry((kind, full_name)).or_default().extend(handler.declaration);
        if let (Handler::Action, Value::Function(scope, function)) = (kind, handler.value) {
            self.namespaces.entry((scope.file, function)).or_insert_with(|| namespace.to_owned());
        }
    }
}

/// The members of one of a module's sections, which is an object or a whole file.
fn entries<'a>(evaluator: &mut Evaluator<'_, 'a>, module: Value<'a>, section: &'a str) -> Vec<(String, Meaning<'a>)> {
    let table = evaluator.property(module, section);
    if let Value::Module(file) = table {
        let names = evaluator.program.export_names(file).into_iter();
        return names.map(|name| (name.to_owned(), evaluator.export(file, name))).collect();
    }
    let members = evaluator.literal_members(table, None).into_iter();
    let entry = |(scope, member): (Scope, &crate::script::parse::Member)| {
        let name = match member.kind {
            MemberKind::Computed(key) => evaluator.constant(scope, key),
            _ => Value::String(evaluator.name(scope, member.name)),
        };
        let declaration = evaluator.member_meaning(scope, member).declaration;
        Some((evaluator.text(name)?, Meaning::new(evaluator.constant(scope, member.value), declaration)))
    };
    members.filter_map(entry).collect()
}

/// Adds a call from each `dispatch` and `commit` of a file to the handlers that it names.
pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    let (program, scope) = (evaluator.program, Scope::of(file));
    let Some(store) = store_of(program, file) else { return };
    let script = program.script(file);
    for call in script.call_ids().filter(|&call| script[call].kind == CallKind::Call) {
        let Expr::Member(receiver, method) = script[behind_name(program, file, script[call].callee)] else { continue };
        let method = program.text(file, method);
        let kind = match method {
            "dispatch" => Handler::Action,
            "commit" => Handler::Mutation,
            _ => continue,
        };
        let Some(namespace) = namespace(evaluator, store, scope, receiver) else { continue };
        let Some(name) = full_name(evaluator, scope, call, namespace) else { continue };
        let Some(handlers) = store.handlers.get(&(kind, name)).filter(|it| !it.is_empty()) else { continue };
        let from = program.repository.owner(file, script[call].owner);
        for &handler in handlers {
            fragment.edge(EdgeKind::Calls, from, handler, script[call].location().position(), Evidence::INFERRED);
        }
        // The language knows nothing of an action's first parameter, and has said so.
        if let Some(index) = fragment.unresolved.iter().position(|it| it.from == from && it.name == method) {
            fragment.unresolved.swap_remove(index);
        }
    }
}

/// The handler that `mapActions` or `mapMutations` gives to a component under `name`, if there is just one.
pub fn mapped<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId, name: &str) -> Option<Meaning<'a>> {
    let (store, script) = (store_of(evaluator.program, scope.file)?, evaluator.script(scope));
    let helper = evaluator.value(scope, script[call].callee);
    let kind = match export_name(evaluator, helper)? {
        "mapActions" => Handler::Action,
        "mapMutations" => Handler::Mutation,
        _ => return None,
    };
    let mut full_name = name.to_owned();
    if script[call].arguments.1 > 1 {
        let namespace = evaluator.argument(scope, call, 0);
        full_name = format!("{}/{name}", evaluator.text(namespace)?.trim_end_matches('/'));
    }
    let &[handler] = &store.handlers.get(&(kind, full_name))?[..] else { return None };
    Some(Meaning { is_inferred: true, ..Meaning::new(Value::Unknown, Some(handler)) })
}

fn store_of<'p>(program: &'p Program, file: FileId) -> Option<&'p Store> {
    let stores = Some(&program.frameworks.vue.stores).filter(|stores| !stores.is_empty())?;
    stores.get(program.resolver.package_directory(file))
}

/// What a receiver puts before each name, if it is the store or the context of one of its actions.
fn namespace<'s>(evaluator: &mut Evaluator, store: &'s Store, scope: Scope, receiver: ExprId) -> Option<&'s str> {
    let script = evaluator.script(scope);
    match script[behind_name(evaluator.program, scope.file, receiver)] {
        Expr::Member(_, name) if evaluator.name(scope, name) == "$store" => Some(""),
        Expr::Binding(it) if let BindingKind::Parameter(function, 0) = script[it].kind => {
            store.namespaces.get(&(scope.file, function)).map(String::as_str)
        }
        _ => {
            let Value::Library(id) = evaluator.constant(scope, receiver) else { return None };
            let Library::Result(maker, ..) = evaluator.origin(id) else { return None };
            matches!(export_name(evaluator, Value::Library(maker))?, "Store" | "createStore" | "useStore").then_some("")
        }
    }
}

/// The name is the first argument or its `type`. The options come after the payload, and may ask for the root.
fn full_name(evaluator: &mut Evaluator, scope: Scope, call: CallId, namespace: &str) -> Option<String> {
    let (name, options) = match evaluator.argument(scope, call, 0) {
        payload @ Value::Object(..) => (evaluator.property(payload, "type"), evaluator.argument(scope, call, 1)),
        name => (name, evaluator.argument(scope, call, 2)),
    };
    match evaluator.property(options, "root") {
        Value::Boolean(true) => evaluator.text(name),
        Value::Boolean(false) | Value::Nothing => Some([namespace, &evaluator.text(name)?].concat()),
        _ => None,
    }
}

/// What a constant holds, as `commit` holds a member of the parameter in `({ commit }) => …`.
fn behind_name(program: &Program, file: FileId, expr: ExprId) -> ExprId {
    let script = program.script(file);
    match script[expr] {
        Expr::Binding(it) if script[it].kind == BindingKind::Constant => script[it].value,
        _ => expr,
    }
}

fn export_name<'a>(evaluator: &Evaluator<'_, 'a>, value: Value<'a>) -> Option<&'a str> {
    let Value::Library(id) = value else { return None };
    evaluator.library_export(id).and_then(|(module, name)| (module == "vuex").then_some(name))
}

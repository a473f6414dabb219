//! What an application gives to all its components: `app.component`, `app.directive`, `app.mixin` and properties.

use forge_records::{
    graph::{FileId, NodeKind},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Place;
use crate::script::{
    link::{Evaluator, Program, Scope, Value},
    parse::{
        CallId, Expr, ExprId, NpmPackage,
        vue::{TagKind, pascal_case},
    },
};

#[derive(Default)]
pub struct Registry {
    /// Components and directives, by their names in Pascal case.
    pub tags: FxHashMap<(TagKind, String), Vec<Place>>,
    pub properties: FxHashMap<String, Vec<Place>>,
    pub mixins: Vec<Place>,
    /// The names of the application's single-file components, in Pascal case.
    pub file_names: FxHashSet<String>,
}

enum Entry {
    Tag(TagKind, String),
    Property(String),
    Mixin,
}

/// One for each package that has a single-file component or depends on Vue.
pub fn empty_registries(program: &Program) -> FxHashMap<String, Registry> {
    let mut files = program.repository.files_with::<NpmPackage>();
    files.retain(|&file| ["vue", "vue-router", "nuxt"].iter().any(|name| program.resolver.is_dependency(file, name)));
    files.extend(component_files(program));
    let directories: FxHashSet<&str> = files.into_iter().map(|file| program.resolver.package_directory(file)).collect();
    directories.into_iter().map(|directory| (directory.to_owned(), Registry::default())).collect()
}

pub fn registries(program: &Program) -> FxHashMap<String, Registry> {
    let mut registries: FxHashMap<String, Registry> =
        program.frameworks.vue.registries.keys().map(|directory| (directory.clone(), Registry::default())).collect();
    for file in component_files(program) {
        let path = program.repository.path(file).strip_suffix(".vue").unwrap_or_default();
        let name = pascal_case(paths::file_name(path.strip_suffix("/index").unwrap_or(path)));
        if let Some(registry) = registries.get_mut(program.resolver.package_directory(file)) {
            registry.file_names.insert(name);
        }
    }
    let read = |file: FileId| {
        // What a test registers is a stand-in.
        let is_test = || program.repository.facts(file).declarations.iter().any(|it| it.kind == NodeKind::Test);
        if program.frameworks.vue.registry(program, file).is_none() || is_test() {
            return Vec::new();
        }
        entries(program, file).into_iter().map(|(entry, place)| (file, entry, place)).collect()
    };
    for (file, entry, place) in program.sift("registrations", read) {
        let Some(registry) = registries.get_mut(program.resolver.package_directory(file)) else { continue };
        let places = match entry {
            Entry::Tag(kind, name) => registry.tags.entry((kind, name)).or_default(),
            Entry::Property(name) => registry.properties.entry(name).or_default(),
            Entry::Mixin => &mut registry.mixins,
        };
        places.push(place);
    }
    registries
}

fn component_files(program: &Program) -> Vec<FileId> {
    program.files_where("single-file components", |file| program.repository.path(file).ends_with(".vue"))
}

fn entries(program: &Program, file: FileId) -> Vec<(Entry, Place)> {
    let script = program.script(file);
    let mut entries: Vec<_> = script.call_ids().flat_map(|call| registration(program, file, call)).collect();
    for &(target, value) in &script.assignments {
        if let Expr::Member(holder, name) = script[target]
            && holds_properties(program, file, holder)
        {
            entries.push((Entry::Property(program.text(file, name).to_owned()), (file, value)));
        }
    }
    // Tools that import components unasked write down which, as members of this interface.
    let is_listing = |name| program.text(file, name) == "GlobalComponents";
    for binding in script.bindings.iter().filter(|it| !script.ambient_modules.is_empty() && is_listing(it.name)) {
        if let Some(Expr::Instance(interface)) = binding.as_type.map(|it| script[script[it].body]) {
            let tag = |name| Entry::Tag(TagKind::Component, pascal_case(program.text(file, name)));
            entries.extend(script[script[interface].members].iter().map(|it| (tag(it.name), (file, it.annotation))));
        }
    }
    entries
}

fn registration(program: &Program, file: FileId, call: CallId) -> Vec<(Entry, Place)> {
    let (script, scope) = (program.script(file), Scope::of(file));
    let Expr::Member(receiver, method) = script[script[call].callee] else { return Vec::new() };
    let (method, arguments) = (program.text(file, method), &script[script[call].arguments]);
    let (("component" | "directive" | "filter", &[_, value]) | ("mixin", &[value])) = (method, arguments) else {
        return Vec::new();
    };
    let mut evaluator = Evaluator::new(program);
    // The application is often the parameter of a plugin, of which nothing is known.
    if !matches!(evaluator.value(scope, receiver), Value::Library(_) | Value::Unknown) {
        return Vec::new();
    }
    if method == "mixin" {
        return vec![(Entry::Mixin, (file, value))];
    }
    let entry = |name: String| match method {
        "filter" => Entry::Property(name),
        "directive" => Entry::Tag(TagKind::Directive, pascal_case(&name)),
        _ => Entry::Tag(TagKind::Component, pascal_case(&name)),
    };
    let named = registered_in_loop(&mut evaluator, file, arguments[0], value).unwrap_or_else(|| {
        let name = evaluator.argument(scope, call, 0);
        evaluator.text(name).map(|name| (name, (file, value))).into_iter().collect()
    });
    named.into_iter().map(|(name, place)| (entry(name), place)).collect()
}

/// The names and values of a call that goes over a literal: an object's keys or entries, or an array of components
/// that each state their `name`.
fn registered_in_loop(
    evaluator: &mut Evaluator,
    file: FileId,
    name: ExprId,
    value: ExprId,
) -> Option<Vec<(String, Place)>> {
    let (script, scope) = (evaluator.program.script(file), Scope::of(file));
    let table = match (script.written(name), script.written(value)) {
        (Expr::Index(first, _), Expr::Index(pair, _)) if first == pair => {
            let Expr::Call(entries) = script[script.looped_over(pair)?] else { return None };
            evaluator.argument(scope, entries, 0)
        }
        (Expr::Unknown | Expr::Primitive | Expr::Element(_), Expr::Index(table, key)) if key == name => {
            evaluator.constant(scope, table)
        }
        (Expr::Member(item, key), _) if item == value && evaluator.name(scope, key) == "name" => {
            let Value::Array(home, array) = evaluator.constant(scope, script.looped_over(item)?) else { return None };
            let Expr::Array(items) = evaluator.script(home)[array] else { return None };
            let items = &evaluator.script(home)[items];
            let named = |&item: &ExprId| {
                let component = evaluator.constant(home, item);
                let name = evaluator.property(component, "name");
                Some((evaluator.text(name)?, (home.file, item)))
            };
            return Some(items.iter().filter_map(named).collect());
        }
        _ => return None,
    };
    let members = match table {
        Value::Module(module) => {
            let export = |name: &str| Some((name.to_owned(), evaluator.program.export(module, name)?));
            return Some(evaluator.program.export_names(module).into_iter().filter_map(export).collect());
        }
        _ => evaluator.literal_members(table, None).into_iter(),
    };
    Some(members.map(|(home, it)| (evaluator.name(home, it.name).to_owned(), (home.file, it.value))).collect())
}

/// Whether an expression is `Vue.prototype` or `app.config.globalProperties`.
fn holds_properties(program: &Program, file: FileId, holder: ExprId) -> bool {
    let script = program.script(file);
    let written = if let Expr::Binding(alias) = script[holder] { script[alias].value } else { holder };
    let Expr::Member(object, name) = script[written] else { return false };
    match (program.text(file, name), script[object]) {
        ("globalProperties", _) => true,
        ("prototype", Expr::Unbound(name)) => program.text(file, name) == "Vue",
        ("prototype", Expr::Binding(binding)) => match script[script[binding].value] {
            Expr::Import(import, _) | Expr::Module(import) => program.text(file, script[import].specifier) == "vue",
            _ => program.text(file, script[binding].name).trim_start_matches('_').eq_ignore_ascii_case("vue"),
        },
        _ => false,
    }
}

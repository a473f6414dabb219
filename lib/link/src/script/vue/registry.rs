//! What an application gives to all its components: `app.component`, `app.directive`, `app.mixin` and properties.

use forge_parse::script::{
    CallId, Expr, ExprId,
    vue::{TagKind, pascal_case},
};
use forge_records::{
    graph::{FileId, NodeKind},
    paths,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Place;
use crate::script::{Evaluator, Program, Scope, Value};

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
    let uses_vue = |&file: &FileId| {
        let path = program.repository.path(file);
        path.ends_with(".vue")
            || (paths::file_name(path) == "package.json"
                && ["vue", "vue-router", "nuxt"].iter().any(|name| program.resolver.is_dependency(file, name)))
    };
    let directories: FxHashSet<&str> =
        program.repository.files().filter(uses_vue).map(|file| program.resolver.package_directory(file)).collect();
    directories.into_iter().map(|directory| (directory.to_owned(), Registry::default())).collect()
}

pub fn registries(program: &Program) -> FxHashMap<String, Registry> {
    let read = |&file: &FileId| {
        program.frameworks.vue.registry(program, file)?;
        // What a test registers is a stand-in.
        let is_test = program.repository.facts(file).declarations.iter().any(|it| it.kind == NodeKind::Test);
        Some((file, if is_test { Vec::new() } else { entries(program, file) }))
    };
    let mut registries: FxHashMap<String, Registry> =
        program.frameworks.vue.registries.keys().map(|directory| (directory.clone(), Registry::default())).collect();
    for (file, entries) in program.files.par_iter().filter_map(read).collect::<Vec<_>>() {
        let Some(registry) = registries.get_mut(program.resolver.package_directory(file)) else { continue };
        if let Some(path) = program.repository.path(file).strip_suffix(".vue") {
            registry.file_names.insert(pascal_case(paths::file_name(path.strip_suffix("/index").unwrap_or(path))));
        }
        for (entry, value) in entries {
            match entry {
                Entry::Tag(kind, name) => registry.tags.entry((kind, name)).or_default(),
                Entry::Property(name) => registry.properties.entry(name).or_default(),
                Entry::Mixin => &mut registry.mixins,
            }
            .push((file, value));
        }
    }
    registries
}

fn entries(program: &Program, file: FileId) -> Vec<(Entry, ExprId)> {
    let script = program.script(file);
    let mut entries: Vec<_> = script.call_ids().filter_map(|call| registration(program, file, call)).collect();
    for &(target, value) in &script.assignments {
        if let Expr::Member(holder, name) = script[target]
            && holds_properties(program, file, holder)
        {
            entries.push((Entry::Property(program.text(file, name).to_owned()), value));
        }
    }
    // Tools that import components unasked write down which, as members of this interface.
    let is_listing = |name| program.text(file, name) == "GlobalComponents";
    for binding in script.bindings.iter().filter(|it| !script.ambient_modules.is_empty() && is_listing(it.name)) {
        if let Some(Expr::Instance(interface)) = binding.as_type.map(|it| script[script[it].body]) {
            let tag = |name| Entry::Tag(TagKind::Component, pascal_case(program.text(file, name)));
            entries.extend(script[script[interface].members].iter().map(|it| (tag(it.name), it.annotation)));
        }
    }
    entries
}

fn registration(program: &Program, file: FileId, call: CallId) -> Option<(Entry, ExprId)> {
    let (script, scope) = (program.script(file), Scope::of(file));
    let Expr::Member(receiver, method) = script[script[call].callee] else { return None };
    let (method, arguments) = (program.text(file, method), &script[script[call].arguments]);
    let (("component" | "directive" | "filter", &[_, value]) | ("mixin", &[value])) = (method, arguments) else {
        return None;
    };
    let mut evaluator = Evaluator::new(program);
    // The application is often the parameter of a plugin, of which nothing is known.
    if !matches!(evaluator.value(scope, receiver), Value::Library(_) | Value::Unknown) {
        return None;
    }
    let name = evaluator.argument(scope, call, 0);
    let entry = match method {
        "mixin" => Entry::Mixin,
        "filter" => Entry::Property(evaluator.text(name)?),
        "directive" => Entry::Tag(TagKind::Directive, pascal_case(&evaluator.text(name)?)),
        _ => Entry::Tag(TagKind::Component, pascal_case(&evaluator.text(name)?)),
    };
    Some((entry, value))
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

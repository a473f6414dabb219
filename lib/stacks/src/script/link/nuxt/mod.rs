//! Links Nuxt 3 and 4, whose directories say what other applications say in code.
//!
//! `config` finds each application's layers and their directories. `components` and `imports` list what those provide
//! without an import, `pages` gives the routes, and `settings` the values of `runtimeConfig`.

mod components;
mod config;
mod imports;
mod pages;
mod settings;

use forge_link::{Fragment, Limitations};
use forge_records::{
    Adapter,
    graph::{EdgeKind, Evidence, FileId, Position},
    paths,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{config::Layer, settings::runtime_setting};
use super::{
    Evaluator, Library, LibraryId, Meaning, Program, Scope, Value,
    vue::{self, Place},
};
use crate::script::parse::{Expr, ExprId};

pub const LIMITATIONS: Limitations = &[
    (Adapter::Nuxt, "What modules, hooks and installed layers add (components, imports, pages) is not seen."),
    (Adapter::Nuxt, "Layouts and middleware are not linked to the pages that name them."),
];

#[derive(Default)]
pub struct Nuxt {
    pub applications: Vec<Application>,
    /// For the root and the source directory of each layer, the application that its files are linked in.
    by_directory: FxHashMap<String, usize>,
}

#[derive(Default)]
pub struct Application {
    /// The application's own directories, then those of its layers, the strongest first.
    pub layers: Vec<Layer>,
    components: Providers<FileId>,
    imports: Providers<Place>,
    server_imports: Providers<Place>,
    /// What plugins provide, by its name with `$`.
    provided: FxHashMap<String, Vec<Place>>,
}

/// For each name, the strongest of what provides it: its rank, where less is stronger, and all that have that rank.
struct Providers<T>(FxHashMap<String, (usize, Vec<T>)>);

impl<T> Default for Providers<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Providers<T> {
    /// Stronger providers must be added first.
    fn add(&mut self, name: String, rank: usize, provider: T) {
        let (strongest, providers) = self.0.entry(name).or_insert((rank, Vec::new()));
        providers.extend((rank == *strongest).then_some(provider));
    }

    fn get(&self, name: &str) -> &[T] {
        self.0.get(name).map_or(&[], |(_, providers)| providers)
    }
}

impl Nuxt {
    /// The application that a file is part of. A package inside one is not, unless it is a layer.
    pub fn application(&self, program: &Program, file: FileId) -> Option<&Application> {
        if self.applications.is_empty() || file == program.prelude {
            return None;
        }
        let package = program.resolver.package_directory(file);
        let mut directories =
            paths::ancestors(program.repository.path(file)).take_while(|it| it.len() >= package.len());
        directories.find_map(|directory| self.by_directory.get(directory)).map(|&index| &self.applications[index])
    }
}

pub fn prepare<'a>(program: &mut Program<'_, 'a>, fragment: &mut Fragment<'a>) {
    let mut nuxt = config::read(program, fragment);
    if nuxt.applications.is_empty() {
        return;
    }
    let (repository, mut aliases) = (program.repository, Vec::new());
    for layer in nuxt.applications.iter().flat_map(|application| &application.layers) {
        for directory in [&layer.root, &layer.source] {
            let Some(first) = repository.files_starting_with(&paths::child(directory, "")).next() else { continue };
            let directory = &repository.path(first)[..directory.len()];
            aliases.extend(layer.aliases().map(|alias| (directory, alias)));
            program.resolver.allow_generated_modules(directory);
        }
    }
    program.add_aliases(aliases);
    for application in &mut nuxt.applications {
        application.components = components::scan(repository, &application.layers);
        application.imports = imports::scan(program, &application.layers, |layer| &layer.imports);
        application.server_imports = imports::scan(program, &application.layers, |layer| &layer.server_imports);
        application.provided = imports::provided(program, &application.layers);
    }
    program.frameworks.nuxt = nuxt;
}

/// Adds a file's page, and an import of each file that it uses without one.
pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    let (program, scope) = (evaluator.program, Scope::of(file));
    let Some(application) = program.frameworks.nuxt.application(program, file) else { return };
    pages::link(evaluator, application, file, fragment);

    let script = program.script(file);
    let mut used: Vec<(Position, FileId)> = Vec::new();
    let calls = script.calls.iter().map(|call| (call.callee, call.location().position()));
    for (expr, at) in calls.chain(script.uses.iter().map(|it| (it.expr, it.position()))) {
        let written = if let Expr::Binding(binding) = script[expr] { script[binding].value } else { expr };
        let name = match script[written] {
            Expr::Unbound(name) => name,
            Expr::Import(import, name) if is_generated_index(program.text(file, script[import].specifier)) => name,
            Expr::Member(_, name) if evaluator.meaning(scope, written).is_inferred => name,
            _ => continue,
        };
        let name = program.text(file, name);
        let mut exports = auto_imports(program, file, name);
        match script[written] {
            Expr::Member(..) if name.starts_with('$') => exports = provided(program, file, name),
            Expr::Import(..) => used.extend(components::sole(program, application, name).iter().map(|&it| (at, it))),
            _ => {}
        }
        if let [(provider, _)] = *exports {
            used.push((at, provider));
        }
    }
    let tags = script.vue.iter().flat_map(|vue| &vue.tags);
    let rendered: FxHashSet<(u32, u32)> = (fragment.edges.iter())
        .filter(|edge| edge.kind == EdgeKind::Renders && edge.evidence == Evidence::INFERRED)
        .map(|edge| (edge.position.line, edge.position.column))
        .collect();
    for tag in tags.filter(|tag| rendered.contains(&(tag.line, tag.column))) {
        let providers = components::sole(program, application, program.text(file, tag.name));
        used.extend(providers.iter().map(|&provider| (tag.position(), provider)));
    }

    let imported = fragment.edges.iter().filter(|edge| edge.kind == EdgeKind::Imports).map(|edge| edge.to);
    let mut seen: FxHashSet<_> = imported.chain([file.node()]).collect();
    used.sort_by_key(|&(at, _)| (at.line, at.column));
    for (at, provider) in used.into_iter().filter(|(_, provider)| seen.insert(provider.node())) {
        fragment.edge(EdgeKind::Imports, file.node(), provider.node(), at, Evidence::INFERRED);
    }
}

fn is_generated_index(specifier: &str) -> bool {
    matches!(specifier, "#imports" | "#components")
}

/// The exports that a file may mean by a name that it does not declare. Server code has a list of its own.
pub fn auto_imports<'p>(program: &'p Program, file: FileId, name: &str) -> &'p [Place] {
    let Some(application) = program.frameworks.nuxt.application(program, file) else { return &[] };
    let path = program.repository.path(file);
    let is_server = application.layers.iter().any(|layer| paths::within(&layer.server, path).is_some());
    if is_server { application.server_imports.get(name) } else { application.imports.get(name) }
}

pub fn auto_import<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &str) -> Option<Meaning<'a>> {
    match *auto_imports(evaluator.program, file, name) {
        [] => None,
        [only] => Some(inferred(evaluator, only)),
        _ => Some(Meaning::UNKNOWN),
    }
}

/// What a template means by a name that its instance lacks. If the repository has none, Nuxt or a module provides it.
pub fn template_import<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &'a str) -> Option<Meaning<'a>> {
    evaluator.program.frameworks.nuxt.application(evaluator.program, file)?;
    Some(evaluator.unbound(file, name))
}

/// What Nuxt, or its module for axios, gives to each component under a name with `$`.
pub fn instance_property<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &'a str) -> Option<Meaning<'a>> {
    let program = evaluator.program;
    let is_given = match name {
        "$config" | "$fetch" => program.frameworks.nuxt.application(program, file).is_some(),
        "$axios" => file != program.prelude && program.resolver.is_dependency(file, "@nuxtjs/axios"),
        _ => false,
    };
    is_given.then(|| evaluator.library(Library::Global(name)).into())
}

pub fn virtual_export<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    file: FileId,
    specifier: &str,
    name: &'a str,
) -> Option<Meaning<'a>> {
    let program = evaluator.program;
    let application = program.frameworks.nuxt.application(program, file).filter(|_| is_generated_index(specifier))?;
    if specifier == "#imports" {
        return Some(evaluator.unbound(file, name));
    }
    let component = components::sole(program, application, name).first();
    component.map_or_else(
        || (!components::named(application, name).is_empty()).then_some(Meaning::UNKNOWN),
        |&component| Some(inferred(evaluator, program.export(component, "default")?)),
    )
}

/// The components that Nuxt registers under a name in Pascal case.
pub fn components<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &str) -> Vec<Meaning<'a>> {
    let program = evaluator.program;
    let files = program.frameworks.nuxt.application(program, file).map_or(&[][..], |it| components::named(it, name));
    files.iter().map(|&file| Meaning { is_inferred: true, ..evaluator.export(file, "default") }).collect()
}

/// Whether a name is that of a component with one file for the browser and one for the server.
pub fn is_client_and_server(program: &Program, file: FileId, name: &str) -> bool {
    program.frameworks.nuxt.application(program, file).is_some_and(|it| components::sole(program, it, name).len() == 2)
}

/// What the plugins of a file's application provide under a name with `$`.
pub fn provided<'p>(program: &'p Program, file: FileId, name: &str) -> &'p [Place] {
    let application = program.frameworks.nuxt.application(program, file);
    application.and_then(|it| it.provided.get(name)).map_or(&[], Vec::as_slice)
}

/// A member of `useNuxtApp()`, or of the application that a plugin is given.
pub fn library_member<'a>(evaluator: &mut Evaluator<'_, 'a>, mut object: LibraryId, name: &str) -> Option<Meaning<'a>> {
    if !name.starts_with('$') {
        return None;
    }
    let mut is_parameter = false;
    loop {
        object = match evaluator.origin(object) {
            Library::Parameter(expected, 0) if !is_parameter => {
                is_parameter = true;
                expected
            }
            Library::Argument(call, 0) | Library::Member(call, "setup") if is_parameter => call,
            Library::Result(callee, scope, _) => {
                let maker = if is_parameter { "defineNuxtPlugin" } else { "useNuxtApp" };
                evaluator.library_export(callee).filter(|&(_, name)| name == maker)?;
                return vue::global_property(evaluator, scope.file, name);
            }
            _ => return None,
        };
    }
}

fn inferred<'a>(evaluator: &mut Evaluator<'_, 'a>, (file, expr): (FileId, ExprId)) -> Meaning<'a> {
    Meaning { is_inferred: true, ..evaluator.meaning(Scope::of(file), expr) }
}

/// Whether Nuxt takes a file for a module of its directory. It skips tests, stories and names that start with `-`.
fn is_scanned(path: &str) -> bool {
    let is_source =
        matches!(paths::extension(path), "vue" | "ts" | "tsx" | "js" | "jsx" | "mjs" | "mts" | "cjs" | "cts");
    is_source
        && !matches!(paths::extension(paths::stem(path)), "spec" | "test" | "stories")
        && !paths::file_name(path).starts_with(['-', '.'])
}

/// The string that a configuration's member holds.
fn text_of<'a>(evaluator: &mut Evaluator<'_, 'a>, object: Value<'a>, name: &'a str) -> Option<String> {
    let value = evaluator.property(object, name);
    evaluator.text(value)
}

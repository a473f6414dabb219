//! Finds the applications and their layers, from `nuxt.config` and the manifest. Configuration is read, never run.

use std::{cmp::Reverse, collections::BTreeMap};

use forge_link::Fragment;
use forge_records::{
    Adapter,
    glob::Globs,
    graph::{FileId, Severity},
    manifest, paths,
    values::RelativePath,
};

use super::{Application, Nuxt, text_of};
use crate::script::{
    link::{
        Evaluator, Library, Program, Value,
        resolve::{Alias, expand_braces},
    },
    parse::{Expr, ImportKind, MemberKind},
};

const MOST_LAYERS: usize = 64;

/// The directories of an application or of one of its layers. All paths start at the root of the repository.
#[derive(Clone, Default)]
pub struct Layer {
    pub root: String,
    pub source: String,
    pub server: String,
    /// Its `nuxt.config`.
    pub(super) config: Option<FileId>,
    pub(super) plugins: String,
    /// `None` if pages are turned off.
    pub(super) pages: Option<String>,
    /// The deepest first.
    pub(super) components: Vec<ComponentDirectory>,
    /// Directories and globs. Those that start with `!` exclude.
    pub(super) imports: Vec<String>,
    pub(super) server_imports: Vec<String>,
    aliases: Vec<(String, String)>,
    /// The directories of the layers that it names, the strongest first.
    extends: Vec<String>,
}

#[derive(Clone)]
pub(super) struct ComponentDirectory {
    pub path: String,
    pub prefix: String,
    pub has_path_prefix: bool,
    /// All files count if there is none.
    patterns: Globs,
    ignored: Globs,
}

impl ComponentDirectory {
    fn new(path: String) -> Self {
        Self {
            path,
            prefix: String::new(),
            has_path_prefix: true,
            patterns: Globs::default(),
            ignored: Globs::default(),
        }
    }

    pub fn admits(&self, relative: &str) -> bool {
        (self.patterns.is_empty() || self.patterns.matches(relative)) && !self.ignored.matches(relative)
    }
}

impl Layer {
    pub(super) fn aliases(&self) -> impl Iterator<Item = Alias> {
        self.aliases.iter().map(|(name, target)| Alias::new(name, target.clone()))
    }
}

pub fn read<'a>(program: &Program<'_, 'a>, fragment: &mut Fragment<'a>) -> Nuxt {
    let mut layers: BTreeMap<String, Layer> = BTreeMap::new();
    let roots = application_roots(program);
    let mut stacks: Vec<Vec<String>> = Vec::new();
    for root in roots.keys() {
        let (mut stack, mut pending) = (Vec::new(), vec![root.clone()]);
        while let Some(directory) = pending.pop().filter(|_| stack.len() < MOST_LAYERS) {
            if !stack.contains(&directory) {
                let overrides = roots.get(&directory).copied().flatten();
                let read = || Reader::new(program, &directory, fragment).layer(overrides);
                pending.extend(layers.entry(directory.clone()).or_insert_with(read).extends.iter().rev().cloned());
                stack.push(directory);
            }
        }
        stacks.push(stack);
    }
    // A layer's files are linked in the application that extends it. If several do, they are linked on their own.
    let is_layer = |directory: &String| stacks.iter().any(|stack| stack[1..].contains(directory));
    let outermost: Vec<usize> = (0..stacks.len()).filter(|&index| !is_layer(&stacks[index][0])).collect();
    let mut nuxt = Nuxt::default();
    let mut chosen: BTreeMap<Vec<String>, usize> = BTreeMap::new();
    for (directory, layer) in &layers {
        let users: Vec<_> = outermost.iter().map(|&index| &stacks[index]).filter(|it| it.contains(directory)).collect();
        let stack = match users[..] {
            [only] => only.clone(),
            _ => stacks.iter().find(|stack| stack[0] == *directory).cloned().unwrap_or_else(|| vec![directory.clone()]),
        };
        let index = *chosen.entry(stack).or_insert_with_key(|stack| {
            let layers = stack.iter().map(|directory| layers[directory].clone()).collect();
            nuxt.applications.push(Application { layers, ..Application::default() });
            nuxt.applications.len() - 1
        });
        nuxt.by_directory.extend([(layer.root.clone(), index), (layer.source.clone(), index)]);
    }
    nuxt
}

/// What the manifest says of an application, with the root of its component.
type Overrides<'a> = (&'a manifest::Component, &'a manifest::Nuxt);

/// In each component with the adapter: its root, unless it has configurations only elsewhere, and each of those.
fn application_roots<'a>(program: &Program<'_, 'a>) -> BTreeMap<String, Option<Overrides<'a>>> {
    let (repository, mut roots) = (program.repository, BTreeMap::new());
    for (index, component) in repository.manifest.components.iter().enumerate() {
        if !component.adapters.contains(&Adapter::Nuxt) {
            continue;
        }
        let (root, overrides) =
            (component.root.normalized(), component.analysis.as_ref().and_then(|it| it.nuxt.as_ref()));
        let configs: Vec<&str> = (repository.files_starting_with(&paths::child(&root, "")))
            .filter(|&file| repository.component_index(file) == Some(index))
            .map(|file| repository.path(file))
            .filter(|path| paths::stem(path) == "nuxt.config")
            .map(paths::parent)
            .collect();
        roots.extend(configs.iter().map(|&directory| (directory.to_owned(), None)));
        if configs.is_empty() || overrides.is_some() {
            let stated = overrides.and_then(|it| paths::join(&root, &it.root_dir.as_ref()?.0));
            // A configuration at the component's root still holds when the manifest moves the application's.
            let directory = match (stated, &configs[..]) {
                (Some(stated), _) if configs.contains(&&*stated) || !configs.contains(&&*root) => stated,
                (None, [only]) => (*only).to_owned(),
                _ => root.to_string(),
            };
            roots.insert(directory, overrides.map(|it| (component, it)));
        }
    }
    roots
}

/// The object that a configuration exports, with or without `defineNuxtConfig`.
pub fn exported<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId) -> Value<'a> {
    match evaluator.property(Value::Module(file), "default") {
        Value::Library(call) if let Library::Result(_, scope, call) = evaluator.origin(call) => {
            evaluator.argument(scope, call, 0)
        }
        other => other,
    }
}

struct Reader<'r, 'p, 'a> {
    evaluator: Evaluator<'p, 'a>,
    fragment: &'r mut Fragment<'a>,
    directory: &'r str,
    file: Option<FileId>,
    layer: Layer,
}

impl<'r, 'p, 'a> Reader<'r, 'p, 'a> {
    fn new(program: &'p Program<'p, 'a>, directory: &'r str, fragment: &'r mut Fragment<'a>) -> Self {
        let file = program.resolver.module_at(&paths::child(directory, "nuxt.config"));
        Self { evaluator: Evaluator::new(program), fragment, directory, file, layer: Layer::default() }
    }

    fn layer(mut self, overrides: Option<Overrides>) -> Layer {
        let config = self.config();
        let stated = |path: &RelativePath| paths::join(&overrides?.0.root.normalized(), &path.0);
        let manifest = overrides.map(|(_, it)| it);
        let directory = self.directory;
        let root = (manifest.and_then(|it| stated(it.root_dir.as_ref()?)))
            .or_else(|| self.directory_in(config, "rootDir", directory))
            .unwrap_or_else(|| directory.to_owned());
        let source = (manifest.and_then(|it| stated(it.src_dir.as_ref()?)))
            .or_else(|| self.directory_in(config, "srcDir", &root))
            .unwrap_or_else(|| self.default_source(&root));
        let names = self.evaluator.property(config, "dir");
        let [shared, pages, plugins] = [("shared", &root), ("pages", &source), ("plugins", &source)]
            .map(|(name, base)| self.directory_in(names, name, base).unwrap_or_else(|| paths::child(base, name)));
        let server = self.directory_in(config, "serverDir", &root).unwrap_or_else(|| {
            // Nuxt 3 looks among the sources, and Nuxt 4 at the root.
            let (old, new) = (paths::child(&source, "server"), paths::child(&root, "server"));
            if self.has_files(&old) && !self.has_files(&new) { old } else { new }
        });
        let built_in =
            [("~", &source), ("@", &source), ("~~", &root), ("@@", &root), ("#shared", &shared), ("#server", &server)];
        let aliases = built_in.map(|(name, target)| (name.to_owned(), target.clone())).to_vec();
        let pages = (self.evaluator.property(config, "pages") != Value::Boolean(false)).then_some(pages);
        self.layer = Layer { root, source, server, config: self.file, plugins, pages, aliases, ..Layer::default() };

        self.read_aliases(config);
        self.read_layers(config);
        self.layer.components = match manifest.and_then(|it| it.components.as_ref()) {
            Some(listed) => listed.iter().filter_map(stated).map(ComponentDirectory::new).collect(),
            None => self.component_directories(config),
        };
        self.layer.components.sort_by_key(|it| Reverse(it.path.split('/').count()));
        let listed = manifest.and_then(|it| it.imports.as_ref()).map(|it| it.iter().filter_map(stated).collect());
        self.read_imports(config, listed, &shared);
        self.layer
    }

    fn config(&mut self) -> Value<'a> {
        let Some(file) = self.file else { return Value::Nothing };
        let config = exported(&mut self.evaluator, file);
        if matches!(config, Value::Object(..)) {
            return config;
        }
        self.report("the configuration");
        Value::Nothing
    }

    /// Nuxt 4 keeps its sources in `app/` and Nuxt 3 at the root. The version that is installed is not known, so the
    /// place of the entry and the pages decides, and then that of the other directories.
    fn default_source(&self, root: &str) -> String {
        let (repository, app) = (self.evaluator.program.repository, paths::child(root, "app"));
        let has_any = |base: &str, names: &[&str]| {
            names.iter().any(|name| repository.files_starting_with(&paths::child(base, name)).next().is_some())
        };
        let entries = ["app.vue", "App.vue", "pages/"];
        let others = ["components/", "composables/", "layouts/", "middleware/", "plugins/", "stores/", "utils/"];
        if has_any(&app, &entries) || (has_any(&app, &others) && !has_any(root, &entries)) {
            app
        } else {
            root.to_owned()
        }
    }

    fn read_aliases(&mut self, config: Value<'a>) {
        let table = self.evaluator.property(config, "alias");
        if !matches!(table, Value::Object(..) | Value::Nothing) {
            self.report("`alias`");
        }
        for (scope, member) in self.evaluator.literal_members(table, None) {
            let target = self.evaluator.constant(scope, member.value);
            let is_library =
                matches!(target, Value::String(it) if !it.starts_with(['.', '/', '~']) && !it.starts_with("@/"));
            if member.kind == MemberKind::Property && !is_library {
                let target = self.path(target, &self.layer.root.clone(), "`alias`");
                let name = self.evaluator.name(scope, member.name).to_owned();
                self.layer.aliases.splice(..0, target.map(|target| (name, target)));
            }
        }
    }

    /// The directories in `layers/` come before those that `extends` names, and later names before earlier ones.
    fn read_layers(&mut self, config: Value<'a>) {
        let (program, directory) = (self.evaluator.program, self.directory);
        let local = paths::child(&self.layer.root, "layers");
        let inside =
            program.repository.files_starting_with(&paths::child(&local, "")).map(|file| program.repository.path(file));
        let configs = inside.filter(|path| paths::stem(path) == "nuxt.config").map(paths::parent);
        self.layer.extends = configs.filter(|it| paths::parent(it) == local).map(str::to_owned).collect();
        self.layer.extends.reverse();
        let extended = self.evaluator.property(config, "extends");
        for entry in self.listed(extended) {
            let found = match (self.listed(entry).first(), self.file) {
                (Some(&Value::String(name)), Some(file)) if !name.starts_with(['.', '~']) => {
                    let entry = program.resolver.resolve(file, name, ImportKind::Import).file();
                    entry.map(|entry| program.resolver.package_directory(entry).to_owned())
                }
                (Some(&path), _) => self.path(path, directory, "`extends`"),
                _ => None,
            };
            self.layer.extends.extend(found);
        }
    }

    fn component_directories(&mut self, config: Value<'a>) -> Vec<ComponentDirectory> {
        let (source, mut option) = (self.layer.source.clone(), self.evaluator.property(config, "components"));
        if let dirs @ Value::Array(..) = self.evaluator.property(option, "dirs") {
            option = dirs;
        }
        let defaults = || {
            let names = ["components/islands", "components/global", "components"];
            names.map(|name| ComponentDirectory::new(paths::child(&source, name))).to_vec()
        };
        let mut directories = Vec::new();
        for entry in if option == Value::Nothing { vec![Value::Boolean(true)] } else { self.listed(option) } {
            let path = if let Value::Object(..) = entry { self.evaluator.property(entry, "path") } else { entry };
            if path == Value::Boolean(false) {
                continue;
            }
            let is_given = !matches!(path, Value::Boolean(true) | Value::Nothing);
            let Some(path) = is_given.then(|| self.path(path, &source, "`components`")).flatten() else {
                directories.extend(if matches!(option, Value::Array(..)) && is_given {
                    Vec::new()
                } else {
                    defaults()
                });
                continue;
            };
            let mut directory = ComponentDirectory::new(path);
            if let Value::Object(..) = entry {
                directory.prefix = text_of(&mut self.evaluator, entry, "prefix").unwrap_or_default();
                directory.has_path_prefix = self.evaluator.property(entry, "pathPrefix") != Value::Boolean(false);
                let extensions = self.texts(entry, "extensions").into_iter();
                let mut patterns = self.texts(entry, "pattern");
                if patterns.is_empty() {
                    patterns.extend(extensions.map(|it| format!("**/*.{}", it.trim_start_matches('.'))));
                }
                let globs =
                    |all: Vec<String>| Globs::new(all.iter().flat_map(|it| expand_braces(it))).unwrap_or_default();
                (directory.patterns, directory.ignored) = (globs(patterns), globs(self.texts(entry, "ignore")));
            }
            directories.push(directory);
        }
        directories
    }

    /// `listed` replaces the directories that the configuration adds.
    fn read_imports(&mut self, config: Value<'a>, listed: Option<Vec<String>>, shared: &str) {
        let Layer { source, server, .. } = self.layer.clone();
        let [options, pinia, nitro] = ["imports", "pinia", "nitro"].map(|name| self.evaluator.property(config, name));
        let shared = ["utils", "types"].map(|name| paths::child(shared, name));
        if self.evaluator.property(options, "scan") != Value::Boolean(false) {
            let mut imports = listed.unwrap_or_else(|| self.patterns(options, "dirs", &source));
            imports.extend(["composables", "utils"].map(|name| paths::child(&source, name)));
            if self.evaluator.property(pinia, "storesDirs") != Value::Nothing {
                imports.extend(self.patterns(pinia, "storesDirs", &source));
            } else if self.file.is_some_and(|file| self.mentions(file, "@pinia/nuxt")) {
                imports.push(paths::child(&source, "stores"));
            }
            self.layer.imports = [imports, shared.to_vec()].concat();
        }
        let options = self.evaluator.property(nitro, "imports");
        let own = vec![paths::child(&server, "utils/**")];
        self.layer.server_imports = [own, self.patterns(options, "dirs", &server), shared.to_vec()].concat();
    }

    /// Whether the configuration or its package names a module. The list of modules is often computed in part.
    fn mentions(&self, file: FileId, module: &str) -> bool {
        let program = self.evaluator.program;
        program.resolver.is_dependency(file, module)
            || program
                .script(file)
                .exprs
                .iter()
                .any(|it| matches!(*it, Expr::String(it) if program.text(file, it) == module))
    }

    fn patterns(&mut self, options: Value<'a>, name: &'a str, base: &str) -> Vec<String> {
        let listed = self.evaluator.property(options, name);
        let entries = self.listed(listed);
        let pattern = |entry| match entry {
            Value::String(text) if let Some(text) = text.strip_prefix('!') => {
                Some(["!", &self.path(Value::String(text), base, "`imports`")?].concat())
            }
            _ => self.path(entry, base, "`imports`"),
        };
        entries.into_iter().filter_map(pattern).collect()
    }

    fn texts(&mut self, object: Value<'a>, name: &'a str) -> Vec<String> {
        let value = self.evaluator.property(object, name);
        self.listed(value).into_iter().filter_map(|it| self.evaluator.text(it)).collect()
    }

    /// The items of an array, or else the value alone.
    fn listed(&mut self, value: Value<'a>) -> Vec<Value<'a>> {
        match value {
            Value::Nothing => Vec::new(),
            Value::Array(..) => self.evaluator.items(value),
            _ => vec![value],
        }
    }

    fn directory_in(&mut self, object: Value<'a>, name: &'a str, base: &str) -> Option<String> {
        let value = Some(self.evaluator.property(object, name)).filter(|&it| it != Value::Nothing)?;
        self.path(value, base, &format!("`{name}`"))
    }

    /// A path that may start with an alias or else starts at `base`. If it is computed, `option` is reported.
    fn path(&mut self, value: Value<'a>, base: &str, option: &str) -> Option<String> {
        if let Some(text) = self.evaluator.text(value) {
            return self.layer.aliases().find_map(|alias| alias.apply(&text)).or_else(|| paths::join(base, &text));
        }
        let path = self.evaluator.path(self.file?, value);
        if path.is_none() {
            self.report(option);
        }
        path
    }

    fn has_files(&self, directory: &str) -> bool {
        self.evaluator.program.repository.files_starting_with(&paths::child(directory, "")).next().is_some()
    }

    fn report(&mut self, option: &str) {
        let message = format!("{option} is computed, so it is not read; state it under `analysis` in the manifest");
        self.fragment.diagnostic(Severity::Warning, "nuxt-config-computed", self.file, message);
    }
}

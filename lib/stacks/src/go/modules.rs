//! The modules of a repository: which has a file, and where an import path leads. Start at [`Modules`].

use forge_link::{
    Fragment, LinkedNode, Repository, Scope,
    http::{Applications, Dependency, Hosting, Place, Setup, Unit, Values},
};
use forge_records::{
    Adapter,
    graph::{EdgeKind, Evidence, Location, Metadata, NodeId, NodeKind, Position},
    paths,
};
use rustc_hash::FxHashMap;

use super::parse::{self, module_file::ModuleFile};

pub const HOSTING: Hosting = Hosting {
    adapter: Adapter::Go,
    owns: |path| path.ends_with(".go"),
    serves: |_| false,
    has_url_templates: false,
    fill_in: |_, text| text.to_owned(),
    front_ends: |_| Vec::new(),
};

/// A module is known by its place among them.
pub struct Modules<'a> {
    all: Vec<Module<'a>>,
    by_directory: FxHashMap<&'a str, usize>,
    by_path: FxHashMap<&'a str, Vec<usize>>,
}

pub struct Module<'a> {
    pub directory: &'a str,
    pub file: &'a ModuleFile,
}

impl<'a> Modules<'a> {
    pub fn new(modules: impl Iterator<Item = Module<'a>>) -> Self {
        let all: Vec<Module> = modules.collect();
        let mut by_path: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        for (index, module) in all.iter().enumerate() {
            by_path.entry(&module.file.path).or_default().push(index);
        }
        Self { by_directory: all.iter().map(|module| module.directory).zip(0..).collect(), by_path, all }
    }

    pub fn of(repository: &Repository<'a>) -> Self {
        let module = |file| Module {
            directory: paths::parent(repository.path(file)),
            file: repository.facts(file).body().expect("it was listed for its body"),
        };
        Self::new(repository.files_with::<ModuleFile>().into_iter().map(module))
    }

    pub fn owner(&self, path: &str) -> Option<usize> {
        paths::ancestors(path).find_map(|directory| self.by_directory.get(directory).copied())
    }

    /// The directory that an import path means in a module's code, if that is in the repository.
    pub fn directory_of(&self, import_path: &str, importer: Option<usize>) -> Option<String> {
        let mut starts = [import_path].into_iter().chain(paths::ancestors(import_path)).filter(|it| !it.is_empty());
        let (start, module) = starts.find_map(|start| Some((start, self.named(start, importer)?)))?;
        paths::join(self.all[module].directory, &import_path[start.len()..])
    }

    /// The other modules of the repository that a module requires.
    pub fn required_by(&self, module: usize) -> impl Iterator<Item = usize> {
        let file = self.all[module].file;
        let named = file.requirements.iter().map(|it| &it.path).chain(file.replacements.iter().map(|it| &it.0));
        named.filter_map(move |path| self.named(path, Some(module))).filter(move |&other| other != module)
    }

    /// A repository can hold several copies of a module. One is meant only if it alone is the nearest.
    fn named(&self, path: &str, asker: Option<usize>) -> Option<usize> {
        let own = asker.map(|asker| &self.all[asker]);
        if let Some(own) = own
            && let Some((_, target)) = own.file.replacements.iter().find(|(replaced, _)| replaced == path)
            && let Some(directory) = paths::join(own.directory, target)
        {
            return self.by_directory.get(&*directory).copied();
        }
        let namesakes = self.by_path.get(path)?;
        if asker.is_some_and(|asker| namesakes.contains(&asker)) {
            return asker;
        }
        let home = own.map_or("", |own| own.directory).split('/');
        let shared =
            |index: usize| self.all[index].directory.split('/').zip(home.clone()).take_while(|(a, b)| a == b).count();
        // A module among the inputs of tests may stand in for a library, but only for its neighbours.
        let is_open = |&index: &usize| {
            !paths::is_test_data(self.all[index].directory) || own.is_some_and(|own| paths::is_test_data(own.directory))
        };
        let open: Vec<usize> = namesakes.iter().copied().filter(is_open).collect();
        let nearest = open.iter().copied().max_by_key(|&index| shared(index))?;
        open.iter().all(|&other| other == nearest || shared(other) < shared(nearest)).then_some(nearest)
    }
}

/// Gives each module a node with its requirements, and reports it as a unit of an application.
pub fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    let (modules, files) = (Modules::of(repository), repository.files_with::<ModuleFile>());
    let mut fragment = Fragment::default();
    let mut nodes: Vec<NodeId> = Vec::new();
    for (Module { file: own, .. }, &file) in modules.all.iter().zip(&files) {
        let line = own.line.max(1);
        let location = Location::new(Position { line, column: 1 }, line, line);
        let node = LinkedNode::new(NodeKind::Package, format!("package:{}", own.path), &own.path, Evidence::DECLARED);
        nodes.push(fragment.node(node.with("tool", "go").in_file(file, Some(location))));
    }
    for (index, module) in modules.all.iter().enumerate() {
        for required in &module.file.requirements {
            let to = match modules.named(&required.path, Some(index)) {
                Some(other) => nodes[other],
                None if required.is_indirect => continue,
                None => {
                    let key = format!("dependency:go:{}", required.path);
                    fragment.node(LinkedNode::new(NodeKind::Dependency, key, &required.path, Evidence::DECLARED))
                }
            };
            let at = Position { line: required.line, column: 1 };
            let metadata = Metadata::from_iter([("version".to_owned(), required.version.clone().into())]);
            fragment.edge(EdgeKind::DependsOn, nodes[index], to, at, Evidence::DECLARED).metadata =
                Some(metadata.into());
        }
    }
    if repository.is_offered(Scope::body::<parse::Unit>()) {
        fragment.traffic.applications.push(applications(repository, &modules));
    }
    vec![fragment]
}

/// A module has no settings, so its port is not known unless its code listens on one.
fn applications(repository: &Repository, modules: &Modules) -> Applications {
    let unit = |(index, module): (usize, &Module)| Unit {
        artifact: Some(paths::file_name(&module.file.path).to_owned()),
        // Services often require each other for a client or for types. Routes are shared by calls, which are followed.
        dependencies: modules.required_by(index).map(|unit| Dependency { unit, is_at_run_time: false }).collect(),
        ..Unit::plain(Place::Project(module.directory.to_owned()))
    };
    let units = modules.all.iter().enumerate().map(unit).chain(Place::loose(repository).map(Unit::plain)).collect();
    let setup = Setup {
        name: None,
        context_path: Some(String::new()),
        ports: vec![None],
        states_port: false,
        gateway_routes: Vec::new(),
        values: Values::new(),
    };
    Applications { adapter: HOSTING.adapter, units, setups: vec![setup] }
}

//! Which script loads which file, and by what specifier: the map's imports, and those that a runner's settings map.

use forge_parse::Lines;
use forge_records::{
    graph::{Edge, File, FileId, Node, Position},
    paths,
};
use oxc_allocator::Allocator;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    is_import, is_script,
    outline::{Outline, Source},
    settings::{Mapping, file_at},
    wrappers::Wrappers,
};
use crate::selection::{Scene, words::Names};

/// A script that has been read.
pub struct Module<'a> {
    pub outline: Outline,
    /// The names by which its top level calls [`Wrappers`].
    pub wrappers: Vec<String>,
    /// The specifier is `None` where the map has an import that the outline does not show.
    pub imports: Vec<(Option<String>, File<'a>)>,
}

pub struct Modules<'a> {
    scene: &'a Scene<'a>,
    wrappers: Wrappers<'a>,
    /// `None` for a file without an outline.
    read: FxHashMap<FileId, Option<Module<'a>>>,
    /// Those whose targets no affected file has lain in yet.
    mappings: Vec<Mapping<'a>>,
    mapped_importers: FxHashMap<FileId, Vec<File<'a>>>,
}

impl<'a> Modules<'a> {
    pub fn new(scene: &'a Scene<'a>, mappings: Vec<Mapping<'a>>) -> Self {
        let (read, mapped_importers) = Default::default();
        Self { scene, wrappers: Wrappers::new(scene), read, mappings, mapped_importers }
    }

    /// The file must have been [read](Self::read).
    pub fn get(&self, file: File) -> Option<&Module<'a>> {
        self.read.get(&file.id)?.as_ref()
    }

    pub fn read(&mut self, files: impl IntoIterator<Item = File<'a>>) {
        let mut unread: Vec<File> = files.into_iter().filter(|file| !self.read.contains_key(&file.id)).collect();
        unread.sort_by_key(|file| file.id);
        unread.dedup_by_key(|file| file.id);
        let (scene, wrappers) = (self.scene, &self.wrappers);
        self.read.par_extend(unread.into_par_iter().map(|file| (file.id, Module::read(scene, wrappers, file))));
    }

    /// Each with whether it imports types alone.
    pub fn importers(&mut self, file: File<'a>) -> Vec<(File<'a>, bool)> {
        let due: Vec<Mapping> = self.mappings.extract_if(.., |mapping| mapping.may_lead_to(file.path())).collect();
        for mapping in due {
            self.apply(&mapping);
        }
        let is_of_types = |edge: Edge| edge.metadata().get("typeOnly").is_some_and(|value| value == true);
        let edges = file.node().incoming().filter(is_import);
        let mapped = self.mapped_importers.get(&file.id).into_iter().flatten().map(|&importer| (importer, false));
        edges.filter_map(|edge| Some((edge.from().file()?, is_of_types(edge)))).chain(mapped).collect()
    }

    fn apply(&mut self, mapping: &Mapping) {
        let (graph, words) = (self.scene.graph, Names::new([&*mapping.words]));
        let may_use = |file: &File| match mapping.words.is_empty() {
            true => file.node().unresolved().any(|import| mapping.pattern.is_match(import.name())),
            false => words.occur_in(*file),
        };
        let scripts: Vec<File> =
            graph.files_below(mapping.scope).filter(|it| is_script(it.path())).filter(may_use).collect();
        self.read(scripts.iter().copied());
        for script in scripts {
            let Some(Some(module)) = self.read.get_mut(&script.id) else {
                // Nothing is known of its specifiers, so it may load whatever the mapping leads to.
                for target in
                    graph.files_below(paths::parent(&mapping.start)).filter(|it| mapping.may_lead_to(it.path()))
                {
                    self.mapped_importers.entry(target.id).or_default().push(script);
                }
                continue;
            };
            let imported = module.outline.imports.iter().map(|import| &import.specifier);
            for specifier in imported.chain(&module.outline.specifiers) {
                if let Some(target) = mapping.target(specifier).and_then(|path| file_at(graph, &path)) {
                    module.imports.push((Some(specifier.clone()), target));
                    self.mapped_importers.entry(target.id).or_default().push(script);
                }
            }
        }
    }
}

impl<'a> Module<'a> {
    fn read(scene: &Scene<'a>, wrappers: &Wrappers<'a>, file: File<'a>) -> Option<Self> {
        let text = scene.text(file)?;
        let (source, allocator, lines) = (Source::new(file.path(), text)?, Allocator::default(), Lines::new(text));
        let program = source.parse(&allocator)?;
        let mut outline = Outline::of(&source, &program, &[])?;
        let wrappers = wrappers.called_by(file, &outline, &lines);
        if !wrappers.is_empty() {
            outline = Outline::of(&source, &program, &wrappers)?;
        }
        let specifiers: FxHashMap<Position, &str> =
            outline.literals().map(|(at, specifier)| (lines.position(at as usize), specifier)).collect();
        let mut imports = Vec::new();
        for edge in Node::outgoing(file.node()).filter(is_import) {
            let Some(target) = edge.to().file() else { continue };
            for position in positions(edge) {
                imports.push((position.and_then(|at| specifiers.get(&at)).map(|&it| it.to_owned()), target));
            }
        }
        Some(Self { outline, wrappers, imports })
    }
}

/// Where each specifier of the imported file first stands.
fn positions(import: Edge) -> Vec<Option<Position>> {
    let others = import.metadata().remove("alsoAt").and_then(|list| serde_json::from_value::<Vec<Position>>(list).ok());
    others.into_iter().flatten().map(Some).chain([import.position()]).collect()
}

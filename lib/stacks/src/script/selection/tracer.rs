//! Follows a change through scripts by name, as a bundler shakes a tree.
//!
//! A function can run only if its name leads to it, from a test or from code that runs as a module loads. So a test
//! that imports a barrel is affected by what it takes from there, and by whatever the modules behind it run at their
//! top level.

use std::{collections::BTreeMap, mem};

use forge_records::graph::{EdgeKind, File, FileId, Node, NodeKind};
use rustc_hash::FxHashMap;

use super::{
    blind_spots::BlindSpots,
    difference,
    extent::{Aspect, Extent, Seeds},
    imports::Modules,
    is_import, is_script,
    outline::DEFAULT,
    settings::Settings,
};
use crate::selection::{Affected, Guess, Scene, Tracer, Use};

pub struct NameTracer<'a> {
    scene: &'a Scene<'a>,
    settings: Settings<'a>,
    modules: Modules<'a>,
    blind_spots: BlindSpots<'a>,
    values: Progress<'a>,
    types: Progress<'a>,
}

#[derive(Default)]
struct Progress<'a> {
    seeds: FxHashMap<FileId, Seeds>,
    extents: FxHashMap<FileId, Extent>,
    /// The files whose extent may have grown, each with a file that would be the cause.
    pending: BTreeMap<FileId, Option<File<'a>>>,
}

impl Progress<'_> {
    fn seed(&mut self, file: File, seeds: Seeds) {
        if !seeds.is_empty() {
            let own = self.seeds.entry(file.id).or_default();
            own.is_whole |= seeds.is_whole;
            own.names.extend(seeds.names);
            own.exports.extend(seeds.exports);
            self.pending.entry(file.id).or_default();
        }
    }
}

impl<'a> NameTracer<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let mut settings = Settings::read(scene);
        let blind_spots = BlindSpots::new(scene, &settings);
        let modules = Modules::new(scene, mem::take(&mut settings.mappings));
        let (values, types) = Default::default();
        Self { scene, settings, modules, blind_spots, values, types }
    }

    fn progress(&mut self, aspect: Aspect) -> &mut Progress<'a> {
        match aspect {
            Aspect::Values => &mut self.values,
            Aspect::Types => &mut self.types,
        }
    }

    fn settle(&mut self, aspect: Aspect) -> Vec<Use<'a>> {
        let (graph, mut uses) = (self.scene.graph, Vec::new());
        let mut progress = mem::take(self.progress(aspect));
        while !progress.pending.is_empty() {
            let mut wave = mem::take(&mut progress.pending);
            wave.retain(|file, _| !progress.extents.get(file).is_some_and(|extent| extent.is_whole));
            let is_whole = |file: &FileId| progress.seeds.get(file).is_some_and(|seeds| seeds.is_whole);
            self.modules.read(wave.keys().filter(|file| !is_whole(file)).map(|&file| graph.file(file)));
            let mut grown = Vec::new();
            for (file, cause) in wave.into_iter().map(|(file, cause)| (graph.file(file), cause)) {
                let extent = self.extent_of(file, aspect, &progress);
                if progress.extents.get(&file.id).unwrap_or(&Extent::default()) != &extent {
                    uses.extend(cause.map(|used| Use { user: file, used }));
                    grown.push((file, extent));
                }
            }
            for (file, extent) in grown {
                if extent.is_visible() {
                    self.pass_on(file, &extent, aspect, &mut progress);
                }
                progress.extents.insert(file.id, extent);
            }
        }
        *self.progress(aspect) = progress;
        uses
    }

    fn extent_of(&self, file: File<'a>, aspect: Aspect, progress: &Progress) -> Extent {
        let none = Seeds::default();
        let seeds = progress.seeds.get(&file.id).unwrap_or(&none);
        let Some(module) = self.modules.get(file).filter(|_| !seeds.is_whole) else { return Extent::whole() };
        let mut imported = Vec::new();
        for (specifier, target) in &module.imports {
            match (specifier, progress.extents.get(&target.id)) {
                (Some(specifier), Some(extent)) => imported.push((&**specifier, extent)),
                (None, Some(extent)) if extent.is_visible() => return Extent::whole(),
                _ => {}
            }
        }
        Extent::of(&module.outline, aspect, seeds, &imported, self.settings.keeps_imports(file))
    }

    fn pass_on(&mut self, file: File<'a>, extent: &Extent, aspect: Aspect, progress: &mut Progress<'a>) {
        let importers = self.modules.importers(file);
        // A framework's automatic imports, and the globals of a plain script, have an edge and no import.
        let mut others = Vec::new();
        for node in file.nodes().filter(|node| is_top_level(*node)) {
            let is_exported = |name| extent.exports.contains_key(name);
            if extent.is_whole || is_exported(node.name()) || is_exported(DEFAULT) {
                let edges = node
                    .incoming()
                    .filter(|it| !is_import(it) && !matches!(it.kind(), EdgeKind::Contains | EdgeKind::Requests));
                let users =
                    edges.filter_map(|edge| edge.from().file()).filter(|it| it.id != file.id && is_script(it.path()));
                others.extend(users.map(|user| (user, node.name())));
            }
        }
        others.sort_by_key(|(user, name)| (user.id, *name));
        others.dedup_by_key(|(user, name)| (user.id, *name));
        self.modules.read(others.iter().map(|(user, _)| *user));
        for (user, name) in others {
            let seeds = match self.modules.get(user).map(|module| &module.outline) {
                Some(outline) if !outline.is_free(name) => continue,
                Some(outline) if outline.by_name.contains_key(name) => Seeds::of_name(name),
                Some(_) => Seeds::of_name(DEFAULT),
                None => Seeds::whole(),
            };
            progress.pending.entry(user.id).or_insert(Some(file));
            progress.seed(user, seeds);
        }
        for (importer, is_of_types) in importers {
            if !is_of_types || aspect == Aspect::Types || self.settings.keeps_imports(importer) {
                progress.pending.entry(importer.id).or_insert(Some(file));
            }
        }
    }
}

impl<'a> Tracer<'a> for NameTracer<'a> {
    fn start(&mut self, file: File<'a>, before: Option<&str>) -> bool {
        let texts = before.zip(self.scene.text(file));
        let difference = texts.and_then(|(before, after)| {
            self.modules.read([file]);
            difference::between(file.path(), before, after, &self.modules.get(file)?.wrappers)
        });
        let Some(difference) = difference else {
            self.values.seed(file, Seeds::whole());
            self.types.seed(file, Seeds::whole());
            return true;
        };
        let differs = !difference.values.is_empty() || !difference.types.is_empty();
        self.values.seed(file, difference.values);
        self.types.seed(file, difference.types);
        differs
    }

    fn follow(&mut self) -> Vec<Use<'a>> {
        self.settle(Aspect::Values)
    }

    fn guess(&mut self, affected: &[Affected<'a>]) -> Vec<Guess<'a>> {
        let mut guesses = Vec::new();
        for (guess, seeds) in self.blind_spots.users(affected, &self.settings) {
            if is_script(guess.user.path()) {
                self.values.seed(guess.user, seeds);
            }
            guesses.push(guess);
        }
        guesses
    }

    fn follow_types(&mut self, is_for_checks: bool) -> Vec<Use<'a>> {
        if is_for_checks || self.settings.has_checked_types { self.settle(Aspect::Types) } else { Vec::new() }
    }

    fn checks_types_of(&self, test: File) -> bool {
        self.settings.checks_types_of(test)
    }
}

fn is_top_level(node: Node) -> bool {
    node.kind() != NodeKind::File && node.parent().is_some_and(|parent| parent.kind() == NodeKind::File)
}

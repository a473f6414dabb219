//! What is known of all scripts together. It is shared by every thread, and its tables are filled when first needed.

use std::sync::{LazyLock, OnceLock};

use forge_link::Repository;
use forge_parse::{DeclarationId, Facts, Str};
use forge_records::graph::{FileId, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{
    frameworks::Frameworks,
    offers,
    resolve::{Alias, Resolver, Target},
};
use crate::script::parse::{Expr, ExprId, ImportId, MemberKind, Members, Script};

static PRELUDE: LazyLock<Facts> = LazyLock::new(|| {
    let text = [include_str!("prelude.d.ts"), super::vue::PRELUDE].concat();
    crate::script::formats::DECLARATIONS.parse(text.as_bytes())
});
static EMPTY: LazyLock<Script> = LazyLock::new(Script::default);

pub struct Program<'r, 'a> {
    pub repository: &'r Repository<'a>,
    pub resolver: Resolver<'r, 'a>,
    pub frameworks: Frameworks,
    /// Stands for `prelude.d.ts`. It is no file of the repository, and has no path and no nodes.
    pub prelude: FileId,
    /// For each file, and the prelude.
    modules: Vec<OnceLock<Box<Module<'a>>>>,
    prelude_globals: FxHashMap<&'a str, SmallVec<[ExprId; 1]>>,
    /// For a declaration, the interfaces that `declare module` merges into it.
    augmentations: FxHashMap<(FileId, ExprId), Vec<(FileId, ExprId)>>,
}

struct Module<'a> {
    facts: &'a Facts,
    script: &'a Script,
    targets: OnceLock<Box<[Target<'a>]>>,
    starred: OnceLock<Box<Starred<'a>>>,
    member_indexes: OnceLock<FxHashMap<u32, MemberIndex<'a>>>,
}

/// All that a module's `export *` bring, however deep.
#[derive(Default)]
struct Starred<'a> {
    names: FxHashMap<&'a str, (FileId, ExprId)>,
    /// The modules among them whose names are not known.
    opaque: Vec<Target<'a>>,
}

/// Where the members of a long list are, by name. Those without a name, such as spreads, are under the empty one.
type MemberIndex<'a> = FxHashMap<&'a str, SmallVec<[u32; 2]>>;

impl<'r, 'a> Program<'r, 'a> {
    /// A longer list of members is searched through an index.
    pub const SHORT_MEMBERS: u32 = 24;

    pub fn new(repository: &'r Repository<'a>) -> Self {
        let mut prelude_globals: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
        for &(name, expr) in &Module::new(&PRELUDE).script.globals {
            prelude_globals.entry(&PRELUDE[name]).or_default().push(expr);
        }
        Self {
            repository,
            resolver: Resolver::new(repository),
            frameworks: Frameworks::default(),
            prelude: FileId(repository.file_count() as u32),
            modules: (0..=repository.file_count()).map(|_| OnceLock::new()).collect(),
            prelude_globals,
            augmentations: FxHashMap::default(),
        }
    }

    /// What `find` gives for each script that has it, in the order of the files. See [`Repository::sift`].
    pub fn sift<T: Send>(&self, name: &str, find: impl Fn(FileId) -> Vec<T> + Sync) -> impl Iterator<Item = T> {
        let found = self.repository.sift::<Script, _>(name, |file| Some(find(file)).filter(|found| !found.is_empty()));
        found.into_iter().flat_map(|(_, found)| found)
    }

    /// Whether a script imports a module whose specifier starts so.
    pub fn imports(&self, file: FileId, start: &str) -> bool {
        let Module { facts, script, .. } = self.module(file);
        script.imports.iter().any(|import| facts[import.specifier].starts_with(start))
    }

    /// The scripts that pass a test.
    pub fn files_where(&self, name: &str, is_wanted: impl Fn(FileId) -> bool + Sync) -> Vec<FileId> {
        let found = self.repository.sift::<Script, _>(name, |file| is_wanted(file).then_some(()));
        found.into_iter().map(|(file, ())| file).collect()
    }

    /// Works out something that is kept of a file.
    pub fn on_behalf_of<T>(&self, file: FileId, work: impl FnOnce() -> T) -> T {
        if file == self.prelude { self.repository.prepare(work) } else { self.repository.on_behalf_of(file, work) }
    }

    #[inline]
    fn module(&self, file: FileId) -> &Module<'a> {
        if file != self.prelude {
            self.repository.touch(file);
        }
        self.modules[file.index()].get_or_init(|| {
            Box::new(Module::new(if file == self.prelude { &PRELUDE } else { self.repository.facts(file) }))
        })
    }

    /// Adds aliases, each for the files in and below a directory. They come after those that are already there.
    pub fn add_aliases(&mut self, aliases: impl IntoIterator<Item = (&'a str, Alias)>) {
        aliases.into_iter().for_each(|(directory, alias)| self.resolver.add_alias(directory, alias));
        for module in self.modules.iter_mut().filter_map(OnceLock::get_mut) {
            (module.targets, module.starred) = Default::default();
        }
        self.augmentations = self.find_augmentations();
    }

    /// A file that has no script has an empty one.
    #[inline]
    pub fn script(&self, file: FileId) -> &'a Script {
        self.module(file).script
    }

    #[inline]
    pub fn text(&self, file: FileId, text: Str) -> &'a str {
        &self.module(file).facts[text]
    }

    #[inline]
    pub fn node(&self, file: FileId, declaration: Option<DeclarationId>) -> Option<NodeId> {
        declaration.filter(|_| file != self.prelude).map(|declaration| self.repository.node(file, declaration))
    }

    pub fn target(&self, file: FileId, import: ImportId) -> Target<'a> {
        let Module { facts, script, targets, .. } = self.module(file);
        let resolve = || script.imports.iter().map(|it| self.resolver.resolve(file, &facts[it.specifier], it.kind));
        targets.get_or_init(|| self.on_behalf_of(file, || resolve().collect()))[import.0 as usize]
    }

    /// Where an export is written: in the module itself, or in one that it passes on with `export *`.
    pub fn export(&self, file: FileId, name: &str) -> Option<(FileId, ExprId)> {
        let Module { facts, script, .. } = *self.module(file);
        match script.exports.binary_search_by(|&(exported, _)| facts[exported].cmp(name)) {
            Ok(index) => Some((file, script.exports[index].1)),
            Err(_) if script.star_exports.is_empty() || name == "default" => None,
            Err(_) => self.starred(file).names.get(name).copied(),
        }
    }

    /// The names that a module exports, sorted.
    pub fn export_names(&self, file: FileId) -> Vec<&'a str> {
        let mut names: Vec<&str> = self.starred(file).names.keys().copied().collect();
        names.sort_unstable();
        names
    }

    /// The libraries, CommonJS modules and missing modules that a module passes on with `export *`.
    pub fn opaque_stars(&self, file: FileId) -> &[Target<'a>] {
        if self.script(file).star_exports.is_empty() { &[] } else { &self.starred(file).opaque }
    }

    fn starred(&self, file: FileId) -> &Starred<'a> {
        self.module(file).starred.get_or_init(|| self.on_behalf_of(file, || self.find_starred(file)))
    }

    fn find_starred(&self, file: FileId) -> Box<Starred<'a>> {
        let mut starred = Box::<Starred>::default();
        let (mut seen, mut pending) = (FxHashSet::default(), vec![Target::File(file)]);
        while let Some(target) = pending.pop() {
            let Target::File(file) = target else {
                starred.opaque.push(target);
                continue;
            };
            if seen.insert(file) {
                // A barrel's users do not depend on all that it passes on, only on the names.
                let facts = if file == self.prelude {
                    &PRELUDE
                } else {
                    self.repository.facts_by_digest(file, offers::exports)
                };
                let script: &Script = facts.body().unwrap_or(&EMPTY);
                for &(name, expr) in &script.exports {
                    starred.names.entry(&facts[name]).or_insert((file, expr));
                }
                starred.opaque.extend(script.assigned_export.is_some().then_some(target));
                pending.extend(script.star_exports.iter().rev().map(|&import| self.target(file, import)));
            }
        }
        starred
    }

    /// The declarations of a global name that `file` can see: those of its own project, then the prelude's.
    pub fn globals(&self, file: FileId, name: &str) -> impl Iterator<Item = (FileId, ExprId)> {
        /// Scripts that were never meant to be compiled together may each declare a name.
        const MOST: usize = 64;
        let declared = self.repository.offers(offers::global(name)).map(|offer| (offer.file, ExprId(offer.place)));
        let built_in = self.prelude_globals.get(name).into_iter().flatten().map(|&expr| (self.prelude, expr));
        let all: SmallVec<[_; 2]> = declared.chain(built_in).collect();
        let skipped = all.len().saturating_sub(MOST);
        all.into_iter().skip(skipped).filter(move |&(declaring, _)| {
            declaring == self.prelude || (file != self.prelude && self.resolver.are_compiled_together(file, declaring))
        })
    }

    /// What the prelude says of a package, as an object.
    pub fn prelude_module(&self, package: &str) -> Option<ExprId> {
        let script = self.script(self.prelude);
        let mut modules = script.ambient_modules.iter();
        modules.find(|&&(import, _)| self.text(self.prelude, script[import].specifier) == package).map(|it| it.1)
    }

    pub fn augmentations(&self, file: FileId, binding: ExprId) -> &[(FileId, ExprId)] {
        self.augmentations.get(&(file, binding)).map_or(&[], Vec::as_slice)
    }

    fn find_augmentations(&self) -> FxHashMap<(FileId, ExprId), Vec<(FileId, ExprId)>> {
        let mut found: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for file in self.files_where("ambient modules", |file| !self.script(file).ambient_modules.is_empty()) {
            let script = self.script(file);
            for &(import, content) in &script.ambient_modules {
                let (Target::File(module), Expr::Object(members)) = (self.target(file, import), script[content]) else {
                    continue;
                };
                for member in &script[members] {
                    if let Some(original) = self.original_export(module, self.text(file, member.name)) {
                        found.entry(original).or_default().push((file, member.value));
                    }
                }
            }
        }
        found
    }

    /// Follows an export through the modules that only pass it on.
    pub fn original_export(&self, module: FileId, name: &str) -> Option<(FileId, ExprId)> {
        const MOST_STEPS: usize = 64;
        let step = |&(file, expr): &(FileId, ExprId)| match self.script(file)[expr] {
            Expr::Binding(binding) if self.script(file)[binding].as_type.is_none() => {
                Some((file, self.script(file)[binding].value))
            }
            Expr::Import(import, name) => self.export(self.target(file, import).file()?, self.text(file, name)),
            _ => None,
        };
        std::iter::successors(self.export(module, name), step).take(MOST_STEPS).last()
    }

    /// The places in a long list of the members that have a name.
    pub fn members_named(&self, file: FileId, members: Members, name: &str) -> &[u32] {
        let Module { facts, script, member_indexes, .. } = self.module(file);
        let indexes = member_indexes.get_or_init(|| {
            let objects =
                script.exprs.iter().filter_map(|expr| if let Expr::Object(it) = expr { Some(*it) } else { None });
            let lists = objects.chain(script.classes.iter().map(|class| class.members));
            let index = |members: Members| {
                let mut index = MemberIndex::default();
                let listed =
                    script[members].iter().zip(0..).filter(|(it, _)| !matches!(it.kind, MemberKind::Computed(_)));
                listed.for_each(|(member, place)| index.entry(&facts[member.name]).or_default().push(place));
                (members.0, index)
            };
            lists.filter(|members| members.1 > Self::SHORT_MEMBERS).map(index).collect()
        });
        indexes[&members.0].get(name).map_or(&[], SmallVec::as_slice)
    }
}

impl<'a> Module<'a> {
    fn new(facts: &'a Facts) -> Self {
        let script = facts.body().unwrap_or(&*EMPTY);
        Self { facts, script, targets: OnceLock::new(), starred: OnceLock::new(), member_indexes: OnceLock::new() }
    }
}

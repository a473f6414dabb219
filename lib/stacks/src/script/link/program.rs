//! What is known of all scripts together. It is shared by every thread, and its tables are filled when first needed.

use std::sync::{LazyLock, OnceLock};

use forge_link::Repository;
use forge_parse::{DeclarationId, Facts, Str};
use forge_records::graph::{FileId, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{
    frameworks::Frameworks,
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
    /// The files that have a script.
    pub files: Vec<FileId>,
    /// Stands for `prelude.d.ts`. It is no file of the repository, and has no path and no nodes.
    pub prelude: FileId,
    modules: Vec<Module<'a>>,
    globals: FxHashMap<&'a str, SmallVec<[(FileId, ExprId); 1]>>,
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
        let all_facts = repository.files().map(|file| repository.facts(file)).chain([&*PRELUDE]);
        let modules: Vec<Module> = all_facts.map(Module::new).collect();
        let mut globals: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
        for (module, file) in modules.iter().zip((0..).map(FileId)) {
            for &(name, expr) in &module.script.globals {
                globals.entry(&module.facts[name]).or_default().push((file, expr));
            }
        }
        Self {
            repository,
            resolver: Resolver::new(repository),
            frameworks: Frameworks::default(),
            files: repository.files().filter(|&file| repository.facts(file).has::<Script>()).collect(),
            prelude: FileId(modules.len() as u32 - 1),
            modules,
            globals,
            augmentations: FxHashMap::default(),
        }
    }

    /// Adds aliases, each for the files in and below a directory. They come after those that are already there.
    pub fn add_aliases(&mut self, aliases: impl IntoIterator<Item = (&'a str, Alias)>) {
        aliases.into_iter().for_each(|(directory, alias)| self.resolver.add_alias(directory, alias));
        for module in &mut self.modules {
            (module.targets, module.starred) = Default::default();
        }
        self.augmentations = self.find_augmentations();
    }

    /// A file that has no script has an empty one.
    #[inline]
    pub fn script(&self, file: FileId) -> &'a Script {
        self.modules[file.index()].script
    }

    #[inline]
    pub fn text(&self, file: FileId, text: Str) -> &'a str {
        &self.modules[file.index()].facts[text]
    }

    #[inline]
    pub fn node(&self, file: FileId, declaration: Option<DeclarationId>) -> Option<NodeId> {
        declaration.filter(|_| file != self.prelude).map(|declaration| self.repository.node(file, declaration))
    }

    pub fn target(&self, file: FileId, import: ImportId) -> Target<'a> {
        let Module { facts, script, targets, .. } = &self.modules[file.index()];
        let resolve = || script.imports.iter().map(|it| self.resolver.resolve(file, &facts[it.specifier], it.kind));
        targets.get_or_init(|| resolve().collect())[import.0 as usize]
    }

    /// Where an export is written: in the module itself, or in one that it passes on with `export *`.
    pub fn export(&self, file: FileId, name: &str) -> Option<(FileId, ExprId)> {
        let Module { facts, script, .. } = self.modules[file.index()];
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
        self.modules[file.index()].starred.get_or_init(|| {
            let mut starred = Box::<Starred>::default();
            let (mut seen, mut pending) = (FxHashSet::default(), vec![Target::File(file)]);
            while let Some(target) = pending.pop() {
                let Target::File(file) = target else {
                    starred.opaque.push(target);
                    continue;
                };
                if seen.insert(file) {
                    let script = self.script(file);
                    for &(name, expr) in &script.exports {
                        starred.names.entry(self.text(file, name)).or_insert((file, expr));
                    }
                    starred.opaque.extend(script.assigned_export.is_some().then_some(target));
                    pending.extend(script.star_exports.iter().rev().map(|&import| self.target(file, import)));
                }
            }
            starred
        })
    }

    /// The declarations of a global name that `file` can see: those of its own project, then the prelude's.
    pub fn globals(&self, file: FileId, name: &str) -> impl Iterator<Item = (FileId, ExprId)> {
        /// Scripts that were never meant to be compiled together may each declare a name.
        const MOST: usize = 64;
        let all = self.globals.get(name).map_or(&[][..], |all| &all[all.len().saturating_sub(MOST)..]);
        all.iter().copied().filter(move |&(declaring, _)| {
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
        for &file in &self.files {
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
        let Module { facts, script, member_indexes, .. } = &self.modules[file.index()];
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

//! What the name of a type means in a file, after the Java Language Specification, sections 6.4 and 6.5.

use forge_link::Scope;
use forge_records::paths;

use super::*;
use crate::jvm::parse::java::{Import, ImportKind, Type, TypeId, simple_name};

/// How much of the inheritance a question may rely on. The name of a supertype may itself be inherited, by a class around
/// it. So the direct supertypes are found in rounds, each of which sees those of the round before.
#[derive(Clone, Copy)]
struct Round(usize);

impl Round {
    /// No class of the repository has a supertype yet.
    const FIRST: Self = Self(0);
    const LAST: Self = Self(4);
}

type ClassIds = SmallVec<[ClassId; 2]>;

/// The direct supertypes of a class that are known as classes.
#[derive(Default)]
pub struct Parents {
    /// After one round, and whether more rounds could change them.
    first: OnceLock<(ClassIds, bool)>,
    later: OnceLock<Box<[OnceLock<ClassIds>; Round::LAST.0 - 1]>>,
}

#[derive(Default)]
pub struct Imports<'a> {
    /// What each import names: the type itself, or the class that its members come from.
    pub targets: Vec<Option<Ty<'a>>>,
    types: FxHashMap<&'a str, Ty<'a>>,
    packages: Vec<Scope>,
    /// The classes whose member classes are all imported.
    containers: Vec<ClassId>,
    /// Static imports, by name and then on demand.
    named_members: FxHashMap<&'a str, SmallVec<[Ty<'a>; 1]>>,
    all_members: Vec<Ty<'a>>,
}

impl<'a> Imports<'a> {
    /// The classes that static imports may bring a member of this name from. An import by name hides the others.
    pub fn holders(&self, name: &str) -> impl Iterator<Item = Ty<'a>> {
        self.named_members.get(name).map_or(&self.all_members[..], |named| named).iter().copied()
    }

    /// The classes whose static members are all imported.
    pub fn wildcards(&self) -> &[Ty<'a>] {
        &self.all_members
    }
}

impl<'a> Model<'a> {
    #[inline]
    pub fn imports<'s>(&self, source: &'s Source<'a>) -> &'s Imports<'a> {
        source.imports.get_or_init(|| self.repository.on_behalf_of(source.file, || self.read_imports(source)))
    }

    fn read_imports(&self, source: &Source<'a>) -> Imports<'a> {
        let mut imports = Imports::default();
        imports.types.reserve(source.unit.imports.len());
        for &Import(kind, path, _) in &source.unit.imports {
            let path = source.text(path);
            let (holder, name) = path.rsplit_once('.').unwrap_or(("", path));
            let qualified = |path| self.qualified_in(Round::FIRST, source.file, path);
            let named = |path| qualified(path).unwrap_or(Ty::Foreign { name: path, carries: false });
            let target = match kind {
                ImportKind::Type => Some(*imports.types.entry(name).or_insert_with(|| named(path))),
                ImportKind::Types => {
                    imports.packages.push(offers::package(path));
                    qualified(path).inspect(|it| imports.containers.extend(it.class()))
                }
                ImportKind::StaticMember => {
                    Some(named(holder)).inspect(|&it| imports.named_members.entry(name).or_default().push(it))
                }
                ImportKind::StaticMembers => Some(*imports.all_members.push_mut(named(path))),
            };
            imports.targets.push(target);
        }
        imports.packages.push(offers::package("java.lang"));
        imports
    }

    /// The meaning of each of a file's types.
    #[inline]
    pub fn types(&self, source: &Source<'a>) -> &'a [Ty<'a>] {
        source.types.get_or_init(|| self.repository.on_behalf_of(source.file, || self.resolve_types(source)))
    }

    fn resolve_types(&self, source: &Source<'a>) -> &'a [Ty<'a>] {
        let (unit, arena) = (source.unit, self.herd.get());
        let types = arena.alloc_slice_fill_copy(unit.types.len(), Ty::Unknown);
        let list = |types: &[Ty<'a>], rows: java::Rows| -> &'a [Ty<'a>] {
            arena.alloc_slice_fill_iter(rows.of(&unit.type_lists).iter().map(|id| types[id.index()]))
        };
        for (index, &row) in unit.types.iter().enumerate() {
            types[index] = match row {
                Type::Unknown => Ty::Unknown,
                Type::Primitive(primitive) => Ty::Primitive(primitive),
                Type::Named(name, scope) => {
                    self.named(Round::LAST, source, scope.map(|it| source.class(it)), source.text(name))
                }
                Type::Class(class) => Ty::raw(source.class(class)),
                Type::Variable(variable) => Ty::Variable(&source.variables[variable as usize]),
                Type::Generic(raw, arguments) => match (types[raw.index()], list(types, arguments)) {
                    (Ty::Class(class, _), arguments) => Ty::Class(class, arguments),
                    (Ty::Foreign { name, .. }, arguments) => {
                        Ty::Foreign { name, carries: arguments.iter().any(|&it| self.carries(it)) }
                    }
                    (other, _) => other,
                },
                Type::Array(element) => Ty::Array(arena.alloc(types[element.index()])),
                Type::Wildcard => Ty::Wildcard,
                Type::Super(bound) => Ty::Super(arena.alloc(types[bound.index()])),
            };
        }
        for (variable, declared) in source.variables.iter().zip(&unit.type_variables) {
            // Java allows no array as a bound, and `T extends T[]` would have no end.
            let bounds = list(types, declared.0);
            variable.0.get_or_init(|| if bounds.iter().any(|it| it.element().is_some()) { &[] } else { bounds });
        }
        types
    }

    fn parents(&self, round: Round, class: ClassId) -> &[ClassId] {
        let Parents { first, later } = &self[class].parents;
        if round.0 == 0 && !self.is_library(class) {
            return &[];
        }
        let find = |before| self.on_behalf_of(class, || self.find_parents(before, class));
        match first.get_or_init(|| find(Round::FIRST)) {
            (_, true) if round.0 > 1 => {
                later.get_or_init(Box::default)[round.0 - 2].get_or_init(|| find(Round(round.0 - 1)).0)
            }
            (parents, _) => parents,
        }
    }

    /// The direct supertypes, and whether they could change as more inheritance becomes known.
    fn find_parents(&self, round: Round, class: ClassId) -> (ClassIds, bool) {
        if self.is_library(class) {
            return (self.library.supertypes(class).iter().filter_map(|supertype| supertype.class()).collect(), false);
        }
        let (mut parents, mut may_change) = (SmallVec::new(), false);
        if let Some((source, declared)) = self.source_of(class) {
            for supertype in declared.supertypes.of(&source.unit.type_uses) {
                let (parent, may_be_inherited) = self.supertype(round, source, supertype.0);
                parents.extend(parent);
                may_change |= may_be_inherited;
            }
        }
        (parents, may_change)
    }

    fn names_member_class(&self, name: &str) -> bool {
        let key = offers::member_class(name);
        self.library_offers.contains_key(&key) || self.repository.is_offered(key)
    }

    /// The class of a supertype, and whether the answer could change as more inheritance becomes known.
    fn supertype(&self, round: Round, source: &Source<'a>, id: TypeId) -> (Option<ClassId>, bool) {
        match source.unit[id] {
            Type::Generic(raw, _) => self.supertype(round, source, raw),
            Type::Class(class) => (Some(source.class(class)), false),
            Type::Named(name, scope) => {
                let name = source.text(name);
                let may_be_inherited = name.split('.').any(|part| self.names_member_class(part));
                (self.named(round, source, scope.map(|it| source.class(it)), name).class(), may_be_inherited)
            }
            _ => (None, false),
        }
    }

    fn named(&self, round: Round, source: &Source<'a>, scope: Option<ClassId>, name: &'a str) -> Ty<'a> {
        let mut parts = name.split('.');
        let found = match parts.next().and_then(|first| self.simple_in(round, source, scope, first)) {
            Some(first) => parts.try_fold(first, |outer, part| self.member_type_in(round, outer, part)),
            None => self.qualified_in(round, source.file, name),
        };
        found.unwrap_or(Ty::Foreign { name, carries: false })
    }

    pub fn simple(&self, source: &Source<'a>, scope: Option<ClassId>, name: &str) -> Option<Ty<'a>> {
        self.simple_in(Round::LAST, source, scope, name)
    }

    fn simple_in(&self, round: Round, source: &Source<'a>, scope: Option<ClassId>, name: &str) -> Option<Ty<'a>> {
        let (imports, may_be_member) = (self.imports(source), self.names_member_class(name));
        let member = |classes: &mut dyn Iterator<Item = ClassId>| {
            classes.take_while(|_| may_be_member).find_map(|class| self.member_class(round, class, name)).map(Ty::raw)
        };
        let statically_named = imports.named_members.get(name).filter(|_| may_be_member);
        member(&mut scope.into_iter().flat_map(|scope| self.enclosing(scope)))
            .or_else(|| imports.types.get(name).copied())
            .or_else(|| member(&mut statically_named.into_iter().flatten().filter_map(|it| it.class())))
            .or_else(|| self.in_package(source.file, source.package, name))
            .or_else(|| member(&mut imports.containers.iter().copied()))
            .or_else(|| member(&mut imports.all_members.iter().filter_map(|it| it.class())))
            .or_else(|| imports.packages.iter().find_map(|&package| self.in_package(source.file, package, name)))
    }

    /// A class by its canonical name, as seen from a file.
    pub fn qualified(&self, from: FileId, name: &str) -> Option<Ty<'a>> {
        self.qualified_in(Round::LAST, from, name)
    }

    fn qualified_in(&self, round: Round, from: FileId, name: &str) -> Option<Ty<'a>> {
        name.rmatch_indices('.').find_map(|(dot, _)| {
            let package = offers::package(&name[..dot]);
            let mut parts = name[dot + 1..].split('.');
            let top = self.in_package(from, package, parts.next()?)?;
            parts.try_fold(top, |outer, part| self.member_type_in(round, outer, part))
        })
    }

    /// Of equally named classes a file sees its own, else that of the nearest module, and there the one in the
    /// nearest directory. If that leaves several, or none is in a module that it depends on, the type is unknown.
    fn in_package(&self, from: FileId, package: Scope, name: &str) -> Option<Ty<'a>> {
        let classes = self.top_level(package, name);
        if classes.len() < 2 {
            return classes.first().copied().map(Ty::raw);
        }
        let remoteness = |class: ClassId| {
            let Some(file) = class.file() else { return (u32::MAX - 1, 0) };
            let distance = match (self.module_of(from), self.module_of(file)) {
                (Some(from), Some(to)) => self.modules().distance(from, to),
                (from, to) => (from == to).then_some(0),
            };
            let [here, there] = [from, file].map(|file| self.repository.path(file));
            let shared = here.split('/').zip(there.split('/')).take_while(|(a, b)| a == b).count();
            // A module's tests are not on the class path of those that depend on it.
            let is_test = paths::parent(there).contains("src/test/");
            match distance {
                Some(0) => (0, usize::MAX - shared),
                Some(distance) => (distance + u32::from(is_test) * u32::from(u16::MAX), 0),
                None => (u32::MAX, 0),
            }
        };
        let mut ranked: SmallVec<[_; 4]> = classes.iter().map(|&class| (remoteness(class), class)).collect();
        ranked.sort_unstable();
        Some(if ranked[0].0 < ranked[1].0 { Ty::raw(ranked[0].1) } else { Ty::Unknown })
    }

    /// The nodes of the classes that an ambiguous simple or qualified name could mean.
    pub fn namesakes(&self, source: &Source<'a>, name: &str) -> Vec<NodeId> {
        let package = name.rsplit_once('.').map_or(source.package, |(package, _)| offers::package(package));
        self.top_level(package, simple_name(name)).into_iter().filter_map(|class| self.node(class)).collect()
    }

    /// The top-level classes of a name in a package. Several modules may declare the same one.
    fn top_level(&self, package: Scope, name: &str) -> ClassIds {
        let key = package.key(name);
        let declared = self.repository.offers(key).map(|offer| ClassId::in_file(offer.file, offer.place as usize));
        self.library_offers.get(&key).copied().into_iter().chain(declared).collect()
    }

    pub fn member_type(&self, outer: Ty<'a>, name: &str) -> Option<Ty<'a>> {
        self.member_type_in(Round::LAST, outer, name)
    }

    fn member_type_in(&self, round: Round, outer: Ty<'a>, name: &str) -> Option<Ty<'a>> {
        match outer {
            Ty::Class(class, _) => self.member_class(round, class, name).map(Ty::raw),
            Ty::Unknown => Some(Ty::Unknown),
            _ => None,
        }
    }

    pub fn own_member(&self, class: ClassId, name: &str) -> Option<ClassId> {
        self.classes_beside(class).member(class, name)
    }

    fn member_class(&self, round: Round, class: ClassId, name: &str) -> Option<ClassId> {
        let mut classes = SmallVec::<[ClassId; 16]>::from_slice(&[class]);
        for index in 0..hierarchy::MOST_ANCESTORS {
            let current = *classes.get(index)?;
            let is_inherited =
                |member| self.source_of(member).is_none_or(|(_, it)| !it.modifiers.has(Modifiers::PRIVATE));
            if let Some(member) = self.own_member(current, name).filter(|&it| index == 0 || is_inherited(it)) {
                return Some(member);
            }
            for parent in self.parents(round, current) {
                if !classes.contains(parent) {
                    classes.push(*parent);
                }
            }
        }
        None
    }

    /// The qualified name of a library's top-level class, as far as it is known, in two parts.
    pub fn library_name(&self, ty: Ty<'a>) -> Option<(&'a str, &'a str)> {
        match ty {
            Ty::Class(class, _) if self.is_library(class) => {
                self.enclosing(class).last().map(|top| (self[top].package, self[top].name))
            }
            Ty::Foreign { name, .. } => Some(name.rsplit_once('.').unwrap_or(("", name))),
            _ => None,
        }
    }
}

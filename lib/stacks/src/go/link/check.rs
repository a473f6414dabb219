//! Finds what each node means, and its type. Start at [`Checker::operand`].
//!
//! The code is taken to compile, so nothing is checked: a node is typed only as far as its meaning depends on it.

use forge_parse::{DeclarationId, Str};
use forge_records::graph::NodeId;
use rustc_hash::FxHashMap;

use super::{
    library,
    members::Found,
    model::{Arena, Globals, Imported, Model, Package, Source},
    offers,
    types::{At, Ty},
};
use crate::go::{
    constraints::Build,
    parse::{Id, List, Node},
};

const DEEPEST: usize = 200;
/// Types can double with each line, so the work for one node, and all that it asks about, is bounded.
const MOST_STEPS: usize = 20_000;

/// It serves one piece of linking, so whatever it remembers was read for that.
pub struct Checker<'c, 'a> {
    pub model: &'c Model<'a>,
    pub arena: &'c Arena<'a>,
    /// The file that is linked, if one is.
    own: Option<&'a Source<'a>>,
    /// The plainest build that has that file.
    build: Option<Build<'a>>,
    own_operands: Vec<Option<Operand<'a>>>,
    operands: FxHashMap<(usize, Id), Operand<'a>>,
    /// By the addresses of a file and of the import that the name follows, or 0.
    names: FxHashMap<(usize, usize, Str), Operand<'a>>,
    /// By a type without arguments, and the file that asks.
    pub(super) members: FxHashMap<((usize, Id), usize, &'a str), Found<'a>>,
    depth: usize,
    steps: usize,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub mode: Mode<'a>,
    pub ty: Ty<'a>,
    /// The declaration that the node names.
    pub target: Option<&'a Target<'a>>,
}

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Value,
    /// Also any name in a library, whose [`Ty::Library`] says which.
    Type,
    Package(&'a Imported<'a>),
    /// A name that the repository does not declare, such as `len`.
    Undeclared(&'a str),
    /// A member of a library's value of this type. It may lie in an embedded field of this name.
    LibraryMember(&'a (Ty<'a>, &'a str)),
}

pub struct Target<'a> {
    pub at: At<'a>,
    pub declaration: Option<DeclarationId>,
    /// Whether it is a function or a method.
    pub is_function: bool,
    /// Why it may not be what is meant.
    pub doubt: Option<&'static str>,
    /// The declarations of the same name for other builds.
    pub rivals: &'a [NodeId],
}

impl<'a> Operand<'a> {
    const UNKNOWN: Self = Self::value(Ty::Unknown);

    pub const fn value(ty: Ty<'a>) -> Self {
        Self { mode: Mode::Value, ty, target: None }
    }

    const fn of_type(ty: Ty<'a>) -> Self {
        Self { mode: Mode::Type, ty, target: None }
    }

    pub fn is_type(self) -> bool {
        matches!(self.mode, Mode::Type)
    }
}

impl<'c, 'a> Checker<'c, 'a> {
    pub fn new(model: &'c Model<'a>, arena: &'c Arena<'a>, own: Option<&'a Source<'a>>) -> Self {
        let own_operands = vec![None; own.map_or(0, |source| source.unit.nodes.len())];
        let (operands, names, members) = Default::default();
        Self { model, arena, own, build: None, own_operands, operands, names, members, depth: 0, steps: 0 }
    }

    pub fn ty(&mut self, at: At<'a>) -> Ty<'a> {
        self.operand(at).ty
    }

    pub fn operand(&mut self, at: At<'a>) -> Operand<'a> {
        let is_own = self.own.is_some_and(|own| own.address() == at.0.address());
        let known = if is_own { self.own_operands[at.1.index()] } else { self.operands.get(&at.key()).copied() };
        if let Some(operand) = known {
            return operand;
        }
        self.nested(Operand::UNKNOWN, |checker| {
            let remember = |checker: &mut Self, operand| match is_own {
                true => checker.own_operands[at.1.index()] = Some(operand),
                false => _ = checker.operands.insert(at.key(), operand),
            };
            // Only a declaration can lead back to itself.
            if matches!(at.node(), Node::Variable { .. } | Node::Defined { .. }) {
                remember(checker, Operand::UNKNOWN);
            }
            let operand = checker.evaluate(at);
            remember(checker, operand);
            operand
        })
    }

    /// Does a step of work that may take others, unless there have been too many.
    #[inline]
    pub fn nested<T>(&mut self, otherwise: T, work: impl FnOnce(&mut Self) -> T) -> T {
        self.steps = if self.depth == 0 { 0 } else { self.steps + 1 };
        if self.depth == DEEPEST || self.steps > MOST_STEPS {
            return otherwise;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn evaluate(&mut self, at: At<'a>) -> Operand<'a> {
        let arena = self.arena;
        match at.node() {
            Node::Missing | Node::Entry { .. } | Node::Assign { .. } | Node::Return(_) | Node::Loop { .. } => {
                Operand::UNKNOWN
            }
            Node::Plain | Node::Number(_) | Node::Text(_) => Operand::value(Ty::UNTYPED),
            Node::Name(word) => self.name(at.0, word.name),
            Node::Select(base, word) => match self.operand(at.with(base)) {
                Operand { mode: Mode::Package(import), .. } => self.exported(at.0, import, word.name),
                base => self.select(at.0, base, at.0.text(word.name)),
            },
            Node::Call { callee, arguments, spreads, .. } => {
                Operand::value(self.call(at.with(callee), arguments, spreads))
            }
            Node::Index(base, arguments) => self.index(at.with(base), arguments),
            Node::Slice(base) => Operand::value(match self.ty(at.with(base)) {
                Ty::Pointer(array) => self.underlying(*array),
                ty => ty,
            }),
            Node::Star(inner) => match self.operand(at.with(inner)) {
                inner if inner.is_type() => Operand::of_type(Ty::Pointer(arena.alloc(inner.ty))),
                inner => Operand::value(match self.underlying(inner.ty) {
                    Ty::Pointer(ty) => *ty,
                    ty => ty.opaque_part(),
                }),
            },
            Node::Address(inner) => Operand::value(Ty::Pointer(arena.alloc(self.ty(at.with(inner))))),
            Node::Receive(inner) => match self.operand(at.with(inner)) {
                inner if inner.is_type() && matches!(inner.ty, Ty::Channel(_)) => Operand::of_type(inner.ty),
                inner => Operand::value(self.each(inner.ty, 0)),
            },
            Node::Add(left, right) | Node::Arithmetic(left, right) => Operand::value(match self.value(at.with(left)) {
                Ty::Basic("") => self.value(at.with(right)),
                Ty::Foreign if let ty @ Ty::Named(..) = self.value(at.with(right)) => ty,
                ty => ty,
            }),
            Node::Assert(_, ty) | Node::Literal(ty) => Operand::value(self.ty(at.with(ty))),
            Node::Nth(inner, index) => Operand::value(match (self.value(at.with(inner)), at.with(inner).node()) {
                (Ty::Tuple(types), _) => types.get(usize::from(index)).copied().unwrap_or(Ty::Unknown),
                (ty, Node::Call { .. }) => ty.opaque_part(),
                (ty, _) => {
                    if index == 0 {
                        ty
                    } else {
                        Ty::UNTYPED
                    }
                }
            }),
            Node::Elided { literal, is_key } => {
                let whole = self.ty(at.with(literal)).without_pointer();
                Operand::of_type(self.each(whole, u8::from(!is_key)))
            }
            Node::Variable { ty: Id::MISSING, value } => Operand::value(self.value(at.with(value))),
            Node::Variable { ty, .. } | Node::Function { signature: ty, .. } => Operand::value(self.ty(at.with(ty))),
            Node::Each(repeated, index) => {
                let Node::Loop { over, .. } = at.with(repeated).node() else { return Operand::UNKNOWN };
                let over = self.value(at.with(over));
                Operand::value(self.each(over, index))
            }
            Node::ListOf(inner) => Operand::of_type(Ty::List(arena.alloc(self.ty(at.with(inner))))),
            Node::ChannelOf(inner) => Operand::of_type(Ty::Channel(arena.alloc(self.ty(at.with(inner))))),
            Node::MapOf(key, value) => {
                Operand::of_type(Ty::Map(arena.alloc([key, value].map(|id| self.ty(at.with(id))))))
            }
            Node::Signature(_) | Node::Struct(_) | Node::Interface(..) => Operand::of_type(Ty::Shape(at, &[])),
            Node::Parameter(_) => Operand::of_type(Ty::Parameter(at)),
            // It is the type's own parameter, so that fields and methods take the same arguments.
            Node::ReceiverParameter(receiver, index) => Operand::of_type(match self.ty(at.with(receiver)) {
                Ty::Named(defined, _) if let Node::Defined { parameters, .. } = defined.node() => {
                    defined.list(parameters).nth(index.into()).map_or(Ty::Unknown, Ty::Parameter)
                }
                _ => Ty::Unknown,
            }),
            Node::Defined { ty, is_alias: true, .. } => Operand::of_type(self.ty(at.with(ty))),
            Node::Defined { .. } => Operand::of_type(Ty::Named(at, &[])),
        }
    }

    /// The type of a node that is a value. The name of a library's variable is not that of its type.
    pub fn value(&mut self, at: At<'a>) -> Ty<'a> {
        match self.operand(at) {
            Operand { mode: Mode::Type, ty: Ty::Library(("net/http", "DefaultClient"), _), .. } => {
                Ty::Library(&("net/http", "Client"), false)
            }
            Operand { mode: Mode::Type, ty: Ty::Library(..), .. } => Ty::Foreign,
            operand => operand.ty,
        }
    }

    /// What a name means that no function around it declares.
    pub fn name(&mut self, source: &'a Source<'a>, name: Str) -> Operand<'a> {
        if let Some(&known) = self.names.get(&(source.address(), 0, name)) {
            return known;
        }
        let (text, import) = (source.text(name), source.imports.iter().find(|import| import.name == source.text(name)));
        let as_package = |import| Operand { mode: Mode::Package(import), ty: Ty::Foreign, target: None };
        let operand = match import {
            // The name of a library's package is a guess, so one that the package itself declares comes first.
            Some(import) if !matches!(import.package, Package::Library) => as_package(import),
            _ if let Some(own) = self.declared_beside(source, "", text) => own,
            Some(import) => as_package(import),
            None => self.dot_imported(source, text).unwrap_or_else(|| self.predeclared(text)),
        };
        self.names.insert((source.address(), 0, name), operand);
        operand
    }

    /// What the package of a file declares under a name, as a method of `receiver` unless that is empty.
    pub fn declared_beside(&mut self, source: &'a Source<'a>, receiver: &str, name: &str) -> Option<Operand<'a>> {
        let globals = match source.file {
            Some(_) => {
                let key = offers::global(source.package(), receiver, name);
                self.model.globals(
                    key,
                    source.directory(),
                    source.is_test() || self.tests(source.directory()),
                    self.arena,
                )
            }
            None => {
                let all = source.unit.globals.iter().map(|global| (source, global));
                all.filter(|(_, it)| source.text(it.name) == name && source.text(it.receiver) == receiver).collect()
            }
        };
        self.choose(&globals)
    }

    /// Whether the file that is linked is a test of the package in this directory, and so sees its other tests.
    pub fn tests(&self, directory: &str) -> bool {
        self.own.is_some_and(|own| own.is_test() && own.directory() == directory)
    }

    fn exported(&mut self, source: &'a Source<'a>, import: &'a Imported<'a>, name: Str) -> Operand<'a> {
        let key = (source.address(), std::ptr::from_ref(import).addr(), name);
        if let Some(&known) = self.names.get(&key) {
            return known;
        }
        let text = source.text(name);
        let operand = self.declared_in(source, import, text).unwrap_or_else(|| match import.package {
            Package::Own { .. } => Operand::UNKNOWN,
            _ => Operand::of_type(Ty::Library(self.arena.alloc((import.path, text)), false)),
        });
        self.names.insert(key, operand);
        operand
    }

    fn declared_in(&mut self, source: &Source, import: &Imported<'a>, name: &str) -> Option<Operand<'a>> {
        match import.package {
            Package::Own { name: package, directory, .. } => {
                let with_tests = source.is_test() && source.directory() == directory;
                self.choose(&self.model.globals(offers::global(package, "", name), directory, with_tests, self.arena))
            }
            Package::Stub(index) => self.declared_beside(self.model.stub(index, self.arena), "", name),
            Package::Library => None,
        }
    }

    fn dot_imported(&mut self, source: &'a Source<'a>, name: &str) -> Option<Operand<'a>> {
        let imports = source.imports.iter().filter(|import| import.name == "." && name.starts_with(char::is_uppercase));
        imports.into_iter().find_map(|import| self.declared_in(source, import, name))
    }

    fn predeclared(&mut self, name: &'a str) -> Operand<'a> {
        match name {
            "bool" | "string" | "int" | "int8" | "int16" | "int32" | "int64" | "uint" | "uint8" | "uint16"
            | "uint32" | "uint64" | "uintptr" | "float32" | "float64" | "complex64" | "complex128" | "comparable" => {
                Operand::of_type(Ty::Basic(name))
            }
            "byte" => Operand::of_type(Ty::Basic("uint8")),
            "rune" => Operand::of_type(Ty::Basic("int32")),
            "true" | "false" | "iota" | "nil" => {
                Operand { mode: Mode::Undeclared(name), ty: Ty::UNTYPED, target: None }
            }
            "any" | "error" => {
                let universe = self.model.stub(library::UNIVERSE, self.arena);
                self.declared_beside(universe, "", name).unwrap_or(Operand::UNKNOWN)
            }
            _ => Operand { mode: Mode::Undeclared(name), ty: Ty::Unknown, target: None },
        }
    }

    /// Of the declarations of one name, takes the one that is built together with the file that is linked.
    fn choose(&mut self, globals: &Globals<'a>) -> Option<Operand<'a>> {
        let (mut index, mut doubt) = (0, None);
        if globals.len() > 1 {
            let own = self.own;
            let build = self
                .build
                .get_or_insert_with(|| own.map_or_else(Build::plainest, |own| own.constraint().first_build()));
            let is_own = |source: &Source| own.is_some_and(|own| own.address() == source.address());
            let mut built = (0..globals.len()).filter(|&index| globals[index].0.constraint().admits(build));
            match (globals.iter().position(|global| is_own(global.0)), built.next(), built.next()) {
                (Some(only), ..) | (None, Some(only), None) => index = only,
                _ => doubt = Some("ambiguous-build"),
            }
        }
        let &(source, global) = globals.get(index)?;
        let others = globals.iter().enumerate().filter(|&(other, _)| other != index);
        let rivals: Vec<NodeId> = others.filter_map(|(_, it)| self.model.node(it.0, it.1.declaration)).collect();
        let (at, rivals) = (At(source, global.node), self.arena.alloc_slice_copy(&rivals));
        let is_function = matches!(at.node(), Node::Function { .. });
        let target = self.arena.alloc(Target { at, declaration: global.declaration, is_function, doubt, rivals });
        let operand = self.operand(at);
        Some(Operand { ty: if doubt.is_some() { Ty::Unknown } else { operand.ty }, target: Some(target), ..operand })
    }

    fn index(&mut self, at: At<'a>, arguments: List) -> Operand<'a> {
        let base = self.operand(at);
        let is_generic_function = base.target.is_some_and(|target| target.is_function);
        if !base.is_type() && !is_generic_function {
            return Operand::value(self.each(base.ty, 1));
        }
        let (operands, mut types) = (at.list(arguments), super::types::Types::new());
        for argument in operands {
            match self.operand(argument) {
                argument if argument.is_type() => types.push(argument.ty),
                // It is an element of a library's variable.
                _ if matches!(base.ty, Ty::Library(..)) => return Operand::value(Ty::Foreign),
                _ => types.push(Ty::Unknown),
            }
        }
        let ty = match (base.ty, base.target.map(|target| target.at)) {
            (Ty::Library(name, _), _) => Ty::Library(name, true),
            (ty, Some(alias)) if matches!(alias.node(), Node::Defined { is_alias: true, .. }) => {
                self.substitute(ty, self.bindings(alias, &types))
            }
            (Ty::Named(defined, _), _) => Ty::Named(defined, self.arena.alloc_slice_copy(&types)),
            (Ty::Shape(shape, _), _) if let Some(signature) = shape.0.unit.signature(shape.1) => {
                Ty::Shape(shape, self.arena.alloc_slice_fill_iter(shape.list(signature.type_parameters).zip(types)))
            }
            _ => Ty::Unknown,
        };
        Operand { ty, ..base }
    }

    /// The first or second value that a loop over a type gives. The second is also what an index gives.
    pub fn each(&mut self, over: Ty<'a>, index: u8) -> Ty<'a> {
        let mut underlying = self.underlying(over);
        if let Ty::Pointer(array) = underlying {
            underlying = self.underlying(*array);
        }
        match underlying {
            Ty::List(_) if index == 0 => Ty::Basic("int"),
            Ty::List(element) | Ty::Channel(element) => *element,
            Ty::Map(pair) => pair[usize::from(index)],
            Ty::Basic("string") => Ty::UNTYPED,
            Ty::Basic(_) => over,
            // An iterator hands its values to the function that it is given.
            Ty::Shape(..) => {
                let consumer = self.parameter(underlying, 0);
                self.parameter(consumer, index.into())
            }
            other => other.opaque_part(),
        }
    }

    fn parameter(&mut self, function: Ty<'a>, index: usize) -> Ty<'a> {
        let Ty::Shape(at, bindings) = self.underlying(function) else { return Ty::Unknown };
        let parameter = at.0.unit.signature(at.1).and_then(|signature| at.list(signature.parameters).nth(index));
        parameter.map_or(Ty::Unknown, |parameter| self.part(parameter, bindings))
    }
}

//! What the linker keeps of a Python file. Start at [`Module`].
//!
//! There are no statements and no local variables. A name stands for the expression that was last assigned to it, and
//! where ways meet, for [`Expr::Either`].

use std::ops::Index;

use forge_parse::{Body, DeclarationId, Str};
use forge_records::graph::{Location, Position};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Module {
    pub exprs: Vec<Expr>,
    pub lists: Vec<ExprId>,
    pub imports: Vec<Import>,
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    pub calls: Vec<Call>,
    pub mentions: Vec<Mention>,
    /// What its names stand for once it has run, sorted by their text.
    pub globals: Vec<Member>,
    /// Its `from … import *`.
    pub stars: Vec<ImportId>,
    /// Its `__all__`, if that is one list of literals.
    pub exported: Option<Vec<Str>>,
    /// Whether it marks its directory as a project, as `setup.py` does.
    pub is_project_script: bool,
}

impl Body for Module {
    const KIND: &'static str = "python";
}

macro_rules! tables {
    ($($id:ident => $table:ident: $row:ty),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $id(pub u32);

        impl Index<$id> for Module {
            type Output = $row;

            #[inline]
            fn index(&self, id: $id) -> &$row {
                &self.$table[id.0 as usize]
            }
        }
    )*};
}

tables! {
    ExprId => exprs: Expr,
    ImportId => imports: Import,
    FunctionId => functions: Function,
    ClassId => classes: Class,
    CallId => calls: Call
}

impl ExprId {
    pub const UNKNOWN: Self = Self(0);
    /// Also what stands where there is no annotation, default or result.
    pub const NONE: Self = Self(1);
    pub const PLAIN: Self = Self(2);
}

/// The start and length of a part of [`Module::lists`].
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct List(pub u32, pub u32);

impl Index<List> for Module {
    type Output = [ExprId];

    #[inline]
    fn index(&self, List(start, length): List) -> &[ExprId] {
        &self.lists[start as usize..][..length as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    Unknown,
    None,
    /// A number, or a string that is not kept.
    Plain,
    Bool(bool),
    Text(Str),
    /// The parts of an f-string.
    Joined(List),
    /// `template % values`.
    Formatted(ExprId, ExprId),
    /// A name of the module, of one that it imports with `*`, or of the language.
    Global(Str),
    Import(ImportId),
    Function(FunctionId),
    Class(ClassId),
    /// With what it returns.
    Lambda(ExprId),
    /// A variable of a module or a field of a class, with its value.
    Variable(DeclarationId, ExprId),
    Parameter(FunctionId, u16),
    /// With its bound.
    TypeParameter(ExprId),
    /// An annotation, and what is assigned under it anywhere.
    Typed(ExprId, ExprId),
    /// Something with a declared type, and what has just been assigned to it.
    Assigned(ExprId, ExprId),
    /// A value, classes, and whether it has been found to be an instance of one of them or of none.
    Narrowed(ExprId, ExprId, bool),
    Either(ExprId, ExprId),
    Attribute(ExprId, Str),
    Call(CallId),
    /// `super()` in a method.
    Super(FunctionId),
    Keyword(Str, ExprId),
    /// `*items` or `**entries`.
    Spread(ExprId),
    Subscript(ExprId, ExprId),
    Slice(ExprId),
    /// A list, a set or a generator.
    Sequence(List),
    Tuple(List),
    /// Keys and values in turn.
    Mapping(List),
    /// `a + b`, and a list after `append` or `extend`.
    Sum(ExprId, ExprId),
    /// `a | b`.
    Union(ExprId, ExprId),
    /// What a loop over the value gives.
    Element(ExprId),
    /// What unpacking or indexing the value gives at a place.
    Item(ExprId, u16),
    /// What `with` gives for the value.
    Entered(ExprId),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Member {
    pub name: Str,
    pub value: ExprId,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Import {
    /// With the dots that make it relative.
    pub module: Str,
    pub binds: Binds,
    /// Whether it stands under `if TYPE_CHECKING`.
    pub is_type_only: bool,
    pub position: Position,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binds {
    /// `import a.b as c`, and what binds no one name.
    Module,
    /// `import a.b`, which binds `a`.
    Top,
    Name(Str),
    /// An entry of `pytest_plugins`.
    Plugin,
}

#[derive(Serialize, Deserialize)]
pub struct Function {
    pub declaration: DeclarationId,
    pub class: Option<ClassId>,
    pub flavor: Flavor,
    pub is_generator: bool,
    pub is_context_manager: bool,
    pub is_overload: bool,
    /// The `@overload` that stands before it.
    pub overload: Option<FunctionId>,
    /// The name under which pytest knows it, if it is a fixture.
    pub fixture: Option<Str>,
    /// Each is a call, though it may be written without parentheses.
    pub decorators: List,
    pub parameters: Vec<Parameter>,
    pub annotation: ExprId,
    /// What it returns or, if it is a generator, yields.
    pub result: ExprId,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flavor {
    /// A function, or a static method.
    Free,
    Method,
    ClassMethod,
    Property,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Str,
    pub passing: Passing,
    pub annotation: ExprId,
    pub default: ExprId,
    pub has_default: bool,
    /// Where it stands, if pytest fills it from a fixture.
    pub fixture_at: Option<Position>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passing {
    ByPlace,
    ByName,
    /// `*args`.
    Rest,
    /// `**kwargs`.
    NamedRest,
}

#[derive(Serialize, Deserialize)]
pub struct Class {
    pub declaration: DeclarationId,
    pub decorators: List,
    pub bases: List,
    pub type_parameters: List,
    /// With what its methods assign to `self`, sorted by their text.
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Call {
    pub callee: ExprId,
    pub arguments: List,
    pub owner: Option<DeclarationId>,
    /// The callee's name, and the lines of the whole call.
    pub location: Location,
    /// In characters. It is 0 if the callee has no name.
    pub name_length: u32,
    /// Whether it is made as the module is imported.
    pub is_on_import: bool,
}

/// A use of a name that is no call.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Mention {
    pub expr: ExprId,
    pub role: Role,
    pub owner: Option<DeclarationId>,
    pub position: Position,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Value,
    /// It stands before a dot.
    Holder,
    Base,
    /// It is assigned to.
    Target,
    /// It is called, and so is no mention.
    Callee,
    /// A dotted name in a string, where a library takes that for code: in a setting, or as the target of a patch.
    Code,
    /// A dotted name in any other string.
    Text,
    /// The name of a fixture, which is unknown if it is computed.
    Fixture,
    /// What the name of a module starts with, in an import that is computed. A dot is the file's own package.
    ModulePrefix,
    /// Something whose members are reached by computed names. `None` stands for the module itself.
    Searched,
}

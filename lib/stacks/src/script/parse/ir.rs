//! What a script says, as flat tables. Statements and control flow are gone; what is left is where values and types
//! come from ([`Expr`], [`Binding`]) and where they are used ([`Call`], [`Use`]).

use std::ops::{Index, IndexMut};

use forge_parse::{DeclarationId, Str};
use forge_records::graph::{Location, Position};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Script {
    pub exprs: Vec<Expr>,
    /// The items of every [`Exprs`].
    pub lists: Vec<ExprId>,
    pub bindings: Vec<Binding>,
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    pub members: Vec<Member>,
    pub types: Vec<TypeDefinition>,
    /// A call comes after the calls in its callee and arguments.
    pub calls: Vec<Call>,
    pub uses: Vec<Use>,
    pub handed_urls: Vec<HandedUrl>,
    /// Each assignment's target and value, in source order.
    pub assignments: Vec<(ExprId, ExprId)>,
    /// See [`Self::tests_before`].
    pub branches: Vec<(CallId, Guard)>,
    /// See [`Self::decorators_of`].
    pub decorators: Vec<(ExprId, ExprId)>,
    /// See [`Self::context_of`].
    pub contexts: Vec<(ExprId, Context)>,
    pub imports: Vec<Import>,
    /// Sorted by name, each name once.
    pub exports: Vec<(Str, ExprId)>,
    /// The modules of `export * from`.
    pub star_exports: Vec<ImportId>,
    /// The value of `module.exports =` or `export =`.
    pub assigned_export: ExprId,
    /// What the file adds to the global scope.
    pub globals: Vec<(Str, ExprId)>,
    /// Each `declare module`, with its content as an object.
    pub ambient_modules: Vec<(ImportId, ExprId)>,
    /// A record comes after those inside it.
    pub routes: Vec<Route>,
    pub vue: Option<Box<super::vue::Vue>>,
    pub angular: Option<Box<super::angular::Angular>>,
}

/// An object with the shape of a router's record, or one that is made of the attributes of a `<Route>`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Route {
    pub record: ExprId,
    /// Located at its `path`.
    pub location: Location,
    /// Where its component is named.
    pub component_at: Position,
    /// The components whose tags are its `element`.
    pub tags: Exprs,
}

impl Script {
    /// The expression or, if it names a variable, that variable's first value.
    pub fn written(&self, expr: ExprId) -> Expr {
        if let Expr::Binding(binding) = self[expr] { self[self[binding].value] } else { self[expr] }
    }

    /// What the variable of a `for … of`, or the parameter of a callback such as that of `forEach`, goes over.
    pub fn looped_over(&self, item: ExprId) -> Option<ExprId> {
        if let Expr::Binding(binding) = self[item]
            && let BindingKind::Parameter(function, 0) = self[binding].kind
        {
            let Context::Argument(call, 0) = self.context_of(self[function].expr)? else { return None };
            return if let Expr::Member(source, _) = self[self[call].callee] { Some(source) } else { None };
        }
        if let Expr::Element(source) = self.written(item) { Some(source) } else { None }
    }

    /// The decorators of a class, a method's function or a parameter's binding.
    pub fn decorators_of(&self, target: ExprId) -> impl Iterator<Item = ExprId> {
        let start = self.decorators.partition_point(|&(decorated, _)| decorated < target);
        self.decorators[start..].iter().take_while(move |(decorated, _)| *decorated == target).map(|&(_, it)| it)
    }

    /// What must hold of the parameters around a call for it to run. Only calls that may send a request have any.
    pub fn tests_before(&self, call: CallId) -> impl Iterator<Item = Guard> {
        let start = self.branches.partition_point(|&(other, _)| other < call);
        self.branches[start..].iter().take_while(move |(other, _)| *other == call).map(|&(_, test)| test)
    }

    /// Where an expression stands, if it is or holds a function whose parameters take their types from there.
    pub fn context_of(&self, expr: ExprId) -> Option<Context> {
        self.contexts.binary_search_by_key(&expr, |&(expr, _)| expr).ok().map(|index| self.contexts[index].1)
    }

    /// The names that some expressions are made from, as far as a few steps show. A local leads on to its value.
    pub fn ingredients(&self, mut pending: Vec<ExprId>) -> impl Iterator<Item = BindingId> {
        const MOST_STEPS: usize = 48;
        let step = move || {
            match self[pending.pop()?] {
                Expr::Binding(it) => {
                    let is_variable = matches!(self[it].kind, BindingKind::Constant | BindingKind::Reassigned);
                    pending.extend((is_variable && !self[it].is_top_level).then_some(self[it].value));
                    return Some(Some(it));
                }
                Expr::Member(inner, _) | Expr::Cast(inner, _) | Expr::Narrowed(inner, _) => pending.push(inner),
                Expr::Joined(parts) | Expr::Either(parts) => pending.extend(self[parts].iter().take(MOST_STEPS).rev()),
                Expr::Object(members) => pending.extend(self[members].iter().take(MOST_STEPS).rev().map(|it| it.value)),
                Expr::Call(call) => {
                    pending.extend(self[self[call].arguments].iter().take(MOST_STEPS).rev());
                    pending.push(self[call].callee);
                }
                _ => {}
            }
            Some(None)
        };
        std::iter::from_fn(step).take(MOST_STEPS).flatten()
    }

    pub fn call_ids(&self) -> impl Iterator<Item = CallId> + use<> {
        (0..self.calls.len() as u32).map(CallId)
    }
}

/// Defines the index of a table of [`Script`].
macro_rules! id {
    ($name:ident, $table:ident, $row:ty) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl Index<$name> for Script {
            type Output = $row;

            #[inline]
            fn index(&self, id: $name) -> &$row {
                &self.$table[id.0 as usize]
            }
        }

        impl IndexMut<$name> for Script {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut $row {
                &mut self.$table[id.0 as usize]
            }
        }
    };
}

id!(ExprId, exprs, Expr);
id!(BindingId, bindings, Binding);
id!(FunctionId, functions, Function);
id!(ClassId, classes, Class);
id!(TypeId, types, TypeDefinition);
id!(CallId, calls, Call);
id!(ImportId, imports, Import);

/// Defines a run of rows of a table of [`Script`]: its start and its length.
macro_rules! run {
    ($name:ident, $table:ident, $row:ty) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32, pub u32);

        impl $name {
            pub fn is_empty(self) -> bool {
                self.1 == 0
            }
        }

        impl Index<$name> for Script {
            type Output = [$row];

            #[inline]
            fn index(&self, $name(start, length): $name) -> &[$row] {
                &self.$table[start as usize..(start + length) as usize]
            }
        }
    };
}

run!(Exprs, lists, ExprId);
run!(Members, members, Member);
run!(Bindings, bindings, Binding);

impl Bindings {
    pub fn ids(self) -> impl ExactSizeIterator<Item = BindingId> {
        (self.0..self.0 + self.1).map(BindingId)
    }
}

/// Defines a row that is written as an array, since a stream would otherwise be mostly field names.
macro_rules! row {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                ($(self.$field,)*).serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            #[inline]
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <($($type,)*)>::deserialize(deserializer).map(|($($field,)*)| Self { $($field,)* })
            }
        }
    };
}
pub(super) use row;

impl ExprId {
    /// Stands for an absent part, such as a missing annotation.
    pub const NONE: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);
    pub const PRIMITIVE: Self = Self(2);
    pub const NOTHING: Self = Self(3);
    /// The rows that every script starts with.
    pub(super) const FIXED: [Expr; 4] = [Expr::Unknown, Expr::Unknown, Expr::Primitive, Expr::Nothing];

    pub fn is_some(self) -> bool {
        self != Self::NONE
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }
}

/// An expression or a type. Both evaluate to the same kind of value, so `typeof x` is just `x`, and a type literal
/// is an object. An expression has no position: equal names, literals and member accesses share one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    /// `any`, and whatever is not modelled.
    Unknown,
    /// Some string, number or boolean. String literals that linking cannot need, or that may be secret, are this.
    Primitive,
    /// `null`, `undefined`, `void` and `never`.
    Nothing,
    String(Str),
    /// A whole number below 65,536, which is enough for indexes and ports.
    Number(u16),
    Boolean(bool),
    /// The pattern of a regular expression that starts with `^`.
    Regex(Str),
    /// A template, or operands joined by `+`.
    Joined(Exprs),
    Binding(BindingId),
    /// A name that the file does not declare. `import.meta` is one too.
    Unbound(Str),
    /// A named export of a module. The default export is named `default`.
    Import(ImportId, Str),
    /// A module as a whole, as `require` or `import * as` gives it.
    Module(ImportId),
    Member(ExprId, Str),
    /// `a[b]`, where `b` is not a string literal.
    Index(ExprId, ExprId),
    /// What iterating over the expression gives.
    Element(ExprId),
    Call(CallId),
    Await(ExprId),
    /// A promise of the expression.
    Promise(ExprId),
    Function(FunctionId),
    /// A class as a value, which has the static members.
    Class(ClassId),
    /// An instance of a class or interface.
    Instance(ClassId),
    /// `super` in an instance member of the class.
    Super(ClassId),
    /// `this` in a method of the object literal.
    This(ExprId),
    /// An object literal, type literal, enum or namespace.
    Object(Members),
    /// An array literal or tuple type.
    Array(Exprs),
    /// `...a`, in an array or among arguments.
    Spread(ExprId),
    /// One of several: the branches of `?:`, the operands of `||` and `??`, or a union type.
    Either(Exprs),
    /// All of several: an intersection type, overloads or merged declarations.
    All(Exprs),
    /// A value and the type that it is asserted to have.
    Cast(ExprId, ExprId),
    /// A value and a condition whose outcome is known for it.
    Narrowed(ExprId, Guard),
    /// A type's name, which is a binding, unbound name or member, with its type arguments.
    Type(ExprId, Exprs),
    ArrayOf(ExprId),
    KeyOf(ExprId),
    /// `{ [binding in keys]: template }`.
    Mapped(BindingId, ExprId, ExprId),
    /// The four parts of `a extends b ? c : d`, then the bindings that `b` infers.
    Conditional(Exprs),
    /// The return type `parameter is Type`, with the parameter's index.
    Predicate(u16, ExprId),
}

/// A condition, and whether it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Guard(pub Condition, pub bool);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Condition {
    InstanceOf(ExprId),
    /// The value was the first argument of this call, which returned true.
    Passed(CallId),
    /// The value's member has this string.
    Tagged(Str, Str),
    /// The value is read in a Vue template, where a ref stands for what it holds.
    Unwrapped,
    /// The value is a reassigned variable, which holds this where it is read.
    Holds(ExprId),
    /// The value comes from a branch on whether this parameter, or part of one, is true.
    Truthy(ExprId),
    /// The value comes from a branch on whether this parameter, or part of one, equals this literal.
    Equal(ExprId, ExprId),
    /// The value comes from a branch on whether this parameter, or part of one, is a string.
    Text(ExprId),
}

impl Condition {
    /// Whether it tells which branch a value comes from, and nothing of the value.
    pub fn is_of_branch(self) -> bool {
        matches!(self, Self::Truthy(_) | Self::Equal(..) | Self::Text(_))
    }
}

row! {
    /// A name in a scope. Destructuring is spelled out, so in `const { a } = b` the value of `a` is `b.a`.
    Binding {
        name: Str,
        kind: BindingKind,
        /// Whether its value is the same for every call of the functions in the file.
        is_top_level: bool,
        /// The declared type, or a type parameter's constraint.
        annotation: ExprId,
        /// The initial value or default. A variable that has none gets all that is assigned to it.
        value: ExprId,
        declaration: Option<DeclarationId>,
        /// What the name means as a type.
        as_type: Option<TypeId>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindingKind {
    /// It keeps its first value.
    #[default]
    Constant,
    Reassigned,
    /// With its index. A parameter that is a pattern has a binding without a name.
    Parameter(FunctionId, u16),
    TypeParameter,
    /// `this` in a class or interface.
    This,
}

row! {
    /// A function, method, signature or function type.
    Function {
        expr: ExprId,
        declaration: Option<DeclarationId>,
        type_parameters: Bindings,
        parameters: Bindings,
        /// How many arguments a call must have.
        required: u16,
        has_rest: bool,
        is_async: bool,
        /// The declared return type.
        annotation: ExprId,
        returned: Exprs,
    }
}

row! {
    /// A class or interface.
    Class {
        expr: ExprId,
        declaration: Option<DeclarationId>,
        is_interface: bool,
        type_parameters: Bindings,
        this: BindingId,
        /// The value that a class extends.
        base: ExprId,
        base_arguments: Exprs,
        /// The types that a class implements or an interface extends.
        supertypes: Exprs,
        members: Members,
    }
}

row! {
    Member {
        name: Str,
        kind: MemberKind,
        is_static: bool,
        is_optional: bool,
        annotation: ExprId,
        value: ExprId,
        declaration: Option<DeclarationId>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MemberKind {
    /// A field, property or method.
    #[default]
    Property,
    /// A field that a subclass only assigns to, so a declaration in its base class comes first.
    Assigned,
    /// Its value is the function.
    Getter,
    Setter,
    Spread,
    /// With its key.
    Computed(ExprId),
    /// An index signature.
    Index,
    /// A call signature.
    Call,
    /// A constructor or construct signature.
    Construct,
}

row! {
    /// A class, interface, enum or alias, as a type.
    TypeDefinition {
        declaration: Option<DeclarationId>,
        parameters: Bindings,
        body: ExprId,
        /// An earlier declaration of the same name, which this one merges with.
        merged: Option<TypeId>,
    }
}

row! {
    Call {
        kind: CallKind,
        callee: ExprId,
        arguments: Exprs,
        type_arguments: Exprs,
        owner: Option<DeclarationId>,
        /// The line and column of the callee's name, and the first and last line of the call.
        place: [u32; 4],
    }
}

impl Call {
    pub fn location(&self) -> Location {
        let [line, column, start_line, end_line] = self.place;
        Location { line, column, start_line, end_line }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallKind {
    #[default]
    Call,
    /// `new`, or `super(…)`.
    New,
    /// A component's tag. Its one argument is the object of its attributes.
    Tag,
    /// A call that only tells a mock what to expect.
    Stub,
}

row! {
    /// A name that is used other than as a callee.
    Use {
        kind: UseKind,
        expr: ExprId,
        owner: Option<DeclarationId>,
        line: u32,
        column: u32,
    }
}

row! {
    /// A URL in an attribute or an option, which the browser or some other code may request.
    HandedUrl {
        kind: Handing,
        /// That of the attribute or option.
        name: Str,
        url: ExprId,
        method: ExprId,
        owner: Option<DeclarationId>,
        line: u32,
        column: u32,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Handing {
    /// The `action` of a form, which is got unless its method says otherwise.
    Form,
    /// The `action` of an uploader, which is posted.
    Upload,
    /// Its name, or that of what holds it, speaks of a request.
    Named,
    /// It may as well be a link to a page.
    #[default]
    Vague,
}

impl Use {
    pub fn position(&self) -> Position {
        Position { line: self.line, column: self.column }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum UseKind {
    #[default]
    Value,
    /// Called if it is a function: the receiver of `call` or `apply`, or a decorator without arguments.
    Applied,
    Type,
    ExtendsClass,
    ExtendsType,
    Implements,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Context {
    Argument(CallId, u16),
    /// It has this type, or is assigned to this target.
    Like(ExprId),
    /// It is this member of this object.
    Member(ExprId, Str),
    /// It is an element of this array.
    Element(ExprId),
    Returned(FunctionId),
}

row! {
    /// A module specifier in the source.
    Import {
        kind: ImportKind,
        specifier: Str,
        line: u32,
        column: u32,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImportKind {
    /// `import`, `export … from`, `import()`, or a module that a test mocks.
    #[default]
    Import,
    Require,
    TypeOnly,
    /// `declare module`, which loads nothing.
    Ambient,
    /// `new URL(specifier, import.meta.url)`, which may name a directory too.
    Url,
    /// A pattern of `import.meta.glob`, with a line for each negated one, or an `import()` of a template.
    Glob,
    /// `import()` or `require` of something that is known only at run time. The specifier is empty.
    Computed,
}

//! What a Java file says, as flat tables. Locals, type variables and local classes are already bound to their
//! declarations; every other name is left for the linker, since inheritance can bring it from another file.

use std::ops::{BitOr, Index, Range};

use forge_parse::{Body, DeclarationId, Str};
use forge_records::graph::Position;
use serde::{Deserialize, Serialize};

/// Defines the rows of the tables, which are all small and plain.
macro_rules! rows {
    ($($row:item)*) => {
        $(#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)] $row)*
    };
}

/// Defines the number of a row, which indexes its [`Unit`].
macro_rules! ids {
    ($($id:ident: $table:ident[$row:ty],)*) => {$(
        rows!(pub struct $id(pub u32););

        impl $id {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Unit {
            type Output = $row;

            #[inline]
            fn index(&self, id: $id) -> &$row {
                &self.$table[id.index()]
            }
        }
    )*};
}

/// A compilation unit.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    pub package: Str,
    pub imports: Vec<Import>,
    /// A class comes before those inside it.
    pub classes: Vec<Class>,
    pub methods: Vec<Method>,
    pub fields: Vec<Field>,
    pub type_variables: Vec<TypeVariable>,
    pub annotations: Vec<Annotation>,
    pub annotation_values: Vec<(Str, ExpressionId)>,
    /// A type comes after its parts.
    pub types: Vec<Type>,
    pub type_lists: Vec<TypeId>,
    pub type_uses: Vec<TypeUse>,
    /// Code comes before that of the classes inside it, which may use its locals.
    pub code: Vec<Code>,
    pub locals: Vec<Local>,
    /// An expression comes after its parts.
    pub expressions: Vec<Expression>,
    pub expression_lists: Vec<ExpressionId>,
    pub calls: Vec<Call>,
}

ids! {
    ClassIndex: classes[Class],
    TypeId: types[Type],
    LocalId: locals[Local],
    ExpressionId: expressions[Expression],
    CallId: calls[Call],
}

rows! {
    /// The first row and the number of rows.
    #[derive(Default)]
    pub struct Rows(pub u32, pub u32);

    /// The dotted name without any `.*`, and where its last part stands.
    pub struct Import(pub ImportKind, pub Str, pub Position);

    pub enum ImportKind { Type, Types, StaticMember, StaticMembers }

    #[derive(Default)]
    #[serde(transparent)]
    pub struct Modifiers(pub u16);

    #[serde(rename_all = "camelCase")]
    pub struct Class {
        pub kind: ClassKind,
        /// An anonymous class has no declaration and an empty name.
        pub name: Str,
        pub declaration: Option<DeclarationId>,
        pub outer: Option<ClassIndex>,
        pub modifiers: Modifiers,
        pub annotations: Rows,
        pub type_variables: Rows,
        /// Rows of `type_uses`, with the superclass first.
        pub supertypes: Rows,
        pub methods: Rows,
        pub fields: Rows,
    }

    pub enum ClassKind { Class, Interface, Enum, Record, Annotation }

    #[serde(rename_all = "camelCase")]
    pub struct Method {
        pub declaration: DeclarationId,
        pub modifiers: Modifiers,
        pub annotations: Rows,
        pub type_variables: Rows,
        /// Rows of `type_lists`.
        pub parameters: Rows,
        /// `None` for a constructor.
        pub returns: Option<TypeId>,
        /// What the method's only `return` gives, or an annotation element's default.
        pub result: Option<ExpressionId>,
        pub url_parameter: Option<UrlParameter>,
    }

    /// A parameter whose name says that it holds a URL: its local, and its place. The locals of the others are beside it.
    pub struct UrlParameter(pub LocalId, pub u8);

    /// A field, an enum constant or a record component.
    pub struct Field {
        pub declaration: DeclarationId,
        pub modifiers: Modifiers,
        pub annotations: Rows,
        pub declared: TypeId,
        /// The initial value or, without one, the only value that its class assigns.
        pub value: Option<ExpressionId>,
    }

    /// The bounds, as rows of `type_lists`.
    pub struct TypeVariable(pub Rows);

    /// The annotation's type, and its rows of `annotation_values`.
    pub struct Annotation(pub TypeId, pub Rows);

    #[derive(PartialOrd, Ord, strum::EnumString)]
    #[strum(serialize_all = "lowercase")]
    pub enum Primitive { Byte, Short, Char, Int, Long, Float, Double, Boolean, Void }

    pub enum Type {
        /// What a syntax error hides.
        Unknown,
        Primitive(Primitive),
        /// A simple or dotted name, and the class in whose body it stands.
        Named(Str, Option<ClassIndex>),
        Class(ClassIndex),
        /// A row of `type_variables`.
        Variable(u32),
        /// With rows of `type_lists`, of which `<>` has none.
        Generic(TypeId, Rows),
        Array(TypeId),
        /// `?`. A `? extends T` is written as `T`.
        Wildcard,
        /// `? super T`.
        Super(TypeId),
    }

    /// A type's name in the source, and the declaration that the use belongs to.
    pub struct TypeUse(pub TypeId, pub Role, pub Option<DeclarationId>, pub Position);

    pub enum Role {
        Mention,
        Extends,
        Implements,
        /// What an anonymous class derives from, whose use is its `new`.
        Anonymous,
    }

    /// The outermost expressions of a method, an initializer or some annotations, in order. The statements around
    /// them are left out, since they decide no type.
    pub struct Code(pub ClassIndex, pub Option<DeclarationId>, pub Rows);

    /// A local variable or parameter: its type if that is written, and where its value comes from.
    pub struct Local(pub Option<TypeId>, pub Origin);

    pub enum Origin {
        Unknown,
        Value(ExpressionId),
        /// The first of several values.
        FirstValue(ExpressionId),
        /// The variable of an enhanced `for`.
        ElementOf(ExpressionId),
        /// A part of a record pattern, by its place.
        ComponentOf(TypeId, u32),
        /// A parameter, with its rows of `annotations`.
        Parameter(Rows),
    }

    /// All [`Rows`] here are of `expression_lists` unless stated.
    pub enum Expression {
        Unknown,
        Null,
        True,
        Primitive(Primitive),
        /// A string whose text is not kept.
        String,
        /// A string that may be part of a URL.
        Text(Str),
        Local(LocalId),
        /// A field, a type or the start of a package's name.
        Name(Str, Position),
        Select(ExpressionId, Str, Position),
        /// With the type that qualifies it.
        This(Option<TypeId>),
        Super(Option<TypeId>),
        /// The left side of a method reference.
        Type(TypeId),
        ClassLiteral(TypeId),
        Call(CallId),
        /// `new`, with the anonymous class if there is one. The call has no name.
        New(TypeId, CallId, Option<ClassIndex>),
        /// `this(…)` or `super(…)`, which is the call's receiver.
        Delegate(CallId),
        /// Rows of `locals`, then the body's outermost expressions.
        Lambda(Rows, Rows, LambdaShape),
        /// The name is `new` for a constructor.
        MethodReference(ExpressionId, Str, Position),
        /// A cast, or a value whose declaration says what type it must have.
        Typed(TypeId, ExpressionId),
        Index(ExpressionId, ExpressionId),
        /// The elements of an array initializer, or the lengths of a new array.
        Elements(Rows),
        /// The last of the `Elements` that a nested annotation is, with its rows of `annotation_values`.
        Annotation(Rows),
        Assign(ExpressionId, ExpressionId),
        Operation(Operator, Rows),
        /// A `switch` or `?:`, whose value is that of one [`Expression::Result`] among these.
        Choice(Rows),
        /// A value of the lambda or choice that lists it.
        Result(ExpressionId),
        /// A plain name as a label, after the selector of its switch.
        Case(ExpressionId, Str, Position),
    }

    pub enum LambdaShape { Value, Void, Either }

    pub enum Operator {
        Add,
        /// The operands' promoted type.
        Arithmetic,
        /// The first operand's promoted type.
        Shift,
        /// The first operand's type.
        Update,
        Test,
    }

    #[serde(rename_all = "camelCase")]
    pub struct Call {
        pub receiver: Option<ExpressionId>,
        pub name: Str,
        /// Rows of `type_lists`.
        pub type_arguments: Rows,
        pub arguments: Rows,
        pub at: Position,
        pub end_line: u32,
    }
}

impl Unit {
    #[inline]
    pub fn list(&self, rows: Rows) -> &[ExpressionId] {
        rows.of(&self.expression_lists)
    }

    /// The call that an expression is, looking through casts.
    pub fn call(&self, id: ExpressionId) -> Option<&Call> {
        match self[self.untyped(id)] {
            Expression::Call(call) => Some(&self[call]),
            _ => None,
        }
    }

    /// The expression inside any casts.
    pub fn untyped(&self, mut id: ExpressionId) -> ExpressionId {
        while let Expression::Typed(_, inner) = self[id] {
            id = inner;
        }
        id
    }

    /// Visits the expressions directly inside one.
    pub fn each_part(&self, id: ExpressionId, mut visit: impl FnMut(ExpressionId)) {
        use Expression::*;
        match self[id] {
            Select(part, ..) | MethodReference(part, ..) | Typed(_, part) | Result(part) => visit(part),
            Index(first, second) | Assign(first, second) => [first, second].into_iter().for_each(visit),
            Lambda(_, parts, _) | Elements(parts) | Operation(_, parts) | Choice(parts) => {
                self.list(parts).iter().copied().for_each(visit);
            }
            Call(call) | New(_, call, _) | Delegate(call) => {
                self[call].receiver.iter().chain(self.list(self[call].arguments)).copied().for_each(visit);
            }
            _ => {}
        }
    }
}

impl Rows {
    /// Appends `rows` to `table`.
    pub fn append<T>(table: &mut Vec<T>, rows: impl IntoIterator<Item = T>) -> Self {
        let start = table.len();
        table.extend(rows);
        Self::since(start, table)
    }

    /// The rows that `table` has gained since it had `start` of them.
    pub fn since<T>(start: usize, table: &[T]) -> Self {
        // An empty range at 0 is the shortest to store.
        if start == table.len() { Self::default() } else { Self(start as u32, (table.len() - start) as u32) }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.0 as usize..(self.0 + self.1) as usize
    }

    #[inline]
    pub fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.range()]
    }
}

impl Modifiers {
    pub const NONE: Self = Self(0);
    pub const PUBLIC: Self = Self(1);
    pub const STATIC: Self = Self(1 << 1);
    pub const PRIVATE: Self = Self(1 << 2);
    pub const FINAL: Self = Self(1 << 3);
    pub const PROTECTED: Self = Self(1 << 4);
    pub const ABSTRACT: Self = Self(1 << 5);
    pub const VARARGS: Self = Self(1 << 6);
    /// A field whose declaration gives it a value.
    pub const INITIALIZED: Self = Self(1 << 7);
    /// A class that is no member of the one around it.
    pub const LOCAL: Self = Self(1 << 8);

    /// Whether any of `others` is set.
    #[inline]
    pub fn has(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Modifiers {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Body for Unit {
    const KIND: &'static str = "java";
}

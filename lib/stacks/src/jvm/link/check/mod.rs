//! Gives each expression of a file its type, and each use its edge. Every expression is looked at once: a lambda
//! waits until its call has chosen a method, and the choice never depends on a lambda's body.

mod calls;
mod functions;
mod inference;
mod overloads;

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, NodeId, Position};

use super::model::{Arena, ClassId, Field, Method, Model, Source, Ty};
use crate::jvm::parse::java::{
    Code, Expression, ExpressionId, Local, LocalId, Operator, Origin, Primitive, Rows, Unit,
};

/// What is known of each expression of a file, for the adapters of frameworks.
pub struct Checked<'a> {
    pub types: Vec<Ty<'a>>,
    /// The method that a call or a method reference is of.
    pub targets: Vec<Option<&'a Method<'a>>>,
    pub senders: Vec<Sender>,
    /// The calls that may publish an event or a message, or bind a queue.
    pub publishers: Vec<Sender>,
}

/// A call that may send an HTTP request.
pub struct Sender {
    pub id: ExpressionId,
    pub class: ClassId,
    pub owner: NodeId,
}

pub fn check<'a>(model: &Model<'a>, source: &Source<'a>, arena: &Arena<'a>, fragment: &mut Fragment) -> Checked<'a> {
    let unit = source.unit;
    let count = unit.expressions.len();
    let mut checker = Checker {
        model,
        source,
        unit,
        written: model.types(source),
        arena,
        fragment,
        class: ClassId::OBJECT,
        owner: source.file.node(),
        parameters: vec![Ty::Unknown; unit.locals.len()],
        stubbed: None,
        checked: Checked {
            types: vec![Ty::Unknown; count],
            targets: vec![None; count],
            senders: Vec::new(),
            publishers: Vec::new(),
        },
    };
    for &Code(class, owner, expressions) in &unit.code {
        (checker.class, checker.owner) = (source.class(class), model.repository.owner(source.file, owner));
        checker.all(expressions, Ty::Free);
    }
    checker.checked
}

struct Checker<'c, 'a, 'f> {
    model: &'c Model<'a>,
    source: &'c Source<'a>,
    unit: &'a Unit,
    /// The meaning of each type in the source.
    written: &'a [Ty<'a>],
    arena: &'c Arena<'a>,
    fragment: &'c mut Fragment<'f>,
    class: ClassId,
    owner: NodeId,
    /// For each local that is a lambda's parameter, its type.
    parameters: Vec<Ty<'a>>,
    /// A call that only tells a mock what to do.
    stubbed: Option<ExpressionId>,
    checked: Checked<'a>,
}

/// What can stand before a dot.
#[derive(Clone, Copy)]
enum Meaning<'a> {
    Value(Ty<'a>),
    Type(Ty<'a>),
    /// A package, or something from a library that is not known.
    Other,
}

impl<'a> Meaning<'a> {
    fn ty(self) -> Ty<'a> {
        match self {
            Self::Value(ty) | Self::Type(ty) => ty,
            Self::Other => Ty::External,
        }
    }
}

impl<'a> Checker<'_, 'a, '_> {
    /// Checks a list, and gives what its results have in common.
    fn all(&mut self, list: Rows, expected: Ty<'a>) -> Ty<'a> {
        let mut common = Ty::Free;
        for &id in self.unit.list(list) {
            if let Expression::Result(value) = self.unit[id] {
                let ty = self.value(value, expected);
                common = match (common, ty) {
                    (Ty::Primitive(_), _) | (_, Ty::Primitive(_)) if let Some(both) = self.promoted(common, ty) => both,
                    _ => self.model.common(common, ty, self.arena),
                };
            } else {
                self.value(id, Ty::Free);
            }
        }
        common
    }

    /// The type of an expression. `expected` is [`Ty::Free`] where nothing is.
    fn value(&mut self, id: ExpressionId, expected: Ty<'a>) -> Ty<'a> {
        let model = self.model;
        let ty = match self.unit[id] {
            Expression::Unknown | Expression::Annotation(_) => Ty::Unknown,
            Expression::Null => Ty::Null,
            Expression::True => Ty::Primitive(Primitive::Boolean),
            Expression::Primitive(primitive) => Ty::Primitive(primitive),
            Expression::String | Expression::Text(_) => Ty::raw(model.library.known.string),
            Expression::Local(local) => self.local(local),
            Expression::Name(..) | Expression::Select(..) | Expression::Type(_) => match self.meaning(id) {
                Meaning::Type(Ty::Foreign { .. }) => Ty::External,
                meaning => meaning.ty(),
            },
            Expression::This(qualifier) => {
                let class = qualifier.map_or(Some(self.class), |it| self.written[it.index()].class());
                class.map_or(Ty::Unknown, |class| model.own_type(class))
            }
            Expression::Super(None) => model.superclass(self.class, self.arena),
            Expression::Super(Some(qualifier)) => match self.written[qualifier.index()] {
                Ty::Class(class, _) if !model[class].is_interface => model.superclass(class, self.arena),
                Ty::Class(interface, _) => Ty::Class(
                    interface,
                    model.arguments_as(model.own_type(self.class), interface, self.arena).unwrap_or_default(),
                ),
                other => other,
            },
            Expression::ClassLiteral(of) => self.class_of(model.boxed(self.written[of.index()])),
            Expression::Call(call) => self.call(id, &self.unit[call], expected),
            Expression::New(created, call, class) => self.creation(id, created, &self.unit[call], class, expected),
            Expression::Delegate(call) => self.delegation(id, &self.unit[call]),
            Expression::Lambda(..) | Expression::MethodReference(..) => self.function_alone(id, expected),
            Expression::Typed(ty, inner) => {
                self.value(inner, self.written[ty.index()]);
                self.written[ty.index()]
            }
            Expression::Index(array, index) => {
                let array = self.value(array, Ty::Free);
                self.value(index, Ty::Free);
                array.element().unwrap_or(if array.is_unknown() { array } else { Ty::Unknown })
            }
            Expression::Elements(elements) => {
                for &element in self.unit.list(elements) {
                    self.value(element, expected.element().unwrap_or(Ty::Free));
                }
                expected
            }
            Expression::Assign(target, value) => {
                let target = self.value(target, Ty::Free);
                self.value(value, target);
                target
            }
            Expression::Operation(operator, operands) => self.operation(operator, operands),
            Expression::Choice(parts) => self.all(parts, expected),
            Expression::Result(value) => self.value(value, expected),
            Expression::Case(selector, name, at) => {
                let (selector, name) = (self.checked.types[selector.index()], self.source.text(name));
                let is_enum = selector.class().is_some_and(|it| model.inherits(it, model.library.known.enumeration));
                let constant = match is_enum || selector.is_unknown() {
                    true => model.field(selector, name, self.class, self.arena),
                    false => model.field_in_scope(self.source, self.class, name, self.arena),
                };
                constant.map_or(selector, |constant| self.use_field(constant, at).ty())
            }
        };
        self.checked.types[id.index()] = ty;
        ty
    }

    fn class_of(&self, ty: Ty<'a>) -> Ty<'a> {
        Ty::Class(self.model.library.known.class, self.arena.alloc([ty]))
    }

    fn local(&self, id: LocalId) -> Ty<'a> {
        let Local(declared, origin) = self.unit[id];
        if let Some(declared) = declared {
            return self.written[declared.index()];
        }
        match origin {
            Origin::Value(value) | Origin::FirstValue(value) => match self.checked.types[value.index()] {
                Ty::Free => Ty::OBJECT,
                ty => ty,
            },
            Origin::ElementOf(values) => {
                let (values, iterable) = (self.checked.types[values.index()], self.model.library.known.iterable);
                let iterated = || self.model.arguments_as(values, iterable, self.arena)?.first().copied();
                values.element().or_else(iterated).unwrap_or(self.out_of(values))
            }
            Origin::ComponentOf(record, index) => {
                let record = self.written[record.index()];
                let component = record.class().and_then(|class| self.model.components(class).nth(index as usize));
                let seen = component.and_then(|it| self.model.field(record, it.name, self.class, self.arena));
                seen.map_or(Ty::Unknown, |(_, ty)| ty)
            }
            Origin::Unknown | Origin::Parameter(_) => self.parameters[id.index()],
        }
    }

    /// The type of what a library makes from a value of this type.
    fn out_of(&self, ty: Ty<'a>) -> Ty<'a> {
        if self.model.carries(ty) { Ty::Unknown } else { Ty::External }
    }

    fn meaning(&mut self, id: ExpressionId) -> Meaning<'a> {
        let model = self.model;
        let meaning = match self.unit[id] {
            Expression::Type(ty) => Meaning::Type(self.written[ty.index()]),
            Expression::Name(name, at) => {
                let name = self.source.text(name);
                match model.field_in_scope(self.source, self.class, name, self.arena) {
                    Some(field) => self.use_field(field, at),
                    None => self.use_type(model.simple(self.source, Some(self.class), name), at),
                }
            }
            Expression::Select(holder, name, at) => match (self.meaning(holder), self.source.text(name)) {
                (Meaning::Other, name) if name.starts_with(char::is_uppercase) => {
                    self.use_type(self.source.dotted(id).and_then(|name| model.qualified(self.source.file, &name)), at)
                }
                (Meaning::Other, _) => Meaning::Other,
                (Meaning::Value(Ty::Array(_)), _) => Meaning::Value(Ty::Primitive(Primitive::Int)),
                (holder, name) => match (model.field(holder.ty(), name, self.class, self.arena), holder) {
                    (Some(field), _) => self.use_field(field, at),
                    (None, Meaning::Type(outer)) => self.use_type(model.member_type(outer, name), at),
                    (None, _) => Meaning::Value(self.out_of(holder.ty())),
                },
            },
            _ => return Meaning::Value(self.value(id, Ty::Free)),
        };
        self.checked.types[id.index()] = meaning.ty();
        meaning
    }

    fn use_field(&mut self, (field, ty): (&Field<'a>, Ty<'a>), at: Position) -> Meaning<'a> {
        self.edge(EdgeKind::References, field.node, at);
        Meaning::Value(ty)
    }

    fn use_type(&mut self, ty: Option<Ty<'a>>, at: Position) -> Meaning<'a> {
        self.edge(EdgeKind::References, ty.and_then(Ty::class).and_then(|class| self.model.node(class)), at);
        ty.map_or(Meaning::Other, Meaning::Type)
    }

    #[inline]
    fn edge(&mut self, kind: EdgeKind, to: Option<NodeId>, at: Position) {
        if let Some(to) = to {
            self.fragment.edge(kind, self.owner, to, at, Evidence::RESOLVED);
        }
    }

    fn operation(&mut self, operator: Operator, operands: Rows) -> Ty<'a> {
        let mut types = [Ty::Primitive(Primitive::Int); 2];
        for (ty, &operand) in types.iter_mut().zip(self.unit.list(operands)) {
            *ty = self.value(operand, Ty::Free);
        }
        let [first, second] = types;
        let (string, int) = (self.model.library.known.string, Ty::Primitive(Primitive::Int));
        let promoted = |a, b| self.promoted(a, b).map(|both| self.promoted(both, int).unwrap_or(both));
        match operator {
            Operator::Test => Ty::Primitive(Primitive::Boolean),
            Operator::Update => first,
            Operator::Add if types.iter().any(|ty| ty.class() == Some(string)) => Ty::raw(string),
            Operator::Shift => promoted(first, int).unwrap_or(Ty::External),
            Operator::Add | Operator::Arithmetic => promoted(first, second).unwrap_or(Ty::External),
        }
    }

    /// The wider of two numbers, or the type of two booleans.
    fn promoted(&self, a: Ty<'a>, b: Ty<'a>) -> Option<Ty<'a>> {
        let (a, b) = (self.model.unboxed(a)?, self.model.unboxed(b)?);
        (a == b || a.max(b) <= Primitive::Double).then_some(Ty::Primitive(a.max(b)))
    }
}

//! Types, type parameters, modifiers and annotations.

use smallvec::SmallVec;

use super::{literals::Keep, syntax::*, *};

impl<'a> Reader<'_, 'a> {
    pub(super) fn add_type(&mut self, row: Type) -> TypeId {
        *self.known_types.entry(row).or_insert_with(|| {
            self.unit.types.push(row);
            TypeId(self.unit.types.len() as u32 - 1)
        })
    }

    /// Reads a type, and records each name in it as a use.
    pub(super) fn mention(&mut self, node: Option<Node>) -> TypeId {
        let Some(node) = node else { return self.add_type(Type::Unknown) };
        let (id, at) = self.unrecorded(node);
        if let Some(at) = at {
            self.unit.type_uses.push(TypeUse(id, Role::Mention, self.place.owner, at));
        }
        id
    }

    /// Reads a type without recording its own name, and says where that stands if it may be a class's.
    pub(super) fn unrecorded(&mut self, node: Node) -> (TypeId, Option<Position>) {
        let (row, at) = match node.kind() {
            Kind::PrimitiveType => (self.text(node).parse().map_or(Type::Unknown, Type::Primitive), None),
            Kind::TypeIdentifier | Kind::Identifier => {
                let name = self.name(node);
                let row = self.type_names.get(name).unwrap_or(Type::Named(name, self.place.class));
                (row, (!matches!(row, Type::Variable(_))).then(|| self.position(node)))
            }
            Kind::ScopedIdentifier => {
                (Type::Named(self.builder.intern(&self.dotted(node)), self.place.class), Some(self.position(node)))
            }
            Kind::ScopedTypeIdentifier | Kind::FieldAccess => {
                let name = self.builder.intern(&self.qualified_name(node));
                (Type::Named(name, self.place.class), node.children().last().map(|last| self.position(last)))
            }
            Kind::GenericType if let Some(name) = node.first() => {
                let (raw, at) = self.unrecorded(name);
                (Type::Generic(raw, self.type_arguments(node)), at)
            }
            Kind::ArrayType => {
                let element = self.mention(node.first());
                return (self.with_dimensions(element, node), None);
            }
            Kind::AnnotatedType if let Some(inner) = node.types().next() => return self.unrecorded(inner),
            Kind::Wildcard => match node.types().next() {
                Some(bound) if node.child(Kind::Super).is_some() => (Type::Super(self.mention(Some(bound))), None),
                Some(bound) if self.text(bound) != "Object" => return self.unrecorded(bound),
                _ => (Type::Wildcard, None),
            },
            _ => (Type::Unknown, None),
        };
        (self.add_type(row), at)
    }

    /// The dotted name, without annotations and type arguments.
    fn qualified_name(&self, node: Node) -> String {
        let mut names = Vec::new();
        let mut rest = Some(node);
        while let Some(node) = rest {
            let is_name = |node: &Node| matches!(node.kind(), Kind::TypeIdentifier | Kind::Identifier);
            names.extend(Some(node.children().last().unwrap_or(node)).filter(is_name).map(|name| self.text(name)));
            rest = node.first();
        }
        names.reverse();
        names.join(".")
    }

    /// The type arguments among the children of `node`.
    pub(super) fn type_arguments(&mut self, node: Node) -> Rows {
        self.type_list(node.child(Kind::TypeArguments).into_iter().flat_map(Node::children))
    }

    fn type_list<'t>(&mut self, nodes: impl Iterator<Item = Node<'t>>) -> Rows {
        let types: SmallVec<[TypeId; 4]> = nodes.map(|node| self.mention(Some(node))).collect();
        Rows::append(&mut self.unit.type_lists, types)
    }

    /// Adds the brackets among the children of `node`.
    pub(super) fn with_dimensions(&mut self, element: TypeId, node: Node) -> TypeId {
        /// The most that Java allows.
        const MOST_DIMENSIONS: usize = 255;
        let brackets = node.child(Kind::Dimensions).map_or(0, |brackets| self.text(brackets).matches('[').count());
        let count = brackets + node.all(Kind::DimensionsExpr).count();
        (0..count.min(MOST_DIMENSIONS)).fold(element, |element, _| self.add_type(Type::Array(element)))
    }

    /// Brings the type parameters of a class or method into scope.
    pub(super) fn type_parameters(&mut self, node: Node) -> Rows {
        let Some(parameters) = node.child(Kind::TypeParameters) else { return Rows::default() };
        // A bound may name any of the parameters.
        let start = self.unit.type_variables.len();
        for parameter in parameters.children() {
            let name = parameter.child(Kind::TypeIdentifier).map_or(Str::EMPTY, |name| self.name(name));
            self.type_names.declare(name, Type::Variable(self.unit.type_variables.len() as u32));
            self.unit.type_variables.push(TypeVariable(Rows::default()));
        }
        let rows = Rows::since(start, &self.unit.type_variables);
        for (index, parameter) in rows.range().zip(parameters.children()) {
            let bounds = self.type_list(parameter.child(Kind::TypeBound).into_iter().flat_map(Node::types));
            self.unit.type_variables[index] = TypeVariable(bounds);
        }
        rows
    }

    pub(super) fn modifiers(&self, declaration: Node) -> Modifiers {
        let words = declaration.child(Kind::Modifiers).into_iter().flat_map(|node| node.all(Kind::Modifier));
        words.fold(Modifiers::NONE, |modifiers, word| {
            modifiers
                | match self.text(word) {
                    "public" => Modifiers::PUBLIC,
                    "protected" => Modifiers::PROTECTED,
                    "private" => Modifiers::PRIVATE,
                    "static" => Modifiers::STATIC,
                    "final" => Modifiers::FINAL,
                    "abstract" => Modifiers::ABSTRACT,
                    _ => Modifiers::NONE,
                }
        })
    }

    /// The names of a declaration's annotations, as they are written.
    pub(super) fn annotation_names<'t>(&self, declaration: Node<'t>) -> impl Iterator<Item = &'a str> + use<'a, 't> {
        let text = self.builder.text;
        annotations_of(declaration).filter_map(Node::first).map(move |name| &text[name.range()])
    }

    /// Reads a declaration's annotations. Their values become part of the current code.
    pub(super) fn annotations(&mut self, declaration: Node) -> Rows {
        let rows: SmallVec<[Annotation; 4]> = annotations_of(declaration).map(|node| self.annotation(node)).collect();
        Rows::append(&mut self.unit.annotations, rows)
    }

    pub(super) fn annotation(&mut self, node: Node) -> Annotation {
        let annotation = self.mention(node.first());
        let annotation_name = node.first().map_or("", |name| simple_name(self.text(name)));
        let mut values = SmallVec::<[_; 4]>::new();
        for argument in node.child(Kind::AnnotationArgumentList).into_iter().flat_map(Node::children) {
            let (element, value) = match (argument.kind(), argument.first()) {
                (Kind::ElementValuePair, Some(name)) => (self.text(name), argument.children().nth(1)),
                _ => ("value", Some(argument)),
            };
            let value = self.keeping(Keep::in_annotation(annotation_name, element), value);
            self.evaluate(value);
            values.push((self.builder.intern(element), value));
        }
        Annotation(annotation, Rows::append(&mut self.unit.annotation_values, values))
    }
}

fn annotations_of(declaration: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    declaration.child(Kind::Modifiers).into_iter().flat_map(|modifiers| modifiers.all(Kind::Annotation))
}

/// The last part of a dotted name.
#[inline]
pub fn simple_name(name: &str) -> &str {
    name.bytes().rposition(|byte| byte == b'.').map_or(name, |dot| &name[dot + 1..])
}

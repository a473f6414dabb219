//! The fields, methods and initializers of one class.

use forge_records::graph::{NodeKind, SymbolKind};
use smallvec::SmallVec;

use super::{syntax::*, *};

/// Holds a class's rows until it is read whole, since those of the classes inside it would come between them.
pub(super) struct Members<'r, 'b, 'a, 't> {
    reader: &'r mut Reader<'b, 'a>,
    class: ClassIndex,
    class_node: Node<'t>,
    is_interface: bool,
    /// The name of each method and constructor, sorted.
    method_names: Vec<&'a str>,
    methods: Vec<Method>,
    fields: Vec<Field>,
}

impl<'r, 'b, 'a, 't> Members<'r, 'b, 'a, 't> {
    pub fn read(reader: &'r mut Reader<'b, 'a>, class: ClassIndex, class_node: Node<'t>, nodes: &[Node]) {
        let is_interface = matches!(reader.unit[class].kind, ClassKind::Interface | ClassKind::Annotation);
        let names = nodes.iter().filter(|node| is_method(node.kind())).filter_map(|node| node.child(Kind::Identifier));
        let mut method_names: Vec<_> = names.map(|name| reader.text(name)).collect();
        method_names.sort_unstable();
        for name in nodes.iter().flat_map(|node| node.all(Kind::VariableDeclarator)).filter_map(Node::first) {
            let name = reader.name(name);
            if reader.variables.get(name).is_some() {
                reader.variables.declare(name, None);
            }
        }

        let (methods, fields) = Default::default();
        let mut members = Self { reader, class, class_node, is_interface, method_names, methods, fields };
        nodes.iter().for_each(|&node| members.member(node));

        let Self { reader, methods, mut fields, .. } = members;
        for field in fields.iter_mut().filter(|field| field.value.is_none()) {
            let name = reader.builder.declarations[field.declaration.index()].name;
            field.value = reader.assignments.get(&(Some(class), name)).copied().flatten();
        }
        reader.unit.classes[class.index()].methods = Rows::append(&mut reader.unit.methods, methods);
        reader.unit.classes[class.index()].fields = Rows::append(&mut reader.unit.fields, fields);
    }

    fn member(&mut self, node: Node) {
        match node.kind() {
            Kind::FieldDeclaration | Kind::LocalVariableDeclaration => self.fields(node),
            Kind::FormalParameter | Kind::SpreadParameter => self.record_component(node),
            Kind::EnumConstant => self.enum_constant(node),
            Kind::Block | Kind::StaticInitializer => self.reader.code(self.reader.place.owner, |it| it.statement(node)),
            kind if is_method(kind) => self.method(node),
            kind if kind.is_class() => {
                self.reader.class(node, (Modifiers::PUBLIC | Modifiers::STATIC).when(self.is_interface));
            }
            _ => {}
        }
    }

    fn fields(&mut self, node: Node) {
        let implied = (Modifiers::PUBLIC | Modifiers::STATIC | Modifiers::FINAL).when(self.is_interface);
        let modifiers = self.reader.modifiers(node) | implied;
        let head = self.reader.head(node, node.child(Kind::VariableDeclarator).map_or(node.start(), Node::start));
        let mut shared = None;
        for declarator in node.all(Kind::VariableDeclarator) {
            let Some(name) = declarator.first() else { continue };
            let text = self.reader.text(name);
            let declaration = self.reader.declare(SymbolKind::Field, node, name, "", &[&head, text].concat());
            self.fields.extend(self.reader.code(Some(declaration), |reader| {
                let (annotations, declared) =
                    *shared.get_or_insert_with(|| (reader.annotations(node), reader.mention(node.types().next())));
                let declared = reader.with_dimensions(declared, declarator);
                let keep = Keep::in_variable(text, modifiers.has(Modifiers::FINAL));
                let value =
                    declarator.expressions().nth(1).map(|value| reader.initial_value(Some(declared), keep, value));
                let modifiers = modifiers | Modifiers::INITIALIZED.when(value.is_some());
                Some(Field { declaration, modifiers, annotations, declared, value })
            }));
        }
    }

    fn record_component(&mut self, node: Node) {
        let Some(name) = parameter_name(node) else { return };
        let declaration = self.reader.declare(SymbolKind::Field, node, name, "", &self.reader.head(node, node.end()));
        let is_varargs = node.kind() == Kind::SpreadParameter;
        let modifiers = Modifiers::PRIVATE | Modifiers::FINAL | Modifiers::VARARGS.when(is_varargs);
        self.fields.extend(self.reader.code(Some(declaration), |reader| {
            let (annotations, declared) = (reader.annotations(node), reader.parameter_type(node));
            Some(Field { declaration, modifiers, annotations, declared, value: None })
        }));
    }

    fn enum_constant(&mut self, node: Node) {
        let Some(name) = node.child(Kind::Identifier) else { return };
        let declaration = self.reader.declare(SymbolKind::EnumMember, node, name, "", self.reader.text(name));
        let declared = self.reader.add_type(Type::Class(self.class));
        let modifiers = Modifiers::PUBLIC | Modifiers::STATIC | Modifiers::FINAL;
        self.fields.extend(self.reader.code(Some(declaration), |reader| {
            let annotations = reader.annotations(node);
            if node.child(Kind::ArgumentList).or(node.child(Kind::Members)).is_some() {
                let creation = reader.creation(node, declared, reader.position(name), None);
                reader.evaluate(creation);
            }
            Some(Field { declaration, modifiers, annotations, declared, value: None })
        }));
    }

    fn method(&mut self, node: Node) {
        let Some(name) = node.child(Kind::Identifier) else { return };
        let is_compact = node.kind() == Kind::CompactConstructorDeclaration;
        let is_constructor = is_compact || node.kind() == Kind::ConstructorDeclaration;
        let parameter_list = if is_compact { self.class_node } else { node }.child(Kind::FormalParameters);
        let parameters = parameter_list.into_iter().flat_map(Node::children);
        let parameters = parameters.filter(|it| matches!(it.kind(), Kind::FormalParameter | Kind::SpreadParameter));
        let body = node.child(Kind::Block);

        let text = self.reader.text(name);
        let first = self.method_names.partition_point(|&other| other < text);
        let is_overloaded = self.method_names.get(first + 1) == Some(&text);
        let suffix = if is_overloaded { self.reader.parameter_types(parameters.clone()) } else { String::new() };
        let head_end = node.child(Kind::Throws).or(node.child(Kind::FormalParameters)).unwrap_or(name).end();
        let kind = if is_constructor { SymbolKind::Constructor } else { SymbolKind::Method };
        let declaration = self.reader.declare(kind, node, name, &suffix, &self.reader.head(node, head_end));

        let written = self.reader.modifiers(node);
        let modifiers = written
            | Modifiers::PUBLIC.when(self.is_interface && !written.has(Modifiers::PRIVATE))
            | Modifiers::ABSTRACT.when(self.is_interface && body.is_none())
            | Modifiers::VARARGS.when(parameters.clone().any(|it| it.kind() == Kind::SpreadParameter));
        if !is_constructor && self.reader.is_test(self.class_node, node, text, modifiers) {
            self.reader.builder.declarations[declaration.index()].kind = NodeKind::Test;
        } else if text == "main" && parameters.clone().count() <= 1 {
            self.reader.mark_main(declaration, node, modifiers);
        }

        self.methods.extend(self.reader.code(Some(declaration), |reader| {
            let annotations = reader.annotations(node);
            let type_variables = reader.type_parameters(node);
            let returns = (!is_constructor).then(|| {
                let returns = reader.mention(node.types().next());
                reader.with_dimensions(returns, node)
            });
            let holds_url = |it: Node| parameter_name(it).is_some_and(|name| names_url(reader.text(name)));
            let place = parameters.clone().take(3).position(holds_url).filter(|_| body.is_some() && !is_constructor);
            let url_parameter = place.map(|it| UrlParameter(LocalId((reader.unit.locals.len() + it) as u32), it as u8));
            let parameters: SmallVec<[TypeId; 8]> = parameters.map(|parameter| reader.parameter(parameter)).collect();
            let parameters = Rows::append(&mut reader.unit.type_lists, parameters);
            for thrown in node.all(Kind::Throws).flat_map(Node::types) {
                reader.mention(Some(thrown));
            }
            reader.place.returns = returns;
            body.into_iter().for_each(|body| reader.statement(body));
            let result = match reader.place.returned {
                Returned::One(value) => Some(value),
                _ => node.expressions().nth(1).map(|default| reader.initial_value(None, Keep::Paths, default)),
            };
            Some(Method {
                declaration,
                modifiers,
                annotations,
                type_variables,
                parameters,
                returns,
                result,
                url_parameter,
            })
        }));
    }
}

impl Reader<'_, '_> {
    /// Brings a parameter into scope.
    fn parameter(&mut self, node: Node) -> TypeId {
        let (annotations, declared) = (self.annotations(node), self.parameter_type(node));
        self.local(parameter_name(node), Local(Some(declared), Origin::Parameter(annotations)));
        declared
    }

    pub(super) fn parameter_type(&mut self, node: Node) -> TypeId {
        let declared = self.mention(node.types().next());
        match node.kind() {
            Kind::SpreadParameter => self.add_type(Type::Array(declared)),
            _ => self.with_dimensions(declared, node),
        }
    }

    /// What tells an overload from the others, such as `(List,int[])`.
    fn parameter_types<'t>(&self, parameters: impl Iterator<Item = Node<'t>>) -> String {
        let describe = |parameter: Node| {
            let mut brackets = if parameter.kind() == Kind::SpreadParameter { "..." } else { "" }.to_owned();
            let mut node = parameter;
            loop {
                let count = node.child(Kind::Dimensions).map_or(0, |it| self.text(it).matches('[').count());
                brackets.insert_str(0, &"[]".repeat(count));
                match node.types().last() {
                    Some(inner) => node = inner,
                    None if node.kind().is_type() => return [self.text(node), &brackets].concat(),
                    None => return brackets,
                }
            }
        };
        format!("({})", parameters.map(describe).collect::<Vec<_>>().join(","))
    }
}

pub(super) fn parameter_name(node: Node<'_>) -> Option<Node<'_>> {
    node.child(Kind::VariableDeclarator).unwrap_or(node).child(Kind::Identifier)
}

fn names_url(name: &str) -> bool {
    matches!(name, "url" | "uri" | "path" | "endpoint" | "urlTemplate" | "uriTemplate" | "api")
        || ["Url", "Uri", "URL", "URI", "requestPath", "apiPath", "urlPath", "subPath"]
            .iter()
            .any(|end| name.ends_with(end))
}

fn is_method(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        MethodDeclaration | ConstructorDeclaration | CompactConstructorDeclaration | AnnotationTypeElementDeclaration
    )
}

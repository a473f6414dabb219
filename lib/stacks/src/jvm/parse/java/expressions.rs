//! Expressions.

use forge_parse::sites;

use super::{members::parameter_name, syntax::*, *};

impl Expression {
    /// Whether it means the same wherever it stands, and uses no declaration.
    pub(super) fn is_shared(&self) -> bool {
        matches!(
            self,
            Self::Unknown
                | Self::Null
                | Self::True
                | Self::Primitive(_)
                | Self::String
                | Self::Text(_)
                | Self::Local(_)
        )
    }

    /// Whether its type may depend on the type that is expected of it.
    pub(super) fn takes_target(&self) -> bool {
        use Expression::*;
        matches!(self, Call(_) | New(..) | Lambda(..) | MethodReference(..) | Elements(_) | Choice(_))
    }
}

impl Reader<'_, '_> {
    #[inline]
    pub(super) fn add(&mut self, expression: Expression) -> ExpressionId {
        let mut push = || {
            self.unit.expressions.push(expression);
            ExpressionId(self.unit.expressions.len() as u32 - 1)
        };
        if expression.is_shared() { *self.constants.entry(expression).or_insert_with(push) } else { push() }
    }

    /// Reads an expression in a place that keeps such literals.
    pub(super) fn keeping(&mut self, keep: Keep, node: Option<Node>) -> ExpressionId {
        let outer = std::mem::replace(&mut self.place.keep, keep);
        let id = self.expression(node);
        self.place.keep = outer;
        id
    }

    pub(super) fn expression(&mut self, node: Option<Node>) -> ExpressionId {
        let Some(node) = node else { return self.add(Expression::Unknown) };
        let ends_with = |letters: [char; 2]| self.text(node).ends_with(letters);
        let expression = match node.kind() {
            Kind::NullLiteral => Expression::Null,
            Kind::BooleanLiteral if self.text(node) == "true" => Expression::True,
            Kind::BooleanLiteral => Expression::Primitive(Primitive::Boolean),
            Kind::CharacterLiteral => Expression::Primitive(Primitive::Char),
            Kind::IntegerLiteral if ends_with(['l', 'L']) => Expression::Primitive(Primitive::Long),
            Kind::IntegerLiteral => Expression::Primitive(Primitive::Int),
            Kind::FloatingLiteral if ends_with(['f', 'F']) => Expression::Primitive(Primitive::Float),
            Kind::FloatingLiteral => Expression::Primitive(Primitive::Double),
            Kind::StringLiteral => self.string(node),
            Kind::Identifier | Kind::TypeIdentifier => self.identifier(node),
            Kind::This => Expression::This(None),
            Kind::Super => Expression::Super(None),
            Kind::ClassLiteral => Expression::ClassLiteral(self.mention(node.first())),
            Kind::ParenthesizedExpression => return self.expression(node.expressions().next()),
            Kind::FieldAccess | Kind::ScopedTypeIdentifier => self.field_access(node),
            Kind::ArrayAccess => Expression::Index(self.operand(node, 0), self.operand(node, 1)),
            Kind::MethodInvocation => self.invocation(node),
            Kind::MethodReference => self.method_reference(node),
            Kind::ObjectCreationExpression if let Some(written) = node.types().next() => {
                let outer = node.first().filter(|it| it.kind().is_expression()).map(|it| self.expression(Some(it)));
                let (created, at) = self.unrecorded(written);
                return self.creation(node, created, at.unwrap_or(self.position(written)), outer);
            }
            Kind::ArrayCreationExpression => {
                let element = self.mention(node.types().next());
                let array = self.with_dimensions(element, node);
                let parts = match node.child(Kind::ArrayInitializer) {
                    Some(initializer) => self.operands(initializer.children()),
                    None => self.operands(node.all(Kind::DimensionsExpr).flat_map(Node::expressions)),
                };
                Expression::Typed(array, self.add(Expression::Elements(parts)))
            }
            Kind::ArrayInitializer => self.elements(node),
            Kind::LambdaExpression => self.lambda(node),
            Kind::CastExpression => Expression::Typed(self.mention(node.types().next()), self.operand(node, 0)),
            Kind::AssignmentExpression => self.assignment(node),
            Kind::BinaryExpression => self.binary(node),
            Kind::UnaryExpression if self.text(node).starts_with('!') => self.operation(Operator::Test, node),
            Kind::UnaryExpression => self.operation(Operator::Arithmetic, node),
            Kind::UpdateExpression => self.operation(Operator::Update, node),
            Kind::InstanceofExpression => {
                let operand = self.operands(node.first().into_iter());
                self.pattern(node.child(Kind::RecordPattern).unwrap_or(node), Origin::Unknown);
                Expression::Operation(Operator::Test, operand)
            }
            Kind::TernaryExpression => Expression::Choice(self.list(|reader| {
                reader.scoped(|reader| {
                    node.expressions().take(1).for_each(|condition| reader.statement(condition));
                    node.expressions().skip(1).for_each(|branch| reader.result(branch));
                });
            })),
            Kind::SwitchExpression => Expression::Choice(self.list(|reader| reader.switch(node, true))),
            Kind::Annotation => Expression::Elements(self.list(|reader| {
                let values = reader.annotation(node).1;
                let values = reader.add(Expression::Annotation(values));
                reader.pending.push(values);
            })),
            kind if kind.is_type() => Expression::Type(self.mention(Some(node))),
            _ => Expression::Unknown,
        };
        self.add(expression)
    }

    fn operand(&mut self, node: Node, index: usize) -> ExpressionId {
        self.expression(node.expressions().nth(index))
    }

    fn operands<'t>(&mut self, nodes: impl Iterator<Item = Node<'t>>) -> Rows {
        self.list(|reader| {
            for node in nodes {
                let operand = reader.expression(Some(node));
                reader.pending.push(operand);
            }
        })
    }

    /// A table of data is mostly literals of one type, which say nothing new after the first.
    fn elements(&mut self, node: Node) -> Expression {
        Expression::Elements(self.list(|reader| {
            let mut previous = None;
            for element in node.children() {
                let element = reader.expression(Some(element));
                if previous.replace(element) != Some(element) {
                    reader.pending.push(element);
                }
            }
        }))
    }

    fn operation(&mut self, operator: Operator, node: Node) -> Expression {
        if operator != Operator::Add || self.place.keep == Keep::Nothing || !self.starts_on_another_site(node) {
            return Expression::Operation(operator, self.operands(node.expressions()));
        }
        let operands = self.list(|reader| {
            for (index, part) in node.expressions().enumerate() {
                let operand = reader.keeping(if index == 0 { reader.place.keep } else { Keep::Nothing }, Some(part));
                reader.pending.push(operand);
            }
        });
        Expression::Operation(operator, operands)
    }

    fn string(&mut self, node: Node) -> Expression {
        let Some(text) = self.place.keep.filter(self.text(node)) else { return Expression::String };
        if sites::foreign_origin_end(&text).is_some()
            && let Some(before) = self.builder.text[..node.start()].trim_end().strip_suffix('=')
        {
            let name = before.trim_end().rsplit(|it| !is_in_name(it)).next().unwrap_or_default();
            self.foreign_urls.insert(name.to_owned());
        }
        Expression::Text(self.builder.intern(&text))
    }

    /// Whether a sum starts with the URL of another site, or with a variable of this file that was given one.
    fn starts_on_another_site(&self, sum: Node) -> bool {
        let text = self.text(sum).trim_start_matches("this.");
        match text.strip_prefix('"') {
            Some(rest) => sites::foreign_origin_end(rest.split('"').next().unwrap_or_default()).is_some(),
            None => self.foreign_urls.contains(text.split(|it| !is_in_name(it)).next().unwrap_or_default()),
        }
    }

    fn binary(&mut self, node: Node) -> Expression {
        let mut operands = node.children();
        let (Some(left), Some(right)) = (operands.next(), operands.next()) else { return Expression::Unknown };
        // Only the operator and comments stand between the operands.
        let mut between = String::new();
        classes::push_without_comments(&mut between, &self.builder.text[left.end()..right.start()]);
        let operator = match between.trim() {
            "+" => Operator::Add,
            "<<" | ">>" | ">>>" => Operator::Shift,
            "==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" => Operator::Test,
            _ => Operator::Arithmetic,
        };
        let outer = self.place.keep;
        self.place.keep = if operator == Operator::Add { outer } else { Keep::Nothing };
        let operation = self.operation(operator, node);
        self.place.keep = outer;
        operation
    }

    fn identifier(&mut self, node: Node) -> Expression {
        let name = self.name(node);
        match (self.variables.get(name).flatten(), self.type_names.get(name)) {
            (Some(local), _) => Expression::Local(local),
            (None, Some(_)) if node.kind() == Kind::TypeIdentifier || self.is_local_class(name) => {
                Expression::Type(self.mention(Some(node)))
            }
            _ => Expression::Name(name, self.position(node)),
        }
    }

    fn is_local_class(&self, name: Str) -> bool {
        matches!(self.type_names.get(name), Some(Type::Class(_)))
    }

    /// What stands before the name of a field or method, which may be `Outer.super`.
    fn receiver(&mut self, node: Node, first: Node) -> ExpressionId {
        if node.children().nth(1).is_some_and(|second| second.kind() == Kind::Super) {
            let qualifier = self.mention(Some(first));
            return self.add(Expression::Super(Some(qualifier)));
        }
        self.expression(Some(first))
    }

    fn field_access(&mut self, node: Node) -> Expression {
        let (Some(first), Some(last)) = (node.first(), node.children().skip(1).last()) else {
            return Expression::Unknown;
        };
        match last.kind() {
            Kind::This => Expression::This(Some(self.mention(Some(first)))),
            _ if self.text(last) == "super" => Expression::Super(Some(self.mention(Some(first)))),
            _ => Expression::Select(self.receiver(node, first), self.name(last), self.position(last)),
        }
    }

    fn invocation(&mut self, node: Node) -> Expression {
        let (Some(first), Some(name)) = (node.first(), node.all(Kind::Identifier).last()) else {
            return Expression::Unknown;
        };
        let (outer, text) = (self.place.keep, self.text(name));
        self.place.keep = if matches!(text, "formatted" | "concat") { outer } else { Keep::Nothing };
        let receiver = (first.start() != name.start()).then(|| self.receiver(node, first));
        self.place.keep = outer;
        let call = self.call(node, receiver, text, self.position(name));
        self.unit.calls[call.index()].name = self.name(name);
        Expression::Call(call)
    }

    fn imports_broker(&self) -> bool {
        let mut imports = self.unit.imports.iter().map(|import| &self.builder[import.1]);
        imports.any(|import| import.split('.').any(|part| matches!(part, "kafka" | "amqp" | "jms")))
    }

    /// Reads the arguments of `node`. The call is left without a name.
    pub(super) fn call(&mut self, node: Node, receiver: Option<ExpressionId>, callee: &str, at: Position) -> CallId {
        let type_arguments = self.type_arguments(node);
        let list = node.child(Kind::ArgumentList);
        let count = list.map_or(0, |list| list.children().count());
        let arguments = self.list(|reader| {
            for (index, argument) in list.into_iter().flat_map(Node::children).enumerate() {
                let is_channel = Keep::takes_channel(callee, index, count) && reader.imports_broker();
                let keep = if is_channel { Keep::Channel } else { reader.place.keep.in_argument(callee, index) };
                let argument = reader.keeping(keep, Some(argument));
                reader.pending.push(argument);
            }
        });
        let end_line = self.builder.lines.line(list.unwrap_or(node).end().saturating_sub(1));
        self.unit.calls.push(Call { receiver, name: Str::EMPTY, type_arguments, arguments, at, end_line });
        CallId(self.unit.calls.len() as u32 - 1)
    }

    /// A `new` expression or an enum constant.
    pub(super) fn creation(
        &mut self,
        node: Node,
        created: TypeId,
        at: Position,
        outer: Option<ExpressionId>,
    ) -> ExpressionId {
        let callee = node.types().next().map_or("", |written| self.text(written));
        let call = self.call(node, outer, callee, at);
        let class = node.child(Kind::Members).map(|body| self.anonymous_class(created, at, body));
        self.add(Expression::New(created, call, class))
    }

    fn method_reference(&mut self, node: Node) -> Expression {
        let is_constructor = node.children().skip(1).last().is_none_or(|last| last.end() < node.end());
        let name = node.all(Kind::Identifier).last().filter(|_| !is_constructor);
        let receiver = self.keeping(Keep::Nothing, node.first());
        let at = self.builder.lines.position(name.map_or(node.end().saturating_sub("new".len()), Node::start));
        Expression::MethodReference(receiver, self.builder.intern(name.map_or("new", |name| self.text(name))), at)
    }

    fn assignment(&mut self, node: Node) -> Expression {
        let (target_node, value_node) = (node.expressions().next(), node.expressions().nth(1));
        let target = self.expression(target_node);
        let name = target_node.map_or("", |target| self.text(target));
        let value = self.keeping(Keep::in_variable(name, false), value_node);
        let field = match self.unit[target] {
            Expression::Name(name, _) => Some(name),
            Expression::Select(receiver, name, _) if self.unit[receiver] == Expression::This(None) => Some(name),
            Expression::Local(local) => {
                let origin = &mut self.unit.locals[local.index()].1;
                if let Origin::Value(first) = *origin {
                    *origin = Origin::FirstValue(first);
                }
                None
            }
            _ => None,
        };
        if let Some(field) = field {
            self.assignments.entry((self.place.class, field)).and_modify(|it| *it = None).or_insert(Some(value));
        }
        Expression::Assign(target, value)
    }

    fn lambda(&mut self, node: Node) -> Expression {
        let (Some(head), Some(body)) = (node.first(), node.children().skip(1).last()) else {
            return Expression::Unknown;
        };
        self.within(Place { class: self.place.class, owner: self.place.owner, ..Place::default() }, |reader| {
            let start = reader.unit.locals.len();
            for parameter in head.children().chain(Some(head).filter(|it| it.kind() == Kind::Identifier)) {
                let is_typed = parameter.types().next().is_some_and(|written| reader.text(written) != "var");
                let declared = is_typed.then(|| reader.parameter_type(parameter));
                let name =
                    if parameter.kind() == Kind::Identifier { Some(parameter) } else { parameter_name(parameter) };
                reader.local(name, Local(declared, Origin::Unknown));
            }
            let parameters = Rows::since(start, &reader.unit.locals);
            let is_block = body.kind() == Kind::Block;
            let code = reader.list(|reader| if is_block { reader.statement(body) } else { reader.result(body) });
            let shape = match body.kind() {
                Kind::Block if reader.place.returned != Returned::Nothing => LambdaShape::Value,
                Kind::Block if body.child(Kind::ThrowStatement).is_none() => LambdaShape::Void,
                Kind::Block | Kind::MethodInvocation | Kind::ObjectCreationExpression => LambdaShape::Either,
                Kind::AssignmentExpression | Kind::UpdateExpression => LambdaShape::Either,
                _ => LambdaShape::Value,
            };
            Expression::Lambda(parameters, code, shape)
        })
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

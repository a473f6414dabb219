//! Statements and patterns. They leave their expressions pending, and bring locals into scope.

use super::{members::parameter_name, syntax::*, *};

impl Reader<'_, '_> {
    pub(super) fn statement(&mut self, node: Node) {
        match node.kind() {
            Kind::Block | Kind::Scope => self.scoped(|reader| reader.statements(node)),
            Kind::LocalVariableDeclaration => {
                let declared = self.local_type(node);
                node.all(Kind::VariableDeclarator).for_each(|declarator| self.variable(declared, declarator));
            }
            Kind::Resource if node.types().next().is_some() => {
                let declared = self.local_type(node);
                self.variable(declared, node);
            }
            Kind::EnhancedForStatement => self.scoped(|reader| reader.enhanced_for(node)),
            Kind::CatchFormalParameter => self.catch_parameter(node),
            Kind::IfStatement => self.if_statement(node),
            Kind::ReturnStatement => node.expressions().for_each(|value| self.return_value(value)),
            Kind::YieldStatement => node.expressions().for_each(|value| self.result(value)),
            Kind::SwitchExpression => self.switch(node, false),
            Kind::TypePattern | Kind::RecordPattern => self.pattern(node, Origin::Unknown),
            Kind::ExplicitConstructorInvocation => {
                node.expressions().take_while(|it| !is_this_or_super(*it)).for_each(|outer| self.statement(outer));
                if let Some(keyword) = node.children().filter(|it| is_this_or_super(*it)).last() {
                    let receiver = self.expression(Some(keyword));
                    let call = self.call(node, Some(receiver), "", self.position(keyword));
                    let delegation = self.add(Expression::Delegate(call));
                    self.evaluate(delegation);
                }
            }
            Kind::LabeledStatement => node.children().skip(1).for_each(|child| self.statement(child)),
            // What a syntax error leaves of a statement may be the name in a declaration as well as a use.
            Kind::Error => node.children().filter(|it| it.kind() != Kind::Identifier).for_each(|it| self.statement(it)),
            Kind::Jump | Kind::Modifiers => {}
            kind if kind.is_class() => self.class(node, Modifiers::LOCAL),
            kind if kind.is_expression() => {
                let expression = self.keeping(Keep::Nothing, Some(node));
                self.evaluate(expression);
            }
            _ => self.statements(node),
        }
    }

    fn statements(&mut self, node: Node) {
        node.children().for_each(|child| self.statement(child));
    }

    /// Adds an expression to the current code, unless it uses nothing.
    pub(super) fn evaluate(&mut self, id: ExpressionId) {
        if !self.unit[id].is_shared() {
            self.pending.push(id);
        }
    }

    pub(super) fn local(&mut self, name: Option<Node>, local: Local) -> LocalId {
        let id = LocalId(self.unit.locals.len() as u32);
        self.unit.locals.push(local);
        if let Some(name) = name {
            let name = self.name(name);
            self.variables.declare(name, Some(id));
        }
        id
    }

    /// The type among the children of `node`, unless it is `var` or Lombok's `val`.
    pub(super) fn local_type(&mut self, node: Node) -> Option<TypeId> {
        let written = node.types().next().filter(|&written| !matches!(self.text(written), "var" | "val"));
        written.map(|written| self.mention(Some(written)))
    }

    fn variable(&mut self, declared: Option<TypeId>, declarator: Node) {
        let declared = declared.map(|declared| self.with_dimensions(declared, declarator));
        let mut parts = declarator.expressions();
        let Some(name) = parts.next() else { return };
        let id = self.local(Some(name), Local(declared, Origin::Unknown));
        if let Some(value) = parts.next() {
            let value = self.initial_value(declared, Keep::in_variable(self.text(name), false), value);
            // The linker needs the type even of a value that uses nothing.
            self.pending.extend((declared.is_none() && self.unit[value].is_shared()).then_some(value));
            self.unit.locals[id.index()].1 = Origin::Value(value);
        }
    }

    /// Reads and evaluates a value that must have the type `declared`.
    pub(super) fn initial_value(&mut self, declared: Option<TypeId>, keep: Keep, node: Node) -> ExpressionId {
        let mut value = self.keeping(keep, Some(node));
        if let Some(declared) = declared.filter(|_| self.unit[value].takes_target()) {
            value = self.add(Expression::Typed(declared, value));
        }
        self.evaluate(value);
        value
    }

    fn return_value(&mut self, node: Node) {
        let value = match self.place.returns {
            Some(returns) => {
                let name = self.place.owner.map(|owner| self.builder.declarations[owner.index()].name);
                let keep = Keep::in_variable(&self.builder[name.unwrap_or_default()], false);
                self.initial_value(Some(returns), keep, node)
            }
            None => {
                self.result(node);
                self.pending[self.pending.len() - 1]
            }
        };
        self.place.returned =
            if self.place.returned == Returned::Nothing { Returned::One(value) } else { Returned::Several };
    }

    /// Reads a value of the lambda or choice that is being listed.
    pub(super) fn result(&mut self, node: Node) {
        let value = self.expression(Some(node));
        let result = self.add(Expression::Result(value));
        self.pending.push(result);
    }

    fn enhanced_for(&mut self, node: Node) {
        let declared = self.local_type(node).map(|declared| self.with_dimensions(declared, node));
        let mut parts = node.children().skip_while(|part| part.kind() != Kind::Identifier);
        let name = parts.next();
        let values = self.keeping(Keep::Nothing, parts.find(|part| part.kind().is_expression()));
        self.pending.push(values);
        self.local(name, Local(declared, Origin::ElementOf(values)));
        parts.for_each(|body| self.statement(body));
    }

    fn catch_parameter(&mut self, node: Node) {
        let alternatives = node.all(Kind::CatchType).flat_map(Node::types);
        let types: Vec<TypeId> = alternatives.map(|it| self.mention(Some(it))).collect();
        let local = if let [declared] = types[..] {
            Local(Some(declared), Origin::Unknown)
        } else {
            // The parameter has what the alternatives have in common, as the value of a choice does.
            let alternatives = self.list(|reader| {
                for declared in types {
                    let nothing = reader.add(Expression::Null);
                    let value = reader.add(Expression::Typed(declared, nothing));
                    let result = reader.add(Expression::Result(value));
                    reader.pending.push(result);
                }
            });
            let choice = self.add(Expression::Choice(alternatives));
            self.evaluate(choice);
            Local(None, Origin::FirstValue(choice))
        };
        self.local(parameter_name(node), local);
    }

    /// A pattern's variable is in scope where the match is certain: in the first branch or, if the condition
    /// negates it, in the second and after the statement.
    fn if_statement(&mut self, node: Node) {
        let mut parts = node.children();
        let Some(condition) = parts.next() else { return };
        let mark = self.variables.mark();
        self.statement(condition);
        let is_negation = |it: Node| {
            it.kind() == Kind::UnaryExpression && it.descendants().any(|it| it.kind() == Kind::InstanceofExpression)
        };
        let outlives = self.variables.mark() > mark && condition.descendants().any(is_negation);
        parts.next().into_iter().for_each(|branch| self.statement(branch));
        if !outlives {
            self.variables.leave(mark);
        }
        parts.for_each(|branch| self.statement(branch));
    }

    pub(super) fn switch(&mut self, node: Node, has_value: bool) {
        let selector = self.keeping(Keep::Nothing, node.first());
        self.pending.push(selector);
        self.scoped(|reader| {
            for group in node.all(Kind::SwitchBlock).flat_map(Node::children) {
                let mark = reader.variables.mark();
                let is_rule = group.kind() == Kind::SwitchRule;
                for part in group.children() {
                    match part.kind() {
                        Kind::SwitchLabel => part.children().for_each(|label| reader.label(selector, label)),
                        Kind::ExpressionStatement if is_rule && has_value => {
                            part.expressions().for_each(|value| reader.result(value));
                        }
                        _ => reader.statement(part),
                    }
                }
                if is_rule {
                    reader.variables.leave(mark);
                }
            }
        });
    }

    fn label(&mut self, selector: ExpressionId, node: Node) {
        if node.kind() != Kind::Identifier {
            return self.statement(node);
        }
        let case = Expression::Case(selector, self.name(node), self.position(node));
        let case = self.add(case);
        self.evaluate(case);
    }

    pub(super) fn pattern(&mut self, node: Node, origin: Origin) {
        if node.kind() == Kind::RecordPattern {
            let record = self.mention(node.first());
            for (component, index) in node.all(Kind::RecordPatternBody).flat_map(Node::children).zip(0..) {
                self.pattern(component, Origin::ComponentOf(record, index));
            }
        } else {
            let declared = self.local_type(node);
            let name = node.children().skip(1).filter(|part| part.kind() == Kind::Identifier).last();
            if name.is_some() {
                self.local(name, Local(declared, origin));
            }
        }
    }
}

fn is_this_or_super(node: Node) -> bool {
    matches!(node.kind(), Kind::This | Kind::Super)
}

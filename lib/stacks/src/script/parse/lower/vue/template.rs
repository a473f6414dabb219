//! Lowers the expressions and tags of a template.

use oxc_ast::ast::{Expression, Statement};
use oxc_span::GetSpan;

use super::{
    steps::{Handed, Role, Step, Steps},
    *,
};
use crate::script::parse::vue::{
    Tag, TagKind, camel_case,
    markup::{Node, Text},
    native, pascal_case,
};

/// The variables of the open elements.
#[derive(Default)]
struct Variables {
    /// Each name with what it meant before.
    shadowed: Vec<(Str, Option<BindingId>)>,
    /// How many there were when each open element started.
    starts: Vec<usize>,
    /// What the `v-for` whose variables come next goes over.
    source: Option<ExprId>,
}

impl Lowerer<'_, '_> {
    pub(super) fn vue_template(&mut self, template: &[Node], definition: ExprId) {
        let (steps, instance) = (Steps::new(template), self.share(Expr::This(definition)));
        let outcome = self.template_steps(&steps, instance);
        self.report_fault(outcome, |at| steps.locate(at));
    }

    pub(in super::super) fn template_steps(&mut self, steps: &Steps, instance: ExprId) -> Result<(), Fault> {
        self.this = instance;
        self.template_instance = Some(self.this);
        let mut is_read = false;
        let outcome = syntax::parse(&steps.program, SourceType::ts(), |program, scoping| {
            self.begin_block(0, scoping);
            self.take_steps(&steps.steps, &program.body);
            is_read = true;
        });
        if !is_read {
            self.take_steps(&steps.steps, &[]);
        }
        outcome
    }

    /// In a template, a name that no script declares is a member of the instance.
    pub(in super::super) fn template_name(&mut self, name: &str) -> Option<ExprId> {
        let instance = self.template_instance?;
        let is_respelled = |word: &&str| name.strip_prefix('$') == Some(&word[1..]);
        let name = crate::script::parse::angular::UNRESERVED.into_iter().find(is_respelled).unwrap_or(name);
        let is_declared = self.outer_names.contains_key(&self.builder.intern(name));
        (!is_declared && !native::is_global(name)).then(|| self.member_of(instance, name))
    }

    /// In a template, a ref of the script stands for its value.
    pub(in super::super) fn unwrapped(&mut self, written: ExprId, narrowed: ExprId) -> ExprId {
        match self.script[written] {
            Expr::Binding(binding) if self.template_instance.is_some() && self.script[binding].is_top_level => {
                self.share(Expr::Narrowed(narrowed, Guard(Condition::Unwrapped, true)))
            }
            _ => narrowed,
        }
    }

    fn take_steps(&mut self, steps: &[Step], statements: &[Statement]) {
        let (mut variables, mut statements) = (Variables::default(), statements.iter().peekable());
        for &step in steps {
            self.offset = 0;
            match step {
                Step::Enter => variables.starts.push(variables.shadowed.len()),
                Step::Leave => {
                    for (name, outer) in variables.shadowed.drain(variables.starts.pop().unwrap_or(0)..).rev() {
                        match outer {
                            Some(outer) => self.outer_names.insert(name, outer),
                            None => self.outer_names.remove(&name),
                        };
                    }
                }
                Step::Code(code) => {
                    while statements.next_if(|it| (it.span().start as usize) < code.start).is_some() {}
                    if let Some(statement) = statements.next_if(|it| it.span().start as usize == code.start) {
                        self.offset = code.shift;
                        self.template_code(code.role, statement, &mut variables);
                    }
                }
                Step::Component(name, reference) => self.component_tag(name, reference),
                Step::Url(handed, text) => {
                    let url = self.string(text);
                    self.handed_attribute(handed, url);
                }
                Step::Directive(name) => {
                    let pascal = pascal_case(name.text);
                    let value = self.script_value(&["v", &pascal].concat()).unwrap_or_default();
                    self.add_tag(TagKind::Directive, &pascal, value, "", name.at as u32);
                }
                Step::Shorthand(Text { text, at }) => {
                    let name = camel_case(text);
                    let value = self.template_name(&name).unwrap_or_else(|| self.outer_name(&name));
                    self.record_use(UseKind::Value, value, at as u32);
                }
            }
        }
    }

    fn template_code(&mut self, role: Role, statement: &Statement, variables: &mut Variables) {
        match statement {
            Statement::LabeledStatement(it) if let Statement::BlockStatement(block) = &it.body => {
                match &block.body[..] {
                    // A handler that is only a name is called.
                    [Statement::ExpressionStatement(it)] => _ = self.used_expression(&it.expression, UseKind::Applied),
                    statements => self.statements(statements),
                }
            }
            Statement::ExpressionStatement(it) => match &it.expression {
                Expression::AssignmentExpression(it) if let Expression::ArrowFunctionExpression(arrow) = &it.right => {
                    self.template_variables(&arrow.params, variables);
                }
                Expression::CallExpression(call) => {
                    for code in call.arguments.iter().filter_map(ast::Argument::as_expression) {
                        let value = self.expression(code);
                        match role {
                            Role::Source => variables.source = Some(value),
                            Role::Url(handed) => self.handed_attribute(handed, value),
                            Role::Component(reference) => {
                                self.add_tag(TagKind::Dynamic, "", value, reference, code.span().start);
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            },
            _ => {}
        }
    }

    fn handed_attribute(&mut self, Handed { kind, name, at, method }: Handed, url: ExprId) {
        let method = match method {
            Some("") => ExprId::NONE,
            Some(text) => self.string(text),
            None => ExprId::UNKNOWN,
        };
        let offset = mem::take(&mut self.offset);
        self.hand_url(kind, name, [url, method], at as u32);
        self.offset = offset;
    }

    fn template_variables(&mut self, parameters: &ast::FormalParameters, variables: &mut Variables) {
        let source = variables.source.take();
        for (index, parameter) in parameters.items.iter().enumerate() {
            let value = match source {
                Some(source) if index == 0 => self.share(Expr::Element(source)),
                Some(_) => ExprId::PRIMITIVE,
                None => ExprId::UNKNOWN,
            };
            let value = self.annotation(&parameter.type_annotation).or(value);
            self.pattern(&parameter.pattern, value, None);
            for identifier in parameter.pattern.get_binding_identifiers() {
                let binding = self.binding(identifier);
                let name = self.script[binding].name;
                variables.shadowed.push((name, self.outer_names.insert(name, binding)));
            }
        }
    }

    fn component_tag(&mut self, Text { text, at }: Text, reference: &str) {
        let mut path = text.split('.');
        let first = path.next().unwrap_or_default();
        let pascal = pascal_case(first);
        let value = (self.script_value(&pascal).or_else(|| self.script_value(&camel_case(first))))
            .map_or(ExprId::NONE, |value| path.fold(value, |object, name| self.member_of(object, name)));
        self.add_tag(TagKind::Component, &pascal_case(text), value, reference, at as u32);
    }

    /// The value that `<script setup>` gives a name. The template's own variables are never tags.
    fn script_value(&mut self, name: &str) -> Option<ExprId> {
        let &binding = self.outer_names.get(&self.builder.intern(name))?;
        let Binding { is_top_level, value, .. } = self.script[binding];
        let is_type = matches!(self.script[value], Expr::Import(it, _) if self.script[it].kind == ImportKind::TypeOnly);
        (is_top_level && value.is_some() && !is_type).then(|| self.binding_expr(binding))
    }

    fn add_tag(&mut self, kind: TagKind, name: &str, value: ExprId, reference: &str, at: u32) {
        let Position { line, column } = self.position(at);
        let (name, reference) = (self.builder.intern(name), self.builder.intern(reference));
        self.vue().tags.push(Tag { kind, name, value, reference, line, column });
    }
}

//! The names that one top-level statement mentions, and when it would use each. Start at [`Mentions::of`].
//!
//! Scopes are ignored, so a local variable counts as the top-level name that it hides. That only adds mentions.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::ScopeFlags;
use oxc_span::{GetSpan, Span};

/// What a statement with JSX mentions, in place of the function that the compiler calls.
pub const JSX: &str = "<jsx>";
/// What a statement mentions that loads a module by a name known only at run time.
pub const COMPUTED_IMPORT: &str = "<import>";

const LONGEST_SPECIFIER: usize = 300;

/// Built-in functions that keep their arguments and call none.
const KEEPERS: [&str; 7] = ["Map", "Set", "WeakMap", "WeakSet", "RegExp", "Symbol", "Object.freeze"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// It stands in a type.
    Never,
    /// When something uses what the statement declares.
    Later,
    /// Loading the module may run it.
    Loading,
}

pub struct Mention<'s> {
    /// A string literal is its text, and [`Self::is_literal`].
    pub name: &'s str,
    pub is_literal: bool,
    /// The `b` of `a.b`.
    pub member: Option<&'s str>,
    pub moment: Moment,
    pub at: u32,
}

#[derive(Default)]
pub struct Mentions<'s> {
    pub all: Vec<Mention<'s>>,
    /// The literals that are given to `import()`, `require` and their like.
    pub specifiers: Vec<&'s str>,
    /// The names that it calls with arguments as the module loads, apart from those within other such calls.
    pub callees: Vec<(u32, &'s str)>,
    /// The code that runs as the module loads.
    pub running: Vec<Span>,
    /// The bodies of functions whose type is written out.
    pub hidden: Vec<Span>,
    /// Further functions that keep their arguments and call none.
    keepers: &'s [&'s str],
    /// `None` where code is evaluated as the module loads, but so far nothing in it calls anything.
    moment: Option<Moment>,
    /// The compiler may turn the types in a decorated class into values.
    keeps_types: bool,
}

impl<'s> Mentions<'s> {
    /// `read` visits the parts of the statement.
    pub fn of(keepers: &'s [&'s str], read: impl FnOnce(&mut Self)) -> Self {
        let mut mentions = Self { keepers, ..Self::default() };
        read(&mut mentions);
        mentions
    }

    pub fn running(&mut self, span: Span, read: impl FnOnce(&mut Self)) {
        if self.moment.is_none() {
            self.running.push(span);
        }
        self.at(Moment::Loading, read);
    }

    /// Code inside code that runs may run with it, and code inside a function runs no sooner than that.
    pub fn at(&mut self, moment: Moment, read: impl FnOnce(&mut Self)) {
        let outer = self.moment;
        self.moment = if moment == Moment::Never { Some(moment) } else { outer.or(Some(moment)) };
        read(self);
        self.moment = outer;
    }

    fn add(&mut self, name: &'s str, member: Option<&'s str>, span: Span) {
        let moment = self.moment.unwrap_or(Moment::Later);
        self.all.push(Mention { name, is_literal: false, member, moment, at: span.start });
    }

    fn add_literal(&mut self, text: &'s str, span: Span) {
        if text.len() <= LONGEST_SPECIFIER && !text.contains('\n') {
            let moment = self.moment.unwrap_or(Moment::Later);
            self.all.push(Mention { name: text, is_literal: true, member: None, moment, at: span.start });
        }
    }

    fn add_load(&mut self, specifier: &Expression<'s>) {
        match specifier.get_inner_expression() {
            Expression::StringLiteral(text) => self.specifiers.push(text.value.as_str()),
            Expression::TemplateLiteral(template) if let Some(text) = template.single_quasi() => {
                self.specifiers.push(text.as_str())
            }
            _ => self.add(COMPUTED_IMPORT, None, specifier.span()),
        }
    }

    fn keeps_arguments(&self, callee: &Expression) -> bool {
        let is_keeper = |name: &str| KEEPERS.contains(&name) || self.keepers.contains(&name);
        match callee {
            Expression::Identifier(name) => is_keeper(&name.name),
            Expression::StaticMemberExpression(member) if let Expression::Identifier(object) = &member.object => {
                is_keeper(&format!("{}.{}", object.name, member.property.name))
            }
            _ => false,
        }
    }

    /// Whether evaluating the expression runs no code, apart from what evaluating its operands does.
    fn is_inert(&self, expression: &Expression) -> bool {
        use Expression::*;
        match expression {
            Identifier(_) | FunctionExpression(_) | ArrowFunctionExpression(_) | ClassExpression(_) => true,
            ObjectExpression(_) | ArrayExpression(_) | TemplateLiteral(_) | ParenthesizedExpression(_) => true,
            UnaryExpression(_) | BinaryExpression(_) | LogicalExpression(_) | ConditionalExpression(_) => true,
            TSAsExpression(_) | TSSatisfiesExpression(_) | TSTypeAssertion(_) | TSNonNullExpression(_) => true,
            TSInstantiationExpression(_) => true,
            CallExpression(call) => self.keeps_arguments(&call.callee),
            NewExpression(call) => self.keeps_arguments(&call.callee),
            other => other.is_literal(),
        }
    }
}

impl<'s> Visit<'s> for Mentions<'s> {
    fn visit_expression(&mut self, it: &Expression<'s>) {
        if self.moment.is_some() {
            return walk::walk_expression(self, it);
        }
        // Even a function that only keeps its arguments runs itself.
        if let Expression::CallExpression(call) = it
            && let Expression::Identifier(callee) = &call.callee
        {
            self.at(Moment::Loading, |this| this.add(callee.name.as_str(), None, callee.span));
            self.callees.extend(call.arguments.first().map(|_| (callee.span.start, callee.name.as_str())));
        }
        if self.is_inert(it) {
            walk::walk_expression(self, it);
        } else {
            self.running(it.span(), |this| walk::walk_expression(this, it));
        }
    }

    fn visit_spread_element(&mut self, it: &SpreadElement<'s>) {
        self.running(it.span, |this| walk::walk_spread_element(this, it));
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'s>) {
        if it.id.is_binding_identifier() {
            walk::walk_variable_declarator(self, it);
        } else {
            self.running(it.span, |this| walk::walk_variable_declarator(this, it));
        }
    }

    fn visit_function(&mut self, it: &Function<'s>, flags: ScopeFlags) {
        if it.return_type.is_some() {
            self.hidden.extend(it.body.as_ref().map(|body| body.span));
        }
        self.at(Moment::Later, |this| walk::walk_function(this, it, flags));
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'s>) {
        if it.return_type.is_some() {
            self.hidden.push(it.body.span());
        }
        self.at(Moment::Later, |this| walk::walk_arrow_function_expression(this, it));
    }

    fn visit_class(&mut self, it: &Class<'s>) {
        if it.decorators.is_empty() && !it.body.body.iter().any(runs_with_its_class) {
            return walk::walk_class(self, it);
        }
        let outer = std::mem::replace(&mut self.keeps_types, true);
        self.running(it.span, |this| walk::walk_class(this, it));
        self.keeps_types = outer;
    }

    fn visit_property_definition(&mut self, it: &PropertyDefinition<'s>) {
        if it.r#static || it.computed {
            walk::walk_property_definition(self, it);
        } else {
            self.at(Moment::Later, |this| walk::walk_property_definition(this, it));
        }
    }

    fn visit_ts_type(&mut self, it: &TSType<'s>) {
        if self.keeps_types {
            walk::walk_ts_type(self, it);
        } else {
            self.at(Moment::Never, |this| walk::walk_ts_type(this, it));
        }
    }

    fn visit_ts_class_implements(&mut self, it: &TSClassImplements<'s>) {
        self.at(Moment::Never, |this| walk::walk_ts_class_implements(this, it));
    }

    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'s>) {
        self.add(it.name.as_str(), None, it.span);
    }

    fn visit_static_member_expression(&mut self, it: &StaticMemberExpression<'s>) {
        match &it.object {
            Expression::Identifier(object) => self.add(object.name.as_str(), Some(it.property.name.as_str()), it.span),
            _ => walk::walk_static_member_expression(self, it),
        }
    }

    fn visit_string_literal(&mut self, it: &StringLiteral<'s>) {
        self.add_literal(it.value.as_str(), it.span);
    }

    fn visit_template_literal(&mut self, it: &TemplateLiteral<'s>) {
        if let Some(first) = it.quasis.first() {
            self.add_literal(first.value.raw.as_str(), it.span);
        }
        walk::walk_template_literal(self, it);
    }

    fn visit_import_expression(&mut self, it: &ImportExpression<'s>) {
        self.add_load(&it.source);
        walk::walk_import_expression(self, it);
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'s>) {
        const LOADERS: [&str; 6] = ["require", "requireActual", "requireMock", "importActual", "importMock", "mock"];
        let is_loader = it.callee_name().is_some_and(|name| LOADERS.contains(&name));
        if let Some(specifier) = it.arguments.first().and_then(Argument::as_expression).filter(|_| is_loader) {
            self.add_load(specifier);
        }
        walk::walk_call_expression(self, it);
    }

    fn visit_jsx_element(&mut self, it: &JSXElement<'s>) {
        self.add(JSX, None, it.span);
        walk::walk_jsx_element(self, it);
    }

    fn visit_jsx_fragment(&mut self, it: &JSXFragment<'s>) {
        self.add(JSX, None, it.span);
        walk::walk_jsx_fragment(self, it);
    }
}

/// Whether a member is given other members as its class is defined, and so may call any of them.
fn runs_with_its_class(member: &ClassElement) -> bool {
    match member {
        ClassElement::StaticBlock(_) => true,
        ClassElement::MethodDefinition(method) => {
            !method.decorators.is_empty() || method.value.params.items.iter().any(|it| !it.decorators.is_empty())
        }
        ClassElement::PropertyDefinition(property) => {
            let mentions =
                || Mentions::of(&[], |it| property.value.iter().for_each(|value| it.visit_expression(value)));
            !property.decorators.is_empty() || (property.r#static && !mentions().running.is_empty())
        }
        ClassElement::AccessorProperty(property) => !property.decorators.is_empty() || property.r#static,
        ClassElement::TSIndexSignature(_) => false,
    }
}

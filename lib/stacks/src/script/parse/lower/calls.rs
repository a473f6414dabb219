//! Calls, `new` and tagged templates.

use oxc_ast::ast::{self, Argument, Expression};
use oxc_span::{GetSpan, Span};

use super::*;

impl Lowerer<'_, '_> {
    pub(super) fn call(&mut self, it: &ast::CallExpression) -> ExprId {
        if let Some(loaded) = self.loading_call(it) {
            return loaded;
        }
        let (kind, (callee, at)) = match (&it.callee, it.callee.as_member_expression()) {
            (Expression::Super(keyword), _) => {
                let base = self.enclosing.class.map_or(ExprId::UNKNOWN, |class| self.script[class].base);
                (CallKind::New, (base, keyword.span.start))
            }
            (_, Some(member)) if matches!(member.static_property_name(), Some("call" | "apply")) => {
                (CallKind::Call, self.member_access(member, UseKind::Applied))
            }
            // A result has no name, and where its call starts there is already another callee.
            (Expression::CallExpression(inner), _) => (CallKind::Call, (self.callee(&it.callee).0, inner.span.end)),
            _ => (CallKind::Call, self.callee(&it.callee)),
        };
        let type_arguments = self.type_arguments(&it.type_arguments);
        let test = self.declare_test(callee, it);
        let owner = test.or_else(|| self.declare_handler(it, at));
        let name = it.callee_name().unwrap_or_default();
        let arguments =
            self.inside(owner, |lowerer| lowerer.under_name(name, |lowerer| lowerer.arguments(&it.arguments)));
        if it.callee.is_identifier_reference() {
            self.note_handed_argument(name, &arguments, at);
        }
        self.note_mocking(callee, it, &arguments, test);
        let call = self.add_call(Call { kind, callee, type_arguments, ..Call::default() }, &arguments, at, it.span);
        if let (Expr::Call(call), [_, ..]) = (self.script[call], &self.branches[..]) {
            self.note_branch(call, name);
        }
        self.joined_by(callee, &arguments).unwrap_or(call)
    }

    /// The text that `[a, b].join('/')` or `'/a/'.concat(b)` makes.
    fn joined_by(&mut self, callee: ExprId, arguments: &[ExprId]) -> Option<ExprId> {
        let Expr::Member(object, name) = self.script[callee] else { return None };
        let parts: List = match (self.script[object], &self.builder[name], arguments) {
            (Expr::String(_) | Expr::Joined(_), "concat", _) => [object].iter().chain(arguments).copied().collect(),
            (Expr::Array(items), "join", &[separator]) if matches!(self.script[separator], Expr::String(_)) => {
                self.script[items].iter().flat_map(|&item| [separator, item]).skip(1).collect()
            }
            _ => return None,
        };
        let is_spread = |&part: &ExprId| matches!(self.script[part], Expr::Spread(_));
        (!parts.is_empty() && !parts.iter().any(is_spread)).then(|| self.joined(&parts))
    }

    pub(super) fn construction(&mut self, it: &ast::NewExpression) -> ExprId {
        let (callee, at) = self.callee(&it.callee);
        let (type_arguments, arguments) = (self.type_arguments(&it.type_arguments), self.arguments(&it.arguments));
        if let ([path, base], [Argument::StringLiteral(text), _]) = (&arguments[..], &it.arguments[..])
            && *path != ExprId::PRIMITIVE
            && self.is_unbound(callee, "URL")
            && matches!(self.script[*base], Expr::Member(meta, _) if self.is_unbound(meta, "import.meta"))
        {
            self.import(ImportKind::Url, &text.value, text.span.start);
        }
        self.add_call(Call { kind: CallKind::New, callee, type_arguments, ..Call::default() }, &arguments, at, it.span)
    }

    pub(super) fn tagged_template(&mut self, it: &ast::TaggedTemplateExpression) -> ExprId {
        let ((callee, at), type_arguments) = (self.callee(&it.tag), self.type_arguments(&it.type_arguments));
        let mut arguments = List::from_slice(&[ExprId::UNKNOWN]);
        arguments.extend(it.quasi.expressions.iter().map(|value| self.expression(value)));
        let call = self.add_call(Call { callee, type_arguments, ..Call::default() }, &arguments, at, it.span());
        // By convention these tags only escape the values, so the URL is that of the plain template.
        let is_url = it.tag.is_specific_id("uri") || it.tag.is_specific_id("url");
        if is_url { self.filled_template(&it.quasi, &arguments[1..]) } else { call }
    }

    fn arguments(&mut self, arguments: &[Argument]) -> List {
        let lower = |argument: &Argument| match argument {
            Argument::SpreadElement(spread) => self.spread(spread),
            _ => self.expression(argument.to_expression()),
        };
        arguments.iter().map(lower).collect()
    }

    /// Completes `call` and adds it. `at` is where the callee's name starts in the current block.
    pub fn add_call(&mut self, call: Call, arguments: &[ExprId], at: u32, extent: Span) -> ExprId {
        let id = CallId(self.script.calls.len() as u32);
        for (&argument, index) in arguments.iter().zip(0..u16::MAX) {
            self.give_context(argument, Context::Argument(id, index));
        }
        let location = self.builder.lines.location(self.offset + at as usize, self.range(extent));
        let place = [location.line, location.column, location.start_line, location.end_line];
        let arguments = self.list(arguments);
        self.script.calls.push(Call { arguments, owner: self.owner, place, ..call });
        self.push(Expr::Call(id))
    }
}

//! The cases and suites of Jest, Vitest, Mocha, node:test and Playwright, and how they use mocks.

use forge_records::graph::NodeKind;
use oxc_ast::ast::{self, Argument, Expression};
use oxc_span::GetSpan;

use super::*;

const LONGEST_TITLE: usize = 200;
/// How many members, calls and variables may lie between a runner's function and its use.
const LONGEST_CHAIN: u32 = 12;

impl Lowerer<'_, '_> {
    /// Declares the case or suite that a call defines, if it defines one.
    pub(super) fn declare_test(&mut self, callee: ExprId, it: &ast::CallExpression) -> Option<DeclarationId> {
        let (title, rest) = it.arguments.split_first()?;
        let (title, body) = (title.as_expression()?, rest.iter().filter_map(Argument::as_expression));
        let has_body = body.clone().any(Expression::is_function);
        if rest.is_empty() || !(has_body || title.is_string_literal()) {
            return None;
        }
        let kind = self.runner_function(callee, LONGEST_CHAIN)?;
        // In `test.each(table)(title, body)` and Playwright's `test.skip(condition, reason)`, this is not the title.
        if !has_body && body.clone().all(Expression::is_literal) {
            return None;
        }
        let title = match title {
            Expression::StringLiteral(text) => text.value.as_str(),
            Expression::TemplateLiteral(template) => self.text(template.span.shrink(1)),
            _ => self.text(title.span()),
        };
        let title = title[..title.floor_char_boundary(LONGEST_TITLE)].split_whitespace().collect::<Vec<_>>().join(" ");
        let title = if title.is_empty() { "(untitled)" } else { &title };
        Some(self.declare_node(kind, None, title, it.span.start, it.span, ""))
    }

    /// Whether `callee` is a runner's function for cases or for suites, however it was modified or extended.
    fn runner_function(&self, callee: ExprId, steps: u32) -> Option<NodeKind> {
        let inner = |expr| self.runner_function(expr, steps.checked_sub(1)?);
        let is_runner = |import: ImportId| matches!(&self.builder[self.script[import].specifier], "node:test" | "ava");
        match self.script[callee] {
            Expr::Unbound(name) => runner_name(&self.builder[name]),
            Expr::Import(import, name) if &self.builder[name] == "default" => {
                is_runner(import).then_some(NodeKind::Test)
            }
            Expr::Import(_, name) => runner_name(&self.builder[name]),
            Expr::Module(import) => is_runner(import).then_some(NodeKind::Test),
            Expr::Binding(binding) => {
                let Binding { name, value, .. } = self.script[binding];
                // Fixtures are often exported under other names, and given the usual one on import.
                let is_imported = matches!(self.script[value], Expr::Import(..));
                inner(value).or_else(|| runner_name(&self.builder[name]).filter(|_| is_imported))
            }
            Expr::Call(call) => inner(self.script[call].callee),
            Expr::Member(object, name) => match (&self.builder[name], self.script[object]) {
                (name, Expr::Module(_)) => runner_name(name),
                (name @ ("describe" | "suite" | "it" | "test"), _) => inner(object).and(runner_name(name)),
                ("only" | "skip" | "todo" | "each" | "for" | "extend" | "concurrent" | "sequential" | "shuffle", _)
                | ("fails" | "failing" | "fail" | "fixme" | "skipIf" | "runIf" | "serial" | "parallel", _) => {
                    inner(object)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Records what the arguments of a call mean to a test.
    pub(super) fn note_mocking(
        &mut self,
        callee: ExprId,
        it: &ast::CallExpression,
        arguments: &[ExprId],
        test: Option<DeclarationId>,
    ) {
        // A case whose body is given by name runs that function.
        if let Some(last) = self.script.uses.last_mut()
            && test.is_some()
            && last.owner == test
            && arguments.get(1) == Some(&last.expr)
        {
            last.kind = UseKind::Applied;
        }
        match (it.callee_name(), arguments) {
            (Some("spyOn" | "stub" | "spy" | "method"), &[object, name, ..]) => {
                if let Expr::String(name) = self.script[name] {
                    let member = self.share(Expr::Member(object, name));
                    self.record_use(UseKind::Value, member, it.arguments[1].span().start);
                }
            }
            (Some("when" | "verify"), &[stubbed, ..]) => {
                if let (Expr::Call(call), Expr::Binding(binding)) = (self.script[stubbed], self.script[callee])
                    && let Expr::Import(import, _) = self.script[self.script[binding].value]
                    && ["mockito", "testdouble", "strong-mock"]
                        .iter()
                        .any(|it| self.builder[self.script[import].specifier].ends_with(it))
                {
                    self.script[call].kind = CallKind::Stub;
                }
            }
            _ => {}
        }
    }
}

fn runner_name(name: &str) -> Option<NodeKind> {
    match name {
        "it" | "test" | "specify" | "xit" | "fit" | "xtest" => Some(NodeKind::Test),
        "describe" | "suite" | "context" | "xdescribe" | "fdescribe" => Some(NodeKind::TestSuite),
        _ => None,
    }
}

//! Which texts and requests of a function depend on a test of its parameters, so that the linker can leave out those
//! that the arguments of one call rule out.

use super::{guards::Known, *};

/// Only the innermost tests are kept, so that a long function does not cost the square of its length.
const MOST_TESTS: usize = 8;

impl Lowerer<'_, '_> {
    /// The test that `subject` is true or, with `other`, equal to that, if an argument can decide it.
    pub(super) fn parameter_test(&self, subject: ExprId, other: Option<ExprId>) -> Option<Guard> {
        let is_literal = |&it: &ExprId| {
            matches!(self.script[it], Expr::String(_) | Expr::Number(_) | Expr::Boolean(_) | Expr::Nothing)
        };
        let condition = match (other, self.script[subject]) {
            (Some(other), _) => Condition::Equal(subject, Some(other).filter(is_literal)?),
            (None, Expr::Call(call)) => return self.call_test(subject, call),
            (None, _) => Condition::Truthy(subject),
        };
        self.is_of_parameter(subject).then_some(Guard(condition, true))
    }

    /// The test that `subject` is a string.
    pub(super) fn text_test(&self, subject: ExprId) -> Option<Guard> {
        self.is_of_parameter(subject).then_some(Guard(Condition::Text(subject), true))
    }

    /// Such as `url.startsWith('http')` or `isString(url)`.
    fn call_test(&self, result: ExprId, call: CallId) -> Option<Guard> {
        let (callee, &first) = (self.script[call].callee, self.script[self.script[call].arguments].first()?);
        let (name, subject) = match self.script[callee] {
            Expr::Member(text, name) if matches!(&self.builder[name], "startsWith" | "match" | "includes") => {
                (name, text)
            }
            Expr::Binding(binding) => (self.script[binding].name, first),
            Expr::Member(_, name) | Expr::Import(_, name) | Expr::Unbound(name) => (name, first),
            _ => return None,
        };
        match &self.builder[name] {
            "isString" => self.text_test(subject),
            _ => self.is_of_parameter(subject).then_some(Guard(Condition::Truthy(result), true)),
        }
    }

    fn is_of_parameter(&self, mut part: ExprId) -> bool {
        // Enough steps for the member of a destructured parameter.
        for _ in 0..6 {
            part = match self.script[part] {
                Expr::Binding(binding) if matches!(self.script[binding].kind, BindingKind::Parameter(..)) => {
                    return true;
                }
                Expr::Binding(binding) if !self.script[binding].is_top_level => self.script[binding].value,
                Expr::Member(inner, _) | Expr::Narrowed(inner, _) => inner,
                _ => return false,
            };
        }
        false
    }

    /// Lowers the code that runs when a condition holds, or when it does not.
    pub(super) fn in_branch<T>(&mut self, known: &Known, holds: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.branches.len();
        self.branches.extend(known.test(holds));
        let result = self.assuming(if holds { &known.when_true } else { &known.when_false }, lower);
        self.branches.truncate(outer);
        result
    }

    /// A value that counts only under a test. No row is spent on one that is no text, unless the test is one of a text.
    pub(super) fn text_if(&mut self, value: ExprId, test: Option<Guard>) -> ExprId {
        let may_be_text = |test: Guard| match test.0 {
            Condition::Truthy(subject) => matches!(self.script[subject], Expr::Call(_)) && self.is_of_parameter(value),
            other => matches!(other, Condition::Text(_)),
        };
        match test {
            Some(test) if self.is_text(value) || may_be_text(test) => self.share(Expr::Narrowed(value, test)),
            _ => value,
        }
    }

    /// A value that counts only under the tests that lead here.
    pub(super) fn text_of_branch(&mut self, mut value: ExprId) -> ExprId {
        for index in self.branches.len().saturating_sub(MOST_TESTS)..self.branches.len() {
            value = self.text_if(value, Some(self.branches[index]));
        }
        value
    }

    /// Notes the tests that lead to a call, if its name or its first argument says that it may send a request.
    pub(super) fn note_branch(&mut self, call: CallId, name: &str) {
        let first = self.script[self.script[call].arguments].first();
        let is_tested = |test: &Guard| matches!(test.0, Condition::Text(subject) if first == Some(&subject));
        if self.branches.iter().rev().take(MOST_TESTS).any(is_tested)
            || matches!(
                name,
                "get" | "post" | "put" | "patch" | "delete" | "head" | "request" | "fetch" | "$fetch" | "axios"
            )
        {
            let tests = self.branches.iter().rev().take(MOST_TESTS);
            self.script.branches.extend(tests.map(|&test| (call, test)));
        }
    }
}

//! Which branches of a function the literal arguments of one call rule out. Start at [`Evaluator::fails`].

use super::{constants::MOST_ASSIGNMENTS, *};
use crate::script::parse::{BindingKind, CallId, Condition, Expr, ExprId, FunctionId, Guard, MemberKind};

impl<'a> Evaluator<'_, 'a> {
    /// Whether a test of a parameter is known to go the other way.
    pub fn fails(&mut self, scope: Scope, Guard(condition, holds): Guard) -> bool {
        let outcome = match condition {
            Condition::Truthy(subject) => self.literal(scope, subject).and_then(|value| self.truth(value)),
            Condition::Equal(subject, other) => match (self.literal(scope, subject), self.value(scope, other)) {
                (Some(Value::Joined(..)) | None, _) => None,
                (Some(value), other) => Some(value == other),
            },
            Condition::Text(subject) => match self.constant(scope, subject) {
                Value::String(_) | Value::Joined(..) if self.is_argument(scope, subject) => Some(true),
                Value::Object(..) if self.is_argument(scope, subject) => Some(false),
                _ => None,
            },
            _ => None,
        };
        outcome == Some(!holds)
    }

    /// The constants of those options that come from a branch which may be taken.
    pub(super) fn possible(&mut self, scope: Scope, options: &[ExprId]) -> Values<'a> {
        let mut values = Values::new();
        for &option in options {
            if !self.is_ruled_out(scope, option) {
                values.push(self.constant(scope, option));
            }
        }
        values
    }

    /// What a call gives whose function returns several texts, by tests of its parameters. Recursion gives nothing.
    pub(super) fn returned_text(
        &mut self,
        home: Scope,
        function: FunctionId,
        scope: Scope,
        call: CallId,
    ) -> Option<Value<'a>> {
        let script = self.script(home);
        let returned = &script[script[function].returned];
        let is_of_branch =
            |&it: &ExprId| matches!(script[it], Expr::Narrowed(_, Guard(test, _)) if test.is_of_branch());
        if !returned.iter().any(is_of_branch) || self.open_calls.contains(&(scope.file, call)) {
            return None;
        }
        let inside = self.called_with(home, function, scope, call);
        self.open_calls.push((scope.file, call));
        let values = self.possible(inside, returned);
        self.open_calls.pop();
        let value = self.either(values);
        self.options(value).iter().all(|it| matches!(it, Value::String(_) | Value::Joined(..))).then_some(value)
    }

    fn is_ruled_out(&mut self, scope: Scope, mut expr: ExprId) -> bool {
        while let Expr::Narrowed(inner, guard) = self.script(scope)[expr] {
            if self.fails(scope, guard) {
                return true;
            }
            expr = inner;
        }
        false
    }

    /// The value of an expression that is sure to be what is written. Unlike a constant, it is never only the first
    /// value of a variable, or one option of several.
    fn literal(&mut self, scope: Scope, expr: ExprId) -> Option<Value<'a>> {
        let script = self.script(scope);
        let is_assigned = |target: Expr| {
            script.assignments.len() > MOST_ASSIGNMENTS || script.assignments.iter().any(|it| script[it.0] == target)
        };
        self.bounded(None, |evaluator| match script[expr] {
            Expr::String(_)
            | Expr::Number(_)
            | Expr::Boolean(_)
            | Expr::Nothing
            | Expr::Joined(_)
            | Expr::Object(_) => Some(evaluator.value(scope, expr)),
            Expr::Narrowed(_, Guard(Condition::Holds(_), _)) => None,
            Expr::Cast(inner, _) | Expr::Narrowed(inner, _) => evaluator.literal(scope, inner),
            Expr::Binding(binding) => match evaluator.frame_of(scope, binding).map(|it| evaluator.frames[it].slot) {
                Some(Slot::Expr(caller, argument)) if !is_assigned(script[expr]) => {
                    // An argument that is `undefined` gives way to the default, and one that is `null` does not.
                    let is_passed = argument != ExprId::NOTHING || !script[binding].value.is_some();
                    evaluator.literal(caller, argument).filter(|_| is_passed)
                }
                None if script[binding].kind == BindingKind::Constant => {
                    // Any code may write to an object that has a name.
                    evaluator.literal(scope, script[binding].value).filter(|it| !matches!(it, Value::Object(..)))
                }
                _ => None,
            },
            Expr::Call(call) => evaluator.outcome(scope, call).map(Value::Boolean),
            Expr::Member(object, name) if !is_assigned(script[expr]) => {
                let Value::Object(home, object) = evaluator.literal(scope, object)? else { return None };
                let Expr::Object(members) = evaluator.script(home)[object] else { return None };
                let members = &evaluator.script(home)[members];
                if members.iter().any(|member| member.kind != MemberKind::Property) {
                    return None;
                }
                match members.iter().rfind(|it| evaluator.name(home, it.name) == evaluator.name(scope, name)) {
                    Some(member) => evaluator.literal(home, member.value),
                    None => Some(Value::Nothing),
                }
            }
            _ => None,
        })
    }

    fn is_argument(&self, scope: Scope, expr: ExprId) -> bool {
        matches!(self.script(scope)[expr], Expr::Binding(it) if self.frame_of(scope, it).is_some())
    }

    /// What a call gives that asks how a URL starts, or whether it has a scheme.
    fn outcome(&mut self, scope: Scope, call: CallId) -> Option<bool> {
        let script = self.script(scope);
        let &first = script[script[call].arguments].first()?;
        let (text, sought) = match script[script[call].callee] {
            Expr::Member(text, name) if matches!(self.name(scope, name), "startsWith" | "match") => (text, first),
            Expr::Member(pattern, name) if self.name(scope, name) == "test" => (first, pattern),
            _ => {
                let Value::Function(home, function) = self.constant(scope, script[call].callee) else { return None };
                let &[returned] = &self.script(home)[self.script(home)[function].returned] else { return None };
                let inside = self.called_with(home, function, scope, call);
                return self.literal(inside, returned).and_then(|value| self.truth(value));
            }
        };
        let is_start =
            matches!(script[script[call].callee], Expr::Member(_, name) if self.name(scope, name) == "startsWith");
        let [text, sought] = [text, sought].map(|expr| self.constant(scope, expr));
        let mut outcomes = self.options(text).into_iter().map(|option| {
            let Some(&Piece::Text(start)) = self.pieces(option).first() else { return None };
            match sought {
                Value::String(sought) if is_start && !sought.starts_with(start) => Some(start.starts_with(sought)),
                Value::Regex(pattern) if pattern.contains("http") && !pattern.contains("|/") => {
                    (start.contains('/') && !start.contains("//")).then_some(false)
                }
                _ => None,
            }
        });
        let first = outcomes.next()??;
        outcomes.all(|other| other == Some(first)).then_some(first)
    }

    fn truth(&mut self, value: Value<'a>) -> Option<bool> {
        match value {
            Value::Nothing | Value::Boolean(false) | Value::String("") | Value::Number(0) => Some(false),
            Value::Joined(..) => {
                self.pieces(value).iter().any(|it| matches!(it, Piece::Text(text) if !text.is_empty())).then_some(true)
            }
            _ => Some(true),
        }
    }
}

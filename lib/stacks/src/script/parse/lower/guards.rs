//! Conditions, and what they tell of the values that they test.

use oxc_ast::ast::{self, BinaryOperator, Expression, LogicalOperator, Statement, UnaryOperator};
use oxc_ast_visit::Visit;

use super::*;

/// Older facts are forgotten, so that a long function does not cost the square of its length.
const MOST_KNOWN: usize = 16;

type Guards = SmallVec<[(ExprId, Guard); 2]>;

#[derive(Default)]
pub(super) struct Known {
    pub when_true: Guards,
    pub when_false: Guards,
    /// What holds of a parameter when the condition does.
    test: Option<Guard>,
}

impl Known {
    /// What a test of one condition tells.
    fn of(test: Option<(ExprId, Condition)>) -> Self {
        let when = |holds| test.map(|(subject, condition)| (subject, Guard(condition, holds))).into_iter().collect();
        Self { when_true: when(true), when_false: when(false), test: None }
    }

    fn negated(self) -> Self {
        Self { test: self.test(false), when_true: self.when_false, when_false: self.when_true }
    }

    /// What holds of a parameter when the condition holds, or when it does not.
    pub fn test(&self, holds: bool) -> Option<Guard> {
        self.test.map(|Guard(condition, own)| Guard(condition, own == holds))
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn if_statement(&mut self, it: &ast::IfStatement) {
        let (_, known) = self.condition(&it.test);
        let before = self.flow.now.clone();
        self.in_branch(&known, true, |lowerer| lowerer.visit_statement(&it.consequent));
        let after_consequent = self.flow.resume(before);
        if let Some(alternate) = &it.alternate {
            self.in_branch(&known, false, |lowerer| lowerer.visit_statement(alternate));
        } else if leaves(&it.consequent) {
            // This holds until the end of the block.
            self.assume(&known.when_false);
            self.branches.extend(known.test(false));
        }
        self.meet_branches(after_consequent, known.test(true));
    }

    pub(super) fn switch_statement(&mut self, it: &ast::SwitchStatement) {
        let subject = self.expression(&it.discriminant);
        let mut is_fallen_into = false;
        let (before, breaks) = (self.flow.now.clone(), self.flow.broken.len());
        self.flow.now.is_unreachable = true;
        let mut earlier_tests = Vec::new();
        for case in &it.cases {
            self.meet(before.clone());
            let label = case.test.as_ref().map(|label| self.expression(label));
            let guard = label.filter(|_| !is_fallen_into).and_then(|label| self.tag_guard(subject, label));
            let test = label.and_then(|label| self.parameter_test(subject, Some(label)));
            let outer = self.branches.len();
            if !is_fallen_into {
                self.branches.extend(test);
                if label.is_none() {
                    self.branches.append(&mut earlier_tests);
                }
            }
            earlier_tests.extend(test.map(|Guard(condition, _)| Guard(condition, false)));
            self.assuming(&Known::of(guard).when_true, |lowerer| lowerer.statements(&case.consequent));
            self.branches.truncate(outer);
            is_fallen_into = !case.consequent.last().is_some_and(leaves);
        }
        let unmatched = it.cases.iter().all(|case| case.test.is_some()).then_some(before);
        self.flow.broken.split_off(breaks).into_iter().chain(unmatched).for_each(|state| self.meet(state));
    }

    /// Lowers an expression whose truth is tested.
    pub(super) fn condition(&mut self, test: &Expression) -> (ExprId, Known) {
        let mut known = Known::default();
        let value = self.nested(|lowerer| match test {
            Expression::UnaryExpression(it) if it.operator == UnaryOperator::LogicalNot => {
                known = lowerer.condition(&it.argument).1.negated();
                ExprId::PRIMITIVE
            }
            Expression::LogicalExpression(it) if it.operator != LogicalOperator::Coalesce => {
                // `a || b` tells what `!a && !b` does, the other way round.
                let is_and = it.operator == LogicalOperator::And;
                let oriented = |known: Known| if is_and { known } else { known.negated() };
                let (left, first) = lowerer.condition(&it.left);
                known.when_true = oriented(first).when_true;
                let (right, second) = lowerer.assuming(&known.when_true, |lowerer| lowerer.condition(&it.right));
                known.when_true.extend(oriented(second).when_true);
                known.when_true.truncate(MOST_KNOWN);
                known = oriented(mem::take(&mut known));
                if is_and { right } else { lowerer.combine(Expr::Either, &[left, right]) }
            }
            Expression::BinaryExpression(it) if it.operator != BinaryOperator::Addition => {
                let typed = match &it.left {
                    Expression::UnaryExpression(it) if it.operator == UnaryOperator::Typeof => {
                        Some(lowerer.expression(&it.argument))
                    }
                    _ => None,
                };
                let left = if typed.is_some() { ExprId::PRIMITIVE } else { lowerer.expression(&it.left) };
                let right = lowerer.expression(&it.right);
                let test = match typed {
                    Some(subject) if it.right.is_specific_string_literal("string") => lowerer.text_test(subject),
                    _ => lowerer.parameter_test(left, Some(right)),
                };
                let equal = Known { test, ..Known::of(lowerer.tag_guard(left, right)) };
                known = match it.operator {
                    BinaryOperator::Instanceof => Known::of(Some((left, Condition::InstanceOf(right)))),
                    BinaryOperator::StrictEquality | BinaryOperator::Equality => equal,
                    BinaryOperator::StrictInequality | BinaryOperator::Inequality => equal.negated(),
                    _ => Known::default(),
                };
                ExprId::PRIMITIVE
            }
            _ => {
                let value = lowerer.expression(test);
                if let Expr::Call(call) = lowerer.script[value]
                    && let Some(&subject) = lowerer.script[lowerer.script[call].arguments].first()
                {
                    known = Known::of(Some((subject, Condition::Passed(call))));
                }
                known.test = lowerer.parameter_test(value, None);
                value
            }
        });
        (value, known)
    }

    fn tag_guard(&self, member: ExprId, tag: ExprId) -> Option<(ExprId, Condition)> {
        match (self.script[member], self.script[tag]) {
            (Expr::Member(subject, name), Expr::String(tag)) => Some((subject, Condition::Tagged(name, tag))),
            _ => None,
        }
    }

    pub(super) fn assuming<T>(&mut self, guards: &[(ExprId, Guard)], lower: impl FnOnce(&mut Self) -> T) -> T {
        let known = self.narrowed.len();
        self.assume(guards);
        let result = lower(self);
        self.narrowed.truncate(known);
        result
    }

    fn assume(&mut self, guards: &[(ExprId, Guard)]) {
        for &(subject, guard) in guards {
            let written = self.layers(subject).last().unwrap_or(subject);
            if matches!(self.script[written], Expr::Binding(_) | Expr::Member(..)) {
                let known = Some(self.narrowed_form(written)).filter(|&it| self.layers(it).count() < MOST_KNOWN);
                let narrowed = self.share(Expr::Narrowed(known.unwrap_or(written), guard));
                self.narrowed.push((written, narrowed));
            }
        }
    }

    /// An expression, and then each that it narrows.
    fn layers(&self, expr: ExprId) -> impl Iterator<Item = ExprId> {
        std::iter::successors(Some(expr), |&expr| match self.script[expr] {
            Expr::Narrowed(inner, _) => Some(inner),
            _ => None,
        })
    }

    /// What was known of a target no longer holds once it is assigned to.
    pub(super) fn forget(&mut self, target: ExprId) {
        let recent = self.narrowed.iter_mut().rev().take(MOST_KNOWN);
        recent.filter(|(written, _)| *written == target).for_each(|(_, narrowed)| *narrowed = target);
    }

    pub(super) fn narrowed_form(&self, expr: ExprId) -> ExprId {
        let mut recent = self.narrowed.iter().rev().take(MOST_KNOWN);
        recent.find(|(written, _)| *written == expr).map_or(expr, |&(_, narrowed)| narrowed)
    }
}

/// Whether control never reaches the statement that follows.
fn leaves(statement: &Statement) -> bool {
    match statement {
        Statement::BlockStatement(block) => block.body.last().is_some_and(Statement::is_jump_statement),
        _ => statement.is_jump_statement(),
    }
}

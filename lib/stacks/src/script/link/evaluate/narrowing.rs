//! What is left of a value where a condition is known to hold or to fail.

use super::*;
use crate::script::{
    link::vue,
    parse::{Condition, Expr, Exprs, Guard},
};

impl<'a> Evaluator<'_, 'a> {
    pub(super) fn narrow(&mut self, value: Value<'a>, scope: Scope, Guard(condition, holds): Guard) -> Value<'a> {
        let is_union = matches!(value, Value::Either(_));
        let asserted = match condition {
            Condition::Unwrapped => return vue::unwrapped(self, value),
            Condition::Holds(_) | Condition::Truthy(_) | Condition::Equal(..) | Condition::Text(_) => return value,
            _ if !holds && !is_union => return value,
            Condition::InstanceOf(class) => {
                let class = self.value(scope, class);
                self.instance_of(class, scope, Exprs::default())
            }
            Condition::Passed(call) => {
                let callee = self.value(scope, self.script(scope)[call].callee);
                let Some((home, function)) = self.signature_at(callee, scope, call) else { return value };
                let script = self.script(home);
                let Expr::Predicate(0, asserted) = script[script[function].annotation] else { return value };
                self.value(home, asserted)
            }
            Condition::Tagged(..) if !is_union => return value,
            Condition::Tagged(member, tag) => {
                let (member, tag) = (self.name(scope, member), Value::String(self.name(scope, tag)));
                let kept = self.keeping(value, |evaluator, option| match evaluator.member(option, member).value {
                    declared if holds => evaluator.fits(tag, declared) != Some(false),
                    declared => declared != tag,
                });
                return kept.unwrap_or(value);
            }
        };
        match self.keeping(value, |evaluator, option| evaluator.is_subtype(option, asserted) == holds) {
            Some(kept) => kept,
            None if !holds || asserted == Value::Unknown => value,
            None if is_union || value == Value::Unknown => asserted,
            None => self.all([asserted, value]),
        }
    }

    /// The options that pass, unless none does.
    fn keeping(&mut self, value: Value<'a>, passes: impl Fn(&mut Self, Value<'a>) -> bool) -> Option<Value<'a>> {
        let kept: Values = self.options(value).into_iter().filter(|&option| passes(self, option)).collect();
        (!kept.is_empty()).then(|| self.either(kept))
    }

    fn is_subtype(&mut self, value: Value<'a>, of: Value<'a>) -> bool {
        match (value, of) {
            (Value::Instance(..), Value::Instance(scope, class)) => self.view_as(value, scope.file, class).is_some(),
            _ => self.fits(value, of) == Some(true),
        }
    }
}

//! Follows the configuration of a request, such as `{ url, method }`, through the copies, helpers and hooks that a
//! wrapper hands it to. Start at [`Evaluator::passed_on`] and [`Evaluator::configuration`].

use super::{constants::MOST_ASSIGNMENTS, *};
use crate::script::{
    link::http::parameter_name,
    parse::{BindingId, BindingKind, CallId, Expr, ExprId, FunctionId, MemberKind},
};

/// The members that say where a request goes.
const ADDRESS: [&str; 4] = ["url", "method", "baseURL", "prefixUrl"];

/// What has become of the address in a configuration, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Kept,
    /// Like an interceptor, something may have put a base before it.
    Hooked,
    /// The URL went into a new one with no text written beside it, as when a query is added.
    Reworked,
    /// A step is not understood.
    Lost,
    /// It is known to have got another path.
    Replaced,
}

impl<'a> Evaluator<'_, 'a> {
    /// The argument of a call that gives a copy of it, or gives a configuration back with the same address.
    pub(super) fn passed_on(&mut self, scope: Scope, call: CallId) -> Option<Value<'a>> {
        let script = self.script(scope);
        let &first = script[script[call].arguments].first()?;
        let callee = self.value(scope, script[call].callee);
        if self.is_copier(callee) {
            let original = self.constant(scope, first);
            let is_plain =
                matches!(original, Value::Object(..) | Value::Array(..) | Value::String(_) | Value::Joined(..));
            return (is_plain || parameter_name(self, original).is_some()).then_some(original);
        }
        let Value::Function(home, function) = callee else { return None };
        // One that only returns is read as it is written.
        if self.script(home)[function].returned.1 < 2 || self.effect_of_function(home, function, 0) != Effect::Kept {
            return None;
        }
        Some(self.constant(scope, first)).filter(|&it| self.is_configuration(it))
    }

    /// What a variable or parameter holds that starts as a configuration, and is a copy or is assigned to.
    pub(super) fn configuration(&mut self, scope: Scope, binding: BindingId) -> Option<Value<'a>> {
        let script = self.script(scope);
        let slot = self.frame_of(scope, binding).map(|frame| self.frames[frame].slot);
        // What is assigned to a variable's members is listed beside its first value.
        let first = match script[script[binding].value] {
            Expr::All(parts) => *script[parts].iter().find(|&&part| !matches!(script[part], Expr::Object(_)))?,
            _ => script[binding].value,
        };
        let first = self.bare(scope, first);
        let copy = match script[first] {
            Expr::Call(call) if slot.is_none() => self.passed_on(scope, call),
            _ => None,
        };
        let is_assigned = || {
            (slot.is_some() || script[binding].kind == BindingKind::Reassigned)
                && script.assignments.iter().take(MOST_ASSIGNMENTS).any(|it| script[it.0] == Expr::Binding(binding))
        };
        let start = match (copy, slot) {
            (Some(copy), _) => copy,
            _ if !is_assigned() => return None,
            (_, Some(Slot::Value(value))) => value,
            (_, Some(Slot::Expr(caller, argument))) => self.constant(caller, argument),
            _ => self.constant(scope, first),
        };
        if !self.is_configuration(start) {
            return None;
        }
        let effect = match self.effect_of_writes(scope, binding) {
            // No client takes its parameters as a text, so they are there for a hook to add to the path.
            Effect::Hooked if self.text_parameters(start).is_some() => Effect::Lost,
            effect => effect,
        };
        self.replacements_passed = self.replacements_passed.wrapping_add(u32::from(effect == Effect::Replaced));
        match effect {
            Effect::Kept => Some(start),
            Effect::Hooked => {
                self.hooks_passed = self.hooks_passed.wrapping_add(1);
                Some(start)
            }
            _ if copy.is_none() => None,
            // The function is still a wrapper, so that each of its callers is a request whose URL is unknown.
            _ => {
                let url = self.property(start, "url");
                Some(if parameter_name(self, url).is_some() { start } else { Value::EXTERNAL })
            }
        }
    }

    /// The `params` of a configuration, if they may be a text or a number.
    pub fn text_parameters(&mut self, configuration: Value<'a>) -> Option<Value<'a>> {
        let parameters = self.property(configuration, "params");
        let is_text =
            |it: &Value| matches!(it, Value::String(_) | Value::Joined(..) | Value::Number(_) | Value::Primitive);
        self.options(parameters).iter().any(is_text).then_some(parameters)
    }

    fn is_configuration(&mut self, value: Value<'a>) -> bool {
        matches!(value, Value::Object(..)) && self.property(value, "url") != Value::Nothing
            || parameter_name(self, value).is_some()
    }

    fn is_copier(&self, callee: Value<'a>) -> bool {
        let Value::Library(id) = callee else { return false };
        match self.library_export(id) {
            Some(("", "structuredClone") | ("vue", "toRaw" | "unref")) => true,
            Some(("lodash" | "lodash-es", name)) => matches!(name, "clone" | "cloneDeep"),
            Some((module, "default")) => matches!(
                module.trim_end_matches(".js").split_once(['/', '.']),
                Some(("lodash" | "lodash-es", "clone" | "cloneDeep" | "clonedeep"))
            ),
            _ => false,
        }
    }

    fn bare(&self, scope: Scope, mut expr: ExprId) -> ExprId {
        while let Expr::Cast(inner, _) | Expr::Narrowed(inner, _) = self.script(scope)[expr] {
            expr = inner;
        }
        expr
    }

    fn is_read_of(&self, scope: Scope, expr: ExprId, binding: BindingId) -> bool {
        self.script(scope)[self.bare(scope, expr)] == Expr::Binding(binding)
    }

    /// The worst that any assignment to the variable, or to its address, does.
    fn effect_of_writes(&mut self, scope: Scope, binding: BindingId) -> Effect {
        let script = self.script(scope);
        if script.assignments.len() > MOST_ASSIGNMENTS {
            return Effect::Lost;
        }
        let effect = |&(target, value): &(ExprId, ExprId)| match script[self.bare(scope, target)] {
            Expr::Binding(it) if it == binding => self.effect(scope, value, binding),
            Expr::Member(object, name) if self.is_read_of(scope, object, binding) => {
                self.effect_of_member(scope, self.name(scope, name), value, binding)
            }
            _ => Effect::Kept,
        };
        script.assignments.iter().map(effect).max().unwrap_or(Effect::Kept)
    }

    /// Of giving a member this value. A URL is kept behind a base that is not written out, as in `base + config.url`.
    fn effect_of_member(&self, scope: Scope, name: &str, value: ExprId, binding: BindingId) -> Effect {
        let script = self.script(scope);
        let is_url = |expr| {
            matches!(script[self.bare(scope, expr)], Expr::Member(object, member)
                if self.name(scope, member) == "url" && self.is_read_of(scope, object, binding))
        };
        let is_reworked = |parts: &[ExprId]| {
            let is_text = |&part: &ExprId| matches!(script[part], Expr::String(it) if !self.name(scope, it).is_empty());
            name == "url" && parts.iter().any(|&part| is_url(part)) && !parts.iter().any(is_text)
        };
        match script[value] {
            _ if !ADDRESS.contains(&name) => Effect::Kept,
            _ if name == "url" && self.replaces_path(scope, value, binding) => Effect::Replaced,
            Expr::Joined(parts)
                if let ("url", &[base, url]) = (name, &script[parts])
                    && is_url(url)
                    && !matches!(script[base], Expr::String(_)) =>
            {
                Effect::Hooked
            }
            Expr::Joined(parts) if is_reworked(&script[parts]) => Effect::Reworked,
            Expr::Call(call) if is_reworked(&script[script[call].arguments]) => Effect::Reworked,
            _ => Effect::Lost,
        }
    }

    /// Whether a new URL owes nothing to what `holder` had, or has a word of a path after that.
    pub(super) fn replaces_path(&self, scope: Scope, url: ExprId, holder: BindingId) -> bool {
        let script = self.script(scope);
        let is_own = |&expr: &ExprId| script.ingredients(vec![expr]).any(|it| it == holder);
        let Expr::Joined(parts) = script[url] else { return !is_own(&url) };
        let after = script[parts].iter().skip_while(|part| !is_own(part));
        let texts = after
            .filter_map(|&part| if let Expr::String(it) = script[part] { Some(self.name(scope, it)) } else { None });
        !is_own(&url)
            || texts.take_while(|text| !text.contains(['?', '&'])).any(|text| text.contains(char::is_alphanumeric))
    }

    /// How an expression differs from the configuration in `binding`.
    fn effect(&mut self, scope: Scope, expr: ExprId, binding: BindingId) -> Effect {
        let script = self.script(scope);
        let worst = |evaluator: &mut Self| match script[evaluator.bare(scope, expr)] {
            Expr::Binding(it) if it == binding => Some(Effect::Kept),
            Expr::Either(options) => script[options].iter().map(|&it| evaluator.effect(scope, it, binding)).max(),
            Expr::Object(members) if script[members].iter().any(|it| it.kind == MemberKind::Spread) => {
                let effects = script[members].iter().map(|member| match member.kind {
                    MemberKind::Spread => evaluator.effect(scope, member.value, binding),
                    _ => evaluator.effect_of_member(scope, evaluator.name(scope, member.name), member.value, binding),
                });
                effects.max()
            }
            Expr::Call(call) => evaluator.effect_of_call(scope, call, binding),
            _ => None,
        };
        self.bounded(None, worst).unwrap_or(Effect::Lost)
    }

    /// `None` if the call is not given the configuration, or is given another address too.
    fn effect_of_call(&mut self, scope: Scope, call: CallId, binding: BindingId) -> Option<Effect> {
        let script = self.script(scope);
        let arguments = &script[script[call].arguments];
        let index = arguments.iter().position(|&it| self.is_read_of(scope, it, binding))?;
        for &other in arguments {
            if !self.is_read_of(scope, other, binding)
                && let other = self.constant(scope, other)
                && ADDRESS.iter().any(|name| !self.literal_members(other, Some(name)).is_empty())
            {
                return None;
            }
        }
        match self.constant(scope, script[call].callee) {
            callee if self.is_copier(callee) => Some(Effect::Kept),
            // A library's function, such as `merge` or `Object.assign`, is no hook.
            Value::Library(id) if self.library_export(id).is_some() => None,
            Value::Function(home, _) if home.file == self.program.prelude => None,
            Value::Function(home, function) if !self.script(home)[function].returned.is_empty() => {
                // A function that was plugged in serves every request, as an interceptor does.
                let is_plugged_in = matches!(script[self.bare(scope, script[call].callee)], Expr::Binding(it)
                    if !script[it].is_top_level && !matches!(script[script[it].value], Expr::Function(_)));
                let effect = self.effect_of_function(home, function, index);
                Some(if is_plugged_in && effect == Effect::Reworked { Effect::Hooked } else { effect })
            }
            _ => Some(Effect::Hooked),
        }
    }

    /// How what a function returns differs from its argument at `index`.
    fn effect_of_function(&mut self, home: Scope, function: FunctionId, index: usize) -> Effect {
        let script = self.script(home);
        let function = &script[function];
        let parameter = function.parameters.ids().nth(index).filter(|_| !function.is_async && !function.has_rest);
        let Some(parameter) = parameter else { return Effect::Lost };
        match script[function.returned].iter().map(|&it| self.effect(home, it, parameter)).max() {
            None => Effect::Lost,
            Some(effect) => effect.max(self.effect_of_writes(home, parameter)),
        }
    }
}

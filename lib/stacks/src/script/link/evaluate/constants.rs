//! What is written behind a name, whatever type it is declared to have: the literal objects, arrays and strings of
//! configuration and of requests. Start at [`Evaluator::constant`].

use super::*;
use crate::script::parse::{
    BindingId, BindingKind, CallId, CallKind, Condition, Expr, ExprId, FunctionId, Guard, Member, MemberKind,
};

/// A file with more is not searched for what it assigns to a name.
pub(super) const MOST_ASSIGNMENTS: usize = 1000;

impl<'a> Evaluator<'_, 'a> {
    /// Like [`Self::value`], but looks through annotations and casts, and into calls of functions that only return.
    pub fn constant(&mut self, scope: Scope, expr: ExprId) -> Value<'a> {
        self.bounded(None, |evaluator| evaluator.written(scope, expr)).unwrap_or_else(|| self.value(scope, expr))
    }

    fn written(&mut self, scope: Scope, expr: ExprId) -> Option<Value<'a>> {
        let script = self.script(scope);
        let (scope, expr) = match script[expr] {
            Expr::Narrowed(_, Guard(Condition::Holds(held), _)) => {
                return Some(match self.constant(scope, held) {
                    Value::Unknown => Value::Primitive,
                    held => held,
                });
            }
            Expr::Cast(inner, _) | Expr::Narrowed(inner, _) => (scope, inner),
            Expr::Binding(binding) if let Some(value) = self.configuration(scope, binding) => return Some(value),
            Expr::Binding(binding) if let Some(value) = self.overwritten(scope, expr, binding) => return Some(value),
            Expr::Binding(binding) => match self.frame_of(scope, binding).map(|frame| self.frames[frame].slot) {
                Some(Slot::Expr(scope, expr)) => (scope, expr),
                None if script[binding].kind == BindingKind::Constant && script[binding].value.is_some() => {
                    (if script[binding].is_top_level { Scope::of(scope.file) } else { scope }, script[binding].value)
                }
                None if self.starts_as_literal(scope, binding) => return Some(self.variable(scope, expr, binding)),
                _ => return None,
            },
            Expr::Import(import, name) => {
                let module = self.program.target(scope.file, import).file()?;
                return Some(self.property(Value::Module(module), self.name(scope, name)));
            }
            Expr::Unbound(name) => {
                let (file, expr) = frameworks::unbound_export(self.program, scope.file, self.name(scope, name))?;
                (Scope::of(file), expr)
            }
            Expr::Member(object, name) => {
                let object = self.constant(scope, object);
                return Some(self.property(object, self.name(scope, name))).filter(|&it| it != Value::Unknown);
            }
            Expr::Either(options) => {
                let options = self.possible(scope, &script[options]);
                return Some(self.either(options));
            }
            Expr::Call(call) if script[call].kind == CallKind::New => return self.constructed(scope, expr),
            Expr::Call(call) if let Some(text) = self.edited_text(scope, expr, call) => return Some(text),
            Expr::Call(call) if let Some(value) = self.passed_on(scope, call) => return Some(value),
            Expr::Call(call) if script[call].kind == CallKind::Call => {
                let Value::Function(home, function) = self.constant(scope, script[call].callee) else { return None };
                if self.script(home)[function].is_async {
                    return None;
                }
                let &[returned] = &self.script(home)[self.script(home)[function].returned] else {
                    return self.returned_text(home, function, scope, call);
                };
                (self.called_with(home, function, scope, call), returned)
            }
            _ => return None,
        };
        Some(self.constant(scope, expr)).filter(|&it| it != Value::Unknown)
    }

    /// What a parameter that stands for an argument holds once its function has assigned to it, as in
    /// `url = base + url`. `None` if the function leaves it alone.
    fn overwritten(&mut self, scope: Scope, name: ExprId, binding: BindingId) -> Option<Value<'a>> {
        let script = self.script(scope);
        let frame = self.frames[self.frame_of(scope, binding)?];
        // Inside the assigned value the parameter is bound twice, and means the argument.
        if frame.outer.checked_sub(1).is_some_and(|outer| self.frames[outer].binding == binding) {
            return None;
        }
        let is_changed = |target| match script[target] {
            Expr::Member(object, member) => object == name && self.name(scope, member) == "url",
            _ => target == name,
        };
        let mut assignments =
            script.assignments.iter().take(MOST_ASSIGNMENTS).filter(|(target, _)| is_changed(*target));
        let is_replaced =
            assignments.clone().any(|&(it, value)| it != name && self.replaces_path(scope, value, binding));
        match (*assignments.next()?, assignments.next()) {
            ((target, value), None) if target == name => {
                let once = self.bind(scope, binding, frame.slot);
                let twice = self.bind(once, binding, frame.slot);
                Some(self.constant(twice, value))
            }
            _ => {
                self.replacements_passed = self.replacements_passed.wrapping_add(u32::from(is_replaced));
                Some(Value::Primitive)
            }
        }
    }

    fn starts_as_literal(&mut self, scope: Scope, binding: BindingId) -> bool {
        let script = self.script(scope);
        match script[script[binding].value] {
            Expr::String(_) | Expr::Joined(_) | Expr::Number(_) => true,
            Expr::Binding(_) | Expr::Member(..) if script[binding].kind == BindingKind::Reassigned => {
                matches!(self.value(scope, script[binding].value), Value::String(_) | Value::Joined(..))
            }
            _ => false,
        }
    }

    /// All that a variable may hold which starts as a literal. A parameter's default says nothing of its argument.
    fn variable(&mut self, scope: Scope, name: ExprId, binding: BindingId) -> Value<'a> {
        let script = self.script(scope);
        if script[binding].kind != BindingKind::Reassigned || script.assignments.len() > MOST_ASSIGNMENTS {
            return Value::Primitive;
        }
        let assigned = script.assignments.iter().filter(|(target, _)| *target == name).map(|&(_, value)| value);
        let option = |value| match script[value] {
            Expr::Joined(parts) if script[parts].contains(&name) => Value::Primitive,
            _ => self.value(scope, value),
        };
        let options: Values = [script[binding].value].into_iter().chain(assigned).map(option).collect();
        self.either(options)
    }

    /// The scope of a function's body, in which its parameters stand for the arguments of one call.
    pub fn called_with(&mut self, mut home: Scope, function: FunctionId, scope: Scope, call: CallId) -> Scope {
        let (callee, caller) = (self.script(home), self.script(scope));
        let arguments = &caller[caller[call].arguments];
        let fixed = callee[function].parameters.1 as usize - usize::from(callee[function].has_rest);
        for (index, parameter) in callee[function].parameters.ids().enumerate().take(fixed) {
            let slot = match arguments.get(index) {
                Some(&argument) if matches!(caller[argument], Expr::Spread(_)) => break,
                Some(&argument) => Slot::Expr(scope, argument),
                None => Slot::Expr(home, callee[parameter].value.or(ExprId::NOTHING)),
            };
            home = self.bind(home, parameter, slot);
        }
        home
    }

    /// The constant that is passed as an argument. It is `Nothing` if the call has too few.
    pub fn argument(&mut self, scope: Scope, call: CallId, index: usize) -> Value<'a> {
        let script = self.script(scope);
        script[script[call].arguments].get(index).map_or(Value::Nothing, |&argument| self.constant(scope, argument))
    }

    /// The constant that a member holds. It is `Nothing` if the object is known to lack the member.
    pub fn property(&mut self, object: Value<'a>, name: &'a str) -> Value<'a> {
        let written = |member: &Member| member.kind == MemberKind::Property && member.value.is_some();
        let place = match object {
            Value::Module(file) => self.program.export(file, name).map(|(file, expr)| (Scope::of(file), expr)),
            Value::Object(..) => {
                let members = self.literal_members(object, Some(name));
                members
                    .into_iter()
                    .next_back()
                    .filter(|(_, member)| written(member))
                    .map(|(scope, member)| (scope, member.value))
            }
            Value::Instance(..) if let Some(value) = self.field(object, name) => return value,
            Value::Class(scope, class) => {
                let members = self.named_members(scope, self.script(scope)[class].members, name);
                members.into_iter().find(|member| written(member)).map(|member| (scope, member.value))
            }
            _ => None,
        };
        match place.map(|(scope, expr)| self.constant(scope, expr)) {
            Some(value) if value != Value::Unknown => value,
            _ if self.is_external(object) => self.member(object, name).value,
            _ => self.find_member(object, name).map_or(Value::Nothing, |member| member.value),
        }
    }

    /// The members of an object literal in source order, with those of the literals that it spreads in their places.
    /// With a name, only those of that name.
    pub fn literal_members(&mut self, object: Value<'a>, name: Option<&str>) -> Vec<(Scope, &'a Member)> {
        let Value::Object(scope, expr) = object else { return Vec::new() };
        let Expr::Object(members) = self.script(scope)[expr] else { return Vec::new() };
        let mut listed = match name {
            Some(name) => [name, ""].into_iter().flat_map(|name| self.named_members(scope, members, name)).collect(),
            None => self.script(scope)[members].iter().collect::<Vec<_>>(),
        };
        listed.sort_by_key(|&member| std::ptr::from_ref(member));
        let mut found = Vec::new();
        for member in listed {
            if member.kind == MemberKind::Spread {
                let spread = self.constant(scope, member.value);
                found.extend(self.bounded(Vec::new(), |evaluator| evaluator.literal_members(spread, name)));
            } else if name.is_none_or(|name| self.name(scope, member.name) == name) {
                found.push((scope, member));
            }
        }
        found
    }

    /// The constants in an array literal, with those of the literals that it spreads in their places.
    pub fn items(&mut self, array: Value<'a>) -> Vec<Value<'a>> {
        let Value::Array(scope, expr) = array else { return Vec::new() };
        let script = self.script(scope);
        let Expr::Array(elements) = script[expr] else { return Vec::new() };
        let mut items = Vec::new();
        for &element in &script[elements] {
            match script[element] {
                Expr::Spread(spread) => {
                    items.extend(self.bounded(Vec::new(), |evaluator| evaluator.spread_items(scope, spread)));
                }
                _ => items.push(self.constant(scope, element)),
            }
        }
        items
    }

    /// Those of an array literal, also through a `map` whose function only returns.
    fn spread_items(&mut self, scope: Scope, spread: ExprId) -> Vec<Value<'a>> {
        let script = self.script(scope);
        if let Expr::Call(call) = script[spread]
            && let Expr::Member(array, method) = script[script[call].callee]
            && self.name(scope, method) == "map"
            && let Value::Function(home, function) = self.argument(scope, call, 0)
            && let function = &self.script(home)[function]
            && let Some(parameter) = function.parameters.ids().next()
            && let &[returned] = &self.script(home)[function.returned]
        {
            let array = self.constant(scope, array);
            let items = self.items(array);
            let mapped = |item| {
                let body = self.bind(home, parameter, Slot::Value(item));
                self.constant(body, returned)
            };
            return items.into_iter().map(mapped).collect();
        }
        let array = self.constant(scope, spread);
        self.items(array)
    }
}

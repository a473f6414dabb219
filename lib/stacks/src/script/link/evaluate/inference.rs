//! Type arguments that are not written, and whether one type fits another.
//!
//! A type parameter is inferred only when its value is needed. The declared type of each parameter is evaluated with
//! a placeholder for it, and then laid over the argument to see what stands in that place.

use forge_records::graph::FileId;

use super::*;
use crate::script::parse::{BindingId, Bindings, CallId, ClassId, Expr, FunctionId, Member, MemberKind};

/// How deep a pattern is searched, and how many members of each object in it.
const DEEPEST_PATTERN: u32 = 5;
const MOST_PATTERN_MEMBERS: usize = 24;

impl<'a> Evaluator<'_, 'a> {
    /// Binds `parameters` in `home` to the type arguments of a call, written or implied.
    pub(super) fn instantiate(
        &mut self,
        home: Scope,
        parameters: Bindings,
        function: Option<(Scope, FunctionId)>,
        scope: Scope,
        call: CallId,
    ) -> Scope {
        let written = self.script(scope)[call].type_arguments;
        match function.filter(|_| written.is_empty()) {
            Some(function) => {
                let slot = Slot::Inferred { function, call: (scope, call) };
                parameters.ids().fold(home, |home, parameter| self.bind(home, parameter, slot))
            }
            None => self.with_arguments(home, parameters, scope, written),
        }
    }

    pub(super) fn infer(
        &mut self,
        parameter: BindingId,
        (home, function): (Scope, FunctionId),
        (scope, call): (Scope, CallId),
    ) -> Value<'a> {
        let script = self.script(scope);
        let probe = self.bind(home, parameter, Slot::Value(Value::Placeholder));
        // A function's own parameters may depend on the answer, so other arguments are asked first.
        for wants_functions in [false, true] {
            for (&argument, index) in script[script[call].arguments].iter().zip(0..MOST_OPTIONS as u16) {
                if matches!(script[argument], Expr::Function(_)) != wants_functions {
                    continue;
                }
                let pattern = self.parameter_type(probe, function, index);
                if may_hold_placeholder(pattern) {
                    let given = self.value(scope, argument);
                    match self.match_placeholder(pattern, given, 0) {
                        None | Some(Value::Nothing) => {}
                        Some(found) => return found,
                    }
                }
            }
        }
        let declared = &self.script(home)[parameter];
        self.value(home, declared.value.or(declared.annotation))
    }

    /// What stands in `given` where the placeholder stands in `pattern`.
    pub(super) fn match_placeholder(&mut self, pattern: Value<'a>, given: Value<'a>, depth: u32) -> Option<Value<'a>> {
        if pattern == Value::Placeholder {
            return (given != Value::Unknown).then_some(given);
        }
        if depth == DEEPEST_PATTERN
            || !may_hold_placeholder(pattern)
            || matches!(given, Value::Unknown | Value::Nothing)
        {
            return None;
        }
        self.bounded(None, |evaluator| evaluator.match_parts(pattern, given, depth))
    }

    fn match_parts(&mut self, pattern: Value<'a>, given: Value<'a>, depth: u32) -> Option<Value<'a>> {
        match (pattern, given) {
            (Value::Either(parts) | Value::All(parts), _) => {
                let mut parts = self.parts(parts);
                parts.sort_by_key(|&part| part == Value::Placeholder);
                parts.into_iter().find_map(|part| self.match_placeholder(part, given, depth))
            }
            (_, Value::Either(options)) => {
                let found: Values = self
                    .parts(options)
                    .into_iter()
                    .filter_map(|it| self.match_placeholder(pattern, it, depth))
                    .collect();
                (!found.is_empty()).then(|| self.either(found))
            }
            (Value::Function(scope, function), _) => self.match_function(scope, function, given, depth),
            (Value::Array(scope, tuple), _) => {
                let Expr::Array(elements) = self.script(scope)[tuple] else { return None };
                (0..elements.1.min(MOST_PATTERN_MEMBERS as u32) as u16).find_map(|index| {
                    let (pattern, given) =
                        (self.index(pattern, Value::Number(index)), self.index(given, Value::Number(index)));
                    self.match_placeholder(pattern.value, given.value, depth + 1)
                })
            }
            (Value::Instance(scope, class), _) => self.match_instance(scope, class, given, depth),
            (Value::Object(scope, object), _) => {
                let Expr::Object(members) = self.script(scope)[object] else { return None };
                self.match_members(scope, &self.script(scope)[members], given, depth)
            }
            (Value::Without(parts), _) => self.match_placeholder(self.parts(parts)[0], given, depth + 1),
            _ => None,
        }
    }

    fn match_function(
        &mut self,
        scope: Scope,
        function: FunctionId,
        given: Value<'a>,
        depth: u32,
    ) -> Option<Value<'a>> {
        let &(given_scope, given_function) = self.signatures(given, MemberKind::Call).last()?;
        let result = self.returned(scope, function);
        if self.holds_placeholder(result, depth) {
            let given_result = self.returned(given_scope, given_function);
            if let Some(found) = self.match_placeholder(result, given_result, depth + 1) {
                return Some(found);
            }
        }
        (0..self.script(scope)[function].parameters.1 as u16).find_map(|index| {
            let (pattern, given) =
                (self.parameter_type(scope, function, index), self.parameter_type(given_scope, given_function, index));
            self.match_placeholder(pattern, given, depth + 1)
        })
    }

    /// Asking what a function returns may ask for the very parameter that is being inferred, so it must be worth it.
    fn holds_placeholder(&mut self, pattern: Value<'a>, depth: u32) -> bool {
        self.match_placeholder(pattern, pattern, depth + 1).is_some()
    }

    fn match_instance(&mut self, scope: Scope, id: ClassId, given: Value<'a>, depth: u32) -> Option<Value<'a>> {
        let class = &self.script(scope)[id];
        let given = if matches!(given, Value::Array(..)) { self.as_array(given) } else { given };
        if let Some(given_scope) = self.view_as(given, scope.file, id) {
            return class.type_parameters.ids().find_map(|parameter| {
                let pattern = Some(self.binding(scope, parameter).value).filter(|&it| may_hold_placeholder(it))?;
                let given = self.binding(given_scope, parameter).value;
                self.match_placeholder(pattern, given, depth + 1)
            });
        }
        if scope.file == self.program.prelude {
            // All else that the prelude takes by its shape is iterable.
            let pattern = self.find_member(Value::Instance(scope, id), "#element")?.value;
            let element = self.element(given);
            return self.match_placeholder(pattern, element, depth + 1);
        }
        self.match_members(scope, &self.script(scope)[class.members], given, depth).or_else(|| {
            self.supertypes(scope, class)
                .into_iter()
                .find_map(|supertype| self.match_placeholder(supertype, given, depth + 1))
        })
    }

    fn match_members(&mut self, scope: Scope, members: &[Member], given: Value<'a>, depth: u32) -> Option<Value<'a>> {
        members.iter().take(MOST_PATTERN_MEMBERS).find_map(|member| {
            let pattern = Some(self.member_meaning(scope, member).value).filter(|&it| may_hold_placeholder(it))?;
            let (pattern, given) = match (member.kind, pattern) {
                (MemberKind::Construct, Value::Function(scope, signature)) => {
                    (self.returned(scope, signature), self.instance_of(given, scope, Exprs::default()))
                }
                (MemberKind::Call, _) => (pattern, given),
                (MemberKind::Index, _) => (pattern, self.index(given, Value::Primitive).value),
                _ => (pattern, self.find_member(given, self.name(scope, member.name))?.value),
            };
            self.match_placeholder(pattern, given, depth + 1)
        })
    }

    /// The scope that binds the type parameters of a class, if the value is an instance of it or of a subtype.
    pub(super) fn view_as(&mut self, value: Value<'a>, file: FileId, class: ClassId) -> Option<Scope> {
        let wider = match value {
            Value::Instance(scope, own) if (scope.file, own) == (file, class) => return Some(scope),
            Value::Instance(scope, own) => {
                let own = &self.script(scope)[own];
                let mut wider = self.values(scope, own.supertypes);
                wider.extend(own.base.is_some().then(|| self.base_instance(scope, own)));
                wider
            }
            Value::All(parts) => self.parts(parts),
            _ => return None,
        };
        self.bounded(None, |evaluator| wider.into_iter().find_map(|it| evaluator.view_as(it, file, class)))
    }

    /// Whether a value fits a type, or `None` if that is not evident. Objects are compared one member deep.
    pub(super) fn fits(&mut self, given: Value<'a>, expected: Value<'a>) -> Option<bool> {
        self.fits_within(given, expected, 1)
    }

    fn fits_within(&mut self, given: Value<'a>, expected: Value<'a>, depth: u32) -> Option<bool> {
        use Value::*;
        let is_literal = |value| matches!(value, String(_) | Number(_) | Boolean(_));
        let is_primitive = |value| is_literal(value) || matches!(value, Primitive | Joined(..));
        self.bounded(None, |evaluator| match (given, expected) {
            (Unknown | Placeholder | Library(_) | Nothing, _) | (_, Unknown | Placeholder | Library(_) | Keys(_)) => {
                None
            }
            _ if given == expected => Some(true),
            (Either(options), _) => {
                let verdicts: Vec<_> =
                    evaluator.parts(options).into_iter().map(|it| evaluator.fits_within(it, expected, depth)).collect();
                verdicts[0].filter(|_| verdicts.iter().all(|&verdict| verdict == verdicts[0]))
            }
            (_, Either(options)) => {
                any(evaluator.parts(options).into_iter().map(|it| evaluator.fits_within(given, it, depth)))
            }
            (_, All(parts)) => {
                all(evaluator.parts(parts).into_iter().map(|it| evaluator.fits_within(given, it, depth)))
            }
            (_, Nothing) => Some(false),
            _ if is_literal(given) && is_literal(expected) => Some(false),
            _ if is_primitive(given) && is_primitive(expected) => None,
            (All(_) | Keys(_) | Mapped(..) | Without(_), _) if is_primitive(expected) => None,
            _ if is_primitive(expected) => Some(false),
            (Mapped(..) | Without(_), Function(..)) => None,
            (_, Function(..)) => Some(!evaluator.signatures(given, MemberKind::Call).is_empty()),
            (Array(..), Instance(..)) => {
                let array = evaluator.as_array(given);
                evaluator.fits_within(array, expected, depth)
            }
            (_, Instance(scope, class)) if evaluator.view_as(given, scope.file, class).is_some() => Some(true),
            (_, Instance(scope, class)) if scope.file == evaluator.program.prelude => {
                let is_iterable = evaluator.find_member(Instance(scope, class), "next").is_some();
                (!is_iterable && !matches!(given, Mapped(..))).then_some(false)
            }
            (_, Instance(scope, class)) => {
                let members = &evaluator.script(scope)[evaluator.script(scope)[class].members];
                evaluator.has_members(given, scope, members, depth).filter(|&fits| !fits)
            }
            (_, Object(scope, object)) if let Expr::Object(members) = evaluator.script(scope)[object] => {
                evaluator.has_members(given, scope, &evaluator.script(scope)[members], depth)
            }
            _ => None,
        })
    }

    fn has_members(&mut self, given: Value<'a>, scope: Scope, members: &[Member], depth: u32) -> Option<bool> {
        all(members.iter().take(MOST_PATTERN_MEMBERS).filter(|member| !member.is_static).map(|member| {
            match member.kind {
                MemberKind::Construct if matches!(given, Value::Class(..)) => Some(true),
                MemberKind::Construct if !member.annotation.is_some() && member.declaration.is_some() => Some(true),
                MemberKind::Call | MemberKind::Construct => Some(!self.signatures(given, member.kind).is_empty()),
                MemberKind::Property => match self.find_member(given, self.name(scope, member.name)) {
                    None if self.is_external(given) => None,
                    None => Some(member.is_optional),
                    Some(_) if depth == 0 => None,
                    Some(found) => {
                        let expected = self.member_meaning(scope, member).value;
                        self.fits_within(found.value, expected, depth - 1)
                            .or(Some(true).filter(|_| is_definite_type(found.value)))
                    }
                },
                _ => None,
            }
        }))
    }
}

fn is_definite_type(value: Value) -> bool {
    !matches!(value, Value::Unknown | Value::Library(_) | Value::Primitive | Value::Either(_))
}

fn may_hold_placeholder(pattern: Value) -> bool {
    match pattern {
        Value::Function(scope, _) | Value::Instance(scope, _) | Value::Object(scope, _) | Value::Array(scope, _) => {
            scope.frame != 0
        }
        _ => matches!(pattern, Value::Placeholder | Value::Either(_) | Value::All(_) | Value::Without(_)),
    }
}

/// `||` over verdicts that may be open.
fn any(verdicts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    all(verdicts.map(|verdict| verdict.map(|it| !it))).map(|it| !it)
}

/// `&&` over verdicts that may be open.
fn all(verdicts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(true);
    for verdict in verdicts {
        match verdict {
            Some(false) => return verdict,
            _ => result = result.and(verdict),
        }
    }
    result
}

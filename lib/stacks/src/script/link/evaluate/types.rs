//! Named, mapped and conditional types.

use forge_records::graph::FileId;
use smallvec::SmallVec;

use super::*;
use crate::script::{
    link::resolve::Target,
    parse::{Bindings, Expr, ExprId, Exprs, TypeId},
};

/// What a type's name stands for: its declarations, which merge, and whatever else is known of it.
#[derive(Default)]
struct Named<'a> {
    definitions: SmallVec<[(Scope, TypeId); 2]>,
    other: Option<Value<'a>>,
}

impl<'a> Evaluator<'_, 'a> {
    /// The declaration that a type's name refers to. The value says only whether the type is external.
    pub fn type_name(&mut self, scope: Scope, name: ExprId) -> Meaning<'a> {
        let mut named = Named::default();
        self.find_type(scope, name, &mut named);
        let node = |&(scope, id): &(Scope, TypeId)| self.program.node(scope.file, self.script(scope)[id].declaration);
        match (named.definitions.first(), named.other) {
            // The repository only adds to a global type of the platform.
            (Some(_), _) if named.definitions.iter().any(|it| it.0.file == self.program.prelude) => {
                Value::EXTERNAL.into()
            }
            (Some(first), _) => Meaning::new(Value::Unknown, node(first)),
            (None, other) => other.unwrap_or(Value::Unknown).into(),
        }
    }

    fn find_type(&mut self, scope: Scope, name: ExprId, named: &mut Named<'a>) {
        let (program, script) = (self.program, self.script(scope));
        self.bounded((), |evaluator| match script[name] {
            Expr::Binding(binding) if script[binding].as_type.is_some() => {
                let scope = if script[binding].is_top_level { Scope::of(scope.file) } else { scope };
                let start = named.definitions.len();
                let merged = std::iter::successors(script[binding].as_type, |&id| script[id].merged);
                named.definitions.extend(merged.take(MOST_OPTIONS).map(|id| (scope, id)));
                named.definitions[start..].reverse();
                for &(file, added) in program.augmentations(scope.file, name) {
                    evaluator.find_type(Scope::of(file), added, named);
                }
            }
            Expr::Binding(binding) => evaluator.find_type(scope, script[binding].value, named),
            Expr::Import(import, exported) if let Target::File(module) = program.target(scope.file, import) => {
                evaluator.find_exported_type(module, evaluator.name(scope, exported), named);
            }
            Expr::Module(import) if let Target::File(module) = program.target(scope.file, import) => {
                evaluator.find_exported_type(module, "default", named);
            }
            Expr::Member(object, member) => {
                let object = evaluator.value(scope, object);
                evaluator.find_member_type(object, evaluator.name(scope, member), named);
            }
            Expr::Unbound(name)
                if let Some((file, expr)) =
                    frameworks::unbound_type(evaluator, scope.file, evaluator.name(scope, name)) =>
            {
                evaluator.find_type(Scope::of(file), expr, named);
            }
            Expr::Unbound(global) => {
                let global = evaluator.name(scope, global);
                program
                    .globals(scope.file, global)
                    .for_each(|(file, expr)| evaluator.find_type(Scope::of(file), expr, named));
                if named.definitions.iter().all(|it| it.0.file != program.prelude) {
                    named.other = Some(evaluator.library(Library::Global(global)));
                }
            }
            Expr::Import(..) | Expr::Module(_) => named.other = Some(evaluator.value(scope, name)),
            _ => {}
        });
    }

    fn find_exported_type(&mut self, module: FileId, name: &'a str, named: &mut Named<'a>) {
        let assigned = self.program.script(module).assigned_export;
        match self.program.export(module, name) {
            Some((file, expr)) => self.find_type(Scope::of(file), expr, named),
            None if assigned.is_some() && name == "default" => self.find_type(Scope::of(module), assigned, named),
            None if assigned.is_some() => {
                let namespace = self.value(Scope::of(module), assigned);
                self.bounded((), |evaluator| evaluator.find_member_type(namespace, name, named));
            }
            None => named.other = Some(self.export(module, name).value),
        }
    }

    fn find_member_type(&mut self, namespace: Value<'a>, name: &'a str, named: &mut Named<'a>) {
        match namespace {
            Value::Module(file) => self.find_exported_type(file, name, named),
            Value::All(parts) => {
                self.parts(parts).into_iter().for_each(|part| self.find_member_type(part, name, named))
            }
            Value::Object(scope, object) => match self.own_member(scope, object, name) {
                Some(member) if member.declaration.is_none() => self.find_type(scope, member.value, named),
                // A member of an enum.
                Some(member) => named.other = Some(self.value(scope, member.value)),
                None => {}
            },
            Value::Library(_) => named.other = Some(self.member(namespace, name).value),
            _ => {}
        }
    }

    pub(super) fn applied_type(&mut self, scope: Scope, name: ExprId, arguments: Exprs) -> Value<'a> {
        let mut named = Named::default();
        self.find_type(scope, name, &mut named);
        if let (Some(Value::Library(library)), true) = (named.other, named.definitions.is_empty()) {
            if let Some(value) = frameworks::library_type(self, library, scope, arguments) {
                return value;
            }
            if self.origin(library) == Library::Global("Omit") {
                let parts = self.values(scope, arguments);
                return Value::Without(self.list(parts));
            }
            if let Some(described) = self.described(library) {
                named.other = None;
                self.find_type(Scope::of(self.program.prelude), described, &mut named);
            }
        }
        let mut parts = Values::new();
        for (home, id) in named.definitions {
            let definition = &self.script(home)[id];
            let inner = self.with_arguments(home, definition.parameters, scope, arguments);
            let part = self.value(inner, definition.body);
            parts.push(part);
        }
        self.all(parts.into_iter().chain(named.other))
    }

    /// Binds `parameters` in `home` to the type arguments written in `scope`, or else to their defaults.
    pub(super) fn with_arguments(
        &mut self,
        mut home: Scope,
        parameters: Bindings,
        scope: Scope,
        arguments: Exprs,
    ) -> Scope {
        let arguments = &self.script(scope)[arguments];
        for (index, parameter) in parameters.ids().enumerate() {
            let default = self.script(home)[parameter].value;
            let slot = match arguments.get(index) {
                Some(&argument) => self.slot_for(scope, argument),
                None if default.is_some() => Slot::Expr(home, default),
                None => continue,
            };
            home = self.bind(home, parameter, slot);
        }
        home
    }

    /// A type parameter that is only passed on keeps its slot, so that a fluent chain does not grow its scopes.
    fn slot_for(&self, scope: Scope, argument: ExprId) -> Slot<'a> {
        match self.script(scope)[argument] {
            Expr::Binding(binding)
                if let Some(frame) = self.frame_of(scope, binding)
                    && let slot @ (Slot::Value(_) | Slot::Expr(..)) = self.frames[frame].slot =>
            {
                slot
            }
            _ => Slot::Expr(scope, argument),
        }
    }

    /// An instance of a type of the prelude that has one parameter.
    pub fn standard(&mut self, name: &str, argument: Slot<'a>) -> Value<'a> {
        let (program, prelude) = (self.program, Scope::of(self.program.prelude));
        let script = self.script(prelude);
        let definition = program.globals(prelude.file, name).find_map(|(_, expr)| match script[expr] {
            Expr::Binding(binding) => script[binding].as_type,
            _ => None,
        });
        let Some(definition) = definition.map(|id| &script[id]) else { return Value::EXTERNAL };
        let scope = definition.parameters.ids().fold(prelude, |scope, parameter| self.bind(scope, parameter, argument));
        self.value(scope, definition.body)
    }

    pub(super) fn mapped_member(&mut self, scope: Scope, expr: ExprId, name: &'a str) -> Option<Meaning<'a>> {
        let Expr::Mapped(key, keys, template) = self.script(scope)[expr] else { return None };
        let (keys, mut source) = (self.value(scope, keys), None);
        let mut admits = |evaluator: &mut Self, keys| match keys {
            Value::String(listed) => listed == name,
            Value::Keys(object) => {
                source = evaluator.find_member(evaluator.parts(object)[0], name);
                source.is_some()
            }
            Value::All(parts) => evaluator.parts(parts).into_iter().all(|part| match part {
                Value::Keys(object) => evaluator.find_member(evaluator.parts(object)[0], name).is_some(),
                _ => true,
            }),
            _ => keys != Value::Nothing,
        };
        if !self.options(keys).into_iter().any(|keys| admits(self, keys)) {
            return None;
        }
        // It is not known which members a library's type has, so one that is mapped from it hides no other.
        if let Some(vague) = source.filter(|&source| !members::is_definite(source)) {
            return Some(vague);
        }
        let inner = self.bind(scope, key, Slot::Value(Value::String(name)));
        let mapped = self.meaning(inner, template);
        // As for the compiler, a member that is mapped from another keeps that one's declaration.
        let is_copy = matches!(self.script(scope)[template], Expr::Index(..));
        let declaration = source.and_then(|it| it.declaration).or(mapped.declaration.filter(|_| is_copy));
        Some(Meaning::new(mapped.value, declaration))
    }

    pub(super) fn mapped_value(&mut self, scope: Scope, expr: ExprId, key: Value<'a>) -> Value<'a> {
        let Expr::Mapped(binding, _, template) = self.script(scope)[expr] else { return Value::Unknown };
        let inner = self.bind(scope, binding, Slot::Value(key));
        self.value(inner, template)
    }

    /// Gives both branches where it is not evident which one holds. A type that then comes back to itself, as in
    /// `type Deep<T> = T extends WeakSet<any> ? Deep<Omit<T, 'add'>> : T`, would never end, so it is guessed at only once.
    pub(super) fn conditional(&mut self, scope: Scope, expr: ExprId, parts: &[ExprId]) -> Value<'a> {
        let script = self.script(scope);
        let &[checked, pattern, when_true, when_false, ref inferred @ ..] = parts else { return Value::Unknown };
        let binding_of = |expr: ExprId| if let Expr::Binding(binding) = script[expr] { Some(binding) } else { None };
        // Only the branches are part of the guesses that led here.
        let mut guesses = std::mem::take(&mut self.guesses);
        let outer = guesses.len();
        let (whole, distributed) = (self.value(scope, checked), binding_of(checked));
        let mut results = Values::new();
        for option in if distributed.is_some() { self.options(whole) } else { Values::from_slice(&[whole]) } {
            let scope =
                distributed.filter(|_| option != whole).map_or(scope, |it| self.bind(scope, it, Slot::Value(option)));
            let expected = self.value(scope, pattern);
            let fits = self.fits(option, expected);
            if fits.is_none() {
                if guesses.contains(&(scope.file, expr)) {
                    results.push(Value::Unknown);
                    continue;
                }
                guesses.push((scope.file, expr));
            }
            if fits != Some(false) {
                let mut inner = scope;
                for binding in inferred.iter().filter_map(|&expr| binding_of(expr)) {
                    let probe = self.bind(scope, binding, Slot::Value(Value::Placeholder));
                    let probe = self.value(probe, pattern);
                    let vague = if matches!(option, Value::Library(_)) { option } else { Value::Unknown };
                    let found = self.match_placeholder(probe, option, 0).unwrap_or(vague);
                    inner = self.bind(inner, binding, Slot::Value(found));
                }
                // What is not known at all would unfold a recursive type for ever.
                let is_vague =
                    matches!(option, Value::Unknown | Value::Library(_) | Value::Placeholder) && !inferred.is_empty();
                let result = if is_vague { option } else { self.branch(inner, when_true, &mut guesses) };
                results.push(result);
            }
            if fits != Some(true) {
                let result = self.branch(scope, when_false, &mut guesses);
                results.push(result);
            }
            guesses.truncate(outer);
        }
        self.guesses = guesses;
        self.either(results)
    }

    fn branch(&mut self, scope: Scope, expr: ExprId, guesses: &mut Vec<(FileId, ExprId)>) -> Value<'a> {
        std::mem::swap(&mut self.guesses, guesses);
        let value = self.value(scope, expr);
        std::mem::swap(&mut self.guesses, guesses);
        value
    }
}

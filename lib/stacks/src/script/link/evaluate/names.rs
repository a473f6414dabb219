//! What variables, parameters, imports and globals stand for.

use forge_records::graph::{FileId, NodeId};
use smallvec::SmallVec;

use super::*;
use crate::script::{
    link::resolve::Target,
    parse::{Binding, BindingId, BindingKind, Expr, ExprId, ImportId},
};

impl<'a> Evaluator<'_, 'a> {
    /// The meaning of a name that is used but not called.
    pub fn reference(&mut self, scope: Scope, expr: ExprId) -> Meaning<'a> {
        let meaning = self.meaning(scope, expr);
        // In a type, a class or namespace may be reached through a name that is no value.
        if meaning.declaration.is_none()
            && meaning.value == Value::Unknown
            && matches!(self.script(scope)[expr], Expr::Binding(_))
        {
            return Meaning::new(Value::Unknown, self.type_name(scope, expr).declaration);
        }
        meaning
    }

    pub(super) fn binding(&mut self, scope: Scope, id: BindingId) -> Meaning<'a> {
        if let Some(frame) = self.frame_of(scope, id) {
            return self.slot_value(frame).into();
        }
        let Binding { kind, annotation, value, declaration, .. } = self.script(scope)[id];
        let declaration = self.program.node(scope.file, declaration);
        match kind {
            BindingKind::TypeParameter => self.value(scope, annotation).into(),
            BindingKind::This => self.value(scope, value).into(),
            BindingKind::Parameter(function, index) if !annotation.is_some() => {
                let expected = self.expected_parameter(scope, function, index);
                if expected == Value::Unknown { self.value(scope, value) } else { expected }.into()
            }
            BindingKind::Parameter(..) => self.value(scope, annotation).into(),
            BindingKind::Reassigned => Meaning::new(self.value(scope, annotation.or(value)), declaration),
            BindingKind::Constant => self.holder(scope, annotation, value, declaration),
        }
    }

    /// The meaning of a constant or a property. One that only holds another name's function is an alias of it.
    pub(super) fn holder(
        &mut self,
        scope: Scope,
        annotation: ExprId,
        value: ExprId,
        declaration: Option<NodeId>,
    ) -> Meaning<'a> {
        let script = self.script(scope);
        let written = script[annotation.or(value)];
        let held = self.meaning(scope, annotation.or(value));
        let is_name = matches!(
            written,
            Expr::Binding(_) | Expr::Import(..) | Expr::Module(_) | Expr::Member(..) | Expr::Unbound(_)
        );
        // `declare const a: typeof import('a')['a']` is how tools write down what they import unasked.
        let is_declared_import =
            !value.is_some() && matches!(written, Expr::Member(module, _) if matches!(script[module], Expr::Module(_)));
        if is_declared_import {
            return held;
        }
        if annotation.is_some() {
            let declared = Meaning::new(held.value, declaration);
            // The type of a library says nothing of what a literal holds.
            let is_literal = matches!(script[value], Expr::Object(_) | Expr::Array(_) | Expr::Call(_));
            return match (held.value, is_literal) {
                (Value::Library(_), true) => match self.value(scope, value) {
                    value @ (Value::Object(..) | Value::Array(..)) => {
                        Meaning { value: self.all([value, held.value]), ..declared }
                    }
                    value @ Value::Library(_) => Meaning { value, ..declared },
                    _ => declared,
                },
                _ => declared,
            };
        }
        let is_code = matches!(held.value, Value::Function(..) | Value::Class(..) | Value::All(_));
        match (declaration, held.declaration) {
            (None, _) => held,
            (Some(own), Some(original)) if is_name && is_code && own != original => {
                Meaning { alias: Some(own), ..held }
            }
            _ => Meaning::new(held.value, declaration),
        }
    }

    pub(super) fn slot_value(&mut self, frame: u32) -> Value<'a> {
        let Frame { binding, slot, .. } = self.frames[frame];
        match slot {
            Slot::Value(value) => value,
            // An argument is no part of the type that it is given to, so `If<A, If<B, C, D>, E>` is no recursion.
            Slot::Expr(scope, expr) => {
                let guesses = std::mem::take(&mut self.guesses);
                let value = self.value(scope, expr);
                self.guesses = guesses;
                value
            }
            Slot::Inferred { function, call } => {
                if let Some(&known) = self.inferred.get(&frame) {
                    return known;
                }
                self.inferred.insert(frame, Value::Unknown);
                let value = self.bounded(Value::Unknown, |evaluator| evaluator.infer(binding, function, call));
                self.inferred.insert(frame, value);
                value
            }
        }
    }

    pub fn unbound(&mut self, file: FileId, name: &'a str) -> Meaning<'a> {
        let program = self.program;
        if file != program.prelude
            && let Some(meaning) = frameworks::unbound(self, file, name)
        {
            return meaning;
        }
        let is_value = |&(file, expr): &(FileId, ExprId)| {
            let script = program.script(file);
            matches!(script[expr], Expr::Binding(it) if script[it].annotation.or(script[it].value).is_some())
        };
        let declared: SmallVec<[_; 2]> = program.globals(file, name).filter(is_value).collect();
        match declared[..] {
            [] if name == "exports" => self.module(Target::File(file)),
            [] => self.library(Library::Global(name)).into(),
            [.., (last, expr)] if last == program.prelude => self.meaning(Scope::of(last), expr),
            [(only, expr)] => self.meaning(Scope::of(only), expr),
            _ => Meaning::UNKNOWN,
        }
    }

    /// A member of `module` or of the global object, where the repository's own code gives it a meaning.
    pub(super) fn global_member(&mut self, file: FileId, object: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
        let Value::Library(object) = object else { return None };
        match self.origin(object) {
            Library::Global("module") if name == "exports" => Some(self.module(Target::File(file))),
            Library::Global(global) if GLOBAL_OBJECTS.contains(&global) => {
                let program = self.program;
                let mut additions = program.globals(file, "Window").filter_map(|(file, expr)| {
                    let script = program.script(file);
                    let Expr::Binding(binding) = script[expr] else { return None };
                    Some((Scope::of(file), script[script[binding].as_type?].body))
                });
                let added = additions.find_map(|(scope, body)| {
                    let interface = self.value(scope, body);
                    self.find_member(interface, name).filter(|member| member.declaration.is_some())
                });
                added.or_else(|| program.globals(file, name).next().map(|_| self.unbound(file, name)))
            }
            _ => None,
        }
    }

    pub(super) fn imported(&mut self, file: FileId, import: ImportId, name: &'a str) -> Meaning<'a> {
        match self.program.target(file, import) {
            // With such an option, a bundler gives the file's text, URL or worker in place of its exports.
            Target::File(_)
                if has_loader_option(self.program.text(file, self.program.script(file)[import].specifier)) =>
            {
                Value::EXTERNAL.into()
            }
            Target::File(module) => self.export(module, name),
            target => {
                let specifier = self.program.text(file, self.program.script(file)[import].specifier);
                frameworks::virtual_export(self, file, specifier, name).unwrap_or_else(|| {
                    let module = self.module(target).value;
                    self.member(module, name)
                })
            }
        }
    }

    /// A module as a whole.
    pub(super) fn module(&mut self, target: Target<'a>) -> Meaning<'a> {
        match target {
            Target::File(file) => match self.program.script(file) {
                script if script.exprs.is_empty() => Value::EXTERNAL.into(),
                script if !script.assigned_export.is_some() => Value::Module(file).into(),
                script if script.exports.is_empty() => self.meaning(Scope::of(file), script.assigned_export),
                script => {
                    let assigned = self.meaning(Scope::of(file), script.assigned_export);
                    Meaning { value: self.all([Value::Module(file), assigned.value]), ..assigned }
                }
            },
            Target::Library(name) => self.library(Library::Module(name)).into(),
            Target::Missing => Meaning::UNKNOWN,
        }
    }

    /// What a module exports under a name, in either module system.
    pub fn export(&mut self, file: FileId, name: &'a str) -> Meaning<'a> {
        self.find_export(file, name).unwrap_or(Meaning::UNKNOWN)
    }

    pub(super) fn find_export(&mut self, file: FileId, name: &'a str) -> Option<Meaning<'a>> {
        let (program, script) = (self.program, self.program.script(file));
        if let Some((file, expr)) = program.export(file, name) {
            return Some(self.meaning(Scope::of(file), expr));
        }
        if name == "default" || script.exprs.is_empty() {
            return Some(self.module(Target::File(file)));
        }
        if script.assigned_export.is_some() {
            let assigned = self.value(Scope::of(file), script.assigned_export);
            return self.find_member(assigned, name);
        }
        let mut found = None;
        for &target in program.opaque_stars(file) {
            let module = self.module(target).value;
            found = members::better(found, self.find_member(module, name));
        }
        found
    }
}

fn has_loader_option(specifier: &str) -> bool {
    specifier
        .split(['?', '&'])
        .skip(1)
        .any(|option| matches!(option, "raw" | "url" | "worker" | "sharedworker" | "inline"))
}

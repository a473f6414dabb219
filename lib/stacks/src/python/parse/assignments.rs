//! Lowers assignments, and declares the variables of modules and the fields of classes.

use forge_parse::{DeclarationId, NewDeclaration, Str};
use forge_records::graph::{NodeKind, SymbolKind};
use ruff_python_ast::{self as ast, Operator};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::FxHashMap;

use super::{
    Place, Reader,
    ir::{Binds, ClassId, Expr, ExprId, Flavor, Member, Role},
    literals,
    scopes::{Key, Kind},
    syntax,
};

/// What a function assigns to a field of `self`, or to a variable of the module.
pub struct Distant {
    class: Option<ClassId>,
    name: Str,
    at: TextRange,
    annotation: Option<ExprId>,
    value: ExprId,
}

impl Reader<'_, '_, '_> {
    pub(super) fn assignment(&mut self, it: &ast::StmtAssign) {
        let mut place = self.place;
        for target in &it.targets {
            let name = syntax::last_name(target);
            place.keep = place.keep.under_name(name);
            place.names_code = self.scopes.len() == 1 && is_setting(name);
            // What gives its value to several variables belongs to none of them.
            match &it.targets[..] {
                [ast::Expr::Name(_)] => place.owner = self.variable(target, it.range(), None).or(place.owner),
                _ => syntax::items(target).iter().for_each(|item| _ = self.variable(item, it.range(), None)),
            }
            self.note_listing(target, Some(&it.value));
        }
        let value = self.at(place, |reader| reader.expression(&it.value));
        for target in &it.targets {
            self.assign(target, value);
        }
    }

    pub(super) fn annotated_assignment(&mut self, it: &ast::StmtAnnAssign) {
        let owner = self.variable(&it.target, it.range(), Some(&it.annotation)).or(self.place.owner);
        let place = Place { owner, keep: self.place.keep.under_name(syntax::last_name(&it.target)), ..self.place };
        let is_alias = syntax::last_name(&it.annotation) == "TypeAlias";
        let (annotation, value) = self.at(place, |reader| {
            let read = if is_alias { Self::annotation } else { Self::expression };
            (reader.annotation(&it.annotation), it.value.as_deref().map_or(ExprId::NONE, |value| read(reader, value)))
        });
        self.note_listing(&it.target, it.value.as_deref());
        match &*it.target {
            ast::Expr::Name(name) if !is_alias => {
                let (name, declared) = (self.name(name.id.as_str()), self.add(Expr::Typed(annotation, ExprId::NONE)));
                self.scope().declared.insert(name, declared);
                self.assign(&it.target, value);
            }
            ast::Expr::Attribute(attribute) => self.assign_attribute(attribute, Some(annotation), value),
            target => self.assign(target, value),
        }
    }

    pub(super) fn augmented_assignment(&mut self, it: &ast::StmtAugAssign) {
        self.note_listing(&it.target, None);
        let keep = self.place.keep.under_name(syntax::last_name(&it.target));
        let before = self.expression(&it.target);
        let more = self.at(Place { keep, ..self.place }, |reader| reader.expression(&it.value));
        if it.op == Operator::Add && matches!(*it.target, ast::Expr::Name(_)) {
            let sum = self.add(Expr::Sum(before, more));
            self.assign(&it.target, sum);
        } else if let Some(key @ Key::Value(_)) = self.key_of_expression(&it.target).filter(|_| it.op == Operator::Add)
        {
            let sum = self.add(Expr::Sum(before, more));
            self.scope().set(key, sum);
        }
    }

    pub(super) fn type_alias(&mut self, it: &ast::StmtTypeAlias) {
        let owner = self.variable(&it.name, it.range(), None).or(self.place.owner);
        let value = self.at(Place { owner, ..self.place }, |reader| {
            reader.with_type_parameters(it.type_params.as_deref(), |reader, _| reader.annotation(&it.value))
        });
        self.assign(&it.name, value);
    }

    /// After `items.append(item)`, the name stands for a longer list.
    pub(super) fn expression_statement(&mut self, expr: &ast::Expr) {
        if matches!(expr, ast::Expr::StringLiteral(_)) {
            return;
        }
        let lowered = self.expression(expr);
        let (ast::Expr::Call(call), Expr::Call(id)) = (expr, self.module[lowered]) else { return };
        let ast::Expr::Attribute(method) = &*call.func else { return };
        let (ast::Expr::Name(name), Some(&last)) = (&*method.value, self.module[self.module[id].arguments].last())
        else {
            return;
        };
        let more = match method.attr.as_str() {
            "extend" => last,
            "append" | "insert" => {
                let item = self.list(&[last]);
                self.add(Expr::Sequence(item))
            }
            _ => return,
        };
        self.note_listing(&method.value, None);
        let name = self.name(name.id.as_str());
        let Some(before) = self.scope().get(Key::Name(name)) else { return };
        if !matches!(self.module[before], Expr::Import(_) | Expr::Class(_) | Expr::Parameter(..)) {
            let sum = self.add(Expr::Sum(before, more));
            self.assign(&method.value, sum);
        }
    }

    pub(super) fn assign(&mut self, target: &ast::Expr, value: ExprId) {
        match target {
            ast::Expr::Name(name) => self.assign_name(name, value),
            ast::Expr::Attribute(attribute) => self.assign_attribute(attribute, None, value),
            ast::Expr::Tuple(_) | ast::Expr::List(_) => {
                self.unpack(target, value, &mut |reader, target, value| reader.assign(target, value));
            }
            _ => _ = self.expression(target),
        }
    }

    /// Gives each target in `a, (b, *c)` its part of a value.
    pub(super) fn unpack(
        &mut self,
        target: &ast::Expr,
        value: ExprId,
        give: &mut dyn FnMut(&mut Self, &ast::Expr, ExprId),
    ) {
        if !matches!(target, ast::Expr::Tuple(_) | ast::Expr::List(_)) {
            return give(self, target, value);
        }
        let mut is_placed = true;
        for (place, item) in (0..u16::MAX).zip(syntax::items(target)) {
            let (item, part) = match item {
                ast::Expr::Starred(rest) => {
                    is_placed = false;
                    (&*rest.value, Expr::Slice(value))
                }
                _ => (item, if is_placed { Expr::Item(value, place) } else { Expr::Unknown }),
            };
            let part = self.add(part);
            self.unpack(item, part, give);
        }
    }

    fn assign_name(&mut self, target: &ast::ExprName, mut value: ExprId) {
        let name = self.name(target.id.as_str());
        let scope = self.scope();
        let (declared, variable) = (scope.declared.get(&name).copied(), scope.variables.get(&name).copied());
        if scope.globals.contains(&name) {
            self.distant.push(Distant { class: None, name, at: target.range(), annotation: None, value });
        }
        if let Some(declared) = declared {
            value = self.add(match self.module[declared] {
                Expr::Typed(annotation, _) if variable.is_some() => Expr::Typed(annotation, value),
                _ => Expr::Assigned(declared, value),
            });
        }
        if let Some(variable) = variable {
            value = self.add(Expr::Variable(variable, value));
        }
        self.bind(name, value);
    }

    fn assign_attribute(&mut self, target: &ast::ExprAttribute, annotation: Option<ExprId>, value: ExprId) {
        let attribute = self.attribute(target, Role::Target);
        if let Expr::Attribute(object, name) = self.module[attribute]
            && let Expr::Parameter(method, 0) = self.module[object]
            && self.module[method].flavor != Flavor::Free
        {
            let class = self.module[method].class;
            self.distant.push(Distant { class, name, at: target.attr.range(), annotation, value });
        }
        let assigned = self.add(Expr::Assigned(attribute, value));
        self.scope().set(Key::Value(attribute), assigned);
    }

    /// The declaration of a target that is a variable of the module or a field of a class.
    fn variable(&mut self, target: &ast::Expr, extent: TextRange, typed: Option<&ast::Expr>) -> Option<DeclarationId> {
        let ast::Expr::Name(target) = target else { return None };
        let kind = match self.scope().kind {
            Kind::Module => SymbolKind::Variable,
            Kind::Class => SymbolKind::Field,
            Kind::Function(_) => return None,
        };
        let name = self.name(target.id.as_str());
        if let Some(&known) = self.scope().variables.get(&name) {
            return Some(known);
        }
        let signature = typed.map(|it| format!("{}: {}", target.id.as_str(), literals::shown(self.builder.text, it)));
        let declaration = self.builder.declare(NewDeclaration {
            kind: NodeKind::Symbol,
            symbol_kind: Some(kind),
            name: target.id.as_str(),
            suffix: "",
            parent: self.place.owner,
            at: target.start().to_usize(),
            extent: extent.start().to_usize()..extent.end().to_usize(),
            signature: signature.as_deref().unwrap_or_default(),
        });
        self.scope().variables.insert(name, declaration);
        Some(declaration)
    }

    /// Reads the lists of names by which a module speaks of itself. `value` is `None` where one is changed.
    fn note_listing(&mut self, target: &ast::Expr, value: Option<&ast::Expr>) {
        let ast::Expr::Name(target) = target else { return };
        match (target.id.as_str(), value) {
            ("__all__", _) => {
                let names: Option<Vec<&str>> =
                    value.and_then(|list| syntax::items(list).iter().map(syntax::string).collect());
                self.module.exported = names.map(|names| names.into_iter().map(|name| self.name(name)).collect());
            }
            ("pytest_plugins", Some(list)) => {
                for item in syntax::items(list) {
                    if let Some(module) = syntax::string(item) {
                        self.import(module, Binds::Plugin, item.start());
                    }
                }
            }
            _ => {}
        }
    }

    /// Adds what functions assign to the variables and fields that it is meant for, now that all are known.
    pub(super) fn settle_distant_assignments(&mut self) {
        let mut known: FxHashMap<(Option<ClassId>, Str), ExprId> = FxHashMap::default();
        if !self.distant.is_empty() {
            known.extend(self.module.globals.iter().map(|it| ((None, it.name), it.value)));
            for (index, class) in (0..).zip(&self.module.classes) {
                known.extend(class.members.iter().map(|it| ((Some(ClassId(index)), it.name), it.value)));
            }
        }
        for Distant { class, name, at, annotation, value } in std::mem::take(&mut self.distant) {
            let member = match (known.get(&(class, name)).copied(), class) {
                (Some(member), _) => member,
                (None, Some(class)) => self.add_field(class, name, at),
                (None, None) => continue,
            };
            known.insert((class, name), member);
            let Expr::Variable(declaration, before) = self.module[member] else { continue };
            let (annotation, before) = match self.module[before] {
                Expr::Typed(first, before) => (Some(first), before),
                _ => (annotation, before),
            };
            let value = self.either(before, value);
            let value = annotation.map_or(value, |annotation| self.add(Expr::Typed(annotation, value)));
            self.module.exprs[member.0 as usize] = Expr::Variable(declaration, value);
        }
    }

    fn add_field(&mut self, class: ClassId, name: Str, at: TextRange) -> ExprId {
        let text = self.builder[name].to_owned();
        let declaration = self.builder.declare(NewDeclaration {
            kind: NodeKind::Symbol,
            symbol_kind: Some(SymbolKind::Field),
            name: &text,
            suffix: "",
            parent: Some(self.module[class].declaration),
            at: at.start().to_usize(),
            extent: at.start().to_usize()..at.end().to_usize(),
            signature: "",
        });
        let value = self.add(Expr::Variable(declaration, ExprId::NONE));
        self.module.classes[class.0 as usize].members.push(Member { name, value });
        value
    }
}

/// Whether a variable is named as those of Django's settings are which hold the names of code.
fn is_setting(name: &str) -> bool {
    const ENDINGS: [&str; 9] =
        ["_APPS", "_APPLICATION", "_BACKENDS", "_CLASS", "_FRAMEWORK", "_RUNNER", "MIDDLEWARE", "TEMPLATES", "URLCONF"];
    ENDINGS.iter().any(|end| name.ends_with(end))
}

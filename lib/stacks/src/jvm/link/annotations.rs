//! Finds a framework's annotations on a declaration, directly or through the project's own composed annotations.

use super::values::Scope;
use crate::jvm::{
    link::model::{Arena, ClassId, Method, Model, Ty},
    parse::java::{Expression, ExpressionId, Rows, simple_name},
};

/// The annotations of one declaration.
#[derive(Clone, Copy)]
pub struct Annotations<'s, 'a>(pub Scope<'s, 'a>, pub Rows);

#[derive(Clone, Copy)]
pub struct Annotation<'s, 'a> {
    pub scope: Scope<'s, 'a>,
    pub ty: Ty<'a>,
    values: Rows,
}

/// An annotation, and the one written on the declaration that brings it. They are the same if nothing is composed.
pub struct Composed<'s, 'a> {
    pub found: Annotation<'s, 'a>,
    written: Annotation<'s, 'a>,
}

/// The simple name of one of Spring's types. One that came through a wildcard import has no package to check.
pub fn spring_name(ty: Ty<'_>) -> Option<&str> {
    let Ty::Foreign { name, .. } = ty else { return None };
    (name.starts_with("org.springframework.") || !name.contains('.')).then(|| simple_name(name))
}

impl<'s, 'a> Annotations<'s, 'a> {
    /// Composed annotations may form cycles.
    const DEEPEST: u32 = 3;

    pub fn of_class(model: &'s Model<'a>, class: ClassId, arena: &'s Arena<'a>) -> Option<Self> {
        let (source, declared) = model.source_of(class)?;
        Some(Self(Scope { model, source, class, arena }, declared.annotations))
    }

    pub fn of_method(model: &'s Model<'a>, method: &Method<'a>, arena: &'s Arena<'a>) -> Option<Self> {
        Some(Self(Self::of_class(model, method.owner, arena)?.0, method.declared?.annotations))
    }

    pub fn iter(self) -> impl Iterator<Item = Annotation<'s, 'a>> {
        let Self(scope, rows) = self;
        let annotations = rows.of(&scope.source.unit.annotations).iter();
        annotations.map(move |it| Annotation { scope, ty: scope.model.types(scope.source)[it.0.index()], values: it.1 })
    }

    pub fn find(self, name: &str) -> Option<Annotation<'s, 'a>> {
        self.iter().find(|annotation| spring_name(annotation.ty) == Some(name))
    }

    /// The simple name of each annotation that is of one of the packages, with the annotation.
    pub fn of_packages(self, packages: &[&str]) -> impl Iterator<Item = (&'a str, Annotation<'s, 'a>)> {
        self.iter().filter_map(move |annotation| {
            let Ty::Foreign { name, .. } = annotation.ty else { return None };
            let is_theirs = match name.rsplit_once('.') {
                Some((package, _)) => packages.contains(&package),
                None => packages.iter().any(|package| annotation.scope.source.imports().any(|it| it == *package)),
            };
            is_theirs.then(|| (simple_name(name), annotation))
        })
    }

    pub fn find_in(self, packages: &[&str], name: &str) -> Option<Annotation<'s, 'a>> {
        self.of_packages(packages).find(|&(own, _)| own == name).map(|(_, annotation)| annotation)
    }

    pub fn find_composed(self, is_wanted: &impl Fn(Ty<'a>) -> bool) -> Option<Composed<'s, 'a>> {
        self.iter().find_map(|written| Some(Composed { found: written.search(is_wanted, Self::DEEPEST)?, written }))
    }
}

impl<'s, 'a> Annotation<'s, 'a> {
    fn search(self, is_wanted: &impl Fn(Ty<'a>) -> bool, depth: u32) -> Option<Self> {
        if is_wanted(self.ty) {
            return Some(self);
        }
        let own = Annotations::of_class(self.scope.model, self.ty.class().filter(|_| depth > 0)?, self.scope.arena)?;
        own.iter().find_map(|annotation| annotation.search(is_wanted, depth - 1))
    }

    /// The annotations that are the value of an element. Their types are not known.
    pub fn nested(self, element: &str) -> Vec<Self> {
        let unit = self.scope.unit();
        let (mut nested, mut pending) = (Vec::new(), Vec::from_iter(self.value(&[element])));
        while let Some(id) = pending.pop() {
            let Expression::Elements(parts) = unit[id] else { continue };
            match unit.list(parts).last().map(|&last| unit[last]) {
                Some(Expression::Annotation(values)) => nested.push(Self { ty: Ty::Unknown, values, ..self }),
                _ => pending.extend(unit.list(parts).iter().rev()),
            }
        }
        nested
    }

    /// Each item of the first of these elements that is given.
    pub fn items(self, elements: &[&str]) -> Vec<ExpressionId> {
        self.value(elements).map(|value| self.scope.elements(value)).unwrap_or_default()
    }

    /// The value of the first of these elements that is given.
    pub fn value(self, elements: &[&str]) -> Option<ExpressionId> {
        let (source, values) = (self.scope.source, self.values.of(&self.scope.source.unit.annotation_values));
        elements.iter().find_map(|&element| values.iter().find(|it| source.text(it.0) == element)).map(|it| it.1)
    }
}

impl<'s, 'a> Composed<'s, 'a> {
    /// An element of the written annotation is taken as an alias for the one of the same name.
    pub fn value(&self, elements: &[&str]) -> Option<(Scope<'s, 'a>, ExpressionId)> {
        [self.written, self.found].into_iter().find_map(|it| Some((it.scope, it.value(elements)?)))
    }
}

//! Finds Spring's annotations on a declaration, directly or through the project's own composed annotations.

use super::values::Scope;
use crate::jvm::{
    link::model::{Arena, ClassId, Method, Model, Ty},
    parse::java::{ExpressionId, Rows, simple_name},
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

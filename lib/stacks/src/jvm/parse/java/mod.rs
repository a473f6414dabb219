//! Reads a Java file into declarations and a [`Unit`].

mod classes;
mod condensed;
mod expressions;
mod literals;
mod members;
mod roles;
mod scopes;
mod statements;
mod syntax;
mod types;
mod unit;

use std::borrow::Cow;

use forge_parse::{DeclarationId, FactsBuilder, Str};
use forge_records::graph::Position;
use rustc_hash::{FxHashMap, FxHashSet};

use self::{
    literals::Keep,
    scopes::Scopes,
    syntax::{Kind, Node, Syntax},
};
pub use self::{roles::loads_spring_context, types::simple_name, unit::*};

pub(crate) fn parse(builder: &mut FactsBuilder) {
    builder.marks_strings = true;
    let syntax = Syntax::parse(builder.text);
    if syntax.error.is_some() {
        builder.error("syntax-error", syntax.error, "this is not valid Java");
    }
    if syntax.too_deep.is_some() {
        builder.error("too-deep", syntax.too_deep, "the code is nested too deeply to be read whole");
    }
    let mut reader = Reader {
        builder,
        unit: Unit::default(),
        place: Place::default(),
        variables: Scopes::default(),
        type_names: Scopes::default(),
        known_types: FxHashMap::default(),
        constants: FxHashMap::default(),
        assignments: FxHashMap::default(),
        pending: Vec::new(),
        foreign_urls: FxHashSet::default(),
    };
    reader.top_level(syntax.root());
    reader.unit.code.retain(|Code(.., expressions)| !expressions.range().is_empty());
    reader.builder.set_body(reader.unit);
}

/// Walks the syntax once, and fills the unit's tables.
struct Reader<'b, 'a> {
    builder: &'b mut FactsBuilder<'a>,
    unit: Unit,
    place: Place,
    /// `None` is a field of a nested class, which hides any local of its name.
    variables: Scopes<Option<LocalId>>,
    /// Type variables and local classes.
    type_names: Scopes<Type>,
    known_types: FxHashMap<Type, TypeId>,
    /// The expressions that mean the same wherever they stand, so that each has one row.
    constants: FxHashMap<Expression, ExpressionId>,
    /// What each class assigns to the field of each name, or `None` if that happens more than once.
    assignments: FxHashMap<(Option<ClassIndex>, Str), Option<ExpressionId>>,
    /// The expressions of the lists that are still open, innermost last.
    pending: Vec<ExpressionId>,
    /// The variables that were given the URL of another site.
    foreign_urls: FxHashSet<String>,
}

/// What surrounds the node being read.
#[derive(Clone, Copy, Default)]
struct Place {
    class: Option<ClassIndex>,
    owner: Option<DeclarationId>,
    /// The type of a `return`. A lambda's is known only to the linker.
    returns: Option<TypeId>,
    returned: Returned,
    keep: Keep,
}

/// The values that the method or lambda has returned so far.
#[derive(Clone, Copy, Default, PartialEq)]
enum Returned {
    #[default]
    Nothing,
    One(ExpressionId),
    Several,
}

impl<'a> Reader<'_, 'a> {
    fn top_level(&mut self, root: Node) {
        for node in root.children() {
            match node.kind() {
                Kind::PackageDeclaration => {
                    if let Some(name) = node.expressions().next() {
                        self.unit.package = self.builder.intern(&self.dotted(name));
                    }
                }
                Kind::ImportDeclaration => self.import(node),
                Kind::Error => self.top_level(node),
                kind if kind.is_class() => self.class(node, Modifiers::NONE),
                _ => {}
            }
        }
        if root.child(Kind::MethodDeclaration).is_some() {
            self.implicit_class(root);
        }
    }

    fn import(&mut self, node: Node) {
        let Some(name) = node.expressions().next() else { return };
        let keywords = &self.builder.text[node.start()..name.start()];
        let kind = match (keywords.contains("static"), node.child(Kind::Asterisk).is_some()) {
            _ if keywords.contains("module") => return,
            (false, false) => ImportKind::Type,
            (false, true) => ImportKind::Types,
            (true, false) => ImportKind::StaticMember,
            (true, true) => ImportKind::StaticMembers,
        };
        let at = self.builder.lines.position(name.start() + self.text(name).rfind('.').map_or(0, |dot| dot + 1));
        let name = self.builder.intern(&self.dotted(name));
        self.unit.imports.push(Import(kind, name, at));
    }

    #[inline]
    fn text(&self, node: Node) -> &'a str {
        &self.builder.text[node.range()]
    }

    /// A dotted name without the white space that may break it.
    fn dotted(&self, node: Node) -> Cow<'a, str> {
        match self.text(node) {
            text if text.bytes().any(|byte| byte.is_ascii_whitespace()) => text.split_ascii_whitespace().collect(),
            text => text.into(),
        }
    }

    #[inline]
    fn name(&mut self, node: Node) -> Str {
        self.builder.intern(self.text(node))
    }

    #[inline]
    fn position(&self, node: Node) -> Position {
        self.builder.lines.position(node.start())
    }

    /// Runs `read` in a scope of its own.
    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let marks = (self.variables.mark(), self.type_names.mark());
        let result = read(self);
        self.variables.leave(marks.0);
        self.type_names.leave(marks.1);
        result
    }

    /// Runs `read` in a scope of its own and in another place.
    fn within<T>(&mut self, place: Place, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.place, place);
        let result = self.scoped(read);
        self.place = outer;
        result
    }

    /// Collects the expressions that `read` leaves pending.
    fn list(&mut self, read: impl FnOnce(&mut Self)) -> Rows {
        let start = self.pending.len();
        read(self);
        Rows::append(&mut self.unit.expression_lists, self.pending.drain(start..))
    }

    /// Reads code that belongs to `owner`, in the current class.
    fn code<T: Default>(&mut self, owner: Option<DeclarationId>, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut result = T::default();
        let Some(class) = self.place.class else { return result };
        let index = self.unit.code.len();
        self.unit.code.push(Code(class, owner, Rows::default()));
        let place = Place { class: Some(class), owner, ..Place::default() };
        self.unit.code[index].2 = self.within(place, |reader| reader.list(|reader| result = read(reader)));
        result
    }
}

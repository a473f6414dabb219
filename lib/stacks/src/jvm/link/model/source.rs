//! One Java file, as the model holds it.

use forge_link::Scope;

use super::*;

pub struct Source<'a> {
    pub file: FileId,
    pub facts: &'a Facts,
    pub unit: &'a Unit,
    /// Those of the unit in its order, and then Lombok's builders.
    pub classes: Classes<'a>,
    pub(super) package: Scope,
    pub(super) variables: &'a [Variable<'a>],
    pub(super) imports: OnceLock<Imports<'a>>,
    pub(super) types: OnceLock<&'a [Ty<'a>]>,
}

impl<'a> Source<'a> {
    pub fn new(file: FileId, facts: &'a Facts, arena: &Arena<'a>) -> Self {
        let unit: &Unit = facts.body().expect("only Java files have classes");
        let package = &facts[unit.package];
        let mut source = Self {
            file,
            facts,
            unit,
            classes: Classes::default(),
            package: offers::package(package),
            variables: Variable::several(unit.type_variables.len(), arena),
            imports: OnceLock::new(),
            types: OnceLock::new(),
        };
        source.classes.all.reserve_exact(unit.classes.len());
        for (id, class) in source.classes() {
            let outer = class.outer.map(|outer| source.class(outer));
            let row = Class {
                is_interface: matches!(class.kind, ClassKind::Interface | ClassKind::Annotation),
                is_final: class.modifiers.has(Modifiers::FINAL)
                    || matches!(class.kind, ClassKind::Record | ClassKind::Enum),
                variables: class.type_variables.of(source.variables),
                ..Class::new(&facts[class.name], package, outer, Origin::Source)
            };
            source.classes.add(id, row, !class.modifiers.has(Modifiers::LOCAL));
        }
        for (id, class) in source.classes() {
            if let Some(name) = lombok::builder_name(&source, class, arena)
                && source.classes.member(id, name).is_none()
            {
                let builder = ClassId::in_file(file, source.classes.all.len());
                source.classes.add(builder, Class::new(name, package, Some(id), Origin::Builder), true);
            }
        }
        source
    }

    #[inline]
    pub fn class(&self, index: ClassIndex) -> ClassId {
        ClassId::in_file(self.file, index.0 as usize)
    }

    pub fn classes(&self) -> impl Iterator<Item = (ClassId, &'a java::Class)> + use<'a> {
        let file = self.file;
        self.unit.classes.iter().enumerate().map(move |(index, class)| (ClassId::in_file(file, index), class))
    }

    #[inline]
    pub fn text(&self, text: forge_parse::Str) -> &'a str {
        &self.facts[text]
    }

    /// The dotted name of each import, without any `.*`.
    pub fn imports(&self) -> impl Iterator<Item = &'a str> {
        self.unit.imports.iter().map(|import| self.text(import.1))
    }

    /// The text of a dotted name.
    pub fn dotted(&self, mut id: ExpressionId) -> Option<String> {
        const MOST_PARTS: usize = 32;
        let mut parts = Vec::new();
        while let (Expression::Select(holder, name, _), true) = (self.unit[id], parts.len() < MOST_PARTS) {
            parts.push(self.text(name));
            id = holder;
        }
        let Expression::Name(first, _) = self.unit[id] else { return None };
        parts.push(self.text(first));
        parts.reverse();
        Some(parts.join("."))
    }

    pub fn name_of(&self, declaration: DeclarationId) -> &'a str {
        self.text(self.facts[declaration].name)
    }
}

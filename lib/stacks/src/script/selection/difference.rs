//! Which top-level declarations differ between two texts of a module. Start at [`between`].

use std::collections::{BTreeMap, BTreeSet};

use oxc_allocator::Allocator;
use oxc_ast::ast::{Program, Statement};
use oxc_span::{ContentEq, GetSpan};
use rustc_hash::FxHashSet;

use super::{
    extent::Seeds,
    outline::{DEFAULT, Outline, Part, Source},
};

/// The comments that tell a compiler or a runner something.
const DIRECTIVES: [&str; 9] =
    ["@jsx", "@jest-", "@vitest-", "@ts-", "@flow", "@vite-", "@module-tag", "<reference", "webpack"];

/// What differs at run time, and what differs for a type checker.
#[derive(Default)]
pub struct Difference {
    pub values: Seeds,
    pub types: Seeds,
}

struct Version<'s> {
    program: Program<'s>,
    outline: Outline,
}

/// `None` if all of the module may differ. `wrappers` are those of the later text.
pub fn between(path: &str, before: &str, after: &str, wrappers: &[String]) -> Option<Difference> {
    let (sources, allocator) = ([Source::new(path, before)?, Source::new(path, after)?], Allocator::default());
    let [old, new] = sources.each_ref().map(|source| {
        let program = source.parse(&allocator)?;
        Some(Version { outline: Outline::of(source, &program, wrappers)?, program })
    });
    let (old, new) = (old?, new?);
    if old.directives() != new.directives() || old.loads() != new.loads() || old.order(&new) != new.order(&old) {
        return None;
    }
    let mut difference = Difference::default();
    difference.add_links(&old.outline, &new.outline)?;
    let (old_parts, new_parts) = (old.parts_by_names(), new.parts_by_names());
    for &names in BTreeSet::from_iter(old_parts.keys().chain(new_parts.keys())) {
        let [were, are] = [&old_parts, &new_parts].map(|parts| parts.get(names).map_or(&[][..], Vec::as_slice));
        let is_same = |is_type| {
            let (were, are) = (old.statements(were, is_type), new.statements(are, is_type));
            were.len() == are.len() && were.iter().zip(are).all(|(was, is)| was.content_eq(is))
        };
        let (has_same_values, has_same_types) = (is_same(false), is_same(true));
        if !has_same_values {
            if names.is_empty() || old.running(were) != new.running(are) {
                return None;
            }
            difference.values.names.extend_from_slice(names);
        }
        if !has_same_types || (!has_same_values && old.shapes(were) != new.shapes(are)) {
            difference.types.is_whole |= names.is_empty();
            difference.types.names.extend_from_slice(names);
        }
    }
    if sources[1].is_component() {
        difference.values.names.push(DEFAULT.to_owned());
        difference.types.names.push(DEFAULT.to_owned());
    }
    Some(difference)
}

impl Difference {
    /// `None` if an export is gone, since a module that imports it may then fail to load.
    fn add_links(&mut self, old: &Outline, new: &Outline) -> Option<()> {
        let [were_bound, are_bound] = [old, new].map(|outline| {
            let imports = outline.imports.iter();
            FxHashSet::from_iter(
                imports.flat_map(|it| it.bindings.iter().map(|bound| (&it.specifier, it.is_type_only, bound))),
            )
        });
        for (_, _, binding) in were_bound.symmetric_difference(&are_bound) {
            self.values.names.push(binding.local.clone());
            self.types.names.push(binding.local.clone());
        }
        let [were_exported, are_exported] = [old, new].map(|outline| FxHashSet::from_iter(&outline.exports));
        let (kept, types) = (FxHashSet::from_iter(new.exports.iter().map(|it| &it.0)), type_names(old));
        for (name, local) in were_exported.symmetric_difference(&are_exported) {
            if !kept.contains(name) && !types.contains(&**local) {
                return None;
            }
            self.values.exports.push(name.clone());
            self.types.exports.push(name.clone());
        }
        let stars = |outline: &Outline| {
            Vec::from_iter(outline.imports.iter().filter(|it| it.is_star).map(|it| it.specifier.clone()))
        };
        self.types.is_whole |= stars(old) != stars(new);
        Some(())
    }
}

/// The names that stand for no value.
fn type_names(outline: &Outline) -> FxHashSet<&str> {
    let declared = |is_type| outline.parts.iter().filter(move |it| it.is_type == is_type).flat_map(|it| &it.declares);
    let imported = outline.imports.iter().filter(|it| it.is_type_only).flat_map(|it| &it.bindings).map(|it| &it.local);
    let mut names: FxHashSet<&str> = declared(true).chain(imported).map(String::as_str).collect();
    for value in declared(false) {
        names.remove(&**value);
    }
    names
}

impl<'s> Version<'s> {
    fn directives(&self) -> Vec<&'s str> {
        let Program { source_text, comments, directives, hashbang, .. } = &self.program;
        let comments = comments.iter().map(|comment| comment.span.source_text(source_text));
        let comments = comments.filter(|text| DIRECTIVES.iter().any(|mark| text.contains(mark)));
        let prologue = directives.iter().map(|it| it.directive.as_str());
        comments.chain(prologue).chain(hashbang.as_ref().map(|it| it.value.as_str())).collect()
    }

    /// The modules that it loads, in order.
    fn loads(&self) -> Vec<(&str, &str, bool, bool)> {
        let imports = self.outline.imports.iter().filter(|import| !import.is_type_only);
        imports.map(|import| (&*import.specifier, &*import.attributes, import.is_star, import.is_needed)).collect()
    }

    /// The order of the statements that both versions have. Only functions and types can be moved freely.
    fn order(&self, other: &Self) -> Vec<&[String]> {
        let shared: FxHashSet<&[String]> = other.outline.parts.iter().map(|part| &*part.declares).collect();
        let is_hoisted = |part: &Part| match self.statement(part) {
            Some(Statement::ExportDeclaration(it)) => {
                matches!(it.declaration, oxc_ast::ast::Declaration::FunctionDeclaration(_))
            }
            statement => matches!(statement, Some(Statement::FunctionDeclaration(_))),
        };
        let parts = self.outline.parts.iter().filter(|part| !part.is_type && !is_hoisted(part));
        parts.map(|part| &*part.declares).filter(|names| shared.contains(names)).collect()
    }

    fn parts_by_names(&self) -> BTreeMap<&[String], Vec<&Part>> {
        let mut parts: BTreeMap<&[String], Vec<&Part>> = BTreeMap::new();
        for part in &self.outline.parts {
            parts.entry(&part.declares).or_default().push(part);
        }
        parts
    }

    fn statement(&self, part: &Part) -> Option<&Statement<'s>> {
        self.program.body.get(part.statement?)
    }

    fn statements(&self, parts: &[&Part], is_type: bool) -> Vec<&Statement<'s>> {
        parts.iter().filter(|part| part.is_type == is_type).filter_map(|part| self.statement(part)).collect()
    }

    fn running(&self, parts: &[&Part]) -> Vec<&'s str> {
        parts.iter().flat_map(|part| &part.running).map(|span| span.source_text(self.program.source_text)).collect()
    }

    /// The text of the parts that their types may depend on.
    fn shapes(&self, parts: &[&Part]) -> Vec<&'s str> {
        let (text, mut pieces) = (self.program.source_text, Vec::new());
        for (part, whole) in parts.iter().filter_map(|part| Some((part, self.statement(part)?.span()))) {
            let mut start = whole.start;
            for body in &part.hidden {
                if body.start >= start {
                    pieces.push(&text[start as usize..body.start as usize]);
                    start = body.end;
                }
            }
            pieces.push(&text[start as usize..whole.end as usize]);
        }
        pieces
    }
}

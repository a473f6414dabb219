//! How a stack's code can use a declaration in ways that leave no edge. Start at [`conventions_of`].
//!
//! Readers ask this before they say that nothing uses a node. It never adds to the graph.

use std::ptr;

use forge_records::{
    Adapter, FileType,
    graph::{EdgeKind, File, Node, NodeKind, SymbolKind},
    paths,
};

use crate::STACKS;

/// There is no default, so a new stack must answer each of these.
pub struct Conventions {
    /// Those of all languages that can name each other's symbols, whether or not forge parses them.
    pub extensions: &'static [&'static str],
    /// The uses in an analysed file of one of these adapters are edges.
    pub linked_adapters: &'static [Adapter],
    /// A file of one of these adapters is itself the user interface component that it declares.
    pub component_files: &'static [Adapter],
    /// Whether types decide what each name means. Every call is then an edge or an unresolved record.
    pub is_resolved_by_types: bool,
    /// `None` if its imports do not name files.
    pub imports: Option<Imports>,
    /// Whether a file that is in no stack's languages, such as a template, can name the stack's symbols.
    pub is_named_in: fn(&str) -> bool,
    /// The ways to write a target, which is in the given file.
    pub spellings: fn(Node, File) -> Vec<Spelling>,
    /// Whether a framework may load the file at a path for its place alone.
    pub is_loaded_by_place: fn(&str) -> bool,
    /// Whether a framework or library may call a declaration. It is given the lines from the declaration's start
    /// to its name.
    pub may_be_called: fn(Node, &[&str]) -> bool,
    /// A file with one of these before its extension repeats other code, as `cart.stories.ts` does.
    pub derived_marks: &'static [&'static str],
    /// For the adapters that discovery proposes without a look at the sources.
    pub signs: &'static [Sign],
}

/// How a stack's code imports files by their paths.
pub struct Imports {
    /// A file with this stem is imported by the name of its directory.
    pub index_stem: &'static str,
    /// A file with this at the end of its stem only declares what another module exports.
    pub declarations_mark: Option<&'static str>,
    /// Whether a line exports names of its own file.
    pub is_export: fn(&str) -> bool,
}

/// A component uses an adapter only if it has a file with one of the extensions, and that has the word.
pub struct Sign {
    pub adapter: Adapter,
    pub extensions: &'static [&'static str],
    pub word: Option<&'static str>,
}

/// One way to write a target.
pub enum Spelling {
    Word(String),
    /// The name that templates and settings have for an accessor.
    Property(String),
    /// The last segment of the path of a module.
    Module(String),
    /// A segment of the path of an endpoint.
    Segment(String),
}

/// Languages whose code can send a request, but cannot name a symbol of a stack that has conventions.
const SELF_CONTAINED: [&str; 12] = ["c", "cc", "cpp", "cs", "dart", "go", "h", "py", "rb", "rs", "sql", "swift"];
const STYLES: [&str; 6] = ["css", "less", "sass", "scss", "styl", "pcss"];
const SERVER_LANGUAGES: [&str; 13] =
    ["cs", "ex", "go", "groovy", "java", "js", "kt", "php", "py", "rb", "rs", "scala", "ts"];

/// Those of the stack in whose languages a file is written.
pub fn conventions_of(path: &str) -> Option<&'static Conventions> {
    let extension = paths::extension(path);
    all().find(|conventions| conventions.extensions.contains(&extension))
}

pub fn all() -> impl Iterator<Item = &'static Conventions> {
    STACKS.iter().filter_map(|stack| stack.conventions)
}

impl PartialEq for Conventions {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Conventions {
    /// Whether the file at a path can name the stack's symbols.
    pub fn can_be_named_in(&self, path: &str) -> bool {
        match conventions_of(path) {
            Some(other) => self == other,
            None => (self.is_named_in)(path),
        }
    }
}

impl Spelling {
    pub fn text(&self) -> &str {
        let (Self::Word(text) | Self::Property(text) | Self::Module(text) | Self::Segment(text)) = self;
        text
    }
}

/// The name by which a path is imported. Code may import a file of any type, such as a style sheet.
pub fn module_name(path: &str) -> &str {
    let stem = imports().filter_map(|imports| imports.declarations_mark).fold(paths::stem(path), str::trim_end_matches);
    if is_index_stem(stem) && path.contains('/') { paths::file_name(paths::parent(path)) } else { stem }
}

/// Whether a file with this stem stands for its directory.
pub fn is_index_stem(stem: &str) -> bool {
    imports().any(|imports| imports.index_stem == stem)
}

/// Whether a file only declares what another module exports, and so uses nothing.
pub fn only_declares(path: &str) -> bool {
    let imports = conventions_of(path).and_then(|conventions| conventions.imports.as_ref());
    imports.and_then(|imports| imports.declarations_mark).is_some_and(|mark| paths::stem(path).ends_with(mark))
}

/// Whether a file holds a program or a template. A page of prose with components in it is one.
pub fn may_send_requests(path: &str) -> bool {
    is_code(path) || conventions_of(path).is_some() && FileType::of(path) == Some(FileType::Prose)
}

/// Whether a file is in a language that servers are commonly written in.
pub fn may_declare_routes(path: &str) -> bool {
    SERVER_LANGUAGES.contains(&paths::extension(path))
}

/// Whether a file is a template, or a program in a language that may run inside another.
pub(crate) fn may_name_foreign_symbols(path: &str) -> bool {
    is_code(path) && !SELF_CONTAINED.contains(&paths::extension(path))
}

/// Whether a method may be one that a library's supertype declares, in a language with `extends` and `implements`.
/// The runtime calls the `implicit` ones of any class.
pub(crate) fn may_override_a_library(method: Node, implicit: &[&str]) -> bool {
    let Some(owner) = method.parent() else { return false };
    let is_in_class = matches!(owner.symbol_kind(), Some(SymbolKind::Class | SymbolKind::Enum));
    let is_private = method.signature().split(' ').any(|word| word == "private");
    if method.symbol_kind() != Some(SymbolKind::Method)
        || !is_in_class
        || owner.kind() == NodeKind::UiComponent
        || is_private
    {
        return false;
    }
    // `class A extends B implements C, D` states three supertypes. Those without an edge are a library's.
    let head = owner.signature();
    let interfaces = head.split_once(" implements ").map_or(0, |(_, list)| list.split(',').count());
    let known = owner.outgoing().filter(|edge| matches!(edge.kind(), EdgeKind::Extends | EdgeKind::Implements));
    head.matches(" extends ").count() + interfaces > known.count() || implicit.contains(&method.name())
}

/// The names of the annotations or decorators on some lines: `Bean` for `@Bean(name = "a")`.
pub(crate) fn annotations<'a>(lines: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let words = lines.iter().flat_map(|line| line.split_whitespace());
    words.filter_map(|word| word.strip_prefix('@')?.split('(').next())
}

fn imports() -> impl Iterator<Item = &'static Imports> {
    all().filter_map(|conventions| conventions.imports.as_ref())
}

fn is_code(path: &str) -> bool {
    let extension = paths::extension(path);
    FileType::of(path).is_some_and(FileType::is_code)
        && !paths::file_name(path).starts_with('.')
        && extension != "json"
        && !STYLES.contains(&extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_that_links_code_has_conventions() {
        for (place, stack) in STACKS.iter().enumerate() {
            let links_code = !stack.linkers.is_empty() && !stack.finders.is_empty();
            assert_eq!(stack.conventions.is_some(), links_code, "the stack at place {place}");
        }
    }

    #[test]
    fn no_two_stacks_have_the_same_extension() {
        for conventions in all() {
            for extension in conventions.extensions {
                assert!(conventions_of(&format!("a.{extension}")) == Some(conventions), "{extension}");
            }
        }
    }
}

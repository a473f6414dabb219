//! What a script says to Vue, beyond what it says in the language. Start at [`Vue`].
//!
//! `markup` finds the blocks and tags of a single-file component, and `lower::vue` turns them into a script.

pub(crate) mod markup;
pub(super) mod native;

use forge_parse::{DeclarationId, Str};
use forge_records::graph::Position;
use serde::{Deserialize, Serialize};

pub use self::native::is_element;
use super::ir::{ExprId, row};

/// The member of [`Vue::definition`] that holds the result of `defineProps`.
pub const PROPS: &str = "#props";
/// The member of [`Vue::definition`] that holds what `defineExpose` is given, or an instance of the component's class.
pub const EXPOSED: &str = "#exposed";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Vue {
    /// The default export of a single-file component: an object that spreads its options. A name that the template
    /// does not get from a script is a member of this object's `this`.
    pub definition: ExprId,
    /// Each object that defines a component, with its declaration. Sorted.
    pub components: Vec<(ExprId, DeclarationId)>,
    /// Each object whose methods have a component or store as `this`, with the options that define that. Sorted.
    pub receivers: Vec<(ExprId, ExprId)>,
    pub tags: Vec<Tag>,
}

row! {
    /// A component or directive that a template uses.
    Tag {
        kind: TagKind,
        /// In Pascal case. It is empty for `:is`.
        name: Str,
        /// What it is, if the file itself says so.
        value: ExprId,
        /// The name in its `ref` attribute.
        reference: Str,
        line: u32,
        column: u32,
    }
}

impl Tag {
    pub fn position(&self) -> Position {
        Position { line: self.line, column: self.column }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TagKind {
    #[default]
    Component,
    /// `<component :is>`, whose value may be a component or the name of one.
    Dynamic,
    Directive,
}

/// The spelling under which Vue takes `book-cover`, `bookCover` and `BookCover` for the same name.
pub fn pascal_case(name: &str) -> String {
    let mut result = String::with_capacity(name.len());
    for word in name.split('-') {
        let mut letters = word.chars();
        result.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        result.push_str(letters.as_str());
    }
    result
}

/// `bookCover` for `book-cover`.
pub fn camel_case(name: &str) -> String {
    name.split_once('-').map_or_else(|| name.to_owned(), |(first, rest)| first.to_owned() + &pascal_case(rest))
}

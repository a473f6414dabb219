//! What a script or a template says to Angular, beyond what it says in the language. Start at [`Angular`].

use forge_parse::Str;
use forge_records::{graph::Position, paths};
use serde::{Deserialize, Serialize};

use super::ir::{ClassId, ImportId};

/// The unbound name by which a template in a file of its own means the instance of its component.
pub const INSTANCE: &str = "#component";

/// Words that JavaScript reserves and that Angular takes for the names of members. While a template is lowered, each
/// starts with `$` in place of its first letter.
pub const UNRESERVED: [&str; 7] = ["class", "continue", "default", "delete", "export", "import", "switch"];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Angular {
    pub classes: Vec<Decorated>,
    pub tags: Vec<Tag>,
}

/// A class with one of Angular's decorators.
#[derive(Debug, Serialize, Deserialize)]
pub struct Decorated {
    pub class: ClassId,
    pub kind: Kind,
    /// The selector, or the name of a pipe.
    pub selector: Str,
    /// Its `templateUrl`.
    pub template: Option<ImportId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Component,
    Directive,
    Pipe,
    Module,
}

/// An element of a template, or a use of a pipe.
#[derive(Debug, Serialize, Deserialize)]
pub struct Tag {
    /// The component, if the template is inline.
    pub class: Option<ClassId>,
    pub is_pipe: bool,
    pub name: Str,
    /// The names of its attributes without the marks of binding, with a space between them.
    pub attributes: Str,
    pub at: Position,
}

/// Whether an HTML file lies where Angular's tools put templates.
pub fn may_hold_template(path: &str) -> bool {
    let is_in = |names: &[&str]| paths::parent(path).split('/').any(|folder| names.contains(&folder));
    path.ends_with(".component.html")
        || is_in(&["src", "app"]) && !is_in(&["resources", "public", "static", "assets", "templates", "views"])
}

/// Whether HTML is neither a whole page nor in another language of templates.
pub fn may_be_template(text: &str) -> bool {
    const FOREIGN: [&str; 10] =
        ["<html", "<!DOCTYPE", "<!doctype", "{%", "<%", "{{#", "{{ .", " ng-click", " th:", " v-if"];
    !FOREIGN.iter().any(|mark| text.contains(mark))
}

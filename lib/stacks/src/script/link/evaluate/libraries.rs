//! Values of libraries and of the platform. Their code is not known, but the way to each is: `axios.create(config)`
//! is the result of the member `create` of the module `axios`, at a call whose arguments can be looked at.

use super::*;
use crate::script::parse::{CallId, ExprId};

pub(super) const GLOBAL_OBJECTS: &[&str] = &["window", "globalThis", "self", "global"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LibraryId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Library<'a> {
    /// By its specifier, without `node:`. A module and its default export are the same.
    Module(&'a str),
    /// A name that nothing declares. `window.fetch` and `globalThis.fetch` are `fetch`.
    Global(&'a str),
    /// A member or a named export. A library's type is also the value of that name.
    Member(LibraryId, &'a str),
    /// What a call or `new` gives, awaited or not.
    Result(LibraryId, Scope, CallId),
    /// What a call expects as an argument: its [`Self::Result`], and the argument's index.
    Argument(LibraryId, u16),
    /// What the library passes to a function of the repository: what it expects there, and the parameter's index.
    Parameter(LibraryId, u16),
    /// Anything else that is not the repository's own, such as a method of a string.
    Other,
}

impl Value<'_> {
    /// [`Library::Other`].
    pub const EXTERNAL: Self = Self::Library(LibraryId(0));
}

impl<'a> Evaluator<'_, 'a> {
    pub fn library(&mut self, library: Library<'a>) -> Value<'a> {
        Value::Library(LibraryId(self.libraries.number(library)))
    }

    /// How a library's value was reached.
    pub fn origin(&self, id: LibraryId) -> Library<'a> {
        self.libraries[id.0]
    }

    /// The module and name of an export. The name of the default export is `default`, and a global has no module.
    pub fn library_export(&self, id: LibraryId) -> Option<(&'a str, &'a str)> {
        match self.origin(id) {
            Library::Module(module) => Some((module, "default")),
            Library::Global(name) => Some(("", name)),
            Library::Member(parent, name) => match self.origin(parent) {
                Library::Module(module) => Some((module, name)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The module and name of the export whose call gave a value, with that call.
    pub fn made_by(&self, value: Value<'a>) -> Option<((&'a str, &'a str), Scope, CallId)> {
        let Value::Library(id) = value else { return None };
        let Library::Result(callee, scope, call) = self.origin(id) else { return None };
        Some((self.library_export(callee)?, scope, call))
    }

    /// The module that a library's value comes from, through any members and calls.
    pub fn home_module(&self, mut id: LibraryId) -> Option<&'a str> {
        loop {
            match self.origin(id) {
                Library::Module(module) => return Some(module),
                Library::Member(parent, _) | Library::Result(parent, ..) => id = parent,
                _ => return None,
            }
        }
    }

    /// Whether a use of the value, or of its members, cannot reach the repository's own code.
    pub fn is_external(&self, value: Value<'a>) -> bool {
        match value {
            Value::Unknown | Value::Nothing | Value::Placeholder | Value::Module(_) => false,
            Value::Mapped(..) | Value::Without(_) | Value::Vue(_) => false,
            Value::Function(scope, _)
            | Value::Class(scope, _)
            | Value::Instance(scope, _)
            | Value::Object(scope, _) => scope.file == self.program.prelude,
            Value::Either(parts) | Value::All(parts) => self.lists[parts.0].iter().all(|&part| self.is_external(part)),
            _ => true,
        }
    }

    pub(super) fn library_member(&mut self, object: LibraryId, name: &'a str) -> Meaning<'a> {
        if let Some(meaning) = frameworks::library_member(self, object, name) {
            return meaning;
        }
        match self.origin(object) {
            Library::Other => Value::EXTERNAL,
            Library::Module(_) if name == "default" => Value::Library(object),
            Library::Global(global) if GLOBAL_OBJECTS.contains(&global) => self.library(Library::Global(name)),
            _ => self.library(Library::Member(object, name)),
        }
        .into()
    }

    pub(super) fn library_result(&mut self, callee: LibraryId, scope: Scope, call: CallId) -> Value<'a> {
        if let Some(value) = frameworks::library_call(self, callee, scope, call) {
            return value;
        }
        if let Some(function) = self.described_function(callee) {
            return self.apply(function, scope, call);
        }
        match self.origin(callee) {
            Library::Other => Value::EXTERNAL,
            _ => self.library(Library::Result(callee, scope, call)),
        }
    }

    /// What the prelude says of a function that a package exports, or of a method of an export.
    pub(super) fn described_function(&mut self, id: LibraryId) -> Option<Value<'a>> {
        let prelude = Scope::of(self.program.prelude);
        let described = match (self.described(id), self.origin(id)) {
            (Some(export), _) => self.value(prelude, export),
            (None, Library::Member(parent, name)) => {
                let export = self.value(prelude, self.described(parent)?);
                self.find_member(export, name)?.value
            }
            _ => return None,
        };
        matches!(described, Value::Function(..)).then_some(described)
    }

    /// The prelude's declaration of a package's export.
    pub(super) fn described(&self, id: LibraryId) -> Option<ExprId> {
        let (module, name) = self.library_export(id)?;
        self.own_member(Scope::of(self.program.prelude), self.program.prelude_module(module)?, name).map(|it| it.value)
    }
}

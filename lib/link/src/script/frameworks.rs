//! The hooks through which frameworks add to what the language itself says. Each framework is a module beside this
//! one, and has a line in the hooks that it needs. A hook that answers `None` leaves the matter to the language.

use forge_parse::script::{CallId, ExprId, Exprs};
use forge_records::graph::FileId;

use super::{Evaluator, LibraryId, Meaning, Program, Scope, Value};
use crate::Fragment;

/// What frameworks know of the whole repository. It is `Program::frameworks`.
#[derive(Default)]
pub struct Frameworks {}

/// Runs once before any file is linked. It may evaluate configuration, add aliases and fill [`Frameworks`].
pub fn prepare<'a>(program: &mut Program<'_, 'a>, _fragment: &mut Fragment<'a>) {
    program.frameworks = Frameworks {};
}

/// Adds a file's nodes, edges and traffic beyond those of the language.
pub fn link<'a>(_evaluator: &mut Evaluator<'_, 'a>, _file: FileId, _fragment: &mut Fragment<'a>) {}

/// What a name means that `file` neither declares nor imports.
pub fn unbound<'a>(_evaluator: &mut Evaluator<'_, 'a>, _file: FileId, _name: &'a str) -> Option<Meaning<'a>> {
    None
}

/// What a name means that is imported from a module with no file, such as one that a framework generates.
pub fn virtual_export<'a>(
    _evaluator: &mut Evaluator<'_, 'a>,
    _file: FileId,
    _specifier: &'a str,
    _name: &'a str,
) -> Option<Meaning<'a>> {
    None
}

/// What a call of a library's function gives.
pub fn library_call<'a>(
    _evaluator: &mut Evaluator<'_, 'a>,
    _callee: LibraryId,
    _scope: Scope,
    _call: CallId,
) -> Option<Value<'a>> {
    None
}

/// What a member of a library's value is.
pub fn library_member<'a>(
    _evaluator: &mut Evaluator<'_, 'a>,
    _object: LibraryId,
    _name: &'a str,
) -> Option<Meaning<'a>> {
    None
}

/// What a library's type is, given its type arguments.
pub fn library_type<'a>(
    _evaluator: &mut Evaluator<'_, 'a>,
    _name: LibraryId,
    _scope: Scope,
    _arguments: Exprs,
) -> Option<Value<'a>> {
    None
}

/// What `this` is in the methods of an object literal.
pub fn this_of<'a>(_evaluator: &mut Evaluator<'_, 'a>, _scope: Scope, _object: ExprId) -> Option<Value<'a>> {
    None
}

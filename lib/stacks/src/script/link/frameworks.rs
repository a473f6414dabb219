//! The hooks through which frameworks add to what the language itself says. Each framework is a module beside this
//! one, and has a line in the hooks that it needs. A hook that answers `None` leaves the matter to the language.

use forge_link::Fragment;
use forge_records::graph::{FileId, NodeId};
use rustc_hash::FxHashSet;

use super::{
    Evaluator, LibraryId, Meaning, Program, Scope, Value, angular, http, injection, nest_events, nuxt, pages, react,
    redux, trpc, vue, zustand,
};
use crate::script::parse::{CallId, ExprId, Exprs};

/// What frameworks know of the whole repository. It is `Program::frameworks`.
#[derive(Default)]
pub struct Frameworks {
    pub nuxt: nuxt::Nuxt,
    pub vue: vue::Vue,
    pub pages: pages::FullPaths,
    pub senders: http::Senders,
    /// The directories of the packages that hold a server.
    pub servers: FxHashSet<String>,
}

/// Runs once before any file is linked. It may evaluate configuration, add aliases and fill [`Frameworks`].
pub fn prepare<'a>(program: &mut Program<'_, 'a>, fragment: &mut Fragment<'a>) {
    nuxt::prepare(program, fragment);
    vue::prepare(program);
    program.frameworks.pages = pages::full_paths(program);
    program.frameworks.senders = http::Senders::new(program);
    program.frameworks.servers = http::server_packages(program);
}

/// Adds a file's nodes, edges and traffic beyond those of the language.
pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    vue::link(evaluator, file, fragment);
    nuxt::link(evaluator, file, fragment);
    angular::link(evaluator, file, fragment);
    react::link(evaluator, file, fragment);
    zustand::link(evaluator, file, fragment);
    trpc::link(evaluator, file, fragment);
    nest_events::link(evaluator, file, fragment);
    pages::link(evaluator, file, fragment);
    http::link(evaluator, file, fragment);
}

/// What a name means that `file` neither declares nor imports.
pub fn unbound<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &'a str) -> Option<Meaning<'a>> {
    angular::unbound(evaluator, file, name)
        .or_else(|| nuxt::auto_import(evaluator, file, name))
        .or_else(|| vue::unbound(evaluator, file, name))
}

/// The declarations that compete for a name that `file` neither declares nor imports.
pub fn unbound_candidates(evaluator: &mut Evaluator, file: FileId, name: &str) -> Vec<NodeId> {
    let exports = nuxt::auto_imports(evaluator.program, file, name).iter();
    exports.filter_map(|&(file, expr)| evaluator.meaning(Scope::of(file), expr).declaration).collect()
}

/// Where a type is declared that `file` neither declares nor imports.
pub fn unbound_type(evaluator: &Evaluator, file: FileId, name: &str) -> Option<(FileId, ExprId)> {
    let described = || vue::described(evaluator, file, name).map(|(_, expr)| (evaluator.program.prelude, expr));
    unbound_export(evaluator.program, file, name).or_else(described)
}

/// The export that a framework imports into `file` under a name.
pub fn unbound_export(program: &Program, file: FileId, name: &str) -> Option<(FileId, ExprId)> {
    if let [only] = *nuxt::auto_imports(program, file, name) { Some(only) } else { None }
}

/// What a name means that is imported from a module with no file, such as one that a framework generates.
pub fn virtual_export<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    file: FileId,
    specifier: &'a str,
    name: &'a str,
) -> Option<Meaning<'a>> {
    nuxt::virtual_export(evaluator, file, specifier, name)
}

/// What a call of a library's function gives.
pub fn library_call<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    callee: LibraryId,
    scope: Scope,
    call: CallId,
) -> Option<Value<'a>> {
    vue::library_call(evaluator, callee, scope, call)
        .or_else(|| injection::library_call(evaluator, callee, scope, call))
        .or_else(|| angular::library_call(evaluator, callee, scope, call))
        .or_else(|| zustand::library_call(evaluator, callee, scope, call))
}

/// What a member of a library's value is.
pub fn library_member<'a>(evaluator: &mut Evaluator<'_, 'a>, object: LibraryId, name: &'a str) -> Option<Meaning<'a>> {
    nuxt::library_member(evaluator, object, name)
        .or_else(|| redux::library_member(evaluator, object, name))
        .or_else(|| zustand::library_member(evaluator, object, name))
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
pub fn this_of<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, object: ExprId) -> Option<Value<'a>> {
    vue::this_of(evaluator, scope, object)
}

//! Links TypeScript and JavaScript.
//!
//! [`Program`] knows what each import resolves to and what each module exports. An [`Evaluator`] says what any
//! expression of any file means: its [`Value`], and the declaration that it names. `edges` asks that of every call
//! and use.
//!
//! To add a framework, start at `frameworks`, which has all the hooks. The questions that it will want to ask are in
//! `evaluate::constants` (literal objects and strings, across files) and `evaluate::libraries` (whether a value is a
//! library's export, or made by one).

mod angular;
mod edges;
mod evaluate;
mod frameworks;
mod http;
mod injection;
mod nest_events;
mod nuxt;
mod offers;
mod pages;
mod program;
mod react;
mod redux;
mod resolve;
mod trpc;
mod vue;
mod zustand;

use forge_link::{Fragment, Limitations, Linker, Repository};
use forge_parse::Body;
use forge_records::Adapter;

use self::{evaluate::*, program::Program};
use crate::script::parse::Script;

const LIMITATIONS: Limitations = &[
    (Adapter::TypeScript, "Installed packages are not read, so a value that passes through a library loses its type."),
    (Adapter::TypeScript, "Computed member names, computed import paths, proxies and `any` are not followed."),
    (Adapter::TypeScript, "A call on a union whose members declare the name differently is left unresolved."),
    (Adapter::TypeScript, "Requests through SDKs or GraphQL, and routes under a computed prefix, are not seen."),
    (Adapter::JavaScript, "A parameter has no type unless its context gives one; JSDoc types are not read."),
    (Adapter::JavaScript, "Globals that one classic script defines for another are not followed."),
];

pub const LINKER: Linker = Linker {
    bodies: &[Script::KIND],
    offers: offers::of,
    link,
    limitations: &[LIMITATIONS, vue::LIMITATIONS, nuxt::LIMITATIONS],
};

fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    let mut project = Fragment::default();
    let program = repository.prepare(|| prepare(repository, &mut project));
    let mut fragments = repository.link_each::<Script>(|file, fragment| {
        let mut evaluator = Evaluator::new(&program);
        edges::link(&mut evaluator, file, fragment);
        frameworks::link(&mut evaluator, file, fragment);
    });
    fragments.extend([http::link_servers(&program), project]);
    fragments
}

/// Reads the packages, the configuration and what frameworks register.
fn prepare<'r, 'a>(repository: &'r Repository<'a>, project: &mut Fragment<'a>) -> Program<'r, 'a> {
    let mut program = Program::new(repository);
    program.resolver.link_packages(project);
    let (aliases, entries) = (resolve::bundler_aliases(&program), resolve::build_entries(&program));
    program.resolver.add_entries(entries);
    program.add_aliases(aliases);
    frameworks::prepare(&mut program, project);
    program
}

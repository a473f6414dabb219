//! Links Vue 2 and 3, with Vue Router, Pinia and Vuex.
//!
//! A component is the object of its options. `instance` says what its `this` has, `api` what the functions of Vue and
//! Pinia give, `registry` what an application makes global, and `tags` and `vuex` add the edges.

mod api;
mod instance;
mod registry;
pub mod tags;
mod vuex;

use forge_link::{Fragment, Limitations};
use forge_records::{Adapter, graph::FileId};
use rustc_hash::FxHashMap;

use self::registry::Registry;
pub use self::{
    api::{described, library_call, unbound},
    instance::{Made, global_property, member, this_of, unwrapped},
};
use super::{Evaluator, Program};
use crate::script::parse::{ExprId, vue::Vue as Facts};

pub const PRELUDE: &str = include_str!("prelude.d.ts");

pub const LIMITATIONS: Limitations = &[
    (Adapter::Vue, "Templates in Pug, in strings or in other files are not read, nor is `v-bind()` in styles."),
    (
        Adapter::Vue,
        "Components that are registered by a glob, and routes that are built at run time, are not followed.",
    ),
    (Adapter::Vue, "Slot variables, `$parent` and values injected by name have no type."),
    (Adapter::Vue, "An event does not lead to its listeners."),
    (Adapter::Vue, "Vuex getters are not linked, nor modules that are found by a glob or registered at run time."),
    (Adapter::Vue, "The listed props and emits leave out those of a type or mixin from another file."),
];

/// An expression of some file. Unlike a value, it means the same to every evaluator.
pub type Place = (FileId, ExprId);

/// What is known of the repository's Vue applications. Each package that uses Vue is one.
#[derive(Default)]
pub struct Vue {
    /// By the directory of the package.
    registries: FxHashMap<String, Registry>,
    /// Vuex's, by the directory of the package.
    stores: FxHashMap<String, vuex::Store>,
}

impl Vue {
    pub fn is_used_in(&self, program: &Program, file: FileId) -> bool {
        self.registry(program, file).is_some()
    }

    fn registry(&self, program: &Program, file: FileId) -> Option<&Registry> {
        if self.registries.is_empty() || file == program.prelude {
            return None;
        }
        self.registries.get(program.resolver.package_directory(file))
    }
}

pub fn prepare(program: &mut Program) {
    // Finding what is registered evaluates code, which needs to know where Vue is in use.
    program.frameworks.vue.registries = registry::empty_registries(program);
    program.frameworks.vue.registries = registry::registries(program);
    program.frameworks.vue.stores = vuex::stores(program);
}

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    if let Some(facts) = facts(evaluator.program, file) {
        tags::link(evaluator, file, facts, fragment);
        instance::link_mixins(evaluator, file, facts, fragment);
    }
    vuex::link(evaluator, file, fragment);
}

fn facts<'a>(program: &Program<'_, 'a>, file: FileId) -> Option<&'a Facts> {
    program.script(file).vue.as_deref()
}

/// The definition of a single-file component.
pub fn definition(program: &Program, file: FileId) -> Option<ExprId> {
    facts(program, file).map(|facts| facts.definition).filter(|definition| definition.is_some())
}

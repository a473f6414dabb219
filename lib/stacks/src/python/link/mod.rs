//! Links Python. [`program`] finds the module of each import, [`evaluate`] what each expression stands for, and
//! [`edges`] and [`http`] report that.

mod edges;
mod evaluate;
mod http;
mod offers;
mod program;

use forge_link::{Fragment, Limitations, Linker, Repository, Scope};
use forge_parse::Body;
use forge_records::Adapter;

use self::program::Program;
pub use self::{edges::reasons, http::HOSTING, program::is_standard};
use super::parse::{ir::Module, project::Project};
use crate::ROUTING_LIMITATION;

const LIMITATIONS: Limitations = &[
    (Adapter::Python, "A call on a value with neither an annotation nor an evident type stays unresolved."),
    (Adapter::Python, "Libraries are not read, so what their functions return is mostly not known."),
    (Adapter::Python, "A call leads to the method of the declared class; which override runs is not known."),
    (Adapter::Python, "Computed imports and attributes, metaclasses and what a decorator returns are not followed."),
    (Adapter::Python, "A route that is computed at run time, or that a library adds, is not known."),
    (Adapter::Python, ROUTING_LIMITATION),
];

pub const LINKER: Linker =
    Linker { bodies: &[Module::KIND, Project::KIND], offers: offers::of, link, limitations: &[LIMITATIONS] };

fn link<'a>(repository: &Repository<'a>) -> Vec<Fragment<'a>> {
    if !repository.is_offered(Scope::body::<Module>()) {
        return Vec::new();
    }
    let program = Program::new(repository);
    let mut fragments =
        repository.link_each::<Module>(|file, fragment| edges::link(&program, repository.facts(file), file, fragment));
    fragments.push(http::endpoints(&program));
    fragments
}

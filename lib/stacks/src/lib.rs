//! All that forge knows of particular languages, frameworks and build tools. Start at [`STACKS`].
//!
//! Each stack is a folder, and describes itself as a [`Stack`]. Other crates ask that table, and name no stack.

mod cargo;
pub mod conventions;
pub mod discovery;
pub mod docker;
mod dotnet;
mod files;
mod go;
pub mod jvm;
mod linking;
mod nginx;
mod openapi;
mod python;
pub mod script;
pub mod selection;
pub mod stream;
pub mod traces;
pub mod unfollowed;

use forge_link::{Linker, http::Hosting};
use forge_records::Adapter;

use crate::{conventions::Conventions, traces::Traces};

pub use crate::{
    files::{Files, format_of, misleads_the_map, parse_file},
    linking::{link, linkers},
};

/// Where two claim a file, or name a project, the earlier one wins.
pub static STACKS: [&Stack; 9] = [
    &script::STACK,
    &jvm::STACK,
    &python::STACK,
    &go::STACK,
    &cargo::STACK,
    &dotnet::STACK,
    &docker::STACK,
    &openapi::STACK,
    &nginx::STACK,
];

pub struct Stack {
    pub files: Files,
    /// Each finds the projects of one build tool, with their checks.
    finders: &'static [discovery::Finder],
    /// A proposed component has each of these if it owns such a file, other than a build file.
    component_adapters: &'static [Adapter],
    /// The component at the root has each of these if any component has.
    root_adapters: &'static [Adapter],
    linkers: &'static [Linker],
    /// How its applications serve requests. A stack whose linkers report endpoints or requests must have this.
    hosting: Option<Hosting>,
    /// A stack whose code has tests must have this.
    selection: Option<&'static selection::Family>,
    /// A stack whose parsers declare symbols must have this.
    conventions: Option<&'static Conventions>,
    traces: Traces,
    /// The frameworks that `coverage` names where a repository depends on them.
    unfollowed: &'static [unfollowed::Unfollowed],
    pub deployment: Option<Deployment>,
}

impl Stack {
    /// A stack whose files give only their words.
    const UNPARSED: Self = Self {
        files: Files::NONE,
        finders: &[],
        component_adapters: &[],
        root_adapters: &[],
        linkers: &[],
        hosting: None,
        selection: None,
        conventions: None,
        traces: Traces::NONE,
        unfollowed: &[],
        deployment: None,
    };
}

/// A tool whose files declare services, images, networks or volumes.
pub struct Deployment {
    pub tool: &'static str,
    pub adapter: Adapter,
}

const ROUTING_LIMITATION: &str = "Requests are routed by method, path, host and port alone: headers, and proxies other than nginx and those of development servers, are not read.";

/// Names the code that makes facts and links them. What another version made is never trusted.
pub const VERSION: &str = env!("FORGE_FINGERPRINT");

//! TypeScript and JavaScript with their frameworks, in npm, pnpm, Yarn or Nx projects.

pub mod applications;
mod conventions;
mod discovery;
pub mod formats;
pub(crate) mod link;
pub mod parse;
mod selection;
mod unfollowed;

use forge_link::Linker;
use forge_records::{Adapter, DataFormat};

use crate::{Files, Stack};

pub static STACK: Stack = Stack {
    files: Files {
        format_of: formats::of,
        data_readers: &[(DataFormat::Json, parse::any_json)],
        build_descriptors: &["package.json"],
        other_roots: &[],
        generated_directories: &["node_modules", ".nuxt", ".output", ".next"],
        lockfiles: &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "bun.lockb"],
        is_written_by_hand: configures_bundler,
        ..Files::NONE
    },
    finders: &[discovery::npm::modules, discovery::nx::modules],
    selection: Some(&selection::FAMILY),
    component_adapters: &[Adapter::TypeScript, Adapter::Vue],
    root_adapters: &[],
    linkers: &[
        link::LINKER,
        Linker::of_whole(|repository| vec![applications::report(repository)], &[applications::LIMITATIONS]),
    ],
    hosting: Some(applications::HOSTING),
    conventions: Some(&conventions::CONVENTIONS),
    traces: conventions::TRACES,
    unfollowed: unfollowed::ALL,
    deployment: None,
};

/// Whether a name is like `webpack.base.conf.js`, which no build writes.
fn configures_bundler(name: &str) -> bool {
    ["webpack.", "vite.", "rollup.", "rspack.", "rsbuild."].iter().any(|tool| name.starts_with(tool))
        && name.split('.').any(|word| matches!(word, "conf" | "config" | "base" | "common" | "dev" | "prod"))
}

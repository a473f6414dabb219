//! TypeScript and JavaScript, and the files that say how their modules resolve.
//!
//! Start at [`Script`], which is what the linker gets. `lower::Lowerer` builds one from any number of blocks of a
//! file, so a format that embeds scripts is a module beside it that finds the blocks and hands them over.

mod ir;
mod literals;
mod lower;
mod nesting;
mod projects;
mod syntax;
pub mod vue;

use forge_records::Language;
use oxc_span::SourceType;

pub use self::{ir::*, nesting::is_too_deep, projects::*};
use crate::{Body, FactsBuilder};

pub(crate) fn parse(language: Language, builder: &mut FactsBuilder) -> Body {
    let source_type = match language {
        Language::TypeScript => SourceType::ts(),
        Language::TypeScriptDeclarations => SourceType::d_ts(),
        Language::Tsx => SourceType::tsx(),
        Language::JavaScript => SourceType::jsx(),
        Language::Vue => {
            let mut lowerer = lower::Lowerer::new(builder);
            lowerer.vue_component();
            return Body::Script(Box::new(lowerer.finish()));
        }
        Language::PackageJson => return projects::package(builder),
        Language::PnpmWorkspace => return projects::pnpm_workspace(builder),
        Language::TsConfig | Language::Json => return projects::ts_config(language, builder),
        _ => return Body::Unsupported,
    };
    let whole = 0..builder.text.len();
    let mut lowerer = lower::Lowerer::new(builder);
    lowerer.block(whole, source_type.with_unambiguous(true));
    if source_type.is_typescript() {
        lowerer.share_top_level_unless_module();
    }
    Body::Script(Box::new(lowerer.finish()))
}

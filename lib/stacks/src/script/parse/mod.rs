//! TypeScript and JavaScript, and the files that say how their modules resolve.
//!
//! Start at [`Script`], which is what the linker gets. `lower::Lowerer` builds one from any number of blocks of a
//! file, so a format that embeds scripts is a module beside it that finds the blocks and hands them over.

pub mod angular;
mod ir;
mod literals;
mod lower;
mod nesting;
mod projects;
mod syntax;
pub mod vue;

use forge_parse::{Body, FactsBuilder};
use oxc_span::SourceType;

pub use self::{ir::*, nesting::is_too_deep, projects::*};

pub(crate) fn parse(builder: &mut FactsBuilder, source_type: SourceType) {
    let whole = 0..builder.text.len();
    let mut lowerer = lower::Lowerer::new(builder);
    lowerer.block(whole, source_type.with_unambiguous(true));
    if source_type.is_typescript() {
        lowerer.share_top_level_unless_module();
    }
    let script = lowerer.finish();
    builder.set_body(script);
}

pub(crate) fn parse_vue(builder: &mut FactsBuilder) {
    let mut lowerer = lower::Lowerer::new(builder);
    lowerer.vue_component();
    let script = lowerer.finish();
    builder.set_body(script);
}

/// Gives a script only to HTML that may be an Angular template.
pub(crate) fn parse_template(builder: &mut FactsBuilder) {
    if angular::may_be_template(builder.text) {
        let mut lowerer = lower::Lowerer::new(builder);
        lowerer.template_file();
        let script = lowerer.finish();
        builder.set_body(script);
    }
}

impl Body for Script {
    const KIND: &'static str = "script";
}

//! The files of the script stack.

use forge_parse::{Format, Purpose, Shown};
use forge_records::{Adapter, paths, secrets::Syntax};
use oxc_span::SourceType;

use super::parse;

pub fn of(path: &str) -> Option<&'static Format> {
    let name = paths::file_name(path);
    match paths::extension(name) {
        "ts" | "mts" | "cts" if paths::stem(name).ends_with(".d") => Some(&DECLARATIONS),
        "ts" | "mts" | "cts" => Some(&TYPESCRIPT),
        "tsx" => Some(&TSX),
        "js" | "mjs" | "cjs" | "jsx" => Some(&JAVASCRIPT),
        "vue" => Some(&VUE),
        "html" if parse::angular::may_hold_template(path) => Some(&TEMPLATE),
        "json" if name == "package.json" => Some(&PACKAGE),
        "json" if name.starts_with("tsconfig") || name.starts_with("jsconfig") => Some(&TS_CONFIG),
        "yaml" | "yml" if name.starts_with("pnpm-workspace.") => Some(&PNPM_WORKSPACE),
        _ => None,
    }
}

pub static TYPESCRIPT: Format = Format {
    name: "typescript",
    adapter: Adapter::TypeScript,
    purpose: Purpose::Program,
    read: |builder| parse::parse(builder, SourceType::ts()),
    shown: Shown::AllBut(Syntax::Code),
};

pub static DECLARATIONS: Format = Format {
    name: "typescript-declarations",
    adapter: Adapter::TypeScript,
    purpose: Purpose::Program,
    read: |builder| parse::parse(builder, SourceType::d_ts()),
    shown: Shown::AllBut(Syntax::Code),
};

pub static TSX: Format = Format {
    name: "tsx",
    adapter: Adapter::TypeScript,
    purpose: Purpose::Program,
    read: |builder| parse::parse(builder, SourceType::tsx()),
    shown: Shown::AllBut(Syntax::Code),
};

pub static JAVASCRIPT: Format = Format {
    name: "javascript",
    adapter: Adapter::JavaScript,
    purpose: Purpose::Program,
    read: |builder| parse::parse(builder, SourceType::jsx()),
    shown: Shown::AllBut(Syntax::Code),
};

pub static VUE: Format = Format {
    name: "vue",
    adapter: Adapter::Vue,
    purpose: Purpose::Program,
    read: parse::parse_vue,
    shown: Shown::AllBut(Syntax::Code),
};

/// It is text unless a component names it, and no other file can tell the parser that.
pub static TEMPLATE: Format = Format { name: "angular-template-or-html", read: parse::parse_template, ..Format::TEXT };
pub static PACKAGE: Format = Format {
    name: "npm-package",
    adapter: Adapter::TypeScript,
    purpose: Purpose::Build,
    read: parse::package,
    shown: Shown::Only(parse::reveal_package),
};

pub static PNPM_WORKSPACE: Format = Format {
    name: "pnpm-workspace",
    adapter: Adapter::TypeScript,
    purpose: Purpose::Build,
    read: parse::pnpm_workspace,
    shown: Shown::Only(parse::reveal_pnpm_workspace),
};

pub static TS_CONFIG: Format = Format {
    name: "tsconfig",
    adapter: Adapter::TypeScript,
    purpose: Purpose::Build,
    read: parse::ts_config,
    shown: Shown::AllBut(Syntax::Code),
};

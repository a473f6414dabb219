//! The types of file whose text may be indexed and shown. Start at [`FileType::of`].
//!
//! No list of secret names is ever complete, so the rule runs the other way: a file gives words or text only if it is
//! of a type that is known to hold source, a build's rules, settings or prose.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::{DataFormat, paths};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    /// Code in a programming language, whether or not forge parses it.
    Program,
    /// Scripts, templates, styles, queries, schemas and the rules of a build.
    Source,
    /// Documents that are written in a markup language.
    Prose,
    /// Settings and plain text, which hold a secret as readily as anything else.
    Data,
}

/// These are code even after the extension of a format, as in `webpack.conf.js`.
const PARSED_EXTENSIONS: [&str; 10] = ["cjs", "cts", "java", "js", "jsx", "mjs", "mts", "ts", "tsx", "vue"];
const PROGRAM_EXTENSIONS: &str = "\
    ada adb ads apex asm astro c cbl cc clj cljc cljs cls cob coffee cpp cr cs csx cu cuh cxx d dart el elm erl ex exs \
    f f90 f95 fs fsi fsx gd gjs gleam go groovy gts h hh hpp hrl hs hxx ino jl kt lisp lua m ml mli mm move nim pas php \
    pl pm purs pxd py pyi pyw pyx qml r rb re res rkt rs sc scala scm sol sv svelte swift tcl v vala vb vhd zig";
const SOURCE_EXTENSIONS: &str = "\
    awk bash bat bazel bicep bzl cmake cmd cue fish gemspec hcl ksh kts mak mk nix ps1 psm1 rake rego sbt sh star t tf \
    vim zsh frag glsl hlsl inc metal s vert wat wgsl cshtml phtml razor \
    css less pcss postcss sass scss sss styl stylus wxss \
    aspx ascx btl eex ejs erb ftl ftlh ftlx gohtml gotmpl gsp haml handlebars hbs heex htm html j2 jade jinja jinja2 \
    jsp jspf jspx jte kte liquid marko mjml mustache njk nvue peb pug slim st stg tag templ thymeleaf tld tmpl tpl \
    twig uvue uts vm vtl wxml wxs xhtml xsl xslt \
    avdl avsc capnp cql cypher ddl dtd fbs g4 gql graphql graphqls hql jflex prisma proto psql smithy sparql sql \
    thrift tsp wsdl xsd \
    aj diff patch drl factories feature handlers imports po pot robot schemas sln snap story cabal";
const PROSE_EXTENSIONS: &str = "adoc apt asciidoc markdown md mdc mdx org pod qmd rdoc rmd rst tex textile";
const DATA_EXTENSIONS: &str = "txt text webmanifest";

/// In lower case. The first of these also stand before an extension, as in `Jenkinsfile.release`.
const SOURCE_STEMS: [&str; 4] = ["makefile", "jenkinsfile", "caddyfile", "procfile"];
const SOURCE_NAMES: &str = "\
    brewfile build buck earthfile fastfile gemfile gnumakefile justfile podfile rakefile tiltfile vagrantfile \
    workspace go.mod go.work meson.build configure.ac manifest.in requirements.in _headers _redirects codeowners \
    .babelrc .browserslistrc .clang-format .coveragerc .editorconfig .eslintrc .flake8 .gitattributes .gitkeep \
    .htaccess .java-version .lintstagedrc .mocharc .node-version .nuxtrc .nvmrc .nycrc .postcssrc .prettierrc \
    .pylintrc .python-version .rspec .ruby-version .sdkmanrc .stylelintrc .swcrc .tool-versions";
const PROSE_NAMES: &str = "authors changelog changes contributing copying install licence license news notice readme";

type Table = LazyLock<FxHashMap<&'static str, FileType>>;

static EXTENSIONS: Table = LazyLock::new(|| {
    table(&[
        (PROGRAM_EXTENSIONS, FileType::Program),
        (SOURCE_EXTENSIONS, FileType::Source),
        (PROSE_EXTENSIONS, FileType::Prose),
        (DATA_EXTENSIONS, FileType::Data),
    ])
});
static NAMES: Table = LazyLock::new(|| table(&[(SOURCE_NAMES, FileType::Source), (PROSE_NAMES, FileType::Prose)]));

impl FileType {
    /// The type that a path shows, if it is a known one.
    pub fn of(path: &str) -> Option<Self> {
        if PARSED_EXTENSIONS.contains(&paths::extension(path)) {
            return Some(Self::Program);
        }
        if describes_build(path) {
            return Some(Self::Source);
        }
        if DataFormat::of(path).is_some() {
            return Some(Self::Data);
        }
        let name = paths::file_name(path).to_ascii_lowercase();
        if let Some(known) = EXTENSIONS.get(paths::extension(&name)).or_else(|| NAMES.get(&*name)) {
            return Some(*known);
        }
        let is_ignore_file = name.starts_with('.') && name.ends_with("ignore");
        let names_classes =
            ["META-INF/services", "mockito-extensions"].iter().any(|it| paths::parent(path).ends_with(it));
        if is_ignore_file || names_classes || SOURCE_STEMS.contains(&paths::stem(&name)) {
            return Some(Self::Source);
        }
        None
    }

    /// Whether people write it for a machine to run, build or render.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Program | Self::Source)
    }

    /// Like [`Self::of`], but a script without an extension is known by its first line.
    pub fn of_content(path: &str, bytes: &[u8]) -> Option<Self> {
        match Self::of(path) {
            None if Self::may_be_script(path) && bytes.starts_with(b"#!") => Some(Self::Source),
            known => known,
        }
    }

    /// Whether a file of no known type is worth opening, to see whether it is a script.
    pub fn may_be_script(path: &str) -> bool {
        !paths::file_name(path).contains('.')
    }
}

/// Whether a file holds the rules of a build, though its format may be one of settings.
pub(crate) fn describes_build(path: &str) -> bool {
    let name = paths::file_name(path);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match paths::extension(name) {
        "json" => name == "package.json" || starts(&["tsconfig", "jsconfig"]),
        "yaml" | "yml" => starts(&["pnpm-workspace."]),
        "gradle" | "Dockerfile" | "dockerfile" => true,
        "md" => false,
        _ if name == "pom.xml" || name == "dockerfile" => true,
        _ if [".gradle.kts", ".versions.toml", ".dockerignore"].iter().any(|end| name.ends_with(end)) => true,
        _ => starts(&["Dockerfile", "Containerfile"]) && DataFormat::of_extension(name).is_none(),
    }
}

fn table(lists: &[(&'static str, FileType)]) -> FxHashMap<&'static str, FileType> {
    let mut table = FxHashMap::default();
    for (list, file_type) in lists {
        table.extend(list.split_ascii_whitespace().map(|word| (word, *file_type)));
    }
    table
}

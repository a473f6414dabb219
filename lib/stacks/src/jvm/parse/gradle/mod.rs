//! Gradle's build scripts, settings, version catalogs and properties. A script is a program, of which only the
//! literal declarations are read.

mod build;
mod catalog;
mod settings;
mod tokens;

use forge_parse::{
    Body, FactsBuilder, Str,
    config::{is_plain_value, is_version_setting, properties},
};
use forge_records::graph::Position;
use java_properties::LineContent;
use serde::{Deserialize, Serialize};

use self::tokens::Token;

/// A build script, or the part of `gradle.properties` that could be written in one.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Script {
    /// `group`, and the variables that hold versions.
    pub variables: Vec<(Str, Str)>,
    pub needs: Vec<Need>,
}

/// Something that a script makes a project depend on.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Need {
    pub holder: Holder,
    pub kind: NeedKind,
    pub name: Str,
    /// Such as `implementation`. Empty for what only the build itself needs.
    pub configuration: Str,
    pub position: Position,
}

/// The projects that a part of a script configures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    Own,
    Subprojects,
    AllProjects,
    /// The one with this path.
    Project(Str),
}

/// What the name of a [`Need`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NeedKind {
    /// `:a:b`, or empty if it is computed.
    Project,
    /// `a.myLib`, from the type-safe accessor `projects.a.myLib`.
    ProjectAccessor,
    /// `:a:b:task`.
    Task,
    /// `group:artifact:version`, where the version may be missing.
    Library,
    /// `libs.a.b`, where the first name is a catalog's.
    CatalogAccessor,
    /// A plugin's id.
    Plugin,
    /// The path of a script. It starts with `/` if it is from the root of the build.
    Script,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub root_name: Str,
    /// Paths of projects, as written.
    pub includes: Vec<(Str, Position)>,
    /// A project's path, and its directory from that of the settings.
    pub directories: Vec<(Str, Str)>,
    /// A project's path, and the name that replaces its last part.
    pub names: Vec<(Str, Str)>,
    /// The directories of included builds.
    pub builds: Vec<Str>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    /// An accessor without the catalog's name, such as `a.b`, `bundles.c` or `plugins.d`, with coordinates or a
    /// plugin's id. A bundle has an entry for each library. Sorted by accessor.
    pub entries: Vec<(Str, Str)>,
}

pub(crate) fn parse_build(builder: &mut FactsBuilder) {
    let script = build::read(builder);
    builder.set_body(script);
}

pub(crate) fn parse_settings(builder: &mut FactsBuilder) {
    let settings = settings::read(builder);
    builder.set_body(settings);
}

pub(crate) fn parse_catalog(builder: &mut FactsBuilder) {
    let catalog = catalog::read(builder);
    builder.set_body(catalog);
}

pub(crate) fn parse_properties(builder: &mut FactsBuilder) {
    let mut script = Script::default();
    for (_, line) in properties::lines(builder.text).flatten() {
        if let LineContent::KVPair(name, value) = line {
            script.assign(builder, &name, value.trim_end());
        }
    }
    builder.set_body(script);
}

impl Script {
    /// Any other variable can hold a password.
    fn assign(&mut self, builder: &mut FactsBuilder, name: &str, value: &str) {
        if (name == "group" && is_plain_value(value)) || is_version_setting(name, value) {
            self.variables.push((builder.intern(name), builder.intern(value)));
        }
    }
}

/// The path that an expression such as `file("a")`, `"$rootDir/a"` or `new File(rootDir, "a")` gives. It starts
/// with `/` if it is from the root of the build.
fn path_of(expression: &[Token]) -> Option<String> {
    const ROOTS: &[&str] = &["rootDir", "rootProject", "settingsDir"];
    let is_root = |name: &str| ROOTS.iter().any(|root| name.contains(root));
    let expression = statement(expression);
    let mut texts =
        expression.iter().filter_map(|token| if let Token::Text(text) = token { Some(*text) } else { None });
    let (text, None) = (texts.next()?, texts.next()) else { return None };
    let (start, path) = if text.starts_with('$') { text.split_once('/')? } else { ("", text) };
    let from_root =
        is_root(start) || expression.iter().any(|token| matches!(token, Token::Name(name) if is_root(name)));
    let is_known = (from_root || start.is_empty() || start.contains("projectDir")) && !path.contains(['$', ':']);
    is_known.then(|| [if from_root { "/" } else { "" }, path].concat())
}

/// The tokens up to the end of the statement that they start in.
fn statement<'a, 't>(tokens: &'a [Token<'t>]) -> &'a [Token<'t>] {
    /// Callers ask at many tokens of one statement, so without a bound a long one would cost its square.
    const LONGEST: usize = 32;
    let tokens = &tokens[..tokens.len().min(LONGEST)];
    &tokens[..tokens.iter().position(|token| matches!(token, Token::Mark(b';' | b'{' | b'}'))).unwrap_or(tokens.len())]
}

impl Body for Script {
    const KIND: &'static str = "gradle-script";
}

impl Body for Settings {
    const KIND: &'static str = "gradle-settings";
}

impl Body for Catalog {
    const KIND: &'static str = "gradle-catalog";
}

//! The routers that are known. Each has a module that says what its methods do.

mod chi;
mod echo;
mod gin;
mod gorilla;
pub mod standard;

use forge_link::http::{FinalSlash, Method, Precedence, Rules, Wildcard};

use super::{invoke::Call, machine::Machine, routers::RouterId, values::Value};
use crate::go::link::types::Ty;

pub static ALL: [&Framework; 5] =
    [&standard::FRAMEWORK, &gin::FRAMEWORK, &echo::FRAMEWORK, &chi::FRAMEWORK, &gorilla::FRAMEWORK];

pub struct Framework {
    pub name: &'static str,
    /// Without a version.
    pub import_path: &'static str,
    pub constructors: &'static [&'static str],
    /// The types of routers that have no prefix of their own.
    pub root_types: &'static [&'static str],
    pub group_types: &'static [&'static str],
    /// A function that calls one of these may add routes.
    pub words: &'static [&'static str],
    pub rules: Rules,
    /// Whether a prefix and a path are joined with a slash where neither has one.
    pub adds_slashes: bool,
    /// Whether the route `/` of a group `/a` serves both `/a` and `/a/`.
    pub serves_bare_mounts: bool,
    /// Writes a whole path with the variables and wildcards that endpoints have.
    pub pattern: fn(&str) -> String,
    /// Does what a method of a router does, and gives its result.
    pub apply: for<'a> fn(&mut Machine<'_, '_, 'a>, RouterId, &Call<'a>) -> Value<'a>,
}

const RULES: Rules = Rules {
    precedence: Precedence::Leftmost,
    ignores_case: false,
    final_slash: FinalSlash::Exact,
    wildcard: Wildcard::Slash,
    last_variable_may_be_empty: false,
    may_pass: false,
};

const ANY_METHOD: &[Option<Method>] = &[Some(Method::Any)];

/// The framework of a router's type, and whether such a router may be a group with a prefix.
pub fn of_type(ty: Ty) -> Option<(&'static Framework, bool)> {
    let (package, name) = ty.library_name()?;
    let framework = *ALL.iter().find(|framework| framework.import_path == package)?;
    let is_group = framework.group_types.contains(&name);
    (is_group || framework.root_types.contains(&name)).then_some((framework, is_group))
}

pub fn is_of_web(package: &str) -> bool {
    package == "net/http/httptest" || ALL.iter().any(|framework| framework.import_path == package)
}

/// The method that a call such as `GET`, `Get` or `Any` is named after.
fn named_method(call: &Call) -> Option<Method> {
    call.name.parse().ok().filter(|_| call.arguments.len() > 1)
}

/// Adds the route of a file, or with an `end` of `/*filepath` those of a directory. No code of the repository handles it.
fn add_files<'a>(machine: &mut Machine<'_, '_, 'a>, router: RouterId, call: &Call<'a>, end: &'a str) {
    if let Value::Text(start, _) = call.argument(0) {
        let path = machine.add(Value::Text(start, machine.depth()), Value::Text(end, usize::MAX));
        machine.add_route(router, &[Some(Method::Get)], path, call, call.arguments.len());
    }
}

/// For the routers that write `:id` and `*rest`.
fn colon_pattern(path: &str) -> String {
    let segment = |segment: &str| match segment.split_once([':', '*']) {
        Some((before, name)) if !before.ends_with('\\') && segment[before.len()..].starts_with(':') => {
            format!("{before}{{{name}}}")
        }
        Some((before, name)) if !before.ends_with('\\') => with_wildcard(before, name),
        _ => segment.replace('\\', ""),
    };
    path.split('/').map(segment).collect::<Vec<_>>().join("/")
}

/// A wildcard is a segment of its own, so `/files*` is read as `/files/*`.
fn with_wildcard(start: &str, name: &str) -> String {
    let slash = if start.is_empty() || start.ends_with('/') { "" } else { "/" };
    format!("{start}{slash}{{*{}}}", if name.is_empty() { "path" } else { name })
}

/// Splits the pattern `GET /path`, whose method may be left out.
fn split_pattern(pattern: Value) -> (Option<Method>, Value) {
    match pattern {
        Value::Text(text, depth) if let Some((method, path)) = text.split_once(' ') => {
            (method.parse().ok(), Value::Text(path.trim_start(), depth))
        }
        _ => (Some(Method::Any), pattern),
    }
}

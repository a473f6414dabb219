//! The rules by which one route of Express, Fastify, Koa or Hono is matched, given its router's options.

use forge_link::http::{FinalSlash, Hook, Rules, Wildcard};
use forge_records::graph::FileId;

use super::hooks;
use crate::script::{
    applications::{EXPRESS, FASTIFY, HONO, KOA},
    link::{Evaluator, Scope, Value},
    parse::{BindingKind, Expr},
};

/// What a router was told. `None` leaves its framework's default.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    pub ignores_case: Option<bool>,
    pub is_strict: Option<bool>,
}

impl Options {
    /// From the object that a router of Express, Koa or Hono is made with.
    pub fn of<'a>(evaluator: &mut Evaluator<'_, 'a>, options: Value<'a>) -> Self {
        if !matches!(options, Value::Object(..)) {
            return Self::default();
        }
        let mut flag =
            |name| if let Value::Boolean(flag) = evaluator.property(options, name) { Some(flag) } else { None };
        let is_sensitive = flag("caseSensitive").or(flag("sensitive"));
        Self { ignores_case: is_sensitive.map(|it| !it), is_strict: flag("strict") }
    }

    /// From a call such as Express's `app.enable('strict routing')`.
    pub fn of_setting(name: &str, is_on: bool) -> Option<Self> {
        match name {
            "strict routing" => Some(Self { is_strict: Some(is_on), ..Self::default() }),
            "case sensitive routing" => Some(Self { ignores_case: Some(!is_on), ..Self::default() }),
            _ => None,
        }
    }

    /// What a file says for all of Fastify or Hono in its package. Fastify loads whole directories of plugins, so the
    /// way from a route to its server is seldom known.
    pub fn of_package(evaluator: &mut Evaluator, file: FileId) -> Self {
        let (scope, mut options) = (Scope::of(file), Self::default());
        let script = evaluator.script(scope);
        let imports = |module| script.imports.iter().any(|it| evaluator.name(scope, it.specifier) == module);
        if imports("hono/trailing-slash") {
            options.is_strict = Some(false);
        }
        if imports("fastify") || imports("@nestjs/platform-fastify") {
            for member in &script.members {
                match (evaluator.name(scope, member.name), script[member.value]) {
                    ("caseSensitive", Expr::Boolean(flag)) => options.ignores_case = Some(!flag),
                    ("ignoreTrailingSlash", Expr::Boolean(flag)) => options.is_strict = Some(!flag),
                    _ => {}
                }
            }
        }
        options
    }

    pub fn or(self, other: Self) -> Self {
        Self { ignores_case: self.ignores_case.or(other.ignores_case), is_strict: self.is_strict.or(other.is_strict) }
    }

    /// The rules of a route. `path` is as it is written, without the prefixes of its router.
    pub fn rules(self, framework: &str, path: &str) -> Rules {
        let usual = match framework {
            "fastify" => FASTIFY,
            "koa" => KOA,
            "hono" => HONO,
            _ => EXPRESS,
        };
        let final_slash = match self.is_strict {
            // The root of a mounted router answers with and without a slash.
            _ if path == "/" && matches!(framework, "express" | "fastify") => FinalSlash::Ignored,
            Some(true) => FinalSlash::Exact,
            Some(false) if usual.final_slash == FinalSlash::Exact => FinalSlash::Ignored,
            _ => usual.final_slash,
        };
        let wildcard = wildcard(framework, path).unwrap_or(usual.wildcard);
        Rules { ignores_case: self.ignores_case.unwrap_or(usual.ignores_case), final_slash, wildcard, ..usual }
    }
}

/// The least that the wildcard of a path takes, where its spelling decides that.
fn wildcard(framework: &str, path: &str) -> Option<Wildcard> {
    let last = path.rsplit('/').next().unwrap_or(path);
    let is_named = last.strip_prefix('*').is_some_and(|name| name.starts_with(char::is_alphabetic));
    let is_repeated = last.starts_with(':') && last.ends_with('*');
    if is_named || last.contains(".+") || last.ends_with('+') || is_repeated && framework == "express" {
        Some(Wildcard::Segment)
    } else if is_repeated || framework == "express" && path.trim_start_matches('/') == last {
        // Express gives a mounted router at least a slash.
        Some(Wildcard::Nothing)
    } else {
        last.contains(".*").then_some(Wildcard::Slash)
    }
}

/// The texts that a server's own hooks look for in a path, and change before it is routed.
pub fn rewritten(evaluator: &mut Evaluator, file: FileId) -> Vec<String> {
    let (scope, mut texts) = (Scope::of(file), Vec::new());
    let script = evaluator.script(scope);
    for &(target, value) in &script.assignments {
        if let Expr::Member(request, name) = script[target]
            && let Expr::Binding(request) = script[request]
            && matches!(script[request].kind, BindingKind::Parameter(..))
            && matches!(evaluator.name(scope, script[request].name), "req" | "request" | "ctx")
            && matches!(evaluator.name(scope, name), "url" | "path")
        {
            // Middleware that gives a whole new path is mostly the fallback for what no route took.
            for hook in hooks::of_url(evaluator, scope, value) {
                texts.extend(if let Hook::Rewrites(text) = hook {
                    Some(text).filter(|it| !it.is_empty())
                } else {
                    None
                });
            }
        }
    }
    for member in &script.members {
        if evaluator.name(scope, member.name) == "rewriteUrl"
            && let Expr::Function(function) = script[member.value]
        {
            for hook in script[script[function].returned].iter().flat_map(|&url| hooks::of_url(evaluator, scope, url)) {
                texts.push(if let Hook::Rewrites(text) = hook { text } else { String::new() });
            }
        }
    }
    texts
}

//! The proxy rules of Vite, Vue CLI, webpack, Rsbuild and Nuxt.

use std::cmp::Reverse;

use forge_link::http::{self, Proxy, Rewrite, Traffic, Url, UrlPart};
use forge_records::{graph::FileId, paths};

use super::urls;
use crate::script::{
    link::{Evaluator, Library, Scope, Value},
    parse::{Expr, MemberKind},
};

/// Takes every table of rules in a configuration file, since the object around it may be built in any number of ways.
pub fn link(evaluator: &mut Evaluator, file: FileId, traffic: &mut Traffic) {
    let mut words = paths::stem(evaluator.program.repository.path(file)).split('.');
    if !matches!(words.next(), Some("vite" | "vue" | "webpack" | "rsbuild" | "rspack" | "nuxt" | "nitro"))
        || !words.any(|word| word.starts_with("conf") || word == "dev")
    {
        return;
    }
    let (scope, mut found) = (Scope::of(file), Vec::new());
    for member in &evaluator.script(scope).members {
        let table = evaluator.name(scope, member.name);
        if matches!(table, "proxy" | "devProxy" | "routeRules") {
            let value = evaluator.constant(scope, member.value);
            for (prefix, rule) in
                evaluator.options(value).into_iter().flat_map(|it| rules(evaluator, it)).collect::<Vec<_>>()
            {
                let rank = rank(table, &http::flatten(&prefix));
                found.extend(proxy(evaluator, file, table, prefix, rule).map(|proxy| (rank, proxy)));
            }
        }
    }
    found.sort_by_key(|(rank, _)| *rank);
    traffic.proxies.extend(found.into_iter().map(|(_, proxy)| proxy));
}

/// Bundlers try their rules as they are written. Nitro tries the longest of its `devProxy` first, and then of its
/// `routeRules` a plain path, one with a variable, and the longest that ends in a wildcard.
fn rank(table: &str, key: &str) -> (u8, Reverse<usize>) {
    match table {
        "proxy" => (0, Reverse(0)),
        "devProxy" => (1, Reverse(key.len())),
        _ => (2 + u8::from(key.contains(['*', ':'])) + u8::from(key.ends_with("**")), Reverse(key.len())),
    }
}

/// An object has a rule for each prefix. The rules in webpack's array list their own.
fn rules<'a>(evaluator: &mut Evaluator<'_, 'a>, table: Value<'a>) -> Vec<(Url, Value<'a>)> {
    let mut rules = entries(evaluator, table);
    rules.retain(|(prefix, _)| !matches!(prefix.first(), Some(UrlPart::Text(text)) if !text.starts_with(['/', '^'])));
    for rule in evaluator.items(table) {
        let context = evaluator.property(rule, "context");
        let prefixes = if let Value::Array(..) = context { evaluator.items(context) } else { vec![context] };
        rules.extend(prefixes.into_iter().map(|prefix| (urls::fold_base(evaluator, prefix), rule)));
    }
    rules
}

fn entries<'a>(evaluator: &mut Evaluator<'_, 'a>, object: Value<'a>) -> Vec<(Url, Value<'a>)> {
    let members = evaluator.literal_members(object, None);
    let entry = |(scope, member): (Scope, &'a crate::script::parse::Member)| {
        let key = match member.kind {
            MemberKind::Computed(key) => evaluator.constant(scope, key),
            _ => Value::String(evaluator.name(scope, member.name)),
        };
        (pattern(evaluator, key), evaluator.constant(scope, member.value))
    };
    members.into_iter().map(entry).collect()
}

fn proxy<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    file: FileId,
    table: &str,
    prefix: Url,
    rule: Value<'a>,
) -> Option<Proxy> {
    if table == "routeRules" {
        return route_rule(evaluator, file, prefix, rule);
    }
    let target = if let Value::Object(..) = rule { evaluator.property(rule, "target") } else { rule };
    let target = urls::fold_base(evaluator, target);
    // Nitro mounts its proxies, so the target takes the place of the prefix.
    let rewrite = match table {
        "proxy" => rewrite(evaluator, rule),
        _ => Rewrite::Replace { from: prefix.clone(), to: String::new() },
    };
    Some(Proxy { file, prefix, is_route: false, target, rewrite })
}

/// A client follows a redirect, so that sends a request on as a proxy does.
fn route_rule<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, mut route: Url, rule: Value<'a>) -> Option<Proxy> {
    let targets = ["redirect", "proxy"].map(|name| evaluator.property(rule, name));
    let mut target = targets.into_iter().find(|it| !matches!(it, Value::Nothing | Value::Boolean(_)))?;
    if let Value::Object(..) = target {
        target = evaluator.property(target, "to");
    }
    let without_wildcard = |url: &Url| {
        let (UrlPart::Text(last), start) = url.split_last()? else { return None };
        Some([start, &[UrlPart::Text(last.strip_suffix("**")?.trim_end_matches('/').to_owned())]].concat())
    };
    let written = urls::fold_base(evaluator, target);
    let (target, rewrite) = match (without_wildcard(&written), without_wildcard(&route)) {
        (Some(target), Some(from)) => (target, Rewrite::Replace { from, to: String::new() }),
        (Some(target), None) => (target, Rewrite::Keep),
        // A target that is not written to its end is most likely one for all paths.
        (None, Some(from)) if !matches!(written.last(), Some(UrlPart::Text(_))) => {
            (written, Rewrite::Replace { from, to: String::new() })
        }
        (None, _) => (written, Rewrite::Drop),
    };
    if let [UrlPart::Text(text)] = &mut route[..] {
        *text = text.split('/').map(|it| if it.starts_with(':') { "*" } else { it }).collect::<Vec<_>>().join("/");
    }
    Some(Proxy { file, prefix: route, is_route: true, target, rewrite })
}

fn rewrite<'a>(evaluator: &mut Evaluator<'_, 'a>, rule: Value<'a>) -> Rewrite {
    let written =
        ["rewrite", "pathRewrite"].into_iter().find(|name| !evaluator.literal_members(rule, Some(name)).is_empty());
    let replacement = match written.map(|name| evaluator.property(rule, name)) {
        None => return Rewrite::Keep,
        Some(table @ Value::Object(..)) => match &entries(evaluator, table)[..] {
            [] => return Rewrite::Keep,
            [only] => Some(only.clone()),
            _ => None,
        },
        Some(Value::Function(scope, function)) => {
            let script = evaluator.script(scope);
            let is_path = |expr| matches!(script[expr], Expr::Binding(it) if Some(it) == script[function].parameters.ids().next());
            match script[script[function].returned] {
                [returned] if is_path(returned) => return Rewrite::Keep,
                [returned]
                    if let Expr::Call(call) = script[returned]
                        && let Expr::Member(path, name) = script[script[call].callee]
                        && is_path(path)
                        && evaluator.name(scope, name) == "replace" =>
                {
                    let from = evaluator.argument(scope, call, 0);
                    Some((pattern(evaluator, from), evaluator.argument(scope, call, 1)))
                }
                _ => None,
            }
        }
        Some(_) => None,
    };
    let is_literal =
        |part: &UrlPart| !matches!(part, UrlPart::Text(text) if text.contains(['(', '[', '*', '+', '\\', '|', '?']));
    match replacement.map(|(from, to)| (from, evaluator.text(to))) {
        Some((from, Some(to))) if from.iter().all(is_literal) => Rewrite::Replace { from, to },
        _ => Rewrite::Unknown,
    }
}

/// A text, regular expression or `new RegExp(…)`, without the anchor at its start.
pub fn pattern<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Url {
    let value = match value {
        Value::Regex(text) => Value::String(text),
        Value::Library(id)
            if let Library::Result(callee, scope, call) = evaluator.origin(id)
                && evaluator.origin(callee) == Library::Global("RegExp") =>
        {
            evaluator.argument(scope, call, 0)
        }
        _ => value,
    };
    let mut url = urls::fold_base(evaluator, value);
    if let Some(UrlPart::Text(text)) = url.first_mut() {
        *text = text.trim_start_matches('^').replace("\\/", "/");
    }
    url.retain(|part| *part != UrlPart::Text(String::new()));
    if let Some(first @ UrlPart::Unknown) = url.first_mut() {
        *first = UrlPart::Environment;
    }
    url
}

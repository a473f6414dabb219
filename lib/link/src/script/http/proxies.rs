//! The proxy rules of Vite, Vue CLI, webpack, Rsbuild and Nuxt.

use forge_parse::script::{Expr, MemberKind};
use forge_records::{graph::FileId, paths};

use super::urls;
use crate::{
    http::{Proxy, Rewrite, Traffic, Url, UrlPart},
    script::{Evaluator, Library, Scope, Value},
};

/// Takes every table of rules in a configuration file, since the object around it may be built in any number of ways.
pub fn link(evaluator: &mut Evaluator, file: FileId, traffic: &mut Traffic) {
    let mut words = paths::stem(evaluator.program.repository.path(file)).split('.');
    if !matches!(words.next(), Some("vite" | "vue" | "webpack" | "rsbuild" | "rspack" | "nuxt" | "nitro"))
        || !words.any(|word| word.starts_with("conf") || word == "dev")
    {
        return;
    }
    let scope = Scope::of(file);
    for member in &evaluator.script(scope).members {
        let table = evaluator.name(scope, member.name);
        if matches!(table, "proxy" | "devProxy" | "routeRules") {
            let value = evaluator.constant(scope, member.value);
            for (prefix, rule) in
                evaluator.options(value).into_iter().flat_map(|it| rules(evaluator, it)).collect::<Vec<_>>()
            {
                traffic.proxies.extend(proxy(evaluator, file, table, prefix, rule));
            }
        }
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
    let entry = |(scope, member): (Scope, &'a forge_parse::script::Member)| {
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
    mut prefix: Url,
    mut rule: Value<'a>,
) -> Option<Proxy> {
    if table == "routeRules" {
        rule = Some(evaluator.property(rule, "proxy")).filter(|&rule| rule != Value::Nothing)?;
    }
    let target = match rule {
        Value::Object(..) => evaluator.property(rule, if table == "routeRules" { "to" } else { "target" }),
        _ => rule,
    };
    let mut target = urls::fold_base(evaluator, target);
    // Nitro mounts its proxies, so the target takes the place of the prefix.
    let rewrite = if table == "proxy" {
        rewrite(evaluator, rule)
    } else {
        for url in [&mut prefix, &mut target] {
            if let Some(UrlPart::Text(text)) = url.last_mut() {
                text.truncate(text.trim_end_matches('*').len());
            }
        }
        Rewrite::Replace { from: prefix.clone(), to: "/".to_owned() }
    };
    Some(Proxy { file, prefix, target, rewrite })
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
fn pattern<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Url {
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

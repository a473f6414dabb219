//! The `basePath`, `redirects` and `rewrites` of `next.config`.

use forge_link::http::{self, Adjustment, Detour, HOLES, Source, Stage, Target};
use forge_records::graph::FileId;
use regex::{Captures, Regex};

use super::sources;
use crate::script::{
    link::{Evaluator, Scope, Value, http::urls},
    parse::{Expr, ExprId},
};

/// A rule's object, or whatever stands in its place.
struct Entry<'a> {
    stage: Stage,
    rule: Value<'a>,
    /// Whether it is known to be in its list, at this place.
    is_certain: bool,
}

pub fn adjustments(evaluator: &mut Evaluator, file: FileId) -> Vec<Adjustment> {
    let mut entries = Vec::new();
    for (name, stage) in [("redirects", Stage::Redirect), ("rewrites", Stage::BeforeVariables)] {
        let mut lists = Vec::new();
        for setting in settings(evaluator, file, name) {
            lists.extend(returned(evaluator, setting));
        }
        add_alternatives(evaluator, lists, stage, &mut entries);
    }
    // A rule that is in no list yet is put into one by code, as with `rules.push({ source, destination })`.
    let scope = Scope::of(file);
    for expr in (0..evaluator.script(scope).exprs.len() as u32).map(ExprId) {
        let has = |name| evaluator.own_member(scope, expr, name).is_some_and(|member| member.value.is_some());
        let is_listed =
            |entry: &Entry| matches!(entry.rule, Value::Object(home, it) if (home.file, it) == (file, expr));
        if has("source") && has("destination") && !entries.iter().any(is_listed) {
            entries.insert(0, Entry { stage: Stage::Redirect, rule: Value::Object(scope, expr), is_certain: false });
        }
    }

    let base = base_path(evaluator, file);
    let mut adjustments = vec![Adjustment::ContextPath(base.clone())];
    for entry in entries {
        adjustments.push(match is_alias(evaluator, entry.rule) {
            true => Adjustment::HidesRoutes,
            false => Adjustment::Detour(detour(evaluator, base.as_deref().unwrap_or_default(), &entry)),
        });
    }
    adjustments
}

/// `None` if it is known only at run time.
pub fn base_path(evaluator: &mut Evaluator, file: FileId) -> Option<String> {
    let mut paths = Vec::new();
    for setting in settings(evaluator, file, "basePath") {
        // A rule has a flag of the same name.
        if !matches!(setting, Value::Boolean(_) | Value::Nothing) {
            paths.extend(evaluator.options(setting).into_iter().map(|option| evaluator.text(option)));
        }
    }
    paths.dedup();
    match paths.len() {
        0 => Some(String::new()),
        1 => paths.remove(0),
        _ => None,
    }
}

/// Every value that the file, or an object that it imports, gives a setting. Plugins wrap the object that has them in
/// any number of ways.
fn settings<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, name: &str) -> Vec<Value<'a>> {
    let scope = Scope::of(file);
    let script = evaluator.script(scope);
    let mut places = Vec::new();
    for member in script.members.iter().filter(|member| evaluator.name(scope, member.name) == name) {
        places.push((scope, member.value));
    }
    for &(target, value) in &script.assignments {
        if matches!(script[target], Expr::Member(_, member) if evaluator.name(scope, member) == name) {
            places.push((scope, value));
        }
    }
    for (index, expr) in script.exprs.iter().enumerate() {
        if matches!(expr, Expr::Import(..) | Expr::Module(_)) {
            let imported = evaluator.constant(scope, ExprId(index as u32));
            let members = evaluator.literal_members(imported, Some(name));
            places.extend(members.into_iter().map(|(home, member)| (home, member.value)));
        }
    }
    let mut values = Vec::new();
    for (scope, expr) in places.into_iter().filter(|(_, expr)| expr.is_some()) {
        let value = evaluator.constant(scope, expr);
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

/// All that a function may return.
fn returned<'a>(evaluator: &mut Evaluator<'_, 'a>, setting: Value<'a>) -> Vec<Value<'a>> {
    let mut values = Vec::new();
    for option in evaluator.options(setting) {
        let Value::Function(scope, function) = option else {
            values.push(option);
            continue;
        };
        let script = evaluator.script(scope);
        for &expr in &script[script[function].returned] {
            let value = evaluator.constant(scope, expr);
            values.push(evaluator.awaited(value));
        }
    }
    values
}

/// Adds the rules of lists of which only one is used. One that stands against empty lists counts, as a development
/// server's proxy does.
fn add_alternatives<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    lists: Vec<Value<'a>>,
    stage: Stage,
    entries: &mut Vec<Entry<'a>>,
) {
    let (start, mut filled) = (entries.len(), 0);
    for list in lists.into_iter().flat_map(|it| evaluator.options(it)).collect::<Vec<_>>() {
        let before = entries.len();
        let is_read = evaluator.bounded(false, |evaluator| {
            add_list(evaluator, list, stage, entries);
            true
        });
        if !is_read {
            entries.push(Entry { stage, rule: Value::Unknown, is_certain: false });
        }
        filled += usize::from(entries.len() > before);
    }
    for entry in &mut entries[start..] {
        entry.is_certain &= filled == 1;
    }
}

fn add_list<'a>(evaluator: &mut Evaluator<'_, 'a>, list: Value<'a>, stage: Stage, entries: &mut Vec<Entry<'a>>) {
    match list {
        Value::Nothing | Value::Boolean(_) => {}
        Value::Array(scope, expr) if let Expr::Array(elements) = evaluator.script(scope)[expr] => {
            let script = evaluator.script(scope);
            for &element in &script[elements] {
                if let Expr::Spread(inner) = script[element] {
                    let inner = evaluator.constant(scope, inner);
                    add_alternatives(evaluator, vec![inner], stage, entries);
                } else {
                    let rule = evaluator.constant(scope, element);
                    let options = evaluator.options(rule);
                    let is_certain = options.len() == 1;
                    entries.extend(options.into_iter().map(|rule| Entry { stage, rule, is_certain }));
                }
            }
        }
        Value::Object(..) if stage == Stage::BeforeVariables => {
            let phases =
                [("beforeFiles", Stage::BeforeRoutes), ("afterFiles", stage), ("fallback", Stage::AfterRoutes)];
            for (name, stage) in phases {
                let inner = evaluator.property(list, name);
                add_alternatives(evaluator, vec![inner], stage, entries);
            }
        }
        // A list that is computed, as by `map`, may still show what its rules look like.
        _ => {
            let elements = evaluator.element(list);
            for rule in evaluator.options(elements) {
                // What is not known to be a list may have `beforeFiles`.
                let is_open = stage == Stage::BeforeVariables && !matches!(list, Value::Instance(..));
                entries.push(Entry {
                    stage: if is_open { Stage::BeforeRoutes } else { stage },
                    rule,
                    is_certain: false,
                });
            }
        }
    }
}

/// Whether a rule leads from a path that is not known to one fixed place. It gives that place one more name, and takes
/// no route away.
fn is_alias<'a>(evaluator: &mut Evaluator<'_, 'a>, rule: Value<'a>) -> bool {
    let [source, destination] = ["source", "destination"].map(|name| evaluator.property(rule, name));
    let source = http::flatten(&urls::fold(evaluator, source));
    source.trim_start_matches('/').trim_start_matches(HOLES).is_empty()
        && source.contains(HOLES)
        && evaluator.text(destination).is_some_and(|path| path.starts_with('/') && !path.contains(':'))
}

fn detour<'a>(evaluator: &mut Evaluator<'_, 'a>, base: &str, entry: &Entry<'a>) -> Detour {
    let Entry { stage, rule, is_certain } = *entry;
    let [source, destination, has_base, has_locale, status, has, missing] =
        ["source", "destination", "basePath", "locale", "statusCode", "has", "missing"]
            .map(|name| evaluator.property(rule, name));
    let mut source = http::flatten(&urls::fold(evaluator, source));
    if !source.starts_with('/') {
        return Detour { stage, source: Source::default(), target: Target::Unknown };
    }
    // Such a rule spells out the locale, which Next puts before a path that has none.
    let is_localized = has_locale == Value::Boolean(false);
    if is_localized {
        source = format!("/:nextLocale?{}", source[1..].find('/').map_or("", |at| &source[at + 1..]));
    }
    let base = if has_base == Value::Boolean(false) { "" } else { base };
    let pattern = sources::read(&format!("{base}{source}"));
    let is_conditional = has != Value::Nothing || missing != Value::Nothing;
    let keeps_method = matches!(status, Value::Nothing | Value::Number(307 | 308));
    let is_followed = is_certain && pattern.is_exact && keeps_method && !is_conditional && !is_localized;
    let target = match urls::fold_each(evaluator, destination).len() {
        1 if is_followed => target(base, &http::flatten(&urls::fold_base(evaluator, destination)), &pattern.names),
        _ => Target::Unknown,
    };
    Detour { stage, source: pattern.source, target }
}

fn target(base: &str, destination: &str, names: &[String]) -> Target {
    let destination = destination.replace('$', "$$");
    if destination.trim_start_matches(HOLES).is_empty() {
        return Target::Unknown;
    }
    let variable = Regex::new(r":([A-Za-z0-9_]+)(?:\([^)]*\))?[*+]?").expect("the pattern is valid");
    let template = variable.replace_all(&destination, |found: &Captures| {
        if names.iter().any(|name| *name == found[1]) { format!("${{{}}}", &found[1]) } else { found[0].to_owned() }
    });
    Target::Always(if template.starts_with('/') { format!("{base}{template}") } else { template.into_owned() })
}

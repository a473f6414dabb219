//! Folds values into URLs. Start at [`fold`].

use forge_link::http::{Url, UrlPart};

use crate::script::{
    link::{Evaluator, Library, LibraryId, Piece, Value, nuxt},
    parse::Expr,
};

/// The name of the global that stands for a parameter while its function is being examined. No source can spell it.
const PARAMETER: &str = "(parameter)";

/// The longest chain of members that is followed back to its start.
const LONGEST_CHAIN: usize = 16;

/// How many ways through the branches of one URL are tried.
const MOST_BRANCHES: usize = 64;

/// A stand-in for the parameter called `name`. Its members remember it, as those of any library's value do.
pub fn parameter<'a>(evaluator: &mut Evaluator<'_, 'a>, name: &'a str) -> Value<'a> {
    let all = evaluator.library(Library::Global(PARAMETER));
    evaluator.member(all, name).value
}

/// The last name on the way from a stand-in to `value`, if it comes from one.
pub fn parameter_name<'a>(evaluator: &Evaluator<'_, 'a>, value: Value<'a>) -> Option<&'a str> {
    evaluator.options(value).into_iter().find_map(|option| {
        let Value::Library(id) = option else { return None };
        let Library::Member(_, name) = evaluator.origin(id) else { return None };
        (chain(evaluator, id).last() == Some(Library::Global(PARAMETER))).then_some(name)
    })
}

/// Whether the URL is whatever its function is given, at most behind a prefix. In `/users/${id}` it is not: that is
/// a route of its own, with a variable.
pub fn is_passed_in<'a>(evaluator: &mut Evaluator<'_, 'a>, url: Value<'a>) -> bool {
    evaluator.options(url).into_iter().any(|option| {
        let mut pieces = pieces(evaluator, option);
        if let Some(query) = pieces.iter().position(|piece| matches!(piece, Piece::Text(text) if text.contains('?'))) {
            pieces.truncate(query + usize::from(!matches!(pieces[query], Piece::Text(text) if text.starts_with('?'))));
        }
        pieces.iter().enumerate().any(|(index, &piece)| {
            let Piece::Value(value) = piece else { return false };
            let is_last = !pieces[index + 1..].iter().any(|piece| matches!(piece, Piece::Text(_)));
            let fills_segment =
                matches!(pieces[..index].last(), Some(Piece::Text(text)) if text.ends_with(['/', '.', '-']));
            parameter_name(evaluator, value).is_some_and(|name| is_last && (!fills_segment || names_path(name)))
        })
    })
}

/// Whether the name of a parameter or field says that it holds a path.
pub fn names_path(name: &str) -> bool {
    let ends_with =
        |end: &str| name.as_bytes().rchunks(end.len()).next().is_some_and(|it| it.eq_ignore_ascii_case(end.as_bytes()));
    ["url", "uri", "path", "endpoint", "route"].into_iter().any(ends_with)
}

/// The URL of each branch that a value may take.
pub fn fold_each<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Vec<Url> {
    // As one question, so that all branches share one allowance of steps.
    evaluator.bounded(None, |evaluator| branches(evaluator, value)).unwrap_or_else(|| vec![vec![UrlPart::Unknown]])
}

/// `None` if there are too many.
fn branches<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Option<Vec<Url>> {
    let (mut urls, mut pending) = (Vec::new(), vec![pieces(evaluator, value)]);
    for _ in 0..MOST_BRANCHES {
        let Some(next) = pending.pop() else { return Some(urls) };
        match next[..] {
            [Piece::Value(union @ Value::Either(_)), ref rest @ ..] if is_branching(evaluator, union, rest) => {
                // An empty text only holds the place of a whole URL.
                let options =
                    evaluator.options(union).into_iter().filter(|&it| it != Value::String("") || !rest.is_empty());
                pending.extend(options.rev().map(|option| [&evaluator.pieces(option), rest].concat()));
            }
            _ if let Some((at, union)) = later_branch(evaluator, &next, urls.len() + pending.len()) => {
                let options = evaluator.options(union).into_iter().rev();
                pending
                    .extend(options.map(|option| [&next[..at], &evaluator.pieces(option), &next[at + 1..]].concat()));
            }
            _ => {
                let mut url = Url::new();
                add(evaluator, next, &mut url);
                urls.extend((!urls.contains(&url)).then_some(url));
            }
        }
    }
    None
}

/// The first union of texts within a path, with its place. Taken as a variable, `done ? 'close' : 'open'` would reach
/// neither route, and `action ? '/notes' : ''` only the shorter. `others` is how many ways there are already.
fn later_branch<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    pieces: &[Piece<'a>],
    others: usize,
) -> Option<(usize, Value<'a>)> {
    /// Past this many ways, words are rather the values of a variable.
    const MOST_WORDS: usize = 6;
    for (at, &piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Text(text) if text.contains('?') => return None,
            Piece::Value(union @ Value::Either(_)) if at > 0 && is_optional_query(evaluator, union) => return None,
            Piece::Value(union @ Value::Either(_)) if at > 0 => {
                let options = evaluator.options(union);
                let has_slash = |piece: &Piece| matches!(piece, Piece::Text(text) if text.contains('/'));
                let is_word = |option: &Value| matches!(option, Value::String(word) if !word.is_empty());
                if options.iter().any(|&option| evaluator.pieces(option).iter().any(has_slash))
                    || options.iter().all(is_word) && options.len() + others <= MOST_WORDS
                {
                    return Some((at, union));
                }
            }
            _ => {}
        }
    }
    None
}

/// What stands before a relative URL that is resolved against a page, as a browser resolves a link.
pub fn start_against(mut page: Url, relative: &Url) -> Url {
    let start = if let Some(UrlPart::Text(text)) = relative.first() { text.as_str() } else { "" };
    match &mut page[..] {
        _ if start.contains("://") => page.clear(),
        [UrlPart::Text(first), ..] if start.starts_with('/') => {
            let origin = if first.contains("//") { origin_length(first) } else { 0 };
            page = vec![UrlPart::Text(first[..origin].to_owned())];
        }
        _ if start.starts_with('/') => page.truncate(1),
        [.., UrlPart::Text(last)] => {
            let origin = if last.contains("//") { origin_length(last) } else { 0 };
            last.truncate(last.rfind('/').unwrap_or_default().max(origin));
            last.push('/');
        }
        _ => {}
    }
    page
}

/// Whether the options at the start of a URL are paths of their own, and not one base in several environments.
fn is_branching<'a>(evaluator: &mut Evaluator<'_, 'a>, union: Value<'a>, rest: &[Piece]) -> bool {
    evaluator.options(union).iter().all(|option| matches!(option, Value::String(_) | Value::Joined(..)))
        && (rest.is_empty() || !matches!(choose_base(evaluator, union).first(), Some(UrlPart::Text(_))))
}

/// The URL that a value folds to. Nothing folds to the empty one.
pub fn fold<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Url {
    let (mut url, pieces) = (Url::new(), pieces(evaluator, value));
    add(evaluator, pieces, &mut url);
    url
}

/// Says of a base that something unknown may stand before it, unless it has an origin.
pub fn open_start(base: &mut Url) {
    if base.first().is_none_or(|part| matches!(part, UrlPart::Text(text) if !text.contains("//"))) {
        base.insert(0, UrlPart::Unknown);
    }
}

/// Like [`fold`], for a client's base URL. One that is not in the source is configured somewhere.
pub fn fold_base<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Url {
    let mut url = fold(evaluator, value);
    if is_root(&url[..url.len().min(1)]) && url.get(1) == Some(&UrlPart::Unknown) {
        url.remove(0);
    }
    if let Some(first @ UrlPart::Unknown) = url.first_mut() {
        *first = UrlPart::Environment;
    }
    url
}

fn add<'a>(evaluator: &mut Evaluator<'_, 'a>, pieces: Vec<Piece<'a>>, url: &mut Url) {
    for piece in pieces {
        match piece {
            Piece::Text("") | Piece::Value(Value::Nothing) if url.is_empty() => {}
            Piece::Text(text) => url.push(UrlPart::Text(text.to_owned())),
            Piece::Value(Value::Number(number)) => url.push(UrlPart::Text(number.to_string())),
            Piece::Value(union @ Value::Either(_)) if url.is_empty() => *url = choose_base(evaluator, union),
            Piece::Value(union @ Value::Either(_)) if is_optional_query(evaluator, union) => {
                url.push(UrlPart::Text("?".to_owned()));
            }
            Piece::Value(Value::Library(id)) if let Some(setting) = nuxt::runtime_setting(evaluator, id) => {
                let pieces = evaluator.pieces(setting);
                let fold = |evaluator: &mut Evaluator<'_, 'a>| {
                    add(evaluator, pieces, url);
                    true
                };
                if !evaluator.bounded(false, fold) {
                    url.push(UrlPart::Unknown);
                }
            }
            Piece::Value(Value::Library(id)) if url.is_empty() => url.extend(start_of(evaluator, id)),
            // A setting at the root is a base, which may have any number of segments.
            Piece::Value(Value::Library(id))
                if is_root(url) && start_of(evaluator, id) == Some(UrlPart::Environment) =>
            {
                *url = vec![UrlPart::Environment];
            }
            Piece::Value(value) => url.push(port_default(evaluator, value, url).unwrap_or(UrlPart::Unknown)),
        }
    }
}

fn is_root(url: &[UrlPart]) -> bool {
    matches!(url, [UrlPart::Text(text)] if text == "/")
}

/// As in `${query ? '?' + query : ''}`.
fn is_optional_query<'a>(evaluator: &mut Evaluator<'_, 'a>, union: Value<'a>) -> bool {
    evaluator.options(union).into_iter().all(|option| {
        matches!(evaluator.pieces(option).first(), Some(Piece::Text(text)) if text.is_empty() || text.starts_with('?'))
    })
}

/// The pieces of a string, seen through `new URL(…)`, `new Request(…)` and the getters that `useFetch` takes.
pub fn pieces<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Vec<Piece<'a>> {
    let inner = |evaluator: &mut Evaluator<'_, 'a>, value| {
        evaluator.bounded(vec![Piece::Value(Value::Unknown)], |it| pieces(it, value))
    };
    match value {
        Value::Function(scope, function)
            if let &[returned] = &evaluator.script(scope)[evaluator.script(scope)[function].returned] =>
        {
            let returned = evaluator.constant(scope, returned);
            inner(evaluator, returned)
        }
        Value::Library(id) => match evaluator.origin(id) {
            Library::Member(url, "href" | "toString") if is_url(evaluator, url) => {
                inner(evaluator, Value::Library(url))
            }
            Library::Result(method, ..) if matches!(evaluator.origin(method), Library::Member(url, "toString") if is_url(evaluator, url)) => {
                inner(evaluator, Value::Library(method))
            }
            Library::Result(callee, scope, call)
                if let Library::Global(name @ ("URL" | "Request")) = evaluator.origin(callee) =>
            {
                let (first, base) = (evaluator.argument(scope, call, 0), evaluator.argument(scope, call, 1));
                let own = inner(evaluator, first);
                match own.first() {
                    _ if name == "Request" || base == Value::Nothing => own,
                    Some(Piece::Text(text)) if text.contains("://") => own,
                    // A path from the root keeps only the origin of its base.
                    Some(Piece::Text(text)) if text.starts_with('/') => {
                        inner(evaluator, base).into_iter().take(1).map(origin_of).chain(own).collect()
                    }
                    _ => [inner(evaluator, base), own].concat(),
                }
            }
            _ => vec![Piece::Value(value)],
        },
        // A `ref`, or a `computed` that returns a text.
        Value::Instance(..) | Value::Object(..)
            if let held @ (Value::Joined(..) | Value::String(_)) = evaluator.member(value, "value").value =>
        {
            inner(evaluator, held)
        }
        _ => evaluator.pieces(value),
    }
}

fn is_url(evaluator: &Evaluator, id: LibraryId) -> bool {
    matches!(evaluator.origin(id), Library::Result(callee, ..) if evaluator.origin(callee) == Library::Global("URL"))
}

fn origin_of(piece: Piece) -> Piece {
    let Piece::Text(text) = piece else { return piece };
    Piece::Text(&text[..origin_length(text)])
}

fn origin_length(url: &str) -> usize {
    url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at)
}

/// In `process.env.API ?? '/api'` the literal is what the project itself runs with, and of several it is the local one.
fn choose_base<'a>(evaluator: &mut Evaluator<'_, 'a>, union: Value<'a>) -> Url {
    let options = evaluator.options(union);
    // A setting that has a value leaves its fallback unused.
    if let [Value::Library(id), Value::String(_)] = options[..]
        && nuxt::runtime_setting(evaluator, id).is_some()
    {
        return evaluator.bounded(vec![UrlPart::Unknown], |it| fold(it, options[0]));
    }
    let options: Vec<Url> =
        options.into_iter().map(|option| evaluator.bounded(vec![UrlPart::Unknown], |it| fold(it, option))).collect();
    let starts_with =
        |url: &Url, test: fn(&str) -> bool| matches!(url.first(), Some(UrlPart::Text(text)) if test(text));
    let literals: Vec<&Url> = options.iter().filter(|url| starts_with(url, |_| true)).collect();
    let is_local = |text: &str| !text.contains("//") || text.contains("//localhost") || text.contains("//127.0.0.1");
    let locals: Vec<&Url> = literals.iter().copied().filter(|url| starts_with(url, is_local)).collect();
    let is_configured = options.iter().any(|url| url.first() == Some(&UrlPart::Environment));
    match (&literals[..], &locals[..]) {
        ([only], _) | (_, [only]) if is_configured || literals.len() > 1 => (*only).clone(),
        ([first, ..], []) => (*first).clone(),
        _ if is_configured => vec![UrlPart::Environment],
        _ => vec![UrlPart::Unknown],
    }
}

/// The port of `localhost:${process.env.PORT ?? 3000}`.
fn port_default<'a>(evaluator: &Evaluator<'_, 'a>, value: Value<'a>, before: &Url) -> Option<UrlPart> {
    matches!(before.last()?, UrlPart::Text(text) if text.ends_with(':')).then_some(())?;
    Some(UrlPart::Text(port(evaluator, value)?.to_string()))
}

/// The one number among the options of a value.
pub fn port<'a>(evaluator: &Evaluator<'_, 'a>, value: Value<'a>) -> Option<u16> {
    let mut ports = evaluator.options(value).into_iter().filter_map(|option| match option {
        Value::Number(port) => Some(port),
        Value::String(text) => text.parse().ok(),
        _ => None,
    });
    ports.next().filter(|_| ports.next().is_none())
}

/// What a value of the platform stands for at the start of a URL. The page's own origin stands for nothing.
fn start_of(evaluator: &Evaluator, id: LibraryId) -> Option<UrlPart> {
    let is_configuration = |step: Library| match step {
        Library::Member(_, name) | Library::Global(name) => {
            matches!(name, "env" | "useRuntimeConfig" | "loadEnv" | "$config") || name.starts_with("__")
        }
        Library::Module(name) => name.starts_with("$env/"),
        _ => false,
    };
    match evaluator.origin(id) {
        Library::Member(page, "origin" | "href") if evaluator.origin(page) == Library::Global("location") => None,
        _ if chain(evaluator, id).any(is_configuration) => Some(UrlPart::Environment),
        _ => Some(UrlPart::Unknown),
    }
}

/// The steps by which a library's value was reached, last first.
fn chain<'e, 'a>(evaluator: &'e Evaluator<'_, 'a>, id: LibraryId) -> impl Iterator<Item = Library<'a>> + 'e {
    let earlier = |step: &Library<'a>| match *step {
        Library::Member(parent, _) | Library::Result(parent, ..) => Some(evaluator.origin(parent)),
        _ => None,
    };
    std::iter::successors(Some(evaluator.origin(id)), earlier).take(LONGEST_CHAIN)
}

/// How the source names what it calls, such as `api.get`.
pub fn callee_name(
    evaluator: &Evaluator,
    scope: crate::script::link::Scope,
    callee: crate::script::parse::ExprId,
) -> String {
    let script = evaluator.script(scope);
    let mut names = Vec::new();
    let mut expr = callee;
    for _ in 0..LONGEST_CHAIN {
        let (name, next) = match script[expr] {
            Expr::Member(object, name) => (Some(name), Some(object)),
            Expr::Binding(binding) => (Some(script[binding].name), None),
            Expr::Unbound(name) | Expr::Import(_, name) => (Some(name), None),
            Expr::Cast(inner, _) | Expr::Narrowed(inner, _) | Expr::Await(inner) => (None, Some(inner)),
            _ => (None, None),
        };
        names.extend(name.map(|name| evaluator.name(scope, name)).filter(|name| !matches!(*name, "" | "this")));
        let Some(next) = next else { break };
        expr = next;
    }
    names.reverse();
    names.join(".")
}

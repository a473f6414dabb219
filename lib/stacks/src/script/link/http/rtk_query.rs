//! RTK Query. The `query` of each endpoint gives a request, under the `baseUrl` of its API.

use forge_link::http::{Caller, Method, Request, Traffic, Url, UrlPart};
use forge_records::graph::{FileId, Location};

use super::{clients::methods_in, urls};
use crate::script::{
    link::{Evaluator, Library, Scope, Value, redux},
    parse::{CallId, Expr, Member},
};

pub fn link(evaluator: &mut Evaluator, file: FileId, traffic: &mut Traffic) {
    let (scope, script) = (Scope::of(file), evaluator.program.script(file));
    for call in script.call_ids() {
        let Value::Library(callee) = evaluator.value(scope, script[call].callee) else { continue };
        if !matches!(evaluator.origin(callee), Library::Member(_, "createApi" | "injectEndpoints")) {
            continue;
        }
        let Value::Library(api) = evaluator.library(Library::Result(callee, scope, call)) else { continue };
        let Some(&(home, created)) = redux::makers(evaluator, api).unwrap_or_default().last() else { continue };
        let (base, options) = (base(evaluator, home, created), evaluator.argument(scope, call, 0));
        let endpoints = redux::table(evaluator, options, "endpoints");
        for (home, endpoint) in evaluator.literal_members(endpoints, None) {
            traffic.requests.extend(requests(evaluator, home, endpoint, &base).into_iter().flatten());
        }
    }
}

fn requests(evaluator: &mut Evaluator, scope: Scope, endpoint: &Member, base: &Url) -> Option<Vec<Request>> {
    let repository = evaluator.program.repository;
    let Expr::Call(call) = evaluator.script(scope)[endpoint.value] else { return None };
    let options = evaluator.argument(scope, call, 0);
    let Value::Function(home, query) = evaluator.property(options, "query") else { return None };
    let (script, whole) = (evaluator.script(home), repository.facts(scope.file)[endpoint.declaration?].location);
    let own = script[query].declaration.filter(|_| home.file == scope.file);
    let at = own.map_or(whole, |own| repository.facts(scope.file)[own].location).position();

    let mut requests = Vec::new();
    for &returned in &script[script[query].returned] {
        let (url, methods) = match evaluator.constant(home, returned) {
            options @ Value::Object(..) => (evaluator.property(options, "url"), methods_in(evaluator, options)),
            url => (url, vec![Method::Get]),
        };
        // A query in GraphQL has no URL.
        if url == Value::Nothing {
            continue;
        }
        for url in urls::fold_each(evaluator, url) {
            requests.push(Request {
                file: scope.file,
                location: Location::new(at, whole.start_line, whole.end_line),
                owner: repository.owner(scope.file, endpoint.declaration),
                method: if let [only] = methods[..] { Some(only) } else { None },
                base: base.clone(),
                url,
                client: "baseQuery".to_owned(),
                caller: Caller::Script,
                hooks: Vec::new(),
            });
        }
    }
    Some(requests)
}

/// A `baseQuery` of the project's own most often wraps the one `fetchBaseQuery` of its file, or is made with a `baseUrl`.
fn base(evaluator: &mut Evaluator, scope: Scope, created: CallId) -> Url {
    let options = evaluator.argument(scope, created, 0);
    let mut query = evaluator.property(options, "baseQuery");
    if let Some(((_, "retry"), home, call)) = evaluator.made_by(query) {
        query = evaluator.argument(home, call, 0);
    }
    let is_plain = |evaluator: &Evaluator, value| matches!(value, Value::Library(id) if matches!(evaluator.library_export(id), Some((_, "fetchBaseQuery"))));
    let maker = match (evaluator.made_by(query), query) {
        (Some(((_, "fetchBaseQuery"), home, call)), _) => Some((home, call)),
        (_, Value::Function(home, _)) => {
            let (script, home) = (evaluator.script(home), Scope::of(home.file));
            let mut calls = script.call_ids().filter(|&call| {
                let callee = evaluator.value(home, script[call].callee);
                is_plain(evaluator, callee)
            });
            calls.next().filter(|_| calls.next().is_none()).map(|call| (home, call))
        }
        _ => None,
    };
    let made_here = || {
        let Value::Object(home, object) = options else { return None };
        let Expr::Call(call) = evaluator.script(home)[evaluator.own_member(home, object, "baseQuery")?.value] else {
            return None;
        };
        Some((home, call))
    };
    let Some((home, call)) = maker.or_else(made_here) else { return vec![UrlPart::Environment] };
    let settings = evaluator.argument(home, call, 0);
    match evaluator.property(settings, "baseUrl") {
        Value::Nothing if maker.is_some() => Url::new(),
        Value::Nothing => vec![UrlPart::Environment],
        url => urls::fold_base(evaluator, url),
    }
}

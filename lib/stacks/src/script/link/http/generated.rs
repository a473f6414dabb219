//! Clients that OpenAPI Generator wrote. Each operation builds its URL from a template and hands it, through
//! several closures, to code that all operations share. So the request is read where the template is.

use forge_link::http::{Method, Url, UrlPart};

use super::clients;
use crate::script::{
    link::{Evaluator, Scope, Value},
    parse::{CallId, CallKind, Expr, ExprId},
};

/// A template has a `replace` for each of its variables.
const MOST_STEPS: usize = 32;

pub fn request(evaluator: &mut Evaluator, scope: Scope, call: CallId) -> Option<(Method, Url)> {
    let (options, path) = of_axios(evaluator, scope, call).or_else(|| of_fetch(evaluator, scope, call))?;
    let [method] = clients::methods_in(evaluator, options)[..] else { return None };
    let mut url = Url::new();
    for (index, piece) in template(evaluator, scope, path)?.split(['{', '}']).enumerate() {
        url.push(if index % 2 == 0 { UrlPart::Text(piece.to_owned()) } else { UrlPart::Unknown });
    }
    Some((method, url))
}

/// `typescript-axios` writes `new URL(path, DUMMY_BASE_URL)`, and then the options with their `method`.
fn of_axios<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<(Value<'a>, ExprId)> {
    let script = evaluator.script(scope);
    let (CallKind::New, &[path, base]) = (script[call].kind, &script[script[call].arguments]) else { return None };
    (super::urls::callee_name(evaluator, scope, base) == "DUMMY_BASE_URL").then_some(())?;
    let Expr::Binding(path_binding) = script[path] else { return None };
    let later = script.bindings[path_binding.0 as usize..].iter().take(MOST_STEPS);
    let options = later.into_iter().find(|binding| evaluator.name(scope, binding.name) == "localVarRequestOptions")?;
    Some((evaluator.constant(scope, options.value), path))
}

/// `typescript-fetch` writes `this.request({ path, method, headers, query })`.
fn of_fetch<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<(Value<'a>, ExprId)> {
    let script = evaluator.script(scope);
    let (Expr::Member(_, name), &[options, ..]) = (script[script[call].callee], &script[script[call].arguments]) else {
        return None;
    };
    (evaluator.name(scope, name) == "request").then_some(())?;
    let member = |name| evaluator.own_member(scope, options, name).map(|member| member.value);
    let (path, query) = (member("path")?, member("query")?);
    (super::urls::callee_name(evaluator, scope, query) == "queryParameters")
        .then_some((Value::Object(scope, options), path))
}

fn template<'a>(evaluator: &Evaluator<'_, 'a>, scope: Scope, mut expr: ExprId) -> Option<&'a str> {
    let script = evaluator.script(scope);
    for _ in 0..MOST_STEPS {
        expr = match script[expr] {
            Expr::String(text) => return Some(evaluator.name(scope, text)),
            Expr::Binding(binding) => script[binding].value,
            Expr::Call(call) => script[call].callee,
            Expr::Member(text, name) if evaluator.name(scope, name) == "replace" => text,
            _ => return None,
        };
    }
    None
}

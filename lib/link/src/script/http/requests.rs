//! Finds the calls that carry a URL: those of a client, and those of a function that passes its URL on to one.

use std::sync::OnceLock;

use forge_parse::{
    DeclarationId,
    script::{CallId, CallKind, Expr, FunctionId},
};
use forge_records::{graph::FileId, values::entries};
use rustc_hash::FxHashMap;

use super::{
    clients::{Client, DefaultBase, Sending},
    generated, urls,
};
use crate::{
    http::{Method, Request, Traffic, UrlPart},
    script::{Evaluator, Piece, Program, Scope, Slot, Value},
};

/// How many wrappers may lie between a URL and its client.
const MOST_WRAPPERS: u32 = 4;
/// A wrapper that retries or branches calls its client more than once, but not often.
const MOST_FORWARDS: usize = 4;
/// How many of its arguments may hold a wrapper's URL.
const MOST_ARGUMENTS: usize = 3;

/// What is known of the whole repository about who sends requests.
#[derive(Default)]
pub struct Senders {
    pub(super) default_bases: Vec<DefaultBase>,
    /// For each file, filled when first needed.
    bodies: Vec<OnceLock<FxHashMap<DeclarationId, Body>>>,
}

/// A named function.
struct Body {
    function: FunctionId,
    calls: Vec<CallId>,
    /// The calls that send a URL that the function was given. Any thread works them out with an evaluator of its
    /// own and without looking at other bodies' answers, so they do not depend on which came first.
    forwards: OnceLock<Vec<CallId>>,
}

impl Senders {
    pub fn new(program: &Program) -> Self {
        let bodies = (0..=program.prelude.0).map(|_| OnceLock::new()).collect();
        Self { default_bases: DefaultBase::all(program), bodies }
    }

    fn body(&self, program: &Program, file: FileId, declaration: Option<DeclarationId>) -> Option<&Body> {
        let index = || {
            let script = program.script(file);
            let named = script.functions.iter().zip((0..).map(FunctionId)).filter(|(it, _)| !it.parameters.is_empty());
            let new = |function| Body { function, calls: Vec::new(), forwards: OnceLock::new() };
            let mut bodies: FxHashMap<_, _> = named.filter_map(|(it, id)| Some((it.declaration?, new(id)))).collect();
            for call in script.call_ids().filter(|&call| may_send(script[call])) {
                script[call]
                    .owner
                    .and_then(|owner| bodies.get_mut(&owner))
                    .into_iter()
                    .for_each(|it| it.calls.push(call));
            }
            bodies
        };
        let declaration = declaration?;
        self.bodies[file.index()].get_or_init(index).get(&declaration)
    }
}

fn may_send(call: forge_parse::script::Call) -> bool {
    matches!(call.kind, CallKind::Call | CallKind::New) && !call.arguments.is_empty()
}

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, traffic: &mut Traffic) {
    let (program, scope) = (evaluator.program, Scope::of(file));
    let (repository, script) = (program.repository, program.script(file));
    let is_own = |hint: &&forge_records::manifest::HttpClient| {
        repository.component(file).is_some_and(|it| it.id == hint.component)
    };
    let hints: Vec<&str> = entries(&repository.manifest.http_clients).iter().filter(is_own).map(|it| &*it.id).collect();
    let mut finder = Finder { evaluator, examined: None };
    for call in script.call_ids().filter(|&call| may_send(script[call])) {
        let name = |finder: &Finder| urls::callee_name(finder.evaluator, scope, script[call].callee);
        let mut sendings = finder.sendings(scope, call, 0);
        if sendings.is_empty() && !hints.is_empty() && is_hinted(&name(&finder), &hints) {
            sendings.extend(Client::hinted(&name(&finder)).sending(finder.evaluator, scope, call));
        }
        let generated = generated::request(finder.evaluator, scope, call);
        if sendings.is_empty() && generated.is_none() {
            continue;
        }
        let (location, owner) = (script[call].location(), repository.owner(file, script[call].owner));
        let (client, first) = (name(&finder), traffic.requests.len());
        let mut add = |method, base, url, caller| {
            let is_same = |it: &Request| (it.method, &it.base, &it.url) == (method, &base, &url);
            if !traffic.requests[first..].iter().any(is_same) {
                traffic.requests.push(Request {
                    file,
                    location,
                    owner,
                    method,
                    base,
                    url,
                    client: client.clone(),
                    caller,
                });
            }
        };
        if let Some((method, url)) = generated {
            add(Some(method), vec![UrlPart::Environment], url, crate::http::Caller::Script);
            continue;
        }
        // The callers of a wrapper carry its URLs. It stands for those that cannot be seen.
        let is_forward = finder.forwards(file, script[call].owner, 0).contains(&call);
        for Sending { methods, base, url, caller } in sendings {
            for (method, url) in alternatives(finder.evaluator, &methods, url) {
                let url = if is_forward { vec![UrlPart::Unknown] } else { urls::fold(finder.evaluator, url) };
                add(method, base.clone(), url, caller);
            }
        }
    }
}

/// Whether a callee is a client that the manifest names, or one of its verbs.
fn is_hinted(callee: &str, hints: &[&str]) -> bool {
    let owner = callee.rsplit_once('.').filter(|(_, name)| super::verb(name).is_some() || *name == "request");
    hints.iter().any(|hint| *hint == callee || owner.is_some_and(|(owner, _)| owner == *hint))
}

/// Each request that a call may send. When both method and URL vary, it is not known which goes with which.
fn alternatives<'a>(
    evaluator: &Evaluator<'_, 'a>,
    methods: &[Method],
    url: Value<'a>,
) -> Vec<(Option<Method>, Value<'a>)> {
    let options = evaluator.options(url);
    let is_written = |option: &Value| matches!(option, Value::String(_) | Value::Joined(..));
    let urls = if options.iter().all(is_written) { options.to_vec() } else { vec![url] };
    match (methods, &urls[..]) {
        ([method], _) => urls.into_iter().map(|url| (Some(*method), url)).collect(),
        ([_, ..], &[url]) => methods.iter().map(|&method| (Some(method), url)).collect(),
        _ => urls.into_iter().map(|url| (None, url)).collect(),
    }
}

struct Finder<'f, 'p, 'a> {
    evaluator: &'f mut Evaluator<'p, 'a>,
    /// While a body's forwards are worked out: those of the bodies that it leads to.
    examined: Option<FxHashMap<(FileId, FunctionId), Vec<CallId>>>,
}

impl<'a> Finder<'_, '_, 'a> {
    fn sendings(&mut self, scope: Scope, call: CallId, depth: u32) -> Vec<Sending<'a>> {
        let callee = self.evaluator.script(scope)[call].callee;
        // The declared type is known already, and rules out nearly every call.
        let declared = self.evaluator.value(scope, callee);
        let typed = Client::of(self.evaluator, declared);
        let may_wrap = !self.evaluator.is_external(declared) && depth < MOST_WRAPPERS;
        if typed.is_none() && !(may_wrap && (depth > 0 || self.has_url_argument(scope, call))) {
            return Vec::new();
        }
        let written = self.evaluator.constant(scope, callee);
        if let Some(client) = Client::of(self.evaluator, written).or(typed) {
            return client.sending(self.evaluator, scope, call).into_iter().collect();
        }
        // Of overloads, the last has the body.
        let body = if let Value::All(parts) = written { self.evaluator.parts(parts).pop() } else { Some(written) };
        let Some(Value::Function(home, function)) = body else { return Vec::new() };
        let forwards = self.forwards(home.file, self.evaluator.script(home)[function].declaration, depth + 1);
        if forwards.is_empty() {
            return Vec::new();
        }
        let home = match self.evaluator.script(scope)[callee] {
            Expr::Member(receiver, _) => self.evaluator.constructed(home, scope, receiver).unwrap_or(home),
            _ => home,
        };
        let inside = self.evaluator.called_with(home, function, scope, call);
        let mut sendings: Vec<_> =
            forwards.into_iter().flat_map(|call| self.sendings(inside, call, depth + 1)).collect();
        for sending in &mut sendings {
            // `options.method || 'GET'` reads as either, but a method that was passed in wins.
            if let [_, Method::Get] = sending.methods[..] {
                sending.methods.pop();
            }
        }
        sendings
    }

    /// Whether an argument is a text, a parameter of the function that is examined, or has such a `url`.
    fn has_url_argument(&mut self, scope: Scope, call: CallId) -> bool {
        let script = self.evaluator.script(scope);
        script[script[call].arguments].iter().take(MOST_ARGUMENTS).any(|&argument| {
            if matches!(script[argument], Expr::Function(_) | Expr::Primitive | Expr::Array(_)) {
                return false;
            }
            let mut value = self.evaluator.constant(scope, argument);
            if let Value::Object(..) = value {
                let mut members =
                    ["url", "path", "endpoint"].into_iter().map(|name| self.evaluator.property(value, name));
                value = members.find(|&member| member != Value::Nothing).unwrap_or(Value::Nothing);
            }
            let pieces: Vec<_> =
                self.evaluator.options(value).into_iter().flat_map(|it| self.evaluator.pieces(it)).collect();
            pieces.into_iter().any(|piece| match piece {
                Piece::Text(_) => self.examined.is_none(),
                Piece::Value(value) => urls::parameter_name(self.evaluator, value).is_some(),
            })
        })
    }

    /// The calls in a function that send a URL that it was given.
    fn forwards(&mut self, file: FileId, declaration: Option<DeclarationId>, depth: u32) -> Vec<CallId> {
        let program = self.evaluator.program;
        let body = program.frameworks.senders.body(program, file, declaration);
        let Some(body) = body.filter(|body| !body.calls.is_empty()) else { return Vec::new() };
        let Some(examined) = &mut self.examined else {
            let afresh = || {
                let evaluator = &mut Evaluator::new(program);
                Finder { evaluator, examined: Some(FxHashMap::default()) }.forwards(file, declaration, 0)
            };
            return body.forwards.get_or_init(afresh).clone();
        };
        if let Some(known) = examined.get(&(file, body.function)) {
            return known.clone();
        }
        examined.insert((file, body.function), Vec::new());

        let (script, mut scope) = (program.script(file), Scope::of(file));
        for parameter in script[body.function].parameters.ids() {
            let stand_in = urls::parameter(self.evaluator, program.text(file, script[parameter].name));
            scope = self.evaluator.bind(scope, parameter, Slot::Value(stand_in));
        }
        let is_forward = |&call: &CallId| {
            self.has_url_argument(scope, call)
                && self.sendings(scope, call, depth).into_iter().any(|it| urls::is_passed_in(self.evaluator, it.url))
        };
        let forwards: Vec<CallId> = body.calls.iter().copied().filter(is_forward).take(MOST_FORWARDS).collect();
        self.examined.get_or_insert_default().insert((file, body.function), forwards.clone());
        forwards
    }
}

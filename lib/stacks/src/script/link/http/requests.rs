//! Finds the calls that carry a URL: those of a client, and those of a function that passes its URL on to one.

use std::sync::OnceLock;

use forge_link::{
    Fragment,
    http::{Caller, Method, Request, Url, UrlPart, instances::Template},
};
use forge_parse::DeclarationId;
use forge_records::{graph::FileId, values::entries};
use rustc_hash::FxHashMap;

use super::{
    clients::{Client, DefaultBase, Interceptor, Sending},
    generated, instances, swr,
    unread::{self, MOST_ARGUMENTS},
    urls,
    wrappers::{Body, Passing},
};
use crate::script::{
    link::{Evaluator, Piece, Program, Scope, Value},
    parse::{BindingKind, CallId, CallKind, Expr, ExprId, FunctionId, Script},
};

/// How many wrappers may lie between a URL and its client.
const MOST_WRAPPERS: u32 = 4;
/// How many expressions, from the start of a function without a name, are searched for its calls.
const LONGEST_CLOSURE: usize = 200;

/// What is known of the whole repository about who sends requests.
#[derive(Default)]
pub struct Senders {
    pub(super) default_bases: Vec<DefaultBase>,
    pub(super) interceptors: Vec<Interceptor>,
    /// For each file, filled when first needed.
    pub(super) bodies: Vec<OnceLock<FxHashMap<DeclarationId, Body>>>,
    templates: Vec<OnceLock<Box<[CallId]>>>,
}

impl Senders {
    pub fn new(program: &Program) -> Self {
        let bodies = (0..=program.prelude.0).map(|_| OnceLock::new()).collect();
        let (default_bases, interceptors) = (DefaultBase::all(program), Interceptor::all(program));
        Self { default_bases, interceptors, bodies, templates: vec![OnceLock::new(); program.prelude.index()] }
    }

    /// The calls of a file that send requests, and read something that is settled before their function is called.
    pub(super) fn templates(&self, program: &Program, file: FileId) -> &[CallId] {
        program.repository.touch(file);
        self.templates[file.index()].get_or_init(|| program.on_behalf_of(file, || find_templates(program, file)))
    }
}

pub fn may_send(call: crate::script::parse::Call) -> bool {
    call.kind != CallKind::Stub && !call.arguments.is_empty()
}

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment) {
    let (program, scope) = (evaluator.program, Scope::of(file));
    let (script, hints, requests) = (program.script(file), hints(program, file), &mut fragment.traffic.requests);
    let mut finder = Finder::new(evaluator);
    for call in script.call_ids().filter(|&call| may_send(script[call])) {
        if let Some((method, url)) = generated::request(finder.evaluator, scope, call) {
            let request = finder.request(file, call, Some(method), url);
            requests.push(Request { base: vec![UrlPart::Environment], ..request });
            continue;
        }
        let sendings = finder.sendings_or_hinted(scope, call, &hints);
        if sendings.is_empty() {
            continue;
        }
        // The callers of a wrapper carry its URLs. It stands for those that cannot be seen.
        let (is_forward, first) = (finder.is_forward(file, call), requests.len());
        requests.extend(finder.requests(file, call, sendings, is_forward));
        if !is_forward && instances::reads_earlier_input(script, call) {
            fragment.templates.push(Template { file, call: call.0, requests: first..requests.len() });
        }
    }
}

fn find_templates(program: &Program, file: FileId) -> Box<[CallId]> {
    let (script, scope, hints) = (program.script(file), Scope::of(file), hints(program, file));
    let mut evaluator = Evaluator::new(program);
    let mut finder = Finder::new(&mut evaluator);
    let is_template = |&call: &CallId| {
        may_send(script[call])
            && instances::reads_earlier_input(script, call)
            && generated::request(finder.evaluator, scope, call).is_none()
            && !finder.sendings_or_hinted(scope, call, &hints).is_empty()
            && !finder.is_forward(file, call)
    };
    script.call_ids().filter(is_template).collect()
}

/// The clients that the manifest names for a file.
fn hints<'a>(program: &Program<'_, 'a>, file: FileId) -> Vec<&'a str> {
    let repository = program.repository;
    let clients = entries(&repository.manifest.http_clients).iter();
    let own =
        clients.filter(|client| repository.component(file).is_some_and(|component| component.id == client.component));
    own.map(|client| &*client.id).collect()
}

/// The first calls of a function, and perhaps some that follow it. The facts do not say where a function ends.
pub fn calls_after(script: &Script, function: FunctionId) -> impl Iterator<Item = CallId> {
    let later = script.exprs[script[function].expr.0 as usize..].iter().take(LONGEST_CLOSURE);
    later
        .filter_map(|expr| if let Expr::Call(call) = *expr { Some(call) } else { None })
        .filter(|&it| may_send(script[it]))
}

/// Whether a callee is a client that the manifest names, or one of its verbs.
fn is_hinted(callee: &str, hints: &[&str]) -> bool {
    let owner = callee.rsplit_once('.').filter(|(_, name)| super::verb(name).is_some() || *name == "request");
    hints.iter().any(|hint| *hint == callee || owner.is_some_and(|(owner, _)| owner == *hint))
}

/// Each request that a call may send. When both method and URL vary, it is not known which goes with which.
fn alternatives(methods: &[Method], urls: Vec<Url>) -> Vec<(Option<Method>, Url)> {
    match (methods, &urls[..]) {
        ([method], _) => urls.into_iter().map(|url| (Some(*method), url)).collect(),
        ([_, ..], [url]) => methods.iter().map(|&method| (Some(method), url.clone())).collect(),
        _ => urls.into_iter().map(|url| (None, url)).collect(),
    }
}

pub struct Finder<'f, 'p, 'a> {
    pub evaluator: &'f mut Evaluator<'p, 'a>,
    /// While a body's forwards are worked out: those of the bodies that it leads to.
    pub(super) examined: Option<FxHashMap<(FileId, FunctionId, Passing), Vec<CallId>>>,
}

impl<'f, 'p, 'a> Finder<'f, 'p, 'a> {
    pub fn new(evaluator: &'f mut Evaluator<'p, 'a>) -> Self {
        Self { evaluator, examined: None }
    }

    /// The distinct requests of the sendings, as made by a call of `file`. With `hides_url`, their URLs are unknown.
    pub fn requests(
        &mut self,
        file: FileId,
        call: CallId,
        sendings: Vec<Sending<'a>>,
        hides_url: bool,
    ) -> Vec<Request> {
        let mut requests: Vec<Request> = Vec::new();
        for Sending { methods, base, url, caller, hooks } in sendings {
            let urls = if hides_url { vec![vec![UrlPart::Unknown]] } else { urls::fold_each(self.evaluator, url) };
            for (method, url) in alternatives(&methods, urls) {
                let (base, hooks) = (base.clone(), hooks.clone());
                let request = Request { base, caller, hooks, ..self.request(file, call, method, url) };
                requests.extend((!requests.iter().any(|it| it.is_like(&request))).then_some(request));
            }
        }
        requests
    }

    fn request(&self, file: FileId, call: CallId, method: Option<Method>, url: Url) -> Request {
        let (program, call) = (self.evaluator.program, self.evaluator.program.script(file)[call]);
        let (owner, client) = (
            program.repository.owner(file, call.owner),
            urls::callee_name(self.evaluator, Scope::of(file), call.callee),
        );
        Request {
            file,
            location: call.location(),
            owner,
            method,
            base: Url::new(),
            url,
            client,
            caller: Caller::Script,
            hooks: Vec::new(),
        }
    }

    fn sendings_or_hinted(&mut self, scope: Scope, call: CallId, hints: &[&str]) -> Vec<Sending<'a>> {
        let mut sendings = self.sendings(scope, call, 0);
        if sendings.is_empty() && !hints.is_empty() {
            let name = urls::callee_name(self.evaluator, scope, self.evaluator.script(scope)[call].callee);
            if is_hinted(&name, hints) {
                sendings.extend(Client::hinted(&name).sending(self.evaluator, scope, call));
            }
        }
        sendings
    }

    /// What a call sends, by itself or through at most so many wrappers as `depth` leaves.
    pub fn sendings(&mut self, scope: Scope, call: CallId, depth: u32) -> Vec<Sending<'a>> {
        let mut sendings = self.followed_sendings(scope, call, depth);
        for sending in &mut sendings {
            if let Some(url) = unread::built_from(self.evaluator, scope, call)
                && unread::is_opaque(self.evaluator, sending.url)
                && !unread::is_kept(self.evaluator, url, sending.url)
            {
                sending.assume(self.evaluator, url);
            }
        }
        sendings
    }

    fn followed_sendings(&mut self, scope: Scope, call: CallId, depth: u32) -> Vec<Sending<'a>> {
        let callee = self.evaluator.script(scope)[call].callee;
        if let Expr::Index(object, key) = self.evaluator.script(scope)[callee]
            && let object = self.evaluator.constant(scope, object)
            && let Some(client) = Client::of(self.evaluator, object)
        {
            let key = self.evaluator.constant(scope, key);
            return client.sendings_by_key(self.evaluator, key, scope, call);
        }
        // The declared type is known already, and rules out nearly every call.
        let declared = self.evaluator.value(scope, callee);
        if swr::is_hook(self.evaluator, declared) && depth < MOST_WRAPPERS {
            return swr::sendings(self, scope, call, depth);
        }
        // An argument of which little is known must not hide the type of its parameter.
        let general = self.evaluator.value(Scope::of(scope.file), callee);
        let typed = Client::of(self.evaluator, declared).or_else(|| Client::of(self.evaluator, general));
        let typed = typed.or_else(|| self.injected(scope, callee));
        let signature = match general {
            Value::Function(home, it) if unread::takes_url(self.evaluator, home, it) => Some((home, it)),
            _ => None,
        };
        let may_wrap = !self.evaluator.is_external(declared) && depth < MOST_WRAPPERS;
        if typed.is_none() && signature.is_none() && !(may_wrap && (depth > 0 || self.has_url_argument(scope, call))) {
            return Vec::new();
        }
        let written = self.evaluator.constant(scope, callee);
        if let Some(client) = Client::of(self.evaluator, written).or(typed) {
            return client.sending(self.evaluator, scope, call).into_iter().collect();
        }
        // Of overloads, the last has the body.
        let parts =
            if let Value::All(parts) = written { self.evaluator.parts(parts) } else { [written].into_iter().collect() };
        let body = parts.into_iter().rfind(|part| !matches!(part, Value::Object(..)));
        let sendings = match body {
            Some(Value::Function(home, function)) if !self.evaluator.script(home)[function].returned.is_empty() => {
                self.through_wrapper(scope, call, (home, function), depth)
            }
            Some(Value::Function(home, it)) if signature.is_none() => {
                Vec::from_iter(unread::sending_by_shape(self.evaluator, scope, call, Some((home, it))))
            }
            Some(Value::Unknown) if signature.is_none() => {
                Vec::from_iter(unread::sending_by_shape(self.evaluator, scope, call, None))
            }
            _ => Vec::new(),
        };
        match signature {
            Some(_) if sendings.is_empty() => {
                Vec::from_iter(unread::sending_by_shape(self.evaluator, scope, call, signature))
            }
            _ => sendings,
        }
    }

    fn injected(&self, scope: Scope, callee: ExprId) -> Option<Client> {
        let script = self.evaluator.script(scope);
        let owner = if let Expr::Member(owner, _) = script[callee] { owner } else { callee };
        let name = match script[owner] {
            Expr::Binding(it) if matches!(script[it].kind, BindingKind::Parameter(..)) => script[it].name,
            Expr::Unbound(name) => name,
            _ => return None,
        };
        let is_injected = matches!(self.evaluator.name(scope, name), "$http" | "$" | "jQuery");
        is_injected.then(|| Client::injected(&urls::callee_name(self.evaluator, scope, callee)))?
    }

    /// Whether an argument is a text, a parameter of the function that is examined, a path that its object holds, or has such a `url`.
    pub(super) fn has_url_argument(&mut self, scope: Scope, call: CallId) -> bool {
        let script = self.evaluator.script(scope);
        script[script[call].arguments].iter().take(MOST_ARGUMENTS).any(|&argument| {
            if matches!(script[argument], Expr::Function(_) | Expr::Primitive | Expr::Array(_)) {
                return false;
            }
            let mut value = self.evaluator.constant(scope, argument);
            let url = if let Value::Object(home, object) = value
                && home == scope
            {
                self.evaluator.own_member(scope, object, "url").map_or(argument, |member| member.value)
            } else {
                argument
            };
            if self.examined.is_none() && (self.is_held_path(scope, call, url) || self.is_built(scope, call, url)) {
                return true;
            }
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

    fn is_built(&mut self, scope: Scope, call: CallId, argument: ExprId) -> bool {
        matches!(self.evaluator.script(scope)[argument], Expr::Call(_))
            && unread::built_from(self.evaluator, scope, call).is_some()
    }

    /// As in `this.path`, or in the `path` of the function that made the one which has the call.
    fn is_held_path(&self, scope: Scope, call: CallId, argument: ExprId) -> bool {
        let script = self.evaluator.script(scope);
        let (holder, name) = match script[argument] {
            Expr::Member(object, name) if let Expr::Binding(holder) = script[object] => (holder, name),
            Expr::Binding(holder) => (holder, script[holder].name),
            _ => return false,
        };
        instances::is_made_earlier(script, call, script[holder].kind) && {
            let name = self.evaluator.name(scope, name);
            urls::names_path(name) || matches!(name, "base" | "prefix" | "resource")
        }
    }
}

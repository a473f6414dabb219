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
    unread::{self, MOST_ARGUMENTS, Written},
    urls,
};
use crate::script::{
    link::{Evaluator, Piece, Program, Scope, Slot, Value},
    parse::{BindingKind, CallId, CallKind, Expr, ExprId, FunctionId, Script},
};

/// How many wrappers may lie between a URL and its client.
const MOST_WRAPPERS: u32 = 4;
/// A wrapper that retries, or has a branch for each method, calls its client more than once, but not often.
const MOST_FORWARDS: usize = 8;
/// How many expressions, from the start of a function without a name, are searched for its calls.
const LONGEST_CLOSURE: usize = 200;

/// What is known of the whole repository about who sends requests.
#[derive(Default)]
pub struct Senders {
    pub(super) default_bases: Vec<DefaultBase>,
    pub(super) interceptors: Vec<Interceptor>,
    /// For each file, filled when first needed.
    bodies: Vec<OnceLock<FxHashMap<DeclarationId, Body>>>,
    templates: Vec<OnceLock<Box<[CallId]>>>,
}

/// A named function.
struct Body {
    function: FunctionId,
    calls: Vec<CallId>,
    /// The calls that send a URL that the function was given. Any thread works them out with an evaluator of its
    /// own and without looking at other bodies' answers, so they do not depend on which came first.
    /// There is one list for each way of [`Passing`].
    forwards: [OnceLock<Vec<CallId>>; 2],
}

/// How a call in a function comes by its URL.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Passing {
    /// It can be followed back to a parameter.
    Followed,
    /// It cannot be followed, and has no path of its own.
    Opaque,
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

    fn body(&self, program: &Program, file: FileId, declaration: Option<DeclarationId>) -> Option<&Body> {
        let script = program.script(file);
        let index = || {
            let named = script.functions.iter().zip((0..).map(FunctionId)).filter(|(it, _)| !it.parameters.is_empty());
            let new = |function| Body { function, calls: Vec::new(), forwards: Default::default() };
            let mut bodies: FxHashMap<_, _> = named.filter_map(|(it, id)| Some((it.declaration?, new(id)))).collect();
            let facts = program.repository.facts(file);
            for call in script.call_ids().filter(|&call| may_send(script[call])) {
                let Some(owner) = script[call].owner else { continue };
                // TanStack Query runs these for the hook that has them.
                let is_run = matches!(&facts[facts[owner].name], "queryFn" | "mutationFn");
                for owner in [owner].into_iter().chain(facts[owner].parent.filter(|_| is_run)) {
                    bodies.get_mut(&owner).into_iter().for_each(|it| it.calls.push(call));
                }
            }
            bodies
        };
        let declaration = declaration?;
        self.bodies[file.index()].get_or_init(index).get(&declaration)
    }
}

fn may_send(call: crate::script::parse::Call) -> bool {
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
    examined: Option<FxHashMap<(FileId, FunctionId, Passing), Vec<CallId>>>,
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
        let typed = Client::of(self.evaluator, declared).or_else(|| self.injected(scope, callee));
        let may_wrap = !self.evaluator.is_external(declared) && depth < MOST_WRAPPERS;
        let is_declared = matches!(declared, Value::Function(home, it) if unread::takes_url(self.evaluator, home, it));
        if typed.is_none() && !(may_wrap && (depth > 0 || is_declared || self.has_url_argument(scope, call))) {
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
        match body {
            Some(Value::Function(home, function)) if !self.evaluator.script(home)[function].returned.is_empty() => {
                self.through_wrapper(scope, call, (home, function), depth)
            }
            Some(Value::Function(home, signature)) => {
                Vec::from_iter(unread::sending_by_shape(self.evaluator, scope, call, Some((home, signature))))
            }
            Some(Value::Unknown) => Vec::from_iter(unread::sending_by_shape(self.evaluator, scope, call, None)),
            _ => Vec::new(),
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

    /// Where the wrapper loses the URL that it is given, that URL counts as it is written.
    fn through_wrapper(
        &mut self,
        scope: Scope,
        call: CallId,
        wrapper @ (home, function): (Scope, FunctionId),
        depth: u32,
    ) -> Vec<Sending<'a>> {
        let mut forwards = self.forwards_of(home, function, depth + 1);
        let is_followed = !forwards.is_empty();
        let Some(written) = Written::at(self.evaluator, scope, call, Some(wrapper)) else {
            return self.sendings_inside(scope, call, wrapper, forwards, depth);
        };
        let is_telling = written.is_telling(self.evaluator);
        if !is_followed && (is_telling || depth > 0) {
            let declaration = self.evaluator.script(home)[function].declaration;
            forwards = self.forwards(home.file, declaration, Passing::Opaque, depth + 1);
        }
        let mut sendings = self.sendings_inside(scope, call, wrapper, forwards, depth);
        if is_telling {
            let mut is_lost = |it: &mut Sending<'a>| {
                !unread::is_kept(self.evaluator, written.url, it.url) && unread::is_opaque(self.evaluator, it.url)
            };
            let lost: Vec<Sending> = sendings.extract_if(.., &mut is_lost).collect();
            if !lost.is_empty() && !sendings.iter().any(|it| unread::is_kept(self.evaluator, written.url, it.url)) {
                sendings.push(written.sending(self.evaluator, lost));
            }
        }
        sendings
    }

    /// What some calls of a function send, with the arguments of one call of it.
    fn sendings_inside(
        &mut self,
        scope: Scope,
        call: CallId,
        (home, function): (Scope, FunctionId),
        mut forwards: Vec<CallId>,
        depth: u32,
    ) -> Vec<Sending<'a>> {
        if forwards.is_empty() {
            return Vec::new();
        }
        let inside = self.evaluator.called_with(home, function, scope, call);
        let body = self.evaluator.script(home);
        forwards.retain(|&call| !body.tests_before(call).any(|test| self.evaluator.fails(inside, test)));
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

    /// Whether an argument is a text, a parameter of the function that is examined, a path that its object holds, or has such a `url`.
    fn has_url_argument(&mut self, scope: Scope, call: CallId) -> bool {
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

    /// Whether a call sends a URL that its owner was given, or a function without a name that is around it.
    fn is_forward(&mut self, file: FileId, call: CallId) -> bool {
        let script = self.evaluator.program.script(file);
        let program = self.evaluator.program;
        let takes_path = |function: FunctionId| {
            script[function].declaration.is_none()
                && script[script[function].parameters].iter().any(|it| urls::names_path(program.text(file, it.name)))
        };
        self.forwards(file, script[call].owner, Passing::Followed, 0).contains(&call)
            || instances::inputs(script, call).any(|input| {
                matches!(input, BindingKind::Parameter(function, _) if takes_path(function)
                    && self.forwards_of(Scope::of(file), function, 0).contains(&call))
            })
    }

    /// The calls in any function that send a URL that it was given. One without a name is often made by another, as
    /// in `const get = sender('GET')`, so it is examined each time, with what `home` knows of its maker.
    pub fn forwards_of(&mut self, home: Scope, function: FunctionId, depth: u32) -> Vec<CallId> {
        let script = self.evaluator.script(home);
        if script[function].declaration.is_some() {
            return self.forwards(home.file, script[function].declaration, Passing::Followed, depth);
        }
        let (was_examining, is_given) = (self.examined.is_some(), |&call: &CallId| {
            instances::inputs(script, call)
                .any(|input| matches!(input, BindingKind::Parameter(it, _) if it == function))
        });
        self.examined.get_or_insert_default();
        let forwards =
            self.examine(home, function, calls_after(script, function).filter(is_given), Passing::Followed, depth);
        self.examined.take_if(|_| !was_examining);
        forwards
    }

    /// Like [`Self::forwards_of`], for the function of a declaration.
    fn forwards(
        &mut self,
        file: FileId,
        declaration: Option<DeclarationId>,
        passing: Passing,
        depth: u32,
    ) -> Vec<CallId> {
        let program = self.evaluator.program;
        let body = program.frameworks.senders.body(program, file, declaration);
        let Some(body) = body.filter(|body| !body.calls.is_empty()) else { return Vec::new() };
        let Some(examined) = &mut self.examined else {
            let afresh = || {
                let evaluator = &mut Evaluator::new(program);
                Finder { evaluator, examined: Some(FxHashMap::default()) }.forwards(file, declaration, passing, 0)
            };
            return body.forwards[passing as usize].get_or_init(|| program.on_behalf_of(file, afresh)).clone();
        };
        if let Some(known) = examined.get(&(file, body.function, passing)) {
            return known.clone();
        }
        examined.insert((file, body.function, passing), Vec::new());
        let forwards = self.examine(Scope::of(file), body.function, body.calls.iter().copied(), passing, depth);
        self.examined.get_or_insert_default().insert((file, body.function, passing), forwards.clone());
        forwards
    }

    fn examine(
        &mut self,
        mut scope: Scope,
        function: FunctionId,
        calls: impl Iterator<Item = CallId>,
        passing: Passing,
        depth: u32,
    ) -> Vec<CallId> {
        let script = self.evaluator.script(scope);
        for parameter in script[function].parameters.ids() {
            let stand_in = urls::parameter(self.evaluator, self.evaluator.name(scope, script[parameter].name));
            scope = self.evaluator.bind(scope, parameter, Slot::Value(stand_in));
        }
        let is_forward = |&call: &CallId| match passing {
            Passing::Followed => {
                self.has_url_argument(scope, call)
                    && self
                        .sendings(scope, call, depth)
                        .into_iter()
                        .any(|it| urls::is_passed_in(self.evaluator, it.url))
            }
            Passing::Opaque => {
                self.sendings(scope, call, depth.max(1)).into_iter().any(|it| unread::is_opaque(self.evaluator, it.url))
            }
        };
        calls.filter(is_forward).take(MOST_FORWARDS).collect()
    }
}

//! The calls of HTTP clients, and of the clients by which tests call their application. Start at [`requests`].

use bumpalo_herd::Herd;
use forge_link::http::{
    Caller, Request, Url, UrlPart,
    url::{Address, ENVIRONMENT, HOLES, Origin},
};

use super::{method_named, written_name};
use crate::python::{
    link::{
        evaluate::{Aim, Arguments, Evaluator, Frame, Value, ends},
        program::Source,
    },
    parse::ir::{Call, Expr, ExprId, Parameter},
};

const DEEPEST_WRAPPER: usize = 3;
/// Bounds the calls in wrappers that are looked at for one call of the file.
const MOST_STEPS: usize = 256;
/// Only a function with a parameter whose name ends so is looked into.
const URL_NAMES: [&str; 5] = ["endpoint", "path", "route", "uri", "url"];

struct Reading<'r, 'a> {
    /// It tells the few calls of clients and wrappers from all others, and only those have their URLs folded.
    types: &'r mut Evaluator<'a>,
    contents: Evaluator<'a>,
    source: Source<'a>,
    steps: usize,
    requests: Vec<Request>,
}

pub fn requests<'a>(types: &mut Evaluator<'a>, herd: &'a Herd, source: Source<'a>) -> Vec<Request> {
    let contents = Evaluator::new(types.program, herd, Aim::Contents);
    let mut reading = Reading { types, contents, source, steps: 0, requests: Vec::new() };
    for call in source.module.calls.iter().filter(|call| call.name_length > 0) {
        reading.steps = 0;
        reading.follow(call, source.into(), call, 0);
    }
    reading.requests
}

impl<'a> Reading<'_, 'a> {
    /// `site` is the call of the file, which leads to `call` through `depth` wrappers.
    fn follow(&mut self, site: &Call, frame: Frame<'a>, call: &Call, depth: usize) -> Option<()> {
        self.steps += 1;
        let callee = self.types.value(frame.source, call.callee);
        let Value::Function((file, id), _) = callee else { return self.send(site, frame, call, callee, depth > 0) };
        let source = self.types.program.source(file).filter(|_| depth < DEEPEST_WRAPPER && self.steps < MOST_STEPS)?;
        let function = &source.module[id];
        let is_url = |it: &Parameter| URL_NAMES.iter().any(|name| source.text(it.name).ends_with(name));
        let place = function.parameters.iter().position(is_url)?;
        let (inner, given) = self.contents.entering(frame, call).filter(|(inner, _)| inner.source.file == file)?;
        if matches!(given.get(place), Some(Value::Text(text)) if text.contains(['/', '$'])) {
            for call in source.module.calls.iter().filter(|call| call.owner == Some(function.declaration)) {
                self.follow(site, inner, call, depth + 1);
            }
        }
        None
    }

    fn send(&mut self, site: &Call, frame: Frame<'a>, call: &Call, callee: Value<'a>, is_wrapped: bool) -> Option<()> {
        let name = written_name(frame.source, call);
        let named_method = method_named(name);
        if named_method.is_none() && !matches!(name, "request" | "stream") {
            return None;
        }
        // A wrapper may be handed its client too.
        let typed = client_of(self.types, callee).map(|(caller, _)| (caller, Arguments::NONE));
        if typed.is_none() && !is_wrapped {
            return None;
        }
        let contents = &mut self.contents;
        let callee = contents.value(frame, call.callee);
        let (caller, settings) = client_of(contents, callee).or(typed)?;
        let url_in = |it: Arguments<'a>| it.get(usize::from(named_method.is_none()), "url").or(it.named("path"));
        let arguments = contents.arguments(frame, call);
        let url = url_in(arguments)?;
        // What a wrapper requests whoever calls it is its own request.
        if is_wrapped && url_in(contents.arguments(frame.source, call)) == Some(url) {
            return None;
        }
        let method = named_method.or_else(|| arguments.get(0, "method")?.literal()?.parse().ok());
        let base = settings.named("base_url").filter(|&base| base != Value::None);
        for url in contents.options(url) {
            self.requests.push(Request {
                file: self.source.file,
                location: site.location,
                owner: contents.program.repository.owner(self.source.file, site.owner),
                method,
                base: base.map(|base| parts(base, caller)).unwrap_or_default(),
                url: parts(url, caller),
                client: client_name(frame.source, call.callee).to_owned(),
                caller,
                hooks: Vec::new(),
            });
        }
        Some(())
    }
}

/// If a callee is a method or function of a client, who calls with that, and what it was made from.
fn client_of<'a>(evaluator: &mut Evaluator<'a>, callee: Value<'a>) -> Option<(Caller, Arguments<'a>)> {
    evaluator.options(callee).into_iter().find_map(|callee| match callee {
        Value::Library(name) => {
            let is_function = matches!(name.rsplit_once('.')?.0, "requests" | "requests.api" | "httpx");
            is_function.then_some((Caller::Server, Arguments::NONE))
        }
        Value::Member(client, _) => client_that_is(evaluator, client.get()),
        _ => None,
    })
}

fn client_that_is<'a>(evaluator: &mut Evaluator<'a>, client: Value<'a>) -> Option<(Caller, Arguments<'a>)> {
    let (maker, settings) = client.making().unwrap_or((Value::Unknown, Arguments::NONE));
    let caller = match (client, maker) {
        (_, Value::Member(_, "test_client")) => Caller::Test,
        (_, Value::Library("requests.session")) => Caller::Server,
        (Value::Member(case, "client" | "async_client"), _) => {
            let is_case = |class| matches!(ends(class), ("django" | "rest_framework" | "flask_testing", name) if name.ends_with("TestCase"));
            evaluator.library_classes(case.get()).any(is_case).then_some(Caller::Test)?
        }
        (Value::Class(..) | Value::Library(_), _) => return None,
        _ => evaluator.library_classes(client).find_map(|class| match ends(class) {
            ("httpx", "Client" | "AsyncClient") if calls_application(settings) => Some(Caller::Test),
            ("httpx", "Client" | "AsyncClient") | ("requests", "Session") | ("aiohttp", "ClientSession") => {
                Some(Caller::Server)
            }
            ("fastapi" | "starlette", "TestClient") | ("flask", "FlaskClient") => Some(Caller::Test),
            ("django", "Client" | "AsyncClient") | ("rest_framework", "APIClient") => Some(Caller::Test),
            _ => None,
        })?,
    };
    Some((caller, settings))
}

/// Whether a client of httpx is handed an application to call in its own process.
fn calls_application(settings: Arguments) -> bool {
    let transport = settings.named("transport").and_then(Value::library_class);
    settings.named("app").is_some_and(|app| app != Value::Unknown)
        || transport.is_some_and(|class| class.ends_with("SGITransport"))
}

/// The name before the dot, by which a manifest may give hints.
fn client_name(source: Source<'_>, callee: ExprId) -> &str {
    let Expr::Attribute(client, _) = source.module[callee] else { return "client" };
    match source.module[client] {
        Expr::Attribute(_, name) | Expr::Global(name) => source.text(name),
        Expr::Import(import) => source.text(source.module[import].module),
        Expr::Parameter(function, index) => source.text(source.module[function].parameters[usize::from(index)].name),
        Expr::Variable(declaration, _) => source.name_of(declaration),
        _ => "client",
    }
}

fn parts(url: Value, caller: Caller) -> Url {
    let Value::Text(text) = url else { return vec![UrlPart::Unknown] };
    // The client of a test reaches its application whatever host it names.
    let address = Address::parse(text);
    let text =
        if caller == Caller::Test && matches!(address.origin, Origin::Host { .. }) { &*address.path } else { text };
    let mut parts = Url::new();
    for piece in text.split_inclusive(HOLES) {
        let plain = piece.trim_end_matches(HOLES);
        parts.extend((!plain.is_empty()).then(|| UrlPart::Text(plain.to_owned())));
        if plain.len() < piece.len() {
            parts.push(if piece.ends_with(ENVIRONMENT) { UrlPart::Environment } else { UrlPart::Unknown });
        }
    }
    parts
}

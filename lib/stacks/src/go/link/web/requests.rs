//! Requests by net/http and httptest.
//!
//! A test often makes a request only to hand it to one function, so there it counts once it is sent.

use forge_link::{
    Fragment,
    http::{Caller, HOLES, Hook, Method, Request, UrlPart, url::Address},
};
use forge_parse::Facts;
use rustc_hash::FxHashSet;

use super::{
    invoke::Call,
    machine::{Goal, Machine},
    routers::location,
    values::Value,
};
use crate::go::{
    link::types::{At, Ty},
    parse::Node,
};

/// Stands for the address of a server that a test has made of a function.
const STUB: &str = "\u{3}";

pub struct Made<'a> {
    site: At<'a>,
    method: Option<Method>,
    url: &'a str,
    way: Way,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    NotSent,
    OverNetwork,
    /// It is handed to a router, whatever host it names.
    InProcess,
    /// It is handed to a handler that may be a router.
    ToHandler,
}

/// Whether some code may make a request, or give its path to a function that does.
pub fn may_request(facts: &Facts, nodes: &[Node]) -> bool {
    nodes.iter().any(|node| match *node {
        Node::Text(text) => facts[text].len() > 1 && facts[text].contains('/'),
        Node::Select(_, word) if word.is_called => {
            matches!(&facts[word.name], "NewRequest" | "NewRequestWithContext" | "Get" | "Head" | "Post" | "PostForm")
        }
        _ => false,
    })
}

/// Whether a value is a request, or may be the path of one.
pub fn is_part_of_one(value: &Value) -> bool {
    matches!(value, Value::Request(_)) || matches!(value, Value::Text(text, _) if text.contains('/'))
}

pub fn server_url<'a>(is_stub: bool) -> Value<'a> {
    if is_stub { Value::Text(STUB, usize::MAX) } else { Value::Setting }
}

pub fn function<'a>(machine: &mut Machine<'_, '_, 'a>, package: &str, call: &Call<'a>) -> Option<Value<'a>> {
    let first = match (package, call.name) {
        ("net/http" | "net/http/httptest", "NewRequest") => 0,
        ("net/http" | "net/http/httptest", "NewRequestWithContext") => 1,
        ("net/http/httptest", "NewServer" | "NewTLSServer" | "NewUnstartedServer") => {
            return Some(Value::TestServer {
                is_stub: matches!(call.argument(0), Value::Closure(..) | Value::Function(..)),
            });
        }
        ("net/http", _) => return send(machine, call),
        _ => return None,
    };
    let method = match call.argument(first).text() {
        "" => Some(Method::Get),
        method => method.parse().ok(),
    };
    let is_test = matches!(machine.goal, Goal::File { source, .. } if source.is_test());
    let way = if is_test || package != "net/http" { Way::NotSent } else { Way::OverNetwork };
    Some(make(machine, call, method, call.argument(first + 1), way))
}

/// `ty` is the receiver's.
pub fn method<'a>(
    machine: &mut Machine<'_, '_, 'a>,
    receiver: Value<'a>,
    ty: Ty<'a>,
    call: &Call<'a>,
) -> Option<Value<'a>> {
    let is_client = matches!(receiver, Value::Client)
        || matches!(ty.library_name(), Some(("net/http", "Client" | "DefaultClient")));
    match (receiver, call.name, &call.arguments[..]) {
        (Value::Request(_), "WithContext" | "Clone", _) => return Some(receiver),
        (Value::TestServer { .. }, "Client", _) => return Some(Value::Client),
        (_, "Do" | "RoundTrip", &[Value::Request(index)]) => machine.requests[index].way = Way::OverNetwork,
        (Value::Router(_) | Value::Unknown, "ServeHTTP", &[_, Value::Request(index)]) => {
            machine.requests[index].way = if let Value::Router(_) = receiver { Way::InProcess } else { Way::ToHandler };
        }
        _ if is_client => return send(machine, call),
        _ => return None,
    }
    Some(Value::Unknown)
}

/// `Get` and the like, of the package or of a client.
fn send<'a>(machine: &mut Machine<'_, '_, 'a>, call: &Call<'a>) -> Option<Value<'a>> {
    let method = match call.name {
        "Get" => Method::Get,
        "Head" => Method::Head,
        "Post" | "PostForm" => Method::Post,
        _ => return None,
    };
    make(machine, call, Some(method), call.argument(0), Way::OverNetwork);
    Some(Value::Unknown)
}

fn make<'a>(
    machine: &mut Machine<'_, '_, 'a>,
    call: &Call<'a>,
    method: Option<Method>,
    url: Value<'a>,
    way: Way,
) -> Value<'a> {
    let site = machine.site(url, call.at);
    machine.requests.push(Made { site, method, url: url.text(), way });
    Value::Request(machine.requests.len() - 1)
}

pub fn report(machine: &Machine, fragment: &mut Fragment) {
    let Goal::File { source, .. } = machine.goal else { return };
    let counts = |made: &&Made| {
        made.way != Way::NotSent && made.site.0.address() == source.address() && !made.url.contains(STUB)
    };
    let is_blank = |made: &Made| made.url.chars().all(|letter| HOLES.contains(&letter));
    let told: FxHashSet<_> =
        machine.requests.iter().filter(|made| !is_blank(made)).map(|made| made.site.key()).collect();
    let mut seen = FxHashSet::default();
    for made in
        machine.requests.iter().filter(counts).filter(|made| !is_blank(made) || !told.contains(&made.site.key()))
    {
        let (Some(file), Some(location), Node::Call { callee, .. }) =
            (source.file, location(made.site), made.site.node())
        else {
            continue;
        };
        if !seen.insert((made.site.1, made.method, made.url)) {
            continue;
        }
        let url = if made.way != Way::OverNetwork && made.url.contains("://") {
            &Address::parse(made.url).path
        } else {
            made.url
        };
        fragment.traffic.requests.push(Request {
            file,
            location,
            owner: machine.checker.model.repository.owner(file, source.unit.owner(made.site.1)),
            method: made.method,
            base: Vec::new(),
            url: parts(url),
            client: client(made.site.with(callee)),
            caller: if source.is_test() { Caller::Test } else { Caller::Server },
            hooks: Vec::from_iter((made.way == Way::ToHandler).then_some(Hook::Possible)),
        });
    }
}

/// The `http` of `http.Get`, or the name of a helper.
fn client(callee: At) -> String {
    let unit = callee.0.unit;
    let base = if let Node::Select(base, _) = callee.node() { unit.word(base) } else { None };
    base.or(unit.word(callee.1)).map_or("", |word| callee.0.text(word.name)).to_owned()
}

/// A setting is not said to be the environment's, since only its name suggests what it is.
fn parts(url: &str) -> Vec<UrlPart> {
    let mut parts = Vec::new();
    for (index, text) in url.split(HOLES).enumerate() {
        parts.extend((index > 0).then_some(UrlPart::Unknown));
        parts.extend((!text.is_empty()).then(|| UrlPart::Text(text.to_owned())));
    }
    parts
}

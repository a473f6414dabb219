//! Calls that send a request: through RestTemplate, RestClient and WebClient, and in tests through MockMvc,
//! WebTestClient and RestAssured.

use forge_link::http::{Caller, Method, Request, Url};
use forge_records::graph::Location;

use super::{
    beans,
    values::{MOST_STEPS, Place, Scope},
    wrappers,
};
use crate::jvm::{
    link::{
        check::{Checked, Sender},
        model::Ty,
    },
    parse::java::{Call, Expression, ExpressionId},
};

/// How a library's calls carry the method and the URL.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// `client.get().uri(url)`.
    Fluent(Caller),
    /// `template.getForObject(url, …)`.
    Template(Caller),
    /// `get(url)`.
    MockMvc,
    /// `given().….get(url)`.
    RestAssured,
}

/// Whether a call of this name that is of no known method of the repository is worth a closer look.
#[inline]
pub fn may_send_request(name: &str) -> bool {
    matches!(
        name,
        "uri"
            | "exchange"
            | "execute"
            | "request"
            | "multipart"
            | "get"
            | "post"
            | "put"
            | "patch"
            | "delete"
            | "head"
            | "options"
            | "getForObject"
            | "getForEntity"
            | "postForObject"
            | "postForEntity"
            | "postForLocation"
            | "patchForObject"
            | "headForHeaders"
            | "optionsForAllow"
    )
}

fn style_of_type<'a>(scope: Scope<'_, 'a>, ty: Ty<'a>) -> Option<(Style, &'a str)> {
    let (package, name) = scope.model.library_name(ty)?;
    let is_from = |prefix| package.is_empty() || package.starts_with(prefix);
    let style = match name {
        "RestAssured" | "RestAssuredMockMvc" | "RequestSpecification" if package.contains("restassured") => {
            Style::RestAssured
        }
        _ if !is_from("org.springframework.") => return None,
        "WebClient" | "RestClient" => Style::Fluent(Caller::Server),
        "WebTestClient" | "RestTestClient" | "MockMvcTester" => Style::Fluent(Caller::Test),
        "RestTemplate" | "RestOperations" | "RestTemplateBuilder" => Style::Template(Caller::Server),
        "TestRestTemplate" => Style::Template(Caller::Test),
        "MockMvcRequestBuilders" | "RestDocumentationRequestBuilders" => Style::MockMvc,
        _ => return None,
    };
    Some((style, name))
}

/// The library that a call is of. Where the type of its receiver is not known, the start of the chain tells.
fn style<'a>(scope: Scope<'_, 'a>, types: Option<&[Ty<'a>]>, mut call: &'a Call) -> Option<(Style, &'a str)> {
    let unit = scope.unit();
    for _ in 0..MOST_STEPS {
        let Some(mut receiver) = call.receiver else {
            return scope
                .model
                .imports(scope.source)
                .holders(scope.source.text(call.name))
                .find_map(|holder| style_of_type(scope, holder));
        };
        let declared = types.map_or_else(|| scope.holder(receiver), |types| Some(types[receiver.index()]));
        if let Some(declared) = declared.filter(|it| !it.is_unknown()) {
            return style_of_type(scope, declared);
        }
        if let Expression::Local(_) = unit[receiver] {
            receiver = scope.definition(receiver)?.1;
        }
        call = unit.call(receiver)?;
        // What follows these is about the response.
        if matches!(scope.source.text(call.name), "then" | "extract" | "exchange" | "retrieve" | "jsonPath")
            || sent_method(scope.into(), call).is_some()
                && !call.arguments.range().is_empty()
                && scope.source.text(call.name) != "method"
        {
            return None;
        }
    }
    None
}

/// For a call that names its method: that method, if it is a constant.
fn sent_method(place: Place, call: &Call) -> Option<Option<Method>> {
    match place.scope.parts(call) {
        ("method" | "request", [method, ..]) => Some(place.method(*method)),
        ("exchange" | "execute", [_, method, ..]) => Some(place.method(*method)),
        ("multipart", arguments) => Some(arguments.first().and_then(|&it| place.method(it)).or(Some(Method::Post))),
        (name, _) => name.split("For").next()?.parse().ok().filter(|&method| method != Method::Any).map(Some),
    }
}

/// What a call of a library's client says.
pub struct Sending<'a> {
    pub method: Option<Method>,
    pub base: Url,
    pub url: Url,
    /// Whether the URL holds the one that a wrapper was given.
    pub is_passed_on: bool,
    pub client: &'a str,
    pub caller: Caller,
}

pub fn requests<'a>(scope: Scope<'_, 'a>, checked: &Checked<'a>, sender: &Sender) -> Vec<Request> {
    let Some(call) = scope.unit().call(sender.id) else { return Vec::new() };
    let sendings = match checked.targets[sender.id.index()].filter(|method| method.node.is_some()) {
        Some(wrapper) => wrappers::sendings(scope, call, wrapper),
        None => Vec::from_iter(sending(scope.into(), Some(&checked.types), call)),
    };
    let request = |Sending { method, base, url, client, caller, .. }| Request {
        file: scope.source.file,
        location: Location::new(call.at, call.at.line, call.end_line),
        owner: sender.owner,
        method,
        base,
        url,
        client: client.to_owned(),
        caller,
        hooks: Vec::new(),
    };
    sendings.into_iter().map(request).collect()
}

/// `types` are those of the file's expressions, if it has been checked.
pub fn sending<'a>(place: Place<'_, '_, 'a>, types: Option<&[Ty<'a>]>, call: &'a Call) -> Option<Sending<'a>> {
    let (scope, unit) = (place.scope, place.scope.unit());
    let ((name, arguments), (style, library)) = (scope.parts(call), style(scope, types, call)?);
    let (naming, caller) = match (style, name) {
        (Style::Fluent(caller), "uri") => (unit.call(call.receiver?)?, caller),
        (Style::Template(caller), _) if name != "get" && name != "post" => (call, caller),
        (Style::MockMvc | Style::RestAssured, _) => (call, Caller::Test),
        _ => return None,
    };
    let method = sent_method(place, naming)?;
    let starts_with_method = name == "request" || name == "multipart" && place.method(*arguments.first()?).is_some();
    let client = naming.receiver.and_then(|client| match unit[client] {
        Expression::Name(name, _) | Expression::Select(_, name, _) => Some(scope.source.text(name)),
        _ => None,
    });
    let (url, is_passed_on) = place.url(*arguments.get(usize::from(starts_with_method))?);
    let base = naming.receiver.and_then(|client| base(scope, client)).unwrap_or_default();
    Some(Sending { method, base, url, is_passed_on, client: client.unwrap_or(library), caller })
}

/// The base URL that a client was built with.
fn base<'s, 'a>(mut scope: Scope<'s, 'a>, mut id: ExpressionId) -> Option<Url> {
    for _ in 0..MOST_STEPS {
        if let Some(definition) = beans::provided(scope, id).or_else(|| scope.definition(id)) {
            (scope, id) = definition;
            continue;
        }
        let call = scope.unit().call(id)?;
        match scope.parts(call) {
            ("baseUrl" | "rootUri" | "create" | "basePath", &[url]) => return Some(scope.url(url)),
            _ => id = call.receiver?,
        }
    }
    None
}

//! The endpoints that Python code serves, and the requests that it sends. Start at [`endpoints`] and [`requests`].

mod django;
mod requests;
mod rest_framework;
mod routers;
mod templates;

use std::collections::BTreeMap;

use bumpalo_herd::Herd;
use forge_link::{
    Fragment,
    http::{
        Adjustment, Applications, FinalSlash, Hosting, Method, Place, Precedence, Rules, Setup, Unit, Values, Wildcard,
        url::UNKNOWN,
    },
};
use forge_records::{
    Adapter,
    graph::{FileId, NodeId},
};

pub use self::requests::requests;
use super::{
    evaluate::{Aim, Evaluator, Value},
    program::{Program, Source},
};
use crate::python::{
    formats,
    parse::ir::{Binds, Call, Expr, Module},
};

pub const HOSTING: Hosting = Hosting {
    adapter: Adapter::Python,
    owns: formats::is_code,
    serves: |_| false,
    has_url_templates: true,
    fill_in,
    front_ends: |_| Vec::new(),
};

/// Starlette redirects a request whose final slash is wrong.
const STARLETTE: Rules = Rules {
    precedence: Precedence::Declared,
    ignores_case: false,
    final_slash: FinalSlash::Ignored,
    wildcard: Wildcard::Slash,
    last_variable_may_be_empty: false,
    may_pass: false,
};
const FLASK: Rules = Rules { precedence: Precedence::Leftmost, wildcard: Wildcard::Segment, ..STARLETTE };
const DJANGO: Rules = Rules { final_slash: FinalSlash::Exact, ..STARLETTE };

const METHODS: [(&str, Method); 8] = [
    ("get", Method::Get),
    ("post", Method::Post),
    ("put", Method::Put),
    ("patch", Method::Patch),
    ("delete", Method::Delete),
    ("head", Method::Head),
    ("options", Method::Options),
    ("trace", Method::Trace),
];

/// By the place of a component in the manifest, the path of each of Django's named routes.
type RouteNames = BTreeMap<Option<usize>, Values>;

/// All endpoints, and the applications that they are in.
pub fn endpoints<'a>(program: &Program) -> Fragment<'a> {
    let (repository, mut fragment) = (program.repository, Fragment::default());
    let registrations = repository.sift::<Module, _>("python routers", |file| {
        let (herd, source) = (Herd::new(), program.source(file)?);
        let found = routers::registrations(&mut Evaluator::new(program, &herd, Aim::Contents), source);
        (!found.is_empty()).then_some(found)
    });
    routers::report(program, registrations.into_iter().flat_map(|(_, found)| found).collect(), &mut fragment);
    let mut names = django::report(program, &mut fragment);

    // Discovery makes a component of each project, so the components are the units.
    let mut applications = Applications { adapter: HOSTING.adapter, units: Vec::new(), setups: Vec::new() };
    for place in Place::loose(repository) {
        let values = if let Place::Loose(component) = place { names.remove(&component) } else { None };
        applications.units.push(Unit { setup: applications.setups.len(), ..Unit::plain(place) });
        applications.setups.push(Setup {
            name: None,
            context_path: Some(String::new()),
            ports: vec![None],
            states_port: false,
            gateway_routes: Vec::new(),
            values: values.unwrap_or_default(),
        });
    }
    fragment.traffic.applications.push(applications);
    fragment
}

/// Replaces the `${name}` that `reverse("name")` gives. A name that is not known may stand for any path.
fn fill_in(paths: &Values, url: &str) -> String {
    let filled = || {
        let (before, rest) = url.split_once("${")?;
        let (name, after) = rest.split_once('}')?;
        Some(paths.get(name).map_or_else(|| UNKNOWN.to_string(), |path| [before, path, after].concat()))
    };
    filled().unwrap_or_else(|| url.to_owned())
}

/// Records a route whose path is not known.
fn hide_route(fragment: &mut Fragment, file: FileId, from: NodeId) {
    fragment.unresolved(from, "route", "computed-route", &[]);
    fragment.traffic.adjustments.push((file, Adjustment::HidesRoutes));
}

/// The last name of what is called, as it is written.
fn written_name<'a>(source: Source<'a>, call: &Call) -> &'a str {
    match source.module[call.callee] {
        Expr::Attribute(_, name) | Expr::Global(name) => source.text(name),
        Expr::Import(import) => match source.module[import].binds {
            Binds::Name(name) => source.text(name),
            _ => "",
        },
        _ => "",
    }
}

fn method_named(name: &str) -> Option<Method> {
    METHODS.iter().find(|(known, _)| *known == name).map(|&(_, method)| method)
}

/// Those of a list such as `["GET", "POST"]`, or `ANY` if one is not known.
fn methods_in<'a>(evaluator: &mut Evaluator<'a>, list: Value<'a>) -> Vec<Method> {
    let methods: Option<Vec<Method>> =
        evaluator.contents(list).into_iter().map(|it| it.literal()?.parse().ok()).collect();
    methods.unwrap_or_else(|| vec![Method::Any])
}

/// The methods of a view's class that are named after those of HTTP.
fn handlers_in<'a>(evaluator: &mut Evaluator<'a>, class: Value<'a>) -> Vec<(Method, Option<NodeId>)> {
    METHODS.into_iter().filter_map(|(name, method)| Some((method, Some(handler_in(evaluator, class, name)?)))).collect()
}

fn handler_in<'a>(evaluator: &mut Evaluator<'a>, class: Value<'a>, name: &'a str) -> Option<NodeId> {
    let method = evaluator.attribute(class, name);
    evaluator.node_of(method)
}

/// The view that a library's decorator was applied to by a call, as in `login_required(view)`.
fn unwrapped(view: Value<'_>) -> Value<'_> {
    let inner = view.making().filter(|(callee, _)| matches!(callee, Value::Library(_) | Value::Made(..)));
    match inner.map(|(_, arguments)| arguments.at(0)) {
        Some(inner @ (Value::Function(..) | Value::Made(..))) => unwrapped(inner),
        _ => view,
    }
}

/// The class in `Class.as_view(…)`.
fn class_of_view(view: Value<'_>) -> Option<Value<'_>> {
    match view.making()?.0 {
        Value::Member(class, "as_view") => Some(class.get()),
        Value::Library(name) => name.strip_suffix(".as_view").map(Value::Library),
        _ => None,
    }
}

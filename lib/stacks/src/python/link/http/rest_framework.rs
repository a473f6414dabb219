//! The routers, view sets and generic views of Django REST framework. Start at [`routes`].

use bumpalo_herd::Herd;
use forge_link::http::Method;
use forge_records::graph::NodeId;
use rustc_hash::FxHashMap;

use super::{
    django::{Handlers, Route},
    handler_in, handlers_in, methods_in, templates, written_name,
};
use crate::python::{
    link::{
        evaluate::{Aim, Arguments, Binding, ClassRef, Evaluator, Site, Value, Values, ends},
        program::Source,
    },
    parse::ir::{Call, Expr, Module},
};

pub const FRAMEWORK: &str = "django-rest-framework";

/// Each action that a router knows, with its method, whether it is of one object, and the word for it in the names of the
/// mixins and generic views that have it.
const ACTIONS: [(&str, Method, bool, &str); 6] = [
    ("list", Method::Get, false, "List"),
    ("create", Method::Post, false, "Create"),
    ("retrieve", Method::Get, true, "Retrieve"),
    ("update", Method::Put, true, "Update"),
    ("partial_update", Method::Patch, true, "Update"),
    ("destroy", Method::Delete, true, "Destroy"),
];

/// By where a router is made, the calls of its `register`.
pub type ViewSets<'a> = FxHashMap<Site, Vec<(Source<'a>, &'a Call)>>;

pub fn view_sets<'a>(evaluator: &mut Evaluator<'a>) -> ViewSets<'a> {
    let program = evaluator.program;
    let registering = program.repository.sift::<Module, _>("python view sets", |file| {
        let (herd, source) = (Herd::new(), program.source(file)?);
        let mut evaluator = Evaluator::new(program, &herd, Aim::Contents);
        let router_of = |call: &Call| match source.module[call.callee] {
            Expr::Attribute(receiver, _) if written_name(source, call) == "register" => {
                let receiver = evaluator.value(source, receiver);
                router(&mut evaluator, receiver).map(|(site, _)| site)
            }
            _ => None,
        };
        let routers = source.module.calls.iter().map(router_of).enumerate();
        let found: Vec<(usize, Site)> = routers.filter_map(|(call, router)| Some((call, router?))).collect();
        (!found.is_empty()).then_some(found)
    });
    let mut view_sets = ViewSets::default();
    for (file, found) in registering {
        let Some(source) = program.source(file) else { continue };
        for (call, router) in found {
            view_sets.entry(router).or_default().push((source, &source.module.calls[call]));
        }
    }
    view_sets
}

/// Where a router is made, and whether it has a page at its root.
fn router<'a>(evaluator: &mut Evaluator<'a>, value: Value<'a>) -> Option<(Site, bool)> {
    let Value::Made(site, _) = value else { return None };
    evaluator.library_classes(value).find_map(|class| match ends(class) {
        ("rest_framework", name @ ("DefaultRouter" | "SimpleRouter")) => Some((site, name == "DefaultRouter")),
        _ => None,
    })
}

/// What `router.urls` holds. `None` if it is no router, or not all of that is known.
pub fn routes<'a>(evaluator: &mut Evaluator<'a>, view_sets: &ViewSets<'a>, value: Value<'a>) -> Option<Vec<Route<'a>>> {
    let (site, has_root) = router(evaluator, value)?;
    let has_slash = value.making()?.1.get(0, "trailing_slash") != Some(Value::Bool(false));
    let mut routes = Vec::new();
    for &(source, call) in view_sets.get(&site).into_iter().flatten() {
        let arguments = evaluator.arguments(source, call);
        let (prefix, class) =
            (templates::of_regex(arguments.get(0, "prefix")?.literal()?)?, arguments.get(1, "viewset")?);
        let basename = match arguments.get(2, "basename") {
            Some(name) => name.literal().map(str::to_owned),
            None => model_name(evaluator, class),
        };
        let mut setting = |name| evaluator.attribute(class, name).literal();
        let lookup = setting("lookup_url_kwarg").or(setting("lookup_field")).unwrap_or("pk");
        let lookup = format!("{{{lookup}:{}}}", setting("lookup_value_regex").unwrap_or("[^/.]+"));
        let extra = extra_actions(evaluator, class);
        for (is_detail, name) in [(false, "list"), (true, "detail")] {
            let usual = ACTIONS.iter().filter(|action| action.2 == is_detail);
            let handlers =
                usual.filter_map(|&(action, method, ..)| Some((method, action_of(evaluator, class, action)?)));
            let usual = Action { is_detail, path: String::new(), name: name.to_owned(), handlers: handlers.collect() };
            for action in
                [&usual].into_iter().chain(&extra).filter(|it| it.is_detail == is_detail && !it.handlers.is_empty())
            {
                let mut segments = vec![&*prefix, if is_detail { &*lookup } else { "" }, &*action.path];
                segments.retain(|segment| !segment.is_empty());
                let path = segments.join("/") + if has_slash && !segments.is_empty() { "/" } else { "" };
                let name = basename.as_ref().map(|basename| format!("{basename}-{}", action.name));
                routes.push(Route {
                    file: source.file,
                    call,
                    path,
                    name,
                    handlers: action.handlers.clone(),
                    framework: FRAMEWORK,
                });
            }
        }
    }
    let source = evaluator.program.source(site.0)?;
    if let (Expr::Call(call), true) = (source.module[site.1], has_root) {
        let (name, handlers) = (Some("api-root".to_owned()), vec![(Method::Get, None)]);
        routes.push(Route {
            file: source.file,
            call: &source.module[call],
            path: String::new(),
            name,
            handlers,
            framework: FRAMEWORK,
        });
    }
    Some(routes)
}

/// Those of `Class.as_view(…)`. `None` if the class is not of this framework.
pub fn handlers<'a>(evaluator: &mut Evaluator<'a>, class: Value<'a>, arguments: Arguments<'a>) -> Option<Handlers> {
    evaluator.library_classes(class).find(|&base| ends(base).0 == "rest_framework")?;
    let mut handlers = Handlers::new();
    if let Some(Value::Mapping(actions)) = arguments.get(0, "actions") {
        for pair in actions.0.chunks_exact(2) {
            let method = pair[0].literal().and_then(|name| name.parse().ok()).unwrap_or(Method::Any);
            handlers.push((method, pair[1].literal().and_then(|action| action_of(evaluator, class, action)).flatten()));
        }
        return Some(handlers);
    }
    handlers = handlers_in(evaluator, class);
    for (action, method, _, word) in ACTIONS {
        let is_generic = |base: &str| base.ends_with("APIView") && ends(base).1.contains(word);
        if handlers.iter().all(|&(known, _)| known != method) && evaluator.library_classes(class).any(is_generic) {
            handlers.push((method, action_of(evaluator, class, action).flatten()));
        }
    }
    if handlers.is_empty() {
        handlers.push((Method::Any, evaluator.node_of(class)));
    }
    Some(handlers)
}

/// The handler of an action, if the class has that: its own method, or else itself.
fn action_of<'a>(evaluator: &mut Evaluator<'a>, class: Value<'a>, action: &'a str) -> Option<Option<NodeId>> {
    if let Some(own) = handler_in(evaluator, class, action) {
        return Some(Some(own));
    }
    let &(_, method, _, word) = ACTIONS.iter().find(|(known, ..)| *known == action)?;
    let has_it = |base| match ends(base).1 {
        "ModelViewSet" => true,
        "ReadOnlyModelViewSet" => method == Method::Get,
        name => ends(base).0 == "rest_framework" && name.contains(word),
    };
    evaluator.library_classes(class).any(has_it).then(|| evaluator.node_of(class))
}

/// That of the model of the class's `queryset`, in lower case.
fn model_name<'a>(evaluator: &mut Evaluator<'a>, class: Value<'a>) -> Option<String> {
    let (file, model) = match evaluator.attribute(class, "queryset") {
        Value::Sequence(Values(&[Value::Instance(model, _)])) => model,
        _ => start_of_query(evaluator, class)?,
    };
    let source = evaluator.program.source(file)?;
    Some(source.name_of(source.module[model].declaration).to_lowercase())
}

/// The class in `queryset = Loan.objects`, whatever its manager is.
fn start_of_query<'a>(evaluator: &mut Evaluator<'a>, view_set: Value<'a>) -> Option<ClassRef> {
    const LONGEST: usize = 32;
    let Binding::Expr(source, mut id) = evaluator.binding_in(view_set, "queryset")? else { return None };
    for _ in 0..LONGEST {
        id = match source.module[id] {
            Expr::Variable(_, inner) | Expr::Typed(_, inner) | Expr::Either(inner, _) | Expr::Attribute(inner, _) => {
                inner
            }
            Expr::Call(call) => source.module[call].callee,
            _ => return None,
        };
        if let Value::Class(model, _) = evaluator.value(source, id) {
            return Some(model);
        }
    }
    None
}

struct Action {
    is_detail: bool,
    path: String,
    name: String,
    handlers: Handlers,
}

/// The methods with `@action`, in the order of their names.
fn extra_actions<'a>(evaluator: &mut Evaluator<'a>, class: Value<'a>) -> Vec<Action> {
    let Value::Class(own, _) = class else { return Vec::new() };
    let mut names = Vec::new();
    for ancestor in evaluator.lineage(own).order.0 {
        if let Value::Instance((file, id), _) = *ancestor
            && let Some(source) = evaluator.program.source(file)
        {
            names.extend(source.module[id].members.iter().map(|member| source.text(member.name)));
        }
    }
    names.sort_unstable();
    names.dedup();
    names.into_iter().filter_map(|name| extra_action(evaluator, class, name)).collect()
}

fn extra_action<'a>(evaluator: &mut Evaluator<'a>, class: Value<'a>, name: &'a str) -> Option<Action> {
    let found = evaluator.member(class, name)?;
    let (source, Expr::Function(function)) = (found.source, found.source.module[found.expr]) else { return None };
    let arguments = source.module[source.module[function].decorators].iter().find_map(|&decorator| match evaluator
        .value(source, decorator)
        .making()?
    {
        (Value::Library(callee), arguments) if ends(callee) == ("rest_framework", "action") => Some(arguments),
        _ => None,
    })?;
    let methods = arguments.get(0, "methods").map_or_else(|| vec![Method::Get], |list| methods_in(evaluator, list));
    let handler = handler_in(evaluator, class, name);
    Some(Action {
        is_detail: arguments.get(1, "detail") == Some(Value::Bool(true)),
        path: templates::of_regex(arguments.get(2, "url_path").map_or(Some(name), Value::literal)?)?,
        name: arguments
            .get(3, "url_name")
            .and_then(Value::literal)
            .map_or_else(|| name.replace('_', "-"), str::to_owned),
        handlers: methods.into_iter().map(|method| (method, handler)).collect(),
    })
}

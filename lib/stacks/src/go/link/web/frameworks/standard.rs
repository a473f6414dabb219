//! The `ServeMux` of net/http.

use super::{Call, Framework, Machine, RULES, RouterId, Value, split_pattern, with_wildcard};

pub static FRAMEWORK: Framework = Framework {
    name: "net/http",
    import_path: "net/http",
    constructors: &["NewServeMux"],
    root_types: &["ServeMux"],
    group_types: &[],
    words: &["Handle", "HandleFunc", "NewServeMux", "StripPrefix"],
    rules: RULES,
    adds_slashes: false,
    serves_bare_mounts: false,
    pattern,
    apply,
};

pub fn variable<'a>(machine: &mut Machine<'_, '_, 'a>, name: &str) -> Value<'a> {
    match name.strip_prefix("Method") {
        Some(method) => Value::Text(machine.checker.arena.alloc_str(&method.to_uppercase()), machine.depth()),
        None if name == "DefaultServeMux" => Value::Router(machine.routers.default_router(&FRAMEWORK)),
        None => Value::Unknown,
    }
}

pub fn function<'a>(machine: &mut Machine<'_, '_, 'a>, package: &str, call: &Call<'a>) -> Option<Value<'a>> {
    match (package, call.name, call.argument(call.last())) {
        ("net/http", "Handle" | "HandleFunc", _) => {
            let router = machine.routers.default_router(&FRAMEWORK);
            Some(apply(machine, router, call))
        }
        ("net/http", "StripPrefix", Value::Router(inner)) => {
            let outer = machine.routers.root(&FRAMEWORK);
            let router = machine.routers.get(outer);
            (router.prefix, router.strips) = (call.argument(0), true);
            machine.routers.mount(inner, outer, true);
            Some(Value::Router(outer))
        }
        ("net/http", "ListenAndServe" | "ListenAndServeTLS", Value::Router(_)) => {
            machine.routers.listen(call);
            Some(Value::Unknown)
        }
        _ => None,
    }
}

fn apply<'a>(machine: &mut Machine<'_, '_, 'a>, router: RouterId, call: &Call<'a>) -> Value<'a> {
    if matches!(call.name, "Handle" | "HandleFunc") {
        let (method, mut path) = split_pattern(call.argument(0));
        // A pattern may start with a host.
        if let Value::Text(text, depth) = path
            && text.starts_with(char::is_alphanumeric)
        {
            path = text.find('/').map_or(Value::Unknown, |start| Value::Text(&text[start..], depth));
        }
        machine.add_route(router, &[method], path, call, 1);
    }
    Value::Unknown
}

/// A pattern that ends with a slash takes all paths below it, unless `{$}` follows.
fn pattern(path: &str) -> String {
    match (path.strip_suffix("{$}"), path.strip_suffix("...}").and_then(|start| start.rsplit_once('{'))) {
        (Some(exact), _) => exact.to_owned(),
        (_, Some((start, name))) => with_wildcard(start, name),
        _ if path.ends_with('/') => with_wildcard(path, ""),
        _ => path.to_owned(),
    }
}

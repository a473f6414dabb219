//! chi. A mounted router of its own sees the rest of the path, and any other handler all of it.

use super::{ANY_METHOD, Call, Framework, Machine, RULES, RouterId, Value, named_method, split_pattern, with_wildcard};

pub static FRAMEWORK: Framework = Framework {
    name: "chi",
    import_path: "github.com/go-chi/chi",
    constructors: &["NewRouter", "NewMux"],
    root_types: &["Mux"],
    group_types: &["Router"],
    words: &[
        "Get",
        "Post",
        "Put",
        "Patch",
        "Delete",
        "Head",
        "Options",
        "Handle",
        "HandleFunc",
        "Method",
        "MethodFunc",
        "Route",
        "Group",
        "Mount",
        "NewMux",
    ],
    rules: RULES,
    adds_slashes: false,
    serves_bare_mounts: true,
    pattern: |path| path.strip_suffix('*').map_or_else(|| path.to_owned(), |start| with_wildcard(start, "")),
    apply,
};

fn apply<'a>(machine: &mut Machine<'_, '_, 'a>, router: RouterId, call: &Call<'a>) -> Value<'a> {
    match (call.name, call.argument(call.last())) {
        ("With", _) => return Value::Router(router),
        ("Route" | "Group", fill) => {
            let group = if call.name == "Route" { machine.routers.group(router, call.argument(0)) } else { router };
            machine.call_back(fill, Value::Router(group), call);
            return Value::Router(group);
        }
        ("Mount", handler) => {
            let group = machine.routers.group(router, call.argument(0));
            match machine.router_behind(handler) {
                Some(child) => {
                    let is_plain = machine.routers.framework(child).name != FRAMEWORK.name;
                    machine.routers.mount(child, group, is_plain);
                }
                None => machine.add_route(group, ANY_METHOD, Value::Text("/*", usize::MAX), call, 1),
            }
        }
        ("Handle" | "HandleFunc", _) => {
            let (method, path) = split_pattern(call.argument(0));
            machine.add_route(router, &[method], path, call, 1);
        }
        ("Method" | "MethodFunc", _) => {
            machine.add_route(router, &machine.methods(call.argument(0)), call.argument(1), call, 2)
        }
        _ if let Some(method) = named_method(call) => {
            machine.add_route(router, &[Some(method)], call.argument(0), call, 1)
        }
        _ => {}
    }
    Value::Unknown
}

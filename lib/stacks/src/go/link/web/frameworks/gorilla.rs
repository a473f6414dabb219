//! gorilla/mux. Each of its routes is a group here, which gains its path and methods before or after its handler.

use forge_link::http::{Precedence, Rules, Wildcard};

use super::{ANY_METHOD, Call, Framework, Machine, RULES, RouterId, Value, with_wildcard};

pub static FRAMEWORK: Framework = Framework {
    name: "gorilla/mux",
    import_path: "github.com/gorilla/mux",
    constructors: &["NewRouter"],
    root_types: &[],
    group_types: &["Router", "Route"],
    words: &["Handle", "HandleFunc", "Handler", "HandlerFunc", "PathPrefix", "Subrouter"],
    rules: Rules { precedence: Precedence::Declared, wildcard: Wildcard::Nothing, ..RULES },
    adds_slashes: false,
    serves_bare_mounts: false,
    pattern,
    apply,
};

fn apply<'a>(machine: &mut Machine<'_, '_, 'a>, router: RouterId, call: &Call<'a>) -> Value<'a> {
    let empty = Value::Text("", usize::MAX);
    match call.name {
        "StrictSlash" | "SkipClean" | "UseEncodedPath" => return Value::Router(router),
        "Subrouter" => return Value::Router(machine.routers.group(router, empty)),
        "Use" | "Walk" | "Get" | "Match" | "ServeHTTP" => return Value::Unknown,
        _ => {}
    }
    // A router answers each of these with a new route, and a route with itself.
    let route = if machine.routers.get(router).is_route { router } else { machine.routers.group(router, empty) };
    machine.routers.get(route).is_route = true;
    match call.name {
        "Handle" | "HandleFunc" => machine.add_route(route, ANY_METHOD, call.argument(0), call, 1),
        "Handler" | "HandlerFunc" => machine.add_route(route, ANY_METHOD, empty, call, 0),
        "Path" | "PathPrefix" => {
            let before = machine.routers.get(route).prefix;
            let prefix = machine.add(before, call.argument(0));
            let route = machine.routers.get(route);
            (route.prefix, route.is_open) = (prefix, call.name == "PathPrefix");
        }
        "Methods" => {
            let methods: Option<Vec<_>> = call.arguments.iter().flat_map(|&method| machine.methods(method)).collect();
            let route = machine.routers.get(route);
            (route.may_pass, route.methods) = (route.may_pass || methods.is_none(), methods.unwrap_or_default());
        }
        "Host" | "Headers" | "HeadersRegexp" | "Queries" | "Schemes" | "MatcherFunc" => {
            machine.routers.get(route).may_pass = true
        }
        _ => {}
    }
    Value::Router(route)
}

/// A last variable whose pattern takes slashes is a wildcard.
fn pattern(path: &str) -> String {
    let open = path.strip_suffix(":.*}").or(path.strip_suffix(":.+}")).and_then(|start| start.rsplit_once('{'));
    open.map_or_else(|| path.to_owned(), |(start, name)| with_wildcard(start, name))
}

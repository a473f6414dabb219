//! Gin. The last of a route's handlers answers, and those before it are middleware.

use forge_link::http::{FinalSlash, Rules};

use super::{Call, Framework, Machine, RULES, RouterId, Value, add_files, colon_pattern, named_method};

pub static FRAMEWORK: Framework = Framework {
    name: "gin",
    import_path: "github.com/gin-gonic/gin",
    constructors: &["New", "Default"],
    root_types: &["Engine"],
    group_types: &["RouterGroup", "IRouter", "IRoutes"],
    words: &["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "Any", "Handle", "Match", "Group", "Default"],
    // It redirects a request to the form that it serves.
    rules: Rules { final_slash: FinalSlash::Ignored, ..RULES },
    adds_slashes: true,
    serves_bare_mounts: false,
    pattern: colon_pattern,
    apply,
};

fn apply<'a>(machine: &mut Machine<'_, '_, 'a>, router: RouterId, call: &Call<'a>) -> Value<'a> {
    match call.name {
        "Group" => return Value::Router(machine.routers.group(router, call.argument(0))),
        "Handle" | "Match" => {
            machine.add_route(router, &machine.methods(call.argument(0)), call.argument(1), call, call.last())
        }
        "Static" | "StaticFS" => add_files(machine, router, call, "/*filepath"),
        "StaticFile" | "StaticFileFS" => add_files(machine, router, call, ""),
        "Run" | "RunTLS" => machine.routers.listen(call),
        "Use" | "With" | "Handler" => {}
        _ if let Some(method) = named_method(call) => {
            machine.add_route(router, &[Some(method)], call.argument(0), call, call.last())
        }
        _ => return Value::Unknown,
    }
    Value::Router(router)
}

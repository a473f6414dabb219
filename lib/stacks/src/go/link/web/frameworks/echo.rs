//! Echo. A route's handler follows its path, and middleware follows that.

use super::{Call, Framework, Machine, RULES, RouterId, Value, add_files, colon_pattern, named_method};

pub static FRAMEWORK: Framework = Framework {
    name: "echo",
    import_path: "github.com/labstack/echo",
    constructors: &["New"],
    root_types: &["Echo"],
    group_types: &["Group"],
    words: &["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "Any", "Add", "Match", "Group"],
    rules: RULES,
    adds_slashes: false,
    serves_bare_mounts: false,
    pattern: colon_pattern,
    apply,
};

fn apply<'a>(machine: &mut Machine<'_, '_, 'a>, router: RouterId, call: &Call<'a>) -> Value<'a> {
    match call.name {
        "Group" => return Value::Router(machine.routers.group(router, call.argument(0))),
        "Host" => return Value::Router(router),
        "Add" | "Match" => machine.add_route(router, &machine.methods(call.argument(0)), call.argument(1), call, 2),
        "Static" | "StaticFS" => add_files(machine, router, call, "*"),
        "File" | "FileFS" => add_files(machine, router, call, ""),
        "Start" | "StartTLS" => machine.routers.listen(call),
        _ if let Some(method) = named_method(call) => {
            machine.add_route(router, &[Some(method)], call.argument(0), call, 1)
        }
        _ => {}
    }
    Value::Unknown
}

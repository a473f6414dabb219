//! The controllers of NestJS.

use forge_parse::script::{CallId, Expr, ExprId};
use forge_records::graph::{Evidence, FileId};

use super::{route_paths, routers::texts, verb};
use crate::{
    http::{Endpoint, Method},
    script::{Evaluator, Scope, Value},
};

/// The endpoints of a file, without their application's global prefix.
pub fn endpoints(evaluator: &mut Evaluator, file: FileId) -> Vec<Endpoint> {
    let (scope, repository) = (Scope::of(file), evaluator.program.repository);
    let script = evaluator.script(scope);
    let mut endpoints = Vec::new();
    for class in &script.classes {
        let controller = decorators(evaluator, scope, class.expr).into_iter().find(|(name, _)| *name == "Controller");
        let Some(prefixes) = controller.map(|(_, call)| paths_of(evaluator, scope, call)) else { continue };
        for (member, declaration) in script[class.members].iter().filter_map(|it| Some((it, it.declaration?))) {
            for (name, call) in decorators(evaluator, scope, member.value) {
                let method = match name {
                    "All" => Some(Method::Any),
                    "Sse" => Some(Method::Get),
                    _ => verb(&name.to_ascii_lowercase()),
                };
                let Some(method) = method else { continue };
                let (location, handler) =
                    (repository.facts(file)[declaration].location, Some(repository.node(file, declaration)));
                for own in paths_of(evaluator, scope, call) {
                    for path in prefixes.iter().flat_map(|prefix| route_paths(&format!("{prefix}/{own}"))) {
                        let evidence = Evidence::RESOLVED;
                        endpoints.push(Endpoint {
                            file,
                            location,
                            method,
                            path,
                            handler,
                            framework: "nestjs",
                            evidence,
                        });
                    }
                }
            }
        }
    }
    endpoints
}

/// Nest's own decorators on a class or method.
fn decorators<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, target: ExprId) -> Vec<(&'a str, CallId)> {
    let script = evaluator.script(scope);
    let own = |decorator| {
        let Expr::Call(call) = script[decorator] else { return None };
        let Value::Library(id) = evaluator.value(scope, script[call].callee) else { return None };
        evaluator.library_export(id).filter(|(module, _)| *module == "@nestjs/common").map(|(_, name)| (name, call))
    };
    script.decorators_of(target).filter_map(own).collect()
}

fn paths_of(evaluator: &mut Evaluator, scope: Scope, call: CallId) -> Vec<String> {
    let mut value = evaluator.argument(scope, call, 0);
    if let Value::Object(..) = value {
        value = evaluator.property(value, "path");
    }
    if value == Value::Nothing { vec![String::new()] } else { texts(evaluator, value) }
}

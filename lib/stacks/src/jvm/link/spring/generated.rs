//! Classes that implement an interface which OpenAPI Generator writes during the build. The routes are in the document
//! that it reads, under the names of the methods.

use forge_link::{
    Fragment,
    http::{self, Endpoint, Implementation, Url},
};
use forge_records::graph::Evidence;

use super::values::Scope;
use crate::jvm::{
    applications::SPRING,
    link::{controllers::Route, model::Ty},
    parse::java::Modifiers,
};

/// `ending` is that of such an interface's name. `mapped` are the routes that the class shows by itself.
pub fn link(scope: Scope, ending: &str, prefixes: &[Url], mapped: &[Route], fragment: &mut Fragment) {
    let is_generated = |ty: &Ty| matches!(ty, Ty::Foreign { name, .. } if name.ends_with(ending));
    if !scope.model.ancestry(scope.class).foreign.iter().any(is_generated) {
        return;
    }
    for method in scope.model.members(scope.class).methods {
        let Some(declared) = method.declared.filter(|it| it.returns.is_some()) else { continue };
        if !method.is(Modifiers::PUBLIC)
            || method.is(Modifiers::STATIC)
            || mapped.iter().any(|it| it.handler.node == method.node)
        {
            continue;
        }
        let endpoint = Endpoint {
            file: scope.source.file,
            location: scope.source.facts[declared.declaration].location,
            method: http::Method::Any,
            path: prefixes.first().map(|prefix| http::flatten(prefix)).unwrap_or_default(),
            startup_segments: 0,
            handler: method.node,
            framework: "spring".into(),
            evidence: Evidence::DECLARED,
            rules: SPRING,
            turns: Vec::new(),
        };
        fragment.traffic.descriptions.implementations.push(Implementation { name: method.name.to_owned(), endpoint });
    }
}

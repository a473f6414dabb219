//! The routes that Spring Security's filters answer: those for signing in with a form, and for signing out. The method
//! that configures one is its handler.

use forge_link::{
    Fragment,
    http::{Endpoint, Method},
};
use forge_records::graph::{Evidence, Location};

use super::values::Scope;
use crate::jvm::{
    applications::SPRING,
    link::model::{Arena, Model, Source},
    parse::java::{Call, Code, Expression, ExpressionId},
};

pub fn link<'a>(model: &Model<'a>, source: &Source<'a>, arena: &Arena<'a>, fragment: &mut Fragment) {
    if !source.imports().any(|import| import.starts_with("org.springframework.security.config")) {
        return;
    }
    for &Code(class, owner, expressions) in &source.unit.code {
        let scope = Scope { model, source, class: source.class(class), arena };
        let chain = Chain::new(scope, source.unit.list(expressions));
        // With protection against forged requests, only POST signs out.
        let is_unprotected = chain.find("csrf").is_some_and(|(id, _)| chain.is_disabled(id));
        let routes: [(_, &[_], _, _); 2] = [
            ("formLogin", &["loginProcessingUrl", "loginPage"], "/login", Method::Post),
            (
                "logout",
                &["logoutUrl", "logoutRequestMatcher"],
                "/logout",
                if is_unprotected { Method::Any } else { Method::Post },
            ),
        ];
        for (feature, options, default, method) in routes {
            let Some((_, call)) = chain.find(feature).filter(|&(id, _)| !chain.is_disabled(id)) else { continue };
            let stated = options.iter().find_map(|option| chain.find(option)).map(|(_, call)| call);
            let path = match stated.map(|call| scope.parts(call).1) {
                Some(&[path]) => scope.text(path).filter(|path| path.starts_with(['/', '$'])),
                _ => Some(default.to_owned()),
            };
            let at = stated.unwrap_or(call).at;
            fragment.traffic.endpoints.extend(path.map(|path| Endpoint {
                file: source.file,
                location: Location::from(at),
                method,
                path,
                startup_segments: 0,
                handler: Some(model.repository.owner(source.file, owner)),
                framework: "spring-security".into(),
                evidence: Evidence::INFERRED,
                rules: SPRING,
                turns: Vec::new(),
            }));
        }
    }
}

/// The calls of one method.
struct Chain<'s, 'a> {
    scope: Scope<'s, 'a>,
    calls: Vec<(ExpressionId, &'a Call)>,
}

impl<'s, 'a> Chain<'s, 'a> {
    fn new(scope: Scope<'s, 'a>, expressions: &[ExpressionId]) -> Self {
        let (unit, mut calls, mut pending) = (scope.unit(), Vec::new(), expressions.to_vec());
        while let Some(id) = pending.pop() {
            if let Expression::Call(call) = unit[id] {
                calls.push((id, &unit[call]));
            }
            unit.each_part(id, |part| pending.push(part));
        }
        Self { scope, calls }
    }

    fn find(&self, name: &str) -> Option<(ExpressionId, &'a Call)> {
        self.calls.iter().copied().find(|(_, call)| self.scope.parts(call).0 == name && self.is_on_builder(call))
    }

    /// A `logout` on a field is that of some service.
    fn is_on_builder(&self, call: &Call) -> bool {
        call.receiver.is_some_and(|it| matches!(self.scope.unit()[it], Expression::Local(_) | Expression::Call(_)))
    }

    /// As in `formLogin().disable()`, `formLogin(it -> it.disable())` and `formLogin(Configurer::disable)`.
    fn is_disabled(&self, id: ExpressionId) -> bool {
        let (scope, unit) = (self.scope, self.scope.unit());
        let disables = |call: &Call| scope.parts(call).0 == "disable";
        let arguments = unit.call(id).map_or(&[][..], |call| scope.parts(call).1);
        self.calls.iter().any(|(_, call)| disables(call) && call.receiver == Some(id))
            || Self::new(scope, arguments).calls.iter().any(|(_, call)| disables(call))
            || matches!(*arguments, [only] if matches!(unit[only], Expression::MethodReference(_, name, _) if scope.source.text(name) == "disable"))
    }
}

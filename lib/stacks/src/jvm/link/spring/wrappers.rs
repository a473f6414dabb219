//! A project's own methods that pass a URL on to a client, such as those of the base class of its tests. Start at
//! [`sendings`].

use forge_link::http::UrlPart;

use super::{
    clients::{self, Sending, may_send_request},
    values::{Frame, MOST_STEPS, Place, Scope},
};
use crate::jvm::{
    link::model::Method,
    parse::java::{Call, Expression, ExpressionId},
};

/// How many wrappers may lie between a URL and its client.
const MOST_WRAPPERS: u32 = 5;

/// What a call of `wrapper` sends. A URL of which nothing is written is left to the wrapper's own request.
pub fn sendings<'a>(scope: Scope<'_, 'a>, call: &'a Call, wrapper: &Method<'a>) -> Vec<Sending<'a>> {
    let place = wrapper.declared.and_then(|it| it.url_parameter).map(|it| usize::from(it.1));
    let url = place.and_then(|place| scope.parts(call).1.get(place)).map(|&it| scope.url(it)).unwrap_or_default();
    let mut finder = Finder { found: Vec::new(), steps: 4 * MOST_STEPS };
    if url.iter().any(|part| matches!(part, UrlPart::Text(_))) {
        finder.enter(scope.into(), call, wrapper, 1);
    }
    for sending in &mut finder.found {
        sending.client = scope.parts(call).0;
    }
    finder.found
}

struct Finder<'a> {
    found: Vec<Sending<'a>>,
    /// How many more expressions may be looked at.
    steps: u32,
}

impl<'a> Finder<'a> {
    fn enter(&mut self, caller: Place<'_, '_, 'a>, call: &Call, method: &Method<'a>, depth: u32) {
        let (Some(frame), Some(declared)) = (caller.enter(call, method), method.declared) else { return };
        let (unit, first) = (frame.scope.unit(), self.found.len());
        let Some(code) = unit.code.iter().find(|code| code.1 == Some(declared.declaration)) else { return };
        let mut is_changed = false;
        for &id in unit.list(code.2) {
            self.walk(&frame, id, depth, &mut is_changed);
        }
        if is_changed {
            self.found.truncate(first);
        }
    }

    /// `is_changed` is set if the method assigns to the parameter that holds its URL.
    fn walk(&mut self, frame: &Frame<'_, '_, 'a>, id: ExpressionId, depth: u32, is_changed: &mut bool) {
        let Some(steps) = self.steps.checked_sub(1) else { return };
        self.steps = steps;
        let (place, unit) = (Place { scope: frame.scope, frame: Some(frame) }, frame.scope.unit());
        match unit[id] {
            Expression::Assign(target, _) => *is_changed |= unit[target] == Expression::Local(frame.url.0),
            Expression::Call(call) if !unit[call].arguments.range().is_empty() => self.call(place, &unit[call], depth),
            _ => {}
        }
        unit.each_part(id, |part| self.walk(frame, part, depth, is_changed));
    }

    fn call(&mut self, place: Place<'_, '_, 'a>, call: &'a Call, depth: u32) {
        let mut callees = place.dynamic().callees(call);
        callees.retain(|it| it.method.node.is_some());
        match callees[..] {
            [] if may_send_request(place.scope.parts(call).0) => {
                let sending = clients::sending(place, None, call).filter(|it| it.is_passed_on);
                let is_new = |new: &Sending| self.found.iter().all(|it| (it.method, &it.url) != (new.method, &new.url));
                self.found.extend(sending.filter(is_new));
            }
            [only] if depth < MOST_WRAPPERS => self.enter(place, call, only.method, depth + 1),
            _ => {}
        }
    }
}

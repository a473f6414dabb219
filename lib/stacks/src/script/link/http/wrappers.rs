//! Functions that pass a URL on to a client. Start at [`Finder::through_wrapper`].

use std::sync::OnceLock;

use forge_link::http::Method;
use forge_parse::DeclarationId;
use forge_records::graph::FileId;
use rustc_hash::FxHashMap;

use super::{
    clients::Sending,
    instances,
    requests::{Finder, Senders, calls_after, may_send},
    unread::{self, Written},
    urls,
};
use crate::script::{
    link::{Evaluator, Program, Scope, Slot},
    parse::{BindingKind, CallId, FunctionId},
};

/// A wrapper that retries, or has a branch for each method, calls its client more than once, but not often.
const MOST_FORWARDS: usize = 8;

/// A named function.
pub struct Body {
    function: FunctionId,
    calls: Vec<CallId>,
    /// The calls that send a URL that the function was given. Any thread works them out with an evaluator of its
    /// own and without looking at other bodies' answers, so they do not depend on which came first.
    /// There is one list for each way of [`Passing`].
    forwards: [OnceLock<Vec<CallId>>; 2],
}

/// How a call in a function comes by its URL.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Passing {
    /// It can be followed back to a parameter.
    Followed,
    /// It cannot be followed, and has no path of its own.
    Opaque,
}

impl Senders {
    fn body(&self, program: &Program, file: FileId, declaration: Option<DeclarationId>) -> Option<&Body> {
        let script = program.script(file);
        let index = || {
            let named = script.functions.iter().zip((0..).map(FunctionId)).filter(|(it, _)| !it.parameters.is_empty());
            let new = |function| Body { function, calls: Vec::new(), forwards: Default::default() };
            let mut bodies: FxHashMap<_, _> = named.filter_map(|(it, id)| Some((it.declaration?, new(id)))).collect();
            let facts = program.repository.facts(file);
            for call in script.call_ids().filter(|&call| may_send(script[call])) {
                let Some(owner) = script[call].owner else { continue };
                // TanStack Query runs these for the hook that has them.
                let is_run = matches!(&facts[facts[owner].name], "queryFn" | "mutationFn");
                for owner in [owner].into_iter().chain(facts[owner].parent.filter(|_| is_run)) {
                    bodies.get_mut(&owner).into_iter().for_each(|it| it.calls.push(call));
                }
            }
            bodies
        };
        let declaration = declaration?;
        self.bodies[file.index()].get_or_init(index).get(&declaration)
    }
}

impl<'a> Finder<'_, '_, 'a> {
    /// Where the wrapper loses the URL that it is given, that URL counts as it is written.
    pub(super) fn through_wrapper(
        &mut self,
        scope: Scope,
        call: CallId,
        wrapper @ (home, function): (Scope, FunctionId),
        depth: u32,
    ) -> Vec<Sending<'a>> {
        let mut forwards = self.forwards_of(home, function, depth + 1);
        let is_followed = !forwards.is_empty();
        let Some(written) = Written::at(self.evaluator, scope, call, Some(wrapper)) else {
            return self.sendings_inside(scope, call, wrapper, forwards, depth);
        };
        let is_telling = written.is_telling(self.evaluator);
        if !is_followed && (is_telling || depth > 0) {
            let declaration = self.evaluator.script(home)[function].declaration;
            forwards = self.forwards(home.file, declaration, Passing::Opaque, depth + 1);
        }
        let mut sendings = self.sendings_inside(scope, call, wrapper, forwards, depth);
        if is_telling {
            let mut is_lost = |it: &mut Sending<'a>| {
                !unread::is_kept(self.evaluator, written.url, it.url) && unread::is_opaque(self.evaluator, it.url)
            };
            let lost: Vec<Sending> = sendings.extract_if(.., &mut is_lost).collect();
            if !lost.is_empty() && !sendings.iter().any(|it| unread::is_kept(self.evaluator, written.url, it.url)) {
                sendings.push(written.sending(self.evaluator, lost));
            } else if depth == 0 && self.examined.is_none() {
                sendings.iter_mut().for_each(|sending| written.complete(self.evaluator, sending));
            }
        }
        sendings
    }

    /// What some calls of a function send, with the arguments of one call of it.
    fn sendings_inside(
        &mut self,
        scope: Scope,
        call: CallId,
        (home, function): (Scope, FunctionId),
        mut forwards: Vec<CallId>,
        depth: u32,
    ) -> Vec<Sending<'a>> {
        if forwards.is_empty() {
            return Vec::new();
        }
        let inside = self.evaluator.called_with(home, function, scope, call);
        let body = self.evaluator.script(home);
        forwards.retain(|&call| !body.tests_before(call).any(|test| self.evaluator.fails(inside, test)));
        let mut sendings: Vec<_> =
            forwards.into_iter().flat_map(|call| self.sendings(inside, call, depth + 1)).collect();
        for sending in &mut sendings {
            // `options.method || 'GET'` reads as either, but a method that was passed in wins.
            if let [_, Method::Get] = sending.methods[..] {
                sending.methods.pop();
            }
        }
        sendings
    }

    /// Whether a call sends a URL that its owner was given, or a function without a name that is around it.
    pub(super) fn is_forward(&mut self, file: FileId, call: CallId) -> bool {
        let script = self.evaluator.program.script(file);
        let program = self.evaluator.program;
        let takes_path = |function: FunctionId| {
            script[function].declaration.is_none()
                && script[script[function].parameters].iter().any(|it| urls::names_path(program.text(file, it.name)))
        };
        self.forwards(file, script[call].owner, Passing::Followed, 0).contains(&call)
            || instances::inputs(script, call).any(|input| {
                matches!(input, BindingKind::Parameter(function, _) if takes_path(function)
                    && self.forwards_of(Scope::of(file), function, 0).contains(&call))
            })
    }

    /// The calls in any function that send a URL that it was given. One without a name is often made by another, as
    /// in `const get = sender('GET')`, so it is examined each time, with what `home` knows of its maker.
    pub fn forwards_of(&mut self, home: Scope, function: FunctionId, depth: u32) -> Vec<CallId> {
        let script = self.evaluator.script(home);
        if script[function].declaration.is_some() {
            return self.forwards(home.file, script[function].declaration, Passing::Followed, depth);
        }
        let (was_examining, is_given) = (self.examined.is_some(), |&call: &CallId| {
            instances::inputs(script, call)
                .any(|input| matches!(input, BindingKind::Parameter(it, _) if it == function))
        });
        self.examined.get_or_insert_default();
        let forwards =
            self.examine(home, function, calls_after(script, function).filter(is_given), Passing::Followed, depth);
        self.examined.take_if(|_| !was_examining);
        forwards
    }

    /// Like [`Self::forwards_of`], for the function of a declaration.
    fn forwards(
        &mut self,
        file: FileId,
        declaration: Option<DeclarationId>,
        passing: Passing,
        depth: u32,
    ) -> Vec<CallId> {
        let program = self.evaluator.program;
        let body = program.frameworks.senders.body(program, file, declaration);
        let Some(body) = body.filter(|body| !body.calls.is_empty()) else { return Vec::new() };
        let Some(examined) = &mut self.examined else {
            let afresh = || {
                let evaluator = &mut Evaluator::new(program);
                Finder { evaluator, examined: Some(FxHashMap::default()) }.forwards(file, declaration, passing, 0)
            };
            return body.forwards[passing as usize].get_or_init(|| program.on_behalf_of(file, afresh)).clone();
        };
        if let Some(known) = examined.get(&(file, body.function, passing)) {
            return known.clone();
        }
        examined.insert((file, body.function, passing), Vec::new());
        let forwards = self.examine(Scope::of(file), body.function, body.calls.iter().copied(), passing, depth);
        self.examined.get_or_insert_default().insert((file, body.function, passing), forwards.clone());
        forwards
    }

    fn examine(
        &mut self,
        mut scope: Scope,
        function: FunctionId,
        calls: impl Iterator<Item = CallId>,
        passing: Passing,
        depth: u32,
    ) -> Vec<CallId> {
        let script = self.evaluator.script(scope);
        for parameter in script[function].parameters.ids() {
            let stand_in = urls::parameter(self.evaluator, self.evaluator.name(scope, script[parameter].name));
            scope = self.evaluator.bind(scope, parameter, Slot::Value(stand_in));
        }
        let is_forward = |&call: &CallId| match passing {
            Passing::Followed => {
                self.has_url_argument(scope, call)
                    && self
                        .sendings(scope, call, depth)
                        .into_iter()
                        .any(|it| urls::is_passed_in(self.evaluator, it.url))
            }
            Passing::Opaque => {
                self.sendings(scope, call, depth.max(1)).into_iter().any(|it| unread::is_opaque(self.evaluator, it.url))
            }
        };
        calls.filter(is_forward).take(MOST_FORWARDS).collect()
    }
}

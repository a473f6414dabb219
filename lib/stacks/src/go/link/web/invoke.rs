//! What the machine does at a call, and which functions it enters. Start at [`Machine::call`].

use forge_records::graph::NodeId;

use super::{
    frameworks::{self, standard},
    machine::{FrameId, Goal, Machine},
    requests,
    values::Value,
};
use crate::go::{
    link::{
        check::Mode,
        types::{At, Ty},
    },
    parse::{Id, Node},
};

const DEEPEST_CALL: usize = 16;
/// How many closures may lie between a route's own and its handler.
const DEEPEST_ADAPTER: usize = 2;
/// A function that is given no router or URL is entered for its result only if it is short and near.
const LONGEST_AIDE: u32 = 300;
const DEEPEST_AIDE: usize = 6;
const MOST_STEPS_FOR_AIDES: usize = 50_000;

/// A call whose arguments have been evaluated.
pub struct Call<'a> {
    pub at: At<'a>,
    /// The last name of the callee.
    pub name: &'a str,
    pub arguments: Vec<Value<'a>>,
    spreads: bool,
}

impl<'a> Call<'a> {
    pub fn argument(&self, index: usize) -> Value<'a> {
        self.arguments.get(index).copied().unwrap_or(Value::Unknown)
    }

    /// The place of the last argument.
    pub fn last(&self) -> usize {
        self.arguments.len().saturating_sub(1)
    }

    /// Whether it may be one of a project's own ways to add a route.
    fn has_path_and_handler(&self) -> bool {
        self.arguments.iter().any(|it| it.text().starts_with('/'))
            && self
                .arguments
                .iter()
                .any(|it| matches!(it, Value::Function(..) | Value::Closure(..) | Value::Handler(_)))
    }

    fn node_of(&self, index: usize) -> Option<At<'a>> {
        if let Node::Call { arguments, .. } = self.at.node() { self.at.list(arguments).nth(index) } else { None }
    }
}

impl<'a> Machine<'_, '_, 'a> {
    pub fn call(&mut self, at: At<'a>, frame: FrameId) -> Value<'a> {
        let Node::Call { callee, arguments, spreads, .. } = at.node() else { return Value::Unknown };
        let (name, depth) = (at.0.unit.word(callee).map_or("", |word| at.0.text(word.name)), self.depth());
        let arguments = at.list(arguments).map(|argument| self.value(argument, frame).at_depth(depth)).collect();
        let (call, callee) = (Call { at, name, arguments, spreads }, at.with(callee));
        self.routers.source = at.0.address();
        let operand = self.checker.operand(callee);
        match (operand.mode, operand.ty.library_name()) {
            (Mode::Undeclared(_), _) => self.built_in(&call),
            (Mode::Type, Some((package, _))) if operand.target.is_none() => self.library_function(package, &call),
            (Mode::Type, _) => call.argument(0),
            _ if let Some(value) = self.library_method(callee, &call, frame) => value,
            _ => {
                let function = self.value(callee, frame);
                let result = self.invoke(function, &call);
                self.outcome(function, result, &call)
            }
        }
    }

    fn built_in(&mut self, call: &Call<'a>) -> Value<'a> {
        let mut entries = match (call.name, call.argument(0)) {
            ("append", Value::Object(list)) if self.has_steps_left() => self.objects[list].entries.clone(),
            ("append", Value::Unset) | ("new" | "make", _) => Vec::new(),
            _ => return Value::Unknown,
        };
        for &argument in call.arguments.iter().skip(1).filter(|_| call.name == "append") {
            match argument {
                Value::Object(more) if call.spreads => entries.extend(&self.objects[more].entries),
                _ => entries.push((Value::Unknown, if call.spreads { Value::Unknown } else { argument })),
            }
        }
        entries.iter_mut().zip(0..).for_each(|(entry, place)| entry.0 = Value::Number(place));
        let ty = self.checker.ty(call.at).without_pointer();
        self.new_object(ty, entries)
    }

    fn library_function(&mut self, package: &str, call: &Call<'a>) -> Value<'a> {
        if let Some(framework) =
            frameworks::ALL.iter().find(|it| it.import_path == package && it.constructors.contains(&call.name))
        {
            let router = self.routers.root(framework);
            self.routers.get(router).made_at = Some(call.at);
            return Value::Router(router);
        }
        let known = self.string_function(package, call.name, &call.arguments);
        let known = known.or_else(|| requests::function(self, package, call));
        let known = known.or_else(|| standard::function(self, package, call));
        known.unwrap_or_else(|| {
            self.run_closures_of(call);
            self.outcome(Value::Unknown, Value::Unknown, call)
        })
    }

    /// A method of a router, a client or a request. The value may be embedded, or behind an interface of the repository's.
    fn library_method(&mut self, callee: At<'a>, call: &Call<'a>, frame: FrameId) -> Option<Value<'a>> {
        let Node::Select(base, _) = callee.node() else { return None };
        let operand = self.checker.operand(callee);
        if operand.target.is_some_and(|it| it.at.0.file.is_some() && !matches!(it.at.node(), Node::Signature(_))) {
            return None;
        }
        let (mut receiver, mut ty) = (self.value(callee.with(base), frame), self.checker.ty(callee.with(base)));
        if let Mode::LibraryMember(&(owner, field)) = operand.mode {
            if !field.is_empty() {
                let embedded = self.checker.member(callee.0, ty, field);
                receiver = self.member(receiver, embedded, field);
            }
            ty = owner;
        }
        if !matches!(receiver, Value::Router(_)) && frameworks::of_type(ty).is_some() {
            receiver = self.unknown(ty, None, "");
        }
        requests::method(self, receiver, ty, call).or_else(|| {
            let Value::Router(router) = receiver else { return None };
            Some((self.routers.framework(router).apply)(self, router, call))
        })
    }

    /// Runs a function if what it does may matter.
    pub fn invoke(&mut self, function: Value<'a>, call: &Call<'a>) -> Value<'a> {
        let (at, receiver, frame) = match function {
            Value::Function(target, &receiver) => (target.at, receiver, None),
            Value::Closure(at, frame) => (at, Value::Unset, Some(frame)),
            _ => (call.at, Value::Unset, None),
        };
        if !self.should_enter(at, receiver, call) {
            self.run_closures_of(call);
            return Value::Unknown;
        }
        let frame = frame.unwrap_or_else(|| self.new_frame());
        self.calls.push((call.at, at));
        let result = self.run_function(at, frame, receiver, &call.arguments, call.spreads);
        self.calls.pop();
        result.at_depth(self.depth())
    }

    /// Calls a function that a router was given with one argument.
    pub fn call_back(&mut self, function: Value<'a>, argument: Value<'a>, call: &Call<'a>) {
        self.invoke(function, &Call { at: call.at, name: "", arguments: vec![argument], spreads: false });
    }

    fn should_enter(&mut self, function: At<'a>, receiver: Value<'a>, call: &Call<'a>) -> bool {
        let Node::Function { end, .. } = function.node() else { return false };
        let is_running = self.calls.iter().any(|&(_, entered)| entered == function);
        if is_running || self.calls.len() == DEEPEST_CALL || !self.has_steps_left() || function.0.file.is_none() {
            return false;
        }
        let is_short = end.0 - function.1.0 <= LONGEST_AIDE;
        let has_router = call.arguments.iter().chain([&receiver]).any(|&value| self.holds_router(value));
        let is_near = match self.goal {
            Goal::Routes if has_router || call.has_path_and_handler() || self.starts.contains_key(&function.key()) => {
                return true;
            }
            Goal::Routes => true,
            Goal::File { source, has_tests } => {
                let is_own = source.address() == function.0.address();
                let speaks_http =
                    is_short || function.0.imports.iter().any(|import| import.path.starts_with("net/http"));
                if has_tests && is_own && has_router
                    || speaks_http && call.arguments.iter().any(requests::is_part_of_one)
                {
                    return true;
                }
                has_tests && is_own
            }
        };
        let Some(signature) = function.0.unit.signature(function.1) else { return false };
        let Some(result) = function.list(signature.results).next() else { return false };
        is_short
            && self.calls.len() < DEEPEST_AIDE
            && self.steps < MOST_STEPS_FOR_AIDES
            && match self.checker.ty(result) {
                Ty::Basic(name) => name == "string",
                ty => is_near && ty.library_name().is_none_or(|(package, _)| frameworks::is_of_web(package)),
            }
    }

    fn holds_router(&self, value: Value) -> bool {
        match value {
            Value::Object(object) => {
                self.objects[object].entries.iter().any(|entry| matches!(entry.1, Value::Router(_)))
            }
            other => matches!(other, Value::Router(_)),
        }
    }

    /// Parameters for which there is no argument are not known.
    pub fn run_function(
        &mut self,
        at: At<'a>,
        frame: FrameId,
        receiver: Value<'a>,
        arguments: &[Value<'a>],
        spreads: bool,
    ) -> Value<'a> {
        let (Node::Function { end, .. }, Some(signature)) = (at.node(), at.0.unit.signature(at.1)) else {
            return Value::Unknown;
        };
        self.closures_run.insert(at.key());
        self.starts.entry(at.key()).and_modify(|is_reached| *is_reached = true);
        if signature.receiver != Id::MISSING {
            self.set(frame, signature.receiver, receiver);
        }
        let count = signature.parameters.1 as usize;
        for (index, parameter) in at.list(signature.parameters).enumerate() {
            let value = match arguments.get(index..).unwrap_or_default() {
                rest @ [_, ..] if signature.is_variadic && !spreads && index + 1 == count => {
                    self.new_object(Ty::Unknown, (0..).map(Value::Number).zip(rest.iter().copied()).collect())
                }
                [] | [Value::Unknown, ..] => {
                    let ty = self.checker.ty(parameter);
                    self.unknown(ty, None, "")
                }
                [value, ..] => *value,
            };
            self.set(frame, parameter.1, value);
        }
        at.list(signature.results).for_each(|result| self.set(frame, result.1, Value::Unset));
        let outer = std::mem::replace(&mut self.result, Value::Unset);
        self.run_nodes(at.with(at.1.next()), end, frame);
        match (std::mem::replace(&mut self.result, outer), at.list(signature.results).next()) {
            (Value::Unset, Some(named)) => self.value(named, frame),
            (result, _) => result,
        }
    }

    /// A function that is not entered may call the closures that it is given, as `t.Run` does.
    fn run_closures_of(&mut self, call: &Call<'a>) {
        for &argument in &call.arguments {
            // One that was only passed along is run at the end, so none runs inside itself.
            if let Value::Closure(closure, frame) = argument
                && closure.0.address() == call.at.0.address()
                && matches!(call.at.node(), Node::Call { arguments, .. } if call.at.0.unit[arguments].contains(&closure.1))
            {
                self.run_closure_if_relevant(closure, frame);
            }
        }
    }

    pub fn run_closure_if_relevant(&mut self, closure: At<'a>, frame: FrameId) {
        let Node::Function { end, .. } = closure.node() else { return };
        let nodes = closure.0.unit.nodes_in((closure.1, end));
        let is_relevant = match self.goal {
            Goal::Routes => super::may_route(closure.0.facts, closure.0.unit, nodes),
            Goal::File { source, .. } => source.address() == closure.0.address(),
        };
        if is_relevant {
            self.run_function(closure, frame, Value::Unset, &[], false);
        }
    }

    /// What a call gives, beyond what running it has shown. Middleware stands for the handler that it wraps.
    fn outcome(&mut self, function: Value<'a>, result: Value<'a>, call: &Call<'a>) -> Value<'a> {
        let ty = match self.checker.ty(call.at) {
            Ty::Tuple([first, ..]) => *first,
            ty => ty,
        };
        let is_handler = self.is_handler(ty);
        if !matches!(result, Value::Router(_)) && (is_handler || matches!(ty, Ty::Foreign | Ty::Unknown)) {
            let wrapped: Vec<usize> = (0..call.arguments.len()).filter(|&index| self.is_wrapped(call, index)).collect();
            if let [only] = wrapped[..] {
                return call.arguments[only];
            }
        }
        match (result, function) {
            (Value::Unknown | Value::Unset, _) if frameworks::of_type(ty).is_some() => self.unknown(ty, None, ""),
            // A test does not enter a function that may give a router.
            (Value::Unknown | Value::Unset, Value::Function(maker, _))
                if is_handler && self.is_left_unread(maker.at) =>
            {
                Value::Unknown
            }
            (Value::Unknown | Value::Unset, Value::Function(maker, _)) if is_handler => {
                self.checker.model.node(maker.at.0, maker.declaration).map_or(Value::Unknown, Value::Handler)
            }
            (Value::Unknown | Value::Unset, _) => Value::named(call.name),
            _ => result,
        }
    }

    fn is_left_unread(&self, At(source, _): At) -> bool {
        matches!(self.goal, Goal::File { source: own, .. } if own.address() != source.address())
            && super::may_route(source.facts, source.unit, &source.unit.nodes)
    }

    /// Whether an argument answers requests, and is not itself middleware.
    fn is_wrapped(&mut self, call: &Call<'a>, index: usize) -> bool {
        match (call.arguments[index], call.node_of(index)) {
            (Value::Router(_), _) => true,
            (Value::Function(..) | Value::Closure(..) | Value::Handler(_), Some(at)) => {
                let ty = self.checker.ty(at);
                let Ty::Shape(shape, bindings) = self.checker.underlying(ty) else { return true };
                let Some(signature) = shape.0.unit.signature(shape.1) else { return true };
                let parameters = self.checker.parts(shape, signature.parameters, bindings);
                let takes_no_request = !parameters.is_empty() && parameters.iter().all(|it| matches!(it, Ty::Basic(_)));
                !takes_no_request
                    && shape.list(signature.results).next().is_none_or(|result| {
                        let ty = self.checker.part(result, bindings);
                        !self.is_handler(ty)
                    })
            }
            _ => false,
        }
    }

    fn is_handler(&mut self, ty: Ty<'a>) -> bool {
        let is_library_handler = |ty: Ty| {
            ty.library_name()
                .is_some_and(|(package, name)| frameworks::is_of_web(package) && name.starts_with("Handler"))
        };
        is_library_handler(ty)
            || match self.checker.underlying(ty) {
                Ty::Shape(shape, _) => matches!(shape.node(), Node::Signature(_)),
                underlying => is_library_handler(underlying),
            }
    }

    /// The declaration whose code answers, if an argument is a handler.
    pub fn handler(&mut self, call: &Call<'a>, index: usize) -> Option<NodeId> {
        let model = self.checker.model;
        let ty = match call.argument(index) {
            Value::Function(target, _) => return model.node(target.at.0, target.declaration),
            Value::Closure(at, frame) => {
                return self.adapted_by(at, frame, DEEPEST_ADAPTER).or_else(|| model.node(at.0, at.0.unit.owner(at.1)));
            }
            Value::Handler(node) => return Some(node),
            Value::Object(object) => self.objects[object].ty,
            _ => self.checker.ty(call.node_of(index)?),
        };
        let method = self.checker.member(call.at.0, ty, "ServeHTTP").target?;
        model.node(method.at.0, method.declaration)
    }

    /// The one function that a closure has from the code around it, and calls.
    fn adapted_by(&mut self, closure: At<'a>, frame: FrameId, depth: usize) -> Option<NodeId> {
        let Node::Function { end, .. } = closure.node() else { return None };
        let (model, unit, mut found) = (self.checker.model, closure.0.unit, Vec::new());
        for node in unit.nodes_in((closure.1, end)) {
            let &Node::Call { mut callee, .. } = node else { continue };
            if let Node::Select(base, word) = unit[callee]
                && closure.0.text(word.name) == "ServeHTTP"
            {
                callee = base;
            }
            if callee < closure.1 && matches!(unit[callee], Node::Variable { .. }) {
                found.push(match self.value(closure.with(callee), frame) {
                    Value::Closure(inner, frame) if depth > 0 => self.adapted_by(inner, frame, depth - 1),
                    Value::Function(target, _) => model.node(target.at.0, target.declaration),
                    Value::Handler(node) => Some(node),
                    _ => None,
                });
            }
        }
        found.dedup();
        if let [only] = found[..] { only } else { None }
    }
}

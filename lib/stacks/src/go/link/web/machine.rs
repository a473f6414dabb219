//! Runs code once from top to bottom, taking every branch. Start at [`Machine::run`].

use forge_link::Fragment;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    frameworks::{self, standard},
    requests::{self, Made},
    routers::Routers,
    values::{Object, Value},
};
use crate::go::{
    link::{
        check::{Checker, Mode, Operand, Target},
        model::Source,
        types::{At, Ty},
    },
    parse::{Global, Id, Key, Node},
};

/// How many nodes one start may run before it follows no more calls and repeats no more loops.
const MOST_STEPS: usize = 200_000;
const DEEPEST_VALUE: usize = 100;

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Routes,
    /// What is written in one file.
    File {
        source: &'a Source<'a>,
        has_tests: bool,
    },
}

/// The variables of one call, by its place among the machine's frames. A closure has that of the code around it.
#[derive(Clone, Copy)]
pub struct FrameId(usize);

pub struct Machine<'m, 'c, 'a> {
    pub checker: &'m mut Checker<'c, 'a>,
    pub goal: Goal<'a>,
    pub routers: Routers<'a>,
    pub requests: Vec<Made<'a>>,
    pub objects: Vec<Object<'a>>,
    /// The calls that lead to the code that is running, each with the function that it entered.
    pub calls: Vec<(At<'a>, At<'a>)>,
    /// Each start by its node, with whether another has led to it.
    pub starts: FxHashMap<(usize, Id), bool>,
    /// What the function that is running has returned so far.
    pub result: Value<'a>,
    pub steps: usize,
    /// The closures that the present start has made, and those of them that have run.
    closures: Vec<(At<'a>, FrameId)>,
    pub closures_run: FxHashSet<(usize, Id)>,
    frames: Vec<FxHashMap<Id, Value<'a>>>,
    globals: FxHashMap<(usize, Id), Value<'a>>,
    /// Whether the value of a global is being worked out, which is the same for every start.
    is_in_global: bool,
    nesting: usize,
}

impl<'m, 'c, 'a> Machine<'m, 'c, 'a> {
    pub fn new(checker: &'m mut Checker<'c, 'a>, goal: Goal<'a>) -> Self {
        Self {
            checker,
            goal,
            routers: Routers::default(),
            requests: Vec::new(),
            objects: Vec::new(),
            calls: Vec::new(),
            starts: FxHashMap::default(),
            result: Value::Unset,
            steps: 0,
            closures: Vec::new(),
            closures_run: FxHashSet::default(),
            frames: Vec::new(),
            globals: FxHashMap::default(),
            is_in_global: false,
            nesting: 0,
        }
    }

    /// What a start adds on its own is dropped if another leads to it, since that knows its arguments.
    pub fn run(mut self, starts: &[(&'a Source<'a>, &'a Global)], fragment: &mut Fragment) {
        let key = |&(source, global): &(&'a Source<'a>, &'a Global)| At(source, global.node).key();
        self.starts = starts.iter().map(|start| (key(start), false)).collect();
        for (index, start @ &(source, global)) in starts.iter().enumerate() {
            if self.starts[&key(start)] && matches!(self.goal, Goal::Routes) {
                continue;
            }
            (self.routers.start, self.steps) = (Some(index), 0);
            self.closures_run.clear();
            let at = At(source, global.node);
            if matches!(at.node(), Node::Function { .. }) {
                let frame = self.new_frame();
                // A function that calls itself has not been led to by another.
                let was_reached = self.starts[&key(start)];
                self.run_function(at, frame, Value::Unknown, &[], false);
                self.starts.insert(key(start), was_reached);
            } else {
                self.global(at);
            }
            while let Some((closure, frame)) = self.closures.pop() {
                if !self.closures_run.contains(&closure.key()) {
                    self.run_closure_if_relevant(closure, frame);
                }
            }
        }
        let is_dropped: Vec<bool> = starts.iter().map(|start| self.starts[&key(start)]).collect();
        requests::report(&self, fragment);
        self.routers.report(self.checker.model, &is_dropped, self.goal, fragment);
    }

    pub fn depth(&self) -> usize {
        if self.is_in_global { usize::MAX } else { self.calls.len() }
    }

    /// The call to which a route or a request belongs: the one at which its path was written.
    pub fn site(&self, path: Value, call: At<'a>) -> At<'a> {
        match path {
            Value::Text(_, depth) => self.calls.get(depth).map_or(call, |&(site, _)| site),
            _ => call,
        }
    }

    pub fn has_steps_left(&self) -> bool {
        self.steps < MOST_STEPS
    }

    pub fn new_frame(&mut self) -> FrameId {
        self.frames.push(FxHashMap::default());
        FrameId(self.frames.len() - 1)
    }

    pub fn set(&mut self, frame: FrameId, id: Id, value: Value<'a>) {
        // Most values are unknown, as is any that a frame lacks.
        match value {
            Value::Unknown => self.frames[frame.0].remove(&id),
            _ => self.frames[frame.0].insert(id, value),
        };
    }

    pub fn new_object(&mut self, ty: Ty<'a>, entries: Vec<(Value<'a>, Value<'a>)>) -> Value<'a> {
        self.steps += entries.len();
        self.objects.push(Object { ty, entries });
        Value::Object(self.objects.len() - 1)
    }

    /// Runs the nodes from `at` up to `end`.
    pub fn run_nodes(&mut self, mut at: At<'a>, end: Id, frame: FrameId) {
        while at.1 < end {
            self.steps += 1;
            let next = self.run_node(at, frame).unwrap_or(at.1.next());
            at = at.with(next);
        }
    }

    /// Returns the node to go on with, if that is not the next.
    fn run_node(&mut self, at: At<'a>, frame: FrameId) -> Option<Id> {
        match at.node() {
            Node::Call { .. } => {
                let value = self.call(at, frame);
                self.set(frame, at.1, value);
            }
            Node::Variable { ty, value: Id::MISSING } => {
                // The zero value of a struct can be given fields.
                let ty = if ty == Id::MISSING { Ty::Unknown } else { self.checker.ty(at.with(ty)) };
                let is_struct = matches!(ty, Ty::Named(..))
                    && matches!(self.checker.underlying(ty), Ty::Shape(shape, _) if matches!(shape.node(), Node::Struct(_)));
                let value = if is_struct { self.new_object(ty, Vec::new()) } else { Value::Unset };
                self.set(frame, at.1, value);
            }
            Node::Variable { value, .. } => {
                let value = self.value(at.with(value), frame);
                self.set(frame, at.1, value);
            }
            Node::Literal(_) => {
                let ty = self.checker.ty(at).without_pointer();
                let object = self.new_object(ty, Vec::new());
                self.set(frame, at.1, object);
            }
            Node::Entry { literal, key, value } => self.add_entry(at.with(literal), key, value, frame),
            Node::Assign { target, value, is_conditional } => {
                let value = self.value(at.with(value), frame);
                self.assign(at.with(target), value, is_conditional, frame);
            }
            Node::Return(values) => {
                // Beside the first there is at most an error, as a rule.
                let value = at.list(values).next().map_or(Value::Unset, |first| self.value(first, frame));
                self.result = self.result.or(value);
            }
            Node::Loop { over, end } => {
                self.repeat(at, over, end, frame);
                return Some(end);
            }
            Node::Function { end, .. } => {
                self.closures.push((at, frame));
                return Some(end);
            }
            _ => {}
        }
        None
    }

    /// Runs the body of a loop for each entry of a known table, and otherwise once.
    fn repeat(&mut self, at: At<'a>, over: Id, end: Id, frame: FrameId) {
        let mut entries = match self.value(at.with(over), frame) {
            Value::Object(object) if self.has_steps_left() => self.objects[object].entries.clone(),
            _ => Vec::new(),
        };
        if entries.is_empty() {
            entries.push((Value::Unknown, Value::Unknown));
        }
        for (key, value) in entries {
            self.set(frame, at.1, Value::Tuple(self.checker.arena.alloc([key, value])));
            self.run_nodes(at.with(at.1.next()), end, frame);
            if !self.has_steps_left() {
                break;
            }
        }
    }

    fn add_entry(&mut self, literal: At<'a>, key: Key, value: Id, frame: FrameId) {
        let Value::Object(object) = self.value(literal, frame) else { return };
        let (value, ty) = (self.value(literal.with(value), frame), self.objects[object].ty);
        let key = match (key, self.checker.underlying(ty)) {
            (Key::Value(key) | Key::Shadowed(_, key), Ty::Map(_)) => self.value(literal.with(key), frame),
            (Key::Word(_), Ty::Map(_) | Ty::List(_)) | (Key::Value(_), _) => Value::Unknown,
            (Key::Word(word) | Key::Shadowed(word, _), _) => Value::Text(literal.0.text(word.name), 0),
            (Key::Place(place), Ty::Shape(shape, _)) if let Node::Struct(fields) = shape.node() => shape.0.unit[fields]
                .get(place as usize)
                .map_or(Value::Unknown, |it| Value::Text(shape.0.text(it.name), 0)),
            (Key::Place(place), _) => Value::Number(place as usize),
        };
        if let (Value::Text(field, _), Value::Router(router)) = (key, value)
            && let Some(target) = self.checker.member(literal.0, ty, field).target
        {
            self.routers.keep_in(target, router);
        }
        self.objects[object].entries.push((key, value));
    }

    fn assign(&mut self, target: At<'a>, value: Value<'a>, is_conditional: bool, frame: FrameId) {
        let settled = |former: Value<'a>| if is_conditional { former.or(value) } else { value };
        match target.node() {
            Node::Variable { .. } => {
                let former = self.value(target, frame);
                self.set(frame, target.1, settled(former));
            }
            Node::Name(word) | Node::Select(_, word) => {
                if let Value::Router(router) = value
                    && let Some(declared) = self.checker.operand(target).target
                {
                    self.routers.keep_in(declared, router);
                }
                if let Node::Select(base, _) = target.node()
                    && let Value::Object(object) = self.value(target.with(base), frame)
                {
                    let (key, entries) = (Value::Text(target.0.text(word.name), 0), &mut self.objects[object].entries);
                    match entries.iter_mut().find(|entry| entry.0.is_key(key)) {
                        Some(entry) => entry.1 = settled(entry.1),
                        None => entries.push((key, value)),
                    }
                }
            }
            _ => {}
        }
    }

    pub fn value(&mut self, at: At<'a>, frame: FrameId) -> Value<'a> {
        if self.nesting == DEEPEST_VALUE {
            return Value::Unknown;
        }
        self.nesting += 1;
        let value = self.evaluate(at, frame);
        self.nesting -= 1;
        value
    }

    fn evaluate(&mut self, at: At<'a>, frame: FrameId) -> Value<'a> {
        match at.node() {
            Node::Text(text) => Value::Text(at.0.text(text), self.depth()),
            Node::Number(number) => Value::Number(number.into()),
            Node::Call { .. } | Node::Variable { .. } | Node::Literal(_) | Node::Loop { .. } => {
                self.frames[frame.0].get(&at.1).copied().unwrap_or(Value::Unknown)
            }
            Node::Function { .. } => Value::Closure(at, frame),
            Node::Star(inner) | Node::Address(inner) | Node::Assert(inner, _) | Node::Nth(inner, 0) => {
                self.value(at.with(inner), frame)
            }
            Node::Each(repeated, index) => match self.value(at.with(repeated), frame) {
                Value::Tuple(pair) => pair[usize::from(index)],
                _ => Value::Unknown,
            },
            Node::Add(left, right) => {
                let (left, right) = (self.value(at.with(left), frame), self.value(at.with(right), frame));
                self.add(left, right)
            }
            Node::Index(base, arguments) => match (self.value(at.with(base), frame), at.list(arguments).next()) {
                (Value::Object(object), Some(key)) => {
                    let key = self.value(key, frame);
                    self.objects[object]
                        .entries
                        .iter()
                        .find(|entry| entry.0.is_key(key))
                        .map_or(Value::Unknown, |it| it.1)
                }
                (generic @ Value::Function(..), _) => generic,
                _ => Value::Unknown,
            },
            Node::Name(word) => {
                let operand = self.checker.operand(at);
                self.declared(operand, at.0.text(word.name))
            }
            Node::Select(base, word) => {
                let (operand, name) = (self.checker.operand(at), at.0.text(word.name));
                if matches!(self.checker.operand(at.with(base)).mode, Mode::Package(_)) {
                    return self.declared(operand, name);
                }
                let base = self.value(at.with(base), frame);
                self.member(base, operand, name)
            }
            _ => Value::Unknown,
        }
    }

    /// The value of what a package declares.
    fn declared(&mut self, operand: Operand<'a>, name: &str) -> Value<'a> {
        match (operand.target, operand.ty.library_name()) {
            (Some(target), _) if target.doubt.is_some() => Value::Unknown,
            (Some(target), _) if target.is_function => Value::Function(target, &Value::Unset),
            (Some(target), _) => match self.global(target.at) {
                Value::Unset | Value::Unknown => self.unknown(operand.ty, Some(target), name),
                value => value,
            },
            (None, Some(("net/http", name))) => standard::variable(self, name),
            (None, _) if name == "nil" => Value::Unset,
            (None, _) => Value::Unknown,
        }
    }

    /// The first value of a variable or constant at the top of a file.
    fn global(&mut self, at: At<'a>) -> Value<'a> {
        if let Some(&known) = self.globals.get(&at.key()) {
            return known;
        }
        let globals = &at.0.unit.globals;
        let found = globals.get(globals.partition_point(|global| global.node < at.1));
        let (Node::Variable { .. }, Some(global)) = (at.node(), found) else { return Value::Unknown };
        self.globals.insert(at.key(), Value::Unknown);
        let outer = (std::mem::replace(&mut self.is_in_global, true), self.routers.start.take());
        let frame = self.new_frame();
        self.run_nodes(at.with(global.extent.0), global.extent.1, frame);
        (self.is_in_global, self.routers.start) = outer;
        let value = self.value(at, frame);
        self.globals.insert(at.key(), value);
        value
    }

    /// The field or method of a value. `operand` is what the types say of it.
    pub fn member(&mut self, base: Value<'a>, operand: Operand<'a>, name: &'a str) -> Value<'a> {
        match (base, operand.target) {
            (_, Some(target)) if target.is_function => {
                // Of an interface's method, the one that this object has.
                let own = match base {
                    Value::Object(object) if !matches!(target.at.node(), Node::Function { .. }) => {
                        self.checker.member(target.at.0, self.objects[object].ty, name).target
                    }
                    _ => None,
                };
                Value::Function(own.unwrap_or(target), self.checker.arena.alloc(base))
            }
            (Value::Object(object), _) if let Some(value) = self.field(object, name, 0) => value,
            (Value::TestServer { is_stub }, _) if name == "URL" => requests::server_url(is_stub),
            _ => self.unknown(operand.ty, operand.target, name),
        }
    }

    fn field(&self, object: usize, name: &str, depth: usize) -> Option<Value<'a>> {
        const DEEPEST_EMBEDDING: usize = 3;
        let entries = &self.objects[object].entries;
        let own = entries.iter().find(|entry| entry.0.is_key(Value::Text(name, 0))).map(|entry| entry.1);
        let promoted = || {
            entries.iter().filter(|_| depth < DEEPEST_EMBEDDING).find_map(|&(key, value)| {
                let Value::Object(inner) = value else { return None };
                let Ty::Named(defined, _) = self.objects[inner].ty else { return None };
                let Node::Defined { name: type_name, .. } = defined.node() else { return None };
                key.is_key(Value::Text(defined.0.text(type_name), 0)).then(|| self.field(inner, name, depth + 1))?
            })
        };
        own.or_else(promoted).filter(|value| !matches!(value, Value::Unset | Value::Unknown))
    }

    /// A value of which only its type and name are known. A router in a field or a global is the one that any code keeps there.
    pub fn unknown(&mut self, ty: Ty<'a>, holder: Option<&Target<'a>>, name: &str) -> Value<'a> {
        match frameworks::of_type(ty) {
            Some((framework, is_group)) => Value::Router(self.routers.unknown(framework, is_group, holder)),
            None => Value::named(name),
        }
    }
}

//! Says what an expression or type means. Start at [`Evaluator::meaning`].
//!
//! It answers as the compiler does: a declared type comes before the value that was assigned. Where the literal
//! behind a name is wanted instead, see [`Evaluator::constant`].

mod branches;
mod calls;
mod configurations;
mod constants;
mod fields;
mod inference;
mod libraries;
mod members;
mod names;
mod narrowing;
mod texts;
mod types;
mod values;

use std::collections::hash_map::Entry;

use forge_parse::Str;
use forge_records::graph::FileId;
use rustc_hash::FxHashMap;

pub use self::{libraries::*, texts::Piece, values::*};
use super::{Program, frameworks, vue};
use crate::script::parse::{BindingId, CallId, Expr, ExprId, Exprs, Script};

/// How deep one question may lead, and how many steps it may take. Past either, the answer is unknown.
const DEEPEST: u32 = 300;
const MOST_STEPS: u32 = 20_000;
/// Each question that runs out of steps leaves fewer for the next, down to this, so that a file of such stays cheap.
const FEWEST_STEPS: u32 = 1_000;
/// A union of more is as good as unknown.
const MOST_OPTIONS: usize = 64;

/// Remembers its answers. Each file is linked with a new one, so what it gives at a cycle or at its limits does not
/// depend on which thread came first.
pub struct Evaluator<'p, 'a> {
    pub program: &'p Program<'p, 'a>,
    meanings: FxHashMap<(Scope, ExprId), Meaning<'a>>,
    frames: Pool<Frame<'a>>,
    /// What was inferred for a frame's type parameter.
    inferred: FxHashMap<u32, Value<'a>>,
    /// The conditional types whose branches led here, though it is not evident which of them holds.
    guesses: Vec<(FileId, ExprId)>,
    lists: Pool<Values<'a>>,
    libraries: Pool<Library<'a>>,
    /// Rises each time that a constant is read through a hook, which may have given a request another base.
    pub hooks_passed: u32,
    /// Likewise for a step that has given it another path.
    pub replacements_passed: u32,
    /// The calls whose returned texts are being worked out.
    open_calls: Vec<(FileId, CallId)>,
    depth: u32,
    steps: u32,
    allowed_steps: u32,
}

impl<'p, 'a> Evaluator<'p, 'a> {
    pub fn new(program: &'p Program<'p, 'a>) -> Self {
        let mut libraries = Pool::with_capacity(64);
        libraries.number(Library::Other);
        Self {
            program,
            meanings: FxHashMap::with_capacity_and_hasher(200, Default::default()),
            frames: Pool::with_capacity(0),
            inferred: FxHashMap::default(),
            guesses: Vec::new(),
            lists: Pool::with_capacity(0),
            libraries,
            hooks_passed: 0,
            replacements_passed: 0,
            open_calls: Vec::new(),
            depth: 0,
            steps: 0,
            allowed_steps: MOST_STEPS,
        }
    }

    #[inline]
    pub fn script(&self, scope: Scope) -> &'a Script {
        self.program.script(scope.file)
    }

    #[inline]
    pub fn name(&self, scope: Scope, name: Str) -> &'a str {
        self.program.text(scope.file, name)
    }

    #[inline]
    pub fn value(&mut self, scope: Scope, expr: ExprId) -> Value<'a> {
        self.meaning(scope, expr).value
    }

    pub fn meaning(&mut self, mut scope: Scope, expr: ExprId) -> Meaning<'a> {
        let script = self.script(scope);
        match script[expr] {
            Expr::Unknown => return Meaning::UNKNOWN,
            Expr::Nothing => return Value::Nothing.into(),
            Expr::Primitive | Expr::Predicate(..) => return Value::Primitive.into(),
            Expr::String(text) => return Value::String(self.name(scope, text)).into(),
            Expr::Number(number) => return Value::Number(number).into(),
            Expr::Boolean(flag) => return Value::Boolean(flag).into(),
            Expr::Regex(pattern) => return Value::Regex(self.name(scope, pattern)).into(),
            Expr::Joined(_) => return Value::Joined(scope, expr).into(),
            Expr::Object(_) => return Value::Object(scope, expr).into(),
            Expr::Array(_) => return Value::Array(scope, expr).into(),
            Expr::Instance(class) => return Value::Instance(scope, class).into(),
            Expr::Function(it) => return self.declared(Value::Function(scope, it)),
            Expr::Class(it) => return self.declared(Value::Class(scope, it)),
            Expr::Binding(binding) if script[binding].is_top_level => scope = Scope::of(scope.file),
            Expr::Unbound(_) => scope = Scope::of(scope.file),
            _ => {}
        }
        // While an answer is being worked out it reads as unknown, which ends cycles.
        match self.meanings.entry((scope, expr)) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(place) => _ = place.insert(Meaning::UNKNOWN),
        }
        let meaning = self.bounded(Meaning::UNKNOWN, |evaluator| evaluator.work_out(scope, expr));
        self.meanings.insert((scope, expr), meaning);
        meaning
    }

    fn work_out(&mut self, scope: Scope, expr: ExprId) -> Meaning<'a> {
        let script = self.script(scope);
        let value = match script[expr] {
            Expr::Binding(binding) => return self.binding(scope, binding),
            Expr::Unbound(name) => return self.unbound(scope.file, self.name(scope, name)),
            Expr::Import(import, name) => return self.imported(scope.file, import, self.name(scope, name)),
            Expr::Module(import) => return self.module(self.program.target(scope.file, import)),
            Expr::Member(object, name) => {
                let (object, name) = (self.value(scope, object), self.name(scope, name));
                return self.global_member(scope.file, object, name).unwrap_or_else(|| self.member(object, name));
            }
            Expr::Index(object, key) => {
                let (object, key) = (self.value(scope, object), self.value(scope, key));
                return self.index(object, key);
            }
            Expr::Narrowed(subject, guard) => {
                let subject = self.meaning(scope, subject);
                return Meaning { value: self.narrow(subject.value, scope, guard), ..subject };
            }
            Expr::Cast(value, annotation) => {
                let asserted = self.value(scope, annotation);
                // A cast changes how a function may be called, but not which function it is.
                let original = self.meaning(scope, value);
                let is_function = matches!(original.value, Value::Function(..) | Value::Class(..));
                return if is_function { Meaning { value: asserted, ..original } } else { asserted.into() };
            }
            Expr::Call(call) => {
                let result = self.result(scope, call);
                return self.declared(result);
            }
            Expr::Element(iterable) | Expr::Spread(iterable) => {
                let iterable = self.value(scope, iterable);
                self.element(iterable)
            }
            Expr::Await(promise) => {
                let promise = self.value(scope, promise);
                self.awaited(promise)
            }
            Expr::Promise(inner) => self.standard("Promise", Slot::Expr(scope, inner)),
            Expr::ArrayOf(element) => self.standard("Array", Slot::Expr(scope, element)),
            Expr::Super(class) => self.base_instance(scope, &script[class]),
            Expr::This(object) => {
                frameworks::this_of(self, scope, object).unwrap_or_else(|| self.this_of(scope, object))
            }
            Expr::Either(options) => {
                let options = self.values(scope, options);
                self.either(options)
            }
            Expr::All(parts) => {
                let parts = self.values(scope, parts);
                self.all(parts)
            }
            Expr::Type(name, arguments) => self.applied_type(scope, name, arguments),
            Expr::KeyOf(object) => {
                let object = self.value(scope, object);
                Value::Keys(self.list(Values::from_slice(&[object])))
            }
            Expr::Mapped(..) => Value::Mapped(scope, expr),
            Expr::Conditional(parts) => self.conditional(scope, expr, &script[parts]),
            _ => Value::Unknown,
        };
        value.into()
    }

    /// A function or class that has a body names its own declaration.
    fn declared(&self, value: Value<'a>) -> Meaning<'a> {
        let declaration = match value {
            Value::Function(scope, it) => self.program.node(scope.file, self.script(scope)[it].declaration),
            Value::Class(scope, it) => self.program.node(scope.file, self.script(scope)[it].declaration),
            _ => None,
        };
        Meaning::new(value, declaration)
    }

    /// Runs `step` unless the current question has gone too deep or on too long. Every recursion passes through here.
    pub fn bounded<T>(&mut self, otherwise: T, step: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == 0 && std::mem::take(&mut self.steps) > self.allowed_steps {
            self.allowed_steps = FEWEST_STEPS.max(self.allowed_steps * 7 / 8);
        }
        self.steps = self.steps.saturating_add(1);
        if self.depth == DEEPEST || self.steps > self.allowed_steps {
            return otherwise;
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    pub fn values(&mut self, scope: Scope, exprs: Exprs) -> Values<'a> {
        let mut values = Values::new();
        for &expr in &self.script(scope)[exprs] {
            let value = self.value(scope, expr);
            values.push(value);
        }
        values
    }

    /// The scope in which `binding`, which is of the same file, stands for `slot`.
    pub fn bind(&mut self, scope: Scope, binding: BindingId, slot: Slot<'a>) -> Scope {
        Scope { frame: self.frames.number(Frame { outer: scope.frame, binding, slot }) + 1, ..scope }
    }

    /// The number of the frame that binds `binding`.
    fn frame_of(&self, scope: Scope, binding: BindingId) -> Option<u32> {
        let mut frames = std::iter::successors(scope.frame.checked_sub(1), |&it| self.frames[it].outer.checked_sub(1));
        frames.find(|&frame| self.frames[frame].binding == binding)
    }

    fn list(&mut self, values: Values<'a>) -> ListId {
        ListId(self.lists.number(values))
    }

    /// The values of an `Either` or `All`.
    pub fn parts(&self, list: ListId) -> Values<'a> {
        self.lists[list.0].clone()
    }

    /// The options of a union, or else the value itself.
    pub fn options(&self, value: Value<'a>) -> Values<'a> {
        if let Value::Either(options) = value { self.parts(options) } else { Values::from_slice(&[value]) }
    }

    /// The union of the options. Nothing is left out of it, as a use of `null` reaches no code.
    pub fn either(&mut self, options: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut distinct = Values::new();
        for option in options.into_iter().flat_map(|option| self.options(option)) {
            if option != Value::Nothing && !distinct.contains(&option) {
                if distinct.len() == MOST_OPTIONS {
                    return if distinct.iter().all(|&it| self.is_external(it)) {
                        Value::Primitive
                    } else {
                        Value::Unknown
                    };
                }
                distinct.push(option);
            }
        }
        match distinct[..] {
            [] => Value::Nothing,
            [only] => only,
            _ => Value::Either(self.list(distinct)),
        }
    }

    /// The value that has the members of all the parts.
    pub fn all(&mut self, parts: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut flat = Values::new();
        for part in parts {
            match part {
                Value::All(inner) => flat.extend(self.parts(inner)),
                _ => flat.push(part),
            }
            flat.truncate(MOST_OPTIONS);
        }
        flat.dedup();
        match flat[..] {
            [] => Value::Unknown,
            [only] => only,
            _ => Value::All(self.list(flat)),
        }
    }

    /// The union of what `map` gives for each option.
    fn map_options(&mut self, options: ListId, mut map: impl FnMut(&mut Self, Value<'a>) -> Value<'a>) -> Value<'a> {
        let mapped: Values = self.parts(options).into_iter().map(|option| map(self, option)).collect();
        self.either(mapped)
    }
}

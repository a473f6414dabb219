//! What the fields of one instance hold, given the arguments of its constructor and of each `super(…)` above that.
//! Start at [`Evaluator::field`].

use super::{constants::MOST_ASSIGNMENTS, *};
use crate::script::parse::{BindingId, CallId, CallKind, Class, Expr, ExprId, FunctionId, Member, MemberKind};

const MOST_BASES: usize = 8;
/// `super(…)` is among the first calls of its constructor.
const MOST_EARLIER_CALLS: usize = 32;

impl<'a> Evaluator<'_, 'a> {
    /// The instance that the `new` at `expr` makes. Its `this` stands for that expression, which has the arguments.
    pub(super) fn constructed(&mut self, scope: Scope, expr: ExprId) -> Option<Value<'a>> {
        let Value::Instance(home, class) = self.value(scope, expr) else { return None };
        let this = self.script(home)[class].this;
        (home.file != self.program.prelude)
            .then(|| Value::Instance(self.bind(home, this, Slot::Expr(scope, expr)), class))
    }

    /// The constant that the nearest class with the member gives it. A method comes in a scope that knows the instance.
    pub(super) fn field(&mut self, instance: Value<'a>, name: &'a str) -> Option<Value<'a>> {
        let Value::Instance(mut scope, mut id) = instance else { return None };
        let mut construction = self.construction(scope, self.script(scope)[id].this);
        for distance in 0..MOST_BASES {
            let class = &self.script(scope)[id];
            if class.is_interface || scope.file == self.program.prelude {
                return None;
            }
            let is_read = |member: &&Member| !member.is_static && member.kind != MemberKind::Setter;
            let member = self.named_members(scope, class.members, name).into_iter().find(is_read);
            if member.is_none() && !class.base.is_some() {
                return None;
            }
            let mut inside = scope;
            if distance > 0 {
                inside = self.bind(inside, class.this, Slot::Value(instance));
            }
            let constructor = self.own_constructor(scope, class);
            if let Some((constructor, (caller, call))) = constructor.zip(construction) {
                inside = self.called_with(inside, constructor, caller, call);
            }
            if let Some(value) = member.and_then(|member| self.member_constant(inside, class, constructor, member)) {
                return Some(value).filter(|&value| value != Value::Unknown);
            }
            if let Some(constructor) = constructor {
                construction = self.super_call(scope, class, constructor).map(|call| (inside, call));
            }
            let Value::Class(base_scope, base) = self.value(scope, class.base) else { return None };
            (scope, id) = (base_scope, base);
        }
        None
    }

    /// Whether `this.name` keeps its first value. That is only asked of an instance whose class is known.
    pub(super) fn is_fixed(&self, scope: Scope, this: BindingId, name: Str) -> bool {
        let script = self.script(scope);
        let Expr::Instance(class) = script[script[this].value] else { return false };
        let first = self.named_members(scope, script[class].members, self.name(scope, name)).first().map(|it| it.value);
        self.frame_of(scope, this).is_some()
            && script.assignments.len() <= MOST_ASSIGNMENTS
            && !first.is_some_and(|first| matches!(script[first], Expr::Number(_)))
            && self.assigned_to(scope, this, name).all(|value| Some(value) == first)
            && self.assigned_to(scope, this, name).count() < 2
    }

    fn construction(&self, scope: Scope, this: BindingId) -> Option<(Scope, CallId)> {
        let Slot::Expr(scope, expr) = self.frames[self.frame_of(scope, this)?].slot else { return None };
        if let Expr::Call(call) = self.script(scope)[expr] { Some((scope, call)) } else { None }
    }

    fn own_constructor(&self, scope: Scope, class: &Class) -> Option<FunctionId> {
        let named = self.named_members(scope, class.members, "constructor");
        if let Expr::Function(function) = self.script(scope)[named.first()?.value] { Some(function) } else { None }
    }

    fn super_call(&self, scope: Scope, class: &Class, constructor: FunctionId) -> Option<CallId> {
        let script = self.script(scope);
        let owner = script[constructor].declaration?;
        let start = self.program.repository.facts(scope.file)[owner].location.start_line;
        let first = script.calls.partition_point(|call| call.location().end_line < start);
        let is_super = |&call: &CallId| {
            (script[call].kind, script[call].callee, script[call].owner) == (CallKind::New, class.base, Some(owner))
        };
        script.call_ids().skip(first).take(MOST_EARLIER_CALLS).find(is_super)
    }

    /// `None` if the class only declares the member.
    fn member_constant(
        &mut self,
        scope: Scope,
        class: &Class,
        constructor: Option<FunctionId>,
        member: &Member,
    ) -> Option<Value<'a>> {
        let script = self.script(scope);
        // In `constructor(private path: string)` the parameter is the field.
        let mut parameters = constructor.into_iter().flat_map(|it| script[it].parameters.ids());
        if let Some(parameter) =
            parameters.find(|&it| (script[it].name, script[it].value) == (member.name, member.value))
            && let Some(frame) = self.frame_of(scope, parameter)
            && let Slot::Expr(scope, argument) = self.frames[frame].slot
        {
            return Some(self.constant(scope, argument));
        }
        let value = match (member.kind, script[member.value]) {
            (MemberKind::Getter, Expr::Function(getter)) => match script[script[getter].returned] {
                [returned] => returned,
                _ => ExprId::UNKNOWN,
            },
            // An empty text only holds the place for what is assigned.
            (_, Expr::String(text)) if self.name(scope, text).is_empty() => {
                let mut assigned = self.assigned_to(scope, class.this, member.name);
                assigned.next().map_or(member.value, |only| assigned.next().map_or(only, |_| ExprId::PRIMITIVE))
            }
            _ => member.value,
        };
        value.is_some().then(|| self.constant(scope, value))
    }

    fn assigned_to(&self, scope: Scope, this: BindingId, name: Str) -> impl Iterator<Item = ExprId> + use<'a> {
        let script = self.script(scope);
        let is_field = move |target: ExprId| matches!(script[target], Expr::Member(object, it) if it == name && script[object] == Expr::Binding(this));
        script.assignments.iter().take(MOST_ASSIGNMENTS).filter(move |it| is_field(it.0)).map(|it| it.1)
    }
}

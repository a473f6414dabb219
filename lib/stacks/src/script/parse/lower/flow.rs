//! What a reassigned variable holds at each place where it is read, if that may be a URL.
//!
//! Only a variable that no other function writes to is followed. Where the way is not clear, as in a loop, nothing is
//! said of it, and the linker takes all that is ever assigned.

use oxc_ast::ast::{self, AssignmentOperator, Statement};
use oxc_semantic::ScopeId;
use oxc_span::GetSpan;

use super::*;

/// Each branch copies what they hold.
const MOST_FOLLOWED: usize = 16;
/// Each read may lead back through all the writes before it.
const MOST_WRITES: usize = 32;

#[derive(Default)]
pub(super) struct Flow {
    /// The variables in scope, in the order of their declarations.
    followed: Vec<Followed>,
    pub now: State,
    /// The states at the `break`s of the open `switch` statements.
    pub broken: Vec<State>,
    /// Where the latest statement starts. An assignment that starts there is sure to run.
    statement: u32,
}

struct Followed {
    binding: BindingId,
    /// How many of its assignments are still to come in the source.
    writes_left: usize,
    /// Whether it was given a string or a template. No rows are spent on any other variable.
    is_text: bool,
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// For each followed variable.
    held: Vec<Held>,
    pub is_unreachable: bool,
}

#[derive(Clone, Copy, Default)]
struct Held {
    /// `NONE` if it is not known.
    value: ExprId,
    /// Whether a query has been added, so that what is added next leaves the path as it is.
    has_query: bool,
}

impl Flow {
    /// Notes that a statement is about to be lowered.
    pub fn enter(&mut self, statement: &Statement) {
        self.statement = statement.span().start;
        if matches!(statement, Statement::BreakStatement(it) if it.label.is_none()) {
            self.broken.push(self.now.clone());
        }
    }

    /// To be asked before the assignment's parts are lowered, since those may hold statements.
    pub fn always_runs(&self, assignment: &ast::AssignmentExpression) -> bool {
        assignment.span.start == self.statement && !assignment.operator.is_logical()
    }

    pub fn count(&self) -> usize {
        self.followed.len()
    }

    /// Keeps the first `count` variables, as at the end of a block.
    pub fn keep(&mut self, count: usize) {
        self.followed.truncate(count);
        self.now.held.resize(self.followed.len(), Held::default());
    }

    /// Goes on from another state, and gives the one that was reached.
    pub fn resume(&mut self, state: State) -> State {
        let reached = mem::replace(&mut self.now, state);
        self.keep(self.count());
        reached
    }

    pub fn forget_all(&mut self) {
        self.now.held.fill(Held::default());
    }

    fn place(&self, variable: Expr) -> Option<usize> {
        let Expr::Binding(binding) = variable else { return None };
        self.followed.iter().position(|it| it.binding == binding)
    }
}

impl Lowerer<'_, '_> {
    /// Starts to follow a variable that has just been declared, if it is reassigned and could hold a URL.
    pub(super) fn follow(&mut self, name: &BindingIdentifier, binding: BindingId, value: ExprId) {
        if let Some(place) = self.flow.place(Expr::Binding(binding)) {
            self.flow.now.held[place] = Held { value, has_query: false };
            return;
        }
        let may_be_text = !value.is_some()
            || self.is_text(value)
            || matches!(self.script[value], Expr::Nothing | Expr::Binding(_) | Expr::Member(..));
        let is_wanted =
            self.script[binding].kind == BindingKind::Reassigned && may_be_text && self.flow.count() < MOST_FOLLOWED;
        let Some(symbol) = name.symbol_id.get().filter(|_| is_wanted) else { return };
        let scoping = &self.scoping;
        let function = |scope: ScopeId| scoping.scope_ancestors(scope).find(|&it| scoping.scope_flags(it).is_var());
        let writes = || scoping.get_resolved_references(symbol).filter(|reference| reference.is_write());
        let home = function(scoping.symbol_scope_id(symbol));
        let writes_left = writes().count();
        if writes_left <= MOST_WRITES && writes().all(|write| function(write.scope_id()) == home) {
            self.flow.followed.push(Followed { binding, writes_left, is_text: self.is_text(value) });
            self.flow.now.held.push(Held { value: value.or(ExprId::NOTHING), has_query: false });
        }
    }

    /// Notes an assignment to `target`, whose right side is `value`.
    pub(super) fn note_write(&mut self, it: &ast::AssignmentExpression, target: ExprId, value: ExprId, is_sure: bool) {
        let Some(place) = self.flow.place(self.script[target]) else { return };
        let (before, is_text) = (self.flow.now.held[place], self.flow.followed[place].is_text || self.is_text(value));
        let followed = &mut self.flow.followed[place];
        (followed.writes_left, followed.is_text) = (followed.writes_left.saturating_sub(1), is_text);
        let after = match it.operator {
            AssignmentOperator::Addition if before.has_query || self.adds_query(it) => {
                Held { has_query: true, ..before }
            }
            AssignmentOperator::Addition if is_text && before.value.is_some() => {
                Held { value: self.joined(&[before.value, value]), has_query: false }
            }
            operator if operator.is_assign() || operator.is_logical() => Held { value, has_query: false },
            _ => Held::default(),
        };
        self.flow.now.held[place] = if is_sure { after } else { self.either_held(place, before, after) };
    }

    /// Whether `+=` adds a query to a URL, which leaves its path as it was.
    pub(super) fn adds_query(&self, it: &ast::AssignmentExpression) -> bool {
        self.text(it.right.span()).trim_start_matches(['\'', '"', '`']).starts_with(['?', '&'])
    }

    /// `read`, which is the narrowed form of `written`, with what that holds here.
    pub(super) fn with_held(&mut self, written: ExprId, read: ExprId) -> ExprId {
        let place = self.flow.place(self.script[written]).filter(|&place| self.flow.followed[place].is_text);
        match place.map(|place| self.flow.now.held[place].value).filter(|value| value.is_some()) {
            Some(value) => self.share(Expr::Narrowed(read, Guard(Condition::Holds(value), true))),
            None => read,
        }
    }

    /// Goes on from a place that control also reaches in the `other` state.
    pub(super) fn meet(&mut self, other: State) {
        if self.flow.now.is_unreachable {
            self.flow.resume(other);
        } else if !other.is_unreachable {
            for place in 0..self.flow.count() {
                let theirs = other.held.get(place).copied().unwrap_or_default();
                self.flow.now.held[place] = self.either_held(place, self.flow.now.held[place], theirs);
            }
        }
    }

    /// Like [`Self::meet`], where `test` holds in the `other` state and fails in this one.
    pub(super) fn meet_branches(&mut self, mut other: State, test: Option<Guard>) {
        if let Some(Guard(condition, holds)) = test.filter(|_| !other.is_unreachable && !self.flow.now.is_unreachable) {
            for place in 0..self.flow.count().min(other.held.len()) {
                let (ours, theirs) = (self.flow.now.held[place].value, other.held[place].value);
                if self.flow.followed[place].is_text && ours != theirs && ours.is_some() && theirs.is_some() {
                    other.held[place].value = self.share(Expr::Narrowed(theirs, Guard(condition, holds)));
                    self.flow.now.held[place].value = self.share(Expr::Narrowed(ours, Guard(condition, !holds)));
                }
            }
        }
        self.meet(other);
    }

    /// Lowers a loop or a function, which may run at any later time and more than once.
    pub(super) fn repeatedly<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let breaks = self.flow.broken.len();
        let result = self.in_part(|lowerer| {
            let Flow { followed, now, .. } = &mut lowerer.flow;
            for (_, held) in followed.iter().zip(&mut now.held).filter(|(it, _)| it.writes_left > 0) {
                *held = Held::default();
            }
            lower(lowerer)
        });
        self.flow.broken.truncate(breaks);
        result
    }

    /// Lowers code that may be left at any point, such as a `try` block. What it writes is not known after it.
    pub(super) fn in_part<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let writes_left: Vec<usize> = self.flow.followed.iter().map(|it| it.writes_left).collect();
        let mut before = self.flow.now.clone();
        self.flow.now.is_unreachable = false;
        let result = lower(self);
        self.flow.keep(writes_left.len());
        for ((followed, left), held) in self.flow.followed.iter().zip(writes_left).zip(&mut before.held) {
            if followed.writes_left != left {
                *held = Held::default();
            }
        }
        self.flow.now = before;
        result
    }

    fn either_held(&mut self, place: usize, one: Held, other: Held) -> Held {
        let is_known = one.value.is_some() && other.value.is_some();
        let is_wanted = is_known && (self.flow.followed[place].is_text || one.value == other.value);
        let value = if is_wanted { self.combine(Expr::Either, &[one.value, other.value]) } else { ExprId::NONE };
        Held { value, has_query: one.has_query || other.has_query }
    }

    pub(super) fn is_text(&self, value: ExprId) -> bool {
        let bare = |mut value| {
            while let Expr::Narrowed(inner, Guard(condition, _)) = self.script[value]
                && condition.is_of_branch()
            {
                value = inner;
            }
            self.script[value]
        };
        let is_written = |&value: &ExprId| {
            matches!(bare(value), Expr::String(_) | Expr::Joined(_) | Expr::Narrowed(_, Guard(Condition::Holds(_), _)))
        };
        is_written(&value)
            || matches!(bare(value), Expr::Either(options) if self.script[options].iter().any(is_written))
    }
}

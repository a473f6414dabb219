//! What each name stands for at the code that is being read, and how branches change that.

use std::mem;

use forge_parse::{DeclarationId, Str};
use ruff_python_ast as ast;
use rustc_hash::FxHashMap;

use super::{
    Reader,
    ir::{Expr, ExprId, FunctionId, Member},
};

pub struct Scope<'t> {
    pub kind: Kind,
    current: FxHashMap<Key, ExprId>,
    /// What each change of `current` replaced, so that a branch can be undone.
    trail: Vec<(Key, Option<ExprId>)>,
    /// What each name may stand for at any time, as an inner function sees it.
    ever: FxHashMap<Str, ExprId>,
    /// For each name with an annotation, something that has its type.
    pub declared: FxHashMap<Str, ExprId>,
    pub variables: FxHashMap<Str, DeclarationId>,
    /// Those that a `global` statement names.
    pub globals: Vec<Str>,
    /// Whether the way has ended, as it does at `return` or `break`.
    pub has_ended: bool,
    /// What the branches that ended had assigned. The loop around them may go on with it.
    abandoned: Changes,
    /// Inner functions are read last, since they may use names that are bound after them.
    pub deferred: Vec<(&'t ast::StmtFunctionDef, FunctionId)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Module,
    Class,
    Function(FunctionId),
}

/// What can be assigned to, or found to be of a class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Name(Str),
    /// An attribute, or a name of an outer scope.
    Value(ExprId),
}

/// Those of one branch are sorted.
pub type Changes = Vec<(Key, ExprId)>;

impl Scope<'_> {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            current: FxHashMap::default(),
            trail: Vec::new(),
            ever: FxHashMap::default(),
            declared: FxHashMap::default(),
            variables: FxHashMap::default(),
            globals: Vec::new(),
            has_ended: false,
            abandoned: Vec::new(),
            deferred: Vec::new(),
        }
    }

    pub fn get(&self, key: Key) -> Option<ExprId> {
        let otherwise = || match key {
            Key::Name(name) => self.ever.get(&name).copied(),
            Key::Value(value) => Some(value),
        };
        self.current.get(&key).copied().or_else(otherwise)
    }

    pub fn set(&mut self, key: Key, value: ExprId) {
        self.trail.push((key, self.current.insert(key, value)));
    }
}

impl<'t> Reader<'_, '_, 't> {
    pub(super) fn scope(&mut self) -> &mut Scope<'t> {
        self.scopes.last_mut().expect("the module's scope is left last")
    }

    /// Gives what the names of the scope stand for at its end.
    pub(super) fn leave_scope(&mut self) -> Vec<Member> {
        let scope = self.scopes.pop().expect("each scope is left once");
        let member = |&name: &Str| Some(Member { name, value: scope.get(Key::Name(name))? });
        scope.ever.keys().filter_map(member).collect()
    }

    /// The key under which what is found out about a name is noted.
    pub(super) fn key_of(&mut self, name: Str) -> Key {
        if self.scope().get(Key::Name(name)).is_some() {
            return Key::Name(name);
        }
        let mut is_later = false;
        for pair in self.scopes.windows(2).rev() {
            let (outer, inner) = (&pair[0], &pair[1]);
            is_later |= inner.kind != Kind::Class;
            let found = match outer.kind {
                Kind::Class => None,
                _ if !is_later => outer.get(Key::Name(name)),
                Kind::Module => None,
                Kind::Function(_) => outer.ever.get(&name).copied(),
            };
            if inner.globals.contains(&name) {
                break;
            } else if let Some(value) = found {
                return Key::Value(value);
            }
        }
        let parameter = self.type_parameters.iter().rfind(|it| it.name == name).map(|it| it.value);
        Key::Value(parameter.unwrap_or_else(|| self.add_shared(Expr::Global(name))))
    }

    pub(super) fn bind(&mut self, name: Str, mut value: ExprId) {
        // What is later found out about the name must not hold for everything else that is unknown.
        if value <= ExprId::PLAIN {
            value = self.add(self.module[value]);
        }
        let scope = self.scope();
        scope.set(Key::Name(name), value);
        let (declared, before) = (scope.declared.get(&name).copied(), scope.ever.get(&name).copied());
        let ever = match (scope.kind, declared, before) {
            (Kind::Function(_), Some(declared), _) => declared,
            (Kind::Function(_), None, Some(before)) => self.either(before, value),
            _ => value,
        };
        self.scope().ever.insert(name, ever);
    }

    /// Reads code whose bindings do not outlast it, and gives them.
    pub(super) fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Changes) {
        let start = self.scope().trail.len();
        let result = work(self);
        let Scope { trail, current, .. } = self.scope();
        let mut changes = Changes::new();
        for (key, before) in trail.drain(start..).rev() {
            let after = match before {
                Some(before) => current.insert(key, before),
                None => current.remove(&key),
            };
            changes.extend(after.map(|after| (key, after)));
        }
        // The last change of each key comes first, and the sort keeps it so.
        changes.sort_by_key(|&(key, _)| key);
        changes.dedup_by_key(|&mut (key, _)| key);
        (result, changes)
    }

    /// Reads one of several ways. `None` if it does not come to where they meet.
    pub(super) fn branch(&mut self, work: impl FnOnce(&mut Self)) -> Option<Changes> {
        let had_ended = mem::replace(&mut self.scope().has_ended, false);
        let ((), changes) = self.apart(work);
        if mem::replace(&mut self.scope().has_ended, had_ended) {
            self.scope().abandoned.extend(changes);
            return None;
        }
        Some(changes)
    }

    pub(super) fn merge(&mut self, branches: Vec<Option<Changes>>) {
        let branches: Vec<Changes> = branches.into_iter().flatten().collect();
        self.scope().has_ended |= branches.is_empty();
        let mut all = branches.concat();
        all.sort_by_key(|&(key, _)| key);
        for of_key in all.chunk_by(|one, next| one.0 == next.0) {
            let key = of_key[0].0;
            let before = self.scope().current.get(&key).copied();
            let before = if let Key::Value(value) = key { before.or(Some(value)) } else { before };
            let values = of_key.iter().map(|&(_, value)| value);
            if branches.len() > 1 && values.clone().all(|value| self.only_narrows(value, before)) {
                continue;
            }
            let kept = before.filter(|_| of_key.len() < branches.len()).unwrap_or(ExprId::NONE);
            let merged = values.fold(kept, |merged, value| self.either(merged, value));
            self.scope().set(key, merged);
        }
    }

    /// Reads the body of a loop, which may run any number of times.
    pub(super) fn repeat(&mut self, body: impl FnOnce(&mut Self)) {
        let start = self.scope().abandoned.len();
        let mut changes = self.branch(body).unwrap_or_default();
        changes.extend(self.scope().abandoned.split_off(start));
        for (key, value) in changes {
            let before = self.scope().get(key);
            if self.only_narrows(value, before) {
                continue;
            }
            match before {
                // In the next round, the body sees this value where it saw `None`.
                Some(before) if before != ExprId::NONE && self.module[before] == Expr::None => {
                    self.module.exprs[before.0 as usize] = Expr::Either(ExprId::NONE, value);
                }
                _ => {
                    let merged = self.either(before.unwrap_or(ExprId::NONE), value);
                    self.scope().set(key, merged);
                }
            }
        }
    }

    /// Whether `value` is `before`, or that with more known of its class.
    fn only_narrows(&self, mut value: ExprId, before: Option<ExprId>) -> bool {
        const LONGEST_CHAIN: usize = 64;
        for _ in 0..LONGEST_CHAIN {
            match self.module[value] {
                _ if Some(value) == before => return true,
                Expr::Narrowed(inner, ..) => value = inner,
                _ => break,
            }
        }
        false
    }
}

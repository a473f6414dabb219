//! Lowers conditions, and finds what `isinstance` shows in the code that they guard.

use ruff_python_ast::{self as ast, BoolOp, UnaryOp};

use super::{
    Reader,
    ir::{Expr, ExprId},
    scopes::{Changes, Key},
    syntax,
};

/// What a condition shows of the classes of values.
#[derive(Default)]
pub struct Findings {
    pub if_true: Changes,
    pub if_false: Changes,
}

impl Findings {
    /// So many are carried from one clause or operand to the next.
    pub const MOST: usize = 8;
}

impl Reader<'_, '_, '_> {
    /// Gives the condition's value too.
    pub(super) fn condition(&mut self, test: &ast::Expr) -> (ExprId, Findings) {
        match test {
            ast::Expr::UnaryOp(it) => {
                let (_, Findings { if_true, if_false }) = self.condition(&it.operand);
                let negated = Findings { if_true: if_false, if_false: if_true };
                (ExprId::UNKNOWN, if it.op == UnaryOp::Not { negated } else { Findings::default() })
            }
            ast::Expr::BoolOp(it) => self.chain(it),
            _ => {
                let value = self.expression(test);
                (value, self.instance_test(test, value).unwrap_or_default())
            }
        }
    }

    /// Each operand is read knowing that those before it did not decide the result.
    fn chain(&mut self, it: &ast::ExprBoolOp) -> (ExprId, Findings) {
        let (mut value, mut undecided) = (ExprId::NONE, Changes::new());
        for operand in &it.values {
            let (own, findings) = self.assuming(&undecided, |reader| reader.condition(operand));
            value = if it.op == BoolOp::And { own } else { self.either(value, own) };
            undecided.extend(if it.op == BoolOp::And { findings.if_true } else { findings.if_false });
            undecided.truncate(Findings::MOST);
        }
        match it.op {
            BoolOp::And => (value, Findings { if_true: undecided, if_false: Changes::new() }),
            BoolOp::Or => (value, Findings { if_true: Changes::new(), if_false: undecided }),
        }
    }

    /// Reads an expression under assumptions. What it binds itself, as `:=` does, outlasts them.
    pub(super) fn assuming<T>(&mut self, assumed: &[(Key, ExprId)], work: impl FnOnce(&mut Self) -> T) -> T {
        if assumed.is_empty() {
            return work(self);
        }
        let (result, mut changes) = self.apart(|reader| {
            reader.assume(assumed);
            work(reader)
        });
        changes.retain(|change| !assumed.contains(change));
        self.assume(&changes);
        result
    }

    pub(super) fn assume(&mut self, changes: &[(Key, ExprId)]) {
        for &(key, value) in changes {
            self.scope().set(key, value);
        }
    }

    fn instance_test(&mut self, test: &ast::Expr, lowered: ExprId) -> Option<Findings> {
        let (ast::Expr::Call(written), Expr::Call(call)) = (test, self.module[lowered]) else { return None };
        let &[value, classes] = &self.module[self.module[call].arguments] else { return None };
        let subject = written.arguments.args.first().filter(|_| syntax::last_name(&written.func) == "isinstance")?;
        let key = self.key_of_expression(subject)?;
        let [if_true, if_false] = [true, false].map(|is| vec![(key, self.add(Expr::Narrowed(value, classes, is)))]);
        Some(Findings { if_true, if_false })
    }

    /// For a name, or a chain of attributes of one, that has been lowered.
    pub(super) fn key_of_expression(&mut self, expr: &ast::Expr) -> Option<Key> {
        match expr {
            ast::Expr::Name(it) => {
                let name = self.name(it.id.as_str());
                Some(self.key_of(name))
            }
            ast::Expr::Named(it) => self.key_of_expression(&it.target),
            ast::Expr::Attribute(it) => {
                let holder = self.key_of_expression(&it.value)?;
                let attribute = Expr::Attribute(self.scope().get(holder)?, self.name(it.attr.as_str()));
                self.shared.get(&attribute).map(|&attribute| Key::Value(attribute))
            }
            _ => None,
        }
    }
}

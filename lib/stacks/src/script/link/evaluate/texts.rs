//! Folds strings that are put together from parts. Start at [`Evaluator::pieces`].

use forge_link::http::Method;

use super::*;
use crate::script::parse::{BindingKind, CallId, Expr, ExprId};

/// Longer texts are cut off with an unknown piece.
const MOST_PIECES: usize = 64;

/// A part of a folded string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// Whatever is not a string that is known, such as a number, a union, or the library value `process.env.HOST`.
    Value(Value<'a>),
}

impl<'a> Evaluator<'_, 'a> {
    /// Folds templates, sums and `replace`, across files.
    pub fn pieces(&mut self, value: Value<'a>) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        self.add_pieces(value, &mut pieces);
        pieces
    }

    /// The string that a value folds to, if all of it is known.
    pub fn text(&mut self, value: Value<'a>) -> Option<String> {
        self.pieces(value)
            .into_iter()
            .map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None })
            .collect()
    }

    /// What `call`, which is `expr`, gives if it is a method of a string that can be followed.
    pub(super) fn edited_text(&mut self, scope: Scope, expr: ExprId, call: CallId) -> Option<Value<'a>> {
        let script = self.script(scope);
        let Expr::Member(text, method) = script[script[call].callee] else { return None };
        let is_written = |value| matches!(value, Value::String(_) | Value::Joined(..));
        match (self.name(scope, method), &script[script[call].arguments]) {
            ("replace" | "replaceAll", &[sought, _]) => (is_written(self.constant(scope, sought))
                && is_written(self.constant(scope, text)))
            .then_some(Value::Joined(scope, expr)),
            ("slice" | "substring" | "substr", &[start]) if let Expr::Number(start) = script[start] => {
                let Value::String(text) = self.constant(scope, text) else { return None };
                text.get(start.into()..).filter(|_| text.is_ascii()).map(Value::String)
            }
            // The name of an HTTP method is read in either case.
            ("toUpperCase" | "toLowerCase", []) => Some(self.constant(scope, text))
                .filter(|text| matches!(text, Value::String(name) if name.parse::<Method>().is_ok())),
            _ => None,
        }
    }

    fn add_pieces(&mut self, value: Value<'a>, pieces: &mut Vec<Piece<'a>>) {
        let is_complete = match value {
            Value::String(text) => return pieces.push(Piece::Text(text)),
            Value::Joined(scope, expr) => match self.script(scope)[expr] {
                Expr::Joined(parts) => self.script(scope)[parts].iter().all(|&part| self.add_part(scope, part, pieces)),
                Expr::Call(call) => self.bounded(None, |it| it.add_replaced(scope, call, pieces)).is_some(),
                _ => false,
            },
            _ => return pieces.push(Piece::Value(value)),
        };
        pieces.extend((!is_complete).then_some(Piece::Value(Value::Unknown)));
    }

    /// False if there is no room or time for it.
    fn add_part(&mut self, scope: Scope, part: ExprId, pieces: &mut Vec<Piece<'a>>) -> bool {
        self.bounded(false, |evaluator| {
            let value = match evaluator.constant(scope, part) {
                Value::String("") if matches!(pieces.last(), Some(Piece::Text(text)) if text.ends_with('/')) => {
                    Value::Primitive
                }
                Value::String(_) | Value::Number(_) if !pieces.is_empty() && evaluator.is_state(scope, part) => {
                    Value::Primitive
                }
                Value::Unknown | Value::Primitive | Value::Library(_)
                    if matches!(pieces.last(), Some(Piece::Text(text)) if text.ends_with(char::is_alphanumeric))
                        && evaluator.is_query(scope, part) =>
                {
                    pieces.push(Piece::Text("?"));
                    Value::Primitive
                }
                value => value,
            };
            (pieces.len() < MOST_PIECES).then(|| evaluator.add_pieces(value, pieces)).is_some()
        })
    }

    /// Adds the pieces of `'/users/:id'.replace(':id', id)`.
    fn add_replaced(&mut self, scope: Scope, call: CallId, pieces: &mut Vec<Piece<'a>>) -> Option<()> {
        let script = self.script(scope);
        let (Expr::Member(text, method), &[sought, replacement]) =
            (script[script[call].callee], &script[script[call].arguments])
        else {
            return None;
        };
        let [text, sought] = [text, sought].map(|expr| self.constant(scope, expr));
        let sought = self.text(sought).filter(|sought| !sought.is_empty())?;
        let mut is_sought = true;
        for mut piece in self.pieces(text) {
            while is_sought
                && let Piece::Text(text) = piece
                && let Some((before, after)) = text.split_once(&*sought)
            {
                pieces.extend((!before.is_empty()).then_some(Piece::Text(before)));
                match self.constant(scope, replacement) {
                    Value::String("") if matches!(script[replacement], Expr::String(_)) => {}
                    Value::Function(..) => pieces.push(Piece::Value(Value::Primitive)),
                    _ => self.add_part(scope, replacement, pieces).then_some(())?,
                }
                (piece, is_sought) = (Piece::Text(after), self.name(scope, method) == "replaceAll");
            }
            pieces.extend((piece != Piece::Text("")).then_some(piece));
        }
        Some(())
    }

    /// Whether a variable or call is named as a query is, as in `/users${page.toQuery()}`.
    fn is_query(&self, scope: Scope, mut expr: ExprId) -> bool {
        let script = self.script(scope);
        if let Expr::Call(call) = script[expr] {
            expr = script[call].callee;
        }
        let name = match script[expr] {
            Expr::Binding(it) => script[it].name,
            Expr::Member(_, name) | Expr::Import(_, name) => name,
            _ => return false,
        };
        let name = self.name(scope, name).to_ascii_lowercase();
        name.contains("query") || matches!(&*name, "qs" | "search")
    }

    /// Whether an expression reads what a program changes as it runs, such as `this.id` or a `ref`. The literal behind
    /// it is only where that starts.
    fn is_state(&mut self, scope: Scope, mut expr: ExprId) -> bool {
        let script = self.script(scope);
        let mut member = None;
        while let Expr::Member(object, name) = script[expr] {
            if self.name(scope, name) == "value" {
                return true;
            }
            (expr, member) = (object, Some(name));
        }
        match (script[expr], member) {
            (Expr::This(_), _) => true,
            (Expr::Binding(it), Some(name)) if script[it].kind == BindingKind::This => !self.is_fixed(scope, it, name),
            (Expr::Binding(it), Some(_)) => matches!(script[script[it].value], Expr::Call(_)),
            _ => false,
        }
    }
}

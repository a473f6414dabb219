//! Where two texts of a module differ. Start at [`changed_bodies`].

use ruff_python_ast::{Stmt, comparable::ComparableStmt, token::TokenKind};
use ruff_text_size::Ranged;

use crate::python::parse::syntax;

/// The first line of each statement at the top whose functions have other bodies now. `None` if anything else differs,
/// so that importing the module may do something else.
pub fn changed_bodies(before: &str, after: &str) -> Option<Vec<u32>> {
    let (old, new) = (syntax::tree_of(before)?, syntax::tree_of(after)?);
    let (were, are) = (&old.syntax().body, &new.syntax().body);
    if !old.errors().is_empty() || !new.errors().is_empty() || were.len() != are.len() {
        return None;
    }
    let (lines, mut changed) = (forge_parse::Lines::new(after), Vec::new());
    for (was, is) in were.iter().zip(are).filter(|(was, is)| !is_same(was, is)) {
        if !differs_only_in_bodies((before, was), (after, is)) {
            return None;
        }
        changed.push(lines.line(is.start().to_usize()));
    }
    Some(changed)
}

fn is_same(was: &Stmt, is: &Stmt) -> bool {
    ComparableStmt::from(was) == ComparableStmt::from(is)
}

fn differs_only_in_bodies((before, was): (&str, &Stmt), (after, is): (&str, &Stmt)) -> bool {
    fn head<'t>(text: &'t str, definition: &Stmt, body: &[Stmt]) -> &'t str {
        let end = body.first().map_or(definition.end(), Ranged::start);
        text[definition.start().to_usize()..end.to_usize()].trim_end()
    }
    match (was, is) {
        (Stmt::FunctionDef(old), Stmt::FunctionDef(new)) => head(before, was, &old.body) == head(after, is, &new.body),
        (Stmt::ClassDef(old), Stmt::ClassDef(new)) => {
            let is_alike =
                |(was, is): (&Stmt, &Stmt)| is_same(was, is) || differs_only_in_bodies((before, was), (after, is));
            head(before, was, &old.body) == head(after, is, &new.body)
                && old.body.len() == new.body.len()
                && old.body.iter().zip(&new.body).all(is_alike)
        }
        (Stmt::If(old), Stmt::If(new)) => syntax::is_main_guard(old) && syntax::is_main_guard(new),
        _ => false,
    }
}

/// The tokens without comments and layout, each with its line. Before each statement stands one for its depth.
pub fn tokens(text: &str) -> Vec<(u32, &str)> {
    const DEPTHS: &str = "                                                                ";
    let lines = forge_parse::Lines::new(text);
    let Some(parsed) = syntax::tree_of(text) else { return (1..).zip(text.lines()).collect() };
    let (mut tokens, mut depth, mut starts_statement) = (Vec::new(), 0_usize, true);
    for token in parsed.tokens().iter() {
        match token.kind() {
            TokenKind::Comment | TokenKind::NonLogicalNewline => {}
            TokenKind::Indent => depth += 1,
            TokenKind::Dedent => depth = depth.saturating_sub(1),
            TokenKind::Newline => starts_statement = true,
            _ => {
                let line = lines.line(token.start().to_usize());
                if std::mem::take(&mut starts_statement) {
                    tokens.push((line, &DEPTHS[..depth.min(DEPTHS.len())]));
                }
                tokens.push((line, &text[token.range()]));
            }
        }
    }
    tokens
}

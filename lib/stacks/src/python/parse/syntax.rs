//! Ruff's syntax tree, bounded in depth. Start at [`tree_of`].

use ruff_python_ast::{
    self as ast, PySourceType,
    visitor::{self, Visitor},
};
use ruff_python_parser::Parsed;

/// CPython itself refuses 200 open brackets and 100 levels of indentation.
const DEEPEST: usize = 250;

/// `None` if the tree is too deep for code that recurses through it.
pub fn tree_of(text: &str) -> Option<Parsed<ast::ModModule>> {
    let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
    let mut depth = Depth::default();
    depth.visit_body(&parsed.syntax().body);
    if depth.is_exceeded {
        // The parser grows its own stack as it needs, but dropping the tree would recurse on this one.
        std::mem::forget(parsed);
        return None;
    }
    Some(parsed)
}

/// The last name of `a.b.c`, `a.b.c(…)` or `a.b.c[…]`, or the empty string.
pub fn last_name(expr: &ast::Expr) -> &str {
    match expr {
        ast::Expr::Name(name) => name.id.as_str(),
        ast::Expr::Attribute(attribute) => attribute.attr.as_str(),
        ast::Expr::Call(call) => last_name(&call.func),
        ast::Expr::Subscript(subscript) => last_name(&subscript.value),
        _ => "",
    }
}

/// `a.b` for `a.b` and `a.b(…)`. What is no name is left out.
pub fn dotted_name(expr: &ast::Expr) -> String {
    match expr {
        ast::Expr::Attribute(attribute) => format!("{}.{}", dotted_name(&attribute.value), attribute.attr.as_str()),
        ast::Expr::Call(call) => dotted_name(&call.func),
        _ => last_name(expr).to_owned(),
    }
}

pub fn is_attribute(expr: &ast::Expr, holder: &str, name: &str) -> bool {
    matches!(expr, ast::Expr::Attribute(it) if it.attr.as_str() == name && last_name(&it.value) == holder)
}

/// The name of the symbol that stands for the body of `if __name__ == "__main__"`.
pub const MAIN: &str = "__main__";

pub fn is_main_guard(it: &ast::StmtIf) -> bool {
    let ast::Expr::Compare(test) = &*it.test else { return false };
    matches!(test.ops[..], [ast::CmpOp::Eq])
        && test.left.is_name_expr()
        && last_name(&test.left) == "__name__"
        && test.comparators.first().and_then(string) == Some(MAIN)
        && it.elif_else_clauses.is_empty()
}

/// The text that a string is known to start with, however the rest of it is put together.
pub fn string_start(expr: &ast::Expr) -> &str {
    let text = match expr {
        ast::Expr::BinOp(it) => string_start(&it.left),
        ast::Expr::Call(it) => it
            .func
            .as_attribute_expr()
            .filter(|it| it.attr.as_str() == "format")
            .map_or("", |it| string_start(&it.value)),
        ast::Expr::FString(it) => it.value.elements().next().and_then(|it| it.as_literal()).map_or("", |it| &it.value),
        _ => string(expr).unwrap_or_default(),
    };
    text.split(['%', '{']).next().unwrap_or_default()
}

pub fn string(expr: &ast::Expr) -> Option<&str> {
    match expr {
        ast::Expr::StringLiteral(literal) => Some(literal.value.to_str()),
        _ => None,
    }
}

/// The items of a list or tuple. Any other expression is its own only item.
pub fn items(expr: &ast::Expr) -> &[ast::Expr] {
    match expr {
        ast::Expr::List(list) => &list.elts,
        ast::Expr::Tuple(tuple) => &tuple.elts,
        _ => std::slice::from_ref(expr),
    }
}

#[derive(Default)]
struct Depth {
    open: usize,
    is_exceeded: bool,
}

impl Depth {
    fn descend(&mut self, walk: impl FnOnce(&mut Self)) {
        self.is_exceeded |= self.open == DEEPEST;
        if !self.is_exceeded {
            self.open += 1;
            walk(self);
            self.open -= 1;
        }
    }
}

impl<'t> Visitor<'t> for Depth {
    fn visit_stmt(&mut self, statement: &'t ast::Stmt) {
        self.descend(|depth| visitor::walk_stmt(depth, statement));
    }

    fn visit_expr(&mut self, expr: &'t ast::Expr) {
        self.descend(|depth| visitor::walk_expr(depth, expr));
    }

    fn visit_pattern(&mut self, pattern: &'t ast::Pattern) {
        self.descend(|depth| visitor::walk_pattern(depth, pattern));
    }

    fn visit_interpolated_string_element(&mut self, element: &'t ast::InterpolatedStringElement) {
        self.descend(|depth| visitor::walk_interpolated_string_element(depth, element));
    }
}

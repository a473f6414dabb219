//! Recognises the cases of pytest and unittest, and pytest's fixtures.

use ruff_python_ast as ast;
use ruff_text_size::Ranged;

use super::{
    Reader,
    definitions::each_parameter,
    ir::{ClassId, Flavor, Parameter, Passing},
    scopes::Kind,
    syntax,
};

impl Reader<'_, '_, '_> {
    /// For a function that is about to be declared.
    pub(super) fn is_test(&self, name: &str, class: Option<ClassId>) -> bool {
        let is_test_case = || {
            let arguments = self.open_classes.last().and_then(|(_, class)| class.arguments.as_deref());
            arguments.is_some_and(|it| it.args.iter().any(|base| syntax::last_name(base).ends_with("TestCase")))
        };
        name.starts_with("test")
            && !self.scopes.iter().any(|scope| matches!(scope.kind, Kind::Function(_)))
            && (self.is_test_file || (class.is_some() && is_test_case()))
    }

    /// Marks the parameters of a case or fixture that pytest fills from fixtures.
    pub(super) fn mark_fixture_requests(&self, it: &ast::StmtFunctionDef, flavor: Flavor, lowered: &mut [Parameter]) {
        let of_classes = self.open_classes.iter().flat_map(|(_, class)| class.decorator_list.iter());
        let (mut given, mut passed) = (Vec::new(), usize::from(flavor != Flavor::Free));
        for decorator in it.decorator_list.iter().chain(of_classes) {
            let ast::Expr::Call(call) = &decorator.expression else { continue };
            let has = |keyword| call.arguments.find_keyword(keyword).is_some();
            match syntax::last_name(&call.func) {
                "parametrize" if !has("indirect") => {
                    let names = call.arguments.args.first().into_iter().flat_map(syntax::items);
                    given.extend(names.filter_map(syntax::string).flat_map(|names| names.split(',')).map(str::trim));
                }
                // A patch that is given no replacement passes its mock as the next argument.
                "patch" if call.arguments.args.len() == 1 && !has("new") => passed += 1,
                "object" if call.arguments.args.len() == 2 && !has("new") => passed += 1,
                _ => {}
            }
        }
        for ((written, ..), parameter) in each_parameter(&it.parameters).into_iter().zip(lowered).skip(passed) {
            if matches!(parameter.passing, Passing::ByPlace | Passing::ByName)
                && !parameter.has_default
                && !given.contains(&written.name.as_str())
            {
                parameter.fixture_at = Some(self.position(written.name.start()));
            }
        }
    }
}

pub fn is_named_as_suite(class: &str) -> bool {
    class.starts_with("Test") || ["Test", "Tests", "TestCase"].iter().any(|end| class.ends_with(end))
}

/// The name under which pytest knows a function, if that is a fixture.
pub fn fixture_name(it: &ast::StmtFunctionDef) -> Option<&str> {
    let decorator = it.decorator_list.iter().find(|decorator| is_fixture(decorator))?;
    Some(option(decorator, "name").and_then(syntax::string).unwrap_or(it.name.as_str()))
}

/// Whether a decorator makes a fixture that tests get without asking.
pub fn is_automatic_fixture(decorator: &ast::Decorator) -> bool {
    let is_off = |value: &ast::Expr| matches!(value, ast::Expr::BooleanLiteral(it) if !it.value);
    is_fixture(decorator) && option(decorator, "autouse").is_some_and(|value| !is_off(value))
}

fn is_fixture(decorator: &ast::Decorator) -> bool {
    matches!(syntax::last_name(&decorator.expression), "fixture" | "yield_fixture")
}

fn option<'t>(decorator: &'t ast::Decorator, name: &str) -> Option<&'t ast::Expr> {
    let ast::Expr::Call(call) = &decorator.expression else { return None };
    call.arguments.find_keyword(name).map(|keyword| &keyword.value)
}

//! Whether the imports that a script computes can load code. Start at [`loads_only_json`].

use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use rustc_hash::FxHashMap;

use super::outline::Source;

/// Whether each computed path that it gives to `require` or `import()` is known to end in `.json`.
pub fn loads_only_json(path: &str, text: &str) -> bool {
    let (source, allocator) = (Source::new(path, text), Allocator::default());
    let Some(program) = source.as_ref().and_then(|source| source.parse(&allocator)) else { return false };
    let mut loads = Loads::default();
    loads.visit_program(&program);
    let is_constant = |name: &&str| loads.bindings.get(name) == Some(&1) && loads.json_constants.contains(name);
    !loads.has_others && loads.variables.iter().all(is_constant)
}

#[derive(Default)]
struct Loads<'s> {
    /// How often each name is declared, in any scope.
    bindings: FxHashMap<&'s str, usize>,
    json_constants: Vec<&'s str>,
    /// Those that are loaded.
    variables: Vec<&'s str>,
    has_others: bool,
}

impl<'s> Loads<'s> {
    fn add(&mut self, path: Option<&Expression<'s>>) {
        match path {
            Some(Expression::StringLiteral(_)) => {}
            Some(Expression::Identifier(variable)) => self.variables.push(variable.name.as_str()),
            _ => self.has_others |= !path.is_some_and(ends_in_json),
        }
    }
}

impl<'s> Visit<'s> for Loads<'s> {
    fn visit_binding_identifier(&mut self, it: &BindingIdentifier<'s>) {
        *self.bindings.entry(it.name.as_str()).or_default() += 1;
    }

    fn visit_variable_declaration(&mut self, it: &VariableDeclaration<'s>) {
        let constants = it.declarations.iter().filter(|_| it.kind.is_const());
        let constants = constants.filter(|constant| constant.init.as_ref().is_some_and(ends_in_json));
        self.json_constants.extend(constants.filter_map(|it| Some(it.id.get_binding_identifier()?.name.as_str())));
        walk::walk_variable_declaration(self, it);
    }

    fn visit_import_expression(&mut self, it: &ImportExpression<'s>) {
        self.add(Some(&it.source));
        walk::walk_import_expression(self, it);
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'s>) {
        if it.callee_name().is_some_and(|name| name.starts_with("require") || name.starts_with("import")) {
            self.add(it.arguments.first().and_then(Argument::as_expression));
        }
        walk::walk_call_expression(self, it);
    }
}

fn ends_in_json(path: &Expression) -> bool {
    match path {
        Expression::StringLiteral(text) => text.value.ends_with(".json"),
        Expression::TemplateLiteral(text) => text.quasis.last().is_some_and(|end| end.value.raw.ends_with(".json")),
        Expression::BinaryExpression(sum) => ends_in_json(&sum.right),
        Expression::CallExpression(call) if matches!(call.callee_name(), Some("join" | "resolve")) => {
            call.arguments.last().and_then(Argument::as_expression).is_some_and(ends_in_json)
        }
        _ => false,
    }
}

//! The repository's functions that call nothing, such as `const definePlugin = (plugin) => plugin`. What a module hands
//! to one of them as it loads does not run then. Start at [`Wrappers::called_by`].

use std::sync::OnceLock;

use forge_parse::Lines;
use forge_records::graph::{Edge, EdgeKind, File, Node, NodeKind, Resolution};
use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::Visit;

use super::{
    mentions::Mentions,
    outline::{Outline, Source},
};
use crate::selection::Scene;

pub struct Wrappers<'a> {
    scene: &'a Scene<'a>,
    /// By the file, the names of those that it declares.
    declared: Vec<OnceLock<Vec<String>>>,
}

impl<'a> Wrappers<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        Self { scene, declared: vec![OnceLock::new(); scene.graph.files().len()] }
    }

    /// The names by which the top level of a file calls them.
    pub fn called_by(&self, file: File<'a>, outline: &Outline, lines: &Lines) -> Vec<String> {
        if outline.callees.is_empty() {
            return Vec::new();
        }
        let calls = file.nodes().flat_map(Node::outgoing).filter(|edge| edge.kind() == EdgeKind::Calls);
        let mut calls: Vec<_> = calls.filter_map(|call| Some((call.position()?, call))).collect();
        calls.sort_by_key(|(position, _)| *position);
        let mut names = Vec::new();
        for (at, name) in &outline.callees {
            let position = lines.position(*at as usize);
            let rest = &calls[calls.partition_point(|call| call.0 < position)..];
            if let [(_, call)] = rest[..rest.partition_point(|call| call.0 == position)]
                && !names.contains(name)
                && self.is_called(call)
            {
                names.push(name.clone());
            }
        }
        names
    }

    fn is_called(&self, call: Edge<'a>) -> bool {
        let callee = call.to();
        let is_top_level = callee.parent().is_some_and(|parent| parent.kind() == NodeKind::File);
        let Some(file) = callee.file().filter(|_| is_top_level && call.evidence().resolution == Resolution::Complete)
        else {
            return false;
        };
        let read = || self.scene.text(file).and_then(|text| declared_in(file.path(), text)).unwrap_or_default();
        self.declared[file.id.index()].get_or_init(read).iter().any(|name| name == callee.name())
    }
}

fn declared_in(path: &str, text: &str) -> Option<Vec<String>> {
    let (source, allocator) = (Source::new(path, text)?, Allocator::default());
    let (program, mut names) = (source.parse(&allocator)?, Vec::new());
    for statement in &program.body {
        let declaration = match statement {
            Statement::ExportDeclaration(it) => Some(&it.declaration),
            other => other.as_declaration(),
        };
        match declaration {
            Some(Declaration::FunctionDeclaration(function)) if is_wrapper(function) => {
                names.extend(function.id.iter().map(|id| id.name.to_string()));
            }
            Some(Declaration::VariableDeclaration(variables)) if variables.kind.is_const() => {
                let wrappers = variables.declarations.iter().filter(|it| it.init.as_ref().is_some_and(gives_wrapper));
                names.extend(wrappers.filter_map(|it| Some(it.id.get_binding_identifier()?.name.to_string())));
            }
            _ => {}
        }
    }
    Some(names)
}

fn gives_wrapper(value: &Expression) -> bool {
    match value.get_inner_expression() {
        Expression::FunctionExpression(function) => is_wrapper(function),
        Expression::ArrowFunctionExpression(arrow) => {
            let has_idle_body = match &arrow.body {
                ArrowFunctionBody::FunctionBody(body) => only_returns(body),
                value => value.as_expression().is_some_and(runs_nothing),
            };
            !arrow.r#async && are_plain(&arrow.params) && has_idle_body
        }
        _ => false,
    }
}

/// An asynchronous function calls the `then` of what it returns.
fn is_wrapper(function: &Function) -> bool {
    !function.r#async && are_plain(&function.params) && function.body.as_deref().is_some_and(only_returns)
}

/// A default value is evaluated, and a pattern calls getters.
fn are_plain(parameters: &FormalParameters) -> bool {
    parameters.items.iter().all(|it| it.pattern.is_binding_identifier() && it.initializer.is_none())
        && parameters.rest.as_ref().is_none_or(|it| it.rest.argument.is_binding_identifier())
}

fn only_returns(body: &FunctionBody) -> bool {
    matches!(&body.statements[..], [Statement::ReturnStatement(it)] if it.argument.as_ref().is_some_and(runs_nothing))
}

fn runs_nothing(value: &Expression) -> bool {
    Mentions::of(&[], |it| it.visit_expression(value)).running.is_empty()
}

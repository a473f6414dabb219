//! Requests whose URL depends on how their object was made: the methods of a base class that is given `'/users'`, or
//! of what `resource('/users')` returns. Start at [`link`].
//!
//! Such a request is read again at each call of its method, where the object is known.

use forge_link::{Fragment, http::instances::Instance};
use forge_records::graph::{EdgeKind, FileId, NodeId, NodeKind, Position};
use rustc_hash::FxHashSet;

use super::requests::Finder;
use crate::script::{
    link::{Evaluator, Program, Scope, Value},
    parse::{BindingKind, CallId, ExprId, Script},
};

/// Reports what templates send where `file` calls their methods. The fragment must have the file's edges.
pub fn link(program: &Program, file: FileId, fragment: &mut Fragment) {
    // What a test gives to a constructor says nothing of the application.
    if program.repository.facts(file).declarations.iter().any(|it| it.kind == NodeKind::Test) {
        return;
    }
    let calls = fragment.edges.iter().filter(|edge| edge.kind == EdgeKind::Calls);
    let places: FxHashSet<Position> =
        calls.filter(|edge| templates_in(program, edge.to).next().is_some()).map(|edge| edge.position).collect();
    if places.is_empty() {
        return;
    }
    let (script, scope, mut evaluator) = (program.script(file), Scope::of(file), Evaluator::new(program));
    for call in script.call_ids().filter(|&call| places.contains(&script[call].location().position())) {
        let Some(method) = evaluator.meaning(scope, script[call].callee).declaration else { continue };
        let home = match evaluator.constant(scope, script[call].callee) {
            Value::Function(home, function)
                if program.node(home.file, evaluator.script(home)[function].declaration) == Some(method) =>
            {
                Some(home)
            }
            _ => None,
        };
        for (holder, template) in templates_in(program, method) {
            let mut finder = Finder::new(&mut evaluator);
            let sendings = home.map(|home| finder.sendings(home, template, 0)).unwrap_or_default();
            let requests = finder.requests(file, call, sendings, false);
            fragment.instances.push(Instance { template: (holder, template.0), requests });
        }
    }
}

fn templates_in(program: &Program, method: NodeId) -> impl Iterator<Item = (FileId, CallId)> {
    program.repository.declaration_of(method).into_iter().flat_map(move |(file, declaration)| {
        let templates = program.frameworks.senders.templates(program, file).iter();
        templates
            .filter(move |&&call| program.script(file)[call].owner == Some(declaration))
            .map(move |&call| (file, call))
    })
}

pub fn reads_earlier_input(script: &Script, call: CallId) -> bool {
    inputs(script, call).any(|input| is_made_earlier(script, call, input))
}

/// The parameters, and each `this`, that the callee and the first argument of a call are made from.
pub fn inputs(script: &Script, call: CallId) -> impl Iterator<Item = BindingKind> {
    let mut pending: Vec<ExprId> = script[script[call].arguments].iter().take(1).copied().collect();
    pending.push(script[call].callee);
    script
        .ingredients(pending)
        .map(|it| script[it].kind)
        .filter(|it| matches!(it, BindingKind::Parameter(..) | BindingKind::This))
}

/// Whether an input of a call is settled before the function that owns the call is called.
pub fn is_made_earlier(script: &Script, call: CallId, input: BindingKind) -> bool {
    match input {
        BindingKind::Parameter(function, _) => {
            script[function].declaration.is_some() && script[function].declaration != script[call].owner
        }
        _ => input == BindingKind::This,
    }
}

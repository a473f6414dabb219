//! Requests whose URL depends on how their object was made: the methods of a base class that is given `'/users'`, or
//! of what `resource('/users')` returns. Start at [`link`].
//!
//! Such a request is read again at each call of its method, where the object is known. Only the files with an edge to
//! the method are looked at, so a repository without such requests pays nothing.

use std::ops::Range;

use forge_link::{
    Fragment,
    http::{Request, UrlPart},
};
use forge_records::graph::{EdgeKind, FileId, NodeId, NodeKind, Position};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::requests::Finder;
use crate::script::{
    link::{Evaluator, Program, Scope, Value},
    parse::{BindingKind, CallId, Expr, ExprId, Script},
};

/// How many expressions of one call are looked at for what they depend on.
const MOST_INPUTS: usize = 48;

/// A call that sends requests, and reads `this` or a parameter of a function around its own.
pub struct Template {
    pub file: FileId,
    pub call: CallId,
    /// Where its requests are among those of its file.
    pub requests: Range<usize>,
}

/// What a template sends at one call of its method.
struct Site {
    template: usize,
    /// The place of the caller's file among the fragments.
    fragment: usize,
    /// Empty if the object is not known there.
    requests: Vec<Request>,
}

/// `fragments` has one for each file of the program.
pub fn link(program: &Program, fragments: &mut [Fragment]) {
    let templates = program.frameworks.senders.take_templates();
    if templates.is_empty() {
        return;
    }
    let mut by_method: FxHashMap<NodeId, Vec<usize>> = FxHashMap::default();
    for (index, Template { file, call, .. }) in templates.iter().enumerate() {
        by_method.entry(program.repository.owner(*file, program.script(*file)[*call].owner)).or_default().push(index);
    }
    let read = |(index, fragment): (usize, &Fragment)| sites(program, index, fragment, &by_method, &templates);
    let mut sites: Vec<Site> = fragments.par_iter().enumerate().flat_map_iter(read).collect();
    sites.sort_by_key(|site| site.template);

    let mut repeated = Vec::new();
    for sites in sites.chunk_by_mut(|one, next| one.template == next.template) {
        let Template { file, requests, .. } = &templates[sites[0].template];
        let Ok(home) = program.files.binary_search(file) else { continue };
        let Some(general) = fragments[home].traffic.requests.get_mut(requests.clone()) else { continue };
        let is_told = |site: &Site| !site.requests.is_empty() && !are_alike(&site.requests, general);
        let told: Vec<bool> = sites.iter().map(is_told).collect();
        if !told.contains(&false) {
            let is_agreed = sites.iter().all(|site| are_alike(&site.requests, &sites[0].requests));
            // The method has the route, and its object only the base, so the request stays where it is written.
            if is_agreed && sites[0].requests.len() == general.len() && general.iter().all(ends_in_own_words) {
                for (general, told) in general.iter_mut().zip(sites[0].requests.drain(..)) {
                    (general.method, general.base, general.url) = (told.method, told.base, told.url);
                    general.hooks = told.hooks;
                }
                continue;
            }
            general.iter_mut().for_each(|request| request.url = vec![UrlPart::Unknown]);
        }
        let told = sites.iter_mut().zip(told).filter(|(_, is_told)| *is_told);
        repeated.extend(told.map(|(site, _)| (site.fragment, std::mem::take(&mut site.requests))));
    }
    repeated.into_iter().for_each(|(fragment, requests)| fragments[fragment].traffic.requests.extend(requests));
}

fn sites(
    program: &Program,
    index: usize,
    fragment: &Fragment,
    by_method: &FxHashMap<NodeId, Vec<usize>>,
    templates: &[Template],
) -> Vec<Site> {
    let (file, mut sites) = (program.files[index], Vec::new());
    let calls = fragment.edges.iter().filter(|edge| edge.kind == EdgeKind::Calls && by_method.contains_key(&edge.to));
    let places: FxHashSet<(u32, u32)> = calls.map(|edge| (edge.position.line, edge.position.column)).collect();
    // What a test gives to a constructor says nothing of the application.
    if places.is_empty() || program.repository.facts(file).declarations.iter().any(|it| it.kind == NodeKind::Test) {
        return sites;
    }
    let (script, scope, mut evaluator) = (program.script(file), Scope::of(file), Evaluator::new(program));
    let is_site = |&call: &CallId| {
        let Position { line, column } = script[call].location().position();
        places.contains(&(line, column))
    };
    for call in script.call_ids().filter(is_site) {
        let Some(method) = evaluator.meaning(scope, script[call].callee).declaration else { continue };
        let home = match evaluator.constant(scope, script[call].callee) {
            Value::Function(home, function)
                if program.node(home.file, evaluator.script(home)[function].declaration) == Some(method) =>
            {
                Some(home)
            }
            _ => None,
        };
        for &template in by_method.get(&method).into_iter().flatten() {
            let mut finder = Finder::new(&mut evaluator);
            let sendings = home.map(|home| finder.sendings(home, templates[template].call, 0)).unwrap_or_default();
            sites.push(Site { template, fragment: index, requests: finder.requests(file, call, sendings, false) });
        }
    }
    sites
}

fn are_alike(these: &[Request], those: &[Request]) -> bool {
    these.len() == those.len() && these.iter().zip(those).all(|(one, other)| one.is_like(other))
}

/// Whether a word of the path follows all that is unknown at its start.
fn ends_in_own_words(request: &Request) -> bool {
    let is_word = |part: &UrlPart| matches!(part, UrlPart::Text(text) if text.contains(char::is_alphabetic));
    let path = request.url.split(|part| matches!(part, UrlPart::Text(text) if text.starts_with('?'))).next();
    let is_resource_unknown = matches!(&request.url[..], [UrlPart::Text(_), UrlPart::Unknown, ..]);
    path.is_some_and(|path| path.iter().skip(usize::from(is_resource_unknown)).any(is_word))
}

/// The parameters, and each `this`, that the callee and the first argument of a call are made from.
pub fn inputs(script: &Script, call: CallId) -> impl Iterator<Item = BindingKind> {
    let mut pending: Vec<ExprId> = script[script[call].arguments].iter().take(1).copied().collect();
    pending.push(script[call].callee);
    let step = move || {
        match script[pending.pop()?] {
            Expr::Binding(it) if matches!(script[it].kind, BindingKind::Parameter(..) | BindingKind::This) => {
                return Some(Some(script[it].kind));
            }
            Expr::Binding(it) if !script[it].is_top_level => pending.push(script[it].value),
            Expr::Member(inner, _) | Expr::Cast(inner, _) | Expr::Narrowed(inner, _) => pending.push(inner),
            Expr::Joined(parts) | Expr::Either(parts) => pending.extend(script[parts].iter().take(MOST_INPUTS).rev()),
            Expr::Object(members) => pending.extend(script[members].iter().take(MOST_INPUTS).rev().map(|it| it.value)),
            Expr::Call(call) => {
                pending.extend(script[script[call].arguments].iter().take(MOST_INPUTS).rev());
                pending.push(script[call].callee);
            }
            _ => {}
        }
        Some(None)
    };
    std::iter::from_fn(step).take(MOST_INPUTS).flatten()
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

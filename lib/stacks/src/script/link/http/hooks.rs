//! What interceptors and other hooks do to the path of a request. Start at [`of_function`].
//!
//! Most hooks that write to a URL only add a query, in more ways than can be followed. So a hook counts as changing
//! the path when its code shows that it does: it puts something before the URL, writes a path after it or in its
//! place, or replaces or cuts a part of it.

use forge_link::http::{self, Hook, UrlPart};
use forge_records::graph::FileId;

use super::{parameters, proxies::pattern, urls};
use crate::script::{
    link::{Evaluator, Scope, Value},
    parse::{BindingId, BindingKind, CallId, CallKind, Condition, Expr, ExprId, FunctionId, Guard},
};

/// The members of a request or of its options that hold its URL.
const URL_MEMBERS: [&str; 6] = ["url", "pathname", "path", "href", "request", "originalUrl"];
/// How many calls before a request are searched for one that edits its configuration.
const MOST_EARLIER_CALLS: u32 = 16;

/// What a function, or each in an array, does to the request that it is given.
pub fn of_function<'a>(evaluator: &mut Evaluator<'_, 'a>, hook: Value<'a>) -> Vec<Hook> {
    let functions = if let Value::Array(..) = hook { evaluator.items(hook) } else { vec![hook] };
    let mut hooks = Vec::new();
    for function in functions {
        if let Value::Function(scope, function) = function {
            let mut reader = Reader::new(evaluator);
            reader.function(scope, function, 0);
            hooks.extend(reader.hooks);
        }
    }
    hooks
}

/// What giving a request this URL does to it. A URL that is read from a parameter is taken as the request's own.
pub fn of_url(evaluator: &mut Evaluator, scope: Scope, url: ExprId) -> Vec<Hook> {
    let mut reader = Reader::new(evaluator);
    reader.new_url(scope, url);
    reader.hooks
}

/// What is done to the configuration of a request by the functions that get it first, as in `prepare(config)`.
pub fn before_call(evaluator: &mut Evaluator, scope: Scope, call: CallId) -> Vec<Hook> {
    let script = evaluator.script(scope);
    let mut reader = Reader::new(evaluator);
    let configuration = script[script[call].arguments][0];
    if !matches!(script[configuration], Expr::Binding(_)) {
        return Vec::new();
    }
    for earlier in (call.0.saturating_sub(MOST_EARLIER_CALLS)..call.0).map(|it| &script[CallId(it)]) {
        if let Some(index) = script[earlier.arguments].iter().position(|&argument| argument == configuration)
            && let Value::Function(home, function) = reader.evaluator.constant(scope, earlier.callee)
        {
            reader.writes(home, function, index);
        }
    }
    reader.hooks
}

#[derive(Clone, PartialEq)]
enum Part {
    /// The URL that the request had.
    Own,
    /// Its `params`.
    Parameters,
    Other(UrlPart),
}

struct Reader<'r, 'p, 'a> {
    evaluator: &'r mut Evaluator<'p, 'a>,
    /// The parameters of helpers that were given the URL itself.
    holders: Vec<(FileId, BindingId)>,
    hooks: Vec<Hook>,
}

impl<'r, 'p, 'a> Reader<'r, 'p, 'a> {
    fn new(evaluator: &'r mut Evaluator<'p, 'a>) -> Self {
        Self { evaluator, holders: Vec::new(), hooks: Vec::new() }
    }

    /// Reads a function whose parameter at `index` is a request: what it writes to that, and what it gives instead.
    fn function(&mut self, scope: Scope, function: FunctionId, index: usize) {
        self.writes(scope, function, index);
        let script = self.evaluator.script(scope);
        for &returned in &script[script[function].returned] {
            match script[self.written(scope, returned)] {
                Expr::Object(_) => {
                    let url = self.evaluator.own_member(scope, self.written(scope, returned), "url");
                    url.into_iter().for_each(|url| self.new_url(scope, url.value));
                }
                Expr::Call(call) if urls::callee_name(self.evaluator, scope, script[call].callee) == "Request" => {
                    let url = script[script[call].arguments].first().filter(|&&it| self.root(scope, it) != Some(it));
                    url.into_iter().for_each(|&url| self.new_url(scope, url));
                }
                _ => {}
            }
        }
    }

    fn writes(&mut self, scope: Scope, function: FunctionId, index: usize) {
        let script = self.evaluator.script(scope);
        let Some(parameter) = script[function].parameters.ids().nth(index) else { return };
        for &(target, value) in &script.assignments {
            if matches!(script[target], Expr::Member(_, name) if URL_MEMBERS.contains(&self.evaluator.name(scope, name)))
                && self.root(scope, target).is_some_and(|root| script[root] == Expr::Binding(parameter))
            {
                self.new_url(scope, value);
            }
        }
    }

    /// An expression without its casts, and the value of a local variable in place of its name.
    fn written(&self, scope: Scope, mut expr: ExprId) -> ExprId {
        let script = self.evaluator.script(scope);
        for _ in 0..16 {
            expr = match script[expr] {
                Expr::Narrowed(_, Guard(Condition::Holds(held), _)) => held,
                Expr::Cast(inner, _) | Expr::Narrowed(inner, _) | Expr::Await(inner) => inner,
                Expr::Binding(it)
                    if !script[it].is_top_level
                        && matches!(script[it].kind, BindingKind::Constant | BindingKind::Reassigned) =>
                {
                    script[it].value
                }
                _ => break,
            };
        }
        expr
    }

    /// The parameter that an expression is, or is the URL of, as `config.url` and `new URL(request.url).pathname` are.
    fn root(&self, scope: Scope, mut expr: ExprId) -> Option<ExprId> {
        let script = self.evaluator.script(scope);
        for _ in 0..4 {
            expr = self.written(scope, expr);
            expr = match script[expr] {
                Expr::Binding(it) if matches!(script[it].kind, BindingKind::Parameter(..)) => return Some(expr),
                Expr::Member(object, name) if matches!(self.evaluator.name(scope, name), name if URL_MEMBERS.contains(&name) || name == "options") => {
                    object
                }
                Expr::Call(call) if script[call].kind == CallKind::New => *script[script[call].arguments].first()?,
                _ => return None,
            };
        }
        None
    }

    fn new_url(&mut self, scope: Scope, url: ExprId) {
        let parts = self.parts(scope, url);
        self.judge(&parts);
    }

    fn judge(&mut self, parts: &[Part]) {
        let others = |parts: &[Part]| -> Vec<UrlPart> {
            parts.iter().filter_map(|part| if let Part::Other(it) = part { Some(it.clone()) } else { None }).collect()
        };
        let Some(own) = parts.iter().position(|part| *part == Part::Own) else {
            return self.add(Hook::Rewrites(String::new()));
        };
        let mut after = &parts[own + 1..];
        let slash = usize::from(after.first() == Some(&Part::Other(UrlPart::Text("/".to_owned()))));
        if after.get(slash) == Some(&Part::Parameters) {
            self.add(parameters::APPENDS);
            after = &after[slash + 1..];
        }
        let suffix = http::flatten(&others(after));
        let added = suffix.split(['?', '&', '#']).next().unwrap_or_default();
        if added.contains('/') || added.starts_with(|first: char| !first.is_control()) {
            self.add(Hook::Rewrites(String::new()));
        } else if own > 0 {
            self.add(Hook::Prefixes(others(&parts[..own])));
        }
    }

    fn add(&mut self, hook: Hook) {
        if !self.hooks.contains(&hook) {
            self.hooks.push(hook);
        }
    }

    fn parts(&mut self, scope: Scope, expr: ExprId) -> Vec<Part> {
        // The evaluator's allowance ends cycles, and helpers that double at each step.
        let (mut holders, mut hooks) = (std::mem::take(&mut self.holders), std::mem::take(&mut self.hooks));
        let parts = self.evaluator.bounded(Vec::new(), |evaluator| {
            let mut inner =
                Reader { evaluator, holders: std::mem::take(&mut holders), hooks: std::mem::take(&mut hooks) };
            let parts = inner.read_parts(scope, expr);
            (holders, hooks) = (inner.holders, inner.hooks);
            parts
        });
        (self.holders, self.hooks) = (holders, hooks);
        parts
    }

    fn read_parts(&mut self, scope: Scope, written: ExprId) -> Vec<Part> {
        let (script, expr) = (self.evaluator.script(scope), self.written(scope, written));
        match script[expr] {
            Expr::Binding(binding) if self.holders.contains(&(scope.file, binding)) => return vec![Part::Own],
            Expr::Member(..) if self.root(scope, expr).is_some() => return vec![Part::Own],
            _ if self.is_parameters(scope, expr) => return vec![Part::Parameters],
            Expr::Joined(parts) => return script[parts].iter().flat_map(|&part| self.parts(scope, part)).collect(),
            Expr::Either(options) => {
                let options: Vec<Vec<Part>> = script[options].iter().map(|&it| self.parts(scope, it)).collect();
                if options.iter().any(|parts| parts.contains(&Part::Own)) {
                    // An empty option is a fallback, as in `config.url ?? ''`.
                    options.iter().filter(|parts| !parts.is_empty()).for_each(|parts| self.judge(parts));
                    return vec![Part::Own];
                }
            }
            Expr::Call(call) if self.passes_through(scope, call) => return vec![Part::Own],
            _ => {}
        }
        let value = self.evaluator.constant(scope, written);
        urls::fold(self.evaluator, value).into_iter().map(Part::Other).collect()
    }

    /// As `config.params` and `config.params || {}` are.
    fn is_parameters(&self, scope: Scope, expr: ExprId) -> bool {
        let script = self.evaluator.script(scope);
        let first =
            if let Expr::Either(options) = script[expr] { self.written(scope, script[options][0]) } else { expr };
        matches!(script[first], Expr::Member(request, name)
            if self.evaluator.name(scope, name) == "params" && self.root(scope, request).is_some())
    }

    /// Whether a call is given the request's URL. What it does to that is noted.
    fn passes_through(&mut self, scope: Scope, call: CallId) -> bool {
        let script = self.evaluator.script(scope);
        if let Expr::Member(receiver, name) = script[script[call].callee] {
            let parts = self.parts(scope, receiver);
            if parts.contains(&Part::Own) {
                self.judge(&parts);
                self.edit(scope, call, self.evaluator.name(scope, name));
                return true;
            }
        }
        for (index, &argument) in script[script[call].arguments].iter().enumerate() {
            let parts = self.parts(scope, argument);
            if !parts.contains(&Part::Own) {
                continue;
            }
            self.judge(&parts);
            if let Value::Function(home, function) = self.evaluator.constant(scope, script[call].callee)
                && home.file != self.evaluator.program.prelude
                && let helper = self.evaluator.script(home)
                && let Some(parameter) = helper[function].parameters.ids().nth(index)
                && !self.holders.contains(&(home.file, parameter))
            {
                self.holders.push((home.file, parameter));
                helper[helper[function].returned].iter().for_each(|&returned| self.new_url(home, returned));
            }
            return true;
        }
        false
    }

    /// Notes what a method of a string does to the URL that it is called on.
    fn edit(&mut self, scope: Scope, call: CallId, method: &str) {
        let [first, second] = [0, 1].map(|index| self.evaluator.argument(scope, call, index));
        let has_word = |text: &str| text.contains(char::is_alphanumeric);
        match method {
            "replace" | "replaceAll" => {
                let sought = http::flatten(&pattern(self.evaluator, first));
                let start =
                    sought.split(|it: char| it.is_control() || "([\\*+?$|.{".contains(it)).next().unwrap_or_default();
                if has_word(start) {
                    self.add(Hook::Rewrites(start.to_owned()));
                } else if has_word(&http::flatten(&urls::fold(self.evaluator, second))) {
                    self.add(Hook::Rewrites(String::new()));
                }
            }
            "slice" | "substring" | "substr" if !matches!(first, Value::Number(0 | 1)) => {
                self.add(Hook::Rewrites(String::new()));
            }
            _ => {}
        }
    }
}

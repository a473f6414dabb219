//! What other code sets on a client: its default base, and the interceptors that see its requests.

use forge_link::http::{Hook, Url, UrlPart};
use forge_records::graph::FileId;

use super::{Client, Style};
use crate::script::{
    link::{
        Evaluator, Library, Program, Scope, Value,
        http::{hooks, urls},
    },
    parse::{CallId, Expr, ExprId},
};

/// What an interceptor of axios or Angular does to the requests of an instance, or else of its package.
pub struct Interceptor {
    file: FileId,
    style: Style,
    instance: Option<(FileId, CallId)>,
    hooks: Vec<Hook>,
}

/// An assignment to `defaults.baseURL`, or to `baseURL` in an interceptor, of an axios instance or else of axios itself.
pub struct DefaultBase {
    file: FileId,
    instance: Option<(FileId, CallId)>,
    base: Url,
}

impl Client {
    pub(super) fn all_hooks(&self, evaluator: &Evaluator, file: FileId) -> Vec<Hook> {
        let program = evaluator.program;
        let package = |file| program.resolver.package_directory(file);
        let (mut hooks, style) =
            (self.hooks.clone(), if self.style == Style::Resource { Style::Angular } else { self.style });
        for interceptor in &program.frameworks.senders.interceptors {
            if (interceptor.style, interceptor.instance) == (style, self.instance)
                && (self.instance.is_some() || package(interceptor.file) == package(file))
            {
                hooks.extend(interceptor.hooks.iter().cloned());
            }
        }
        hooks
    }

    pub(super) fn default_base(&self, evaluator: &Evaluator, file: FileId) -> Option<Url> {
        let program = evaluator.program;
        let package = |file| program.resolver.package_directory(file);
        let is_plain = self.style == Style::Axios && self.base.is_empty();
        let mut bases = program.frameworks.senders.default_bases.iter().filter(|default| match default.instance {
            Some(instance) => self.instance == Some(instance),
            None => is_plain && package(default.file) == package(file),
        });
        let first = bases.next()?;
        Some(if bases.all(|other| other.base == first.base) { first.base.clone() } else { vec![UrlPart::Environment] })
    }
}

impl DefaultBase {
    pub fn all(program: &Program) -> Vec<Self> {
        program.sift("default bases", |file| Self::in_file(program, file)).collect()
    }

    fn in_file(program: &Program, file: FileId) -> Vec<Self> {
        let mut found = Vec::new();
        let (scope, script) = (Scope::of(file), program.script(file));
        let owner_of = |expr, member| owner_of(program, file, expr, member);
        for &(target, value) in &script.assignments {
            let Some(options) = owner_of(target, "baseURL") else { continue };
            let mut evaluator = Evaluator::new(program);
            let owner = match owner_of(options, "defaults") {
                Some(owner) => evaluator.constant(scope, owner),
                None => intercepted(&mut evaluator, scope, options).unwrap_or(Value::Unknown),
            };
            let value = evaluator.constant(scope, value);
            // What is known only by its type is neither axios itself nor any one instance.
            if let Some(client) =
                Client::of(&mut evaluator, owner).filter(|it| it.instance.is_some() || it.base.is_empty())
            {
                found.push(Self { file, instance: client.instance, base: urls::fold_base(&mut evaluator, value) });
            }
        }
        found
    }
}

impl Interceptor {
    /// Those that may change a path.
    pub fn all(program: &Program) -> Vec<Self> {
        program.sift("interceptors", |file| Self::in_file(program, file)).collect()
    }

    fn in_file(program: &Program, file: FileId) -> Vec<Self> {
        let (scope, script, mut found) = (Scope::of(file), program.script(file), Vec::new());
        let owner_of = |expr, member| owner_of(program, file, expr, member);
        let is_angular = || script.imports.iter().any(|it| program.text(file, it.specifier) == "@angular/common/http");
        for call in &script.calls {
            let Some(&first) = script[call.arguments].first() else { continue };
            let requests = owner_of(call.callee, "use").and_then(|it| owner_of(it, "request"));
            if let Some(owner) = requests.and_then(|it| owner_of(it, "interceptors")) {
                let mut evaluator = Evaluator::new(program);
                let [owner, hook] = [owner, first].map(|expr| evaluator.constant(scope, expr));
                let instance = Client::of(&mut evaluator, owner).and_then(|client| client.instance);
                found.push(Self {
                    file,
                    style: Style::Axios,
                    instance,
                    hooks: hooks::of_function(&mut evaluator, hook),
                });
            } else if owner_of(call.callee, "clone").is_some() && is_angular() {
                let mut evaluator = Evaluator::new(program);
                if let Some(url) = evaluator.own_member(scope, first, "url") {
                    let hooks = hooks::of_url(&mut evaluator, scope, url.value);
                    found.push(Self { file, style: Style::Angular, instance: None, hooks });
                }
            }
        }
        found.retain(|interceptor| !interceptor.hooks.is_empty());
        found
    }
}

/// The client whose `interceptors.request.use` passes these options to its callback.
fn intercepted<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, options: ExprId) -> Option<Value<'a>> {
    let Value::Library(mut id) = evaluator.value(scope, options) else { return None };
    loop {
        id = match evaluator.origin(id) {
            Library::Member(client, "interceptors") => return Some(Value::Library(client)),
            Library::Parameter(earlier, _) | Library::Argument(earlier, _) => earlier,
            Library::Member(earlier, _) | Library::Result(earlier, ..) => earlier,
            _ => return None,
        };
    }
}

/// The `owner` of `owner.member`.
fn owner_of(program: &Program, file: FileId, expr: ExprId, member: &str) -> Option<ExprId> {
    match program.script(file)[expr] {
        Expr::Member(owner, name) if program.text(file, name) == member => Some(owner),
        _ => None,
    }
}

//! The HTTP clients of the platform and of libraries, and how each reads its arguments. Start at [`Client::of`].

use forge_link::http::{Caller, Hook, Method, Url, UrlPart};
use forge_records::graph::FileId;

use super::{hooks, urls, verb};
use crate::script::{
    link::{Evaluator, Library, LibraryId, Program, Scope, Value},
    parse::{CallId, Expr, ExprId},
};

/// A function that sends a request when it is called.
#[derive(Clone)]
pub struct Client {
    style: Style,
    /// The method that its name gives, as in `axios.post`.
    method: Option<Method>,
    base: Url,
    /// What its URLs are resolved against, as a browser resolves a link. It is ky's `baseUrl`.
    page: Url,
    hooks: Vec<Hook>,
    /// The call that made the instance.
    instance: Option<(FileId, CallId)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// `(url, options)`, and nothing else.
    Fetch,
    /// As `Fetch`, with instances and a `baseURL`.
    Ofetch,
    /// `(config)`, `(url, config)`, or a verb that takes the body before the configuration.
    Axios,
    /// The verbs of `Axios`, and nothing else.
    Angular,
    /// As `Ofetch`, with verbs and a `prefixUrl` or `prefix`.
    Ky,
    /// Only verbs, aimed at the application under test.
    Supertest,
}

/// One request, before it is known where in the source it stands.
pub struct Sending<'a> {
    /// The options of the method. None means that it is not known.
    pub methods: Vec<Method>,
    pub base: Url,
    pub url: Value<'a>,
    pub caller: Caller,
    pub hooks: Vec<Hook>,
}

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
    /// A client that only the manifest knows of. It is taken to be called as axios is.
    pub fn hinted(name: &str) -> Self {
        Self { method: name.rsplit('.').next().and_then(verb), ..Self::new(Style::Axios) }
    }

    /// A `fetch` that something has given a base.
    pub fn configured() -> Self {
        Self { base: vec![UrlPart::Environment], ..Self::new(Style::Fetch) }
    }

    /// What `client[key](…)` sends, with one request for each verb that the key may be.
    pub fn sendings_by_key<'a>(
        self,
        evaluator: &mut Evaluator<'_, 'a>,
        key: Value<'a>,
        scope: Scope,
        call: CallId,
    ) -> Vec<Sending<'a>> {
        if self.method.is_some() || matches!(self.style, Style::Fetch | Style::Ofetch) {
            return Vec::new();
        }
        let named = |key| {
            if let Value::String(name) = key { verb(&name.trim_start_matches('$').to_ascii_lowercase()) } else { None }
        };
        let methods: Vec<_> = evaluator.options(key).into_iter().map(named).collect();
        let sending = |method: Option<Method>| {
            // `POST` reads no options from the second argument, which an unknown verb may take as its body.
            let client = Self { method: method.or(Some(Method::Post)), ..self.clone() };
            Some(Sending { methods: Vec::from_iter(method), ..client.sending(evaluator, scope, call)? })
        };
        methods.into_iter().filter_map(sending).collect()
    }

    /// What it sends when it is given only a URL.
    pub fn sending_to<'a>(self, evaluator: &Evaluator, file: FileId, url: Value<'a>) -> Sending<'a> {
        let (methods, base) = (vec![self.method.unwrap_or(Method::Get)], self.default_base(evaluator, file));
        let hooks = self.all_hooks(evaluator, file);
        Sending { methods, base: base.unwrap_or(self.base), url, caller: Caller::Script, hooks }
    }

    pub fn of<'a>(evaluator: &mut Evaluator<'_, 'a>, value: Value<'a>) -> Option<Self> {
        match value {
            Value::Library(id) => evaluator.bounded(None, |evaluator| Self::of_library(evaluator, id)),
            Value::All(parts) => evaluator.parts(parts).into_iter().find_map(|part| Self::of(evaluator, part)),
            _ => None,
        }
    }

    fn of_library(evaluator: &mut Evaluator, id: LibraryId) -> Option<Self> {
        if let Some(client) = evaluator.library_export(id).and_then(Self::exported) {
            return Some(client);
        }
        match evaluator.origin(id) {
            Library::Member(owner, name) => {
                let client = Self::of(evaluator, Value::Library(owner)).filter(|client| client.method.is_none())?;
                // Nuxt's axios module has `$get` beside `get`, and axios has `postForm` beside `post`.
                let method = verb(name.trim_start_matches('$').trim_end_matches("Form"));
                match (client.style, name) {
                    (Style::Axios, "request" | "$request" | "default") | (Style::Ofetch, "raw") => Some(client),
                    (Style::Axios | Style::Angular | Style::Ky | Style::Supertest, _) => {
                        method.map(|_| Self { method, ..client })
                    }
                    _ => None,
                }
            }
            Library::Result(callee, scope, call) => {
                match (evaluator.library_export(callee), evaluator.origin(callee)) {
                    (Some(("supertest", "default" | "agent")), _) => Some(Self::new(Style::Supertest)),
                    (Some((_, "useRequestFetch")), _) => Some(Self::new(Style::Ofetch)),
                    (_, Library::Member(owner, "create" | "extend")) => {
                        let (client, options) =
                            (Self::of(evaluator, Value::Library(owner))?, evaluator.argument(scope, call, 0));
                        let base = client.base_in(evaluator, options, true);
                        let client = client.with_options(evaluator, options);
                        Some(Self { base: base.unwrap_or(client.base), instance: Some((scope.file, call)), ..client })
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn exported((module, name): (&str, &str)) -> Option<Self> {
        // All that a type says of an instance is that something configured it.
        let typed = |style| Self { base: vec![UrlPart::Environment], ..Self::new(style) };
        Some(match (module, name) {
            ("" | "undici" | "cross-fetch", "fetch")
            | ("node-fetch" | "cross-fetch" | "isomorphic-fetch", "default") => Self::new(Style::Fetch),
            ("", "EventSource") => Self { method: Some(Method::Get), ..Self::new(Style::Fetch) },
            ("" | "#app" | "#imports" | "nuxt/app" | "@vueuse/core", "$fetch" | "useFetch" | "useLazyFetch")
            | ("ofetch", "ofetch" | "$fetch") => Self::new(Style::Ofetch),
            ("axios" | "redaxios", "default") | ("", "axios") => Self::new(Style::Axios),
            ("ky" | "got", "default") => Self::new(Style::Ky),
            ("@angular/common/http", "HttpClient") => Self::new(Style::Angular),
            ("axios", "AxiosInstance") | ("", "$axios") | ("@nestjs/axios", "HttpService") => typed(Style::Axios),
            ("ofetch" | "nitropack", "$Fetch") => typed(Style::Ofetch),
            ("ky", "KyInstance") => typed(Style::Ky),
            _ => return None,
        })
    }

    fn new(style: Style) -> Self {
        Self { style, method: None, base: Url::new(), page: Url::new(), hooks: Vec::new(), instance: None }
    }

    /// With the hooks that some options add, and ky's `baseUrl`.
    fn with_options<'a>(mut self, evaluator: &mut Evaluator<'_, 'a>, options: Value<'a>) -> Self {
        let hook = match (self.style, options) {
            (Style::Ofetch, Value::Object(..)) => evaluator.property(options, "onRequest"),
            (Style::Ky, Value::Object(..)) => {
                let [page, hooks] = ["baseUrl", "hooks"].map(|name| evaluator.property(options, name));
                if page != Value::Nothing {
                    self.page = urls::fold_base(evaluator, page);
                }
                evaluator.property(hooks, "beforeRequest")
            }
            _ => return self,
        };
        self.hooks.extend(hooks::of_function(evaluator, hook));
        self
    }

    fn all_hooks(&self, evaluator: &Evaluator, file: FileId) -> Vec<Hook> {
        let program = evaluator.program;
        let package = |file| program.resolver.package_directory(file);
        let mut hooks = self.hooks.clone();
        for interceptor in &program.frameworks.senders.interceptors {
            if (interceptor.style, interceptor.instance) == (self.style, self.instance)
                && (self.instance.is_some() || package(interceptor.file) == package(file))
            {
                hooks.extend(interceptor.hooks.iter().cloned());
            }
        }
        hooks
    }

    /// What one call of the client sends.
    pub fn sending<'a>(self, evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<Sending<'a>> {
        let hooks_before = evaluator.hooks_passed;
        let first = evaluator.argument(scope, call, 0);
        let has_body = matches!(self.method, Some(Method::Post | Method::Put | Method::Patch));
        let arguments = evaluator.script(scope)[call].arguments.1;
        let is_text = |value: &Value| matches!(value, Value::String(_) | Value::Joined(..) | Value::Primitive);
        let (url, options) = match (self.style, self.method) {
            (Style::Angular | Style::Supertest, None) => return None,
            (Style::Angular | Style::Supertest, _) => (first, Value::Nothing),
            (Style::Axios, None) if arguments == 1 && !evaluator.options(first).iter().any(is_text) => {
                (evaluator.property(first, "url"), first)
            }
            (Style::Axios, _) => (first, evaluator.argument(scope, call, 1 + usize::from(has_body))),
            _ => match evaluator.argument(scope, call, 1) {
                Value::Nothing => (first, request_options(evaluator, first)),
                options => (first, options),
            },
        };
        let methods = self.method.map_or_else(|| methods_in(evaluator, options), |method| vec![method]);
        let caller = if self.style == Style::Supertest { Caller::Test } else { Caller::Script };
        let base = self.base_in(evaluator, options, false).or_else(|| self.default_base(evaluator, scope.file));
        let client = self.with_options(evaluator, options);
        let mut hooks = client.all_hooks(evaluator, scope.file);
        let mut base = base.unwrap_or(client.base);
        if !client.page.is_empty() {
            let relative = if base.is_empty() { urls::fold(evaluator, url) } else { base.clone() };
            base.splice(..0, urls::start_against(client.page, &relative));
        }
        hooks.extend(hooks::before_call(evaluator, scope, call));
        // A prefix of which nothing is written is one more base that is not known.
        let is_unwritten =
            |hook: &mut Hook| matches!(hook, Hook::Prefixes(it) if !it.iter().any(|it| matches!(it, UrlPart::Text(_))));
        let unwritten: Vec<Hook> = hooks.extract_if(.., is_unwritten).collect();
        let is_hooked = evaluator.hooks_passed != hooks_before || !unwritten.is_empty();
        let is_relative = |part: &UrlPart| matches!(part, UrlPart::Text(text) if !text.contains("//"));
        if base.is_empty() && unwritten == [Hook::Prefixes(vec![UrlPart::Environment])] {
            base.push(UrlPart::Environment);
        } else if is_hooked && base.first().is_none_or(is_relative) {
            base.insert(0, UrlPart::Unknown);
        }
        Some(Sending { methods, base, url, caller, hooks })
    }

    /// Options that are not known may well give an instance its base, but seldom do so for one request.
    fn base_in<'a>(&self, evaluator: &mut Evaluator<'_, 'a>, options: Value<'a>, is_instance: bool) -> Option<Url> {
        let name = match self.style {
            Style::Axios | Style::Ofetch => "baseURL",
            Style::Ky if !evaluator.literal_members(options, Some("prefix")).is_empty() => "prefix",
            Style::Ky => "prefixUrl",
            Style::Fetch | Style::Angular | Style::Supertest => return None,
        };
        // `useFetch` can be given another client to send with.
        if !evaluator.literal_members(options, Some("$fetch")).is_empty() {
            let client = evaluator.property(options, "$fetch");
            return Some(Self::of(evaluator, client).map_or(vec![UrlPart::Unknown], |client| client.base));
        }
        // A library's function, such as `defu`, has merged the options from its arguments.
        if let Value::Library(id) = options
            && let Library::Result(_, scope, call) = evaluator.origin(id)
        {
            for index in 0..evaluator.script(scope)[call].arguments.1 as usize {
                if let part @ Value::Object(..) = evaluator.argument(scope, call, index)
                    && let base @ Some(_) = self.base_in(evaluator, part, false)
                {
                    return base;
                }
            }
        }
        let is_written = !evaluator.literal_members(options, Some(name)).is_empty();
        match (options, evaluator.property(options, name)) {
            (Value::Nothing, _) | (Value::Object(..), Value::Nothing) => None,
            (_, Value::Nothing) => is_instance.then(|| vec![UrlPart::Environment]),
            (_, base) => (is_written || is_instance).then(|| urls::fold_base(evaluator, base)),
        }
    }

    fn default_base(&self, evaluator: &Evaluator, file: FileId) -> Option<Url> {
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
        let owner_of = |expr: ExprId, member: &str| match script[expr] {
            Expr::Member(owner, name) if program.text(file, name) == member => Some(owner),
            _ => None,
        };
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
        let owner_of = |expr: ExprId, member: &str| match script[expr] {
            Expr::Member(owner, name) if program.text(file, name) == member => Some(owner),
            _ => None,
        };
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

/// The options of `new Request(url, options)`.
fn request_options<'a>(evaluator: &mut Evaluator<'_, 'a>, input: Value<'a>) -> Value<'a> {
    match input {
        Value::Library(id)
            if let Library::Result(callee, scope, call) = evaluator.origin(id)
                && evaluator.origin(callee) == Library::Global("Request") =>
        {
            evaluator.argument(scope, call, 1)
        }
        _ => Value::Nothing,
    }
}

pub fn methods_in<'a>(evaluator: &mut Evaluator<'_, 'a>, options: Value<'a>) -> Vec<Method> {
    let written = match options {
        Value::Nothing => Value::Nothing,
        Value::Object(..) => evaluator.property(options, "method"),
        // An object that is assigned to after it is made, perhaps only in some branch.
        Value::All(parts)
            if let parts = evaluator.parts(parts)
                && parts.iter().all(|it| matches!(it, Value::Object(..))) =>
        {
            let methods: Vec<_> = parts.into_iter().map(|part| evaluator.property(part, "method")).collect();
            evaluator.either(methods)
        }
        _ => Value::Unknown,
    };
    let method = |option| match option {
        Value::Nothing => Some(Method::Get),
        Value::String(name) => name.parse().ok(),
        _ => None,
    };
    evaluator.options(written).into_iter().map(method).collect::<Option<_>>().unwrap_or_default()
}

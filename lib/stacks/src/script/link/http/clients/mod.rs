//! The HTTP clients of the platform and of libraries, and how each reads its arguments. Start at [`Client::sending`].

mod libraries;
mod settings;

use forge_link::http::{Caller, Hook, Method, Url, UrlPart};
use forge_records::graph::FileId;

pub use self::settings::{DefaultBase, Interceptor};
use super::{hooks, parameters, urls, verb};
use crate::script::{
    link::{Evaluator, Library, Scope, Value},
    parse::{CallId, CallKind},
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
    /// The verbs of `Axios`, or `(method, url)`.
    Angular,
    /// Angular's `httpResource`, which takes a function that gives a URL or a configuration.
    Resource,
    /// `(settings)` or `(url, settings)`, in which the method may be called `type`.
    Jquery,
    /// `$`, which has clients but is none.
    JqueryItself,
    /// Verbs, or `(method, url)`.
    Superagent,
    /// An `XMLHttpRequest`, whose `open` is a client.
    Xhr,
    /// Verbs that start with a capital, and a `baseUrl` or `baseURL`.
    Capitals,
    /// `(url)`, `(method, url)` or `(config)`, aimed at the application under test.
    Cypress,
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

/// What the arguments of a client's call say.
struct Arguments<'a> {
    url: Value<'a>,
    options: Value<'a>,
    methods: Vec<Method>,
}

impl Client {
    /// The client that a callee is by its name alone: AngularJS gives `$http` to any parameter of that name, and a
    /// plugin of jQuery is handed its `$`.
    pub fn injected(callee: &str) -> Option<Self> {
        match callee.split_once('.') {
            None => (callee == "$http").then(|| Self::new(Style::Axios)),
            Some(("$http", name)) => Self::new(Style::Axios).member(name),
            Some(("$" | "jQuery", name)) => Self::new(Style::JqueryItself).member(name),
            Some(_) => None,
        }
    }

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
        if self.method.is_some()
            || !matches!(self.style, Style::Axios | Style::Angular | Style::Ky | Style::Supertest | Style::Superagent)
        {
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

    /// What one call of the client sends.
    pub fn sending<'a>(self, evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<Sending<'a>> {
        let (hooks_before, replacements_before) = (evaluator.hooks_passed, evaluator.replacements_passed);
        let Arguments { url, options, methods } = self.arguments(evaluator, scope, call)?;
        let caller = if matches!(self.style, Style::Supertest) { Caller::Test } else { Caller::Script };
        let base = self.base_in(evaluator, options, false).or_else(|| self.default_base(evaluator, scope.file));
        let client = self.with_options(evaluator, options);
        let mut hooks = client.all_hooks(evaluator, scope.file);
        let mut base = base.unwrap_or(client.base);
        if !client.page.is_empty() {
            let relative = if base.is_empty() { urls::fold(evaluator, url) } else { base.clone() };
            base.splice(..0, urls::start_against(client.page, &relative));
        }
        hooks.extend(hooks::before_call(evaluator, scope, call));
        hooks.extend((evaluator.replacements_passed != replacements_before).then(|| Hook::Rewrites(String::new())));
        if hooks.extract_if(.., |hook| *hook == parameters::APPENDS).count() > 0 {
            hooks.extend(parameters::appended(evaluator, options, true));
        }
        // A prefix of which nothing is written is one more base that is not known.
        let is_unwritten =
            |hook: &mut Hook| matches!(hook, Hook::Prefixes(it) if !it.iter().any(|it| matches!(it, UrlPart::Text(_))));
        let unwritten: Vec<Hook> = hooks.extract_if(.., is_unwritten).collect();
        let is_hooked = evaluator.hooks_passed != hooks_before || !unwritten.is_empty();
        if base.is_empty() && unwritten == [Hook::Prefixes(vec![UrlPart::Environment])] {
            base.push(UrlPart::Environment);
        } else if is_hooked {
            urls::open_start(&mut base);
        }
        Some(Sending { methods, base, url, caller, hooks })
    }

    fn arguments<'a>(&self, evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<Arguments<'a>> {
        let mut first = evaluator.argument(scope, call, 0);
        if let (Style::Resource, Value::Function(home, function)) = (self.style, first) {
            let script = evaluator.script(home);
            let returned: Vec<_> =
                script[script[function].returned].iter().map(|&it| evaluator.constant(home, it)).collect();
            first = evaluator.either(returned);
        }
        let is_alone = evaluator.script(scope)[call].arguments.1 == 1;
        let is_text = |value: &Value| matches!(value, Value::String(_) | Value::Joined(..) | Value::Primitive);
        let is_configuration =
            matches!(first, Value::Object(..)) || is_alone && !evaluator.options(first).iter().any(is_text);
        let has_body = matches!(self.method, Some(Method::Post | Method::Put | Method::Patch));
        let (url, options) = match (self.style, self.method) {
            (Style::JqueryItself | Style::Xhr, _) | (Style::Supertest | Style::Capitals, None) => return None,
            (Style::Axios | Style::Resource | Style::Cypress, None) | (Style::Jquery, _) if is_configuration => {
                (evaluator.property(first, "url"), first)
            }
            (Style::Angular | Style::Superagent | Style::Cypress, None) => return method_first(evaluator, scope, call),
            (Style::Angular | Style::Resource | Style::Supertest | Style::Superagent, _) | (Style::Jquery, Some(_)) => {
                (first, Value::Nothing)
            }
            (Style::Axios, _) => (first, evaluator.argument(scope, call, 1 + usize::from(has_body))),
            _ => match evaluator.argument(scope, call, 1) {
                Value::Nothing => (first, request_options(evaluator, first)),
                options => (first, options),
            },
        };
        let is_typed = self.style == Style::Jquery && evaluator.literal_members(options, Some("method")).is_empty();
        let methods = match self.method {
            Some(method) => vec![method],
            None if is_typed && !evaluator.literal_members(options, Some("type")).is_empty() => {
                let written = evaluator.property(options, "type");
                methods_of(evaluator, written)
            }
            None => methods_in(evaluator, options),
        };
        Some(Arguments { url, options, methods })
    }

    /// Options that are not known may well give an instance its base, but seldom do so for one request.
    fn base_in<'a>(&self, evaluator: &mut Evaluator<'_, 'a>, options: Value<'a>, is_instance: bool) -> Option<Url> {
        let name = match self.style {
            Style::Axios | Style::Ofetch => "baseURL",
            Style::Ky if !evaluator.literal_members(options, Some("prefix")).is_empty() => "prefix",
            Style::Ky => "prefixUrl",
            Style::Capitals if !evaluator.literal_members(options, Some("baseURL")).is_empty() => "baseURL",
            Style::Capitals => "baseUrl",
            _ => return None,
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
}

/// `(method, url)`, `(url)`, or Angular's `(new HttpRequest(method, url))`.
fn method_first<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<Arguments<'a>> {
    let [first, second] = [0, 1].map(|index| evaluator.argument(scope, call, index));
    let (url, methods) = match (first, second) {
        (Value::Library(id), Value::Nothing)
            if let Library::Result(callee, scope, call) = evaluator.origin(id)
                && matches!(evaluator.library_export(callee), Some((_, "HttpRequest"))) =>
        {
            return evaluator.bounded(None, |evaluator| method_first(evaluator, scope, call));
        }
        _ if evaluator.script(scope)[call].kind == CallKind::New && second == Value::Nothing => return None,
        (_, Value::Nothing | Value::Object(..)) => (first, vec![Method::Get]),
        _ => (second, methods_of(evaluator, first)),
    };
    Some(Arguments { url, options: Value::Nothing, methods })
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
    methods_of(evaluator, written)
}

/// Empty if one of the options is not known.
pub fn methods_of<'a>(evaluator: &Evaluator<'_, 'a>, written: Value<'a>) -> Vec<Method> {
    let method = |option| match option {
        Value::Nothing => Some(Method::Get),
        Value::String(name) => name.parse().ok(),
        _ => None,
    };
    evaluator.options(written).into_iter().map(method).collect::<Option<_>>().unwrap_or_default()
}

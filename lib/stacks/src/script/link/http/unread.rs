//! Calls of a wrapper whose steps cannot all be followed. What the caller wrote is then taken as it stands, with
//! [`Hook::Unread`] for the doubt. Start at [`Written::at`].

use forge_link::http::{Caller, Hook, Method, Url, UrlPart};

use super::{
    clients::{Sending, methods_of},
    parameters, urls, verb,
};
use crate::script::{
    link::{Evaluator, Piece, Scope, Value},
    parse::{BindingKind, CallId, CallKind, Expr, ExprId, FunctionId, Member},
};

/// How many of its arguments may hold a wrapper's URL or method.
pub const MOST_ARGUMENTS: usize = 3;
/// What a parameter is called that holds a URL with its method.
const CONFIGURATIONS: [&str; 9] = ["config", "conf", "cfg", "options", "option", "opts", "opt", "settings", "request"];
const EDITS: [&str; 5] = ["concat", "join", "split", "replace", "get"];
/// The words of a name that say that it is a client's.
const CLIENT_WORDS: [&str; 8] = ["http", "api", "request", "requests", "axios", "ajax", "client", "fetch"];

/// The URL that a call gives to a wrapper.
pub struct Written<'a> {
    scope: Scope,
    call: CallId,
    pub url: Value<'a>,
    /// The object that holds the URL, or `Nothing`.
    configuration: Value<'a>,
}

impl<'a> Written<'a> {
    /// The first argument that has a `url`, is given to a parameter with the name of one, or starts with a slash.
    pub fn at(
        evaluator: &mut Evaluator<'_, 'a>,
        scope: Scope,
        call: CallId,
        callee: Option<(Scope, FunctionId)>,
    ) -> Option<Self> {
        let arguments = evaluator.script(scope)[call].arguments.1 as usize;
        (0..arguments.min(MOST_ARGUMENTS)).find_map(|index| {
            let name = callee.and_then(|(home, function)| {
                let script = evaluator.script(home);
                Some(evaluator.name(home, script[script[function].parameters].get(index)?.name))
            });
            let value = evaluator.argument(scope, call, index);
            // A parameter that is taken apart, as in `({ url, params })`, has no name.
            let is_handed_on = name == Some("") && urls::parameter_name(evaluator, value).is_some();
            let name = name.unwrap_or_default();
            let is_configuration = matches!(value, Value::Object(..)) || is_handed_on || CONFIGURATIONS.contains(&name);
            let (url, configuration) = match is_configuration {
                true => (evaluator.property(value, "url"), value),
                false => (value, Value::Nothing),
            };
            let is_url = url != Value::Nothing
                && (is_configuration || urls::names_path(name) || index == 0 && is_from_root(evaluator, url));
            is_url.then_some(Self { scope, call, url, configuration })
        })
    }

    /// Whether it is a path, or the parameter of a function that is being examined.
    pub fn is_telling(&self, evaluator: &mut Evaluator<'_, 'a>) -> bool {
        all_pieces(evaluator, self.url).into_iter().any(|piece| match piece {
            Piece::Text(text) => text.contains('/'),
            Piece::Value(value) => urls::parameter_name(evaluator, value).is_some(),
        })
    }

    /// What the call is taken to send. `followed` are the sendings of the wrapper, which have lost the URL.
    pub fn sending(&self, evaluator: &mut Evaluator<'_, 'a>, followed: Vec<Sending<'a>>) -> Sending<'a> {
        let are_alike = |same: fn(&Sending, &Sending) -> bool| followed.windows(2).all(|it| same(&it[0], &it[1]));
        let (has_one_method, has_one_base) =
            (are_alike(|a, b| a.methods == b.methods), are_alike(|a, b| a.base == b.base));
        let nothing =
            Sending { methods: Vec::new(), base: Url::new(), url: self.url, caller: Caller::Script, hooks: Vec::new() };
        let mut sending = followed.into_iter().next().unwrap_or(nothing);
        match self.stated_methods(evaluator) {
            stated if stated.is_empty() && has_one_method => {}
            stated => sending.methods = stated,
        }
        if !has_one_base {
            sending.base.clear();
        }
        let is_known_to_append = sending.hooks.iter().any(|hook| matches!(hook, Hook::Appends(_)));
        sending.assume(evaluator, self.url);
        let appended = parameters::appended(evaluator, self.configuration, is_known_to_append);
        sending.hooks.extend(appended);
        let members = evaluator.literal_members(self.configuration, None);
        let may_be_method =
            |(scope, member): &(Scope, &Member)| matches!(evaluator.name(*scope, member.name), "method" | "type");
        if sending.methods.is_empty() && !members.is_empty() && !members.iter().any(may_be_method) {
            sending.hooks.push(Hook::DefaultMethod);
        }
        sending
    }

    /// Adds to a sending that has kept the URL what only the caller shows: its method, and where its path starts.
    pub fn complete(&self, evaluator: &mut Evaluator<'_, 'a>, sending: &mut Sending<'a>) {
        let written = urls::fold(evaluator, self.url);
        if sending.base.is_empty()
            && matches!(written.first(), Some(UrlPart::Text(text)) if text.starts_with('/'))
            && urls::fold(evaluator, sending.url).split_first() == Some((&UrlPart::Unknown, &written))
        {
            (sending.base, sending.url) = (vec![UrlPart::Unknown], self.url);
        }
        if !sending.methods.is_empty() || sending.hooks.contains(&Hook::Unread) {
            return;
        }
        sending.methods = self.stated_methods(evaluator);
        let states_none = |index| match evaluator.argument(self.scope, self.call, index) {
            object @ Value::Object(..) => evaluator.property(object, "method") == Value::Nothing,
            other => other == Value::Nothing || other == self.url,
        };
        if !sending.methods.is_empty() {
            sending.hooks.push(Hook::Unread);
        } else if (0..MOST_ARGUMENTS).all(states_none) {
            sending.hooks.extend([Hook::Unread, Hook::DefaultMethod]);
        }
    }

    /// In the callee's name, in an object, or as an argument of its own.
    fn stated_methods(&self, evaluator: &mut Evaluator<'_, 'a>) -> Vec<Method> {
        let script = evaluator.script(self.scope);
        let callee = urls::callee_name(evaluator, self.scope, script[self.call].callee);
        if let Some(method) = named_method(callee.rsplit('.').next().unwrap_or_default()) {
            return vec![method];
        }
        for index in 0..MOST_ARGUMENTS {
            let written = match evaluator.argument(self.scope, self.call, index) {
                object @ Value::Object(..) => match evaluator.property(object, "method") {
                    Value::Nothing if object == self.configuration => evaluator.property(object, "type"),
                    method => method,
                },
                other => other,
            };
            let methods = methods_of(evaluator, written);
            if written != Value::Nothing && !methods.is_empty() {
                return methods;
            }
        }
        Vec::new()
    }
}

/// What a call sends whose callee has no body to read, if it is named and called as a client is: `this.$http.get('/a')`,
/// or the `get(url: string)` of an interface.
pub fn sending_by_shape<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    scope: Scope,
    call: CallId,
    signature: Option<(Scope, FunctionId)>,
) -> Option<Sending<'a>> {
    let script = evaluator.script(scope);
    let callee = urls::callee_name(evaluator, scope, script[call].callee);
    let (owner, name) = callee.rsplit_once('.').unwrap_or(("", &callee));
    let is_client_word = |word: &String| CLIENT_WORDS.contains(&&**word);
    let takes_url = signature.is_some_and(|(home, function)| takes_url(evaluator, home, function));
    let is_client = match named_method(name) {
        Some(_) => takes_url || words(name).iter().chain(&words(owner.rsplit('.').next()?)).any(is_client_word),
        None => signature.is_none() && !name.is_empty() && words(name).iter().all(is_client_word),
    };
    // A router and a mock have verbs too, and are given a handler.
    if !is_client || script[script[call].arguments].iter().any(|&it| matches!(script[it], Expr::Function(_))) {
        return None;
    }
    let written = Written::at(evaluator, scope, call, signature)?;
    let is_named = all_pieces(evaluator, written.url).into_iter().any(|piece| {
        matches!(piece, Piece::Value(value) if urls::parameter_name(evaluator, value).is_some_and(urls::names_path))
    });
    (takes_url
        || is_named
        || is_from_root(evaluator, written.url)
        || written.configuration != Value::Nothing && written.is_telling(evaluator))
    .then(|| written.sending(evaluator, Vec::new()))
}

/// Whether some of what was written is still in a URL.
pub fn is_kept<'a>(evaluator: &mut Evaluator<'_, 'a>, written: Value<'a>, url: Value<'a>) -> bool {
    let (written, sent) = (all_pieces(evaluator, written), all_pieces(evaluator, url));
    let is_kept = |piece: &Piece<'a>| match *piece {
        Piece::Text(text) => {
            let words = || text.split('/').filter(|word| word.contains(char::is_alphanumeric));
            sent.iter().any(|it| matches!(it, Piece::Text(sent) if words().any(|word| sent.contains(word))))
        }
        Piece::Value(value) => {
            urls::parameter_name(evaluator, value).is_some() && urls::parameter_name(evaluator, url).is_some()
        }
    };
    written.iter().any(is_kept) || urls::is_passed_in(evaluator, url)
}

/// Whether a function has no body, and its first parameter the name of a URL.
pub fn takes_url(evaluator: &Evaluator, home: Scope, function: FunctionId) -> bool {
    let script = evaluator.script(home);
    let first = script[script[function].parameters].first().filter(|_| script[function].returned.is_empty());
    first.is_some_and(|it| matches!(evaluator.name(home, it.name), "url" | "uri" | "endpoint"))
}

/// The path that the URL of a call is built from, as in `get(withQuery('/users', query))`.
pub fn built_from<'a>(evaluator: &mut Evaluator<'_, 'a>, scope: Scope, call: CallId) -> Option<Value<'a>> {
    let script = evaluator.script(scope);
    let mut url = *script[script[call].arguments].first()?;
    url = evaluator.own_member(scope, url, "url").map_or(url, |member| member.value);
    if let Expr::Binding(it) = script[url]
        && script[it].kind == BindingKind::Constant
    {
        url = script[it].value;
    }
    let Expr::Call(builder) = script[url] else { return None };
    let (&first, others) = script[script[builder].arguments].split_first()?;
    // Any other argument may be one more segment.
    let is_query = |&it: &ExprId| {
        let is_word =
            |word: &String| ["params", "parameters", "query", "filter", "filters", "options"].contains(&&**word);
        matches!(script[it], Expr::Object(_))
            || words(&urls::callee_name(evaluator, scope, it)).last().is_some_and(is_word)
    };
    // A method of a text, such as `replace`, does not start with its argument.
    let is_edit =
        matches!(script[script[builder].callee], Expr::Member(_, name) if EDITS.contains(&evaluator.name(scope, name)));
    if script[builder].kind != CallKind::Call || is_edit || !others.iter().all(is_query) {
        return None;
    }
    let path = evaluator.constant(scope, first);
    let is_path = urls::parameter_name(evaluator, path).is_some_and(urls::names_path)
        || all_pieces(evaluator, path)
            .iter()
            .any(|it| matches!(it, Piece::Text(text) if text.len() > 1 && text.contains('/')));
    is_path.then_some(path)
}

impl<'a> Sending<'a> {
    /// Takes a URL in place of the one that could not be followed.
    pub fn assume(&mut self, evaluator: &mut Evaluator<'_, 'a>, url: Value<'a>) {
        // A URL that starts with an unknown value has its own base.
        if !self.base.is_empty() || matches!(urls::fold(evaluator, url).first(), Some(UrlPart::Text(_))) {
            urls::open_start(&mut self.base);
        }
        self.url = url;
        self.hooks.retain(|hook| !matches!(hook, Hook::Unread | Hook::Appends(_) | Hook::DefaultMethod));
        self.hooks.push(Hook::Unread);
    }
}

/// Whether a URL has no path of its own, so that it must come from elsewhere.
pub fn is_opaque<'a>(evaluator: &mut Evaluator<'_, 'a>, url: Value<'a>) -> bool {
    evaluator.options(url).into_iter().any(|option| {
        let pieces = urls::pieces(evaluator, option);
        let path: Vec<_> =
            pieces.iter().take_while(|it| !matches!(it, Piece::Text(text) if text.contains('?'))).collect();
        let is_word = |piece: &&Piece| matches!(piece, Piece::Text(text) if text.contains(char::is_alphanumeric));
        let is_prefix = |piece: &&Piece| matches!(piece, Piece::Text(text) if text.trim_matches('/') == "api");
        matches!(path.last(), Some(Piece::Value(_))) && path.iter().all(|it| !is_word(it) || is_prefix(it))
    })
}

/// The method in a name such as `get`, `httpPost` or `putRequest`.
fn named_method(name: &str) -> Option<Method> {
    let is_filler =
        |word: &String| CLIENT_WORDS.contains(&&**word) || ["json", "form", "do", "send"].contains(&&**word);
    match Vec::from_iter(words(name).into_iter().filter(|word| !is_filler(word)))[..] {
        [ref only] => verb(only),
        _ => None,
    }
}

/// The words of a name, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = '_';
    for letter in name.chars() {
        if letter.is_alphabetic() && (!previous.is_alphabetic() || previous.is_lowercase() && letter.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.push(letter.to_ascii_lowercase());
        }
        previous = letter;
    }
    words
}

fn is_from_root<'a>(evaluator: &mut Evaluator<'_, 'a>, url: Value<'a>) -> bool {
    let mut texts = all_pieces(evaluator, url)
        .into_iter()
        .filter_map(|it| if let Piece::Text(text) = it { Some(text) } else { None });
    texts.next().is_some_and(|text| text.starts_with('/') || text.starts_with("api/"))
}

/// The pieces of every option of a text.
fn all_pieces<'a>(evaluator: &mut Evaluator<'_, 'a>, url: Value<'a>) -> Vec<Piece<'a>> {
    let mut all = Vec::new();
    for piece in evaluator.options(url).into_iter().flat_map(|it| urls::pieces(evaluator, it)).collect::<Vec<_>>() {
        match piece {
            Piece::Value(union @ Value::Either(_)) => {
                all.extend(evaluator.bounded(Vec::new(), |it| all_pieces(it, union)))
            }
            _ => all.push(piece),
        }
    }
    all
}

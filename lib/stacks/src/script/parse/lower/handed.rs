//! URLs that are handed to an element, a component or some other code, in an attribute or an option.

use oxc_ast::ast::{self, Expression, ObjectPropertyKind};
use oxc_span::GetSpan;

use super::*;

const SENDING_WORDS: [&str; 8] = ["upload", "import", "export", "download", "ajax", "request", "fetch", "axios"];
/// These speak of a request only in the name of a URL.
const ACTION_WORDS: [&str; 7] = ["save", "submit", "delete", "remove", "remote", "search", "query"];
/// Components with these in their names load their own data.
const LOADERS: [&str; 6] = ["table", "grid", "select", "tree", "picker", "complete"];

impl Handing {
    /// What an attribute of a tag hands over. Names are in any of the spellings of JSX and of templates.
    pub fn of_attribute(tag: &str, name: &str, is_component: bool) -> Option<Self> {
        if !(ends_with(name, "url") || ends_with(name, "action") || matches!(name, "api" | "endpoint")) {
            return None;
        }
        let (tag, name) = (tag.to_ascii_lowercase(), name.to_ascii_lowercase());
        match &*name {
            "action" if tag == "form" => Some(Self::Form),
            "action" if tag.contains("upload") || tag.ends_with("dragger") => Some(Self::Upload),
            _ if !is_component || name != "action" && name.ends_with("action") => None,
            "api" | "endpoint" => Some(Self::Named),
            _ if speaks_of_request(&name) || speaks_of_request(&tag) => Some(Self::Named),
            "url" if LOADERS.iter().any(|word| tag.contains(word)) => Some(Self::Named),
            _ => Some(Self::Vague),
        }
    }
}

fn ends_with(name: &str, end: &str) -> bool {
    name.as_bytes().rchunks(end.len()).next().is_some_and(|it| it.eq_ignore_ascii_case(end.as_bytes()))
}

/// Whether a name starts or ends with one of the words. It is asked of every callee, so it searches no further.
fn has_word(name: &str, words: &[&str]) -> bool {
    let starts_with =
        |word: &str| name.as_bytes().get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    words.iter().any(|word| starts_with(word) || ends_with(name, word))
}

fn speaks_of_sending(name: &str) -> bool {
    has_word(name, &SENDING_WORDS)
}

fn speaks_of_request(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SENDING_WORDS.iter().chain(&ACTION_WORDS).any(|word| name.contains(word))
}

impl Lowerer<'_, '_> {
    /// `at` is where its name starts in the current block.
    pub(super) fn hand_url(&mut self, kind: Handing, name: &str, [url, method]: [ExprId; 2], at: u32) {
        let is_text =
            !matches!(self.script[url], Expr::Function(_) | Expr::Object(_) | Expr::Primitive | Expr::Unknown);
        if is_text && url != ExprId::NOTHING {
            let (name, Position { line, column }) = (self.builder.intern(name), self.position(at));
            self.script.handed_urls.push(HandedUrl { kind, name, url, method, owner: self.owner, line, column });
        }
    }

    /// Notes the options of an object literal that are URLs to request. `members` are its lowered properties.
    pub(super) fn note_handed_options(&mut self, it: &ast::ObjectExpression, members: &[Member]) {
        for (property, member) in it.properties.iter().zip(members) {
            let ObjectPropertyKind::ObjectProperty(property) = property else { continue };
            let (name, at) = (self.key_text(&property.key), property.key.span().start);
            if let ("url", Expression::ObjectExpression(inner), Expr::Object(rows)) =
                (name, &property.value, self.script[member.value])
            {
                self.note_table_of_urls(inner, rows);
            } else if name == "url" {
                let method = self.stated_method(members);
                // A mock and a server's route have the same members, and what they answer.
                let answers =
                    members.iter().any(|it| matches!(&self.builder[it.name], "response" | "handler" | "status"));
                let is_of_api = self.enclosing.function.is_some()
                    && matches!(self.script[member.value], Expr::String(url)
                        if self.builder[url].trim_start_matches('/').starts_with("api/"));
                if (method.is_some() || self.sender.is_some() || is_of_api) && !answers {
                    let name = self.sender.map_or(name, |it| &self.builder[it]).to_owned();
                    self.hand_url(Handing::Named, &name, [member.value, method], at);
                }
            } else if let ("defaultParams", Expr::Array(arguments), Some(sender)) =
                (name, self.script[member.value], self.sender)
                && let Some(&url) = self.script[arguments].first()
            {
                // The `useRequest` of ahooks and of vue-request calls its function with these.
                let name = self.builder[sender].to_owned();
                self.hand_url(Handing::Named, &name, [url, ExprId::NONE], at);
            } else if ends_with(name, "url") && self.enclosing.function.is_some() && speaks_of_request(name) {
                self.hand_url(Handing::Named, name, [member.value, ExprId::NONE], at);
            }
        }
    }

    /// As in `url: { list, edit }`, which a component leaves to its mixin.
    fn note_table_of_urls(&mut self, it: &ast::ObjectExpression, rows: Members) {
        for (index, property) in it.properties.iter().enumerate() {
            if let ObjectPropertyKind::ObjectProperty(property) = property
                && let name = self.key_text(&property.key)
                && self.enclosing.function.is_some()
                && !(ends_with(name, "url") && speaks_of_request(name))
            {
                let url = self.script[rows][index].value;
                self.hand_url(Handing::Named, name, [url, ExprId::NONE], property.key.span().start);
            }
        }
    }

    /// Lowers the arguments of a call or the value of an option. If its name speaks of sending, as `useRequest` and
    /// `exportConfig` do, any `url` in there is one to request.
    pub(super) fn under_name<T>(&mut self, name: &str, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.sender;
        if speaks_of_sending(name) {
            self.sender = Some(self.builder.intern(name));
        }
        let result = lower(self);
        self.sender = outer;
        result
    }

    /// As in `useRequest('/users')` or `download('/users/export')`.
    pub(super) fn note_handed_argument(&mut self, name: &str, arguments: &[ExprId], at: u32) {
        if let Some(&url) = arguments.first().filter(|_| speaks_of_sending(name)) {
            let options = arguments.get(1).map(|&it| self.script[it]);
            let method = if let Some(Expr::Object(rows)) = options {
                self.stated_method(&self.script[rows])
            } else {
                ExprId::NONE
            };
            self.hand_url(Handing::Named, name, [url, method], at);
        }
    }

    /// The value of `method`, or that of a `type` which is the name of one.
    pub(super) fn stated_method(&self, members: &[Member]) -> ExprId {
        let is_method = |member: &&Member| match (&self.builder[member.name], self.script[member.value]) {
            ("type", Expr::String(name)) => self.builder[name].parse::<forge_link::http::Method>().is_ok(),
            (name, _) => name == "method",
        };
        members.iter().find(is_method).map_or(ExprId::NONE, |member| member.value)
    }
}

//! Decides which strings are kept. Linking needs paths, URLs and a few names; it never needs prose or secrets.

use std::borrow::Cow;

use forge_link::http::Method;
use forge_parse::sites;
use forge_records::secrets::{self, Syntax, looks_like_key};
use ruff_python_ast as ast;
use ruff_text_size::Ranged;

const LONGEST: usize = 256;

/// The functions whose first argument is the pattern of a route, or the name of a route or module.
const TAKING_NAMES: [&str; 9] =
    ["Namespace", "as_view", "include", "path", "re_path", "register", "reverse", "reverse_lazy", "url"];
/// The keywords that give such a name to one of those, or to a view's decorator.
const NAMING_KEYWORDS: [&str; 7] = ["basename", "name", "namespace", "route", "url_name", "url_path", "viewname"];

/// Which strings are kept at a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    /// Where a credential may stand, only paths of plain words.
    Least,
    /// Paths, URLs, dotted names and the methods of HTTP.
    Paths,
    /// Also single words and regular expressions.
    Names,
}

impl Keep {
    /// For the value of a variable, parameter or key.
    pub fn under_name(self, name: &str) -> Self {
        const ENDINGS: [&str; 7] = ["prefix", "PREFIX", "app_name", "URLCONF", "lookup_field", "_kwarg", "_regex"];
        match self {
            Self::Least => self,
            _ if secrets::may_name_credential(name) => Self::Least,
            _ if ENDINGS.iter().any(|end| name.ends_with(end)) => Self::Names,
            _ => self,
        }
    }

    /// For the argument of a call at a place.
    pub fn in_argument(self, callee: &str, place: usize) -> Self {
        match (callee, place) {
            (_, 0) if TAKING_NAMES.contains(&callee) => Self::Names,
            ("include", _) => Self::Names,
            _ => self.min(Self::Paths),
        }
    }

    pub fn in_keyword(self, callee: &str, keyword: &str) -> Self {
        // The name of a route may speak of a password.
        if NAMING_KEYWORDS.contains(&keyword) && (callee == "action" || TAKING_NAMES.contains(&callee)) {
            return Self::Names;
        }
        self.min(Self::Paths).under_name(keyword)
    }

    /// What is kept of a string. A URL loses all that follows `?`, and on another site its path.
    pub fn part_of(self, text: &str) -> Option<&str> {
        if text.len() > LONGEST {
            return None;
        }
        let is_pattern = self == Self::Names && !text.contains("://");
        let text = sites::foreign_origin_end(text).map_or(text, |end| &text[..text.ceil_char_boundary(end + 1)]);
        let text = text.find('?').filter(|_| !is_pattern).map_or(text, |at| &text[..=at]);
        let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_{}<:>".contains(&byte));
        let is_wordy = || text.split('/').all(|segment| is_word(segment) || is_known_word(segment));
        // As the routers of Django REST framework make them.
        let is_route_name = || is_word(text) && (text.ends_with("-list") || text.ends_with("-detail"));
        let is_wanted = match self {
            Self::Least => text.starts_with('/') && is_wordy(),
            Self::Paths => is_path(text) || is_dotted_name(text) || is_known_word(text) || is_route_name(),
            Self::Names => true,
        };
        let has_user = || text.split_once('@').is_some_and(|(before, _)| before.contains(':') || !text.contains('/'));
        let is_safe =
            || !text.contains(char::is_whitespace) && !has_user() && !text.split(['/', '.', ':']).any(looks_like_key);
        (is_wanted && is_safe()).then_some(text)
    }
}

fn is_path(text: &str) -> bool {
    let is_relative = || text.contains('/') && !text.contains(|letter: char| letter.is_ascii_uppercase());
    (text.starts_with('/') || text.contains("://") || is_relative()) && !text.contains(['=', '+'])
}

/// Such as `shop.cart.total` and `shop.main:app`.
pub fn is_dotted_name(text: &str) -> bool {
    let is_name = |part: &str| {
        part.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    };
    text.contains(['.', ':']) && text.split(['.', ':']).all(is_name)
}

fn is_known_word(text: &str) -> bool {
    matches!(text, "" | "?" | "api")
        || text.parse::<Method>().is_ok()
        || text.strip_prefix('v').is_some_and(|version| version.parse::<u8>().is_ok())
}

/// An annotation or a base as a signature shows it.
pub fn shown<'t>(text: &'t str, expr: &ast::Expr) -> Cow<'t, str> {
    let written = &text[expr.range()];
    match written.find(['(', '#']) {
        // The arguments of a call can be anything, as in `Annotated[str, Field(default="…")]`, and so can a comment.
        Some(at) => format!("{}…", &written[..at]).into(),
        None if written.contains(['"', '\'']) => secrets::mask(written, Syntax::Code),
        None => written.into(),
    }
}

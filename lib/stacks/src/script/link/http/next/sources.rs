//! Reads the `source` of a rule and the `matcher` of middleware, which are patterns of path-to-regexp 6.

use forge_link::http::{HOLES, Source, bracketed};
use regex::Regex;

pub struct Pattern {
    pub source: Source,
    /// Those of its variables that have a name.
    pub names: Vec<String>,
    /// If not, `source` takes more paths than the pattern does.
    pub is_exact: bool,
}

/// `written` may have holes.
pub fn read(written: &str) -> Pattern {
    let mut pattern = Pattern { source: Source::default(), names: Vec::new(), is_exact: true };
    let mut regex = String::from("(?i)^");
    let mut rest = written.trim_end_matches('/');
    while !rest.is_empty() {
        let after_slash = rest.strip_prefix('/');
        if let Some(variable) = after_slash.filter(|it| it.starts_with([':', '('])) {
            rest = pattern.add_variable(&mut regex, "/", variable);
        } else if rest.starts_with([':', '(']) {
            rest = pattern.add_variable(&mut regex, "", rest);
        } else if rest.starts_with('{') || rest.starts_with(HOLES) {
            pattern.is_exact = false;
            regex.truncate(regex.trim_end_matches('/').len());
            regex.push_str(".*");
            break;
        } else {
            let mut characters = rest.strip_prefix('\\').unwrap_or(rest).chars();
            regex.push_str(&regex::escape(&String::from_iter(characters.next())));
            rest = characters.as_str();
        }
    }
    pattern.source.pattern = regex + "$";
    pattern
}

impl Pattern {
    /// Reads a variable such as `:id`, `:path*` or `((?!api).*)`, and gives what follows it.
    fn add_variable<'t>(&mut self, regex: &mut String, slash: &str, mut rest: &'t str) -> &'t str {
        let mut name = "";
        if let Some(named) = rest.strip_prefix(':') {
            let length = named.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(named.len());
            (name, rest) = named.split_at(length);
        }
        let mut value = "[^/]+?".to_owned();
        if rest.starts_with('(') {
            let limit;
            (limit, rest) = bracketed(rest, ['(', ')']);
            value = self.limited(&format!("{regex}{slash}"), limit);
        }
        let mark = rest.chars().next().filter(|mark| matches!(mark, '?' | '*' | '+'));
        if matches!(mark, Some('*' | '+')) {
            value = format!("(?:{value})(?:{slash}(?:{value}))*");
        }
        let mut group = format!("(?:{value})");
        if !name.is_empty() {
            group = format!("(?P<{name}>{value})");
            self.names.push(name.to_owned());
        }
        let quantifier = if matches!(mark, Some('?' | '*')) { "?" } else { "" };
        regex.push_str(&format!("(?:{slash}{group}){quantifier}"));
        &rest[usize::from(mark.is_some())..]
    }

    /// A variable's own pattern, which follows `before`. What it rules out at its start becomes an exception.
    fn limited(&mut self, before: &str, mut limit: &str) -> String {
        while limit.starts_with("(?!") && !before.contains('*') {
            let excluded;
            (excluded, limit) = bracketed(limit, ['(', ')']);
            let exception = format!("{before}(?:{})", &excluded[2..]);
            self.is_exact &= Regex::new(&exception).is_ok();
            self.source.exceptions.push(exception);
        }
        if limit.contains(HOLES) || Regex::new(limit).is_err() {
            self.is_exact = false;
            return ".*".to_owned();
        }
        if matches!(limit, ".*" | ".+") {
            return limit.to_owned();
        }
        self.source.is_limited = true;
        format!("{limit}|[^/]*[{}][^/]*", String::from_iter(HOLES))
    }
}

//! Credentials that are written into code, scripts and prose. Start at [`mask`].

use std::{borrow::Cow, ops::Range};

use memchr::{memchr3_iter, memmem};

use super::{
    looks_like_key,
    names::{names_literal, names_variable},
    shapes::{is_issued_token, private_keys},
};

/// Programs or their verbs, each with the short option by which it takes a credential.
const SHORT_OPTIONS: [(&str, &str); 12] = [
    ("mysql", "-p"),
    ("mysqladmin", "-p"),
    ("mysqldump", "-p"),
    ("mariadb", "-p"),
    ("mongo", "-p"),
    ("mongosh", "-p"),
    ("login", "-p"),
    ("sshpass", "-p"),
    ("redis-cli", "-a"),
    ("sqlcmd", "-P"),
    ("curl", "-u"),
    ("curl", "--user"),
];

/// How a text may spell a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// Always between quotes.
    Code,
    /// Also bare, as in a command line.
    Any,
}

/// The text with a `*` for each byte of a credential, so that lines and offsets stay as they are. It finds private
/// keys, the tokens of well-known services, passwords and keys in URLs, and values given to a credential's name.
pub fn mask(text: &str, syntax: Syntax) -> Cow<'_, str> {
    let mut found = Found { text, ranges: private_keys(text.as_bytes()).collect() };
    found.urls();
    found.strings();
    if syntax == Syntax::Any {
        crate::text::lines(text).for_each(|line| found.command_line(line));
    }
    found.masked()
}

/// Like [`mask`], for URLs alone.
pub fn mask_urls(text: &str) -> Cow<'_, str> {
    let mut found = Found { text, ranges: Vec::new() };
    found.urls();
    found.masked()
}

/// The password of the first URL in a text, or the token that stands in the place of its user.
pub(super) fn url_password(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once("://")?;
    let (user, _host) = rest.split(['/', ' ']).next()?.rsplit_once('@')?;
    match user.split_once(':') {
        Some((_, password)) => Some(password),
        None => Some(user).filter(|user| scheme.contains("http") && user.len() >= 8),
    }
}

struct Found<'a> {
    text: &'a str,
    ranges: Vec<Range<usize>>,
}

impl<'a> Found<'a> {
    /// Hides a slice of the text, unless it only says where the value comes from, as `$TOKEN` and `{{ token }}` do.
    fn hide(&mut self, part: &str) {
        if !part.starts_with(['$', '{', '<', '%', '#', '@']) && !part.contains("${") {
            let start = part.as_ptr().addr() - self.text.as_ptr().addr();
            self.ranges.push(start..start + part.len());
        }
    }

    fn masked(self) -> Cow<'a, str> {
        if self.ranges.is_empty() {
            return self.text.into();
        }
        let mut bytes = self.text.as_bytes().to_vec();
        for range in self.ranges {
            let range = self.text.floor_char_boundary(range.start)..self.text.ceil_char_boundary(range.end);
            bytes[range].iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b'*');
        }
        String::from_utf8(bytes).expect("whole characters were replaced").into()
    }

    fn urls(&mut self) {
        const LONGEST: usize = 2048;
        let text = self.text;
        for at in memmem::find_iter(text.as_bytes(), "://") {
            let start = text[..at].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
            let url = &text[start..text.floor_char_boundary(at + LONGEST)];
            let url = url.split(|c: char| c.is_whitespace() || "\"'`<>\\".contains(c)).next().unwrap_or(url);
            if let Some(password) = url_password(url) {
                self.hide(password);
            }
            let (address, query) = url[at - start + "://".len()..].split_once('?').unwrap_or((url, ""));
            let mut segments = address.rsplit("://").next().unwrap_or(address).split('/');
            let host = segments.next().unwrap_or_default();
            // The address of a webhook is its credential.
            let is_hook = host.starts_with("hooks.") || (host.contains('.') && address.contains("/webhook"));
            for segment in segments {
                let is_word = segment.bytes().all(|byte| byte.is_ascii_lowercase()) && segment.len() <= 8;
                if (is_hook && !is_word) || looks_like_key(segment) || is_issued_token(segment) {
                    self.hide(segment);
                }
            }
            for (name, value) in query.split('&').filter_map(|parameter| parameter.split_once('=')) {
                if names_literal(name) || matches!(name, "key" | "sig" | "signature") || looks_like_key(value) {
                    self.hide(value);
                }
            }
        }
    }

    /// Pairs the quotes of each line, and judges each string by itself and by the name before it.
    fn strings(&mut self) {
        const LONGEST: usize = 4096;
        let (text, bytes) = (self.text, self.text.as_bytes());
        let (mut done, has_bearer) = (0, memmem::find(bytes, b"Bearer ").is_some());
        for open in memchr3_iter(b'"', b'\'', b'`', bytes) {
            let follows_word = open > 1 && bytes[open - 2..open].iter().all(u8::is_ascii_alphabetic);
            if open < done || (bytes[open] == b'\'' && follows_word) {
                continue;
            }
            let rest = &bytes[open + 1..bytes.len().min(open + LONGEST)];
            let Some(length) = memchr::memchr2(bytes[open], b'\n', rest).filter(|at| rest[*at] != b'\n') else {
                continue;
            };
            done = open + length + 2;
            let value = &text[open + 1..done - 1];
            let bearer = has_bearer.then(|| value.rsplit_once("Bearer ")).flatten().map(|(_, token)| token);
            if let Some(token) = bearer.or_else(|| value.strip_prefix("Basic ")) {
                self.hide_if_opaque(token);
            } else if is_issued_token(value) || is_credential_for(assigned_name(&text[..open]), value) {
                self.hide(value);
            }
        }
    }

    /// `Basic settings` is a title, and `Basic dXNlcjpwYXNz` is a login.
    fn hide_if_opaque(&mut self, word: &str) {
        let is_word = word.chars().skip(1).all(|c| c.is_lowercase()) && word.len() < 16;
        if !is_word && !word.contains(' ') {
            self.hide(word);
        }
    }

    fn command_line(&mut self, line: &str) {
        let (mut options, mut is_value_next, has_options) = (Vec::new(), false, has_options(line));
        for word in line.split_ascii_whitespace() {
            let bare = word.trim_matches(['"', '\'', '`', ';', ',']);
            if std::mem::take(&mut is_value_next) && !bare.starts_with('-') || is_issued_token(bare) {
                self.hide(bare);
            } else if let Some(value) = options.iter().find_map(|option| word.strip_prefix(option)) {
                is_value_next = value.is_empty();
                self.hide(value.trim_matches(['"', '\'']));
            } else if let Some(sign) = bare.bytes().position(|byte| byte == b'=') {
                let (name, value) = (&bare[..sign], bare[sign + 1..].trim_matches(['"', '\'']));
                let is_variable = !name.contains(char::is_lowercase) && names_variable(name);
                let is_named = is_variable || (name.starts_with('-') && names_literal(name));
                if (is_named && !value.contains('(') && !value.starts_with(['/', '.', '~'])) || is_issued_token(value) {
                    self.hide(value);
                }
            } else if matches!(word, "&&" | "||" | "|") {
                options.clear();
            } else if has_options {
                is_value_next = word.starts_with('-') && (names_literal(word) || word.ends_with("storepass"));
                let program = crate::paths::file_name(bare);
                options.extend(SHORT_OPTIONS.iter().filter(|(known, _)| *known == program).map(|(_, option)| *option));
            }
        }
    }
}

/// Whether a word of the line starts with a dash.
fn has_options(line: &str) -> bool {
    let bytes = line.as_bytes();
    memchr::memchr_iter(b'-', bytes).any(|at| at == 0 || bytes[at - 1].is_ascii_whitespace())
}

/// The name that the text before a string gives to it, as in `token = `, `"token": `, `token: string = `,
/// `setToken(` and `define('TOKEN', `. It is empty if there is none.
fn assigned_name(before: &str) -> &str {
    // Python, Rust and C# mark kinds of string with a letter, as in `f"…"`.
    let unmarked = before.strip_suffix(['b', 'f', 'r', 'u', '@']).filter(|rest| rest.ends_with([' ', '=', '(']));
    let before = unmarked.unwrap_or(before).trim_end_matches(' ');
    let (before, is_call) = match before.as_bytes() {
        [.., b'=' | b'!', b'='] => (before.trim_end_matches(['=', '!']), false),
        [.., b'=' | b':'] | [.., b'=', b'>'] => (before.trim_end_matches(['=', ':', '>']), false),
        [.., b'('] => (&before[..before.len() - 1], true),
        [.., b'"' | b'\'', b','] => (&before[..before.len() - 1], false),
        [.., last] if last.is_ascii_alphabetic() => (before, false),
        _ => return "",
    };
    let before = before.trim_end_matches([' ', '"', '\'', ']']);
    let before =
        [": string", ": String", ": str", " string"].iter().find_map(|it| before.strip_suffix(it)).unwrap_or(before);
    let length =
        before.bytes().rev().take(64).take_while(|it| it.is_ascii_alphanumeric() || b"_-".contains(it)).count();
    let name = &before[before.len() - length..];
    if is_call && !name.starts_with("set") && name != "password" { "" } else { name }
}

/// Whether a string that is given to `name` is its credential, and not a label, path or expression about one.
fn is_credential_for(name: &str, value: &str) -> bool {
    if value.len() < 4 || !names_literal(name) || !value.is_ascii() {
        return false;
    }
    let lower = value.to_ascii_lowercase();
    let repeats_name = ["password", "token", "secret", "credential", "key"].iter().any(|word| lower.contains(word));
    let is_description =
        (repeats_name && value.contains([' ', '.', '/', '('])) || names_literal(value) && value.len() <= name.len();
    looks_like_key(value) || !(is_description || value.starts_with(['/', '.']))
}

//! Strings that are put together by `+`, `fmt.Sprintf` and the functions that join paths.

use forge_link::http::url::{ENVIRONMENT, UNKNOWN};

use super::{
    machine::{Goal, Machine},
    values::Value,
};

const LONGEST: usize = 1000;

impl<'a> Value<'a> {
    /// With a hole for what is not known.
    pub fn text(self) -> &'a str {
        match self {
            Self::Text(text, _) => text,
            Self::Setting => const { as_text(&[ENVIRONMENT as u8]) },
            _ => const { as_text(&[UNKNOWN as u8]) },
        }
    }
}

const fn as_text(ascii: &[u8]) -> &str {
    match str::from_utf8(ascii) {
        Ok(text) => text,
        Err(_) => panic!("a hole is an ASCII character"),
    }
}

impl<'a> Machine<'_, '_, 'a> {
    pub fn add(&self, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.made_of(&[left, right], || [left.text(), right.text()].concat())
    }

    /// What a function of the standard library gives, if it is one that makes strings.
    pub fn string_function(&self, package: &str, name: &str, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        Some(match (package, name, arguments) {
            ("fmt", "Sprintf", [Value::Text(format, _), rest @ ..]) => {
                self.made_of(arguments, || formatted(format, rest))
            }
            ("path", "Join", _) | ("net/url", "JoinPath", _) => self.made_of(arguments, || {
                let pieces = arguments.iter().map(|piece| piece.text()).filter(|piece| !piece.is_empty());
                pieces.map(|piece| piece.trim_end_matches('/')).collect::<Vec<_>>().join("/")
            }),
            ("strings", "TrimSuffix" | "TrimRight", &[whole, Value::Text("/", _)]) => match whole {
                Value::Text(text, depth) => Value::Text(text.trim_end_matches('/'), depth),
                other => other,
            },
            _ => return None,
        })
    }

    fn made_of(&self, pieces: &[Value<'a>], text: impl FnOnce() -> String) -> Value<'a> {
        if !pieces.iter().any(|piece| matches!(piece, Value::Text(..))) {
            return Value::Unknown;
        }
        // A request is placed where its path is first written, and a route where its path is completed.
        let depths = pieces.iter().filter_map(|piece| match (piece, self.goal) {
            (Value::Text(text, depth), Goal::File { .. }) if text.contains('/') => Some(*depth),
            _ => None,
        });
        let text = text();
        if text.len() > LONGEST {
            Value::Unknown
        } else {
            Value::Text(self.checker.arena.alloc_str(&text), depths.min().unwrap_or(self.depth()))
        }
    }
}

fn formatted(format: &str, arguments: &[Value]) -> String {
    let (mut text, mut rest, mut arguments) = (String::new(), format, arguments.iter());
    while let Some((before, verb)) = rest.split_once('%') {
        text.push_str(before);
        let Some(end) = verb.find(|letter: char| letter.is_ascii_alphabetic() || letter == '%') else { return text };
        match &verb[..=end] {
            "%" => text.push('%'),
            "s" | "v" => text.push_str(arguments.next().unwrap_or(&Value::Unknown).text()),
            _ => {
                arguments.next();
                text.push(UNKNOWN);
            }
        }
        rest = &verb[end + 1..];
    }
    text + rest
}

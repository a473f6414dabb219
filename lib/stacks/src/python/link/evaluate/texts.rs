//! Folds strings, with a hole for each part that is not known. Start at [`Evaluator::joined`].

use forge_link::http::url::{ENVIRONMENT, UNKNOWN};

use super::{Aim, Arguments, Evaluator, Value, ends};

const LONGEST: usize = 1024;

impl<'a> Evaluator<'a> {
    pub(super) fn joined(&mut self, parts: &[Value<'a>]) -> Value<'a> {
        let mut text = String::new();
        parts.iter().for_each(|&part| push(&mut text, part));
        self.text(&text)
    }

    fn text(&self, text: &str) -> Value<'a> {
        if text.len() > LONGEST { Value::STRING } else { Value::Text(self.keep(text)) }
    }

    pub(super) fn environment(&self) -> Value<'a> {
        if self.aim == Aim::Contents { self.text(&ENVIRONMENT.to_string()) } else { Value::STRING }
    }

    /// `template % values`.
    pub(super) fn formatted(&mut self, template: Value<'a>, values: Value<'a>) -> Value<'a> {
        let Value::Text(mut rest) = template else { return Value::Unknown };
        let values = if let Value::Tuple(values) = values { values.0 } else { &[values] };
        let mut values = values.iter().copied();
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            text.push_str(before);
            let after = after.strip_prefix('(').and_then(|key| key.split_once(')')).map_or(after, |(_, after)| after);
            rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit()).get(1..).unwrap_or_default();
            push(
                &mut text,
                if after.starts_with('%') { Value::Text("%") } else { values.next().unwrap_or(Value::Unknown) },
            );
        }
        self.text(&(text + rest))
    }

    pub(super) fn text_method(&mut self, text: &'a str, name: &str, arguments: Arguments<'a>) -> Option<Value<'a>> {
        let characters: Option<Vec<char>> = arguments.at(0).literal().map(|it| it.chars().collect());
        Some(match (name, characters.as_deref()) {
            ("format", _) => self.format(text, arguments),
            ("rstrip", Some(characters)) => Value::Text(text.trim_end_matches(characters)),
            ("lstrip", Some(characters)) => Value::Text(text.trim_start_matches(characters)),
            ("strip", Some(characters)) => Value::Text(text.trim_matches(characters)),
            _ => return None,
        })
    }

    fn format(&mut self, mut rest: &str, arguments: Arguments<'a>) -> Value<'a> {
        let (mut text, mut placed) = (String::new(), arguments.by_place());
        while let Some((before, after)) = rest.split_once('{') {
            text.push_str(&before.replace("}}", "}"));
            if let Some(after) = after.strip_prefix('{') {
                text.push('{');
                rest = after;
                continue;
            }
            let field;
            (field, rest) = after.split_once('}').unwrap_or((after, ""));
            let value = match field.parse() {
                _ if field.is_empty() => placed.next(),
                Ok(place) => Some(arguments.at(place)),
                Err(_) => arguments.named(field),
            };
            push(&mut text, value.unwrap_or(Value::Unknown));
        }
        self.text(&(text + &rest.replace("}}", "}")))
    }

    pub(super) fn text_function(&mut self, name: &str, arguments: Arguments<'a>) -> Option<Value<'a>> {
        Some(match ends(name) {
            ("os", "getenv" | "get") => self.environment(),
            ("urllib", "urljoin") => {
                let [mut base, mut path] = [String::new(), String::new()];
                push(&mut base, arguments.at(0));
                push(&mut path, arguments.at(1));
                let origin_end = base.find("//").map_or(0, |at| at + 2);
                let slashes = || base[origin_end..].match_indices('/').map(|(at, _)| origin_end + at);
                let kept = if path.starts_with('/') { slashes().next() } else { slashes().next_back() };
                match path.contains("://") {
                    true => self.text(&path),
                    false => {
                        self.text(&[&base[..kept.unwrap_or(base.len())], "/", path.trim_start_matches('/')].concat())
                    }
                }
            }
            // The application's settings have the path of each named route.
            ("django" | "rest_framework", "reverse" | "reverse_lazy") => {
                self.text(&format!("${{{}}}", arguments.get(0, "viewname")?.literal()?))
            }
            _ => return None,
        })
    }
}

fn push(text: &mut String, part: Value) {
    match part {
        Value::Text(part) => text.push_str(part),
        _ if text.ends_with(UNKNOWN) => {}
        _ => text.push(UNKNOWN),
    }
}

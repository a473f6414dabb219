//! Turns each framework's way to write a path into that of an [`Endpoint`](forge_link::http::Endpoint).

use forge_link::http::bracketed;

/// Starlette's `/files/{name:path}`.
pub fn of_braces(path: &str) -> String {
    convert(path, ['{', '}'], |inside| inside.split_once(':').unwrap_or((inside, "")))
}

/// The `/files/<path:name>` of Flask and Django.
pub fn of_angles(path: &str) -> String {
    convert(path, ['<', '>'], |inside| {
        inside.rsplit_once(':').map_or((inside, ""), |(converter, name)| (name, converter))
    })
}

/// `split` gives the name and the converter of a variable.
fn convert(mut rest: &str, brackets: [char; 2], split: fn(&str) -> (&str, &str)) -> String {
    let mut path = String::new();
    while let Some(start) = rest.find(brackets[0]) {
        path.push_str(&rest[..start]);
        let inside;
        (inside, rest) = bracketed(&rest[start..], brackets);
        path.push_str(&match split(inside) {
            (name, "path") => format!("{{*{name}}}"),
            (name, "int") => format!("{{{name}:[0-9]+}}"),
            (name, "uuid") => format!("{{{name}:[0-9a-fA-F-]{{32,36}}}}"),
            (name, _) => format!("{{{name}}}"),
        });
    }
    path + rest
}

/// A regular expression of Django's. `None` if it has a choice or a repetition outside its groups. An optional final
/// slash stays as `/?`.
pub fn of_regex(pattern: &str) -> Option<String> {
    let pattern = pattern.strip_prefix('^').unwrap_or(pattern);
    let mut rest = pattern.strip_suffix('$').or(pattern.strip_suffix("\\Z")).unwrap_or(pattern);
    let mut path = String::new();
    while let Some(first) = rest.chars().next() {
        let mut after = &rest[first.len_utf8()..];
        match first {
            _ if matches!(rest, ".*" | ".+") => return Some(path + "{*rest}"),
            _ if rest == "/?" => return Some(path + rest),
            '(' => {
                let group;
                (group, after) = bracketed(rest, ['(', ')']);
                let named = group.strip_prefix("?P<").and_then(|group| group.split_once('>'));
                path.push_str(&match named.unwrap_or(("value", group)) {
                    (name, ".*" | ".+") => format!("{{*{name}}}"),
                    (_, inner) if inner.starts_with('?') || inner.contains('/') && !inner.contains("[^/") => {
                        return None;
                    }
                    (name, inner) => format!("{{{name}:{inner}}}"),
                });
            }
            '\\' => {
                path.push(after.chars().next().filter(char::is_ascii_punctuation)?);
                after = &after[1..];
            }
            '?' | '*' | '+' | '[' | '{' | '|' | ')' | '^' | '$' => return None,
            _ => path.push(first),
        }
        rest = after;
    }
    Some(path)
}

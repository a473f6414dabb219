//! Reads the path syntax that Express, Fastify, Koa, Hono and Nest share.

use forge_link::http::bracketed;

/// The path of a server's route, with `:id` as `{id}`, `:id(\d+)` as `{id:\d+}` and a wildcard as `{*name}`. An
/// optional variable at its end makes two paths.
pub fn route_paths(mut rest: &str) -> Vec<String> {
    let (mut paths, mut path) = (Vec::new(), String::new());
    while !rest.is_empty() {
        // Express 5 puts what is optional in braces, as in `/users{/:id}`.
        let is_group = rest.starts_with("{/");
        let (segment, is_optional) = read_segment(&mut rest, is_group);
        if is_group || is_optional {
            paths.push(path.clone());
        }
        if !segment.is_empty() {
            path.extend(["/", &segment]);
        }
    }
    paths.push(path);
    paths
}

/// Takes one segment, with the slash before it, and says whether it may be left out.
fn read_segment(rest: &mut &str, is_group: bool) -> (String, bool) {
    *rest = rest[usize::from(is_group)..].trim_start_matches('/');
    let (mut segment, mut is_optional) = (String::new(), false);
    while !rest.is_empty() && !rest.starts_with('/') && !rest.starts_with("{/") {
        if segment.is_empty() && (rest.starts_with(['*', '(']) || rest.starts_with("{*")) {
            *rest = rest.trim_start_matches(['*', '{']);
            segment = wildcard(take_name(rest));
            *rest = &rest[rest.find('/').unwrap_or(rest.len())..];
        } else if let Some(after) = rest.strip_prefix("::").or_else(|| rest.strip_prefix("\\:")) {
            segment.push(':');
            *rest = after;
        } else if let Some(after) = rest.strip_prefix(':') {
            *rest = after;
            let (name, pattern) = (take_name(rest), take_pattern(rest));
            let mark = rest.chars().next().filter(|mark| matches!(mark, '?' | '*' | '+'));
            *rest = &rest[usize::from(mark.is_some())..];
            is_optional = segment.is_empty() && mark == Some('?');
            let takes_slashes = matches!(mark, Some('*' | '+')) || matches!(pattern, "*" | ".*" | ".+");
            match pattern {
                _ if takes_slashes && segment.is_empty() => segment = wildcard(name),
                "" | "*" => segment.extend(["{", name, "}"]),
                _ => segment.extend(["{", name, ":", pattern, "}"]),
            }
        } else {
            let mut characters = rest.chars();
            segment.extend(characters.next().filter(|&it| !(is_group && it == '}')));
            *rest = characters.as_str();
        }
    }
    (segment, is_optional)
}

fn wildcard(name: &str) -> String {
    ["{*", if name.is_empty() { "path" } else { name }, "}"].concat()
}

fn take_name<'t>(rest: &mut &'t str) -> &'t str {
    let name;
    (name, *rest) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
    name
}

/// Hono writes a variable's pattern in braces, and the others in parentheses. The braces of Express 5 are a group.
fn take_pattern<'t>(rest: &mut &'t str) -> &'t str {
    let brackets = match rest.as_bytes() {
        [b'(', ..] => ['(', ')'],
        [b'{', b'/' | b':', ..] | [b'{', _, b':', ..] if !rest.starts_with("{[") => return "",
        [b'{', ..] => ['{', '}'],
        _ => return "",
    };
    let pattern;
    (pattern, *rest) = bracketed(rest, brackets);
    pattern
}

//! Reads the text that Spring prints for the predicate of a functional route, such as `((GET && /books) && Accept: …)`.

use super::spring::METHODS;

/// Bounds what `&&` and `||` can multiply to, and how deep brackets are read.
const MOST: usize = 64;

/// One way to satisfy a predicate: its method and its path, as far as it tests them.
type Way = (Option<String>, Option<String>);

/// The method, if there is one, and the path of each route. A predicate without a path gives none.
pub fn routes(predicate: &str) -> Vec<(Option<String>, String)> {
    ways(predicate, 0).into_iter().filter_map(|(method, path)| Some((method, path?))).collect()
}

fn ways(text: &str, depth: usize) -> Vec<Way> {
    let inner = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).filter(|_| depth < MOST);
    if let Some((left, operator, right)) = inner.and_then(split) {
        let (left, right) = (ways(left, depth + 1), ways(right, depth + 1));
        if operator == " || " {
            return left.into_iter().chain(right).take(MOST).collect();
        }
        let both = |a: &Way, b: &Way| (a.0.clone().or(b.0.clone()), a.1.clone().or(b.1.clone()));
        return left.iter().flat_map(|a| right.iter().map(move |b| both(a, b))).take(MOST).collect();
    }
    let words: Vec<&str> = text.trim_matches(['[', ']']).split(", ").collect();
    if words.iter().all(|word| METHODS.contains(word)) {
        return words.into_iter().map(|method| (Some(method.to_owned()), None)).collect();
    }
    vec![(None, text.starts_with('/').then(|| text.to_owned()))]
}

/// Splits at the operator that is in no brackets.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let mut depth = 0;
    for (at, sign) in text.char_indices() {
        depth += i32::from(sign == '(') - i32::from(sign == ')');
        if let Some(operator @ (" && " | " || ")) = text.get(at..at + 4).filter(|_| depth == 0) {
            return Some((&text[..at], operator, &text[at + 4..]));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_predicate_gives_its_methods_and_paths() {
        for (predicate, expected) in [
            ("(GET && /books/{id})", "GET /books/{id}"),
            ("((POST && /books) && Content-Type: application/json)", "POST /books"),
            ("((GET && /a) || (PUT && /b/{id:(x|y)}))", "GET /a, PUT /b/{id:(x|y)}"),
            ("([GET, HEAD] && /a)", "GET /a, HEAD /a"),
            ("(/a && !(GET && /b))", "ANY /a"),
            ("(GET && Accept: text/html)", ""),
        ] {
            let routes = super::routes(predicate).into_iter();
            let routes = routes.map(|(method, path)| format!("{} {path}", method.as_deref().unwrap_or("ANY")));
            assert_eq!(routes.collect::<Vec<_>>().join(", "), expected);
        }
    }
}

//! The syntax of nginx's configuration.

use std::sync::LazyLock;

use regex::Regex;

/// A location lies four deep. The blocks below this depth count as part of the one around them.
const DEEPEST: usize = 16;

#[derive(Default)]
pub struct Directive<'t> {
    /// Its name, then its arguments without their quotes.
    pub words: Vec<&'t str>,
    pub block: Vec<Directive<'t>>,
}

/// A comment, a quoted word, a mark, or a plain word, in which `${name}` is no block.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"#[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[;{}]|(?:\$\{[^\s{}]*\}|[^\s;{}])+"#)
        .expect("the pattern is valid")
});

/// Never fails: a block that is left open ends with the file.
pub fn parse(text: &str) -> Vec<Directive<'_>> {
    block(&mut TOKEN.find_iter(text).map(|token| token.as_str()).filter(|token| !token.starts_with('#')), 0)
}

fn block<'t>(tokens: &mut impl Iterator<Item = &'t str>, depth: usize) -> Vec<Directive<'t>> {
    let (mut directives, mut words) = (Vec::new(), Vec::new());
    while let Some(token) = tokens.next() {
        match token {
            "}" if depth > 0 => break,
            "{" if depth < DEEPEST => {
                directives.push(Directive { words: std::mem::take(&mut words), block: block(tokens, depth + 1) });
            }
            ";" | "{" | "}" => directives.push(Directive { words: std::mem::take(&mut words), block: Vec::new() }),
            _ => words.push(token.trim_matches(['"', '\''])),
        }
    }
    directives
}

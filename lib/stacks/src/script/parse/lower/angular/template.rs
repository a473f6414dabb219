//! Turns an Angular template into the steps that lower it, and lists its elements and pipes.

use std::ops::Range;

use super::expressions::{after, clauses, first_word, outermost, trimmed, without_pipes};
use crate::script::parse::{
    lower::vue::steps::{Role, Step, Steps},
    vue::markup::{Element, Markup, Node, Text},
};

/// The parameters of a block are sought no further, so that unclosed ones do not cost the square of the text.
const LONGEST_HEAD: usize = 2_000;

#[derive(Default)]
pub struct Template<'t> {
    pub steps: Steps<'t>,
    /// Each name, with those of its attributes.
    pub elements: Vec<(Text<'t>, Vec<&'t str>)>,
    pub pipes: Vec<Text<'t>>,
    /// The names that `#name` gives to elements. They hold before their element too.
    pub references: Vec<&'t str>,
    /// Whether an attribute has a form that only Angular knows.
    pub has_bindings: bool,
    /// How many elements and blocks are open.
    depth: u32,
}

impl<'t> Template<'t> {
    pub fn read(text: &'t str, range: Range<usize>) -> Self {
        let mut template = Self::default();
        // How deep this is in an element whose content is only text.
        let mut verbatim = 0;
        let is_verbatim =
            |it: &Element| it.attribute("ngNonBindable").is_some() || matches!(it.name.text, "style" | "script");
        for node in Markup::fragment(text, range) {
            match node {
                Node::Open(element) if verbatim > 0 || is_verbatim(&element) => verbatim += 1,
                Node::Open(element) => template.element(&element),
                Node::Close if verbatim > 0 => verbatim -= 1,
                Node::Close => template.leave(),
                Node::Text(text) if verbatim == 0 => template.text(text),
                Node::Text(_) | Node::Interpolation(_) => {}
            }
        }
        template
    }

    fn enter(&mut self) {
        self.depth += 1;
        self.steps.steps.push(Step::Enter);
    }

    fn leave(&mut self) {
        if self.depth > 0 {
            self.depth -= 1;
            self.steps.steps.push(Step::Leave);
        }
    }

    fn element(&mut self, element: &Element<'t>) {
        self.enter();
        // A structural directive wraps its element, so its variables hold for the other attributes.
        for &(_, value) in element.attributes.iter().filter(|(name, _)| name.text.starts_with('*')) {
            self.clauses(value);
        }
        let mut names = Vec::new();
        for &(name, value) in &element.attributes {
            match name.text.as_bytes() {
                [b'*', ..] => {}
                [b'[', ..] => self.code(Role::Value, value),
                [b'(', ..] => self.code(Role::Handler, value),
                [b'#', ..] => self.references.push(&name.text[1..]),
                [b'l', b'e', b't', b'-', ..] => self.declare(name.slice(4..name.text.len())),
                _ => self.interpolations(value),
            }
            self.has_bindings |= name.text.starts_with(['*', '[', '(']);
            names.push(name.text.trim_matches(['*', '[', ']', '(', ')']));
        }
        names.retain(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'));
        self.elements.push((element.name, names));
    }

    fn interpolations(&mut self, mut rest: Text<'t>) {
        while let Some(start) = rest.text.find("{{") {
            rest = self.interpolation(rest.slice(start + 2..rest.text.len()));
        }
    }

    /// Reads what follows `{{`, and gives what follows `}}`.
    fn interpolation(&mut self, rest: Text<'t>) -> Text<'t> {
        let mut ends = outermost(rest.text).filter(|&(at, sign)| sign == b'}' && rest.text[at..].starts_with("}}"));
        let Some((end, _)) = ends.next() else { return Text::default() };
        self.code(Role::Value, rest.slice(0..end));
        rest.slice(end + 2..rest.text.len())
    }

    /// Reads interpolations, and the starts and ends of blocks such as `@if (open) { … }`.
    fn text(&mut self, mut rest: Text<'t>) {
        while let Some(start) = rest.text.find(['{', '}', '@']) {
            let sign = &rest.text[start..];
            rest = rest.slice(start + 1..rest.text.len());
            match sign.as_bytes() {
                [b'{', b'{', ..] => rest = self.interpolation(rest.slice(1..rest.text.len())),
                [b'{', ..] => self.enter(),
                [b'}', ..] => self.leave(),
                _ => rest = self.block(rest).unwrap_or(rest),
            }
        }
    }

    /// Reads what follows `@`, and gives what follows the head of the block.
    fn block(&mut self, text: Text<'t>) -> Option<Text<'t>> {
        let keyword = first_word(text);
        let mut rest = text.slice(keyword.at + keyword.text.len() - text.at..text.text.len());
        let end_at =
            |rest: Text, wanted| outermost(rest.text).take_while(|it| it.0 < LONGEST_HEAD).find(|it| it.1 == wanted);
        match keyword.text {
            "let" => {
                let (name, (end, _)) = (first_word(rest), end_at(rest, b';')?);
                self.alias(rest.slice(rest.text[..end].find('=')? + 1..end), name);
                return Some(rest.slice(end + 1..rest.text.len()));
            }
            "if" | "else" | "for" | "switch" | "case" | "defer" => {}
            _ => return None,
        }
        let (open, _) = end_at(rest, b'{')?;
        let head = rest.slice(rest.text[..open].find('(')? + 1..rest.text[..open].rfind(')')?);
        rest = rest.slice(open + 1..rest.text.len());
        self.enter();
        match keyword.text {
            "for" => self.clauses_with_loop(head),
            "defer" => {
                for clause in clauses(head) {
                    let condition = clause.text.find("when ").map(|at| clause.slice(at + 5..clause.text.len()));
                    condition.into_iter().for_each(|condition| self.code(Role::Value, condition));
                }
            }
            _ => self.clauses(head),
        }
        Some(rest)
    }

    /// Reads the value of a structural directive, or the parameters of a block.
    fn clauses(&mut self, code: Text<'t>) {
        let keyword = first_word(code);
        if keyword.text == "let" {
            return self.clauses_with_loop(after(code, keyword));
        }
        let all = clauses(code);
        match (split_alias(all[0]), all.get(1).filter(|it| first_word(**it).text == "as")) {
            (Some((value, name)), _) => self.alias(value, name),
            (None, Some(&clause)) => self.alias(all[0], after(clause, first_word(clause))),
            (None, None) => self.code(Role::Value, all[0]),
        }
        all[1..].iter().for_each(|&clause| self.option(clause));
    }

    /// Reads `item of items; …`, or a variable that a directive fills in some other way.
    fn clauses_with_loop(&mut self, code: Text<'t>) {
        let all = clauses(code);
        let name = first_word(all[0]);
        let rest = after(all[0], name);
        if first_word(rest).text == "of" {
            let source = after(rest, first_word(rest));
            let aliased = split_alias(source);
            self.code(Role::Source, aliased.map_or(source, |(source, _)| source));
            self.declare(name);
            aliased.into_iter().for_each(|(_, alias)| self.declare(alias));
        } else {
            self.declare(name);
        }
        all[1..].iter().for_each(|&clause| self.option(clause));
    }

    /// Reads a clause such as `let i = index`, `index as i`, `track item.id` or `trackBy: byId`.
    fn option(&mut self, clause: Text<'t>) {
        let key = first_word(clause);
        let mut rest = after(clause, key);
        match (key.text, split_alias(clause)) {
            ("as", _) => {}
            (_, Some((_, name))) => self.declare(name),
            ("let", _) => loop {
                self.declare(first_word(rest));
                let Some(comma) = rest.text.find(',') else { break };
                rest = rest.slice(comma + 1..rest.text.len());
            },
            // These name templates, and may stand in one clause.
            ("then" | "else", _) => {}
            _ => self.code(Role::Value, rest.slice(usize::from(rest.text.starts_with(':'))..rest.text.len())),
        }
    }

    /// An alias is the only element of an array that holds its value.
    fn alias(&mut self, value: Text<'t>, name: Text<'t>) {
        let text = format!("[({})]", without_pipes(value, &mut self.pipes));
        self.steps.code(Role::Source, Text { text: &text, at: value.at.saturating_sub(2) });
        self.declare(name);
    }

    fn declare(&mut self, name: Text<'t>) {
        self.steps.code(Role::Variables, first_word(name));
    }

    fn code(&mut self, role: Role<'t>, code: Text<'t>) {
        let text = without_pipes(code, &mut self.pipes);
        self.steps.code(role, Text { text: &text, at: code.at });
    }
}

/// The value and the name in `user$ | async as user`.
fn split_alias(clause: Text<'_>) -> Option<(Text<'_>, Text<'_>)> {
    let start = clause.text.rfind(char::is_whitespace)?;
    let (name, before) = (trimmed(clause.slice(start..clause.text.len())), clause.text[..start].trim_end());
    let value = before.strip_suffix("as").filter(|value| value.ends_with(char::is_whitespace))?;
    (first_word(name).text == name.text).then(|| (clause.slice(0..value.len()), name))
}

//! Turns a template into one program, with a statement for each of its expressions, and the steps that say what
//! each is for. Starting a parser for each expression would cost several times as much.

use crate::script::parse::{
    Handing,
    vue::{
        markup::{Element, Node, Text},
        native,
    },
};

const ENTITIES: [(&str, &str); 5] = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&amp;", "&")];

#[derive(Default)]
pub struct Steps<'t> {
    pub program: String,
    pub steps: Vec<Step<'t>>,
}

#[derive(Clone, Copy)]
pub enum Step<'t> {
    /// Starts the scope of an element's variables.
    Enter,
    Leave,
    Code(Code<'t>),
    /// A component's name, and that in its `ref` attribute.
    Component(Text<'t>, &'t str),
    /// The name of a directive, without `v-`.
    Directive(Text<'t>),
    /// The name in `:name` without a value, which stands for the variable of that name.
    Shorthand(Text<'t>),
    /// An attribute that hands a URL over, with the text of that.
    Url(Handed<'t>, &'t str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handed<'t> {
    pub kind: Handing,
    pub name: &'t str,
    /// Where the attribute starts in the file.
    pub at: usize,
    /// The element's `method`. It is empty if there is none, and `None` if it is computed.
    pub method: Option<&'t str>,
}

#[derive(Clone, Copy)]
pub struct Code<'t> {
    pub role: Role<'t>,
    /// Where its statement starts in the program.
    pub start: usize,
    /// What makes an offset in that statement an offset in the file.
    pub shift: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role<'t> {
    Value,
    Handler,
    /// The value of `:is`, with the name in the element's `ref` attribute.
    Component(&'t str),
    /// What `v-for` goes over. Its variables come next.
    Source,
    /// The variables of `v-for` or of a slot.
    Variables,
    Url(Handed<'t>),
}

impl<'t> Steps<'t> {
    pub fn new(template: &[Node<'t>]) -> Self {
        let mut steps = Self::default();
        // How deep this is in an element with `v-pre`, whose content is only text.
        let mut verbatim = 0;
        for node in template {
            match node {
                Node::Open(element) if verbatim > 0 || element.attribute("v-pre").is_some() => verbatim += 1,
                Node::Open(element) => steps.element(element),
                Node::Close if verbatim > 0 => verbatim -= 1,
                Node::Close => steps.steps.push(Step::Leave),
                Node::Interpolation(_) if verbatim > 0 => {}
                Node::Text(_) => {}
                Node::Interpolation(code) => steps.code(Role::Value, *code),
            }
        }
        steps
    }

    /// The offset in the file for one in the program.
    pub fn locate(&self, offset: usize) -> usize {
        let shift = |step: &Step| match step {
            Step::Code(code) if code.start <= offset => Some(code.shift),
            _ => None,
        };
        offset + self.steps.iter().rev().find_map(shift).unwrap_or(0)
    }

    fn element(&mut self, element: &Element<'t>) {
        self.steps.push(Step::Enter);
        let (name, reference) = (element.name, element.attribute("ref").unwrap_or_default().text);
        if let Some((variables, source)) = element.attribute("v-for").and_then(split_loop) {
            self.code(Role::Source, source);
            self.code(Role::Variables, variables);
        }
        let old_slot =
            element.attribute("slot-scope").or(element.attribute("scope").filter(|_| name.text == "template"));
        old_slot.into_iter().for_each(|variables| self.code(Role::Variables, variables));

        let is_dynamic = matches!(name.text, "component" | "Component");
        match element.attribute("is") {
            Some(it) if it.text.starts_with("vue:") => self.component(it.slice(4..it.text.len()), reference),
            Some(it) if is_dynamic => self.component(it, reference),
            _ if is_dynamic => {}
            _ => self.component(name, reference),
        }
        let mut slot = None;
        for &(attribute, value) in &element.attributes {
            let handed = |name: &'t str| {
                let kind = Handing::of_attribute(element.name.text, name, !native::is_element(element.name.text))?;
                let method = element.attribute("method").unwrap_or_default().text;
                let method = element.attribute(":method").is_none().then_some(method);
                Some(Handed { kind, name, at: attribute.at, method })
            };
            let Some((directive, argument)) = split_directive(attribute) else {
                self.steps.extend(handed(attribute.text).map(|handed| Step::Url(handed, value.text)));
                continue;
            };
            if let Some(computed) = argument.text.strip_prefix('[').and_then(|rest| rest.rfind(']')) {
                self.code(Role::Value, argument.slice(1..computed + 1));
            }
            match directive {
                "for" => {}
                // A slot's variables hold for the children alone.
                "slot" => slot = Some(value),
                "on" if !argument.text.is_empty() => self.code(Role::Handler, value),
                "bind" if is_dynamic && argument.text == "is" => self.code(Role::Component(reference), value),
                "bind" if value.text.is_empty() => {
                    let length = argument.text.find(['.', '[']).unwrap_or(argument.text.len());
                    self.steps.extend((length > 0).then_some(Step::Shorthand(argument.slice(0..length))));
                }
                "bind" if let Some(handed) = handed(argument.text) => self.code(Role::Url(handed), value),
                _ => {
                    if !native::is_directive(directive) {
                        self.steps.push(Step::Directive(attribute.slice(2..2 + directive.len())));
                    }
                    self.code(Role::Value, value);
                }
            }
        }
        slot.into_iter().for_each(|variables| self.code(Role::Variables, variables));
    }

    fn component(&mut self, name: Text<'t>, reference: &'t str) {
        self.steps.extend((!native::is_element(name.text)).then_some(Step::Component(name, reference)));
    }

    pub fn code(&mut self, role: Role<'t>, Text { text, at }: Text) {
        let trimmed = text.trim();
        if trimmed.is_empty() || (role == Role::Value && is_literal(trimmed)) {
            return;
        }
        // Each statement starts with a letter at the margin, so a broken one is left out without the others.
        let (before, after) = match role {
            Role::Variables => ("x=(", ")=>0\n"),
            Role::Handler if !trimmed.starts_with("function") && !trimmed.starts_with("async") => ("x:{", "}\n"),
            _ => ("x(", ")\n"),
        };
        let start = self.program.len();
        self.steps.push(Step::Code(Code { role, start, shift: at.saturating_sub(start + before.len()) }));
        self.program.push_str(before);
        if text.contains(';') {
            self.program += &ENTITIES.iter().fold(text.to_owned(), |text, (entity, sign)| text.replace(entity, sign));
        } else {
            self.program.push_str(text);
        }
        self.program.extend([if text.contains("//") { "\n" } else { "" }, after]);
    }
}

/// Whether code is a string or a number, which uses nothing and may be secret.
fn is_literal(code: &str) -> bool {
    let is_string = code.strip_prefix('\'').and_then(|it| it.strip_suffix('\'')).is_some_and(|it| !it.contains('\''));
    is_string || matches!(code, "true" | "false") || code.bytes().all(|byte| byte.is_ascii_digit())
}

/// The directive that an attribute is, and its argument with any modifiers.
fn split_directive(name: Text<'_>) -> Option<(&str, Text<'_>)> {
    let from = |start: usize| name.slice(start..name.text.len());
    match name.text.as_bytes() {
        [b':' | b'.', ..] => Some(("bind", from(1))),
        [b'@', ..] => Some(("on", from(1))),
        [b'#', ..] => Some(("slot", from(1))),
        [b'v', b'-', ..] => {
            let end = name.text.find([':', '.']).unwrap_or(name.text.len());
            Some((&name.text[2..end], from(end + 1)))
        }
        _ => None,
    }
}

/// The variables of a `v-for`, without their parentheses, and its source.
fn split_loop(code: Text<'_>) -> Option<(Text<'_>, Text<'_>)> {
    let is_keyword =
        |it: &[u8]| it[0].is_ascii_whitespace() && matches!(&it[1..3], b"in" | b"of") && it[3].is_ascii_whitespace();
    let split = code.text.as_bytes().windows(4).position(is_keyword)?;
    let written = code.text[..split].trim_end();
    let variables = match written.trim_start().starts_with('(') && written.ends_with(')') {
        true => written.find('(')? + 1..written.len() - 1,
        false => 0..split,
    };
    Some((code.slice(variables), code.slice(split + 4..code.text.len())))
}

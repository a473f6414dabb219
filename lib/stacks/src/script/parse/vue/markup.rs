//! Finds the blocks of a single-file component and the elements of its template. Start at [`Markup::read`].
//!
//! The tokens are HTML's, but Vue keeps the case of names and lets any tag close itself. So the tokenizer is asked
//! only where things are, and their text is taken from the file.

use std::ops::Range;

use html5gum::{
    Span, Tokenizer,
    emitters::callback::{CallbackEmitter, CallbackEvent},
};
use memchr::memmem;

use super::native;

/// How many open elements an end tag may close, so that stray ones do not cost the square of the depth.
const MOST_CLOSED: usize = 64;

#[derive(Default)]
pub struct Markup<'t> {
    /// The elements at the top of the file.
    pub blocks: Vec<Block<'t>>,
    /// What the template holds, if it is HTML. Each `Open` has its `Close`.
    pub template: Vec<Node<'t>>,
    /// Where a block starts that never ends.
    pub unclosed: Option<usize>,
    keeps_text: bool,
}

pub struct Block<'t> {
    pub element: Element<'t>,
    pub content: Range<usize>,
}

pub enum Node<'t> {
    Open(Element<'t>),
    Close,
    /// What stands between `{{` and `}}`.
    Interpolation(Text<'t>),
    /// All that stands between two tags. Only [`Markup::fragment`] gives this, in place of interpolations.
    Text(Text<'t>),
}

#[derive(Default)]
pub struct Element<'t> {
    pub name: Text<'t>,
    /// Each name with its value.
    pub attributes: Vec<(Text<'t>, Text<'t>)>,
}

impl<'t> Element<'t> {
    pub fn attribute(&self, name: &str) -> Option<Text<'t>> {
        self.attributes.iter().find(|(it, _)| it.text == name).map(|&(_, value)| value)
    }

    /// Whether a template is written in HTML, rather than in a language such as Pug.
    pub fn is_html(&self) -> bool {
        self.attribute("lang").is_none_or(|lang| matches!(lang.text, "" | "html"))
    }
}

/// A part of the file, with its offset.
#[derive(Clone, Copy, Default)]
pub struct Text<'t> {
    pub text: &'t str,
    pub at: usize,
}

impl Text<'_> {
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { at: self.at + range.start, text: self.text.get(range).unwrap_or_default() }
    }
}

enum Token<'t> {
    /// With whether it closes itself.
    Start(Element<'t>, bool),
    End(&'t str),
    Comment,
}

impl<'t> Markup<'t> {
    pub fn read(text: &'t str) -> Self {
        let mut bytes = plain_bytes(text);
        let (file, mut markup, mut at, mut has_template) = (Text { text, at: 0 }, Self::default(), 0, false);
        loop {
            let next = tokens(file, &bytes, at).find_map(|(token, extent)| match token {
                Token::Start(element, is_closed) => Some((element, is_closed, extent.end)),
                _ => None,
            });
            let Some((element, is_closed, start)) = next else { return markup };
            let end = if is_closed {
                Some(start)
            } else if element.name.text == "template" && element.is_html() && !has_template {
                has_template = true;
                hide_tags_in_interpolations(&mut bytes[start..]);
                markup.read_template(file, &bytes, start)
            } else {
                let end_tag = ["</", element.name.text].concat();
                memmem::find(&text.as_bytes()[start..], end_tag.as_bytes()).map(|length| start + length)
            };
            markup.unclosed = end.is_none().then_some(element.name.at);
            at = end.unwrap_or(text.len());
            markup.blocks.push(Block { element, content: start..at });
        }
    }

    /// The nodes of a template that fills `range` of the text.
    pub fn fragment(text: &'t str, range: Range<usize>) -> Vec<Node<'t>> {
        let file = Text { text, at: 0 }.slice(range);
        let (mut bytes, mut markup) = (plain_bytes(file.text), Self { keeps_text: true, ..Self::default() });
        hide_tags_in_interpolations(&mut bytes);
        // The end tag makes the text before it count.
        bytes.extend(b"</end>");
        markup.read_template(file, &bytes, 0);
        markup.template
    }

    /// Gives where the template's end tag starts.
    fn read_template(&mut self, file: Text<'t>, bytes: &[u8], start: usize) -> Option<usize> {
        let (mut open, mut text_start, mut end) = (Vec::<&str>::new(), start, None);
        for (token, extent) in tokens(file, bytes, start) {
            self.read_text(file.slice(text_start..extent.start));
            text_start = extent.end;
            match token {
                Token::Start(element, is_closed) => {
                    let name = element.name.text;
                    self.template.push(Node::Open(element));
                    if is_closed || native::is_void(name) { self.template.push(Node::Close) } else { open.push(name) }
                }
                Token::End(name) => {
                    match open.iter().rev().take(MOST_CLOSED).position(|it| it.eq_ignore_ascii_case(name)) {
                        Some(inner) => self.template.extend(open.drain(open.len() - 1 - inner..).map(|_| Node::Close)),
                        None if name == "template" => {
                            end = Some(extent.start);
                            break;
                        }
                        None => {}
                    }
                }
                Token::Comment => {}
            }
        }
        self.template.extend(open.iter().map(|_| Node::Close));
        end
    }

    fn read_text(&mut self, mut rest: Text<'t>) {
        if self.keeps_text {
            return self.template.push(Node::Text(rest));
        }
        while let Some(start) = memchr::memchr(b'{', rest.text.as_bytes()).and_then(|_| rest.text.find("{{"))
            && let Some(length) = rest.text[start..].find("}}")
        {
            self.template.push(Node::Interpolation(rest.slice(start + 2..start + length)));
            rest = rest.slice(start + length + 2..rest.text.len());
        }
    }
}

/// The tokenizer would replace some bytes with more or fewer, and lengths would no longer give offsets.
fn plain_bytes(text: &str) -> Vec<u8> {
    let plain = |byte| match byte {
        b'\r' => b' ',
        b'&' | 0 => b'_',
        _ => byte,
    };
    text.bytes().map(plain).collect()
}

/// To Vue, `{{ a<b }}` has no tag.
fn hide_tags_in_interpolations(mut rest: &mut [u8]) {
    let (opening, closing) = (memmem::FinderRev::new("{{"), memmem::Finder::new("}}"));
    while let Some(end) = closing.find(rest) {
        if let Some(start) = opening.rfind(&rest[..end]) {
            rest[start..end].iter_mut().filter(|byte| **byte == b'<').for_each(|byte| *byte = b'_');
        }
        rest = &mut rest[end + 2..];
    }
}

/// The tags and comments from `start` on, each with its extent. `bytes` stands for the file, byte for byte.
fn tokens<'t>(file: Text<'t>, bytes: &[u8], start: usize) -> impl Iterator<Item = (Token<'t>, Range<usize>)> {
    let text = move |at: usize, length: usize| file.slice(start + at..start + at + length);
    let mut element = Element::default();
    let emitter = CallbackEmitter::new(move |event: CallbackEvent<'_>, span: Span<usize>| {
        let extent = start + span.start..start + span.end;
        match event {
            CallbackEvent::OpenStartTag { name } => {
                element = Element { name: text(span.start + 1, name.len()), attributes: Vec::new() };
            }
            CallbackEvent::AttributeName { name } => {
                element.attributes.push((text(span.start, name.len()), Text::default()));
            }
            CallbackEvent::AttributeValue { value } => {
                element.attributes.last_mut()?.1 = text(span.end.saturating_sub(value.len()), value.len());
            }
            CallbackEvent::CloseStartTag { self_closing } => {
                let extent = element.name.at.saturating_sub(file.at + 1)..extent.end;
                return Some((Token::Start(std::mem::take(&mut element), self_closing), extent));
            }
            CallbackEvent::EndTag { name } => return Some((Token::End(text(span.start + 2, name.len()).text), extent)),
            CallbackEvent::Comment { .. } => return Some((Token::Comment, extent)),
            _ => {}
        }
        None
    });
    Tokenizer::new_with_emitter(&bytes[start..], emitter).flatten()
}

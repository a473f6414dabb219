//! A small YAML tree that knows where its nodes stand. Start at [`parse`].
//!
//! Aliases and merge keys are already resolved. An alias shares the node that it names, and both the depth and the
//! size of the expanded tree are bounded, so a caller may walk it recursively.

use std::{borrow::Cow, ops::Range, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use crate::FactsBuilder;

const DEEPEST: usize = 200;
/// How many times larger than its text aliases may make a file.
const MOST_GROWTH: usize = 16;
const ALWAYS_ALLOWED_SIZE: usize = 1 << 20;
/// Each repair reads the file again.
const MOST_REPAIRS: usize = 200;
const MOST_REREAD_BYTES: usize = 4 << 20;

/// The documents of a file.
pub struct Stream {
    /// After an error, the last one holds what came before it.
    pub documents: Vec<Rc<Node>>,
    /// The offset at which reading stopped.
    pub error: Option<usize>,
}

pub struct Node {
    /// In bytes, with any quotes.
    pub span: Range<usize>,
    /// The name of a local tag, such as `reset` for `!reset`.
    pub tag: Option<String>,
    pub value: Value,
    /// The bytes and nodes in and below this one, with aliases expanded.
    size: usize,
    depth: usize,
}

pub enum Value {
    Null,
    /// Numbers and booleans stay as they were written.
    Scalar(String),
    Sequence(Vec<Rc<Node>>),
    Mapping(Vec<(Rc<Node>, Rc<Node>)>),
}

impl Stream {
    /// Reports the error, if there is one. The parser's own message is left out, since it can quote the file.
    pub fn report(&self, builder: &mut FactsBuilder) {
        if self.error.is_some() {
            builder.error("syntax-error", self.error, "the YAML is malformed, or nests or expands too far");
        }
    }
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a sequence. Any other node has none.
    pub fn items(&self) -> impl Iterator<Item = &Node> {
        let items = if let Value::Sequence(items) = &self.value { &items[..] } else { &[] };
        items.iter().map(|item| &**item)
    }

    /// The keys and values of a mapping. Any other node has none.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (&Node, &Node)> {
        let entries = if let Value::Mapping(entries) = &self.value { &entries[..] } else { &[] };
        entries.iter().map(|(key, value)| (&**key, &**value))
    }

    /// The value of a key in a mapping. Of repeated keys the last counts.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entries().rfind(|(key, _)| key.text() == Some(name)).map(|(_, value)| value)
    }
}

/// Never fails: a broken file gives what came before its first error.
///
/// Compose and Spring accept a bracketed or quoted value whose later lines are not indented, though YAML does not.
/// Such a line is joined to the one before it, which moves no offset.
pub fn parse(text: &str) -> Stream {
    let (stream, mut repair) = parse_strictly(text);
    let mut repaired = Cow::Borrowed(text);
    for _ in 0..MOST_REPAIRS.min(MOST_REREAD_BYTES / text.len().max(1)) {
        let Some(line_break) = repair else { break };
        repaired.to_mut().replace_range(line_break.clone(), &" ".repeat(line_break.len()));
        match parse_strictly(&repaired) {
            (whole @ Stream { error: None, .. }, _) => return whole,
            (_, next) => repair = next,
        }
    }
    stream
}

/// Also gives the line break to remove, if the error is one of indentation inside a value.
fn parse_strictly(text: &str) -> (Stream, Option<Range<usize>>) {
    let offsets: Vec<usize> = if text.is_ascii() { Vec::new() } else { text.char_indices().map(|it| it.0).collect() };
    // The parser counts characters.
    let offset = |marker: &Marker| match offsets.is_empty() {
        true => marker.index().min(text.len()),
        false => offsets.get(marker.index()).copied().unwrap_or(text.len()),
    };
    let mut tree = Tree { allowance: ALWAYS_ALLOWED_SIZE + text.len() * MOST_GROWTH, ..Tree::default() };
    let mut repair = None;
    let error = Parser::new_from_str(text).find_map(|event| match event {
        Ok((event, span)) => {
            tree.take(event, offset(&span.start)..offset(&span.end)).is_none().then(|| offset(&span.start))
        }
        Err(error) => {
            repair = misplaced_line_break(text, offset(error.marker()), error.info());
            Some(offset(error.marker()))
        }
    });
    while !tree.open.is_empty() {
        tree.close();
    }
    (Stream { documents: tree.documents, error }, repair)
}

fn misplaced_line_break(text: &str, at: usize, message: &str) -> Option<Range<usize>> {
    match message.strip_prefix("invalid indentation")? {
        // This one is reported at the opening quote.
        " in quoted scalar" => {
            let end = at + text[at..].find('\n')?;
            Some(text[..end].trim_end_matches(['\r', '\\']).len()..end + 1)
        }
        _ => {
            let end = text[..at].rfind('\n')?;
            let line_start = text[..end].rfind('\n').map_or(0, |before| before + 1);
            let line = text[line_start..end].trim_end();
            // A comment would take in the line that is joined to it.
            let code = line.split_once(" #").filter(|(code, _)| code.matches(['"', '\'']).count() % 2 == 0);
            Some(line_start + code.map_or(line, |(code, _)| code).len()..end + 1)
        }
    }
}

#[derive(Default)]
struct Tree {
    documents: Vec<Rc<Node>>,
    open: Vec<OpenCollection>,
    anchors: FxHashMap<usize, Rc<Node>>,
    /// How much aliases may still add.
    allowance: usize,
}

struct OpenCollection {
    is_mapping: bool,
    start: usize,
    anchor: usize,
    tag: Option<String>,
    children: Vec<Rc<Node>>,
}

impl Tree {
    /// `None` if the event passes a bound, or is an alias inside the node that it names.
    fn take(&mut self, event: Event, span: Range<usize>) -> Option<()> {
        let local = |tag: Option<&Tag>| tag.filter(|tag| tag.handle == "!").map(|tag| tag.suffix.clone());
        match &event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_null = *style == ScalarStyle::Plain && matches!(&**text, "" | "~" | "null" | "Null" | "NULL");
                let value = if is_null { Value::Null } else { Value::Scalar(text.to_string()) };
                self.add(Node { span, tag: local(tag.as_deref()), value, size: text.len() + 1, depth: 1 }, *anchor);
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(anchor).filter(|node| node.depth + self.open.len() <= DEEPEST)?.clone();
                self.allowance = self.allowance.checked_sub(node.size)?;
                self.attach(node);
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if self.open.len() == DEEPEST => return None,
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => self.open.push(OpenCollection {
                is_mapping: matches!(event, Event::MappingStart(..)),
                start: span.start,
                anchor: *anchor,
                tag: local(tag.as_deref()),
                children: Vec::new(),
            }),
            Event::SequenceEnd | Event::MappingEnd => self.close(),
            _ => {}
        }
        Some(())
    }

    fn close(&mut self) {
        let Some(OpenCollection { is_mapping, start, anchor, tag, children }) = self.open.pop() else { return };
        // An empty value is placed at whatever follows it, which would stretch the collection.
        let written = children.iter().filter(|child| !matches!(child.value, Value::Null));
        let end = written.map(|child| child.span.end).fold(start, usize::max);
        let size = children.iter().map(|child| child.size).sum::<usize>() + 1;
        let depth = children.iter().map(|child| child.depth).max().unwrap_or(0) + 1;
        let value = if is_mapping { Value::Mapping(merged_entries(&children)) } else { Value::Sequence(children) };
        self.add(Node { span: start..end, tag, value, size, depth }, anchor);
    }

    fn add(&mut self, node: Node, anchor: usize) {
        let node = Rc::new(node);
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        self.attach(node);
    }

    fn attach(&mut self, node: Rc<Node>) {
        self.open.last_mut().map_or(&mut self.documents, |parent| &mut parent.children).push(node);
    }
}

/// Pairs keys with values. A mapping's own keys win over those that `<<` brings, and earlier sources over later ones.
fn merged_entries(children: &[Rc<Node>]) -> Vec<(Rc<Node>, Rc<Node>)> {
    let pairs = children.chunks_exact(2);
    let is_merge = |pair: &&[Rc<Node>]| pair[0].text() == Some("<<");
    let own = pairs.clone().filter(|pair| !is_merge(pair));
    let mut entries: Vec<_> = own.clone().map(|pair| (pair[0].clone(), pair[1].clone())).collect();
    let mut names: Option<FxHashSet<_>> = None;
    for source in pairs.filter(is_merge).flat_map(|pair| pair[1].items().chain([&*pair[1]])) {
        if let Value::Mapping(inherited) = &source.value {
            let names = names.get_or_insert_with(|| own.clone().map(|pair| pair[0].text()).collect());
            entries.extend(inherited.iter().filter(|(key, _)| names.insert(key.text())).cloned());
        }
    }
    entries
}

/// Makes YAML of a file with `@name@` tokens, which the build replaces and which no YAML value may start with.
/// Offsets stay as they are, and such a value still ends in `@`.
pub fn without_build_tokens(text: &str) -> Cow<'_, str> {
    if text.contains(" @") { text.replace(" @", " _").into() } else { text.into() }
}

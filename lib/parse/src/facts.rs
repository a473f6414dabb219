//! What one file says, taken alone.
//!
//! Facts are cached with postcard, which has no field names. So no type in them may use serde's `flatten`,
//! `untagged`, `tag` or `skip_serializing_if`, and none may hold a map whose order can vary.

use std::{
    any::Any,
    ops::{Index, Range},
    sync::{Mutex, OnceLock, PoisonError},
};

use forge_records::graph::{
    Diagnostic, FileStatus, Location, Metadata, NodeKind, Severity, SymbolKind, Table, Term, metadata_text,
};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use crate::{Format, Lines, Str, Strings, strings::Interner, words};

/// The part that all languages share, and a body in its stack's own terms.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Facts {
    pub strings: Strings,
    pub lines: u32,
    /// Each becomes a node. A parent comes before its children.
    pub declarations: Vec<Declaration>,
    #[schemars(with = "Vec<Term>")]
    pub terms: Table<Term>,
    pub problems: Vec<Problem>,
    body: EncodedBody,
}

/// What only the linker of a file's stack understands. It is decoded when it is first asked for.
pub trait Body: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// No two types have the same.
    const KIND: &'static str;
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
struct EncodedBody {
    /// Empty if the file gives only its words.
    kind: Str,
    /// Taken when the body is decoded, since the bodies of a whole repository are much to hold twice. Facts are saved
    /// before that.
    #[schemars(with = "Vec<u8>")]
    bytes: Mutex<ByteBuf>,
    #[serde(skip)]
    decoded: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// A declaration's place in [`Facts::declarations`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct DeclarationId(pub u32);

impl DeclarationId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Declaration {
    pub kind: NodeKind,
    pub symbol_kind: Option<SymbolKind>,
    /// Empty for what is named after its file, such as a Vue component.
    pub name: Str,
    /// What follows `#` in the node's id. Unique in the file, and empty when the name is.
    pub key: Str,
    pub parent: Option<DeclarationId>,
    pub location: Location,
    pub signature: Str,
    /// A JSON object, or empty.
    pub metadata: Str,
}

/// A diagnostic that does not know its file yet. The message never quotes a value from the file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub code: String,
    pub severity: Severity,
    pub message: String,
}

impl Problem {
    pub fn in_file(&self, path: &str) -> Diagnostic {
        let Self { code, severity, message } = self;
        Diagnostic { code: code.clone(), severity: *severity, message: message.clone(), file: Some(path.to_owned()) }
    }
}

impl Facts {
    /// The [`Body::KIND`] of the body. It is empty if the file gives only its words.
    pub fn body_kind(&self) -> &str {
        &self[self.body.kind]
    }

    /// Whether the file has a body of this type.
    pub fn has<T: Body>(&self) -> bool {
        self.body_kind() == T::KIND
    }

    pub fn body<T: Body>(&self) -> Option<&T> {
        if !self.has::<T>() {
            return None;
        }
        let decode = || {
            let bytes = std::mem::take(&mut *self.body.bytes.lock().unwrap_or_else(PoisonError::into_inner));
            postcard::from_bytes::<T>(&bytes).expect("this build encoded the body")
        };
        self.body.decoded.get_or_init(|| Box::new(decode())).downcast_ref()
    }

    pub fn status(&self) -> FileStatus {
        if self.problems.iter().any(|problem| problem.severity == Severity::Error) {
            FileStatus::Error
        } else if self.body.kind == Str::EMPTY {
            FileStatus::Unsupported
        } else {
            FileStatus::Analyzed
        }
    }
}

impl Index<Str> for Facts {
    type Output = str;

    #[inline]
    fn index(&self, id: Str) -> &str {
        &self.strings[id]
    }
}

impl Index<DeclarationId> for Facts {
    type Output = Declaration;

    #[inline]
    fn index(&self, id: DeclarationId) -> &Declaration {
        &self.declarations[id.index()]
    }
}

/// Collects the shared part of a file's facts while a parser makes the body.
pub struct FactsBuilder<'a> {
    /// The content, without a byte order mark. All offsets count its bytes.
    pub text: &'a str,
    pub lines: Lines<'a>,
    pub declarations: Vec<Declaration>,
    /// Whether the dotted names in its [strings](words::strings) are to have [marks](words::Marks).
    pub marks_strings: bool,
    interner: Interner,
    /// How many declarations asked for each key.
    keys: FxHashMap<Str, u32>,
    problems: Vec<Problem>,
    body: EncodedBody,
    scratch: String,
}

/// A declaration as a parser finds it.
pub struct NewDeclaration<'a> {
    pub kind: NodeKind,
    pub symbol_kind: Option<SymbolKind>,
    pub name: &'a str,
    /// Follows the name in the id where the name is not enough, such as the parameter types of an overload.
    pub suffix: &'a str,
    pub parent: Option<DeclarationId>,
    /// The offset of the name.
    pub at: usize,
    pub extent: Range<usize>,
    /// The head of the declaration, without body or initial value. It is put on one line and bounded.
    pub signature: &'a str,
}

impl<'a> FactsBuilder<'a> {
    const LONGEST_SIGNATURE: usize = 200;
    /// Keys repeat those of their parents, so without a bound deep nesting would cost its square.
    const LONGEST_PARENT_KEY: usize = 400;
    const MOST_PROBLEMS: usize = 5;

    pub(crate) fn new(text: &'a str) -> Self {
        Self {
            text,
            lines: Lines::new(text),
            declarations: Vec::new(),
            marks_strings: false,
            interner: Interner::new(text.len()),
            keys: FxHashMap::default(),
            problems: Vec::new(),
            body: EncodedBody::default(),
            scratch: String::new(),
        }
    }

    #[inline]
    pub fn intern(&mut self, text: &str) -> Str {
        self.interner.intern(text)
    }

    pub fn declare(&mut self, new: NewDeclaration) -> DeclarationId {
        let declaration = Declaration {
            kind: new.kind,
            symbol_kind: new.symbol_kind,
            name: self.intern(new.name),
            key: self.unique_key(&new),
            parent: new.parent,
            location: self.lines.location(new.at, new.extent),
            signature: self.one_line(new.signature),
            metadata: Str::EMPTY,
        };
        self.declarations.push(declaration);
        DeclarationId(self.declarations.len() as u32 - 1)
    }

    pub fn set_body<T: Body>(&mut self, body: T) {
        self.body.kind = self.intern(T::KIND);
        let bytes = postcard::to_stdvec(&body).expect("every list in a body has a known length");
        self.body.bytes = Mutex::new(bytes.into());
    }

    pub fn set_metadata(&mut self, id: DeclarationId, metadata: Metadata) {
        self.declarations[id.index()].metadata = self.intern(&metadata_text(&metadata));
    }

    /// Reports that the file could not be read whole, which makes its status `error`.
    pub fn error(&mut self, code: &str, offset: Option<usize>, message: &str) {
        self.problem(Severity::Error, code, offset, message);
    }

    pub fn problem(&mut self, severity: Severity, code: &str, offset: Option<usize>, message: &str) {
        if self.problems.iter().filter(|problem| problem.severity == severity).count() < Self::MOST_PROBLEMS {
            let place = offset.map(|offset| format!("line {}: ", self.lines.line(offset))).unwrap_or_default();
            self.problems.push(Problem { code: code.to_owned(), severity, message: place + message });
        }
    }

    pub(crate) fn finish(self, format: &Format) -> Facts {
        Facts {
            terms: words::terms(format, &self).into(),
            lines: self.lines.whole().end_line,
            strings: self.interner.strings,
            declarations: self.declarations,
            problems: self.problems,
            body: self.body,
        }
    }

    /// `Parent.name`, with `~2` and so on for repeats.
    fn unique_key(&mut self, new: &NewDeclaration) -> Str {
        self.scratch.clear();
        let parent = new.parent.map_or("", |parent| &self.interner.strings[self.declarations[parent.index()].key]);
        if !parent.is_empty() {
            self.scratch.push_str(&parent[..parent.floor_char_boundary(Self::LONGEST_PARENT_KEY)]);
            self.scratch.push('.');
        }
        self.scratch.push_str(new.name);
        self.scratch.push_str(new.suffix);
        loop {
            let key = self.interner.intern(&self.scratch);
            let count = self.keys.entry(key).or_default();
            *count += 1;
            if *count == 1 {
                return key;
            }
            self.scratch.push_str(&format!("~{count}"));
        }
    }

    fn one_line(&mut self, text: &str) -> Str {
        self.scratch.clear();
        for word in text.split_ascii_whitespace() {
            if !self.scratch.is_empty() && !self.scratch.ends_with('(') && !word.starts_with(')') {
                self.scratch.push(' ');
            }
            self.scratch.push_str(word);
            if self.scratch.len() > Self::LONGEST_SIGNATURE {
                self.scratch.truncate(self.scratch.floor_char_boundary(Self::LONGEST_SIGNATURE));
                self.scratch.push('…');
                break;
            }
        }
        self.interner.intern(&self.scratch)
    }
}

impl Index<Str> for FactsBuilder<'_> {
    type Output = str;

    fn index(&self, id: Str) -> &str {
        &self.interner.strings[id]
    }
}

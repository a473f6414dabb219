//! Reads Go source in one pass, with no syntax tree. Start at [`parse`].
//!
//! A syntax error costs the rest of the declaration that it is in.

mod declarations;
mod expressions;
mod literals;
pub mod module_file;
mod statements;
pub mod tokens;
mod types;
mod unit;

use forge_parse::{DeclarationId, FactsBuilder, NewDeclaration, Str};
use forge_records::graph::{NodeKind, Position, SymbolKind};
use smallvec::SmallVec;

pub use self::{
    declarations::{RUNS_AT_START, STARTS_PROGRAMS},
    unit::*,
};
use self::{
    literals::Place,
    tokens::{Kind, Token},
};
use super::constraints;

const DEEPEST: usize = 150;

type Ids = SmallVec<[Id; 6]>;

pub fn parse(builder: &mut FactsBuilder) {
    let (text, tokens) = (builder.text, tokens::read(builder.text));
    let mut unit = Unit { nodes: Vec::with_capacity(tokens.len() / 2), ..Unit::default() };
    unit.nodes.extend([Node::Missing, Node::Plain]);
    let mut parser = Parser {
        builder,
        text,
        tokens,
        at: 0,
        failure: None,
        unit,
        depth: 0,
        is_in_header: false,
        meanings: Vec::new(),
        bindings: Vec::new(),
        scope: 0,
        branch: Id::MISSING,
        owner: None,
        place: Place::Nowhere,
        function_name: "",
        receiver_token: None,
        declares_fields: false,
        has_called: false,
    };
    parser.file();
    let mut unit = parser.unit;
    let uses_c = unit.imports.iter().any(|import| &builder[import.path] == "C");
    unit.constraint = builder.intern(&constraints::written(text, uses_c));
    builder.set_body(unit);
}

struct Parser<'p, 'a> {
    builder: &'p mut FactsBuilder<'a>,
    text: &'a str,
    tokens: Vec<Token>,
    at: usize,
    /// The token at which the present declaration went wrong. The parser then stands at the end, so that every loop stops.
    failure: Option<usize>,
    unit: Unit,
    depth: usize,
    /// Between `if`, `for` or `switch` and its block, a brace after a name starts no literal.
    is_in_header: bool,
    /// For each string, the local that it names now.
    meanings: Vec<Id>,
    /// The locals in scope, each with what its name meant before.
    bindings: Vec<(Str, Id)>,
    /// How many of them were there before the innermost scope.
    scope: usize,
    /// The first node of the innermost code that may not run.
    branch: Id,
    owner: Option<DeclarationId>,
    place: Place<'a>,
    function_name: &'a str,
    /// The name of the receiver of the method whose signature is being read.
    receiver_token: Option<Token>,
    /// The fields of local and anonymous types are no symbols.
    declares_fields: bool,
    /// Whether a call has been read outside the bodies of functions.
    has_called: bool,
}

/// Tokens.
impl<'a> Parser<'_, 'a> {
    #[inline]
    fn kind(&self) -> Kind {
        self.tokens[self.at].kind
    }

    #[inline]
    fn kind_at(&self, place: usize) -> Kind {
        self.tokens.get(place).map_or(Kind::End, |token| token.kind)
    }

    /// The place of the token after this one and, if it opens a bracket, after all that is inside.
    fn after(&self, place: usize) -> usize {
        self.tokens.get(place).map_or(place, |token| token.partner as usize) + 1
    }

    #[inline]
    fn advance(&mut self) -> Token {
        let token = self.tokens[self.at];
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        let is_there = self.kind() == kind;
        // Adding the condition as a number is miscompiled by Rust 1.95: https://github.com/rust-lang/rust/issues/158206
        if is_there {
            self.at += 1;
        }
        is_there
    }

    /// After a failure the token is empty.
    #[inline]
    fn expect(&mut self, kind: Kind) -> Token {
        if self.kind() != kind {
            self.fail();
        }
        self.advance()
    }

    fn fail(&mut self) -> Id {
        self.failure.get_or_insert(self.at);
        self.at = self.tokens.len() - 1;
        Id::MISSING
    }

    /// Whether the list that `close` ends has another item.
    #[inline]
    fn is_before(&self, close: Kind) -> bool {
        self.kind() != close && self.kind() != Kind::End
    }

    /// Reads items up to `close`, and that too. The last needs no separator.
    #[inline]
    fn separated(&mut self, separator: Kind, close: Kind, mut item: impl FnMut(&mut Self)) {
        let was_in_header = std::mem::replace(&mut self.is_in_header, false);
        while self.is_before(close) {
            item(self);
            if self.kind() != close {
                self.expect(separator);
            }
        }
        self.expect(close);
        self.is_in_header = was_in_header;
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Id) -> Id {
        if self.depth == DEEPEST {
            return self.fail();
        }
        self.depth += 1;
        let id = read(self);
        self.depth -= 1;
        id
    }

    /// Where the last token that was read ends.
    fn end(&self) -> usize {
        self.tokens[self.failure.unwrap_or(self.at).saturating_sub(1)].end as usize
    }

    #[inline]
    fn intern(&mut self, token: Token) -> Str {
        self.builder.intern(token.text(self.text))
    }

    fn position(&self, token: Token) -> Position {
        self.builder.lines.position(token.start as usize)
    }

    fn word(&mut self, token: Token) -> Word {
        Word { name: self.intern(token), at: self.position(token), is_called: false }
    }
}

/// Nodes and scopes.
impl Parser<'_, '_> {
    #[inline]
    fn add(&mut self, node: Node) -> Id {
        self.unit.nodes.push(node);
        Id(self.unit.nodes.len() as u32 - 1)
    }

    fn next_id(&self) -> Id {
        Id(self.unit.nodes.len() as u32)
    }

    fn list(&mut self, ids: &[Id]) -> List {
        self.unit.items.extend_from_slice(ids);
        List((self.unit.items.len() - ids.len()) as u32, ids.len() as u32)
    }

    #[inline]
    fn local(&self, name: Str) -> Option<Id> {
        self.meanings.get(name.0 as usize).copied().filter(|&id| id != Id::MISSING)
    }

    fn bind(&mut self, token: Token, id: Id) {
        let name = self.intern(token);
        if self.meanings.len() <= name.0 as usize {
            self.meanings.resize(name.0 as usize + 64, Id::MISSING);
        }
        self.bindings.push((name, std::mem::replace(&mut self.meanings[name.0 as usize], id)));
    }

    fn in_scope<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, self.bindings.len());
        let result = read(self);
        for (name, before) in self.bindings.drain(self.scope..).rev() {
            self.meanings[name.0 as usize] = before;
        }
        self.scope = outer;
        result
    }

    /// Reads, in a scope of its own, code that may not run.
    fn in_branch<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.next_id();
        let outer = std::mem::replace(&mut self.branch, first);
        let result = self.in_scope(read);
        self.branch = outer;
        result
    }
}

/// Declarations.
impl Parser<'_, '_> {
    /// Declares a symbol that ends with its name, unless more is read [inside](Self::inside) it.
    fn declare(&mut self, kind: SymbolKind, name: &str, at: Token, head: &str) -> DeclarationId {
        self.builder.declare(NewDeclaration {
            kind: NodeKind::Symbol,
            symbol_kind: Some(kind),
            name,
            suffix: "",
            parent: self.owner,
            at: at.start as usize,
            extent: at.start as usize..at.end as usize,
            signature: head,
        })
    }

    /// Reads what belongs to a declaration, which then ends where that does.
    fn inside<T>(&mut self, declaration: Option<DeclarationId>, read: impl FnOnce(&mut Self) -> T) -> T {
        let Some(declaration) = declaration else { return read(self) };
        let outer = self.owner.replace(declaration);
        self.unit.owners.push((self.next_id(), self.owner));
        let result = read(self);
        self.owner = outer;
        self.unit.owners.push((self.next_id(), outer));
        let end_line = self.builder.lines.line(self.end().saturating_sub(1));
        let location = &mut self.builder.declarations[declaration.index()].location;
        location.end_line = end_line.max(location.line);
        result
    }

    /// The code from the token at `first` up to a body, a value, a tag or the end of the statement. It has no comment and
    /// no string, since those may hold secrets.
    fn head(&self, first: usize) -> String {
        const MOST_TOKENS: usize = 120;
        let (mut head, mut inside_until) = (String::new(), 0);
        for (place, token) in self.tokens.iter().enumerate().skip(first).take(MOST_TOKENS) {
            let is_empty_type = token.kind == Kind::OpenCurly
                && token.partner as usize == place + 1
                && self.tokens[place.saturating_sub(1)].end == token.start;
            match token.kind {
                Kind::String | Kind::Illegal | Kind::End => break,
                _ if place < inside_until || is_empty_type => {}
                Kind::OpenCurly | Kind::CloseCurly | Kind::CloseRound | Kind::Assign | Kind::Semicolon => break,
                _ => {}
            }
            inside_until = inside_until.max(token.partner as usize + 1);
            if place > first && self.tokens[place - 1].end < token.start {
                head.push(' ');
            }
            head.push_str(if token.kind == Kind::Semicolon { ";" } else { token.text(self.text) });
        }
        head
    }
}

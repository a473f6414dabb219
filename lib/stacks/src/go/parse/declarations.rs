//! The package clause, imports, and the declarations of functions, types, variables and constants.

use forge_parse::{DeclarationId, Str};
use forge_records::graph::{Metadata, NodeKind, SymbolKind};
use smallvec::SmallVec;

use super::{
    Global, Id, Ids, Import, Node, Parser, Signature,
    literals::Place,
    tokens::{Kind, Token},
};

/// In the metadata of `init`, and of a variable whose value takes a call: code that runs in every program with the package.
pub const RUNS_AT_START: &str = "runsAtStart";

/// In the metadata of a declaration that starts another program.
pub const STARTS_PROGRAMS: &str = "startsPrograms";

impl Parser<'_, '_> {
    pub(super) fn file(&mut self) {
        if self.eat(Kind::Package) {
            let name = self.expect(Kind::Name);
            self.unit.package = self.intern(name);
        } else {
            self.fail();
        }
        self.recover(0);
        while self.kind() != Kind::End {
            let first = self.at;
            match self.kind() {
                Kind::Semicolon => {}
                Kind::Import => self.group(Self::import),
                Kind::Func => self.function(),
                _ => self.declaration(),
            }
            self.expect(Kind::Semicolon);
            self.recover(first + 1);
        }
    }

    /// Reports a failure, and goes on at the next declaration that starts a line, from the token at `earliest` on.
    fn recover(&mut self, earliest: usize) {
        let Some(failure) = self.failure.take() else { return };
        let offset = self.tokens[failure].start as usize;
        self.builder.error("syntax-error", Some(offset), "the rest of this declaration could not be read");
        let starts_line = |place: usize| self.text[..self.tokens[place].start as usize].ends_with('\n');
        let is_keyword = |kind| matches!(kind, Kind::Func | Kind::Type | Kind::Var | Kind::Const | Kind::Import);
        // A body that lacks its last brace runs on into the head of the next function.
        let swallowed = (earliest..failure).rfind(|&place| self.kind_at(place) == Kind::Func && starts_line(place));
        let next =
            || (failure.max(earliest)..self.tokens.len()).find(|&it| is_keyword(self.kind_at(it)) && starts_line(it));
        self.at = swallowed.or_else(next).unwrap_or(self.tokens.len() - 1);
    }

    /// One of types, variables or constants, at the top of the file or in a function.
    pub(super) fn declaration(&mut self) {
        match self.kind() {
            Kind::Type => self.group(Self::type_declaration),
            Kind::Var => self.group(|parser| parser.variables(None)),
            Kind::Const => {
                let mut previous = (Id::MISSING, Ids::new());
                self.group(|parser| parser.variables(Some(&mut previous)));
            }
            _ => _ = self.fail(),
        }
    }

    /// Reads a keyword, and then one item or several in brackets.
    fn group(&mut self, mut item: impl FnMut(&mut Self)) {
        self.advance();
        if self.eat(Kind::OpenRound) { self.separated(Kind::Semicolon, Kind::CloseRound, item) } else { item(self) }
    }

    pub(super) fn imports(&self, is_it: impl Fn(&str) -> bool) -> bool {
        self.unit.imports.iter().any(|import| is_it(&self.builder[import.path]))
    }

    fn is_at_top(&self) -> bool {
        self.depth == 0
    }

    fn import(&mut self) {
        let name = if matches!(self.kind(), Kind::Name | Kind::Dot) { Some(self.advance()) } else { None };
        let path = self.expect(Kind::String);
        if self.failure.is_none() {
            let (name, at) = (name.map_or(Str::EMPTY, |name| self.intern(name)), self.position(path));
            let path = self.builder.intern(path.text(self.text).trim_matches(['"', '`']));
            self.unit.imports.push(Import { name, path, at });
        }
    }

    fn function(&mut self) {
        let (first, start) = (self.at, self.next_id());
        self.advance();
        let is_method = self.kind() == Kind::OpenRound;
        let name_place = if is_method { self.after(self.at) } else { self.at };
        if self.kind_at(name_place) != Kind::Name {
            self.fail();
            return;
        }
        let name_token = self.tokens[name_place];
        let receiver_name = if is_method { self.receiver_name(name_place) } else { "" };
        self.function_name = name_token.text(self.text);
        let declaration = self.declare_function(name_token, receiver_name, first);
        let node = self.inside(Some(declaration), |parser| {
            parser.in_scope(|parser| {
                let receiver = if is_method { parser.receiver() } else { Id::MISSING };
                parser.expect(Kind::Name);
                let type_parameters = parser.type_parameters();
                let signature = parser.signature(Signature { receiver, type_parameters, ..Signature::default() });
                parser.body(signature)
            })
        });
        let (name, receiver) = (self.intern(name_token), self.builder.intern(receiver_name));
        let extent = (start, self.next_id());
        self.unit.globals.push(Global { name, receiver, declaration: Some(declaration), node, extent });
    }

    /// A method may stand far from its type, so it has no parent. Its key starts with the type's name all the same.
    fn declare_function(&mut self, name_token: Token, receiver: &str, first: usize) -> DeclarationId {
        let (name, head) = (self.function_name, self.head(first));
        let id = match receiver {
            "" => self.declare(SymbolKind::Function, name, name_token, &head),
            _ => self.declare(SymbolKind::Method, &format!("{receiver}.{name}"), name_token, &head),
        };
        self.builder.declarations[id.index()].name = self.intern(name_token);
        if self.is_test(name, receiver, &head) {
            self.builder.declarations[id.index()].kind = NodeKind::Test;
        } else if receiver.is_empty() && name == "init" {
            self.mark(id, RUNS_AT_START);
        } else if receiver.is_empty() && name == "main" && &self.builder[self.unit.package] == "main" {
            self.mark(id, "entryPoint");
        }
        id
    }

    /// Whether `go test`, or a suite of testify, would run a function in a file of tests.
    fn is_test(&self, name: &str, receiver: &str, head: &str) -> bool {
        let follows = |start: &str| name.strip_prefix(start).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
        let imports = |wanted: &str| self.imports(|path| path.ends_with(wanted));
        let takes_only = |ty: &str| head.ends_with(ty) && !head.contains(',') && imports("testing");
        let takes_nothing = head.ends_with(&format!("{name}()"));
        match receiver {
            "" if follows("Test") => takes_only(".T)") || takes_only("*T)"),
            "" if follows("Fuzz") => takes_only(".F)"),
            "" if follows("Example") => {
                takes_nothing && (self.builder[self.unit.package].ends_with("_test") || self.text.contains("utput:"))
            }
            "" => false,
            _ => name.starts_with("Test") && takes_nothing && imports("testify/suite"),
        }
    }

    pub(super) fn mark(&mut self, id: DeclarationId, mark: &str) {
        let before = &self.builder[self.builder.declarations[id.index()].metadata];
        let mut metadata: Metadata = serde_json::from_str(before).unwrap_or_default();
        metadata.insert(mark.to_owned(), true.into());
        self.builder.set_metadata(id, metadata);
    }

    /// Reads the block of a function, if it has one. Its parameters must be in scope.
    pub(super) fn body(&mut self, signature: Id) -> Id {
        let id = self.add(Node::Missing);
        let outer = (self.place, self.has_called, self.declares_fields);
        (self.place, self.declares_fields) = (Place::Nowhere, false);
        if self.kind() == Kind::OpenCurly {
            self.block();
        }
        (self.place, self.has_called, self.declares_fields) = outer;
        self.unit.nodes[id.index()] = Node::Function { signature, end: self.next_id() };
        id
    }

    fn type_declaration(&mut self) {
        let (first, start, is_at_top) = (self.at, self.next_id(), self.is_at_top());
        let token = self.expect(Kind::Name);
        if self.failure.is_some() {
            return;
        }
        let is_generic = self.starts_type_parameters();
        let kind = match self.kind_at(if is_generic { self.after(self.at) } else { self.at }) {
            Kind::Interface => SymbolKind::Interface,
            Kind::Assign => SymbolKind::TypeAlias,
            _ => SymbolKind::Class,
        };
        let (name, head) = (self.intern(token), format!("type {}", self.head(first)));
        let is_symbol = is_at_top || kind == SymbolKind::Interface;
        let declaration = is_symbol.then(|| self.declare(kind, token.text(self.text), token, &head));
        let node = self.add(Node::Missing);
        if !is_at_top {
            self.bind(token, node);
        }
        self.declares_fields = is_at_top;
        self.unit.nodes[node.index()] = self.inside(declaration, |parser| {
            parser.in_scope(|parser| {
                let parameters = if is_generic { parser.type_parameters() } else { Default::default() };
                let is_alias = parser.eat(Kind::Assign);
                let ty = parser.ty();
                if let Node::Interface(_, own) = &mut parser.unit.nodes[ty.index()] {
                    *own = own.or(declaration);
                }
                Node::Defined { name, parameters, ty, is_alias }
            })
        });
        self.declares_fields = false;
        if is_at_top {
            let extent = (start, self.next_id());
            self.unit.globals.push(Global { name, receiver: Str::EMPTY, declaration, node, extent });
        }
    }

    /// For constants, `previous` holds the type and values of the line before, which a bare name repeats.
    fn variables(&mut self, previous: Option<&mut (Id, Ids)>) {
        let (first, start, is_at_top) = (self.at, self.next_id(), self.is_at_top());
        let names = self.names();
        if self.failure.is_some() {
            return;
        }
        let is_constant = previous.is_some();
        let mut declarations: SmallVec<[DeclarationId; 2]> = SmallVec::new();
        if is_at_top {
            let head = format!("{} {}", if is_constant { "const" } else { "var" }, self.head(first));
            for &name in &names {
                declarations.push(self.declare(SymbolKind::Variable, name.text(self.text), name, &head));
            }
        }
        self.has_called = false;
        let (mut ty, mut values) = self.inside(declarations.first().copied(), |parser| {
            let has_type = !matches!(parser.kind(), Kind::Assign | Kind::Semicolon | Kind::CloseRound);
            parser.declares_fields = is_at_top;
            let ty = if has_type { parser.ty() } else { Id::MISSING };
            parser.declares_fields = false;
            let place = |index: usize| {
                let name = names.get(index).unwrap_or(&names[0]).text(parser.text);
                if is_constant { Place::Constant(name) } else { Place::Variable(name) }
            };
            let places: SmallVec<[Place; 4]> = (0..names.len()).map(place).collect();
            (ty, if parser.eat(Kind::Assign) { parser.values(&places) } else { Ids::new() })
        });
        match previous {
            Some(previous) if values.is_empty() => (ty, values) = previous.clone(),
            Some(previous) => *previous = (ty, values.clone()),
            None => {}
        }
        for (index, &token) in names.iter().enumerate() {
            let value = self.value_at(&values, index, names.len());
            let node = self.add(Node::Variable { ty, value });
            let Some(&declaration) = declarations.get(index) else {
                self.bind(token, node);
                continue;
            };
            if self.has_called && !is_constant {
                self.mark(declaration, RUNS_AT_START);
            }
            let (name, extent) = (self.intern(token), (start, self.next_id()));
            self.unit.globals.push(Global { name, receiver: Str::EMPTY, declaration: Some(declaration), node, extent });
        }
    }

    /// Reads `a, b, c`.
    pub(super) fn names(&mut self) -> SmallVec<[Token; 4]> {
        let mut names = SmallVec::new();
        loop {
            names.push(self.expect(Kind::Name));
            if !self.eat(Kind::Comma) {
                return names;
            }
        }
    }

    /// What the one at `index` of `count` names or targets is given.
    pub(super) fn value_at(&mut self, values: &[Id], index: usize, count: usize) -> Id {
        match *values {
            [only] if count > 1 => self.add(Node::Nth(only, index.min(255) as u8)),
            _ => values.get(index).copied().unwrap_or(Id::MISSING),
        }
    }
}

//! Expressions. Precedence is not needed: a comparison is true or false, and other operands all have one type.

use forge_records::{
    graph::{NodeKind, SymbolKind},
    secrets::{self, Syntax},
};

use super::{Id, Ids, Key, Node, Parser, STARTS_PROGRAMS, Signature, literals::Place, tokens::Kind};

impl<'a> Parser<'_, 'a> {
    pub(super) fn expression(&mut self) -> Id {
        let (mut left, mut is_comparison) = (self.unary(), false);
        loop {
            let operator = self.kind();
            match operator {
                Kind::Comparison => is_comparison = true,
                Kind::Plus | Kind::Minus | Kind::Star | Kind::Ampersand | Kind::Pipe | Kind::Arithmetic => {}
                _ => return if is_comparison { Id::PLAIN } else { left },
            }
            self.advance();
            // What is compared with a variable may be a credential, and is never a part of a URL.
            let place = if is_comparison { Place::Nowhere } else { self.place };
            let right = self.in_place(place, Self::unary);
            if !is_comparison && (left, right) != (Id::PLAIN, Id::PLAIN) {
                left = self.add(if operator == Kind::Plus {
                    Node::Add(left, right)
                } else {
                    Node::Arithmetic(left, right)
                });
            }
        }
    }

    /// Reads `a, b, c`, each in its place.
    pub(super) fn values(&mut self, places: &[Place<'a>]) -> Ids {
        let mut values = Ids::new();
        loop {
            let place = places.get(values.len()).or(places.last()).copied().unwrap_or(Place::Nowhere);
            values.push(self.in_place(place, Self::expression));
            if !self.eat(Kind::Comma) {
                return values;
            }
        }
    }

    #[inline]
    fn in_place(&mut self, place: Place<'a>, read: impl FnOnce(&mut Self) -> Id) -> Id {
        let outer = std::mem::replace(&mut self.place, place);
        let id = read(self);
        self.place = outer;
        id
    }

    fn unary(&mut self) -> Id {
        self.nested(|parser| {
            let node: fn(Id) -> Node = match parser.kind() {
                Kind::Star => Node::Star,
                Kind::Ampersand => Node::Address,
                Kind::Arrow => Node::Receive,
                Kind::Plus | Kind::Minus | Kind::Not => |operand| Node::Arithmetic(operand, Id::PLAIN),
                _ => return parser.primary(),
            };
            parser.advance();
            let operand = parser.unary();
            if operand == Id::PLAIN { operand } else { parser.add(node(operand)) }
        })
    }

    fn primary(&mut self) -> Id {
        let first = self.kind();
        let mut id = self.operand();
        let mut may_be_literal = !self.is_in_header || matches!(first, Kind::OpenSquare | Kind::Map | Kind::Struct);
        loop {
            id = match self.kind() {
                Kind::Dot => {
                    self.advance();
                    if self.kind() == Kind::OpenRound { self.assertion(id) } else { self.select(id) }
                }
                Kind::OpenRound => {
                    // `(*T)(nil)` is a conversion.
                    self.has_called |= !matches!(self.unit[id], Node::Star(_) | Node::ListOf(_));
                    self.call(id)
                }
                Kind::OpenSquare => self.index(id),
                Kind::OpenCurly if may_be_literal => self.literal(id),
                _ => return id,
            };
            may_be_literal = !self.is_in_header;
        }
    }

    fn operand(&mut self) -> Id {
        match self.kind() {
            Kind::Name => self.name(),
            Kind::Number => {
                self.advance();
                Id::PLAIN
            }
            Kind::String => {
                let literal = self.advance().text(self.text);
                let Some(kept) = self.place.filter(&literal[1..literal.len() - 1]) else { return Id::PLAIN };
                let text = self.builder.intern(&kept);
                self.add(Node::Text(text))
            }
            Kind::OpenRound => {
                self.advance();
                let mut inner = Id::MISSING;
                self.separated(Kind::Comma, Kind::CloseRound, |parser| inner = parser.expression());
                inner
            }
            Kind::Func => {
                self.advance();
                self.in_branch(|parser| {
                    let signature = parser.signature(Signature::default());
                    if parser.kind() == Kind::OpenCurly { parser.body(signature) } else { signature }
                })
            }
            _ => self.ty(),
        }
    }

    pub(super) fn name(&mut self) -> Id {
        let token = self.expect(Kind::Name);
        let name = self.intern(token);
        match self.local(name) {
            Some(local) => local,
            None if self.failure.is_some() || token.text(self.text) == "_" => Id::MISSING,
            None => self.add(Node::Name(super::Word { name, at: self.position(token), is_called: false })),
        }
    }

    /// Reads the name after a dot.
    pub(super) fn select(&mut self, base: Id) -> Id {
        let token = self.expect(Kind::Name);
        let word = self.word(token);
        if self.failure.is_some() { Id::MISSING } else { self.add(Node::Select(base, word)) }
    }

    /// `x.(type)` has the type of `x`, until a case says more.
    fn assertion(&mut self, value: Id) -> Id {
        self.advance();
        let ty = (!self.eat(Kind::Type)).then(|| self.ty());
        self.expect(Kind::CloseRound);
        ty.map_or(value, |ty| self.add(Node::Assert(value, ty)))
    }

    fn call(&mut self, callee: Id) -> Id {
        let named = self.unit.without_index(callee);
        let mut name = "";
        if let Node::Name(word) | Node::Select(_, word) = &mut self.unit.nodes[named.index()] {
            word.is_called = true;
        }
        if self.kind_at(self.at - 1) == Kind::Name {
            name = self.tokens[self.at - 1].text(self.text);
        }
        self.advance();
        let is_command = matches!(name, "Command" | "CommandContext") && self.imports(|path| path.contains("exec"));
        if let Some(owner) = self.owner.filter(|_| is_command || name == "StartProcess") {
            self.mark(owner, STARTS_PROGRAMS);
        }
        let subtest = self.declare_case(name);
        let (outer, mut arguments, mut spreads) = (self.place, Ids::new(), false);
        self.inside(subtest, |parser| {
            parser.separated(Kind::Comma, Kind::CloseRound, |parser| {
                let place = match arguments[..] {
                    // As in `get(router, "users", list)`.
                    [first] if parser.is_router(first) => Place::Constant(name),
                    _ => outer.in_argument(name, arguments.len()),
                };
                arguments.push(parser.in_place(place, Self::expression));
                spreads = parser.eat(Kind::Ellipsis);
            });
        });
        let (arguments, end_line) = (self.list(&arguments), self.builder.lines.line(self.end().saturating_sub(1)));
        self.add(Node::Call { callee, arguments, spreads, end_line })
    }

    /// Whether a node is a parameter whose type is named as a router's is.
    fn is_router(&self, id: Id) -> bool {
        let Node::Variable { ty, .. } = self.unit[id] else { return false };
        let name = self.unit.word(if let Node::Star(inner) = self.unit[ty] { inner } else { ty });
        name.is_some_and(|it| {
            matches!(&self.builder[it.name], "Router" | "IRouter" | "RouterGroup" | "Mux" | "ServeMux")
        })
    }

    /// Declares the case of `t.Run("name", func…)` in a test, or a container or spec of Ginkgo.
    fn declare_case(&mut self, callee: &str) -> Option<forge_parse::DeclarationId> {
        let imports_ginkgo = || self.imports(|path| path.starts_with("github.com/onsi/ginkgo"));
        let kind = match callee {
            "Run" if self.builder.declarations[self.owner?.index()].kind == NodeKind::Test => NodeKind::Test,
            "It" | "Specify" | "DescribeTable" if imports_ginkgo() => NodeKind::Test,
            "Describe" | "Context" | "When" if imports_ginkgo() => NodeKind::TestSuite,
            _ => return None,
        };
        let [first, second, third] = [0, 1, 2].map(|ahead| self.kind_at(self.at + ahead));
        if (first, second) != (Kind::String, Kind::Comma) || callee == "Run" && third != Kind::Func {
            return None;
        }
        let token = self.tokens[self.at];
        let literal = secrets::mask(token.text(self.text), Syntax::Code);
        let name = literal.get(1..literal.len() - 1).filter(|name| !name.is_empty() && !name.contains('\n'))?;
        let id = self.declare(SymbolKind::Function, name, token, "");
        self.builder.declarations[id.index()].kind = kind;
        Some(id)
    }

    fn index(&mut self, base: Id) -> Id {
        self.advance();
        if self.kind_at(self.at + 1) == Kind::CloseSquare
            && let Ok(number @ 0..=9) = self.tokens[self.at].text(self.text).parse()
        {
            self.at += 2;
            let number = self.add(Node::Number(number));
            let arguments = self.list(&[number]);
            return self.add(Node::Index(base, arguments));
        }
        let (mut arguments, mut is_slice) = (Ids::new(), false);
        self.separated(Kind::Comma, Kind::CloseSquare, |parser| {
            loop {
                if !matches!(parser.kind(), Kind::Colon | Kind::CloseSquare) {
                    arguments.push(parser.in_place(Place::Nowhere, Self::expression));
                }
                if !parser.eat(Kind::Colon) {
                    break;
                }
                is_slice = true;
            }
        });
        let node = if is_slice { Node::Slice(base) } else { Node::Index(base, self.list(&arguments)) };
        self.add(node)
    }

    fn literal(&mut self, ty: Id) -> Id {
        let literal = self.add(Node::Literal(ty));
        self.advance();
        let (outer, mut count) = (self.place, 0);
        self.separated(Kind::Comma, Kind::CloseCurly, |parser| {
            let (mut key, mut place) = (Key::Place(count), outer.in_element(""));
            let token = parser.tokens[parser.at];
            if token.kind == Kind::Name && parser.kind_at(parser.at + 1) == Kind::Colon {
                let word = parser.word(token);
                key = parser.local(word.name).map_or(Key::Word(word), |local| Key::Shadowed(word, local));
                place = outer.in_element(token.text(parser.text));
                parser.at += 2;
            }
            let mut value = parser.element(literal, place);
            if parser.eat(Kind::Colon) {
                key = Key::Value(value);
                value = parser.element(literal, outer.in_element(token.text(parser.text)));
            }
            // A table of numbers leaves nothing.
            if value != Id::PLAIN || !matches!(key, Key::Place(_) | Key::Value(Id::PLAIN)) {
                parser.add(Node::Entry { literal, key, value });
            }
            count += 1;
        });
        literal
    }

    fn element(&mut self, literal: Id, place: Place<'a>) -> Id {
        self.in_place(place, |parser| {
            if parser.kind() != Kind::OpenCurly {
                return parser.expression();
            }
            let is_key = parser.kind_at(parser.after(parser.at)) == Kind::Colon;
            let ty = parser.add(Node::Elided { literal, is_key });
            parser.nested(|parser| parser.literal(ty))
        })
    }
}

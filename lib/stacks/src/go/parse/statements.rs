//! Statements. Only what declares, assigns or returns a value leaves a node of its own.

use smallvec::SmallVec;

use super::{
    Id, Ids, Node, Parser,
    literals::Place,
    tokens::{Kind, Token},
};

impl Parser<'_, '_> {
    /// Reads a block in the present scope.
    pub(super) fn block(&mut self) {
        self.nested(|parser| {
            parser.expect(Kind::OpenCurly);
            let was_in_header = std::mem::replace(&mut parser.is_in_header, false);
            parser.statements();
            parser.is_in_header = was_in_header;
            parser.expect(Kind::CloseCurly);
            Id::MISSING
        });
    }

    fn statements(&mut self) {
        while !matches!(self.kind(), Kind::CloseCurly | Kind::Case | Kind::Default | Kind::End) {
            if self.kind() == Kind::Name && self.kind_at(self.at + 1) == Kind::Colon {
                self.at += 2;
                continue;
            }
            self.statement();
            if self.kind() != Kind::CloseCurly {
                self.expect(Kind::Semicolon);
            }
        }
    }

    fn statement(&mut self) {
        match self.kind() {
            Kind::Semicolon => {}
            Kind::Var | Kind::Const | Kind::Type => self.declaration(),
            Kind::OpenCurly => self.in_scope(Self::block),
            Kind::If => self.in_scope(Self::if_statement),
            Kind::For => self.in_branch(Self::for_statement),
            Kind::Switch => self.in_scope(Self::switch_statement),
            Kind::Defer => {
                self.advance();
                self.expression();
            }
            Kind::Jump => {
                self.advance();
                self.eat(Kind::Name);
            }
            Kind::Return => {
                self.advance();
                let is_bare = matches!(self.kind(), Kind::Semicolon | Kind::CloseCurly);
                let values = if is_bare { Ids::new() } else { self.values(&[Place::Result(self.function_name)]) };
                let values = self.list(&values);
                self.add(Node::Return(values));
            }
            _ => _ = self.simple_statement(),
        }
    }

    /// Returns the loop that it starts, if it is a `range` clause.
    fn simple_statement(&mut self) -> Option<Id> {
        if self.kind() == Kind::Range {
            return self.assigned(&[], 0).1;
        }
        if self.starts_definition() {
            return self.definition();
        }
        let targets = self.values(&[]);
        let (last, operator) = (self.tokens[self.at.saturating_sub(1)], self.kind());
        match operator {
            Kind::Step => _ = self.advance(),
            Kind::Arrow | Kind::OtherAssign => {
                self.advance();
                self.expression();
            }
            Kind::Assign | Kind::AddAssign => {
                self.advance();
                // Of `a, b = …` and `m["key"] = …` it is not known here what the values are called.
                let names = if targets.len() == 1 && last.kind == Kind::Name { &[last][..] } else { &[] };
                let (values, repeated) = self.assigned(names, targets.len());
                for (&target, mut value) in targets.iter().zip(values) {
                    if operator == Kind::AddAssign {
                        value = self.add(Node::Add(target, value));
                    }
                    self.assign(target, value);
                }
                return repeated;
            }
            _ => {}
        }
        None
    }

    fn starts_definition(&self) -> bool {
        let mut place = self.at;
        while self.kind_at(place) == Kind::Name && self.kind_at(place + 1) == Kind::Comma {
            place += 2;
        }
        self.kind_at(place) == Kind::Name && self.kind_at(place + 1) == Kind::Define
    }

    fn definition(&mut self) -> Option<Id> {
        let names = self.names();
        self.expect(Kind::Define);
        let (values, repeated) = self.assigned(&names, names.len());
        for (&token, value) in names.iter().zip(values).filter(|(token, _)| token.text(self.text) != "_") {
            let name = self.intern(token);
            // A name that this scope has already is only assigned to.
            match self.local(name).filter(|_| self.bindings[self.scope..].iter().rev().any(|it| it.0 == name)) {
                Some(target) => self.assign(target, value),
                None => {
                    let variable = self.add(Node::Variable { ty: Id::MISSING, value });
                    self.bind(token, variable);
                }
            }
        }
        repeated
    }

    /// Reads the right side of an assignment to `count` targets. Returns the value of each, and the loop if it is one.
    fn assigned(&mut self, names: &[Token], count: usize) -> (Ids, Option<Id>) {
        if self.eat(Kind::Range) {
            let over = self.values(&[Place::Variable("")])[0];
            let repeated = self.add(Node::Loop { over, end: self.next_id().next() });
            return (
                (0..count.min(2) as u8).map(|index| self.add(Node::Each(repeated, index))).collect(),
                Some(repeated),
            );
        }
        let places: SmallVec<[Place; 4]> = names.iter().map(|name| Place::Variable(name.text(self.text))).collect();
        let values = self.values(&places);
        ((0..count).map(|index| self.value_at(&values, index, count)).collect(), None)
    }

    fn assign(&mut self, target: Id, value: Id) {
        if target != Id::MISSING {
            let is_local = matches!(self.unit[target], Node::Variable { .. });
            let is_conditional = if is_local { target < self.branch } else { self.branch != Id::MISSING };
            self.add(Node::Assign { target, value, is_conditional });
        }
    }

    /// Reads the statements between a keyword and its block. `read` is given each.
    fn header(&mut self, mut read: impl FnMut(&mut Self)) {
        self.advance();
        let was_in_header = std::mem::replace(&mut self.is_in_header, true);
        while self.is_before(Kind::OpenCurly) {
            if !self.eat(Kind::Semicolon) {
                read(self);
                if self.kind() != Kind::OpenCurly {
                    self.expect(Kind::Semicolon);
                }
            }
        }
        self.is_in_header = was_in_header;
    }

    /// Each `else if` sees the names of those before it. A chain of them does not nest, however long it is.
    fn if_statement(&mut self) {
        let outer = self.scope;
        loop {
            self.header(|parser| _ = parser.simple_statement());
            self.in_branch(Self::block);
            if !self.eat(Kind::Else) {
                break;
            }
            if self.kind() != Kind::If {
                self.in_branch(Self::block);
                break;
            }
            self.scope = self.bindings.len();
        }
        self.scope = outer;
    }

    fn for_statement(&mut self) {
        let mut repeated = None;
        self.header(|parser| repeated = repeated.or(parser.simple_statement()));
        self.in_branch(Self::block);
        let next = self.next_id();
        if let Some(Node::Loop { end, .. }) = repeated.map(|id| &mut self.unit.nodes[id.index()]) {
            *end = next;
        }
    }

    fn switch_statement(&mut self) {
        // The `v` and `x` of `v := x.(type)`.
        let mut subject = None;
        self.header(|parser| {
            let name = parser.starts_definition().then(|| parser.tokens[parser.at]);
            parser.simple_statement();
            if parser.kind_at(parser.at.saturating_sub(2)) == Kind::Type {
                subject = name.map(|name| (name, Id(parser.next_id().0 - 1)));
            }
        });
        self.nested(|parser| {
            parser.expect(Kind::OpenCurly);
            let was_in_header = std::mem::replace(&mut parser.is_in_header, false);
            while parser.is_before(Kind::CloseCurly) {
                parser.in_branch(|parser| parser.clause(subject));
            }
            parser.is_in_header = was_in_header;
            parser.expect(Kind::CloseCurly);
            Id::MISSING
        });
    }

    fn clause(&mut self, subject: Option<(Token, Id)>) {
        if !self.eat(Kind::Default) {
            self.expect(Kind::Case);
            if let Some((name, value)) = subject {
                let is_nil = self.tokens[self.at].text(self.text) == "nil";
                if let [ty] = self.values(&[])[..]
                    && !is_nil
                {
                    let narrowed = self.add(Node::Variable { ty, value });
                    self.bind(name, narrowed);
                }
            } else {
                self.simple_statement();
            }
        }
        self.expect(Kind::Colon);
        self.in_scope(Self::statements);
    }
}

//! Types, signatures and type parameters.

use forge_parse::Str;
use forge_records::graph::SymbolKind;
use smallvec::SmallVec;

use super::{
    Id, Ids, List, Member, Members, Node, Parser, Signature,
    tokens::{Kind, Token},
};

type Names = SmallVec<[(Token, Id); 6]>;

impl<'a> Parser<'_, 'a> {
    pub(super) fn ty(&mut self) -> Id {
        self.nested(|parser| {
            let node = match parser.kind() {
                Kind::Name => return parser.type_name(),
                Kind::OpenRound => {
                    parser.advance();
                    let inner = parser.ty();
                    parser.expect(Kind::CloseRound);
                    return inner;
                }
                Kind::Func => {
                    parser.advance();
                    return parser.in_scope(|parser| parser.signature(Signature::default()));
                }
                Kind::Star => {
                    parser.advance();
                    Node::Star(parser.ty())
                }
                Kind::OpenSquare => {
                    parser.advance();
                    parser.separated(Kind::Comma, Kind::CloseSquare, |parser| {
                        if !parser.eat(Kind::Ellipsis) {
                            parser.expression();
                        }
                    });
                    Node::ListOf(parser.ty())
                }
                Kind::Map => {
                    parser.advance();
                    parser.expect(Kind::OpenSquare);
                    let key = parser.ty();
                    parser.expect(Kind::CloseSquare);
                    Node::MapOf(key, parser.ty())
                }
                Kind::Chan | Kind::Arrow => {
                    parser.eat(Kind::Arrow);
                    parser.expect(Kind::Chan);
                    parser.eat(Kind::Arrow);
                    Node::ChannelOf(parser.ty())
                }
                Kind::Struct => Node::Struct(parser.members(Self::fields)),
                Kind::Interface => Node::Interface(parser.members(Self::interface_member), None),
                _ => return parser.fail(),
            };
            parser.add(node)
        })
    }

    fn starts_type(&self) -> bool {
        use Kind::*;
        matches!(self.kind(), Name | Star | OpenSquare | Map | Chan | Arrow | Func | Struct | Interface)
    }

    fn type_name(&mut self) -> Id {
        let mut id = self.name();
        if self.eat(Kind::Dot) {
            id = self.select(id);
        }
        if self.eat(Kind::OpenSquare) {
            let mut arguments = Ids::new();
            self.separated(Kind::Comma, Kind::CloseSquare, |parser| arguments.push(parser.ty()));
            let arguments = self.list(&arguments);
            id = self.add(Node::Index(id, arguments));
        }
        id
    }

    /// Reads `~A | B`. A choice of several types is none that has members.
    fn constraint(&mut self) -> Id {
        self.eat(Kind::Tilde);
        let mut id = self.ty();
        while self.eat(Kind::Pipe) {
            self.eat(Kind::Tilde);
            self.ty();
            id = Id::MISSING;
        }
        id
    }

    fn members(&mut self, read: fn(&mut Self, &mut Vec<Member>)) -> Members {
        self.advance();
        self.expect(Kind::OpenCurly);
        let mut members = Vec::new();
        self.separated(Kind::Semicolon, Kind::CloseCurly, |parser| read(parser, &mut members));
        self.unit.members.extend_from_slice(&members);
        Members((self.unit.members.len() - members.len()) as u32, members.len() as u32)
    }

    fn fields(&mut self, members: &mut Vec<Member>) {
        let first = self.at;
        if !self.starts_with_name(first, &[Kind::Semicolon, Kind::CloseCurly, Kind::String]) {
            members.push(self.embedded(Self::ty));
        } else {
            let (names, start) = (self.names(), members.len());
            let head = if self.declares_fields { self.head(first) } else { String::new() };
            for token in names {
                let is_symbol = self.declares_fields && self.failure.is_none();
                let declaration =
                    is_symbol.then(|| self.declare(SymbolKind::Field, token.text(self.text), token, &head));
                members.push(Member { name: self.intern(token), is_embedded: false, ty: Id::MISSING, declaration });
            }
            let ty = self.inside(members[start].declaration, Self::ty);
            members[start..].iter_mut().for_each(|member| member.ty = ty);
        }
        self.eat(Kind::String);
    }

    fn interface_member(&mut self, members: &mut Vec<Member>) {
        if self.kind() != Kind::Name || self.kind_at(self.at + 1) != Kind::OpenRound {
            members.push(self.embedded(Self::constraint));
            return;
        }
        let (head, token) = (self.head(self.at), self.advance());
        let declaration = Some(self.declare(SymbolKind::Method, token.text(self.text), token, &head));
        let ty = self.inside(declaration, |parser| parser.in_scope(|parser| parser.signature(Signature::default())));
        members.push(Member { name: self.intern(token), is_embedded: false, ty, declaration });
    }

    fn embedded(&mut self, read: fn(&mut Self) -> Id) -> Member {
        let ty = read(self);
        let named = if let Node::Star(inner) = self.unit[ty] { inner } else { ty };
        let name = match self.unit[self.unit.without_index(named)] {
            Node::Name(word) | Node::Select(_, word) => word.name,
            Node::Defined { name, .. } => name,
            _ => Str::EMPTY,
        };
        Member { name, is_embedded: true, ty, declaration: None }
    }

    /// Whether the field or parameter at `place` has a name before its type. One of `ends` follows a type that stands alone.
    fn starts_with_name(&self, place: usize, ends: &[Kind]) -> bool {
        self.kind_at(place) == Kind::Name
            && match self.kind_at(place + 1) {
                Kind::Dot => false,
                // `List[int]` is a type, and `list [3]int` has a name.
                Kind::OpenSquare => !ends.contains(&self.kind_at(self.after(place + 1))),
                next => !ends.contains(&next),
            }
    }

    /// The places at which the items of the brackets that open here start.
    fn item_starts(&self) -> SmallVec<[usize; 8]> {
        let (mut starts, mut place, close) = (SmallVec::new(), self.at + 1, self.after(self.at) - 1);
        while place < close {
            if starts.is_empty() || self.kind_at(place - 1) == Kind::Comma {
                starts.push(place);
            }
            place = self.after(place);
        }
        starts
    }

    /// Reads parameters and results, and binds their names in the present scope.
    pub(super) fn signature(&mut self, mut signature: Signature) -> Id {
        let declared_fields = std::mem::replace(&mut self.declares_fields, false);
        let mut names = Names::new();
        (signature.parameters, signature.is_variadic) = self.parameters(&mut names);
        if self.kind() == Kind::OpenRound {
            signature.results = self.parameters(&mut names).0;
        } else if self.starts_type() {
            let ty = self.ty();
            let result = self.add(Node::Variable { ty, value: Id::MISSING });
            signature.results = self.list(&[result]);
        }
        // A parameter may have the name of a package or a type that a later one uses.
        names.into_iter().for_each(|(token, id)| self.bind(token, id));
        if let Some(token) = self.receiver_token.take_if(|_| signature.receiver != Id::MISSING) {
            self.bind(token, signature.receiver);
        }
        self.declares_fields = declared_fields;
        self.unit.signatures.push(signature);
        self.add(Node::Signature(self.unit.signatures.len() as u32 - 1))
    }

    /// Also says whether the last takes any number of values.
    fn parameters(&mut self, names: &mut Names) -> (List, bool) {
        let has_name = |&place: &usize| self.starts_with_name(place, &[Kind::Comma, Kind::CloseRound]);
        let are_named = self.item_starts().iter().any(has_name);
        let (mut variables, mut is_variadic) = (Ids::new(), false);
        self.expect(Kind::OpenRound);
        self.separated(Kind::Comma, Kind::CloseRound, |parser| {
            let own = if are_named { parser.names() } else { SmallVec::new() };
            is_variadic = parser.eat(Kind::Ellipsis);
            let mut ty = parser.ty();
            if is_variadic {
                ty = parser.add(Node::ListOf(ty));
            }
            for index in 0..own.len().max(1) {
                let variable = parser.add(Node::Variable { ty, value: Id::MISSING });
                names.extend(own.get(index).map(|&token| (token, variable)));
                variables.push(variable);
            }
        });
        (self.list(&variables), is_variadic)
    }

    /// After the name in a `type` declaration, tells `[T any]` from the length of an array.
    pub(super) fn starts_type_parameters(&self) -> bool {
        use Kind::*;
        self.kind() == OpenSquare
            && self.kind_at(self.at + 1) == Name
            && match self.kind_at(self.at + 2) {
                Name | Comma | Tilde | OpenSquare | Interface | Func | Map | Chan | Struct => true,
                Star => (self.at..self.after(self.at)).any(|place| matches!(self.kind_at(place), Comma | Pipe)),
                _ => false,
            }
    }

    /// Reads them if there are any, and binds their names in the present scope.
    pub(super) fn type_parameters(&mut self) -> List {
        if self.kind() != Kind::OpenSquare {
            return List::default();
        }
        // A constraint may name a parameter that comes later.
        let mut parameters = Ids::new();
        for place in self.item_starts() {
            let parameter = self.add(Node::Parameter(Id::MISSING));
            self.bind(self.tokens[place], parameter);
            parameters.push(parameter);
        }
        self.advance();
        let mut waiting = parameters.iter();
        self.separated(Kind::Comma, Kind::CloseSquare, |parser| {
            let (count, constraint) = (parser.names().len(), parser.constraint());
            for parameter in waiting.by_ref().take(count) {
                parser.unit.nodes[parameter.index()] = Node::Parameter(constraint);
            }
        });
        self.list(&parameters)
    }

    /// The name of the type in the receiver that opens here and ends before `end`.
    pub(super) fn receiver_name(&self, end: usize) -> &'a str {
        let before_arguments = self.tokens[self.at..end].iter().take_while(|token| token.kind != Kind::OpenSquare);
        before_arguments.filter(|token| token.kind == Kind::Name).last().map_or("", |token| token.text(self.text))
    }

    /// Reads `(list *List[T])`, and binds the type parameters. The receiver's own name is bound with the signature.
    pub(super) fn receiver(&mut self) -> Id {
        self.expect(Kind::OpenRound);
        let is_named = matches!(self.kind_at(self.at + 1), Kind::Name | Kind::Star | Kind::OpenRound);
        self.receiver_token = (self.kind() == Kind::Name && is_named).then(|| self.advance());
        let is_bracketed = self.eat(Kind::OpenRound);
        let is_pointer = self.eat(Kind::Star);
        let mut ty = self.name();
        if self.eat(Kind::OpenSquare) {
            let mut parameters = Ids::new();
            for (index, token) in self.names().into_iter().enumerate() {
                let parameter = self.add(Node::ReceiverParameter(ty, index.min(255) as u8));
                self.bind(token, parameter);
                parameters.push(parameter);
            }
            self.expect(Kind::CloseSquare);
            let parameters = self.list(&parameters);
            ty = self.add(Node::Index(ty, parameters));
        }
        if is_pointer {
            ty = self.add(Node::Star(ty));
        }
        if is_bracketed {
            self.expect(Kind::CloseRound);
        }
        self.eat(Kind::Comma);
        self.expect(Kind::CloseRound);
        self.add(Node::Variable { ty, value: Id::MISSING })
    }
}

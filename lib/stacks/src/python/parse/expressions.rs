//! Lowers expressions, and notes each call and each use of a name.

use ruff_python_ast::{self as ast, Operator};
use ruff_text_size::{Ranged, TextSize};
use smallvec::SmallVec;

use super::{
    Place, Reader,
    definitions::each_parameter,
    ir::{Expr, ExprId, List, Mention, Role},
    scopes::{Changes, Key, Kind},
    syntax,
};

pub type Items = SmallVec<[ExprId; 8]>;

impl Reader<'_, '_, '_> {
    pub(super) fn expression(&mut self, expr: &ast::Expr) -> ExprId {
        self.expression_as(expr, Role::Value)
    }

    pub(super) fn annotation(&mut self, expr: &ast::Expr) -> ExprId {
        self.at(Place { is_annotation: true, ..self.place }, |reader| reader.expression(expr))
    }

    pub(super) fn expressions<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Items {
        exprs.into_iter().map(|expr| self.expression(expr)).collect()
    }

    pub(super) fn expression_as(&mut self, expr: &ast::Expr, role: Role) -> ExprId {
        let lowered = match expr {
            ast::Expr::Name(it) => return self.use_name(it, role),
            ast::Expr::Attribute(it) => {
                let attribute = self.attribute(it, role);
                let known = self.scope().get(Key::Value(attribute));
                return known.filter(|_| role != Role::Callee).unwrap_or(attribute);
            }
            ast::Expr::Call(it) => return self.call(it),
            ast::Expr::StringLiteral(it) => return self.string(it),
            ast::Expr::NoneLiteral(_) => return ExprId::NONE,
            ast::Expr::BooleanLiteral(it) => return self.add_shared(Expr::Bool(it.value)),
            ast::Expr::NumberLiteral(_) | ast::Expr::BytesLiteral(_) | ast::Expr::EllipsisLiteral(_) => Expr::Plain,
            ast::Expr::Await(it) => return self.expression(&it.value),
            ast::Expr::BoolOp(_) | ast::Expr::UnaryOp(_) => return self.condition(expr).0,
            ast::Expr::Named(it) => {
                let value = self.expression(&it.value);
                self.assign(&it.target, value);
                return value;
            }
            ast::Expr::If(it) => {
                let (_, findings) = self.condition(&it.test);
                let one = self.assuming(&findings.if_true, |reader| reader.expression(&it.body));
                let other = self.assuming(&findings.if_false, |reader| reader.expression(&it.orelse));
                return self.either(one, other);
            }
            ast::Expr::BinOp(it) => match (it.op, self.expression(&it.left), self.expression(&it.right)) {
                (Operator::Add, left, right) => Expr::Sum(left, right),
                (Operator::BitOr, left, right) => Expr::Union(left, right),
                (Operator::Mod, left, right) => Expr::Formatted(left, right),
                _ => Expr::Unknown,
            },
            ast::Expr::Compare(it) => {
                self.expressions([&*it.left].into_iter().chain(it.comparators.iter()));
                Expr::Unknown
            }
            ast::Expr::Subscript(it) => self.subscript(it, role),
            ast::Expr::Slice(it) => {
                self.expressions([&it.lower, &it.upper, &it.step].into_iter().flatten().map(|it| &**it));
                Expr::Unknown
            }
            ast::Expr::Starred(it) => Expr::Spread(self.expression(&it.value)),
            ast::Expr::List(it) => Expr::Sequence(self.display(&it.elts, true)),
            ast::Expr::Set(it) => Expr::Sequence(self.display(&it.elts, true)),
            ast::Expr::Tuple(it) => Expr::Tuple(self.display(&it.elts, false)),
            ast::Expr::Dict(it) => self.dictionary(it),
            ast::Expr::ListComp(it) => Expr::Sequence(self.comprehension(&it.generators, &[&*it.elt])),
            ast::Expr::SetComp(it) => Expr::Sequence(self.comprehension(&it.generators, &[&*it.elt])),
            ast::Expr::Generator(it) => Expr::Sequence(self.comprehension(&it.generators, &[&*it.elt])),
            ast::Expr::DictComp(it) => match it.key.as_deref() {
                Some(key) => Expr::Mapping(self.comprehension(&it.generators, &[key, &*it.value])),
                None => {
                    self.comprehension(&it.generators, &[&*it.value]);
                    Expr::Unknown
                }
            },
            ast::Expr::Lambda(it) => self.lambda(it),
            ast::Expr::Yield(it) => {
                let value = it.value.as_deref().map_or(ExprId::NONE, |value| self.expression(value));
                self.give(value, true);
                Expr::Unknown
            }
            ast::Expr::YieldFrom(it) => {
                let items = self.expression(&it.value);
                let element = self.add(Expr::Element(items));
                self.give(element, true);
                Expr::Unknown
            }
            ast::Expr::FString(it) => self.interpolation(it),
            ast::Expr::TString(it) => {
                it.value.elements().for_each(|element| _ = self.interpolated(element));
                Expr::Unknown
            }
            ast::Expr::IpyEscapeCommand(_) => Expr::Unknown,
        };
        match lowered {
            Expr::Unknown => ExprId::UNKNOWN,
            Expr::Plain => ExprId::PLAIN,
            _ => self.add(lowered),
        }
    }

    fn use_name(&mut self, it: &ast::ExprName, role: Role) -> ExprId {
        let name = self.name(it.id.as_str());
        let key = self.key_of(name);
        let value = self.scope().get(key).unwrap_or(ExprId::UNKNOWN);
        let named = if let Key::Value(outer) = key { outer } else { value };
        let is_local = matches!(self.scope().kind, Kind::Function(_)) && key == Key::Name(name);
        // The value of a local variable was mentioned where it was assigned.
        let is_mention = match self.module[named] {
            Expr::Import(_) | Expr::Function(_) | Expr::Class(_) | Expr::Either(..) => true,
            Expr::Global(_) | Expr::Variable(..) | Expr::Narrowed(..) => !is_local,
            _ => role == Role::Base,
        };
        if is_mention {
            self.mention(named, role, it.start());
        }
        value
    }

    pub(super) fn attribute(&mut self, it: &ast::ExprAttribute, role: Role) -> ExprId {
        let object = self.expression_as(&it.value, Role::Holder);
        if it.attr.as_str() == "__dict__" {
            self.mention(object, Role::Searched, it.attr.start());
        }
        self.attribute_of(object, it.attr.as_str(), role, it.attr.start())
    }

    pub(super) fn attribute_of(&mut self, object: ExprId, name: &str, role: Role, at: TextSize) -> ExprId {
        let name = self.name(name);
        // Two values that are unknown are not the same, so neither are their attributes.
        let add = if object <= ExprId::PLAIN { Self::add } else { Self::add_shared };
        let attribute = add(self, Expr::Attribute(object, name));
        self.mention(attribute, role, at);
        attribute
    }

    pub(super) fn mention(&mut self, expr: ExprId, role: Role, at: TextSize) {
        if role != Role::Callee {
            let position = self.position(at);
            self.module.mentions.push(Mention { expr, role, owner: self.place.owner, position });
        }
    }

    fn subscript(&mut self, it: &ast::ExprSubscript, role: Role) -> Expr {
        let value = self.expression_as(&it.value, if role == Role::Base { role } else { Role::Value });
        let data = Place { is_annotation: false, ..self.place };
        let index = match (syntax::last_name(&it.value), syntax::items(&it.slice)) {
            ("Literal", _) => self.at(data, |reader| reader.expression(&it.slice)),
            ("Annotated", [first, rest @ ..]) => {
                let first = self.expression(first);
                self.at(data, |reader| reader.expressions(rest));
                first
            }
            _ if role == Role::Base => self.annotation(&it.slice),
            _ => self.expression(&it.slice),
        };
        if syntax::is_attribute(&it.value, "sys", "modules") && it.ctx.is_load() {
            return self.import_by_name(&it.slice);
        }
        match &*it.slice {
            ast::Expr::Slice(_) => Expr::Slice(value),
            ast::Expr::NumberLiteral(ast::ExprNumberLiteral { value: ast::Number::Int(place), .. }) => {
                Expr::Item(value, place.as_u16().unwrap_or(u16::MAX))
            }
            _ => Expr::Subscript(value, index),
        }
    }

    fn display(&mut self, items: &[ast::Expr], may_repeat: bool) -> List {
        let mut items = self.expressions(items);
        if may_repeat {
            items.dedup();
        }
        self.list(&items)
    }

    fn dictionary(&mut self, it: &ast::ExprDict) -> Expr {
        let mut entries = Items::new();
        for item in &it.items {
            let key = item.key.as_ref().map_or(ExprId::UNKNOWN, |key| self.expression(key));
            let keep = self.place.keep.under_name(item.key.as_ref().and_then(syntax::string).unwrap_or_default());
            let value = self.at(Place { keep, ..self.place }, |reader| reader.expression(&item.value));
            let entry = [key, if item.key.is_some() { value } else { ExprId::UNKNOWN }];
            if !entries.ends_with(&entry) {
                entries.extend(entry);
            }
        }
        Expr::Mapping(self.list(&entries))
    }

    fn comprehension(&mut self, loops: &[ast::Comprehension], results: &[&ast::Expr]) -> List {
        let (results, _) = self.apart(|reader| {
            for each in loops {
                let items = reader.expression(&each.iter);
                let element = reader.add(Expr::Element(items));
                reader.unpack(&each.target, element, &mut |reader, target, value| {
                    let name = reader.name(syntax::last_name(target));
                    reader.scope().set(Key::Name(name), value);
                });
                for test in &each.ifs {
                    let (_, findings) = reader.condition(test);
                    reader.assume(&findings.if_true);
                }
            }
            reader.expressions(results.iter().copied())
        });
        self.list(&results)
    }

    fn lambda(&mut self, it: &ast::ExprLambda) -> Expr {
        let mut parameters = Changes::new();
        for (parameter, _, default) in it.parameters.as_deref().map(each_parameter).unwrap_or_default() {
            self.expressions(default);
            parameters.push((Key::Name(self.name(parameter.name.as_str())), self.add(Expr::Unknown)));
        }
        Expr::Lambda(self.assuming(&parameters, |reader| reader.expression(&it.body)))
    }
}

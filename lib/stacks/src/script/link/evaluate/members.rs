//! Members, elements and promised values. Start at [`Evaluator::member`].

use forge_records::graph::NodeId;
use smallvec::SmallVec;

use super::*;
use crate::script::parse::{Class, ClassId, Expr, ExprId, Member, MemberKind, Members};

/// What every object, or every function, inherits from the platform.
const INHERITED: &[&str] = &["toString", "valueOf", "hasOwnProperty", "constructor", "call", "apply", "bind"];

impl<'a> Evaluator<'_, 'a> {
    pub fn member(&mut self, object: Value<'a>, name: &'a str) -> Meaning<'a> {
        self.find_member(object, name).unwrap_or_else(|| {
            if INHERITED.contains(&name) || self.is_external(object) {
                Value::EXTERNAL.into()
            } else {
                Meaning::UNKNOWN
            }
        })
    }

    /// `None` if the object is known not to have the member.
    pub fn find_member(&mut self, object: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
        match object {
            Value::Unknown | Value::Placeholder => Some(Meaning::UNKNOWN),
            Value::Nothing => None,
            Value::Library(id) => Some(self.library_member(id, name)),
            _ => self.bounded(Some(Meaning::UNKNOWN), |evaluator| evaluator.look_up(object, name)),
        }
    }

    fn look_up(&mut self, object: Value<'a>, name: &'a str) -> Option<Meaning<'a>> {
        match object {
            Value::Module(file) => self.find_export(file, name),
            Value::Object(scope, expr) => {
                let Expr::Object(members) = self.script(scope)[expr] else { return None };
                self.object_member(scope, members, name)
            }
            Value::Instance(scope, class) => self.instance_member(scope, class, None, name),
            Value::Class(scope, class) if name == "prototype" => Some(Value::Instance(scope, class).into()),
            Value::Class(scope, class) => {
                let class = &self.script(scope)[class];
                if let Some(member) = self.named_members(scope, class.members, name).iter().find(|it| it.is_static) {
                    return Some(self.member_meaning(scope, member));
                }
                let base = class.base.is_some().then(|| self.value(scope, class.base))?;
                self.find_member(base, name)
            }
            Value::Array(..) => {
                let array = self.as_array(object);
                self.find_member(array, name)
            }
            Value::Mapped(scope, expr) => self.mapped_member(scope, expr, name),
            Value::Without(parts) => {
                let [object, omitted] = self.parts(parts)[..] else { return None };
                if self.options(omitted).contains(&Value::String(name)) { None } else { self.find_member(object, name) }
            }
            Value::All(parts) => {
                let mut found = None;
                for part in self.parts(parts) {
                    found = better(found, self.find_member(part, name));
                    if found.is_some_and(|it| it.declaration.is_some()) {
                        break;
                    }
                }
                found
            }
            Value::Vue(made) => vue::member(self, made, name),
            Value::Either(options) => self.union_member(options, name),
            _ => None,
        }
    }

    /// It names a declaration only if all the options that have the member agree on one.
    fn union_member(&mut self, options: ListId, name: &'a str) -> Option<Meaning<'a>> {
        let mut found: SmallVec<[Meaning; 4]> = SmallVec::new();
        for option in self.parts(options) {
            // An option that lacks the member cannot be the receiver.
            found.extend(self.find_member(option, name));
        }
        let is_open = |it: &Meaning| it.declaration.is_none() && matches!(it.value, Value::Unknown | Value::Library(_));
        let mut declarations = found.iter().filter(|it| !is_open(it)).map(|it| it.declaration);
        let declaration = declarations.next().flatten().filter(|&first| declarations.all(|other| other == Some(first)));
        let first = *found.first()?;
        Some(Meaning { value: self.either(found.iter().map(|it| it.value)), declaration, alias: None, ..first })
    }

    /// The declarations that the options of a union have for a name.
    pub fn candidates(&mut self, object: Value<'a>, name: &'a str) -> Vec<NodeId> {
        let Value::Either(options) = object else { return Vec::new() };
        let mut nodes: Vec<NodeId> =
            self.parts(options).into_iter().filter_map(|it| self.member(it, name).declaration).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// The members of a list that have a name, in source order. Spreads and signatures have the empty name.
    pub(super) fn named_members(&self, scope: Scope, members: Members, name: &str) -> SmallVec<[&'a Member; 2]> {
        let list = &self.script(scope)[members];
        if members.1 > Program::SHORT_MEMBERS {
            return self
                .program
                .members_named(scope.file, members, name)
                .iter()
                .map(|&at| &list[at as usize])
                .collect();
        }
        list.iter().filter(|member| self.name(scope, member.name) == name).collect()
    }

    /// The member that an object literal itself spells out.
    pub fn own_member(&self, scope: Scope, object: ExprId, name: &str) -> Option<&'a Member> {
        let Expr::Object(members) = self.script(scope)[object] else { return None };
        self.named_members(scope, members, name).into_iter().rfind(|member| member.kind != MemberKind::Setter)
    }

    fn object_member(&mut self, scope: Scope, members: Members, name: &'a str) -> Option<Meaning<'a>> {
        let named = self.named_members(scope, members, name);
        let own = named.iter().rfind(|member| member.kind != MemberKind::Setter).or(named.last()).copied();
        let mut vague = None;
        for member in self.named_members(scope, members, "").into_iter().rev() {
            // Only a spread that comes after a member can replace it.
            if member.kind == MemberKind::Spread && own.is_none_or(|own| std::ptr::from_ref(own) < member) {
                let spread = self.value(scope, member.value);
                match self.find_member(spread, name) {
                    Some(found) if is_definite(found) => return Some(found),
                    found => vague = better(vague, found),
                }
            }
        }
        own.map(|own| self.member_meaning(scope, own))
            .or(vague)
            .or_else(|| self.indexed(scope, members).map(Meaning::from))
    }

    /// `receiver` is the instance of a subclass that the search began at.
    fn instance_member(
        &mut self,
        scope: Scope,
        id: ClassId,
        receiver: Option<Value<'a>>,
        name: &'a str,
    ) -> Option<Meaning<'a>> {
        let class = &self.script(scope)[id];
        let named = self.named_members(scope, class.members, name);
        let own =
            named.into_iter().filter(|member| !member.is_static).min_by_key(|member| member.kind == MemberKind::Setter);
        if let Some(own) = own.filter(|own| own.kind != MemberKind::Assigned) {
            let scope = receiver.map_or(scope, |receiver| self.bind(scope, class.this, Slot::Value(receiver)));
            return Some(self.member_meaning(scope, own));
        }
        let (receiver, mut found) = (receiver.unwrap_or(Value::Instance(scope, id)), None);
        for supertype in self.supertypes(scope, class) {
            let inherited = match supertype {
                Value::Instance(scope, base) => {
                    self.bounded(None, |it| it.instance_member(scope, base, Some(receiver), name))
                }
                _ => self.find_member(supertype, name),
            };
            found = better(found, inherited);
            if found.is_some_and(is_definite) {
                return found;
            }
        }
        if scope.file == self.program.prelude && found.is_none() {
            return (!name.starts_with('#') && receiver != Value::Instance(scope, id))
                .then_some(Value::EXTERNAL.into());
        }
        own.map(|own| self.member_meaning(scope, own))
            .or(found)
            .or_else(|| self.indexed(scope, class.members).map(Meaning::from))
    }

    /// What a class or interface inherits members from.
    pub(super) fn supertypes(&mut self, scope: Scope, class: &Class) -> Values<'a> {
        match class.is_interface {
            true => self.values(scope, class.supertypes),
            false => class.base.is_some().then(|| self.base_instance(scope, class)).into_iter().collect(),
        }
    }

    pub fn base_instance(&mut self, scope: Scope, class: &Class) -> Value<'a> {
        let base = self.value(scope, class.base);
        self.instance_of(base, scope, class.base_arguments)
    }

    pub fn member_meaning(&mut self, scope: Scope, member: &Member) -> Meaning<'a> {
        let declaration = self.program.node(scope.file, member.declaration);
        match (member.kind, self.script(scope)[member.value]) {
            (MemberKind::Getter, Expr::Function(getter)) => Meaning::new(self.returned(scope, getter), declaration),
            (MemberKind::Setter, _) => Meaning::new(Value::Unknown, declaration),
            _ => self.holder(scope, member.annotation, member.value, declaration),
        }
    }

    /// The type of an index signature.
    fn indexed(&mut self, scope: Scope, members: Members) -> Option<Value<'a>> {
        let signature = self.named_members(scope, members, "").into_iter().find(|it| it.kind == MemberKind::Index)?;
        Some(self.value(scope, signature.annotation))
    }

    /// `object[key]`.
    pub(super) fn index(&mut self, object: Value<'a>, key: Value<'a>) -> Meaning<'a> {
        let value = match (object, key) {
            (_, Value::String(name)) => return self.member(object, name),
            (Value::Either(options), _) => self.map_options(options, |it, option| it.index(option, key).value),
            (Value::Library(_), _) => Value::EXTERNAL,
            (Value::Array(scope, expr), Value::Number(index)) => {
                let Expr::Array(elements) = self.script(scope)[expr] else { return Meaning::UNKNOWN };
                let elements = &self.script(scope)[elements];
                let is_spread = |&element: &ExprId| matches!(self.script(scope)[element], Expr::Spread(_));
                match elements.get(..=usize::from(index)).filter(|before| !before.iter().any(is_spread)) {
                    Some(&[.., element]) => return self.meaning(scope, element),
                    _ => self.element(object),
                }
            }
            (Value::Array(..), _) => self.element(object),
            (Value::Mapped(scope, expr), _) => self.mapped_value(scope, expr, key),
            (_, Value::Either(keys)) => self.map_options(keys, |it, key| it.index(object, key).value),
            _ => self.bounded(Value::Unknown, |evaluator| evaluator.any_member(object)),
        };
        value.into()
    }

    /// A member whose name is not known.
    fn any_member(&mut self, object: Value<'a>) -> Value<'a> {
        match object {
            Value::Object(scope, expr) => {
                let Expr::Object(members) = self.script(scope)[expr] else { return Value::Unknown };
                self.indexed(scope, members).unwrap_or_else(|| {
                    let listed = &self.script(scope)[members];
                    if listed.is_empty()
                        || listed.len() > MOST_OPTIONS
                        || listed.iter().any(|it| it.kind == MemberKind::Spread)
                    {
                        return Value::Unknown;
                    }
                    let values: Values = listed.iter().map(|member| self.member_meaning(scope, member).value).collect();
                    self.either(values)
                })
            }
            Value::Instance(scope, class) => {
                self.indexed(scope, self.script(scope)[class].members).unwrap_or_else(|| {
                    let supertypes = self.supertypes(scope, &self.script(scope)[class]);
                    supertypes.first().map_or(Value::Unknown, |&base| self.index(base, Value::Primitive).value)
                })
            }
            Value::All(parts) => self.first_known(parts, |it, part| it.index(part, Value::Primitive).value),
            _ if self.is_external(object) => Value::EXTERNAL,
            _ => Value::Unknown,
        }
    }

    /// The first answer of the parts that is not unknown.
    pub(super) fn first_known(
        &mut self,
        parts: ListId,
        mut map: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        self.parts(parts)
            .into_iter()
            .map(|part| map(self, part))
            .find(|&it| it != Value::Unknown)
            .unwrap_or(Value::Unknown)
    }

    /// What iterating over a value gives.
    pub fn element(&mut self, iterable: Value<'a>) -> Value<'a> {
        self.bounded(Value::Unknown, |evaluator| match iterable {
            Value::Array(scope, expr) => {
                let Expr::Array(elements) = evaluator.script(scope)[expr] else { return Value::Unknown };
                let elements = evaluator.values(scope, Exprs(elements.0, elements.1.min(MOST_OPTIONS as u32 + 1)));
                evaluator.either(elements)
            }
            Value::Either(options) => evaluator.map_options(options, Self::element),
            Value::All(parts) => evaluator.first_known(parts, Self::element),
            Value::Nothing => Value::Nothing,
            Value::Instance(..) if let Some(element) = evaluator.find_member(iterable, "#element") => element.value,
            Value::Instance(..) | Value::Object(..) if let Some(iterator) = evaluator.iterator(iterable) => {
                evaluator.element(iterator)
            }
            _ => evaluator.index(iterable, Value::Primitive).value,
        })
    }

    fn iterator(&mut self, iterable: Value<'a>) -> Option<Value<'a>> {
        ["Symbol.iterator", "Symbol.asyncIterator"].into_iter().find_map(|name| {
            let Value::Function(scope, method) = self.find_member(iterable, name)?.value else { return None };
            Some(self.returned(scope, method))
        })
    }

    /// An array literal as an `Array<T>`.
    pub(super) fn as_array(&mut self, literal: Value<'a>) -> Value<'a> {
        let element = self.element(literal);
        self.standard("Array", Slot::Value(element))
    }

    pub fn awaited(&mut self, value: Value<'a>) -> Value<'a> {
        self.bounded(Value::Unknown, |evaluator| match value {
            Value::Either(options) => evaluator.map_options(options, Self::awaited),
            _ => evaluator.promised(value).map_or(value, |inner| evaluator.awaited(inner)),
        })
    }

    fn promised(&mut self, value: Value<'a>) -> Option<Value<'a>> {
        if !matches!(value, Value::Instance(..) | Value::All(_)) {
            return None;
        }
        let Value::Instance(pattern, promise) = self.standard("Promise", Slot::Value(Value::Unknown)) else {
            return None;
        };
        let scope = self.view_as(value, pattern.file, promise)?;
        let parameter = self.script(scope)[promise].type_parameters.ids().next()?;
        Some(self.binding(scope, parameter).value)
    }
}

/// Whether a member was really found, rather than allowed by something whose members are not known.
pub(super) fn is_definite(meaning: Meaning) -> bool {
    meaning.declaration.is_some() || !matches!(meaning.value, Value::Unknown | Value::Library(_))
}

/// The first answer, unless the second says more.
pub(super) fn better<'a>(first: Option<Meaning<'a>>, second: Option<Meaning<'a>>) -> Option<Meaning<'a>> {
    match (first, second) {
        (Some(first), Some(second)) if !is_definite(first) && is_definite(second) => Some(second),
        _ => first.or(second),
    }
}

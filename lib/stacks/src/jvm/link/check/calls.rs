//! Calls of methods and constructors: finding the candidates, and typing the arguments against the one chosen.

use smallvec::SmallVec;

use super::{inference::Inference, overloads::Choice, *};
use crate::jvm::{
    link::{
        mocks,
        model::{CONSTRUCTOR, Candidate, Candidates},
        spring,
    },
    parse::java::{Call, ClassIndex, LambdaShape, Modifiers, Type, TypeId},
};

/// An argument, as far as it is known before a method is chosen.
#[derive(Clone, Copy)]
pub(super) enum Argument<'a> {
    /// Not looked at yet, since the only candidate will say what it expects.
    Pending,
    Value(Ty<'a>),
    Lambda(ExpressionId),
    /// A lambda without parameters whose body is one expression, of this type.
    Supplier(Ty<'a>),
    /// A method reference, with its left side.
    Reference(ExpressionId, Meaning<'a>),
}

pub(super) type Arguments<'a> = SmallVec<[Argument<'a>; 4]>;

/// One call, with all that it could be of.
pub(super) struct Site<'a> {
    pub id: ExpressionId,
    pub name: &'a str,
    pub at: Position,
    pub kind: EdgeKind,
    /// The type in which the candidates were found.
    pub holder: Ty<'a>,
    pub candidates: Candidates<'a>,
}

impl<'a> Checker<'_, 'a, '_> {
    pub(super) fn call(&mut self, id: ExpressionId, call: &Call, expected: Ty<'a>) -> Ty<'a> {
        let (name, count) = (self.source.text(call.name), call.arguments.range().len());
        let is_stubbed = self.stubbed == Some(id);
        let (holder, candidates) = match call.receiver {
            None => self.methods_in_scope(name, count),
            Some(receiver) => match self.meaning(receiver).ty() {
                array @ Ty::Array(_) if name == "clone" => return array,
                holder if name == "getClass" && count == 0 => return self.class_of(holder.erasure()),
                holder => (holder, self.methods_of(holder, name, Some(count))),
            },
        };
        let made_by = call.receiver.and_then(|receiver| self.checked.targets[receiver.index()]);
        let is_mocked = is_stubbed || made_by.is_some_and(|method| mocks::records_next_call(self.model, method));
        if candidates.first().is_some_and(|it| mocks::stubs_argument(self.model, it.method)) {
            self.stubbed = self.unit.list(call.arguments).first().map(|&argument| self.unit.untyped(argument));
        }
        let takes_url = |it: &Candidate| it.method.declared.is_some_and(|method| method.url_parameter.is_some());
        if count > 0
            && !is_mocked
            && (spring::may_send_request(name) && candidates.iter().all(|it| it.method.node.is_none())
                || candidates.iter().any(takes_url))
        {
            self.checked.senders.push(Sender { id, class: self.class, owner: self.owner });
        }
        if !is_mocked && spring::may_publish(name) {
            self.checked.publishers.push(Sender { id, class: self.class, owner: self.owner });
        }
        let kind = if is_mocked { EdgeKind::References } else { EdgeKind::Calls };
        self.invoke(Site { id, name, at: call.at, kind, holder, candidates }, call, None, expected)
    }

    /// The accessible methods of a name that take `count` arguments, if that is given.
    pub(super) fn methods_of(&self, holder: Ty<'a>, name: &str, count: Option<usize>) -> Candidates<'a> {
        let mut found = Candidates::new();
        let holder = if matches!(holder, Ty::Array(_)) { Ty::OBJECT } else { holder };
        let wanted = |method: &Method<'a>| {
            count.is_none_or(|count| method.takes(count))
                && self.model.is_accessible(method.owner, method.modifiers, self.class)
        };
        self.model.methods(holder, name, &wanted, &mut found, self.arena);
        found
    }

    /// The innermost class that has such a method decides. After all classes come the static imports.
    fn methods_in_scope(&self, name: &str, count: usize) -> (Ty<'a>, Candidates<'a>) {
        let mut fallback = None;
        for class in self.model.enclosing(self.class) {
            let holder = self.model.own_type(class);
            let found = self.methods_of(holder, name, Some(count));
            if !found.is_empty() {
                return (holder, found);
            }
            fallback = fallback.or(self.is_open(holder).then_some(holder));
        }
        let (imports, mut found) = (self.model.imports(self.source), Candidates::new());
        let wanted = |method: &Method<'a>| method.is(Modifiers::STATIC) && method.takes(count);
        for holder in imports.holders(name) {
            self.model.methods(holder, name, &wanted, &mut found, self.arena);
            fallback = fallback.or(self.is_open(holder).then_some(holder));
        }
        // A method that is imported by name hides only those of its own signature.
        if fallback.is_none() {
            imports
                .wildcards()
                .iter()
                .for_each(|&holder| self.model.methods(holder, name, &wanted, &mut found, self.arena));
        }
        let holder = found.first().map(|it| Ty::raw(it.method.owner)).or(fallback);
        (holder.unwrap_or(self.model.own_type(self.class)), found)
    }

    /// Whether the type may have methods that are not known.
    pub(super) fn is_open(&self, ty: Ty<'a>) -> bool {
        let Some(class) = ty.bound().class() else { return true };
        let ancestry = self.model.ancestry(class);
        !ancestry.foreign.is_empty() || ancestry.known.iter().any(|&(it, _)| self.model.library.is_partial(it))
    }

    pub(super) fn creation(
        &mut self,
        id: ExpressionId,
        written: TypeId,
        call: &Call,
        anonymous: Option<ClassIndex>,
        expected: Ty<'a>,
    ) -> Ty<'a> {
        let mut created = self.written[written.index()];
        if let Some(outer) = call.receiver {
            let outer = self.value(outer, Ty::Free).bound();
            let raw = if let Type::Generic(raw, _) = self.unit[written] { raw } else { written };
            if let Type::Named(name, _) = self.unit[raw] {
                created = self.model.member_type(outer, self.source.text(name)).unwrap_or(Ty::Unknown);
            }
        }
        let is_diamond = self.is_diamond(written);
        let inferred = self.construct(id, created, call, is_diamond, expected);
        match anonymous {
            Some(class) if !is_diamond => Ty::raw(self.source.class(class)),
            _ => inferred,
        }
    }

    pub(super) fn delegation(&mut self, id: ExpressionId, call: &Call) -> Ty<'a> {
        let created = call.receiver.map_or(Ty::Unknown, |receiver| self.value(receiver, Ty::Free));
        self.construct(id, created, call, false, Ty::Free)
    }

    fn construct(
        &mut self,
        id: ExpressionId,
        created: Ty<'a>,
        call: &Call,
        is_diamond: bool,
        expected: Ty<'a>,
    ) -> Ty<'a> {
        let diamond = created.class().filter(|_| is_diamond);
        let site = self.constructors(
            id,
            diamond.map_or(created, |it| self.model.own_type(it)),
            call.at,
            Some(call.arguments.range().len()),
        );
        let has_candidates = !site.candidates.is_empty();
        let inferred = self.invoke(site, call, diamond, expected);
        match diamond {
            Some(class) if has_candidates && inferred.class() == Some(class) => inferred,
            Some(class) => {
                let mut inference = Inference::new(self.model, self.model[class].variables, self.arena);
                inference.hint(self.model.own_type(class), expected);
                inference.finish(self.model.own_type(class))
            }
            None => created,
        }
    }

    pub(super) fn constructors(
        &self,
        id: ExpressionId,
        holder: Ty<'a>,
        at: Position,
        count: Option<usize>,
    ) -> Site<'a> {
        // An anonymous class may use a protected constructor from anywhere.
        let wanted = |it: &Method<'a>| {
            count.is_none_or(|count| it.takes(count))
                && (it.is(Modifiers::PROTECTED) || self.model.is_accessible(it.owner, it.modifiers, self.class))
        };
        let mut candidates = Candidates::new();
        self.model.methods(holder, CONSTRUCTOR, &wanted, &mut candidates, self.arena);
        Site { id, name: CONSTRUCTOR, at, kind: EdgeKind::Calls, holder, candidates }
    }

    /// `diamond` is the class whose type arguments are to be inferred along with the constructor's.
    fn invoke(&mut self, mut site: Site<'a>, call: &Call, diamond: Option<ClassId>, expected: Ty<'a>) -> Ty<'a> {
        let ids = self.unit.list(call.arguments);
        let is_certain =
            matches!(site.candidates[..], [only] if only.method.node.is_none() || !self.is_open(site.holder));
        let argument = |&id: &ExpressionId| match self.unit[id] {
            // Whether the call in `() -> call()` has a result may decide, and it depends on nothing around it.
            Expression::Lambda(parameters, body, LambdaShape::Either)
                if site.candidates.len() > 1 && parameters.range().is_empty() && self.is_one_call(body) =>
            {
                Argument::Supplier(self.all(body, Ty::Free))
            }
            Expression::Lambda(..) => Argument::Lambda(id),
            Expression::MethodReference(left, ..) => Argument::Reference(id, self.meaning(left)),
            Expression::Call(_) | Expression::New(..) | Expression::Choice(_) if is_certain => Argument::Pending,
            _ => Argument::Value(self.value(id, Ty::Free)),
        };
        let arguments: Arguments = ids.iter().map(argument).collect();
        if site.candidates.len() > 1 {
            let suits = |candidate: &mut Candidate<'a>| {
                arguments.iter().enumerate().all(|(index, argument)| match *argument {
                    Argument::Value(ty @ Ty::Class(..))
                        if !self.is_flexible(ids[index])
                            && candidate.method.parameters.get(index).is_some_and(|it| !it.arguments().is_empty()) =>
                    {
                        !self.model.arguments_clash(ty, self.parameter(*candidate, index, false), self.arena)
                    }
                    _ => true,
                })
            };
            site.candidates.retain(suits);
        }
        let choice = if is_certain { Choice::One(site.candidates[0]) } else { self.choose(&site, &arguments) };
        let Some(candidate) = self.record(&site, choice, &arguments) else {
            return self.without_method(site.holder, ids, &arguments);
        };

        let own_type = diamond.map(|class| self.model.own_type(class));
        let variables = diamond.map_or(candidate.method.variables, |class| self.model[class].variables);
        let mut inference = Inference::new(self.model, variables, self.arena);
        inference.fix(call.type_arguments.of(&self.unit.type_lists).iter().map(|id| self.written[id.index()]));
        let returns = own_type.unwrap_or_else(|| self.result_of(candidate, site.holder));
        inference.hint(returns, expected);
        self.pass(candidate, ids, &arguments, &mut inference);
        inference.finish(returns)
    }

    /// Where the result is the class's own type variable and that is `?`, its bound is what is known. The fluent types
    /// of libraries bind such a variable to themselves.
    fn result_of(&self, candidate: Candidate<'a>, holder: Ty<'a>) -> Ty<'a> {
        let returns = self.model.seen(candidate, candidate.method.returns, self.arena);
        let (Ty::Wildcard, Ty::Variable(variable)) = (returns, candidate.method.returns) else { return returns };
        let Some(&bound) = variable.bounds().first() else { return returns };
        if bound.class() == Some(candidate.method.owner) && holder.class().is_some_and(|it| self.model.is_library(it)) {
            return holder;
        }
        self.model.seen(candidate, bound, self.arena)
    }

    fn is_one_call(&self, body: Rows) -> bool {
        matches!(self.unit.list(body), &[only] if matches!(self.unit[only], Expression::Result(value) if self.unit.call(value).is_some()))
    }

    /// Whether the type arguments of an expression may still change to suit where it is passed.
    fn is_flexible(&self, id: ExpressionId) -> bool {
        match self.unit[id] {
            Expression::Call(call) => {
                self.unit[call].type_arguments.range().is_empty()
                    && self.checked.targets[id.index()].is_none_or(|method| !method.variables.is_empty())
            }
            Expression::New(created, ..) => self.is_diamond(created),
            other => matches!(other, Expression::Choice(_)),
        }
    }

    fn is_diamond(&self, written: TypeId) -> bool {
        matches!(self.unit[written], Type::Generic(_, arguments) if arguments.range().is_empty())
    }

    /// Types the arguments against the method's parameters. Functions come last, when most is known.
    pub(super) fn pass(
        &mut self,
        candidate: Candidate<'a>,
        ids: &[ExpressionId],
        arguments: &[Argument<'a>],
        inference: &mut Inference<'_, 'a>,
    ) {
        let spreads = self.spreads(candidate.method, arguments);
        for (index, &argument) in arguments.iter().enumerate() {
            let (formal, actual) = match argument {
                Argument::Value(_) if inference.is_empty() => continue,
                Argument::Value(actual) => (self.parameter(candidate, index, spreads), actual),
                Argument::Pending => {
                    let formal = self.parameter(candidate, index, spreads);
                    match self.value(ids[index], inference.so_far(formal)) {
                        // Only now is it known that the last argument is the whole array.
                        Ty::Array(element) if spreads && arguments.len() == index + 1 => (formal, *element),
                        actual => (formal, actual),
                    }
                }
                _ => continue,
            };
            inference.learn(formal, actual);
        }
        for (index, &argument) in arguments.iter().enumerate() {
            if !matches!(argument, Argument::Value(_) | Argument::Pending) {
                self.function(argument, self.parameter(candidate, index, spreads), inference);
            }
        }
    }

    /// Adds the edge or the unresolved use, and gives the method whose signature holds for the call.
    pub(super) fn record(
        &mut self,
        site: &Site<'a>,
        choice: Choice<'a>,
        arguments: &[Argument<'a>],
    ) -> Option<Candidate<'a>> {
        let model = self.model;
        let class = site.holder.bound().class();
        match choice {
            Choice::One(candidate) => {
                self.edge(site.kind, candidate.method.node, site.at);
                self.checked.targets[site.id.index()] = Some(candidate.method);
                return Some(candidate);
            }
            Choice::Several(candidates) => {
                let nodes: Vec<NodeId> = candidates.iter().filter_map(|it| it.method.node).collect();
                if !nodes.is_empty() {
                    let name =
                        if site.name == CONSTRUCTOR { model[candidates[0].method.owner].name } else { site.name };
                    self.fragment.unresolved(self.owner, name.to_owned(), "ambiguous-overload", &nodes);
                }
                if site.name == CONSTRUCTOR {
                    self.edge(EdgeKind::References, class.and_then(|class| model.node(class)), site.at);
                }
                return self.representative(&candidates, arguments);
            }
            // The constructor is the default one, or one that is generated.
            Choice::None if site.name == CONSTRUCTOR => {
                let kind =
                    if class.is_some_and(|it| model[it].is_interface) { EdgeKind::References } else { site.kind };
                self.edge(kind, class.and_then(|class| model.node(class)), site.at);
            }
            Choice::None => {
                let reason = match site.holder.bound() {
                    Ty::Unknown | Ty::Free if model.declares_method(site.name) => "unknown-receiver",
                    Ty::Class(class, _) if !model.is_library(class) && !self.is_open(site.holder) => "no-candidate",
                    _ => return None,
                };
                self.fragment.unresolved(self.owner, site.name.to_owned(), reason, &[]);
            }
        }
        None
    }

    /// Types the functions that are passed to a method that is not known, and says what may come out of it.
    fn without_method(&mut self, holder: Ty<'a>, ids: &[ExpressionId], arguments: &[Argument<'a>]) -> Ty<'a> {
        let mut carries = self.model.carries(holder);
        carries |= arguments.iter().any(|it| matches!(*it, Argument::Value(ty) if self.model.carries(ty)));
        for (&id, &argument) in ids.iter().zip(arguments) {
            let given = if carries { Ty::Unknown } else { Ty::External };
            let result = match argument {
                Argument::Value(_) => continue,
                Argument::Pending => self.value(id, Ty::Free),
                _ => self.function(argument, given, &mut Inference::new(self.model, &[], self.arena)),
            };
            carries |= self.model.carries(result);
        }
        if carries { Ty::Unknown } else { Ty::External }
    }
}

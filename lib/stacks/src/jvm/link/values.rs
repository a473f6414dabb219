//! Folds expressions into URLs, following constants, locals, fields and simple methods across files.

use forge_link::http::{Method, Url, UrlPart};

use super::annotations::Annotations;
use crate::jvm::{
    link::model::{self, Arena, Candidates, ClassId, Field, Model, Source, Ty},
    parse::java::{Call, Expression, ExpressionId, Modifiers, Operator, Origin, Rows, Unit, UrlParameter},
};

/// Where an expression stands.
#[derive(Clone, Copy)]
pub struct Scope<'s, 'a> {
    pub model: &'s Model<'a>,
    pub source: &'s Source<'a>,
    pub class: ClassId,
    pub arena: &'s Arena<'a>,
}

/// How many expressions one question may look at. Constants can form cycles, or double at every step.
pub const MOST_STEPS: u32 = 256;

impl<'s, 'a> Scope<'s, 'a> {
    pub fn unit(self) -> &'a Unit {
        self.source.unit
    }

    /// The name and arguments of a call.
    pub fn parts(self, call: &Call) -> (&'a str, &'a [ExpressionId]) {
        (self.source.text(call.name), self.unit().list(call.arguments))
    }

    pub fn inside(self, class: ClassId) -> Option<Self> {
        Some(Self { source: self.model.source_of(class)?.0, class, ..self })
    }

    /// The type of a name or of a chain of names, whether it is a class or a variable.
    pub fn holder(self, id: ExpressionId) -> Option<Ty<'a>> {
        match self.unit()[id] {
            Expression::This(None) => Some(Ty::raw(self.class)),
            Expression::Local(local) => Some(self.model.types(self.source)[self.unit()[local].0?.index()]),
            Expression::Name(name, _) => self
                .field(id)
                .map(|field| field.ty)
                .or_else(|| self.model.simple(self.source, Some(self.class), self.source.text(name))),
            Expression::Select(outer, name, _) => match self.holder(outer) {
                Some(outer) => self.model.member_type(outer, self.source.text(name)),
                None => self.model.qualified(self.source.file, &self.source.dotted(id)?),
            },
            _ => None,
        }
    }

    pub fn field(self, id: ExpressionId) -> Option<&'a Field<'a>> {
        let Self { model, source, class, arena } = self;
        let found = match self.unit()[id] {
            Expression::Name(name, _) => model.field_in_scope(source, class, source.text(name), arena),
            Expression::Select(holder, name, _) => model.field(self.holder(holder)?, source.text(name), class, arena),
            _ => None,
        };
        found.map(|(field, _)| field)
    }

    /// The one expression that gives a variable, or a call of the project's own, its value.
    pub fn definition(self, id: ExpressionId) -> Option<(Self, ExpressionId)> {
        match self.unit()[id] {
            Expression::Typed(_, inner) | Expression::Result(inner) => Some((self, inner)),
            Expression::Local(local) if let Origin::Value(value) = self.unit()[local].1 => Some((self, value)),
            Expression::Call(call) => {
                let [only] = self.callees(&self.unit()[call])[..] else { return None };
                self.inside(only.method.owner).zip(only.method.declared?.result)
            }
            _ => self.field(id).and_then(|field| self.inside(field.owner).zip(field.declared?.value)),
        }
    }

    /// The methods that a call may be of, by their name and the number of its arguments.
    pub fn callees(self, call: &Call) -> Candidates<'a> {
        let ((name, arguments), mut found) = (self.parts(call), Candidates::new());
        if let Some(holder) = call.receiver.map_or(Some(Ty::raw(self.class)), |receiver| self.holder(receiver)) {
            self.model.methods(holder, name, &|method| method.takes(arguments.len()), &mut found, self.arena);
        }
        found
    }

    /// The expression behind variables and simple methods.
    pub fn written(mut self, mut id: ExpressionId) -> (Self, ExpressionId) {
        for _ in 0..MOST_STEPS {
            let Some(definition) = self.definition(id) else { break };
            (self, id) = definition;
        }
        (self, id)
    }

    /// The `@Value` that Spring injects into a field or parameter.
    fn injected(self, id: ExpressionId) -> Option<(Self, ExpressionId)> {
        let (scope, annotations): (Self, Rows) = match self.unit()[id] {
            Expression::Local(local) if let Origin::Parameter(annotations) = self.unit()[local].1 => {
                (self, annotations)
            }
            _ => self.field(id).and_then(|field| Some((self.inside(field.owner)?, field.declared?.annotations)))?,
        };
        Some((scope, Annotations(scope, annotations).find("Value")?.value(&["value"])?))
    }

    pub fn url(self, id: ExpressionId) -> Url {
        Place::from(self).url(id).0
    }

    /// The text of an expression, if all of it is known.
    pub fn text(self, id: ExpressionId) -> Option<String> {
        match self.url(id).as_mut_slice() {
            [] => Some(String::new()),
            [UrlPart::Text(text)] => Some(std::mem::take(text)),
            _ => None,
        }
    }

    /// The elements of an annotation's value, which may be a single one.
    pub fn elements(self, id: ExpressionId) -> Vec<ExpressionId> {
        if let Expression::Elements(elements) = self.unit()[id] {
            self.unit().list(elements).to_vec()
        } else {
            vec![id]
        }
    }

    /// An HTTP method such as `HttpMethod.GET`, `GET` or `"GET"`.
    pub fn method(self, id: ExpressionId) -> Option<Method> {
        let (Expression::Name(name, _) | Expression::Select(_, name, _) | Expression::Text(name)) = self.unit()[id]
        else {
            return None;
        };
        Some(self.source.text(name)).filter(|name| !name.contains(char::is_lowercase))?.parse().ok()
    }
}

/// Where an expression stands, and the call that led to its method.
#[derive(Clone, Copy)]
pub struct Place<'p, 's, 'a> {
    pub scope: Scope<'s, 'a>,
    pub frame: Option<&'p Frame<'p, 's, 'a>>,
}

/// One call of a method that takes a URL.
pub struct Frame<'p, 's, 'a> {
    caller: Place<'p, 's, 'a>,
    arguments: &'a [ExpressionId],
    /// Inside the method.
    pub scope: Scope<'s, 'a>,
    pub url: UrlParameter,
    /// The class of the object that it is called on, whose methods override those of the method's own class.
    this: ClassId,
}

impl<'s, 'a> From<Scope<'s, 'a>> for Place<'_, 's, 'a> {
    fn from(scope: Scope<'s, 'a>) -> Self {
        Self { scope, frame: None }
    }
}

impl<'p, 's, 'a> Place<'p, 's, 'a> {
    /// With whether the URL that the outermost call was given is a part of it.
    pub fn url(self, id: ExpressionId) -> (Url, bool) {
        let mut folder = Folder { url: Url::new(), steps: MOST_STEPS, has_argument: false };
        folder.fold(self, id);
        (folder.url, folder.has_argument)
    }

    /// The scope in which the methods of `this` are looked up.
    pub fn dynamic(self) -> Scope<'s, 'a> {
        Scope {
            class: self.frame.filter(|it| it.scope.class == self.scope.class).map_or(self.scope.class, |it| it.this),
            ..self.scope
        }
    }

    pub fn enter(self, call: &Call, method: &model::Method<'a>) -> Option<Frame<'p, 's, 'a>> {
        let this = match call.receiver.map(|receiver| (receiver, self.scope.unit()[receiver])) {
            None | Some((_, Expression::This(None) | Expression::Super(None))) => Some(self.dynamic().class),
            Some((receiver, _)) => self.scope.holder(receiver).and_then(Ty::class),
        };
        let inherits = |&this: &ClassId| self.scope.model.ancestry(this).known.iter().any(|it| it.0 == method.owner);
        let fixed = method.parameters.len() - usize::from(method.is(Modifiers::VARARGS));
        Some(Frame {
            caller: self,
            arguments: self.scope.parts(call).1.get(..fixed)?,
            scope: self.scope.inside(method.owner)?,
            url: method.declared?.url_parameter?,
            this: this.filter(inherits).unwrap_or(method.owner),
        })
    }

    /// The argument that a parameter stands for.
    pub fn argument(self, id: ExpressionId) -> Option<(Self, ExpressionId)> {
        let frame = self.frame.filter(|frame| frame.scope.source.file == self.scope.source.file)?;
        let (Expression::Local(local), UrlParameter(url, place)) = (self.scope.unit()[id], frame.url) else {
            return None;
        };
        let index = (local.index() + usize::from(place)).checked_sub(url.index())?;
        Some((frame.caller, *frame.arguments.get(index)?))
    }

    /// Like [`Scope::method`].
    pub fn method(self, id: ExpressionId) -> Option<Method> {
        self.argument(id).map_or_else(|| self.scope.method(id), |(caller, argument)| caller.method(argument))
    }
}

struct Folder {
    url: Url,
    steps: u32,
    has_argument: bool,
}

impl Folder {
    fn text(&mut self, text: &str) {
        match self.url.last_mut() {
            Some(UrlPart::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.url.push(UrlPart::Text(text.to_owned())),
        }
    }

    fn fold(&mut self, place: Place, id: ExpressionId) {
        let Some(steps) = self.steps.checked_sub(1) else { return self.url.push(UrlPart::Unknown) };
        self.steps = steps;
        let (scope, unit) = (place.scope, place.scope.unit());
        match unit[id] {
            Expression::Local(local) if let Some((caller, argument)) = place.argument(id) => {
                self.has_argument |= caller.frame.is_none() && place.frame.is_some_and(|frame| frame.url.0 == local);
                self.fold(caller, argument);
            }
            Expression::Select(_, name, _) if scope.source.text(name) == "EMPTY" => {}
            Expression::Call(call)
                if let [only] = place.dynamic().callees(&unit[call])[..]
                    && let Some(result) = only.method.declared.and_then(|method| method.result)
                    && let Some(scope) = scope.inside(only.method.owner) =>
            {
                let frame = place.enter(&unit[call], only.method);
                // A method that is given no URL is still one of the same object.
                self.fold(Place { scope, frame: frame.as_ref().or(place.frame) }, result);
            }
            Expression::Text(text) => self.text(scope.source.text(text)),
            Expression::Operation(Operator::Add, parts) => {
                unit.list(parts).iter().for_each(|&part| self.fold(place, part))
            }
            // The function that fills in a `UriBuilder`.
            Expression::Lambda(_, body, _) if let &[result] = unit.list(body) => self.fold(place, result),
            Expression::New(_, call, None) if let &[text] = unit.list(unit[call].arguments) => self.fold(place, text),
            _ => match (scope.injected(id).or_else(|| scope.definition(id)), unit.call(id)) {
                (Some((scope, value)), _) => self.fold(Place { scope, ..place }, value),
                (None, Some(call)) => self.call(place, call),
                (None, None) => self.url.push(UrlPart::Unknown),
            },
        }
    }

    /// The methods of `String`, `URI` and Spring's URI builders.
    fn call(&mut self, place: Place, call: &Call) {
        let (scope, (name, arguments)) = (place.scope, place.scope.parts(call));
        let receiver = |folder: &mut Self| match call.receiver.map(|receiver| (receiver, scope.unit()[receiver])) {
            // The builder that a lambda is given holds only the client's base.
            Some((_, Expression::Local(local)))
                if scope.unit()[local].0.is_none() && scope.unit()[local].1 == Origin::Unknown => {}
            Some((receiver, _)) => folder.fold(place, receiver),
            None => folder.url.push(UrlPart::Unknown),
        };
        match (name, arguments, call.receiver) {
            ("format", [pattern, values @ ..], _) => self.format(place, *pattern, values),
            ("formatted", values, Some(pattern)) => self.format(place, pattern, values),
            ("create" | "fromUriString" | "fromHttpUrl" | "fromPath" | "fromUri", &[text], _) => self.fold(place, text),
            ("concat" | "path", &[text], _) => {
                receiver(self);
                self.fold(place, text);
            }
            ("pathSegment", segments, _) => {
                receiver(self);
                for &segment in segments {
                    self.text("/");
                    self.fold(place, segment);
                }
            }
            ("build" | "buildAndExpand" | "encode" | "toUri" | "toUriString" | "toString", _, Some(_)) => {
                receiver(self)
            }
            _ if name.starts_with("query") => receiver(self),
            ("getenv" | "getProperty" | "getRequiredProperty", ..) => self.url.push(UrlPart::Environment),
            _ => self.url.push(UrlPart::Unknown),
        }
    }

    fn format(&mut self, place: Place, pattern: ExpressionId, values: &[ExpressionId]) {
        let mut folded = Self { url: Url::new(), ..*self };
        folded.fold(place, pattern);
        (self.steps, self.has_argument) = (folded.steps, folded.has_argument);
        let mut values = values.iter();
        for part in folded.url {
            let UrlPart::Text(text) = part else {
                self.url.push(part);
                continue;
            };
            let mut pieces = text.split('%');
            self.text(pieces.next().unwrap_or_default());
            for piece in pieces {
                match values.next().filter(|_| piece.starts_with(['s', 'd'])) {
                    Some(&value) => self.fold(place, value),
                    None => self.url.push(UrlPart::Unknown),
                }
                self.text(piece.split_once(char::is_alphabetic).map_or("", |(_, rest)| rest));
            }
        }
    }
}

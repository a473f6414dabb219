//! Folds expressions into URLs, following constants, locals, fields and simple methods across files.

use forge_link::http::{Method, Url, UrlPart};

use super::annotations::Annotations;
use crate::jvm::{
    link::model::{Arena, Candidates, ClassId, Field, Model, Source, Ty},
    parse::java::{Call, Expression, ExpressionId, Operator, Origin, Rows, Unit},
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
    fn holder(self, id: ExpressionId) -> Option<Ty<'a>> {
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
                let call = &self.unit()[call];
                let ((name, arguments), mut found) = (self.parts(call), Candidates::new());
                let holder = call.receiver.map_or(Some(Ty::raw(self.class)), |receiver| self.holder(receiver))?;
                self.model.methods(holder, name, &|method| method.takes(arguments.len()), &mut found, self.arena);
                let [only] = found[..] else { return None };
                self.inside(only.method.owner).zip(only.method.declared?.result)
            }
            _ => self.field(id).and_then(|field| self.inside(field.owner).zip(field.declared?.value)),
        }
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
        let mut folder = Folder { url: Url::new(), steps: MOST_STEPS };
        folder.fold(self, id);
        folder.url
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

struct Folder {
    url: Url,
    steps: u32,
}

impl Folder {
    fn text(&mut self, text: &str) {
        match self.url.last_mut() {
            Some(UrlPart::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.url.push(UrlPart::Text(text.to_owned())),
        }
    }

    fn fold(&mut self, scope: Scope, id: ExpressionId) {
        let Some(steps) = self.steps.checked_sub(1) else { return self.url.push(UrlPart::Unknown) };
        self.steps = steps;
        let unit = scope.unit();
        match unit[id] {
            Expression::Text(text) => self.text(scope.source.text(text)),
            Expression::Operation(Operator::Add, parts) => {
                unit.list(parts).iter().for_each(|&part| self.fold(scope, part))
            }
            // The function that fills in a `UriBuilder`.
            Expression::Lambda(_, body, _) if let &[result] = unit.list(body) => self.fold(scope, result),
            Expression::New(_, call, None) if let &[text] = unit.list(unit[call].arguments) => self.fold(scope, text),
            _ => match (scope.injected(id).or_else(|| scope.definition(id)), unit.call(id)) {
                (Some((scope, value)), _) => self.fold(scope, value),
                (None, Some(call)) => self.call(scope, call),
                (None, None) => self.url.push(UrlPart::Unknown),
            },
        }
    }

    /// The methods of `String`, `URI` and Spring's URI builders.
    fn call(&mut self, scope: Scope, call: &Call) {
        let (name, arguments) = scope.parts(call);
        let receiver = |folder: &mut Self| match call.receiver.map(|receiver| (receiver, scope.unit()[receiver])) {
            // The builder that a lambda is given holds only the client's base.
            Some((_, Expression::Local(local)))
                if scope.unit()[local].0.is_none() && scope.unit()[local].1 == Origin::Unknown => {}
            Some((receiver, _)) => folder.fold(scope, receiver),
            None => folder.url.push(UrlPart::Unknown),
        };
        match (name, arguments, call.receiver) {
            ("format", [pattern, values @ ..], _) => self.format(scope, *pattern, values),
            ("formatted", values, Some(pattern)) => self.format(scope, pattern, values),
            ("create" | "fromUriString" | "fromHttpUrl" | "fromPath" | "fromUri", &[text], _) => self.fold(scope, text),
            ("concat" | "path", &[text], _) => {
                receiver(self);
                self.fold(scope, text);
            }
            ("pathSegment", segments, _) => {
                receiver(self);
                for &segment in segments {
                    self.text("/");
                    self.fold(scope, segment);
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

    fn format(&mut self, scope: Scope, pattern: ExpressionId, values: &[ExpressionId]) {
        let mut folded = Self { url: Url::new(), steps: self.steps };
        folded.fold(scope, pattern);
        self.steps = folded.steps;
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
                    Some(&value) => self.fold(scope, value),
                    None => self.url.push(UrlPart::Unknown),
                }
                self.text(piece.split_once(char::is_alphabetic).map_or("", |(_, rest)| rest));
            }
        }
    }
}

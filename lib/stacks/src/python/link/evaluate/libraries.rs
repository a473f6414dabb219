//! What the functions of the language and of a few libraries return. Start at [`Evaluator::library_result`].

use super::{Aim, Evaluator, Few, Value, Values, calls::Written, ends};

impl<'a> Evaluator<'a> {
    /// `None` if nothing is known of the callee.
    pub(super) fn library_result(&mut self, callee: Value<'a>, written: Written<'a>) -> Option<Value<'a>> {
        match callee {
            Value::Library(name) => self.function_result(name, written),
            Value::Made(_, Values(&[Value::Library(name), ..])) if ends(name) == ("functools", "lru_cache") => {
                Some(self.written_arguments(written).at(0))
            }
            Value::Member(receiver, name) => self.method_result(receiver.get(), name, written),
            _ => None,
        }
    }

    fn function_result(&mut self, name: &'a str, written: Written<'a>) -> Option<Value<'a>> {
        let at = |this: &mut Self, place| this.written_arguments(written).at(place);
        let element_at = |this: &mut Self, place| {
            let collection = at(this, place);
            this.element(collection)
        };
        Some(match ends(name) {
            ("builtins", "list" | "set" | "frozenset" | "tuple" | "sorted" | "reversed" | "iter")
            | ("collections", "deque")
            | ("itertools", "chain") => {
                let collections = self.written_arguments(written).by_place();
                let items: Few = collections.flat_map(|collection| self.contents(collection)).collect();
                self.sequence(items)
            }
            ("builtins", "filter") => {
                let element = element_at(self, 1);
                self.sequence([element])
            }
            ("builtins", "map") => {
                let function = at(self, 0);
                let element = self.call(function, None);
                self.sequence([element])
            }
            ("builtins", "enumerate" | "zip") => {
                let mut parts: Few = self.written_arguments(written).by_place().map(|it| self.element(it)).collect();
                if name.ends_with("enumerate") {
                    parts.insert(0, Value::Object("builtins.int"));
                }
                let element = Value::Tuple(self.list(&parts));
                self.sequence([element])
            }
            ("builtins", "max" | "min") if self.written_arguments(written).by_place().count() > 1 => at(self, 0),
            ("builtins", "next" | "anext" | "max" | "min") | ("random", "choice") => element_at(self, 0),
            ("builtins", "dict") | ("collections", "OrderedDict") => match at(self, 0) {
                mapping @ Value::Mapping(_) => mapping,
                _ => Value::Mapping(self.list(&[Value::Unknown, Value::Unknown])),
            },
            ("collections", "defaultdict") => {
                let factory = at(self, 0);
                let entry = [Value::Unknown, self.call(factory, None)];
                Value::Mapping(self.list(&entry))
            }
            ("builtins", "type") if self.written_arguments(written).0.len() == 1 => {
                let instance = at(self, 0);
                self.type_of(instance)
            }
            ("builtins", "str") if self.aim == Aim::Contents => {
                let value = at(self, 0);
                self.joined(&[value])
            }
            ("builtins", "str" | "repr" | "bytes" | "int" | "float" | "len") => Value::STRING,
            ("builtins", "open") => Value::Object("io.IOBase"),
            ("copy", "copy" | "deepcopy") | ("dataclasses", "replace") | ("functools", "cache" | "partial") => {
                at(self, 0)
            }
            ("contextvars", "ContextVar") => {
                let default = self.written_arguments(written).named("default")?;
                self.sequence([default])
            }
            ("contextlib", "closing" | "nullcontext") => {
                let inner = at(self, 0);
                Value::Manager(self.one(inner))
            }
            ("typing" | "typing_extensions", "cast") | ("django", "get_object_or_404") => {
                let class = at(self, 0);
                self.instance_of(class)
            }
            ("typing" | "typing_extensions", "NewType") => at(self, 1),
            ("typing" | "typing_extensions", "TypeVar") => {
                let (arguments, (frame, id)) = (self.written_arguments(written), written?);
                let bounds = arguments.by_place().skip(1).chain(arguments.named("bound"));
                let bounds: Few = bounds.map(|bound| self.instance_of(bound)).collect();
                let bound = self.either(bounds);
                self.type_variable((frame.source.file, id), bound)
            }
            ("fastapi", "Depends") => {
                let provider = at(self, 0);
                Some(self.call(provider, None)).filter(|provided| matches!(provided, Value::Instance(..)))?
            }
            _ if self.aim == Aim::Contents => {
                let arguments = self.written_arguments(written);
                self.text_function(name, arguments)?
            }
            _ => return None,
        })
    }

    fn method_result(&mut self, receiver: Value<'a>, name: &str, written: Written<'a>) -> Option<Value<'a>> {
        let has_base = |this: &mut Self, libraries: &[&str]| {
            this.library_classes(receiver).any(|it| libraries.contains(&ends(it).0))
        };
        match (receiver.plain(), name) {
            (Value::Text(text), _) => {
                let arguments = self.written_arguments(written);
                self.text_method(text, name, arguments)
            }
            (Value::STRING, "split" | "rsplit" | "splitlines" | "partition" | "rpartition") => {
                Some(self.sequence([receiver]))
            }
            (Value::STRING, _) => Some(receiver),
            (Value::Mapping(_) | Value::Sequence(_), _) => {
                let arguments = self.written_arguments(written);
                self.container_method(receiver, name, arguments)
            }
            (
                Value::Class(class, arguments),
                "model_validate" | "model_validate_json" | "model_construct" | "parse_obj" | "from_orm",
            )
            | (Value::Instance(class, arguments), "model_copy" | "copy")
                if has_base(self, &["pydantic", "pydantic_settings", "sqlmodel"]) =>
            {
                Some(Value::Instance(class, arguments))
            }
            (Value::Instance(..), "_replace") => Some(receiver),
            (Value::Instance(..), _) => {
                let (collection, arguments) = (self.inherited_collection(receiver)?, self.written_arguments(written));
                self.container_method(collection, name, arguments)
            }
            (_, "query" | "get") if has_base(self, &["sqlalchemy", "sqlmodel"]) => {
                let Value::Class(class, arguments) = self.written_arguments(written).at(0) else { return None };
                let row = Value::Instance(class, arguments);
                Some(if name == "get" { row } else { self.sequence([row]) })
            }
            _ => None,
        }
    }

    /// An attribute that no class of the repository declares.
    pub(super) fn library_attribute(&mut self, receiver: Value<'a>, name: &'a str) -> Value<'a> {
        if let (Value::Class(class, arguments), "objects") = (receiver, name)
            && self.library_classes(receiver).any(|base| ends(base).0 == "django")
        {
            return self.sequence([Value::Instance(class, arguments)]);
        }
        Value::Member(self.one(receiver), name)
    }
}

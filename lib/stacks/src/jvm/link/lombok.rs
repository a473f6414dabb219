//! The members that Lombok generates. A generated method stands for the field or class that it comes from.

use super::model::{Arena, CONSTRUCTOR, ClassId, Field, Method, Model, Origin, Source, Ty};
use crate::jvm::parse::java::{self, Expression, Modifiers, Primitive, Rows, Type, simple_name};

/// The annotations of one declaration. They are matched by how they are written, since builders are needed before
/// any name can be resolved.
#[derive(Clone, Copy)]
struct Marks<'s, 'a>(&'s Source<'a>, Rows);

impl<'a> Marks<'_, 'a> {
    fn find(self, names: &[&str]) -> Option<Rows> {
        let Self(source, rows) = self;
        let is_imported = |name| {
            let mut paths = source.unit.imports.iter().map(|import| (import.0, source.text(import.1)));
            paths.any(|(kind, path)| {
                path.starts_with("lombok") && (kind == java::ImportKind::Types || simple_name(path) == name)
            })
        };
        let is_named = |annotation: &&java::Annotation| {
            let Type::Named(written, _) = source.unit[annotation.0] else { return false };
            let written = source.text(written);
            names.contains(&simple_name(written)) && (written.starts_with("lombok.") || is_imported(written))
        };
        rows.of(&source.unit.annotations).iter().find(is_named).map(|annotation| annotation.1)
    }

    fn has(self, names: &[&str]) -> bool {
        self.find(names).is_some()
    }

    fn value(self, names: &[&str], element: &str) -> Option<Expression> {
        let values = self.find(names)?.of(&self.0.unit.annotation_values);
        values.iter().find(|it| self.0.text(it.0) == element).map(|it| self.0.unit[it.1])
    }

    fn text(self, names: &[&str], element: &str) -> Option<&'a str> {
        if let Expression::Text(text) = self.value(names, element)? { Some(self.0.text(text)) } else { None }
    }
}

const BUILDERS: &[&str] = &["Builder", "SuperBuilder"];

/// The annotations that ask for a builder: the class's, or else those of one of its constructors.
fn builder_marks<'s, 'a>(source: &'s Source<'a>, class: &java::Class) -> Option<Marks<'s, 'a>> {
    let constructors = class.methods.of(&source.unit.methods).iter().filter(|method| method.returns.is_none());
    let annotations = [class.annotations].into_iter().chain(constructors.map(|it| it.annotations));
    annotations.map(|rows| Marks(source, rows)).find(|marks| marks.has(BUILDERS))
}

pub fn builder_name<'a>(source: &Source<'a>, class: &java::Class, arena: &Arena<'a>) -> Option<&'a str> {
    let given = builder_marks(source, class)?.text(BUILDERS, "builderClassName");
    Some(given.unwrap_or_else(|| arena.alloc_str(&format!("{}Builder", source.text(class.name)))))
}

fn builder_of<'a>(model: &Model<'a>, class: ClassId, arena: &Arena<'a>) -> Option<ClassId> {
    let (source, declared) = model.source_of(class)?;
    model.own_member(class, builder_name(source, declared, arena)?)
}

/// Adds what Lombok would, except where the class has a method of that name and number of parameters.
pub fn generate<'a>(model: &Model<'a>, class: ClassId, methods: &mut Vec<Method<'a>>, arena: &Arena<'a>) {
    let mut generated = Vec::new();
    if let Some((source, declared)) = model.source_of(class) {
        let generator = Generator { model, class, marks: Marks(source, declared.annotations), arena };
        model.declared_fields(class).for_each(|field| generator.accessors(field, &mut generated));
        generator.constructors(&mut generated);
        generator.builder_factories(declared, &mut generated);
        generator.object_methods(methods, &mut generated);
    }
    if let Some(built) = model[class].outer.filter(|_| !matches!(model[class].origin, Origin::Library))
        && builder_of(model, built, arena) == Some(class)
    {
        builder_methods(model, class, built, &mut generated, arena);
    }
    generated
        .retain(|new| !methods.iter().any(|it| it.name == new.name && it.parameters.len() == new.parameters.len()));
    methods.append(&mut generated);
}

struct Generator<'g, 'a> {
    model: &'g Model<'a>,
    class: ClassId,
    marks: Marks<'g, 'a>,
    arena: &'g Arena<'a>,
}

impl<'a> Generator<'_, 'a> {
    fn own_type(&self) -> Ty<'a> {
        self.model.own_type(self.class)
    }

    fn accessors(&self, field: Field<'a>, methods: &mut Vec<Method<'a>>) {
        let Some(declared) = field.declared else { return };
        let (own, is_static) = (Marks(self.marks.0, declared.annotations), declared.modifiers.has(Modifiers::STATIC));
        let is_asked = |names: &[&str]| match own.value(&names[..1], "value") {
            Some(Expression::Name(level, _) | Expression::Select(_, level, _)) => own.0.text(level) != "NONE",
            _ => own.has(&names[..1]) || !is_static && self.marks.has(names),
        };
        let (has_getter, has_wither) = (is_asked(&["Getter", "Data", "Value"]), is_asked(&["With"]));
        let has_setter = is_asked(&["Setter", "Data"]) && !declared.modifiers.has(Modifiers::FINAL);
        if !(has_getter || has_setter || has_wither) {
            return;
        }
        let option = |name| {
            let value = own.value(&["Accessors"], name).or_else(|| self.marks.value(&["Accessors"], name));
            value == Some(Expression::True)
        };
        let (is_fluent, is_boolean) = (option("fluent"), matches!(field.ty, Ty::Primitive(Primitive::Boolean)));
        let stem = field.name.strip_prefix("is").filter(|rest| is_boolean && rest.starts_with(char::is_uppercase));
        let mut add = |prefix: &str, parameters, returns| {
            let is_bare = is_fluent && prefix != "with";
            let name = if is_bare { field.name } else { prefixed(prefix, stem.unwrap_or(field.name), self.arena) };
            let method = Method::generated(self.class, field.node, name, parameters, returns);
            methods.push(method.with(Modifiers::STATIC.when(is_static)));
        };
        let value: &[Ty] = self.arena.alloc([field.ty]);
        if has_getter {
            add(if is_boolean { "is" } else { "get" }, &[], field.ty);
        }
        if has_setter {
            add(
                "set",
                value,
                if is_fluent || option("chain") { self.own_type() } else { Ty::Primitive(Primitive::Void) },
            );
        }
        if has_wither {
            add("with", value, self.own_type());
        }
    }

    fn constructors(&self, methods: &mut Vec<Method<'a>>) {
        let is_unset =
            |it: &java::Field| !it.modifiers.has(Modifiers::FINAL) || !it.modifiers.has(Modifiers::INITIALIZED);
        let is_required = |it: &java::Field| {
            !it.modifiers.has(Modifiers::INITIALIZED)
                && (it.modifiers.has(Modifiers::FINAL) || Marks(self.marks.0, it.annotations).has(&["NonNull"]))
        };
        let mut add = |names: &[&str], is_taken: &dyn Fn(&java::Field) -> bool| {
            if self.marks.has(names) {
                let fields = self.model.components(self.class).filter(|field| field.declared.is_some_and(is_taken));
                let parameters = self.arena.alloc_slice_copy(&fields.map(|field| field.ty).collect::<Vec<_>>());
                let constructor = Method::generated(
                    self.class,
                    self.model.node(self.class),
                    CONSTRUCTOR,
                    parameters,
                    Ty::Primitive(Primitive::Void),
                );
                if !methods
                    .iter()
                    .any(|it| it.name == CONSTRUCTOR && it.parameters.len() == constructor.parameters.len())
                {
                    methods.push(constructor);
                }
                if let Some(name) = self.marks.text(names, "staticName").or(self.marks.text(names, "staticConstructor"))
                {
                    let variables = self.model[self.class].variables;
                    methods.push(
                        Method { name, variables, returns: self.own_type(), ..constructor }.with(Modifiers::STATIC),
                    );
                }
            }
        };
        add(&["NoArgsConstructor"], &|_| false);
        add(&["RequiredArgsConstructor", "Data"], &is_required);
        add(&["AllArgsConstructor", "Value", "Builder"], &is_unset);
    }

    /// Lombok makes `equals` and `hashCode` only if neither is written.
    fn object_methods(&self, written: &[Method<'a>], methods: &mut Vec<Method<'a>>) {
        let method = |name, parameters, returns| {
            Method::generated(self.class, self.model.node(self.class), name, parameters, returns)
        };
        let is_written =
            || written.iter().any(|it| matches!((it.name, it.parameters.len()), ("equals", 1) | ("hashCode", 0)));
        if self.marks.has(&["EqualsAndHashCode", "Data", "Value"]) && !is_written() {
            methods.push(method("equals", self.arena.alloc([Ty::OBJECT]), Ty::Primitive(Primitive::Boolean)));
            methods.push(method("hashCode", &[], Ty::Primitive(Primitive::Int)));
        }
        if self.marks.has(&["ToString", "Data", "Value"]) {
            methods.push(method("toString", &[], Ty::raw(self.model.library.known.string)));
        }
    }

    fn builder_factories(&self, declared: &java::Class, methods: &mut Vec<Method<'a>>) {
        let Some((marks, builder)) =
            builder_marks(self.marks.0, declared).zip(builder_of(self.model, self.class, self.arena))
        else {
            return;
        };
        let factory = |name| Method::generated(self.class, self.model.node(self.class), name, &[], Ty::raw(builder));
        methods.push(factory(marks.text(BUILDERS, "builderMethodName").unwrap_or("builder")).with(Modifiers::STATIC));
        methods.extend(marks.value(BUILDERS, "toBuilder").map(|_| factory("toBuilder")));
    }
}

/// A `@SuperBuilder` also sets the fields of the superclasses, and stays the same builder while it does.
fn builder_methods<'a>(
    model: &Model<'a>,
    builder: ClassId,
    built: ClassId,
    methods: &mut Vec<Method<'a>>,
    arena: &Arena<'a>,
) {
    let Some(marks) = model.source_of(built).and_then(|(source, class)| builder_marks(source, class)) else { return };
    let classes = model.ancestry(built).known;
    let classes = if marks.has(&["SuperBuilder"]) { classes } else { &classes[..1] };
    let prefix = marks.text(BUILDERS, "setterPrefix").unwrap_or_default();
    for field in classes.iter().flat_map(|&(class, _)| model.components(class)) {
        let mut add = |prefix, name, parameters| {
            let name = prefixed(prefix, name, arena);
            methods.push(Method::generated(builder, field.node, name, parameters, Ty::raw(builder)));
        };
        add(prefix, field.name, arena.alloc([field.ty]));
        if let Some(own) = singular_marks(model, field) {
            let plural = field.name.strip_suffix("ies").map(|stem| &*arena.alloc_str(&format!("{stem}y")));
            if let Some(name) = own.text(&["Singular"], "value").or(plural).or(field.name.strip_suffix('s')) {
                add(prefix, name, field.ty.arguments());
            }
            add("clear", field.name, &[]);
        }
    }
    let name = marks.text(BUILDERS, "buildMethodName").unwrap_or("build");
    methods.push(Method::generated(builder, model.node(built), name, &[], Ty::raw(built)));
}

/// The annotations that have `@Singular` for a field: its own, or those of the constructor's parameter. A parameter has
/// no name in the facts, so it is known by its type, which no other field may have.
fn singular_marks<'s, 'a>(model: &'s Model<'a>, field: Field<'a>) -> Option<Marks<'s, 'a>> {
    let (source, _) = model.source_of(field.owner)?;
    let own = Marks(source, field.declared?.annotations);
    if own.has(&["Singular"]) {
        return Some(own);
    }
    let has_its_type = |ty: Ty<'a>| {
        let mut arguments = ty.arguments().iter().zip(field.ty.arguments());
        ty.has_same_erasure(field.ty) && arguments.all(|(one, other)| one.has_same_erasure(*other))
    };
    for local in &source.unit.locals {
        if let java::Local(Some(written), java::Origin::Parameter(annotations)) = *local
            && Marks(source, annotations).has(&["Singular"])
            && has_its_type(model.types(source)[written.index()])
            && model.components(field.owner).filter(|other| has_its_type(other.ty)).count() == 1
        {
            return Some(Marks(source, annotations));
        }
    }
    None
}

/// `get` and `name` make `getName`.
fn prefixed<'a>(prefix: &str, name: &'a str, arena: &Arena<'a>) -> &'a str {
    if prefix.is_empty() {
        return name;
    }
    let mut letters = name.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    arena.alloc_str(&prefix.chars().chain(first).chain(letters).collect::<String>())
}

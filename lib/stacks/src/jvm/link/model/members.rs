//! Fields and methods: those that a class declares or has generated, and those that it inherits.

use super::*;
use crate::jvm::parse::java::Primitive;

/// The name under which constructors are kept. It is a keyword, so no method has it.
pub const CONSTRUCTOR: &str = "new";

#[derive(Clone, Copy)]
pub struct Method<'a> {
    pub name: &'a str,
    pub owner: ClassId,
    /// For a generated method, the declaration that it comes from. A library's has none.
    pub node: Option<NodeId>,
    pub declared: Option<&'a java::Method>,
    pub modifiers: Modifiers,
    pub variables: &'a [Variable<'a>],
    pub parameters: &'a [Ty<'a>],
    pub returns: Ty<'a>,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub name: &'a str,
    pub owner: ClassId,
    pub node: Option<NodeId>,
    pub declared: Option<&'a java::Field>,
    pub ty: Ty<'a>,
}

/// Once a class's members are complete, each list is sorted by name.
#[derive(Default)]
pub struct Members<'a> {
    pub methods: &'a [Method<'a>],
    pub fields: &'a [Field<'a>],
}

/// A method as some type has it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub method: &'a Method<'a>,
    /// The type arguments of the method's class.
    pub arguments: &'a [Ty<'a>],
}

pub type Candidates<'a> = SmallVec<[Candidate<'a>; 4]>;

impl<'a> Method<'a> {
    /// A public method that is not written in the source.
    pub fn generated(
        owner: ClassId,
        node: Option<NodeId>,
        name: &'a str,
        parameters: &'a [Ty<'a>],
        returns: Ty<'a>,
    ) -> Self {
        Self { name, owner, node, declared: None, modifiers: Modifiers::PUBLIC, variables: &[], parameters, returns }
    }

    pub fn with(self, modifiers: Modifiers) -> Self {
        Self { modifiers: self.modifiers | modifiers, ..self }
    }

    #[inline]
    pub fn is(&self, modifiers: Modifiers) -> bool {
        self.modifiers.has(modifiers)
    }

    #[inline]
    pub fn takes(&self, count: usize) -> bool {
        count == self.parameters.len() || self.is(Modifiers::VARARGS) && count + 1 >= self.parameters.len()
    }
}

/// Lengths decide most comparisons, and cost less than bytes.
#[inline]
fn order(name: &str) -> (usize, &str) {
    (name.len(), name)
}

impl<'a> Members<'a> {
    #[inline]
    pub fn methods_named(&self, name: &str) -> &'a [Method<'a>] {
        let rest = &self.methods[self.methods.partition_point(|method| order(method.name) < order(name))..];
        &rest[..rest.iter().take_while(|method| method.name == name).count()]
    }

    fn field_named(&self, name: &str) -> Option<&'a Field<'a>> {
        self.fields.binary_search_by_key(&order(name), |field| order(field.name)).ok().map(|index| &self.fields[index])
    }
}

impl<'a> Model<'a> {
    #[inline]
    pub fn members(&self, class: ClassId) -> &Members<'a> {
        self[class].members.get_or_init(|| self.on_behalf_of(class, || self.find_members(class)))
    }

    fn find_members(&self, class: ClassId) -> Members<'a> {
        let arena = self.herd.get();
        let (mut methods, mut fields) = match self.source_of(class) {
            Some((source, declared)) => self.declared_members(class, source, declared, &arena),
            None if self.is_library(class) => self.library.members(class, &arena),
            None => Default::default(),
        };
        lombok::generate(self, class, &mut methods, &arena);
        methods.sort_by_key(|method| order(method.name));
        fields.sort_by_key(|field| order(field.name));
        Members { methods: arena.alloc_slice_copy(&methods), fields: arena.alloc_slice_copy(&fields) }
    }

    fn declared_members(
        &self,
        owner: ClassId,
        source: &Source<'a>,
        class: &'a java::Class,
        arena: &Arena<'a>,
    ) -> (Vec<Method<'a>>, Vec<Field<'a>>) {
        let (unit, types) = (source.unit, self.types(source));
        let method = |declared: &'a java::Method| Method {
            name: declared.returns.map_or(CONSTRUCTOR, |_| source.name_of(declared.declaration)),
            owner,
            node: Some(self.repository.node(source.file, declared.declaration)),
            declared: Some(declared),
            modifiers: declared.modifiers,
            variables: declared.type_variables.of(source.variables),
            parameters: arena
                .alloc_slice_fill_iter(declared.parameters.of(&unit.type_lists).iter().map(|id| types[id.index()])),
            returns: declared.returns.map_or(Ty::Primitive(Primitive::Void), |id| types[id.index()]),
        };
        let mut methods: Vec<Method> = class.methods.of(&unit.methods).iter().map(method).collect();
        let fields: Vec<Field> = self.declared_fields(owner).collect();

        let node = self.node(owner);
        if class.kind == ClassKind::Enum {
            let (own, name) = (Ty::raw(owner), arena.alloc([Ty::raw(self.library.known.string)]));
            methods.push(
                Method::generated(owner, node, "values", &[], Ty::Array(arena.alloc(own))).with(Modifiers::STATIC),
            );
            methods.push(Method::generated(owner, node, "valueOf", name, own).with(Modifiers::STATIC));
        } else if class.kind == ClassKind::Record {
            let components: Vec<Field> = self.components(owner).collect();
            let parameters: &[Ty] = arena.alloc_slice_fill_iter(components.iter().map(|it| it.ty));
            let is_varargs =
                components.iter().filter_map(|it| it.declared).any(|it| it.modifiers.has(Modifiers::VARARGS));
            let canonical = Method::generated(owner, node, CONSTRUCTOR, parameters, Ty::Primitive(Primitive::Void));
            let accessors = components.iter().map(|it| Method::generated(owner, it.node, it.name, &[], it.ty));
            let written = methods.len();
            for generated in accessors.chain([canonical.with(Modifiers::VARARGS.when(is_varargs))]) {
                let is_same =
                    |it: &Method<'a>| it.name == generated.name && same_erasures(it.parameters, generated.parameters);
                if !methods[..written].iter().any(is_same) {
                    methods.push(generated);
                }
            }
        }
        (methods, fields)
    }

    /// In the order of the source.
    pub fn declared_fields(&self, owner: ClassId) -> impl Iterator<Item = Field<'a>> {
        self.source_of(owner).into_iter().flat_map(move |(source, class)| {
            class.fields.of(&source.unit.fields).iter().map(move |declared| Field {
                name: source.name_of(declared.declaration),
                owner,
                node: Some(self.repository.node(source.file, declared.declaration)),
                declared: Some(declared),
                ty: self.types(source)[declared.declared.index()],
            })
        })
    }

    /// The instance fields, which for a record are its components.
    pub fn components(&self, class: ClassId) -> impl Iterator<Item = Field<'a>> {
        self.declared_fields(class)
            .filter(|field| field.declared.is_some_and(|it| !it.modifiers.has(Modifiers::STATIC)))
    }

    /// The field of a type that code in the class `from` sees under a name, with its type there.
    pub fn field(&self, ty: Ty<'a>, name: &str, from: ClassId, arena: &Arena<'a>) -> Option<(&'a Field<'a>, Ty<'a>)> {
        let ty = ty.bound();
        let class = ty.class()?;
        self.ancestry(class).known.iter().find_map(|&(owner, _)| {
            let field = self.members(owner).field_named(name)?;
            let modifiers = field.declared.map_or(Modifiers::PUBLIC, |it| it.modifiers);
            let is_seen =
                owner == class || !modifiers.has(Modifiers::PRIVATE) && self.is_accessible(owner, modifiers, from);
            let arguments = self.arguments_as(ty, owner, arena).filter(|_| is_seen)?;
            Some((field, field.ty.substitute(self[owner].variables, arguments, arena)))
        })
    }

    /// The field that a simple name means in a class.
    pub fn field_in_scope(
        &self,
        source: &Source<'a>,
        scope: ClassId,
        name: &str,
        arena: &Arena<'a>,
    ) -> Option<(&'a Field<'a>, Ty<'a>)> {
        let holders = self.enclosing(scope).map(|class| self.own_type(class)).chain(self.imports(source).holders(name));
        holders.into_iter().find_map(|holder| self.field(holder, name, scope, arena))
    }

    /// Adds the methods of a name that a type has and that are `wanted`, without those that others override.
    pub fn methods(
        &self,
        ty: Ty<'a>,
        name: &str,
        wanted: &impl Fn(&Method<'a>) -> bool,
        found: &mut Candidates<'a>,
        arena: &Arena<'a>,
    ) {
        if let Ty::Variable(variable) = ty
            && variable.bounds().len() > 1
        {
            return variable.bounds().iter().for_each(|bound| self.methods(bound.bound(), name, wanted, found, arena));
        }
        let ty = ty.bound();
        let Some(class) = ty.class() else { return };
        let ancestors = self.ancestry(class).known;
        for &(owner, _) in if name == CONSTRUCTOR { &ancestors[..1] } else { ancestors } {
            let (mut arguments, earlier) = (None, found.len());
            for method in self.members(owner).methods_named(name) {
                let is_kept_back =
                    method.is(Modifiers::PRIVATE) || method.is(Modifiers::STATIC) && self[owner].is_interface;
                if owner != class && is_kept_back || !wanted(method) {
                    continue;
                }
                let arguments =
                    *arguments.get_or_insert_with(|| self.arguments_as(ty, owner, arena).unwrap_or_default());
                let candidate = Candidate { method, arguments };
                match found[..earlier].iter_mut().find(|known| self.overrides(**known, candidate, arena)) {
                    Some(known) if self.is_better_abstract(candidate, *known, arena) => *known = candidate,
                    Some(_) => {}
                    None => found.push(candidate),
                }
            }
        }
    }

    /// Of abstract methods from unrelated supertypes, the one with the more specific result counts.
    fn is_better_abstract(&self, new: Candidate<'a>, known: Candidate<'a>, arena: &Arena<'a>) -> bool {
        let [narrow, wide] = [new, known].map(|it| move || self.seen(it, it.method.returns, arena));
        known.method.is(Modifiers::ABSTRACT)
            && !self.inherits(known.method.owner, new.method.owner)
            && !narrow().has_same_erasure(wide())
            && self.is_subtype(narrow(), wide(), &[]) == Fit::Yes
    }

    /// A type from a method's signature, with the type arguments of its class put in.
    #[inline]
    pub fn seen(&self, candidate: Candidate<'a>, ty: Ty<'a>, arena: &Arena<'a>) -> Ty<'a> {
        ty.substitute(self[candidate.method.owner].variables, candidate.arguments, arena)
    }

    /// Whether the first method has a signature that overrides or hides the second's.
    pub fn overrides(&self, first: Candidate<'a>, second: Candidate<'a>, arena: &Arena<'a>) -> bool {
        let (own, other) = (first.method.parameters, second.method.parameters);
        // A wildcard or a raw receiver erases what tells that `accept(S)` overrides `accept(T)`, so the question is
        // asked from the first method's own class where that is possible.
        let inherited = self.ancestry(first.method.owner).known.iter().find(|it| it.0 == second.method.owner);
        own.len() == other.len()
            && own.iter().zip(other).all(|(&own, &other)| {
                let (seen_own, seen_other) = match inherited {
                    Some(&(_, arguments)) => (own, self.seen(Candidate { arguments, ..second }, other, arena)),
                    None => (self.seen(first, own, arena), self.seen(second, other, arena)),
                };
                let is_diamond = matches!(other, Ty::Variable(_))
                    && self[first.method.owner].name.is_empty()
                    && inherited.is_some_and(|it| it.1.is_empty());
                own.has_same_erasure(other) || seen_own.has_same_erasure(seen_other) || is_diamond
            })
    }

    pub fn is_accessible(&self, owner: ClassId, modifiers: Modifiers, from: ClassId) -> bool {
        if modifiers.has(Modifiers::PUBLIC) {
            true
        } else if modifiers.has(Modifiers::PRIVATE) {
            self.enclosing(owner).last() == self.enclosing(from).last()
        } else {
            self[owner].package == self[from].package
                || modifiers.has(Modifiers::PROTECTED) && self.enclosing(from).any(|class| self.inherits(class, owner))
        }
    }

    /// The one abstract method of a functional interface.
    pub fn function(&self, ty: Ty<'a>, arena: &Arena<'a>) -> Option<Candidate<'a>> {
        let class = ty.class().filter(|&class| self[class].is_interface)?;
        let function =
            (*self[class].function.get_or_init(|| self.on_behalf_of(class, || self.find_function(class, arena))))?;
        Some(Candidate { arguments: self.arguments_as(ty, function.method.owner, arena)?, ..function })
    }

    fn find_function(&self, class: ClassId, arena: &Arena<'a>) -> Option<Candidate<'a>> {
        let inherited = self.ancestry(class).known.iter().flat_map(|&(owner, _)| self.members(owner).methods);
        let mut abstracts = inherited.filter(|method| method.is(Modifiers::ABSTRACT)).filter_map(|method| {
            let of_object = self.members(ClassId::OBJECT).methods_named(method.name);
            let mut found = Candidates::new();
            if !of_object.iter().any(|it| same_erasures(it.parameters, method.parameters)) {
                self.methods(self.own_type(class), method.name, &|_| true, &mut found, arena);
            }
            found.into_iter().find(|it| it.method.is(Modifiers::ABSTRACT))
        });
        let first = abstracts.next()?;
        abstracts.all(|other| other.method.name == first.method.name).then_some(first)
    }
}

fn same_erasures<'a>(first: &[Ty<'a>], second: &[Ty<'a>]) -> bool {
    first.len() == second.len() && first.iter().zip(second).all(|(a, b)| a.has_same_erasure(*b))
}

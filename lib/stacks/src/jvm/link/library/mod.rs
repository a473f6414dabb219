//! The signatures of library classes, kept as data. Only the heads of the classes are read at the start, and the
//! members of a class when it is first used.
//!
//! `java-library/Describe.java` writes both files from the real classes. `others.txt` holds only the members that carry a
//! project's types, and one that is not listed gives a value of unknown type.
//!
//! ```text
//! interface java.util Map.Entry<K;V> Supertype<K>        `interface`, `class` or `final`
//!  abstract getKey() K                                   a member, which may be `static` or `abstract`
//!  static of<T:Bound&Other;U>(Function<-T,?>,U[]*) T     `-` is `? super`, and `*` marks variable arity
//!  static EMPTY Map.Entry                                a field
//! ```
//!
//! A name without a package means the class of that name in the same package, or else the first of that name.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::model::{Arena, Class, ClassId, Field, Method, Origin, Ty, Variable};
use crate::jvm::parse::java::{Modifiers, Primitive, simple_name};

const JDK: &str = include_str!("jdk.txt");
const OTHERS: &str = include_str!("others.txt");

pub struct Library<'a> {
    entries: Vec<Entry<'a>>,
    by_name: FxHashMap<&'a str, SmallVec<[ClassId; 2]>>,
    jdk_classes: usize,
    pub known: Known,
}

/// The classes that the language itself gives a meaning.
pub struct Known {
    pub string: ClassId,
    pub class: ClassId,
    pub enumeration: ClassId,
    pub record: ClassId,
    pub annotation: ClassId,
    pub iterable: ClassId,
    pub of_arrays: [ClassId; 2],
    /// In the order of [`Primitive`].
    pub boxes: [(Primitive, ClassId); 9],
}

struct Entry<'a> {
    package: &'a str,
    /// What follows the name in the head.
    head: &'a str,
    members: &'a str,
    variables: Scope<'a>,
    supertypes: &'a [Ty<'a>],
}

type Scope<'a> = SmallVec<[(&'a str, &'a Variable<'a>); 2]>;

impl<'a> Library<'a> {
    pub fn load(arena: &Arena<'a>) -> (Self, Vec<Class<'a>>) {
        let (mut entries, mut classes) = (Vec::<Entry>::new(), Vec::new());
        let mut by_name = FxHashMap::<&str, SmallVec<[ClassId; 2]>>::default();
        let mut jdk_classes = 0;
        for mut text in [JDK, OTHERS] {
            jdk_classes = entries.len();
            while let Some((line, rest)) = text.split_once('\n') {
                let members;
                (members, text) =
                    rest.split_at(rest.split_inclusive('\n').take_while(|it| it.starts_with(' ')).map(str::len).sum());
                let mut reader = Reader(line);
                let (kind @ ("interface" | "class" | "final"), package, name) =
                    (reader.word(), reader.word(), reader.name())
                else {
                    continue;
                };
                let outers = name.rsplit_once('.').and_then(|(outer, _)| by_name.get(outer));
                let outer =
                    outers.and_then(|outers| outers.iter().copied().find(|it| entries[it.index()].package == package));
                let (variables, scope) = reader.variables(arena);
                let mut class = Class::new(simple_name(name), package, outer, Origin::Library);
                (class.is_interface, class.is_final, class.variables) =
                    (kind == "interface", kind == "final", variables);
                classes.push(class);
                by_name.entry(name).or_default().push(ClassId::of_library(entries.len()));
                entries.push(Entry { package, head: reader.0, members, variables: scope, supertypes: &[] });
            }
        }
        let named = |name| by_name[name][0];
        let known = Known {
            string: named("String"),
            class: named("Class"),
            enumeration: named("Enum"),
            record: named("Record"),
            annotation: named("Annotation"),
            iterable: named("Iterable"),
            of_arrays: ["Cloneable", "Serializable"].map(named),
            boxes: [
                (Primitive::Byte, "Byte"),
                (Primitive::Short, "Short"),
                (Primitive::Char, "Character"),
                (Primitive::Int, "Integer"),
                (Primitive::Long, "Long"),
                (Primitive::Float, "Float"),
                (Primitive::Double, "Double"),
                (Primitive::Boolean, "Boolean"),
                (Primitive::Void, "Void"),
            ]
            .map(|(primitive, name)| (primitive, named(name))),
        };
        let mut library = Self { entries, by_name, jdk_classes, known };
        for index in 0..library.entries.len() {
            let entry = &library.entries[index];
            let (context, mut reader) = (Context { library: &library, entry, own: &[], arena }, Reader(entry.head));
            context.bounds(&mut reader);
            library.entries[index].supertypes = context.list(&mut reader, ' ');
        }
        (library, classes)
    }

    /// Whether the class is a library's of which only a part is described.
    pub fn is_partial(&self, class: ClassId) -> bool {
        class.file().is_none() && class.index() >= self.jdk_classes
    }

    pub fn supertypes(&self, class: ClassId) -> &'a [Ty<'a>] {
        self.entries[class.index()].supertypes
    }

    pub fn members(&self, owner: ClassId, arena: &Arena<'a>) -> (Vec<Method<'a>>, Vec<Field<'a>>) {
        let entry = &self.entries[owner.index()];
        let (mut methods, mut fields) = (Vec::new(), Vec::new());
        for line in entry.members.lines() {
            let mut reader = Reader(line.trim_start());
            let (mut name, mut modifiers) = (reader.name(), Modifiers::PUBLIC);
            if name == "static" || name == "abstract" {
                modifiers = modifiers | if name == "static" { Modifiers::STATIC } else { Modifiers::ABSTRACT };
                reader.eat(' ');
                name = reader.name();
            }
            let (variables, own) = reader.variables(arena);
            let context = Context { library: self, entry, own: &own, arena };
            context.bounds(&mut reader);
            if reader.eat('(') {
                let parameters = context.list(&mut reader, ',');
                modifiers = modifiers | Modifiers::VARARGS.when(reader.eat('*'));
                reader.word();
                let method = Method::generated(owner, None, name, parameters, context.ty(&mut reader));
                methods.push(Method { modifiers, variables, ..method });
            } else if reader.eat(' ') {
                fields.push(Field { name, owner, node: None, declared: None, ty: context.ty(&mut reader) });
            }
        }
        (methods, fields)
    }
}

/// The rest of a line.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn eat(&mut self, expected: char) -> bool {
        self.0.strip_prefix(expected).inspect(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let word;
        (word, self.0) = self.0.split_once(' ').unwrap_or((self.0, ""));
        word
    }

    fn name(&mut self) -> &'a str {
        let length = self.0.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte)).count();
        let name;
        (name, self.0) = self.0.split_at(length);
        name
    }

    /// Makes the type variables that come next without moving on, since their bounds may name them.
    fn variables(&self, arena: &Arena<'a>) -> (&'a [Variable<'a>], Scope<'a>) {
        let Some(list) = self.0.strip_prefix('<').and_then(|rest| rest.split([' ', '(']).next()) else {
            return Default::default();
        };
        let variables = Variable::several(list.split(';').count(), arena);
        (variables, list.split(';').map(|declaration| Reader(declaration).name()).zip(variables).collect())
    }
}

/// What the names in one line can mean.
struct Context<'c, 'a> {
    library: &'c Library<'a>,
    entry: &'c Entry<'a>,
    /// The type variables of the method.
    own: &'c [(&'a str, &'a Variable<'a>)],
    arena: &'c Arena<'a>,
}

impl<'a> Context<'_, 'a> {
    fn variable(&self, name: &str) -> Option<&'a Variable<'a>> {
        self.own.iter().chain(&self.entry.variables).find(|it| it.0 == name).map(|it| it.1)
    }

    fn bounds(&self, reader: &mut Reader<'a>) {
        while reader.eat('<') || reader.eat(';') {
            if let Some(variable) = self.variable(reader.name()).filter(|_| reader.eat(':')) {
                let bounds = self.list(reader, '&');
                variable.0.get_or_init(|| bounds);
            }
        }
        reader.eat('>');
    }

    fn list(&self, reader: &mut Reader<'a>, separator: char) -> &'a [Ty<'a>] {
        let mut types = SmallVec::<[Ty; 4]>::new();
        reader.eat(separator);
        while !reader.0.is_empty() && !reader.0.starts_with(')') && (types.is_empty() || reader.eat(separator)) {
            types.push(self.ty(reader));
        }
        self.arena.alloc_slice_copy(&types)
    }

    fn ty(&self, reader: &mut Reader<'a>) -> Ty<'a> {
        if reader.eat('?') {
            return Ty::Wildcard;
        } else if reader.eat('-') {
            return Ty::Super(self.arena.alloc(self.ty(reader)));
        }
        let name = reader.name();
        let arguments = if reader.eat('<') { (self.list(reader, ','), reader.eat('>')).0 } else { &[] };
        let mut ty = if let Some(variable) = self.variable(name) {
            Ty::Variable(variable)
        } else if let Some(class) = self.class(name) {
            Ty::Class(class, arguments)
        } else {
            name.parse().map_or(Ty::Foreign { name, carries: !arguments.is_empty() }, Ty::Primitive)
        };
        while reader.eat('[') && reader.eat(']') {
            ty = Ty::Array(self.arena.alloc(ty));
        }
        ty
    }

    fn class(&self, name: &str) -> Option<ClassId> {
        let (package, name) = name.split_at(name.find(char::is_uppercase)?);
        let classes = self.library.by_name.get(name)?;
        let within = |package| classes.iter().find(|class| self.library.entries[class.index()].package == package);
        match package.strip_suffix('.') {
            Some(package) => within(package).copied(),
            // The JDK's list qualifies every name that is not the first of its kind.
            None if self.entry.package.starts_with("java.") => classes.first().copied(),
            None => within(self.entry.package).or(classes.first()).copied(),
        }
    }
}

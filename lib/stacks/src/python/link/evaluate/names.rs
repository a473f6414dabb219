//! What the names of modules are bound to. Start at [`Evaluator::meanings`].

use forge_parse::DeclarationId;
use forge_records::graph::{FileId, NodeId};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Evaluator, Site, Source, Value};
use crate::python::{
    link::program::Target,
    parse::ir::{Binds, Expr, ExprId, Flavor, ImportId},
};

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Expr(Source<'a>, ExprId),
    /// A module, or something that is not the repository's.
    Value(Value<'a>),
}

/// What a name refers to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meant {
    /// A function or class.
    Definition(FileId, DeclarationId),
    Property(FileId, DeclarationId),
    Variable(FileId, DeclarationId),
    Module(FileId),
}

pub type Meanings = SmallVec<[Meant; 2]>;

impl<'a> Evaluator<'a> {
    /// The declarations that a name or an attribute may refer to.
    pub fn meanings(&mut self, binding: Binding<'a>) -> Meanings {
        let mut meanings = Meanings::new();
        self.add_meanings(binding, &mut meanings, &mut FxHashSet::default());
        meanings
    }

    /// `forks` are the expressions with several ways that have been followed.
    fn add_meanings(&mut self, binding: Binding<'a>, meanings: &mut Meanings, forks: &mut FxHashSet<Site>) {
        let mut add = |meant| {
            if !meanings.contains(&meant) {
                meanings.push(meant);
            }
        };
        let (source, id) = match binding {
            Binding::Expr(source, id) => (source, id),
            Binding::Value(Value::Module(file)) => return add(Meant::Module(file)),
            Binding::Value(_) => return,
        };
        let (file, module) = (source.file, source.module);
        let next: SmallVec<[Binding; 2]> = match module[id] {
            Expr::Variable(declaration, _) => return add(Meant::Variable(file, declaration)),
            Expr::Class(class) => return add(Meant::Definition(file, module[class].declaration)),
            Expr::Function(function) if module[function].flavor == Flavor::Property => {
                return add(Meant::Property(file, module[function].declaration));
            }
            Expr::Function(function) => return add(Meant::Definition(file, module[function].declaration)),
            Expr::Global(name) => self.global(source, source.text(name)).into_iter().collect(),
            Expr::Import(import) => [self.imported(source, import)][..].into(),
            Expr::Narrowed(inner, ..) => [Binding::Expr(source, inner)][..].into(),
            Expr::Either(one, other) => [one, other].map(|it| Binding::Expr(source, it)).into(),
            Expr::Attribute(holder, name) => {
                let holder = self.value(source, holder);
                self.options(holder).into_iter().filter_map(|it| self.binding_in(it, source.text(name))).collect()
            }
            _ => return,
        };
        if next.len() < 2 || forks.insert((file, id)) {
            self.bounded((), |this| next.into_iter().for_each(|binding| this.add_meanings(binding, meanings, forks)));
        }
    }

    /// What a module, class or instance has under a name, if the repository declares it.
    pub fn binding_in(&mut self, holder: Value<'a>, name: &str) -> Option<Binding<'a>> {
        match holder {
            Value::Module(file) => self.exported(file, name),
            Value::Namespace(origin, package) => self.in_namespace(self.program.source(origin)?, package, name),
            _ => self.member(holder, name).map(|found| Binding::Expr(found.source, found.expr)),
        }
    }

    /// That of a function or class.
    pub fn node_of(&self, value: Value) -> Option<NodeId> {
        let (Value::Function((file, _), _) | Value::Class((file, _), _)) = value else { return None };
        let source = self.program.source(file)?;
        let declaration = match value {
            Value::Function((_, id), _) => source.module[id].declaration,
            Value::Class((_, id), _) => source.module[id].declaration,
            _ => return None,
        };
        Some(self.program.node(source, declaration))
    }

    pub fn bound_value(&mut self, binding: Binding<'a>) -> Value<'a> {
        match binding {
            Binding::Expr(source, id) => self.value(source, id),
            Binding::Value(value) => value,
        }
    }

    /// The value of a module's own name, or of one that it imports with `*`.
    pub fn value_in(&mut self, source: Source<'a>, name: &str) -> Option<Value<'a>> {
        self.global(source, name).map(|binding| self.bound_value(binding))
    }

    pub(super) fn global_or_builtin(&mut self, source: Source<'a>, name: &str) -> Binding<'a> {
        self.global(source, name).unwrap_or_else(|| self.library("builtins", name))
    }

    pub(super) fn global(&mut self, source: Source<'a>, name: &str) -> Option<Binding<'a>> {
        if let Some(own) = source.find(&source.module.globals, name) {
            return Some(Binding::Expr(source, own));
        }
        // The last `*` that gives the name counts.
        let (mut pending, mut seen) = (self.starred(source).collect::<Vec<_>>(), vec![source.file]);
        while let Some(next) = pending.pop() {
            let is_public = match &next.module.exported {
                Some(names) => names.iter().any(|&exported| next.text(exported) == name),
                None => !name.starts_with('_'),
            };
            if is_public && !seen.contains(&next.file) {
                if let Some(found) = next.find(&next.module.globals, name) {
                    return Some(Binding::Expr(next, found));
                }
                seen.push(next.file);
                pending.extend(self.starred(next));
            }
        }
        None
    }

    fn starred(&self, source: Source<'a>) -> impl Iterator<Item = Source<'a>> + use<'a> {
        let program = self.program;
        source.module.stars.iter().filter_map(move |&star| match program.target(source, star) {
            Target::Module(file) => program.source(file),
            _ => None,
        })
    }

    pub fn imported(&mut self, source: Source<'a>, id: ImportId) -> Binding<'a> {
        let (import, target) = (source.module[id], self.program.target(source, id));
        let module = source.text(import.module);
        let found = match (import.binds, target) {
            (Binds::Top, _) if module.contains('.') => {
                let top = module.split('.').next().unwrap_or(module);
                match (self.program.find(source, top), target) {
                    // The package is spread over other projects.
                    (Target::Library, Target::Module(_)) => Some(Binding::Value(Value::Namespace(source.file, top))),
                    (found, _) => self.module(source.file, top, found),
                }
            }
            (Binds::Top | Binds::Module | Binds::Plugin, _) => self.module(source.file, module, target),
            // A package that imports a name from itself means its submodule.
            (Binds::Name(name), Target::Module(file)) if file == source.file => self.submodule(file, source.text(name)),
            (Binds::Name(name), Target::Module(file)) => self.exported(file, source.text(name)),
            (Binds::Name(name), Target::Namespace) => self.in_namespace(source, module, source.text(name)),
            (Binds::Name(name), Target::Library) => {
                let name = self.keep(&[module, ".", source.text(name)].concat());
                self.module(source.file, name, self.program.find_elsewhere(name))
            }
            (Binds::Name(_), Target::Missing | Target::Ambiguous(_)) => None,
        };
        found.unwrap_or(Binding::Value(Value::Unknown))
    }

    /// What a dotted name in a string means, as in `shop.cart.Cart.total` or `shop.main:app`: the last module on the
    /// way, and the last binding. `None` unless it starts in the repository and each of its parts is found.
    pub fn named_in_text(&mut self, source: Source<'a>, text: &str) -> Option<(FileId, Binding<'a>)> {
        let ends = text.match_indices(['.', ':']).map(|(end, _)| end).chain([text.len()]);
        let mut starts = ends
            .take_while(|&end| !text[..end].contains(':'))
            .map(|end| (end, self.program.find(source, &text[..end])));
        let (end, Target::Module(mut file)) = starts.find(|(_, target)| *target != Target::Namespace)? else {
            return None;
        };
        let mut binding = Binding::Value(Value::Module(file));
        for name in text[end..].split(['.', ':']).skip(1) {
            binding = match self.bound_value(binding) {
                Value::Library(_) => break,
                Value::Module(inner) => {
                    file = inner;
                    // A package may bind the name of a module to what it takes from that.
                    self.submodule(inner, name).or_else(|| self.exported(inner, name))?
                }
                holder => match self.binding_in(holder, name) {
                    Some(member) => member,
                    None => break,
                },
            };
        }
        Some((file, binding))
    }

    fn exported(&mut self, file: FileId, name: &str) -> Option<Binding<'a>> {
        let global = self.program.source(file).and_then(|source| self.global(source, name));
        global.filter(|&it| !self.is_taken_from(it, file, name)).or_else(|| self.submodule(file, name))
    }

    /// Whether a binding is `from package import name`. A package may take that back with `*`, and means its submodule.
    fn is_taken_from(&self, binding: Binding<'a>, package: FileId, name: &str) -> bool {
        let Binding::Expr(source, id) = binding else { return false };
        let Expr::Import(import) = source.module[id] else { return false };
        matches!(source.module[import].binds, Binds::Name(own) if source.text(own) == name)
            && self.program.target(source, import) == Target::Module(package)
    }

    fn submodule(&mut self, package: FileId, name: &str) -> Option<Binding<'a>> {
        self.module(package, self.keep(&format!(".{name}")), self.program.submodule(package, name))
    }

    fn in_namespace(&mut self, origin: Source<'a>, package: &str, name: &str) -> Option<Binding<'a>> {
        let name = self.keep(&[package, if package.ends_with('.') { "" } else { "." }, name].concat());
        self.module(origin.file, name, self.program.find(origin, name))
    }

    fn module(&self, origin: FileId, name: &'a str, target: Target) -> Option<Binding<'a>> {
        Some(Binding::Value(match target {
            Target::Module(file) => Value::Module(file),
            Target::Namespace => Value::Namespace(origin, name),
            Target::Library => Value::Library(name),
            Target::Missing | Target::Ambiguous(_) => return None,
        }))
    }

    pub(super) fn library(&self, module: &str, name: &str) -> Binding<'a> {
        const LONGEST: usize = 400;
        let is_short = module.len() + name.len() < LONGEST;
        Binding::Value(if is_short { Value::Library(self.keep(&[module, ".", name].concat())) } else { Value::Unknown })
    }
}

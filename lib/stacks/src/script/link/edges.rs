//! The edges that leave one script.

use std::collections::BTreeMap;

use forge_link::Fragment;
use forge_records::graph::{EdgeKind, Evidence, FileId, MOST_CANDIDATES, Metadata, NodeId, Position, Resolution};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Evaluator, Meaning, Scope, Value, frameworks, resolve::Target};
use crate::script::parse::{
    Call, CallKind, Class, Expr, ExprId, ImportId, ImportKind, MemberKind, Script, Use, UseKind,
};

pub fn link<'a>(evaluator: &mut Evaluator<'_, 'a>, file: FileId, fragment: &mut Fragment<'a>) {
    let script = evaluator.program.script(file);
    fragment.edges.reserve(script.imports.len() + (script.calls.len() + script.uses.len()) / 2);
    let mut linker = Linker { evaluator, scope: Scope::of(file), fragment };
    linker.imports();
    script.calls.iter().for_each(|call| linker.call(call));
    script.uses.iter().for_each(|it| linker.other_use(it));
    script.classes.iter().for_each(|class| linker.overrides(class));
}

/// The modules that a script passes, returns, stores or indexes as a whole, as in `lazy(() => import('./Page'))`.
fn handed_on(script: &Script) -> FxHashSet<ImportId> {
    if !script.exprs.iter().any(|expr| matches!(expr, Expr::Module(_))) {
        return FxHashSet::default();
    }
    let module = |mut expr: ExprId| {
        // Enough steps for a variable that holds an awaited `import()`.
        for _ in 0..6 {
            expr = match script[expr] {
                Expr::Module(import) => return Some(import),
                Expr::Promise(inner) | Expr::Await(inner) | Expr::Cast(inner, _) => inner,
                Expr::Binding(binding) => script[binding].value,
                _ => return None,
            };
        }
        None
    };
    let opened = script.exprs.iter().filter_map(|expr| match *expr {
        Expr::Index(object, _) | Expr::Spread(object) => Some(object),
        _ => None,
    });
    let stored = script.members.iter().map(|member| member.value);
    script.lists.iter().copied().chain(stored).chain(opened).filter_map(module).collect()
}

struct Linker<'l, 'p, 'a> {
    evaluator: &'l mut Evaluator<'p, 'a>,
    scope: Scope,
    fragment: &'l mut Fragment<'a>,
}

impl<'a> Linker<'_, '_, 'a> {
    /// Adds one edge for each imported file, which is type-only if all its imports are, and `whole` if one may use
    /// any of its exports. Where the file is imported by other specifiers too, `alsoAt` has the position of each.
    fn imports(&mut self) {
        let (program, file) = (self.evaluator.program, self.scope.file);
        let mut edges: FxHashMap<FileId, usize> = FxHashMap::default();
        let (handed_on, mut wholes) = (handed_on(program.script(file)), Vec::new());
        let (mut spellings, mut others) = (FxHashSet::default(), BTreeMap::<usize, Vec<Position>>::new());
        for (import, id) in program.script(file).imports.iter().zip((0..).map(ImportId)) {
            let (specifier, at) =
                (program.text(file, import.specifier), Position { line: import.line, column: import.column });
            let mut add = |to: FileId, evidence| {
                let is_type_only = import.kind == ImportKind::TypeOnly;
                if spellings.insert((to, import.specifier))
                    && let Some(&index) = edges.get(&to)
                {
                    others.entry(index).or_default().push(at);
                }
                let index = *edges.entry(to).or_insert_with(|| {
                    let edge = self.fragment.edge(EdgeKind::Imports, file.node(), to.node(), at, evidence);
                    edge.metadata =
                        is_type_only.then(|| Metadata::from_iter([("typeOnly".to_owned(), true.into())]).into());
                    self.fragment.edges.len() - 1
                });
                self.fragment.edges[index].metadata.take_if(|_| !is_type_only);
                if import.kind == ImportKind::Glob || !is_type_only && handed_on.contains(&id) {
                    wholes.push(index);
                }
            };
            match (import.kind, program.target(file, id)) {
                (ImportKind::Ambient, _) => {}
                (ImportKind::Glob, _) => {
                    let files = program.resolver.glob(file, specifier).into_iter().filter(|&to| to != file);
                    files.for_each(|to| add(to, Evidence::RESOLVED.with(Resolution::Partial)));
                }
                (_, Target::File(to)) => add(to, Evidence::RESOLVED),
                (ImportKind::Computed, _) => self.fragment.unresolved(file.node(), "import()", "computed-import", &[]),
                (ImportKind::Url, _) | (_, Target::Library(_)) => {}
                (_, Target::Missing) => self.fragment.unresolved(file.node(), specifier, "module-not-found", &[]),
            }
        }
        for index in wholes {
            self.fragment.edges[index].metadata = Some(Metadata::from_iter([("whole".to_owned(), true.into())]).into());
        }
        for (index, positions) in others {
            let metadata = self.fragment.edges[index].metadata.get_or_insert_default();
            metadata.insert("alsoAt".to_owned(), serde_json::json!(positions));
        }
    }

    fn call(&mut self, call: &Call) {
        let from = self.evaluator.program.repository.owner(self.scope.file, call.owner);
        let (at, callee) = (call.location().position(), self.evaluator.meaning(self.scope, call.callee));
        let kind = match call.kind {
            CallKind::Call | CallKind::New => EdgeKind::Calls,
            CallKind::Tag => EdgeKind::Renders,
            CallKind::Stub => EdgeKind::References,
        };
        match callee.declaration {
            Some(to) => self.named_edge(kind, from, to, at, callee),
            None => self.unresolved(from, call.callee, callee.value),
        }
        if call.kind == CallKind::New
            && let Some(constructor) = self.evaluator.constructor(callee.value)
        {
            self.fragment.edge(kind, from, constructor, at, callee.evidence());
        }
    }

    fn other_use(&mut self, it: &Use) {
        let from = self.evaluator.program.repository.owner(self.scope.file, it.owner);
        let meaning = match it.kind {
            UseKind::Value | UseKind::Applied | UseKind::ExtendsClass => self.evaluator.reference(self.scope, it.expr),
            UseKind::Type | UseKind::ExtendsType | UseKind::Implements => self.evaluator.type_name(self.scope, it.expr),
        };
        let kind = match it.kind {
            UseKind::ExtendsClass | UseKind::ExtendsType => EdgeKind::Extends,
            UseKind::Implements => EdgeKind::Implements,
            UseKind::Applied if !matches!(meaning.value, Value::Object(..) | Value::Instance(..)) => EdgeKind::Calls,
            _ => EdgeKind::References,
        };
        match meaning.declaration {
            Some(to) if to == from && kind == EdgeKind::References => {}
            Some(to) => self.named_edge(kind, from, to, it.position(), meaning),
            None if kind != EdgeKind::References => self.unresolved(from, it.expr, meaning.value),
            None => {}
        }
    }

    /// A use of an alias reaches the original, and refers to the alias too.
    fn named_edge(&mut self, kind: EdgeKind, from: NodeId, to: NodeId, at: Position, meaning: Meaning) {
        self.fragment.edge(kind, from, to, at, meaning.evidence());
        if let Some(alias) = meaning.alias.filter(|&alias| alias != from) {
            self.fragment.edge(EdgeKind::References, from, alias, at, meaning.evidence());
        }
    }

    /// Records a use that reached no declaration, unless it is external or of a local value such as a callback.
    fn unresolved(&mut self, from: NodeId, expr: ExprId, value: Value<'a>) {
        if self.evaluator.is_external(value) {
            return;
        }
        let (program, file) = (self.evaluator.program, self.scope.file);
        let script = program.script(file);
        let written = match script[expr] {
            Expr::Binding(binding) if !script[binding].annotation.is_some() => script[script[binding].value],
            other => other,
        };
        match written {
            Expr::Member(object, name) => {
                let (object, name) = (self.evaluator.value(self.scope, object), program.text(file, name));
                let candidates = self.evaluator.candidates(object, name);
                let reason = match object {
                    _ if self.evaluator.is_external(object) && candidates.is_empty() => return,
                    _ if !candidates.is_empty() => "ambiguous",
                    Value::Unknown | Value::Nothing | Value::Either(_) => "unknown-receiver",
                    _ => "unknown-member",
                };
                self.fragment.unresolved(from, name, reason, &candidates);
            }
            Expr::Index(object, _) => {
                let object = self.evaluator.constant(self.scope, object);
                if !self.evaluator.is_external(object) {
                    let members = self.evaluator.literal_members(object, None);
                    let mut candidates = Vec::new();
                    for (scope, member) in members.into_iter().take(MOST_CANDIDATES) {
                        let own = program.node(scope.file, member.declaration);
                        candidates.extend(own.or_else(|| self.evaluator.meaning(scope, member.value).declaration));
                    }
                    // The first stands for those of its members that the list has no room for.
                    let holder = match (object, written) {
                        (Value::Instance(scope, class) | Value::Class(scope, class), _) => {
                            program.node(scope.file, program.script(scope.file)[class].declaration)
                        }
                        (_, Expr::Index(object, _)) => self.evaluator.meaning(self.scope, object).declaration,
                        _ => None,
                    };
                    candidates.splice(..0, holder);
                    self.fragment.unresolved(from, "[]", "computed-member", &candidates);
                }
            }
            Expr::Import(_, name) => {
                let name = match (program.text(file, name), script[expr]) {
                    ("default", Expr::Binding(binding)) => program.text(file, script[binding].name),
                    (name, _) => name,
                };
                self.fragment.unresolved(from, name, "unknown-export", &[]);
            }
            Expr::Unbound(name) => {
                let name = program.text(file, name);
                let candidates = frameworks::unbound_candidates(self.evaluator, file, name);
                self.fragment.unresolved(from, name, "ambiguous", &candidates);
            }
            _ => {}
        }
    }

    fn overrides(&mut self, class: &Class) {
        if !class.base.is_some() && class.supertypes.is_empty() {
            return;
        }
        let (program, file) = (self.evaluator.program, self.scope.file);
        let script = program.script(file);
        let mut supertypes = vec![self.evaluator.base_instance(self.scope, class)];
        supertypes.extend(script[class.supertypes].iter().map(|&it| self.evaluator.value(self.scope, it)));
        for member in &script[class.members] {
            let is_method = matches!(script[member.annotation.or(member.value)], Expr::Function(_) | Expr::All(_));
            let Some(declaration) = member.declaration.filter(|_| is_method && !member.is_static) else { continue };
            if !matches!(member.kind, MemberKind::Property | MemberKind::Getter) {
                continue;
            }
            let (from, first) = (program.repository.node(file, declaration), self.fragment.edges.len());
            let at = program.repository.facts(file)[declaration].location.position();
            for &supertype in &supertypes {
                let overridden = self.evaluator.member(supertype, program.text(file, member.name)).declaration;
                if let Some(to) =
                    overridden.filter(|&to| to != from && self.fragment.edges[first..].iter().all(|it| it.to != to))
                {
                    self.fragment.edge(EdgeKind::Overrides, from, to, at, Evidence::RESOLVED);
                }
            }
        }
    }
}

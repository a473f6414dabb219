//! The edges and unresolved uses of one file. Start at [`link`].

use bumpalo_herd::Herd;
use forge_link::Fragment;
use forge_parse::{DeclarationId, Facts, Str};
use forge_records::graph::{EdgeKind, Evidence, FileId, Metadata, NodeId, Position, Resolution};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{
    evaluate::{Aim, Binding, Evaluator, Meant, Value},
    http, offers,
    program::{Program, Source, Target},
};
use crate::python::parse::ir::{Binds, Call, ClassId, Expr, ExprId, FunctionId, ImportId, Mention, Role};

/// Those reasons of unresolved uses that selection acts on.
pub mod reasons {
    /// Its name is what the module's name starts with, and then `*`.
    pub const COMPUTED_IMPORT: &str = "computed-import";
    pub const COMPUTED_FIXTURE: &str = "computed-fixture";
    pub const COMPUTED_SUBCLASS: &str = "computed-subclass";
    pub const UNKNOWN_EXPORT: &str = "unknown-export";
    pub const UNKNOWN_FIXTURE: &str = "unknown-fixture";
}

/// What a call of a class runs.
const CONSTRUCTORS: [&str; 3] = ["__new__", "__init__", "__post_init__"];

struct Linking<'e, 'f, 'a> {
    evaluator: Evaluator<'e>,
    program: &'e Program<'e>,
    source: Source<'e>,
    /// Those of `source`, for as long as the fragment lasts.
    facts: &'a Facts,
    fragment: &'f mut Fragment<'a>,
}

pub fn link<'a>(program: &Program, facts: &'a Facts, file: FileId, fragment: &mut Fragment<'a>) {
    let (herd, Some(source)) = (Herd::new(), program.source(file)) else { return };
    let mut linking =
        Linking { evaluator: Evaluator::new(program, &herd, Aim::Types), program, source, facts, fragment };
    linking.imports();
    source.module.calls.iter().for_each(|call| linking.call(call));
    source.module.mentions.iter().for_each(|mention| linking.mention(mention));
    linking.overrides();
    linking.fixture_parameters();
    let requests = http::requests(&mut linking.evaluator, &herd, source);
    linking.fragment.traffic.requests = requests;
}

impl<'e, 'a> Linking<'e, '_, 'a> {
    fn imports(&mut self) {
        let (source, from, mut seen) = (self.source, self.source.file.node(), FxHashSet::default());
        for (id, import) in (0..).map(ImportId).zip(&source.module.imports) {
            let mut files: SmallVec<[FileId; 2]> = SmallVec::new();
            let path = || source.text(import.module).trim_start_matches('.').replace('.', "/");
            match self.program.target(source, id) {
                Target::Module(file) => files.push(file),
                Target::Missing => self.fragment.unresolved(from, path(), "module-not-found", &[]),
                Target::Ambiguous(both) => {
                    self.fragment.unresolved(from, path(), "ambiguous-module", &both.map(FileId::node))
                }
                Target::Namespace | Target::Library => {}
            }
            if let Binds::Name(name) = import.binds {
                match self.evaluator.imported(source, id) {
                    Binding::Value(Value::Module(file)) => files.push(file),
                    Binding::Value(Value::Unknown) => self.unresolved(from, name, reasons::UNKNOWN_EXPORT, &[]),
                    _ => {}
                }
            }
            for file in
                files.into_iter().filter(|&file| file != source.file && seen.insert((file, import.position.line)))
            {
                let edge =
                    self.fragment.edge(EdgeKind::Imports, from, file.node(), import.position, Evidence::RESOLVED);
                edge.metadata = flag("typeOnly", import.is_type_only);
            }
        }
    }

    fn call(&mut self, call: &Call) {
        let (source, from, at) = (self.source, self.owner(call.owner), call.location.position());
        let first_edge = self.fragment.edges.len();
        // A variable or property that holds what is called is used as well.
        if call.name_length > 0 {
            let mut holders = self.evaluator.meanings(Binding::Expr(source, call.callee));
            holders.retain(|meant| matches!(meant, Meant::Variable(..) | Meant::Property(..)));
            holders.into_iter().for_each(|holder| self.refer(from, holder, at, Evidence::RESOLVED));
        }
        let callee = self.evaluator.value(source, call.callee);
        let options = self.evaluator.options(callee);
        let mut targets: SmallVec<[(NodeId, Value); 2]> = SmallVec::new();
        for &option in &options {
            if let Some(node) = self.node_called(option).filter(|&node| targets.iter().all(|it| it.0 != node)) {
                targets.push((node, option));
            }
        }
        let is_open = options.iter().any(|&option| self.may_be_own(option));
        match targets[..] {
            [] => {}
            [(to, target)] => {
                let evidence = if is_open { Evidence::RESOLVED.with(Resolution::Partial) } else { Evidence::RESOLVED };
                self.fragment.edge(EdgeKind::Calls, from, to, at, evidence);
                // The name is the class's, and the brackets after it run the constructor.
                let at = Position { column: at.column + call.name_length, ..at };
                for name in CONSTRUCTORS.into_iter().filter(|_| matches!(target, Value::Class(..))) {
                    if let Some(constructor) = self.method(target, name) {
                        self.fragment.edge(EdgeKind::Calls, from, constructor, at, evidence);
                    }
                }
            }
            _ => {
                let candidates: Vec<NodeId> = targets.iter().map(|&(node, _)| node).collect();
                let (file, declaration) =
                    self.program.repository.declaration_of(candidates[0]).expect("a callee is declared");
                let facts = self.program.repository.facts(file);
                self.fragment.unresolved(from, facts[facts[declaration].name].to_owned(), "ambiguous", &candidates);
            }
        }
        if let Expr::Attribute(holder, name) = source.module[call.callee] {
            if source.text(name) == "__subclasses__" {
                self.unresolved(from, name, reasons::COMPUTED_SUBCLASS, &[]);
            } else if is_open {
                self.unknown_member(from, holder, name, true);
            }
        }
        // The edges of a decorator or default leave its function, though the module runs them.
        for edge in &mut self.fragment.edges[first_edge..] {
            edge.metadata = flag("onImport", call.is_on_import && call.owner.is_some());
        }
    }

    fn node_called(&mut self, callee: Value<'e>) -> Option<NodeId> {
        match callee {
            Value::Instance(..) => self.method(callee, "__call__"),
            _ => self.evaluator.node_of(callee),
        }
    }

    fn method(&mut self, holder: Value<'e>, name: &str) -> Option<NodeId> {
        let found = self.evaluator.member(holder, name)?;
        let Expr::Function(id) = found.source.module[found.expr] else { return None };
        Some(self.program.node(found.source, found.source.module[id].declaration))
    }

    /// Whether a callee that is not known may be the repository's. A member of an instance may be a subclass's.
    fn may_be_own(&mut self, callee: Value<'e>) -> bool {
        match callee {
            Value::Member(holder, _) => {
                let holder = holder.get();
                holder.is_open()
                    || matches!(holder, Value::Instance(..) | Value::Class(..) | Value::Object("builtins.object"))
            }
            _ => callee.is_open(),
        }
    }

    /// Records the use of a member that was not found, if the repository has one that it could be.
    fn unknown_member(&mut self, from: NodeId, holder: ExprId, name: Str, is_called: bool) {
        let (repository, text) = (self.program.repository, self.source.text(name));
        match self.evaluator.value(self.source, holder) {
            // The library's method is meant, and the one that calls it is no candidate.
            Value::Super(..) => {}
            module @ Value::Module(_) if self.evaluator.binding_in(module, text).is_some() => {}
            Value::Module(_) if !text.starts_with("__") => self.unresolved(from, name, reasons::UNKNOWN_EXPORT, &[]),
            _ if repository.is_offered(offers::property(text))
                || is_called && repository.is_offered(offers::method(text)) =>
            {
                self.unresolved(from, name, "unknown-receiver", &[]);
            }
            _ => {}
        }
    }

    fn mention(&mut self, &Mention { expr, role, owner, position }: &Mention) {
        let (source, from) = (self.source, self.owner(owner));
        let text = if let Expr::Text(text) = source.module[expr] { Some(text) } else { None };
        match (role, text) {
            (Role::Code | Role::Text, Some(text)) => self.name_in_text(from, text, role, position),
            (Role::Fixture, Some(name)) => {
                let asker = source.module.functions.iter().position(|function| Some(function.declaration) == owner);
                self.fixture(from, asker.map(|place| FunctionId(place as u32)), name, position);
            }
            (Role::Fixture, None) => self.fragment.unresolved(from, "*", reasons::COMPUTED_FIXTURE, &[]),
            (Role::ModulePrefix, _) => {
                let start = text.map_or("", |text| source.text(text));
                self.fragment.unresolved(from, format!("{start}*"), reasons::COMPUTED_IMPORT, &[]);
            }
            (Role::Searched, _) => self.computed_member(from, expr),
            _ => self.name(from, expr, role, position),
        }
    }

    fn name(&mut self, from: NodeId, expr: ExprId, role: Role, at: Position) {
        let source = self.source;
        let mut meanings = self.evaluator.meanings(Binding::Expr(source, expr));
        if role == Role::Base {
            let base = self.evaluator.value(source, expr);
            for base in self.evaluator.options(base).into_iter().filter(|it| matches!(it, Value::Class(..))) {
                if let Some(to) = self.evaluator.node_of(base) {
                    self.fragment.edge(EdgeKind::Extends, from, to, at, Evidence::RESOLVED);
                }
            }
            meanings.retain(|meant| !matches!(meant, Meant::Definition(..)));
        } else if let (Expr::Attribute(holder, name), true) = (source.module[expr], meanings.is_empty()) {
            let value = self.evaluator.value(source, expr);
            if self.evaluator.options(value).into_iter().any(|option| self.may_be_own(option)) {
                self.unknown_member(from, holder, name, false);
            }
        }
        let evidence =
            if meanings.len() > 1 { Evidence::RESOLVED.with(Resolution::Partial) } else { Evidence::RESOLVED };
        // A module before a dot is only the way to one of its names.
        for meant in meanings.into_iter().filter(|meant| role != Role::Holder || !matches!(meant, Meant::Module(_))) {
            self.refer(from, meant, at, evidence);
        }
    }

    fn refer(&mut self, from: NodeId, meant: Meant, at: Position, evidence: Evidence) {
        let kind = if matches!(meant, Meant::Property(..)) { EdgeKind::Calls } else { EdgeKind::References };
        let to = self.node_meant(meant);
        if to != from {
            self.fragment.edge(kind, from, to, at, evidence);
        }
    }

    fn node_meant(&self, meant: Meant) -> NodeId {
        match meant {
            Meant::Module(file) => file.node(),
            Meant::Definition(file, it) | Meant::Property(file, it) | Meant::Variable(file, it) => {
                self.program.repository.node(file, it)
            }
        }
    }

    fn name_in_text(&mut self, from: NodeId, text: Str, role: Role, at: Position) {
        let Some((module, binding)) = self.evaluator.named_in_text(self.source, self.source.text(text)) else { return };
        let mut nodes: Vec<NodeId> =
            self.evaluator.meanings(binding).into_iter().map(|it| self.node_meant(it)).collect();
        if role == Role::Text {
            nodes.extend(nodes.is_empty().then(|| module.node()));
            return self.unresolved(from, text, "named-in-text", &nodes);
        }
        for to in nodes {
            self.fragment.edge(EdgeKind::References, from, to, at, Evidence::INFERRED);
        }
        // Whoever reads the name imports its module.
        if module != self.source.file {
            self.fragment.edge(EdgeKind::Imports, self.source.file.node(), module.node(), at, Evidence::INFERRED);
        }
    }

    fn computed_member(&mut self, from: NodeId, holder: ExprId) {
        let holder = if holder == ExprId::NONE {
            Value::Module(self.source.file)
        } else {
            self.evaluator.value(self.source, holder)
        };
        for holder in self.evaluator.options(holder) {
            let node = match holder {
                Value::Module(file) => Some(file.node()),
                Value::Class(class, it) | Value::Instance(class, it) => self.evaluator.node_of(Value::Class(class, it)),
                _ => None,
            };
            if let Some(node) = node {
                self.fragment.unresolved(from, "*", "computed-member", &[node]);
            }
        }
    }

    fn overrides(&mut self) {
        let source = self.source;
        for (id, class) in (0..).map(ClassId).zip(&source.module.classes) {
            let ancestors = &self.evaluator.lineage((source.file, id)).order.0[1..];
            for member in class.members.iter().filter(|member| !CONSTRUCTORS.contains(&source.text(member.name))) {
                if let Expr::Function(own) = source.module[member.value]
                    && let Some(found) =
                        ancestors.iter().find_map(|&it| self.evaluator.own_member(it, source.text(member.name)))
                    && let Expr::Function(other) = found.source.module[found.expr]
                {
                    let own = source.module[own].declaration;
                    let (from, to) = (
                        self.program.node(source, own),
                        self.program.node(found.source, found.source.module[other].declaration),
                    );
                    self.fragment.edge(
                        EdgeKind::Overrides,
                        from,
                        to,
                        source.facts[own].location.position(),
                        Evidence::RESOLVED,
                    );
                }
            }
        }
    }

    fn fixture_parameters(&mut self) {
        let module = self.source.module;
        for (id, function) in (0..).map(FunctionId).zip(&module.functions) {
            for parameter in &function.parameters {
                if let Some(at) = parameter.fixture_at {
                    self.fixture(self.owner(Some(function.declaration)), Some(id), parameter.name, at);
                }
            }
        }
    }

    fn fixture(&mut self, from: NodeId, asker: Option<FunctionId>, name: Str, at: Position) {
        let text = self.source.text(name);
        let found = self.evaluator.fixture(self.source, asker, text);
        match found.and_then(|(file, id)| self.program.source(file).map(|source| (source, id))) {
            Some((source, id)) => {
                let to = self.program.node(source, source.module[id].declaration);
                self.fragment.edge(EdgeKind::Calls, from, to, at, Evidence::RESOLVED);
            }
            None if self.program.repository.is_offered(offers::fixture(text)) => {
                self.unresolved(from, name, reasons::UNKNOWN_FIXTURE, &[])
            }
            None => {}
        }
    }

    fn owner(&self, declaration: Option<DeclarationId>) -> NodeId {
        self.program.repository.owner(self.source.file, declaration)
    }

    fn unresolved(&mut self, from: NodeId, name: Str, reason: &'static str, candidates: &[NodeId]) {
        let facts = self.facts;
        self.fragment.unresolved(from, &facts[name], reason, candidates);
    }
}

fn flag(name: &str, is_set: bool) -> Option<Box<Metadata>> {
    is_set.then(|| Metadata::from_iter([(name.to_owned(), true.into())]).into())
}

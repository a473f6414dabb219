//! Follows a change from class to class. The unit is the file, except that its [static methods](super::statics) count
//! each for itself.
//!
//! A call on an interface is not followed to the implementations. One of those runs only where something has made it,
//! and that either names it or is among the [containers](super::containers) and [names in text](super::named).

use std::{collections::BTreeSet, mem, sync::OnceLock};

use forge_records::{
    Adapter,
    graph::{Edge, EdgeKind, File, FileId, FileStatus, Node, SymbolKind},
    paths,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    containers::Containers,
    is_code,
    named::Named,
    statics::{Extent, Statics},
};
use crate::selection::{Affected, Guess, Scene, Tracer, Use, role, tokens, words::Names};

pub struct ClassTracer<'a> {
    scene: &'a Scene<'a>,
    /// The files that are affected as a whole.
    reached: FxHashSet<FileId>,
    /// For the others that are affected, the names of their static methods that are.
    methods: FxHashMap<FileId, BTreeSet<String>>,
    /// Each with what is newly affected in it.
    pending: Vec<(File<'a>, Extent)>,
    /// By a file, those with an unresolved call that could mean one of its static methods. Made when first needed.
    unsure_callers: OnceLock<FxHashMap<FileId, Vec<File<'a>>>>,
    containers: Containers<'a>,
    named: Named<'a>,
}

impl<'a> ClassTracer<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let (containers, named) = (Containers::new(scene), Named::new(scene));
        let (reached, methods, pending, unsure_callers) = Default::default();
        Self { scene, reached, methods, pending, unsure_callers, containers, named }
    }

    /// False if all that was affected already.
    fn note(&mut self, file: File<'a>, mut extent: Extent) -> bool {
        let is_new = match &mut extent {
            Extent::Whole => self.reached.insert(file.id),
            Extent::Methods(_) if self.reached.contains(&file.id) => false,
            Extent::Methods(names) => {
                let known = self.methods.entry(file.id).or_default();
                names.retain(|name| known.insert(name.clone()));
                !names.is_empty()
            }
        };
        if is_new {
            self.pending.push((file, extent));
        }
        is_new
    }

    /// The files that use this one and are not wholly affected yet, each with its edges into it.
    fn users(&self, file: File<'a>, extent: &Extent) -> Vec<(File<'a>, Vec<Edge<'a>>)> {
        let edges = file.nodes().flat_map(Node::incoming);
        let edges = edges.filter(|edge| !matches!(edge.kind(), EdgeKind::Contains | EdgeKind::Requests));
        let mut uses: Vec<_> = edges.filter_map(|edge| Some((edge.from().file()?, Some(edge)))).collect();
        if let Extent::Methods(_) = extent {
            let callers = self.unsure_callers.get_or_init(|| unsure_callers(self.scene)).get(&file.id);
            uses.extend(callers.into_iter().flatten().map(|&caller| (caller, None)));
        }
        uses.retain(|(user, _)| {
            user.id != file.id && !self.reached.contains(&user.id) && user.adapter() != Adapter::Docker
        });
        uses.sort_by_key(|(user, _)| user.id);
        let of_users = uses.chunk_by(|a, b| a.0.id == b.0.id);
        of_users.map(|uses| (uses[0].0, uses.iter().filter_map(|(_, edge)| *edge).collect())).collect()
    }
}

impl<'a> Tracer<'a> for ClassTracer<'a> {
    fn start(&mut self, file: File<'a>, before: Option<&str>) -> bool {
        let before = before.filter(|_| file.adapter() == Adapter::Java);
        let extent = match before.and_then(|before| Some((before, self.scene.text(file)?))) {
            Some((before, after)) if may_hide_code(before) || may_hide_code(after) => Extent::Whole,
            Some((before, after)) if is_same_code(before, after) => return false,
            Some((before, after)) if is_divisible(file) => Statics::read(after).changed_since(&Statics::read(before)),
            _ => Extent::Whole,
        };
        self.note(file, extent);
        true
    }

    fn follow(&mut self) -> Vec<Use<'a>> {
        let (scene, mut uses) = (self.scene, Vec::new());
        while !self.pending.is_empty() {
            let wave = mem::take(&mut self.pending);
            let users: Vec<_> =
                wave.par_iter().with_min_len(16).map(|(used, extent)| self.users(*used, extent)).collect();
            for ((used, extent), mut users) in wave.into_iter().zip(users) {
                users.retain(|(user, _)| !self.reached.contains(&user.id));
                let in_user = |(user, edges): (File<'a>, Vec<Edge>)| match &extent {
                    Extent::Whole => (user, extent_through_class(scene, user, &edges, used)),
                    Extent::Methods(names) => (user, extent_through_methods(scene, user, &edges, used, names)),
                };
                let users: Vec<_> = users.into_par_iter().with_min_len(32).map(in_user).collect();
                for (user, extent) in users {
                    if self.note(user, extent) {
                        uses.push(Use { user, used });
                    }
                }
            }
        }
        uses
    }

    fn guess(&mut self, affected: &[Affected<'a>]) -> Vec<Guess<'a>> {
        let mut guesses = self.named.users(affected, &self.reached);
        guesses.extend(self.containers.users(affected, &self.reached));
        for guess in guesses.iter().filter(|guess| is_code(guess.user.path())) {
            self.start(guess.user, None);
        }
        guesses
    }
}

/// What is affected in a file that has these edges into one that is wholly affected.
fn extent_through_class(scene: &Scene, user: File, edges: &[Edge], used: File) -> Extent {
    let is_import = |edge: &Edge| matches!(edge.kind(), EdgeKind::Imports | EdgeKind::TestFileDependsOn);
    let (imports, others): (Vec<Edge>, Vec<Edge>) = edges.iter().copied().partition(is_import);
    if others.is_empty() {
        let is_unused = imports.iter().all(|&import| is_for_comments(scene, user, import, used));
        return if is_unused { Extent::NONE } else { Extent::Whole };
    }
    if !others.iter().all(|edge| is_static_method(edge.from())) || !is_divisible(user) {
        return Extent::Whole;
    }
    let Some(text) = scene.text(user) else { return Extent::Whole };
    // A use that the map could not resolve still names a type, unless a member is imported by itself.
    let name = paths::stem(used.path());
    if text.lines().any(|line| line.contains("import static") && line.contains(name)) {
        return Extent::Whole;
    }
    let members = [SymbolKind::Method, SymbolKind::Field, SymbolKind::Constructor];
    let types = used.nodes().filter(|node| node.symbol_kind().is_some_and(|kind| !members.contains(&kind)));
    let names = types.map(Node::name).chain([name]).chain(others.iter().map(|edge| edge.from().name()));
    Statics::read(text).mentioning(names)
}

/// What is affected in a file that has these edges into one whose static methods of these names are.
fn extent_through_methods(scene: &Scene, user: File, edges: &[Edge], used: File, names: &BTreeSet<String>) -> Extent {
    // The methods can also be called by the name of a subclass.
    let inherits = edges.iter().any(|edge| matches!(edge.kind(), EdgeKind::Extends | EdgeKind::Implements));
    let is_read = user.adapter() == Adapter::Java && user.status() == FileStatus::Analyzed;
    if inherits || !is_read {
        return Extent::Whole;
    }
    let Some(text) = scene.text(user) else { return Extent::Whole };
    // Whoever is handed the class can call any of them.
    let literal = format!("{}.class", paths::stem(used.path()));
    if text.contains(&literal) {
        return Extent::Whole;
    }
    if !names.iter().any(|name| text.contains(name)) {
        return Extent::NONE;
    }
    match Statics::read(text).mentioning(names.iter().map(String::as_str)) {
        Extent::Methods(own) if !own.is_empty() && !is_divisible(user) => Extent::Whole,
        extent => extent,
    }
}

/// Whether a class is imported only so that a documentation comment can link to it.
fn is_for_comments(scene: &Scene, user: File, import: Edge, used: File) -> bool {
    let name = paths::stem(used.path());
    if Names::new([name]).found_in_code_of(user).next().is_some() {
        return false;
    }
    let line = || scene.text(user)?.lines().nth(import.position()?.line as usize - 1);
    line().is_some_and(|line| line.trim_end().ends_with(&format!(".{name};")) && !line.contains("static "))
}

/// A runner calls the static methods of a test without being told their names.
fn is_divisible(file: File) -> bool {
    file.adapter() == Adapter::Java && file.status() == FileStatus::Analyzed && !role::is_test_path(file.path())
}

fn is_static_method(node: Node) -> bool {
    node.symbol_kind() == Some(SymbolKind::Method) && node.signature().split(' ').any(|word| word == "static")
}

fn unsure_callers<'a>(scene: &Scene<'a>) -> FxHashMap<FileId, Vec<File<'a>>> {
    let mut callers: FxHashMap<FileId, Vec<File>> = FxHashMap::default();
    for call in scene.graph.unresolved() {
        for file in call.candidates().filter(|&node| is_static_method(node)).filter_map(Node::file) {
            callers.entry(file.id).or_default().extend(call.from().file());
        }
    }
    callers
}

fn is_same_code(before: &str, after: &str) -> bool {
    let tokens = |text| tokens::of_code(text).map(|(_, token)| token);
    tokens(before).eq(tokens(after))
}

/// Java reads an escape such as `\u000a` before it looks for the end of a comment.
fn may_hide_code(text: &str) -> bool {
    ["u000a", "u000A", "u000d", "u000D", "u002a", "u002A"].iter().any(|escape| text.contains(escape))
}

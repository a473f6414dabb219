//! Follows a change from class to class. The unit is the file.
//!
//! A call on an interface is not followed to the implementations. One of those runs only where something has made it,
//! and that either names it or is among the [containers](super::containers) and [names in text](super::named).

use std::mem;

use forge_records::{
    Adapter,
    graph::{Edge, EdgeKind, File, FileId, Node},
    paths,
};
use rustc_hash::FxHashSet;

use super::{containers::Containers, is_code, named::Named};
use crate::selection::{Affected, Guess, Scene, Tracer, Use, tokens, words::Names};

pub struct ClassTracer<'a> {
    scene: &'a Scene<'a>,
    reached: FxHashSet<FileId>,
    pending: Vec<File<'a>>,
    containers: Containers<'a>,
    named: Named<'a>,
}

impl<'a> ClassTracer<'a> {
    pub fn new(scene: &'a Scene<'a>) -> Self {
        let (containers, named) = (Containers::new(scene), Named::new(scene));
        Self { scene, reached: FxHashSet::default(), pending: Vec::new(), containers, named }
    }

    /// The files with an edge into this one that are not reached yet.
    fn new_users(&self, file: File<'a>) -> Vec<File<'a>> {
        let mut edges: Vec<(File, Edge)> = Vec::new();
        for edge in file.nodes().flat_map(Node::incoming) {
            if !matches!(edge.kind(), EdgeKind::Contains | EdgeKind::Requests)
                && let Some(user) = edge.from().file()
                && !self.reached.contains(&user.id)
                && user.adapter() != Adapter::Docker
            {
                edges.push((user, edge));
            }
        }
        edges.sort_by_key(|(user, _)| user.id);
        let is_import = |edge: Edge| matches!(edge.kind(), EdgeKind::Imports | EdgeKind::TestFileDependsOn);
        let is_use = |of_user: &&[(File, Edge)]| {
            !of_user.iter().all(|&(user, edge)| is_import(edge) && self.is_for_comments(user, edge, file))
        };
        edges.chunk_by(|a, b| a.0.id == b.0.id).filter(is_use).map(|of_user| of_user[0].0).collect()
    }

    /// Whether a class is imported only so that a documentation comment can link to it.
    fn is_for_comments(&self, user: File, import: Edge, used: File) -> bool {
        let name = paths::stem(used.path());
        if Names::new([name]).found_in_code_of(user).next().is_some() {
            return false;
        }
        let line = || self.scene.text(user)?.lines().nth(import.position()?.line as usize - 1);
        line().is_some_and(|line| line.trim_end().ends_with(&format!(".{name};")) && !line.contains("static "))
    }
}

impl<'a> Tracer<'a> for ClassTracer<'a> {
    fn start(&mut self, file: File<'a>, before: Option<&str>) -> bool {
        if let Some(before) = before.filter(|_| file.adapter() == Adapter::Java)
            && self.scene.text(file).is_some_and(|after| is_same_code(before, after))
        {
            return false;
        }
        if self.reached.insert(file.id) {
            self.pending.push(file);
        }
        true
    }

    fn follow(&mut self) -> Vec<Use<'a>> {
        let mut uses = Vec::new();
        while !self.pending.is_empty() {
            for used in mem::take(&mut self.pending) {
                for user in self.new_users(used) {
                    self.start(user, None);
                    uses.push(Use { user, used });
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

fn is_same_code(before: &str, after: &str) -> bool {
    let tokens = |text| tokens::of_code(text).map(|(_, token)| token);
    // Java reads an escape such as `\u000a` before it looks for the end of a comment.
    let may_hide_code =
        |text: &str| ["u000a", "u000A", "u000d", "u000D", "u002a", "u002A"].iter().any(|it| text.contains(it));
    tokens(before).eq(tokens(after)) && !may_hide_code(before) && !may_hide_code(after)
}

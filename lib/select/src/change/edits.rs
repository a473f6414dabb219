//! The declarations that a change adds, changes and removes in one file. Start at [`Edit::of`].

use std::hash::{Hash, Hasher};

use forge_parse::Facts;
use forge_records::{
    graph::{File, Location, Node, NodeKind, SymbolKind},
    text,
};
use forge_stacks::{format_of, selection::Family};
use rustc_hash::{FxHashMap, FxHasher};

pub struct Edit<'a> {
    pub added: Vec<Node<'a>>,
    /// Those whose own code differs, apart from that of their members, and from comments and layout.
    pub changed: Vec<Node<'a>>,
    pub removed: Vec<Removed>,
    /// Whether code outside every declaration differs, such as an import.
    pub has_changed_top: bool,
}

/// A declaration that only the former text has.
pub struct Removed {
    pub key: String,
    pub kind: NodeKind,
    pub symbol_kind: Option<SymbolKind>,
    pub location: Location,
    /// Whether the declaration around it is gone too.
    pub is_member_of_removed: bool,
}

/// One text of the file.
struct Version {
    facts: Facts,
    /// For each declaration, and last for the file itself, a digest of the tokens on the lines that it alone holds.
    digests: Vec<u64>,
}

impl<'a> Edit<'a> {
    /// A text is `None` where the file does not exist.
    pub fn of(path: &str, before: Option<&[u8]>, after: Option<(File<'a>, &str)>) -> Self {
        let old = Version::read(path, &text::decode(before.unwrap_or_default()), before.is_some());
        let new = Version::read(path, after.map_or("", |(_, text)| text), after.is_some());
        let (were, are) = (old.by_key(), new.by_key());
        let mut edit = Self {
            added: Vec::new(),
            changed: Vec::new(),
            removed: Vec::new(),
            has_changed_top: old.digests.last() != new.digests.last(),
        };
        // The file's own node comes first, and then those of its declarations.
        let nodes = after.into_iter().flat_map(|(file, _)| file.nodes().skip(1));
        for ((declaration, digest), node) in new.facts.declarations.iter().zip(&new.digests).zip(nodes) {
            match were.get(&new.facts[declaration.key]) {
                None => edit.added.push(node),
                Some(former) if former != digest => edit.changed.push(node),
                Some(_) => {}
            }
        }
        for declaration in old.facts.declarations.iter().filter(|it| !are.contains_key(&old.facts[it.key])) {
            let parent = declaration.parent.map(|parent| &old.facts[old.facts[parent].key]);
            edit.removed.push(Removed {
                key: old.facts[declaration.key].to_owned(),
                kind: declaration.kind,
                symbol_kind: declaration.symbol_kind,
                location: declaration.location,
                is_member_of_removed: parent.is_some_and(|parent| !are.contains_key(parent)),
            });
        }
        edit
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.added.iter().chain(&self.changed).copied()
    }

    /// Whether it may give a constant another value, as an edit inside a function cannot.
    pub fn may_change_constants(&self) -> bool {
        let kinds = self.changed.iter().map(|node| (node.kind(), node.symbol_kind()));
        kinds
            .chain(self.removed.iter().map(|it| (it.kind, it.symbol_kind)))
            .any(|(kind, symbol)| !is_code(kind, symbol))
    }
}

/// Whether a declaration of this kind is a body that runs.
pub fn is_code(kind: NodeKind, symbol_kind: Option<SymbolKind>) -> bool {
    kind == NodeKind::Test
        || matches!(symbol_kind, Some(SymbolKind::Function | SymbolKind::Method | SymbolKind::Constructor))
}

impl Version {
    fn read(path: &str, text: &str, exists: bool) -> Self {
        let mut facts = format_of(path).parse(text.as_bytes());
        if !exists {
            facts.declarations.clear();
        }
        let top = facts.declarations.len();
        // A parent comes before its children, so each line ends up with the innermost declarations that hold it.
        let mut owners: Vec<Vec<usize>> = vec![vec![top]; facts.lines as usize + 2];
        for (index, declaration) in facts.declarations.iter().enumerate() {
            let Location { start_line, end_line, .. } = declaration.location;
            let parent = declaration.parent.map_or(top, |parent| parent.index());
            let is_on_parent = |line| facts.declarations.get(parent).is_some_and(|it| it.location.line == line);
            for line in start_line..=end_line.min(facts.lines + 1) {
                owners[line as usize].retain(|&owner| owner != parent || is_on_parent(line));
                if owners[line as usize].len() < MOST_ON_A_LINE {
                    owners[line as usize].push(index);
                }
            }
        }
        let mut hashers = vec![FxHasher::default(); top + 1];
        for (line, token) in (Family::of_code(path).unwrap_or(&Family::PLAIN).tokens)(text) {
            for &owner in owners.get(line as usize).into_iter().flatten() {
                token.hash(&mut hashers[owner]);
            }
        }
        Self { facts, digests: hashers.iter().map(Hasher::finish).collect() }
    }

    fn by_key(&self) -> FxHashMap<&str, u64> {
        self.facts.declarations.iter().zip(&self.digests).map(|(it, &digest)| (&self.facts[it.key], digest)).collect()
    }
}

/// Each token is counted for every declaration on its line, so a generated line must not cost its square.
const MOST_ON_A_LINE: usize = 16;

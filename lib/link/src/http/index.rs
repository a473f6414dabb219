//! A tree of path patterns, so that finding those that fit a path costs the same among ten or ten thousand.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::url::{self, HOLES};

/// Each pattern is known by a number.
pub struct Index {
    /// The root is first.
    branches: Vec<Branch>,
}

#[derive(Default)]
struct Branch {
    literals: FxHashMap<String, usize>,
    /// Segments that mix text and variables, by their text with `*` for each variable.
    mixed: FxHashMap<String, usize>,
    variable: Option<usize>,
    /// The patterns that end here.
    ends: Vec<usize>,
    /// Those that take whatever follows.
    open_ends: Vec<usize>,
}

/// How closely a pattern fits. Less is closer.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Looseness {
    is_open: bool,
    literals: Reverse<u32>,
    mixed: Reverse<u32>,
}

impl Looseness {
    /// Whether the pattern would have fitted any path of this length.
    pub fn fits_anything(self) -> bool {
        self.literals.0 == 0
    }
}

impl Index {
    pub fn new() -> Self {
        Self { branches: vec![Branch::default()] }
    }

    /// In `pattern`, `{name}` and `*` stand for text within a segment, and `{*name}` and `**` for all the rest.
    pub fn insert(&mut self, pattern: &str, number: usize) {
        let mut at = 0;
        let mut segments = url::segments(pattern);
        while let Some(segment) = segments.next() {
            if url::is_wildcard(segment) {
                // What follows such a wildcard cannot be checked here, so the pattern is left out.
                return self.branches[at].open_ends.extend(segments.next().is_none().then_some(number));
            }
            let (new, branch) = (self.branches.len(), &mut self.branches[at]);
            at = *match url::open_template(segment).replace(HOLES, "*") {
                shape if shape == "*" => branch.variable.get_or_insert(new),
                shape if shape.contains('*') => branch.mixed.entry(shape).or_insert(new),
                literal => branch.literals.entry(literal).or_insert(new),
            };
            if at == new {
                self.branches.push(Branch::default());
            }
        }
        self.branches[at].ends.push(number);
    }

    /// The patterns that fit, by number. A segment with a hole fits only a variable.
    pub fn find(&self, segments: &[&str]) -> Vec<(usize, Looseness)> {
        let mut found = Vec::new();
        let mut pending = vec![(0, segments, Looseness::default())];
        while let Some((at, rest, looseness)) = pending.pop() {
            let branch = &self.branches[at];
            found.extend(branch.open_ends.iter().map(|&number| (number, Looseness { is_open: true, ..looseness })));
            let Some((&segment, rest)) = rest.split_first() else {
                found.extend(branch.ends.iter().map(|&number| (number, looseness)));
                continue;
            };
            let literal = Looseness { literals: Reverse(looseness.literals.0 + 1), ..looseness };
            let mixed = Looseness { mixed: Reverse(looseness.mixed.0 + 1), ..looseness };
            pending.extend(branch.literals.get(segment).map(|&next| (next, rest, literal)));
            pending.extend(branch.variable.map(|next| (next, rest, looseness)));
            pending.extend(
                branch.mixed.iter().filter(|(shape, _)| has_shape(segment, shape)).map(|it| (*it.1, rest, mixed)),
            );
        }
        found.sort_unstable();
        found
    }
}

fn has_shape(segment: &str, shape: &str) -> bool {
    let mut pieces = shape.split('*');
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back().unwrap_or_default());
    let middle = segment.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

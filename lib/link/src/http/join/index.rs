//! A tree of path patterns, so that finding those that fit a path costs the same among ten or ten thousand.

use rustc_hash::FxHashMap;

use crate::http::url::{self, HOLES};

/// Each pattern is known by a number.
pub struct Index {
    /// The root is first, and the root of the patterns that ignore case, which are in lower case, second.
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
    /// Those that have a wildcard here, each with the shapes of its segments after that.
    open_ends: Vec<(usize, Vec<String>)>,
}

/// A pattern that fits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub number: usize,
    /// Without any text, it would have fitted any path of this length.
    pub has_literal: bool,
    pub ends_in_wildcard: bool,
    /// Whether it has a wildcard that took no segment.
    pub is_wildcard_empty: bool,
}

const WILDCARD: &str = "**";

impl Index {
    pub fn new() -> Self {
        Self { branches: vec![Branch::default(), Branch::default()] }
    }

    /// In `pattern`, `{name}` and `*` stand for text within a segment, and `{*name}` and `**` for any segments.
    pub fn insert(&mut self, pattern: &str, number: usize, ignores_case: bool) {
        let shape = |segment| match url::open_template(segment).replace(HOLES, "*") {
            _ if url::is_wildcard(segment) => WILDCARD.to_owned(),
            // Two variables that touch, as in `{a}{b}`, are one here.
            shape if shape == WILDCARD => "*".to_owned(),
            shape if ignores_case => shape.to_lowercase(),
            shape => shape,
        };
        let mut at = usize::from(ignores_case);
        let mut shapes = url::segments(pattern).map(shape);
        while let Some(shape) = shapes.next() {
            let (new, branch) = (self.branches.len(), &mut self.branches[at]);
            at = *match shape {
                _ if shape == WILDCARD => return branch.open_ends.push((number, shapes.collect())),
                _ if shape == "*" => branch.variable.get_or_insert(new),
                _ if shape.contains('*') => branch.mixed.entry(shape).or_insert(new),
                literal => branch.literals.entry(literal).or_insert(new),
            };
            if at == new {
                self.branches.push(Branch::default());
            }
        }
        self.branches[at].ends.push(number);
    }

    /// The patterns that fit, by number. A segment with a hole fits only a variable.
    pub fn find(&self, segments: &[&str]) -> Vec<Hit> {
        let lowered: Vec<String> = segments.iter().map(|segment| segment.to_lowercase()).collect();
        let lowered: Vec<&str> = lowered.iter().map(String::as_str).collect();
        let mut found = Vec::new();
        let mut pending = vec![(0, segments, false), (1, &lowered, false)];
        while let Some((at, rest, has_literal)) = pending.pop() {
            let branch = &self.branches[at];
            for (number, tail) in branch.open_ends.iter().filter(|(_, tail)| ends_with(rest, tail)) {
                found.push(Hit {
                    number: *number,
                    has_literal: has_literal || tail.iter().any(|shape| !shape.contains('*')),
                    ends_in_wildcard: tail.last().is_none_or(|shape| shape == WILDCARD),
                    is_wildcard_empty: rest.len() <= tail.len(),
                });
            }
            let Some((&segment, rest)) = rest.split_first() else {
                let hit = |&number| Hit { number, has_literal, ends_in_wildcard: false, is_wildcard_empty: false };
                found.extend(branch.ends.iter().map(hit));
                continue;
            };
            pending.extend(branch.literals.get(segment).map(|&next| (next, rest, true)));
            pending.extend(branch.variable.map(|next| (next, rest, has_literal)));
            let mixed = branch.mixed.iter().filter(|(shape, _)| has_shape(segment, shape));
            pending.extend(mixed.map(|(_, &next)| (next, rest, has_literal)));
        }
        found.sort_unstable();
        found
    }

    /// Whether some text of a pattern would fit, if each hole had the right value.
    pub fn may_fit(&self, segments: &[&str]) -> bool {
        let mut pending = vec![(0, segments, false, false), (1, segments, false, false)];
        while let Some((at, rest, has_literal, is_filled)) = pending.pop() {
            let branch = &self.branches[at];
            let Some((&segment, rest)) = rest.split_first() else {
                if has_literal && is_filled && !branch.ends.is_empty() {
                    return true;
                }
                continue;
            };
            if segment.contains(HOLES) {
                let shape = segment.replace(HOLES, "*");
                let fitting = branch.literals.iter().filter(|(text, _)| has_shape(text, &shape));
                pending.extend(fitting.map(|(_, &next)| (next, rest, has_literal, true)));
            } else {
                let next = branch.literals.get(segment).or_else(|| branch.literals.get(&segment.to_lowercase()));
                pending.extend(next.map(|&next| (next, rest, true, is_filled)));
            }
            pending.extend(branch.variable.map(|next| (next, rest, has_literal, is_filled)));
        }
        false
    }
}

/// Whether the last segments have these shapes, among which there may be wildcards.
fn ends_with(segments: &[&str], shapes: &[String]) -> bool {
    // For each number of segments, whether the shapes so far can end after that many.
    let mut can_end = vec![true; segments.len() + 1];
    for shape in shapes {
        if shape == WILDCARD {
            let first = can_end.iter().position(|&it| it).unwrap_or(can_end.len());
            can_end[first..].fill(true);
            continue;
        }
        for (at, segment) in segments.iter().enumerate().rev() {
            can_end[at + 1] =
                can_end[at] && if shape.contains('*') { has_shape(segment, shape) } else { segment == shape };
        }
        can_end[0] = false;
    }
    can_end[segments.len()]
}

fn has_shape(segment: &str, shape: &str) -> bool {
    let mut pieces = shape.split('*');
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back().unwrap_or_default());
    let middle = segment.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

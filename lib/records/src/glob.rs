//! The glob dialect of manifests and scopes.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::FxHashSet;

use crate::{Error, Result};

/// One pattern can have many spellings, and compiling takes hundreds of times their size.
const MOST_SPELLED_BYTES: usize = 512 << 10;

/// Patterns that each match a whole path. `?` and `*` stay within a segment and `**` crosses segments.
/// Everything else is literal, brackets and braces too, because route files have them in their names.
#[derive(Clone, Debug, Default)]
pub struct Globs(GlobSet);

impl Globs {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let refuse = |cause: globset::Error| Error::input(format!("cannot use a pattern: {cause}"));
        let (mut set, mut bytes) = (GlobSetBuilder::new(), 0);
        for pattern in patterns {
            for spelling in spellings(pattern.as_ref()) {
                bytes += if has_wildcard(&spelling) { spelling.len() } else { 0 };
                if bytes > MOST_SPELLED_BYTES {
                    return Err(Error::input("cannot use the patterns: spelled out, they pass the limit of 512 KiB"));
                }
                let glob = GlobBuilder::new(&spelling).literal_separator(true).backslash_escape(true).build();
                set.add(glob.map_err(refuse)?);
            }
        }
        set.build().map(Self).map_err(refuse)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A directory matches a pattern that names it, or that covers all it holds with a final `**`.
    pub fn matches(&self, path: &str) -> bool {
        !self.is_empty() && self.0.is_match(path)
    }
}

pub fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// Whether some path, existing or not, matches both patterns.
pub fn overlap(first: &str, second: &str) -> bool {
    // Most pairs part ways before their first wildcard.
    let mut starts = first.bytes().zip(second.bytes()).take_while(|(a, b)| !b"*?".contains(a) && !b"*?".contains(b));
    if starts.any(|(a, b)| a != b) {
        return false;
    }
    let (first, second) = (steps(first), steps(second));
    let (mut pending, mut seen) = (vec![(0, 0)], FxHashSet::default());
    while let Some((i, j)) = pending.pop() {
        if (i, j) == (first.len(), second.len()) {
            return true;
        }
        if !seen.insert((i, j)) {
            continue;
        }
        let (a, b) = (first.get(i), second.get(j));
        pending.extend(a.into_iter().flat_map(|a| a.skips()).map(|skip| (i + skip, j)));
        pending.extend(b.into_iter().flat_map(|b| b.skips()).map(|skip| (i, j + skip)));
        if let (Some(a), Some(b)) = (a, b)
            && a.shares_a_character_with(*b)
        {
            pending.push((i + usize::from(!a.repeats()), j + usize::from(!b.repeats())));
        }
    }
    false
}

/// One state of the automaton that reads a path against a pattern.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Literal(char),
    One,
    Segment,
    Anything,
    /// Stands before a `**/` that fills its segment, which may also match nothing.
    OptionalDirectories,
}

impl Step {
    /// How far the automaton can move without reading.
    fn skips(self) -> &'static [usize] {
        match self {
            Self::Literal(_) | Self::One => &[],
            Self::Segment | Self::Anything => &[1],
            Self::OptionalDirectories => &[1, 3],
        }
    }

    fn repeats(self) -> bool {
        matches!(self, Self::Segment | Self::Anything)
    }

    fn shares_a_character_with(self, other: Self) -> bool {
        match (self, other) {
            (Self::OptionalDirectories, _) | (_, Self::OptionalDirectories) => false,
            (Self::Literal(a), Self::Literal(b)) => a == b,
            (Self::Literal('/'), wildcard) | (wildcard, Self::Literal('/')) => wildcard == Self::Anything,
            _ => true,
        }
    }
}

fn steps(pattern: &str) -> Vec<Step> {
    let (mut steps, mut rest) = (Vec::new(), pattern);
    while let Some(character) = rest.chars().next() {
        if rest.starts_with("**/") && matches!(steps.last(), None | Some(Step::Literal('/'))) {
            steps.push(Step::OptionalDirectories);
        }
        let (step, length) = match character {
            '*' if rest.starts_with("**") => (Step::Anything, 2),
            '*' => (Step::Segment, 1),
            '?' => (Step::One, 1),
            _ => (Step::Literal(character), character.len_utf8()),
        };
        steps.push(step);
        rest = &rest[length..];
    }
    steps
}

/// Spells a pattern in globset's dialect, where `**` must fill a segment.
fn spellings(pattern: &str) -> Vec<String> {
    const MOST: usize = 64;
    let segments: Vec<&str> = pattern.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    let mut spellings = vec![String::new()];
    for (index, segment) in segments.iter().enumerate() {
        let append = |spellings: &mut Vec<String>, text: &str| spellings.iter_mut().for_each(|s| s.push_str(text));
        if index > 0 {
            if *segment == "**" && index + 1 == segments.len() {
                // The directory itself, so that it is pruned as a whole.
                let directories = spellings.clone();
                append(&mut spellings, "/**");
                spellings.extend(directories);
                break;
            }
            append(&mut spellings, "/");
        }
        if *segment == "**" {
            append(&mut spellings, "**");
            continue;
        }
        for (index, piece) in segment.split("**").enumerate() {
            if index > 0 {
                let mut crossing = if spellings.len() < MOST { spellings.clone() } else { Vec::new() };
                append(&mut crossing, "*/**/*");
                append(&mut spellings, "*");
                spellings.extend(crossing);
            }
            let escaped: String = piece
                .trim_start_matches(if index > 0 { "*" } else { "/" })
                .chars()
                .flat_map(|c| matches!(c, '[' | ']' | '{' | '}' | '\\').then_some('\\').into_iter().chain([c]))
                .collect();
            append(&mut spellings, &escaped);
        }
    }
    spellings
}

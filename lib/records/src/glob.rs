//! The glob dialect of manifests and scopes.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::{Error, Result};

/// Patterns that each match a whole path. `?` and `*` stay within a segment and `**` crosses segments.
/// Everything else is literal, brackets and braces too, because route files have them in their names.
#[derive(Clone, Debug, Default)]
pub struct Globs(GlobSet);

impl Globs {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let refuse = |cause: globset::Error| Error::input(format!("cannot use a pattern: {cause}"));
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            for spelling in spellings(pattern.as_ref()) {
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

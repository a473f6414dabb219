//! The regular expressions that limit a route's variables, as in `{id:\d+}`. Start at [`Patterns::take_from`].

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::http::url::{self, HOLES};

/// What one route asks of the segments of a path, by their places.
pub struct Patterns {
    limits: Vec<(Place, Pattern)>,
    pub has_final_slash: bool,
}

/// A segment is counted from the end, since a test may leave out the start. One before a wildcard has no fixed
/// distance from the end.
enum Place {
    FromStart(usize),
    FromEnd(usize),
}

struct Pattern {
    /// For the whole segment.
    source: String,
    /// Most patterns never meet a literal segment, and are never compiled.
    compiled: OnceLock<Option<Regex>>,
}

impl Patterns {
    /// Takes the patterns out of a route's path, and tidies its slashes.
    pub fn take_from(path: &mut String) -> Self {
        let (mut patterns, has_final_slash) = (Vec::new(), path.ends_with('/'));
        if path.contains(':') {
            let segments = read(path);
            *path = segments.iter().flat_map(|segment| ["/", &segment.shown]).collect();
            let (count, wildcard) = (segments.len(), segments.iter().position(|it| url::is_wildcard(&it.shown)));
            for (index, Segment { source, .. }) in segments.into_iter().enumerate().filter(|(_, it)| it.is_limited) {
                let place =
                    if Some(index) < wildcard { Place::FromStart(index) } else { Place::FromEnd(count - index - 1) };
                patterns.push((place, Pattern { source, compiled: OnceLock::new() }));
            }
        }
        *path = url::join([&**path]);
        Self { limits: patterns, has_final_slash }
    }

    pub fn is_limited(&self) -> bool {
        !self.limits.is_empty()
    }

    /// Whether a pattern meets a segment with a hole.
    pub fn meet_hole(&self, segments: &[&str]) -> bool {
        self.limits.iter().any(|(place, _)| place.segment(segments).is_some_and(|segment| segment.contains(HOLES)))
    }

    /// Whether the segments of a path pass. One with a hole does. `None` if that depends on a pattern that cannot be
    /// read, such as one that looks ahead.
    pub fn admit(&self, segments: &[&str]) -> Option<bool> {
        let mut verdict = Some(true);
        for (place, pattern) in &self.limits {
            let Some(segment) = place.segment(segments).filter(|segment| !segment.contains(HOLES)) else { continue };
            match pattern.regex() {
                Some(regex) if !regex.is_match(segment.as_bytes()) => return Some(false),
                Some(_) => {}
                None => verdict = None,
            }
        }
        verdict
    }
}

impl Place {
    fn segment<'s>(&self, segments: &[&'s str]) -> Option<&'s str> {
        match *self {
            Self::FromStart(index) => segments.get(index).copied(),
            Self::FromEnd(index) => segments.iter().nth_back(index).copied(),
        }
    }
}

impl Pattern {
    fn regex(&self) -> Option<&Regex> {
        const LARGEST: usize = 1 << 16;
        // Routers mean ASCII by `\d` and `\w`.
        let compile =
            || RegexBuilder::new(&format!("^{}$", self.source)).unicode(false).size_limit(LARGEST).build().ok();
        self.compiled.get_or_init(|| (!self.source.contains(HOLES)).then(compile).flatten()).as_ref()
    }
}

#[derive(Default)]
struct Segment {
    /// With `{name}` for each variable.
    shown: String,
    source: String,
    is_limited: bool,
}

/// A pattern may hold slashes and braces of its own, and the colon in `${key:default}` starts none.
fn read(mut rest: &str) -> Vec<Segment> {
    let (mut segments, mut segment) = (Vec::new(), Segment::default());
    loop {
        let text;
        (text, rest) = rest.split_at(rest.find(['/', '{']).unwrap_or(rest.len()));
        segment.shown.push_str(text);
        segment.source.push_str(&regex::escape(text));
        if rest.starts_with('{') {
            let inside;
            (inside, rest) = url::bracketed(rest, ['{', '}']);
            match inside.split_once(':').filter(|_| !text.ends_with('$')) {
                Some((name, pattern)) => {
                    let pattern = pattern.trim_start_matches('^');
                    let pattern = pattern.strip_suffix('$').filter(|it| !it.ends_with('\\')).unwrap_or(pattern);
                    segment.shown.extend(["{", name, "}"]);
                    segment.source.extend(["(?:", pattern, ")"]);
                    segment.is_limited = true;
                }
                None => {
                    segment.shown.extend(["{", inside, "}"]);
                    segment.source.push_str(".*");
                }
            }
            continue;
        }
        let finished = std::mem::take(&mut segment);
        if !matches!(&*finished.shown, "" | ".") {
            segments.push(finished);
        }
        let Some(next) = rest.strip_prefix('/') else { return segments };
        rest = next;
    }
}

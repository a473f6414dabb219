//! Reads the stack traces that people paste into a task. Start at [`frame`].

use crate::STACKS;

/// What is particular to the failures that a stack's runtime prints.
pub struct Traces {
    /// Reads a line that is a frame in a syntax of the stack's own.
    pub(crate) own_frame: fn(&str) -> Option<Frame<'_>>,
    /// Whether a trace in that syntax ends with the frame that failed. Most start with it.
    pub(crate) ends_innermost: bool,
    /// What stands for the place of a frame that has none.
    pub(crate) placeless: &'static [&'static str],
    /// Whether a path is that of an installed library, or of the runtime.
    pub(crate) is_library: fn(&str) -> bool,
    /// The end of a file's path, from the function and the file that a frame names, where both are needed for it.
    pub(crate) qualified_path: fn(&str, &str) -> Option<String>,
    /// What the runtime says of any failure. Where one holds another, the longer comes first.
    pub(crate) stock_phrases: &'static [&'static str],
}

pub enum Frame<'a> {
    /// It is not in the repository's code.
    Foreign,
    /// The file's path ends with all of this one. Libraries have files of the same names, so less is not enough.
    Qualified { path: String, line: u32 },
    /// It is in a release of a package, which may be one that the repository builds. `package` ends with the name of that,
    /// and the path starts at its root.
    Installed { package: &'a str, path: &'a str, line: u32 },
    /// The path is one of another machine, a URL, or that of a bundle, which may keep the function's name.
    Located { path: &'a str, line: Option<u32>, function: &'a str },
}

impl Traces {
    pub(crate) const NONE: Self = Self {
        own_frame: |_| None,
        ends_innermost: false,
        placeless: &[],
        is_library: |_| false,
        qualified_path: |_, _| None,
        stock_phrases: &[],
    };
}

/// Reads a stack's own syntax, and those that many runtimes share: `at name (place:1:2)`, `at place:1:2` and
/// `name@place:1:2`. `None` for a line that is no frame.
pub fn frame(line: &str) -> Option<Frame<'_>> {
    if let Some(frame) = all().find_map(|traces| (traces.own_frame)(line)) {
        return Some(frame);
    }
    let (function, place) = match line.strip_prefix("at ").or_else(|| line.strip_prefix("❯ ")) {
        Some(rest) => match rest.split_once('(') {
            Some((function, place)) => (function, place.rsplit_once(')').map_or(place, |(place, _)| place)),
            None => rest.rsplit_once(' ').unwrap_or(("", rest)),
        },
        None => line.split_once('@').filter(|_| !line.contains(' '))?,
    };
    let (path, Some(line)) = split_line(place) else {
        return all().any(|traces| traces.placeless.contains(&place)).then_some(Frame::Foreign);
    };
    if is_library(path) {
        return Some(Frame::Foreign);
    }
    let function = function.trim().rsplit([' ', '/']).next().unwrap_or_default();
    Some(match all().find_map(|traces| (traces.qualified_path)(function, path)) {
        Some(path) => Frame::Qualified { path, line },
        None => Frame::Located { path, line: Some(line), function },
    })
}

/// Whether a line is a frame of a trace that ends with the frame that failed.
pub fn ends_innermost(line: &str) -> bool {
    all().any(|traces| traces.ends_innermost && (traces.own_frame)(line).is_some())
}

pub fn is_library(path: &str) -> bool {
    all().any(|traces| (traces.is_library)(path))
}

/// What runtimes and servers say of any failure.
pub fn stock_phrases() -> impl Iterator<Item = &'static str> {
    all().flat_map(|traces| traces.stock_phrases).copied().chain(["Internal Server Error"])
}

/// Splits `path:line`, `path:line:column` and `path#Lline`.
pub fn split_line(place: &str) -> (&str, Option<u32>) {
    fn last_number<'a>(text: &'a str, mark: &str) -> Option<(&'a str, Option<u32>)> {
        let (rest, number) = text.rsplit_once(mark)?;
        Some((rest, Some(number.parse().ok()?)))
    }
    match last_number(place, ":") {
        Some((rest, number)) => last_number(rest, ":").unwrap_or((rest, number)),
        None => last_number(place, "#L").unwrap_or((place, None)),
    }
}

fn all() -> impl Iterator<Item = &'static Traces> {
    STACKS.iter().map(|stack| &stack.traces)
}

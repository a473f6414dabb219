//! Repository paths: relative, with `/`, and the empty string for the root.

/// The directory that holds `path`.
pub fn parent(path: &str) -> &str {
    last(path, b'/').map_or("", |slash| &path[..slash])
}

pub fn file_name(path: &str) -> &str {
    last(path, b'/').map_or(path, |slash| &path[slash + 1..])
}

/// The file name without its last extension.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    last(name, b'.').map_or(name, |dot| &name[..dot])
}

/// What follows the last dot of the file name, or the empty string.
pub fn extension(path: &str) -> &str {
    let end = path.bytes().rposition(|byte| matches!(byte, b'.' | b'/'));
    end.and_then(|at| path[at..].strip_prefix('.')).unwrap_or_default()
}

/// These functions run many times for each file, and a search for a byte is quicker than one for a character.
#[inline]
fn last(text: &str, byte: u8) -> Option<usize> {
    memchr::memrchr(byte, text.as_bytes())
}

/// The directories above `path`, nearest first and the root last.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(parent(path)), |directory| (!directory.is_empty()).then(|| parent(directory)))
}

/// The path of `name` in `directory`, with nothing resolved.
pub fn child(directory: &str, name: &str) -> String {
    if directory.is_empty() { name.to_owned() } else { [directory, "/", name].concat() }
}

/// A path of a repository from the root of its system, in which it is the `directory`. The path may be empty or `.`.
pub fn below(directory: &str, path: &str) -> String {
    join(directory, path).unwrap_or_else(|| child(directory, path))
}

/// Follows `relative` from `directory`, resolving `.` and `..`. `None` if that leaves the repository.
pub fn join(directory: &str, relative: &str) -> Option<String> {
    let mut segments = Vec::new();
    for segment in directory.split('/').chain(relative.split('/')) {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop()?,
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/"))
}

/// The part of `path` below `directory`, or the empty string if they are equal.
pub fn within<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if directory.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// How many of their first segments two paths share.
pub fn nearness(one: &str, other: &str) -> usize {
    one.split('/').zip(other.split('/')).take_while(|(own, theirs)| own == theirs).count()
}

/// Whether a directory is, or lies in, one that by convention holds the input of tests or a template of a project.
pub fn is_test_data(directory: &str) -> bool {
    directory.split('/').any(|name| matches!(name, "fixtures" | "__fixtures__" | "testdata" | "archetype-resources"))
        || ["/src/test/", "/src/it/"].iter().any(|known| format!("/{directory}/").contains(known))
        || ancestors(directory).any(is_further_suite)
}

/// Whether a directory is named as Gradle's further suites are, such as `src/intTest`.
fn is_further_suite(directory: &str) -> bool {
    let name = file_name(directory);
    name.ends_with("Test")
        && name.starts_with(char::is_lowercase)
        && !name.contains('.')
        && file_name(parent(directory)) == "src"
}

//! The `${name}` placeholders of Spring, Maven, Compose and Dockerfiles.

/// Replaces each `${…}` by what `value_of` makes of the text between its braces, which may hold further
/// placeholders. One for which it has no value stays as it is.
pub fn replace(text: &str, mut value_of: impl FnMut(&str) -> Option<String>) -> String {
    /// Values that each name the one before several times grow exponentially.
    const LONGEST: usize = 4096;
    let mut result = String::new();
    let mut rest = text;
    while let Some(start) = rest.find("${")
        && let Some(length) = length_of_placeholder(&rest[start..])
    {
        let placeholder = &rest[start..start + length];
        let value = value_of(&placeholder[2..length - 1]).filter(|value| result.len() + value.len() < LONGEST);
        result.push_str(&rest[..start]);
        result.push_str(value.as_deref().unwrap_or(placeholder));
        rest = &rest[start + length..];
    }
    result + rest
}

/// Callers recurse into what a placeholder holds, which the bound on its length keeps shallow.
fn length_of_placeholder(text: &str) -> Option<usize> {
    const LONGEST: usize = 400;
    let mut depth = 0;
    let end = text.bytes().take(LONGEST).position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        byte == b'}' && depth == 0
    });
    Some(end? + 1)
}

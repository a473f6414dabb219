//! The line with which a model passes on a lesson. Start at [`read`].

use forge_records::{text::printable_line, values::RelativePath};
use forge_roles::Lesson;

const MARK: &str = "Lesson:";

/// In characters.
const LONGEST: usize = 300;

/// What each role is told of lessons.
pub const INVITATION: &str = r#"
# A lesson, if there is one

Usually there is none. If you learned something about this repository that would save later work on other tasks, put one
line of this shape in your answer, before any closing JSON, with a text of at most 300 characters:

Lesson: {"kind": "verify" or "trap" or "finding", "text": WHAT TO KNOW, "path": THE FILE OR DIRECTORY THAT IT IS ABOUT, or null}

`verify` is how to test a change, `trap` is what goes wrong unless one knows of it, and `finding` is a kind of defect that
work here tends to have.
"#;

/// The last lesson of an answer. One that is too long, or about a path outside the repository, is none.
pub fn read(answer: &str) -> Option<Lesson> {
    let Lesson { kind, text, path } = answer.lines().rev().find_map(parse)?;
    let text = printable_line(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
    let path = path.filter(|path| !path.is_empty());
    if text.is_empty() || text.chars().count() > LONGEST || !path.as_deref().is_none_or(RelativePath::is_valid) {
        return None;
    }
    Some(Lesson { kind, text, path })
}

/// The answer less its lessons, so that one in the wrong place does not hide a closing JSON.
pub fn without_lessons(answer: &str) -> String {
    answer.split_inclusive('\n').filter(|line| parse(line).is_none()).collect()
}

fn parse(line: &str) -> Option<Lesson> {
    serde_json::from_str(line.trim().strip_prefix(MARK)?).ok()
}

//! Runs oxc over a piece of text. oxc gives up at most syntax errors, so the broken part is blanked and the rest is
//! parsed again, at the same offsets.

use std::{cell::RefCell, ops::Range};

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{Scoping, SemanticBuilder};
use oxc_span::SourceType;

use super::nesting;

const MOST_REPAIRS: usize = 8;

thread_local! {
    static ALLOCATOR: RefCell<Allocator> = RefCell::default();
}

pub enum Fault {
    TooDeep,
    /// With the offset of the first error.
    Syntax(usize),
}

/// Hands `read` as much of the program as can be parsed, if there is any. `read` must not parse in its turn.
pub fn parse(text: &str, source_type: SourceType, read: impl FnOnce(&Program, Scoping)) -> Result<(), Fault> {
    if nesting::is_too_deep(text) {
        return Err(Fault::TooDeep);
    }
    let options = ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..Default::default() };
    ALLOCATOR.with_borrow_mut(|allocator| {
        let (mut repaired, mut first_error) = (None::<String>, None);
        for attempt in 0..=MOST_REPAIRS {
            allocator.reset();
            let source = repaired.as_deref().unwrap_or(text);
            let parsed = Parser::new(allocator, source, source_type).with_options(options).parse();
            let mut errors =
                parsed.diagnostics.errors().map(|it| it.labels.first().map_or(0, |it| it.offset() as usize));
            let error = if parsed.panicked { errors.last().or(Some(0)) } else { errors.next() };
            first_error = first_error.or(error);
            let (true, Some(error)) = (parsed.panicked, error) else {
                read(&parsed.program, SemanticBuilder::new().build(&parsed.program).semantic.into_scoping());
                break;
            };
            if error >= source.trim_end().len() && attempt < MOST_REPAIRS / 2 {
                // Something was left open, most likely a block.
                repaired.get_or_insert_with(|| text.to_owned()).push_str("\n}");
                continue;
            }
            let broken = broken_part(source, error, attempt % 2 == 0);
            let blank: String =
                source[broken.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
            repaired.get_or_insert_with(|| text.to_owned()).replace_range(broken, &blank);
        }
        first_error.map_or(Ok(()), |offset| Err(Fault::Syntax(offset)))
    })
}

/// The line of an error or, where that cannot help, the statement around it that starts at the margin.
fn broken_part(text: &str, error: usize, try_line: bool) -> Range<usize> {
    let error = text.floor_char_boundary(error.min(text.trim_end().len().saturating_sub(1)));
    let line_start = text[..error].rfind('\n').map_or(0, |at| at + 1);
    let line = line_start..text[error..].find('\n').map_or(text.len(), |at| error + at);
    let count = |bracket| text[line.clone()].matches(bracket).count();
    let starts_statement = |&at: &usize| text[at..].starts_with(|first: char| first.is_alphabetic() || first == '@');
    if try_line && count('{') == count('}') && !starts_statement(&error) {
        return line;
    }
    let starts = || text.match_indices('\n').map(|(at, _)| at + 1).filter(starts_statement);
    // An error at the very start of a statement means that the one before was left open.
    let start = starts().take_while(|&at| at < error).last().unwrap_or(0);
    start..starts().find(|&at| at > start).unwrap_or(text.len())
}

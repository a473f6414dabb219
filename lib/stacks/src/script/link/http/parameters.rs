//! The `params` of a request, which some wrappers add to its path when they are a text. Start at [`appended`].

use forge_link::http::{Hook, Url, UrlPart};

use super::urls;
use crate::script::link::{Evaluator, Value};

/// What a hook is read as that adds `params` to the URL. Each call turns it into what that call's own become.
pub const APPENDS: Hook = Hook::Appends(Url::new());

/// The endings that a request may get. No client takes its parameters as a text, so those that are one are there for the
/// path, whether or not a hook is known to put them there.
pub fn appended<'a>(
    evaluator: &mut Evaluator<'_, 'a>,
    configuration: Value<'a>,
    is_known_to_append: bool,
) -> Vec<Hook> {
    let (mut end, mut hooks) = match evaluator.text_parameters(configuration) {
        Some(text) => (urls::fold(evaluator, text), Vec::new()),
        None if !is_known_to_append => return Vec::new(),
        None if may_be_text(evaluator, configuration) => (Url::new(), vec![APPENDS]),
        None => return vec![APPENDS],
    };
    if !matches!(end.first(), Some(UrlPart::Text(_))) {
        end.splice(..end.len().min(1), [UrlPart::Unknown]);
    }
    hooks.push(Hook::Appends([&[UrlPart::Text("/".to_owned())], &end[..]].concat()));
    hooks.push(Hook::Appends(end));
    hooks
}

/// Whether `params` have no known type, and not the name of a query.
fn may_be_text<'a>(evaluator: &mut Evaluator<'_, 'a>, configuration: Value<'a>) -> bool {
    let Some((scope, member)) = evaluator.literal_members(configuration, Some("params")).pop() else { return false };
    let name = urls::callee_name(evaluator, scope, member.value).to_ascii_lowercase();
    evaluator.constant(scope, member.value) == Value::Unknown
        && !["param", "query", "data", "form", "filter", "values", "option"].iter().any(|word| name.contains(word))
}

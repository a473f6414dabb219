//! Reads the JSON with which a reviewer ends. Start at [`read`].

use forge_dataset::vocabulary::{Finding, Severity, Verdict};
use forge_records::digest::Hash;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Conclusion {
    verdict: Verdict,
    findings: Vec<Remark>,
    token: Option<Value>,
}

/// A finding as models write it. A slip in its grade or place must not lose the review.
#[derive(Deserialize)]
struct Remark {
    severity: Option<Value>,
    confirmed: Option<bool>,
    path: Option<String>,
    line: Option<Value>,
    text: String,
}

/// The verdict and findings of an `answer` to `material`, which is all that the reviewer was shown of the work.
///
/// JSON that stands in the material may be a quotation, so it counts only with the material's [`token`].
pub fn read(answer: &str, material: &str) -> (Verdict, Vec<Finding>) {
    let answer = answer.trim_end_matches(|c: char| c.is_whitespace() || c == '`');
    let mut endings = answer.rmatch_indices('{').map(|(start, _)| &answer[start..]);
    let last = endings.find_map(|json| Some((json, serde_json::from_str::<Conclusion>(json).ok()?)));
    let is_own = |(json, conclusion): &(&str, Conclusion)| {
        token(material).is_none_or(|token| conclusion.token == Some(token.into()))
            || !letters(material).contains(&letters(json))
    };
    match last.filter(is_own) {
        Some((_, conclusion)) => (conclusion.verdict, conclusion.findings.into_iter().map(Remark::finding).collect()),
        None => (Verdict::Unknown, Vec::new()),
    }
}

/// A word for the reviewer to repeat, if the material could hold a verdict. No text can hold its own hash.
pub fn token(material: &str) -> Option<String> {
    material.contains("verdict").then(|| format!("t{}", &Hash::of(material.as_bytes()).to_string()[..16]))
}

/// Whether findings are all known to be milder than the `threshold`. A failure that gives no reason is not.
pub fn are_tolerable(findings: &[Finding], threshold: Severity) -> bool {
    let mut confirmed = findings.iter().filter(|finding| finding.confirmed);
    !findings.is_empty() && confirmed.all(|finding| finding.severity.is_some_and(|severity| severity > threshold))
}

/// What is left of a text when its layout, its quoting and the marks of a diff are gone.
fn letters(text: &str) -> String {
    let text = ["\\n", "\\r", "\\t"].iter().fold(text.to_owned(), |text, escape| text.replace(escape, ""));
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Remark {
    fn finding(self) -> Finding {
        Finding {
            severity: self.severity.and_then(|severity| Severity::deserialize(severity).ok()),
            // Left out, it must not let a grave finding under a threshold.
            confirmed: self.confirmed.unwrap_or(true),
            path: self.path,
            line: self.line.and_then(|line| u32::deserialize(line).ok()),
            text: self.text,
        }
    }
}

//! Reads the JSON with which a reviewer ends. Start at [`read`].

use forge_records::digest::Hash;
use forge_roles::{Finding, Severity, Verdict};
use serde::Deserialize;
use serde_json::Value;

/// How many objects from the end are tried as the conclusion. Each try may read all that follows it.
const MOST_OBJECTS: usize = 1000;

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
    let starts = answer.rmatch_indices('{').map(|(start, _)| answer.split_at(start));
    let mut starts = starts.filter(|(_, json)| json[1..].trim_start().starts_with('"')).take(MOST_OBJECTS);
    let last = starts.find_map(|(before, json)| Some((before, json, serde_json::from_str::<Conclusion>(json).ok()?)));
    let Some((before, json, conclusion)) = last else { return (Verdict::Unknown, Vec::new()) };
    // An answer that was cut short can end with an object that is only a part of a larger one.
    let is_part = ["[", "},", "\":"].iter().any(|mark| before.trim_end().ends_with(mark));
    let is_signed = token(material).is_some_and(|token| conclusion.token == Some(token.into()));
    if is_part || (!is_signed && letters(material).contains(&letters(json))) {
        return (Verdict::Unknown, Vec::new());
    }
    (conclusion.verdict, conclusion.findings.into_iter().map(Remark::finding).collect())
}

/// A word for the reviewer to repeat, if the material could hold a verdict. No text can hold its own hash.
pub fn token(material: &str) -> Option<String> {
    material.contains("verdict").then(|| format!("t{}", &Hash::of(material.as_bytes()).to_string()[..16]))
}

/// Whether a failure's findings are known to be milder than the `threshold`. The confirmed ones are its reason, or all
/// of them if none is confirmed. A failure that gives no reason is not.
pub fn are_tolerable(findings: &[Finding], threshold: Severity) -> bool {
    let has_confirmed = findings.iter().any(|finding| finding.confirmed);
    let mut reasons = findings.iter().filter(|finding| finding.confirmed || !has_confirmed);
    !findings.is_empty() && reasons.all(|finding| finding.severity.is_some_and(|severity| severity > threshold))
}

/// The grade of a confirmed finding that no pass can stand with: a P0, or a P1 unless the `threshold` lets that by.
pub fn gravest(findings: &[Finding], threshold: Option<Severity>) -> Option<Severity> {
    let mildest = threshold.map_or(Severity::P1, |threshold| threshold.min(Severity::P1));
    findings.iter().filter(|it| it.confirmed).filter_map(|it| it.severity).min().filter(|it| *it <= mildest)
}

/// What is left of a text when its layout, its quoting and the marks of a diff are gone.
fn letters(text: &str) -> String {
    let text = ["\\n", "\\r", "\\t"].iter().fold(text.to_owned(), |text, escape| text.replace(escape, ""));
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Remark {
    fn finding(self) -> Finding {
        Finding {
            severity: self.severity.and_then(|severity| severity.as_str()?.trim().to_uppercase().parse().ok()),
            // Left out, it must not let a grave finding under a threshold.
            confirmed: self.confirmed.unwrap_or(true),
            path: self.path,
            line: self.line.and_then(|line| u32::deserialize(line).ok()),
            text: self.text,
        }
    }
}

//! The results of single tests, from what `go test -json` prints. Start at [`add_report`].

use std::collections::BTreeSet;

use serde::Deserialize;

use super::junit::{Status, Tests};

/// The end of the name of such a report.
pub const SUFFIX: &str = ".gotest";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(default)]
    package: String,
    /// Empty for an event of the whole package.
    #[serde(default)]
    test: String,
}

/// A test's package stands for its class. Fails with the reason if an event is cut off.
pub fn add_report(tests: &mut Tests, text: &str) -> Result<(), String> {
    let mut running = BTreeSet::new();
    // Before Go 1.24, a package that does not compile is reported in plain text.
    for line in text.lines().filter(|line| line.starts_with('{')) {
        let Event { action, package, test } = serde_json::from_str(line).map_err(|cause| cause.to_string())?;
        let status = match &*action {
            _ if test.is_empty() => continue,
            "pass" => Status::Passed,
            "skip" => Status::Skipped,
            "fail" => Status::Failed,
            "run" => {
                running.insert((package, test));
                continue;
            }
            _ => continue,
        };
        tests.add(&package, &test, status);
        running.remove(&(package, test));
    }
    // These ran out of time, or their program ended.
    for (package, test) in running {
        tests.add(&package, &test, Status::Failed);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Status, Tests, add_report};

    #[test]
    fn a_test_that_never_ends_has_failed() {
        let report = r#"FAIL shop/broken [build failed]
{"ImportPath":"shop/broken","Action":"build-fail"}
{"Action":"run","Package":"shop","Test":"TestA"}
{"Action":"output","Package":"shop","Test":"TestA","Output":"--- FAIL"}
{"Action":"skip","Package":"shop","Test":"TestA/slow"}
{"Action":"pass","Package":"shop","Test":"TestA"}
{"Action":"run","Package":"shop","Test":"TestB"}
{"Action":"fail","Package":"shop"}"#;
        let mut tests = Tests::default();
        add_report(&mut tests, report).unwrap();
        let expected =
            [("shop::TestA", Status::Passed), ("shop::TestA/slow", Status::Skipped), ("shop::TestB", Status::Failed)];
        assert_eq!(tests.all().collect::<Vec<_>>(), expected);
        assert!(add_report(&mut tests, &report[..report.len() - 1]).is_err());
    }
}

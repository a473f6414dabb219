//! The results of single tests, from JUnit XML. Start at [`Tests::add_report`].

use std::collections::BTreeMap;

use roxmltree::Document;

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Failed,
    Skipped,
    /// It passed only when its runner tried it again.
    Flaky,
    Passed,
}

/// By `CLASSNAME::NAME`. Tests that share both have the worst of their results.
#[derive(Debug, Default, PartialEq)]
pub struct Tests(BTreeMap<String, Test>);

#[derive(Debug, PartialEq)]
struct Test {
    name: String,
    status: Status,
}

impl Tests {
    /// Fails with the reason if the text is not a whole report.
    pub fn add_report(&mut self, text: &str) -> Result<(), String> {
        // Runners copy what a test prints, colours included, though XML allows no such character.
        let text = text.replace(|character: char| character < ' ' && !character.is_ascii_whitespace(), "\u{fffd}");
        let document = Document::parse(&text).map_err(|cause| cause.to_string())?;
        if !matches!(document.root_element().tag_name().name(), "testsuite" | "testsuites") {
            return Err("it holds no test suite".to_owned());
        }
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let statuses = case.children().map(|child| match child.tag_name().name() {
                "failure" | "error" => Status::Failed,
                "skipped" => Status::Skipped,
                "flakyFailure" | "flakyError" => Status::Flaky,
                _ => Status::Passed,
            });
            let status = statuses.min().unwrap_or(Status::Passed);
            let [class, name] = ["classname", "name"].map(|it| case.attribute(it).unwrap_or_default());
            self.add(class, name, status);
        }
        Ok(())
    }

    pub fn add(&mut self, class: &str, name: &str, status: Status) {
        let test = self.0.entry(format!("{class}::{name}")).or_insert(Test { name: name.to_owned(), status });
        test.status = test.status.min(status);
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, Status)> {
        self.0.iter().map(|(id, test)| (id.as_str(), test.status))
    }

    /// The result of the test with exactly this id.
    pub fn get(&self, id: &str) -> Option<Status> {
        self.0.get(id).map(|test| test.status)
    }

    /// The worst result among the tests that an oracle's name stands for. `None` if no such test ran.
    pub fn named(&self, wanted: &str) -> Option<Status> {
        if let Some(status) = self.get(wanted) {
            return Some(status);
        }
        // SWE-bench cuts the name of a test at the first space in its parameters.
        let is_cut = wanted.matches('[').count() > wanted.matches(']').count();
        let found = self.0.iter().filter(|(id, test)| test.name == wanted || (is_cut && id.starts_with(wanted)));
        found.map(|(_, test)| test.status).min()
    }
}

#[cfg(test)]
mod tests {
    use super::{Status, Tests};

    const REPORT: &str = "<?xml version='1.0'?><testsuites><testsuite>
        <testcase classname='a' name='adds &gt; 1'><system-out>\u{1b}[31m<![CDATA[<failure/>]]></system-out></testcase>
        <testcase classname='a' name='twice'/><testcase classname='a' name='twice'><error/></testcase>
        <testcase classname='a' name='shared'/><testcase classname='b' name='shared'><skipped/></testcase>
        <testcase classname='b' name='retried'><flakyFailure/></testcase>
        <testcase classname='b' name='each[x y]'/></testsuite></testsuites>";

    #[test]
    fn a_name_has_the_worst_result_of_its_tests() {
        let mut tests = Tests::default();
        tests.add_report(REPORT).unwrap();
        let rows = [
            ("a::adds > 1", Some(Status::Passed)),
            ("adds > 1", Some(Status::Passed)),
            ("a::twice", Some(Status::Failed)),
            ("a::shared", Some(Status::Passed)),
            ("shared", Some(Status::Skipped)),
            ("b::retried", Some(Status::Flaky)),
            ("b::each[x", Some(Status::Passed)),
            ("b::each", None),
        ];
        for (name, status) in rows {
            assert_eq!(tests.named(name), status, "{name}");
        }
    }

    #[test]
    fn a_report_that_is_cut_anywhere_is_refused() {
        for end in 0..REPORT.len() {
            assert!(Tests::default().add_report(&REPORT[..end]).is_err(), "{end}");
        }
    }
}

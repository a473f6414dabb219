//! SWE-bench's task instances, read as cases. Start at [`cases`].

use forge_pack::cases::{Case, Oracle, TestNames};
use forge_records::{
    Error, Result,
    typed::{Check, Document},
    values::{RelativePath, Word},
};
use serde::{Deserialize, de::IgnoredAny};

use super::Origin;
use crate::{
    bench::{baseline::commit_named, grading::in_case, oracle::judges_the_work},
    git::fields,
};

/// The fields that forge uses. Instances have others, which differ between the data sets.
#[derive(Deserialize)]
struct Instance {
    instance_id: String,
    base_commit: String,
    problem_statement: String,
    /// The real fix.
    #[serde(default)]
    patch: String,
    test_patch: String,
    #[serde(rename = "FAIL_TO_PASS")]
    fail_to_pass: Names,
    #[serde(rename = "PASS_TO_PASS")]
    pass_to_pass: Names,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a list of names, or the JSON text of one")]
enum Names {
    List(Vec<String>),
    Text(String),
}

pub fn holds_instances(document: &Document) -> bool {
    #[derive(Deserialize)]
    struct Shape {
        instance_id: Option<IgnoredAny>,
    }
    let first = document.pieces().ok().and_then(|pieces| pieces.first().copied());
    first.and_then(|piece| serde_json::from_str::<Shape>(piece.get()).ok()).is_some_and(|it| it.instance_id.is_some())
}

pub fn cases(origin: &Origin, document: &Document) -> Result<Vec<Case>> {
    let pieces = document.pieces()?;
    Case::require_count(document.name(), pieces.len())?;
    let mut cases = Vec::<Case>::new();
    for piece in pieces {
        let instance: Instance = document.decode_unchecked(piece.get())?;
        let case = instance.to_case(origin).map_err(|error| in_case(&instance.instance_id, error))?;
        document.check(piece.get(), |problems| {
            case.check(problems);
            problems.require("instance_id", cases.iter().all(|other| other.id != case.id), "repeats an earlier one");
        })?;
        cases.push(case);
    }
    Ok(cases)
}

impl Instance {
    fn to_case(&self, origin: &Origin) -> Result<Case> {
        let git = origin.git();
        let base = commit_named(&git, origin.root, &self.base_commit)?;
        if !self.patch.is_empty()
            && !origin.applies(&self.patch, &base, &[])?
            && origin.applies(&self.patch, &base, &["--reverse"])?
        {
            return Err(Error::input("its fix is already in its base"));
        }
        let Some(oracle) = origin.choice.oracle(&git, &base, &paths_in(origin, &self.test_patch)?)? else {
            return Err(Error::input("no runner is known for its tests; give --test-command"));
        };
        let fixed: Vec<RelativePath> = paths_in(origin, &self.patch)?.into_iter().map(RelativePath).collect();
        let editable: Vec<_> = fixed.iter().filter(|path| judges_the_work(path)).cloned().collect();
        let oracle = Oracle {
            patch: Some(self.test_patch.clone()),
            fail_to_pass: Some(self.fail_to_pass.as_in_junit("FAIL_TO_PASS")?),
            pass_to_pass: Some(self.pass_to_pass.as_in_junit("PASS_TO_PASS")?),
            editable: if editable.is_empty() { None } else { Some(editable.into_iter().collect()) },
            ..oracle
        };
        let case =
            Case::new(Word(self.instance_id.clone()), self.problem_statement.clone(), fixed.into_iter().collect());
        Ok(Case { base: Some(Word(base)), oracle: Some(oracle), ..case })
    }
}

/// The files that a patch adds or edits.
fn paths_in(origin: &Origin, patch: &str) -> Result<Vec<String>> {
    if patch.is_empty() {
        return Ok(Vec::new());
    }
    let counts = origin.git().command(&["apply", "--numstat", "-z"]).input(patch).bytes()?;
    let mut paths = Vec::new();
    for line in fields(&counts).map(String::from_utf8_lossy) {
        // A line is "ADDED REMOVED PATH".
        let Some(path) = line.splitn(3, '\t').nth(2) else { continue };
        if !patch.contains(&format!("\n--- a/{path}\n+++ /dev/null\n")) {
            paths.push(path.to_owned());
        }
    }
    Ok(paths)
}

impl Names {
    fn as_in_junit(&self, field: &str) -> Result<TestNames> {
        let names = match self {
            Self::List(names) => names.clone(),
            Self::Text(text) => serde_json::from_str(text)
                .map_err(|cause| Error::input(format!("{field} is not the JSON text of a list of names: {cause}")))?,
        };
        Ok(names.iter().map(|name| Word(junit_name(name))).collect())
    }
}

/// SWE-bench names a test as its runner's log does. A name of no known form is left as it is.
fn junit_name(name: &str) -> String {
    // pytest: `tests/test_cart.py::TestTotal::test_empty[a::b]`.
    let (address, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
    if let Some((file, rest)) = address.split_once(".py::") {
        let module = file.replace('/', ".");
        return match rest.rsplit_once("::") {
            Some((classes, test)) => format!("{module}.{}::{test}{parameters}", classes.replace("::", ".")),
            None => format!("{module}::{rest}{parameters}"),
        };
    }
    let is_dotted_name = |text: &str| text.chars().all(|it| it.is_alphanumeric() || "._$".contains(it));
    // unittest: `test_empty (shop.tests.TotalTests)`, in which newer Pythons repeat the test's name.
    if let Some((test, class)) = name.strip_suffix(')').and_then(|name| name.split_once(" ("))
        && test.starts_with("test")
        && class.contains('.')
        && [test, class].into_iter().all(is_dotted_name)
    {
        return format!("{}::{test}", class.strip_suffix(&format!(".{test}")).unwrap_or(class));
    }
    // Maven: `shop.CartTest#empty`.
    match name.split_once('#') {
        Some((class, test)) if class.contains('.') && is_dotted_name(class) => format!("{class}::{test}"),
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_become_those_of_junit() {
        let rows = [
            ("tests/test_cart.py::test_empty", "tests.test_cart::test_empty"),
            ("tests/test_cart.py::Outer::Inner::test_a[x::y/z.py]", "tests.test_cart.Outer.Inner::test_a[x::y/z.py]"),
            ("test_empty (shop.tests.Total)", "shop.tests.Total::test_empty"),
            ("test_empty (shop.tests.Total.test_empty)", "shop.tests.Total::test_empty"),
            ("shop.CartTest#empty", "shop.CartTest::empty"),
            ("test_empty", "test_empty"),
            ("total > keeps #1 (twice)", "total > keeps #1 (twice)"),
        ];
        for (name, expected) in rows {
            assert_eq!(super::junit_name(name), expected);
        }
    }
}

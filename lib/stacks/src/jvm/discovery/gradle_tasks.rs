//! The test tasks that a Gradle script declares in literals. Start at [`Script::read`].

use std::sync::LazyLock;

use regex::Regex;

/// The ways in which Groovy and Kotlin declare a task of type `Test`, or a test suite. One group holds the name.
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let (kind, name) = (r"(?:[a-z.]+\.)?(?:Test|JvmTestSuite)(?-u:\b)", "([A-Za-z0-9_-]+)");
    let forms = [
        format!(r#"task[ (]+['"]?{name}['"]? *[(,] *type *: *{kind}"#),
        format!(r#"(?:register|create|task) *\(? *['"]{name}['"] *, *{kind}"#),
        format!(r#"(?:register|create|task)<{kind}>\( *"{name}""#),
        format!(r"val +{name}(?: *: *[A-Za-z<>]+)? +by +(?:[a-z.]+\.)?(?:registering|creating) *[(<]{kind}"),
        format!(r"(?m)(?:^|[{{;])[ \t]*{name} *\( *JvmTestSuite *\)"),
    ];
    Regex::new(&forms.map(|form| format!("(?:{form})")).join("|")).expect("the pattern is valid")
});

#[derive(Default)]
pub(super) struct Script {
    /// Without its comments.
    pub text: String,
    pub tasks: Vec<(String, Holders)>,
    /// Those whose `test` task is switched off, or passes whatever its tests do.
    pub excused: Vec<Holders>,
}

/// The projects that a statement configures.
#[derive(Clone, Copy)]
pub(super) struct Holders {
    pub own: bool,
    pub subprojects: bool,
}

impl Script {
    pub fn read(text: &str) -> Self {
        let mut script = Self { text: without_comments(text), ..Self::default() };
        let text = &script.text;
        // Most scripts declare none, and need not wait for the pattern to be compiled.
        if ["JvmTestSuite", "Test)", "Test>", "Test:", "Test,", "Test.class", "Test )"]
            .iter()
            .any(|it| text.contains(it))
        {
            for found in DECLARATION.captures_iter(text) {
                let Some(name) = found.iter().skip(1).flatten().next().filter(|it| it.as_str() != "test") else {
                    continue;
                };
                if let Some(holders) = holders(&open_blocks(&text[..name.start()])) {
                    script.tasks.push((name.as_str().to_owned(), holders));
                }
            }
        }
        for (word, value) in [("ignoreFailures", "true"), ("enabled", "false"), ("isEnabled", "false")] {
            for (at, _) in text.match_indices(word) {
                let line = text[..at].rsplit(['\n', '{', ';']).next().unwrap_or_default();
                let mut blocks = open_blocks(&text[..at]);
                let subject = if line.trim().is_empty() { blocks.pop().unwrap_or_default() } else { line };
                let is_of_test = words(subject).any(|word| matches!(word, "test" | "Test"))
                    && words(subject).all(|word| TEST_TASK_WORDS.contains(&word));
                if is_of_test && text[at + word.len()..].trim_start_matches([' ', '=']).starts_with(value) {
                    script.excused.extend(holders(&blocks));
                }
            }
        }
        script
    }
}

/// All that may be said in naming the `test` task, as in `tasks.withType(Test).configureEach`.
const TEST_TASK_WORDS: [&str; 8] =
    ["tasks", "named", "getByName", "withType", "configureEach", "class", "test", "Test"];

/// `None` inside a condition, loop or function, which may hold for any project or none.
fn holders(blocks: &[&str]) -> Option<Holders> {
    let mut holders = Holders { own: true, subprojects: false };
    for block in blocks {
        match *block {
            "subprojects" => holders = Holders { own: false, subprojects: true },
            "allprojects" => holders.subprojects = true,
            "testing" | "suites" | "testing.suites" | "tasks" | "afterEvaluate" => {}
            _ => return None,
        }
    }
    Some(holders)
}

/// What stands before each brace that is still open at the end of the text, outermost first.
fn open_blocks(text: &str) -> Vec<&str> {
    let mut heads = Vec::new();
    for (at, brace) in text.match_indices(['{', '}']) {
        if brace == "{" {
            heads.push(text[..at].trim_end().rsplit(['\n', '{', '}', ';']).next().unwrap_or_default().trim());
        } else {
            heads.pop();
        }
    }
    heads
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn without_comments(text: &str) -> String {
    let (mut kept, mut rest, mut quote) = (String::with_capacity(text.len()), text, None);
    while let Some(character) = rest.chars().next() {
        if quote.is_none() && rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if quote.is_none() && rest.starts_with("/*") {
            rest = rest.split_once("*/").map_or("", |(_, after)| after);
        } else {
            quote = match (quote, character) {
                (None, '"' | '\'') => Some(character),
                (Some(open), _) if character != open && character != '\n' => quote,
                _ => None,
            };
            kept.push(character);
            rest = &rest[character.len_utf8()..];
        }
    }
    kept
}

//! The selections of `forge-select-checks`.

use forge_query::render;
use forge_records::{Error, Result, graph::Severity, text::printable_line, values::Id};
use forge_select::checks::{self, Commands, Selected, Selection, Subject, Task, Wanted};
use forge_store::Map;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CHARACTERS, ITEMS, Request, Toolbox};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Arguments {
    /// A change: from the merge base with this Git revision to the working tree. `HEAD` is the uncommitted work. With several
    /// repositories, also `NAME=REV,NAME=REV`.
    since: Option<String>,
    /// A change: the paths that were edited, added or deleted, from the root.
    changed: Option<Vec<String>>,
    /// A task still to be done: the files, directories or globs that may be edited.
    #[serde(default)]
    scope: Vec<String>,
    /// A task still to be done: the names, paths or node ids that it is about.
    #[serde(default)]
    nodes: Vec<String>,
    /// A task still to be done: the components that it is about.
    #[serde(default)]
    components: Vec<String>,
    /// What the machine offers, such as `docker`. Checks that need more are marked, never left out.
    #[schemars(with = "Option<Vec<String>>")]
    capabilities: Option<Vec<Id>>,
    /// List the affected test files, nearest first, in place of the commands.
    #[serde(default)]
    tests: bool,
    /// Give shell commands in which each runner is told just the affected tests. With `tests`, leave out lint and build.
    #[serde(default)]
    commands: bool,
    /// Like `tests`, with the cases in each file that reach the change.
    #[serde(default)]
    cases: bool,
    /// The most items; 30 by default.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    /// The most characters; 16000 by default.
    #[schemars(range(min = 2048, max = 50_000))]
    max_chars: Option<usize>,
    /// How many items to skip, to go on from a reply that was cut.
    #[serde(default)]
    offset: usize,
    /// Which of the server's roots; the first by default.
    root: Option<String>,
}

impl Request for Arguments {
    const NAME: &str = "select_checks";
    const DESCRIPTION: &str = "Lists the test, lint and build commands that a change calls for, with the reason for \
        each, including those of the components that depend on what changed. It runs nothing. Give `since` or \
        `changed` after editing, or else `scope`, `nodes` or `components` before. It fails, and still lists them, if \
        changed code has tests that none of them runs.";

    fn answer(self, toolbox: &Toolbox) -> Result<String> {
        let has_task = !(self.scope.is_empty() && self.nodes.is_empty() && self.components.is_empty());
        if [self.since.is_some(), self.changed.is_some(), has_task].into_iter().filter(|is_given| *is_given).count()
            != 1
        {
            return Err(Error::input("give one of `since`, `changed`, and a task (`scope`, `nodes`, `components`)"));
        }
        let (limit, max_chars) = (ITEMS.check(self.limit)?, CHARACTERS.check(self.max_chars)?);
        if let Some(name) = self.capabilities.iter().flatten().find(|name| !Id::is_valid(name)) {
            return Err(Error::input(format!(
                "the capability {:?} is no name of letters, digits, '.', '_' and '-'",
                name.0
            )));
        }
        let map = toolbox.map(self.root.as_deref())?;
        let page = Page { map: &map, offset: self.offset, limit, max_chars };
        let list = self.changed.map(|paths| paths.join("\0"));
        let subject = match (&self.since, &list) {
            (Some(revision), _) => Subject::Since(revision),
            (_, Some(list)) => Subject::Changed { source: "changed", list },
            _ => Subject::Task,
        };
        let Self { scope, nodes, components, capabilities, .. } = self;
        // Cases come only when asked for, since those of one file could push other files out of the reply.
        let wanted = match (self.cases, self.tests) {
            (_, only_tests) if self.commands => Wanted::Commands(Commands { only_tests, ..Commands::default() }),
            (true, _) => Wanted::TestCases,
            (_, true) => Wanted::TestFiles,
            _ => Wanted::Checks,
        };
        match checks::select(&map, subject, &Task { scope, nodes, components, capabilities }, wanted)? {
            Selected::Checks(ref checks @ Selection { share: Some(share), .. }) => {
                page.of(checks, |commands| checks::text::commands(commands, share))
            }
            Selected::Checks(checks) => page.of(&checks, checks::text::checks),
            Selected::Tests(tests) => page.of(&tests, checks::text::tests),
        }
    }
}

struct Page<'a> {
    map: &'a Map,
    offset: usize,
    limit: usize,
    max_chars: usize,
}

impl Page<'_> {
    /// As many items as fit, and at least one.
    fn of<Item>(&self, selection: &Selection<Item>, text: impl Fn(&[Item]) -> String) -> Result<String> {
        let (total, offset) = (selection.items.len(), self.offset);
        let rest = selection.items.get(offset..).filter(|rest| !rest.is_empty() || offset == 0);
        let rest =
            rest.ok_or_else(|| Error::input(format!("`offset` must be less than the {total} items selected")))?;
        let warnings = selection.diagnostics.iter().filter(|it| it.severity != Severity::Error);
        let warnings = warnings.map(|it| format!("warning: {}\n", printable_line(&it.to_string())));
        let ending = warnings.collect::<String>() + &render::provenance(self.map) + "\n";
        let reply = |shown: usize| match rest.len() - shown {
            0 => text(&rest[..shown]) + &ending,
            left => format!(
                "{}{left} more were selected; continue with offset {}\n{ending}",
                text(&rest[..shown]),
                offset + shown
            ),
        };
        let mut replies = (rest.len().min(1)..=rest.len().min(self.limit)).rev().map(reply);
        let mut faults = String::new();
        for fault in selection.faults().map(|fault| format!("error: {}\n", printable_line(&fault.to_string()))) {
            if faults.is_empty() || faults.len() + fault.len() <= self.max_chars / 2 {
                faults += &fault;
            }
        }
        if !selection.is_complete() {
            faults += checks::text::INCOMPLETE;
        }
        let reply = replies.find(|reply| faults.chars().count() + reply.chars().count() <= self.max_chars);
        match reply {
            _ if !selection.is_complete() => Err(Error::failed(faults + &reply.unwrap_or_default())),
            Some(reply) => Ok(reply),
            None => Err(Error::input("raise `maxChars`, which is too small for one item")),
        }
    }
}

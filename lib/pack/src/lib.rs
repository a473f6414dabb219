//! A task in, a bounded packet out. Start at [`Packer::pack`].

mod budget;
pub mod cases;
mod checks;
mod excerpts;
mod flows;
pub mod mine;
mod neighbours;
mod observed;
mod packet;
pub mod render;
mod route_literals;
mod selection;
mod wishes;
mod with_code;

use std::{ops::RangeInclusive, path::Path};

use clap::builder::RangedU64ValueParser;
use forge_lookup::scope::Scope;
use forge_observe::runtime::Report;
use forge_rank::{Ranker, Sample, history::History};
use forge_records::{
    Error, Result,
    graph::Coverage,
    typed::{Check, Document, Problems},
    values::{List, RelativePath, Word, entries},
};
use forge_store::Map;
use rayon::prelude::*;

pub use self::packet::{
    Access, Excerpt, Omitted, Packet, PacketCoverage, PacketFile, PacketSymbol, PacketTest, Phase, Relation,
    Verification,
};
use self::{budget::Filler, checks::Checks, selection::Selection};

/// The budgets that may be asked for, in characters.
pub const BUDGETS: RangeInclusive<usize> = 2048..=50_000;
pub const DEFAULT_BUDGET: usize = 12_000;
/// The most bytes of a task, or of a file of tasks, cases or packets.
pub const LARGEST_INPUT: u64 = 64 << 20;

/// Reads the value of `--max-chars`.
pub fn budget_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(*BUDGETS.start() as u64..=*BUDGETS.end() as u64)
}

/// Makes packets from one map. It may be shared between threads.
pub struct Packer<'a> {
    map: &'a Map,
    history: &'a History,
    ranker: Ranker<'a, 'a>,
    coverage: Coverage,
    report: Option<Report>,
}

/// What a packet is asked for.
#[derive(Clone, Debug, Default)]
pub struct Task {
    /// Repeated in the packet.
    pub id: Option<String>,
    pub query: String,
    /// Files, directories and globs. With none, everything may be edited.
    pub scope: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub max_chars: usize,
    /// Whether the room goes to code, or to an outline of symbols and relations.
    pub with_source: bool,
    pub phase: Option<Phase>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_chars: DEFAULT_BUDGET, with_source: true, phase: None }
    }
}

impl<'a> Packer<'a> {
    pub fn new(map: &'a Map, history: &'a History) -> Self {
        let report = Report::current(map, None, None).ok();
        Self { map, history, ranker: Ranker::new(map, history), coverage: map.graph.coverage(), report }
    }

    /// For a copy of a tree, which has no saved report of its own.
    pub fn or_runtime_report(self, report: Option<Report>) -> Self {
        Self { report: self.report.or(report), ..self }
    }

    /// For packets that must be the same on any day.
    pub fn without_runtime_facts(self) -> Self {
        Self { report: None, ..self }
    }

    /// The packet fits the budget in every format.
    pub fn pack(&self, task: &Task, options: Options) -> Result<Packet> {
        /// What a ranked file takes, with its share of symbols and relations, or of code.
        const USUAL_COST_OF_A_FILE: [usize; 2] = [850, 1200];
        const FEWEST_FILES: usize = 8;
        let Options { max_chars, with_source, phase } = options;
        if !BUDGETS.contains(&max_chars) {
            let (least, most) = BUDGETS.into_inner();
            return Err(Error::input(format!("the budget must be {least} to {most} characters, not {max_chars}")));
        }
        if task.query.trim().is_empty() {
            return Err(Error::input("the task is empty; say in a few words what is to be done"));
        }
        let graph = &self.map.graph;
        let scope = if task.scope.is_empty() { Scope::new(["."]) } else { Scope::new(&task.scope) }?;
        let ranking = self.ranker.rank(&task.query, |file| scope.contains(file.path()));
        let room = (max_chars / USUAL_COST_OF_A_FILE[usize::from(with_source)]).max(FEWEST_FILES);
        let best = if with_source { ranking.best_code(room) } else { ranking.best(room) };
        let selection = Selection::new(self.map, &ranking, best, &scope, room);
        let mut checks = Checks::new(graph, &selection, &task.scope)?;
        if with_source {
            for check in checks.ordered.iter_mut() {
                check.reasons.truncate(1);
            }
        }

        let Coverage { found, analyzed, unsupported, errors, ignored, .. } = self.coverage;
        let empty = Packet {
            id: task.id.clone(),
            task: shortened(task.query.trim(), max_chars / 12),
            snapshot_id: graph.header().snapshot_id.clone(),
            freshness: self.map.freshness,
            phase,
            history: self.history.summary.clone(),
            write_scope: scope.entries().to_vec(),
            note: selection.files.is_empty().then(|| self.why_empty(&scope).to_owned()),
            files: Vec::new(),
            flows: Vec::new(),
            relations: Vec::new(),
            tests: Vec::new(),
            checks: Vec::new(),
            runtime: None,
            verification: Verification::NotExecuted,
            coverage: PacketCoverage { found, analyzed, unsupported, errors, ignored, unresolved_uses: 0 },
            omitted: Omitted::default(),
            truncated: false,
        };
        let filler = Filler { selection: &selection, scope: &scope, checks: &checks.ordered, is_terse: with_source };
        let mut packet = if with_source {
            // Code would take all the room, so a report's facts have some set aside.
            let for_facts = if self.report.is_some() { (max_chars - BUDGETS.start()) / 10 } else { 0 };
            filler.fill_with_code(empty, &ranking, &checks, max_chars - for_facts)?
        } else {
            let wishes = selection.outline_wishes(&checks);
            filler.fill(empty, &wishes, wishes.len(), max_chars)?
        };
        if let Some(report) = &self.report {
            observed::add(&mut packet, report, &task.query, max_chars);
        }
        Ok(packet)
    }

    /// One packet for each task, in order, made on every core.
    pub fn pack_all(&self, tasks: &[Task], options: Options) -> Result<Vec<Packet>> {
        let with_id = |task: &Task, error: Error| match &task.id {
            Some(id) => Error { message: format!("task {id:?}: {error}"), ..error },
            None => error,
        };
        let pack = |task| self.pack(task, options).map_err(|error| with_id(task, error));
        // A lone task would stay on this thread, and wait for a worker to wake at each of its parallel steps.
        rayon::scope(|_| tasks.par_iter().map(pack).collect::<Vec<_>>()).into_iter().collect()
    }

    /// What ranking knows of each task's best files, from which its weights are fitted.
    pub fn samples(&self, tasks: &[Task]) -> Vec<Sample> {
        tasks.par_iter().map(|task| self.ranker.sample(&task.query)).collect()
    }

    fn why_empty(&self, scope: &Scope) -> &'static str {
        match self.map.graph.files().filter(|file| scope.contains(file.path())).count() {
            0 => "Nothing matches: the scope holds no mapped file.",
            all if all == self.coverage.found => "Nothing matches the task. Try a name, path or route from the code.",
            _ => "Nothing in the scope matches the task. Widen it, or try a name, path or route from the code.",
        }
    }
}

/// The start of a text. What must be escaped when it is printed counts for more.
fn shortened(text: &str, most_chars: usize) -> String {
    const LONGEST_ESCAPE: usize = 8;
    let mut spent = 0;
    let is_over = |character: char| {
        spent +=
            if character.is_control() || matches!(character, '\u{202a}'..='\u{2069}') { LONGEST_ESCAPE } else { 1 };
        spent > most_chars
    };
    text.find(is_over).map_or_else(|| text.to_owned(), |end| format!("{}…", &text[..end]))
}

forge_records::object! {
    /// One entry of a file of tasks.
    TaskRecord {
        id: Word,
        #[schemars(length(min = 1))]
        query: String;
        /// Files, directories and globs that may be edited.
        scope: Paths,
    }
}

type Paths = List<RelativePath, 0, 200>;

impl Check for TaskRecord {
    fn check(&self, problems: &mut Problems) {
        check_task(&self.id, &self.query, problems);
        problems.field("scope", &self.scope);
    }
}

fn check_task(id: &Word, query: &str, problems: &mut Problems) {
    problems.field("id", id);
    if query.trim().is_empty() {
        problems.inside("query", |problems| problems.add("must not be empty"));
    }
}

impl Task {
    /// Reads a JSON array of tasks, or one a line. `-` is standard input.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let document = Document::read(path, LARGEST_INPUT)?;
        let records: Vec<TaskRecord> = document.list()?;
        if records.is_empty() {
            let example = r#"{"id": "first", "query": "what is to be done"}"#;
            return Err(Error::input(format!("{} holds no task; give one a line, such as {example}", document.name())));
        }
        Ok(records.iter().map(|record| Self::from_record(&record.id, &record.query, &record.scope)).collect())
    }

    fn from_record(id: &str, query: &str, scope: &Option<Paths>) -> Self {
        let scope = entries(scope).iter().map(|entry| entry.0.clone()).collect();
        Self { id: Some(id.to_owned()), query: query.to_owned(), scope }
    }
}

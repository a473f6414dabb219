//! The calls of a planner: one, and a second if the first plan is bad. Start at [`Planner::ask`].

use std::path::{Path, PathBuf};

use forge_harness::{Agent, Ending};
use forge_pack::{Phase, render::block};
use forge_records::{Error, Result};
use forge_roles::{Role, Tier};
use forge_store::Observer;

use super::draft::{self, Ground};
use crate::{
    attempt::{Guide, Prover, Slot, bound, prompts},
    directory,
    git::{Git, fields},
    memory::lesson,
    session::{Halt, Session},
    tasks::Task,
};

const LABEL: &str = "(plan)";
/// Marks a round that gave no plan, so that a repeat asks anew.
const REFUSED: &str = "refused.txt";

const PLANNER: &str = "\
You are planning a change to the repository in the current directory. Read whatever you need, but change nothing. Nobody \
can answer questions, so decide for yourself.

Each task goes to a worker who sees only that task, in a copy of its own, and is then checked, reviewed and merged by itself.

- Each task must leave the project working, and bring its own tests.
- Design both sides of each interface. Give its names, routes and fields in the prompt of every task that touches it.
- A task that uses what another makes or changes lists that one in `deps`. So does one that shares a file with another, \
or that calls a route which another handles. Leave all others independent, so that they can run at once.
- Name every file that a task will edit or add, its tests included. Paths start at the repository's root.
";

const SHAPE: &str = r#"# Your plan

End your answer with one JSON object of this shape, with no other fields:

{"tasks": [{"id": A SHORT NAME, "prompt": WHAT TO DO AND HOW TO TELL THAT IT IS DONE, "approach": HOW TO DO IT (optional), "files": [EXISTING FILES OR DIRECTORIES], "creates": [NEW FILES], "deps": [IDS], "tier": HOW HARD IT IS}]}
"#;

pub struct Planner<'a> {
    pub session: &'a Session<'a>,
    pub agent: &'a Agent,
    /// Holds a directory for each round of calls.
    pub directory: PathBuf,
}

pub struct Question<'a> {
    pub goal: &'a str,
    /// More sections of the prompt.
    pub circumstances: &'a str,
    pub level: Tier,
    /// Those that have a worker.
    pub tiers: &'a [Tier],
    pub taken_ids: &'a [String],
}

impl Planner<'_> {
    /// A plan for `commit` that the map has no objection to. No call that has ended is made again.
    pub fn ask(&self, source: &Git, commit: &str, question: &Question) -> Result<Vec<Task>> {
        let (session, place) = (self.session, self.directory.join("checkout"));
        let prover = Prover { session, label: LABEL, source: source.clone(), place: &place, logs: &self.directory };
        let listing = source.command(&["ls-tree", "-r", "-z", "--name-only", commit]).bytes()?;
        let files: Vec<String> = fields(&listing).map(|path| String::from_utf8_lossy(path).into_owned()).collect();
        let planned = prover.with_checkout(commit, || {
            session.progress().stage(LABEL, "mapping the repository");
            let mut guide = Guide::of(session.surroundings, &place, true)?;
            let prompt = self.prompt(&mut guide, &place, question)?;
            self.converse(prompt, &place, &Ground { graph: guide.graph(), files: &files, question })
        });
        session.progress().finish(LABEL);
        Ok(planned?)
    }

    fn converse(&self, prompt: String, checkout: &Path, ground: &Ground) -> Result<Vec<Task>, Halt> {
        let mut rounds = (1..).map(|number| self.directory.join(format!("round-{number}")));
        let round = rounds.find(|round| !round.join(REFUSED).exists()).expect("the numbers do not end");
        let first = self.call(&round, "first", &format!("{prompt}\n{SHAPE}"), checkout)?;
        let faults = match draft::read(&first, ground) {
            Ok(tasks) => return Ok(tasks),
            Err(faults) => faults.join("\n"),
        };
        self.session.progress().warn(&format!("the plan goes back to the planner:\n{faults}"));
        let prompt = format!(
            "{prompt}\n# Your first answer\n\n{}\n\nIt cannot be used. Mend each of these faults, and give the whole plan \
             again:\n\n{}\n\n{SHAPE}",
            block(&bound::start_of(first.trim(), 64 << 10)),
            block(&faults)
        );
        let second = self.call(&round, "second", &prompt, checkout)?;
        draft::read(&second, ground).map_err(|faults| {
            refuse(&round, format!("the planner's second plan is bad too, so there is none:\n{}", faults.join("\n")))
        })
    }

    /// The planner's answer.
    fn call(&self, round: &Path, name: &str, prompt: &str, checkout: &Path) -> Result<String, Halt> {
        let (session, agent) = (self.session, self.session.equip(self.agent.clone()));
        let (recorder, directory) = (&session.recorder, round.join(name));
        let slot = Slot { session, recorder, directory, agent, role: Role::Planner, isolation: None };
        session.progress().stage(LABEL, &format!("{} is planning", self.agent.model.name));
        let called = match slot.recall(checkout)? {
            Some(called) => called,
            None => session.patiently(LABEL, || slot.call(prompt, checkout))?,
        };
        recorder.record(slot.dispatch(&called));
        slot.learn_from(&called);
        match called.reply.ending {
            Ending::Completed => Ok(called.reply.answer.unwrap_or_default()),
            Ending::Failed { message } => Err(refuse(round, format!("the planner failed: {message}"))),
            _ => Err(refuse(round, "the planner ran out of time".to_owned())),
        }
    }

    fn prompt(&self, guide: &mut Guide, checkout: &Path, question: &Question) -> Result<String> {
        let Question { goal, circumstances, level, tiers, .. } = question;
        let number = match level {
            Tier::Low => "2 or 3",
            Tier::Medium => "4 to 6",
            Tier::High => "7 to 12",
        };
        let tiers: Vec<String> = tiers.iter().map(Tier::to_string).collect();
        let mut text = format!(
            "{PLANNER}- Make about {number} tasks, or fewer if the goal is that small. A `tier` is one of: {}.\n\n\
             # Goal\n\n{}\n{circumstances}",
            tiers.join(", "),
            block(goal)
        );
        text += &prompts::checks("The project's checks", &guide.catalogue(&[])?.all);
        text += &prompts::notes(&self.session.notes(checkout));
        text += &format!("\n{}", guide.packet(self.session, goal, &[], Phase::Source)?.to_markdown());
        if self.session.memory.is_some() {
            text += lesson::INVITATION;
        }
        Ok(text)
    }
}

fn refuse(round: &Path, reason: String) -> Halt {
    let advice = format!("its calls are in {}; repeat the command to ask again", round.display());
    let written = directory::write(&round.join(REFUSED), reason.as_bytes());
    written.err().unwrap_or_else(|| Error::failed(format!("{reason}\n{advice}"))).into()
}

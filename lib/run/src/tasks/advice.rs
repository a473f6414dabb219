//! Asks a program of the user's about a decision, in the form of the dataset's cases. Start at [`Runner::advise`].
//!
//! An advisor may choose a worker, or ask for one more try of a verification. It never has a say in a result.

use std::time::Duration;

use forge_process::{Ending, Job, Sink};
use forge_recorder::{BlobKind, Recorder, events::Advice};
use forge_records::Result;
use forge_roles::Tier;
use forge_store::Observer;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::VariantNames;

use super::{Runner, begin};
use crate::{attempt::bound, launch};

const PATIENCE: Duration = Duration::from_mins(1);
/// In bytes, like the end of a log that an advisor is shown.
const LONGEST_ANSWER: usize = 16 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advisor {
    pub command: String,
    /// Otherwise its answers are only recorded.
    pub decides: bool,
}

impl Runner<'_> {
    /// Asks once for the tier of each task that has not begun.
    pub(super) fn advise_on_tiers(&mut self) -> Result<()> {
        let Some(advisor) = self.run.settings.advisor.clone() else { return Ok(()) };
        for index in self.run.indexes() {
            let (task, id) = (&self.run.settings.tasks[index], self.run.id(index).to_owned());
            if self.run.works[index].is_some() || !self.run.needs_work(index) || self.run.state.advised.contains(&id) {
                continue;
            }
            let (files, deps) = (task.files(), task.deps());
            let size =
                json!({"promptBytes": task.prompt.len(), "declaredFiles": files.len(), "dependencies": deps.len()});
            let state = json!({"task": task.prompt, "declared": files, "size": size});
            let question = json!({"text": "Which tier does this task belong in?", "choices": Tier::VARIANTS});
            // A task's own worker was chosen by the user, and a draw must stay random.
            let is_free = task.worker.is_none() && self.run.state.draws.iter().all(|draw| draw.task != id);
            let recorder = self.session.recorder.for_task(&id);
            let options = self.session.options;
            let tier = self.advise(&advisor, &recorder, ("tier", question), state, |tier: &Tier| {
                is_free && begin::worker_of(options, *tier).is_ok()
            })?;
            if let Some(tier) = tier.filter(|tier| *tier != task.tier()) {
                // The reviewer stays, since to choose the judge would be to have a say in the verdict.
                self.run.state.assignments[index].worker = begin::worker_of(options, tier)?.clone();
            }
            self.run.state.advised.insert(id);
            self.run.save()?;
        }
        Ok(())
    }

    /// Whether a verification that has failed its last try gets one more.
    pub(super) fn is_advised_to_try_again(&self, command: &str, tries: u32, log: &str) -> Result<bool> {
        let Some(advisor) = &self.run.settings.advisor else { return Ok(false) };
        let state = json!({"command": command, "tries": tries, "log": bound::end_of(log, LONGEST_ANSWER)});
        let question = ("flake", json!({"text": "Is this failure a flake?"}));
        Ok(self.advise(advisor, &self.session.recorder, question, state, |is_flake: &bool| *is_flake)?.is_some())
    }

    /// Records the answer, and gives it if it is to be acted on. Only an interrupt is an error.
    fn advise<T: Serialize + for<'de> Deserialize<'de>>(
        &self,
        advisor: &Advisor,
        recorder: &Recorder,
        (name, question): (&str, Value),
        state: Value,
        can_apply: impl FnOnce(&T) -> bool,
    ) -> Result<Option<T>> {
        let session = self.session;
        let asked = format!("{}\n", json!({"state": state, "questions": {name: question}}));
        let asked = session.credentials.blank(&asked).into_owned();
        let mut command = launch::shell(&advisor.command, &self.repository.root);
        session.credentials.withhold_from(&mut command, session.surroundings.pass_env);
        let job = Job::new(command, PATIENCE).input(asked.clone()).holding(session.launcher.lock);
        let outcome = job.stdout(Sink::Keep(LONGEST_ANSWER)).stderr(Sink::Keep(0)).run(session.launcher.interrupt);
        let answer = match outcome {
            Ok(outcome) if outcome.ending == Ending::Interrupted => return Err(launch::interrupted()),
            Ok(outcome) if outcome.ending == Ending::Exited(Some(0)) => {
                let answers = serde_json::from_str::<Value>(&outcome.stdout.text()).unwrap_or_default();
                T::deserialize(&answers[name]).ok()
            }
            _ => None,
        };
        if answer.is_none() {
            session.progress().warn(&format!("the advisor failed or gave no `{name}`, so the run goes on without it"));
        }
        let applied = advisor.decides && answer.as_ref().is_some_and(can_apply);
        let asked = recorder.blob(BlobKind::Prompt, asked);
        recorder.record(Advice { question: name.to_owned(), asked, answer: json!(answer), applied });
        Ok(answer.filter(|_| applied))
    }
}

//! A call of a model that is paid for once. Start at [`Slot`].

use std::path::{Path, PathBuf};

use forge_harness::{Agent, Call, Ending, Isolation, PROMPT_FILE, Reply};
use forge_provider::Usage;
use forge_recorder::{
    BlobKind, Recorder,
    events::{Dispatch, Taught, Tokens},
};
use forge_records::Result;
use forge_roles::{ModelName, Role};
use forge_store::Observer;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    directory, launch,
    memory::lesson,
    session::{Halt, Session},
};

const STARTS: &str = "calls.json";

/// The place of one reply that an attempt needs. A call that is cut off or stopped leaves it open for the next.
pub struct Slot<'a> {
    pub session: &'a Session<'a>,
    pub recorder: &'a Recorder,
    /// Holds a numbered directory for each call.
    pub directory: PathBuf,
    pub agent: Agent,
    pub role: Role,
    pub isolation: Option<&'a Isolation>,
}

/// A call that completed, failed or ran out of time.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Called {
    pub reply: Reply,
    /// The directory of its prompt, raw stream and log.
    pub records: PathBuf,
    pub started_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Start {
    time: Timestamp,
    /// Whether the call is known to have come to nothing, and is recorded as such.
    is_written_off: bool,
}

impl Called {
    /// The last call in a slot's `directory` that left a reply, however that ended.
    pub(super) fn last(directory: &Path, agent: &Agent, checkout: &Path) -> Result<Option<Self>> {
        let starts: Vec<Start> = directory::load(&directory.join(STARTS))?.unwrap_or_default();
        let records = directory.join(starts.len().to_string());
        let reply = agent.recall(&records, checkout)?.zip(starts.last());
        Ok(reply.map(|(reply, start)| Self { reply, records, started_at: start.time }))
    }
}

impl Slot<'_> {
    /// Whether any call was begun.
    pub fn is_used(&self) -> bool {
        self.directory.join(STARTS).exists()
    }

    /// The last call, if it ended and forge was killed before it could save the reply.
    pub fn recall(&self, checkout: &Path) -> Result<Option<Called>> {
        let starts = self.starts()?;
        let Some(&Start { time: started_at, is_written_off: false }) = starts.last() else { return Ok(None) };
        let records = self.directory.join(starts.len().to_string());
        let reply = self.agent.recall(&records, checkout)?;
        let has_ended = |reply: &Reply| match reply.ending {
            Ending::Completed => true,
            // If nobody saw the process end, its failure may be only its last words on being killed with forge.
            Ending::Failed { .. } | Ending::TimedOut => reply.duration_ms.is_some(),
            Ending::Infrastructure(_) | Ending::Interrupted => false,
        };
        match reply {
            Some(reply) if has_ended(&reply) => Ok(Some(Called { reply, records, started_at })),
            reply => self.write_off(starts, reply.as_ref(), &records).map(|()| None),
        }
    }

    /// Makes a new call. The caller records one that ends, with [`Self::dispatch`].
    pub fn call(&self, prompt: &str, checkout: &Path) -> Result<Called, Halt> {
        let (mut starts, started_at) = (self.starts()?, Timestamp::now());
        starts.push(Start { time: started_at, is_written_off: false });
        directory::save(&self.directory.join(STARTS), &starts)?;
        let (records, launcher) = (self.directory.join(starts.len().to_string()), self.session.launcher);
        let (isolation, timeout) = (self.isolation, self.session.options.timeout);
        let call = Call { prompt, directory: checkout, records: &records, isolation, timeout, lock: launcher.lock };
        let called = Called { reply: self.agent.call(&call, launcher.interrupt)?, records, started_at };
        let halt = match &called.reply.ending {
            Ending::Infrastructure(stop) => Halt::Infrastructure(stop.clone().into()),
            Ending::Interrupted => launch::interrupted().into(),
            Ending::Completed | Ending::Failed { .. } | Ending::TimedOut => return Ok(called),
        };
        self.write_off(starts, Some(&called.reply), &called.records)?;
        Err(halt)
    }

    fn write_off(&self, mut starts: Vec<Start>, reply: Option<&Reply>, records: &Path) -> Result<()> {
        if let Some(last) = starts.last_mut() {
            self.recorder.record(self.event(reply, records, last.time));
            last.is_written_off = true;
        }
        directory::save(&self.directory.join(STARTS), &starts)
    }

    /// Keeps the lesson of an answer, if it has one. To lose one is no reason to stop.
    pub fn learn_from(&self, called: &Called) {
        let Some(memory) = self.session.memory.as_ref().filter(|_| self.role != Role::ShadowReviewer) else { return };
        let Some(lesson) = called.reply.answer.as_deref().and_then(lesson::read) else { return };
        if let Err(error) = memory.add(&self.session.name, &lesson) {
            self.session.progress().warn(&error.message);
        }
        self.recorder.record(Taught { role: self.role, lesson });
    }

    /// The dataset's event of a call, with no verdict.
    pub fn dispatch(&self, called: &Called) -> Dispatch {
        self.event(Some(&called.reply), &called.records, called.started_at)
    }

    /// A call that was killed with forge has no `reply`.
    fn event(&self, reply: Option<&Reply>, records: &Path, started_at: Timestamp) -> Dispatch {
        let asked = ModelName::from(&self.agent.model);
        let Usage { input_tokens, output_tokens, cached_input_tokens } = reply.map(|it| it.usage).unwrap_or_default();
        let prompt = directory::read_text(&records.join(PROMPT_FILE)).unwrap_or_default();
        Dispatch {
            role: self.role,
            model: ModelName { model: reply.and_then(|it| it.model.clone()).unwrap_or(asked.model), ..asked },
            started_at,
            duration_ms: reply.and_then(|it| it.duration_ms),
            exit: reply.and_then(|it| it.exit_code),
            timed_out: reply.is_some_and(|it| it.ending == Ending::TimedOut),
            infra: reply.and_then(|it| match &it.ending {
                Ending::Infrastructure(stop) => Some(stop.class.to_string()),
                _ => None,
            }),
            tokens: Tokens { input: input_tokens, cached: cached_input_tokens, output: output_tokens },
            verdict: None,
            findings: Vec::new(),
            diff: None,
            prompt: self.recorder.blob(BlobKind::Prompt, prompt),
            answer: reply.and_then(|it| it.answer.as_ref()).map(|answer| self.recorder.blob(BlobKind::Message, answer)),
        }
    }

    fn starts(&self) -> Result<Vec<Start>> {
        Ok(directory::load(&self.directory.join(STARTS))?.unwrap_or_default())
    }
}

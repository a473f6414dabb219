//! The loop: one request to the model, then its calls in order, until a reply has none.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use forge_provider::{Class, Outage, Usage};
use forge_records::Result;
use serde_json::{Value, json};

use crate::{
    compaction::{Compactor, SUMMARIZER},
    config::Limit,
    events::{CallName, Channel, Decided, Event, Log, Origin, Performed, milliseconds},
    gate::{Gate, Request, Risk, Ruling},
    host::Host,
    model::{self, Call, Client, Cut, Listener, Message, Reply},
    stop::Stop,
    tools::{Action, Context, Failure, Output, Tool, fit, map_advice},
    transcript::{Step, Transcript},
    workspace::Place,
};

/// All that a run's conversation shares with those of its subagents.
pub struct Agent<'a, 'log> {
    pub host: &'a Host<'a>,
    pub log: &'a Log<'log>,
    pub client: &'a Client<'a>,
    pub equipment: Equipment<'a>,
    pub compactor: Compactor,
    pub wants_deltas: bool,
    pub tally: &'a Tally,
}

/// What the model is told and offered, and the gate before that.
pub struct Equipment<'a> {
    pub gate: Gate<'a>,
    pub tools: Vec<Tool>,
    pub instructions: String,
}

impl Equipment<'_> {
    /// A subagent cannot delegate further.
    fn tools(&self, is_delegated: bool) -> impl Iterator<Item = &Tool> {
        self.tools.iter().filter(move |tool| !(is_delegated && tool.risk == Risk::Model))
    }

    /// A transcript with no history and no prompt yet.
    pub fn transcript<'a>(&self, host: &Host, is_delegated: bool) -> Transcript<'a> {
        let offered = self.tools(is_delegated).filter(|tool| !self.gate.forbids(&tool.name, tool.risk));
        Transcript {
            instructions: format!("{}{}\n\n{}", self.instructions, map_advice(&self.tools), self.gate.briefing()),
            tools: offered.map(|tool| host.key.redact_json(tool.definition())).collect(),
            ..Transcript::default()
        }
    }
}

/// What a run has spent, and how it stands.
#[derive(Default)]
pub struct Tally {
    pub steps: Cell<u32>,
    pub tool_calls: Cell<u32>,
    /// Absent until a reply has begun.
    pub usage: Cell<Option<Usage>>,
    /// The text of the last reply to the run itself.
    pub answer: RefCell<String>,
    /// The writes and commands that were refused, and not allowed when they were proposed again.
    pub refusals: RefCell<Vec<Refusal>>,
}

pub struct Refusal {
    /// What would have been done: the paths of a write, or the whole of any other call.
    subject: Value,
    pub message: String,
}

pub struct Conversation<'a, 'log> {
    pub agent: &'a Agent<'a, 'log>,
    pub origin: &'a Origin,
}

impl Conversation<'_, '_> {
    /// Talks to the model until it answers the transcript's prompt.
    pub fn hold(&self, transcript: &mut Transcript) -> Result<String, Stop> {
        loop {
            let reply = self.step(transcript)?;
            if !self.is_delegated() {
                self.agent.tally.answer.replace(reply.text.clone());
            }
            if reply.calls.is_empty() {
                return reply.cut().map_or(Ok(reply.text), |cut| Err(cut.stop()));
            }
            let results = reply.calls.iter().map(|call| self.answer(call, reply.cut())).collect::<Result<_, _>>()?;
            transcript.steps.push(Step { reply, results });
        }
    }

    /// Puts a summary in the place of all the transcript's turns.
    pub fn compact(&self, transcript: &mut Transcript) -> Result<(), Stop> {
        let compaction = self.agent.compactor.compact_all(transcript, &|prompt| self.summarize(prompt))?;
        Ok(self.record(Event::ContextCompacted(compaction))?)
    }

    fn is_delegated(&self) -> bool {
        self.origin.parent_run_id.is_some()
    }

    fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.agent.equipment.tools(self.is_delegated())
    }

    fn record(&self, event: Event) -> Result<()> {
        self.agent.log.record(self.origin, event)
    }

    /// Counts one more against a limit.
    fn spend(&self, count: &Cell<u32>, limit: Limit) -> Result<u32, Stop> {
        self.agent.host.check()?;
        let most = self.agent.host.config.limit(limit);
        if count.get() >= most {
            return Err(Stop::limit(limit, most));
        }
        count.update(|count| count + 1);
        Ok(count.get())
    }

    fn step(&self, transcript: &mut Transcript) -> Result<Reply, Stop> {
        let Agent { client, compactor, tally, .. } = self.agent;
        let step = self.spend(&tally.steps, Limit::Steps)?;
        let summarize = &|prompt: &str| self.summarize(prompt);
        if let Some(compaction) = compactor.make_room(transcript, summarize)? {
            self.record(Event::ContextCompacted(compaction))?;
        }
        self.record(Event::ModelStarted { step })?;
        let mut reply = client.ask(&transcript.request(), self);
        let recovery = match &reply {
            Err(Stop::Overflow { window, .. }) => compactor.recover(transcript, *window, summarize)?,
            Ok(reply) if compactor.has_met_window(reply) => compactor.recover(transcript, None, summarize)?,
            _ => None,
        };
        if let Some(compaction) = recovery {
            self.record(Event::ContextCompacted(compaction))?;
            reply = client.ask(&transcript.request(), self);
        }
        let reply = reply?;
        if let Some(tokens) = reply.usage.input_tokens {
            compactor.calibrate(transcript, tokens);
        }
        if !reply.reasoning.is_empty() {
            self.record(Event::ModelReasoning { step, text: &reply.reasoning })?;
        }
        let (finish_reason, model) = (reply.finish_reason.as_deref(), reply.model.as_deref());
        self.record(Event::ModelCompleted { step, text: &reply.text, finish_reason, model, usage: reply.usage })?;
        Ok(reply)
    }

    /// The model is offered no tool, so that nothing in what it reads can make it act.
    fn summarize(&self, prompt: &str) -> Result<String, Stop> {
        self.record(Event::ContextSummarizing)?;
        let messages = vec![Message::User(prompt.into(), &[])];
        let request = model::Request { instructions: SUMMARIZER, messages, tools: &[] };
        let summary = self.agent.client.ask(&request, &Unheard(self))?.text;
        if summary.trim().is_empty() {
            return Err(Stop::outage(Class::EmptyReply, "the model gave no summary of the conversation"));
        }
        Ok(self.agent.host.key.redact(summary))
    }

    /// Takes a call through validation, the gate and its tool, and gives what the model is to be told.
    fn answer(&self, proposed: &Call, cut: Option<Cut>) -> Result<String, Stop> {
        let Agent { host, equipment: Equipment { gate, .. }, tally, .. } = self.agent;
        self.spend(&tally.tool_calls, Limit::ToolCalls)?;
        let call = CallName { call_id: &proposed.id, tool: &proposed.name };
        let (arguments, syntax) = match proposed.parse_arguments() {
            Ok(arguments) => (host.key.redact_json(arguments), Ok(())),
            Err(cause) => (proposed.arguments.as_str().into(), Err(format!("the arguments are not JSON: {cause}"))),
        };
        self.record(Event::ToolProposed { call, arguments: &arguments })?;

        let whole = cut.map_or(Ok(()), |cut| Err(format!("{}, so none of its calls was run", cut.reason())));
        let (risk, action) = match whole.and(syntax).and_then(|()| self.validate(call.tool, &arguments)) {
            Ok(valid) => valid,
            Err(problem) => return self.conclude(call, Duration::ZERO, Err(problem)),
        };
        let ruling =
            gate.decide(&Request { origin: self.origin, call, risk, arguments: &arguments, action: &*action })?;
        if matches!(risk, Risk::Write | Risk::Process | Risk::Network) && !matches!(ruling, Ruling::Pointless(_)) {
            let subject = if risk == Risk::Write { json!(action.paths()) } else { json!([call.tool, arguments]) };
            let mut refusals = tally.refusals.borrow_mut();
            refusals.retain(|refusal| refusal.subject != subject);
            if let Ruling::Denied(verdict) = &ruling {
                refusals.push(Refusal { subject, message: format!("{} was refused: {}", call.tool, verdict.reason) });
            }
        }
        match ruling {
            Ruling::Pointless(problem) => self.conclude(call, Duration::ZERO, Err(problem)),
            Ruling::Approved(verdict, places) => {
                self.record(Event::ToolApproved(Decided { call, verdict: &verdict }))?;
                self.perform(call, &*action, &places)
            }
            Ruling::Denied(verdict) => {
                self.record(Event::ToolDenied { decided: Decided { call, verdict: &verdict }, arguments: &arguments })?;
                Ok(self.bounded(format!("Denied: {}", verdict.reason)))
            }
        }
    }

    fn validate(&self, name: &str, arguments: &Value) -> Result<(Risk, Box<dyn Action>), String> {
        let Some(tool) = self.tools().find(|tool| tool.name == name) else {
            let names: Vec<&str> = self.tools().map(|tool| tool.name.as_str()).collect();
            return Err(format!("there is no tool `{name}`; the tools are {}", names.join(", ")));
        };
        Ok((tool.risk, tool.validate(arguments)?))
    }

    fn perform(&self, call: CallName, action: &dyn Action, places: &[Place]) -> Result<String, Stop> {
        self.record(Event::ToolStarted(call))?;
        let started = Instant::now();
        let delegate = |task: &str| self.delegate(call.call_id, task);
        match action.perform(&Context { host: self.agent.host, places, delegate: &delegate }) {
            Ok(output) => self.conclude(call, started.elapsed(), Ok(output)),
            Err(Failure::Tool(problem)) => self.conclude(call, started.elapsed(), Err(problem)),
            Err(Failure::Run(stop)) => {
                self.conclude(call, started.elapsed(), Err("the run stopped".into())).and(Err(stop))
            }
        }
    }

    fn conclude(&self, call: CallName, duration: Duration, outcome: Result<Output, String>) -> Result<String, Stop> {
        let duration_ms = milliseconds(duration);
        let output = match outcome {
            Ok(output) => output,
            Err(problem) => {
                let result = self.bounded(format!("Error: {problem}"));
                self.record(Event::ToolFailed(Performed { call, duration_ms, result: &result }))?;
                return Ok(result);
            }
        };
        let result = self.bounded(output.text);
        if let Some(path) = &output.read {
            self.record(Event::FileRead { path, chars: result.chars().count() })?;
        }
        for (path, change) in &output.changed {
            self.record(Event::FileChanged { path, change: *change })?;
        }
        self.record(Event::ToolCompleted(Performed { call, duration_ms, result: &result }))?;
        Ok(result)
    }

    fn bounded(&self, result: String) -> String {
        let host = self.agent.host;
        fit(host.key.redact(result), host.config.limit(Limit::ResultBytes) as usize)
    }

    fn delegate(&self, call_id: &str, task: &str) -> Result<String, Stop> {
        let subagent = Conversation { agent: self.agent, origin: &Origin::new(Some(self.origin)) };
        subagent.record(Event::SubagentStarted { call_id })?;
        let mut transcript = Transcript { prompt: task, ..self.agent.equipment.transcript(self.agent.host, true) };
        let answer = subagent.hold(&mut transcript)?;
        subagent.record(Event::SubagentCompleted { call_id, answer: &answer })?;
        Ok(answer)
    }
}

impl Listener for Conversation<'_, '_> {
    fn used(&self, usage: Usage) {
        self.agent.tally.usage.update(|total| Some(total.map_or(usage, |total| total.plus(usage))));
    }

    fn heard(&self, channel: Channel, text: &str) -> Result<()> {
        let step = self.agent.tally.steps.get();
        if self.agent.wants_deltas { self.record(Event::ModelDelta { step, channel, text }) } else { Ok(()) }
    }

    fn retrying(&self, outage: &Outage, delay: Duration) -> Result<()> {
        self.record(Event::ModelRetried { step: self.agent.tally.steps.get(), delay_ms: milliseconds(delay), outage })
    }
}

/// Listens to a reply that is not meant for the user.
struct Unheard<'a, L>(&'a L);

impl<L: Listener> Listener for Unheard<'_, L> {
    fn used(&self, usage: Usage) {
        self.0.used(usage);
    }

    fn heard(&self, _: Channel, _: &str) -> Result<()> {
        Ok(())
    }

    fn retrying(&self, outage: &Outage, delay: Duration) -> Result<()> {
        self.0.retrying(outage, delay)
    }
}

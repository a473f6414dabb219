//! One run, from its first event to its final one.

use std::time::Duration;

use forge_process::{Interrupt, Sink};
use forge_provider::Outage;
use forge_records::{Error, ErrorKind, Result};

use crate::{
    Image, Workspace,
    compaction::Compactor,
    config::{Config, Limit},
    conversation::{Agent, Conversation, Equipment, Tally},
    events::{self, Event, Log, Origin, Show, Summary, Trace, milliseconds},
    gate::{Approver, Gate},
    host::{Host, SUCCESS, describe},
    instructions::Instructions,
    model::Client,
    session::{Session, Turn},
    stop::Stop,
    tools::{self, Skills},
    transcript::Transcript,
};

pub struct Task<'a> {
    pub goal: Goal<'a>,
    pub session: Option<&'a str>,
    pub trace: Option<Trace<'a>>,
    pub wants_deltas: bool,
}

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Answer {
        prompt: &'a str,
        images: &'a [Image],
    },
    /// Put a summary in the place of the session's turns.
    Compact,
}

/// Those outside a run who follow it, answer it and can end it.
pub(crate) struct Audience<'a> {
    pub show: Show<'a>,
    pub warn: &'a dyn Fn(&str),
    pub person: Option<&'a dyn Approver>,
    pub interrupt: Interrupt,
}

/// Performs the task with nobody to ask, until it ends or a signal comes. Unless it completes, the error has the exit
/// status and the message of the final event.
///
/// Whatever is wrong with the configuration is found before the first event.
pub fn run(task: &Task, workspace: Workspace, config: &Config, show: Show, warn: &dyn Fn(&str)) -> Result<()> {
    let show = &mut |record: &events::Record, value: &_, line: &str| show(record, value, line);
    run_before(Audience { show, warn, person: None, interrupt: Interrupt::catch()? }, task, workspace, config)
}

pub(crate) fn run_before(audience: Audience, task: &Task, mut workspace: Workspace, config: &Config) -> Result<()> {
    let Audience { show, warn, person, interrupt } = audience;
    for path in config.grants.iter().flat_map(|(_, grants)| grants.secrets.iter().flatten()) {
        workspace.grant_secret(path);
    }
    workspace.guard(config.files.iter().chain([&config.home]).map(AsRef::as_ref).chain(task.trace.map(|it| it.path)));
    let host = Host::new(config, workspace, interrupt)?;
    let warn = |message: &str| warn(&host.key.redact(message.to_owned()));
    let result = perform(task, &host, person, &mut |record, value, line| show(record, value, line), &warn);
    let result = result.map_err(|error| Error { message: host.key.redact(error.message), ..error });
    host.close();
    result
}

fn perform<'a>(
    task: &Task,
    host: &'a Host,
    person: Option<&dyn Approver>,
    show: Show<'a>,
    warn: &dyn Fn(&str),
) -> Result<()> {
    let config = host.config;
    let (client, gate, origin, tally) =
        (Client::new(host)?, Gate::new(host, person), Origin::new(None), Tally::default());
    let session = task.session.map(|id| Session::open(&config.home, id, host.workspace.root())).transpose()?;
    let (instructions, skills) =
        (Instructions::load(host, person.is_some(), warn), Skills::find(&host.workspace, warn));
    let log = Log::open(&host.key, show, task.trace)?;
    let started = Event::RunStarted {
        version: events::VERSION,
        workspace: host.workspace.root().display().to_string(),
        provider: &config.connection.provider,
        endpoint: config.connection.server.endpoint(),
        model: client.model,
        context_window: config.connection.context_window,
        settings: &client.settings,
        limits: &config.limits,
        sources: &config.sources,
        config_files: config.files.iter().map(|path| path.display().to_string()).collect(),
        instructions: &instructions.paths,
        skills: skills.names(),
        session: task.session,
    };
    let (mut summary, turns) = session.as_ref().map(Session::history).unwrap_or_default();
    // The tools end with this closure, so no MCP server can change the workspace during or after its verification.
    let finished = log.record(&origin, started).map_err(Stop::from).and_then(|()| {
        let tools = tools::gather(host, &gate, skills, warn)?;
        let equipment = Equipment { gate, tools, instructions: instructions.text };
        let blank = Transcript { summary: summary.clone(), turns, ..equipment.transcript(host, false) };
        let (compactor, wants_deltas) = (Compactor::new(&config.connection), task.wants_deltas);
        let agent = Agent { host, log: &log, client: &client, equipment, compactor, wants_deltas, tally: &tally };
        let conversation = Conversation { agent: &agent, origin: &origin };
        let (prompt, images) = match task.goal {
            Goal::Answer { prompt, images } => (host.key.redact(prompt.to_owned()), images),
            Goal::Compact => Default::default(),
        };
        let mut transcript = Transcript { prompt: &prompt, images, ..blank };
        let answer = match task.goal {
            Goal::Answer { .. } => conversation.hold(&mut transcript).map(Some),
            Goal::Compact => conversation.compact(&mut transcript).map(|()| None),
        };
        // A summary that was paid for is kept, however the run ends.
        summary = transcript.summary;
        Ok(answer?.map(|answer| Turn { user: prompt, assistant: host.key.redact(answer) }))
    });

    let (turn, ending) = match finished {
        Ok(turn) => (turn, Ok(())),
        Err(stop) => (None, Err(stop)),
    };
    let has_answered = turn.is_some();
    let saved = session.map_or(Ok(()), |session| session.save(&origin.run_id, summary, turn));
    let mut ending = ending.and(saved.map_err(Stop::from));
    if ending.is_ok() && has_answered {
        ending = verify(host, &log, &origin);
    }
    let (event, result) = conclusion(ending, tally, host);
    log.record(&origin, event).and(result)
}

/// Runs the user's check, if there is one. A test suite may be slow, so it has all the time that the run has left.
fn verify(host: &Host, log: &Log, origin: &Origin) -> Result<(), Stop> {
    let Some(command) = &host.config.verify else { return Ok(()) };
    log.record(origin, Event::VerifyStarted { command })?;
    let keep = Sink::Keep(tools::capture_size(host));
    let outcome = host.execute(host.shell(command), Duration::MAX, |job| job.stdout(keep))?.map_err(Stop::Failed)?;
    let (passed, duration_ms) = (outcome.ending == SUCCESS, milliseconds(outcome.duration));
    let result = tools::fit(host.key.redact(outcome.stdout.text()), host.config.limit(Limit::ResultBytes) as usize);
    log.record(origin, Event::VerifyCompleted { passed, duration_ms, result: &result })?;
    if passed { Ok(()) } else { Err(Stop::Failed(format!("the verification {}", describe(outcome.ending)))) }
}

fn conclusion(ending: Result<(), Stop>, tally: Tally, host: &Host) -> (Event<'static>, Result<()>) {
    let summary = Summary {
        answer: tally.answer.take(),
        usage: tally.usage.get().unwrap_or_default(),
        steps: tally.steps.get(),
        tool_calls: tally.tool_calls.get(),
        duration_ms: milliseconds(host.started.elapsed()),
    };
    let refusals = tally.refusals.take().into_iter().map(|refusal| refusal.message);
    let (kind, message, event) = match (ending, refusals.reduce(|all, next| format!("{all}; {next}"))) {
        (Ok(()), None) => return (Event::RunCompleted(summary), Ok(())),
        (Ok(()), Some(message)) => (ErrorKind::Denied, message.clone(), Event::RunDenied { message, summary }),
        (Err(Stop::Failed(message)), _) => {
            (ErrorKind::Failed, message.clone(), Event::RunFailed { message, class: None, retry_after: None, summary })
        }
        (Err(Stop::Outage(Outage { message, class, retry_after })), _) => {
            let class = Some(class);
            (ErrorKind::Infrastructure, message.clone(), Event::RunFailed { message, class, retry_after, summary })
        }
        (Err(Stop::Limit { name: limit, message }), _) => {
            (ErrorKind::Limit, message.clone(), Event::RunLimitReached { message, limit, summary })
        }
        (Err(Stop::Overflow { message, .. }), _) => {
            (ErrorKind::Limit, message.clone(), Event::RunLimitReached { message, limit: "context".into(), summary })
        }
        (Err(Stop::Cancelled), _) => (ErrorKind::Interrupted, "interrupted".into(), Event::RunCancelled(summary)),
    };
    (event, Err(Error { kind, message }))
}

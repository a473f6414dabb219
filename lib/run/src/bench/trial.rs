//! One planned run, as an attempt. Start at [`perform`].

use std::{
    cell::Cell,
    fs,
    path::{Path, PathBuf},
};

use forge_experiment::{observation::Observation, plan::RunLine};
use forge_harness::{Agent, Ending as CallEnding, Isolation, Role};
use forge_pack::Packet;
use forge_recorder::events;
use forge_records::{Error, ErrorKind, Exit, Result, digest::Hash};
use forge_roles::{Mode, TaskStatus};
use forge_store::Observer;
use forge_system::homes;

use super::{Bench, observe};
use crate::{
    attempt::{Brief, Diff, Grade, Owner, Trial, Work},
    directory::{self, RunDirectory},
    launch,
    session::{Identity, Options, Session},
};

/// Where the run's checkout and the agents' homes lie until it is observed. That is apart from the run directory,
/// which holds the other arm's packet and diff, and may itself lie in the source, beside the cases.
pub(super) fn place(directory: &Path) -> Result<PathBuf> {
    let home = homes::data().ok_or_else(|| Error::input("there is no home; set FORGE_DATA_HOME"))?;
    Ok(home.join("checkouts").join(&Hash::of(directory.as_os_str().as_encoded_bytes()).to_string()[..16]))
}

pub(super) fn packet(run: &RunLine) -> Result<Option<Packet>> {
    let packet = run.worker_input.repository_context.clone().map(|packet| serde_json::from_value(packet.into()));
    let refuse = |cause| Error::input(format!("the packet of {} cannot be read ({cause}); plan again", run.name()));
    packet.transpose().map_err(refuse)
}

/// Carries the run to its end, or resumes it. It fails, with nothing observed, if the run has not ended.
pub(super) fn perform(bench: &Bench, run: &RunLine, directory: &RunDirectory, place: &Path) -> Result<Observation> {
    let label = format!("{} {} {}", run.case_id, run.arm, run.repetition);
    let identity = Identity { name: &label, mode: Mode::Bench, repository: &bench.root };
    let options = Options { setup: bench.setup(run).map(str::to_owned), ..bench.request.options.clone() };
    let session = Session::new(bench.surroundings, &options, directory, &identity, &bench.agents);
    let source = bench.source(run, session.launcher)?;

    // An attempt keeps only the words of an error, and a stale baseline has an exit status of its own.
    let kind = Cell::new(ErrorKind::Failed);
    let create = || {
        let root = place.join("repository");
        let copied = directory::remove(&root).and_then(|()| source.copy(&root, session.launcher));
        copied.inspect_err(|error| kind.set(error.kind)).map(|_| root)
    };
    let grader = bench.grader(run, session.launcher, &session.credentials)?;
    let grade = |diff: &Diff, logs: &Path| {
        let work = fs::read(&diff.path).map_err(|cause| Error::unreadable(diff.path.display(), &cause))?;
        grader.as_ref().expect("only a run with an oracle is graded").grade(&work, &place.join("oracle"), logs)
    };
    let (input, reviewer) = (&run.worker_input, bench.reviewer());
    let worker = &options.agent(&input.model, Role::Worker)?;
    let (worker_home, reviewer_home) =
        (isolation(bench, place, worker), reviewer.map(|it| isolation(bench, place, it)));
    let (packet, files) = (packet(run)?, Vec::from_iter(input.scope.iter().map(ToString::to_string)));
    let trial = Trial {
        prompt: &input.prompt,
        oracle: grader.is_some().then_some(&grade as Grade),
        packet: packet.as_ref(),
        checks: &input.checks,
        worker: Some(&worker_home),
        reviewer: reviewer_home.as_ref(),
    };
    let brief = Brief {
        id: &run.case_id,
        label: &label,
        prompt: run.task(),
        background: "",
        files: &files,
        deps: &[],
        tier: None,
        owner: Owner::Forge,
        create: &create,
        lender: None,
        checks_place: &place.join("checks"),
        origin: None,
        trial: Some(trial),
    };

    let new = || Work::new(directory.path(), None, worker.model.clone(), reviewer.map(|it| it.model.clone()));
    let price = options.models.file.prices.as_ref().and_then(|prices| prices.get(&input.model.name));
    let mut work = Work::load(directory.path())?.unwrap_or_else(new);
    // An error that came before any call, or between the work and its oracle, was forge's own and may be gone now.
    let awaits_oracle =
        |work: &Work| grader.is_some() && work.attempt.checks.is_some() && work.attempt.oracle.is_none();
    if work.is_finished() && (work.attempt.called.is_none() || awaits_oracle(&work)) {
        work.reopen();
    }
    let observed = work.advance(&session, &brief).and_then(|ending| {
        if let Some(stop) = ending.stop {
            return Err(stop.into());
        }
        if ending.status == TaskStatus::Interrupted {
            // Work that is paid for is not given up: the repeat checks and reviews it.
            let cut = work.last_call(worker)?.filter(|called| called.reply.ending == CallEnding::Interrupted);
            return cut
                .map(|called| observe::observation(run, &work.attempt, &called, price))
                .ok_or_else(launch::interrupted);
        }
        let reason = ending.reason.map(|reason| format!("{}: {reason}", run.name()));
        let Some(called) = work.attempt.called.as_ref().filter(|_| !awaits_oracle(&work)) else {
            return Err(Error { kind: kind.get(), message: reason.unwrap_or_default() });
        };
        if work.attempt.oracle.is_none() {
            reason.iter().for_each(|reason| session.progress().warn(reason));
        }
        Ok(observe::observation(run, &work.attempt, called, price))
    });
    if let Ok(observation) = &observed {
        session.recorder.for_execution(brief.id, work.execution).record(events::Observation {
            case_id: run.case_id.to_string(),
            repetition: run.repetition,
            arm: run.arm,
            observation: serde_json::json!(observation),
        });
    }
    session.progress().finish(&label);
    let summary = observed.as_ref().map(|_| Exit::Done);
    _ = session.finish(summary.map_err(|error| Error { kind: error.kind, message: String::new() }));
    observed
}

/// No agent is given a key that only another's harness takes.
fn isolation(bench: &Bench, place: &Path, own: &Agent) -> Isolation {
    let takes = |agent: &Agent, name: &str| agent.credentials().any(|known| known == name);
    let is_claimed = |name: &str| bench.agents.iter().any(|agent| takes(agent, name));
    let credentials = bench.request.credentials.iter().filter(|name| takes(own, name) || !is_claimed(name));
    Isolation {
        home: place.join("home"),
        credentials: credentials.chain(bench.surroundings.pass_env).cloned().collect(),
    }
}

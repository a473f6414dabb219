//! The real opencode reports an overflow as an error even when it compacts the context and finishes.

use std::sync::atomic::{AtomicUsize, Ordering};

use forge_harness::{Call, Ending, Isolation, Models, Reply, Role};
use forge_process::Interrupt;
use serde_json::json;

use super::programs::Program;
use crate::{
    model::{self, Model, Response},
    support::{Repo, project_path},
};

/// The model refuses so many of the requests for work, the first as too long. It always gives a summary.
fn reply_after(refusals: usize) -> (Reply, String) {
    let (repo, program, seen) = (Repo::new(&[("a.txt", "hello")]), Program::OpenCode, AtomicUsize::new(0));
    let server = Model::answering(move |request| {
        let is_work = request.body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        match is_work.then(|| seen.fetch_add(1, Ordering::Relaxed)) {
            Some(0) => {
                Response::error(400, "context_length_exceeded", "This model's maximum context length is 8 tokens")
            }
            Some(count) if count < refusals => Response::error(400, "invalid_request", "Another fault"),
            Some(_) => model::Reply::text("Finished.").into(),
            None => model::Reply::text("A summary.").into(),
        }
    });
    let harness = program.harness(&project_path(""), &server);
    let file = serde_json::from_value(json!({"harnesses": {program.name(): harness}})).unwrap();
    let model = serde_json::from_value(program.model("scripted", &server)).unwrap();
    let agent = Models { file, here: repo.root.clone() }.agent(&model, Role::Worker, false).unwrap();
    let (records, isolation) =
        (repo.outside("records"), Isolation { home: repo.outside("agent"), credentials: vec![] });
    let (directory, isolation) = (&repo.root, Some(&isolation));
    let call = Call { prompt: "Say so.", directory, records: &records, isolation, timeout: None, lock: None };
    let reply = agent.call(&call, &Interrupt::catch().unwrap()).unwrap();
    (reply, std::fs::read_to_string(records.join(forge_harness::STREAM_FILE)).unwrap())
}

#[test]
#[ignore = "needs the agents of tests/outside/agents"]
fn opencode_has_completed_if_it_got_over_an_overflow() {
    let (reply, stream) = reply_after(1);
    assert!(stream.contains("ContextOverflowError"), "{stream}");
    assert_eq!((reply.ending, reply.answer.as_deref()), (Ending::Completed, Some("Finished.")));

    let (reply, stream) = reply_after(usize::MAX);
    assert!(matches!(reply.ending, Ending::Failed { .. }), "{stream}");
}

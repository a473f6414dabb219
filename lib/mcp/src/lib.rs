//! A Model Context Protocol server on standard input and output. Start at [`serve`].
//!
//! The protocol runs on a thread of its own. The calls are answered one after another, each from the tree as it is
//! then, so that calls which arrive together share one update of the map.

mod protocol;
mod tools;

use std::{
    panic::{self, AssertUnwindSafe},
    sync::mpsc,
    thread,
};

use forge_process::Interrupt;
use forge_records::{Error, ErrorKind, Result};
use forge_store::{Store, Tree};

use crate::{protocol::Call, tools::Toolbox};

/// Answers for `trees`, and for no other directory, until standard input closes.
pub fn serve(store: &Store, trees: &[Tree], may_execute: bool) -> Result<()> {
    let toolbox = Toolbox { store, trees };
    let (instructions, (sender, calls)) = (toolbox.instructions(), mpsc::channel::<Call>());
    let protocol = thread::spawn(move || {
        let result = protocol::run(instructions, tools::offered(may_execute), sender);
        // Nobody waits for a command that is still running.
        Interrupt::request();
        result
    });
    for Call { tool, arguments, reply } in calls.into_iter().filter(|call| !call.reply.is_closed()) {
        let result = panic::catch_unwind(AssertUnwindSafe(|| toolbox.call(tool, arguments)));
        if let Ok(Err(error @ Error { kind: ErrorKind::Interrupted, .. })) = result {
            return Err(error);
        }
        // A client that has stopped waiting needs no reply.
        _ = reply.send(result.unwrap_or_else(|_| Err(Error::failed("forge failed on this call; try another"))));
    }
    protocol.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}

//! Fits a tool into the limits that `ulimit` sets.

use std::{env, sync::Arc, thread};

use forge_records::{Error, Result};
use rustix::process::{Resource, getrlimit};
use signal_hook::consts::SIGXFSZ;

/// Syntax trees are walked by recursion. Only the part of a stack that is used takes memory.
const WORKER_STACK: usize = 64 << 20;

/// Makes a limit on the size of files act as a full disk does.
pub fn catch_file_limit() {
    // Once the signal is caught, the write fails instead of killing the process.
    _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
}

pub fn start_workers() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(WORKER_STACK);
    (pool.num_threads(affordable_threads().unwrap_or_default()).build_global())
        .map_err(|cause| Error::failed(format!("cannot start threads: {cause}")))
}

/// A limit on address space counts whole stacks, so they get an eighth of it. `None` if there is no such limit.
fn affordable_threads() -> Option<usize> {
    let limit = [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()?;
    let chosen = env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let wanted = chosen.or_else(|| thread::available_parallelism().ok())?;
    Some(((limit / 8) as usize / WORKER_STACK).clamp(1, wanted.get()))
}

//! Fits a tool into the limits that `ulimit` sets.

use std::{env, ffi::c_long, thread};

use forge_records::{Error, Result};
use forge_system::unix;

/// Syntax trees are walked by recursion. Only the part of a stack that is used takes memory.
const WORKER_STACK: usize = 64 << 20;

/// glibc reserves so much for the allocations of each thread.
const THREAD_ARENA: usize = 64 << 20;

/// How long freed memory is kept for reuse. Each step of mapping frees much that is of no use to the next.
const PURGE_DELAY_MILLISECONDS: c_long = 10;

pub fn start_workers() -> Result<()> {
    #[expect(unsafe_code, reason = "the allocator's options can only be set this way, and no other thread runs yet")]
    unsafe {
        libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    }
    let pool = rayon::ThreadPoolBuilder::new().stack_size(WORKER_STACK);
    (pool.num_threads(affordable_threads().unwrap_or_default()).build_global())
        .map_err(|cause| Error::failed(format!("cannot start threads: {cause}")))
}

/// A limit on address space counts whole stacks and arenas, so they get a fifth of it. `None` if there is no such limit.
fn affordable_threads() -> Option<usize> {
    let limit = unix::address_space_limit()?;
    let chosen = env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let wanted = chosen.or_else(|| thread::available_parallelism().ok())?;
    Some(((limit / 5) as usize / (WORKER_STACK + THREAD_ARENA)).clamp(1, wanted.get()))
}

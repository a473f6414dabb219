//! Runs commands that leave no process behind. Start at [`run`].
//!
//! Each command gets a process group of its own, which is killed however the command ends. Nothing else is ever
//! signalled, so a process that leaves the group is its starter's to stop.

use std::{
    collections::VecDeque,
    io::{self, Read},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use forge_records::{Error, Result};
use rustix::process::{self as system, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// How long killed processes get to disappear.
const DEATH: Duration = Duration::from_secs(10);

const TAIL_BYTES: usize = 4096;

static IS_REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static IS_UNCAUGHT: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// While this lives, the signals that would end the program only ask it to stop, so that it can clean up first.
pub struct Interrupt(());

impl Interrupt {
    pub fn catch() -> Result<Self> {
        static HANDLERS: LazyLock<io::Result<()>> = LazyLock::new(|| {
            [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().try_for_each(|signal| {
                signal_hook::flag::register_conditional_default(signal, IS_UNCAUGHT.clone())?;
                signal_hook::flag::register(signal, IS_REQUESTED.clone()).map(drop)
            })
        });
        IS_UNCAUGHT.store(false, Ordering::SeqCst);
        HANDLERS.as_ref().map(|()| Self(())).map_err(|cause| Error::failed(format!("cannot catch signals: {cause}")))
    }

    /// Does what a signal would, for a program that has lost its client.
    pub fn request() {
        IS_REQUESTED.store(true, Ordering::SeqCst);
    }

    pub fn is_requested(&self) -> bool {
        IS_REQUESTED.load(Ordering::SeqCst)
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        IS_UNCAUGHT.store(true, Ordering::SeqCst);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With the exit code, unless a signal ended it.
    Exited(Option<i32>),
    TimedOut,
    Interrupted,
}

pub struct Outcome {
    pub ending: Ending,
    pub duration: Duration,
    /// The end of what it wrote to standard output and standard error.
    pub tail: String,
    /// Whether a process of its group outlived the kill.
    pub has_survivors: bool,
}

/// Runs a command with no standard input until it ends, its time is up, or the user interrupts.
pub fn run(mut command: Command, timeout: Duration, interrupt: &Interrupt) -> io::Result<Outcome> {
    // In a container nobody else may reap the orphans, and their zombies would keep the group alive.
    #[cfg(target_os = "linux")]
    system::set_child_subreaper(Some(system::getpid()))?;

    let (reader, writer) = io::pipe()?;
    let started = Instant::now();
    let child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0).spawn()?;
    // The command holds the pipe's other end open.
    drop(command);
    let group = Pid::from_child(&child);
    let tail = Arc::new(Mutex::new(VecDeque::new()));
    let listener = thread::spawn({
        let tail = tail.clone();
        move || keep_tail(reader, &tail)
    });

    // The leader stays unreaped until the kill, so that its number cannot pass to another group meanwhile.
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let ending = poll(timeout, || match system::waitid(WaitId::Pid(group), peek) {
        _ if interrupt.is_requested() => Some(Ending::Interrupted),
        Ok(status) => status.map(|status| Ending::Exited(status.exit_status())),
        Err(_) => Some(Ending::Exited(None)),
    });
    let duration = started.elapsed();
    _ = system::kill_process_group(group, Signal::KILL);
    let death = poll(DEATH, || {
        while let Ok(Some(_)) = system::waitpgid(group, WaitOptions::NOHANG) {}
        system::test_kill_process_group(group).err().filter(|&cause| cause == rustix::io::Errno::SRCH)
    });
    // A process that left the group may keep the pipe open for ever.
    poll(Duration::from_millis(200), || listener.is_finished().then_some(()));
    let tail = tail.lock().map(|mut tail| String::from_utf8_lossy(tail.make_contiguous()).into_owned());
    Ok(Outcome {
        ending: ending.unwrap_or(Ending::TimedOut),
        duration,
        tail: tail.unwrap_or_default(),
        has_survivors: death.is_none(),
    })
}

/// Asks, ever less often, until there is an answer or the time is up.
fn poll<T>(patience: Duration, mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let (answer, waited) = (ask(), started.elapsed());
        if answer.is_some() || waited >= patience {
            return answer;
        }
        thread::sleep((waited / 8).clamp(Duration::from_micros(200), Duration::from_millis(20)));
    }
}

fn keep_tail(mut reader: impl Read, tail: &Mutex<VecDeque<u8>>) {
    let mut buffer = [0; 1 << 16];
    while let (Ok(length @ 1..), Ok(mut tail)) = (reader.read(&mut buffer), tail.lock()) {
        tail.extend(&buffer[length.saturating_sub(TAIL_BYTES)..length]);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }
}

//! One command, run to its end.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::OwnedFd,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use rustix::{
    io::retry_on_intr,
    process::{self as system, Pid, WaitId, WaitIdOptions},
};

use crate::{Captured, Group, Interrupt, Remains, capture::Listener};

/// How soon an interrupt is noticed.
const ATTENTION: Duration = Duration::from_millis(20);

/// A command with its limits. By default it has no input, and 4 KiB of its two outputs are kept together.
pub struct Job<'a> {
    command: Command,
    timeout: Duration,
    input: Input,
    stdout: Sink,
    stderr: Option<Sink>,
    lock: Option<&'a File>,
}

enum Input {
    Nothing,
    Bytes(Vec<u8>),
    File(File),
}

/// Where an output goes.
pub enum Sink {
    /// Into the outcome, up to so many bytes.
    Keep(usize),
    File(File),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With the exit code, unless a signal ended it.
    Exited(Option<i32>),
    TimedOut,
    Interrupted,
}

#[derive(Debug)]
pub struct Outcome {
    pub ending: Ending,
    pub duration: Duration,
    /// Standard error is in here too, unless it had a sink of its own.
    pub stdout: Captured,
    pub stderr: Captured,
    pub remains: Remains,
}

impl<'a> Job<'a> {
    pub fn new(command: Command, timeout: Duration) -> Self {
        Self { command, timeout, input: Input::Nothing, stdout: Sink::Keep(4096), stderr: None, lock: None }
    }

    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { input: Input::Bytes(bytes.into()), ..self }
    }

    /// Unlike [`Self::input`], this is not cut short if this program dies before the command has read it.
    pub fn input_file(self, file: File) -> Self {
        Self { input: Input::File(file), ..self }
    }

    pub fn stdout(self, stdout: Sink) -> Self {
        Self { stdout, ..self }
    }

    /// Keeps standard error apart from standard output.
    pub fn stderr(self, stderr: Sink) -> Self {
        Self { stderr: Some(stderr), ..self }
    }

    /// If this program dies, its lock on the file lasts until the command is dead too.
    pub fn holding(self, lock: Option<&'a File>) -> Self {
        Self { lock, ..self }
    }

    /// Runs the command until it ends, its time is up, or the user interrupts. After an interrupt it is not started.
    pub fn run(mut self, interrupt: &Interrupt) -> io::Result<Outcome> {
        if interrupt.is_requested() {
            let (duration, stdout, stderr) = Default::default();
            return Ok(Outcome { ending: Ending::Interrupted, duration, stdout, stderr, remains: Remains::Nothing });
        }
        let (stdout, stdout_listener) = self.stdout.open()?;
        let (stderr, stderr_listener) = self.stderr.map_or_else(|| Ok((stdout.try_clone()?, None)), Sink::open)?;
        let (stdin, input) = match self.input {
            Input::Nothing => (Stdio::null(), None),
            Input::Bytes(bytes) => (Stdio::piped(), Some(bytes)),
            Input::File(file) => (file.into(), None),
        };
        self.command.stdin(stdin).stdout(stdout).stderr(stderr);

        let started = Instant::now();
        let mut group = Group::spawn(self.command, self.lock)?;
        if let Some((mut stdin, input)) = group.leader.stdin.take().zip(input) {
            // A command need not read its input, and must not be able to block this one by leaving it.
            thread::spawn(move || stdin.write_all(&input));
        }
        let (leader, (exit, exited)) = (Pid::from_child(&group.leader), mpsc::channel());
        thread::spawn(move || {
            let peek = || system::waitid(WaitId::Pid(leader), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            exit.send(retry_on_intr(peek).ok().flatten().and_then(|status| status.exit_status()))
        });
        let ending = loop {
            match exited.recv_timeout(self.timeout.saturating_sub(started.elapsed()).min(ATTENTION)) {
                Ok(code) => break Ending::Exited(code),
                Err(_) if interrupt.is_requested() => break Ending::Interrupted,
                Err(_) if started.elapsed() >= self.timeout => break Ending::TimedOut,
                Err(_) => {}
            }
        };
        let (duration, remains) = (started.elapsed(), group.stop());
        let [stdout, stderr] =
            [stdout_listener, stderr_listener].map(|it| it.map(Listener::finish).unwrap_or_default());
        Ok(Outcome { ending, duration, stdout, stderr, remains })
    }
}

impl Sink {
    fn open(self) -> io::Result<(OwnedFd, Option<Listener>)> {
        match self {
            Self::Keep(limit) => {
                io::pipe().map(|(reader, writer)| (writer.into(), Some(Listener::start(reader, limit))))
            }
            Self::File(file) => Ok((file.into(), None)),
        }
    }
}

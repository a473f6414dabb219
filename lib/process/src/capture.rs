//! Keeps a bounded part of what a command prints.

use std::{
    collections::VecDeque,
    io::{PipeReader, Read},
    mem,
    sync::{Arc, Mutex, PoisonError},
    thread::{self, JoinHandle},
    time::Duration,
};

use rustix::io::ioctl_fionread;

use crate::group::wait_until;

/// Output that has lost its middle if it was over the limit.
#[derive(Debug, Default)]
pub struct Captured {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Captured {
    /// All the bytes, unless some were left out.
    pub fn whole(&self) -> Option<Vec<u8>> {
        (self.omitted == 0).then(|| self.head.iter().chain(&self.tail).copied().collect())
    }

    /// The output as text, with a line that says how much was left out.
    pub fn text(&self) -> String {
        let gap = if self.omitted == 0 { String::new() } else { format!("\n[{} bytes left out]\n", self.omitted) };
        let (older, newer) = self.tail.as_slices();
        String::from_utf8_lossy(&[&self.head, gap.as_bytes(), older, newer].concat()).into_owned()
    }

    fn add(&mut self, bytes: &[u8], limit: usize) {
        let (head, tail) = bytes.split_at(bytes.len().min(limit / 2 - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = (self.head.len() + self.tail.len()).saturating_sub(limit);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }
}

/// Empties a pipe as it fills.
pub(crate) struct Listener {
    pipe: Arc<PipeReader>,
    captured: Arc<Mutex<Captured>>,
    thread: JoinHandle<()>,
}

impl Listener {
    pub(crate) fn start(pipe: PipeReader, limit: usize) -> Self {
        let (pipe, captured) = (Arc::new(pipe), Arc::<Mutex<Captured>>::default());
        let (source, sink) = (pipe.clone(), captured.clone());
        let thread = thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let (Ok(length @ 1..), Ok(mut sink)) = ((&*source).read(&mut buffer), sink.lock()) {
                sink.add(&buffer[..length], limit);
            }
        });
        Self { pipe, captured, thread }
    }

    /// What was printed by a group that is now dead.
    pub(crate) fn finish(self) -> Captured {
        // A process that left the group may keep the pipe open, and even write to it, for ever.
        wait_until(Duration::from_secs(5), || !matches!(ioctl_fionread(&*self.pipe), Ok(1..)));
        wait_until(Duration::from_millis(500), || self.thread.is_finished());
        mem::take(&mut self.captured.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

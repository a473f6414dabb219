//! Finds the processes that a command started outside its group, by a variable that they inherit.

use std::{fs, process::Command, time::Duration};

use rustix::process::{self as system, Pid, Signal, WaitOptions};

use crate::group::wait_until;

const VARIABLE: &str = "FORGE_MARK";
const PATIENCE: Duration = Duration::from_secs(10);

/// A value that no unrelated command is given.
pub struct Mark(pub String);

impl Mark {
    pub fn apply(&self, command: &mut Command) {
        command.env(VARIABLE, &self.0);
    }

    /// Kills each process that bears the mark, and says whether there was one. It finds none without Linux's `/proc`,
    /// and misses one that was started with another environment.
    pub fn sweep(&self) -> bool {
        let (wanted, mut killed) = (format!("{VARIABLE}={}", self.0), Vec::new());
        let marked = |entry: fs::DirEntry| {
            let process = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let environment = fs::read(entry.path().join("environ")).ok()?;
            environment.split(|&byte| byte == 0).any(|variable| variable == wanted.as_bytes()).then_some(process)
        };
        // One may start another before it dies. The dead have no environment.
        wait_until(PATIENCE, || {
            let found: Vec<Pid> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(marked).collect();
            found.iter().for_each(|process| _ = system::kill_process(*process, Signal::KILL));
            killed.extend(&found);
            found.is_empty()
        });
        // As orphans they have become this program's children.
        killed.iter().for_each(|process| _ = system::waitpid(Some(*process), WaitOptions::NOHANG));
        !killed.is_empty()
    }
}

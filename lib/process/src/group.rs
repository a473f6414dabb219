//! A process group that does not outlive this program.

use std::{
    env,
    fs::File,
    io::{self, PipeWriter, Write},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{self as system, Pid, Signal, WaitOptions};

/// How long processes get to stop what they started outside the group, before they are killed.
const GRACE: Duration = Duration::from_secs(2);

/// How long killed processes get to disappear.
const DEATH: Duration = Duration::from_secs(10);

/// Reads a group's number, and then stops that group as [`Group::stop`] would, once its input is closed. Only the
/// death of this program closes it, so this works after SIGKILL, which no handler sees.
const WATCHDOG: &str = r#"read -r group || exit; read -r _
kill -s TERM -- "-$group"; tenths=20
while kill -s 0 -- "-$group" && [ $((tenths -= 1)) -ge 0 ]; do sleep 0.1; done
[ "$tenths" -ge 0 ] || kill -s KILL -- "-$group""#;

/// A running command and all that it starts. Dropping it stops them.
pub struct Group {
    /// Take its pipes from here, but leave the waiting to the group.
    pub leader: Child,
    watchdog: Watchdog,
    remains: Option<Remains>,
}

/// What was found when a group was stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remains {
    /// Every process had ended by itself.
    Nothing,
    /// Some were still running, and are gone now.
    Killed,
    /// Some outlived the kill.
    Survivors,
}

impl Group {
    /// Starts the command without a terminal, so that a prompt for a password fails instead of waiting.
    ///
    /// If this program dies, an operating-system lock on `lock` lasts until the group is dead too.
    pub fn spawn(mut command: Command, lock: Option<&File>) -> io::Result<Self> {
        // In a container nobody else may reap the orphans, and their zombies would keep the group alive.
        #[cfg(target_os = "linux")]
        system::set_child_subreaper(Some(system::getpid()))?;

        let watchdog = Watchdog::start(lock)?;
        let mut lifeline = watchdog.lifeline.try_clone()?;
        let announce = move || {
            let mut line = io::Cursor::new([0; 16]);
            writeln!(line, "{}", system::setsid()?.as_raw_pid())?;
            lifeline.write_all(&line.get_ref()[..line.position() as usize])
        };
        // The child names itself to the watchdog before the command starts, so there is no moment without a guard.
        #[expect(unsafe_code, reason = "the closure makes two system calls, and neither allocates nor locks")]
        let leader = unsafe { command.pre_exec(announce) }.spawn()?;
        Ok(Self { leader, watchdog, remains: None })
    }

    /// Asks the processes that are left to end, and kills those that do not.
    pub fn stop(&mut self) -> Remains {
        let group = Pid::from_child(&self.leader);
        let is_gone = || {
            while let Ok(Some(_)) = system::waitpgid(group, WaitOptions::NOHANG) {}
            system::test_kill_process_group(group) == Err(rustix::io::Errno::SRCH)
        };
        // A group's number is not given out again while it has a member, so each signal follows a look.
        let ends = |signal, patience| {
            _ = system::kill_process_group(group, signal);
            wait_until(patience, is_gone)
        };
        *self.remains.get_or_insert_with(|| {
            let remains = if is_gone() {
                Remains::Nothing
            } else if ends(Signal::TERM, GRACE) || ends(Signal::KILL, DEATH) {
                Remains::Killed
            } else {
                Remains::Survivors
            };
            self.watchdog.dismiss();
            remains
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Watchdog {
    shell: Child,
    lifeline: PipeWriter,
}

impl Watchdog {
    fn start(lock: Option<&File>) -> io::Result<Self> {
        let (input, lifeline) = io::pipe()?;
        let held = lock.map(File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WATCHDOG]).current_dir("/").env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
        // In a group of its own, it survives a signal to this program's whole group.
        let shell = shell.stdin(input).stdout(held).stderr(Stdio::null()).process_group(0).spawn()?;
        Ok(Self { shell, lifeline })
    }

    fn dismiss(&mut self) {
        _ = self.shell.kill();
        _ = self.shell.wait();
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.dismiss();
    }
}

/// Asks, ever less often, until the condition holds or the time is up.
pub(crate) fn wait_until(patience: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !holds() {
        if started.elapsed() >= patience {
            return false;
        }
        thread::sleep((started.elapsed() / 8).clamp(Duration::from_micros(50), Duration::from_millis(20)));
    }
    true
}

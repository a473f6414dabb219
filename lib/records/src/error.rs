use std::{fmt, io};

/// A result whose error knows the exit status that it deserves.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The exit status of every tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// A failure, or an expectation that was not met.
    Failed = 1,
    /// Bad usage, input or configuration.
    BadInput = 2,
    /// The map is stale, or the work stopped at a limit.
    Stale = 3,
    /// An agent stopped because its last write or command was refused.
    Denied = 4,
    /// A provider stood in the way: its login, quota, rate limit or network.
    Infrastructure = 8,
    Interrupted = 130,
}

/// Why a tool stops. The message says what failed and what to try next.
#[derive(Debug)]
pub struct Error {
    pub exit: Exit,
    pub message: String,
}

impl Error {
    pub fn failed(message: impl Into<String>) -> Self {
        Self { exit: Exit::Failed, message: message.into() }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self { exit: Exit::BadInput, message: message.into() }
    }

    pub fn stale(message: impl Into<String>) -> Self {
        Self { exit: Exit::Stale, message: message.into() }
    }

    /// The work stopped at a stated limit.
    pub fn limit(message: impl Into<String>) -> Self {
        Self::stale(message)
    }

    /// An input that the user named cannot be read.
    pub fn unreadable(name: impl fmt::Display, cause: &io::Error) -> Self {
        Self::input(format!("cannot read {name}: {cause}"))
    }

    /// Output cannot be written. A reader that stopped listening is no failure.
    pub fn output(cause: io::Error) -> Self {
        let cause = match cause.downcast::<Self>() {
            Ok(error) => return error,
            Err(cause) => cause,
        };
        let exit = if cause.kind() == io::ErrorKind::BrokenPipe { Exit::Done } else { Exit::Failed };
        Self { exit, message: format!("cannot write the output: {cause}") }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the work stopped. The message says what failed and what to try next.
#[derive(Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A failure, or an expectation that was not met.
    Failed,
    /// Bad usage, input or configuration.
    BadInput,
    /// The files are no longer those that a map, a scan or a report describes.
    Stale,
    /// The work stopped at a stated limit.
    Limit,
    /// An agent stopped because its last write or command was refused.
    Denied,
    /// A provider stood in the way: its login, quota, rate limit or network.
    Infrastructure,
    Interrupted,
    /// The reader of the output stopped listening, as `head` does.
    OutputClosed,
}

impl Error {
    pub fn failed(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Failed, message: message.into() }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::BadInput, message: message.into() }
    }

    pub fn stale(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Stale, message: message.into() }
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Limit, message: message.into() }
    }

    pub fn interrupted(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Interrupted, message: message.into() }
    }

    /// An input that the user named cannot be read.
    pub fn unreadable(name: impl fmt::Display, cause: &io::Error) -> Self {
        Self::input(format!("cannot read {name}: {cause}"))
    }

    /// Output cannot be written.
    pub fn output(cause: io::Error) -> Self {
        let cause = match cause.downcast::<Self>() {
            Ok(error) => return error,
            Err(cause) => cause,
        };
        let kind = match cause.kind() {
            io::ErrorKind::BrokenPipe => ErrorKind::OutputClosed,
            _ => ErrorKind::Failed,
        };
        Self { kind, message: format!("cannot write the output: {cause}") }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

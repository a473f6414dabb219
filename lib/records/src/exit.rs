//! The exit statuses that the tools promise, and the one place that gives an error its status.

use crate::ErrorKind;

/// Each is described at the [`ErrorKind`] of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Stale = 3,
    Denied = 4,
    Infrastructure = 8,
    Interrupted = 130,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::OutputClosed => Self::Done,
            ErrorKind::Failed => Self::Failed,
            ErrorKind::BadInput => Self::BadInput,
            ErrorKind::Stale | ErrorKind::Limit => Self::Stale,
            ErrorKind::Denied => Self::Denied,
            ErrorKind::Infrastructure => Self::Infrastructure,
            ErrorKind::Interrupted => Self::Interrupted,
        }
    }
}

//! Every error, as one of a few kinds and a message.

use std::sync::PoisonError;

use allotter::files::FileError;
use allotter::{ConfigError, Error, ParseSizeError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// An id that is stale, or of another engine or kind.
    Unknown,
    Invalid,
    Config,
    /// The queues' rules refuse the app or the ask.
    Refused,
    /// A shard's inbox is full, until it passes.
    Full,
    /// The engine has a fault.
    Panic,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        // The engine's own text would show the id without its mask.
        let unknown = |what| {
            Self::new(
                FailureKind::Unknown,
                format!("the {what} has ended, or is not this engine's"),
            )
        };
        let kind = match error {
            Error::UnknownApp(_) => return unknown("app"),
            Error::UnknownAsk(_) => return unknown("ask"),
            Error::UnknownNode(_) => return unknown("node"),
            Error::UnknownContainer(_) | Error::UnknownShard(_) => return unknown("container"),
            Error::InboxFull(_) => FailureKind::Full,
            Error::ShardDead(_) => FailureKind::Panic,
            Error::UnknownQueue(_)
            | Error::NotALeaf(_)
            | Error::AmbiguousQueue(_)
            | Error::BeneathALeaf { .. }
            | Error::NotPlaced { .. }
            | Error::AccessDenied { .. }
            | Error::PriorityDenied { .. }
            | Error::QueueStopped(_)
            | Error::QueueFull { .. }
            | Error::TooManyChildren { .. }
            | Error::MoveExceedsLimit { .. }
            | Error::LabelDenied { .. }
            | Error::AboveMaximum { .. }
            | Error::QueueAllowsNone { .. } => FailureKind::Refused,
            _ => FailureKind::Invalid,
        };
        Self::new(kind, error)
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::new(FailureKind::Config, error)
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::new(FailureKind::Config, error)
    }
}

impl From<ParseSizeError> for Failure {
    fn from(error: ParseSizeError) -> Self {
        Self::new(FailureKind::Invalid, error)
    }
}

impl<T> From<PoisonError<T>> for Failure {
    fn from(_: PoisonError<T>) -> Self {
        Self::new(FailureKind::Panic, "an earlier call has panicked here; start a new engine")
    }
}

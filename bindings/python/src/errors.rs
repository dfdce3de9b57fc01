//! The exceptions.

use allotter_host::{Failure, FailureKind};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::{PyErr, PyResult, create_exception};

create_exception!(
    allotter,
    Error,
    PyException,
    "The base of Allotter's errors. A value that makes no sense is a ValueError."
);
create_exception!(allotter, ConfigError, Error, "The configuration is unusable.");
create_exception!(allotter, RefusedError, Error, "The queues' rules refuse the app or the ask.");
create_exception!(
    allotter,
    UnknownIdError,
    Error,
    "The id is stale, or of another engine or kind."
);
create_exception!(
    allotter,
    InboxFullError,
    Error,
    "A shard has too many calls to carry out. Schedule, and call again."
);

pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Failure>> OrRaise<T> for Result<T, E> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|it| exception(it.into()))
    }
}

#[cold]
fn exception(Failure { kind, message }: Failure) -> PyErr {
    match kind {
        FailureKind::Unknown => UnknownIdError::new_err(message),
        FailureKind::Invalid => PyValueError::new_err(message),
        FailureKind::Config => ConfigError::new_err(message),
        FailureKind::Refused => RefusedError::new_err(message),
        FailureKind::Full => InboxFullError::new_err(message),
        FailureKind::Panic => Error::new_err(message),
    }
}

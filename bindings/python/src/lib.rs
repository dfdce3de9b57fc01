//! `allotter._native`, which the Python package exports. `python/allotter/_native.pyi` has its types.

mod ask;
mod engine;
mod errors;
mod event;
mod lists;
mod scheduling;

use pyo3::prelude::*;

/// Runs `allotter replay` with these arguments, and gives its results as JSON.
#[pyfunction]
fn replay(py: Python<'_>, arguments: Vec<String>) -> PyResult<String> {
    py.detach(|| allotter_harness::cli::replay_as_json(arguments))
        .map_err(|it| errors::Error::new_err(format!("{it:#}")))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::{
        ask::Ask,
        engine::Engine,
        errors::{ConfigError, Error, InboxFullError, RefusedError, UnknownIdError},
        event::{Event, Reason},
        replay,
    };
}

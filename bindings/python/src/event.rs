//! The classes `Event` and `Reason`.

use std::sync::Arc;

use allotter::{Container, Time};
use allotter_host::{EventKind, Fields, Host};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

pub(crate) fn seconds(time: Time) -> f64 {
    time.since(Time::ZERO).as_secs_f64()
}

/// Something that the engine did. An id or an amount that its `kind` does not have is 0. `str` gives a line for a log.
#[pyclass(frozen, module = "allotter")]
pub(crate) struct Event {
    pub(crate) event: allotter::Event,
    pub(crate) host: Arc<Host>,
}

impl Event {
    fn fields(&self) -> Fields<'_> {
        Fields::of(&self.event, &self.host.ids)
    }

    fn amounts(&self) -> [u64; 3] {
        self.fields().held.map_or([0; 3], |it| self.host.amounts(&it.size()))
    }
}

#[pymethods]
impl Event {
    #[getter]
    fn kind<'py>(&self, py: Python<'py>) -> Bound<'py, PyString> {
        match self.fields().kind {
            // Nearly all events are of these two kinds.
            EventKind::Granted => intern!(py, "granted").clone(),
            EventKind::Released => intern!(py, "released").clone(),
            kind => PyString::new(py, kind.name()),
        }
    }

    #[getter]
    fn container(&self) -> u64 {
        self.fields().container
    }

    #[getter]
    fn app(&self) -> u64 {
        self.fields().app
    }

    #[getter]
    fn ask(&self) -> u64 {
        self.fields().ask
    }

    #[getter]
    fn node(&self) -> u64 {
        self.fields().node
    }

    #[getter]
    fn node_name(&self) -> Option<String> {
        self.host.handle.node_name(self.host.ids.to_node(self.node()))
    }

    /// That of the container's ask.
    #[getter]
    fn tag(&self) -> u64 {
        self.fields().held.map_or(0, Container::tag)
    }

    #[getter]
    fn memory_mb(&self) -> u64 {
        self.amounts()[0]
    }

    #[getter]
    fn cores(&self) -> f64 {
        self.amounts()[1] as f64 / 1000.0
    }

    #[getter]
    fn gpus(&self) -> f64 {
        self.amounts()[2] as f64 / 1000.0
    }

    /// The indices of the node's GPUs that the container holds, whole or in part.
    #[getter]
    fn devices(&self) -> Vec<usize> {
        self.fields().held.into_iter().flat_map(|it| it.gpus().indices()).collect()
    }

    /// Whether the container belongs to a gang's minimum.
    #[getter]
    fn is_essential(&self) -> bool {
        self.fields().held.is_some_and(Container::is_essential)
    }

    /// Why the container is gone or must stop, such as "requested", "preempted" or "node_lost".
    #[getter]
    fn reason(&self) -> Option<&'static str> {
        self.fields().reason.map(|it| it.kind())
    }

    /// When the container will be preempted.
    #[getter]
    fn time(&self) -> Option<f64> {
        self.fields().time.map(seconds)
    }

    /// The containers that a gang has got.
    #[getter]
    fn members(&self) -> Vec<u64> {
        self.fields().members.iter().map(|it| self.host.ids.of_container(it.id())).collect()
    }

    fn __str__(&self) -> String {
        self.host.handle.describe(&self.event)
    }

    fn __repr__(&self) -> String {
        format!("<Event {}>", self.__str__())
    }
}

/// Why an app waits. `str` gives a sentence.
#[pyclass(frozen, module = "allotter")]
pub(crate) struct Reason(pub(crate) allotter::Reason);

#[pymethods]
impl Reason {
    /// Such as "no_room" or "queue_maximum".
    #[getter]
    fn kind(&self) -> &'static str {
        self.0.kind()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Reason {}: {}>", self.0.kind(), self.0)
    }
}

//! The class `Ask`.

use std::collections::BTreeMap;
use std::time::Duration;

use allotter::{AskSpec, Constraint};
use allotter_host::Host;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyMapping;

use crate::errors::OrRaise;

pub(crate) fn duration(seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| PyValueError::new_err(format!("{seconds} is no time in seconds")))
}

/// A request for `count` containers of one size, such as "4 GB, 2 cores, 0.5 gpus".
///
/// The more urgent of an app's asks goes first. `tag` comes back in events. `max_per` spreads its containers,
/// as in {"rack": 1}. `estimate` is how many seconds each runs at most, for backfill. In a gang,
/// `min_count` of them must start together; by default all.
#[pyclass(frozen, module = "allotter")]
pub(crate) struct Ask {
    size: String,
    count: u32,
    urgency: i32,
    tag: u64,
    label: Option<String>,
    gpu_models: Vec<String>,
    prefer_nodes: Vec<u64>,
    max_per: BTreeMap<String, u32>,
    estimate: Option<Duration>,
    pub(crate) min_count: u32,
}

#[pymethods]
impl Ask {
    #[new]
    #[pyo3(signature = (size, *, count=1, urgency=0, tag=0, label=None, gpu_models=Vec::new(), prefer_nodes=Vec::new(), max_per=None, estimate=None, min_count=None))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        size: String,
        count: u32,
        urgency: i32,
        tag: u64,
        label: Option<String>,
        gpu_models: Vec<String>,
        prefer_nodes: Vec<u64>,
        max_per: Option<Bound<'_, PyMapping>>,
        estimate: Option<f64>,
        min_count: Option<u32>,
    ) -> PyResult<Self> {
        let max_per: Option<Vec<_>> = max_per.map(|it| it.items()?.extract()).transpose()?;
        Ok(Self {
            size,
            count,
            urgency,
            tag,
            label,
            gpu_models,
            prefer_nodes,
            max_per: max_per.into_iter().flatten().collect(),
            estimate: estimate.map(duration).transpose()?,
            min_count: min_count.unwrap_or(count),
        })
    }

    fn __repr__(&self) -> String {
        format!("Ask({:?}, count={})", self.size, self.count)
    }
}

impl Ask {
    pub(crate) fn spec(&self, host: &Host) -> PyResult<AskSpec> {
        let size = host.config().or_raise()?.parse_size(&self.size).or_raise()?;
        let spec = AskSpec::new(size)
            .count(self.count)
            .urgency(self.urgency)
            .tag(self.tag)
            .gpu_models(&self.gpu_models);
        let spec = self
            .estimate
            .into_iter()
            .fold(self.label.iter().fold(spec, AskSpec::label), AskSpec::estimate);
        let spec = self
            .prefer_nodes
            .iter()
            .try_fold(spec, |spec, &it| host.node(it).map(|node| spec.prefer_host(node)))
            .or_raise()?;
        Ok(self
            .max_per
            .iter()
            .map(|(level, &most)| Constraint::max_per(level, most))
            .fold(spec, AskSpec::constraint))
    }
}

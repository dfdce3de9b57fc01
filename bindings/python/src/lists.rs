//! Nodes, apps, asks and containers as flat rows, which suit a data frame.

use allotter::Resources;
use allotter_host::Host;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::OrRaise;
use crate::event::seconds;

pub(crate) type Rows<'py> = PyResult<Vec<Bound<'py, PyDict>>>;

/// Each size becomes three columns, after its prefix.
macro_rules! row {
    ($py:expr, $host:expr, { $($key:ident: $value:expr,)* } $($prefix:literal: $size:expr,)*) => {{
        let row = PyDict::new($py);
        $(row.set_item(stringify!($key), $value)?;)*
        $(add_size(&row, $host, $prefix, $size)?;)*
        Ok(row)
    }};
}

fn add_size(row: &Bound<'_, PyDict>, host: &Host, prefix: &str, size: &Resources) -> PyResult<()> {
    let [memory_mb, milli_cpu, gpu_milli] = host.amounts(size);
    row.set_item(format!("{prefix}memory_mb"), memory_mb)?;
    row.set_item(format!("{prefix}cores"), milli_cpu as f64 / 1000.0)?;
    let config = host.config().or_raise()?;
    for (kind, name) in config
        .resource_types()
        .skip(2)
        .filter(|it| config.gpu_unit().is_none_or(|gpu| gpu.0 != it.0))
    {
        row.set_item(format!("{prefix}{name}"), size.get(kind))?;
    }
    row.set_item(format!("{prefix}gpus"), gpu_milli as f64 / 1000.0)
}

pub(crate) fn nodes<'py>(py: Python<'py>, host: &Host) -> Rows<'py> {
    let row = |it: allotter::NodeStatus| {
        row!(py, host, {
        id: host.ids.of_node(it.id()), name: it.name(), rack: it.rack(), label: it.label(), is_draining: it.is_draining(),
    } "": it.size(), "free_": &it.free(),)
    };
    host.handle.nodes().into_iter().map(row).collect()
}

pub(crate) fn apps<'py>(py: Python<'py>, host: &Host) -> Rows<'py> {
    let row = |it: allotter::AppStatus| {
        row!(py, host, {
        id: host.ids.of_app(it.id()), name: it.name(), queue: it.queue(), user: it.user(), submitted_at: seconds(it.submitted_at()),
    } "": it.used(),)
    };
    host.handle.apps().into_iter().map(row).collect()
}

pub(crate) fn asks<'py>(py: Python<'py>, host: &Host) -> Rows<'py> {
    let row = |it: allotter::AskStatus| {
        row!(py, host, {
        id: host.ids.of_ask(it.id()), app: host.ids.of_app(it.app()), pending: it.pending(), tag: it.tag(),
        waiting_since: it.waiting_since().map(seconds), reason: it.reason().to_string(),
    } "": it.size(),)
    };
    host.handle.asks().into_iter().map(row).collect()
}

pub(crate) fn containers<'py>(py: Python<'py>, host: &Host) -> Rows<'py> {
    let row = |status: allotter::ContainerStatus| {
        let it = status.container();
        row!(py, host, {
            id: host.ids.of_container(it.id()), app: host.ids.of_app(it.app()), node: host.ids.of_node(it.node()),
            tag: it.tag(), started_at: status.started_at().map(seconds),
        } "": &it.size(),)
    };
    host.handle.containers().or_raise()?.into_iter().map(row).collect()
}

//! The class `Engine`.

use std::ffi::CString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use allotter::{AppSpec, Config, GangSpec, NodeSpec, Time, files};
use allotter_host::{Failure, Host};
use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::ask::{Ask, duration};
use crate::errors::{Error, OrRaise};
use crate::event::{Event, Reason, seconds};
use crate::lists::{self, Rows};
use crate::scheduling::{Events, Scheduler};

/// A scheduler for one cluster. Any thread may call it. Nodes, apps, asks and containers are integers.
///
/// `config` is the text of Allotter's TOML or of one of YARN's queue files, or a `pathlib.Path` to such a file or
/// to a Hadoop conf folder. Without it there is one queue, "default". Times are seconds since the engine
/// started. A simulation gives its own as `now`, to every call that takes it.
#[pyclass(frozen, module = "allotter")]
pub(crate) struct Engine {
    host: Mutex<Option<Arc<Host>>>,
    lists_containers: Option<bool>,
    pub(crate) scheduler: Scheduler,
}

#[derive(FromPyObject)]
enum Source {
    Text(String),
    Path(PathBuf),
}

impl Source {
    fn read(self, py: Python<'_>, lists_containers: Option<bool>) -> PyResult<Config> {
        let (config, warnings) = match self {
            Self::Text(text) if !text.is_empty() && !text.contains(['=', '<']) => {
                return Err(crate::errors::ConfigError::new_err(format!(
                    "{text:?} is no configuration; give a file as a pathlib.Path"
                )));
            }
            Self::Text(text) => allotter_host::read_config(&text).or_raise()?,
            Self::Path(path) => {
                let loaded = files::load(path).or_raise()?;
                (
                    loaded.config().clone(),
                    loaded.warnings().iter().map(ToString::to_string).collect(),
                )
            }
        };
        for warning in warnings {
            PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(warning)?, 1)?;
        }
        Ok(lists_containers.into_iter().fold(config, Config::list_containers))
    }
}

fn time(host: &Host, now: Option<f64>) -> PyResult<Time> {
    now.map_or_else(|| Ok(host.clock.now()), |it| Ok(Time::ZERO + duration(it)?))
}

fn ids(all: &Bound<'_, PyAny>) -> PyResult<Vec<u64>> {
    all.try_iter()?.map(|it| it?.extract()).collect()
}

impl Engine {
    pub(crate) fn host(&self) -> PyResult<Arc<Host>> {
        self.host
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
            .ok_or_else(|| Error::new_err("the engine is closed"))
    }
}

#[pymethods]
impl Engine {
    #[new]
    #[pyo3(signature = (config=Source::Text(String::new()), *, shards=None, list_containers=None))]
    fn new(
        py: Python<'_>,
        config: Source,
        shards: Option<usize>,
        list_containers: Option<bool>,
    ) -> PyResult<Self> {
        let host =
            Host::start(shards.into_iter().fold(config.read(py, list_containers)?, Config::shards))
                .or_raise()?;
        Ok(Self {
            host: Mutex::new(Some(Arc::new(host))),
            lists_containers: list_containers,
            scheduler: Scheduler::default(),
        })
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*args))]
    fn __exit__(&self, args: &Bound<'_, PyTuple>) {
        let _ = args;
        self.close();
    }

    /// Ends every loop over `events`. Later calls raise.
    fn close(&self) {
        self.host.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// Replaces the configuration, whole or not at all.
    fn reload(&self, py: Python<'_>, config: Source) -> PyResult<()> {
        self.host()?.reload(config.read(py, self.lists_containers)?).or_raise()
    }

    /// Until `resume`, calls are carried out and nothing is granted.
    fn pause(&self) -> PyResult<()> {
        self.host().map(|it| it.handle.pause())
    }

    fn resume(&self) -> PyResult<()> {
        self.host().map(|it| it.handle.resume())
    }

    /// Adds a node of a size such as "64 GB, 16 cores, 8 gpus". It joins when the engine next schedules.
    #[pyo3(signature = (name, size, *, rack=None, label="", gpu_model=None, drained=false))]
    fn add_node(
        &self,
        name: &str,
        size: &str,
        rack: Option<&str>,
        label: &str,
        gpu_model: Option<&str>,
        drained: bool,
    ) -> PyResult<u64> {
        let host = self.host()?;
        let spec = NodeSpec::new(host.config().or_raise()?.parse_size(size).or_raise()?)
            .name(name)
            .label(label);
        let spec = gpu_model
            .into_iter()
            .fold(rack.into_iter().fold(spec, NodeSpec::rack), NodeSpec::gpu_model);
        Ok(host.ids.of_node(
            host.handle.add_node(&if drained { spec.drained() } else { spec }).or_raise()?,
        ))
    }

    /// Gives the node no more containers.
    fn drain_node(&self, node: u64) -> PyResult<()> {
        let host = self.host()?;
        host.handle.drain_node(host.node(node).or_raise()?).or_raise()
    }

    /// Ends a drain.
    fn resume_node(&self, node: u64) -> PyResult<()> {
        let host = self.host()?;
        host.handle.resume_node(host.node(node).or_raise()?).or_raise()
    }

    /// Removes a node that is drained or lost, and releases its containers.
    fn remove_node(&self, node: u64) -> PyResult<()> {
        let host = self.host()?;
        host.handle.remove_node(host.node(node).or_raise()?).or_raise()
    }

    /// Puts an app in its queue, where the more urgent goes first.
    #[pyo3(signature = (name="", *, queue=None, user=None, groups=Vec::new(), urgency=None, now=None))]
    fn submit(
        &self,
        name: &str,
        queue: Option<&str>,
        user: Option<&str>,
        groups: Vec<String>,
        urgency: Option<i32>,
        now: Option<f64>,
    ) -> PyResult<u64> {
        let (host, spec) = (self.host()?, AppSpec::new().name(name).groups(groups));
        let spec =
            user.into_iter().fold(queue.into_iter().fold(spec, AppSpec::queue), AppSpec::user);
        let app = host
            .handle
            .submit(&urgency.into_iter().fold(spec, AppSpec::urgency), time(&host, now)?);
        Ok(host.ids.of_app(app.or_raise()?))
    }

    /// Ends an app: its asks close, and its containers are released.
    fn finish(&self, app: u64) -> PyResult<()> {
        let host = self.host()?;
        host.handle.finish(host.ids.to_app(app)).or_raise()
    }

    /// Opens an ask. It stays open at a count of 0, until it is cancelled or its app ends.
    #[pyo3(signature = (app, ask, *, now=None))]
    fn ask(&self, app: u64, ask: &Ask, now: Option<f64>) -> PyResult<u64> {
        let host = self.host()?;
        Ok(host.ids.of_ask(
            host.handle
                .ask(host.ids.to_app(app), &ask.spec(&host)?, time(&host, now)?)
                .or_raise()?,
        ))
    }

    /// Opens a gang, whose minimum is granted in one step or not at all, and gives an ask for each kind of member.
    /// `within` is "node" or "rack" if all must share one.
    #[pyo3(signature = (app, members, *, within=None, now=None))]
    fn ask_gang(
        &self,
        app: u64,
        members: Vec<Bound<'_, Ask>>,
        within: Option<&str>,
        now: Option<f64>,
    ) -> PyResult<Vec<u64>> {
        let (host, mut gang) =
            (self.host()?, within.into_iter().fold(GangSpec::new(), GangSpec::within));
        for member in members.iter().map(Bound::get) {
            gang = gang.elastic_members(member.spec(&host)?, member.min_count);
        }
        let asks =
            host.handle.ask_gang(host.ids.to_app(app), &gang, time(&host, now)?).or_raise()?;
        Ok(asks.into_iter().map(|it| host.ids.of_ask(it)).collect())
    }

    /// Asks for one more container from each of the asks, which may repeat. It raises only after it has tried them all.
    #[pyo3(signature = (asks, *, now=None))]
    fn add(&self, asks: &Bound<'_, PyAny>, now: Option<f64>) -> PyResult<()> {
        let host = self.host()?;
        let (now, mut first_error) = (time(&host, now)?, Ok(()));
        for ask in ids(asks)? {
            first_error = first_error.and(host.handle.add(host.ids.to_ask(ask), 1, now));
        }
        first_error.or_raise()
    }

    /// Sets how many containers the ask still wants, and gives how many it wanted before.
    #[pyo3(signature = (ask, count, *, now=None))]
    fn set(&self, ask: u64, count: u32, now: Option<f64>) -> PyResult<u32> {
        let host = self.host()?;
        host.handle.set(host.ids.to_ask(ask), count, time(&host, now)?).or_raise()
    }

    /// Closes an ask, or all of its gang's, and gives how many containers that withdrew.
    fn cancel(&self, ask: u64) -> PyResult<u32> {
        let host = self.host()?;
        host.handle.cancel(host.ids.to_ask(ask)).or_raise()
    }

    /// Releases containers, or confirms that they have stopped. It raises only after it has tried them all.
    /// A gang gets another member for one that has `failed`.
    #[pyo3(signature = (containers, *, failed=false))]
    fn release(&self, py: Python<'_>, containers: &Bound<'_, PyAny>, failed: bool) -> PyResult<()> {
        let (host, containers, mut first_error) = (self.host()?, ids(containers)?, None);
        let mut note =
            |result: Result<(), Failure>| first_error = first_error.take().or(result.err());
        // Another thread's pass may hold the shard.
        match failed {
            true => py.detach(|| containers.iter().for_each(|&it| note(host.release_failed(it)))),
            false => py.detach(|| host.release(&containers, note)).or_raise()?,
        }
        first_error.map_or(Ok(()), Err).or_raise()
    }

    /// Grants what can be granted now, and gives the events. Other threads run meanwhile, so each may take a `shard`.
    #[pyo3(signature = (*, now=None, shard=None))]
    fn schedule(
        &self,
        py: Python<'_>,
        now: Option<f64>,
        shard: Option<usize>,
    ) -> PyResult<Vec<Event>> {
        let host = self.host()?;
        let (now, shards) =
            (time(&host, now)?, shard.map_or(0..host.shards(), |it| it..it.saturating_add(1)));
        let events = py.detach(|| self.scheduler.settle(&host, shards, now)).or_raise()?;
        Ok(events.into_iter().map(|event| Event { event, host: host.clone() }).collect())
    }

    /// Schedules in real time, and yields each event. It ends after `timeout` seconds without one, or with `close`.
    #[pyo3(signature = (*, timeout=None))]
    fn events(this: Bound<'_, Self>, timeout: Option<f64>) -> PyResult<Events> {
        this.get().host()?;
        Ok(Events { engine: this.unbind(), timeout: timeout.map(duration).transpose()? })
    }

    /// When to `schedule` again even if nothing happens, as for a preemption that is due.
    #[getter]
    fn deadline(&self) -> Option<f64> {
        // A hair late, since a float may round it down.
        self.scheduler.deadline().map(|it| seconds(it).next_up())
    }

    /// What the app waits for, as of the last time that the engine scheduled.
    fn why_pending(&self, app: u64) -> PyResult<Reason> {
        let host = self.host()?;
        host.handle.why_pending(host.ids.to_app(app)).or_raise().map(Reason)
    }

    /// A dict for each node, with its size and what is free.
    fn nodes<'py>(&self, py: Python<'py>) -> Rows<'py> {
        lists::nodes(py, &*self.host()?)
    }

    /// A dict for each app, with what it holds.
    fn apps<'py>(&self, py: Python<'py>) -> Rows<'py> {
        lists::apps(py, &*self.host()?)
    }

    /// A dict for each open ask, with why it waits.
    fn asks<'py>(&self, py: Python<'py>) -> Rows<'py> {
        lists::asks(py, &*self.host()?)
    }

    /// A dict for each container. It needs `list_containers`.
    fn containers<'py>(&self, py: Python<'py>) -> Rows<'py> {
        lists::containers(py, &*self.host()?)
    }

    /// Every figure, in Prometheus's text format.
    fn metrics(&self, py: Python<'_>) -> PyResult<String> {
        let host = self.host()?;
        Ok(py.detach(|| host.handle.metrics().to_prometheus()))
    }
}

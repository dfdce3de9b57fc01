//! What the C and Python bindings share: an engine that any thread may drive, with integers for ids.
//!
//! Each shard is behind a mutex, since neither language can promise that one thread owns it.

mod errors;
mod events;
mod ids;
mod waking;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use allotter::{
    Calculator, Clock, Config, Event, Handle, NodeId, ParseSizeError, Pass, Resources, Shard, Time,
    files,
};

pub use errors::{Failure, FailureKind};
pub use events::{EventKind, Fields};
pub use ids::Ids;

pub struct Host {
    pub handle: Handle,
    pub clock: Clock,
    pub ids: Ids,
    /// For the names of its resource types, which a reload can only add to.
    config: Mutex<Arc<Config>>,
    shards: Box<[Mutex<Shard>]>,
    waker: Arc<waking::Waker>,
}

/// Reads Allotter's TOML, or one of YARN's queue files, and gives its warnings too. Blank text is the default.
pub fn read_config(text: &str) -> Result<(Config, Vec<String>), Failure> {
    if text.trim().is_empty() {
        return Ok((Config::new(), Vec::new()));
    }
    let loaded = files::from_text("configuration", text)?;
    Ok((loaded.config().clone(), loaded.warnings().iter().map(ToString::to_string).collect()))
}

/// So that a size can have GPUs wherever the queues can count them, and any node or ask that has some gets devices.
fn with_gpus(mut config: Config) -> Config {
    if config.gpu_unit().is_none() && config.capacity_calculator() != Some(Calculator::Memory) {
        config.gpus();
    }
    config
}

impl Host {
    pub fn start(config: Config) -> Result<Self, Failure> {
        let config = with_gpus(config);
        let (handle, mut shards) = allotter::start(config.clone())?;
        let waker = Arc::new(waking::Waker::default());
        for (index, shard) in shards.iter_mut().enumerate() {
            let waker = waker.clone();
            shard.on_wake(move || waker.wake(1 << index));
        }
        let shards = shards.into_iter().map(Mutex::new).collect();
        Ok(Self {
            handle,
            clock: Clock::new(),
            ids: Ids::new(),
            config: Mutex::new(Arc::new(config)),
            shards,
            waker,
        })
    }

    /// The shards stay as they are, and the resource types keep their places.
    pub fn reload(&self, config: Config) -> Result<(), Failure> {
        let mut current = self.config.lock()?;
        let config = with_gpus(config.shards(self.shards.len()));
        self.handle.reload(config.clone())?;
        *current = Arc::new(config);
        Ok(())
    }

    pub fn config(&self) -> Result<Arc<Config>, Failure> {
        Ok(self.config.lock()?.clone())
    }

    pub fn shards(&self) -> usize {
        self.shards.len()
    }

    /// GPUs are in thousandths of a device, whichever type counts them. `others` is as `Config::parse_size` reads it.
    pub fn size(
        &self,
        [memory_mb, milli_cpu, gpu_milli]: [u64; 3],
        others: &str,
    ) -> Result<Resources, Failure> {
        let size = Resources::new(memory_mb, 0).with(allotter::ResourceType::CPU, milli_cpu);
        if gpu_milli == 0 && others.is_empty() {
            return Ok(size);
        }
        let config = self.config()?;
        let others: Result<_, ParseSizeError> =
            if others.is_empty() { Ok(Resources::ZERO) } else { config.parse_size(others) };
        if gpu_milli == 0 {
            return Ok(size + others?);
        }
        let no_gpus = || {
            Failure::new(FailureKind::Invalid, "the default resource calculator cannot count GPUs")
        };
        let (gpu, unit) = config.gpu_unit().ok_or_else(no_gpus)?;
        if !gpu_milli.is_multiple_of(1000 / unit) {
            return Err(Failure::new(FailureKind::Invalid, "yarn.io/gpu counts whole devices"));
        }
        Ok(size.with(gpu, gpu_milli / (1000 / unit)) + others?)
    }

    /// The reverse of `size`, without the other types.
    #[inline]
    pub fn amounts(&self, size: &Resources) -> [u64; 3] {
        let built_in =
            Resources::new(size.memory_mb(), 0).with(allotter::ResourceType::CPU, size.milli_cpu());
        let gpus =
            || self.config().ok()?.gpu_unit().map(|(gpu, unit)| size.get(gpu) * (1000 / unit));
        [
            size.memory_mb(),
            size.milli_cpu(),
            if *size == built_in { 0 } else { gpus().unwrap_or(0) },
        ]
    }

    /// A node's id, unless it is stale or another engine's. Its shard would only say so later, in an event.
    pub fn node(&self, id: u64) -> Result<NodeId, Failure> {
        let node = self.ids.to_node(id);
        Ok(self.handle.node_utilization(node, Time::ZERO).map(|_| node)?)
    }

    fn shard(&self, index: usize) -> Result<MutexGuard<'_, Shard>, Failure> {
        let unknown =
            || Failure::new(FailureKind::Unknown, format!("this engine has no shard {index}"));
        Ok(self.shards.get(index).ok_or_else(unknown)?.lock()?)
    }

    pub fn pass(&self, shard: usize, now: Time) -> Result<Pass, Failure> {
        let pass = self.shard(shard)?.pass(now);
        if pass.has_work() {
            self.waker.wake(1 << shard);
        }
        Ok(pass)
    }

    /// Gives `read` up to `most` of the shard's events, and tells how many.
    #[inline]
    pub fn read_events(
        &self,
        shard: usize,
        most: usize,
        read: impl FnMut(Event),
    ) -> Result<usize, Failure> {
        Ok(self.shard(shard)?.events().take(most).map(read).count())
    }

    /// Releases each on its own shard, and gives `note` each one's result.
    #[inline]
    pub fn release(
        &self,
        containers: &[u64],
        mut note: impl FnMut(Result<(), Failure>),
    ) -> Result<(), Failure> {
        let id = |it: &u64| self.ids.to_container(*it);
        for run in containers.chunk_by(|a, b| id(a).shard() == id(b).shard()) {
            let index = id(&run[0]).shard().index();
            if index >= self.shards.len() {
                run.iter().for_each(|_| note(Err(unknown_container())));
                continue;
            }
            let mut shard = self.shard(index)?;
            run.iter().for_each(|it| note(shard.release(id(it)).map_err(|_| unknown_container())));
            self.waker.wake(1 << index);
        }
        Ok(())
    }

    /// Its gang, if it has one, gets another.
    pub fn release_failed(&self, container: u64) -> Result<(), Failure> {
        let id = self.ids.to_container(container);
        let index = id.shard().index();
        if index >= self.shards.len() || !self.shard(index)?.has(id) {
            return Err(unknown_container());
        }
        Ok(self.handle.release_failed(id)?)
    }

    /// Waits until one of the shards whose bits are set has work, and gives their bits. 0 after `timeout`.
    pub fn wait(&self, shards: u64, timeout: Duration) -> u64 {
        self.waker.wait(shards, timeout)
    }
}

#[cold]
fn unknown_container() -> Failure {
    Failure::new(
        FailureKind::Unknown,
        "the container was released already, or is not this engine's",
    )
}

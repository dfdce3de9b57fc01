//! A ready host: a thread for each shard, and one stream of events.

mod events;
mod outlet;
mod sleeper;
mod worker;

use std::thread::JoinHandle;
use std::time::Duration;
use std::{fmt, io};

pub use events::Events;
pub use outlet::Outlet;
pub use sleeper::Sleeper;
use worker::Worker;

use crate::config::{Config, ConfigError};
use crate::handle::Handle;
use crate::model::Clock;
use crate::shard::Shard;
use crate::sync::{Arc, Release};

#[cfg(feature = "save")]
use crate::state::{RestoreError, Restored};

/// Why a runtime did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The configuration is unusable.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The system refused a thread.
    #[error("cannot start a shard's thread: {0}")]
    Thread(#[from] io::Error),
}

/// Runs each shard on a thread of its own, which sleeps while it has no work.
///
/// ```
/// use allotter::{Config, Event, NodeSpec, Resources, Runtime};
///
/// let (runtime, mut events) = Runtime::start(Config::new().shards(2))?;
/// let node = runtime.handle().add_node(&NodeSpec::new(Resources::new(4096, 4)))?;
/// assert_eq!(events.recv(), Some(Event::NodeAdded(node)));
/// runtime.shutdown();
/// assert_eq!(events.recv(), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a runtime shuts down when it is dropped"]
pub struct Runtime {
    worker: Worker,
    clock: Clock,
    threads: Vec<JoinHandle<()>>,
}

/// A [`Runtime`]'s options.
#[derive(Clone, Debug)]
#[must_use]
pub struct RuntimeBuilder {
    config: Config,
    spin: Duration,
}

impl RuntimeBuilder {
    /// How long a shard or the reader of events spins before it parks. Spinning spends a core
    /// to save the cost of a wake-up. The default is 20 µs.
    pub fn spin(mut self, spin: Duration) -> Self {
        self.spin = spin;
        self
    }

    /// Starts the threads.
    pub fn start(self) -> Result<(Runtime, Events), StartError> {
        let (handle, shards) = crate::handle::start(self.config.clone())?;
        Ok(self.run(handle, shards, Clock::new())?)
    }

    /// Starts the threads on a [saved](Handle::save) state. The clock goes on from the time of the save.
    #[cfg(feature = "save")]
    pub fn restore(self, saved: &[u8]) -> Result<(Runtime, Events, Restored), RestoreError> {
        let (handle, shards, restored) = crate::state::restore(self.config.clone(), saved)?;
        let (runtime, events) = self.run(handle, shards, Clock::starting_at(restored.time()))?;
        Ok((runtime, events, restored))
    }

    fn run(
        self,
        mut handle: Handle,
        shards: Vec<Shard>,
        clock: Clock,
    ) -> io::Result<(Runtime, Events)> {
        let bound = self.config.event_capacity;
        handle.clock = Some(clock);
        let outlet = Arc::new(Outlet::new(shards.len(), bound));
        let events = Events::new(outlet.clone(), self.spin);
        let worker = Worker { handle, outlet, is_stopping: Arc::default(), spin: self.spin };
        let mut runtime = Runtime { worker, clock, threads: Vec::new() };
        for shard in shards {
            let (worker, clock) = (runtime.worker.clone(), runtime.clock);
            let thread = std::thread::Builder::new()
                .name(format!("allotter-{}", shard.id().index()))
                .spawn(move || worker.run(shard, || clock.now()))?;
            runtime.threads.push(thread);
        }
        Ok((runtime, events))
    }
}

impl Runtime {
    /// Starts a runtime with the default options.
    pub fn start(config: Config) -> Result<(Self, Events), StartError> {
        Self::builder(config).start()
    }

    /// Sets options before starting.
    pub fn builder(config: Config) -> RuntimeBuilder {
        RuntimeBuilder { config, spin: Duration::from_micros(20) }
    }

    /// Takes commands. Clone it for other threads.
    pub fn handle(&self) -> &Handle {
        &self.worker.handle
    }

    /// The shards' clock. Give the handle's calls its times.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// [Pauses](Handle::pause) the shards, and waits until each has made a pass that way. Nothing is granted
    /// from then on, and each that is not backlogged has carried out the calls before this one.
    pub fn pause(&self) {
        let handle = self.handle();
        for (shard, request) in handle.shards().zip(handle.request_pause(true)) {
            while !handle.shared.link(shard).pause.has_followed(request)
                && !self.threads[shard.index()].is_finished()
            {
                std::thread::sleep(Duration::from_micros(50));
            }
        }
    }

    /// Ends a [pause](Self::pause).
    pub fn resume(&self) {
        self.handle().resume();
    }

    /// Lets each shard make a last pass, and waits for its thread. Every command that was
    /// accepted has its event, and the events can still be read. Dropping does the same.
    pub fn shutdown(self) {}
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // Release pairs with `Worker::drive`.
        self.worker.is_stopping.store(1, Release);
        (0..self.threads.len()).for_each(|index| self.worker.outlet.worker(index).wake());
        // Ignored: a worker reports its shard's panic as an event.
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("shards", &self.threads.len()).finish_non_exhaustive()
    }
}

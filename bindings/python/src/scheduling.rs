//! Passing the shards, at once or as a blocking iterator. Neither holds the GIL meanwhile.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use allotter::Time;
use allotter_host::{Failure, Host};
use pyo3::prelude::*;

use crate::engine::Engine;
use crate::errors::OrRaise;
use crate::event::Event;

/// How long Ctrl-C, or a `close` on another thread, may go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);

/// What an engine keeps from one call to the next.
#[derive(Default)]
pub(crate) struct Progress {
    /// Those that an iterator has taken and not given, which stay if it is dropped.
    unread: VecDeque<allotter::Event>,
    /// By shard.
    deadlines: Vec<Option<Time>>,
}

#[derive(Default)]
pub(crate) struct Scheduler(Mutex<Progress>);

impl Scheduler {
    fn progress(&self) -> std::sync::MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn deadline(&self) -> Option<Time> {
        self.progress().deadlines.iter().flatten().min().copied()
    }

    /// Passes these shards until none has work, and gives every event that has not been read.
    pub(crate) fn settle(
        &self,
        host: &Host,
        shards: Range<usize>,
        now: Time,
    ) -> Result<VecDeque<allotter::Event>, Failure> {
        let (mut events, mut has_work) = (VecDeque::new(), true);
        let bits = shards.clone().fold(0, |bits, it| bits | 1_u64.unbounded_shl(it as u32));
        while std::mem::take(&mut has_work) {
            for shard in shards.clone() {
                let pass = host.pass(shard, now)?;
                host.read_events(shard, usize::MAX, |it| events.push_back(it))?;
                let deadlines = &mut self.progress().deadlines;
                deadlines.resize(host.shards(), None);
                deadlines[shard] = pass.deadline();
                has_work |= pass.has_work();
            }
            // One shard may have given work to another that had passed.
            has_work |= shards.len() > 1 && host.wait(bits, Duration::ZERO) != 0;
        }
        // Only now, so that an error above loses none.
        let mut unread = std::mem::take(&mut self.progress().unread);
        if unread.is_empty() {
            return Ok(events);
        }
        unread.append(&mut events);
        Ok(unread)
    }

    /// None after `timeout`.
    fn next(&self, host: &Host, timeout: Duration) -> Result<Option<allotter::Event>, Failure> {
        let mut events = self.settle(host, 0..host.shards(), host.clock.now())?;
        if events.is_empty() {
            host.wait(
                u64::MAX,
                self.deadline().map_or(timeout, |it| timeout.min(it.since(host.clock.now()))),
            );
        }
        let first = events.pop_front();
        self.progress().unread.extend(events);
        Ok(first)
    }
}

#[pyclass(frozen, module = "allotter")]
pub(crate) struct Events {
    pub(crate) engine: Py<Engine>,
    pub(crate) timeout: Option<Duration>,
}

#[pymethods]
impl Events {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Event>> {
        let (engine, start) = (self.engine.get(), Instant::now());
        while let Ok(host) = engine.host() {
            let left = self.timeout.map_or(Duration::MAX, |it| it.saturating_sub(start.elapsed()));
            let unread = engine.scheduler.progress().unread.pop_front();
            let next = || py.detach(|| engine.scheduler.next(&host, left.min(PATIENCE))).or_raise();
            match unread.map_or_else(next, |it| Ok(Some(it)))? {
                Some(event) => return Ok(Some(Event { event, host: Arc::clone(&host) })),
                None if left.is_zero() => break,
                None => py.check_signals()?,
            }
        }
        Ok(None)
    }
}

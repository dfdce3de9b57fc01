//! Reads the runtime's events, and releases the oldest container for each new one.

use std::collections::VecDeque;

use allotter::{Container, ContainerId, Error, Event, Events};

use crate::audit::AuditedHandle;
use crate::bench::drivers::PATIENCE;
use crate::bench::setup::expect_harmless;
use crate::output::units;

pub(super) struct Reader {
    events: Events,
    /// The containers that have not been told to end, oldest first.
    running: VecDeque<ContainerId>,
    /// How many containers the cluster is to hold.
    keep: usize,
    /// Containers whose grant has been read and whose release has not.
    live: usize,
}

impl Reader {
    pub(super) fn new(events: Events, keep: usize) -> Self {
        Self { events, running: VecDeque::with_capacity(2 * keep), keep, live: 0 }
    }

    /// Waits for one event, and returns its container if it is a grant.
    #[inline]
    pub(super) fn read(&mut self, handle: &AuditedHandle) -> anyhow::Result<Option<Container>> {
        let event = self.events.recv_timeout(PATIENCE).ok_or_else(|| silence(handle))?;
        handle.observe(&event);
        match event {
            Event::Granted(container) => {
                self.running.push_back(container.id());
                self.live += 1;
                return Ok(Some(container));
            }
            Event::Released(..) => self.live -= 1,
            other => expect_harmless(other)?,
        }
        Ok(None)
    }

    /// A full inbox puts the rest off until the next call: its shard may be waiting to be read.
    #[inline]
    pub(super) fn release_surplus(&mut self, handle: &AuditedHandle) -> Result<(), Error> {
        while self.running.len() > self.keep {
            match handle.release(self.running[0]) {
                Err(Error::InboxFull(_)) => break,
                outcome => outcome?,
            }
            self.running.pop_front();
        }
        Ok(())
    }

    /// Reads `count` grants, and calls `on_grant` as each arrives.
    pub(super) fn read_grants(
        &mut self,
        handle: &AuditedHandle,
        mut count: u64,
        mut on_grant: impl FnMut(&Container) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        while count > 0 {
            if let Some(container) = self.read(handle)? {
                on_grant(&container)?;
                count -= 1;
            }
            self.release_surplus(handle)?;
        }
        Ok(())
    }

    /// Reads until the surplus is gone, and returns how many containers are left.
    pub(super) fn read_releases(&mut self, handle: &AuditedHandle) -> anyhow::Result<usize> {
        while self.live > self.keep {
            self.release_surplus(handle)?;
            self.read(handle)?;
        }
        Ok(self.live)
    }

    /// Reads until every container is gone, as they go when their apps finish.
    pub(super) fn read_until_empty(&mut self, handle: &AuditedHandle) -> anyhow::Result<()> {
        while self.live > 0 {
            self.read(handle)?;
        }
        Ok(())
    }
}

/// Under a backlog the small containers are served first. The large ones that are left can then
/// fill the cluster, and without a grant nothing is released.
#[cold]
fn silence(handle: &AuditedHandle) -> anyhow::Error {
    let metrics = handle.metrics();
    let fullness = metrics.used().memory_mb() as f64 / metrics.total().memory_mb() as f64;
    anyhow::anyhow!(
        "no event for {}, with {} pending and {} of memory in use; if a backlog has filled the \
         cluster, lower --rate",
        units::duration(PATIENCE),
        units::counted(metrics.pending_containers(), "container"),
        units::percent(fullness),
    )
}

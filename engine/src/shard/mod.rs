//! A shard: the core and the planners, and the pass that takes them in turn.

mod commands;
mod death;
mod gangs;
mod listing;
mod pass;
#[cfg(feature = "save")]
mod restoring;

use std::fmt;

pub use pass::Pass;

use crate::core::Core;
use crate::model::{AppId, Command, ContainerId, Error, Event, Resources, ShardId};
use crate::planners::gangs::GangPlanner;
use crate::planners::opportunistic::Allocator;
use crate::planners::preemption::Preemptor;
use crate::planners::reservations::Reserver;
use crate::shared::{PauseRequest, Shared, signal};
use crate::sync::Arc;

/// The owner of some of the nodes, which decides what runs on them.
///
/// It reads no clock, starts no thread and does no I/O. Call [`pass`](Self::pass) and read the
/// [`events`](Self::events) until a pass [has no work](Pass::has_work) left; then sleep until the
/// hook from [`on_wake`](Self::on_wake) is called or the [deadline](Pass::deadline) comes.
///
/// A shard that is dropped is dead: see [`Handle::retire`](crate::Handle::retire).
pub struct Shard {
    core: Core,
    preemption: Preemptor,
    reservations: Reserver,
    gangs: GangPlanner,
    opportunistic: Allocator,
    /// Commands that were taken from the inbox and not yet carried out, newest first.
    commands: Vec<Command>,
    lister: Option<Box<listing::Lister>>,
    /// The last that it has taken in.
    pause: PauseRequest,
    is_shut_down: bool,
}

impl Shard {
    pub(crate) fn new(id: ShardId, shared: Arc<Shared>) -> Self {
        let core = Core::new(id, shared);
        Self {
            preemption: Preemptor::default(),
            reservations: Reserver::default(),
            gangs: GangPlanner::default(),
            opportunistic: Allocator::new(&core),
            lister: core.cx().config().lists_containers.then(Box::default),
            core,
            commands: Vec::new(),
            pause: PauseRequest::default(),
            is_shut_down: false,
        }
    }

    /// Which shard this is.
    pub fn id(&self) -> ShardId {
        self.core.cx().id()
    }

    /// Takes the events that have not been read, oldest first. Those that the iterator does not
    /// reach stay for the next call.
    #[inline]
    pub fn events(&mut self) -> impl Iterator<Item = Event> + '_ {
        self.core.settle_releases();
        self.list_containers();
        self.core.outbox()
    }

    #[inline]
    fn list_containers(&mut self) {
        if let Some(lister) = &mut self.lister {
            lister.follow(&mut self.core);
        }
    }

    /// Releases a container of this shard's, without a trip through the inbox. Pass afterwards,
    /// so that the room is used.
    #[inline(always)]
    pub fn release(&mut self, container: ContainerId) -> Result<(), Error> {
        self.core.release_soon(container)
    }

    /// Whether the container runs on this shard, or has yet to confirm its stop.
    pub fn has(&self, container: ContainerId) -> bool {
        self.core.has_container(container)
    }

    /// [`Handle::headroom`](crate::Handle::headroom) as of this shard's last pass, in a time that
    /// does not depend on the number of asks or queues. An app that it has not seen is unknown.
    pub fn headroom(&mut self, app: AppId) -> Result<Resources, Error> {
        self.core.headroom(app, None)
    }

    /// As [`headroom`](Self::headroom), on the nodes with this label in place of the app's own.
    pub fn label_headroom(&mut self, app: AppId, label: &str) -> Result<Resources, Error> {
        self.core.headroom(app, Some(label))
    }

    /// [`Handle::pause`](crate::Handle::pause) or `resume`, for this shard alone. Pass after ending a pause.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.core.cx().link().pause.request(is_paused);
        self.core.raise(signal::PAUSE);
    }

    /// Sets what is called when the shard is given work after a pass that left none. If work is
    /// waiting already, it is called at once.
    ///
    /// It runs on the thread that gave the work, perhaps more than once for one sleep. It should
    /// only wake the shard's thread: if it blocks or panics, so does that caller.
    pub fn on_wake(&mut self, hook: impl Fn() + Send + Sync + 'static) {
        let link = self.core.cx().link();
        link.set_hook(Some(Box::new(hook)));
        if !link.bell.doze(signal::URGENT) {
            link.wake();
        }
    }
}

impl fmt::Debug for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shard")
            .field("id", &self.id())
            .field("nodes", &self.core.nodes().len())
            .field("containers", &self.core.containers().len())
            .finish_non_exhaustive()
    }
}

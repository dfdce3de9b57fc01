//! Gives each command to the engine and to the auditor.

use std::sync::{Mutex, MutexGuard, PoisonError};

use allotter::{
    AppId, AppSpec, AskId, AskSpec, ContainerId, Error, Event, Handle, Metrics, NodeId, NodeSpec,
    Reason, Resources, Shard, ShardId, Time,
};

use super::{Applicant, Auditor, Machine};

/// An ask to cancel, and the terms of one for a single container that takes its place.
pub struct Replacement<'a> {
    pub old: AskId,
    pub app: AppId,
    pub size: &'a Resources,
    pub tag: u64,
}

/// A [`Handle`] whose commands an auditor may watch. Without one, it adds a branch to each call.
///
/// The auditor stays locked while a command runs, so no thread can show it an event before the
/// command that caused it. Passes take no part in that lock, and race as they always do.
pub struct AuditedHandle {
    handle: Handle,
    auditor: Option<Mutex<Auditor>>,
}

impl AuditedHandle {
    pub fn new(handle: Handle, auditor: Option<Auditor>) -> Self {
        Self { handle, auditor: auditor.map(Mutex::new) }
    }

    #[inline]
    pub fn auditor(&self) -> Option<MutexGuard<'_, Auditor>> {
        self.auditor.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Ends the watching.
    pub fn take_auditor(&mut self) -> Option<Auditor> {
        self.auditor.take().map(|it| it.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn metrics(&self) -> Metrics {
        self.handle.metrics()
    }

    pub fn why_pending(&self, app: AppId) -> Result<Reason, Error> {
        self.handle.why_pending(app)
    }

    /// Every event must pass through here.
    #[inline]
    pub fn observe(&self, event: &Event) {
        if let Some(mut auditor) = self.auditor() {
            auditor.observe(event);
        }
    }

    /// As `observe`, but makes the event only if someone watches.
    #[inline(always)]
    pub fn observe_with(&self, event: impl FnOnce() -> Event) {
        if let Some(mut auditor) = self.auditor() {
            auditor.observe(&event());
        }
    }

    pub fn add_node(&self, size: &Resources, rack: &str, shard: ShardId) -> Result<NodeId, Error> {
        self.add_node_in(None, size, rack, shard)
    }

    pub fn add_node_in(
        &self,
        block: Option<String>,
        size: &Resources,
        rack: &str,
        shard: ShardId,
    ) -> Result<NodeId, Error> {
        let spec =
            block.iter().fold(NodeSpec::new(size.clone()), |spec, it| spec.domain("block", it));
        self.run(
            || self.handle.add_node(&spec.rack(rack).shard(shard)),
            |auditor, node| {
                let (size, domains) =
                    (size.clone(), block.into_iter().map(|it| ("block", it)).collect());
                auditor.add_machine(
                    node,
                    Machine { size, rack: Some(rack.into()), domains, ..Machine::default() },
                );
            },
        )
    }

    pub fn remove_node(&self, node: NodeId) -> Result<(), Error> {
        self.run(|| self.handle.remove_node(node), |auditor, ()| auditor.remove_node(node))
    }

    pub fn submit(&self, queue: &str) -> Result<AppId, Error> {
        let spec = AppSpec::new().queue(queue);
        self.run(
            || self.handle.submit(&spec, Time::ZERO),
            |auditor, app| auditor.submit(app, queue),
        )
    }

    pub fn submit_as(
        &self,
        queue: &str,
        user: &str,
        master: Option<&Resources>,
        now: Time,
    ) -> Result<AppId, Error> {
        let spec = AppSpec::new().queue(queue).user(user);
        let spec = master.into_iter().cloned().fold(spec, AppSpec::master);
        self.run(
            || self.handle.submit(&spec, now),
            |auditor, app| {
                let (queue, user, master) = (queue.into(), user.into(), master.cloned());
                auditor.admit(app, Applicant { queue, user, master, ..Applicant::default() });
            },
        )
    }

    pub fn finish(&self, app: AppId) -> Result<(), Error> {
        self.run(|| self.handle.finish(app), |auditor, ()| auditor.finish(app))
    }

    pub fn ask(
        &self,
        app: AppId,
        size: &Resources,
        count: u32,
        tag: u64,
        now: Time,
    ) -> Result<AskId, Error> {
        let spec = AskSpec::new(size.clone()).count(count).tag(tag);
        self.run(
            || self.handle.ask(app, &spec, now),
            |auditor, ask| auditor.ask(ask, app, size, count, tag),
        )
    }

    #[inline]
    pub fn add(&self, ask: AskId, count: u32, now: Time) -> Result<(), Error> {
        self.run(
            move || self.handle.add(ask, count, now),
            move |auditor, ()| auditor.add(ask, count),
        )
    }

    pub fn set(&self, ask: AskId, count: u32, now: Time) -> Result<u32, Error> {
        self.run(|| self.handle.set(ask, count, now), |auditor, was| auditor.set(ask, count, was))
    }

    pub fn cancel(&self, ask: AskId) -> Result<u32, Error> {
        self.run(|| self.handle.cancel(ask), |auditor, withdrawn| auditor.cancel(ask, withdrawn))
    }

    /// Cancels each ask, and opens one of that size and tag in its place, in two calls.
    pub fn replace_asks(&self, asks: &[Replacement<'_>], now: Time) -> Result<(), Error> {
        let old: Vec<_> = asks.iter().map(|it| it.old).collect();
        let specs: Vec<_> =
            asks.iter().map(|it| AskSpec::new(it.size.clone()).count(1).tag(it.tag)).collect();
        let mut auditor = self.auditor();
        let withdrawn = self.handle.cancel_many(&old);
        let opened = self.handle.ask_many(asks.iter().map(|it| it.app).zip(&specs), now);
        for ((it, withdrawn), opened) in asks.iter().zip(withdrawn).zip(opened) {
            let (withdrawn, opened) = (withdrawn?, opened?);
            if let Some(auditor) = &mut auditor {
                auditor.cancel(it.old, withdrawn);
                auditor.ask(opened, it.app, it.size, 1, it.tag);
            }
        }
        Ok(())
    }

    /// Releases through the owning shard's inbox.
    #[inline]
    pub fn release(&self, container: ContainerId) -> Result<(), Error> {
        self.run(|| self.handle.release(container), |auditor, ()| auditor.release(container))
    }

    /// Releases directly, on the shard's own thread.
    #[inline]
    pub fn release_on(&self, shard: &mut Shard, container: ContainerId) -> Result<(), Error> {
        self.run(move || shard.release(container), move |auditor, ()| auditor.release(container))
    }

    /// For calls that the auditor need not know of, and for use within [`run`](Self::run).
    pub fn engine(&self) -> &Handle {
        &self.handle
    }

    /// Gives a command and, if it is accepted, has the auditor told of it.
    #[inline(always)]
    pub fn run<T: Copy>(
        &self,
        command: impl FnOnce() -> Result<T, Error>,
        tell: impl FnOnce(&mut Auditor, T),
    ) -> Result<T, Error> {
        match self.auditor() {
            None => command(),
            Some(auditor) => Self::run_watched(auditor, command, tell),
        }
    }

    /// Out of line, so that a call that nobody watches costs one branch.
    #[inline(never)]
    fn run_watched<T: Copy>(
        mut auditor: MutexGuard<'_, Auditor>,
        command: impl FnOnce() -> Result<T, Error>,
        tell: impl FnOnce(&mut Auditor, T),
    ) -> Result<T, Error> {
        command().inspect(|&answer| tell(&mut auditor, answer))
    }
}

//! The cluster that the tests disturb, and what must hold of it meanwhile and afterwards.

use std::collections::HashSet;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use allotter::{
    AppId, AskId, Config, Container, Event, Handle, NodeId, NodeSpec, QueueConfig, Resources,
    RunningContainer, Time,
};
use allotter_loom_tests::host::{Host, grants, settle, slots, start, submit};

/// A leaf with a maximum, beneath a parent with one.
pub const CAPPED: &str = "team.capped";
pub const OPEN: &str = "open";
/// In slots.
pub const CAP: usize = 12;

/// With `open` for the queue of that name.
pub fn config(open: QueueConfig) -> Config {
    let cap = |path| QueueConfig::new(path).max(slots(CAP as u64));
    Config::new().shards(3).queue(open).queue(cap("team")).queue(cap(CAPPED).min(slots(1)))
}

/// An app with one ask, which the victim and the others both use.
pub struct Tenant {
    pub app: AppId,
    pub ask: AskId,
    asked: AtomicU32,
}

pub struct Scene {
    pub handle: Handle,
    pub open: Tenant,
    pub capped: Tenant,
    /// In the capped queue, for the victim to cancel or finish.
    pub spare: Tenant,
}

impl Scene {
    /// Three shards with a node of four slots each. The first runs a container of each tenant.
    pub fn new() -> (Self, [Host; 3]) {
        let (handle, mut hosts) = start(config(QueueConfig::new(OPEN)), [4; 3]);
        let [open, capped, spare] = [OPEN, CAPPED, CAPPED].map(|queue| {
            let (app, ask) = submit(&handle, queue, 1);
            Tenant { app, ask, asked: AtomicU32::new(1) }
        });
        settle(&mut hosts);
        assert_eq!(hosts[0].granted(), 3);
        (Self { handle, open, capped, spare }, hosts)
    }

    /// Each increase has a later time than the last, so that stamps are sealed.
    pub fn add(&self, tenant: &Tenant, count: u32) {
        let before = tenant.asked.fetch_add(count, Relaxed);
        self.handle.add(tenant.ask, count, Time::from_millis(before.into())).unwrap();
    }

    pub fn add_node(&self, host: &Host, size: u64) -> NodeId {
        self.handle.add_node(&NodeSpec::new(slots(size)).shard(host.id())).unwrap()
    }

    /// Leaves a command of each kind, and news of each kind, for the first shard's next pass.
    pub fn give_work(&self, hosts: &mut [Host; 3]) {
        self.add(&self.capped, 1);
        settle(&mut hosts[1..]);

        let handle = &self.handle;
        let running = RunningContainer::new(self.capped.app, slots(1));
        handle.add_node(&NodeSpec::new(slots(2)).shard(hosts[0].id()).running(running)).unwrap();
        let passing = self.add_node(&hosts[0], 1);
        handle.resize_node(passing, slots(2)).unwrap();
        handle.drain_node(passing).unwrap();
        handle.remove_node(passing).unwrap();
        handle.release(held_by(&hosts[0], &self.capped).id()).unwrap();
        handle.finish(self.spare.app).unwrap();
        for tenant in [&self.capped, &self.open, &self.capped, &self.open] {
            self.add(tenant, 1);
        }
    }

    /// Makes every kind of call, and sees these shards grant to new apps and old ones.
    pub fn assert_granting(&self, hosts: &mut [Host]) {
        let handle = &self.handle;
        for host in hosts.iter() {
            self.add_node(host, 32);
        }
        handle.add_node(&NodeSpec::new(slots(0)).rack("shared")).unwrap();

        for (queue, tenant) in [(OPEN, &self.open), (CAPPED, &self.capped)] {
            let before = granted(hosts, tenant.ask);
            self.add(tenant, 1);
            settle(hosts);
            assert!(granted(hosts, tenant.ask) > before, "an old app in {queue} waits");

            let (app, ask) = submit(handle, queue, 1);
            settle(hosts);
            assert_eq!(granted(hosts, ask), 1, "a new app in {queue} waits");
            assert_eq!(handle.cancel(ask), Ok(0));
            handle.finish(app).unwrap();
            settle(hosts);
            assert!(hosts.iter().flat_map(Host::running).all(|it| it.app() != app));
        }
        assert!(handle.metrics().latency().count() >= 4);
    }

    /// No container of the two lasting tenants was lost or doubled. `lost_shards` are the events
    /// of a shard that is not among `hosts`.
    pub fn assert_all_granted_once(&self, hosts: &mut [Host], lost_shards: &[Event]) {
        settle(hosts);
        let all = grants(hosts.iter().flat_map(|host| &host.events).chain(lost_shards));
        assert_eq!(all.iter().map(Container::id).collect::<HashSet<_>>().len(), all.len());
        for tenant in [&self.open, &self.capped] {
            let granted = all.iter().filter(|it| it.ask() == Some(tenant.ask)).count();
            assert_eq!(granted, tenant.asked.load(Relaxed) as usize);
            assert_eq!(self.handle.pending(tenant.ask), Ok(0));
        }
    }

    /// Releases everything, and sees that no counter kept a remainder.
    pub fn assert_drains_to_zero(&self, hosts: &mut [Host]) {
        self.release_all(hosts);
        let metrics = self.handle.metrics();
        assert_eq!((metrics.live_containers(), metrics.pending_containers()), (0, 0));
        assert_eq!(*metrics.used(), Resources::ZERO);

        // Usage is seen only through the order: an app that holds nothing precedes a younger one.
        for (queue, tenant) in [(OPEN, &self.open), (CAPPED, &self.capped)] {
            let (younger, _) = submit(&self.handle, queue, 1);
            self.add(tenant, 1);
            let last = hosts.last_mut().unwrap();
            let before = last.granted();
            last.run();
            assert_eq!(grants(&last.events)[before].app(), tenant.app, "usage was left behind");
            self.handle.finish(younger).unwrap();
            self.release_all(hosts);
        }

        let (_, greedy) = submit(&self.handle, CAPPED, 2 * CAP as u32);
        settle(hosts);
        assert_eq!(granted(hosts, greedy), CAP, "a maximum's count did not return to 0");
    }

    fn release_all(&self, hosts: &mut [Host]) {
        settle(hosts);
        for container in hosts.iter().flat_map(Host::running) {
            self.handle.release(container.id()).unwrap();
        }
        settle(hosts);
    }
}

/// How many containers these shards have granted to the ask.
pub fn granted(hosts: &[Host], ask: AskId) -> usize {
    let all = grants(hosts.iter().flat_map(|host| &host.events));
    all.iter().filter(|container| container.ask() == Some(ask)).count()
}

/// The tenant's oldest container on this shard.
pub fn held_by(host: &Host, tenant: &Tenant) -> Container {
    host.running().into_iter().find(|container| container.app() == tenant.app).unwrap()
}

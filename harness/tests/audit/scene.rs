//! A real engine beside an auditor. A test plants a fault by giving the engine more room than the
//! auditor knows of, or by tampering with the events on their way.

use allotter::{
    AppId, AskId, Config, Container, Event, NodeId, QueueConfig, ResourceType, Resources, Shard,
    Time,
};
use allotter_harness::audit::{AuditedHandle, Auditor, Violation};

pub const LEAF: &str = "team.leaf";
pub const SLOT: Resources = slots(1);

pub const fn slots(count: u64) -> Resources {
    Resources::new(1024 * count, count)
}

pub struct Scene {
    pub handle: AuditedHandle,
    pub shards: Vec<Shard>,
}

impl Scene {
    pub fn unlimited(shards: usize) -> Self {
        Self::limited(shards, 1000, 1000)
    }

    /// The leaf's parent has a maximum, in slots, of which engine and auditor are told separately.
    pub fn limited(shards: usize, enforced: u64, promised: u64) -> Self {
        let config = Config::new()
            .shards(shards)
            .queue(QueueConfig::new("team").max(slots(enforced)))
            .queue(QueueConfig::new(LEAF));
        let mut auditor = Auditor::new(&[]);
        auditor.limit_queue("team", &[(ResourceType::CPU, promised * 1000)]);
        let (handle, shards) = allotter::start(config).unwrap();
        Self { handle: AuditedHandle::new(handle, Some(auditor)), shards }
    }

    pub fn add_node(&self, shard: usize, size: u64) -> NodeId {
        self.handle.add_node(&slots(size), "rack", self.shards[shard].id()).unwrap()
    }

    pub fn app_asking(&self, count: u32) -> (AppId, AskId) {
        let app = self.handle.submit(LEAF).unwrap();
        (app, self.handle.ask(app, &SLOT, count, 7, Time::ZERO).unwrap())
    }

    /// Runs one shard until it has no work. The auditor is not shown the events.
    pub fn run(&mut self, shard: usize) -> Vec<Event> {
        while self.shards[shard].pass(Time::ZERO).has_work() {}
        self.shards[shard].pass(Time::ZERO);
        self.shards[shard].events().collect()
    }

    /// Returns the containers that the events grant.
    pub fn show(&self, events: &[Event]) -> Vec<Container> {
        events.iter().for_each(|event| self.handle.observe(event));
        let granted = |event: &Event| match event {
            Event::Granted(container) => Some(*container),
            _ => None,
        };
        events.iter().filter_map(granted).collect()
    }

    pub fn run_and_show(&mut self, shard: usize) -> Vec<Container> {
        let events = self.run(shard);
        self.show(&events)
    }

    pub fn check_counters(&self) {
        self.handle.auditor().unwrap().check_counters(&self.handle.metrics());
    }

    pub fn violations(&self) -> Vec<Violation> {
        self.handle.auditor().unwrap().findings().examples().to_vec()
    }
}

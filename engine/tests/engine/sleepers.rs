//! A cluster whose shards pass only when they said that they have work or were woken, as under a
//! real host. A lost wake-up then shows as a container that is never granted.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use allotter::*;

use crate::cluster::{gb, on_one_and_four_shards};

pub struct Sleepers {
    handle: Handle,
    shards: Vec<(Shard, Arc<AtomicBool>)>,
    pub now: Time,
    /// Oldest first.
    pub running: Vec<Container>,
}

/// Runs `test` on 1 and on 4 shards, which share `nodes` nodes of `size`.
pub fn on_nodes(nodes: usize, size: Resources, config: Config, test: impl Fn(&mut Sleepers)) {
    on_one_and_four_shards(|shards| {
        let mut cluster = Sleepers::new(config.clone().shards(shards));
        (0..nodes).for_each(|_| _ = cluster.node(size.clone()));
        test(&mut cluster);
    });
}

/// As `on_nodes`, where each node has 1 GB and 1 vcore.
pub fn on_slots(slots: usize, config: Config, test: impl Fn(&mut Sleepers)) {
    on_nodes(slots, gb(1), config, test);
}

pub fn in_queue(path: &str) -> AppSpec {
    AppSpec::new().queue(path)
}

impl Sleepers {
    pub fn new(config: Config) -> Self {
        let (handle, shards) = start(config).unwrap();
        let with_alarm = |mut shard: Shard| {
            let is_awake = Arc::new(AtomicBool::new(false));
            let alarm = is_awake.clone();
            shard.on_wake(move || alarm.store(true, SeqCst));
            (shard, is_awake)
        };
        let shards = shards.into_iter().map(with_alarm).collect();
        Self { handle, shards, now: Time::ZERO, running: Vec::new() }
    }

    pub fn shard_count(&self) -> usize {
        self.shards.len()
    }

    /// Passes one shard, unless it sleeps, and gives its events.
    pub fn pass(&mut self, shard: usize) -> Option<Vec<Event>> {
        let (shard, is_awake) = &mut self.shards[shard];
        is_awake.swap(false, SeqCst).then_some(())?;
        is_awake.fetch_or(shard.pass(self.now).has_work(), SeqCst);
        let events: Vec<_> = shard.events().collect();
        for event in &events {
            match event {
                Event::Granted(new) | Event::Adopted(new) => self.running.push(*new),
                Event::Released(gone, _) => self.running.retain(|it| it != gone),
                _ => {}
            }
        }
        Some(events)
    }

    /// Passes until every shard sleeps, and gives the events.
    pub fn settle(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        for _ in 0..10_000 {
            let passes: Vec<_> = (0..self.shard_count()).filter_map(|it| self.pass(it)).collect();
            if passes.is_empty() {
                return events;
            }
            events.extend(passes.into_iter().flatten());
        }
        panic!("the shards never go to sleep");
    }

    pub fn node(&mut self, size: Resources) -> NodeId {
        let node = self.add_node(&NodeSpec::new(size)).unwrap();
        self.settle();
        node
    }

    pub fn node_on(&mut self, shard: usize, spec: NodeSpec) -> NodeId {
        let node = self.add_node(&spec.shard(self.shards[shard].0.id())).unwrap();
        self.settle();
        node
    }

    /// Reloads, with the running number of shards.
    pub fn reconfigure(&self, config: Config) {
        self.reload(config.shards(self.shard_count())).unwrap();
    }

    pub fn want(&self, app: AppId, count: u32, size: Resources) -> AskId {
        self.ask(app, &AskSpec::new(size).count(count), self.now).unwrap()
    }

    /// Submits an app that wants `slots` containers of 1 GB and 1 vcore, and settles.
    pub fn run(&mut self, spec: AppSpec, slots: u32) -> AppId {
        let app = self.submit(&spec, self.now).unwrap();
        self.want(app, slots, gb(1));
        self.settle();
        app
    }

    pub fn containers_of(&self, app: AppId) -> impl Iterator<Item = Container> {
        self.running.iter().copied().filter(move |it| it.app() == app)
    }

    /// Settles, and tells how many containers each app holds, with its master.
    pub fn held<const N: usize>(&mut self, apps: [AppId; N]) -> [usize; N] {
        self.settle();
        apps.map(|app| self.containers_of(app).count())
    }

    pub fn release_newest_of(&self, app: AppId) {
        self.release(self.containers_of(app).last().unwrap().id()).unwrap();
    }

    /// Settles, and gives the text of the app's reason for waiting.
    pub fn why(&mut self, app: AppId) -> String {
        self.settle();
        self.why_pending(app).unwrap().to_string()
    }

    /// Settles, and gives a queue's figures.
    pub fn figures(&mut self, path: &str) -> QueueMetrics {
        self.settle();
        self.metrics().queue(path).unwrap().clone()
    }

    pub fn queue_paths(&self) -> Vec<String> {
        self.metrics().queues().iter().map(|queue| queue.path().into()).collect()
    }

    /// Settles, and checks that every gauge of what apps hold or want is 0.
    pub fn assert_empty(&mut self) {
        self.settle();
        let metrics = self.metrics();
        assert_eq!(self.running, []);
        assert_eq!(metrics.granted() + metrics.adopted(), metrics.released());
        let gauges = ["used", "pending", "pending_containers", "live_containers", "am_used"];
        let gauges = gauges.into_iter().chain(["held_back_apps", "inactive_apps", "active_apps"]);
        for line in metrics.to_prometheus().lines().filter(|line| !line.starts_with('#')) {
            let name = line.split(['{', ' ']).next().unwrap();
            if name == "allotter_apps" || gauges.clone().any(|it| name.ends_with(it)) {
                assert!(line.ends_with(" 0"), "{line}");
            }
        }
    }
}

impl Deref for Sleepers {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

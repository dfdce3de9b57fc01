//! The cluster that the criterion benchmarks share, built on the engine's public API.

use std::collections::VecDeque;

use allotter::{
    AppId, AppSpec, AskId, AskSpec, Config, Container, Event, Handle, NodeSpec, Resources, Shard,
    Time,
};

/// An engine of one shard, and the containers that it runs.
#[derive(Debug)]
pub struct Cluster {
    /// For the calls that have no shorthand here.
    pub handle: Handle,
    shard: Shard,
    /// Oldest first.
    running: VecDeque<Container>,
}

impl Cluster {
    /// Starts an engine with `nodes` empty nodes of `node_size`.
    pub fn new(config: Config, nodes: usize, node_size: &Resources) -> Self {
        let (handle, mut shards) = allotter::start(config).expect("a sound configuration");
        for _ in 0..nodes {
            handle.add_node(&NodeSpec::new(node_size.clone())).expect("room in the inbox");
        }
        let mut cluster = Self { handle, shard: shards.remove(0), running: VecDeque::new() };
        cluster.settle();
        cluster
    }

    /// Submits an app that asks for `count` containers of `size`.
    pub fn submit(&self, queue: &str, size: Resources, count: u32) -> (AppId, AskId) {
        let app = self.handle.submit(&AppSpec::new().queue(queue), Time::ZERO).expect("a leaf");
        let ask = self.handle.ask(app, &AskSpec::new(size).count(count), Time::ZERO);
        (app, ask.expect("a sound ask"))
    }

    /// Runs one pass and reads its events. Gives whether the shard has more to do.
    pub fn pass(&mut self) -> bool {
        let has_work = self.shard.pass(Time::ZERO).has_work();
        self.running.extend(self.shard.events().filter_map(|event| match event {
            Event::Granted(container) => Some(container),
            _ => None,
        }));
        has_work
    }

    /// Passes until the shard has no work.
    pub fn settle(&mut self) {
        while self.pass() {}
    }

    /// How many containers run.
    pub fn running(&self) -> usize {
        self.running.len()
    }

    /// Releases the oldest container on the shard's own thread.
    pub fn release_oldest(&mut self) -> Container {
        let container = self.running.pop_front().expect("a running container");
        self.shard.release(container.id()).expect("a running container");
        container
    }

    /// For containers whose apps have finished: confirms each stop, or only forgets them.
    pub fn let_all_go(&mut self, confirms: bool) {
        for container in self.running.drain(..).filter(|_| confirms) {
            self.shard.release(container.id()).expect("a container that must stop");
        }
    }

    /// Releases the oldest container through the shard's inbox.
    pub fn release_oldest_by_inbox(&mut self) {
        let container = self.running.pop_front().expect("a running container");
        self.handle.release(container.id()).expect("room in the inbox");
    }

    /// Releases every container through the shard's inbox, in one call.
    pub fn release_all_by_inbox(&mut self) {
        let ids: Vec<_> = self.running.drain(..).map(|it| it.id()).collect();
        assert!(self.handle.release_many(&ids).iter().all(Result::is_ok), "room in the inbox");
    }

    /// Releases the oldest container, and has its app ask for another, so that demand holds steady.
    pub fn turn_over_oldest(&mut self) {
        let ask = self.release_oldest().ask().expect("nothing is adopted");
        self.handle.add(ask, 1, Time::ZERO).expect("an open ask");
    }
}

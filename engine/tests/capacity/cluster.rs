//! An engine whose shards are passed only when they ask for it, so that a lost wake-up shows as
//! a missing grant.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use allotter::*;

/// Far more than any test needs to fall quiet.
const MOST_ROUNDS: usize = 1000;

pub struct Cluster {
    pub handle: Handle,
    shards: Vec<(Shard, Arc<AtomicBool>)>,
    nodes_added: usize,
    /// Oldest first.
    pub running: Vec<Container>,
}

/// So many GB, with as many vcores.
pub fn gb(amount: u64) -> Resources {
    Resources::new(amount * 1024, amount)
}

/// A limit of the memory calculator, which carries one vcore.
pub fn memory_limit(gb: u64) -> Resources {
    Resources::new(gb * 1024, 1)
}

pub fn in_gb(amounts: &Resources) -> f64 {
    amounts.memory_mb() as f64 / 1024.0
}

/// A queue with a percentage of its parent, and YARN's default user limit.
pub fn percent(path: &str, percent: f64) -> QueueConfig {
    QueueConfig::new(path).capacity(Capacity::percent(percent))
}

/// As `percent`, but one user may take the whole cluster.
pub fn elastic(path: &str, part: f64) -> QueueConfig {
    percent(path, part).user_limit_factor(None)
}

pub fn by_memory(queues: impl IntoIterator<Item = QueueConfig>) -> Config {
    queues.into_iter().fold(Config::capacity(Calculator::Memory), Config::queue)
}

pub fn by_dominant_share(queues: impl IntoIterator<Item = QueueConfig>) -> Config {
    queues.into_iter().fold(Config::capacity(Calculator::Dominant), Config::queue)
}

pub fn app_of(user: &str, queue: &str) -> AppSpec {
    AppSpec::new().user(user).queue(queue)
}

pub fn on_one_and_four_shards(test: impl Fn(usize)) {
    for shards in [1, 4] {
        println!("on {shards} shards");
        test(shards);
    }
}

impl Cluster {
    pub fn new(config: Config) -> Self {
        let (handle, shards) = start(config).unwrap();
        let watch = |mut shard: Shard| {
            // A host passes each shard once before it first sleeps.
            let is_due = Arc::new(AtomicBool::new(true));
            let flag = is_due.clone();
            shard.on_wake(move || flag.store(true, Relaxed));
            (shard, is_due)
        };
        let shards = shards.into_iter().map(watch).collect();
        Self { handle, shards, nodes_added: 0, running: Vec::new() }
    }

    pub fn with_nodes(config: Config, count: usize, size: Resources) -> Self {
        let mut cluster = Self::new(config);
        cluster.nodes(count, NodeSpec::new(size));
        cluster
    }

    /// The shards take turns to own them.
    pub fn nodes(&mut self, count: usize, spec: NodeSpec) -> Vec<NodeId> {
        let nodes = (0..count).map(|_| {
            let shard = self.shards[self.nodes_added % self.shards.len()].0.id();
            self.nodes_added += 1;
            self.handle.add_node(&spec.clone().shard(shard)).unwrap()
        });
        let nodes = nodes.collect();
        self.settle();
        nodes
    }

    pub fn try_app(&self, spec: AppSpec) -> Result<AppId, Error> {
        self.submit(&spec, Time::ZERO)
    }

    pub fn app(&self, spec: AppSpec) -> AppId {
        self.try_app(spec).unwrap()
    }

    /// The leaf in which the app lands.
    pub fn place(&self, spec: AppSpec) -> Result<String, Error> {
        Ok(self.status(self.try_app(spec)?)?.queue().into())
    }

    pub fn want(&self, app: AppId, count: u32, size: Resources) -> AskId {
        self.ask(app, &AskSpec::new(size).count(count), Time::ZERO).unwrap()
    }

    /// A new app that asks for `count` containers of 1 GB.
    pub fn app_wanting(&self, spec: AppSpec, count: u32) -> AppId {
        let app = self.app(spec);
        self.want(app, count, gb(1));
        app
    }

    /// Passes the shard once if it is due, and gives its grants.
    pub fn pass(&mut self, shard: usize) -> Vec<Container> {
        let (shard, is_due) = &mut self.shards[shard];
        if is_due.swap(false, Relaxed) && shard.pass(Time::ZERO).has_work() {
            is_due.store(true, Relaxed);
        }
        let mut grants = Vec::new();
        for event in shard.events() {
            match event {
                Event::Granted(new) => {
                    grants.push(new);
                    self.running.push(new);
                }
                Event::Adopted(new) => self.running.push(new),
                Event::Released(gone, _) => self.running.retain(|it| it.id() != gone.id()),
                _ => {}
            }
        }
        grants
    }

    /// Passes until every shard sleeps, and gives the grants.
    pub fn settle(&mut self) -> Vec<Container> {
        let mut grants = Vec::new();
        for _ in 0..MOST_ROUNDS {
            if self.shards.iter().all(|(_, is_due)| !is_due.load(Relaxed)) {
                return grants;
            }
            (0..self.shards.len()).for_each(|shard| grants.extend(self.pass(shard)));
        }
        panic!("the engine never falls quiet");
    }

    /// Settles, and gives the position in `apps` of each grant's app.
    pub fn served(&mut self, apps: &[AppId]) -> Vec<usize> {
        let position = |grant: Container| apps.iter().position(|&it| it == grant.app()).unwrap();
        self.settle().into_iter().map(position).collect()
    }

    /// Settles, and tells how many containers each app holds.
    pub fn held<const N: usize>(&mut self, apps: [AppId; N]) -> [usize; N] {
        self.settle();
        apps.map(|app| self.running.iter().filter(|it| it.app() == app).count())
    }

    /// Releases the app's oldest containers.
    pub fn release_of(&mut self, app: AppId, count: usize) {
        let held = self.running.iter().filter(|it| it.app() == app);
        held.take(count).for_each(|container| self.handle.release(container.id()).unwrap());
    }

    pub fn why(&mut self, app: AppId) -> Reason {
        self.settle();
        self.why_pending(app).unwrap()
    }

    pub fn figures(&mut self, queue: &str) -> QueueMetrics {
        self.settle();
        self.metrics().queue(queue).unwrap().clone()
    }

    pub fn reconfigure(&self, config: Config) {
        self.reload(config.shards(self.shards.len())).unwrap();
    }

    /// For an engine whose apps have all finished.
    pub fn assert_every_gauge_is_zero(&mut self) {
        self.settle();
        let metrics = self.metrics();
        assert_eq!(self.running, []);
        assert_eq!(
            [metrics.live_containers(), metrics.pending_containers(), metrics.apps()],
            [0; 3]
        );
        assert_eq!(*metrics.used(), Resources::ZERO);
        let zeros = [const { &Resources::ZERO }; 3];
        let present = |apps: AppCounts| apps.held_back() + apps.inactive() + apps.active();
        for queue in metrics.queues() {
            assert_eq!([queue.used(), queue.pending(), queue.am_used()], zeros, "{}", queue.path());
            assert_eq!((present(queue.apps()), queue.pending_containers()), (0, 0));
            for user in queue.users() {
                assert_eq!([user.used(), user.pending(), user.am_used()], zeros);
                assert_eq!((user.apps(), user.active_apps()), (0, 0));
            }
        }
        for user in metrics.users() {
            assert_eq!([user.used(), user.pending(), user.am_used()], zeros, "{}", user.name());
            assert_eq!((present(user.apps()), user.pending_containers()), (0, 0));
        }
    }
}

impl Deref for Cluster {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

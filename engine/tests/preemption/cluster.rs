//! An engine whose shards pass only when woken or due, on a clock that jumps from deadline to
//! deadline. A lost wake-up shows as a missing event, and endless ticking as a panic.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use allotter::*;

use crate::audit::Audit;

/// Far more than any test needs to fall quiet, in passes at one time and in deadlines.
const MOST_STEPS: usize = 3000;

struct Host {
    shard: Shard,
    is_due: Arc<AtomicBool>,
    deadline: Option<Time>,
}

pub struct Cluster {
    handle: Handle,
    hosts: Vec<Host>,
    pub now: Time,
    pub nodes: Vec<NodeId>,
    pub audit: Audit,
}

/// So many GB, with as many vcores.
pub fn gb(amount: u64) -> Resources {
    Resources::new(amount * 1024, amount)
}

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn at(seconds: u64) -> Time {
    Time::ZERO + secs(seconds)
}

pub fn queue(path: &str) -> QueueConfig {
    QueueConfig::new(path)
}

/// A root under which an app preempts at once, up to its whole share.
pub fn eager_root() -> QueueConfig {
    queue("root").fair_share_timeout(Duration::ZERO).fair_share_threshold(1.0)
}

pub fn fair(shards: usize, queues: impl IntoIterator<Item = QueueConfig>) -> Config {
    queues.into_iter().fold(Config::new().shards(shards), Config::queue)
}

/// The fair leaves `a` and `b`, which preempt eagerly with the default wait of 15 s.
pub fn two_leaves(shards: usize) -> Config {
    fair(shards, [eager_root(), queue("a"), queue("b")]).preemption(Preemption::new())
}

/// A capacity queue in which one user may take the whole cluster.
pub fn elastic(path: &str, percent: f64) -> QueueConfig {
    queue(path).capacity(Capacity::percent(percent)).user_limit_factor(None)
}

pub fn capacity(shards: usize, queues: impl IntoIterator<Item = QueueConfig>) -> Config {
    queues.into_iter().fold(Config::capacity(Calculator::Memory).shards(shards), Config::queue)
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
        let host = |mut shard: Shard| {
            let is_due = Arc::new(AtomicBool::new(true));
            let flag = is_due.clone();
            shard.on_wake(move || flag.store(true, Relaxed));
            Host { shard, is_due, deadline: None }
        };
        let hosts = shards.into_iter().map(host).collect();
        let audit = Audit { container_sizes: vec![gb(1)], ..Audit::default() };
        Self { handle, hosts, now: Time::ZERO, nodes: Vec::new(), audit }
    }

    pub fn with_nodes(config: Config, count: usize, size: Resources) -> Self {
        let mut cluster = Self::new(config);
        (0..count).for_each(|_| _ = cluster.node(size.clone()));
        cluster
    }

    pub fn node(&mut self, size: Resources) -> NodeId {
        self.node_with(size, |spec| spec)
    }

    /// The shards take turns to own the nodes.
    pub fn node_with(&mut self, size: Resources, more: impl Fn(NodeSpec) -> NodeSpec) -> NodeId {
        let shard = self.hosts[self.nodes.len() % self.hosts.len()].shard.id();
        let node = self.add_node(&more(NodeSpec::new(size.clone()).shard(shard))).unwrap();
        self.nodes.push(node);
        self.audit.node_sizes.insert(node, size);
        self.settle();
        node
    }

    /// A node that joins with so many of the app's masters and workers, of 1 GB each.
    pub fn node_running(&mut self, size: Resources, app: AppId, counts: [usize; 2]) -> NodeId {
        let worker = RunningContainer::new(app, gb(1));
        // The masters are the newest, which would otherwise go first.
        let running = [vec![worker.clone(); counts[1]], vec![worker.master(); counts[0]]].concat();
        self.node_with(size, |spec| running.iter().cloned().fold(spec, NodeSpec::running))
    }

    pub fn app(&self, queue: &str) -> AppId {
        self.submit(&AppSpec::new().queue(queue), self.now).unwrap()
    }

    pub fn want(&mut self, app: AppId, count: u32, size: Resources) -> AskId {
        self.want_with(app, size, |spec| spec.count(count))
    }

    pub fn want_with(
        &mut self,
        app: AppId,
        size: Resources,
        more: impl FnOnce(AskSpec) -> AskSpec,
    ) -> AskId {
        let tag = self.audit.container_sizes.len() as u64;
        self.audit.container_sizes.push(size.clone());
        let ask = self.ask(app, &more(AskSpec::new(size).tag(tag)), self.now).unwrap();
        self.settle();
        ask
    }

    /// A new app in `queue` with one ask.
    pub fn app_wanting(&mut self, queue: &str, count: u32, size: Resources) -> AppId {
        let app = self.app(queue);
        self.want(app, count, size);
        app
    }

    /// Passes the shards that are woken or due, in turns, while the clock stands still.
    pub fn settle(&mut self) {
        for _ in 0..MOST_STEPS {
            let mut is_quiet = true;
            for host in &mut self.hosts {
                let is_late = host.deadline.is_some_and(|deadline| deadline <= self.now);
                if host.is_due.swap(false, Relaxed) || is_late {
                    is_quiet = false;
                    let pass = host.shard.pass(self.now);
                    host.deadline = pass.deadline();
                    host.is_due.fetch_or(pass.has_work(), Relaxed);
                    host.shard.events().for_each(|event| self.audit.note(&event, self.now));
                }
            }
            if is_quiet {
                return;
            }
        }
        panic!("the shards spin at {:?}", self.now);
    }

    pub fn deadline(&self) -> Option<Time> {
        self.hosts.iter().filter_map(|host| host.deadline).min()
    }

    fn follow_deadlines(&mut self, is_in_time: impl Fn(Time) -> bool) {
        for _ in 0..MOST_STEPS {
            self.settle();
            let Some(next) = self.deadline().filter(|&next| is_in_time(next)) else { return };
            self.now = next;
        }
        panic!("the shards tick for ever, after {} kills", self.kills());
    }

    pub fn run_until(&mut self, end: Time) {
        self.follow_deadlines(|next| next <= end);
        self.now = end;
    }

    /// Runs until no shard has a deadline.
    pub fn run(&mut self) {
        self.follow_deadlines(|_| true);
        assert_eq!(self.audit.warned, [], "a warning ends in a release or a withdrawal");
    }

    /// How many containers each app holds now.
    pub fn held<const N: usize>(&mut self, apps: [AppId; N]) -> [usize; N] {
        self.settle();
        apps.map(|app| self.containers_of(app).len())
    }

    pub fn held_in_the_end<const N: usize>(&mut self, apps: [AppId; N]) -> [usize; N] {
        self.run();
        self.held(apps)
    }

    pub fn containers_of(&self, app: AppId) -> Vec<Container> {
        self.audit.running.iter().copied().filter(|it| it.app() == app).collect()
    }

    /// How many containers the app has on each node, in the order in which those were added.
    pub fn spread_of(&mut self, app: AppId) -> Vec<usize> {
        self.settle();
        let held = self.containers_of(app);
        self.nodes.iter().map(|&node| held.iter().filter(|it| it.node() == node).count()).collect()
    }

    pub fn kills(&self) -> usize {
        self.audit.kills.len()
    }

    pub fn warned(&self) -> Vec<Container> {
        self.audit.warned.iter().map(|it| it.0).collect()
    }

    pub fn end(&mut self, container: Container) {
        self.release(container.id()).unwrap();
        self.settle();
    }

    pub fn figures(&mut self, queue: &str) -> QueueMetrics {
        self.settle();
        self.metrics().queue(queue).unwrap().clone()
    }

    /// Drops a shard, as a panic of its thread would.
    pub fn kill_shard(&mut self, shard: ShardId) {
        self.hosts.retain(|host| host.shard.id() != shard);
        self.audit.running.retain(|it| it.node().shard() != shard);
        self.audit.warned.retain(|it| it.0.node().shard() != shard);
    }

    pub fn assert_empty(&mut self) {
        self.run();
        let metrics = self.metrics();
        assert_eq!([metrics.live_containers(), metrics.pending_containers()], [0, 0]);
        for it in metrics.queues() {
            let gauges = [it.used(), it.pending(), it.reserved(), it.warned(), it.am_used()];
            assert!(gauges.iter().all(|gauge| gauge.is_zero()), "{}: {gauges:?}", it.path());
        }
    }
}

impl Deref for Cluster {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

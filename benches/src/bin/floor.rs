//! The limit for the `churn` workload: only its ordering and bookkeeping, with no API, limits,
//! events or metrics. It prints grants a second.
//!
//! ```text
//! cargo run --release -p allotter-benches --bin floor -- SHARDS local|atomic|refresh [NODES]
//! ```
//!
//! The engine's speed is published as a fraction of this one's, so a change here that makes it
//! faster or slower changes the meaning of that figure.

use std::collections::VecDeque;
use std::process::ExitCode;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

const USAGE: &str = "usage: floor SHARDS local|atomic|refresh [NODES], with 1 to NODES shards";

const FAN_OUT: usize = 10;
/// Where each level starts among the entries: 10 + 100 + 1,000 queues, then 10,000 apps.
const LEVEL_STARTS: [usize; 4] = [0, 10, 110, 1110];
const APP_LEVEL: usize = 3;
const APPS: usize = 10_000;
const ENTRIES: usize = LEVEL_STARTS[APP_LEVEL] + APPS;

/// MB and cores.
type Amounts = [i64; 2];
type SharedUsage = Vec<[AtomicI64; 2]>;

const SHAPES: [Amounts; 4] = [[1024, 1], [2048, 4], [4096, 2], [8192, 2]];
const NODE_SIZE: Amounts = [131_072, 128];
const STEPS: usize = 2_000_000;
const RELEASES_PER_STEP: usize = 8;
const STEPS_PER_REFRESH: usize = 512;

/// How shards learn of each other's usage.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    /// They do not. This is the limit.
    Local,
    /// Shared atomics at every level of the tree.
    Atomic,
    /// Private counters, published in batches.
    Refresh,
}

struct Cluster {
    sharing: Sharing,
    nodes: usize,
    atomic_usage: SharedUsage,
    /// One for each shard.
    published: Vec<SharedUsage>,
    pending: Vec<AtomicI64>,
}

#[derive(Clone)]
struct Node {
    free: Amounts,
    /// The apps of its containers, oldest first.
    running: VecDeque<u32>,
}

struct Shard<'a> {
    own: Vec<Amounts>,
    others: Vec<Amounts>,
    keys: Vec<f32>,
    inverse_weights: Vec<f32>,
    inverse_total: [f32; 2],
    atomic_usage: Option<&'a SharedUsage>,
    /// Claimed from unless nothing is shared.
    pending: Option<&'a [AtomicI64]>,
}

fn shape_of(app: usize) -> Amounts {
    SHAPES[app % SHAPES.len()]
}

impl<'a> Shard<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        let is_queue = |entry: usize| entry < LEVEL_STARTS[APP_LEVEL];
        let weight = |entry: usize| if is_queue(entry) { 1 + entry % FAN_OUT % 3 } else { 1 };
        Self {
            own: vec![[0; 2]; ENTRIES],
            others: vec![[0; 2]; ENTRIES],
            keys: vec![0.0; ENTRIES],
            inverse_weights: (0..ENTRIES).map(|entry| 1.0 / weight(entry) as f32).collect(),
            inverse_total: NODE_SIZE.map(|size| 1.0 / (size * cluster.nodes as i64) as f32),
            atomic_usage: (cluster.sharing == Sharing::Atomic).then_some(&cluster.atomic_usage),
            pending: (cluster.sharing != Sharing::Local).then_some(&cluster.pending),
        }
    }

    fn rekey(&mut self, entry: usize) {
        let used = |kind: usize| self.own[entry][kind] + self.others[entry][kind];
        let share = |kind: usize| used(kind) as f32 * self.inverse_total[kind];
        self.keys[entry] = share(0).max(share(1)) * self.inverse_weights[entry];
    }

    /// Adds one container to an app and its queues, or with a `sign` of -1 takes one away.
    fn charge(&mut self, app: usize, sign: i64) {
        let changes = shape_of(app).map(|amount| sign * amount);
        let mut position = app;
        for level in (0..=APP_LEVEL).rev() {
            let entry = LEVEL_STARTS[level] + position;
            for (kind, change) in changes.into_iter().enumerate() {
                let own = &mut self.own[entry][kind];
                match self.atomic_usage {
                    Some(usage) => *own = usage[entry][kind].fetch_add(change, Relaxed) + change,
                    None => *own += change,
                }
            }
            self.rekey(entry);
            position /= FAN_OUT;
        }
    }

    /// Descends by the lowest key, and in the leaf takes the first app that fits.
    fn pick(&self, free: Amounts) -> Option<usize> {
        let mut position = 0;
        for (level, start) in LEVEL_STARTS.into_iter().enumerate() {
            let (mut best, mut best_key) = (usize::MAX, f32::INFINITY);
            for child in position * FAN_OUT..(position + 1) * FAN_OUT {
                let shape = shape_of(child);
                let fits = level < APP_LEVEL || (shape[0] <= free[0] && shape[1] <= free[1]);
                let key = if fits { self.keys[start + child] } else { f32::INFINITY };
                if key < best_key {
                    (best, best_key) = (child, key);
                }
            }
            if best == usize::MAX {
                return None;
            }
            position = best;
        }
        Some(position)
    }

    /// Gives how many containers it granted.
    fn fill(&mut self, node: &mut Node) -> u64 {
        let mut granted = 0;
        while node.free[0] >= SHAPES[0][0] && node.free[1] >= SHAPES[0][1] {
            let Some(app) = self.pick(node.free) else { break };
            if let Some(pending) = self.pending {
                // The claim, and the app's next ask.
                pending[app].fetch_sub(1, Relaxed);
                pending[app].fetch_add(1, Relaxed);
            }
            self.charge(app, 1);
            (0..2).for_each(|kind| node.free[kind] -= shape_of(app)[kind]);
            node.running.push_back(app as u32);
            granted += 1;
        }
        granted
    }

    fn release_oldest(&mut self, node: &mut Node) {
        let app = node.running.pop_front().expect("a full node runs at least 16") as usize;
        self.charge(app, -1);
        (0..2).for_each(|kind| node.free[kind] += shape_of(app)[kind]);
    }

    fn refresh(&mut self, me: usize, published: &[SharedUsage]) {
        for entry in 0..ENTRIES {
            for kind in 0..2 {
                published[me][entry][kind].store(self.own[entry][kind], Relaxed);
                let rest = published.iter().enumerate().filter(|&(shard, _)| shard != me);
                self.others[entry][kind] = rest.map(|(_, it)| it[entry][kind].load(Relaxed)).sum();
            }
            self.rekey(entry);
        }
    }
}

impl Cluster {
    fn from_arguments(arguments: &[String]) -> Option<Self> {
        let (shards, sharing, nodes) = match arguments {
            [shards, sharing] => (shards.parse().ok()?, sharing, 10_000),
            [shards, sharing, nodes] => (shards.parse().ok()?, sharing, nodes.parse().ok()?),
            _ => return None,
        };
        let sharing = match sharing.as_str() {
            "local" => Sharing::Local,
            "atomic" => Sharing::Atomic,
            "refresh" => Sharing::Refresh,
            _ => return None,
        };
        let unused = || (0..ENTRIES).map(|_| Default::default()).collect();
        (1..=nodes).contains(&shards).then(|| Self {
            sharing,
            nodes,
            atomic_usage: unused(),
            published: (0..shards).map(|_| unused()).collect(),
            pending: (0..APPS).map(|_| AtomicI64::new(64)).collect(),
        })
    }

    /// Fills one shard's nodes, turns their containers over, and gives its grants a second.
    fn run_shard(&self, me: usize) -> f64 {
        let mut shard = Shard::new(self);
        let count = self.nodes / self.published.len();
        let mut nodes =
            vec![Node { free: NODE_SIZE, running: VecDeque::with_capacity(128) }; count];
        for node in &mut nodes {
            shard.fill(node);
        }

        let (start, mut granted) = (Instant::now(), 0);
        for step in 0..STEPS {
            let node = &mut nodes[step % count];
            (0..RELEASES_PER_STEP).for_each(|_| shard.release_oldest(node));
            granted += shard.fill(node);
            if self.sharing == Sharing::Refresh && step % STEPS_PER_REFRESH == 0 {
                shard.refresh(me, &self.published);
            }
        }
        granted as f64 / start.elapsed().as_secs_f64()
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(cluster) = &Cluster::from_arguments(&arguments) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let rate: f64 = std::thread::scope(|scope| {
        let start = |me| scope.spawn(move || cluster.run_shard(me));
        let shards: Vec<_> = (0..cluster.published.len()).map(start).collect();
        shards.into_iter().map(|shard| shard.join().expect("a shard panicked")).sum()
    });
    println!("{rate:.0}");
    ExitCode::SUCCESS
}

//! Seeded histories that mix every call. `CAPACITY_SEEDS` sets how many.

use allotter::*;

use crate::cluster::*;

const USERS: [&str; 3] = ["ann", "bob", "cy"];
const LABELS: [&str; 3] = ["", "", "gpu"];
const LEAVES: [&str; 6] = ["p.x", "p.y", "q", "q", "auto.one", "auto.team.two"];
const STEPS: usize = 150;

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % end as u64) as usize
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    fn any<T: Clone>(&mut self, all: &[T]) -> Option<T> {
        (!all.is_empty()).then(|| self.pick(all))
    }

    fn take<T>(&mut self, all: &mut Vec<T>) -> Option<T> {
        (!all.is_empty()).then(|| all.swap_remove(self.below(all.len())))
    }

    fn size(&mut self) -> Resources {
        Resources::new(self.pick(&[1024, 1024, 2048, 3072]), self.pick(&[1, 1, 3]))
    }

    fn queue(&mut self, path: &str) -> QueueConfig {
        let mut queue = QueueConfig::new(path)
            .capacity(Capacity::weight(self.pick(&[0.0, 1.0, 1.0, 3.0])))
            .label_capacity("gpu", Capacity::weight(self.pick(&[0.0, 1.0, 2.0])))
            .priority(self.pick(&[0, 1]))
            .queue_order(self.pick(&[QueueOrder::Utilization, QueueOrder::PriorityUtilization]))
            .app_order(self.pick(&[AppOrder::Fifo, AppOrder::Fair, AppOrder::FairBySize]))
            .min_user_limit_percent(self.pick(&[10.0, 50.0, 100.0]))
            .user_limit_factor(self.pick(&[None, Some(0.5), Some(1.0), Some(3.0)]))
            .user_weight("ann", self.pick(&[0.5, 1.0, 2.0]));
        for _ in 0..2 {
            queue = match self.below(9) {
                0 => queue.max(Limit::percent(self.pick(&[20.0, 50.0]))),
                1 => queue.max(gb(6)),
                2 => queue.label_max("gpu", Limit::percent(40.0)),
                3 => queue.max_running_apps(self.pick(&[1, 3])),
                4 => queue.accessible_labels(self.pick(&[&["gpu"][..], &[]]).iter().copied()),
                _ => queue,
            };
        }
        queue
    }

    fn config(&mut self, calculator: Calculator) -> Config {
        let config = Config::capacity(calculator)
            .label("gpu")
            .max_apps_per_queue(40)
            .default_max_am_share(self.pick(&[None, Some(0.1), Some(0.5)]))
            .user_max_running_apps("cy", self.pick(&[2, 99]))
            .queue(self.queue("auto").auto_create(self.queue("template")));
        ["p", "p.x", "p.y", "q"].iter().fold(config, |config, path| config.queue(self.queue(path)))
    }
}

struct History {
    random: Random,
    calculator: Calculator,
    shards: usize,
    cluster: Cluster,
    nodes: Vec<NodeId>,
    apps: Vec<AppId>,
    /// Some are stale.
    asks: Vec<AskId>,
}

impl History {
    fn new(seed: u64) -> Self {
        let (mut random, shards) = (Random(seed), seed as usize % 4 + 1);
        let calculator = random.pick(&[Calculator::Memory, Calculator::Dominant]);
        let cluster = Cluster::new(random.config(calculator).shards(shards));
        Self { random, calculator, shards, cluster, nodes: vec![], apps: vec![], asks: vec![] }
    }

    /// Gives None if there was nothing to act on, or the engine refused.
    fn step(&mut self) -> Option<()> {
        let Self { random, cluster, nodes, apps, asks, .. } = self;
        match random.below(32) {
            0..3 => {
                let mut node =
                    NodeSpec::new(gb(random.pick(&[4, 8, 16]))).label(random.pick(&LABELS));
                if let Some(app) = random.any(apps).filter(|_| random.below(3) == 0) {
                    let running = RunningContainer::new(app, random.size());
                    node = node.running(random.pick(&[running.clone(), running.master()]));
                }
                nodes.push(cluster.add_node(&node).unwrap());
            }
            3 => match random.below(3) {
                0 => cluster.remove_node(random.take(nodes)?).unwrap(),
                1 => cluster.drain_node(random.any(nodes)?).unwrap(),
                _ => cluster.resize_node(random.any(nodes)?, gb(random.pick(&[2, 12]))).unwrap(),
            },
            4..8 => {
                let app =
                    app_of(random.pick(&USERS), random.pick(&LEAVES)).label(random.pick(&LABELS));
                let managed = app.clone().master(random.size());
                let choices =
                    [app.clone(), app, managed.clone(), managed.clone(), managed.recovered()];
                apps.push(cluster.try_app(random.pick(&choices)).ok()?);
            }
            8..13 => {
                let ask = AskSpec::new(random.size()).count(random.below(12) as u32);
                let ask = ask.label(random.pick(&LABELS)).priority(random.pick(&[0, 1]));
                asks.push(cluster.ask(random.any(apps)?, &ask, Time::ZERO).ok()?);
            }
            13 => cluster.add(random.any(asks)?, 3, Time::ZERO).ok()?,
            14 => _ = cluster.set(random.any(asks)?, random.below(3) as u32, Time::ZERO).ok()?,
            15 => _ = cluster.cancel(random.take(asks)?).ok()?,
            16 => cluster.finish(random.take(apps)?).unwrap(),
            17 => {
                let workers = random.pick(&[Workers::Keep, Workers::Release]);
                cluster.new_attempt(random.any(apps)?, workers, Time::ZERO).unwrap();
            }
            18 | 19 => cluster.move_app(random.any(apps)?, random.pick(&LEAVES)).ok()?,
            20 => cluster.set_priority(random.any(apps)?, random.pick(&[-1, 0, 1])).unwrap(),
            21 => cluster.reconfigure(random.config(self.calculator)),
            22..25 => cluster.release(random.any(&cluster.running)?.id()).unwrap(),
            25..29 => _ = cluster.pass(random.below(self.shards)),
            _ => self.assert_nothing_waits_for_nothing(),
        }
        Some(())
    }

    fn assert_nothing_waits_for_nothing(&mut self) {
        self.cluster.settle();
        let cluster = &self.cluster;
        let of_asks = self.asks.iter().filter_map(|&ask| cluster.why_ask_pending(ask).ok());
        let of_apps = self.apps.iter().map(|&app| cluster.why_pending(app).unwrap());
        for reason in of_asks.chain(of_apps) {
            let cause = if let Reason::MasterPending(cause) = &reason { cause } else { &reason };
            assert_ne!(*cause, Reason::NextPass, "{reason}");
        }

        let metrics = cluster.metrics();
        for &app in &self.apps {
            let (status, reason) =
                (cluster.status(app).unwrap(), cluster.why_pending(app).unwrap());
            assert!(status.is_active() || reason != Reason::NothingPending, "{status:?}");
        }
        let memory = |queue: &QueueMetrics| queue.used().memory_mb();
        let leaves = metrics.queues().iter().filter(|queue| queue.is_leaf());
        assert_eq!(leaves.clone().map(memory).sum::<u64>(), metrics.used().memory_mb());
        for leaf in leaves {
            let by_users = leaf.users().iter().map(|user| user.used().memory_mb());
            assert_eq!(by_users.sum::<u64>(), memory(leaf), "{}", leaf.path());
        }
    }
}

#[test]
fn nothing_waits_for_nothing_and_every_gauge_returns_to_zero() {
    let seeds = std::env::var("CAPACITY_SEEDS").map_or(300, |count| count.parse().unwrap());
    let mut granted = 0;
    for seed in 0..seeds {
        // Shown only on failure, when the last line names the seed.
        println!("seed {seed}");
        let mut history = History::new(seed);
        (0..STEPS).for_each(|_| _ = history.step());
        history.assert_nothing_waits_for_nothing();
        history.apps.iter().for_each(|&app| history.cluster.finish(app).unwrap());
        history.cluster.assert_every_gauge_is_zero();
        granted += history.cluster.metrics().granted();
    }
    assert!(granted > 20 * seeds, "the histories are too tame: {granted} grants");
}

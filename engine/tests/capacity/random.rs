//! Seeded histories that mix every call. `CAPACITY_SEEDS` sets how many.

use allotter::*;

use crate::fixture::*;

const USERS: [&str; 3] = ["ann", "bob", "cy"];
const LABELS: [&str; 3] = ["", "", "gpu"];
const LEAVES: [&str; 6] = ["p.x", "p.y", "q", "q", "auto.one", "auto.team.two"];
const STEPS: usize = 150;

fn take<T>(dice: &mut Dice, all: &mut Vec<T>) -> Option<T> {
    (!all.is_empty()).then(|| all.swap_remove(dice.below(all.len() as u64) as usize))
}

fn random_size(dice: &mut Dice) -> Resources {
    Resources::new(dice.of([1024, 1024, 2048, 3072]), dice.of([1, 1, 3]))
}

fn random_queue(dice: &mut Dice, path: &str) -> QueueConfig {
    let mut queue = queue(path)
        .capacity(Capacity::weight(dice.of([0.0, 1.0, 1.0, 3.0])))
        .label_capacity("gpu", Capacity::weight(dice.of([0.0, 1.0, 2.0])))
        .priority(dice.of([0, 1]))
        .min_user_limit_percent(dice.of([10.0, 50.0, 100.0]))
        .user_limit_factor(dice.of([None, Some(0.5), Some(1.0), Some(3.0)]))
        .user_weight("ann", dice.of([0.5, 1.0, 2.0]));
    queue = match ["auto", "p"].contains(&path) {
        true => {
            queue.queue_order(dice.of([QueueOrder::Utilization, QueueOrder::PriorityUtilization]))
        }
        false => queue.app_order(dice.of([AppOrder::Fifo, AppOrder::Fair, AppOrder::FairBySize])),
    };
    for _ in 0..2 {
        queue = match dice.below(9) {
            0 => queue.max(Limit::percent(dice.of([20.0, 50.0]))),
            1 => queue.max(gb(6)),
            2 => queue.label_max("gpu", Limit::percent(40.0)),
            3 => queue.max_running_apps(dice.of([1, 3])),
            4 => queue.accessible_labels(dice.of([&["gpu"][..], &[]]).iter().copied()),
            _ => queue,
        };
    }
    queue
}

fn random_config(dice: &mut Dice, calculator: Calculator) -> Config {
    let config = Config::capacity(calculator)
        .label("gpu")
        .max_apps_per_queue(40)
        .default_max_am_share(dice.of([None, Some(0.1), Some(0.5)]))
        .user_max_running_apps("cy", dice.of([2, 99]))
        .queue(random_queue(dice, "auto").auto_create(random_queue(dice, "template")));
    ["p", "p.x", "p.y", "q"]
        .iter()
        .fold(config, |config, path| config.queue(random_queue(dice, path)))
}

struct History {
    dice: Dice,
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
        let (mut dice, shards) = (Dice(seed), seed as usize % 4 + 1);
        let calculator = dice.of([Calculator::Memory, Calculator::Dominant]);
        let cluster = Cluster::new(random_config(&mut dice, calculator).shards(shards));
        Self { dice, calculator, shards, cluster, nodes: vec![], apps: vec![], asks: vec![] }
    }

    /// Gives None if there was nothing to act on, or the engine refused.
    fn step(&mut self) -> Option<()> {
        let Self { dice, cluster, nodes, apps, asks, .. } = self;
        match dice.below(32) {
            0..3 => {
                let mut node = NodeSpec::new(gb(dice.of([4, 8, 16]))).label(dice.of(LABELS));
                if let Some(app) = dice.pick(apps).filter(|_| dice.below(3) == 0) {
                    let running = RunningContainer::new(app, random_size(dice));
                    node = node.running(dice.of([running.clone(), running.master()]));
                }
                nodes.push(cluster.add_node(&node).unwrap());
            }
            3 => match dice.below(3) {
                0 => cluster.remove_node(take(dice, nodes)?).unwrap(),
                1 => cluster.drain_node(dice.pick(nodes)?).unwrap(),
                _ => cluster.resize_node(dice.pick(nodes)?, gb(dice.of([2, 12]))).unwrap(),
            },
            4..8 => {
                let app = app_of(dice.of(USERS), dice.of(LEAVES)).label(dice.of(LABELS));
                let managed = app.clone().master(random_size(dice));
                let choices =
                    [app.clone(), app, managed.clone(), managed.clone(), managed.recovered()];
                apps.push(cluster.try_app(dice.of(choices)).ok()?);
            }
            8..13 => {
                let ask = AskSpec::new(random_size(dice)).count(dice.below(12) as u32);
                let ask = ask.label(dice.of(LABELS)).priority(dice.of([0, 1]));
                asks.push(cluster.ask(dice.pick(apps)?, &ask, Time::ZERO).ok()?);
            }
            13 => cluster.add(dice.pick(asks)?, 3, Time::ZERO).ok()?,
            14 => _ = cluster.set(dice.pick(asks)?, dice.below(3) as u32, Time::ZERO).ok()?,
            15 => _ = cluster.cancel(take(dice, asks)?).ok()?,
            16 => cluster.finish(take(dice, apps)?).unwrap(),
            17 => {
                let workers = dice.of([Workers::Keep, Workers::Release]);
                cluster.new_attempt(dice.pick(apps)?, workers, Time::ZERO).unwrap();
            }
            18 | 19 => cluster.move_app(dice.pick(apps)?, dice.of(LEAVES)).ok()?,
            20 => cluster.set_priority(dice.pick(apps)?, dice.of([-1, 0, 1])).unwrap(),
            21 => cluster.reconfigure(random_config(dice, self.calculator)),
            22..25 => cluster.release(dice.pick(cluster.running())?.id()).unwrap(),
            25..29 => _ = cluster.pass(dice.below(self.shards as u64) as usize),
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
    let seeds = seeds("CAPACITY_SEEDS", 300);
    let mut granted = 0;
    for seed in 0..seeds {
        // Shown only on failure, when the last line names the seed.
        println!("seed {seed}");
        let mut history = History::new(seed);
        (0..STEPS).for_each(|_| _ = history.step());
        history.assert_nothing_waits_for_nothing();
        history.apps.iter().for_each(|&app| history.cluster.finish(app).unwrap());
        history.cluster.assert_empty();
        granted += history.cluster.metrics().granted();
    }
    assert!(granted > 20 * seeds, "the histories are too tame: {granted} grants");
}

//! Seeded histories of every call, with the shards passing in any order and only when woken.
//! `ALLOTTER_SEEDS=100000` runs more of them.

use std::collections::{HashMap, HashSet};

use allotter::*;

use crate::fixture::*;

const LEAVES: [&str; 7] = ["a.x", "a.y", "a.new", "b", "b.z", "c", "new.deep"];
const USERS: [&str; 3] = ["ann", "bob", "cy"];
const STEPS: usize = 300;

fn random_size(dice: &mut Dice, most: u64) -> Resources {
    Resources::new(1024 * (1 + dice.below(most)), 1 + dice.below(most))
}

fn random_limit(dice: &mut Dice) -> Limit {
    if dice.one_in(2) {
        random_size(dice, 12).into()
    } else {
        Limit::percent(dice.below(101) as f64)
    }
}

fn random_queue(dice: &mut Dice, path: &str, is_leaf: bool) -> QueueConfig {
    let policy = dice.of([Policy::Fair, Policy::Drf, Policy::Fifo]);
    let mut queue = queue(path).policy(policy).weight(dice.below(4) as f64);
    for _ in 0..dice.below(4) {
        queue = match dice.below(6) {
            0 | 1 => queue.max(random_limit(dice)),
            2 => queue.min(random_size(dice, 4)),
            3 => queue.max_running_apps(dice.below(5) as u32),
            4 if is_leaf => queue.max_am_share(dice.of([None, Some(0.2), Some(1.0)])),
            _ if is_leaf => queue,
            _ => queue.max_child(random_limit(dice)),
        };
    }
    queue
}

fn random_config(dice: &mut Dice) -> Config {
    let b = if dice.one_in(3) { "b.z" } else { "b" };
    let mut config = Config::new()
        .size_based_weight(dice.one_in(4))
        .user_max_running_apps("ann", 1 + dice.below(3) as u32)
        .placement_rules([PlacementRule::specified(), PlacementRule::reject()]);
    for (path, is_leaf) in
        [("root", false), ("a", false), ("a.x", true), ("a.y", true), (b, true), ("c", true)]
    {
        if !dice.one_in(if path == "root" { 2 } else { 5 }) {
            let queue = random_queue(dice, path, is_leaf);
            config = config.queue(if is_leaf { queue } else { queue.parent() });
        }
    }
    config
}

struct History {
    dice: Dice,
    cluster: Cluster,
    apps: Vec<AppId>,
    asks: Vec<AskId>,
    nodes: Vec<NodeId>,
    /// By the tag of an ask or an adoption. A master that is granted has tag 0.
    sizes: Vec<Resources>,
    masters: HashMap<AppId, Resources>,
    /// Told to end, so a shard may have used their room although their events have not come.
    ending: HashSet<ContainerId>,
}

impl History {
    fn new(seed: u64) -> Self {
        let mut dice = Dice(seed);
        let cluster = Cluster::new(random_config(&mut dice).shards(1 + seed as usize % 4));
        let (apps, asks, nodes) = Default::default();
        let (masters, ending) = Default::default();
        Self { dice, cluster, apps, asks, nodes, sizes: vec![Resources::ZERO], masters, ending }
    }

    fn new_size(&mut self) -> (Resources, u64) {
        let size = random_size(&mut self.dice, 3);
        self.sizes.push(size.clone());
        (size, self.sizes.len() as u64 - 1)
    }

    fn size_of(&self, container: &Container) -> &Resources {
        match container.tag() {
            0 => &self.masters[&container.app()],
            tag => &self.sizes[tag as usize],
        }
    }

    fn note_ending(&mut self, ends: impl Fn(&Container) -> bool) {
        self.ending.extend(self.cluster.running().iter().filter(|it| ends(it)).map(Container::id));
    }

    /// None if there was nothing to act on, or the engine refused.
    fn step(&mut self) -> Option<()> {
        let (now, app) = (self.cluster.now, self.dice.pick(&self.apps));
        match self.dice.below(40) {
            0..4 => self.submit()?,
            4..9 => {
                let (size, tag) = self.new_size();
                let spec = AskSpec::new(size).count(self.dice.below(6) as u32).tag(tag);
                self.asks.push(self.cluster.ask(app?, &spec, now).ok()?);
            }
            9 | 10 => {
                _ = self.cluster.set(self.dice.pick(&self.asks)?, self.dice.below(5) as u32, now)
            }
            11 => _ = self.cluster.cancel(self.dice.pick(&self.asks)?),
            12..16 => {
                let container = self.dice.pick(self.cluster.running())?.id();
                self.cluster.release(container).unwrap();
                self.ending.insert(container);
            }
            16 | 17 => {
                self.cluster.finish(app?).unwrap();
                self.apps.retain(|&it| Some(it) != app);
            }
            18 | 19 => self.cluster.move_app(app?, self.dice.of(LEAVES)).ok()?,
            20 => {
                let workers = self.dice.of([Workers::Keep, Workers::Release]);
                self.cluster.new_attempt(app?, workers, now).unwrap();
                self.note_ending(|it| {
                    Some(it.app()) == app && (it.is_master() || workers == Workers::Release)
                });
            }
            21 => self.cluster.reconfigure(random_config(&mut self.dice)),
            22 | 23 => self.add_node(app),
            24 => self.change_node()?,
            25..37 => {
                let shard = self.dice.below(self.cluster.shard_count() as u64);
                self.pass(shard as usize);
            }
            _ => self.check_quiet(),
        }
        Some(())
    }

    fn submit(&mut self) -> Option<()> {
        let mut spec = in_queue(self.dice.of(LEAVES)).user(self.dice.of(USERS));
        let master = random_size(&mut self.dice, 2);
        if !self.dice.one_in(3) {
            spec = spec.master(master.clone());
        }
        if self.dice.one_in(8) {
            spec = spec.recovered();
        }
        let app = self.cluster.submit(&spec, self.cluster.now).ok()?;
        self.apps.push(app);
        self.masters.insert(app, master);
        Some(())
    }

    fn add_node(&mut self, app: Option<AppId>) {
        let mut spec = NodeSpec::new(random_size(&mut self.dice, 8));
        if let Some(app) = app.filter(|_| self.dice.one_in(3)) {
            let (size, tag) = self.new_size();
            let container = RunningContainer::new(app, size).tag(tag);
            spec = spec.running(if self.dice.one_in(3) { container.master() } else { container });
        }
        self.nodes.push(self.cluster.add_node(&spec).unwrap());
    }

    fn change_node(&mut self) -> Option<()> {
        let node = self.dice.pick(&self.nodes)?;
        match self.dice.below(4) {
            0 => self.cluster.drain_node(node).unwrap(),
            1 => self.cluster.resize_node(node, random_size(&mut self.dice, 8)).unwrap(),
            _ => {
                self.cluster.remove_node(node).unwrap();
                self.nodes.retain(|&it| it != node);
            }
        }
        Some(())
    }

    fn is_beneath(&self, container: &Container, queue: &QueueMetrics) -> bool {
        let leaf = self.cluster.status(container.app()).map(|it| format!("{}.", it.queue()));
        leaf.is_ok_and(|leaf| leaf.starts_with(&format!("{}.", queue.path())))
    }

    /// What the containers that `counts` hold beneath the queue, by the events so far.
    fn held(&self, queue: &QueueMetrics, counts: impl Fn(&Container) -> bool) -> Resources {
        let beneath =
            self.cluster.running().iter().filter(|it| counts(it) && self.is_beneath(it, queue));
        beneath.map(|it| self.size_of(it)).fold(Resources::ZERO, |sum, size| {
            let memory = Resources::new(sum.memory_mb() + size.memory_mb(), 0);
            memory.with(ResourceType::CPU, sum.milli_cpu() + size.milli_cpu())
        })
    }

    /// Checks that no grant of the pass leaves a queue above its maximum. Tells if it was awake.
    fn pass(&mut self, shard: usize) -> bool {
        let Some(events) = self.cluster.pass(shard) else { return false };
        for event in events {
            let Event::Granted(granted) = event else { continue };
            for queue in
                self.cluster.metrics().queues().iter().filter(|it| self.is_beneath(&granted, it))
            {
                let held = self.held(queue, |it| !self.ending.contains(&it.id()));
                for kind in [ResourceType::MEMORY, ResourceType::CPU] {
                    let most = queue.max().amount(kind).unwrap_or(u64::MAX);
                    assert!(held.get(kind) <= most, "{held:?} after {granted:?} in {queue:?}");
                }
            }
        }
        true
    }

    fn check_quiet(&mut self) {
        let mut rounds = 0..1000;
        while (0..self.cluster.shard_count()).filter(|&shard| self.pass(shard)).count() > 0 {
            rounds.next().expect("the shards go to sleep");
        }
        self.asks.retain(|&ask| self.cluster.pending(ask).is_ok());
        let of_asks = self.asks.iter().map(|&ask| self.cluster.why_ask_pending(ask));
        for reason in of_asks.chain(self.apps.iter().map(|&app| self.cluster.why_pending(app))) {
            let reason = reason.unwrap();
            assert_ne!(reason, Reason::NextPass);
            assert_ne!(reason, Reason::MasterPending(Box::new(Reason::NextPass)));
        }
        let metrics = self.cluster.metrics();
        for queue in metrics.queues() {
            assert_eq!(*queue.used(), self.held(queue, |_| true), "{queue:?}");
            assert_eq!(*queue.am_used(), self.held(queue, Container::is_master), "{queue:?}");
        }
        let of_users = metrics.users().iter().map(|user| user.am_used().memory_mb());
        assert_eq!(of_users.sum::<u64>(), metrics.queue("root").unwrap().am_used().memory_mb());
    }
}

#[test]
fn nothing_waits_for_nothing_no_grant_passes_a_maximum_and_every_gauge_ends_at_zero() {
    let seeds = seeds("ALLOTTER_SEEDS", 600);
    let mut granted = 0;
    for seed in 0..seeds {
        let run = std::panic::catch_unwind(|| {
            let mut history = History::new(seed);
            (0..STEPS).for_each(|_| _ = history.step());
            history.check_quiet();
            history.apps.iter().for_each(|&app| history.cluster.finish(app).unwrap());
            history.cluster.assert_empty();
            history.cluster.metrics().granted()
        });
        granted += run.unwrap_or_else(|_| panic!("seed {seed} failed"));
    }
    assert!(granted > seeds * 10, "only {granted} grants were checked");
}

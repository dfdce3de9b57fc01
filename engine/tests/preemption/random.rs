//! Seeded random histories with preemption, locality and reservations all on.

use std::time::Duration;

use allotter::*;

use crate::fixture::*;

const LEAVES: [&str; 4] = ["p.a", "p.b", "c", "d"];
const RACKS: [&str; 3] = ["x", "y", "z"];

/// In these, a later hold voided the earlier one whose victims it needed.
const ONCE_FAILED: [u64; 2] = [1338, 2557];

fn config(dice: &mut Dice, shards: usize, is_capacity: bool) -> Config {
    let settings = Preemption::new().kill_wait(secs(dice.of([0, 2, 15])));
    let parent = queue("p").max(Limit::percent(dice.of([60.0, 100.0])));
    let is_preemptable = !dice.one_in(3);
    let config = if is_capacity {
        let queues = [
            parent.capacity(Capacity::percent(50.0)),
            elastic("p.a", 50.0),
            elastic("p.b", 50.0).min_user_limit_percent(50.0).app_order(AppOrder::Fair),
            elastic("c", 30.0).user_limit_factor(dice.of([1.0, 3.0])),
            elastic("d", 20.0).preemptable(is_preemptable),
        ];
        let settings =
            settings.beyond_guarantee(dice.one_in(2)).natural_termination(dice.of([0.2, 1.0]));
        by_dominant_share(queues).preemption(settings)
    } else {
        let root =
            eager_root().fair_share_threshold(dice.of([0.5, 1.0])).min_share_timeout(secs(1));
        let queues = [
            root,
            parent,
            queue("p.a").min(gb(dice.below(12))),
            queue("p.b").policy(dice.of([Policy::Fifo, Policy::Fair])),
            queue("c").weight(2.0).min(gb(dice.below(12))).fair_share_timeout(secs(3)),
            queue("d").preemptable(is_preemptable),
        ];
        fair(queues)
            .shards(shards)
            .default_policy(dice.of([Policy::Fair, Policy::Drf]))
            .size_based_weight(dice.one_in(4))
            .preemption(settings.utilization_threshold(dice.of([0.0, 0.8])))
    };
    let delay = LocalityDelay::fixed(secs(dice.below(3)), secs(dice.below(3)));
    config.shards(shards).locality_delay(delay).reservations(Reservations::new().node_fraction(0.3))
}

struct History {
    dice: Dice,
    cluster: Cluster,
    apps: Vec<AppId>,
    asks: Vec<AskId>,
}

impl History {
    fn add_node(&mut self) {
        let (size, rack) = (gb(self.dice.of([4, 8])), self.dice.of(RACKS));
        self.cluster.node_with(size, |node| node.rack(rack));
    }

    fn submit(&mut self) {
        let spec = AppSpec::new().queue(self.dice.of(LEAVES)).user(self.dice.of(["u", "v"]));
        let spec = if self.dice.one_in(3) { spec.master(gb(1)) } else { spec };
        self.apps.extend(self.cluster.submit(&spec, self.cluster.now));
    }

    fn ask(&mut self, app: AppId, node: NodeId) {
        let dice = &mut self.dice;
        let size = Resources::new(1024 * dice.of([1, 1, 2, 3, 4]), dice.of([1, 1, 2, 4]));
        let ask = containers(1 + dice.below(12) as u32, size).priority(dice.below(3) as i32);
        let ask = match dice.below(6) {
            0 => ask.prefer_host(node).relax_locality(!dice.one_in(3)),
            1 => ask.prefer_rack(dice.of(RACKS)).relax_locality(!dice.one_in(3)),
            _ => ask,
        };
        self.asks.push(self.cluster.request(app, ask));
    }

    /// A call may be refused, as when it names what has gone: that is part of the history.
    fn step(&mut self) -> Option<()> {
        let (dice, cluster) = (&mut self.dice, &mut self.cluster);
        let (app, node, now) = (dice.pick(&self.apps), dice.pick(&cluster.nodes)?, cluster.now);
        match dice.below(40) {
            0..4 => self.submit(),
            4..12 => self.ask(app?, node),
            12..18 => cluster.release(dice.pick(cluster.running())?.id()).ok()?,
            18..20 => cluster.release(dice.pick(&cluster.warned())?.id()).ok()?,
            20 => _ = cluster.cancel(dice.pick(&self.asks)?),
            21..23 => _ = cluster.set(dice.pick(&self.asks)?, dice.below(4) as u32, now),
            23 => {
                cluster.finish(app?).unwrap();
                self.apps.retain(|&other| Some(other) != app);
            }
            24 => cluster.move_app(app?, dice.of(LEAVES)).ok()?,
            25 => cluster.set_blacklist(app?, Blacklist::new().node(node)).unwrap(),
            26 => _ = cluster.new_attempt(app?, dice.of([Workers::Keep, Workers::Release]), now),
            27 => match dice.below(4) {
                0 => cluster.drain_node(node).unwrap(),
                1 => cluster.remove_node(node).unwrap(),
                2 => cluster.resize_node(node, gb(dice.of([2, 6]))).unwrap(),
                _ => self.add_node(),
            },
            28 => return None,
            _ => cluster.run_until(now + Duration::from_millis(dice.below(6000))),
        }
        Some(())
    }

    fn assert_nothing_waits_for_nothing(&mut self) {
        self.cluster.settle();
        for &ask in &self.asks {
            assert_ne!(self.cluster.why_ask_pending(ask), Ok(Reason::NextPass), "{ask:?}");
        }
    }

    fn assert_nothing_is_under_way(&self) {
        for reason in self.asks.iter().flat_map(|&ask| self.cluster.why_ask_pending(ask)) {
            let is_timed =
                matches!(reason, Reason::Preempting { .. } | Reason::LocalityDelay { .. });
            assert!(!is_timed, "{reason}, but no shard has a deadline");
        }
    }
}

/// Gives how many kills and withdrawals there were.
fn play(seed: u64, is_capacity: bool, confirms: bool) -> [usize; 2] {
    println!("seed {seed}");
    let (mut dice, shards) = (Dice(seed), 1 + seed as usize % 4);
    let config = |dice: &mut Dice| config(dice, shards, is_capacity).confirm_stops(confirms);
    let cluster = Cluster::new(config(&mut dice));
    let mut history = History { dice, cluster, apps: Vec::new(), asks: Vec::new() };
    (0..6).for_each(|_| history.add_node());
    for step in 1..=120 {
        history.step();
        if history.dice.one_in(100) {
            history.cluster.reload(config(&mut history.dice)).unwrap();
        }
        if history.dice.one_in(4) {
            history.assert_nothing_waits_for_nothing();
        }
        if step % 60 == 0 {
            history.cluster.run_asking_again();
            history.assert_nothing_waits_for_nothing();
            history.assert_nothing_is_under_way();
        }
    }
    let History { mut cluster, apps, .. } = history;
    apps.into_iter().for_each(|app| cluster.finish(app).unwrap());
    cluster.confirm_stops();
    cluster.assert_empty();
    assert_eq!(cluster.figures("root").preempted_containers(), cluster.kills() as u64);
    [cluster.kills(), cluster.audit.withdrawals]
}

/// `PREEMPTION_SEEDS` sets how many histories there are.
pub fn histories() -> u64 {
    seeds("PREEMPTION_SEEDS", 100)
}

fn play_all(is_capacity: bool, confirms: bool) {
    let counts: Vec<_> =
        (0..histories()).chain(ONCE_FAILED).map(|seed| play(seed, is_capacity, confirms)).collect();
    assert!(counts.iter().any(|&[kills, withdrawals]| kills > 0 && withdrawals > 0));
}

#[test]
fn fair_queues() {
    play_all(false, false);
}

#[test]
fn capacity_queues() {
    play_all(true, false);
}

#[test]
fn a_host_that_confirms_stops() {
    play_all(false, true);
    play_all(true, true);
}

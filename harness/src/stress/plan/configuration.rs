//! A random configuration of the plan's tree, for the engine and, as plain data, for the auditor.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use allotter::{
    Acl, Borrowing, Config, HeartbeatScaling, Limit, LocalityDelay, Opportunistic, Preemption,
    QueueConfig, Reservations, ResourceType,
};

use super::{LABELS, NURSERY, OPEN_LEAF, Plan, USERS};
use crate::audit::{Cap, QueueRules, Rules};
use crate::stress::Dice;
use crate::stress::plan::GPU_MODELS;

/// One queue's settings, in both forms.
pub(super) type Queue = (QueueConfig, QueueRules);

/// Each parent's children. A path that is no key is a leaf.
pub(super) type Families = BTreeMap<String, Vec<String>>;

pub(super) type Caps = Vec<(ResourceType, Cap)>;

impl Plan {
    pub(in crate::stress) fn configure(&self, dice: &mut Dice) -> (Config, Rules) {
        let families = self.draw_families(dice);
        let config = self.draw_settings(self.fixed.clone(), dice);
        // Neither would leave shares that can be compared.
        let lent: Vec<_> =
            (1..=self.labels).filter(|_| dice.one_in(2) && !self.is_uniform).collect();
        let half_life =
            dice.maybe(4, |it| Duration::from_secs(it.of([1, 30]))).filter(|_| !self.is_uniform);
        let config = (1..=self.labels).fold(config, |config, it| match lent.contains(&it) {
            true => config.non_exclusive_label(LABELS[it]),
            false => config.label(LABELS[it]),
        });
        let config = half_life.into_iter().fold(config, Config::usage_half_life);
        let (config, undeclared, queues) = match self.calculator {
            None => self.fair_queues(config, &families, dice),
            Some(_) => self.capacity_queues(config, &families, dice),
        };
        let (max_queue_length, never_lends) = (dice.of([0, 1, 3, 10]), dice.one_in(2));
        let never_lends = never_lends && !self.has_every_feature;
        let config = match self.is_opportunistic {
            true => config.opportunistic(draw_opportunistic(max_queue_length, never_lends, dice)),
            false => config,
        };
        let mut rules = Rules {
            max_queue_length,
            never_lends,
            queues: BTreeMap::new(),
            undeclared: Arc::new(undeclared),
            capacity: self.calculator.map(|calculator| (calculator, self.unit.clone())),
            labels: self.labels,
            lent,
            has_half_life: half_life.is_some(),
        };
        let config = queues.into_iter().fold(config, |config, (path, queue)| {
            let (queue, own) = self.with_gpu_quota(&path, queue, dice);
            let is_leaf = !families.contains_key(&path);
            let queue = if is_leaf { queue } else { queue.parent() };
            let is_free = path == "root" || path == OPEN_LEAF;
            rules.queues.insert(path, Arc::new(QueueRules { is_leaf: Some(is_leaf), ..own }));
            config.queue(if is_free { queue } else { self.draw_restrictions(queue, dice) })
        });
        (config, rules)
    }

    /// Now and then a leaf is left out, or becomes a parent.
    fn draw_families(&self, dice: &mut Dice) -> Families {
        let mut paths = vec![String::from(OPEN_LEAF), NURSERY.into()];
        for leaf in &self.leaves {
            match dice.below(8 * self.leaves.len()) {
                0 => {}
                1 => paths.push(format!("{leaf}.a")),
                _ => paths.push(leaf.clone()),
            }
        }
        let mut families = Families::from([(NURSERY.into(), Vec::new())]);
        for path in &paths {
            let mut child = path.as_str();
            while let Some((parent, _)) = child.rsplit_once('.') {
                let children = families.entry(parent.into()).or_default();
                if children.iter().all(|known| known != child) {
                    children.push(child.into());
                }
                child = parent;
            }
        }
        families
    }

    fn draw_settings(&self, config: Config, dice: &mut Dice) -> Config {
        let millis = |dice: &mut Dice| Duration::from_millis(dice.of([0, 20, 200, 2000]));
        let preemption = Preemption::new()
            .interval(Duration::from_millis(dice.of([100, 500, 3000])))
            .kill_wait(millis(dice))
            .within_queues(dice.one_in(2))
            .observe_only((dice.one_in(16) && !self.has_every_feature) || self.is_uniform);
        let preemption = match self.calculator {
            None => preemption.utilization_threshold(dice.of([0.0, 0.5, 0.8])),
            Some(_) => preemption
                .ignored_over_capacity(dice.of([0.0, 0.1]))
                .most_per_round(dice.of([0.1, 1.0]))
                .natural_termination(dice.of([0.2, 1.0]))
                .beyond_guarantee(dice.one_in(3)),
        };
        let delays = [
            LocalityDelay::NONE,
            LocalityDelay::fixed(millis(dice), millis(dice)),
            LocalityDelay::thresholds(0.2, 0.4),
            LocalityDelay::missed_chances(40, dice.of([None, Some(10)])),
        ];
        let scaling = HeartbeatScaling::between(Duration::from_millis(500), Duration::from_secs(2));
        let config = config
            .locality_delay(dice.of(delays))
            .heartbeat_scaling(scaling)
            .reports_kept(dice.of([1, 8]))
            .reports_stale_after(Duration::from_millis(dice.of([100, 10_000])));
        let odds = if self.has_every_feature { 1 } else { 2 };
        let config = dice.perhaps(odds, config, |config, _| config.preemption(preemption));
        let config = dice.perhaps(odds, config, |config, dice| {
            config.reservations(Reservations::new().node_fraction(dice.of([0.01, 0.05, 0.5])))
        });
        dice.perhaps(4, config, |config, dice| {
            config.user_max_running_apps(dice.of(USERS), self.draw_app_limit(dice))
        })
    }

    /// The auditor counts afresh at each grant, so large clusters have none.
    fn with_gpu_quota(&self, path: &str, (queue, mut rules): Queue, dice: &mut Dice) -> Queue {
        let may_have_one =
            self.gpu.is_some() && self.nodes < 1000 && path != "root" && path != OPEN_LEAF;
        if !(dice.one_in(4) && may_have_one) {
            return (queue, rules);
        }
        let (model, quota) = (dice.of(GPU_MODELS), 250 * dice.within(0..=self.nodes as u64));
        rules.gpu_quotas.insert(model.into(), quota);
        (queue.gpu_quota(model, quota), rules)
    }

    fn draw_app_limit(&self, dice: &mut Dice) -> u32 {
        dice.within(0..=1 + (self.apps * self.callers / 4) as u64) as u32
    }

    /// Settings of both kinds of queue that the auditor need not know.
    fn draw_restrictions(&self, queue: QueueConfig, dice: &mut Dice) -> QueueConfig {
        let queue =
            dice.perhaps(8, queue, |it, dice| it.max_running_apps(self.draw_app_limit(dice)));
        let queue = dice.perhaps(12, queue, |it, _| it.preemptable(false));
        let queue = dice.perhaps(8, queue, |it, _| it.spare_masters(true));
        let queue =
            dice.perhaps(8, queue, |it, dice| it.acl_submit(Acl::nobody().user(dice.of(USERS))));
        dice.perhaps(12, queue, |it, _| {
            it.max_container(Limit::unlimited().with(ResourceType::MEMORY, 4096))
        })
    }

    pub(super) fn draw_weight(&self, dice: &mut Dice) -> f64 {
        match self.is_extreme && dice.one_in(2) {
            true => dice.of([0.0, 1e-12, 1e7, 1e12]),
            false => dice.of([0.5, 1.0, 1.0, 2.0, 3.0, 10.0]),
        }
    }

    /// A maximum in some types. The root's and the open leaf's leave most of the cluster in use.
    pub(super) fn draw_caps(&self, path: &str, dice: &mut Dice) -> Option<Caps> {
        let (odds, least) = if path == "root" || path == OPEN_LEAF { (8, 70) } else { (3, 0) };
        let (is_relative, percent) = (dice.one_in(2), dice.within(least..=least + 30));
        let mut caps = Caps::new();
        for kind in self.types() {
            let percent = (percent + dice.within(0..=10)).min(100);
            let amount = self.per_node(kind) * self.nodes as u64 * percent / 100;
            let cap = if is_relative { Cap::Percent(percent as u8) } else { Cap::Amount(amount) };
            caps.extend(dice.maybe(2, |_| (kind, cap)));
        }
        Some(caps).filter(|caps| dice.one_in(odds) && !caps.is_empty())
    }
}

fn draw_opportunistic(
    max_queue_length: usize,
    never_lends: bool,
    dice: &mut Dice,
) -> Opportunistic {
    let settings =
        Opportunistic::new().max_queue_length(max_queue_length).nodes_used(dice.of([1, 10]));
    let settings = dice.perhaps(4, settings, |it, dice| it.max_per_call(dice.of([4, 100])));
    let borrowing = Borrowing::new().hold(Duration::from_millis(dice.of([0, 0, 200])));
    if never_lends { settings } else { settings.borrowing(borrowing) }
}

pub(super) fn limit(caps: &Caps) -> Limit {
    caps.iter().fold(Limit::unlimited(), |limit, &(kind, cap)| match cap {
        Cap::Amount(amount) => limit.with(kind, amount),
        Cap::Percent(percent) => limit.with_percent(kind, percent.into()),
    })
}

/// Gives a queue a maximum on the nodes with no label, or not.
pub(super) fn with_max((queue, rules): Queue, caps: Option<Caps>) -> Queue {
    let queue = caps.iter().fold(queue, |queue, caps| queue.max(limit(caps)));
    (queue, QueueRules { maxima: vec![caps.unwrap_or_default()], ..rules })
}

pub(super) fn draw_am_share(dice: &mut Dice) -> Option<f64> {
    dice.of([None, Some(0.05), Some(0.2), Some(0.5), Some(1.0)])
}

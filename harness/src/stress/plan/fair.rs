//! Random fair queues.

use std::sync::Arc;
use std::time::Duration;

use allotter::{Config, PlacementRule, Policy, QueueConfig, Resources};

use super::configuration::{Families, Queue, draw_am_share, limit, with_max};
use super::{LABELS, NURSERY, Plan};
use crate::audit::QueueRules;
use crate::stress::Dice;

const POLICIES: [Policy; 5] = [Policy::Fair, Policy::Fair, Policy::Drf, Policy::Drf, Policy::Fifo];

impl Plan {
    /// Also gives the rules of a queue that is not declared.
    pub(super) fn fair_queues(
        &self,
        config: Config,
        families: &Families,
        dice: &mut Dice,
    ) -> (Config, QueueRules, Vec<(String, Queue)>) {
        let default_max = self.draw_caps("root", dice);
        let (am_share, policy) = (draw_am_share(dice), dice.of(POLICIES));
        let defaults = QueueRules {
            maxima: default_max.iter().cloned().collect(),
            am_share,
            is_drf: policy == Policy::Drf,
            ..QueueRules::default()
        };
        let by_user = PlacementRule::user().under(PlacementRule::queue(NURSERY));
        let config = (default_max.iter().map(limit).fold(config, Config::default_max))
            .default_max_am_share(defaults.am_share)
            .default_policy(policy)
            .size_based_weight(dice.one_in(6))
            .placement_rules([PlacementRule::specified(), by_user]);
        let paths = families.values().flatten().cloned().chain(["root".into()]);
        let mut queue = |path: &str| self.fair_queue(path, families, &defaults, dice);
        let queues = paths.map(|path| (path.clone(), queue(&path))).collect();
        (config, defaults, queues)
    }

    fn fair_queue(
        &self,
        path: &str,
        families: &Families,
        defaults: &QueueRules,
        dice: &mut Dice,
    ) -> Queue {
        let (mut queue, mut rules) = (QueueConfig::new(path), defaults.clone());
        if let Some(caps) = self.draw_caps(path, dice) {
            (queue, rules) = with_max((queue, rules), Some(caps));
        }
        rules.maxima.resize(1, Vec::new());
        for &label in &LABELS[1..=self.labels] {
            let caps = self.draw_caps(path, dice).unwrap_or_default();
            queue = queue.label_max(label, limit(&caps));
            rules.maxima.push(caps);
        }
        if path != "root" && dice.one_in(4) {
            let percent = if self.is_extreme { dice.of([1, 150]) } else { dice.within(1..=30) };
            let amount = |kind| self.per_node(kind) * self.nodes as u64 * percent / 100;
            let types = self.types().take(dice.of([1, 2, 64]));
            rules.min = types.fold(Resources::ZERO, |min, kind| min.with(kind, amount(kind)));
        }
        if !families.contains_key(path) {
            rules.am_share = draw_am_share(dice);
            queue = queue.max_am_share(rules.am_share);
        } else if let Some(caps) = self.draw_caps(NURSERY, dice) {
            queue = queue.max_child(limit(&caps));
            rules.dynamic = Some(Arc::new(QueueRules { maxima: vec![caps], ..defaults.clone() }));
        }
        let odds = if path == "root" { 1 } else { 6 };
        let timeout = |dice: &mut Dice| Duration::from_millis(dice.of([0, 100, 2000]));
        let queue = dice.perhaps(odds, queue, |queue, dice| {
            queue
                .min_share_timeout(timeout(dice))
                .fair_share_timeout(timeout(dice))
                .fair_share_threshold(dice.of([0.3, 0.5, 1.0]))
        });
        let (policy, weight) = (dice.maybe(3, |dice| dice.of(POLICIES)), self.draw_weight(dice));
        rules.is_drf = policy.map_or(defaults.is_drf, |policy| policy == Policy::Drf);
        rules.weight = Some(weight);
        let queue = policy.into_iter().fold(queue, QueueConfig::policy);
        (queue.weight(weight).min(rules.min.clone()), rules)
    }
}

//! Draws capacity queues.

use allotter::*;

use crate::config;
use crate::dice::Dice;
use crate::theme::Theme;

pub fn draw(mut config: Config, theme: &Theme, dice: &mut Dice) -> Config {
    let least = if theme.has_many_sizes { 128 } else { dice.pick(&[512, 1024]) };
    config = config.min_container(Resources::new(least, 1));
    config = config.default_max_am_share(dice.pick(&[0.1, 0.5, 1.0]));
    if let Some(preemption) = config::preemption(theme, dice) {
        let preemption = preemption
            .ignored_over_capacity(dice.pick(&[0.0, 0.1]))
            .most_per_round(dice.pick(&[0.1, 0.5, 1.0]))
            .natural_termination(dice.pick(&[0.2, 1.0, 1.0]))
            .beyond_guarantee(dice.chance(40));
        config = config.preemption(preemption);
    }
    let root = QueueConfig::new("root")
        .queue_order(dice.pick(&[QueueOrder::Utilization, QueueOrder::PriorityUtilization]))
        .user_limit_factor(dice.pick(&[None, None, Some(1.0), Some(2.0), Some(10.0)]));
    config = config.queue(root);

    for parent in ["root"].into_iter().chain(theme.queues.iter().map(String::as_str)) {
        let children = theme.children(parent);
        let mut queues: Vec<_> = children.iter().map(|path| queue(path, theme, dice)).collect();
        if parent == "root" && theme.has_dynamic_queues {
            let template = QueueConfig::new("leaf").capacity(Capacity::weight(1.0));
            queues.push(QueueConfig::new("users").auto_create(template));
        }
        for &label in [""].iter().chain(&theme.labels) {
            let parts = capacities(queues.len(), dice);
            let with_part = |(it, part): (QueueConfig, _)| it.label_capacity(label, part);
            queues = queues.into_iter().zip(parts).map(with_part).collect();
        }
        config = queues.into_iter().fold(config, Config::queue);
    }
    config
}

fn capacities(siblings: usize, dice: &mut Dice) -> Vec<Capacity> {
    let draw = |at| if at > 0 && dice.chance(6) { 0.0 } else { dice.between(1, 5) as f64 };
    let weights: Vec<f64> = (0..siblings).map(draw).collect();
    let total: f64 = weights.iter().sum();
    match dice.chance(50) {
        true => weights.iter().map(|it| Capacity::percent(it * 100.0 / total)).collect(),
        false => weights.into_iter().map(Capacity::weight).collect(),
    }
}

fn queue(path: &str, theme: &Theme, dice: &mut Dice) -> QueueConfig {
    let is_leaf = theme.children(path).is_empty();
    let mut queue = config::queue(path, theme, dice).priority(dice.below(3) as i32);
    let order = dice.pick(&[AppOrder::Fifo, AppOrder::Fair, AppOrder::FairBySize]);
    queue = if is_leaf { queue.app_order(order) } else { queue };
    queue =
        dice.maybe(45, queue, |it, dice| it.min_user_limit_percent(dice.pick(&[10.0, 25.0, 50.0])));
    queue = dice.maybe(20, queue, |it, dice| it.user_limit_factor(dice.pick(&[0.5, 1.0, 3.0])));
    queue = dice.maybe(20, queue, |it, dice| it.user_weight("ann", dice.pick(&[0.5, 2.0])));
    queue = dice.maybe(10, queue, |it, _| it.default_app_priority(2));
    queue =
        dice.maybe(theme.app_limits / 3, queue, |it, _| if is_leaf { it.max_apps(5) } else { it });
    queue = dice.maybe(2, queue, |it, _| it.stopped());
    if let Some(label) = dice.any(&theme.labels) {
        queue = dice.maybe(theme.maxima, queue, |it, dice| {
            it.label_max(label, config::maximum(theme, dice))
        });
        queue = dice.maybe(12, queue, |it, _| it.default_label(label));
        queue = dice.maybe(8, queue, |it, _| it.accessible_labels([label]));
    }
    queue
}

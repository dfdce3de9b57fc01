//! What is probably not meant, and shows only once the cluster's size is known.

use std::collections::BTreeMap;

use super::WarningKind::Suspicious;
use super::{Loaded, Warning};
use crate::config::{Config, Portion, QueueConfig, ROOT, parent_path};
use crate::metrics::{Metrics, QueueMetrics};
use crate::model::{ResourceType, Resources};

pub(super) fn on_cluster(loaded: &Loaded, metrics: &Metrics) -> Vec<Warning> {
    let config = &loaded.config;
    let mut minima: BTreeMap<&str, Resources> = BTreeMap::new();
    for queue in &config.queues {
        if let Some(parent) = parent_path(&queue.path) {
            let sum = minima.entry(parent).or_default();
            *sum = sum.plus(&queue.fair.min);
        }
    }
    let mut warnings = Vec::new();
    for queue in &config.queues {
        let (Some(place), Some(own)) = (loaded.queues.get(&queue.path), metrics.queue(&queue.path))
        else {
            continue;
        };
        let has_too_little = minima
            .get(&*queue.path)
            .is_some_and(|sum| sum.memory_mb() > own.guarantee().memory_mb());
        let findings = [
            has_too_little.then(|| "its children's minima total more memory than its share".into()),
            fits_nothing(config, own).then(|| "its maximum is below the smallest container".into()),
            is_scaled_down(queue, own).then(|| "its capacity is scaled down to fit".into()),
            is_out_of_reach(own).then(|| "its guarantee is above its maximum".into()),
            missing_label(queue, own, metrics),
        ];
        let warning = |finding| {
            place.warning(Suspicious, format!("{}: on this cluster {finding}", queue.path))
        };
        warnings.extend(findings.into_iter().flatten().map(warning));
    }
    warnings.sort();
    warnings
}

fn fits_nothing(config: &Config, queue: &QueueMetrics) -> bool {
    // A maximum of 0 is reported where it is read.
    let is_below = |kind| {
        queue.max().amount(kind).is_some_and(|max| 0 < max && max < config.min_container.get(kind))
    };
    ResourceType::first(config.enforced_types()).any(is_below)
}

fn is_scaled_down(queue: &QueueConfig, own: &QueueMetrics) -> bool {
    let portion = queue.capacity.capacities.get("").map(|it| it.of(ResourceType::MEMORY));
    matches!(portion, Some(Portion::Amount(amount)) if amount > own.guarantee().memory_mb())
}

fn is_out_of_reach(queue: &QueueMetrics) -> bool {
    let max = queue.max().amount(ResourceType::MEMORY);
    queue.path() != ROOT && max.is_some_and(|max| max + 1 < queue.guarantee().memory_mb())
}

fn missing_label(queue: &QueueConfig, own: &QueueMetrics, metrics: &Metrics) -> Option<String> {
    let label = queue.labels.default.as_ref().filter(|it| own.is_leaf() && !it.is_empty())?;
    let has_no_node = metrics.labelled_queue(ROOT, label)?.guarantee().is_zero();
    has_no_node.then(|| format!("no node has its default label {label}, so its apps wait"))
}

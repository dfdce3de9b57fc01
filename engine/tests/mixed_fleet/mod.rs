//! The rules that are the same for fair and for capacity queues.

mod created_queues;
mod gpu_quotas;
mod labels;
mod lending;
mod lifetimes;
mod priorities;
mod recent_usage;
mod reload;
mod resizing;
mod settings;
mod within_queues;

use allotter::*;

use crate::fixture::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Fair,
    Capacity,
}

impl Kind {
    fn config(self, queues: impl IntoIterator<Item = QueueConfig>) -> Config {
        match self {
            Self::Fair => fair(queues),
            Self::Capacity => by_dominant_share(queues),
        }
    }

    /// With the same weight under the label `gpu`, if `has_label`.
    fn leaf(self, path: &str, weight: f64, has_label: bool) -> QueueConfig {
        let capacity = || Capacity::weight(weight);
        match self {
            Self::Fair => queue(path).weight(weight),
            Self::Capacity if has_label => {
                self.leaf(path, weight, false).label_capacity("gpu", capacity())
            }
            Self::Capacity => queue(path).capacity(capacity()).user_limit_factor(None),
        }
    }

    /// The leaves `a` and `b`.
    fn halves(self, has_label: bool) -> Config {
        self.config(["a", "b"].map(|it| self.leaf(it, 1.0, has_label)))
    }
}

fn in_both_kinds(test: impl Fn(Kind, usize)) {
    for kind in [Kind::Fair, Kind::Capacity] {
        println!("{kind:?}");
        on_one_and_four_shards(|shards| test(kind, shards));
    }
}

fn labelled(cluster: &mut Cluster, count: usize, size: Resources) -> Vec<NodeId> {
    cluster.nodes_with(count, size, |node| node.label("gpu"))
}

fn used_on(cluster: &mut Cluster, path: &str, label: &str) -> f64 {
    cluster.settle();
    let metrics = cluster.metrics();
    let is_it = |it: &&QueueMetrics| it.path() == format!("root.{path}") && it.label() == label;
    metrics.queues().iter().find(is_it).map_or(0.0, |it| in_gb(it.used()))
}

fn finish_all(cluster: &mut Cluster, apps: impl IntoIterator<Item = AppId>) {
    apps.into_iter().for_each(|app| cluster.finish(app).unwrap());
    cluster.assert_empty();
}

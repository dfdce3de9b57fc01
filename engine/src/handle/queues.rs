//! Reading one queue's state, without the cost of all the metrics.

use std::collections::BTreeMap;

use super::Handle;
use crate::accounting::Flow;
use crate::config::{Access, Limit, Policy, ancestors};
use crate::model::{Error, Partition, Resources};
use crate::registry::capacities::current_limit;
use crate::registry::normalisation::largest_container;
use crate::registry::{Kind, Shares};

figures! {
    /// A queue's terms on the nodes that have no label.
    pub struct QueueStatus {
        by value {
            /// Whether it is a capacity queue that takes no new apps.
            is_stopped: bool,
            /// Whether preemption is on and may take its containers.
            is_preemptable: bool,
            /// A fair queue's weight.
            weight: Option<f64>,
            /// A fair queue's policy.
            policy: Option<Policy>,
            /// How many of its apps may run at once.
            max_running_apps: Option<u32>,
        }
        by reference {
            /// Its full path.
            path: String as str,
            /// The full paths of the queues directly beneath it, in order.
            children: Vec<String> as [String],
            /// As [`QueueMetrics::share`](crate::QueueMetrics::share).
            share: Resources as Resources,
            /// As [`QueueMetrics::guarantee`](crate::QueueMetrics::guarantee).
            guarantee: Resources as Resources,
            /// As [`QueueMetrics::min`](crate::QueueMetrics::min).
            min: Resources as Resources,
            /// As [`QueueMetrics::max`](crate::QueueMetrics::max).
            max: Limit as Limit,
            /// The room that its apps' reservations wait for.
            reserved: Resources as Resources,
            /// The largest container that its apps may ask for.
            max_container: Resources as Resources,
            /// The labels that its apps may use, where `*` stands for all.
            labels: Vec<String> as [String],
            /// Its guarantee on the nodes of each label.
            label_guarantees: BTreeMap<String, Resources> as BTreeMap<String, Resources>,
            /// The label of the apps that name none.
            default_label: String as str,
        }
    }
}

impl Handle {
    /// One queue's terms. It takes time in the number of its ancestors' children. The leading
    /// `root.` is optional, and a capacity queue can be given by its own name if only one has it.
    pub fn queue_status(&self, name: &str) -> Result<QueueStatus, Error> {
        let registry = self.shared.registry.load();
        let path = registry.path_for(name)?;
        let queue = registry.queue_at(&path).ok_or_else(|| Error::UnknownQueue(path.clone()))?;
        let (config, settings, allotment) =
            (&registry.config, &queue.settings, &registry.allotments(queue)[0]);
        let (types, cluster) = (config.types.len(), self.shared.size_of(Partition::DEFAULT));
        let (share, guarantee) = match config.is_capacity() {
            true => {
                (current_limit(&registry, queue.slot, Partition::DEFAULT), allotment.min.clone())
            }
            false => (
                Shares::instantaneous(&registry, Partition::DEFAULT, cluster.clone())
                    .of(&registry, queue.slot)
                    .clone(),
                Shares::steady(&registry, Partition::DEFAULT, cluster)
                    .of(&registry, queue.slot)
                    .clone(),
            ),
        };
        let children = registry.children(queue.slot).filter(|it| it.kind != Kind::User);
        let labels = settings.labels.accessible.as_ref();
        Ok(QueueStatus {
            is_stopped: settings.capacity.is_stopped,
            is_preemptable: config.preemption.is_some() && settings.preemption.is_preemptable(),
            weight: (!config.is_capacity()).then(|| settings.fair.weight()),
            policy: (!config.is_capacity()).then(|| settings.fair.policy()),
            max_running_apps: settings.max_running_apps,
            path,
            children: children.map(|it| it.path.to_string()).collect(),
            share,
            guarantee,
            min: allotment.min.clone(),
            max: Limit::from_ceiling(&allotment.max, types),
            reserved: queue.state.of(Partition::DEFAULT).in_flight.amount(Flow::Reserved),
            max_container: Resources::from_fn(types, largest_container(&registry, queue.slot)),
            labels: labels.map_or(vec!["*".into()], |it| it.iter().cloned().collect()),
            label_guarantees: (config.labels().zip(registry.allotments(queue)).skip(1))
                .map(|(label, allotment)| (label.into(), allotment.min.clone()))
                .collect(),
            default_label: settings.labels.default.clone().unwrap_or_default(),
        })
    }

    /// What a user may do in a queue. One that does not exist, as a dynamic queue may not, has the
    /// access of the nearest above it.
    pub fn access(&self, queue: &str, user: &str, groups: &[String]) -> Result<Access, Error> {
        let registry = self.shared.registry.load();
        let path = registry.path_for(queue)?;
        let nearest =
            [&*path].into_iter().chain(ancestors(&path)).find_map(|it| registry.queue_at(it));
        Ok(registry.access(nearest.expect("the root exists").slot, user, groups))
    }
}

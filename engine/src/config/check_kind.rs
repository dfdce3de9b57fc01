//! A configuration is wholly fair or wholly capacity.

use super::check::Check;
use super::preemption::{CapacityPreemption, FairPreemption};
use super::{Config, Preemption, QueueConfig};

/// Whether each setting differs from its default, with its builder's name.
macro_rules! changed {
    ($settings:expr, $default:expr; $($field:ident $name:literal),*) => {{
        let default = $default;
        [$(($settings.$field != default.$field, $name)),*]
    }};
}

impl Config {
    fn check_kind(&self, fair: &[(bool, &str)], capacity: &[(bool, &str)]) -> Check {
        let (alien, other, own) = if self.is_capacity() {
            (fair, "fair", "capacity")
        } else {
            (capacity, "capacity", "fair")
        };
        alien.iter().find(|it| it.0).map_or(Ok(()), |(_, name)| {
            Err(format!("has a setting of {other} queues, among {own} queues: {name}"))
        })
    }

    pub(super) fn check_own_kind(&self) -> Check {
        let fair = changed!(self.fair, super::fair::FairConfig::default();
            default_policy "default_policy", default_max "default_max", weighs_by_size "size_based_weight",
            ignores_priorities "app_priorities", placement_rules "placement_rules");
        let capacity = changed!(self.capacity, super::capacity::CapacityConfig::default();
            mappings "mapping", mappings_override "mappings_override", allows_mixed "mixed_capacities",
            max_apps "max_apps", max_apps_per_queue "max_apps_per_queue", max_apps_in_all "max_apps_in_all",
            lends_to_masters "lend_to_masters");
        self.check_kind(&fair, &capacity)
    }

    pub(super) fn check_kind_of_queue(&self, queue: &QueueConfig) -> Check {
        let fair = changed!(queue.fair, super::fair::FairQueue::default();
            weight "weight", min "min", label_weights "label_weight", label_minima "label_min",
            policy "policy", max_child "max_child");
        let timeouts = changed!(queue.preemption.starvation, super::preemption::Starvation::default();
            min_share_timeout "min_share_timeout", fair_share_timeout "fair_share_timeout",
            fair_share_threshold "fair_share_threshold");
        let capacity = changed!(queue.capacity, super::capacity::CapacityQueue::default();
            capacities "capacity or label_capacity", priority "priority", queue_order "queue_order",
            app_order "app_order", min_user_limit_percent "min_user_limit_percent",
            user_limit_factor "user_limit_factor", user_weights "user_weight", max_apps "max_apps",
            is_stopped "stopped");
        self.check_kind(&fair, &capacity)?;
        self.check_kind(&timeouts, &[(queue.creation.leaf.is_some(), "auto_create")])
    }

    pub(super) fn check_kind_of_preemption(&self, preemption: &Preemption) -> Check {
        let capacity = changed!(preemption.capacity, CapacityPreemption::default();
            ignored_over_capacity "ignored_over_capacity", most_per_round "most_per_round",
            natural_termination "natural_termination", goes_beyond_guarantee "beyond_guarantee",
            balance_wait "balance_wait");
        self.check_kind(
            &[(preemption.fair != FairPreemption::default(), "utilization_threshold")],
            &capacity,
        )?;
        self.check_kind(&[], &[(preemption.within.order != Default::default(), "within_order")])
    }
}

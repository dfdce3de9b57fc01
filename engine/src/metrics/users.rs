//! The figures of each user, over all queues.

use std::collections::BTreeMap;

use super::census::Census;
use crate::accounting::Tally;
use crate::histogram::Latency;
use crate::model::{QueueSlot, Resources};
use crate::registry::{Admission, Load, Shares, User};
use crate::rules::fair_share;
use crate::shared::Shared;
use crate::sync::Arc;

figures! {
    /// How many apps a queue or a user has, and has had. A new attempt counts for nothing, and a
    /// moved app counts as submitted where it began and as finished where it ended.
    #[derive(Copy, PartialEq, Eq)]
    pub struct AppCounts {
        by value {
            /// Those submitted so far.
            submitted: u64,
            /// Those that a limit on running apps holds.
            held_back: u64,
            /// Those that an application-master limit of a capacity queue holds.
            inactive: u64,
            /// Those that can get containers.
            active: u64,
            /// Those finished so far.
            finished: u64,
        }
        by reference {}
    }
}

impl AppCounts {
    pub(super) fn of(load: Load) -> Self {
        Self {
            submitted: load.submitted,
            held_back: load.apps - load.running,
            inactive: load.running - load.active,
            active: load.active,
            finished: load.finished,
        }
    }
}

figures! {
    /// One user's figures, over all queues and partitions.
    pub struct UserMetrics {
        by value {
            /// Containers that are asked for and not yet granted.
            pending_containers: u64,
            /// Their apps.
            apps: AppCounts,
            /// How many of their apps may run at once.
            max_running_apps: Option<u64>,
        }
        by reference {
            /// The user's name.
            name: String as str,
            /// What their containers hold.
            used: Resources as Resources,
            /// What their apps ask for.
            pending: Resources as Resources,
            /// The sum of their apps' fair shares. Capacity queues have user limits instead.
            share: Resources as Resources,
            /// What their masters hold or, in capacity queues, are charged.
            am_used: Resources as Resources,
            /// From ask to grant, to within 13%.
            latency: Latency as Latency,
        }
    }
}

/// By name.
pub(super) fn read_all(shared: &Shared, census: &Census<'_>, shares: &Shares) -> Vec<UserMetrics> {
    let (registry, config) = (census.registry, &*census.registry.config);
    let blank = |name: &str, user: &User| UserMetrics {
        pending_containers: 0,
        apps: AppCounts::of(user.load),
        max_running_apps: config.max_running_apps_of(name).map(u64::from),
        name: name.into(),
        used: Resources::ZERO,
        pending: Resources::ZERO,
        share: Resources::ZERO,
        am_used: Resources::ZERO,
        latency: user.timings.read(),
    };
    let mut users: Vec<_> = registry.users.iter().map(|(name, it)| blank(name, it)).collect();
    // An address is quicker to find than a name.
    let positions: BTreeMap<_, _> =
        registry.users.values().map(|it| Arc::as_ptr(&it.timings)).zip(0..).collect();
    // By leaf: each app's arrival, its user's position and its weight.
    let mut running: BTreeMap<QueueSlot, Vec<(u64, usize, f64)>> = BTreeMap::new();
    // In loops of their own, where the cache misses of many apps overlap.
    let apps: Vec<_> = registry.apps.values().collect();
    let states: Vec<_> = apps.iter().map(|it| &*it.state).collect();
    let tallies: Vec<_> = states.iter().map(|it| (&*it.usage, it.masters.read())).collect();
    let held: Vec<_> = tallies.iter().map(|it| Tally::sum(it.0.iter())).collect();
    for ((app, (_, masters)), used) in apps.into_iter().zip(&tallies).zip(&held) {
        let position: usize = positions[&Arc::as_ptr(&app.user_timings)];
        let user = &mut users[position];
        let mut demand = used.memory_mb();
        user.used.add(used);
        for pending in shared.partitions.apps(app.id.slot()).map(|it| census.of_app(it)) {
            demand = demand.saturating_add(pending.resources.memory_mb());
            user.pending.combine(&pending.resources, u64::saturating_add);
            user.pending_containers += pending.containers;
        }
        if !config.is_capacity() {
            user.am_used.add(masters);
        } else if app.admission == Admission::Active {
            app.master.iter().for_each(|master| user.am_used.add(master));
        }
        if app.is_running() && !config.is_capacity() {
            let weight =
                if config.fair.weighs_by_size { fair_share::weight_by_size(demand) } else { 1.0 };
            running.entry(app.leaf).or_default().push((app.arrival, position, weight));
        }
    }
    for (leaf, mut apps) in running {
        apps.sort_unstable_by_key(|&(arrival, ..)| arrival);
        let weights: Vec<_> = apps.iter().map(|&(.., weight)| weight).collect();
        let policy = registry.queue(leaf).settings.fair.policy();
        for (&(_, user, _), share) in
            apps.iter().zip(fair_share::of_apps(shares.of(registry, leaf), policy, &weights))
        {
            users[user].share = users[user].share.plus(&share);
        }
    }
    users
}

//! The figures of each user, over all queues.

use std::collections::BTreeMap;

use super::census::Census;
use crate::histogram::Latency;
use crate::model::Resources;
use crate::registry::{Admission, Load, Shares, User};
use crate::rules::fair_share;
use crate::rules::fair_share::AppClaim;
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
pub(super) fn read_all(census: &Census<'_>, shares: &[Shares]) -> Vec<UserMetrics> {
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
    // By leaf and partition: each app's arrival, its user's position and its terms.
    let mut running = BTreeMap::<_, Vec<(u64, usize, AppClaim)>>::new();
    // In loops of their own, where the cache misses of many apps overlap.
    let apps: Vec<_> = registry.apps.values().collect();
    let states: Vec<_> = apps.iter().map(|it| &*it.state).collect();
    let masters: Vec<_> = states.iter().map(|it| it.masters.read()).collect();
    let held: Vec<_> = states.iter().map(|it| it.used()).collect();
    for ((app, masters), used) in apps.into_iter().zip(&masters).zip(&held) {
        let position: usize = positions[&Arc::as_ptr(&app.user_timings)];
        let user = &mut users[position];

        user.used.add(used);
        for pending in registry.config.partitions().apps(app.id.slot()).map(|it| census.of_app(it))
        {
            user.pending.combine(&pending.resources, u64::saturating_add);
            user.pending_containers += pending.containers;
        }
        if !config.is_capacity() {
            user.am_used.add(masters);
        } else if app.admission == Admission::Active {
            app.master.iter().for_each(|master| user.am_used.add(master));
        }
        let partitions = config.partitions();
        for partition in partitions.all().filter(|_| app.is_running() && !config.is_capacity()) {
            let held = if partitions.len() == 1 {
                used.clone()
            } else {
                app.state.usage[partition].read()
            };
            let demand =
                held.plus(&census.of_app(partitions.app(app.id.slot(), partition)).resources);
            if partition == app.partition || !demand.is_zero() {
                let factor = registry.history.factor_of_user(
                    partition,
                    &registry.queue(app.leaf).path,
                    &app.user,
                );
                let by_size = if config.fair.weighs_by_size {
                    fair_share::weight_by_size(demand.memory_mb())
                } else {
                    1.0
                };
                let priority = if config.fair.ignores_priorities { 0 } else { app.priority };
                let claim = AppClaim { weight: factor * by_size, priority, demand };
                running.entry((app.leaf, partition)).or_default().push((
                    app.arrival,
                    position,
                    claim,
                ));
            }
        }
    }
    for ((leaf, partition), mut apps) in running {
        apps.sort_unstable_by_key(|&(arrival, ..)| arrival);
        let (owners, claims): (Vec<_>, Vec<_>) = apps.into_iter().map(|it| (it.1, it.2)).unzip();
        let policy = registry.queue(leaf).settings.fair.policy();
        for (user, share) in owners.into_iter().zip(fair_share::of_apps(
            shares[partition].of(registry, leaf),
            policy,
            &claims,
        )) {
            users[user].share = users[user].share.plus(&share);
        }
    }
    users
}

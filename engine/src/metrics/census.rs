//! What is pending, and for whom, from one look at every ask.

use std::collections::HashSet;

use crate::collections::Dense;
use crate::model::{AppIndex, Partition, Partitions, QueueIndex, QueueSlot, Resources, Time};
use crate::registry::{Admission, Queue, Registry};
use crate::rules::measure::Measure;
use crate::rules::user_limit::{ActiveUsers, UserLimit, UserTerms};
use crate::shared::{AskKind, Shared};

#[derive(Clone, Default)]
pub(super) struct Pending {
    pub(super) containers: u64,
    pub(super) resources: Resources,
    pub(super) since: Option<Time>,
}

impl Pending {
    pub(super) fn add(&mut self, other: &Self) {
        self.containers += other.containers;
        self.since = self.since.into_iter().chain(other.since).min();
        self.resources.combine(&other.resources, u64::saturating_add);
    }
}

pub(crate) struct Census<'a> {
    pub(super) registry: &'a Registry,
    /// How many opportunistic containers are pending. They are in none of the other figures.
    pub(super) opportunistic: u64,
    /// How many gangs are owed members.
    pub(super) gangs: u64,
    by_app: Dense<AppIndex, Pending>,
    partitions: Partitions,
    by_home: Dense<QueueIndex, Pending>,
    /// Whether an active app wants something there.
    is_active: Dense<QueueIndex, bool>,
}

impl<'a> Census<'a> {
    pub(crate) fn take(shared: &Shared, registry: &'a Registry) -> Self {
        let (mut by_app, mut opportunistic) = (Dense::<_, Pending>::default(), 0);
        let mut gangs = HashSet::new();
        shared.for_each_pending(shared.asks.slots(), |ask, count| {
            // A label may be newer than the registry that was read.
            if !registry.config.partitions().has(ask.partition) {
                return;
            }
            if ask.kind == AskKind::Opportunistic {
                opportunistic += u64::from(count);
                return;
            }
            if ask.terms.as_ref().is_some_and(|it| it.owed() > 0) {
                gangs.extend(ask.gang().map(|it| it.id()));
            }
            let app = registry.config.partitions().app(ask.app.slot(), ask.partition);
            let resources = ask.size.times(count);
            by_app.at(app).add(&Pending {
                containers: count.into(),
                resources,
                since: ask.waiting_since(),
            });
        });
        let mut census = Self {
            registry,
            opportunistic,
            gangs: gangs.len() as u64,
            by_app,
            partitions: registry.config.partitions(),
            by_home: Dense::default(),
            is_active: Dense::default(),
        };
        for app in registry.apps.values() {
            for (partition, index) in registry
                .config
                .partitions()
                .all()
                .zip(registry.config.partitions().apps(app.id.slot()))
            {
                let Some(pending) = census.by_app.get(index).filter(|it| it.containers > 0) else {
                    continue;
                };
                let home = registry.config.partitions().queue(app.home, partition);
                census.by_home.at(home).add(pending);
                *census.is_active.at(home) |= app.admission == Admission::Active;
            }
        }
        census
    }

    pub(super) fn of_app(&self, app: AppIndex) -> Pending {
        self.by_app.get(app).cloned().unwrap_or_default()
    }

    /// What is pending directly in a fair leaf or a user's queue.
    pub(super) fn in_home(&self, home: QueueSlot, partition: Partition) -> Pending {
        self.by_home.get(self.partitions.queue(home, partition)).cloned().unwrap_or_default()
    }

    pub(super) fn measure(&self, partition: Partition) -> Measure<'a> {
        Measure::new(&self.registry.config, &self.registry.cluster[partition])
    }

    pub(crate) fn user_limit(&self, leaf: &Queue, partition: Partition) -> UserLimit {
        self.user_limit_with(leaf, partition, &Resources::ZERO)
    }

    /// As it would be if an active user held `more`.
    pub(crate) fn user_limit_with(
        &self,
        leaf: &Queue,
        partition: Partition,
        more: &Resources,
    ) -> UserLimit {
        let mut active = ActiveUsers::default();
        active.grow(more);
        for user_queue in self.registry.children(leaf.slot) {
            if self.is_active.get(self.partitions.queue(user_queue.slot, partition)) == Some(&true)
            {
                let usage = user_queue.state.usage(partition);
                active.add(
                    user_queue.user_weight(),
                    &usage,
                    self.measure(partition).dominant(&usage),
                );
            }
        }
        UserLimit::new(
            UserTerms::of(&leaf.settings),
            &self.registry.allotments(leaf)[partition],
            &leaf.state.usage(partition).plus(more),
            &active,
            &self.measure(partition),
        )
    }

    pub(crate) fn user_limit_of(&self, user_queue: &Queue, partition: Partition) -> Resources {
        let limit = self.user_limit(self.registry.queue(user_queue.parent), partition);
        limit.of(user_queue.user_weight(), &self.measure(partition))
    }
}

//! Fairness over time: what each queue and user has used lately, and what that does to its weight.
//!
//! Whichever shard finds a sample due takes it for all. Entries go by name, so they outlast a queue
//! that is removed with its last app.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::{Kind, Queue, Registry};
use crate::model::{Error, Partition, ResourceType, Resources, Time};
use crate::rules::recent_usage;

const SAMPLES_IN_A_HALF_LIFE: u32 = 512;
/// While no container comes or goes, a shard wakes for a sample after this part of that time.
const WAKES_WHILE_STEADY: u32 = 32;
/// After so many half-lives without a change, the averages have settled.
const HALF_LIVES_TO_SETTLE: u32 = 12;
/// An average is forgotten once it is this part of the largest among its siblings, or of this squared
/// of the partition.
const NEGLIGIBLE: f64 = 1.0 / 4096.0;
/// A factor moves by at least this part of itself, so that the shards do not plan afresh after each sample.
const LEAST_STEP: f64 = 1.0 / 1024.0;

/// What a queue, or one user of a leaf, has used lately in one partition.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RecentUsage {
    /// The queue's full path.
    pub queue: String,
    /// None for the queue as a whole.
    pub user: Option<String>,
    /// Empty for the nodes that have none.
    pub label: String,
    /// Its dominant share of the partition, averaged over time by the half-life.
    pub share: f64,
}

#[derive(Clone)]
struct Entry {
    average: f64,
    /// As it was last seen.
    weight: Option<f64>,
    factor: f64,
}

impl Default for Entry {
    fn default() -> Self {
        Self { average: 0.0, weight: None, factor: 1.0 }
    }
}

/// A parent's queues by path, or a leaf's users by name.
#[derive(Clone)]
struct Siblings {
    half_life: Duration,
    are_users: bool,
    entries: BTreeMap<Arc<str>, Entry>,
}

impl Siblings {
    /// Tells whether any factor has changed.
    fn weigh(&mut self) -> bool {
        let largest = self.entries.values().map(|it| it.average).fold(NEGLIGIBLE, f64::max);
        let mut has_changed = false;
        self.entries.retain(|_, it| {
            let is_kept = it.average >= largest * NEGLIGIBLE;
            has_changed |= !is_kept && it.factor != 1.0;
            is_kept
        });
        // Those with no weight share only what the others leave, so they do not set the scale.
        let heaviest = self.entries.values().filter_map(|it| it.weight).fold(0.0, f64::max);
        let for_weight = |entry: &Entry| match entry.weight.unwrap_or(heaviest) {
            _ if heaviest == 0.0 => entry.average,
            0.0 => 0.0,
            weight => entry.average / weight,
        };
        let most = self.entries.values().map(for_weight).fold(0.0, f64::max);
        for entry in self.entries.values_mut() {
            let factor = recent_usage::factor(for_weight(entry), most);
            if (factor - entry.factor).abs() >= entry.factor * LEAST_STEP {
                (entry.factor, has_changed) = (factor, true);
            }
        }
        has_changed
    }
}

#[derive(Clone)]
pub(crate) struct History {
    /// By partition, and then by the path of the queue that they are in.
    all: Vec<BTreeMap<Arc<str>, Siblings>>,
    sampled_at: Option<Time>,
    samples: u32,
    /// Counts the changes of the factors.
    pub(crate) revision: u64,
    /// The counts of released and of running containers at the last sample, and since when they are so.
    steady: ((u64, u64), Time),
    /// The first pass from then on takes a sample. `NEVER` while no queue has a half-life.
    pub(crate) due: Time,
}

impl Default for History {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            sampled_at: None,
            samples: 0,
            revision: 0,
            steady: Default::default(),
            due: Time::NEVER,
        }
    }
}

impl History {
    /// When a shard must pass for a sample's sake. A late sample is exact, since usage changes only in a pass.
    pub(crate) fn deadline(&self, turnover: (u64, u64)) -> Option<Time> {
        let Some(sampled_at) =
            self.sampled_at.filter(|_| turnover == self.steady.0 && self.due != Time::ZERO)
        else {
            return Some(self.due);
        };
        let steady_for = sampled_at.since(self.steady.1);
        let longest = self.all.iter().flat_map(BTreeMap::values).map(|it| it.half_life).max();
        let has_settled =
            steady_for > longest.unwrap_or_default().saturating_mul(HALF_LIVES_TO_SETTLE);
        (!has_settled).then(|| self.due.max(sampled_at + steady_for / WAKES_WHILE_STEADY))
    }

    #[inline]
    fn entry(&self, partition: Partition, within: &str, name: &str) -> Option<&Entry> {
        self.all.get(usize::from(partition.0))?.get(within)?.entries.get(name)
    }

    /// What a user's apps weigh in a leaf, from 1/16 to 1.
    #[inline]
    pub(crate) fn factor_of_user(&self, partition: Partition, leaf: &str, user: &str) -> f64 {
        self.entry(partition, leaf, user).map_or(1.0, |it| it.factor)
    }

    fn of_queue(&self, partition: Partition, queue: &Queue) -> Option<&Entry> {
        (!self.all.is_empty() && queue.kind != Kind::User).then_some(())?;
        self.entry(partition, crate::config::parent_path(&queue.path)?, &queue.path)
    }

    /// What a queue's weight is multiplied by, from 1/16 to 1.
    pub(crate) fn factor_of_queue(&self, partition: Partition, queue: &Queue) -> f64 {
        self.of_queue(partition, queue).map_or(1.0, |it| it.factor)
    }

    pub(crate) fn average_of_queue(&self, partition: Partition, queue: &Queue) -> f64 {
        self.of_queue(partition, queue).map_or(0.0, |it| it.average)
    }

    fn at(&mut self, partition: Partition, within: &Arc<str>, new: Siblings) -> &mut Siblings {
        let at = usize::from(partition.0);
        self.all.resize_with(self.all.len().max(at + 1), BTreeMap::new);
        self.all[at].entry(within.clone()).or_insert(new)
    }
}

impl Registry {
    /// A fair queue's weight, after what it has used lately.
    pub(crate) fn weight_of(&self, queue: &Queue, partition: Partition) -> f64 {
        self.allotments(queue)[partition].weight * self.history.factor_of_queue(partition, queue)
    }

    /// Takes what is held now to have been held since the last sample. `cluster` is by partition.
    pub(crate) fn sample_usage(&mut self, now: Time, cluster: &[Resources], turnover: (u64, u64)) {
        let mut history = History::clone(&self.history);
        if turnover != history.steady.0 || history.due == Time::ZERO {
            history.steady = (turnover, now);
        }

        let span = now.since(history.sampled_at.replace(now).unwrap_or(now));
        for siblings in history.all.iter_mut().flat_map(BTreeMap::values_mut) {
            let kept = recent_usage::average(1.0, 0.0, span, siblings.half_life);
            siblings.entries.values_mut().for_each(|it| it.average *= kept);
        }
        for (partition, total) in self.config.partitions().all().zip(cluster) {
            let mut add = |within: &Queue, name: &Arc<str>, held: Resources| {
                let Some(half_life) = within.settings.usage_half_life.filter(|_| !held.is_zero())
                else {
                    return;
                };
                let shares = ResourceType::first(self.config.enforced_types())
                    .filter(|&kind| total.get(kind) > 0)
                    .map(|kind| held.get(kind) as f64 / total.get(kind) as f64);
                let new = Siblings {
                    half_life,
                    are_users: within.kind == Kind::Leaf,
                    entries: BTreeMap::new(),
                };
                let entry = history.at(partition, &within.path, new).entries.entry(name.clone());
                entry.or_default().average +=
                    recent_usage::average(0.0, shares.fold(0.0, f64::max), span, half_life);
            };
            for queue in self.queues.values() {
                if let Some(parent) = self.queues.get(queue.parent) {
                    add(parent, &queue.name, queue.state.usage(partition));
                }
            }
            // A fair leaf has no queue for each user.
            for app in self.apps.values().filter(|_| !self.config.is_capacity()) {
                add(self.queue(app.leaf), &app.user, app.state.usage[partition].read());
            }
        }
        // At uneven steps, so that no job that runs by the clock is always missed or always seen.
        history.samples = history.samples.wrapping_add(1);
        let step = 0.5 + f64::from(history.samples.wrapping_mul(0x9e37_79b9)) / f64::from(u32::MAX);
        let interval = self.config.shortest_half_life().map(|it| it / SAMPLES_IN_A_HALF_LIFE);
        history.due = interval.map_or(Time::NEVER, |it| now + it.mul_f64(step));
        self.set_history(history);
    }

    /// After the configuration has changed.
    pub(super) fn follow_half_lives(&mut self) {
        match self.config.shortest_half_life() {
            Some(_) => {
                self.set_history(History { due: Time::ZERO, ..History::clone(&self.history) })
            }
            None if self.history.due != Time::NEVER => self.set_history(History::default()),
            None => {}
        }
    }

    fn set_history(&mut self, mut history: History) {
        // Only a sample leaves the next one for later.
        let mut has_changed = [Time::ZERO, Time::NEVER].contains(&history.due);
        for (partition, all) in self.config.partitions().all().zip(&mut history.all) {
            all.retain(|path, siblings| {
                if let Some(within) = self.queue_at(path) {
                    let is_alike = siblings.are_users == (within.kind == Kind::Leaf);
                    let Some(half_life) = within.settings.usage_half_life.filter(|_| is_alike)
                    else {
                        has_changed = true;
                        return false;
                    };
                    siblings.half_life = half_life;
                    for (name, entry) in &mut siblings.entries {
                        entry.weight = self.weight_within(within, name, partition).or(entry.weight);
                    }
                }
                has_changed |= siblings.weigh();
                !siblings.entries.is_empty()
            });
        }
        history.revision = self.history.revision + u64::from(has_changed);
        self.history = Arc::new(history);
        self.share_changes += u64::from(has_changed);
    }

    fn weight_within(&self, within: &Queue, name: &str, partition: Partition) -> Option<f64> {
        if within.kind == Kind::Leaf {
            return Some(within.settings.capacity.user_weight(name));
        }
        let allotment = &self.allotments(self.queue_at(name)?)[partition];
        Some(if self.config.is_capacity() { allotment.fraction } else { allotment.weight })
    }

    pub(crate) fn recent_usage(&self) -> Vec<RecentUsage> {
        let mut all = Vec::new();
        for (label, by_queue) in self.config.labels().zip(&self.history.all) {
            for (within, Siblings { are_users, entries, .. }) in by_queue {
                all.extend(entries.iter().map(|(name, entry)| RecentUsage {
                    queue: if *are_users { within } else { name }.to_string(),
                    user: are_users.then(|| name.to_string()),
                    label: label.into(),
                    share: entry.average,
                }));
            }
        }
        all
    }

    pub(crate) fn restore_usage(&mut self, all: &[RecentUsage]) -> Result<(), Error> {
        let half_life = self.config.shortest_half_life();
        let half_life = half_life.ok_or(Error::BadHistory("no queue has a usage_half_life"))?;
        let mut history =
            History { all: Vec::new(), due: Time::ZERO, ..History::clone(&self.history) };
        for RecentUsage { queue, user, label, share } in all {
            if !(0.0..=1e12).contains(share) {
                return Err(Error::BadHistory("a share is not from 0 to 1e12"));
            }
            let path = crate::config::full_path(queue);
            Self::check_path(&path)?;
            let within =
                if user.is_some() { Some(&*path) } else { crate::config::parent_path(&path) };
            let within = within.ok_or(Error::BadHistory("the root has no siblings"))?;
            // A queue that is yet to be created will inherit its half-life.
            let above = crate::config::ancestors(&path).find_map(|it| self.queue_at(it));
            let half_life = above.and_then(|it| it.settings.usage_half_life).unwrap_or(half_life);
            let new = Siblings { half_life, are_users: user.is_some(), entries: BTreeMap::new() };
            let siblings = history.at(self.config.partition_of(label)?, &within.into(), new);
            let name = user.as_deref().unwrap_or(&path).into();
            siblings.entries.insert(name, Entry { average: *share, ..Entry::default() });
        }
        self.set_history(history);
        Ok(())
    }
}

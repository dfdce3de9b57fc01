//! Who or what held the room while a job waited.

use allotter::{Metrics, QueueMetrics, Reason, Resources};
use serde::Serialize;

use super::Cause;

/// Of the queues, and of the users, that are above their share at one time.
const MOST_NAMED: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Holder {
    /// A leaf that was above its share while the cluster was full or, if none was, one that had the room.
    Queue { name: String },
    /// The same of a user. The users' times cover the same waiting as the queues' do.
    User { name: String },
    /// A limit of the queue or the user `name`.
    Setting { name: String, reason: Cause },
}

/// How long jobs waited behind one holder, summed over the jobs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Held {
    #[serde(flatten)]
    pub holder: Holder,
    pub job_ms: u64,
    #[serde(flatten)]
    pub place: Option<SettingPlace>,
}

/// Where a queue file has a setting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SettingPlace {
    pub setting: String,
    pub file: String,
    /// `None` if the file leaves it at its default.
    pub line: Option<u64>,
}

impl Holder {
    /// `None` if no setting is the reason.
    pub(super) fn of(why: &Reason) -> Option<Self> {
        let name = match why {
            Reason::MasterPending(why) => return Self::of(why),
            Reason::UserRunningApps { user, .. } => user,
            Reason::QueueRunningApps { queue, .. }
            | Reason::MasterLimit { queue, .. }
            | Reason::UserLimit { queue, .. }
            | Reason::QueueMaximum { queue, .. }
            | Reason::QuotaReserved { queue, .. }
            | Reason::GpuQuota { queue, .. } => queue,
            _ => return None,
        };
        Some(Self::Setting { name: name.clone(), reason: Cause::of(why)? })
    }
}

/// The holders of a full cluster, each with its part. The queues' parts make 1, and so do the users'.
pub(super) fn of_the_room(
    metrics: &Metrics,
    share_of: impl Fn(&QueueMetrics) -> Resources,
) -> Vec<(Holder, f64)> {
    // In the type in which it is largest, as a part of the cluster. A type of which it has no share is not shared.
    let excess = |used: &Resources, share: &Resources| {
        let kinds = metrics
            .resource_types()
            .iter()
            .map(|it| it.0)
            .filter(|&it| share.is_zero() || share.get(it) > 0);
        let part = |kind| {
            used.get(kind).saturating_sub(share.get(kind)) as f64
                / metrics.total().get(kind).max(1) as f64
        };
        kinds.map(part).fold(0.0, f64::max)
    };
    let amounts =
        |used: &Resources, share: &Resources| [excess(used, share), excess(used, &Resources::ZERO)];
    let leaves = metrics.queues().iter().filter(|it| it.is_leaf() && !it.used().is_zero());
    let queues = largest(leaves.map(|it| (it, amounts(it.used(), &share_of(it)))).collect());

    // A capacity leaf's users have no shares, so those of the queues that hold the room stand for them.
    let in_queues = queues
        .iter()
        .flat_map(|it| it.0.users())
        .map(|it| (it.name(), amounts(it.used(), &Resources::ZERO)));
    let mut users: Vec<_> = in_queues.collect();
    if users.is_empty() {
        users.extend(metrics.users().iter().map(|it| (it.name(), amounts(it.used(), it.share()))));
    }
    let users =
        largest(users).into_iter().map(|(name, part)| (Holder::User { name: name.into() }, part));
    queues
        .iter()
        .map(|(it, part)| (Holder::Queue { name: it.path().into() }, *part))
        .chain(users)
        .collect()
}

/// By the first amount or, if nobody has any, by the second.
fn largest<T>(all: Vec<(T, [f64; 2])>) -> Vec<(T, f64)> {
    let at = usize::from(all.iter().all(|it| it.1[0] == 0.0));
    let mut all: Vec<_> =
        all.into_iter().map(|it| (it.0, it.1[at])).filter(|it| it.1 > 0.0).collect();
    let sum: f64 = all.iter().map(|it| it.1).sum();
    all.sort_by(|a, b| b.1.total_cmp(&a.1));
    all.into_iter().take(MOST_NAMED).map(|it| (it.0, it.1 / sum)).collect()
}

//! The kinds of reason for which a job waits, or never finishes.

use std::fmt;

use allotter::Reason;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Refused,
    NoNodeAllowed,
    LargerThanANode,
    GangTooLarge,
    UserAppLimit,
    QueueAppLimit,
    MastersAtTheirLimit,
    UserLimit,
    QueueMaximum,
    GpuQuota,
    Preempting,
    NoRoom,
    /// It would fit, but might delay a gang that is ahead of it.
    BehindAGang,
    Constraints,
    LocalityDelay,
    /// No task runs, so all that is in the way is masters, and each of those waits for a task.
    MastersFillTheCluster,
    /// Containers are killed over and over, and none ends.
    EndlessPreemption,
    /// Its lifetime ended before it did.
    Expired,
}

impl Cause {
    /// `None` if nothing holds the job.
    pub(super) fn of(reason: &Reason) -> Option<Self> {
        Some(match reason {
            Reason::MasterPending(reason) => return Self::of(reason),
            Reason::NoNodes { .. } | Reason::NoNodeAllowed => Self::NoNodeAllowed,
            Reason::NoNodeLargeEnough { .. } => Self::LargerThanANode,
            Reason::UserRunningApps { .. } => Self::UserAppLimit,
            Reason::QueueRunningApps { .. } => Self::QueueAppLimit,
            Reason::MasterLimit { .. } => Self::MastersAtTheirLimit,
            Reason::UserLimit { .. } => Self::UserLimit,
            Reason::QueueMaximum { .. } | Reason::QuotaReserved { .. } => Self::QueueMaximum,
            Reason::GpuQuota { .. } => Self::GpuQuota,
            Reason::Preempting { .. } => Self::Preempting,
            Reason::NoRoom { .. } | Reason::Reserved { .. } | Reason::NodeQueuesFull => {
                Self::NoRoom
            }
            Reason::Booked { .. } | Reason::NoRoomForGang { .. } => Self::NoRoom,
            Reason::GangTooLarge { .. } => Self::GangTooLarge,
            Reason::BehindGang { .. } => Self::BehindAGang,
            Reason::Constrained => Self::Constraints,
            Reason::LocalityDelay { .. } => Self::LocalityDelay,
            _ => return None,
        })
    }

    /// Whether no node could hold the container, however long it waited.
    pub(super) fn is_hopeless(self) -> bool {
        matches!(self, Self::NoNodeAllowed | Self::LargerThanANode | Self::GangTooLarge)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Refused => "refused",
            Self::NoNodeAllowed => "no node allowed",
            Self::LargerThanANode => "larger than a node",
            Self::UserAppLimit => "user's app limit",
            Self::QueueAppLimit => "queue's app limit",
            Self::MastersAtTheirLimit => "limit on masters",
            Self::UserLimit => "user limit",
            Self::QueueMaximum => "queue maximum",
            Self::Preempting => "preemption under way",
            Self::NoRoom => "cluster full",
            Self::GpuQuota => "GPU quota",
            Self::Expired => "lifetime over",
            Self::GangTooLarge => "gang wider than the cluster",
            Self::BehindAGang => "behind a wider gang",
            Self::Constraints => "most per node or rack",
            Self::LocalityDelay => "locality delay",
            Self::MastersFillTheCluster => "masters fill the cluster",
            Self::EndlessPreemption => "endless preemption",
        })
    }
}

//! From a difference to its rows in the table of `docs/yarn.md`.
//!
//! YARN plays again, made to behave as some rows say that the engine does. The engine's run stays
//! as it was, unless both sides give up reservations. The difference is traced to those rows only if the whole scenario then agrees.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::scenario::{Feature, Scenario, Scheduler};

/// `Concession.java` says what each does to YARN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Concession {
    ZeroWeights,
    SharesByType,
    RoundedShares,
    FairVictims,
    CapacityVictims,
    CountByType,
    FreedRoom,
    Heartbeats,
    NeedlessKills,
    MinShareDeficit,
    FreshMasterLimits,
    UsersOfMasters,
    UnmanagedMasters,
    OwnMasterLimits,
    ExactFractions,
    WaitingUsers,
    Overtaking,
    UsersByPartition,
    LimitsByPartition,
    SoleUsers,
    ForgottenUsers,
    EarlyAsks,
    MasterFloors,
    AppsByPartition,
    Borrowing,
    AbsoluteAmounts,
    StaleSettings,
    OwedRoom,
    LocalityDelays,
    Reservations,
}

impl Concession {
    /// How its row begins, in the column for YARN.
    pub fn row(self) -> &'static str {
        match self {
            Self::SharesByType => "Under drf, \"below its share\" compares dominant shares",
            Self::CountByType => "The preemption gate covers memory and vcores",
            Self::FreedRoom => "A starved app is served first on a node until",
            Self::WaitingUsers => "A user whose apps all wait to be activated",
            Self::ZeroWeights => "drf divides by zero weights",
            Self::FairVictims => "Victims on a node come in any order",
            Self::CapacityVictims => "Victims are chosen by amount",
            Self::Heartbeats => "Grants on a node's heartbeat",
            Self::NeedlessKills => "Containers are killed whether or not the room can be used",
            Self::MinShareDeficit => "An app that wants more than its leaf lacks of its minimum",
            Self::FreshMasterLimits => "Apps are activated when the leaf's apps",
            Self::UsersOfMasters => "The limit on a user's masters divides by",
            Self::UnmanagedMasters => "An unmanaged master is charged",
            Self::OwnMasterLimits => "One activation holds every user to the first one's",
            Self::ExactFractions => "`maxAMShare` is a float",
            Self::Overtaking => "An app whose next container would pass a maximum",
            Self::LocalityDelays => "Locality delays count heartbeats",
            Self::UsersByPartition => "A user who wants only another label",
            Self::LimitsByPartition => "Under the dominant calculator, a partition's limits",
            Self::SoleUsers => "Rounding can stop a leaf's only user",
            Self::ForgottenUsers => "An app that ends while held by",
            Self::EarlyAsks => "An app's first container is its master",
            Self::MasterFloors => "In an undivided type, the limit on masters",
            Self::RoundedShares => "Whole vcores",
            Self::AppsByPartition => "A leaf's fair order counts",
            Self::Borrowing => "An ask borrows non-exclusive nodes after",
            Self::AbsoluteAmounts => "Oversized absolute capacities are scaled",
            Self::StaleSettings => "A reload can leave old values",
            Self::OwedRoom => "Freed room goes by the order",
            Self::Reservations => "A reserved node serves nobody else",
        }
    }

    /// Those that can matter in a scenario.
    pub fn all_for(scenario: &Scenario) -> BTreeSet<Self> {
        use Concession::*;
        let (always, with_preemption): (&[_], &[_]) = match scenario.scheduler {
            Scheduler::Fair => (
                &[ZeroWeights, EarlyAsks, MasterFloors, ExactFractions],
                &[
                    SharesByType,
                    RoundedShares,
                    FairVictims,
                    CountByType,
                    FreedRoom,
                    NeedlessKills,
                    MinShareDeficit,
                    OwedRoom,
                ],
            ),
            Scheduler::Capacity => (
                &[
                    FreshMasterLimits,
                    UsersOfMasters,
                    UnmanagedMasters,
                    OwnMasterLimits,
                    WaitingUsers,
                    Overtaking,
                    SoleUsers,
                    ForgottenUsers,
                ],
                &[CapacityVictims, NeedlessKills, OwedRoom, RoundedShares],
            ),
        };
        let with_preemption = with_preemption.iter().filter(|_| scenario.preempts);
        let of_features = [
            (Feature::Locality, LocalityDelays),
            (Feature::Labels, UsersByPartition),
            (Feature::Labels, AppsByPartition),
            (Feature::Labels, LimitsByPartition),
            (Feature::Lending, Borrowing),
            (Feature::Gpus, AbsoluteAmounts),
            (Feature::Reload, StaleSettings),
        ];
        let of_features = of_features.iter().filter(|it| scenario.has(it.0)).map(|it| &it.1);
        [Heartbeats, Reservations]
            .iter()
            .chain(of_features)
            .chain(always)
            .chain(with_preemption)
            .copied()
            .collect()
    }
}

/// Some of `all` under which the sides agree and of which none can be left out, if there are any.
pub fn needed<E>(
    all: BTreeSet<Concession>,
    mut agrees: impl FnMut(&BTreeSet<Concession>) -> Result<bool, E>,
) -> Result<Option<BTreeSet<Concession>>, E> {
    // One concession can undo another's effect, so all but one may do where all do not.
    let but = |left_out| all.iter().copied().filter(|it| Some(it) != left_out).collect();
    let mut enough = None;
    for these in [None].into_iter().chain(all.iter().map(Some)).map(but) {
        if agrees(&these)? {
            enough = Some(these);
            break;
        }
    }
    let Some(mut needed) = enough else { return Ok(None) };
    for concession in needed.clone() {
        needed.remove(&concession);
        if needed.is_empty() || !agrees(&needed)? {
            needed.insert(concession);
        }
    }
    Ok(Some(needed))
}

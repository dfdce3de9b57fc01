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
    WaitingUsers,
    Overtaking,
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
            Self::Overtaking => "An app whose next container would pass a maximum",
            Self::LocalityDelays => "Locality delays count heartbeats",
            Self::Reservations => "A reserved node serves nobody else",
        }
    }

    /// Those that can matter in a scenario.
    pub fn all_for(scenario: &Scenario) -> BTreeSet<Self> {
        use Concession::*;
        let (always, with_preemption): (&[_], &[_]) = match scenario.scheduler {
            Scheduler::Fair => (
                &[ZeroWeights],
                &[
                    SharesByType,
                    FairVictims,
                    CountByType,
                    FreedRoom,
                    NeedlessKills,
                    MinShareDeficit,
                ],
            ),
            Scheduler::Capacity => (
                &[FreshMasterLimits, UsersOfMasters, UnmanagedMasters, WaitingUsers, Overtaking],
                &[CapacityVictims, NeedlessKills],
            ),
        };
        let with_preemption = with_preemption.iter().filter(|_| scenario.preempts);
        let delays = scenario.has(Feature::Locality).then_some(&LocalityDelays);
        [Heartbeats, Reservations]
            .iter()
            .chain(delays)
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
    if !agrees(&all)? {
        return Ok(None);
    }
    let mut needed = all.clone();
    for concession in all {
        needed.remove(&concession);
        if needed.is_empty() || !agrees(&needed)? {
            needed.insert(concession);
        }
    }
    Ok(Some(needed))
}

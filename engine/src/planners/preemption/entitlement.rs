//! Who is owed room, and who can spare it, in either kind of queue.

use std::collections::HashMap;

use super::capacity::Targets;
use super::victims::devices_will_fit;
use super::{fair, within};
use crate::accounting::Flow;
use crate::core::{AppShares, Bound, Core, Hold};
use crate::model::{AppIndex, QueueIndex, Resources, TypeSet};

/// What entitles an app to preempt.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Basis {
    FairShare,
    /// It is under its fair share of these custom types, and no other is short where it goes.
    CustomShare(TypeSet),
    MinShare,
    /// Its capacity leaf is under its guarantee in these types, and no other is short where it goes.
    Guarantee(TypeSet),
    /// Its capacity leaf's parent is under its ideal share.
    ParentShare,
    /// Its capacity leaf has its guarantee, and is under its ideal share.
    Balance,
    /// It asks for a label, whose nodes others have borrowed.
    Reclaim,
    /// It outranks others of its leaf.
    Priority,
    /// Its user is under their limit, and others of its capacity leaf are above theirs.
    UserLimit,
}

impl Basis {
    /// Those in which the taker and its victims are judged.
    pub(super) fn types(self) -> TypeSet {
        match self {
            Self::Guarantee(types) | Self::CustomShare(types) => types,
            _ => TypeSet::ALL,
        }
    }

    /// The basis on a node where `short` is lacking, if it entitles the app to all of that.
    pub(super) fn narrowed_to(self, short: TypeSet) -> Option<Self> {
        short.is_within(self.types()).then_some(match self {
            Self::Guarantee(_) => Self::Guarantee(short),
            Self::CustomShare(_) => Self::CustomShare(short),
            other => other,
        })
    }

    pub(super) fn is_fair(self) -> bool {
        matches!(self, Self::FairShare | Self::CustomShare(_) | Self::MinShare)
    }

    pub(super) fn is_within_leaf(self) -> bool {
        matches!(self, Self::Priority | Self::UserLimit)
    }

    /// Whether its claimants get a container at a time.
    pub(super) fn takes_turns(self) -> bool {
        self.is_capacity() || self == Self::Reclaim
    }

    /// Whether a limit of this kind must have room before an ask preempts. Its victims can make room under the others.
    pub(super) fn awaits(self, bound: Bound) -> bool {
        bound == Bound::Masters || (bound == Bound::User && self != Self::Priority)
    }

    pub(super) fn is_capacity(self) -> bool {
        matches!(self, Self::Guarantee(_) | Self::ParentShare | Self::Balance)
    }
}

/// A victim's app and size.
pub(super) type Loss<'a> = (AppIndex, &'a Resources);

/// Whose shortfall a hold is counted against.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owed {
    App(AppIndex),
    Queue(QueueIndex),
}

/// It holds for one round.
pub(super) struct Entitlements {
    pub(super) shares: AppShares,
    pub(super) targets: Targets,
    /// This shard's holds: one of each size, since the others are judged alike.
    holds: HashMap<Owed, Vec<(AppIndex, Basis, Resources)>>,
}

impl Entitlements {
    pub(super) fn new(core: &Core) -> Self {
        Self { shares: AppShares::default(), targets: Targets::new(core), holds: HashMap::new() }
    }

    /// Whether, with this hold and every other counted, its app is still owed the room, the ask
    /// will fit, and no victim falls below its share.
    pub(super) fn justify(&mut self, core: &Core, hold: &Hold, basis: Basis) -> bool {
        let (Hold { ask, node, .. }, local) = (hold, &core.requests()[hold.ask]);
        !core.nodes()[*node].is_draining()
            && core.allows(*ask, *node)
            && local.holds(Flow::Incoming) <= local.pending().into()
            && core.limits_admit(*ask, |bound| basis.awaits(bound))
            && core.needs(*ask, *node, &Resources::ZERO, None).is_empty()
            && devices_will_fit(core, *node, None, &[], None)
            && self.is_owed(core, local.app, basis, &hold.size, &Resources::ZERO)
            && hold.victims.iter().all(|it| {
                self.can_spare(
                    core,
                    (local.app, basis),
                    (it.app, &it.size),
                    it.container.is_borrowed(),
                    &[],
                )
            })
    }

    /// Whether the app is owed a container of `size`, with `more` counted beside what is incoming.
    pub(super) fn is_owed(
        &mut self,
        core: &Core,
        app: AppIndex,
        basis: Basis,
        size: &Resources,
        more: &Resources,
    ) -> bool {
        let leaf = core.cx().leaf_of(app);
        match basis {
            Basis::FairShare | Basis::CustomShare(_) => {
                fair::is_owed_share(core, (app, basis), &self.shares.of(core, app), size, more)
            }
            Basis::MinShare => fair::is_owed_min(core, leaf, size, more),
            Basis::Guarantee(_) | Basis::Balance => {
                self.targets.is_owed_target(core, (leaf, basis), size, more)
            }
            Basis::ParentShare => self.targets.is_owed_parent_share(core, leaf, size, more),
            Basis::Reclaim | Basis::Priority => true,
            Basis::UserLimit => within::is_under_user_limit(core, app, size, more),
        }
    }

    pub(super) fn record(&mut self, core: &Core, hold: &Hold, basis: Basis) {
        let (cx, app) = (core.cx(), core.requests()[hold.ask].app);
        let owed = match basis {
            Basis::FairShare | Basis::CustomShare(_) => Owed::App(app),
            Basis::MinShare | Basis::Guarantee(_) | Basis::Balance => Owed::Queue(cx.leaf_of(app)),
            Basis::ParentShare => Owed::Queue(cx.parent_of(cx.leaf_of(app))),
            Basis::Reclaim | Basis::Priority | Basis::UserLimit => return,
        };
        let holds = self.holds.entry(owed).or_default();
        if holds.iter().all(|(.., size)| *size != hold.size) {
            holds.push((app, basis, hold.size.clone()));
        }
    }

    /// Whether the recorded holds would all still be owed with `more` coming to the app.
    ///
    /// What is owed depends on a hold's size and basis, so a later hold could void an earlier one.
    /// If it also rested on that one's victims, both would be withdrawn and made again for ever.
    pub(super) fn keeps_holds_owed(
        &mut self,
        core: &Core,
        app: AppIndex,
        more: &Resources,
    ) -> bool {
        let owed =
            core.cx().lineage(core.cx().leaf_of(app)).map(Owed::Queue).chain([Owed::App(app)]);
        let holds: Vec<_> = owed.filter_map(|it| self.holds.get(&it)).flatten().cloned().collect();
        holds.iter().all(|(app, basis, size)| self.is_owed(core, *app, *basis, size, more))
    }

    /// Whether the app is at its fair share or above it, or holds a type that is not shared.
    pub(super) fn has_fair_surplus(&mut self, core: &Core, app: AppIndex) -> bool {
        let usage = core.order().usage_of_app(app);
        fair::keeps_share(core, app, &self.shares.of(core, app), &Resources::ZERO, usage)
            || fair::custom_types(usage).any(|kind| !fair::is_shared(core, app, kind))
    }

    /// Whether `victim` stays at its share when it loses a container of `size` to `taker`. That
    /// container is among `losses`, or among those that are warned already.
    pub(super) fn can_spare(
        &mut self,
        core: &Core,
        (taker, basis): (AppIndex, Basis),
        (victim, size): Loss<'_>,
        is_borrowed: bool,
        losses: &[Loss<'_>],
    ) -> bool {
        let (cx, leaf) = (core.cx(), core.cx().leaf_of(victim));
        let app_keeps = || {
            let warned = cx.app(victim).state.in_flight.amount(Flow::Warned);
            let own = losses.iter().filter(|it| it.0 == victim);
            own.fold(core.order().usage_of_app(victim).less(&warned), |kept, it| kept.less(it.1))
        };
        let mut share = || self.shares.of(core, victim);
        let leaf_keeps = || kept_by(core, leaf, losses);
        let is_other_leaf = leaf != cx.leaf_of(taker);
        cx.queue(leaf).settings.preemption.is_preemptable()
            && victim != taker
            && match basis {
                Basis::Priority | Basis::UserLimit => {
                    within::can_spare(core, (taker, basis), victim, losses)
                }
                _ if is_borrowed => true,
                Basis::Reclaim => false,
                // That app would be first in line for the room again.
                _ if core.is_ahead_by_priority(victim, taker) => false,
                // Its leaf would take back what it lost of a minimum.
                Basis::FairShare => {
                    fair::keeps_share(core, victim, &share(), size, &app_keeps())
                        && (!is_other_leaf
                            || size.is_built_in()
                            || fair::keeps_custom_min(core, leaf, size, &leaf_keeps()))
                }
                Basis::CustomShare(types) => {
                    fair::keeps_shares_of(types, &share(), size, &app_keeps())
                        && (!is_other_leaf || fair::keeps_min(core, leaf, size, &leaf_keeps()))
                }
                // Two leaves would otherwise take their minima from each other for ever.
                Basis::MinShare => {
                    let is_unshared = |kind| !fair::is_shared(core, victim, kind);
                    let mut owed = core.deficits(cx.leaf_of(taker), size);
                    is_other_leaf
                        && fair::keeps_min(core, leaf, size, &leaf_keeps())
                        && (fair::keeps_share(core, victim, &share(), size, &app_keeps())
                            || owed.any(|kind| kind.is_custom() && is_unshared(kind)))
                }
                Basis::Guarantee(_) | Basis::Balance => {
                    is_other_leaf
                        && self.targets.keeps_floor(core, (leaf, basis), size, &leaf_keeps())
                }
                Basis::ParentShare => {
                    !cx.is_within(victim, cx.parent_of(cx.leaf_of(taker)))
                        && self.targets.keeps_floor(core, (leaf, basis), size, &leaf_keeps())
                }
            }
    }

    /// Whether the parents that lose the last of `losses` to `taker` keep their ideal shares, since
    /// they would otherwise take the room back. It is asked only when victims are chosen: a later
    /// hold among a parent's own leaves would void this one, and may rest on its victims.
    pub(super) fn parents_can_spare(
        &self,
        core: &Core,
        taker: AppIndex,
        losses: &[Loss<'_>],
    ) -> bool {
        let (cx, Some(&(victim, size))) = (core.cx(), losses.last()) else { return true };
        let parents = cx.lineage(cx.leaf_of(victim)).skip(1);
        parents.take_while(|&it| !cx.is_within(taker, it)).all(|parent| {
            self.targets.keeps_floor(
                core,
                (parent, Basis::ParentShare),
                size,
                &kept_by(core, parent, losses),
            )
        })
    }
}

/// What the queue holds beyond its warned containers and its part of `losses`.
pub(super) fn kept_by(core: &Core, queue: QueueIndex, losses: &[Loss<'_>]) -> Resources {
    let unwarned =
        core.order().usage_of_queue(queue).less(&core.cx().in_flight(queue, Flow::Warned));
    losses
        .iter()
        .filter(|it| core.cx().is_within(it.0, queue))
        .fold(unwarned, |kept, it| kept.less(it.1))
}

/// What the queue will hold once the room that is being made for it is granted.
pub(super) fn with_incoming(core: &Core, queue: QueueIndex) -> Resources {
    core.order().usage_of_queue(queue).plus(&core.cx().in_flight(queue, Flow::Incoming))
}

/// The apps of a leaf that are admitted and want containers, in the order in which it serves them.
pub(super) fn active_apps(core: &Core, leaf: QueueIndex) -> Vec<AppIndex> {
    core.order().apps_in_order(leaf, |app| core.requests().is_active(app))
}

//! Keeping room under a limit for the first gang that it refuses, and for the booked one.
//!
//! A limit keeps room for one gang, and a gang that is not booked keeps it only under the first limit
//! that refuses it. So no two wait for each other.

use std::collections::BTreeMap;

use super::patience::Patience;
use super::want::Want;
use crate::config::Backfill;
use crate::core::{Core, LimitIndex, Lump};
use crate::model::{AskId, Partition, Resources, Time};
use crate::shared::QuotaReservation;

/// The gangs that wait, by their first asks.
pub(super) type Wants = BTreeMap<AskId, Want>;

/// A gang that room is kept for, and its start if it is booked.
type Holder<'a> = (&'a Want, Option<Option<Time>>);

pub(super) enum Verdict<'a> {
    Admitted,
    Refused(LimitIndex),
    /// It would fit, but might delay this one.
    Behind(&'a Want),
}

struct Hold {
    gang: AskId,
    patience: Patience,
    is_in_the_way: bool,
}

#[derive(Default)]
pub(super) struct Quotas {
    holds: BTreeMap<LimitIndex, Hold>,
    /// When the gangs that run under each limit will end, earliest first. It holds for one review.
    ends: BTreeMap<LimitIndex, Vec<(Time, Resources)>>,
}

fn limits_of(core: &Core, want: &Want) -> impl Iterator<Item = LimitIndex> {
    core.limits().over(core.cx().home_of(want.app))
}

pub(super) fn first_refusal(core: &Core, want: &Want) -> Option<LimitIndex> {
    limits_of(core, want).find(|&it| !core.lack_under(it, &want.lump(), &Resources::ZERO).is_zero())
}

/// Whether some limit would refuse it with nothing else under it.
pub(super) fn is_too_large(core: &Core, want: &Want) -> bool {
    let all = core.cx().shared().size_of(want.partition());
    limits_of(core, want).any(|it| !core.lack_under(it, &want.lump(), &all).is_zero())
}

impl Quotas {
    pub(super) fn is_empty(&self) -> bool {
        self.holds.is_empty()
    }

    /// Drops the holds whose gangs no longer wait under those limits.
    pub(super) fn begin_review(&mut self, core: &Core, wants: &Wants) {
        self.ends.clear();
        self.holds.retain(|&limit, hold| {
            hold.is_in_the_way = false;
            wants.get(&hold.gang).is_some_and(|want| {
                limits_of(core, want).any(|it| it == limit)
                    && first_refusal(core, want).is_none_or(|it| it == limit)
            })
        });
    }

    pub(super) fn hold(&mut self, limit: LimitIndex, want: &Want, wants: &Wants) {
        let is_taken = self
            .holds
            .get(&limit)
            .and_then(|it| wants.get(&it.gang))
            .is_some_and(|it| it.is_repair || !want.is_repair);
        if !is_taken {
            self.holds.insert(
                limit,
                Hold { gang: want.gang.id(), patience: Patience::default(), is_in_the_way: false },
            );
        }
    }

    pub(super) fn is_held(&self, limit: LimitIndex, wants: &Wants) -> bool {
        self.holds.get(&limit).is_some_and(|it| wants.contains_key(&it.gang))
    }

    /// Whether it is to take a hold although another gang is booked, as one may always be.
    #[inline]
    pub(super) fn needs_hold(&self, core: &Core, want: &Want, wants: &Wants) -> bool {
        want.has_waited_long(core.cx().now())
            && first_refusal(core, want).is_some_and(|it| !self.is_held(it, wants))
    }

    fn holder<'a>(
        &self,
        core: &Core,
        limit: LimitIndex,
        wants: &'a Wants,
        booked: Option<(&'a Want, Option<Time>)>,
    ) -> Option<Holder<'a>> {
        match booked.filter(|it| limits_of(core, it.0).any(|it| it == limit)) {
            Some((want, start)) => Some((want, Some(start))),
            None => Some((wants.get(&self.holds.get(&limit)?.gang)?, None)),
        }
    }

    pub(super) fn judge<'a>(
        &mut self,
        core: &Core,
        want: &Want,
        wants: &'a Wants,
        booked: Option<(&'a Want, Option<Time>)>,
    ) -> Verdict<'a> {
        if let Some(limit) = first_refusal(core, want) {
            return Verdict::Refused(limit);
        }
        for limit in limits_of(core, want).filter(|_| !want.is_repair) {
            match self.holder(core, limit, wants, booked) {
                Some((holder, _)) if holder.gang.id() == want.gang.id() => {}
                Some(holder) if self.might_delay(core, limit, want, holder) => {
                    self.holds.entry(limit).and_modify(|hold| hold.is_in_the_way = true);
                    return Verdict::Behind(holder.0);
                }
                // A plain ask that has reserved room there is left it, too.
                _ if core
                    .limits()
                    .reservation(limit)
                    .is_some_and(|it| lacks(core, limit, want, &it.size, &Resources::ZERO)) =>
                {
                    return Verdict::Refused(limit);
                }
                _ => {}
            }
        }
        Verdict::Admitted
    }

    fn might_delay(
        &mut self,
        core: &Core,
        limit: LimitIndex,
        want: &Want,
        (holder, booked): Holder<'_>,
    ) -> bool {
        if !lacks(core, limit, holder, &want.total, &Resources::ZERO) {
            return false;
        } else if core.cx().config().backfill == Backfill::Off {
            return true;
        }
        let ends = self.ends.entry(limit).or_insert_with(|| ends_under(core, limit));
        let mut sums = ends.iter().scan(Resources::ZERO, |gone, (end, amount)| {
            gone.add(amount);
            Some((*end, gone.clone()))
        });
        let (start, gone) = match booked {
            Some(start) => (start, sums.take_while(|it| Some(it.0) <= start).last().map(|it| it.1)),
            None => sums.find(|it| !lacks(core, limit, holder, &Resources::ZERO, &it.1)).unzip(),
        };
        let has_to_wait =
            booked.is_some() || lacks(core, limit, holder, &Resources::ZERO, &Resources::ZERO);
        !(has_to_wait
            && (want.ends_by(core.cx().now(), start)
                || gone.is_some_and(|it| !lacks(core, limit, holder, &want.total, &it))))
    }

    /// Lets go of the holds that have kept others waiting in vain. Gives when the next must, and
    /// whether any has.
    pub(super) fn end_review(&mut self, core: &Core, wants: &Wants) -> (Option<Time>, bool) {
        let (now, before, mut deadline) = (core.cx().now(), self.holds.len(), None::<Time>);
        let has_contenders = core.requests().has_contenders();
        self.holds.retain(|&limit, hold| {
            let Some(want) = wants.get(&hold.gang).filter(|_| hold.is_in_the_way || has_contenders)
            else {
                hold.patience = Patience::default();
                return true;
            };
            let lack = core.lack_under(limit, &want.lump(), &Resources::ZERO);
            let gap = lack
                .amounts()
                .map(|(kind, it)| it as f64 / want.total.get(kind).max(1) as f64)
                .sum();
            let until = hold.patience.renew(&want.gang, gap, now);
            deadline = deadline.into_iter().chain(until).min();
            until.is_some()
        });
        (deadline, self.holds.len() < before)
    }

    /// What the partition's plain asks must leave under each maximum.
    pub(super) fn withheld(
        &self,
        core: &Core,
        partition: Partition,
        wants: &Wants,
        booked: Option<&Want>,
    ) -> Vec<(LimitIndex, QuotaReservation)> {
        let held =
            self.holds.iter().filter_map(|(&limit, hold)| Some((limit, wants.get(&hold.gang)?)));
        let of_booked = booked
            .into_iter()
            .flat_map(|want| limits_of(core, want).map(move |limit| (limit, want)));
        let all: BTreeMap<_, _> = held
            .chain(of_booked)
            .filter(|it| it.1.partition() == partition && core.limits().is_maximum(it.0))
            .collect();
        let reservation = |(limit, want): (LimitIndex, &Want)| {
            let (queue, app, size) = (limit.queue(), want.gang.app, want.total.clone());
            (
                limit,
                QuotaReservation {
                    queue,
                    is_for_masters: false,
                    app,
                    size,
                    is_restricted: true,
                    is_for_gang: true,
                },
            )
        };
        all.into_iter().map(reservation).collect()
    }
}

/// Whether the limit has no room for the gang, with `more` under it and `gone` released.
fn lacks(core: &Core, limit: LimitIndex, want: &Want, more: &Resources, gone: &Resources) -> bool {
    let lump = Lump { total: &want.total.plus(more), last: &want.least };
    !core.lack_under(limit, &lump, gone).is_zero()
}

fn ends_under(core: &Core, limit: LimitIndex) -> Vec<(Time, Resources)> {
    let mut ends = Vec::new();
    for app in core.order().apps_beneath(limit.queue()) {
        // Some members may have ended already.
        let mut held = core.order().usage_of_app(app).clone();
        let asks = core.requests().of_app(app).iter().map(|&ask| &core.requests()[ask]);
        for (gang, kind) in asks.filter(|it| it.shared.is_some()).filter_map(|it| it.gang()) {
            let member = &gang.members[kind];
            if !held.is_zero()
                && let Some((start, estimate)) = gang.peek(|it| it.started_at).zip(member.estimate)
            {
                let mut amount = member.size.times(member.min);
                amount.combine(&held, u64::min);
                held.subtract(&amount);
                ends.push((start + estimate, amount));
            }
        }
    }
    ends.sort_by_key(|it| it.0);
    ends
}

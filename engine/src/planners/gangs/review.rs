//! One look at a partition's gangs. They start in their turn until one does not fit, which is booked.
//! The rest then start where they will not delay it.

use super::GangPlanner;
use super::booking::{Booking, Scratch};
use super::lending::next_loan;
use super::lines::{Lines, ask_ahead_of};
use super::patience::{Patience, is_resting};
use super::quota::{self, Verdict};
use super::starting::{self, Bounds, Way};
use super::want::{Scene, Want};
use crate::config::Backfill;
use crate::core::{Action, Core, LimitIndex};
use crate::model::{AskId, Partition, Time};
use crate::rules::gang_fit::Placed;
use crate::shared::{Attempt, Booked, Gang, QuotaReservation, signal};
use crate::sync::Arc;

/// A plan fails if another shard has moved first, and may fail again on a limit that only a claim shows.
/// After so many failures the gang waits until something has happened that could help.
const MOST_ATTEMPTS: u32 = 3;

/// What this shard knows of one partition's booking.
#[derive(Default)]
pub(super) struct Desk {
    pub(super) booking: Option<Booking>,
    /// The booking as all shards see it, and its gang's counts, when that was made.
    made_for: Option<(Booked, Vec<u32>)>,
    /// The booking that an eviction interrupts.
    interrupted: Option<Booking>,
    patience: Patience,
    pub(super) lapses_at: Option<Time>,
    /// Whether the core keeps any room on nodes.
    keeps: bool,
    withheld: Vec<(LimitIndex, QuotaReservation)>,
}

impl Desk {
    pub(super) fn is_idle(&self) -> bool {
        self.booking.is_none() && !self.keeps && self.withheld.is_empty()
    }

    fn clear(&mut self) {
        *self = Self {
            keeps: self.keeps,
            withheld: std::mem::take(&mut self.withheld),
            ..Self::default()
        };
    }
}

#[derive(Clone, Copy, Default)]
enum Stage {
    /// Starts the booked gang if it fits, and else brings its booking up to date.
    Booked,
    LineUp,
    Turn,
    /// Lends kept room to plain asks.
    Lend,
    Close,
    #[default]
    Done,
}

#[derive(Default)]
pub(super) struct Review {
    partition: Partition,
    stage: Stage,
    lines: Lines,
    bounds: Bounds,
    scratch: Scratch,
    /// The gang whose attempt is undecided, if there is one.
    under_way: Option<AskId>,
    /// How many plain containers it has had granted.
    served: usize,
    /// Whether the booking has kept another gang from starting.
    is_in_the_way: bool,
}

impl Review {
    pub(super) fn begin(&mut self, partition: Partition) {
        let scratch = std::mem::take(&mut self.scratch);
        *self = Self { partition, stage: Stage::Booked, scratch, ..Self::default() };
    }
}

impl GangPlanner {
    /// Takes one step, and tells whether there was one to take.
    pub(super) fn go_on_with_review(&mut self, core: &Core) -> bool {
        self.review.stage = match self.review.stage {
            Stage::Booked => self.review_booked(core),
            Stage::LineUp => self.line_up(core),
            Stage::Turn => self.take_turn(core),
            Stage::Lend => self.lend(core),
            Stage::Close => self.close(core),
            Stage::Done => return false,
        };
        true
    }

    fn desk(&mut self) -> &mut Desk {
        &mut self.desks[..][self.review.partition]
    }

    fn booking(&self) -> Option<&Booking> {
        self.desks[..][self.review.partition].booking.as_ref()
    }

    fn review_booked(&mut self, core: &Core) -> Stage {
        let (cx, shared) = (core.cx(), core.cx().shared());
        self.note_attempt(core);
        let Some(booked) = shared.gang_board().booked(self.review.partition) else {
            self.desk().clear();
            return self.keep(core, Stage::LineUp);
        };
        let (gang, id) = (&booked.gang, booked.gang.id());
        if cx.attempt_of(gang.app) < Some(gang.attempt)
            && !shared.apps.has_ended(gang.app, gang.attempt)
        {
            // The news of its app is on its way.
            return Stage::Done;
        } else if gang.is_stand_in {
            return self.review_stand_in(core, booked);
        }
        self.follow_round(core, gang);
        let Some(want) = self.wants.get(&id) else { return self.unbook(core, &booked) };
        let mut arrivals = self.arrivals.iter().filter_map(|it| self.wants.get(it));
        let yields = booked.eviction.is_none() && arrivals.any(|it| want.yields_to(core, it));
        if yields || !want.is_past_gate(core) || quota::is_too_large(core, want) {
            self.arrivals
                .retain(|it| self.wants.get(it).is_some_and(|it| it.partition() != gang.partition));
            return self.unbook(core, &booked);
        }
        let scene = Scene { core, map: &self.map, want };
        if self.may_try(id)
            && quota::first_refusal(core, want).is_none()
            && self.review.bounds.may_fit(scene, Way::Open)
        {
            let as_booked = || {
                self.booking().filter(|it| {
                    it.gang.id() == id
                        && self.is_made_for(&booked, want)
                        && it.has_come_free(&self.map)
                })
            };
            let placed =
                starting::place(scene, Way::Open).or_else(|| Some(as_booked()?.placed.clone()));
            if placed.is_some_and(|placed| self.attempt(core, id, placed, false)) {
                return Stage::Booked;
            }
        }
        self.renew_booking(core, booked)
    }

    fn is_made_for(&self, booked: &Booked, want: &Want) -> bool {
        self.desks[..][self.review.partition]
            .made_for
            .as_ref()
            .is_some_and(|it| it.0 == *booked && it.1 == want.counts)
    }

    fn renew_booking(&mut self, core: &Core, booked: Booked) -> Stage {
        let (want, cx) = (&self.wants[&booked.gang.id()], core.cx());
        let must_be_exact = cx.config().backfill == Backfill::Easy;
        let is_current = self.is_made_for(&booked, want)
            && self.booking().is_some_and(|it| !it.is_out_of_date(cx.now(), must_be_exact));
        if !is_current || booked.eviction.is_some() {
            let booking = match &booked.eviction {
                Some(eviction) => {
                    Some(Booking::of(&self.map, &booked.gang, eviction.room().to_vec(), None))
                }
                None => {
                    Booking::make(Scene { core, map: &self.map, want }, &mut self.review.scratch)
                }
            };
            let Some(booking) = booking else { return self.unbook(core, &booked) };
            self.file(booked, want.counts.clone(), booking);
        }
        self.keep(core, Stage::LineUp)
    }

    fn file(&mut self, booked: Booked, counts: Vec<u32>, booking: Booking) {
        self.review.bounds.note_new_booking();
        let desk = self.desk();
        let is_new = desk.booking.as_ref().is_none_or(|it| !Arc::ptr_eq(&it.gang, &booked.gang));
        let earlier = desk.interrupted.take().or_else(|| desk.booking.take());
        if is_new {
            desk.clear();
        }
        let displaced = booked.displaced.as_ref().filter(|_| booked.interrupts());
        desk.interrupted =
            earlier.filter(|it| displaced.is_some_and(|gang| Arc::ptr_eq(gang, &it.gang)));
        booked.gang.notes.set_booked_start(booking.start);
        (desk.booking, desk.made_for) = (Some(booking), Some((booked, counts)));
    }

    /// The room of an eviction for a plain ask goes to that ask, on the shard that owns the node.
    fn review_stand_in(&mut self, core: &Core, booked: Booked) -> Stage {
        let id = booked.gang.id();
        let is_wanted = core.cx().shared().find_ask(id).is_some_and(|it| it.pending() > Some(0));
        let Some(eviction) = booked.eviction.as_ref().filter(|_| is_wanted) else {
            return self.unbook(core, &booked);
        };
        let booking = Booking::of(&self.map, &booked.gang, eviction.room().to_vec(), None);
        let node = core.nodes().pool(self.review.partition).find(booking.spots[0].node);
        let ask = core.requests().open_at(id.slot()).filter(|&it| {
            core.requests()[it].id.marked_master(false) == id && core.limits_admit(it, |_| true)
        });
        if let Some((ask, node)) = ask.zip(node).filter(|_| booking.has_come_free(&self.map)) {
            self.actions.push_back(Action::Lend(ask, node));
            return self.unbook(core, &booked);
        }
        self.file(booked, Vec::new(), booking);
        self.keep(core, Stage::LineUp)
    }

    fn unbook(&mut self, core: &Core, booked: &Booked) -> Stage {
        self.rebook(core, Some(booked), booked.successor().as_ref());
        // Its victims are spared in the next pass.
        self.is_stale |= booked.eviction.is_some();
        Stage::Booked
    }

    fn rebook(&self, core: &Core, old: Option<&Booked>, new: Option<&Booked>) -> bool {
        let (cx, shared) = (core.cx(), core.cx().shared());
        let has_changed = shared.gang_board().rebook(self.review.partition, old, new);
        if has_changed {
            shared.ring(cx.others(), signal::GANGS);
        }
        has_changed
    }

    fn line_up(&mut self, core: &Core) -> Stage {
        let (partition, now) = (self.review.partition, core.cx().now());
        let wants = self.wants.values().filter(|it| it.partition() == partition);
        let Some(booking) = self.desks[..][partition].booking.as_ref() else {
            self.review.lines = Lines::new(core, wants);
            return Stage::Turn;
        };
        let made_for = self.desks[..][partition].made_for.as_ref();
        let is_closed = made_for.is_some_and(|it| it.0.interrupts());
        let awaited = booking.awaited_apps(&self.map);
        let may_start = |want: &&Want| {
            let (scene, bounds) = (Scene { core, map: &self.map, want }, &mut self.review.bounds);
            if Arc::ptr_eq(&want.gang, &booking.gang) {
                return false;
            } else if self.quotas.needs_hold(core, want, &self.wants) {
                return true;
            } else if !bounds.may_fit(scene, Way::Open) {
                return false;
            } else if awaited.binary_search(&want.gang.app).is_ok() {
                return true;
            }
            want.gang.notes.set_behind(booking.gang.app);
            let may_pass = core.cx().config().backfill != Backfill::Off
                && (want.is_repair || !is_closed)
                && (want.ends_by(now, booking.start)
                    || bounds.may_fit(scene, Way::Beside(booking)));
            self.review.is_in_the_way |= !may_pass;
            may_pass && quota::first_refusal(core, want).is_none()
        };
        self.review.lines = Lines::new(core, wants.filter(may_start));
        Stage::Turn
    }

    fn take_turn(&mut self, core: &Core) -> Stage {
        let Some(id) = self.review.lines.first(core) else { return Stage::Lend };
        let Some(want) = self
            .wants
            .get(&id)
            .filter(|it| it.is_past_gate(core) && Some(id) != self.review.under_way)
        else {
            self.review.lines.drop_first();
            return Stage::Turn;
        };
        let open = core.nodes().pool(want.partition()).open_classes();
        if let Some(ask) = ask_ahead_of(core, want, open) {
            return self.serve(core, Action::Serve(ask), Stage::Turn);
        }
        self.review.lines.drop_first();
        if core.cx().others() != 0 {
            self.follow_round(core, &want.gang.clone());
        }
        if !self.wants.contains_key(&id) || !self.passes_limits(core, id) {
            return Stage::Turn;
        }
        match self.booking() {
            Some(_) => self.backfill(core, id),
            None => self.start_or_book(core, id),
        }
    }

    /// A pass grants only so many, and the next goes on.
    fn serve(&mut self, core: &Core, action: Action, next: Stage) -> Stage {
        self.review.served += 1;
        if self.review.served > core.most_grants() {
            self.is_stale = true;
            return Stage::Close;
        }
        self.actions.push_back(action);
        self.note_grant();
        next
    }

    fn note_grant(&mut self) {
        self.review.lines.note_grant();
        self.review.bounds.note_grant();
    }

    fn passes_limits(&mut self, core: &Core, id: AskId) -> bool {
        let (want, booking) =
            (&self.wants[&id], self.desks[..][self.review.partition].booking.as_ref());
        let booked = booking.and_then(|it| Some((self.wants.get(&it.gang.id())?, it.start)));
        match self.quotas.judge(core, want, &self.wants, booked) {
            Verdict::Admitted => return true,
            Verdict::Behind(holder) => {
                want.gang.notes.set_behind(holder.gang.app);
                self.review.is_in_the_way |=
                    booked.is_some_and(|it| it.0.gang.id() == holder.gang.id());
            }
            Verdict::Refused(limit)
                if (booking.is_some() && !self.quotas.needs_hold(core, want, &self.wants))
                    || (self.quotas.is_held(limit, &self.wants) && !want.is_repair) => {}
            Verdict::Refused(limit) => {
                let is_hopeless = || {
                    quota::is_too_large(core, want)
                        || !want.total.fits_in(&core.cx().shared().size_of(want.partition()))
                };
                if !is_resting(&want.gang, core.cx().now())
                    && quota::first_refusal(core, want).is_some()
                    && !is_hopeless()
                {
                    self.quotas.hold(limit, want, &self.wants);
                    self.keep(core, Stage::Turn);
                }
            }
        }
        false
    }

    fn start_or_book(&mut self, core: &Core, id: AskId) -> Stage {
        let (want, attempts) = (&self.wants[&id], self.setbacks.attempts.contains_key(&id));
        let scene = Scene { core, map: &self.map, want };
        let placed = (self.may_try(id) && self.review.bounds.may_fit(scene, Way::Open))
            .then(|| starting::place(scene, Way::Open));
        // One that has lost a race is booked first, so that it does not lose for ever.
        let may_book = self.may_book(core, want);
        if let Some(placed) = placed.flatten().filter(|_| !(attempts && may_book)) {
            if !self.attempt(core, id, placed, false) {
                // Nobody passes it while it waits for another gang's votes.
                return Stage::Close;
            }
            // Its next turn comes at once if this fails.
            self.is_stale |= attempts;
            return Stage::Turn;
        }
        let Some(booking) = may_book.then(|| Booking::make(scene, &mut self.review.scratch)) else {
            return Stage::Turn;
        };
        let Some(booking) = booking else {
            if want
                .gang
                .members
                .iter()
                .all(|it| it.constraints.as_ref().is_none_or(|it| !it.counts()))
                && !core.has_gpu_quota(want.app)
            {
                self.setbacks.unbookable.insert(id, self.map.version());
            }
            return Stage::Turn;
        };
        let (booked, counts) = (Booked::new(want.gang.clone()), want.counts.clone());
        self.arrivals.retain(|it| {
            self.wants.get(it).is_some_and(|it| it.partition() != booked.gang.partition)
        });
        if !self.rebook(core, None, Some(&booked)) {
            return Stage::Booked;
        }
        self.file(booked, counts, booking);
        if attempts { Stage::Booked } else { self.keep(core, Stage::LineUp) }
    }

    /// A plain ask that is ahead of it has first call on what comes free, unless one behind it could take
    /// some now.
    fn may_book(&self, core: &Core, want: &Want) -> bool {
        let partition = want.partition();
        let is_passed = || {
            core.order().waiting(partition) & core.nodes().pool(partition).open_classes() != 0
                || self
                    .wants
                    .values()
                    .any(|it| it.total.fits_in(self.map.free()) && it.gang.id() != want.gang.id())
        };
        !is_resting(&want.gang, core.cx().now())
            && self.setbacks.unbookable.get(&want.gang.id()) != Some(&self.map.version())
            && (ask_ahead_of(core, want, u64::MAX).is_none() || is_passed())
    }

    fn backfill(&mut self, core: &Core, id: AskId) -> Stage {
        let (want, booking) =
            (&self.wants[&id], self.desks[..][self.review.partition].booking.as_ref());
        let Some(booking) = booking.filter(|_| self.may_try(id)) else { return Stage::Turn };
        let is_awaited = || booking.awaited_apps(&self.map).contains(&want.gang.app);
        let way = if want.ends_by(core.cx().now(), booking.start) || is_awaited() {
            Way::Before(booking)
        } else {
            Way::Beside(booking)
        };
        let scene = Scene { core, map: &self.map, want };
        match self.review.bounds.may_fit(scene, way).then(|| starting::place(scene, way)).flatten()
        {
            Some(placed) => _ = self.attempt(core, id, placed, true),
            None => self.review.is_in_the_way |= matches!(way, Way::Beside(_)),
        }
        Stage::Turn
    }

    fn may_try(&self, id: AskId) -> bool {
        Some(id) != self.review.under_way && self.setbacks.attempts.get(&id) < Some(&MOST_ATTEMPTS)
    }

    /// Tells whether it could be made. One across shards cannot while another is undecided.
    fn attempt(&mut self, core: &Core, id: AskId, placed: Vec<Placed>, is_backfill: bool) -> bool {
        let (cx, Want { gang, round, .. }) = (core.cx(), &self.wants[&id]);
        let node = self.map.get(placed[0].node, gang.partition);
        let domain = gang.required.zip(node).and_then(|(level, node)| node.site.domain(level));
        let attempt = Attempt::new(gang.clone(), (*round, cx.id()), placed, domain, is_backfill);
        if attempt.shards != cx.id().bit() {
            if cx.shared().gang_board().open_attempt().is_some() {
                return false;
            }
            self.review.under_way = Some(id);
        }
        *self.setbacks.attempts.entry(id).or_default() += 1;
        self.actions.push_back(Action::Attempt(Box::new(attempt)));
        self.note_grant();
        true
    }

    fn note_attempt(&mut self, core: &Core) {
        let open =
            (core.cx().others() != 0).then(|| core.cx().shared().gang_board().open_attempt());
        self.review.under_way = open.flatten().map(|it| it.gang.id());
    }

    /// Another shard may have decided an attempt, and not told yet.
    fn follow_round(&mut self, core: &Core, gang: &Arc<Gang>) {
        if self.wants.get(&gang.id()).is_none_or(|it| it.round != gang.peek(|state| state.round)) {
            self.follow_gang(core, gang);
        }
    }

    fn lend(&mut self, core: &Core) -> Stage {
        let booking = self.booking().filter(|_| core.requests().has_contenders());
        match booking.and_then(|it| next_loan(core, &self.map, it, &it.awaited_apps(&self.map))) {
            Some((ask, node)) => self.serve(core, Action::Lend(ask, node), Stage::Lend),
            None => Stage::Close,
        }
    }

    fn close(&mut self, core: &Core) -> Stage {
        let now = core.cx().now();
        let is_in_the_way = self.review.is_in_the_way || core.requests().has_contenders();
        let has_granted_alone = core.cx().others() == 0;
        let Desk { booking, made_for, patience, lapses_at, .. } = self.desk();
        *lapses_at = None;
        if let Some((booking, (booked, _))) = booking.as_mut().zip(made_for.as_ref()) {
            if has_granted_alone {
                booking.forget_changes();
            }
            if !is_in_the_way || booked.eviction.is_some() {
                *patience = Patience::default();
            } else if let Some(start) = booking.start.filter(|&it| it > now) {
                // From then on it may be waiting for a container that overruns.
                (*patience, *lapses_at) = (Patience::default(), Some(start));
            } else {
                *lapses_at = patience.renew(&booking.gang, booking.gap(), now);
                if lapses_at.is_none() {
                    let booked = booked.clone();
                    return self.unbook(core, &booked);
                }
            }
        }
        self.keep(core, Stage::Done)
    }

    /// Has the core keep from plain asks what is booked and held now. Until one waits, it need not.
    fn keep(&mut self, core: &Core, next: Stage) -> Stage {
        let (partition, is_needed) = (self.review.partition, core.requests().has_contenders());
        let desk = &mut self.desks[..][partition];
        let booked = desk.booking.as_ref().and_then(|it| self.wants.get(&it.gang.id()));
        let withheld = if is_needed {
            self.quotas.withheld(core, partition, &self.wants, booked)
        } else {
            Vec::new()
        };
        if withheld != desk.withheld {
            desk.withheld.clone_from(&withheld);
            self.actions.push_back(Action::Withhold(partition, withheld));
        }
        match &mut desk.booking {
            Some(booking) if booking.is_news && (is_needed || desk.keeps) => {
                let earlier = desk.interrupted.iter().flat_map(|it| &it.spots);
                let earlier = earlier.filter(|it| booking.kept_on(it.node).is_none());
                let own = booking.spots.iter().chain(earlier).filter_map(|it| {
                    let node = core
                        .nodes()
                        .pool(partition)
                        .find(it.node)
                        .filter(|&it| !core.nodes()[it].is_draining())?;
                    Some((node, it.kept.clone()))
                });
                let mut kept: Vec<_> = own.collect();
                kept.sort_unstable_by_key(|it| it.0);
                (booking.is_news, desk.keeps) = (false, true);
                self.actions.push_back(Action::Keep(partition, kept));
            }
            None if std::mem::take(&mut desk.keeps) => {
                self.actions.push_back(Action::Keep(partition, Vec::new()))
            }
            _ => {}
        }
        next
    }
}

//! Gangs: starting each whole in its turn, booking the first that does not fit, backfilling around it,
//! and preempting for it.
//!
//! Every shard plans on a map of all nodes, and any may start any gang. None leads, so none is waited for.

mod booking;
mod lending;
mod lines;
mod losses;
mod map;
mod patience;
mod preemption;
mod quota;
mod review;
mod starting;
mod want;

use std::collections::{BTreeMap, VecDeque};

use losses::Losses;
use map::Map;
use preemption::Preemption;
use quota::{Quotas, Wants};
use review::{Desk, Review};
use want::Want;

use crate::core::{Action, Core, News, NodeIndex};
use crate::model::{AskId, NodeSlot, Partition, Time};
use crate::shared::{Gang, PATIENCE};
use crate::sync::Arc;

/// What is left to do in a pass.
enum Step {
    /// Warns, kills or spares the victims of the partition's booked gang.
    Evict(Partition),
    /// Starts gangs, and books one.
    Review(Partition),
    /// Looks for a gang that is owed room, and victims that will make it.
    Preempt,
    End,
}

/// What has been tried in vain for a waiting gang.
#[derive(Default)]
struct Setbacks {
    /// How many attempts this shard has made since anything happened that could help.
    attempts: BTreeMap<AskId, u32>,
    /// How many containers had been released then.
    released: u64,
    /// The map's version at which each could not be booked.
    unbookable: BTreeMap<AskId, u64>,
}

#[derive(Default)]
pub(crate) struct GangPlanner {
    map: Map,
    wants: Wants,
    /// Those that have come since the last review.
    arrivals: Vec<AskId>,
    setbacks: Setbacks,
    /// By partition.
    desks: Vec<Desk>,
    quotas: Quotas,
    losses: Losses,
    preemption: Preemption,
    /// The next is last.
    steps: Vec<Step>,
    review: Review,
    actions: VecDeque<Action>,
    /// Whether anything has changed since the last review.
    is_stale: bool,
    alarm: Option<Time>,
    awaits_nodes_until: Option<Time>,
}

impl GangPlanner {
    #[inline]
    pub(crate) fn note_news(&mut self) {
        self.is_stale = true;
    }

    /// After a change of the queues or the apps, which may have lifted a limit.
    #[inline]
    pub(crate) fn note_new_terms(&mut self) {
        if !self.desks.is_empty() {
            self.setbacks.attempts.clear();
        }
    }

    /// After a reload has added labels. The core has dropped what it kept, and tells of each gang again.
    pub(crate) fn start_afresh(&mut self, core: &Core) {
        if !self.desks.is_empty() {
            let Self { map, losses, preemption, .. } = std::mem::take(self);
            let desks = core.cx().partitions().all().map(|_| Desk::default()).collect();
            *self = Self { map, losses, preemption, desks, ..Self::default() };
        }
    }

    /// Whether it has anything to plan, or to undo.
    #[inline]
    pub(crate) fn is_watching(&self) -> bool {
        let is_idle = || {
            self.wants.is_empty()
                && self.losses.is_empty()
                && self.quotas.is_empty()
                && self.preemption.is_idle()
                && self.desks.iter().all(Desk::is_idle)
        };
        !(self.desks.is_empty() || is_idle())
    }

    #[inline]
    pub(crate) fn has_work(&self) -> bool {
        self.is_stale && self.is_watching()
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Time> {
        self.alarm
    }

    /// Any shard may have to preempt a gang for a plain ask, and then needs every other's nodes.
    pub(crate) fn needs_nodes(&self, core: &Core) -> bool {
        let cx = core.cx();
        self.is_watching()
            || (cx.others() != 0 && cx.config().preempts() && core.gangs().has_any())
            || is_booked(core)
    }

    pub(crate) fn follow_news(&mut self, core: &Core, news: News) {
        if self.desks.is_empty() {
            self.desks = core.cx().partitions().all().map(|_| Desk::default()).collect();
        }
        news.changed.iter().for_each(|gang| self.follow_gang(core, gang));
        for gang in news.ended.iter().filter(|gang| gang.notes.note_end()) {
            let length = gang.peek(|state| state.started_at).map(|it| core.cx().now().since(it));
            length.inspect(|&it| core.cx().shared().gang_board().lengths.record(gang.user, it));
        }
        self.is_stale |= self.preemption.note_starved(news.starved);
    }

    fn follow_gang(&mut self, core: &Core, gang: &Arc<Gang>) {
        let id = gang.id();
        if let Some(want) = Want::of(core, gang) {
            let old = self.wants.insert(id, want);
            self.arrivals.extend(old.is_none().then_some(id));
            self.is_stale |= self.steps.is_empty() || old.is_none();
        } else if self.wants.remove(&id).is_some() {
            self.setbacks.attempts.remove(&id);
            self.setbacks.unbookable.remove(&id);
            self.is_stale |= self.steps.is_empty();
        }
        self.is_stale |= self.losses.follow(core, gang);
    }

    /// Takes the changes of this shard's `nodes` and, between reviews, those of the others' nodes.
    pub(crate) fn follow_nodes(&mut self, core: &Core, nodes: &[NodeIndex]) {
        let (cx, board, mut changed) = (core.cx(), core.cx().shared().gang_board(), Vec::new());
        // First, since a node that has joined here may have the slot of one that has gone.
        if self.steps.is_empty() {
            board.take_changed_nodes(cx.id(), &mut changed);
            changed
                .iter()
                .for_each(|&slot| self.map.set(NodeSlot(slot), board.node(NodeSlot(slot))));
        }
        let first_own = changed.len();
        for state in nodes.iter().filter_map(|&node| self.map.refresh(core, node)) {
            changed.push(state.site.node.slot().0);
            if cx.others() != 0 {
                board.publish_node(state.site.node.slot(), Some(state));
            }
        }
        if cx.others() != 0 && first_own < changed.len() {
            cx.shared().tell_of_nodes(cx.others(), &changed[first_own..]);
        }
        if cx.others() != 0 {
            cx.shared().note_published(cx.id());
        }
        for booking in self.desks.iter_mut().filter_map(|desk| desk.booking.as_mut()) {
            changed.iter().for_each(|&slot| booking.note_change(&self.map, NodeSlot(slot)));
        }
        self.is_stale |= self.steps.is_empty() && !changed.is_empty();
    }

    /// Tells whether a review has begun.
    pub(crate) fn begin(&mut self, core: &Core) -> bool {
        let (cx, shared) = (core.cx(), core.cx().shared());
        let is_due =
            std::mem::take(&mut self.is_stale) || self.alarm.is_some_and(|it| it <= cx.now());
        if !is_due || !(self.is_watching() || is_booked(core)) {
            self.alarm = self.alarm.filter(|_| !is_due);
            return false;
        }
        self.alarm = self.await_nodes(core);
        if self.alarm.is_some() {
            return false;
        }
        self.map.set_unusable(unusable(core));
        let released =
            core.usage().released() + shared.released_by(cx.others()) + self.map.version();
        if released != std::mem::replace(&mut self.setbacks.released, released) {
            self.setbacks.attempts.clear();
        }
        self.quotas.begin_review(core, &self.wants);
        self.actions
            .extend(self.losses.take_broken(core, &self.map).into_iter().map(Action::Break));
        self.steps.extend([Step::End, Step::Preempt]);
        self.steps
            .extend(cx.partitions().all().rev().flat_map(|it| [Step::Review(it), Step::Evict(it)]));
        true
    }

    /// Until when it waits for other shards to publish their nodes, without which it would choose
    /// blindly. Each does once it hears of a waiting gang.
    fn await_nodes(&mut self, core: &Core) -> Option<Time> {
        let (cx, shared) = (core.cx(), core.cx().shared());
        let late = shared.gang_board().unpublished() & cx.others() & !unusable(core);
        let until = self.awaits_nodes_until.take().unwrap_or(cx.now() + PATIENCE);
        // Plain asks would take the room meanwhile.
        if late == 0 || self.wants.is_empty() || core.requests().has_contenders() {
            return None;
        } else if until <= cx.now() {
            shared.note_silence(late);
            return None;
        }
        self.awaits_nodes_until = Some(until);
        Some(until)
    }

    /// The order must be up to date, and the planner told of all that its last action changed.
    pub(crate) fn next(&mut self, core: &Core) -> Option<Action> {
        loop {
            if let Some(action) = self.actions.pop_front() {
                return Some(action);
            } else if self.go_on_with_review(core) {
                continue;
            }
            match self.steps.pop()? {
                Step::Evict(partition) => {
                    self.actions.extend(self.preemption.follow(core, &self.map, partition))
                }
                Step::Review(partition) => self.review.begin(partition),
                Step::Preempt => {
                    let partition = self.preemption.start(core, &self.map, &self.wants);
                    self.steps.extend(
                        partition.into_iter().flat_map(|it| [Step::Review(it), Step::Evict(it)]),
                    );
                }
                Step::End => self.end(core),
            }
        }
    }

    fn end(&mut self, core: &Core) {
        self.arrivals.clear();
        let (of_quotas, has_let_go) = self.quotas.end_review(core, &self.wants);
        self.is_stale |= has_let_go;
        let of_bookings = self.desks.iter().filter_map(|desk| desk.lapses_at);
        let others = [of_quotas, self.losses.deadline(), self.preemption.deadline()];
        self.alarm =
            of_bookings.chain(others.into_iter().flatten()).filter(|&it| it != Time::NEVER).min();
    }
}

/// The other shards that are dead or do not answer.
fn unusable(core: &Core) -> u64 {
    let shared = core.cx().shared();
    (shared.dead_shards() | shared.gang_board().silent()) & core.cx().others()
}

/// Another shard may have booked a gang that this one has yet to see.
fn is_booked(core: &Core) -> bool {
    let cx = core.cx();
    cx.others() != 0
        && cx.partitions().all().any(|it| cx.shared().gang_board().booked(it).is_some())
}

//! The user limits of capacity leaves, which move with usage and with who wants containers.
//!
//! The users whom a limit holds are kept in the order of what they hold, so a review looks only at
//! those whom it lets in. It is put off while the partition has no room: the last grant can lift a
//! limit that the next release lowers again, and many users would be let in only to be refused.

use std::collections::BTreeSet;

use super::active_users::ActiveSums;
use super::{Bound, Context, Inputs, Limits};
use crate::collections::{Dense, Marks, Table};
use crate::model::{AppIndex, Partition, QueueIndex, Resources};
use crate::rules::user_limit::UserLimit;

/// Each step at least halves what is left to lose, unless one user may have more than half of the leaf.
const MOST_STEPS: usize = 64;

/// The bits of the user's weight, the level of their usage when they were last refused, and who.
type Blocked = (u64, [u64; 2], QueueIndex);

#[derive(Default)]
pub(super) struct Users {
    /// Whether any user has had a limit that moves.
    are_followed: bool,
    /// How many users are held by their limit.
    blocked: u32,
    /// By leaf, those of them whose limit moves.
    blocked_in: Dense<QueueIndex, BTreeSet<Blocked>>,
    entries: Table<QueueIndex, Blocked>,
    active: ActiveSums,
    /// The leaves in which something has changed that a review must see.
    touched: Marks<QueueIndex>,
    /// By partition, the leaves whose review is put off, and a bit for each that has any.
    put_off: Vec<Marks<QueueIndex>>,
    with_put_off: u64,
}

impl Limits {
    #[inline]
    pub(in crate::core) fn blocks_a_user(&self) -> bool {
        self.users.blocked > 0
    }

    pub(crate) fn is_blocked(&self, user: QueueIndex) -> bool {
        self.all[Bound::User.of(user)].is_awaited
    }

    pub(in crate::core) fn user_limit_of(&self, inputs: Inputs<'_>, user: QueueIndex) -> Resources {
        self.user_limit_with(inputs, user, &Resources::ZERO)
    }

    /// As it would be if the user, who is active, held `more`.
    pub(super) fn user_limit_with(
        &self,
        inputs: Inputs<'_>,
        user: QueueIndex,
        more: &Resources,
    ) -> Resources {
        let cx = inputs.cx;
        if !self.users.are_followed {
            return self.all[Bound::User.of(user)].max.clone();
        }
        self.user_limit_in(inputs, cx.parent_of(user), [more, &Resources::ZERO])
            .of(cx.user_weight(user), &cx.measure(user))
    }

    /// What an active user who would hold `used` must lose to be within their limit, which falls as they do.
    /// `gone` is what the leaf has lost from its present figure already.
    pub(in crate::core) fn excess_of_user(
        &self,
        inputs: Inputs<'_>,
        user: QueueIndex,
        used: &Resources,
        gone: &Resources,
    ) -> Resources {
        let (cx, limit, mut excess) = (inputs.cx, &self.all[Bound::User.of(user)], Resources::ZERO);
        let measure = cx.measure(user);
        for _ in 0..MOST_STEPS {
            let max = match limit.moves {
                true => self
                    .user_limit_in(
                        inputs,
                        cx.parent_of(user),
                        [&Resources::ZERO, &gone.plus(&excess)],
                    )
                    .of(cx.user_weight(user), &measure),
                false => limit.max.clone(),
            };
            let left = used.less(&excess);
            if measure.compare(&left, &max).is_le() {
                break;
            }
            excess.add(&measure.excess(&left, &max));
        }
        excess
    }

    /// As it would be if an active user held `more`, and `less`.
    fn user_limit_in(
        &self,
        inputs: Inputs<'_>,
        leaf: QueueIndex,
        [more, less]: [&Resources; 2],
    ) -> UserLimit {
        let (cx, mut sums) = (inputs.cx, self.users.active.of(inputs, leaf));
        sums.active.grow(more);
        sums.active.shrink(less);
        let usage = inputs.order.usage_of_queue(leaf).plus(&sums.unpublished).plus(more).less(less);
        let (terms, measure) = (cx.user_terms(leaf), cx.measure(leaf));
        UserLimit::new(terms, cx.allotment(leaf), &usage, &sums.active, &measure)
    }

    /// For a user who is new, or whose terms are. Their limit must not be awaited.
    pub(super) fn set_user(&mut self, cx: &Context, user: QueueIndex) {
        let (leaf, measure) = (cx.parent_of(user), cx.measure(user));
        let (terms, allotment) = (cx.user_terms(leaf), cx.allotment(leaf));
        let (fixed, weight) =
            (UserLimit::if_fixed(terms, allotment, &measure), cx.user_weight(user));
        self.users.are_followed |= fixed.is_none();
        let binding =
            fixed.or_else(|| UserLimit::if_only_capped(terms, allotment, weight, &measure));
        let limit = &mut self.all[Bound::User.of(user)];
        limit.moves = binding.is_none();
        if let Some(binding) = binding {
            limit.max = binding.of(weight, &measure);
        }
        self.users.active.set_user(leaf, user);
        if self.users.are_followed {
            self.users.touched.mark(leaf);
        }
    }

    pub(super) fn remove_user(&mut self, cx: &Context, user: QueueIndex) {
        self.users.active.remove_user(cx.parent_of(user), user);
    }

    pub(super) fn block(&mut self, cx: &Context, user: QueueIndex) {
        self.users.blocked += 1;
        if self.all[Bound::User.of(user)].moves {
            self.file_blocked(cx, user);
            // What stops this user may have let another in, and be unpublished yet.
            if cx.others() != 0 {
                self.users.touched.mark(cx.parent_of(user));
            }
        }
    }

    pub(super) fn unblock(&mut self, cx: &Context, user: QueueIndex) {
        self.users.blocked -= 1;
        if let Some(entry) = self.users.entries.remove(user) {
            self.users.blocked_in[cx.parent_of(user)].remove(&entry);
        }
    }

    /// Whatever lowers a user's usage also unblocks them, so the level is never too high.
    fn file_blocked(&mut self, cx: &Context, user: QueueIndex) {
        let level = cx.measure(user).level(&self.all[Bound::User.of(user)].counted(cx));
        let entry = (cx.user_weight(user).to_bits(), level, user);
        self.users.blocked_in.at(cx.parent_of(user)).insert(entry);
        self.users.entries.insert(user, entry);
    }

    /// For an app whose usage or wants have changed.
    #[inline]
    pub(in crate::core) fn touch_users(&mut self, cx: &Context, app: AppIndex) {
        if self.users.are_followed {
            self.touch_user(cx, cx.home_of(app));
        }
    }

    #[inline(never)]
    fn touch_user(&mut self, cx: &Context, user: QueueIndex) {
        let leaf = cx.parent_of(user);
        if self.users.active.note_change(leaf, user) || self.first_blocked(leaf, 0).is_some() {
            self.users.touched.mark(leaf);
        }
    }

    /// Of those whose weight has at least these bits.
    fn first_blocked(&self, leaf: QueueIndex, weight: u64) -> Option<Blocked> {
        let blocked = self.users.blocked_in.get(leaf).filter(|it| !it.is_empty())?;
        blocked.range((weight, [0; 2], QueueIndex(0))..).next().copied()
    }

    /// Whether `review_users` or `next_eased` has anything to do.
    #[inline(always)]
    pub(in crate::core) fn needs_review(&self) -> bool {
        !(self.users.touched.is_empty() & self.eased.is_empty()) | self.has_put_off()
    }

    /// Lets in the blocked users whose limit has risen to what they hold.
    pub(in crate::core) fn review_users(&mut self, inputs: Inputs<'_>, served: Partition) {
        let cx = inputs.cx;
        // Preemption asks who is blocked on a full cluster too.
        let is_due =
            |it| inputs.nodes.pool(it).open_classes() != 0 || cx.config().preemption.is_some();
        let mut touched = std::mem::take(&mut self.users.touched);
        for leaf in touched.drain().filter(|&it| cx.has_leaf(it)) {
            self.settle_users(inputs, leaf);
            let partition = cx.partitions().of_queue(leaf);
            if is_due(partition) {
                self.review_leaf(inputs, leaf);
            } else if self.first_blocked(leaf, 0).is_some() {
                self.users.put_off.resize_with(cx.registry().cluster.len(), Marks::default);
                self.users.put_off[usize::from(partition.0)].mark(leaf);
                self.users.with_put_off |= 1 << partition.0;
            }
        }
        self.users.touched = touched;
        if is_due(served) {
            self.review_put_off(inputs, served);
        }
    }

    #[inline(always)]
    pub(in crate::core) fn has_put_off(&self) -> bool {
        self.users.with_put_off != 0
    }

    pub(in crate::core) fn review_put_off(&mut self, inputs: Inputs<'_>, partition: Partition) {
        if self.users.with_put_off >> partition.0 & 1 == 1 {
            self.users.with_put_off ^= 1 << partition.0;
            let mut leaves = std::mem::take(&mut self.users.put_off[usize::from(partition.0)]);
            leaves.drain().for_each(|leaf| self.review_leaf(inputs, leaf));
            self.users.put_off[usize::from(partition.0)] = leaves;
        }
    }

    pub(super) fn settle_users(&mut self, inputs: Inputs<'_>, leaf: QueueIndex) {
        self.users.active.settle(inputs, leaf);
    }

    fn review_leaf(&mut self, inputs: Inputs<'_>, leaf: QueueIndex) {
        let (cx, mut next) = (inputs.cx, self.first_blocked(leaf, 0));
        let Some(common) = next.map(|_| self.user_limit_in(inputs, leaf, [&Resources::ZERO; 2]))
        else {
            return;
        };
        while let Some(first @ (weight, ..)) = next {
            let (measure, blocked) = (cx.measure(leaf), &self.users.blocked_in[leaf]);
            let max = common.of(f64::from_bits(weight), &measure);
            let last = (weight, measure.level(&max), QueueIndex::NONE);
            let within = (first <= last).then(|| blocked.range(first..=last)).into_iter().flatten();
            for user in within.map(|it| it.2).collect::<Vec<_>>() {
                let used = self.used_under(cx, &self.all[Bound::User.of(user)]);
                // By the figure that refuses a grant, or a user could be let in and refused without end.
                if measure.compare(&used, &max).is_le() {
                    self.stop_awaiting(cx, Bound::User.of(user));
                }
            }
            next = self.first_blocked(leaf, weight + 1);
        }
    }
}

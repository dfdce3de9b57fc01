//! What the active users of each capacity leaf hold together, kept up as single users change.

use super::Inputs;
use crate::collections::{Dense, Table};
use crate::model::{QueueIndex, ResourceType, Resources};
use crate::rules::user_limit::ActiveUsers;

/// So many users are all read afresh, which shows what other shards have yet to publish of them.
const FEW: usize = 8;

/// What one active user adds.
struct Part {
    weight: f64,
    usage: Resources,
    dominant: ResourceType,
    /// The part of that which the leaf's own usage lacks.
    unpublished: Resources,
}

#[derive(Clone, Default)]
pub(super) struct Sums {
    pub(super) active: ActiveUsers,
    pub(super) unpublished: Resources,
}

#[derive(Default)]
struct User {
    counted: Option<Part>,
    /// Its position in its leaf's `changed`.
    changed_at: Option<usize>,
}

#[derive(Default)]
struct Leaf {
    sums: Sums,
    /// The users whose parts in `sums` are out of date.
    changed: Vec<QueueIndex>,
}

#[derive(Default)]
pub(super) struct ActiveSums {
    users: Table<QueueIndex, User>,
    leaves: Dense<QueueIndex, Leaf>,
}

/// None for a user who wants nothing.
fn part_of(Inputs { cx, order, requests, .. }: Inputs<'_>, user: QueueIndex) -> Option<Part> {
    requests.has_active_apps(user).then(|| {
        // The limit rises with usage, so by the published figures alone users would be stopped
        // for the very containers that other shards have just given them. It is never less
        // than those figures, because only a change in them brings a review.
        let mut usage = order.usage_of_queue(user).clone();
        if cx.others() != 0 {
            usage.combine(&cx.state_of(user).quota.used(), u64::max);
        }
        let unpublished = usage.less(order.usage_of_queue(user));
        Part {
            weight: cx.user_weight(user),
            dominant: cx.measure(user).dominant(&usage),
            usage,
            unpublished,
        }
    })
}

impl Sums {
    fn replace(&mut self, old: Option<&Part>, new: Option<&Part>) {
        if let Some(part) = new {
            self.active.add(part.weight, &part.usage, part.dominant);
            self.unpublished.add(&part.unpublished);
        }
        if let Some(part) = old {
            self.active.remove(part.weight, &part.usage, part.dominant);
            self.unpublished.subtract(&part.unpublished);
        }
    }
}

impl ActiveSums {
    /// Tells whether it is the first change since the leaf was settled.
    #[inline]
    pub(super) fn note_change(&mut self, leaf: QueueIndex, user: QueueIndex) -> bool {
        let entry = &mut self.users[user];
        entry.changed_at.is_none() && {
            let changed = &mut self.leaves.at(leaf).changed;
            entry.changed_at = Some(changed.len());
            changed.push(user);
            changed.len() == 1
        }
    }

    /// For a user who is new, or whose terms are.
    pub(super) fn set_user(&mut self, leaf: QueueIndex, user: QueueIndex) {
        if self.users.get(user).is_none() {
            self.users.insert(user, User::default());
        }
        self.note_change(leaf, user);
    }

    pub(super) fn remove_user(&mut self, leaf: QueueIndex, user: QueueIndex) {
        let Some(gone) = self.users.remove(user) else { return };
        let Leaf { sums, changed } = &mut self.leaves[leaf];
        sums.replace(gone.counted.as_ref(), None);
        if let Some(at) = gone.changed_at {
            changed.swap_remove(at);
            changed.get(at).inspect(|&&moved| self.users[moved].changed_at = Some(at));
        }
    }

    /// Takes the changes into the leaf's sums, so that `of` need not.
    pub(super) fn settle(&mut self, inputs: Inputs<'_>, leaf: QueueIndex) {
        if inputs.order.users_of(leaf).len() > FEW {
            let Leaf { sums, changed } = &mut self.leaves[leaf];
            for user in changed.drain(..) {
                let new = User { counted: part_of(inputs, user), changed_at: None };
                sums.replace(self.users[user].counted.as_ref(), new.counted.as_ref());
                self.users[user] = new;
            }
        }
    }

    pub(super) fn of(&self, inputs: Inputs<'_>, leaf: QueueIndex) -> Sums {
        let (users, mut sums) = (inputs.order.users_of(leaf), Sums::default());
        if users.len() <= FEW {
            users.iter().for_each(|&user| sums.replace(None, part_of(inputs, user).as_ref()));
            return sums;
        }
        sums.clone_from(&self.leaves[leaf].sums);
        for &user in &self.leaves[leaf].changed {
            sums.replace(self.users[user].counted.as_ref(), part_of(inputs, user).as_ref());
        }
        sums
    }
}

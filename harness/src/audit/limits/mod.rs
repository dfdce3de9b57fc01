//! The limits as amounts, under each configuration and each size that the cluster has had since
//! the engine was last at rest.

mod lower_bounds;
mod shares;

use std::sync::Arc;

use allotter::Calculator;

use super::amounts::{Amounts, CPU, Types};
use super::books::{Books, Holder};
use super::rules::ancestors;
use super::turns::Moment;
use super::{Cap, QueueRules, Rules};
use crate::queue_path::full_path;

const UNLIMITED: i128 = i128::MAX;
/// Keeps a product that is a whole number on paper from being rounded away from it.
const NOISE: f64 = 1e-6;

pub(super) struct Limits {
    pub(super) books: Books,
    types: Types,
    /// Each with the number of the change that brought it.
    versions: Vec<(u64, Rules)>,
    /// By partition: its size at the last rest, and all that it has been told to gain.
    gained: Vec<Amounts>,
    /// After each shrink, what each partition had lost in all. The first is nothing.
    lost: Vec<Vec<Amounts>>,
    /// Counts the reloads and the changes of size.
    revision: u64,
    revision_at_rest: u64,
}

impl Limits {
    pub(super) fn new(rules: Rules, types: &Types) -> Self {
        let nothing = vec![types.zero(); rules.labels + 1];
        Self {
            books: Books::default(),
            types: types.clone(),
            versions: vec![(0, rules)],
            gained: nothing.clone(),
            lost: vec![nothing],
            revision: 0,
            revision_at_rest: 0,
        }
    }

    pub(super) fn rules(&self) -> &Rules {
        &self.versions[self.versions.len() - 1].1
    }

    pub(super) fn may_lend(&self) -> bool {
        self.versions.iter().any(|(_, rules)| !rules.never_lends)
    }

    /// Under any configuration since the last rest.
    pub(super) fn may_be_lent(&self, partition: usize) -> bool {
        self.versions.iter().any(|(_, rules)| rules.lent.contains(&partition))
    }

    /// Before any app is submitted.
    pub(super) fn declare(&mut self, path: &str, rules: QueueRules) {
        self.versions[0].1.queues.insert(full_path(path), Arc::new(rules));
    }

    pub(super) fn reload(&mut self, change: u64, rules: Rules) {
        for book in self.books.iter_mut() {
            book.rules.extend(rules_of(&book.holder, &rules));
        }
        self.versions.push((change, rules));
        self.revision += 1;
    }

    pub(super) fn grow(&mut self, partition: usize, size: &Amounts) {
        self.gained[partition].add(size);
        self.revision += 1;
    }

    pub(super) fn shrink(&mut self, partition: usize, size: &Amounts) {
        // With no queue declared, nothing reads the history and no rest need come to clear it.
        if !self.rules().queues.is_empty() {
            self.lost.push(self.lost[self.shrinks()].clone());
        }
        let newest = self.shrinks();
        self.lost[newest][partition].add(size);
        self.revision += 1;
    }

    /// For a node that is leaving: one shard can go by its loss before another has told of it.
    pub(super) fn unsettle(&mut self) {
        self.revision += 1;
    }

    pub(super) fn shrinks(&self) -> usize {
        self.lost.len() - 1
    }

    /// Forgets the books and all that is no longer in force. `cluster` is by partition.
    pub(super) fn rest(&mut self, cluster: Vec<Amounts>) {
        self.books = Books::default();
        self.versions.drain(..self.versions.len() - 1);
        self.lost.truncate(1);
        self.gained = cluster;
        self.revision_at_rest = self.revision;
    }

    /// Names the present limits, unless they may have changed since the last rest.
    pub(super) fn steady_revision(&self) -> Option<u64> {
        (self.revision == self.revision_at_rest).then_some(self.revision)
    }

    /// An app's book in each partition. With no queue declared there are none, and no cost.
    pub(super) fn books_for(&mut self, leaf: &str, user: &str) -> Vec<usize> {
        if self.rules().queues.is_empty() {
            return Vec::new();
        }
        let leaf = full_path(leaf);
        let mut holders: Vec<_> = ancestors(&leaf).map(|it| Holder::Parent(it.into())).collect();
        holders.reverse();
        holders.push(Holder::Leaf(leaf));
        holders.extend(self.rules().capacity.as_ref().map(|_| Holder::User(user.into())));
        self.open_books(&holders)
    }

    /// The last book of this line of holders, in each partition.
    pub(super) fn open_books(&mut self, from_the_root: &[Holder]) -> Vec<usize> {
        let rules =
            |holder: &Holder| self.versions.iter().flat_map(|it| rules_of(holder, &it.1)).collect();
        let open = |partition| {
            from_the_root.iter().fold(None, |parent, holder| {
                Some(self.books.open((parent, partition, holder.clone()), &self.types, rules))
            })
        };
        (0..self.gained.len()).filter_map(open).collect()
    }

    pub(super) fn cluster(&self, partition: usize, kind: usize) -> i128 {
        self.cluster_after(self.shrinks(), partition, kind)
    }

    fn cluster_after(&self, shrinks: usize, partition: usize, kind: usize) -> i128 {
        self.gained[partition][kind] - self.lost[shrinks][partition][kind]
    }

    /// A queue's maximum under the newest configuration and size.
    #[inline]
    pub(super) fn ceiling(&mut self, book: usize) -> &Amounts {
        if self.books[book].ceiling.as_ref().is_none_or(|it| it.0 != self.revision) {
            let newest = Moment { changes: u64::MAX, shrinks: self.shrinks() };
            let ceiling = self.types.each(|kind| self.highest_ceiling(book, newest, kind));
            self.books[book].ceiling = Some((self.revision, ceiling));
        }
        &self.books[book].ceiling.as_ref().expect("it was just set").1
    }

    /// The most that a queue's maximum can have been from `since` on.
    pub(super) fn highest_ceiling(&self, book: usize, since: Moment, kind: usize) -> i128 {
        let first = self.versions.iter().rposition(|it| it.0 <= since.changes).unwrap_or(0);
        let cluster = self.cluster_after(since.shrinks, self.books[book].partition, kind);
        let ceilings =
            (first..self.versions.len()).map(|it| self.ceiling_under(it, book, cluster, kind));
        ceilings.max().unwrap_or(UNLIMITED)
    }

    fn ceiling_under(&self, version: usize, book: usize, cluster: i128, kind: usize) -> i128 {
        let (entry, of) = (&self.books[book], self.types.kind(kind));
        let Some(rules) = entry.rules.get(version) else { return UNLIMITED };
        let Some((_, unit)) = &self.rules().capacity else {
            return self.cap(version, book, cluster, kind).max(rules.min_in(entry.partition, of));
        };
        let mut caps = rules.maxima.get(entry.partition).into_iter().flatten();
        if rules.barred.contains(&entry.partition) {
            0
        } else if caps.any(|&(_, cap)| cap != Cap::Percent(100)) {
            let most = self.inherited_maximum(version, book, cluster, kind);
            most - most % i128::from(unit.get(of).max(1))
        } else {
            UNLIMITED
        }
    }

    /// The queue's own bound, where 100% is `whole`.
    fn cap(&self, version: usize, book: usize, whole: i128, kind: usize) -> i128 {
        let book = &self.books[book];
        let mut caps = book.rules[version].maxima.get(book.partition).into_iter().flatten();
        match caps.find(|&&(of, _)| of == self.types.kind(kind)) {
            Some(&(_, Cap::Amount(amount))) => amount.into(),
            Some(&(_, Cap::Percent(percent))) => whole * i128::from(percent) / 100,
            None => UNLIMITED,
        }
    }

    fn inherited_maximum(&self, version: usize, book: usize, cluster: i128, kind: usize) -> i128 {
        let parent = self.books[book].parent;
        let above = parent.map_or(cluster, |it| self.inherited_maximum(version, it, cluster, kind));
        self.cap(version, book, above, kind).min(above)
    }

    /// The largest part of its partition that `amount` is in any type, as capacity queues compare.
    pub(super) fn share(&self, partition: usize, amount: impl Fn(usize) -> i128) -> f64 {
        let present = (0..self.types.enforced).filter(|&kind| self.cluster(partition, kind) > 0);
        let share = |kind| amount(kind) as f64 / self.cluster(partition, kind) as f64;
        present.map(share).fold(0.0, f64::max)
    }

    fn share_of(&self, partition: usize, size: &allotter::Resources) -> f64 {
        self.share(partition, |kind| size.get(self.types.kind(kind)).into())
    }

    fn unit_share(&self, partition: usize) -> f64 {
        self.rules().capacity.as_ref().map_or(0.0, |(_, unit)| self.share_of(partition, unit))
    }

    /// Queues that are created on demand can only lower it, so they are left out.
    fn guaranteed_share(&self, leaf: usize) -> f64 {
        let guarantee = |kind| (self.guarantee(leaf, kind, false) + NOISE) as i128;
        let book = &self.books[leaf];
        *book.guaranteed_share.get_or_init(|| self.share(book.partition, guarantee))
    }

    /// The share beyond which a user gets nothing more of a capacity leaf, however few compete.
    /// This and the next two are for steady limits.
    pub(super) fn most_for_user(&self, leaf: usize, user: &str) -> Option<f64> {
        let (book, unit) = (&self.books[leaf], self.unit_share(self.books[leaf].partition));
        // A guarantee that rounds to nothing caps no user.
        let guarantee = Some(self.guaranteed_share(leaf)).filter(|&it| it >= unit)?;
        let weight = book.rules[0].user_weights.get(user).copied().unwrap_or(1.0);
        Some(weight * (guarantee * book.rules[0].user_limit_factor? + unit))
    }

    /// The share that a capacity leaf's masters may hold when the other queues are empty, and that
    /// one user's may.
    pub(super) fn most_for_masters(&self, leaf: usize) -> Option<[f64; 2]> {
        let (book, partition) = (&self.books[leaf], self.books[leaf].partition);
        let (part, unit) = (book.rules[0].am_share?, self.unit_share(partition));
        let maximum = |kind| self.inherited_maximum(0, leaf, self.cluster(partition, kind), kind);
        let guarantee = self.guaranteed_share(leaf);
        let for_user = guarantee * book.rules[0].user_limit_factor.unwrap_or(1.0);
        Some([guarantee.max(self.share(partition, maximum)), for_user].map(|it| part * it + unit))
    }

    /// What a fair leaf's masters may hold when no other queue is active.
    pub(super) fn most_for_fair_masters(&self, leaf: usize, kind: usize) -> Option<i128> {
        let (partition, of) = (self.books[leaf].partition, self.types.kind(kind));
        let cluster = self.cluster(partition, kind);
        let minima =
            self.books.lineage(Some(leaf)).map(|it| self.books[it].rules[0].min_in(partition, of));
        let share = minima.fold(cluster, i128::max);
        let share = share.min(self.ceiling_under(0, leaf, cluster, kind));
        let step = if kind == CPU { 1000.0 } else { 1.0 };
        Some(((share as f64 * self.books[leaf].rules[0].am_share? / step).ceil() * step) as i128)
    }
}

/// None unless it is a queue.
fn rules_of(holder: &Holder, rules: &Rules) -> Option<Arc<QueueRules>> {
    match holder {
        Holder::Parent(path) => Some(rules.of(path, false)),
        Holder::Leaf(path) => Some(rules.of(path, true)),
        Holder::User(_) | Holder::Mover(_) => None,
    }
}

pub(super) fn enforces_memory_alone(rules: &Rules) -> bool {
    matches!(rules.capacity, Some((Calculator::Memory, _)))
}

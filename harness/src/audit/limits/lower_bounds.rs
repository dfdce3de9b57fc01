//! The least that the limits on users and on masters can be, on an engine at rest.

use super::{Limits, NOISE, UNLIMITED};
use crate::audit::amounts::{Amounts, CPU};

impl Limits {
    fn unit(&self, kind: usize) -> i128 {
        self.rules().capacity.as_ref().map_or(0, |(_, unit)| unit.get(self.types.kind(kind)).into())
    }

    fn step(&self, kind: usize) -> i128 {
        self.unit(kind).max(1)
    }

    /// It errs low, by a unit at most.
    fn guarantee_at_rest(&self, leaf: usize) -> Amounts {
        self.types.each(|kind| (self.guarantee(leaf, kind, true) * (1.0 - 1e-9)) as i128)
    }

    fn maximum_at_rest(&self, book: usize, kind: usize) -> i128 {
        let partition = self.books[book].partition;
        match self.books[book].rules[0].barred.contains(&partition) {
            true => 0,
            false => self.inherited_maximum(0, book, self.cluster(partition, kind), kind),
        }
    }

    /// What a capacity queue could grow to while the others keep what they hold.
    fn current_limit(&self, book: usize, kind: usize) -> i128 {
        let own = &self.books[book];
        let left = own.parent.map_or(UNLIMITED, |parent| {
            self.current_limit(parent, kind) - self.books[parent].certain[kind] + own.certain[kind]
        });
        left.min(self.maximum_at_rest(book, kind)).max(0)
    }

    /// The share up to which a user is served. The users who are certainly active hold
    /// `active_usage`, and those who may be active weigh `active_weight`.
    pub(in crate::audit) fn least_for_user(
        &self,
        user: usize,
        active_usage: &Amounts,
        active_weight: f64,
    ) -> Option<f64> {
        let leaf = self.books[user].parent?;
        let (book, weight) = (&self.books[leaf], self.user_weight(user));
        let share = |amount: &dyn Fn(usize) -> i128| self.share(book.partition, amount);
        let guarantee = self.guarantee_at_rest(leaf);
        let (guaranteed, unit) = (share(&|it| guarantee[it]), share(&|it| self.unit(it)));
        let capacity = match share(&|it| book.certain[it]) <= guaranteed.max(unit) {
            true => guaranteed.max(unit),
            false => share(&|it| book.certain[it] + self.unit(it)),
        };
        let even_split = share(&|it| active_usage[it] + self.unit(it)) / active_weight;
        // `guarantee` errs low, and one unit of it is enough to bring in the factor.
        let has_guarantee =
            (0..self.types.enforced).any(|it| self.guarantee(leaf, it, true) + NOISE >= 1.0);
        let most = match book.rules[0].user_limit_factor.filter(|_| has_guarantee) {
            Some(factor) => {
                let base =
                    |kind| if guaranteed >= unit { guarantee[kind] } else { self.unit(kind) };
                share(&|it| (base(it) as f64 * factor) as i128)
            }
            None => share(&|it| self.maximum_at_rest(leaf, it)),
        };
        let rounding = if weight == 1.0 { 0.0 } else { share(&|it| self.step(it)) };
        Some(weight * even_split.max(capacity * self.min_user_part(leaf)).min(most) - rounding)
    }

    pub(in crate::audit) fn user_weight(&self, user: usize) -> f64 {
        let leaf = self.books[user].parent.map(|leaf| &self.books[leaf].rules[0]);
        leaf.and_then(|it| it.user_weights.get(&self.books[user].name())).copied().unwrap_or(1.0)
    }

    fn min_user_part(&self, leaf: usize) -> f64 {
        self.books[leaf].rules[0].min_user_limit_percent.unwrap_or(100.0) / 100.0
    }

    /// What the masters of a user's capacity leaf may hold, and what that user's may.
    pub(in crate::audit) fn least_for_masters(&self, user: usize) -> Option<[Amounts; 2]> {
        let leaf = self.books[user].parent?;
        let (rules, guarantee) = (&self.books[leaf].rules[0], self.guarantee_at_rest(leaf));
        let grown =
            self.types.each(|it| self.current_limit(leaf, it) / self.step(it) * self.step(it));
        let has_grown = self.books[leaf].partition == 0
            && (0..self.types.enforced).all(|kind| guarantee[kind] <= grown[kind]);
        let (base, part) = (if has_grown { &grown } else { &guarantee }, rules.am_share?);
        let of_leaf = self.types.each(|it| part_of(base[it], part, self.step(it)));

        let even_split = 1.0 / self.books.children(leaf).count() as f64;
        let own = (self.user_weight(user) * self.min_user_part(leaf).max(even_split)).min(1.0);
        let part = part * rules.user_limit_factor.map_or(1.0, |factor| own * factor);
        let of_user =
            self.types.each(|it| part_of(guarantee[it], part, self.step(it)).min(of_leaf[it]));
        Some([of_leaf, of_user])
    }

    /// What the masters of a fair leaf may hold.
    pub(in crate::audit) fn least_for_fair_masters(
        &self,
        leaf: usize,
        has_masters: bool,
    ) -> Option<Amounts> {
        let (rules, root) = (&self.books[leaf].rules[0], self.books.lineage(Some(leaf)).last()?);
        let part = rules.am_share?;
        Some(self.types.each(|kind| {
            let partition = self.books[leaf].partition;
            let cluster = self.cluster(partition, kind);
            let owed =
                if has_masters { rules.min_in(partition, self.types.kind(kind)) } else { cluster };
            let free = cluster - self.books[root].certain[kind];
            let room = owed.min(cluster).max(free).min(self.ceiling_under(0, leaf, cluster, kind));
            let base = match self.fair_share(leaf, kind) {
                None => room,
                // The true share may be a little more.
                Some(0) => room.min(1),
                Some(share) => share,
            };
            part_of(base, part, if kind == CPU { 1000 } else { 1 })
        }))
    }
}

/// Rounded up to a multiple of `step`.
fn part_of(whole: i128, part: f64, step: i128) -> i128 {
    (whole as f64 * part / step as f64 * (1.0 - 1e-9) - NOISE).ceil() as i128 * step
}

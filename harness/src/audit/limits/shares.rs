//! Each queue's guarantee or fair share, from its settings and its siblings'. For steady limits.

use super::Limits;
use crate::audit::amounts::MEMORY;
use crate::audit::rules::ancestors;
use crate::audit::{Guarantee, QueueRules};

impl Limits {
    /// A capacity queue's, before rounding. Its siblings are the declared ones and, with
    /// `counts_dynamic`, those that were created for an app.
    pub(super) fn guarantee(&self, book: usize, kind: usize, counts_dynamic: bool) -> f64 {
        let (own, declared) = (&self.books[book], &self.rules().queues);
        let Some(parent) = own.parent else { return self.cluster(own.partition, kind) as f64 };
        // As an amount, a percentage and a weight, of which two are 0.
        let claim = |rules: &QueueRules| match rules.guarantees.get(own.partition) {
            _ if rules.barred.contains(&own.partition) => [0.0; 3],
            Some(Guarantee::Amounts(it)) => [it.get(self.types.kind(kind)) as f64, 0.0, 0.0],
            Some(&Guarantee::Percent(percent)) => [0.0, percent / 100.0, 0.0],
            Some(&Guarantee::Weight(weight)) => [0.0, 0.0, weight],
            None => [0.0, 0.0, f64::from(own.partition == 0)],
        };
        let path = self.books[parent].name();
        let family = declared.iter().filter(|(it, _)| ancestors(it).next() == Some(&path));
        let dynamic = self.books.children(parent).filter(|&it| {
            (counts_dynamic || it == book) && !declared.contains_key(&self.books[it].name())
        });
        let family = family.map(|it| it.1).chain(dynamic.map(|it| &self.books[it].rules[0]));
        let add = |sum: [f64; 3], claim: [f64; 3]| [0, 1, 2].map(|at| sum[at] + claim[at]);
        let [amounts, parts, weights] = family.map(|it| claim(it)).fold([0.0; 3], add);

        let [amount, part, weight] = claim(&own.rules[0]);
        let whole = self.guarantee(parent, kind, counts_dynamic);
        let rest = (whole - amounts).max(0.0);
        let of = |own: f64, all: f64| if own > 0.0 { own / all } else { 0.0 };
        amounts.min(whole) * of(amount, amounts)
            + rest * part
            + rest * (1.0 - parts).max(0.0) * of(weight, weights)
    }

    /// The least that a fair queue's can be: every sibling with an app counts as active. None if the
    /// policies above it do not share the type.
    pub(super) fn fair_share(&self, book: usize, kind: usize) -> Option<i128> {
        let partition = self.books[book].partition;
        let cluster = self.cluster(partition, kind);
        let Some(parent) = self.books[book].parent else { return Some(cluster) };
        if kind != MEMORY && !self.books[parent].rules[0].is_drf {
            return None;
        }
        let own = book;
        let terms = |book: usize| {
            let rules = &self.books[book].rules[0];
            let [min, max] = [
                rules.min_in(partition, self.types.kind(kind)),
                self.ceiling_under(0, book, cluster, kind),
            ];
            // Recent usage leaves a queue a sixteenth of its weight at least.
            let kept = if book == own && self.rules().has_half_life { 1.0 / 16.0 } else { 1.0 };
            (kept * rules.weight.unwrap_or(1.0), min as f64, max as f64)
        };
        let at = |rate: f64, (weight, min, max): (f64, f64, f64)| (weight * rate).clamp(min, max);
        let (whole, family): (_, Vec<_>) =
            (self.fair_share(parent, kind), self.books.children(parent).map(terms).collect());
        // Weights span 24 orders of magnitude, so it is the rate's exponent that is searched for.
        let (mut low, mut high) = (-200.0, 200.0);
        for _ in 0..64 {
            let middle = f64::midpoint(low, high);
            let sum: f64 = family.iter().map(|&it| at(middle.exp2(), it)).sum();
            *if sum <= whole.unwrap_or(0) as f64 { &mut low } else { &mut high } = middle;
        }
        let share = at(low.exp2(), terms(book)) as i128;
        (whole.is_some() || share > 0).then_some(share)
    }
}

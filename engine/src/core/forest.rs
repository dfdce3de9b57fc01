//! Items with a size, in treaps that are searched by size. Each group of items has its own.
//!
//! An entry also holds the extreme size beneath it, in each type, so a search skips the subtrees
//! that have no match. Where the rank starts with memory, that takes O(log n) for memory and CPU.

use crate::collections::{Dense, Index};
use crate::model::Resources;

/// No two items of a group have the same.
pub(super) type Rank = (u64, u64, u64);

/// Finds the items whose size is at least the one that is asked about: nodes with room.
pub(super) type AtLeast<I> = Forest<I, true>;
/// Finds the items whose size is at most the one that is asked about: asks that fit.
pub(super) type AtMost<I> = Forest<I, false>;

#[derive(Default)]
#[repr(C, align(32))]
struct Entry<I> {
    extreme: Resources,
    /// The lower ranks, and the higher.
    children: [I; 2],
    rank: Rank,
    size: Resources,
}

/// The default of `I` stands for no item.
#[derive(Default)]
pub(super) struct Forest<I, const FINDS_LARGER: bool> {
    entries: Dense<I, Entry<I>>,
    /// Of the groups that have items. They are few.
    roots: Vec<(u64, I)>,
}

/// A fixed shuffle of the items, which keeps a treap balanced and the engine repeatable.
fn height(item: impl Index) -> u32 {
    let mixed = (item.position() as u32).wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}

impl<I: Index + Default + Ord, const FINDS_LARGER: bool> Forest<I, FINDS_LARGER> {
    #[inline(always)]
    fn matches(item: &Resources, sought: &Resources) -> bool {
        if FINDS_LARGER { sought.fits_in(item) } else { item.fits_in(sought) }
    }

    #[inline(always)]
    fn widen(extreme: &mut Resources, size: &Resources) {
        extreme.combine(size, |a, b| if FINDS_LARGER { a.max(b) } else { a.min(b) });
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// The match of lowest rank that is `wanted`, in the groups that are `searched`.
    #[inline]
    pub(super) fn first(
        &self,
        searched: impl Fn(u64) -> bool,
        size: &Resources,
        mut wanted: impl FnMut(I) -> bool,
    ) -> Option<(Rank, I)> {
        let roots = self.roots.iter().filter(|it| self.may_match(it.1, size) && searched(it.0));
        let firsts = roots.filter_map(|&(_, root)| self.search(root, size, &mut wanted));
        firsts.map(|item| (self.entries[item].rank, item)).min()
    }

    /// Visits each match in the groups that are `searched`.
    #[inline]
    pub(super) fn each(
        &self,
        searched: impl Fn(u64) -> bool,
        size: &Resources,
        mut visit: impl FnMut(I),
    ) {
        self.first(searched, size, |item| {
            visit(item);
            false
        });
    }

    /// Every item, in no order.
    pub(super) fn items(&self) -> Vec<I> {
        let (mut all, mut next): (Vec<_>, _) = (self.roots.iter().map(|it| it.1).collect(), 0);
        while let Some(&item) = all.get(next) {
            all.extend(self.entries[item].children.iter().filter(|&&it| it != I::default()));
            next += 1;
        }
        all
    }

    #[inline(always)]
    fn may_match(&self, at: I, size: &Resources) -> bool {
        self.entries.get(at).is_some_and(|it| Self::matches(&it.extreme, size))
    }

    fn search(&self, mut at: I, size: &Resources, wanted: &mut impl FnMut(I) -> bool) -> Option<I> {
        loop {
            let Entry { children: [left, right], size: ref own, .. } = self.entries[at];
            if self.may_match(left, size)
                && let Some(found) = self.search(left, size, wanted)
            {
                return Some(found);
            }
            if Self::matches(own, size) && wanted(at) {
                return Some(at);
            }
            at = self.may_match(right, size).then_some(right)?;
        }
    }

    #[inline]
    pub(super) fn prefetch(&self, item: I) {
        self.entries.prefetch(item);
    }

    fn tree_of(&mut self, group: u64) -> usize {
        self.roots.iter().position(|it| it.0 == group).unwrap_or_else(|| {
            self.roots.push((group, I::default()));
            self.roots.len() - 1
        })
    }

    pub(super) fn insert(&mut self, group: u64, item: I, rank: Rank, size: &Resources) {
        let tree = self.tree_of(group);
        let entry = self.entries.at(item);
        entry.rank = rank;
        entry.size.assign(size);
        let (mut above, mut at, own_height) = (None, self.roots[tree].1, height(item));
        while at != I::default() && height(at) >= own_height {
            let entry = &mut self.entries[at];
            Self::widen(&mut entry.extreme, size);
            let side = usize::from(rank > entry.rank);
            (above, at) = (Some((at, side)), entry.children[side]);
        }
        self.entries[item].children = self.split(at, rank);
        self.sum_up(item);
        match above {
            Some((at, side)) => self.entries[at].children[side] = item,
            None => self.roots[tree].1 = item,
        }
    }

    pub(super) fn remove(&mut self, group: u64, item: I) {
        let tree = self.tree_of(group);
        (self.roots[tree].1, _) = self.remove_under(self.roots[tree].1, item);
        if self.roots[tree].1 == I::default() {
            self.roots.swap_remove(tree);
        }
    }

    /// Gives the subtree that is left, and whether its extreme may have changed.
    fn remove_under(&mut self, at: I, gone: I) -> (I, bool) {
        let Entry { children, ref rank, .. } = self.entries[at];
        if at == gone {
            return (self.merge(children), true);
        }
        let side = usize::from(self.entries[gone].rank > *rank);
        let (child, has_changed) = self.remove_under(children[side], gone);
        self.entries[at].children[side] = child;
        (at, has_changed && self.sum_up(at))
    }

    /// The subtrees of the ranks below `pivot`, and of those above.
    fn split(&mut self, at: I, pivot: Rank) -> [I; 2] {
        let Some(entry) = self.entries.get(at) else { return [I::default(); 2] };
        let side = usize::from(pivot > entry.rank);
        let mut parts = self.split(entry.children[side], pivot);
        self.entries[at].children[side] = std::mem::replace(&mut parts[1 - side], at);
        self.sum_up(at);
        parts
    }

    fn merge(&mut self, mut parts: [I; 2]) -> I {
        if parts.contains(&I::default()) {
            return parts[0].min(parts[1]);
        }
        let taller = usize::from(height(parts[1]) > height(parts[0]));
        let top = parts[taller];
        parts[taller] = self.entries[top].children[1 - taller];
        self.entries[top].children[1 - taller] = self.merge(parts);
        self.sum_up(top);
        top
    }

    /// Works out the extreme from an entry down, and tells whether that has changed.
    #[inline]
    fn sum_up(&mut self, at: I) -> bool {
        let mut extreme = self.entries[at].size.clone();
        for child in self.entries[at].children {
            self.entries.get(child).inspect(|it| Self::widen(&mut extreme, &it.extreme));
        }
        let old = std::mem::replace(&mut self.entries[at].extreme, extreme);
        old != self.entries[at].extreme
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::core::indices::AskIndex;

    fn check<const FINDS_LARGER: bool>(steps: &[(u32, u64, u64, u64)]) {
        let (mut forest, mut model) = (Forest::<_, FINDS_LARGER>::default(), BTreeMap::new());
        for &(item, group, memory, cpu) in steps {
            let (item, size) = (AskIndex(item), Resources::new(memory, cpu));
            if let Some((group, _)) = model.remove(&item) {
                forest.remove(group, item);
            } else {
                forest.insert(group, item, (memory, cpu, item.0.into()), &size);
                model.insert(item, (group, size.clone()));
            }
            let matches =
                |it: &Resources| if FINDS_LARGER { size.fits_in(it) } else { it.fits_in(&size) };
            let expected = model.iter().filter(|(_, it)| it.0 != 0 && matches(&it.1));
            let mut found = Vec::new();
            forest.each(|group| group != 0, &size, |it| found.push(it));
            found.sort_unstable();
            assert_eq!(found, expected.clone().map(|it| *it.0).collect::<Vec<_>>());
            let first =
                expected.min_by_key(|&(&item, it)| (it.1.memory_mb(), it.1.milli_cpu(), item));
            let found = forest.first(|group| group != 0, &size, |_| true);
            assert_eq!(found.map(|it| it.1), first.map(|it| *it.0));
            assert_eq!(forest.items().len(), model.len());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_search_finds_what_a_look_at_each_does(
            steps in prop::collection::vec((0..80u32, 0..3u64, 0..9u64, 0..9u64), 0..200),
        ) {
            check::<true>(&steps);
            check::<false>(&steps);
        }
    }
}

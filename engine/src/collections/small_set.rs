//! A sorted set that never changes, and mostly needs no allocation.

/// A task prefers the three hosts of its block.
const INLINE: usize = 3;

pub(crate) enum SmallSet<T> {
    /// With its length.
    Inline([T; INLINE], u8),
    Boxed(Box<[T]>),
}

impl<T> Default for SmallSet<T> {
    fn default() -> Self {
        Self::Boxed(Box::default())
    }
}

impl<T: Copy + Ord> FromIterator<T> for SmallSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut items = items.into_iter();
        let Some(first) = items.next() else { return Self::default() };
        let (mut inline, mut len) = ([first; INLINE], 1);
        while let Some(item) = items.next() {
            if inline.contains(&item) {
                continue;
            }
            if len == INLINE {
                let mut all: Vec<_> = inline.into_iter().chain([item]).chain(items).collect();
                all.sort_unstable();
                all.dedup();
                return Self::Boxed(all.into());
            }
            inline[len] = item;
            len += 1;
        }
        inline[..len].sort_unstable();
        Self::Inline(inline, len as u8)
    }
}

impl<T> std::ops::Deref for SmallSet<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::Inline(items, len) => &items[..usize::from(*len)],
            Self::Boxed(items) => items,
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::BTreeSet;

    proptest::proptest! {
        #[test]
        fn it_has_each_item_once_in_order(items in proptest::collection::vec(0..6u8, 0..9)) {
            let set: super::SmallSet<_> = items.iter().copied().collect();
            assert!(set.iter().eq(&BTreeSet::from_iter(items)));
        }
    }
}

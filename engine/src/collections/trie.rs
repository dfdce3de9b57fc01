//! Values by a small index, in a tree whose copies share what neither has changed.
//!
//! Unlike an ordered map it compares no keys, so a look-up is a few loads.

use std::marker::PhantomData;
use std::ops;
use std::sync::Arc;

use super::Index;

/// A change copies one node of each level, and counts a reference for each of its entries.
const BITS: u32 = 3;
const FAN: usize = 1 << BITS;

type Link<T> = Option<Arc<Node<T>>>;

#[derive(Clone)]
enum Node<T> {
    Leaf([Option<T>; FAN]),
    Branch([Link<T>; FAN]),
}

#[derive(Clone)]
pub(crate) struct Trie<I, T> {
    root: Link<T>,
    /// How many levels of branches there are.
    height: u32,
    len: usize,
    extent: usize,
    index: PhantomData<I>,
}

impl<I, T> Default for Trie<I, T> {
    fn default() -> Self {
        Self { root: None, height: 0, len: 0, extent: 0, index: PhantomData }
    }
}

fn digit(position: usize, height: u32) -> usize {
    (position >> (height * BITS)) % FAN
}

impl<I: Index, T: Clone> Trie<I, T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// One more than the highest index that was used.
    pub(crate) fn extent(&self) -> usize {
        self.extent
    }

    #[inline]
    pub(crate) fn get(&self, index: I) -> Option<&T> {
        let (mut node, mut height) = (self.root.as_deref()?, self.height);
        let position = Some(index.position()).filter(|&it| it < self.extent)?;
        loop {
            match node {
                Node::Leaf(values) => return values[position % FAN].as_ref(),
                Node::Branch(links) => node = links[digit(position, height)].as_deref()?,
            }
            height -= 1;
        }
    }

    /// In the order of their indices.
    pub(crate) fn values(&self) -> impl Iterator<Item = &T> + Clone {
        (0..self.extent).filter_map(|position| self.get(I::new(position)))
    }

    pub(crate) fn insert(&mut self, index: I, value: T) {
        let is_new = self.place(index).replace(value).is_none();
        self.len += usize::from(is_new);
    }

    pub(crate) fn remove(&mut self, index: I) -> Option<T> {
        self.get(index)?;
        self.len -= 1;
        self.place(index).take()
    }

    /// Inserts the default, if it must.
    pub(crate) fn at(&mut self, index: I) -> &mut T
    where
        T: Default,
    {
        self.len += usize::from(self.get(index).is_none());
        self.place(index).get_or_insert_default()
    }

    fn place(&mut self, index: I) -> &mut Option<T> {
        let position = index.position();
        self.extent = self.extent.max(position + 1);
        while position >> (self.height * BITS) >= FAN {
            let links = std::array::from_fn(|at| self.root.take_if(|_| at == 0));
            (self.root, self.height) = (Some(Arc::new(Node::Branch(links))), self.height + 1);
        }
        let (mut link, mut height) = (&mut self.root, self.height);
        loop {
            let blank = || match height {
                0 => Arc::new(Node::Leaf(Default::default())),
                _ => Arc::new(Node::Branch(Default::default())),
            };
            match Arc::make_mut(link.get_or_insert_with(blank)) {
                Node::Leaf(values) => return &mut values[position % FAN],
                Node::Branch(links) => link = &mut links[digit(position, height)],
            }
            height -= 1;
        }
    }

    /// Visits the two values at each index where they differ, in order. It skips what is shared.
    pub(crate) fn each_difference<'a>(
        &'a self,
        other: &'a Self,
        mut visit: impl FnMut(Option<&'a T>, Option<&'a T>),
    ) where
        T: PartialEq,
    {
        let height = self.height.max(other.height);
        let [a, b] = [self, other].map(|it| Subtree(it.root.as_deref(), it.height));
        a.compare(b, height, &mut visit);
    }
}

/// With its height. In a taller tree it stands for that tree's first indices.
struct Subtree<'a, T>(Option<&'a Node<T>>, u32);

impl<'a, T: PartialEq> Subtree<'a, T> {
    fn child(&self, at: usize, height: u32) -> Self {
        match self.0 {
            node if self.1 < height => Self(node.filter(|_| at == 0), self.1),
            Some(Node::Branch(links)) => Self(links[at].as_deref(), height - 1),
            _ => Self(None, height - 1),
        }
    }

    fn value(&self, at: usize) -> Option<&'a T> {
        if let Node::Leaf(values) = self.0? { values[at].as_ref() } else { None }
    }

    fn compare(
        self,
        other: Self,
        height: u32,
        visit: &mut impl FnMut(Option<&'a T>, Option<&'a T>),
    ) {
        if self.0.map(std::ptr::from_ref) == other.0.map(std::ptr::from_ref) {
            return;
        }
        for at in 0..FAN {
            if height > 0 {
                self.child(at, height).compare(other.child(at, height), height - 1, visit);
            } else if self.value(at) != other.value(at) {
                visit(self.value(at), other.value(at));
            }
        }
    }
}

impl<I: Index, T: Clone> ops::Index<I> for Trie<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        self.get(index).expect("no index is kept of what is gone")
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_copy_keeps_its_values_and_shows_what_has_changed(
            steps in proptest::collection::vec((0..10u32, 0..9usize, 0..4u8), 0..120),
            copied_at in 0..120usize,
        ) {
            use crate::model::AppSlot;
            let (mut trie, mut model) = (Trie::default(), [None; 1024]);
            let mut copy = (trie.clone(), model);
            for (step, (bits, offset, value)) in steps.into_iter().enumerate() {
                let at = (1 << bits) - 1 + offset;
                match value {
                    0 => assert_eq!(trie.remove(AppSlot::new(at)), model[at].take()),
                    _ => trie.insert(AppSlot::new(at), *model[at].insert((at, value))),
                }
                if step == copied_at {
                    copy = (trie.clone(), model);
                }
            }
            for (trie, model) in [(&trie, &model), (&copy.0, &copy.1)] {
                assert!(trie.values().eq(model.iter().flatten()));
                assert_eq!(trie.len(), model.iter().flatten().count());
            }
            let mut found = Vec::new();
            copy.0.each_difference(&trie, |old, new| found.push((old.copied(), new.copied())));
            let expected = copy.1.into_iter().zip(model).filter(|(old, new)| old != new);
            assert_eq!(found, expected.collect::<Vec<_>>());
        }
    }
}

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

#[derive(Clone, Default)]
enum Node<T> {
    #[default]
    Empty,
    Leaf(Arc<[Option<T>; FAN]>),
    Branch(Arc<[Node<T>; FAN]>),
}

#[derive(Clone)]
pub(crate) struct Trie<I, T> {
    root: Node<T>,
    /// How many levels of branches there are.
    height: u32,
    len: usize,
    extent: usize,
    index: PhantomData<I>,
}

impl<I, T> Default for Trie<I, T> {
    fn default() -> Self {
        Self { root: Node::Empty, height: 0, len: 0, extent: 0, index: PhantomData }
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
        let (mut node, mut height) = (&self.root, self.height);
        let position = Some(index.position()).filter(|&it| it < self.extent)?;
        loop {
            match node {
                Node::Empty => return None,
                Node::Leaf(values) => return values[position % FAN].as_ref(),
                Node::Branch(nodes) => node = &nodes[digit(position, height)],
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
            let mut nodes: [Node<T>; FAN] = Default::default();
            nodes[0] = std::mem::take(&mut self.root);
            (self.root, self.height) = (Node::Branch(Arc::new(nodes)), self.height + 1);
        }
        let (mut node, mut height) = (&mut self.root, self.height);
        loop {
            match node {
                Node::Empty if height == 0 => *node = Node::Leaf(Arc::default()),
                Node::Empty => *node = Node::Branch(Arc::default()),
                Node::Leaf(values) => return &mut Arc::make_mut(values)[position % FAN],
                Node::Branch(nodes) => {
                    node = &mut Arc::make_mut(nodes)[digit(position, height)];
                    height -= 1;
                }
            }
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
        let [a, b] = [self, other].map(|it| Subtree(Some(&it.root), it.height));
        a.compare(b, height, &mut visit);
    }
}

/// With its height. In a taller tree it stands for that tree's first indices.
struct Subtree<'a, T>(Option<&'a Node<T>>, u32);

impl<'a, T: PartialEq> Subtree<'a, T> {
    fn child(&self, at: usize, height: u32) -> Self {
        match self.0 {
            node if self.1 < height => Self(node.filter(|_| at == 0), self.1),
            Some(Node::Branch(nodes)) => Self(Some(&nodes[at]), height - 1),
            _ => Self(None, height - 1),
        }
    }

    fn address(&self) -> usize {
        match self.0 {
            Some(Node::Leaf(values)) => Arc::as_ptr(values).addr(),
            Some(Node::Branch(nodes)) => Arc::as_ptr(nodes).addr(),
            _ => 0,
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
        if self.address() == other.address() {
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

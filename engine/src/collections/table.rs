//! Values by a small index.

use std::marker::PhantomData;
use std::ops::{self, Deref, DerefMut};

use super::{Index, prefetch, prefetch_at};

/// A value at every index up to the highest that was used.
pub(crate) struct Dense<I, T>(Vec<T>, PhantomData<I>);

impl<I, T> Default for Dense<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Index, T> Dense<I, T> {
    /// One more than the highest index that was used.
    #[inline]
    pub(crate) fn extent(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: I) -> Option<&T> {
        self.0.get(index.position())
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, index: I) -> Option<&mut T> {
        self.0.get_mut(index.position())
    }

    /// Grows the table to reach `index`, if it must.
    #[inline]
    pub(crate) fn at(&mut self, index: I) -> &mut T
    where
        T: Default,
    {
        if self.0.len() <= index.position() {
            self.0.resize_with(index.position() + 1, T::default);
        }
        &mut self[index]
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, index: I) {
        prefetch_at(&self.0, index.position());
    }

    /// As `prefetch`, for the first cache line alone.
    #[inline(always)]
    pub(crate) fn prefetch_start(&self, index: I) {
        prefetch(self.0.as_ptr().wrapping_add(index.position()));
    }

    /// `index` may be at most one past the end.
    pub(crate) fn set(&mut self, index: I, value: T) {
        match self.get_mut(index) {
            Some(old) => *old = value,
            None => self.0.push(value),
        }
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (I, &T)> {
        self.0.iter().enumerate().map(|(at, value)| (I::new(at), value))
    }

    #[inline(always)]
    pub(crate) fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.0
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }

    /// Moves each value to a new index.
    pub(crate) fn reindex(&mut self, new: impl Fn(I) -> I)
    where
        T: Default,
    {
        for (at, value) in std::mem::take(&mut self.0).into_iter().enumerate() {
            *self.at(new(I::new(at))) = value;
        }
    }
}

impl<I: Index, T> ops::Index<I> for Dense<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: I) -> &T {
        &self.0[index.position()]
    }
}

impl<I: Index, T> ops::IndexMut<I> for Dense<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, index: I) -> &mut T {
        &mut self.0[index.position()]
    }
}

/// A value at some indices.
pub(crate) struct Table<I, T>(Dense<I, Option<T>>);

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Dense::default())
    }
}

impl<I: Index, T> Table<I, T> {
    #[inline(always)]
    pub(crate) fn get(&self, index: I) -> Option<&T> {
        self.0.get(index)?.as_ref()
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, index: I) -> Option<&mut T> {
        self.0.get_mut(index)?.as_mut()
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, index: I) {
        self.0.prefetch(index);
    }

    pub(crate) fn extent(&self) -> usize {
        self.0.extent()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.0.entries().filter_map(|(index, value)| Some((index, value.as_ref()?)))
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().flatten()
    }

    /// Moves each value to a new index.
    pub(crate) fn reindex(&mut self, new: impl Fn(I) -> I) {
        self.0.reindex(new);
    }

    pub(crate) fn insert(&mut self, index: I, value: T) {
        *self.0.at(index) = Some(value);
    }

    pub(crate) fn remove(&mut self, index: I) -> Option<T> {
        self.0.get_mut(index)?.take()
    }
}

impl<I: Index, T> ops::Index<I> for Table<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: I) -> &T {
        self.get(index).expect("no index is kept of what is gone")
    }
}

impl<I: Index, T> ops::IndexMut<I> for Table<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, index: I) -> &mut T {
        self.get_mut(index).expect("no index is kept of what is gone")
    }
}

/// A table that chooses the indices. Unlike the usual slab, it can prefetch an entry.
pub(crate) struct Slab<I, T> {
    table: Table<I, T>,
    vacant: Vec<I>,
}

impl<I, T> Default for Slab<I, T> {
    fn default() -> Self {
        Self { table: Table::default(), vacant: Vec::new() }
    }
}

impl<I: Index, T> Slab<I, T> {
    pub(crate) fn len(&self) -> usize {
        self.table.extent() - self.vacant.len()
    }

    pub(crate) fn insert(&mut self, value: T) -> I {
        let index = self.vacant.pop().unwrap_or(I::new(self.table.extent()));
        self.table.insert(index, value);
        index
    }

    pub(crate) fn remove(&mut self, index: I) -> T {
        self.vacant.push(index);
        self.table.remove(index).expect("it is removed once")
    }
}

impl<I, T> Deref for Slab<I, T> {
    type Target = Table<I, T>;

    #[inline(always)]
    fn deref(&self) -> &Table<I, T> {
        &self.table
    }
}

impl<I, T> DerefMut for Slab<I, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Table<I, T> {
        &mut self.table
    }
}

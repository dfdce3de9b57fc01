//! Allocations that one thread is done with, kept for another to use again.

use std::marker::PhantomData;
use std::ptr;

use crate::sync::{AcqRel, Arc, AtomicPtr, AtomicU64, Relaxed};

/// A bounded stack that may drop a spare or overlook one, but gives none out twice. Wait-free.
pub struct Spares<T> {
    /// Each is null, or owns a reference from `Arc::into_raw`.
    cells: Box<[AtomicPtr<T>]>,
    /// About how many are filled. Relaxed: it only says which cell to try.
    filled: AtomicU64,
    owns: PhantomData<Arc<T>>,
}

impl<T> Spares<T> {
    /// Room for `capacity` of them.
    pub fn new(capacity: usize) -> Self {
        let cells = (0..capacity).map(|_| AtomicPtr::new(ptr::null_mut())).collect();
        Self { cells, filled: AtomicU64::new(0), owns: PhantomData }
    }

    /// Keeps the allocation, if there is room and nobody else refers to it.
    pub fn keep(&self, spare: Arc<T>) {
        if Arc::strong_count(&spare) > 1 {
            return;
        }
        let at = self.filled.load(Relaxed);
        if at < self.cells.len() as u64 {
            self.filled.store(at + 1, Relaxed);
            self.replace(at, Arc::into_raw(spare));
        }
    }

    /// As `Arc::new`, in a spare allocation if there is one.
    #[inline]
    pub fn make(&self, value: T) -> Arc<T> {
        let spare = self.filled.load(Relaxed).checked_sub(1).and_then(|at| {
            self.filled.store(at, Relaxed);
            self.replace(at, ptr::null())
        });
        if let Some(mut spare) = spare
            && let Some(place) = Arc::get_mut(&mut spare)
        {
            *place = value;
            return spare;
        }
        Arc::new(value)
    }

    fn replace(&self, at: u64, new: *const T) -> Option<Arc<T>> {
        // AcqRel pairs with itself: it hands the memory from one owner to the next.
        let old = self.cells[at as usize].swap(new.cast_mut(), AcqRel);
        // SAFETY: it came from `Arc::into_raw`, and the swap gave it to this thread alone.
        (!old.is_null()).then(|| unsafe { Arc::from_raw(old) })
    }
}

impl<T> Drop for Spares<T> {
    fn drop(&mut self) {
        (0..self.cells.len() as u64).for_each(|at| _ = self.replace(at, ptr::null()));
    }
}

//! Loom's types, for the models in `loom-tests`.

use std::sync::Arc;

pub(crate) use loom::sync::atomic::{AtomicPtr, AtomicU64};
pub(crate) use loom::thread;

use super::{AcqRel, Acquire};

/// Time does not pass in a model, so a lost wake-up shows as a deadlock.
pub(crate) fn park(_timeout: Option<std::time::Duration>) {
    thread::park();
}

/// Stands in for `arc-swap`, which loom cannot see into: one atomic names the current value
/// in a list that the model cannot observe.
pub struct Swap<T> {
    current: AtomicU64,
    values: std::sync::Mutex<Vec<Option<Arc<T>>>>,
}

impl<T> Default for Swap<T> {
    fn default() -> Self {
        Self { current: AtomicU64::new(0), values: std::sync::Mutex::new(vec![None]) }
    }
}

impl<T> Swap<T> {
    fn value(&self, at: u64) -> Option<Arc<T>> {
        self.values.lock().unwrap()[at as usize].clone()
    }

    fn list(&self, value: Option<Arc<T>>) -> u64 {
        let mut values = self.values.lock().unwrap();
        values.push(value);
        values.len() as u64 - 1
    }

    pub(crate) fn peek<R>(&self, read: impl FnOnce(Option<&Arc<T>>) -> R) -> R {
        // Acquire pairs with the two writes below.
        read(self.value(self.current.load(Acquire)).as_ref())
    }

    pub(crate) fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        self.value(self.current.swap(self.list(value), AcqRel))
    }

    pub(crate) fn replace_if(&self, current: &Arc<T>, new: Option<Arc<T>>) -> bool {
        let is_current =
            |it: &Option<Arc<T>>| it.as_ref().is_some_and(|it| Arc::ptr_eq(it, current));
        let expected = self.values.lock().unwrap().iter().rposition(is_current);
        let expected = expected.expect("`current` was read from this cell") as u64;
        // Pairs with `peek`, as `swap` does.
        self.current.compare_exchange(expected, self.list(new), AcqRel, Acquire).is_ok()
    }
}

/// Plain memory that changes hands: loom fails the model if a read is not ordered after the write.
pub(crate) struct Cargo<T> {
    value: T,
    witness: loom::cell::UnsafeCell<()>,
}

// SAFETY: the witness holds no data, and `value` is shared as any `T` is.
unsafe impl<T: Sync> Sync for Cargo<T> {}

impl<T> Cargo<T> {
    pub(crate) fn new(value: T) -> Self {
        let witness = loom::cell::UnsafeCell::new(());
        witness.with_mut(|_| ());
        Self { value, witness }
    }

    pub(crate) fn get(&self) -> &T {
        self.witness.with(|_| ());
        &self.value
    }

    pub(crate) fn into_inner(self) -> T {
        self.witness.with_mut(|_| ());
        self.value
    }
}

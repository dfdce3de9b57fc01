//! The types that ship.

use std::sync::Arc;

pub(crate) use std::sync::atomic::{AtomicPtr, AtomicU64};
pub(crate) use std::thread;

/// Parks this thread until it is unparked, or `timeout` has passed, or for no reason.
pub(crate) fn park(timeout: Option<std::time::Duration>) {
    timeout.map_or_else(thread::park, thread::park_timeout);
}

/// An `Arc` that can be replaced while other threads read it. Every operation is lock-free;
/// a read acquires what the write that it sees released.
pub(crate) struct Swap<T>(arc_swap::ArcSwapOption<T>);

impl<T> Default for Swap<T> {
    fn default() -> Self {
        Self(arc_swap::ArcSwapOption::empty())
    }
}

impl<T> Swap<T> {
    /// Reads the value without touching its reference count.
    #[inline]
    pub(crate) fn peek<R>(&self, read: impl FnOnce(Option<&Arc<T>>) -> R) -> R {
        read(self.0.load().as_ref())
    }

    pub(crate) fn swap(&self, value: Option<Arc<T>>) -> Option<Arc<T>> {
        self.0.swap(value)
    }

    /// Stores `new` if `current` is still the value.
    pub(crate) fn replace_if(&self, current: &Arc<T>, new: Option<Arc<T>>) -> bool {
        let before = self.0.compare_and_swap(current, new);
        before.as_ref().is_some_and(|it| Arc::ptr_eq(it, current))
    }
}

/// Plain memory that changes hands between threads. Loom checks each hand-over.
pub(crate) struct Cargo<T>(T);

impl<T> Cargo<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value)
    }

    #[inline]
    pub(crate) fn get(&self) -> &T {
        &self.0
    }

    pub(crate) fn into_inner(self) -> T {
        self.0
    }
}

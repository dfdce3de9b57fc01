//! A box that is filled once. Unlike `OnceLock`, nobody waits for a thread that is filling it.

use std::marker::PhantomData;
use std::ptr;

use crate::sync::{AcqRel, Acquire, AtomicPtr, Cargo, Relaxed};

/// A value that is made on first use. Wait-free.
pub struct OnceBox<T> {
    /// Null, or from `Box::into_raw` and then unchanged until drop.
    value: AtomicPtr<Cargo<T>>,
    /// A value that one thread makes is read by others and dropped by any.
    shared: PhantomData<std::sync::Arc<T>>,
}

impl<T> Default for OnceBox<T> {
    fn default() -> Self {
        Self { value: AtomicPtr::new(ptr::null_mut()), shared: PhantomData }
    }
}

impl<T> OnceBox<T> {
    /// The value, if it has been made.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        // Acquire pairs with the exchange in `fill`, and sees the finished value.
        let value = self.value.load(Acquire);
        // SAFETY: a non-null pointer is a box that lives as long as `self`.
        unsafe { value.as_ref() }.map(Cargo::get)
    }

    /// The value. Racing threads may each make one; all get the first that is stored.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.fill(make()))
    }

    #[cold]
    fn fill(&self, value: T) -> &T {
        let mine = Box::into_raw(Box::new(Cargo::new(value)));
        // Releases our value to `get`, or acquires the winner's.
        let stored = match self.value.compare_exchange(ptr::null_mut(), mine, AcqRel, Acquire) {
            Ok(_) => mine,
            Err(theirs) => {
                // SAFETY: `mine` came from `Box::into_raw` and was never shared.
                drop(unsafe { Box::from_raw(mine) });
                theirs
            }
        };
        // SAFETY: the stored box lives as long as `self`.
        unsafe { &*stored }.get()
    }
}

impl<T> Drop for OnceBox<T> {
    fn drop(&mut self) {
        // Relaxed: `&mut self` shows that every other access is over.
        let value = self.value.load(Relaxed);
        if !value.is_null() {
            // SAFETY: it came from `Box::into_raw`, and no borrow of it outlives `self`.
            drop(unsafe { Box::from_raw(value) });
        }
    }
}

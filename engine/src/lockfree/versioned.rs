//! A value that changes by copy and compare-and-swap.

use crate::sync::{Arc, Swap};

/// Readers see a whole version, and updates take effect one at a time, whole or not at all.
/// Lock-free: an update starts again only because another one succeeded.
pub struct Versioned<T>(Swap<T>);

impl<T: Clone> Versioned<T> {
    /// Starts at `value`.
    pub fn new(value: T) -> Self {
        let cell = Swap::default();
        cell.swap(Some(Arc::new(value)));
        Self(cell)
    }

    /// The current version.
    pub fn load(&self) -> Arc<T> {
        self.peek(Arc::clone)
    }

    /// Reads the current version without keeping it.
    pub fn peek<R>(&self, read: impl FnOnce(&Arc<T>) -> R) -> R {
        self.0.peek(|value| read(value.expect("set in `new` and never cleared")))
    }

    /// Applies `change` to a copy and installs it. `change` may run more than once, and if it
    /// fails nothing is installed.
    pub fn update<R, E>(&self, mut change: impl FnMut(&mut T) -> Result<R, E>) -> Result<R, E> {
        loop {
            let current = self.load();
            let mut next = T::clone(&current);
            let result = change(&mut next)?;
            if self.0.replace_if(&current, Some(Arc::new(next))) {
                return Ok(result);
            }
        }
    }
}

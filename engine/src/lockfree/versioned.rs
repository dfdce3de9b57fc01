//! A value that changes by copy and compare-and-swap.
//!
//! A slow update would lose every race to a stream of quick ones. So one that has lost twice
//! announces itself, and whoever comes next carries it out before their own.

use super::OnceBox;
use crate::sync::{Arc, Swap};

const TRIES_ALONE: usize = 2;

/// Readers see a whole version, and updates take effect one at a time, whole or not at all.
/// Lock-free: an update starts again only because another one succeeded.
///
/// Every update is given a `C`, so that an announced one need borrow nothing from its caller.
pub struct Versioned<T, C = ()>(Swap<Version<T, C>>);

struct Version<T, C> {
    value: Arc<T>,
    /// The update that comes next.
    announced: Option<Arc<dyn Announced<T, C>>>,
}

trait Announced<T, C>: Send + Sync {
    /// All who ask get the same.
    fn next_value(&self, old: &Arc<T>, context: &C) -> Arc<T>;
}

struct Announcement<T, F, R> {
    change: F,
    /// That of whoever finished first.
    outcome: OnceBox<(Arc<T>, R)>,
}

impl<T, C, F, R, E> Announced<T, C> for Announcement<T, F, Result<R, E>>
where
    T: Clone + Send + Sync,
    F: Fn(&mut T, &C) -> Result<R, E> + Send + Sync,
    Result<R, E>: Send + Sync,
{
    fn next_value(&self, old: &Arc<T>, context: &C) -> Arc<T> {
        let work_out = || {
            let mut next = T::clone(old);
            let result = (self.change)(&mut next, context);
            (if result.is_ok() { Arc::new(next) } else { old.clone() }, result)
        };
        self.outcome.get_or_init(work_out).0.clone()
    }
}

impl<T: Clone + Send + Sync + 'static, C> Versioned<T, C> {
    /// Starts at `value`.
    pub fn new(value: T) -> Self {
        let cell = Swap::default();
        cell.swap(Some(Arc::new(Version { value: Arc::new(value), announced: None })));
        Self(cell)
    }

    /// The current version.
    pub fn load(&self) -> Arc<T> {
        self.peek(Arc::clone)
    }

    /// Reads the current version without keeping it.
    #[inline]
    pub fn peek<R>(&self, read: impl FnOnce(&Arc<T>) -> R) -> R {
        self.0.peek(|version| read(&version.expect("set in `new` and never cleared").value))
    }

    /// Applies `change` to a copy and installs it. `change` may run more than once, on any thread
    /// that updates, and if it fails nothing is installed.
    pub fn update_fairly<A, R, E>(
        &self,
        (context, input): (&C, &A),
        change: impl Fn(&mut T, &C, &A) -> Result<R, E> + Send + Sync + 'static,
    ) -> Result<R, E>
    where
        A: Clone + Send + Sync + 'static,
        Result<R, E>: Clone + Send + Sync + 'static,
    {
        for _ in 0..TRIES_ALONE {
            if let Some(result) = self.try_update(context, |it| change(it, context, input)) {
                return result;
            }
        }
        let input = input.clone();
        let change = move |value: &mut T, context: &C| change(value, context, &input);
        let own = Arc::new(Announcement { change, outcome: OnceBox::default() });
        loop {
            let current = self.settled(context);
            if self.install(&current, current.value.clone(), Some(own.clone())) {
                break;
            }
        }
        self.help(&self.current(), context);
        own.outcome.get().expect("it was carried out before any later version").1.clone()
    }

    /// None if it lost the race.
    fn try_update<R, E>(
        &self,
        context: &C,
        change: impl FnOnce(&mut T) -> Result<R, E>,
    ) -> Option<Result<R, E>> {
        let current = self.settled(context);
        let mut next = T::clone(&current.value);
        let result = change(&mut next);
        (result.is_err() || self.install(&current, Arc::new(next), None)).then_some(result)
    }

    fn current(&self) -> Arc<Version<T, C>> {
        self.0.peek(|version| version.expect("set in `new` and never cleared").clone())
    }

    /// A current version in which nothing is announced.
    fn settled(&self, context: &C) -> Arc<Version<T, C>> {
        loop {
            let current = self.current();
            if !self.help(&current, context) {
                return current;
            }
        }
    }

    /// Tells whether anything was announced. Afterwards that is in effect.
    fn help(&self, version: &Arc<Version<T, C>>, context: &C) -> bool {
        let next = version.announced.as_ref().map(|it| it.next_value(&version.value, context));
        next.map(|next| self.install(version, next, None)).is_some()
    }

    fn install(
        &self,
        current: &Arc<Version<T, C>>,
        value: Arc<T>,
        announced: Option<Arc<dyn Announced<T, C>>>,
    ) -> bool {
        let next = Version { value, announced };
        self.0.replace_if(current, Some(Arc::new(next)))
    }
}

impl<T: Clone + Send + Sync + 'static> Versioned<T> {
    /// As `update_fairly`, where all updates take about as long. It runs on this thread alone.
    pub fn update<R, E>(&self, mut change: impl FnMut(&mut T) -> Result<R, E>) -> Result<R, E> {
        loop {
            if let Some(result) = self.try_update(&(), &mut change) {
                return result;
            }
        }
    }
}

//! The caller's clock.

use std::ops::Add;
use std::time::{Duration, Instant};

/// A moment on the caller's clock, in nanoseconds from any start.
///
/// The engine reads no clock. Give every call on one engine times from one clock that does not
/// run backwards: a [`Clock`], or a simulation's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(u64);

impl Time {
    /// The clock's start.
    pub const ZERO: Self = Self(0);

    /// In place of a deadline: none.
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// The moment `nanos` nanoseconds after the start.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// The moment `millis` milliseconds after the start, or the last that can be held.
    pub const fn from_millis(millis: u64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// Nanoseconds since the start.
    pub const fn as_nanos(self) -> u64 {
        self.0
    }

    /// How long after `earlier` this is, or zero.
    pub const fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }
}

/// Saturates, after 584 years.
impl Add<Duration> for Time {
    type Output = Self;

    #[inline]
    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }
}

/// A monotonic clock for hosts that run in real time. Its copies agree with it.
#[derive(Clone, Copy, Debug)]
pub struct Clock(Instant, Time);

impl Clock {
    /// A clock that starts now.
    pub fn new() -> Self {
        Self::starting_at(Time::ZERO)
    }

    /// A clock that goes on from `time`, as after a restart.
    pub fn starting_at(time: Time) -> Self {
        Self(Instant::now(), time)
    }

    /// The present moment.
    #[inline]
    pub fn now(&self) -> Time {
        self.1 + self.0.elapsed()
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::new()
    }
}

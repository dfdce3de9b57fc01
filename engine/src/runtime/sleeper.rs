//! A thread that spins for a while and then parks, until another wakes it.

use std::time::{Duration, Instant};

use crate::lockfree::Doorbell;
use crate::sync::{Arc, Swap, park, thread};

const WOKEN: u64 = 1;

/// One thread at a time waits, and any can wake it. Waking is lock-free.
#[derive(Default)]
pub struct Sleeper {
    bell: Doorbell,
    thread: Swap<thread::Thread>,
}

impl Sleeper {
    /// Ends the wait that is under way, or else the next.
    pub fn wake(&self) {
        if self.bell.ring(WOKEN) {
            self.thread.peek(|thread| thread.map(|thread| thread.unpark()));
        }
    }

    /// Returns once woken, and then sees all that the waker did before; or at `deadline`.
    pub fn wait(&self, spin: Duration, deadline: Option<Instant>) {
        let start = Instant::now();
        let left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let spin = spin.min(left().unwrap_or(Duration::MAX));
        while start.elapsed() < spin {
            if self.bell.answer() != 0 {
                return;
            }
            std::hint::spin_loop();
        }
        let current = thread::current();
        if self.thread.peek(|known| known.is_none_or(|known| known.id() != current.id())) {
            self.thread.swap(Some(Arc::new(current)));
        }
        while self.bell.doze(WOKEN) && left() != Some(Duration::ZERO) {
            park(left());
        }
        self.bell.answer();
    }
}

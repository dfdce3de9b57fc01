//! Lets a thread sleep until a shard has work.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Waker {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// A bit for each shard that has been given work since the last wait for it.
    woken: u64,
    sleepers: usize,
}

impl Waker {
    pub(crate) fn wake(&self, shards: u64) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let is_news = shards & !state.woken != 0;
        state.woken |= shards;
        // A notification is a system call.
        if is_news && state.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    pub(crate) fn wait(&self, shards: u64, timeout: Duration) -> u64 {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.sleepers += 1;
        let waited = self.changed.wait_timeout_while(state, timeout, |it| it.woken & shards == 0);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.sleepers -= 1;
        let woken = state.woken & shards;
        state.woken &= !shards;
        woken
    }
}

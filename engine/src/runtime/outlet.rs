//! The way from the workers to the one reader of their events.

use std::collections::VecDeque;

use crossbeam_utils::CachePadded;

use super::Sleeper;
use crate::lockfree::Mailbox;
use crate::sync::{Acquire, AtomicU64, Relaxed, Release};

#[derive(Default)]
struct Worker {
    sleeper: Sleeper,
    /// How many of its items the reader has not taken. Relaxed: the sleeper orders a wake-up.
    in_flight: AtomicU64,
}

/// Carries batches from several workers to one reader, in each worker's order. Lock-free.
pub struct Outlet<T> {
    batches: CachePadded<Mailbox<(usize, Vec<T>)>>,
    workers: Box<[CachePadded<Worker>]>,
    reader: CachePadded<Sleeper>,
    bound: u64,
    running: AtomicU64,
}

impl<T> Outlet<T> {
    /// Each of `workers` is told to wait once `bound` of its items are in flight.
    pub fn new(workers: usize, bound: usize) -> Self {
        Self {
            batches: CachePadded::new(Mailbox::new(usize::MAX)),
            workers: (0..workers).map(|_| CachePadded::default()).collect(),
            reader: CachePadded::default(),
            bound: bound as u64,
            running: AtomicU64::new(workers as u64),
        }
    }

    /// Where a worker waits. It is woken when there is room again.
    pub fn worker(&self, worker: usize) -> &Sleeper {
        &self.workers[worker].sleeper
    }

    /// Where the reader waits. It is woken by a batch, and when a worker leaves.
    pub fn reader(&self) -> &Sleeper {
        &self.reader
    }

    pub fn has_room(&self, worker: usize) -> bool {
        self.workers[worker].in_flight.load(Relaxed) < self.bound
    }

    /// Sends a batch, room or not.
    pub fn send(&self, worker: usize, batch: Vec<T>) {
        if !batch.is_empty() {
            self.workers[worker].in_flight.fetch_add(batch.len() as u64, Relaxed);
            let is_sent = self.batches.send((worker, batch)).is_ok();
            assert!(is_sent, "the mailbox has no bound and is closed only by its drop");
            self.reader.wake();
        }
    }

    /// A worker's last call.
    pub fn leave(&self) {
        // Release pairs with `is_closed`.
        self.running.fetch_sub(1, Release);
        self.reader.wake();
    }

    /// Whether every worker has left. If so, the next `receive` gets all that remains.
    pub fn is_closed(&self) -> bool {
        self.running.load(Acquire) == 0
    }

    /// Appends all that was sent to `out`.
    pub fn receive(&self, out: &mut VecDeque<T>) {
        let mut batches = Vec::new();
        self.batches.receive(&mut batches);
        for (worker, batch) in batches {
            let worker = &self.workers[worker];
            if worker.in_flight.fetch_sub(batch.len() as u64, Relaxed) >= self.bound {
                worker.sleeper.wake();
            }
            out.extend(batch);
        }
    }
}

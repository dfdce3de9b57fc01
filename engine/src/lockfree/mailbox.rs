//! A bounded queue with many senders and one receiver.
//!
//! A sender links a finished letter in with one compare-and-swap, so the receiver never meets a
//! half-written one. The receiver takes the whole chain at once and never follows a pointer
//! that it does not own, so there is no ABA problem and nothing to reclaim later.

use std::marker::PhantomData;
use std::ptr;

use crate::sync::{AcqRel, Acquire, AtomicPtr, AtomicU64, Cargo, Relaxed};

struct Letter<T> {
    value: Cargo<T>,
    older: AtomicPtr<Letter<T>>,
}

/// Why a value came back to its sender.
#[derive(Debug, PartialEq, Eq)]
pub enum Undelivered<T> {
    /// The mailbox holds as many letters as it may.
    Full(T),
    /// The receiver is gone.
    Closed(T),
}

/// Letters arrive in the order in which they were sent. Sending is lock-free, and a stalled
/// sender holds one place.
pub struct Mailbox<T> {
    /// Null, `closed()`, or a chain of boxes that the mailbox owns.
    newest: AtomicPtr<Letter<T>>,
    /// Places taken. It guards no memory, so every access is Relaxed.
    held: AtomicU64,
    capacity: u64,
    /// Values move between threads, but are never shared.
    moves: PhantomData<std::sync::Mutex<T>>,
}

/// An address that no letter has, since letters are aligned.
fn closed<T>() -> *mut Letter<T> {
    ptr::without_provenance_mut(1)
}

impl<T> Mailbox<T> {
    /// A mailbox for up to `capacity` letters.
    pub fn new(capacity: usize) -> Self {
        Self {
            newest: AtomicPtr::new(ptr::null_mut()),
            held: AtomicU64::new(0),
            capacity: capacity as u64,
            moves: PhantomData,
        }
    }

    /// Delivers `value`, or gives it back.
    pub fn send(&self, value: T) -> Result<(), Undelivered<T>> {
        if !self.take_place() {
            // A receiver that died while it took letters never gave their places back.
            // Relaxed: the pointer is only compared.
            let is_closed = self.newest.load(Relaxed) == closed();
            return Err(if is_closed {
                Undelivered::Closed(value)
            } else {
                Undelivered::Full(value)
            });
        }
        let letter = Box::into_raw(Box::new(Letter {
            value: Cargo::new(value),
            older: AtomicPtr::new(ptr::null_mut()),
        }));
        // Relaxed: the pointer is only compared and stored.
        let mut newest = self.newest.load(Relaxed);
        while newest != closed() {
            // SAFETY: the letter is ours until the exchange succeeds.
            unsafe { &*letter }.older.store(newest, Relaxed);
            // Releases the letter to `receive` and `close`.
            match self.newest.compare_exchange(newest, letter, AcqRel, Relaxed) {
                Ok(_) => return Ok(()),
                Err(seen) => newest = seen,
            }
        }
        self.held.fetch_sub(1, Relaxed);
        // SAFETY: it came from `Box::into_raw` and was never linked in.
        let letter = unsafe { Box::from_raw(letter) };
        Err(Undelivered::Closed(letter.value.into_inner()))
    }

    fn take_place(&self) -> bool {
        let mut held = self.held.load(Relaxed);
        loop {
            // Even when full the exchange is made, so that the answer rests on the latest count.
            let room = held < self.capacity;
            match self.held.compare_exchange(held, held + u64::from(room), Relaxed, Relaxed) {
                Ok(_) => return room,
                Err(seen) => held = seen,
            }
        }
    }

    /// Whether no letter waits. One that this thread has sent is seen.
    #[cfg(feature = "save")]
    pub fn is_empty(&self) -> bool {
        // Relaxed: the pointer is only compared.
        [ptr::null_mut(), closed()].contains(&self.newest.load(Relaxed))
    }

    /// Appends every waiting letter to `out`, oldest first.
    pub fn receive(&self, out: &mut Vec<T>) {
        let mut newest = self.newest.load(Relaxed);
        while !newest.is_null() && newest != closed() {
            // Acquire pairs with `send`.
            match self.newest.compare_exchange(newest, ptr::null_mut(), Acquire, Relaxed) {
                // SAFETY: the exchange made the chain ours.
                Ok(_) => return unsafe { self.unchain(newest, out) },
                Err(seen) => newest = seen,
            }
        }
    }

    /// As `receive`, and refuses all later letters.
    pub fn close(&self, out: &mut Vec<T>) {
        // Acquire pairs with `send`.
        let newest = self.newest.swap(closed(), Acquire);
        if newest != closed() {
            // SAFETY: the swap made the chain ours.
            unsafe { self.unchain(newest, out) };
        }
    }

    /// # Safety
    /// `letter` is null or the head of a chain that the caller has unlinked from `newest`.
    unsafe fn unchain(&self, mut letter: *mut Letter<T>, out: &mut Vec<T>) {
        let start = out.len();
        while !letter.is_null() {
            // SAFETY: each link came from `Box::into_raw`, and the caller owns the chain.
            let owned = unsafe { Box::from_raw(letter) };
            letter = owned.older.load(Relaxed);
            out.push(owned.value.into_inner());
        }
        out[start..].reverse();
        self.held.fetch_sub((out.len() - start) as u64, Relaxed);
    }
}

impl<T> Drop for Mailbox<T> {
    fn drop(&mut self) {
        self.close(&mut Vec::new());
    }
}

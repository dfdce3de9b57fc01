//! When each of an ask's waiting containers was asked for.
//!
//! `newest` is the time of the last increase. An increase that finds older containers still
//! waiting first seals their time in a ring, as "the tickets before `end`". So an ask that is
//! raised once, or only when it is empty, has no ring, and memory follows the increases that
//! wait, not their containers.
//!
//! One caller at a time seals. Another that comes meanwhile does not wait: increases that overlap
//! may share the time of either. The stamps only feed the latency histograms, so no race here can
//! change a count or lose a sample. One time for the whole ask would be faster, but would count an
//! ask that is always raised as if all its containers had waited since the first.

use std::{ptr, slice};

use super::demand::{TICKET_MASK, Tickets};
use crate::collections::{prefetch, prefetch_to_write};
use crate::model::Time;
use crate::sync::{Acquire, AtomicPtr, AtomicU64, Cargo, Relaxed, Release};

const FIRST_CAPACITY: usize = if cfg!(loom) { 1 } else { 4 };
/// Each ring is four times the last, so 16 of them reach the most tickets that can wait.
const GROWTH_BITS: usize = 2;
const SEALING: u64 = 1 << 63;

/// Relaxed throughout: `Stamps::span` publishes the entries.
#[derive(Default)]
#[repr(align(16))]
struct Entry {
    /// Its position over its `end`. The position shows a reader that the slot was used again.
    label: AtomicU64,
    time: AtomicU64,
}

/// Owns a ring's entries.
struct Storage {
    entries: Cargo<Box<[Entry]>>,
    /// The storage that this one outgrew, or null. It stays until drop: a shard may be reading it.
    outgrown: *mut Storage,
}

#[derive(Clone, Copy)]
struct Ring<'a>(&'a [Entry]);

impl<'a> Ring<'a> {
    #[inline]
    fn entry(&self, position: u32) -> &'a Entry {
        &self.0[position as usize & (self.0.len() - 1)]
    }

    #[inline]
    fn end(&self, position: u32) -> u32 {
        self.entry(position).label.load(Relaxed) as u32
    }

    #[inline]
    fn set_end(&self, position: u32, end: u32) {
        self.entry(position).label.store(u64::from(position) << 32 | u64::from(end), Relaxed);
    }

    /// Drops what has been granted or withdrawn. Gives how many waiting tickets the rest cover.
    #[inline]
    fn trim(&self, span: &mut Span, tickets: Tickets) -> u32 {
        let covered = |position: u32| tickets.pending_before(self.end(position));
        while !span.is_empty() && covered(span.head) == 0 {
            span.head = next(span.head);
        }
        while !span.is_empty() {
            let last = previous(span.tail);
            let sealed = covered(last);
            if sealed <= tickets.pending() {
                return sealed;
            }
            let start = if last == span.head { 0 } else { covered(previous(last)) };
            if start < tickets.pending() {
                self.set_end(last, tickets.asked());
                return tickets.pending();
            }
            span.tail = last;
        }
        0
    }
}

/// The positions of the entries in use, which count modulo 2^31 as tickets do.
#[derive(Clone, Copy)]
struct Span {
    head: u32,
    tail: u32,
}

impl Span {
    fn unpack(word: u64) -> Self {
        Self { head: word as u32, tail: (word >> 32) as u32 & TICKET_MASK }
    }

    fn pack(self) -> u64 {
        u64::from(self.tail) << 32 | u64::from(self.head)
    }

    fn offset(self, position: u32) -> u32 {
        position.wrapping_sub(self.head) & TICKET_MASK
    }

    fn len(self) -> u32 {
        self.offset(self.tail)
    }

    fn is_empty(self) -> bool {
        self.head == self.tail
    }
}

fn next(position: u32) -> u32 {
    (position + 1) & TICKET_MASK
}

fn previous(position: u32) -> u32 {
    position.wrapping_sub(1) & TICKET_MASK
}

#[repr(C)]
pub(super) struct Stamps {
    newest: AtomicU64,
    /// A packed `Span`, with `SEALING` set while a caller writes the ring.
    span: AtomicU64,
    /// Null, or the newest storage's entries, with the number of times that the ring has grown in
    /// the low four bits. Every grant reads this, and `arc-swap` would add a cache miss and two
    /// atomic writes.
    ring: AtomicPtr<Entry>,
    /// Null, or a box that lives until drop. Relaxed: only the sealer uses it.
    storage: AtomicPtr<Storage>,
}

impl Stamps {
    pub(super) fn new(now: Time) -> Self {
        Self {
            newest: AtomicU64::new(now.as_nanos()),
            span: AtomicU64::new(0),
            ring: AtomicPtr::new(ptr::null_mut()),
            storage: AtomicPtr::new(ptr::null_mut()),
        }
    }

    #[inline]
    fn ring(&self) -> Option<Ring<'_>> {
        // Acquire pairs with the store in `grow`.
        let ring = self.ring.load(Acquire);
        let (entries, growths) = (ring.map_addr(|it| it & !15), ring.addr() & 15);
        let capacity = FIRST_CAPACITY << (growths * GROWTH_BITS);
        // SAFETY: `grow` made the pointer from a slice of this length, which is only ever
        // borrowed immutably and is freed only when `self` is dropped.
        (!ring.is_null()).then(|| Ring(unsafe { slice::from_raw_parts(entries, capacity) }))
    }

    /// Prepares for the next grant, and for the increase that tends to follow it.
    #[inline]
    pub(super) fn prefetch(&self) {
        if let Some(ring) = self.ring() {
            // Relaxed: any value will do for a hint.
            let span = Span::unpack(self.span.load(Relaxed));
            prefetch(ring.entry(span.head));
            prefetch(ring.entry(next(span.head)));
            prefetch(ring.entry(previous(span.tail)));
            prefetch_to_write(ring.entry(span.tail));
        }
    }

    /// Call before the count goes up.
    #[inline]
    pub(super) fn note_increase(&self, now: Time, tickets: impl FnOnce() -> Tickets) {
        // Acquire pairs with the last sealer's store, so the tickets are no older than its entries.
        let word = self.span.load(Acquire);
        let (mut span, tickets) = (Span::unpack(word), tickets());
        let newest = self.newest.load(Relaxed);
        let is_later = now.as_nanos() > newest;

        let has_work = !span.is_empty() || (is_later && tickets.pending() > 0);
        if has_work
            && word & SEALING == 0
            && self.span.compare_exchange(word, word | SEALING, Acquire, Relaxed).is_ok()
        {
            let ring = self.ring();
            let sealed = ring.map_or(0, |ring| ring.trim(&mut span, tickets));
            if is_later && sealed < tickets.pending() {
                self.append(ring, &mut span, tickets.asked(), newest);
            }
            // Releases the entries to `of_next_grant` and to the next sealer.
            self.span.store(span.pack(), Release);
        }
        if is_later {
            // Release pairs with `of_next_grant`: whoever sees this time sees the seal before it.
            self.newest.store(now.as_nanos(), Release);
        }
    }

    #[inline]
    fn append(&self, ring: Option<Ring<'_>>, span: &mut Span, end: u32, time: u64) {
        let ring = match ring {
            Some(ring) if (span.len() as usize) < ring.0.len() => ring,
            full => self.grow(full, *span),
        };
        ring.entry(span.tail).time.store(time, Relaxed);
        ring.set_end(span.tail, end);
        span.tail = next(span.tail);
    }

    #[cold]
    fn grow(&self, full: Option<Ring<'_>>, span: Span) -> Ring<'_> {
        let capacity = full.map_or(FIRST_CAPACITY, |ring| ring.0.len() << GROWTH_BITS);
        let storage = Box::into_raw(Box::new(Storage {
            entries: Cargo::new((0..capacity).map(|_| Entry::default()).collect()),
            outgrown: self.storage.load(Relaxed),
        }));
        self.storage.store(storage, Relaxed);
        // SAFETY: it is freed only when `self` is dropped.
        let ring = Ring(unsafe { &*storage }.entries.get());
        if let Some(full) = full {
            for position in (0..span.len()).map(|offset| (span.head + offset) & TICKET_MASK) {
                ring.set_end(position, full.end(position));
                ring.entry(position).time.store(full.entry(position).time.load(Relaxed), Relaxed);
            }
        }
        let growths = (capacity / FIRST_CAPACITY).ilog2() as usize / GROWTH_BITS;
        // Release pairs with `ring`.
        self.ring.store(ring.0.as_ptr().cast_mut().map_addr(|it| it | growths), Release);
        ring
    }

    /// Where a reader that keeps no cursor starts its search.
    pub(super) fn head(&self) -> u32 {
        // Relaxed: `of_next_grant` reads it again, and checks the cursor.
        Span::unpack(self.span.load(Relaxed)).head
    }

    /// When the next container to be granted was asked for, and where to start the next search.
    /// The answer holds if `tickets` is still current afterwards: only the entries of granted
    /// or withdrawn tickets are overwritten.
    #[inline]
    pub(super) fn of_next_grant(&self, tickets: Tickets, cursor: u32) -> (Time, u32) {
        // Both pair with `note_increase`, and must be read in this order.
        let newest = self.newest.load(Acquire);
        let span = Span::unpack(self.span.load(Acquire));

        let mut position = if span.offset(cursor) <= span.len() { cursor } else { span.head };
        if let Some(ring) = self.ring() {
            while position != span.tail {
                let entry = ring.entry(position);
                let label = entry.label.load(Relaxed);
                if (label >> 32) as u32 == position && tickets.pending_before(label as u32) > 0 {
                    return (Time::from_nanos(entry.time.load(Relaxed)), position);
                }
                position = next(position);
            }
        }
        (Time::from_nanos(newest), position)
    }
}

impl Drop for Stamps {
    fn drop(&mut self) {
        // Relaxed: `&mut self` shows that every other access is over.
        let mut storage = self.storage.load(Relaxed);
        while !storage.is_null() {
            // SAFETY: each came from `Box::into_raw`, and is in this chain once.
            storage = unsafe { Box::from_raw(storage) }.outgrown;
        }
    }
}

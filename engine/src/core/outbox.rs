//! The events that the host has not read, oldest first.

use std::collections::VecDeque;

use super::context::Context;
use crate::model::{Container, Event, ReleaseReason};
use crate::sync::Relaxed;

/// Plain data, unlike an `Event`, so that it goes from registers to the queue and back.
#[derive(Clone, Copy)]
#[repr(u64)]
enum Entry {
    Granted(Container),
    Released(Container, ReleaseReason),
    /// The next of `Outbox::others`.
    Other,
}

pub(crate) struct Outbox {
    capacity: usize,
    is_backlogged: bool,
    /// The first `read` have been read.
    entries: Vec<Entry>,
    read: usize,
    /// The first `listed` have been given to `take_unlisted`.
    listed: usize,
    others: VecDeque<Event>,
}

impl Outbox {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            is_backlogged: false,
            entries: Vec::new(),
            read: 0,
            listed: 0,
            others: VecDeque::new(),
        }
    }

    /// How many more events there may be before the shard stops granting.
    #[inline]
    pub(super) fn room(&self) -> usize {
        self.capacity.saturating_sub(self.entries.len() - self.read)
    }

    /// Tells whether it is full, and tells the host when that begins.
    #[inline]
    pub(super) fn note_backlog(&mut self, cx: &Context) -> bool {
        // For a host that never reads to the end.
        if self.read > self.entries.len() / 2 {
            self.listed = self.listed.saturating_sub(self.read);
            self.entries.drain(..std::mem::take(&mut self.read));
        }
        let is_backlogged = self.room() == 0;
        if is_backlogged != std::mem::replace(&mut self.is_backlogged, is_backlogged) {
            self.extend(is_backlogged.then_some(Event::Backlogged(cx.id())));
            cx.link().totals.backlogged.store(is_backlogged.into(), Relaxed);
        }
        is_backlogged
    }

    #[inline(always)]
    pub(super) fn push_grant(&mut self, container: Container) {
        self.entries.push(Entry::Granted(container));
    }

    #[inline(always)]
    pub(super) fn push_release(&mut self, container: Container, reason: ReleaseReason) {
        self.entries.push(Entry::Released(container, reason));
    }

    pub(crate) fn push(&mut self, event: Event) {
        self.others.push_back(event);
        self.entries.push(Entry::Other);
    }

    /// Copies the events that have come since the last call. None of them may have been read.
    pub(crate) fn take_unlisted(&mut self, out: &mut Vec<Event>) {
        let new = &self.entries[std::mem::replace(&mut self.listed, self.entries.len())..];
        let count = new.iter().filter(|it| matches!(it, Entry::Other)).count();
        let mut others = self.others.range(self.others.len() - count..);
        out.extend(new.iter().filter_map(|entry| match *entry {
            Entry::Granted(container) => Some(Event::Granted(container)),
            Entry::Released(container, reason) => Some(Event::Released(container, reason)),
            Entry::Other => others.next().cloned(),
        }));
    }

    #[cold]
    fn next_other(&mut self) -> Option<Event> {
        self.others.pop_front()
    }
}

impl Iterator for Outbox {
    type Item = Event;

    #[inline(always)]
    fn next(&mut self) -> Option<Event> {
        let Some(&entry) = self.entries.get(self.read) else {
            self.entries.clear();
            (self.read, self.listed) = (0, 0);
            return None;
        };
        self.read += 1;
        match entry {
            Entry::Granted(container) => Some(Event::Granted(container)),
            Entry::Released(container, reason) => Some(Event::Released(container, reason)),
            Entry::Other => self.next_other(),
        }
    }
}

impl Extend<Event> for Outbox {
    fn extend<I: IntoIterator<Item = Event>>(&mut self, events: I) {
        events.into_iter().for_each(|event| self.push(event));
    }
}

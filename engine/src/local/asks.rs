//! What a shard keeps of each ask. Containers name their ask in place of their size, app and
//! tag, so the entry stays until the last of them is gone.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use slab::Slab;

use super::ready::Turn;
use super::table::Table;
use crate::event::NO_ASK;
use crate::placement::Class;
use crate::shared::Ask;
use crate::sync::Arc;
use crate::{AppId, AskId, Resources, RunningContainer};

/// What an ask waits for, when the rest of its size class need not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    /// A node with room.
    Room,
    /// Room under the maximum of this queue.
    Limit(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AskState {
    /// It wants nothing, or is closed.
    Idle,
    Ready,
    Parked(Obstacle),
}

#[repr(C)]
pub(crate) struct LocalAsk {
    pub(crate) size: Resources,
    pub(crate) id: AskId,
    pub(crate) app: AppId,
    pub(crate) tag: u64,
    /// How many of its containers run on this shard.
    pub(crate) live: u32,
    pub(crate) cursor: u32,
    /// None once it is closed.
    pub(crate) shared: Option<Arc<Ask>>,
    pub(crate) class: Class,
    pub(crate) is_watched: bool,
    pub(crate) state: AskState,
    /// Its position among its app's open asks.
    pub(crate) place_in_app: u32,
    /// What it adds to the pending memory of its app and queues.
    pub(crate) pending_memory: u64,
    priority: i32,
    arrival: u64,
}

impl LocalAsk {
    pub(crate) fn new(ask: Arc<Ask>, class: Class, place_in_app: u32) -> Self {
        Self {
            id: ask.id,
            class,
            is_watched: true,
            place_in_app,
            priority: ask.priority,
            arrival: ask.arrival,
            shared: Some(ask.clone()),
            ..Self::closed(ask.app, &ask.size, ask.tag)
        }
    }

    /// Stands for the ask that an adopted container never had.
    pub(crate) fn for_adopted(container: &RunningContainer) -> Self {
        Self::closed(container.app, &container.size, container.tag)
    }

    fn closed(app: AppId, size: &Resources, tag: u64) -> Self {
        Self {
            size: size.clone(),
            id: NO_ASK,
            app,
            tag,
            live: 0,
            cursor: 0,
            shared: None,
            class: 0,
            is_watched: false,
            state: AskState::Idle,
            place_in_app: 0,
            pending_memory: 0,
            priority: 0,
            arrival: 0,
        }
    }

    pub(crate) fn turn(&self, ask: u32) -> Turn {
        Turn { class: self.class, priority: self.priority, arrival: self.arrival, ask }
    }
}

#[derive(Default)]
pub(crate) struct Asks {
    entries: Slab<LocalAsk>,
    /// The open asks, from the index of an id to the index in `entries`.
    pub(crate) open: Table<u32>,
    pub(crate) parked: BTreeSet<(Obstacle, u32)>,
}

impl Asks {
    pub(crate) fn insert(&mut self, ask: LocalAsk) -> u32 {
        self.entries.insert(ask) as u32
    }

    #[inline]
    pub(crate) fn remove_if_unused(&mut self, ask: u32) {
        if self[ask].live == 0 && self[ask].shared.is_none() {
            self.entries.remove(ask as usize);
        }
    }

    pub(crate) fn parked_by(&self, obstacle: Obstacle) -> Vec<u32> {
        self.parked.range((obstacle, 0)..=(obstacle, u32::MAX)).map(|&(_, ask)| ask).collect()
    }
}

impl Index<u32> for Asks {
    type Output = LocalAsk;

    #[inline]
    fn index(&self, ask: u32) -> &LocalAsk {
        &self.entries[ask as usize]
    }
}

impl IndexMut<u32> for Asks {
    #[inline]
    fn index_mut(&mut self, ask: u32) -> &mut LocalAsk {
        &mut self.entries[ask as usize]
    }
}

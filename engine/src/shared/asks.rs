//! The open asks, by id.

use super::Demand;
use crate::ids::MAX_ASKS;
use crate::lockfree::{IdPool, Segmented};
use crate::roster::AppState;
use crate::sync::{Arc, Swap};
use crate::{AppId, AskId, Error, Resources};

/// An ask. Every shard can claim from it, which is how any app reaches any node.
///
/// What a call reads on every increase comes first, to share a cache line.
#[repr(C, align(64))]
pub(crate) struct Ask {
    pub(crate) demand: Demand,
    pub(crate) id: AskId,
    pub(crate) app_state: Arc<AppState>,
    pub(crate) app: AppId,
    pub(crate) size: Resources,
    pub(crate) priority: i32,
    /// Its place among its app's asks.
    pub(crate) arrival: u64,
    pub(crate) tag: u64,
}

pub(crate) struct AskTable {
    ids: IdPool,
    slots: Segmented<Swap<Ask>>,
}

impl AskTable {
    pub(super) fn new() -> Self {
        Self { ids: IdPool::new(MAX_ASKS), slots: Segmented::default() }
    }

    pub(crate) fn insert(&self, make: impl FnOnce(AskId) -> Ask) -> Result<Arc<Ask>, Error> {
        let (slot, generation) = self.ids.take().ok_or(Error::too_many("open asks", MAX_ASKS))?;
        let ask = Arc::new(make(AskId::new(slot, generation)));
        self.slots.at(slot as usize).swap(Some(ask.clone()));
        Ok(ask)
    }

    /// For the one caller that closed the ask.
    pub(super) fn remove(&self, id: AskId) {
        self.slots.at(id.index()).swap(None);
        self.ids.give_back(id.slot());
    }

    /// Runs `act` on the ask, unless the id is stale.
    #[inline]
    pub(crate) fn with<R>(
        &self,
        id: AskId,
        act: impl FnOnce(&Ask) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let Some(slot) = self.slots.get(id.index()) else {
            return Err(Error::UnknownAsk(id));
        };
        slot.peek(|ask| match ask {
            Some(ask) if ask.id == id && !ask.app_state.is_finished() => act(ask),
            _ => Err(Error::UnknownAsk(id)),
        })
    }

    /// Whatever ask has this index now.
    pub(crate) fn at(&self, index: usize) -> Option<Arc<Ask>> {
        self.slots.get(index)?.peek(|ask| ask.cloned())
    }

    /// Visits each ask that still wants containers, with its count.
    pub(crate) fn for_each_pending(&self, mut visit: impl FnMut(&Ask, u32)) {
        for slot in (0..self.ids.extent()).filter_map(|index| self.slots.get(index)) {
            slot.peek(|ask| {
                if let Some(ask) = ask
                    && let Some(count @ 1..) = ask.demand.pending()
                    && !ask.app_state.is_finished()
                {
                    visit(ask, count);
                }
            });
        }
    }
}

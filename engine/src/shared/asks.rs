//! The open asks, by id.

use super::{Demand, Gang, Pacing, Preferences, Terms};
use crate::accounting::HoldCounts;
use crate::collections::{SmallSet, bits, prefetch};
use crate::config::Config;
use crate::lockfree::{IdPool, Segmented, Spares};
use crate::model::{
    AppId, AskId, AskSlot, ContainerId, Error, MAX_ASKS, NameKey, NodeId, Partition, Resources,
    Time,
};
use crate::registry::App;
use crate::sync::{Arc, AtomicU64, Relaxed, Swap};

/// The table's slots are dealt out to the stripes in blocks, so that a search for one app's asks
/// can skip most of them.
const STRIPES: usize = 64;
const BLOCK: usize = 16;
/// As many as one pass can finish. The models of other protocols would only grow with them.
const SPARES: usize = if cfg!(loom) { 0 } else { 1024 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AskKind {
    Guaranteed,
    Opportunistic,
    /// A shard's own, to promote or to grow a container that exists. No host was given its id.
    Update,
}

/// What an ask of the kind `Update` is for.
pub(crate) struct Update {
    pub(crate) container: ContainerId,
    /// None for a promotion.
    pub(crate) grows_to: Option<Resources>,
}

/// An ask. Every shard can claim from it, which is how any app reaches any node.
///
/// What a call reads on every increase comes first, to share a cache line.
#[repr(C, align(64))]
pub(crate) struct Ask {
    pub(crate) id: AskId,
    pub(crate) app: AppId,
    pub(crate) attempt: u32,
    pub(crate) partition: Partition,
    pub(crate) is_master: bool,
    pub(crate) kind: AskKind,
    pub(crate) demand: Demand,
    pub(crate) size: Resources,
    pub(crate) priority: i32,
    /// Its place among its app's asks.
    pub(crate) arrival: u64,
    pub(crate) tag: u64,
    pub(crate) preferences: Option<Arc<Preferences>>,
    pub(crate) holds: HoldCounts,
    /// Those that it accepts, or none for any.
    pub(crate) gpu_models: SmallSet<NameKey>,
    /// Set for an opportunistic ask.
    pub(crate) pacing: Option<Box<Pacing>>,
    pub(crate) update: Option<Box<Update>>,
    pub(crate) terms: Option<Arc<Terms>>,
}

impl Ask {
    /// A guaranteed ask of the app's present attempt, in its partition, with no other terms.
    pub(crate) fn new(id: AskId, app: &App, size: Resources, demand: Demand) -> Self {
        app.state.note_ask_in(id.index() / BLOCK % STRIPES);
        Self {
            id,
            app: app.id,
            attempt: app.attempt,
            partition: app.partition,
            is_master: false,
            kind: AskKind::Guaranteed,
            demand,
            size,
            priority: 0,
            arrival: app.state.next_ask_arrival(),
            tag: 0,
            preferences: None,
            holds: HoldCounts::default(),
            gpu_models: SmallSet::default(),
            pacing: None,
            update: None,
            terms: None,
        }
    }

    /// Whether it may run on the idle nodes of a non-exclusive label.
    pub(crate) fn may_borrow(&self, config: &Config) -> bool {
        self.partition == Partition::DEFAULT
            && self.kind == AskKind::Guaranteed
            && self.gang().is_none()
            && (!self.is_master || config.capacity.lends_to_masters)
    }

    pub(crate) fn gang(&self) -> Option<&Arc<Gang>> {
        self.terms.as_ref()?.gang.as_ref().map(|it| &it.0)
    }

    /// How many containers it wants, with those of a gang's minimum. None if it is closed.
    pub(crate) fn pending(&self) -> Option<u32> {
        Some(self.demand.pending()? + self.terms.as_ref().map_or(0, |it| it.owed()))
    }

    /// Since when it has wanted the oldest of those.
    pub(crate) fn waiting_since(&self) -> Option<Time> {
        let gang = self.gang().filter(|_| self.terms.as_ref().is_some_and(|it| it.owed() > 0));
        gang.map(|it| it.peek(|state| state.short_since))
            .into_iter()
            .chain(self.demand.oldest())
            .min()
    }

    /// Whether its own terms let it run on such a node.
    pub(crate) fn accepts(&self, node: NodeId, rack: NameKey, gpu_model: NameKey) -> bool {
        gpu_model.is_among(&self.gpu_models)
            && self.preferences.as_ref().is_none_or(|it| it.allows(node, rack))
    }
}

pub(crate) struct AskTable {
    ids: IdPool,
    slots: Segmented<Swap<Ask>>,
    /// The app that last had an ask in each. Relaxed: a reader checks the ask itself.
    owners: Segmented<AtomicU64>,
    spares: Spares<Ask>,
    spare_preferences: Spares<Preferences>,
}

impl AskTable {
    pub(super) fn new() -> Self {
        Self {
            ids: IdPool::new(MAX_ASKS),
            slots: Segmented::default(),
            owners: Segmented::default(),
            spares: Spares::new(SPARES),
            spare_preferences: Spares::new(SPARES),
        }
    }

    /// An id for `insert`. It is taken first, so that a call has nothing left that can fail.
    pub(crate) fn reserve(&self) -> Result<AskId, Error> {
        let (slot, generation) = self.ids.take().ok_or(Error::too_many("open asks", MAX_ASKS))?;
        Ok(AskId::new(slot, generation))
    }

    pub(crate) fn unreserve(&self, id: AskId) {
        self.ids.give_back(id.slot().0);
    }

    pub(crate) fn insert(&self, ask: Ask) {
        let ask = self.spares.make(ask);
        self.owners.at(ask.id.index()).store(ask.app.to_bits(), Relaxed);
        self.slots.at(ask.id.index()).swap(Some(ask));
    }

    /// Gives the count withdrawn, unless it was closed already. The caller must tell the shards.
    pub(crate) fn close(&self, ask: &Ask) -> Option<u32> {
        let withdrawn = ask.demand.close()?;
        self.slots.at(ask.id.index()).swap(None);
        self.ids.give_back(ask.id.slot().0);
        Some(withdrawn)
    }

    /// For a closed ask that a shard is done with.
    pub(crate) fn recycle(&self, mut ask: Arc<Ask>) {
        if ask.preferences.is_some()
            && let Some(preferences) = Arc::get_mut(&mut ask).and_then(|it| it.preferences.take())
        {
            self.spare_preferences.keep(preferences);
        }
        self.spares.keep(ask);
    }

    pub(super) fn share_preferences(&self, preferences: Preferences) -> Arc<Preferences> {
        self.spare_preferences.make(preferences)
    }

    /// Reads whatever ask has this index now.
    #[inline]
    pub(crate) fn peek<R>(&self, slot: AskSlot, read: impl FnOnce(Option<&Arc<Ask>>) -> R) -> R {
        match self.slots.get(slot.0 as usize) {
            Some(slot) => slot.peek(read),
            None => read(None),
        }
    }

    /// Prepares for a call on the ask.
    #[inline]
    pub(crate) fn prefetch(&self, id: AskId) {
        self.slots.get(id.index()).inspect(|&slot| prefetch(slot));
    }

    /// Prepares for closing the ask, and for opening the next in its slot.
    pub(crate) fn prefetch_turnover(&self, id: AskId) {
        self.prefetch(id);
        self.ids.prefetch(id.slot().0);
        self.owners.get(id.index()).inspect(|&owner| prefetch(owner));
    }

    /// Every slot that has had an ask.
    pub(crate) fn slots(&self) -> impl Iterator<Item = AskSlot> + use<> {
        (0..self.ids.extent() as u32).map(AskSlot)
    }

    /// The slots that may have an ask of the app.
    pub(crate) fn slots_of(&self, app: &App) -> impl Iterator<Item = AskSlot> {
        let (extent, owner) = (self.ids.extent(), app.id.to_bits());
        let blocks = bits(app.state.ask_stripes())
            .flat_map(move |stripe| (stripe * BLOCK..extent).step_by(STRIPES * BLOCK));
        let is_owned =
            move |&at: &usize| self.owners.get(at).is_some_and(|it| it.load(Relaxed) == owner);
        blocks.flat_map(|start| start..start + BLOCK).filter(is_owned).map(|at| AskSlot(at as u32))
    }
}

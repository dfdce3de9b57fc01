//! Each node's size and usage, for the threads that explain a wait.
//!
//! A row has one writer, the node's shard, and passes to the next through the id pool. It guards
//! no other memory, so every access is Relaxed.

use crate::accounting::Tally;
use crate::lockfree::Segmented;
use crate::model::{NameKey, NodeId, Partition, Resources, Site, Spare, Traits};
use crate::sync::{Arc, AtomicU64, Relaxed, Swap};

const ID: usize = 0;
/// 0 for a node that takes no containers, or else its partition + 1.
const SERVES: usize = 1;
const RACK: usize = 2;
const GPU_MODEL: usize = 3;
const IDLE_DEVICES: usize = 4;
const LARGEST_SHARE: usize = 5;
const HEADER: usize = 6;

pub(crate) struct NodeBoard {
    rows: Segmented<AtomicU64>,
    /// It takes no memory until a node has some.
    traits: Segmented<Swap<Traits>>,
    types: usize,
}

/// A node as its shard last reported it.
pub(crate) struct NodeView {
    pub(crate) id: NodeId,
    pub(crate) rack: NameKey,
    pub(crate) gpu_model: NameKey,
    pub(crate) spare_gpus: Spare,
    pub(crate) size: Resources,
    /// With the room that is held for preemption or a reservation.
    pub(crate) used: Resources,
}

impl NodeBoard {
    pub(super) fn new(types: usize) -> Self {
        Self {
            rows: Segmented::with_width(HEADER + 2 * types),
            traits: Segmented::default(),
            types,
        }
    }

    pub(crate) fn size(&self, node: NodeId) -> Tally<&[AtomicU64]> {
        Tally(&self.rows.row(node.index())[HEADER..HEADER + self.types])
    }

    #[inline]
    pub(crate) fn used(&self, node: NodeId) -> Tally<&[AtomicU64]> {
        Tally(&self.rows.row(node.index())[HEADER + self.types..])
    }

    pub(crate) fn open(&self, node: NodeId, partition: Partition) {
        self.used(node).write(&Resources::ZERO);
        self.rows.row(node.index())[SERVES].store(u64::from(partition.0) + 1, Relaxed);
    }

    /// For the caller that has just taken the id, so that an ask can name the node at once.
    pub(crate) fn name(&self, node: NodeId) {
        self.rows.row(node.index())[ID].store(node.to_bits(), Relaxed);
    }

    /// Comes before `name`, and makes the last id at this index name no rack.
    pub(crate) fn set_rack(&self, index: usize, rack: NameKey) {
        let row = self.rows.row(index);
        row[ID].store(0, Relaxed);
        row[RACK].store(rack.0, Relaxed);
    }

    pub(crate) fn set_traits(&self, node: NodeId, traits: Option<Arc<Traits>>) {
        if traits.is_some() || self.traits.get(node.index()).is_some() {
            self.traits.at(node.index()).swap(traits);
        }
    }

    pub(crate) fn site_of(&self, node: &NodeView) -> Site {
        let traits = self.traits.get(node.id.index()).and_then(|it| it.peek(|it| it.cloned()));
        Site { node: node.id, rack: node.rack, gpu_model: node.gpu_model, traits }
    }

    /// None for a node in no rack, or an id that names no node.
    pub(crate) fn rack_of(&self, node: NodeId) -> Option<NameKey> {
        self.rows.get(node.index()).filter(|id| id.load(Relaxed) == node.to_bits())?;
        Some(NameKey(self.rows.row(node.index())[RACK].load(Relaxed)))
            .filter(|&it| it != NameKey::NONE)
    }

    pub(crate) fn write_devices(&self, node: NodeId, (model, spare): (NameKey, Spare)) {
        let row = self.rows.row(node.index());
        row[GPU_MODEL].store(model.0, Relaxed);
        row[IDLE_DEVICES].store(spare.idle_devices, Relaxed);
        row[LARGEST_SHARE].store(spare.largest_share, Relaxed);
    }

    /// Until the next `write_devices`.
    pub(crate) fn withhold_devices(&self, node: NodeId) {
        let row = self.rows.row(node.index());
        row[IDLE_DEVICES].store(0, Relaxed);
        row[LARGEST_SHARE].store(0, Relaxed);
    }

    /// The racks of the nodes that last had each index below `extent`.
    pub(crate) fn racks(&self, extent: usize) -> impl Iterator<Item = NameKey> {
        (0..extent).map(|index| NameKey(self.rows.row(index)[RACK].load(Relaxed)))
    }

    pub(crate) fn close(&self, node: NodeId) {
        self.rows.row(node.index())[SERVES].store(0, Relaxed);
    }

    /// The nodes below index `extent` that take containers in a partition.
    pub(crate) fn serving(
        &self,
        partition: Partition,
        extent: usize,
    ) -> impl Iterator<Item = NodeView> {
        let rows = (0..extent).map(|index| self.rows.row(index));
        rows.filter(move |row| row[SERVES].load(Relaxed) == u64::from(partition.0) + 1).map(|row| {
            let (size, used) = row[HEADER..].split_at(self.types);
            let id = NodeId::from_bits(row[ID].load(Relaxed));
            NodeView {
                id,
                rack: NameKey(row[RACK].load(Relaxed)),
                gpu_model: NameKey(row[GPU_MODEL].load(Relaxed)),
                spare_gpus: Spare {
                    idle_devices: row[IDLE_DEVICES].load(Relaxed),
                    largest_share: row[LARGEST_SHARE].load(Relaxed),
                },
                size: Tally(size).read(),
                used: Tally(used).read(),
            }
        })
    }
}

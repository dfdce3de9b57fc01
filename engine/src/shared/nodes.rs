//! Each node's size and usage, for the threads that list nodes or explain a wait.
//!
//! A row has one writer, the node's shard, and passes to the next through the id pool. It guards
//! no other memory, so every access is Relaxed.

use crate::accounting::Tally;
use crate::lockfree::Segmented;
use crate::model::{NameKey, NodeId, NodeSpec, Partition, Resources, Site, Spare, Time, Traits};
use crate::sync::{Arc, AtomicU64, Relaxed, Swap};

#[derive(Default)]
struct Row {
    id: AtomicU64,
    /// 0 for a node that takes no containers, or else its partition + 1.
    serves: AtomicU64,
    rack: AtomicU64,
    gpu_model: AtomicU64,
    idle_devices: AtomicU64,
    largest_share: AtomicU64,
    size: Tally,
    used: Tally,
}

#[derive(Default)]
pub(crate) struct NodeBoard {
    rows: Segmented<Row>,
    records: Segmented<Swap<NodeRecord>>,
}

/// What changes only by a call on the node.
#[derive(Clone)]
pub(crate) struct NodeRecord {
    pub(crate) id: NodeId,
    /// As the node would have to join to be as it is now, without its containers.
    pub(crate) spec: NodeSpec,
    pub(crate) joined_at: Time,
    /// Its place among its shard's nodes, which breaks ties.
    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    pub(crate) arrival: u64,
    pub(crate) traits: Option<Arc<Traits>>,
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
    pub(crate) fn size(&self, node: NodeId) -> &Tally {
        &self.rows.at(node.index()).size
    }

    #[inline]
    pub(crate) fn used(&self, node: NodeId) -> &Tally {
        &self.rows.at(node.index()).used
    }

    pub(crate) fn open(&self, node: NodeId, partition: Partition) {
        self.used(node).write(&Resources::ZERO);
        self.rows.at(node.index()).serves.store(u64::from(partition.0) + 1, Relaxed);
    }

    /// For the caller that has just taken the id, so that an ask can name the node at once.
    pub(crate) fn name(&self, node: NodeId) {
        self.rows.at(node.index()).id.store(node.to_bits(), Relaxed);
    }

    /// Comes before `name`, and makes the last id at this index name no rack.
    pub(crate) fn set_rack(&self, index: usize, rack: NameKey) {
        let row = self.rows.at(index);
        row.id.store(0, Relaxed);
        row.rack.store(rack.0, Relaxed);
    }

    pub(crate) fn set_record(&self, node: NodeId, record: Option<NodeRecord>) {
        self.records.at(node.index()).swap(record.map(Arc::new));
    }

    /// That of whichever node has this index.
    pub(crate) fn record(&self, index: usize) -> Option<Arc<NodeRecord>> {
        self.records.get(index)?.peek(|it| it.cloned())
    }

    pub(crate) fn site_of(&self, node: &NodeView) -> Site {
        let traits =
            self.records.get(node.id.index()).and_then(|it| it.peek(|it| it?.traits.clone()));
        Site { node: node.id, rack: node.rack, gpu_model: node.gpu_model, traits }
    }

    /// None for a node in no rack, or an id that names no node.
    pub(crate) fn rack_of(&self, node: NodeId) -> Option<NameKey> {
        let row = self.rows.get(node.index()).filter(|it| it.id.load(Relaxed) == node.to_bits())?;
        Some(NameKey(row.rack.load(Relaxed))).filter(|&it| it != NameKey::NONE)
    }

    pub(crate) fn write_devices(&self, node: NodeId, (model, spare): (NameKey, Spare)) {
        let row = self.rows.at(node.index());
        row.gpu_model.store(model.0, Relaxed);
        row.idle_devices.store(spare.idle_devices, Relaxed);
        row.largest_share.store(spare.largest_share, Relaxed);
    }

    /// Until the next `write_devices`.
    pub(crate) fn withhold_devices(&self, node: NodeId) {
        let row = self.rows.at(node.index());
        row.idle_devices.store(0, Relaxed);
        row.largest_share.store(0, Relaxed);
    }

    /// The racks of the nodes that last had each index below `extent`.
    pub(crate) fn racks(&self, extent: usize) -> impl Iterator<Item = NameKey> {
        (0..extent).map(|index| NameKey(self.rows.at(index).rack.load(Relaxed)))
    }

    pub(crate) fn close(&self, node: NodeId) {
        self.rows.at(node.index()).serves.store(0, Relaxed);
    }

    /// The nodes below index `extent` that take containers in a partition.
    pub(crate) fn serving(
        &self,
        partition: Partition,
        extent: usize,
    ) -> impl Iterator<Item = NodeView> {
        let rows = (0..extent).map(|index| self.rows.at(index));
        rows.filter(move |row| row.serves.load(Relaxed) == u64::from(partition.0) + 1).map(|row| {
            let id = NodeId::from_bits(row.id.load(Relaxed));
            NodeView {
                id,
                rack: NameKey(row.rack.load(Relaxed)),
                gpu_model: NameKey(row.gpu_model.load(Relaxed)),
                spare_gpus: Spare {
                    idle_devices: row.idle_devices.load(Relaxed),
                    largest_share: row.largest_share.load(Relaxed),
                },
                size: row.size.read(),
                used: row.used.read(),
            }
        })
    }
}

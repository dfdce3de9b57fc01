//! One node.

use super::Devices;
use crate::model::{NameKey, NodeId, ResourceType, Resources, Site, Spare, Traits};
use crate::sync::Arc;

/// Which of a pool's structures a node is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
    Recent(u8),
    Indexed,
    Full,
    Draining,
}

/// Only its pool can change it.
#[repr(C, align(64))]
pub(crate) struct Node {
    /// With the most that there can be of each type that is not enforced.
    pub(crate) size: Resources,
    /// With the room that is held or kept, and that of the containers that have yet to stop.
    pub(crate) used: Resources,
    pub(crate) id: NodeId,
    pub(crate) rack: NameKey,
    pub(crate) devices: Option<Box<Devices>>,
    pub(super) traits: Option<Arc<Traits>>,
    /// How many holds it has.
    pub(crate) holds: u32,
    /// How many of those are for GPUs. A hold keeps an amount, which a share on the wrong device
    /// would make useless, so no other ask gets a GPU here meanwhile.
    pub(crate) gpu_holds: u32,
    pub(crate) arrival: u64,
    pub(super) location: Location,
    /// Whether `Pool::full` names it. It is not struck off when it gains room.
    pub(super) is_listed: bool,
    /// Whether `Pool::changed` names it.
    pub(super) has_changed: bool,
}

impl Node {
    #[inline]
    pub(crate) fn is_draining(&self) -> bool {
        self.location == Location::Draining
    }

    pub(crate) fn gpu_model(&self) -> NameKey {
        self.devices.as_ref().map_or(NameKey::NONE, |devices| devices.model)
    }

    pub(crate) fn site(&self) -> Site {
        Site {
            node: self.id,
            rack: self.rack,
            gpu_model: self.gpu_model(),
            traits: self.traits.clone(),
        }
    }

    pub(crate) fn spare_gpus(&self) -> (NameKey, Spare) {
        (self.gpu_model(), self.devices.as_deref().map(Devices::spare).unwrap_or_default())
    }

    #[inline]
    pub(crate) fn free(&self) -> Resources {
        self.size.less(&self.used)
    }

    /// As `free`, with only as much GPU as one container could get. It allocates nothing.
    #[inline]
    pub(super) fn write_room(&self, gpu: Option<ResourceType>, room: &mut Resources) {
        room.assign(&self.size);
        room.combine(&self.used, u64::saturating_sub);
        if let Some((devices, kind)) = self.devices.as_deref().zip(gpu) {
            let most = if self.gpu_holds == 0 { devices.spare().most_for_one() } else { 0 };
            room.set(kind, room.get(kind).min(most));
        }
    }
}

//! A node and its containers at one moment, which is what gangs are planned on.

use super::Gang;
use crate::model::{AppId, ContainerId, GpuSet, Partition, Resources, Site, Time};
use crate::rules::Room;
use crate::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It outlasts the rest of its app.
    Master,
    /// It can be preempted alone. An elastic member is one.
    Worker,
    /// It goes only with its whole gang.
    Essential,
    /// It must stop, or is to be preempted for a plain ask.
    Leaving,
}

/// A guaranteed container.
pub(crate) struct Tenant {
    pub(crate) id: ContainerId,
    pub(crate) app: AppId,
    pub(crate) size: Resources,
    /// Its amount of the GPU type, and those of its devices that are in service.
    pub(crate) gpu: u64,
    pub(crate) devices: GpuSet,
    pub(crate) start: Time,
    /// By its estimate, or `NEVER`.
    pub(crate) end: Time,
    pub(crate) role: Role,
    pub(crate) is_borrowed: bool,
    /// With its kind of member.
    pub(crate) gang: Option<(Arc<Gang>, usize)>,
}

pub(crate) struct NodeState {
    pub(crate) site: Site,
    pub(crate) partition: Partition,
    pub(crate) size: Resources,
    /// With what is kept for a booked gang, and without what is held for plain asks.
    pub(crate) room: Room,
    pub(crate) is_draining: bool,
    pub(crate) holds: u32,
    pub(crate) tenants: Vec<Tenant>,
}

impl NodeState {
    #[inline]
    pub(crate) fn room_without(&self, is_gone: impl Fn(&Tenant) -> bool) -> Room {
        let mut room = self.room.clone();
        for tenant in self.tenants.iter().filter(|it| is_gone(it)) {
            room.give_back(&tenant.size, tenant.gpu, tenant.devices);
        }
        room
    }
}

//! What is taken of each of one node's GPUs.

use crate::collections::bits;
use crate::model::{Error, GpuSet, NameKey, NodeSpec, Spare, WHOLE, find_gpu};
use crate::sync::Arc;

#[derive(Clone)]
pub(crate) struct Devices {
    pub(crate) model: NameKey,
    /// It may be longer than `count`, while containers run on devices that were taken away.
    used: Vec<u64>,
    count: usize,
    ids: Arc<[String]>,
    /// A bit for each of the first `count` that is out of use.
    withdrawn: u64,
}

impl Devices {
    pub(crate) fn new(model: NameKey) -> Self {
        Self { model, used: Vec::new(), count: 0, ids: Arc::default(), withdrawn: 0 }
    }

    /// For a node whose `amount` of GPU and whose ids were checked. None if it says nothing of GPUs.
    pub(crate) fn of(node: &NodeSpec, amount: u64) -> Option<Box<Self>> {
        let model = NameKey::of(node.gpu_model.as_deref());
        (model != NameKey::NONE || amount > 0).then(|| {
            let mut devices = Self { ids: node.gpu_ids[..].into(), ..Self::new(model) };
            devices.resize(amount);
            for id in &node.withdrawn_gpus {
                devices.set_withdrawn(id, true).expect("the call checked it");
            }
            Box::new(devices)
        })
    }

    pub(crate) fn resize(&mut self, amount: u64) {
        self.count = (amount / WHOLE) as usize;
        self.used.resize(self.used.len().max(self.count), 0);
        self.withdrawn &= !u64::MAX.unbounded_shl(self.count as u32);
    }

    pub(crate) fn set_withdrawn(&mut self, id: &str, is_withdrawn: bool) -> Result<(), Error> {
        let device = find_gpu(&self.ids, self.count, id)?;
        self.withdrawn = self.withdrawn & !(1 << device) | u64::from(is_withdrawn) << device;
        Ok(())
    }

    /// The ids of all devices, and of those that are withdrawn.
    pub(crate) fn ids(&self) -> (Vec<String>, Vec<String>) {
        let id = |at: usize| self.ids.get(at).cloned().unwrap_or_else(|| at.to_string());
        ((0..self.count).map(id).collect(), bits(self.withdrawn).map(id).collect())
    }

    #[inline]
    pub(crate) fn is_withdrawn(&self, device: usize) -> bool {
        self.withdrawn >> device & 1 == 1
    }

    /// Those of the set that are in service.
    pub(crate) fn serving(&self, set: GpuSet) -> GpuSet {
        GpuSet::from_bits(
            set.to_bits() & !self.withdrawn & !u64::MAX.unbounded_shl(self.count as u32),
        )
    }

    /// The amount of all devices, withdrawn or not.
    pub(crate) fn installed(&self) -> u64 {
        self.count as u64 * WHOLE
    }

    pub(crate) fn in_service(&self) -> u64 {
        self.installed() - u64::from(self.withdrawn.count_ones()) * WHOLE
    }

    /// With what still runs on withdrawn devices, which takes no room from the others.
    pub(crate) fn room(&self) -> u64 {
        self.in_service() + bits(self.withdrawn).map(|device| self.used[device]).sum::<u64>()
    }

    pub(crate) fn used_on(&self, device: usize) -> u64 {
        self.used[device]
    }

    /// What is free on each device.
    #[inline]
    pub(crate) fn free(&self) -> impl Iterator<Item = u64> + Clone {
        let used = self.used[..self.count].iter().enumerate();
        used.map(|(at, &used)| if self.is_withdrawn(at) { 0 } else { WHOLE.saturating_sub(used) })
    }

    #[inline]
    pub(crate) fn spare(&self) -> Spare {
        self.free().fold(Spare::default(), |spare, free| Spare {
            idle_devices: spare.idle_devices + u64::from(free == WHOLE),
            largest_share: spare.largest_share.max(free),
        })
    }

    /// The first idle devices, or for a share the fullest device that has room.
    pub(crate) fn tightest(&self, amount: u64) -> Option<GpuSet> {
        let fitting = self.free().enumerate().filter(|&(_, free)| free >= amount.min(WHOLE));
        if amount < WHOLE {
            return fitting.min_by_key(|&(_, free)| free).map(|(index, _)| GpuSet::of([index]));
        }
        let wanted = (amount / WHOLE) as usize;
        Some(GpuSet::of(fitting.take(wanted).map(|(index, _)| index)))
            .filter(|it| it.len() == wanted)
    }

    pub(crate) fn has_room_on(&self, set: GpuSet, amount: u64) -> bool {
        set.indices().all(|at| self.free().nth(at).is_some_and(|free| free >= amount.min(WHOLE)))
    }

    pub(crate) fn take(&mut self, set: GpuSet, amount: u64) {
        set.indices().for_each(|index| self.used[index] += amount.min(WHOLE));
    }

    pub(crate) fn give_back(&mut self, set: GpuSet, amount: u64) {
        set.indices().for_each(|index| self.used[index] -= amount.min(WHOLE));
    }
}

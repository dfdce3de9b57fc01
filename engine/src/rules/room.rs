//! A node's free room as a value, to try containers in and out of it.

use crate::collections::bits;
use crate::model::{GpuSet, Member, Resources, WHOLE};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Room {
    pub(crate) free: Resources,
    /// A bit for each device that nothing uses.
    pub(crate) idle: u64,
    /// The devices that are partly used, each with what is free on it.
    pub(crate) shares: Vec<(usize, u64)>,
}

impl Room {
    /// How many such members fit.
    #[inline]
    pub(crate) fn slots(&self, member: &Member) -> u32 {
        self.slots_for(&member.size, member.gpu)
    }

    #[inline]
    pub(crate) fn slots_for(&self, size: &Resources, gpu: u64) -> u32 {
        if !size.fits_in(&self.free) {
            return 0;
        }
        let idle = u64::from(self.idle.count_ones());
        let on_devices = match gpu {
            0 => u64::from(u32::MAX),
            WHOLE.. if idle * WHOLE == gpu => 1,
            WHOLE.. => idle * WHOLE / gpu,
            share => {
                idle * (WHOLE / share) + self.shares.iter().map(|it| it.1 / share).sum::<u64>()
            }
        };
        // Most members take more than half of what is free, which needs no division to see.
        let fewer = |most: u64, (kind, amount): (_, u64)| match self.free.get(kind) {
            free if free < 2 * amount => most.min(1),
            _ if most <= 1 => most,
            free => most.min(free / amount),
        };
        size.amounts().fold(on_devices, fewer) as u32
    }

    /// A share goes to the fullest device that has room, as it does in a grant.
    pub(crate) fn take(&mut self, member: &Member, count: u32) {
        self.free.reduce(&member.size.times(count));
        if member.gpu >= WHOLE {
            return self.take_devices(member.gpu / WHOLE * u64::from(count));
        }
        for _ in (0..count).take_while(|_| member.gpu > 0) {
            let fitting = self.shares.iter_mut().filter(|it| it.1 >= member.gpu);
            if let Some((_, free)) = fitting.min_by_key(|it| it.1) {
                *free -= member.gpu;
            } else {
                self.shares.extend(bits(self.idle).next().map(|it| (it, WHOLE - member.gpu)));
                self.take_devices(1);
            }
        }
    }

    /// Takes out an amount, of which `gpu` is in whole devices, rounded up.
    pub(crate) fn set_aside(&mut self, amount: &Resources, gpu: u64) {
        self.free.reduce(amount);
        self.take_devices(gpu.div_ceil(WHOLE));
    }

    fn take_devices(&mut self, count: u64) {
        (0..count.min(64)).for_each(|_| self.idle &= self.idle.wrapping_sub(1));
    }

    /// For a container that has `gpu` of its `size` on these `devices`.
    #[inline]
    pub(crate) fn give_back(&mut self, size: &Resources, gpu: u64, devices: GpuSet) {
        self.free.add(size);
        if gpu >= WHOLE {
            self.idle |= devices.to_bits();
        } else if let Some(device) = devices.indices().next() {
            let at = self.shares.iter().position(|it| it.0 == device);
            match gpu + at.map_or(0, |at| self.shares.swap_remove(at).1) {
                WHOLE.. => self.idle |= 1 << device,
                free => self.shares.push((device, free)),
            }
        }
    }
}

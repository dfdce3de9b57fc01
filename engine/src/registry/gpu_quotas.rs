//! A queue's quotas for GPU models.

use std::sync::Arc;

use super::{Kind, Queue};
use crate::accounting::Quota;
use crate::model::NameKey;

#[derive(Clone)]
pub(crate) struct GpuQuota {
    pub(crate) name: Arc<str>,
    pub(crate) model: NameKey,
    /// In thousandths of a device.
    pub(crate) most: u64,
    /// What all shards hold, as its first type.
    pub(crate) quota: Arc<Quota>,
}

impl GpuQuota {
    pub(crate) fn used(&self) -> u64 {
        self.quota.used().memory_mb()
    }
}

impl Queue {
    /// After its settings have changed. A model that had a quota keeps its count.
    pub(super) fn renew_gpu_quotas(&mut self) {
        let quota = |(name, &most): (&String, &u64)| {
            let known = self.gpu_quotas.iter().find(|it| *it.name == **name);
            let quota = known.map(|it| it.quota.clone()).unwrap_or_default();
            GpuQuota { name: name.as_str().into(), model: NameKey::of(Some(name)), most, quota }
        };
        let own = self.settings.gpu_quotas.iter().filter(|_| self.kind != Kind::User);
        self.gpu_quotas = own.map(quota).collect();
    }
}

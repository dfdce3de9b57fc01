//! A shared value for each partition, however many a reload adds.

use std::ops::{Deref, Index};

use crate::config::Config;
use crate::lockfree::Growing;
use crate::model::Partition;

pub(crate) struct ByPartition<T>(Growing<T>);

impl<T: Default> ByPartition<T> {
    pub(crate) fn new(config: &Config) -> Self {
        Self(Growing::new(config.partitions().len(), T::default))
    }
}

impl<T: Default> Index<Partition> for ByPartition<T> {
    type Output = T;

    #[inline]
    fn index(&self, partition: Partition) -> &T {
        self.0.at(partition.0.into(), T::default)
    }
}

impl<T> Deref for ByPartition<T> {
    type Target = Growing<T>;

    fn deref(&self) -> &Growing<T> {
        &self.0
    }
}

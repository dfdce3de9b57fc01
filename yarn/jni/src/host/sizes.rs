//! YARN's `Resource`: an amount for each of its types, in its order and with whole vcores.

use allotter::{ResourceType, Resources};

use crate::wire::{Reader, Writer};

pub struct Sizes(Vec<ResourceType>);

fn scale(kind: ResourceType) -> u64 {
    if kind == ResourceType::CPU { 1000 } else { 1 }
}

impl Sizes {
    pub fn new(types: Vec<ResourceType>) -> Self {
        Self(types)
    }

    pub fn read(&self, input: &mut Reader) -> Resources {
        self.0.iter().fold(Resources::ZERO, |size, &kind| {
            size.with(kind, (input.long().max(0) as u64).saturating_mul(scale(kind)))
        })
    }

    pub fn add(&self, a: &Resources, b: &Resources) -> Resources {
        self.0.iter().fold(Resources::ZERO, |sum, &kind| sum.with(kind, a.get(kind) + b.get(kind)))
    }

    pub fn write(&self, output: &mut Writer, size: &Resources) {
        self.write_each(output, |kind| size.get(kind));
    }

    pub fn write_each(&self, output: &mut Writer, amount: impl Fn(ResourceType) -> u64) {
        for &kind in &self.0 {
            output.long((amount(kind) / scale(kind)).try_into().unwrap_or(i64::MAX));
        }
    }
}

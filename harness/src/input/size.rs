//! The size of a node or a container, with its types by name. It is written `memory-mb=16384,vcores=16`.

use std::collections::BTreeMap;
use std::str::FromStr;

use allotter::{Config, ResourceType, Resources};

use super::problem::quoted;
use super::{memory, number};
use crate::pack::DEVICE;

pub(super) const MEMORY: &str = "memory-mb";
pub(super) const CPU: &str = "vcores";
/// The type whose amounts are devices and shares of one, in thousandths.
pub const GPU: &str = "gpu-milli";
/// YARN's name for the same devices, which it counts whole.
pub const YARN_GPU: &str = "yarn.io/gpu";
pub(super) const MAX_CORES: u64 = Resources::MAX_AMOUNT / 1000 - 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Size {
    pub memory_mb: u64,
    pub milli_vcores: u64,
    pub custom: BTreeMap<String, u64>,
}

impl Size {
    /// What YARN gives a container by default.
    pub const SLOT: Self = Self::new(1024, 1);

    pub const fn new(memory_mb: u64, vcores: u64) -> Self {
        Self { memory_mb, milli_vcores: vcores * 1000, custom: BTreeMap::new() }
    }

    /// Sets a custom type. An amount of 0 is the same as none.
    #[must_use]
    pub fn with(mut self, name: &str, amount: u64) -> Self {
        match amount {
            0 => self.custom.remove(name),
            _ => self.custom.insert(name.into(), amount),
        };
        self
    }

    /// In thousandths, under either name.
    pub fn gpu_milli(&self) -> u64 {
        let amount = |name| self.custom.get(name).copied().unwrap_or(0);
        amount(GPU).max(amount(YARN_GPU).saturating_mul(DEVICE))
    }

    /// This size in the types of `config`, which gains those that it lacks.
    pub fn declare(&self, config: &mut Config) -> Resources {
        let built_in = Resources::new(self.memory_mb, 0).with(ResourceType::CPU, self.milli_vcores);
        self.custom.iter().fold(built_in, |size, (name, &amount)| {
            match name == GPU || (name == YARN_GPU && has_devices(config)) {
                true => size.with(config.gpus(), self.gpu_milli()),
                false => size.with(config.resource_type(name), amount),
            }
        })
    }
}

/// Whether it counts GPUs in thousandths.
pub fn has_devices(config: &Config) -> bool {
    config.resource_types().any(|it| it.1 == GPU)
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut amounts = BTreeMap::new();
        for pair in text.split(',').map(str::trim).filter(|pair| !pair.is_empty()) {
            let (name, amount) = parse_pair(pair)?;
            if amounts.insert(name.to_owned(), amount).is_some() {
                return Err(format!("{} is given twice", name.escape_debug()));
            }
        }
        // No defaults: a misspelt name would then pass for a custom type.
        let mut take = |name| {
            let missing = || format!("{name} is missing; write it as {MEMORY}=16384,{CPU}=16");
            amounts.remove(name).ok_or_else(missing)
        };
        Ok(Self { memory_mb: take(MEMORY)?, milli_vcores: take(CPU)?, custom: amounts })
    }
}

fn parse_pair(pair: &str) -> Result<(&str, u64), String> {
    let (name, amount) =
        pair.split_once('=').ok_or_else(|| format!("{} is not NAME=AMOUNT", quoted(pair)))?;
    let (name, amount) = (name.trim(), amount.trim());
    let name = [MEMORY, CPU].into_iter().find(|it| it.eq_ignore_ascii_case(name)).unwrap_or(name);
    if name.eq_ignore_ascii_case("gpus") {
        let devices = number::whole(amount, MAX_CORES)
            .map_err(|it| format!("gpus: {} {it}", quoted(amount)))?;
        return Ok((GPU, devices * DEVICE));
    }
    let parsed = match name {
        MEMORY => memory::typed_memory(amount),
        CPU => match number::thousandths(amount, true, MAX_CORES) {
            Ok(_) if amount.split('.').nth(1).is_some_and(|it| it.len() > 3) => {
                Err("is not a number of cores with up to 3 decimals".into())
            }
            parsed => parsed,
        },
        _ => number::whole(amount, Resources::MAX_AMOUNT).map_err(|cause| cause.to_string()),
    };
    let explain = |cause| format!("{}: {} {cause}", name.escape_debug(), quoted(amount));
    Ok((name, parsed.map_err(explain)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_case_spaces_and_parts_of_a_core_are_accepted() {
        let size: Size = " VCores = 1.5, yarn.io/gpu=8, memory-mb=4096,".parse().unwrap();
        let custom = BTreeMap::from([("yarn.io/gpu".into(), 8)]);
        assert_eq!(size, Size { memory_mb: 4096, milli_vcores: 1500, custom });
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, message) in [
            ("memory=4096,vcores=4", "memory-mb is missing"),
            ("memory-mb=4X,vcores=4", "memory-mb: \"4X\" is not an amount of memory"),
            ("memory-mb=1,vcores=0.0001", "up to 3 decimals"),
            ("memory-mb=1,vcores=1,vcores=2", "vcores is given twice"),
            ("4096", "is not NAME=AMOUNT"),
        ] {
            let error = text.parse::<Size>().unwrap_err();
            assert!(error.contains(message), "{text}: {error}");
        }
    }
}

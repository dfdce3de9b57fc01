//! `Resources` under serde: `{"memory_mb": 4096, "milli_cpu": 2000, "custom": [[2, 1000]]}`.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{BUILT_IN, MAX_TYPES, ResourceType, Resources};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Resources")]
struct Stored {
    memory_mb: u64,
    milli_cpu: u64,
    /// Each amount after its type's index.
    custom: Vec<(usize, u64)>,
}

impl Serialize for Resources {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let custom =
            self.named_types().skip(BUILT_IN).map(|it| (it.index(), self.get(it))).collect();
        Stored { memory_mb: self.memory, milli_cpu: self.cpu, custom }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Resources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { memory_mb: memory, milli_cpu: cpu, custom } =
            Stored::deserialize(deserializer)?;
        custom.into_iter().try_fold(Self { memory, cpu, ..Self::ZERO }, |all, (index, amount)| {
            match index {
                BUILT_IN..MAX_TYPES => Ok(all.with(ResourceType::at(index), amount)),
                _ => Err(D::Error::custom(format!(
                    "a custom type's index is from 2 to 63, not {index}"
                ))),
            }
        })
    }
}

//! The settings that are one of a few words.

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

use crate::config;

/// One of an enum's names, in any letter case.
#[derive(Default)]
pub(super) struct Word<T>(pub(super) T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?.trim().to_lowercase();
        T::deserialize(word.into_deserializer()).map(Self)
    }
}

/// Each has the variants of the builders' enum of its name.
macro_rules! words {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub(super) enum $name { $($variant),* }

        impl From<Word<$name>> for config::$name {
            fn from(Word(word): Word<$name>) -> Self {
                match word { $($name::$variant => Self::$variant),* }
            }
        }
    )*};
}

words! {
    AppOrder { Fifo, Fair, FairBySize }
    Backfill { Off, Easy, SmallFirst }
    Fallback { Reject, Skip, DefaultQueue }
    Placement { Pack, Spread, BestFit, LeastFragmentation }
    Policy { Fair, Drf, Fifo }
    QueueOrder { Utilization, PriorityUtilization }
    WithinQueueOrder { PriorityFirst, UserLimitFirst }
}

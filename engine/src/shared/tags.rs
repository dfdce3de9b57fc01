//! How many containers carry each placement tag in each domain, on all shards together.
//!
//! A container's rules are checked and its keys counted in one update, so two shards cannot both
//! take a domain's last place.

use std::convert::Infallible;

use imbl::OrdMap;

use crate::lockfree::{OnceBox, Versioned};
use crate::model::{Constraints, NameKey, Site};

/// It has no key with a count of 0.
type Counts = OrdMap<NameKey, u32>;

#[derive(Default)]
pub(crate) struct TagCounts(OnceBox<Versioned<Counts>>);

fn count_in(counts: &Counts, key: NameKey) -> u32 {
    counts.get(&key).copied().unwrap_or(0)
}

impl TagCounts {
    pub(crate) fn count(&self, key: NameKey) -> u32 {
        self.0.get().map_or(0, |counts| counts.peek(|it| count_in(it, key)))
    }

    /// Whether one more container may go there now.
    pub(crate) fn admit(&self, constraints: &Constraints, site: &Site) -> bool {
        let count = |key| self.count(key);
        constraints.allowance(site, count) > 0 && constraints.has_company(site, count)
    }

    /// Counts a container under its `keys`, if `is_allowed` by the counts that it finds.
    pub(crate) fn add_if(
        &self,
        keys: &[NameKey],
        is_allowed: impl Fn(&dyn Fn(NameKey) -> u32) -> bool,
    ) -> bool {
        let update = self.counts().update(|counts| {
            is_allowed(&|key| count_in(counts, key)).then_some(()).ok_or(())?;
            keys.iter().for_each(|&key| *counts.entry(key).or_default() += 1);
            Ok::<_, ()>(())
        });
        update.is_ok()
    }

    /// Takes so many off each key.
    pub(crate) fn remove(&self, keys: impl Iterator<Item = (NameKey, u32)> + Clone) {
        let Ok(()) = self.counts().update(|counts| {
            for (key, count) in keys.clone() {
                match count_in(counts, key) - count {
                    0 => counts.remove(&key),
                    left => counts.insert(key, left),
                };
            }
            Ok::<_, Infallible>(())
        });
    }

    fn counts(&self) -> &Versioned<Counts> {
        self.0.get_or_init(|| Versioned::new(Counts::new()))
    }
}

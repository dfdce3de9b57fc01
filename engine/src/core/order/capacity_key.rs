//! The keys of capacity queues and their apps.

use super::key::{Key, pack, real, squeeze};
use super::terms::Terms;
use crate::model::Resources;

const UNDER_GUARANTEE: u64 = 1;
const OVER_GUARANTEE: u64 = 2;
const NO_GUARANTEE: u64 = 3;

/// Less for a higher priority.
fn descending(priority: i32) -> u64 {
    u64::from(i32::MAX.abs_diff(priority))
}

/// From the top: a tier, the priority if it counts, the usage for the guarantee, and the
/// guarantee, of which more goes first.
pub(super) fn of_queue(usage: &Resources, terms: &Terms, by_priority: bool) -> Key {
    let shares = terms.total.amounts().map(|(kind, total)| (real(usage.get(kind)), real(total)));
    let larger = |a: (f64, f64), b: (f64, f64)| if b.0 * a.1 > a.0 * b.1 { b } else { a };
    let (used, total) = shares.reduce(larger).unwrap_or((0.0, 1.0));
    let (tier, ratio, guarantee) = match terms.dominant {
        Some(kind) => {
            let (guarantee, its_total) = (real(terms.min.get(kind)), real(terms.total.get(kind)));
            let ratio = (used * its_total) / (guarantee * total);
            let tier = if by_priority && ratio >= 1.0 { OVER_GUARANTEE } else { UNDER_GUARANTEE };
            // Recent usage counts only against the surplus.
            let is_weighed = ratio > 1.0 && terms.weight != 1.0;
            (
                tier,
                if is_weighed { 1.0 + (ratio - 1.0) / terms.weight } else { ratio },
                terms.guaranteed_part,
            )
        }
        None => (NO_GUARANTEE, used / (total * terms.weight), 0.0),
    };
    let larger_first = u64::from(!guarantee.to_bits() << 1);
    if !by_priority {
        return pack(tier, ratio, larger_first);
    }
    let high = Key::from(tier << 32 | descending(terms.priority)) << 93;
    high | Key::from(squeeze(ratio)) << 32 | Key::from(larger_first)
}

/// Of equals, the app whose user has used less lately goes first.
pub(super) fn of_app_by_priority(priority: i32, factor: f64) -> Key {
    Key::from(UNDER_GUARANTEE << 32 | descending(priority)) << 93
        | Key::from(squeeze(1.0 / factor)) << 32
}

pub(super) fn of_app_by_usage(usage: &Resources, weight: f64) -> Key {
    pack(UNDER_GUARANTEE, if weight > 0.0 { real(usage.memory_mb()) / weight } else { 0.0 }, 0)
}

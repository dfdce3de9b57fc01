//! How much of a fair leaf its application masters may hold.

use crate::model::{ResourceType, Resources, ceil};

/// YARN counts whole cores.
fn step(kind: ResourceType) -> u64 {
    if kind == ResourceType::CPU { 1000 } else { 1 }
}

/// Under half a core is no share, as in YARN. Otherwise a master of two cores could never start.
pub(crate) fn has_share(share: &Resources, kind: ResourceType) -> bool {
    share.get(kind) >= step(kind).div_ceil(2)
}

/// The limit, with `u64::MAX` for none. Where the leaf has no fair `share` it follows the `room`
/// that the leaf could get.
pub(crate) fn limit(
    fraction: Option<f64>,
    max: &Resources,
    share: &Resources,
    room: &Resources,
    types: usize,
) -> Resources {
    Resources::from_fn(types, |kind| {
        let Some(fraction) = fraction else { return u64::MAX };
        let base = match has_share(share, kind) {
            true => share.get(kind),
            false => room.get(kind).min(max.get(kind)),
        };
        let step = step(kind);
        let whole = (base.saturating_add(step / 2) / step).max(base.min(1));
        ceil(whole as f64 * fraction).saturating_mul(step)
    })
}

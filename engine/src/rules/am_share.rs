//! How much of a fair leaf its application masters may hold.

use crate::model::{ResourceType, Resources, ceil};

/// The limit, with `u64::MAX` for none. Where the leaf's fair `share` is 0 it follows the
/// `room` that the leaf could get.
pub(crate) fn limit(
    fraction: Option<f64>,
    max: &Resources,
    share: &Resources,
    room: &Resources,
    types: usize,
) -> Resources {
    Resources::from_fn(types, |kind| {
        let Some(fraction) = fraction else { return u64::MAX };
        let base = match share.get(kind) {
            0 => room.get(kind).min(max.get(kind)),
            share => share,
        };
        // YARN counts whole cores.
        let step = if kind == ResourceType::CPU { 1000 } else { 1 };
        let whole = (base.saturating_add(step / 2) / step).max(base.min(1));
        ceil(whole as f64 * fraction).saturating_mul(step)
    })
}

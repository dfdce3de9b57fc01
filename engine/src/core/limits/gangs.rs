//! Room under the limits for many containers at once, and withholding it for a gang that waits.

use std::collections::BTreeMap;

use super::{Bound, Context, HardLimit, Inputs, LimitIndex, Limits};
use crate::model::{QueueIndex, Resources};
use crate::shared::QuotaReservation;

/// What a gang is to get.
pub(crate) struct Lump<'a> {
    pub(crate) total: &'a Resources,
    /// The least that its last container can be, which may pass a user's limit.
    pub(crate) last: &'a Resources,
}

impl Limits {
    /// Those over the workers of the apps that are directly in `home`, from there up.
    pub(crate) fn over(&self, home: QueueIndex) -> impl Iterator<Item = LimitIndex> {
        self.chain(self.first[home]).map(HardLimit::index)
    }

    pub(crate) fn is_maximum(&self, index: LimitIndex) -> bool {
        self.all[index].bound == Bound::Maximum
    }

    /// By how much the lump would pass the limit, were `gone` released. What is withheld counts as free.
    pub(in crate::core) fn lack(
        &self,
        inputs: Inputs<'_>,
        index: LimitIndex,
        lump: &Lump<'_>,
        gone: &Resources,
    ) -> Resources {
        let (cx, limit) = (inputs.cx, &self.all[index]);
        let used = limit
            .counted(cx)
            .plus(self.uncounted_under(index).unwrap_or(&Resources::ZERO))
            .less(gone);
        if limit.bound == Bound::Maximum {
            return used.plus(lump.total).less(&limit.max);
        }
        let more = lump.total.less(lump.last);
        let max = if limit.moves {
            &self.user_limit_with(inputs, index.queue(), &more)
        } else {
            &limit.max
        };
        let before_last = used.plus(&more);
        if limit.admits(cx, &before_last, lump.last, max) {
            Resources::ZERO
        } else {
            before_last.less(max)
        }
    }

    /// Has plain asks find less room under some maxima of a partition.
    pub(in crate::core) fn withhold(
        &mut self,
        cx: &Context,
        is_replaced: impl Fn(LimitIndex) -> bool,
        new: Vec<(LimitIndex, QuotaReservation)>,
    ) {
        let (old, kept): (BTreeMap<_, _>, _) = std::mem::take(&mut self.reserved.withheld)
            .into_iter()
            .partition(|it| is_replaced(it.0));
        self.reserved.withheld = kept;
        self.reserved.withheld.extend(new);
        self.reserved.has_changed = true;
        old.into_keys().for_each(|index| self.stop_awaiting(cx, index));
    }
}

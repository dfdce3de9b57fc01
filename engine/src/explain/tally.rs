//! How much work waits for each kind of reason.

use std::collections::{BTreeMap, HashMap};

use super::facts::Facts;
use super::{Inquiry, Reason, Want, first_asks};
use crate::metrics::WaitMetrics;
use crate::shared::Shared;

/// An app with a blacklist, constraints or a gang takes a look at every node. Metrics are read often,
/// so after this many looks no more such apps are examined.
const MOST_LOOKS: u64 = 200_000;

/// By the name of the kind.
pub(crate) fn by_reason(shared: &Shared) -> Vec<WaitMetrics> {
    let registry = shared.registry.load();
    let (facts, first) = (Facts::new(shared, &registry), first_asks(shared, shared.asks.slots()));
    let mut wanted = HashMap::<_, u64>::new();
    shared.for_each_pending(shared.asks.slots(), |ask, count| {
        *wanted.entry(ask.app).or_default() += u64::from(count)
    });

    let mut all = BTreeMap::new();
    for app in registry.apps_by_arrival() {
        let inquiry = Inquiry::new(&facts, app);
        let is_cheap = first.get(&app.id).is_none_or(|ask| inquiry.is_like_others(&Want::of(ask)));
        let most =
            if is_cheap { MOST_LOOKS + 64 * shared.node_ids.extent() as u64 } else { MOST_LOOKS };
        let reason = match (facts.nodes_seen.get() < most || !first.contains_key(&app.id))
            .then(|| inquiry.explain_app(&first))
        {
            Some(Reason::NothingPending) => continue,
            Some(reason) => reason.kind(),
            None => "not_examined",
        };
        let sum = all.entry(reason).or_insert(WaitMetrics { reason, apps: 0, containers: 0 });
        sum.apps += 1;
        sum.containers += wanted.get(&app.id).copied().unwrap_or(0);
    }
    all.into_values().collect()
}

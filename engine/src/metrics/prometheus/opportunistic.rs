//! The figures of opportunistic containers.

use super::families::{Labels, Text};
use super::{LATENCY, PENDING_CONTAINERS};
use crate::metrics::OpportunisticMetrics;

/// The percentiles that YARN publishes.
const PERCENTILES: [u8; 5] = [50, 75, 90, 95, 99];

pub(super) fn write_opportunistic(text: &mut Text<'_>, figures: &OpportunisticMetrics) {
    let OpportunisticMetrics {
        allocated,
        released,
        evicted,
        reclaimed,
        promoted,
        demoted,
        host_local,
        rack_local,
        off_rack,
        running,
        queued,
        pending,
        latency,
        recent_latency,
    } = figures;
    let (name, no_labels) = ("allotter_opportunistic", Labels::default());
    let mut all = text.about(name, &no_labels);
    all.counter("allocated_total", "Containers granted, adopted or demoted.", *allocated);
    all.counter("released_total", "Containers released.", *released);
    all.counter("evicted_total", "Containers that gave up their room.", *evicted);
    all.counter("reclaimed_total", "Containers whose loan ended.", *reclaimed);
    all.counter("promoted_total", "Containers promoted.", *promoted);
    all.counter("demoted_total", "Containers demoted.", *demoted);
    all.counter("host_local_grants_total", "Grants on a preferred host.", *host_local);
    all.counter("rack_local_grants_total", "Other grants in a preferred rack.", *rack_local);
    all.counter("off_rack_grants_total", "Grants elsewhere.", *off_rack);
    all.gauge("running_containers", "Containers that run.", *running);
    all.gauge("queued_containers", "Containers that wait on a node.", *queued);
    all.gauge("pending_containers", PENDING_CONTAINERS, *pending);
    all.histogram("grant_latency_seconds", LATENCY, latency);
    all.gauge("recent_grants", "Grants in the rolling window.", recent_latency.count());
    for percentile in PERCENTILES {
        let labels = no_labels.with("percentile", &percentile.to_string());
        let latency = recent_latency.quantile(f64::from(percentile) / 100.0).as_secs_f64();
        text.about(name, &labels).fraction(
            "recent_grant_latency_seconds",
            "The time from ask to grant, in the rolling window.",
            (recent_latency.count() > 0).then_some(latency),
        );
    }
}

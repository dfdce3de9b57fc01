//! Gathers samples into the families of the `prometheus` crate, which writes them.

use std::collections::BTreeMap;
use std::time::Duration;

use prometheus::TextEncoder;
use prometheus::proto::{
    Bucket, Counter, Gauge, Histogram, LabelPair, Metric, MetricFamily, MetricType,
};

use crate::histogram::Latency;
use crate::model::{ResourceType, Resources};

pub(super) const MEBIBYTE: f64 = 1_048_576.0;

/// The histograms' bounds are 1 and 3 times each power of ten, from 1 µs to 30,000 s.
fn bucket_bounds() -> impl Iterator<Item = Duration> {
    (3..=13).flat_map(|power| [1, 3].map(|digit| Duration::from_nanos(digit * 10u64.pow(power))))
}

#[derive(Clone, Default)]
pub(super) struct Labels(Vec<LabelPair>);

impl Labels {
    pub(super) fn with(&self, name: &str, value: &str) -> Self {
        let mut pair = LabelPair::default();
        pair.set_name(name.into());
        pair.set_value(value.into());
        Self(self.0.iter().cloned().chain([pair]).collect())
    }
}

/// The nearest to what it prints as, so that 0.1 does not become 0.10000000149011612.
pub(super) fn widened(value: f32) -> f64 {
    value.to_string().parse().expect("a float's text is a float")
}

/// The text so far. The format wants each family's samples together, in whatever order they come.
pub(super) struct Text<'a> {
    types: &'a [(ResourceType, String)],
    families: BTreeMap<String, MetricFamily>,
}

impl<'a> Text<'a> {
    pub(super) fn new(types: &'a [(ResourceType, String)]) -> Self {
        Self { types, families: BTreeMap::new() }
    }

    /// For figures whose names start with `prefix` and that all have `labels`.
    pub(super) fn about<'b>(&'b mut self, prefix: &'b str, labels: &'b Labels) -> Subject<'a, 'b> {
        Subject { text: self, prefix, labels }
    }

    pub(super) fn finish(self) -> String {
        let families: Vec<_> = self.families.into_values().collect();
        TextEncoder::new().encode_to_string(&families).expect("each family has a name and a sample")
    }
}

/// The engine, a queue, a user or a node.
pub(super) struct Subject<'a, 'b> {
    text: &'b mut Text<'a>,
    prefix: &'b str,
    labels: &'b Labels,
}

impl Subject<'_, '_> {
    fn add(
        &mut self,
        (name, help): (&str, &str),
        kind: MetricType,
        labels: &Labels,
        mut metric: Metric,
    ) {
        let family =
            self.text.families.entry(format!("{}_{name}", self.prefix)).or_insert_with_key(
                |name| {
                    let mut family = MetricFamily::default();
                    family.set_name(name.clone());
                    family.set_help(help.into());
                    family.set_field_type(kind);
                    family
                },
            );
        metric.set_label(labels.0.clone());
        family.mut_metric().push(metric);
    }

    fn sample(&mut self, family: (&str, &str), kind: MetricType, labels: &Labels, value: f64) {
        let mut metric = Metric::default();
        if kind == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
        self.add(family, kind, labels, metric);
    }

    /// A limit that is not set has no sample.
    pub(super) fn gauge(&mut self, name: &str, help: &str, value: impl Into<Option<u64>>) {
        self.fraction(name, help, value.into().map(|it| it as f64));
    }

    /// A figure that is unknown has no sample.
    pub(super) fn fraction(&mut self, name: &str, help: &str, value: Option<f64>) {
        if let Some(value) = value {
            self.sample((name, help), MetricType::GAUGE, self.labels, value);
        }
    }

    /// One resource of a gauge whose resources need not be the configuration's.
    pub(super) fn measured(
        &mut self,
        name: &str,
        help: &str,
        (resource, unit): (&str, &str),
        value: f64,
    ) {
        let labels = self.labels.with("resource", resource).with("unit", unit);
        self.sample((name, help), MetricType::GAUGE, &labels, value);
    }

    pub(super) fn counter(&mut self, name: &str, help: &str, value: u64) {
        self.sample((name, help), MetricType::COUNTER, self.labels, value as f64);
    }

    pub(super) fn resources(&mut self, name: &str, help: &str, amounts: &Resources) {
        self.amounts(name, help, |kind| Some(amounts.get(kind)));
    }

    /// For a limit that has `u64::MAX` in the types that it does not bound.
    pub(super) fn ceiling(&mut self, name: &str, help: &str, limit: &Option<Resources>) {
        self.amounts(name, help, |kind| {
            Some(limit.as_ref()?.get(kind)).filter(|&it| it < u64::MAX)
        });
    }

    pub(super) fn amounts(
        &mut self,
        name: &str,
        help: &str,
        amount: impl Fn(ResourceType) -> Option<u64>,
    ) {
        self.by_type((name, help), MetricType::GAUGE, amount);
    }

    pub(super) fn resource_counter(&mut self, name: &str, help: &str, amounts: &Resources) {
        self.by_type((name, help), MetricType::COUNTER, |kind| Some(amounts.get(kind)));
    }

    fn by_type(
        &mut self,
        family: (&str, &str),
        metric: MetricType,
        amount: impl Fn(ResourceType) -> Option<u64>,
    ) {
        for (kind, type_name) in self.text.types {
            let Some(amount) = amount(*kind).map(|it| it as f64) else { continue };
            let (resource, unit, value) = match *kind {
                ResourceType::MEMORY => ("memory", "bytes", amount * MEBIBYTE),
                ResourceType::CPU => ("cpu", "cores", amount / 1000.0),
                _ => (type_name.as_str(), "units", amount),
            };
            self.sample(
                family,
                metric,
                &self.labels.with("resource", resource).with("unit", unit),
                value,
            );
        }
    }

    pub(super) fn histogram(&mut self, name: &str, help: &str, latency: &Latency) {
        let bucket = |bound: Duration| {
            let mut bucket = Bucket::default();
            bucket.set_upper_bound(bound.as_nanos() as f64 / 1e9);
            bucket.set_cumulative_count(latency.count_up_to(bound));
            bucket
        };
        let (mut histogram, mut metric) = (Histogram::default(), Metric::default());
        histogram.set_bucket(bucket_bounds().map(bucket).collect());
        histogram.set_sample_count(latency.count());
        histogram.set_sample_sum(latency.sum().as_secs_f64());
        metric.set_histogram(histogram);
        self.add((name, help), MetricType::HISTOGRAM, self.labels, metric);
    }
}

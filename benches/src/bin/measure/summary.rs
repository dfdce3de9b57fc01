//! The figures and the ratios, as tables.

use crate::samples::Samples;

/// What is divided by what.
const RATIOS: [(&str, &str); 13] = [
    ("churn 1", "floor"),
    ("blocked 1", "floor"),
    ("huge 1", "floor"),
    ("flat 1", "floor"),
    ("mixed 1", "floor"),
    ("churn 2", "churn 1"),
    ("mixed 2", "mixed 1"),
    ("churn 1, metrics read", "churn 1, metrics unread"),
    ("latency 0.1 p99", "round trip Park p99"),
    ("latency 0.1 p99", "round trip Park p50"),
    ("latency 0.1 p50", "round trip Park p50"),
    ("churn 2", "one-mutex 2"),
    ("one-leaf 1", "uncached one-leaf"),
];

pub fn write(samples: &Samples, peers: &Samples, about: &str) -> String {
    let faster = ["churn fair", "churn capacity"].iter().filter_map(|it| peers.median(it));
    let beside_yarn = peers
        .median("churn engine")
        .zip(faster.reduce(f64::max))
        .map(|(a, b)| format!("| churn 1 | the faster YARN, in peers.txt | {} |\n", short(a / b)));
    let ratios = RATIOS.iter().map(|(one, other)| {
        let ratio = samples.median(one).zip(samples.median(other)).map(|(a, b)| short(a / b));
        format!("| {one} | {other} | {} |\n", ratio.unwrap_or("not measured".into()))
    });
    let figures = samples.names().filter_map(|name| {
        let [least, median, most] = samples.spread(name)?.map(short);
        Some(format!("| {name} | {median} | {least} | {most} |\n"))
    });
    format!(
        "# Measurements\n\n{about}\n\n\
         A number after a workload is its shards. Rates are allocations a second, latencies are in \
         µs at a part of the churn rate, with threads that park at once, a cliff is a ratio to `plain`, \
         and idle CPU is in percent of a core.\n\n\
         | Median of | Over that of | Ratio |\n|---|---|---|\n{}\n\
         | Figure | Median | Least | Most |\n|---|---|---|---|\n{}",
        beside_yarn.into_iter().chain(ratios).collect::<String>(),
        figures.collect::<String>(),
    )
}

/// Three digits, or all of a whole number.
pub fn short(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 6.0) } else { 0.0 };
    format!("{value:.0$}", decimals as usize)
}

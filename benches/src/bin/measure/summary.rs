//! The figures and the ratios, as tables.

use crate::samples::Samples;

/// What is divided by what, and the goal.
const RATIOS: [(&str, &str, &str); 13] = [
    ("churn 1", "floor", "at least 0.35"),
    ("blocked 1", "floor", "at least 0.25"),
    ("huge 1", "floor", "at least 0.2"),
    ("flat 1", "floor", "at least 0.17"),
    ("mixed 1", "floor", "at least 0.1"),
    ("churn 2", "churn 1", "at least 1.6"),
    ("mixed 2", "mixed 1", "at least 1.4"),
    ("churn 1, metrics read", "churn 1, metrics unread", "at least 0.97"),
    ("latency 0.1 p99", "round trip Park p99", "at most 10"),
    ("latency 0.1 p99", "round trip Park p50", ""),
    ("latency 0.1 p50", "round trip Park p50", ""),
    ("churn 2", "one-mutex 2", ""),
    ("one-leaf 1", "uncached one-leaf", ""),
];

const GOALS: [(&str, &str); 2] =
    [("bytes a container", "under 150"), ("share_error churn", "at most 0.01")];

pub fn write(samples: &Samples, peers: &Samples, about: &str) -> String {
    let faster = ["churn fair", "churn capacity"].iter().filter_map(|it| peers.median(it));
    let beside_yarn = peers.median("churn engine").zip(faster.reduce(f64::max)).map(|(a, b)| {
        format!("| churn 1 | the faster YARN, in peers.txt | {} | at least 150 |\n", short(a / b))
    });
    let ratios = RATIOS.iter().map(|(one, other, goal)| {
        let ratio = samples.median(one).zip(samples.median(other)).map(|(a, b)| short(a / b));
        format!("| {one} | {other} | {} | {goal} |\n", ratio.unwrap_or("not measured".into()))
    });
    let figures = samples.names().filter_map(|name| {
        let [least, median, most] = samples.spread(name)?.map(short);
        let goal = GOALS.iter().find(|it| it.0 == name).map_or("", |it| it.1);
        Some(format!("| {name} | {median} | {least} | {most} | {goal} |\n"))
    });
    format!(
        "# Measurements\n\n{about}\n\n\
         A number after a workload is its shards. Rates are allocations a second, latencies are in \
         µs at a part of the churn rate, with threads that park at once, and idle CPU is in percent of a core.\n\n\
         | Median of | Over that of | Ratio | Goal |\n|---|---|---|---|\n{}\n\
         | Figure | Median | Least | Most | Goal |\n|---|---|---|---|---|\n{}",
        beside_yarn.into_iter().chain(ratios).collect::<String>(),
        figures.collect::<String>(),
    )
}

/// Three digits, or all of a whole number.
pub fn short(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 6.0) } else { 0.0 };
    format!("{value:.0$}", decimals as usize)
}

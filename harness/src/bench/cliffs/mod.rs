//! `allotter bench --cliffs`: what each feature costs, as a ratio to the same cluster without it.

mod cluster;
mod host;
mod variant;

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::output::{Table, units};
use host::Host;
pub use variant::Variant;

/// The nodes that the table is defined on.
pub const NODES: usize = 2000;
/// A variant and `plain` take this many turns each, so that noise falls on both.
const TURNS: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The leaves and the apps grow with them.
    pub nodes: usize,
    /// They take turns on one thread.
    pub shards: usize,
    /// How long one variant is timed for, with `plain` and at both paces.
    pub length: Duration,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub nodes: usize,
    pub shards: usize,
    pub cliffs: Vec<Row>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub variant: String,
    pub live_containers: usize,
    /// With 1% of the containers ended for each pass.
    pub bulk: Rates,
    /// With 8 ended for each pass.
    pub drip: Rates,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rates {
    pub allocations_per_second: f64,
    pub plain_per_second: f64,
    pub ratio: f64,
}

/// Measures each variant in turns with `plain`. `starting` is told of each beforehand.
pub fn run(
    variants: &[Variant],
    settings: Settings,
    starting: impl Fn(&Variant),
) -> anyhow::Result<Report> {
    let turn = settings.length / (4 * TURNS);
    let mut plain = Host::start(&Variant::default(), settings)?;
    let measure = |variant| {
        starting(variant);
        let mut host = Host::start(variant, settings)?;
        let bulk = compare([&mut host, &mut plain], |containers| containers / 100, turn)?;
        let drip = compare([&mut host, &mut plain], |_| 8, turn)?;
        Ok(Row { variant: variant.name.clone(), live_containers: host.containers(), bulk, drip })
    };
    let cliffs = variants.iter().map(measure).collect::<anyhow::Result<_>>()?;
    Ok(Report { nodes: settings.nodes, shards: settings.shards, cliffs })
}

fn compare(
    mut hosts: [&mut Host; 2],
    ends_per_step: fn(usize) -> usize,
    turn: Duration,
) -> anyhow::Result<Rates> {
    let mut sums = [(0, Duration::ZERO); 2];
    for _ in 0..TURNS {
        for (host, (grants, time)) in hosts.iter_mut().zip(&mut sums) {
            let (ends, start) = (ends_per_step(host.containers()), Instant::now());
            loop {
                *grants += host.step(ends)?;
                if start.elapsed() >= turn {
                    break;
                }
            }
            *time += start.elapsed();
        }
    }
    let [rate, plain] = sums.map(|(grants, time)| grants as f64 / time.as_secs_f64());
    Ok(Rates { allocations_per_second: rate, plain_per_second: plain, ratio: rate / plain })
}

impl Report {
    pub fn table(&self) -> Table {
        let columns = ["Containers", "Bulk a second", "÷ plain", "Drip a second", "÷ plain"];
        let mut table = Table::new("Variant", columns);
        for row in &self.cliffs {
            let cells = |it: Rates| {
                [units::count(it.allocations_per_second.round() as u64), format!("{:.3}", it.ratio)]
            };
            let containers = [units::count(row.live_containers as u64)];
            table.row(
                &row.variant,
                containers.into_iter().chain(cells(row.bulk)).chain(cells(row.drip)),
            );
        }
        table
    }
}
